"""Replace files of a project in place, keeping a backup of each."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from verseweave.catalog.output import OutputPath
from verseweave.errors import InputError

BACKUP_DIRECTORY = ".verseweave-backups"
"""The subdirectory of a project that holds the backups. It is hidden, so ingest skips it."""


def replace_files(
    directory: Path, contents: Mapping[str, bytes], original_contents: Mapping[str, bytes | None]
) -> list[Path]:
    """Write each of `contents` atomically under its name in `directory`. Return the backups.

    Raise `InputError` if a file no longer has its entry of `original_contents`, in which None
    means that it did not exist.
    """
    for name in contents:
        OutputPath.create_unrecorded(directory / name).check_writable()
        _check_unchanged(directory / name, original_contents[name])
    backup_directory = directory / BACKUP_DIRECTORY / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}"
    backup_paths = []
    for name in contents:
        if (original_content := original_contents[name]) is not None:
            backup_paths.append(backup_directory / name)
            with OutputPath.create_unrecorded(backup_paths[-1]).write_file() as temporary_path:
                _write_durably(temporary_path, original_content)
    for name, content in contents.items():
        with OutputPath.create_unrecorded(directory / name).write_file() as temporary_path:
            _write_durably(temporary_path, content)
            _check_unchanged(directory / name, original_contents[name])
    return backup_paths


def read_if_exists(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _check_unchanged(path: Path, original_content: bytes | None) -> None:
    if read_if_exists(path) != original_content:
        raise InputError(
            f"{path} was saved by another program while this command ran, and is left as it is. "
            "Close the project in Paratext, and run the command again."
        )


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
