"""Values and paths as SQL text, for the definitions of views and macros."""

import glob
import json
from pathlib import Path


def format_literal(value: object) -> str:
    """Quote a value for a view, whose definition cannot take bound parameters."""
    if isinstance(value, list):
        return f"[{', '.join(map(format_literal, value))}]"
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "null" if value is None else str(value)


def build_empty_query(columns: dict[str, str]) -> str:
    """Return a query with no rows and with `columns`, which maps names to SQL types."""
    select_list = ", ".join(f'null::{sql_type} as "{name}"' for name, sql_type in columns.items())
    return f"select {select_list} where false"


def format_path(root: Path, file: str | None) -> str:
    """Return the path of a stored file, escaped because `read_parquet` expands wildcards."""
    return glob.escape(f"{root.as_posix()}/{file}")
