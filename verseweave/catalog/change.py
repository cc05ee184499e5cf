"""Atomic commits: a set of added and removed entries becomes one version, or has no effect."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from verseweave.catalog import files
from verseweave.catalog.authors import get_current_author
from verseweave.catalog.manifest import Entry, build_write_error
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CatalogError
from verseweave.schemas.relations import RECOMPUTABLE_KINDS, Kind
from verseweave.workers import Item, Result, Workers, map_distributed

# A change with more entry names than this reads the whole manifest instead of querying by name.
_MAX_LOOKUP_NAMES = 100
_MAX_ATTEMPTS = 200

Predicate = Callable[[Entry], bool]


class ConflictError(CatalogError):
    """Another writer changed an entry that this change depends on. Nothing was stored."""


class StaleSnapshotError(ConflictError):
    """A commit found its snapshot out of date. The operation may succeed on the latest version."""


class Change:
    """Collects entries that are computed from `snapshot`. Use `with`, and end with `commit`.

    The commit fails if another writer has changed an entry that this change replaces or drops.
    Recomputable results are exempt: each records its inputs, so its staleness can be detected.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._root = snapshot.root
        self._staged_files: list[files.StagedFile] = []
        self._checkpoint_files: list[files.StagedFile] = []
        self.author = get_current_author()
        self.reset(snapshot)

    def reset(self, snapshot: Snapshot) -> None:
        """Discard the pending operations and use `snapshot`. Prepared entries remain valid."""
        self._snapshot = snapshot
        self._entries: dict[str, Entry] = {}
        self._drop_predicates: list[Predicate] = []
        self._dependencies: list[Predicate] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for staged_file in self._staged_files:
            staged_file.temporary_path.unlink(missing_ok=True)

    def prepare_entry(
        self,
        kind: Kind,
        name: str,
        table: pa.Table | None = None,
        attributes: Mapping[str, Any] | None = None,
        inputs: Mapping[str, str | None] | None = None,
    ) -> Entry:
        """Stage `table` and return its entry, which is stored only if passed to `put_entry`.

        This method is thread-safe.
        """
        file, row_count = None, 0
        if table is not None:
            try:
                staged_file = files.stage_table(self._root, table)
            except OSError as error:
                raise build_write_error(self._root, error) from error
            self._staged_files.append(staged_file)
            file, row_count = staged_file.file, len(table)
        return Entry(kind, name, file, row_count, attributes or {}, inputs or {})

    def map_in_workers(
        self,
        function: Callable[["Change", Item], Result],
        items: Iterable[Item],
        workers: Workers,
        use_processes: bool = False,
    ) -> Iterator[Result]:
        """Yield `function(worker_change, item)` for each of `items`, computed by `workers`.

        Each call gets a separate `Change` for `prepare_entry`, whose staged files move to this one.
        `use_processes` runs the calls in processes instead of threads.
        """
        root = self._root

        def run_in_worker_change(item: Item) -> tuple[Result, list[files.StagedFile]]:
            with Change(Snapshot(root, 0, [])) as worker_change:
                result = function(worker_change, item)
                staged_files, worker_change._staged_files = worker_change._staged_files, []
            return result, staged_files

        for result, staged_files in map_distributed(
            run_in_worker_change, items, workers, use_processes
        ):
            self._staged_files += staged_files
            yield result

    def put_entry(self, entry: Entry) -> None:
        """Add `entry`, replacing any entry with the same kind and name."""
        self._entries[entry.id] = entry

    def put_checkpoint(self, entry: Entry, staged_file: files.StagedFile) -> None:
        """Add `entry`, whose `staged_file` is retained if the commit does not happen."""
        self._checkpoint_files.append(staged_file)
        self.put_entry(entry)

    def drop_entries(self, predicate: Predicate) -> None:
        """At commit time, remove the entries that match `predicate` and were not put."""
        self._drop_predicates.append(predicate)

    def expect_unchanged(self, predicate: Predicate) -> None:
        """Also fail the commit if another writer added, changed or removed a matching entry."""
        self._dependencies.append(predicate)

    def detach_staged_files(self) -> Self:
        """Return a copy that takes over the staged files, so that another process can commit it."""
        change, self._staged_files = copy(self), []
        return change

    def commit(self, message: str, refresh: bool = True, is_revert: bool = False) -> int:
        """Commit the change, and return the latest version. An empty change adds no version.

        Without `refresh`, the caller must soon call `refresh_client_file`. With `is_revert`,
        restored verses keep their authors in `verse_history`.
        """
        # Imported lazily: a worker only prepares files, and SQLModel is slow to import.
        from verseweave.catalog.decision_history import record_decision_history
        from verseweave.catalog.rows import decode_row
        from verseweave.catalog.transaction import (
            add_version,
            open_write_transaction,
            query_current_rows,
            query_latest_version,
        )
        from verseweave.catalog.verse_history import record_history

        names = {entry.name for entry in self._entries.values()}
        is_small = (
            not self._drop_predicates and not self._dependencies and len(names) <= _MAX_LOOKUP_NAMES
        )
        with open_write_transaction(self._root) as session:
            rows = query_current_rows(session, names if is_small else None)
            rows_and_entries = [(row, decode_row(row)) for row in rows]
            current_entries = {entry.id: entry for _, entry in rows_and_entries}
            self._check_snapshot(current_entries)
            required_files = {entry.file for entry in self._entries.values()}
            files.publish_staged_files(
                self._root,
                [
                    staged_file
                    for staged_file in [*self._staged_files, *self._checkpoint_files]
                    if staged_file.file in required_files
                ],
            )
            new_entries = [
                new_entry
                for entry_id, new_entry in sorted(self._entries.items())
                if current_entries.get(entry_id) != new_entry
            ]
            ended_rows = [row for row, entry in rows_and_entries if self._is_superseded(entry)]
            for entry in new_entries:
                if not all((self._root / file).exists() for file in entry.files):
                    raise FileNotFoundError(f"the file of {entry.id} is missing")
            if not new_entries and not ended_rows:
                return query_latest_version(session)
            version = add_version(session, message, ended_rows, new_entries)
            old_entries = list(map(decode_row, ended_rows))
            record_history(self._root, session, version, old_entries, new_entries, is_revert)
            record_decision_history(self._root, session, version, old_entries, new_entries)
        if refresh:
            refresh_client_file(self._root)
        return version

    def _check_snapshot(self, current_entries: Mapping[str, Entry]) -> None:
        """Raise `StaleSnapshotError` if committing would discard another writer's work."""
        snapshot_entries = self._snapshot.entries_by_id
        entry_ids = {
            *current_entries,
            *self._entries,
            *(snapshot_entries if self._dependencies else ()),
        }
        for entry_id in sorted(entry_ids):
            expected_entry, actual_entry = (
                snapshot_entries.get(entry_id),
                current_entries.get(entry_id),
            )
            entry = actual_entry or expected_entry
            if entry is None or actual_entry == expected_entry:
                continue
            is_overwritten = (
                self._is_superseded(entry) if actual_entry else entry_id in self._entries
            )
            if (is_overwritten and entry.kind not in RECOMPUTABLE_KINDS) or any(
                predicate(entry) for predicate in self._dependencies
            ):
                raise StaleSnapshotError(
                    f"Another command changed {entry_id} while this one ran. "
                    "Nothing was stored. Run the command again."
                )

    def _is_superseded(self, entry: Entry) -> bool:
        """Tell whether this change replaces or drops `entry`."""
        if entry.id in self._entries:
            return self._entries[entry.id] != entry
        return any(predicate(entry) for predicate in self._drop_predicates)


def retry_on_conflict(snapshot: Snapshot, operation: Callable[[Snapshot], Result]) -> Result:
    """Call `operation` on `snapshot`, and on the latest version each time its commit is stale."""
    for _ in range(_MAX_ATTEMPTS - 1):
        with suppress(StaleSnapshotError):
            return operation(snapshot)
        snapshot = Snapshot.open(snapshot.root)
    return operation(snapshot)


def refresh_client_file(root: Path) -> None:
    """Replace `catalog.duckdb` atomically, since a client may have it open."""
    from verseweave.catalog.client_file import CLIENT_FILE, write_client_file
    from verseweave.catalog.transaction import open_write_transaction, query_latest_version

    # The commit is valid even if this fails, and the next commit or `gc` tries again.
    with suppress(OSError):
        snapshot, temporary_path = Snapshot.open(root), files.create_staging_path(root)
        try:
            write_client_file(snapshot, temporary_path)
            with open_write_transaction(root) as session:
                # If there is a later version, its writer refreshes the file.
                if query_latest_version(session) == snapshot.version:
                    temporary_path.replace(root / CLIENT_FILE)
        finally:
            temporary_path.unlink(missing_ok=True)
