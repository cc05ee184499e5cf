"""The part of `Corpus` that a study calls. It is a protocol, since `api` imports this package."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from verseweave.catalog.snapshot import Snapshot
from verseweave.progress import Progress
from verseweave.schemas.records import Aid, Direction, Draft, Ingested, Score
from verseweave.workers import Workers


class StudyCorpus(Protocol):
    """Public members of `Corpus`, where each method's parameters are documented.

    The parameters are not repeated here: a study file supplies most of them by name.
    """

    @property
    def root(self) -> Path: ...
    @property
    def at(self) -> int | None: ...
    @property
    def workers(self) -> Workers: ...
    @property
    def progress(self) -> Progress: ...
    @property
    def open(self) -> Callable[..., "StudyCorpus"]: ...
    @property
    def ingest(self) -> Callable[..., list[Ingested]]: ...
    @property
    def draft(self) -> Callable[..., Draft]: ...
    @property
    def train(self) -> Callable[..., Draft]: ...
    @property
    def translate(self) -> Callable[..., Draft]: ...
    @property
    def score(self) -> Callable[..., list[Score]]: ...
    @property
    def directions(self) -> Callable[..., list[Direction]]: ...
    @property
    def plot_embeddings(self) -> Callable[..., int]: ...
    @property
    def induce_dictionary(self) -> Callable[..., Aid]: ...
    @property
    def augment_dictionary(self) -> Callable[..., Aid]: ...
    @property
    def augment_pivot(self) -> Callable[..., Aid]: ...
    @property
    def augment_substitute(self) -> Callable[..., Aid]: ...


def open_snapshot(corpus: StudyCorpus) -> Snapshot:
    """Open the version that `corpus` reads: the latest, unless it is pinned."""
    return Snapshot.open(corpus.root, corpus.at)
