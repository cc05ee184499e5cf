"""The review page's back end. Its methods are called concurrently, from request threads."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from verseweave.catalog.authors import use_author
from verseweave.catalog.change import refresh_client_file
from verseweave.catalog.manifest import read_versions
from verseweave.catalog.runs import has_drafts, list_drafter_entries
from verseweave.review.catalog_cache import CatalogCache
from verseweave.review.chapters import Json, RunReview
from verseweave.review.run_progress import RunProgress
from verseweave.schemas.books import BOOKS
from verseweave.web.jobs import JobRunner

if TYPE_CHECKING:
    from verseweave.api.corpus import Corpus

_REFRESH_DELAY_SECONDS = 3.0


def _compute_catalog_id(root: Path) -> str:
    """Hash the path and the creation time, so that browser storage is separate per catalog."""
    creation_time = next((commit.time for commit in read_versions(root)), "")
    return hashlib.sha256(f"{root.resolve()} {creation_time}".encode()).hexdigest()[:16]


class ReviewService:
    """`project_directory` is the only directory that the page can sync with."""

    def __init__(self, corpus: "Corpus", project_directory: Path | None = None) -> None:
        self.corpus, self.cache = corpus, CatalogCache(corpus._open_writable_snapshot().root)
        self.project_directory, self.jobs = project_directory, JobRunner(corpus)
        self._catalog_id = _compute_catalog_id(self.cache.root)
        self._write_lock = threading.Lock()
        self._refresh_timers: list[threading.Timer] = []
        self._compute_links_cached = lru_cache(maxsize=64)(
            lambda _, run, *arguments: self.open_review(run).compute_links(*arguments)
        )

    def open_review(self, run: str) -> RunReview:
        return RunReview(self.cache, self.cache.get_snapshot(), run)

    def open_progress(self, run: str) -> RunProgress:
        return RunProgress(self.open_review(run))

    def get_overview(self) -> Json:
        """List the runs that have drafts, newest first, and the editions."""
        snapshot = self.cache.get_snapshot()
        runs = [
            {
                "run": run.run,
                "target": run.target,
                "sources": RunReview(self.cache, snapshot, run.run).sources,
                "redrafts": bool(list_drafter_entries(snapshot, run.run)),
            }
            for run in snapshot.list_runs()[::-1]
            if has_drafts(snapshot, run.run) and run.target in snapshot.editions
        ]
        editions = {name: vars(edition) for name, edition in snapshot.editions.items()}
        return {
            "catalog": self._catalog_id,
            "project": self.project_directory and self.project_directory.name,
            "runs": runs,
            "editions": editions,
            "books": BOOKS,
        }

    def get_chapter(self, run: str, section: str, sources: Sequence[str]) -> Json:
        review = self.open_review(run)
        if section not in review.sections:
            section = RunProgress(review).find_unfinished_section()
        verses = review.read_chapter(section, sources)
        return {"section": section, "sections": list(review.sections), "verses": verses}

    def get_progress(self, run: str, section: str) -> Json:
        """Return the run's progress and verdicts, and the notes on the verses of `section`."""
        progress = self.open_progress(run)
        return {
            "chapters": progress.list_chapters(),
            "verdicts": progress.describe_books(),
            "notes": progress.collect_notes(section),
        }

    def get_links(self, run: str, section: str, source: str) -> Json:
        return self._compute_links_cached(self.cache.get_snapshot().version, run, section, source)

    @contextmanager
    def write_as(self, author: str) -> Iterator[None]:
        """Attribute the block's commits to `author`, and refresh `catalog.duckdb` soon after."""
        # SQLite's busy wait is slow and unfair, so this server's writers queue on a lock.
        with self._write_lock, use_author(author):
            yield
            self._schedule_refresh()

    def _schedule_refresh(self) -> None:
        for timer in self._refresh_timers:
            timer.cancel()
        new_timer = threading.Timer(_REFRESH_DELAY_SECONDS, refresh_client_file, [self.cache.root])
        new_timer.start()
        self._refresh_timers = [*filter(threading.Thread.is_alive, self._refresh_timers), new_timer]

    def close(self) -> None:
        """Stop every background thread, and do any pending refresh of `catalog.duckdb` now.

        A daemon thread that is inside DuckDB or Arrow when Python exits aborts the process.
        """
        self.jobs.cancel_job()
        with self._write_lock:
            is_pending = any(timer.is_alive() for timer in self._refresh_timers)
            for timer in self._refresh_timers:
                timer.cancel()
                timer.join()
            if is_pending:
                refresh_client_file(self.cache.root)
