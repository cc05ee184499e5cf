"""The Parallel Bible Corpus of Mayer and Cysouw: `# key: value` lines, then `41001016<TAB>text`."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.fileio.inputs import InputFile
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import normalise_licence, parse_language_code
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.names import BIBLE
from verseweave.schemas.refs import BOOK, encode_verse_key

_FIRST_VERSE = re.compile(r"\s*+((?:#.*+\s*+)*+)\d{8}(?:[\t ][^\t\n]*+)?$", re.MULTILINE)
# A non-empty verse of books 1 to 84. These lines are parsed in Arrow, and the others in Python.
_PLAIN_VERSE = r"^(0[1-9]|[1-7]\d|8[0-4])\d{6}[\t ][^\0- \x85\pZ]"
# The corpus numbers books as the catalog does, except for its last two.
_REMAPPED_BOOKS = {85: BOOK_NUMBERS["PSS"], 86: BOOK_NUMBERS["ODA"]}
_LAST_BOOK = 86


def is_pbc(file: InputFile, head_text: str) -> bool:
    match = _FIRST_VERSE.match(head_text)
    return bool(
        match and (match[1] or (file.suffix == ".txt" and file.collection in (None, BIBLE)))
    )


def read_pbc(file: InputFile) -> Iterator[RawEdition]:
    raw_edition = RawEdition(str(file))
    metadata: dict[str, str] = {}
    lines = pc.split_pattern(pa.array([file.read_text()], pa.string()), "\n").flatten()
    is_plain = pc.match_substring_regex(lines, _PLAIN_VERSE)
    keys = pc.if_else(is_plain, pc.utf8_slice_codeunits(lines, 0, 8), "0").cast(pa.int64())
    keys, next_row = keys.to_numpy().tolist(), 0
    irregular_rows = pc.indices_nonzero(pc.invert(is_plain))
    irregular_lines = zip(
        irregular_rows.to_pylist(), lines.take(irregular_rows).to_pylist(), strict=True
    )
    for row, content in chain(irregular_lines, [(len(lines), "")]):
        raw_edition.keys += keys[next_row:row]
        raw_edition.last_keys += keys[next_row:row]
        raw_edition.line_numbers += range(next_row + 1, row + 1)
        next_row = row + 1
        _read_line(raw_edition, metadata, content, row + 1)
    raw_edition.texts = pc.utf8_slice_codeunits(lines, 9).take(
        np.array(raw_edition.line_numbers, np.int64) - 1
    )
    raw_edition.language = parse_language_code(metadata.get("closestiso6393"))
    raw_edition.licence = normalise_licence(
        metadata.get("copyrightshort"), metadata.get("copyrightlong")
    )
    yield raw_edition


def _read_line(
    raw_edition: RawEdition, metadata: dict[str, str], content: str, line_number: int
) -> None:
    identifier, text = content[:8], content[9:]
    if len(identifier) == 8 and identifier.isdecimal() and content[8:9] in "\t ":
        _add_verse(raw_edition, int(identifier), text, line_number)
    elif content.lstrip().startswith("#"):
        name, _, value = content.partition(":")
        metadata.setdefault(re.sub(r"[\W_]+", "", name.lower()), value)
    elif content.strip():
        raw_edition.add_error(
            line_number, "does not begin with an eight-digit id and a tab, as in 41001016."
        )


def _add_verse(raw_edition: RawEdition, key: int, text: str, line_number: int) -> None:
    book = key // BOOK
    if not 0 < book <= _LAST_BOOK:
        raw_edition.add_error(line_number, f"unknown book number {book}.")
        return
    if book in _REMAPPED_BOOKS:
        key = encode_verse_key(_REMAPPED_BOOKS[book], 0, key % BOOK)
    # An id without text is bridged with the previous verse. An omitted verse has no line at all.
    if not text.strip() and raw_edition.keys and raw_edition.last_keys[-1] + 1 == key:
        raw_edition.last_keys[-1] = key
        raw_edition.add_warning(
            line_number, f"has no text, so it is read as part of {raw_edition.get_ref(-1)}."
        )
    else:
        raw_edition.add_verse(key, key, text, line_number)
