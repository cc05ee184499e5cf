"""Beblia XML: `<bible>`, `<testament>`, `<book>`, `<chapter>` and `<verse>`, with `number`."""

import re
from collections.abc import Iterator

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.xml import Element, find_root_tag, parse_xml
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.bridges import infer_bridges
from verseweave.ingest.readers.language_names import find_language_by_name, set_inferred_language
from verseweave.ingest.readers.metadata import (
    normalise_licence,
    parse_chapter_number,
    parse_language_code,
)
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import CHAPTER, encode_verse_key, parse_verses

_BOOK_TAG = re.compile(r"<book\s[^<>]*\bnumber\s*=")
_BRIDGE_LABEL = re.compile(r"[\[(](\d{1,3})[^\W\d]?[-–](\d{1,3})[^\W\d]?[\])]\s*")
# The whole text of a verse that is translated with an earlier one, as in `(1:2)`.
_BRIDGE_POINTER = re.compile(r"\((\d{1,3}):(\d{1,3})\)")
_LICENCE_TERM = re.compile(r"©|\(c\)|copyright|public domain|licen[cs]e|commons", re.IGNORECASE)
_SCRIPT_NAMES = ("Arabic", "Latin")


def is_beblia(file: InputFile, head_text: str) -> bool:
    return find_root_tag(head_text) == "bible" and bool(_BOOK_TAG.search(head_text))


def read_beblia(file: InputFile) -> Iterator[RawEdition]:
    root = parse_xml(file)
    attributes = {
        str(name).lower(): value
        for name, value in root.items()
        if value.strip().lower() not in ("", "no data")
    }
    raw_edition = RawEdition(str(file), licence=_find_licence(attributes))
    _set_language(raw_edition, attributes, file.stem)
    for chapter in root.iter("chapter"):
        try:
            chapter_key = _parse_chapter_key(chapter)
        except InputError as error:
            raw_edition.add_error(chapter.sourceline, error)
            continue
        for verse in chapter.iter("verse"):
            try:
                _add_verse(raw_edition, chapter_key, verse)
            except InputError as error:
                raw_edition.add_error(verse.sourceline, error)
    for verse in root.xpath("//verse[not(ancestor::chapter)]"):
        raw_edition.add_error(verse.sourceline, "this <verse> is in no <chapter>.")
    infer_bridges(raw_edition)
    yield raw_edition


def _parse_chapter_key(chapter: Element) -> int:
    label = chapter.xpath("string(ancestor::book/@number)").strip()
    if not (label.isdecimal() and len(label) <= 3 and 1 <= int(label) <= BOOK_NUMBERS["REV"]):
        raise InputError(f"book number {label[:40]!r} is not from 1 to 66, where Matthew is 40.")
    return encode_verse_key(int(label), parse_chapter_number(chapter.get("number")), 0)


def _add_verse(raw_edition: RawEdition, chapter_key: int, verse: Element) -> None:
    label = verse.get("number", "")
    first_verse, last_verse = parse_verses(label)
    text = ("".join(verse.itertext()) if len(verse) else verse.text or "").strip()
    if text == "null":
        text = ""
    elif (match := _BRIDGE_LABEL.match(text)) and int(match[1]) == first_verse < int(match[2]):
        last_verse, text = int(match[2]), text[match.end() :]
    elif (match := _BRIDGE_POINTER.fullmatch(text)) and raw_edition.keys:
        target_key = chapter_key + int(match[2])
        is_in_last_row = raw_edition.keys[-1] <= target_key <= raw_edition.last_keys[-1]
        if is_in_last_row and int(match[1]) == chapter_key // CHAPTER % CHAPTER:
            raw_edition.last_keys[-1] = max(raw_edition.last_keys[-1], chapter_key + last_verse)
            return
        text = ""
    key, last_key = chapter_key + first_verse, chapter_key + last_verse
    raw_edition.record_label(label, key, last_key)
    raw_edition.add_verse(key, last_key, text, verse.sourceline)


def _find_licence(attributes: dict[str, str]) -> str | None:
    """Return `copyright` or `status`, unless only another attribute has the terms of a licence."""
    names = ("copyright", "status", "info", "version", "translation")
    statements = [attributes.get(name, "") for name in names]
    return normalise_licence(*filter(_LICENCE_TERM.search, statements), *statements[:2])


def _set_language(raw_edition: RawEdition, attributes: dict[str, str], stem: str) -> None:
    """Take the language from the start of the title, as in `Kiche QUCT` or `Hindi Fiji (...)`."""
    names = ("language", "bible", "name", "translation")
    title = next((attributes[name].strip() for name in names if name in attributes), "")
    if "language" in attributes and re.fullmatch(r"[a-z]{2,3}(-\w+)*", title):
        raw_edition.language = parse_language_code(title)
        return
    if name := _find_language_name(title[:200], stem):
        set_inferred_language(raw_edition, name)


def _find_language_name(title: str, stem: str) -> str | None:
    """Return the language that `title` begins with, unless it or the file's `stem` has another."""
    # The name ends at a bracket, a dash, a year, an abbreviation or the word `Bible`.
    words = re.split(r"[(\d]| - |\b[A-Z]{2}|\bBible\b", title)[0].replace(",", " ").split()
    # A variety may follow in brackets, as in `Quechua (Huaylla Wanca)`.
    variety_words = re.findall(r"[^\s,]+", title.partition("(")[2].partition(")")[0])
    candidates = [words[:word_count] for word_count in range(len(words), 0, -1)]
    for name_words in [list(dict.fromkeys(words + variety_words)), *candidates] if words else []:
        if code := find_language_by_name(name := " ".join(name_words)):
            # `Amharic Gofa` is Gofa in the Amharic script, and `Romani Serbian` is Romani.
            other_words = {*words, *re.findall("[A-Z][a-z]{3,}", stem)}
            other_codes = map(find_language_by_name, other_words - {*name_words, *_SCRIPT_NAMES})
            return name if set(other_codes) <= {None, code} else None
    return None
