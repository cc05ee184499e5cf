"""The environment in which a pipeline runs."""

from dataclasses import dataclass
from pathlib import Path

from verseweave.progress import Progress
from verseweave.workers import Workers


@dataclass(frozen=True, kw_only=True)
class Context:
    """The catalog directory, the worker count and the progress reporter of one `Corpus`."""

    root: Path
    version: int | None
    """The catalog version that the caller pinned. If it is set, nothing may be stored."""
    workers: Workers
    progress: Progress
