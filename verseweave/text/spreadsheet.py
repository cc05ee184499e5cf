"""Writers of CSV, TSV and XLSX files in which no text cell is evaluated as a formula."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from verseweave.errors import InputError

Row = Sequence[object]

_MAX_SHEET_ROWS = 1_048_575
FORMULA_PATTERN = r"""'*[" \t\r\n]*[-=+@]"""
"""Matches the start of a cell that is escaped with an apostrophe, in Python and RE2 syntax.

A spreadsheet may skip quotes and whitespace before a formula. Matching leading apostrophes too
makes the escaping reversible, while an apostrophe before a letter (a glottal stop) never matches.
"""
_FORMULA = re.compile(FORMULA_PATTERN)


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `cell`. Table readers remove it."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def format_tsv(rows: Iterable[Sequence[str]]) -> bytes:
    """Return escaped, unquoted TSV, for cells that contain no tab or line break."""
    return "".join("\t".join(map(escape_formula, row)) + "\n" for row in rows).encode()


def write_delimited(path: Path, rows: Iterable[Row], delimiter: str) -> None:
    # Without a byte-order mark, Excel reads UTF-8 as the local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )


def check_sheet_size(row_count: int) -> None:
    if row_count > _MAX_SHEET_ROWS:
        raise InputError(
            f"A sheet holds {_MAX_SHEET_ROWS:,} rows, not {row_count:,}. "
            "Narrow them with --edition or --best, or write CSV."
        )


def write_workbook(
    path: Path,
    rows: Iterable[Row],
    title: str = "lexicon",
    column_widths: Mapping[str, int] | None = None,
) -> None:
    """Write `rows` to one sheet. `column_widths`, by column letter, also turns on wrapping."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Alignment

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "B2"
    for column_letter, width in (column_widths or {}).items():
        sheet.column_dimensions[column_letter].width = width

    def create_text_cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = ILLEGAL_CHARACTERS_RE.sub(" ", value)
        if text[:1] not in "'-=+@#" and not column_widths:
            return text
        cell = WriteOnlyCell(sheet, escape_formula(text) if text[:1] == "'" else text)
        # With `quotePrefix`, the cell also stays text after a user edits it.
        cell.data_type, cell.quotePrefix = "s", bool(text)
        if column_widths:
            cell.alignment = Alignment(wrap_text=True, vertical="top")
        return cell if text else None

    for row in rows:
        sheet.append([create_text_cell(value) for value in row])
    workbook.save(path)
