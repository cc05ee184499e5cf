"""Detect a table's reference and text columns, from its header or else from its cells."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from verseweave.errors import InputError
from verseweave.fileio.cells import Row
from verseweave.fileio.delimited import find_column, normalise_header
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import (
    BOOK,
    CHAPTER,
    encode_verse_key,
    parse_book,
    parse_ref,
    parse_verses,
)

_REFERENCE_HEADERS = (
    "ref",
    "reference",
    "vref",
    "verseref",
    "osisid",
    "verseid",
    "segment",
    "key",
    "id",
    "verse",
)
_BOOK_HEADERS = ("book", "bookcode", "bookname", "bookid", "booknumber", "b")
_CHAPTER_HEADERS = ("chapter", "chapternumber", "chap", "ch", "c")
_VERSE_HEADERS = ("verse", "verses", "versenumber", "vs", "v")
_TEXT_HEADERS = ("text", "versetext", "content", "translation", "scripture", "t", "verse")
_EDITION_HEADERS = ("edition", "version", "translationid", "language", "lang")
_REMARK_HEADER = re.compile(
    r"(notes?|comments?|remarks?|status|checked|testament|origin|nativeref|last(key|verse)|no|line"
    r"|row|index|number|unnamed)\d*|"
)
_NON_TEXT_HEADERS = {
    *_REFERENCE_HEADERS,
    *_BOOK_HEADERS,
    *_CHAPTER_HEADERS,
    *_VERSE_HEADERS,
    *_EDITION_HEADERS,
}
_REFERENCE_PREFIX = re.compile(r"\S{1,20}(?: \S+)? ?\d+[:.]\d+")
_LAST_NUMBERED_BOOK = BOOK_NUMBERS["REV"]


@dataclass(frozen=True, kw_only=True)
class TableLayout:
    """The roles of a table's columns. Rows up to `header_line` are a title and a header.

    `reference_columns` is one column of references, or the columns of book, chapter and verse.
    `text_columns` maps each text column's index to its header.
    """

    header_line: int
    reference_columns: tuple[int, ...]
    text_columns: dict[int, str]
    width: int
    has_header: bool = False
    edition_column: int | None = None
    last_verse_column: int | None = None
    header: tuple[str, ...] = ()
    """The cells of the header or, where none was recognised, of the row above the first verse."""


# Editions repeat the same 31,000 references.
@lru_cache(maxsize=1 << 16)
def parse_reference_cells(*cells: str) -> tuple[int, int]:
    """Return the first and last key of a reference, or of a book, a chapter and a verse."""
    if len(cells) == 1:
        number = cells[0].strip()
        if not (number.isdecimal() and len(number) in (7, 8)):
            return parse_ref(cells[0])
        key = int(number)
        cells = str(key // BOOK), str(key // CHAPTER % CHAPTER), str(key % CHAPTER)
    # pandas writes whole numbers as 1.0 in a column that has a gap.
    book, chapter, verses = (cell.strip().removesuffix(".0") for cell in cells)
    if not (chapter.isdecimal() and len(chapter) <= 3):
        raise InputError(f"{chapter[:40]!r} is not a chapter number.")
    first_verse, last_verse = parse_verses(verses)
    return encode_verse_key(_parse_book_cell(book), int(chapter), first_verse), encode_verse_key(
        _parse_book_cell(book), int(chapter), last_verse
    )


def _parse_book_cell(cell: str) -> int:
    if not cell.isdecimal():
        return parse_book(cell)
    if len(cell) > 3 or not 1 <= int(cell) <= _LAST_NUMBERED_BOOK:
        raise InputError(
            f"book number {cell[:40]} is not from 1 to 66, where Matthew is 40. "
            "Use codes such as MRK, or give --book-numbering."
        )
    return int(cell)


def is_reference(*cells: str) -> bool:
    try:
        parse_reference_cells(*cells)
    except InputError:
        return False
    return True


def detect_layout(rows: list[Row]) -> TableLayout | None:
    """Find the header among the opening rows, or else the first row that holds a verse."""
    title_line, in_title = 0, True
    for row_index, (line_number, cells) in enumerate(rows):
        if layout := _detect_layout_from_header(line_number, cells, rows[row_index + 1 :]):
            return layout
        if layout := _detect_layout_from_cells(title_line, cells):
            return (
                _apply_header_row(layout, rows[row_index - 1]) if row_index and in_title else layout
            )
        # A first verse with a mistyped reference must be reported, not skipped as a title.
        in_title = in_title and not _REFERENCE_PREFIX.match("".join(cells).strip())
        title_line = line_number if in_title else title_line
    return None


def _detect_layout_from_header(
    line_number: int, header: list[str], body_rows: list[Row]
) -> TableLayout | None:
    part_columns = [
        find_column(header, names) for names in (_BOOK_HEADERS, _CHAPTER_HEADERS, _VERSE_HEADERS)
    ]
    reference_columns = tuple(column for column in part_columns if column is not None)
    if len(reference_columns) < 3:
        # "id" may be a row number, or Indonesian: prefer a column that holds references.
        candidate_columns = [
            column
            for name in _REFERENCE_HEADERS
            if (column := find_column(header, [name])) is not None
        ]
        valid_columns = [
            column
            for column in candidate_columns
            if any(column < len(row) and is_reference(row[column]) for _, row in body_rows)
        ]
        reference_columns = tuple((valid_columns or candidate_columns)[:1])
    text_columns = _find_text_columns(header, reference_columns)
    if not reference_columns or not text_columns:
        return None
    edition_column, last_verse_column = (
        find_column(header, _EDITION_HEADERS),
        find_column(header, ["lastverse"]),
    )
    return TableLayout(
        header_line=line_number,
        reference_columns=reference_columns,
        text_columns=text_columns,
        width=len(header),
        has_header=True,
        edition_column=edition_column,
        last_verse_column=last_verse_column,
        header=tuple(header),
    )


def _find_text_columns(header: list[str], reference_columns: tuple[int, ...]) -> dict[int, str]:
    unassigned_headers = [
        "" if column in reference_columns else cell.strip() for column, cell in enumerate(header)
    ]
    if (text_column := find_column(unassigned_headers, _TEXT_HEADERS)) is not None:
        return {
            column: unassigned_headers[column]
            for column in range(len(unassigned_headers))
            if unassigned_headers[column] == unassigned_headers[text_column]
        }
    return {
        column: cell
        for column, cell in enumerate(unassigned_headers)
        if normalise_header(cell) not in _NON_TEXT_HEADERS
        and not _REMARK_HEADER.fullmatch(normalise_header(cell))
    }


def _detect_layout_from_cells(title_line: int, cells: list[str]) -> TableLayout | None:
    non_empty_columns = [column for column, cell in enumerate(cells) if cell.strip()]
    triples = [
        tuple(non_empty_columns[column : column + 3])
        for column in (1, 0)
        if column + 3 < len(cells)
    ]
    candidates = [
        reference_columns for reference_columns in triples if len(reference_columns) == 3
    ] + [(column,) for column in non_empty_columns[:3]]
    for reference_columns in candidates:
        if len(cells) > 1 and is_reference(*(cells[column] for column in reference_columns)):
            text_column = (
                reference_columns[-1] + 1
                if reference_columns[-1] + 1 < len(cells)
                else reference_columns[0] - 1
            )
            return TableLayout(
                header_line=title_line,
                reference_columns=reference_columns,
                text_columns={text_column: ""},
                width=max(text_column, *reference_columns) + 1,
            )
    return None


def _apply_header_row(layout: TableLayout, previous_row: Row) -> TableLayout:
    """Treat `previous_row` as a header in an unknown language if it names several text columns."""
    line_number, header = previous_row
    text_columns = _find_text_columns(header, layout.reference_columns)
    if len(text_columns) < 2 or len(header) < layout.width:
        return replace(layout, header=tuple(header))
    return TableLayout(
        header_line=line_number,
        reference_columns=layout.reference_columns,
        text_columns=text_columns,
        width=len(header),
        has_header=True,
        header=tuple(header),
    )


def find_text_candidates(layout: TableLayout) -> list[int]:
    """Return the columns outside the layout whose header is also a name for the text."""
    return [
        column
        for column, cell in enumerate(layout.header)
        if normalise_header(cell) in set(_TEXT_HEADERS) - set(_VERSE_HEADERS)
        and column not in (*layout.reference_columns, *layout.text_columns)
    ]


def select_text_column(layout: TableLayout, name: str) -> TableLayout:
    """Return `layout` with the column headed `name` as its only text."""
    columns = {
        column: cell.strip()
        for column, cell in enumerate(layout.header)
        if cell.strip() and column not in layout.reference_columns
    }
    matches = {
        column: cell
        for column, cell in columns.items()
        if normalise_header(cell) == normalise_header(name)
    }
    if not matches:
        raise InputError(
            f"--text-column {name!r} names no column. "
            f"The header offers: {', '.join(columns.values())[:200] or 'none'}."
        )
    edition_column = None if layout.edition_column in matches else layout.edition_column
    return replace(
        layout,
        text_columns=matches,
        width=len(layout.header),
        has_header=True,
        edition_column=edition_column,
    )
