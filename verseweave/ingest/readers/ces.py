"""Corpus Encoding Standard XML, the format of Christodoulopoulos and Steedman's Bible corpus."""

import re
from collections.abc import Iterator
from itertools import pairwise

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.xml import Element, find_root_tag, parse_xml
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import are_consecutive_labels, parse_language_code
from verseweave.schemas.refs import encode_verse_key, parse_book, parse_verses

# `b.MAR.1.1`, or `b.MAR.1.1 1:2` where the segment holds two verses.
_VERSE_ID = re.compile(r"(?:b\.)?(\w+)\.(\d{1,3})\.(\S+)(?:\s.*?(?:(\d{1,3})[:.])?(\d{1,3}))?")


def is_ces(file: InputFile, head_text: str) -> bool:
    return find_root_tag(head_text) == "cesdoc"


def read_ces(file: InputFile) -> Iterator[RawEdition]:
    root = parse_xml(file)
    codes = [language.get("iso639") for language in root.iterfind("{*}cesHeader//{*}language")]
    codes += [body.get("lang") for body in root.iterfind("{*}text/{*}body")]
    raw_edition = RawEdition(str(file), language=parse_language_code(*codes))
    segments = list(root.iter("{*}seg"))
    raw_edition.texts = [
        (_extract_text(segment) if len(segment) else segment.text or "").strip()
        for segment in segments
    ]
    raw_edition.line_numbers = [segment.sourceline for segment in segments]
    labels = [segment.get(b"id", "") for segment in segments]
    chapter_starts = [row for row, label in enumerate(labels) if not row or label.endswith(".1")]
    for start, stop in pairwise([*chapter_starts, len(labels)]):
        _add_keys(raw_edition, labels[start:stop], raw_edition.line_numbers[start:stop])
    yield raw_edition


def _add_keys(raw_edition: RawEdition, labels: list[str], line_numbers: list[int]) -> None:
    """Add one chapter's keys. If `labels` are consecutive from 1, only the first is parsed."""
    is_consecutive = are_consecutive_labels(labels, 1)
    for label, line_number in zip(
        labels[:1] if is_consecutive else labels, line_numbers, strict=False
    ):
        try:
            key, last_key = _parse_id(label)
        except InputError as error:
            raw_edition.add_error(line_number, error)
            continue
        raw_edition.record_label(label.rpartition(".")[2], key, last_key)
        verse_count = len(labels) if is_consecutive else 1
        raw_edition.keys += range(key, key + verse_count)
        raw_edition.last_keys += range(last_key, last_key + verse_count)


def _extract_text(element: Element) -> str:
    if element.tag.rpartition("}")[2] in ("note", "head", "figure"):
        return ""
    return "".join(
        [element.text or "", *(_extract_text(child) + (child.tail or "") for child in element)]
    )


def _parse_id(identifier: str) -> tuple[int, int]:
    match = _VERSE_ID.fullmatch(identifier.strip()[:200])
    if not match:
        raise InputError(f"{identifier[:40]!r} is not a verse id such as b.MAR.1.16.")
    book, chapter, (first_verse, last_verse) = (
        parse_book(match[1]),
        int(match[2]),
        parse_verses(match[3]),
    )
    key = encode_verse_key(book, chapter, first_verse)
    last_key = encode_verse_key(book, int(match[4] or chapter), int(match[5] or last_verse))
    if last_key < key:
        raise InputError(f"the verses of {identifier[:40]!r} run backwards.")
    return key, last_key
