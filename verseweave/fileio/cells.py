"""A table of strings, stored in Arrow so that large tables are processed without the GIL."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.text.spreadsheet import FORMULA_PATTERN

Row = tuple[int, list[str]]
"""A line number and that line's cells."""

SAMPLE_ROWS = 50
_MAX_LISTED_COLUMNS = 20


def describe_unused_columns(header: Sequence[str], first_lines: dict[int, int]) -> str:
    """Name the columns of `Cells.find_unused_columns` by header, or else by number and line."""
    names = [
        repr(header[column].strip()[:40])
        if column < len(header) and header[column].strip()
        else f"column {column + 1} (no header, first filled on line {line_number})"
        for column, line_number in list(first_lines.items())[:_MAX_LISTED_COLUMNS]
    ]
    remainder = f" and {len(first_lines) - len(names):,} more" * (len(first_lines) > len(names))
    return f"columns not stored: {', '.join(names)}{remainder}."


@dataclass(frozen=True)
class Cells:
    """A table's non-empty rows, each with its line number. Rows may differ in width."""

    line_numbers: np.ndarray
    rows: pa.ListArray

    def __len__(self) -> int:
        return len(self.line_numbers)

    @staticmethod
    def from_list_array(line_numbers: np.ndarray, rows: pa.ListArray) -> "Cells":
        """Build a table from `rows`, dropping those that contain only whitespace."""
        cells = rows.flatten()
        is_blank = pc.or_(pc.utf8_is_space(cells), pc.equal(cells, "")).to_numpy(
            zero_copy_only=False
        )
        row_indices = pc.list_parent_indices(rows).to_numpy()[~is_blank]
        non_empty_rows = np.flatnonzero(np.bincount(row_indices))
        table = Cells(line_numbers, rows)
        return (
            table.slice_rows(0, len(non_empty_rows))
            if not len(non_empty_rows) or non_empty_rows[-1] < len(non_empty_rows)
            else table.take_rows(non_empty_rows)
        )

    @staticmethod
    def from_rows(rows: Iterable[Row]) -> "Cells":
        line_numbers, offsets = [], [0]
        cells: list[str] = []
        for line_number, row in rows:
            line_numbers.append(line_number)
            cells += row
            offsets.append(len(cells))
        list_array = pa.ListArray.from_arrays(
            np.array(offsets, np.int32), pa.array(cells, pa.string())
        )
        return Cells.from_list_array(np.array(line_numbers, np.int64), list_array)

    @staticmethod
    def from_columns(
        header: Sequence[str], columns: Sequence[pa.Array], line_numbers: np.ndarray
    ) -> "Cells":
        """Build a table from string `columns`, with `header` as line 0."""
        width, height = len(header), len(line_numbers)
        cells = pa.concat_arrays([pa.array(header, pa.string()), *columns]).fill_null("")
        row_major_indices = np.arange(width * height).reshape(width, height).T.ravel() + width
        offsets = np.arange(height + 2, dtype=np.int32) * width
        rows = pa.ListArray.from_arrays(
            offsets, cells.take(np.r_[np.arange(width), row_major_indices])
        )
        return Cells.from_list_array(np.r_[0, line_numbers], rows)

    def remove_formula_guards(self) -> "Cells":
        """Remove the apostrophe that `guard_formula` adds. Call it once per table that is read."""
        cells = self.rows.values
        if not pc.starts_with(cells, "'").true_count:
            return self
        cells = pc.replace_substring_regex(
            cells, f"^'({FORMULA_PATTERN})", r"\1", max_replacements=1
        )
        return Cells(self.line_numbers, pa.ListArray.from_arrays(self.rows.offsets, cells))

    def slice_rows(self, start: int, end: int | None = None) -> "Cells":
        return Cells(self.line_numbers[start:end], self.rows[start:end])

    def take_rows(self, row_indices: np.ndarray) -> "Cells":
        return Cells(self.line_numbers[row_indices], self.rows.take(row_indices))

    def to_rows(self) -> list[Row]:
        return list(zip(self.line_numbers.tolist(), self.rows.to_pylist(), strict=True))

    def get_first_rows(self) -> list[Row]:
        return self.slice_rows(0, SAMPLE_ROWS).to_rows()

    def get_row_widths(self) -> np.ndarray:
        return np.diff(self.rows.offsets.to_numpy())

    def find_unused_columns(self, used_columns: Collection[int]) -> dict[int, int]:
        """Map each other column that holds text to the line of its first such cell."""
        if not len(self) or set(range(self.get_row_widths().max())) <= set(used_columns):
            return {}
        offsets = self.rows.offsets.to_numpy() - self.rows.offsets[0].as_py()
        text_lengths = pc.binary_length(pc.utf8_trim_whitespace(self.rows.flatten())).to_numpy()
        cell_indices = np.flatnonzero(text_lengths)
        row_indices = np.searchsorted(offsets, cell_indices, side="right") - 1
        columns, first_indices = np.unique(cell_indices - offsets[row_indices], return_index=True)
        first_lines = zip(
            columns.tolist(), self.line_numbers[row_indices[first_indices]].tolist(), strict=True
        )
        return {
            column: line_number for column, line_number in first_lines if column not in used_columns
        }

    def get_column(self, column_index: int) -> pa.Array:
        """Return the column at `column_index`, with an empty string for each shorter row."""
        cell_indices = pa.array(
            self.rows.offsets.to_numpy()[:-1] + column_index,
            mask=self.get_row_widths() <= column_index,
        )
        return self.rows.values.take(cell_indices).fill_null("")
