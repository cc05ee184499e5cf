"""The record of which content the product has written to which path.

Each entry is an empty file named by the hash of a path and a content checksum. Entries are only
ever added, so concurrent commands need no lock, and they belong to no catalog version. They are
kept in the user's state directory, which serves a read-only catalog, and in the catalog, which
serves its other users and other machines.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

OUTPUTS = "outputs"
# The coarsest timestamp resolution of a file system (FAT).
_TIMESTAMP_RESOLUTION_SECONDS = 2


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=64)
def _compute_cached_checksum(path: Path, status_key: tuple[int, ...]) -> str:
    return compute_checksum(path)


def _get_current_checksum(path: Path) -> str:
    """Reuse the checksum of a file whose status is unchanged, unless an edit might not show."""
    status = path.stat()
    if time.time() - max(status.st_mtime, status.st_ctime) <= _TIMESTAMP_RESOLUTION_SECONDS:
        return compute_checksum(path)
    status_key = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _compute_cached_checksum(path.absolute(), status_key)


def _iter_entry_paths(catalog_root: Path, path: Path, checksum: str) -> Iterator[Path]:
    def hash_entry(location: str) -> str:
        return hashlib.sha256(os.fsencode(os.path.normcase(location) + checksum)).hexdigest()[:32]

    absolute_path = path.parent.resolve() / path.name
    if catalog_root.is_dir() and absolute_path.drive == catalog_root.drive:
        # A relative path stays valid when the catalog and the output are moved together.
        yield catalog_root / OUTPUTS / hash_entry(os.path.relpath(absolute_path, catalog_root))
    from platformdirs import user_state_path

    yield user_state_path("verseweave", appauthor=False) / OUTPUTS / hash_entry(str(absolute_path))


def record_output(catalog_root: Path, path: Path, checksum: str) -> None:
    """Record that content with `checksum` is about to be written to `path`."""
    for entry_path in _iter_entry_paths(catalog_root, path, checksum):
        # A missing entry only makes the next write to `path` require force.
        with suppress(OSError):
            entry_path.parent.mkdir(parents=True, exist_ok=True)
            entry_path.touch()


def is_recorded_output(catalog_root: Path, path: Path) -> bool:
    """Tell whether the product wrote the current content of `path` to that path."""
    checksum = _get_current_checksum(path)
    return any(map(os.path.exists, _iter_entry_paths(catalog_root, path, checksum)))
