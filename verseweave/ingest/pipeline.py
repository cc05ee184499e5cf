"""Read many files in parallel, and commit the valid ones as one catalog version."""

import gc
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from verseweave.catalog.change import Change, ConflictError, retry_on_conflict
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.fileio.archives import find_inputs
from verseweave.fileio.inputs import InputFile
from verseweave.ingest import safeguards
from verseweave.ingest.assemble import EditionPart, find_part_conflicts
from verseweave.ingest.batches import Batch, find_batches
from verseweave.ingest.documents import resolve_fuzzy_segments
from verseweave.ingest.normalise import normalise_verses
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.projects import resolve_project_options
from verseweave.ingest.store import add_notes_entry, prepare_entries
from verseweave.ingest.update import EditionUpdate
from verseweave.progress import Progress
from verseweave.schemas.names import check_name
from verseweave.schemas.records import Ingested
from verseweave.schemas.relations import Kind
from verseweave.workers import Cluster, Workers, count_available_cores, count_threads

# Reading is mostly bound by the GIL, so more threads than this only use more memory.
_MAX_READER_THREADS = 4
_MIN_BATCHES_FOR_PROCESSES = 100
_GC_THRESHOLD = 200_000
_MERGE_KINDS = (
    Kind.EDITION,
    Kind.AS_INGESTED,
    Kind.MERGE_BASE,
    Kind.CONFLICTS,
    Kind.FILE_EDITS,
    Kind.MARKERS,
    Kind.USFM,
    Kind.DOCUMENTS,
)

EditionOutcome = tuple[Ingested, Sequence[Entry]]


def ingest_paths(
    snapshot: Snapshot,
    paths: Sequence[Path],
    options: IngestOptions,
    workers: Workers,
    progress: Progress,
    tables: Sequence[InputFile] = (),
) -> list[Ingested]:
    """Store each edition under `paths` and in the in-memory `tables`.

    An invalid file is reported, and the others are stored.
    """
    is_remote = isinstance(workers, Cluster)
    job_paths = [path.absolute() for path in paths] if is_remote else paths
    job = _IngestJob(snapshot, job_paths, options, tables)
    with progress.working("Finding files"):
        batches = job.discovery.batches
    outcomes: dict[str, list[EditionOutcome]] = {}

    def store_batches(latest_snapshot: Snapshot) -> list[Ingested]:
        """Commit all batches. On a retry, re-merge only editions that another writer changed."""
        changed_entries = _list_changed_entries(job.snapshot, latest_snapshot)
        pending_paths = [
            path
            for path in batches
            if path not in outcomes
            or any(
                _is_merge_input(entry, {result.edition})
                for result, _ in outcomes[path]
                for entry in changed_entries
            )
        ]
        if outcomes and not can_reread:
            raise ConflictError("Another command changed the edition meanwhile. Ingest it again.")
        job.snapshot = latest_snapshot
        change.reset(latest_snapshot)
        thread_count = min(
            count_threads(workers or min(count_available_cores(), _MAX_READER_THREADS)),
            len(pending_paths) or 1,
        )
        use_processes = len(pending_paths) >= _MIN_BATCHES_FOR_PROCESSES and can_reread
        batch_outcomes = change.map_in_workers(
            job.ingest_batch, pending_paths, workers if is_remote else thread_count, use_processes
        )
        tracked_outcomes = progress.track(batch_outcomes, "Ingesting", len(pending_paths))
        outcomes.update(zip(pending_paths, list(tracked_outcomes), strict=True))
        results = [
            _make_failure(path, cause)[0] for path, cause in job.discovery.archive_errors.items()
        ]
        results += [
            *_put_outcomes(change, chain.from_iterable(outcomes.values())),
            *job.discovery.unread_results,
        ]
        if all(result.status == "skipped" for result in results):
            description = ", ".join(map(str, paths)) or "the input"
            raise InputError(f"Found nothing to ingest in {description}.")
        if any(result.status not in ("failed", "skipped") for result in results):
            change.commit(_format_commit_message(results))
        return results

    # A pipe can be read only once, and only by this process.
    can_reread = all(path.is_dir() or path.is_file() for path in paths)
    with _raise_gc_threshold(), Change(snapshot) as change:
        return retry_on_conflict(snapshot, store_batches)


def _put_outcomes(change: Change, outcomes: Iterable[EditionOutcome]) -> list[Ingested]:
    results = []
    paths_by_edition: dict[str | None, str] = {}
    for result, entries in outcomes:
        if entries and paths_by_edition.setdefault(result.edition, result.path) != result.path:
            result, entries = _make_duplicate_name_failure(result, paths_by_edition[result.edition])
        for entry in entries:
            change.put_entry(entry)
        results.append(result)
    change.expect_unchanged(lambda entry: _is_merge_input(entry, paths_by_edition))
    return results


def _is_merge_input(entry: Entry, editions: Collection[str | None]) -> bool:
    """Return whether a merge into `editions` reads `entry`.

    Every export log counts, since written drafts may be ingested under another edition name.
    """
    is_of_edition = entry.kind in _MERGE_KINDS and entry.name.partition(",")[0] in editions
    return is_of_edition or entry.kind == Kind.WRITTEN


def _list_changed_entries(old_snapshot: Snapshot, new_snapshot: Snapshot) -> list[Entry]:
    return [
        entry
        for snapshot, other_snapshot in ((old_snapshot, new_snapshot), (new_snapshot, old_snapshot))
        for entry_id, entry in snapshot.entries_by_id.items()
        if other_snapshot.entries_by_id.get(entry_id) != entry
    ]


