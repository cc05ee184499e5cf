"""Atomic writes, and temporary files that a killed process does not leave among the user's files.

Job directories include this module, so it imports nothing else from the package.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_NAME_PATTERN = f".verseweave-{'[0-9a-f]' * 16}.partial"
_CONTENT = "content"
_LOCK = "lock"
# A writer locks its directory, or renames its link, within this time of creating it.
_SETUP_TIMEOUT_SECONDS = 60
_DESCRIPTORS = Path("/proc/self/fd")


def _generate_name() -> str:
    return f".verseweave-{os.urandom(8).hex()}.partial"


@contextmanager
def create_temporary_directory(parent: Path) -> Iterator[Path]:
    """Yield an empty directory under `parent`, locked so that `delete_abandoned` skips it."""
    import portalocker

    directory = parent / _generate_name()
    directory.mkdir()
    try:
        with (directory / _LOCK).open("wb") as lock_file:
            # On a file system without locks, delete_abandoned fails to lock too, and skips it.
            with suppress(portalocker.LockException):
                portalocker.lock(lock_file, portalocker.LOCK_EX)
            (directory / _CONTENT).mkdir()
            yield directory / _CONTENT
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def delete_abandoned(parent: Path) -> None:
    """Delete the temporary files and directories in `parent` whose process has ended."""
    for path in parent.glob(_NAME_PATTERN):
        import portalocker

        with suppress(OSError, portalocker.LockException):
            is_recent = time.time() - path.lstat().st_ctime < _SETUP_TIMEOUT_SECONDS
            if path.is_symlink() or (is_recent and not (path / _CONTENT).exists()):
                continue
            if path.is_file():
                path.unlink()
                continue
            # Opening must not create the lock file, or a finishing writer could not remove `path`.
            with suppress(FileNotFoundError), (path / _LOCK).open("r+b") as lock_file:
                portalocker.lock(lock_file, portalocker.LOCK_EX | portalocker.LOCK_NB)
            shutil.rmtree(path)


def _open_unnamed_file(directory: Path) -> int | None:
    """Return the descriptor of an O_TMPFILE file, or None where that is not supported."""
    if (flag := getattr(os, "O_TMPFILE", 0)) and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return os.open(directory, flag | os.O_RDWR, 0o666)
    return None


@contextmanager
def _create_temporary_file(directory: Path) -> Iterator[Path]:
    """Yield the path of an empty file that `_publish_file` can move into `directory`."""
    with ExitStack() as stack:
        if (descriptor := _open_unnamed_file(directory)) is not None:
            stack.callback(os.close, descriptor)
            yield _DESCRIPTORS / str(descriptor)
        else:
            path = stack.enter_context(create_temporary_directory(directory)) / "file"
            path.touch()
            yield path


def _publish_file(temporary_path: Path, destination: Path) -> None:
    """Atomically move a temporary file to `destination`, keeping the mode of a file there."""
    with suppress(OSError):
        shutil.copymode(destination, temporary_path)
    if temporary_path.parent != _DESCRIPTORS:
        temporary_path.replace(destination)
        return
    link_path = destination.with_name(_generate_name())
    try:
        # Any src_dir_fd selects linkat, which follows the /proc link; the absolute path ignores it.
        os.link(temporary_path, link_path, src_dir_fd=int(temporary_path.name))
        link_path.replace(destination)
    finally:
        link_path.unlink(missing_ok=True)


@contextmanager
def write_atomically(destination: Path) -> Iterator[Path]:
    """Yield a temporary path whose content replaces `destination` if the block succeeds.

    Open the path in this process and do not rename it: on Linux it has no directory entry.
    """
    with _create_temporary_file(destination.parent) as temporary_path:
        yield temporary_path
        _publish_file(temporary_path, destination)
