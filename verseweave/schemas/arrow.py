"""Arrow schemas for bulk rows."""

from collections.abc import Mapping
from functools import cache

import pyarrow as pa

from verseweave.schemas.relations import FILE_COLUMNS, Kind

_ARROW_TYPES = {
    "text": pa.string(),
    "text[]": pa.list_(pa.field("element", pa.string())),
    "bigint[]": pa.list_(pa.field("element", pa.int64())),
    "float[]": pa.list_(pa.field("element", pa.float32())),
    "blob": pa.binary(),
    "boolean": pa.bool_(),
    "smallint": pa.int16(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
}


@cache
def get_arrow_schema(kind: Kind) -> pa.Schema:
    return pa.schema(
        {name: _ARROW_TYPES[sql_type] for name, sql_type in FILE_COLUMNS[kind].items()}
    )


def build_arrow_table(kind: Kind, row_count: int, columns: Mapping[str, object]) -> pa.Table:
    """Build a table of `kind`. A column given as a string or None is repeated `row_count` times."""
    schema = get_arrow_schema(kind)
    arrays = [
        pa.repeat(pa.scalar(columns[field.name], field.type), row_count)
        if isinstance(columns[field.name], str | None)
        else columns[field.name]
        for field in schema
    ]
    return pa.table(arrays, schema=schema)
