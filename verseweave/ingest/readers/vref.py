"""One verse per line, as in the eBible corpus: a separate list gives each line's reference."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from verseweave.errors import InputError
from verseweave.fileio.delimited import find_layout
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.ebible_metadata import apply_metadata, find_translation_metadata
from verseweave.ingest.readers.segments import is_moses
from verseweave.ingest.readers.table_layout import detect_layout, is_reference
from verseweave.numbering.schemes import ORIGINAL, ORIGINAL_LINES
from verseweave.numbering.vrs import load_standard_table
from verseweave.schemas.books import BOOK_NUMBERS, BOOKS
from verseweave.schemas.refs import BOOK, CHAPTER, parse_ref

_RANGE_MARKER = "<range>"
# The line count of eBible's reference list, in full and up to the end of Revelation.
_EBIBLE_LINE_COUNTS = (41_899, 31_170)
_EBIBLE_BOOKS = (*BOOKS[: BOOK_NUMBERS["PSS"]], "EZA", "JUB", "ENO")


def is_reference_list(file: InputFile) -> bool:
    if "vref" not in file.name.lower():
        return False
    try:
        first_lines = file.read_head().strip().split("\n")[:5]
    except InputError:
        return False
    return all(
        len(line) < 40 and "\t" not in line.strip() and is_reference(line) for line in first_lines
    )


def is_vref(file: InputFile, head_text: str) -> bool:
    """Accept a line count that nearly matches a list too, so that `read_vref` can report it."""
    if file.suffix != ".txt" or find_layout(head_text.strip()[:2048], detect_layout):
        return False
    if find_translation_metadata(file):
        return True
    line_count = _count_lines(file)
    if line_count in _EBIBLE_LINE_COUNTS or f"\n{_RANGE_MARKER}\n" in head_text:
        return True
    list_lengths = [
        len(_read_reference_lines(list_file)) for list_file in _find_reference_lists(file)
    ]
    return (
        bool(list_lengths and file.is_explicit)
        or any(abs(line_count - length) <= length // 4 for length in list_lengths)
        or (abs(line_count - _EBIBLE_LINE_COUNTS[0]) < 100 and not is_moses(file, head_text))
    )


def is_blank(file: InputFile) -> bool:
    """Return whether every line is empty, as in a corpus file whose extraction gave no verse."""
    return not file.read_head().strip() and not file.read_text().strip()


def read_vref(file: InputFile) -> Iterator[RawEdition]:
    lines = _read_lines(file)
    raw_edition = RawEdition(str(file))
    keys, last_keys = _read_reference_keys(file, lines) or ([], [])
    if not keys:
        keys = last_keys = load_ebible_keys()
        raw_edition.versification = ORIGINAL_LINES
    rows = [row for row, text in enumerate(lines) if text and text != _RANGE_MARKER]
    raw_edition.keys, raw_edition.last_keys = (
        [keys[row] for row in rows],
        [last_keys[row] for row in rows],
    )
    raw_edition.texts, raw_edition.line_numbers = (
        [lines[row] for row in rows],
        [row + 1 for row in rows],
    )
    if _RANGE_MARKER in lines:
        _extend_bridges(raw_edition, lines, last_keys)
    if metadata := find_translation_metadata(file):
        apply_metadata(raw_edition, metadata)
    yield raw_edition


def _extend_bridges(raw_edition: RawEdition, lines: list[str], last_keys: Sequence[int]) -> None:
    verse_index, follows_verse = -1, False
    for row, text in enumerate(lines):
        if text != _RANGE_MARKER:
            verse_index, follows_verse = verse_index + bool(text), bool(text)
        elif follows_verse and 0 < last_keys[row] - raw_edition.last_keys[verse_index] < BOOK // 2:
            raw_edition.last_keys[verse_index] = last_keys[row]
        else:
            raw_edition.add_warning(
                row + 1, f"{_RANGE_MARKER} follows no verse of its book, so that verse is absent."
            )


def _count_lines(file: InputFile) -> int:
    """Count lines without decoding if possible, so that `read_vref` reports a wrong encoding."""
    content = file.read_bytes()
    if b"\0" in content or b"\n" not in content:
        return len(_read_lines(file))
    return content.count(b"\n") + (not content.endswith(b"\n"))


def _read_lines(file: InputFile) -> list[str]:
    """Split at CR only if the file has no LF: a stray CR would shift every later verse."""
    text = file.read_text(universal_newlines=False)
    separator = "\n" if "\n" in text else "\r"
    return list(map(str.strip, text.removesuffix(separator).split(separator)))


def _read_reference_lines(list_file: InputFile) -> list[str]:
    return list_file.read_text().rstrip().split("\n")


def _find_reference_lists(file: InputFile) -> list[InputFile]:
    """Return the reference lists beside `file` or in `../metadata`. One named after it wins."""
    nearby_files = [*file.list_nearby_files(), *file.list_nearby_files("../metadata")]
    list_files = [list_file for list_file in nearby_files if is_reference_list(list_file)]
    name_pattern = re.compile(rf"{re.escape(file.stem)}[-_.]vrefs?", re.IGNORECASE)
    return [
        list_file for list_file in list_files if name_pattern.fullmatch(list_file.stem)
    ] or list_files


def _read_reference_keys(
    file: InputFile, lines: list[str]
) -> tuple[Sequence[int], Sequence[int]] | None:
    """Return each line's first and last key from the matching list, or None to use eBible's."""
    if len(lines) == _EBIBLE_LINE_COUNTS[0]:
        return None
    references_by_file = {
        list_file: _read_reference_lines(list_file) for list_file in _find_reference_lists(file)
    }
    last_text_line = next((row + 1 for row in reversed(range(len(lines))) if lines[row]), 0)
    matching_files = [
        list_file
        for list_file, refs in references_by_file.items()
        if len(refs) in (len(lines), last_text_line)
    ]
    if any(
        references_by_file[list_file] != references_by_file[matching_files[0]]
        for list_file in matching_files
    ):
        raise InputError(
            f"{file}: {' and '.join(list_file.name for list_file in matching_files)} both fit it, "
            f"and they differ. Name the right one {file.stem}.vref.txt."
        )
    if matching_files:
        return _parse_reference_list(matching_files[0], references_by_file[matching_files[0]])
    if len(lines) in _EBIBLE_LINE_COUNTS:
        return None
    count_descriptions = [
        f"{list_file.name} has {len(refs):,}" for list_file, refs in references_by_file.items()
    ]
    raise InputError(
        f"{file}: has {len(lines):,} lines, but "
        f"{' and '.join(count_descriptions) or f'an eBible file has {_EBIBLE_LINE_COUNTS[0]:,}'}. "
        "Put a vref.txt beside it with one reference for each line."
    )


def _parse_reference_list(
    file: InputFile, references: list[str]
) -> tuple[Sequence[int], Sequence[int]]:
    spans = []
    for line_number, reference in enumerate(references, start=1):
        try:
            spans.append(parse_ref(reference))
        except InputError as error:
            raise InputError(f"{file}:{line_number}: {error}") from None
    return [span[0] for span in spans], [span[1] for span in spans]


@cache
def load_ebible_keys() -> list[int]:
    """List the keys of eBible's vref.txt: the verses of sil-machine's Original versification."""
    book_order = {BOOK_NUMBERS[book]: index for index, book in enumerate(_EBIBLE_BOOKS)}
    last_verses = load_standard_table(ORIGINAL).last_verses
    chapters = (chapter for chapter in last_verses if chapter // CHAPTER in book_order)
    keys: list[int] = []
    for chapter in sorted(chapters, key=lambda chapter: book_order[chapter // CHAPTER]):
        first_key = chapter * CHAPTER + 1
        keys += range(first_key, first_key + last_verses[chapter])
    return keys
