"""Writing the manifest, under its lock."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Engine, NullPool, func
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, SQLModel, col, create_engine, select

from verseweave.catalog.authors import get_current_author
from verseweave.catalog.manifest import (
    FORMAT,
    LOCK_TIMEOUT_SECONDS,
    MANIFEST,
    Entry,
    build_write_error,
    check_format,
)
from verseweave.catalog.rows import encode_entry
from verseweave.catalog.verse_history import backfill_history
from verseweave.schemas.manifest import EntryRow, VersionRow

_TABLES = ("version", "entry", "provenance")


@lru_cache(maxsize=8)
def _get_engine(root: Path) -> Engine:
    """Return an engine that holds no connection. It is cached for its compiled statements."""

    def open_connection() -> sqlite3.Connection:
        return sqlite3.connect(root / MANIFEST, timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None)

    return create_engine("sqlite://", creator=open_connection, poolclass=NullPool)


@contextmanager
def open_write_transaction(root: Path) -> Iterator[Session]:
    """Hold the catalog's write lock for one transaction, which commits if the block succeeds."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        with Session(_get_engine(root)) as session:
            database = session.connection()
            database.exec_driver_sql("begin immediate")
            format_version = database.exec_driver_sql("pragma user_version").scalar_one()
            check_format(root, format_version)
            if format_version < FORMAT:
                tables = [SQLModel.metadata.tables[name] for name in _TABLES]
                SQLModel.metadata.create_all(database, tables)
                backfill_history(root, session)
                database.exec_driver_sql(f"pragma user_version = {FORMAT}")
            yield session
            session.commit()
    except (DBAPIError, OSError) as error:
        raise build_write_error(
            root, error.orig if isinstance(error, DBAPIError) else error
        ) from error


def query_latest_version(session: Session) -> int:
    return session.exec(select(func.max(VersionRow.number))).one() or 0


def query_current_rows(session: Session, names: Collection[str] | None = None) -> list[EntryRow]:
    query = select(EntryRow).where(col(EntryRow.until).is_(None))
    return list(session.exec(query.where(col(EntryRow.name).in_(names)) if names else query))


def add_version(
    session: Session, message: str, ended_rows: Iterable[EntryRow], new_entries: Iterable[Entry]
) -> int:
    """Record a version that ends `ended_rows` and adds `new_entries`, and return its number."""
    version = query_latest_version(session) + 1
    time = datetime.now(UTC).isoformat(timespec="seconds")
    session.add(VersionRow(number=version, time=time, author=get_current_author(), message=message))
    for row in ended_rows:
        row.until = version
    session.add_all(encode_entry(entry, version) for entry in new_entries)
    return version
