"""Running SQL on one version, in a way that cannot change the catalog."""

import glob
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count

import duckdb

from verseweave.catalog.output import OutputPath
from verseweave.catalog.predicate_pushdown import extract_edition_filter
from verseweave.catalog.read_only import check_read_only
from verseweave.catalog.shard_function import MACROS_WITH_PASSAGES, define_shard_refs
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.views import RELATIONS, add_dependencies, connect_duckdb, define_relations
from verseweave.errors import InputError, QueryError
from verseweave.schemas.relations import FILE_RELATIONS
from verseweave.text.spreadsheet import FORMULA_PATTERN, escape_formula

Parameters = Sequence[object] | Mapping[str, object] | None
Result = duckdb.DuckDBPyRelation

_MAX_CELL_LENGTH = 4000
_METADATA_QUERY_PATTERN = re.compile(r"\bshow\b|information_schema|duckdb_|pragma_|sqlite_|pg_")


@contextmanager
def open_query(snapshot: Snapshot, query: str, parameters: Parameters = None) -> Iterator[Result]:
    """Yield the result of one read-only statement, to be fetched inside the block."""
    try:
        with connect_duckdb() as database:
            check_read_only(database, query)
            names = _find_relation_names(query)
            filter_editions = extract_edition_filter(database, query, names, parameters)
            filtered_snapshot = (
                snapshot if filter_editions is None else snapshot.filter_editions(filter_editions)
            )
            _define_relations(database, filtered_snapshot, names, allow_files=True)
            database.execute("set lock_configuration = true")
            yield database.sql(query, params=parameters)
    except duckdb.Error as error:
        raise QueryError(_format_query_error(error, snapshot)) from error


def run_sandboxed_query(
    snapshot: Snapshot, query: str, parameters: Parameters, max_rows: int, timeout_seconds: float
) -> tuple[list[str], list[tuple]]:
    """Run a statement that can read no file outside the catalog, for at most `timeout_seconds`.

    Return its column names, and its first `max_rows` rows with each cell as text.
    """
    paths = [
        f"{snapshot.root.as_posix()}/{file}"
        for entry in snapshot.entries_by_id.values()
        for file in entry.files
    ]
    with connect_duckdb(temp_directory="", memory_limit="1GB", threads="2") as database:
        timer = threading.Timer(timeout_seconds, database.interrupt)
        try:
            check_read_only(database, query)
            _define_relations(database, snapshot, _find_relation_names(query), allow_files=False)
            database.execute("set allowed_paths = ?", [[*paths, *map(glob.escape, paths)]])
            database.execute("set enable_external_access = false; set lock_configuration = true")
            timer.start()
            result = database.sql(query, params=parameters)
            cells = (
                f"left(#{index + 1}::text, {_MAX_CELL_LENGTH})"
                for index in range(len(result.columns))
            )
            return result.columns, result.limit(max_rows).project(", ".join(cells)).fetchall()
        except duckdb.InterruptException:
            raise QueryError(
                f"The query took over {timeout_seconds:g} seconds. Use `corpus sql`."
            ) from None
        except duckdb.PermissionException:
            raise QueryError("SQL here can read the catalog, and no other file.") from None
        except duckdb.Error as error:
            raise QueryError(_format_query_error(error, snapshot)) from error
        finally:
            timer.cancel()


def _define_relations(
    database: duckdb.DuckDBPyConnection, snapshot: Snapshot, names: list[str], *, allow_files: bool
) -> None:
    define_relations(database, snapshot, names)
    if MACROS_WITH_PASSAGES.intersection(names):
        define_shard_refs(database, snapshot, allow_files=allow_files)


def _format_query_error(error: duckdb.Error, snapshot: Snapshot) -> str:
    message = str(error).strip()
    if isinstance(error, duckdb.CatalogException) and "Table with name" in message:
        return f"{message.splitlines()[0]} The relations are: {', '.join(RELATIONS)}."
    if snapshot.root.as_posix() in message and not isinstance(error, duckdb.BinderException):
        return f"{message}\nRun `corpus verify` to check the catalog's files."
    return message


def _find_relation_names(query: str) -> list[str]:
    """List the relations that `query` may use. Defining only these keeps a small query fast."""
    lower_query = query.lower()
    return [
        name
        for name in RELATIONS
        if name in lower_query or _METADATA_QUERY_PATTERN.search(lower_query)
    ]


def find_stale_relations(snapshot: Snapshot, query: str) -> list[str]:
    """List the relations in `query` that have rows computed from inputs which have changed."""
    used_relations = add_dependencies([name for name in RELATIONS if name in query.lower()])
    return [
        name
        for name, kind in FILE_RELATIONS.items()
        if name in used_relations
        and any(map(snapshot.list_changed_inputs, snapshot.entries[kind].values()))
    ]


def save_query_result(
    snapshot: Snapshot, query: str, output: OutputPath, parameters: Parameters = None
) -> None:
    """Write the result of `query` to a CSV, TSV or Parquet file."""
    suffix = output.path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"Cannot tell the format of {output}. End it in .csv, .tsv or .parquet.")
    output.check_writable()
    with open_query(snapshot, query, parameters) as result, output.write_file() as temporary_path:
        if suffix == ".parquet":
            result.write_parquet(str(temporary_path), compression="zstd", use_tmp_file=False)
        else:
            escaped_result = result.project(
                *map(_escape_formula_column, count(), result.description)
            )
            escaped_result.write_csv(
                str(temporary_path),
                sep="\t" if suffix == ".tsv" else ",",
                header=True,
                use_tmp_file=False,
            )


def _escape_formula_column(position: int, description: tuple) -> duckdb.Expression:
    """Select a column, with an apostrophe before each cell that would run as a formula."""
    name, sql_type, *_ = description
    cell = f"#{position + 1}"
    if sql_type.id in ("varchar", "enum", "blob", "union", "variant"):
        text, pattern = f"{cell}::varchar", FORMULA_PATTERN.replace("'", "''")
        cell = f"if(regexp_matches({text}, '^{pattern}'), '''' || {text}, {text})"
    return duckdb.SQLExpression(cell).alias(escape_formula(name))