@contextmanager
def _raise_gc_threshold() -> Iterator[None]:
    """Make garbage collection rare: readers allocate many objects, and no reference cycles."""
    original_thresholds = gc.get_threshold()
    gc.set_threshold(original_thresholds[0] and max(original_thresholds[0], _GC_THRESHOLD))
    try:
        yield
    finally:
        # If an ingest on another thread raised the threshold first, that ingest restores it.
        if original_thresholds[0] < _GC_THRESHOLD:
            gc.set_threshold(*original_thresholds)


def _make_failure(path: str, cause: str | InputError) -> EditionOutcome:
    return Ingested(path, None, "failed", messages=str(cause).splitlines()), []


def _make_duplicate_name_failure(result: Ingested, first_path: str) -> EditionOutcome:
    cause = f"{result.path}: {first_path} is also named {result.edition}. Ingest it with --edition."
    return _make_failure(result.path, cause)


def _find_common_path(paths: Sequence[str]) -> str:
    try:
        return os.path.commonpath(paths) or "."
    except ValueError:  # a mix of relative and absolute paths, or different drives
        return paths[0]


def _format_commit_message(results: Sequence[Ingested]) -> str:
    names = [str(result.edition) for result in results if result.status in ("added", "changed")]
    names = names or [str(result.edition) for result in results if result.status == "unchanged"]
    return f"Ingest {', '.join(names) if len(names) <= 5 else f'{len(names)} editions'}"


@dataclass(frozen=True, kw_only=True)
class _Discovery:
    """The files found under a job's paths."""

    batches: dict[str, Batch]
    """Each batch by the path of its first file."""
    unread_results: list[Ingested]
    archive_errors: dict[str, str]


@dataclass
class _IngestJob:
    snapshot: Snapshot
    paths: Sequence[Path]
    options: IngestOptions
    tables: Sequence[InputFile]

    def __reduce__(self) -> tuple[type, tuple]:
        """Pickle without `discovery`: open archives cannot be pickled, so each worker finds its
        own.
        """
        return _IngestJob, (self.snapshot, self.paths, self.options, self.tables)

    @cached_property
    def discovery(self) -> _Discovery:
        inputs, archive_errors = find_inputs(
            self.paths, self.options.encoding, self.options.collection
        )
        batches, unread_results = find_batches([*inputs, *self.tables], self.options)
        return _Discovery(
            batches={str(batch.files[0][0]): batch for batch in batches},
            unread_results=unread_results,
            archive_errors=archive_errors,
        )

    def ingest_batch(self, change: Change, first_path: str) -> list[EditionOutcome]:
        if first_path not in self.discovery.batches:
            raise InputError(f"A worker cannot see {first_path}. All must share one file system.")
        return list(self._read_batch(change, self.discovery.batches[first_path]))

    def _read_batch(self, change: Change, batch: Batch) -> Iterator[EditionOutcome]:
        parts_by_edition: dict[str, list[EditionPart]] = {}
        # Even with `replace`, the stored chapters of a file that fails must be kept.
        is_partial = not self.options.replace
        try:
            options = resolve_project_options(self.snapshot, batch, self.options)
        except InputError as error:
            yield _make_failure(str(batch.files[0][0].path.parent), error)
            return
        for file, reader in batch.files:
            try:
                raw_editions = (
                    resolve_fuzzy_segments(self.snapshot, self.options.edition, raw_edition)
                    for raw_edition in reader.read_editions(file)
                )
                parts = [
                    EditionPart(raw_edition, normalise_verses(raw_edition))
                    for raw_edition in raw_editions
                ]
                if self.options.edition and len({part.raw_edition.name for part in parts}) > 1:
                    raise InputError(
                        f"{file}: holds several editions, so --edition cannot name it."
                    )
                names = [
                    check_name(
                        "an edition",
                        options.edition or part.raw_edition.name or batch.get_edition_name(file),
                    )
                    for part in parts
                ]
            except InputError as error:
                is_partial = True
                yield _make_failure(str(file), error)
                continue
            for name, part in zip(names, parts, strict=True):
                parts_by_edition.setdefault(name, []).append(part)
        for name, parts in parts_by_edition.items():
            yield from self._prepare_edition(change, name, parts, is_partial, options)

    def _prepare_edition(
        self,
        change: Change,
        name: str,
        parts: list[EditionPart],
        is_partial: bool,
        options: IngestOptions,
    ) -> Iterator[EditionOutcome]:
        errors_by_part = find_part_conflicts(parts)
        for index, cause in errors_by_part.items():
            yield _make_failure(parts[index].raw_edition.path, cause)
        parts = [part for index, part in enumerate(parts) if index not in errors_by_part]
        if not parts:
            return
        paths = [part.raw_edition.path for part in parts]
        path = _find_common_path(paths)
        is_partial = is_partial or bool(errors_by_part)
        non_empty_parts = [part for part in parts if part.rows]
        update = EditionUpdate(
            snapshot=self.snapshot,
            change=change,
            options=options,
            name=name,
            parts=non_empty_parts,
            files=[part.raw_edition for part in parts],
            is_partial=is_partial,
        )
        try:
            if not non_empty_parts:
                raise InputError(f"{path}: holds no verse.")
            prepare_entries(update)
        except safeguards.UnsafeIngestError as error:
            yield _make_failure(path, f"{path}: {error}")
            return
        except InputError as error:
            yield _make_failure(path, error)
            return
        messages = [
            *update.messages,
            *(warning for part in parts for warning in part.raw_edition.warnings),
        ]
        add_notes_entry(update, messages)
        yield (
            Ingested(path, name, update.status, update.entries[0].row_count, messages),
            update.entries,
        )
