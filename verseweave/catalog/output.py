"""The output policy, through which every file for the user is written.

A file is written atomically and never inside the catalog. It replaces an existing file only if
that is the product's own unmodified output, or `force` is set.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from verseweave.catalog.manifest import STAGING
from verseweave.catalog.output_record import compute_checksum, is_recorded_output, record_output
from verseweave.errors import InputError
from verseweave.fileio.temporary import (
    create_temporary_directory,
    delete_abandoned,
    write_atomically,
)


@dataclass(frozen=True)
class OutputPath:
    """A file or directory to write, with the permission to replace what is there."""

    path: Path
    catalog_root: Path | None
    """None if the file is not recorded as output: it is internal, or a person's file."""
    force: bool = False

    @classmethod
    def create_unrecorded(cls, path: Path) -> "OutputPath":
        """Return an output that always replaces `path`, and never counts as the product's own."""
        return cls(path, None, force=True)

    def __truediv__(self, name: str | Path) -> "OutputPath":
        return replace(self, path=self.path / name)

    def __str__(self) -> str:
        return str(self.path)

    def check_location(self) -> None:
        """Raise `InputError` if `path` is inside the catalog, or below a file."""
        with _convert_os_errors(self):
            if self.catalog_root and self.path.resolve().is_relative_to(self.catalog_root):
                raise InputError(f"{self} is inside the catalog. Write it somewhere else.")
            if not (ancestor := _find_existing_ancestor(self.path)).is_dir():
                raise InputError(f"Cannot write {self}: {ancestor} is not a directory.")

    def check_writable(self) -> None:
        """Raise `InputError` unless a file may be written at `path`. Call it before long work."""
        self.check_location()
        with _convert_os_errors(self):
            if self.path.is_dir():
                raise InputError(f"{self} is a directory. Name a file to write.")
            if self.path.exists() and not self.path.is_file():
                raise InputError(f"{self} is not a regular file. Name a file to write.")
            if not os.access(_find_existing_ancestor(self.path), os.W_OK):
                raise InputError(f"Cannot write {self}: Permission denied.")
            if os.path.lexists(self.path) and not (self.force or self.is_unmodified_output()):
                raise InputError(
                    f"{self} exists, and may hold people's work: verseweave did not write it, or "
                    "it has changed since. Name another path, or replace it with --force."
                )

    def is_unmodified_output(self) -> bool:
        root = self.catalog_root
        return root is not None and self.path.is_file() and is_recorded_output(root, self.path)

    def record_content(self, content_path: Path) -> None:
        """Record the content of `content_path` as the product's output at `path`."""
        if self.catalog_root:
            record_output(self.catalog_root, self.path, compute_checksum(content_path))

    def list_files(self) -> list["OutputPath"]:
        """List the existing files at any depth in this directory."""
        return [self / name for name in _list_relative_files(self.path)]

    @contextmanager
    def write_file(self) -> Iterator[Path]:
        """Yield a temporary path to write, whose content becomes `path` if the block succeeds."""
        with write_files([self]) as (temporary_path,):
            yield temporary_path

    @contextmanager
    def write_directory(self) -> Iterator[Path]:
        """Yield a temporary directory whose files move into `path` if the block succeeds.

        A new directory appears atomically. In an existing one, other files are kept.
        """
        self.check_location()
        with _convert_os_errors(self):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with create_temporary_directory(self._prepare_staging_parent()) as directory:
                yield directory
                names = _list_relative_files(directory)
                for name in names:
                    (self / name).check_writable()
                if not self.path.exists():
                    for name in names:
                        (self / name).record_content(directory / name)
                    shutil.move(directory, self.path)
                    return
                for name in names:
                    with (self / name).write_file() as temporary_path:
                        shutil.copyfile(directory / name, temporary_path)

    def _prepare_staging_parent(self) -> Path:
        """Prefer the catalog, so that a killed process leaves nothing beside `path`."""
        parent = self.path if self.path.is_dir() else self.path.parent
        delete_abandoned(parent)
        # On Windows a moved directory would keep the catalog's access control list.
        if self.catalog_root and os.name == "posix":
            staging = self.catalog_root / STAGING
            delete_abandoned(staging)
            if os.access(staging, os.W_OK) and staging.stat().st_dev == parent.stat().st_dev:
                return staging
        return parent


@contextmanager
def write_files(
    outputs: Sequence[OutputPath], obsolete_outputs: Sequence[OutputPath] = ()
) -> Iterator[list[Path]]:
    """Yield a temporary path for each of `outputs`. If the block succeeds, publish them in order.

    `obsolete_outputs` are deleted, under the same policy. If any file is refused, none changes.
    """
    with ExitStack() as stack, _convert_os_errors(outputs[-1]):
        for output in outputs:
            output.check_location()
        for directory in {output.path.parent for output in outputs}:
            directory.mkdir(parents=True, exist_ok=True)
            delete_abandoned(directory)
        # The stack unwinds in reverse, and so publishes the outputs in order.
        temporary_paths: list[Path] = []
        for output in reversed(outputs):
            stack.enter_context(_convert_os_errors(output))
            temporary_paths.insert(0, stack.enter_context(write_atomically(output.path)))
        yield temporary_paths
        # Record first: after a kill, both the old and the new content are then recognised.
        with ThreadPoolExecutor() as pool:
            list(pool.map(OutputPath.record_content, outputs, temporary_paths))
        for output in [*outputs, *obsolete_outputs]:
            output.check_writable()
        for output in obsolete_outputs:
            output.path.unlink(missing_ok=True)


def _find_existing_ancestor(path: Path) -> Path:
    return next(filter(Path.exists, path.absolute().parents), path)


def _list_relative_files(directory: Path) -> list[Path]:
    return sorted(path.relative_to(directory) for path in directory.rglob("*") if path.is_file())


@contextmanager
def _convert_os_errors(output: OutputPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror or error}.") from error
