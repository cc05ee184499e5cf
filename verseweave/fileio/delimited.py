"""Parse delimited text, detecting its delimiter and its quoting."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.errors import InputError
from verseweave.fileio.cells import SAMPLE_ROWS, Cells, Row

LayoutT = TypeVar("LayoutT")

DELIMITERS = "\t;,|"
_QUOTED_CELL = re.compile(r'(?:^|(?<=\t))"(?:[^"\t]|"")*+"(?=\t|$)', re.MULTILINE)


def normalise_header(header_cell: str) -> str:
    """Lower-case a header and strip its punctuation, so that `ISO 639-3` equals `iso639_3`."""
    return re.sub(r"[\W_]+", "", header_cell.lower())


def find_column(header: Sequence[str], names: Sequence[str]) -> int | None:
    """Return the column index of the first of `names` in `header`, or None."""
    header_names = [normalise_header(cell) for cell in header]
    return next((header_names.index(name) for name in names if name in header_names), None)


def find_layout(
    text: str, detect_layout: Callable[[list[Row]], LayoutT | None]
) -> tuple[str, LayoutT] | None:
    """Return the first delimiter for which `detect_layout` finds a layout, and that layout."""
    sample = "\n".join(text[: 1 << 16].split("\n")[: 20 * SAMPLE_ROWS])
    for delimiter in DELIMITERS:
        try:
            first_rows = split_cells(sample, delimiter, "", strict=False).get_first_rows()
        except InputError:
            continue
        if (layout := detect_layout(first_rows)) is not None:
            return delimiter, layout
    return None


def split_cells(text: str, delimiter: str, path: str, strict: bool = True) -> Cells:
    """Split `text` into cells. `path` prefixes error messages, and `strict` rejects bad quoting."""
    if delimiter != "\t" or _has_csv_quoting(text):
        return Cells.from_rows(
            _parse_quoted_rows(text, delimiter, path, strict)
        ).remove_formula_guards()
    lines = pc.split_pattern(pa.array([text]), "\n").flatten()
    return Cells.from_list_array(
        np.arange(1, len(lines) + 1), pc.split_pattern(lines, "\t")
    ).remove_formula_guards()


def _parse_quoted_rows(text: str, delimiter: str, path: str, strict: bool) -> Iterator[Row]:
    lines = [f"{line}\n" for line in text.split("\n")]
    reader = csv.reader(lines, delimiter=delimiter, strict=strict)
    line_number = 1
    try:
        for cells in reader:
            is_multiline = strict and reader.line_num > line_number
            if is_multiline and _are_complete_rows(
                lines[line_number - 1 : reader.line_num], delimiter, len(cells)
            ):
                raise InputError(f"{path}:{line_number}: {describe_open_quote(reader.line_num)}")
            yield line_number, cells
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{path}:{line_number}: broken quoting ({error}). Put a cell that holds " in quotes, '
            'and write each " inside it twice.'
        ) from None


def describe_open_quote(closing_line: int) -> str:
    return (
        f'the quotation mark (") that opens a cell here is not closed until line {closing_line}, '
        'so the rows between would join that cell. Put a cell that holds " in quotes, and write '
        'each " inside it twice.'
    )


def _are_complete_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Return whether each of a record's `lines` has enough delimiters for `width` cells."""
    separator = re.compile(re.escape(delimiter) + "(?! )")  # in prose, a space follows a comma
    separator_counts = [len(separator.findall(line)) for line in lines if line.strip()]
    return width > 1 and len(separator_counts) > 1 and min(separator_counts) >= width - 1


def _has_csv_quoting(text: str) -> bool:
    """Return whether `text` uses CSV quoting, as opposed to literal quotation marks in verses."""
    first_quote_index = text.find('"')
    if first_quote_index < 0 or (first_quote_index and text[first_quote_index - 1] not in "\t\n"):
        return False
    unquoted_text = _QUOTED_CELL.sub("", text)
    if '"' in unquoted_text:
        return False
    # A spreadsheet quotes a cell only if it contains a quote or a line break, or if it quotes all
    # text, in which case the first column is quoted too.
    return any(
        '""' in cell_match[0][1:-1]
        or "\n" in cell_match[0]
        or not cell_match.start()
        or text[cell_match.start() - 1] == "\n"
        for cell_match in _QUOTED_CELL.finditer(text)
    )
