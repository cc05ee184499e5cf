"""`models/`: the directories of neural runs, each named by the signature of its inputs."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from verseweave.errors import CatalogError
from verseweave.schemas.attributes import RunAttributes

MODELS = "models"


def find_unused_models(root: Path, runs: Iterable[RunAttributes]) -> list[Path]:
    """List the model directories that none of `runs` uses."""
    used_names = {name for run in runs for name in run.shared_settings.models}
    return [path for path in (root / MODELS).glob("[0-9a-f]" * 16) if path.name not in used_names]


@contextmanager
def lock_directory(directory: Path, *, blocking: bool = False) -> Iterator[None]:
    """Lock a directory against other processes. The lock ends with the process, however it ends.

    If another process holds the lock, wait for it if `blocking`, and otherwise raise.
    """
    import portalocker

    directory.mkdir(parents=True, exist_ok=True)
    lock = portalocker.Lock(directory / "lock", timeout=math.inf, fail_when_locked=not blocking)
    try:
        lock.acquire()
    except portalocker.LockException:
        raise CatalogError(
            f"Another run is at work in {directory}. Wait for it, and its result will be reused."
        ) from None
    try:
        yield
    finally:
        lock.release()
