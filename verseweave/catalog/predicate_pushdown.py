"""Extract a query's filter on `edition`, so that its views list only those editions' files."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb

Node = Mapping[str, Any]
_PARTITIONED_RELATIONS = ("verses", "markers", "findings", "lexicon")


def extract_edition_filter(
    database: duckdb.DuckDBPyConnection,
    query: str,
    relations: Sequence[str],
    parameters: Sequence | Mapping | None,
) -> set[str] | None:
    """Return the editions of a query of the form `from verses where edition = ... and ...`.

    Return None for any other query, which must then see every edition.
    """
    if len(relations) != 1 or (name := relations[0]) not in _PARTITIONED_RELATIONS:
        return None
    if query.lower().count(name) != 1 or "edition" not in query.lower():
        return None
    # A bound parameter would have DuckDB import NumPy, which takes longer than the query.
    escaped_query = query.replace("'", "''")
    ((tree,),) = database.sql(f"select json_serialize_sql('{escaped_query}')").fetchall()
    node = json.loads(tree).get("statements", [{}])[0].get("node", {})
    table, where_clause = node.get("from_table") or {}, node.get("where_clause") or {}
    is_base_table = str(table.get("table_name")).lower() == name
    # A sample is drawn before the filter, and a renamed column may be any other.
    if (
        not is_base_table
        or table.get("column_name_alias")
        or table.get("sample")
        or node.get("sample")
    ):
        return None
    if not isinstance(parameters, Mapping):
        parameters = {str(position): value for position, value in enumerate(parameters or (), 1)}
    predicates = (
        where_clause["children"]
        if where_clause.get("type") == "CONJUNCTION_AND"
        else [where_clause]
    )
    return next(
        filter(None, (_parse_edition_predicate(predicate, parameters) for predicate in predicates)),
        None,
    )


def _parse_edition_predicate(predicate: Node, parameters: Mapping[str, Any]) -> set[str] | None:
    """Return the values in `edition = 'a'` or `edition in ('a', 'b')`, and otherwise None."""
    if predicate.get("type") not in ("COMPARE_EQUAL", "COMPARE_IN"):
        return None
    column, *operands = predicate.get("children") or [predicate["left"], predicate["right"]]
    values = [_evaluate_constant(operand, parameters) for operand in operands]
    is_edition = column.get("column_names", [""])[-1].lower() == "edition"
    return set(values) if is_edition and all(isinstance(value, str) for value in values) else None


def _evaluate_constant(node: Node, parameters: Mapping[str, Any]) -> Any:
    """Return the value of a bound parameter or a string literal, and otherwise None."""
    if node["class"] == "PARAMETER":
        return parameters.get(node["identifier"])
    literal = node.get("literal", {})
    return literal["text"] if literal.get("kind") == "STRING" else None
