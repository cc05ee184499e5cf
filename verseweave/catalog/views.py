"""The SQL relations over one version: a view for each kind of file, and the shard macros."""

import dataclasses
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb

from verseweave.catalog.alignment_views import build_rendering_macros, build_symmetric_query
from verseweave.catalog.alignments import has_offsets
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.sql_text import build_empty_query, format_literal, format_path
from verseweave.schemas.records import Edition, Language, Run
from verseweave.schemas.relations import EDITION_KINDS, FILE_COLUMNS, FILE_RELATIONS, Kind

_RECORD_RELATIONS: dict[str, tuple[type, Callable[[Snapshot], Iterable[Any]]]] = {
    "editions": (Edition, lambda snapshot: snapshot.editions.values()),
    "languages": (Language, Snapshot.list_languages),
    "runs": (Run, Snapshot.list_runs),
}
_ALIGNMENT_COLUMNS = {
    name: sql_type
    for name, sql_type in FILE_COLUMNS[Kind.ALIGNMENT].items()
    if "segment" not in name and "separator" not in name
} | {"stale": "boolean"}
_SQL_TYPES: dict[object, str] = {int: "bigint", bool: "boolean", dict[str, Any]: "json"}
# For each file of `sql/`: what it defines, and the relations that it needs.
_SCRIPTS = {
    "shards.sql": (
        ("shard_tag", "shard_plan", "shard_lines", "star_shard", "centred_shard", "complete_shard"),
        ("verses", "editions"),
    ),
    "combination.sql": (("most_central",), ("hypotheses",)),
    "alignment.sql": (("renderings",), ("verses",)),
    "lexicon.sql": (
        ("lexicon", "names"),
        ("found_names", "machine_forms", "decisions", "editions"),
    ),
}
RELATIONS = (
    *_RECORD_RELATIONS,
    *FILE_RELATIONS,
    "symmetric_alignments",
    *(name for defined_names, _ in _SCRIPTS.values() for name in defined_names),
)


def add_dependencies(names: Collection[str]) -> set[str]:
    """Return `names` with the relations that they depend on."""
    dependency_lists = (
        dependencies
        for defined_names, dependencies in _SCRIPTS.values()
        if set(defined_names) & set(names)
    )
    return set(names).union(*dependency_lists)


