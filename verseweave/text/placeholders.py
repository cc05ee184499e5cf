"""Cells that stand for a missing value: spreadsheet errors, and what people type for "none"."""

import re

# Excel translates its errors, as in `#¿NOMBRE?`, `#WERT!` and `#Н/Д`. `Err:502` is LibreOffice's.
_ERROR_VALUE = re.compile(
    r"#[¡¿]?(?:[^\W\da-z]|/0?){2,16}[!?]|#(?:N/[ADB]|NV|Н/Д|GETTING_DATA)|Err:\d{3}"
)
# `na`, `nan` and `todo` are words.
_MISSING_VALUE = re.compile(r"(?i:n/a|n\.a\.)|NaN|NULL|<NA>|\\N|TBD")
WORD_CHARACTER = re.compile(r"[^\W_]|[\ue000-\uf8ff\U000f0000-\U0010fffd]")
"""A letter, a digit or a private-use character."""

MAX_PLACEHOLDER_BYTES = 40


def describe_placeholder(cell: str) -> str | None:
    """Return why a cell that is not empty holds no text, or None if it is empty or holds text."""
    value = cell.strip()
    if _ERROR_VALUE.fullmatch(value):
        return f"{value} is a spreadsheet's error value"
    if value and (_MISSING_VALUE.fullmatch(value) or not WORD_CHARACTER.search(value)):
        return f"{value[:20]!r} is a placeholder"
    return None
