"""The `Corpus` methods that open, query and maintain a catalog."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from verseweave.catalog.alignments import list_outdated_pairs
from verseweave.catalog.manifest import NoCatalogError, read_versions
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, format_list
from verseweave.progress import SILENT, Progress
from verseweave.runs.context import Context
from verseweave.schemas.names import PathLike, parse_name_list
from verseweave.schemas.records import (
    Collected,
    Difference,
    Edition,
    Finding,
    Language,
    Run,
    ShownVerse,
    Version,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from verseweave.catalog.output import OutputPath
    from verseweave.catalog.query import Parameters, Result
    from verseweave.workers import Workers

DEFAULT_CATALOG = "catalog.corpus"

Names = str | Iterable[str] | None


class CatalogMixin:
    """The base of every `Corpus` mixin. Each call reads the latest version, or version `at`."""

    def __init__(
        self,
        catalog: PathLike | None = None,
        *,
        at: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress = SILENT,
    ) -> None:
        """Store the options. The catalog is not read until a method is called.

        Args:
            catalog: The catalog directory. Default: `$CORPUS_CATALOG`, else `./catalog.corpus`.
            at: A catalog version to read. Methods that must write then raise `InputError`. Default:
                the latest version at each call.
            workers: The number of CPU cores to use. Default: all.
            scheduler: The address of a Dask scheduler to send the work to.
            progress: Receives progress updates and notes. Default: they are discarded.

        Raises:
            InputError: `workers` is less than 1.
        """
        if workers is not None and workers < 1:
            raise InputError(f"Cannot work with {workers} workers. Give 1 or more.")
        directory = catalog or os.environ.get("CORPUS_CATALOG") or DEFAULT_CATALOG
        self.root = Path(directory).expanduser().resolve()
        self.at, self.progress = at, progress
        self.workers: Workers = workers
        if scheduler:
            from verseweave.workers import Cluster, count_threads

            self.workers = Cluster(address=scheduler, thread_count=count_threads(workers))

    @classmethod
    def open(
        cls,
        catalog: PathLike | None = None,
        *,
        at: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress = SILENT,
    ) -> Self:
        """Create a `Corpus`, as the constructor does. It can be used as a context manager.

        Args:
            catalog: The catalog directory. Default: `$CORPUS_CATALOG`, else `./catalog.corpus`.
            at: A catalog version to read. Methods that must write then raise `InputError`. Default:
                the latest version at each call.
            workers: The number of CPU cores to use. Default: all.
            scheduler: The address of a Dask scheduler to send the work to.
            progress: Receives progress updates and notes. Default: they are discarded.

        Returns:
            A `Corpus` for `catalog`, which `ingest` creates if it does not exist.

        Raises:
            InputError: `workers` is less than 1.
        """
        return cls(catalog, at=at, workers=workers, scheduler=scheduler, progress=progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Do nothing: no file or lock is kept open between calls."""

    @property
    def _context(self) -> Context:
        return Context(
            root=self.root, version=self.at, workers=self.workers, progress=self.progress
        )

    def _open_snapshot(self) -> Snapshot:
        return Snapshot.open(self.root, self.at)

    def _open_writable_snapshot(self) -> Snapshot:
        if self.at is not None:
            raise InputError(
                f"Version {self.at} is read-only. Drop --at, or `corpus revert {self.at}`."
            )
        return self._open_snapshot()

    def _open_or_create_snapshot(self) -> Snapshot:
        try:
            return self._open_writable_snapshot()
        except NoCatalogError:
            return Snapshot(self.root, 0, [])

    def _resolve_output(self, path: PathLike, force: bool) -> OutputPath:
        from verseweave.catalog.output import OutputPath

        return OutputPath(Path(path), self.root, force)

    def _resolve_optional_output(self, path: PathLike | None, force: bool) -> OutputPath | None:
        return self._resolve_output(path, force) if path else None

    def editions(self) -> list[Edition]:
        """List the editions.

        Returns:
            The editions, sorted by name.

        Raises:
            CatalogError: The catalog is missing or cannot be read.
        """
        return list(self._open_snapshot().editions.values())

    def languages(self) -> list[Language]:
        """List the languages that have an edition.

        Returns:
            One record per language, with its number of editions.

        Raises:
            CatalogError: The catalog is missing or cannot be read.
        """
        return self._open_snapshot().list_languages()

    def runs(self) -> list[Run]:
        """List the runs.

        Returns:
            The runs, oldest first.

        Raises:
            CatalogError: The catalog is missing or cannot be read.
        """
        return self._open_snapshot().list_runs()

    def log(self) -> list[Version]:
        """List the catalog versions.

        Returns:
            The versions up to the one being read, newest first.

        Raises:
            CatalogError: The catalog is missing or cannot be read.
        """
        last_version = self._open_snapshot().version
        return [
            version for version in read_versions(self.root)[::-1] if version.version <= last_version
        ]

    def show(self, passages: str, editions: Names = None) -> list[ShownVerse]:
        """Read the same verses from several editions.

        Args:
            passages: The verses to read, such as `MRK 1:16`.
            editions: The editions to read. Default: all.

        Returns:
            One record per verse and edition.

        Raises:
            InputError: `passages` is invalid, or an edition is unknown.
        """
        from verseweave.catalog.show import show_verses

        with self.progress.working("Reading editions"):
            return show_verses(
                self._open_snapshot(), passages, parse_name_list(editions), self.workers
            )

    def sql(self, query: str, parameters: Parameters = None) -> pa.Table:
        """Run a SQL query.

        Args:
            query: One read-only DuckDB statement.
            parameters: Values for the `?` or `$name` placeholders of `query`.

        Returns:
            The whole result as an Arrow table.

        Raises:
            QueryError: `query` is invalid or is not a single read-only statement.
        """
        with self.sql_result(query, parameters) as result:
            return result.to_arrow_table()

    @contextmanager
    def sql_result(self, query: str, parameters: Parameters = None) -> Iterator[Result]:
        """Run a SQL query in a context manager, to fetch a large result in batches.

        Args:
            query: One read-only DuckDB statement.
            parameters: Values for the `?` or `$name` placeholders of `query`.

        Yields:
            The DuckDB relation of the result, which is valid inside the `with` block.

        Raises:
            QueryError: `query` is invalid or is not a single read-only statement.
        """
        from verseweave.catalog.query import open_query

        with open_query(self._open_query_snapshot(query), query, parameters) as result:
            yield result

    def save_sql(
        self, query: str, out: PathLike, parameters: Parameters = None, *, force: bool = False
    ) -> None:
        """Run a SQL query, and write its result to a file.

        Args:
            query: One read-only DuckDB statement.
            out: The `.csv`, `.tsv` or `.parquet` file to write.
            parameters: Values for the `?` or `$name` placeholders of `query`.
            force: Overwrite files that are not unmodified output of verseweave.

        Raises:
            QueryError: `query` is invalid or is not a single read-only statement.
            InputError: `out` has another extension, or may not be overwritten.
        """
        from verseweave.catalog.query import save_query_result

        with self.progress.working("Querying"):
            save_query_result(
                self._open_query_snapshot(query),
                query,
                self._resolve_output(out, force),
                parameters,
            )

    def _open_query_snapshot(self, query: str) -> Snapshot:
        """Open the snapshot, and report a note if `query` reads relations with stale rows."""
        from verseweave.catalog.query import find_stale_relations

        snapshot = self._open_snapshot()
        if relation_names := find_stale_relations(snapshot, query):
            self.progress.note(
                f"Some rows of {' and '.join(relation_names)} are stale: their text has changed "
                "since. Add `where not stale`, or make them again."
            )
        if "renderings" in query.lower() and (pairs := list_outdated_pairs(snapshot)):
            self.progress.note(
                f"`renderings` leaves out these outdated alignments: {format_list(pairs)}. "
                "Run `corpus align` again."
            )
        return snapshot

    def diff(
        self, before: int, after: int | None = None, edition: str | None = None
    ) -> list[Difference]:
        """Compare two catalog versions.

        Args:
            before: The earlier version.
            after: The later version. Default: the one being read.
            edition: Compare only this edition.

        Returns:
            The entries that differ and, within an edition, the verses that differ.

        Raises:
            InputError: A version does not exist, or is no longer readable.
        """
        from verseweave.catalog.versions import diff_snapshots

        after_snapshot = self._open_snapshot() if after is None else Snapshot.open(self.root, after)
        with self.progress.working("Comparing"):
            return list(diff_snapshots(Snapshot.open(self.root, before), after_snapshot, edition))

    def revert(self, version: int) -> int:
        """Commit a new version that equals an earlier one.

        Each version that this undoes is reported as a note to `progress`.

        Args:
            version: The version to restore.

        Returns:
            The number of the new version.

        Raises:
            InputError: `version` does not exist, or is no longer readable.
        """
        from verseweave.catalog.versions import revert_to_snapshot

        return revert_to_snapshot(
            self._open_writable_snapshot(), Snapshot.open(self.root, version), self.progress
        )

    def remove(self, names: Names = None, *, runs: Names = None, stale: bool = False) -> int:
        """Remove entries in a new version. Earlier versions keep them.

        Args:
            names: Editions, runs, dictionaries or synthetic sets.
            runs: Runs, for the case that an edition has the same name.
            stale: Also remove stale alignments, rankings and scores.

        Returns:
            The number of the new version.

        Raises:
            InputError: A name is unknown, or nothing is selected.
        """
        from verseweave.catalog.versions import partition_names, remove_entries

        snapshot = self._open_writable_snapshot()
        editions, named_runs = partition_names(snapshot, parse_name_list(names))
        return remove_entries(snapshot, editions, [*named_runs, *parse_name_list(runs)], stale)

    def verify(self) -> list[Finding]:
        """Check the catalog's files and derived results.

        Returns:
            One finding per entry that is missing, damaged or stale.

        Raises:
            CatalogError: The catalog is missing or cannot be read.
        """
        from verseweave.catalog.verification import verify_snapshot

        return verify_snapshot(self._open_snapshot(), self.progress)

    def gc(self, keep: int | None = None, *, dry_run: bool = False) -> Collected:
        """Expire old versions, and delete the files that only they use.

        Args:
            keep: The number of latest versions that stay readable. Default: those of the last 30
                days.
            dry_run: Only report what would be deleted.

        Returns:
            The expired versions and the deleted files.

        Raises:
            InputError: `keep` is less than 1.
        """
        from verseweave.catalog.garbage import collect_garbage

        with self.progress.working("Freeing space"):
            return collect_garbage(self._open_writable_snapshot().root, keep, dry_run)