def connect_duckdb(path: str = ":memory:", **settings: str) -> duckdb.DuckDBPyConnection:
    """Open a DuckDB connection that installs no extension and spills to the temp directory."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": str(Path(tempfile.gettempdir()) / f"verseweave-{os.urandom(8).hex()}"),
        **settings,
    }
    database = duckdb.connect(path, config=config)
    database.execute("set enable_progress_bar = false")
    return database


def define_relations(
    database: duckdb.DuckDBPyConnection, snapshot: Snapshot, names: Collection[str]
) -> None:
    """Create the relations in `names`, and their dependencies."""
    required_names = add_dependencies(names)
    for name, (record_class, list_records) in _RECORD_RELATIONS.items():
        if name in required_names:
            database.execute(
                f"create view {name} as "
                f"{_build_records_query(record_class, list_records(snapshot))}"
            )
    for name, kind in FILE_RELATIONS.items():
        if name in required_names:
            build_query = {
                Kind.ALIGNMENT: _build_alignments_query,
                Kind.CHECKS: _build_checks_query,
            }
            query = (
                build_query[kind](snapshot)
                if kind in build_query
                else _build_files_query(snapshot, kind)
            )
            database.execute(f"create view {name} as {query}")
    if "symmetric_alignments" in required_names:
        query = build_symmetric_query(snapshot, _ALIGNMENT_COLUMNS)
        database.execute(f"create view symmetric_alignments as {query}")
    if "renderings" in required_names:
        database.execute(build_rendering_macros(snapshot))
    for script, (defined_names, _) in _SCRIPTS.items():
        if required_names.intersection(defined_names):
            database.execute((Path(__file__).parent / "sql" / script).read_text("utf-8"))


def _build_records_query(record_class: type, rows: Iterable[Any]) -> str:
    """Return a query with `rows`, which are instances of the dataclass `record_class`."""
    columns = {
        field.name: _SQL_TYPES.get(field.type, "text") for field in dataclasses.fields(record_class)
    }
    values = [
        f"({', '.join(format_literal(getattr(row, name)) for name in columns)})" for row in rows
    ]
    if not values:
        return build_empty_query(columns)
    casts = ", ".join(f'"{name}"::{sql_type} as "{name}"' for name, sql_type in columns.items())
    names = ", ".join(f'"{name}"' for name in columns)
    return f"select {casts} from (values {', '.join(values)}) as records({names})"


def _build_files_query(snapshot: Snapshot, kind: Kind) -> str:
    """Return a query over the files of every entry of `kind`."""
    entries = list(snapshot.entries[kind].values())
    is_derived = kind not in (Kind.EDITION, Kind.HISTORY, Kind.DECISION_HISTORY, Kind.CONFLICTS)
    columns = FILE_COLUMNS[kind] | ({"stale": "boolean"} if is_derived else {})
    parquet_entries = [entry for entry in entries if not entry.base]
    subqueries = [
        _build_parquet_query(snapshot, kind, parquet_entries, columns)
        if parquet_entries
        else build_empty_query(columns)
    ]
    subqueries += [_build_overlay_query(snapshot, entry) for entry in entries if entry.base]
    return " union all ".join(subqueries)


def _build_alignments_query(snapshot: Snapshot) -> str:
    """Return a query over every alignment. Rows of format 1 get their key, and null offsets."""
    all_entries = snapshot.entries[Kind.ALIGNMENT].values()
    subqueries = [build_empty_query(_ALIGNMENT_COLUMNS)]
    if entries := list(filter(has_offsets, all_entries)):
        subqueries = [_build_parquet_query(snapshot, Kind.ALIGNMENT, entries, _ALIGNMENT_COLUMNS)]
    if entries := [entry for entry in all_entries if not has_offsets(entry)]:
        columns = [
            name for name in _ALIGNMENT_COLUMNS if not name.endswith(("key", "_start", "_end"))
        ]
        sources = snapshot.filter_editions({entry.name.partition(",")[0] for entry in entries})
        subqueries.append(
            "(select links.*, key "
            f"from ({_build_parquet_query(snapshot, Kind.ALIGNMENT, entries, columns)}) as links "
            f"left join ({_build_files_query(sources, Kind.EDITION)}) as source_verses "
            "on edition = source and source_verses.ref = links.ref "
            "order by source, target, key, source_index, target_index)"
        )
    return " union all by name ".join(subqueries)


def _build_checks_query(snapshot: Snapshot) -> str:
    """Return a query over the findings of `check`. Each is stale if its own verse has changed."""
    editions = snapshot.filter_editions(snapshot.entries[Kind.CHECKS])
    return (
        "select finding.* replace (verse.text is distinct from finding.text as stale) "
        f"from ({_build_files_query(snapshot, Kind.CHECKS)}) as finding "
        f"left join ({_build_files_query(editions, Kind.EDITION)}) as verse "
        "on verse.edition = finding.edition and verse.key = finding.key "
        "order by finding.edition, finding.key, finding.score desc, finding.detail"
    )


def _build_overlay_query(snapshot: Snapshot, entry: Entry) -> str:
    """Return a query that applies an edition's overlay of edits to its base file."""
    overlay_scan, base_scan = (
        f"read_parquet({format_literal(format_path(snapshot.root, file))}, "
        "hive_partitioning = false)"
        for file in entry.files
    )
    constant_columns = {
        "edition": format_literal(entry.name),
        "language": format_literal(snapshot.get_edition_attributes(entry.name).language),
    }
    select_list = ", ".join(
        f'{constant_columns.get(name, "")} "{name}"' for name in FILE_COLUMNS[Kind.EDITION]
    )
    return (
        f"(select {select_list} from (from {overlay_scan} union all by name from {base_scan} "
        f"as old anti join {overlay_scan} as new "
        "on old.key <= new.last_key and new.key <= old.last_key) order by key)"
    )


def _build_parquet_query(
    snapshot: Snapshot, kind: Kind, entries: Sequence[Entry], columns: Iterable[str]
) -> str:
    """Return a query over the files of `entries`, none of which has an overlay."""

    def build_file_lookup(get_value: Callable[[Entry], object]) -> str:
        return _build_lookup_expression(entries, [get_value(entry) for entry in entries])

    # Taken from the file's name, so that a filter on them skips other files without opening them.
    computed_columns = (
        {"edition": build_file_lookup(lambda entry: entry.name)} if kind in EDITION_KINDS else {}
    )
    if kind == Kind.ALIGNMENT:
        computed_columns["source"] = build_file_lookup(lambda entry: entry.name.split(", ")[0])
        computed_columns["target"] = build_file_lookup(lambda entry: entry.name.split(", ")[1])
    if kind == Kind.EDITION:
        computed_columns["language"] = build_file_lookup(
            lambda entry: snapshot.get_edition_attributes(entry.name).language
        )
    else:
        computed_columns["stale"] = build_file_lookup(
            lambda entry: bool(snapshot.list_changed_inputs(entry))
        )
    select_list = ", ".join(f'{computed_columns.get(name, "")} "{name}"' for name in columns)
    paths = [format_path(snapshot.root, entry.file) for entry in entries]
    return (
        f"select {select_list} "
        f"from read_parquet({format_literal(paths)}, filename = true, hive_partitioning = false)"
    )


def _build_lookup_expression(entries: Sequence[Entry], values: list[object]) -> str:
    """Return an SQL expression for the item of `values` that belongs to the row's file."""
    names = [str(entry.file).rpartition("/")[2] for entry in entries]
    return (
        f"{format_literal(values)}"
        f"[list_position({format_literal(names)}, parse_filename(filename))]"
    )
