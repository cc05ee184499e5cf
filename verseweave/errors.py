"""The exception hierarchy. A message names the fault, the offending value and the remedy."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

Choice = TypeVar("Choice")


class CorpusError(Exception):
    """The root of every error that verseweave raises on purpose."""


class InputError(CorpusError):
    """A file, name or option cannot be used as given."""


class CatalogError(CorpusError):
    """The catalog is missing, damaged or cannot be written."""


class QueryError(CorpusError):
    """A SQL query was refused or failed."""


def format_list(names: Sequence[str], limit: int = 10) -> str:
    """Join the first `limit` names for a message, and count the others."""
    omitted_count = len(names) - limit
    return ", ".join(names[:limit]) + f" and {omitted_count:,} more" * (omitted_count > 0)


def build_unknown_error(kind: str, name: str, choices: Collection[str]) -> InputError:
    """Build the error for a name that is not among `choices`, with the closest matches."""
    import difflib

    if not choices:
        return InputError(f"Unknown {kind} {name!r}. There are none yet.")
    if len(choices) <= 20:
        return InputError(f"Unknown {kind} {name!r}. Choose one of: {', '.join(sorted(choices))}.")
    close_matches = difflib.get_close_matches(name.lower(), choices, n=5, cutoff=0.0)
    return InputError(f"Unknown {kind} {name!r}. The nearest are: {', '.join(close_matches)}.")


def get_choice(kind: str, name: str, table: Mapping[str, Choice]) -> Choice:
    """Return the table's value for `name`, or raise an `InputError` that lists the choices."""
    if name not in table:
        raise build_unknown_error(kind, name, table)
    return table[name]
