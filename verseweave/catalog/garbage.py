"""Garbage collection: deleting old versions, and the files that only they use."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlmodel import Session, col, select

from verseweave.catalog import files
from verseweave.catalog.change import refresh_client_file
from verseweave.catalog.manifest import STAGING
from verseweave.catalog.models import find_unused_models
from verseweave.catalog.transaction import open_write_transaction, query_latest_version
from verseweave.errors import InputError
from verseweave.fileio.temporary import delete_abandoned
from verseweave.schemas.attributes import RunAttributes
from verseweave.schemas.manifest import EntryRow, VersionRow
from verseweave.schemas.records import Collected
from verseweave.schemas.relations import Kind

RETENTION_DAYS = 30
# A staged file this old belongs to a writer that crashed.
_MAX_STAGING_AGE_SECONDS = 24 * 3600


def collect_garbage(root: Path, keep: int | None, dry_run: bool) -> Collected:
    """Mark all but the latest `keep` versions as collected, and delete the unused files.

    Without `keep`, each version that was the latest during the last `RETENTION_DAYS` is retained.
    """
    if keep is not None and keep < 1:
        raise InputError(f"Cannot keep {keep} versions. Keep at least 1.")
    with open_write_transaction(root) as session:
        oldest_version = (
            query_latest_version(session) - keep + 1 if keep else _find_oldest_retained(session)
        )
        query = select(VersionRow).where(
            VersionRow.number < oldest_version, ~col(VersionRow.collected)
        )
        versions = session.exec(query).all()
        version_numbers = [version.number for version in versions]
        for version in versions:
            version.collected = True
        for row in session.exec(select(EntryRow).where(col(EntryRow.until) <= oldest_version)):
            session.delete(row)
        if dry_run:
            paths = _find_unused_paths(root, session)
            session.rollback()
            return _build_record(root, version_numbers, _process_files(paths, delete=False))
    refresh_client_file(root)
    delete_abandoned(root / STAGING)
    # Delete files only after the manifest has committed, so a crash here only wastes space.
    with open_write_transaction(root) as session:
        sizes = _process_files(_find_unused_paths(root, session), delete=True)
    return _build_record(root, version_numbers, sizes)


def _find_oldest_retained(session: Session) -> int:
    """Return the version that was the latest when the retention period began."""
    cutoff = datetime.now(UTC) - timedelta(days=RETENTION_DAYS)
    versions = session.exec(select(VersionRow.number, VersionRow.time)).all()
    recent_versions = [number for number, text in versions if datetime.fromisoformat(text) > cutoff]
    return min(recent_versions) - 1 if recent_versions else query_latest_version(session)


def _find_unused_paths(root: Path, session: Session) -> list[Path]:
    file_pairs = session.exec(select(EntryRow.file, EntryRow.base))
    used_paths = {root / file for pair in file_pairs for file in pair if file}
    paths = sorted(set((root / files.DATA).glob(f"{'[0-9a-f]' * 32}.parquet")) - used_paths)
    for path in (root / STAGING).glob("*.tmp*"):
        with suppress(FileNotFoundError):  # a running writer has just deleted its staged file
            if path.stat().st_mtime < time.time() - _MAX_STAGING_AGE_SECONDS:
                paths.append(path)
    serialised_runs = session.exec(select(EntryRow.attributes).where(EntryRow.kind == Kind.RUN))
    for directory in find_unused_models(
        root, (RunAttributes.from_json(json.loads(text)) for text in serialised_runs)
    ):
        paths += sorted([directory, *directory.rglob("*")], reverse=True)
    return paths


def _process_files(paths: Sequence[Path], delete: bool) -> dict[Path, int]:
    """Return the size of each file, and with `delete` remove it. A directory follows its files."""
    sizes = {}
    for path in paths:
        # On Windows, a file that a reader has open cannot be deleted.
        with suppress(OSError):
            is_directory, size = path.is_dir(), path.stat().st_size
            if delete:
                path.rmdir() if is_directory else path.unlink()
            if not is_directory:
                sizes[path] = size
    return sizes


def _build_record(root: Path, version_numbers: list[int], sizes: dict[Path, int]) -> Collected:
    paths = [path.relative_to(root).as_posix() for path in sizes]
    return Collected(
        versions=len(version_numbers),
        files=len(sizes),
        bytes=sum(sizes.values()),
        version_numbers=version_numbers,
        paths=paths,
    )
