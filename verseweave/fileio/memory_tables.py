"""Convert Arrow-compatible objects and iterables of rows to Arrow tables and to input files."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.sheets import MAX_CELLS

TABLE_LABEL = "<table>"
"""Replaces the path in messages, in which rows are numbered from 1."""


@dataclass(frozen=True)
class TableInput(InputFile):
    """An in-memory table, encoded as Parquet so that the reader and limits of files apply to it.

    Its collection, if any, replaces the file name in the names of its editions. `requires_name`
    is true if its content must name its editions.
    """

    requires_name: bool = False

    @property
    def stem(self) -> str:
        return self.collection or ""


def is_arrow_table(source: object) -> bool:
    """Return whether `source` exports an Arrow stream, and is not one column, such as a Series."""
    is_column = isinstance(source, Iterable) and not any(
        hasattr(source, name) for name in ("columns", "schema")
    )
    return hasattr(source, "__arrow_c_stream__") and not is_column


def convert_to_table(source: Any, default_headers: Mapping[int, Sequence[str]]) -> pa.Table:
    """Return `source` as an Arrow table, or raise `InputError`.

    `source` is an Arrow-compatible table, a mapping from header to column, or an iterable of rows.
    Rows without field names take the entry of `default_headers` for their width.
    """
    try:
        if is_arrow_table(source):
            table = pa.table(source)
            # pandas exports an unnamed index as a column.
            names = [name for name in table.column_names if name.startswith("__index_level_")]
            return table.drop_columns(names)
        columns = source if isinstance(source, Mapping) else _transpose(source, default_headers)
        return pa.table({str(name): _convert_column(name, columns[name]) for name in columns})
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"{TABLE_LABEL}: cannot be converted to Arrow: {error}.") from error


def make_table_input(
    table: pa.Table, *, requires_name: bool, collection: str | None = None
) -> TableInput:
    buffer = io.BytesIO()
    try:
        # Arrow cannot write a dictionary of string views, which is what Polars exports.
        schema = pa.schema(
            field.with_type(pa.dictionary(field.type.index_type, pa.string()))
            if pa.types.is_dictionary(field.type)
            else field
            for field in table.schema
        )
        pq.write_table(table.cast(schema), buffer, store_schema=False)
    except pa.ArrowException as error:
        raise InputError(f"{TABLE_LABEL}: has an unsupported column: {error}.") from error
    return TableInput(
        PurePath(TABLE_LABEL),
        partial(io.BytesIO, buffer.getvalue()),
        is_explicit=True,
        collection=collection,
        directory_lister=_list_no_files,
        requires_name=requires_name,
    )


def _list_no_files(directory: PurePath) -> dict:
    return {}


def _transpose(rows: Any, default_headers: Mapping[int, Sequence[str]]) -> dict[Any, list[object]]:
    if not isinstance(rows, Iterable):
        raise InputError(f"Expected a path, a table or rows, but got {type(rows).__name__}.")
    records: list[Mapping[Any, object]] = []
    names: dict[Any, None] = {}
    for row_number, row in enumerate(rows, start=1):
        records.append(_convert_row(row, row_number, default_headers))
        names.update(dict.fromkeys(records[-1]))
        if row_number * (len(names) or 1) > MAX_CELLS:
            raise InputError(f"{TABLE_LABEL}: has more than the limit of {MAX_CELLS:,} cells.")
    return {name: [record.get(name) for record in records] for name in names}


def _convert_row(
    row: Any, row_number: int, default_headers: Mapping[int, Sequence[str]]
) -> Mapping[Any, object]:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict"):
        return row._asdict()
    is_sequence = isinstance(row, Iterable) and not isinstance(row, str | bytes | set)
    if is_sequence and not is_arrow_table(row) and len(values := list(row)) in default_headers:
        return dict(zip(default_headers[len(values)], values, strict=True))
    forms = " or ".join(f"({', '.join(header)})" for header in default_headers.values())
    raise InputError(
        f"{TABLE_LABEL}:{row_number}: expected a mapping or {forms}, but got {repr(row)[:60]}."
    )


def _convert_column(name: object, values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(
            f"{TABLE_LABEL}: the value of {name!r} is not a column. For a mapping of rows, "
            "pass its items()."
        )
    values = list(values)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        if not all(value is None or isinstance(value, str | int | float) for value in values):
            raise InputError(f"{TABLE_LABEL}: the column {name!r} has mixed types.") from None
    # Strings and numbers are mixed, as in the verse labels `1` and `"2-3"`.
    return pa.array(
        [None if value is None or value != value else str(value) for value in values], pa.string()
    )
