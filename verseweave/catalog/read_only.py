"""Reject SQL that could write, before it runs."""

import re
from itertools import pairwise

import duckdb

from verseweave.errors import QueryError

_READ_ONLY_KEYWORDS = {"select", "from", "with", "values", "table", "pivot", "unpivot", "explain"}
_READ_ONLY_KEYWORDS |= {"describe", "show", "summarize", "("}
_READ_ONLY_STATEMENT_TYPES = {"SELECT", "MULTI", "EXPLAIN"}  # PIVOT counts as MULTI
# A statement's type is not enough: COPY can be nested in a WITH clause or in EXPLAIN ANALYZE.
_WRITE_KEYWORDS = {"copy", "export", "attach", "install", "insert", "update", "delete", "create"}
# Table functions that write files, or run SQL which this check would not see.
_WRITE_FUNCTION_PATTERN = re.compile(
    r"query|json_execute_serialized_sql|enable_\w+|\w+_external_resource\w*|\w+_grammar_extension"
)
_TOKEN = re.compile(rb'"[^"]*"|\w+|.', re.DOTALL)


def check_read_only(database: duckdb.DuckDBPyConnection, query: str) -> None:
    """Raise `QueryError` unless `query` is one statement that only reads."""
    statements = database.extract_statements(query)
    if len(statements) != 1:
        raise QueryError(f"Give one SQL statement, not {len(statements)}.")
    query_bytes = query.encode().lower()
    token_offsets = (
        offset for offset, kind in duckdb.tokenize(query) if kind != duckdb.token_type.comment
    )
    matches = (_TOKEN.match(query_bytes, offset) for offset in token_offsets)
    tokens = [token[0].decode(errors="replace") for token in matches if token]
    function_names = [name.strip('"') for name, next_token in pairwise(tokens) if next_token == "("]
    forbidden_tokens = [
        *([] if tokens[0] in _READ_ONLY_KEYWORDS else tokens[:1]),
        *(token for token in tokens if token in _WRITE_KEYWORDS),
        *filter(_WRITE_FUNCTION_PATTERN.fullmatch, function_names),
    ]
    if forbidden_tokens or statements[0].type.name not in _READ_ONLY_STATEMENT_TYPES:
        raise QueryError(
            f"SQL here is read-only, so {(forbidden_tokens or tokens)[0].upper()} is refused. "
            "Use --out FILE to save a result."
        )
