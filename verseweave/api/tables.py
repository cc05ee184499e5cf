"""The types of the in-memory tables that `Corpus` methods accept."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol


class ArrowStream(Protocol):
    """An object with Arrow's stream interface, such as a DataFrame or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableLike = ArrowStream | Mapping[str, Iterable[Any]] | Iterable[Iterable[Any]]
"""A table, a mapping from header to column, or an iterable of rows."""
