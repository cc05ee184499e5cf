"""Read workbooks, Parquet and JSON Lines into `Cells`, as delimited text is."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from verseweave.errors import InputError
from verseweave.fileio.cells import Cells, Row
from verseweave.fileio.inputs import MAX_FILE_BYTES, InputFile

MAX_CELLS = 20_000_000


def _format_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _convert_rows(
    file: InputFile, numbered_rows: Iterable[tuple[int, Iterable[object]]]
) -> Iterator[Row]:
    """Yield rows of strings, enforcing the limits again: a small file can expand to many cells."""
    cell_count = character_count = 0
    for line_number, values in numbered_rows:
        cells = list(map(_format_cell, values))
        cell_count, character_count = (
            cell_count + len(cells) + 1,
            character_count + sum(map(len, cells)),
        )
        if cell_count > MAX_CELLS or character_count > MAX_FILE_BYTES:
            raise _make_size_error(file)
        yield line_number, cells


def _make_size_error(file: InputFile) -> InputError:
    return InputError(
        f"{file}: expands past the limit of {MAX_CELLS:,} cells or {MAX_FILE_BYTES >> 20} MB."
    )


def read_workbook_sheets(file: InputFile) -> tuple[dict[str, Cells], list[str]]:
    """Return each visible sheet's rows by title, and the titles of the hidden sheets with text.

    A formula gives its last saved value.
    """
    from openpyxl import load_workbook

    content = io.BytesIO(file.read_bytes())
    try:
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > MAX_FILE_BYTES:
            raise _make_size_error(file)
        with warnings.catch_warnings(action="ignore"):  # only about styles, which are not read
            workbook = load_workbook(content, read_only=True, data_only=True)
        sheets, hidden_titles = {}, []
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs write incorrect dimensions
            rows = _convert_rows(file, enumerate(sheet.values, 1))
            if sheet.sheet_state == "visible":
                sheets[sheet.title] = Cells.from_rows(rows).remove_formula_guards()
            elif any(any(cells) for _, cells in rows):
                hidden_titles.append(sheet.title)
        return sheets, hidden_titles
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error class for a damaged workbook
        raise InputError(f"{file}: cannot be read as an XLSX workbook: {error}.") from error


def read_parquet_cells(file: InputFile) -> tuple[Cells, list[str]]:
    """Return the header as line 0 above rows numbered from 1, and the nested columns' names."""
    content = pa.py_buffer(file.read_bytes())
    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        byte_count = sum(
            metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)
        )
        if metadata.num_rows * metadata.num_columns > MAX_CELLS or byte_count > MAX_FILE_BYTES:
            raise _make_size_error(file)
        # Dictionary encoding lets a value repeated in every row be measured before it is copied.
        paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
        table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=paths).read().flatten()
        table.validate(full=True)
        if (
            sum(_compute_decoded_size(chunk) for column in table for chunk in column.chunks)
            > MAX_FILE_BYTES
        ):
            raise _make_size_error(file)
        flat_columns = [
            index for index, column in enumerate(table) if not pa.types.is_nested(column.type)
        ]
        cells = Cells.from_columns(
            [table.column_names[index].removeprefix("translation.") for index in flat_columns],
            [table[index].cast(pa.string()).combine_chunks() for index in flat_columns],
            np.arange(1, len(table) + 1),
        )
        return cells, [field.name for field in table.schema if pa.types.is_nested(field.type)]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{file}: cannot be read as Parquet: {error}.") from error


def _compute_decoded_size(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type):
        return chunk.nbytes
    return pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0


def read_jsonl_cells(file: InputFile) -> Cells:
    """Return the keys as line 0, and then a row for each object."""
    line_numbers, records = [], []
    for line_number, text in enumerate(file.read_text().split("\n"), start=1):
        if text and not text.isspace():
            try:
                records.append(_flatten_translation(json.loads(text)))
            except (ValueError, RecursionError) as error:
                raise InputError(f"{file}:{line_number}: not a JSON object: {error}.") from None
            line_numbers.append(line_number)
    header = list(dict.fromkeys(chain.from_iterable(records)))
    if len(header) * len(records) > MAX_CELLS:
        raise _make_size_error(file)
    try:
        columns = [
            pa.array([_format_cell(record.get(key)) for record in records], pa.string())
            for key in header
        ]
        return Cells.from_columns(header, columns, np.array(line_numbers, np.int64))
    except UnicodeError as error:
        raise InputError(f"{file}: holds text that is not Unicode: {error}.") from None


def _flatten_translation(fields: Any) -> Mapping[str, object]:
    """Move the fields of `{"translation": {"en": ...}}`, as in Hugging Face, to the top level."""
    if not isinstance(fields, dict):
        raise ValueError("put one object on each line")
    translations = fields.get("translation")
    if isinstance(translations, dict):
        del fields["translation"]
        return fields | translations
    return fields
