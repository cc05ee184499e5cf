"""Reading the manifest. This uses `sqlite3` directly, because SQLModel is slow to import."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verseweave.errors import CatalogError, InputError
from verseweave.schemas.names import MANIFEST
from verseweave.schemas.records import Version
from verseweave.schemas.relations import Kind

FORMAT = 2
# Defined here, not in `files`, so that a query can write its output without importing Arrow.
STAGING = "staging"
LOCK_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Entry:
    """One stored item, such as an edition or a run.

    `inputs` maps the id of each entry that it was computed from to that entry's file at the time.
    """

    kind: Kind
    name: str
    file: str | None = None
    row_count: int = 0
    attributes: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str | None] = field(default_factory=dict)
    base: str | None = None
    """If set, `file` is an overlay of an edition's latest edits on the verses of this base file."""

    @property
    def files(self) -> list[str]:
        return [file for file in (self.file, self.base) if file]

    @property
    def id(self) -> str:
        return f"{self.kind}/{self.name}"


def decode_entry(
    kind: str,
    name: str,
    file: str | None,
    rows: int,
    attributes: str,
    inputs: str,
    base: str | None,
) -> Entry:
    """Build an entry from the columns of its manifest row, two of which are JSON."""
    return Entry(Kind(kind), name, file, rows, json.loads(attributes), json.loads(inputs), base)


def check_format(root: Path, format_version: int) -> None:
    """Raise `CatalogError` if `format_version` is newer than this release can read."""
    if format_version > FORMAT:
        raise CatalogError(
            f"The catalog {root} has format {format_version}, and this release reads up to "
            f"format {FORMAT}. Upgrade verseweave."
        )


def build_write_error(root: Path, cause: BaseException | None) -> CatalogError:
    return CatalogError(f"Cannot write to the catalog {root}: {cause}. It stays as it was.")


class NoCatalogError(CatalogError):
    """Nothing has been committed to the directory yet."""

    def __init__(self, root: Path) -> None:
        super().__init__(
            f"There is no catalog at {root}. Make one with `corpus ingest PATH`, "
            "or name one with --catalog or $CORPUS_CATALOG."
        )


@contextmanager
def _open_read_transaction(root: Path) -> Iterator[sqlite3.Connection]:
    if not (root / MANIFEST).is_file():
        raise NoCatalogError(root)
    try:
        # Not read-only: after a crash, the first reader must roll the journal back.
        with closing(sqlite3.connect(root / MANIFEST, timeout=LOCK_TIMEOUT_SECONDS)) as database:
            database.execute("begin")
            (format_version,) = database.execute("pragma user_version").fetchone()
            if not format_version:
                raise NoCatalogError(root)
            check_format(root, format_version)
            yield database
    except sqlite3.Error as error:
        raise CatalogError(f"Cannot read {root / MANIFEST}: {error}.") from error


def read_versions(root: Path) -> list[Version]:
    """List every version, oldest first."""
    with _open_read_transaction(root) as database:
        query = "select number, time, author, message, collected from version order by number"
        return [
            Version(number, time, author, message, readable=not collected)
            for number, time, author, message, collected in database.execute(query)
        ]


def read_latest_version(root: Path) -> int:
    with _open_read_transaction(root) as database:
        return _query_latest_version(database)


def _query_latest_version(database: sqlite3.Connection) -> int:
    return database.execute("select coalesce(max(number), 0) from version").fetchone()[0]


def read_entries(
    root: Path, requested_version: int | None, decode: Callable[..., Entry] = decode_entry
) -> tuple[int, list[Entry]]:
    """Return the number and the entries of `requested_version`, by default the latest."""
    with _open_read_transaction(root) as database:
        latest_version = _query_latest_version(database)
        version = latest_version if requested_version is None else requested_version
        if not 0 <= version <= latest_version:
            raise InputError(
                f"There is no version {requested_version}. "
                f"The latest is {latest_version}: see `corpus log`."
            )
        query = "select 1 from version where number = ? and collected"
        if database.execute(query, [version]).fetchone():
            raise InputError(f"Version {version} was removed by `corpus gc`. See `corpus log`.")
        rows = database.execute(
            "select kind, name, file, rows, attributes, inputs, base from entry "
            "where since <= ?1 and (until is null or until > ?1) order by kind, name",
            [version],
        )
        return version, [decode(*row) for row in rows]


def read_entry_times(root: Path, kind: Kind, version: int) -> dict[str, str]:
    """Map the name of each entry of `kind` in `version` to the time at which it was stored."""
    with _open_read_transaction(root) as database:
        query = (
            "select name, time from entry join version on number = since "
            "where kind = ?1 and since <= ?2 and (until is null or until > ?2)"
        )
        return dict(database.execute(query, [str(kind), version]))


def read_entry_history(root: Path, kind: Kind, last_version: int) -> list[Entry]:
    """Return the entries of `kind` in all uncollected versions up to `last_version`."""
    with _open_read_transaction(root) as database:
        rows = database.execute(
            "select kind, name, file, rows, attributes, inputs, base from entry "
            "where kind = ? and since <= ? order by since, name",
            [str(kind), last_version],
        )
        return [decode_entry(*row) for row in rows]
