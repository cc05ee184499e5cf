"""`catalog.duckdb`: the latest version's views, for the plain DuckDB client."""

from pathlib import Path

import duckdb

from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.views import RELATIONS, connect_duckdb, define_relations
from verseweave.schemas.books import BOOKS, get_numbers_by_name
from verseweave.schemas.refs import ONE_CHAPTER_BOOKS

CLIENT_FILE = "catalog.duckdb"


def write_client_file(snapshot: Snapshot, path: Path) -> None:
    """Write a DuckDB file at `path` with the views of `snapshot`. Raise `OSError` on failure."""
    try:
        # The oldest storage format, so that any DuckDB since 1.0 can open it.
        with connect_duckdb(str(path), storage_compatibility_version="v1.0.0") as database:
            database.begin()
            define_relations(database, snapshot, RELATIONS)
            _define_passage_macros(database)
            database.commit()
    except duckdb.Error as error:
        raise OSError(error) from error


def _define_passage_macros(database: duckdb.DuckDBPyConnection) -> None:
    """Define `shard_refs` in SQL alone, since the client cannot call Python."""
    rows = ", ".join(
        f"('{name}', {number}, {BOOKS[number - 1] in ONE_CHAPTER_BOOKS})"
        for name, number in get_numbers_by_name().items()
    )
    database.execute(
        "create macro passage_books() as table "
        f"from (values {rows}) as books(name, number, has_one_chapter)"
    )
    database.execute((Path(__file__).parent / "sql/client_passages.sql").read_text("utf-8"))
