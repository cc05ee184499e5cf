"""Results as a table or as JSON on stdout, and messages on stderr."""

import json
import math
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain, islice

# Control characters in a verse must not reach the terminal as escape sequences.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
WIDTH_SAMPLE_ROWS = 500


def escape_controls(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def print_message(message: str) -> None:
    print(escape_controls(message), file=sys.stderr)


def print_records(records: Sequence[object], as_json: bool, hidden: Sequence[str] = ()) -> None:
    """Print records. The `hidden` fields, and any that are all empty, show only in JSON."""
    fields = list(vars(records[0])) if records else []
    if not as_json:
        non_null_fields = {
            name for record in records for name, value in vars(record).items() if value is not None
        }
        fields = [name for name in fields if name in non_null_fields and name not in hidden]
    if records or as_json:
        print_rows(
            fields, ([getattr(record, name) for name in fields] for record in records), as_json
        )


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], as_json: bool) -> None:
    """Stream `rows` without truncating any cell. The first rows determine the column widths."""
    if as_json:
        _print_json(columns, rows)
        return
    rows = iter(rows)
    first_rows = list(islice(rows, WIDTH_SAMPLE_ROWS))
    is_numeric = [
        any(_is_number(row[column_index]) for row in first_rows)
        for column_index in range(len(columns))
    ]
    cells = [[_format_cell(value) for value in row] for row in [columns, *first_rows]]
    widths = [
        max(measure_width(row[column_index]) for row in cells)
        for column_index in range(len(columns))
    ]
    last_rule = ["-" * min(width, shutil.get_terminal_size().columns // 2) for width in widths[-1:]]
    cells.insert(1, [*("-" * width for width in widths[:-1]), *last_rule])
    for row in chain(cells, ([_format_cell(value) for value in row] for row in rows)):
        padded_cells = (_pad_cell(*cell) for cell in zip(row, widths, is_numeric, strict=True))
        print("  ".join(padded_cells).rstrip())


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) >= 10 else f"{value:.4g}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return ",".join(map(_format_cell, value))
    return "" if value is None else escape_controls(str(value)).replace("\n", " ")


def measure_width(cell: str) -> int:
    if cell.isascii():
        return len(cell)
    from rich.cells import cell_len

    return cell_len(cell)


def _pad_cell(cell: str, width: int, align_right: bool) -> str:
    padding = " " * (width - measure_width(cell))
    return padding + cell if align_right else cell + padding


def _print_json(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # `select a.text, b.text` names two columns alike, and an object would keep only one.
    names = [
        f"{name}_{repeat_count}" if (repeat_count := columns[:column_index].count(name)) else name
        for column_index, name in enumerate(columns)
    ]
    separator = "["
    for row in rows:
        line = json.dumps(
            _to_json_value(dict(zip(names, row, strict=True))), ensure_ascii=False, default=str
        )
        print(separator, line, sep="\n", end="")
        separator = ","
    print("[]" if separator == "[" else "\n]")


def _to_json_value(value: object) -> object:
    """Convert records to objects, NaN to null, decimals to floats and keys to strings."""
    if hasattr(value, "__dataclass_fields__"):
        value = vars(value)
    if isinstance(value, dict):
        return {str(key): _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value
