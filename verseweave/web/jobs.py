"""The server's background jobs. One runs at a time, and every browser can read its status."""

import copy
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from verseweave.catalog.authors import use_author
from verseweave.errors import CorpusError, InputError
from verseweave.progress import Item, Progress
from verseweave.review.chapters import Json

if TYPE_CHECKING:
    from verseweave.api.corpus import Corpus

_MAX_DETAILS = 50


@dataclass(frozen=True, kw_only=True)
class JobResult:
    """A finished job's summary, the lines that detail it, and the run that it stored."""

    message: str = ""
    details: Sequence[str] = ()
    run: str | None = None


JobFunction = Callable[["Corpus"], JobResult]


class _JobCancelledError(BaseException):
    """Unwinds a job as `KeyboardInterrupt` would, past any `except Exception`."""


@dataclass
class _JobProgress(Progress):
    """Records a job's current step and notes. Raises at the next step once `is_cancelled`."""

    step: str = ""
    notes: list[str] = field(default_factory=list)
    is_cancelled: bool = False

    def track(self, items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
        self._set_step(label)
        for count, item in enumerate(items, 1):
            self._set_step(f"{label}, {count:,} of {total:,}" if total else label)
            yield item

    @contextmanager
    def working(self, label: str) -> Iterator[None]:
        self._set_step(label)
        yield

    def note(self, message: str) -> None:
        self.notes.append(message)

    def _set_step(self, step: str) -> None:
        if self.is_cancelled:
            raise _JobCancelledError
        self.step = step


class _Job:
    def __init__(self, corpus: "Corpus", label: str, author: str, function: JobFunction) -> None:
        self.label, self.progress = label, _JobProgress()
        self._id, self._author, self._start_time = secrets.token_hex(8), author, time.monotonic()
        self._outcome: Json = {"state": "running"}
        job_corpus = copy.copy(corpus)
        job_corpus.progress = self.progress
        # A daemon, so that a second Ctrl-C can exit without waiting for the step to end.
        self.thread = threading.Thread(target=self._run, args=[job_corpus, function], daemon=True)

    def get_status(self) -> Json:
        return self._outcome | {
            "id": self._id,
            "label": self.label,
            "author": self._author,
            "step": self.progress.step,
            "seconds": int(time.monotonic() - self._start_time),
        }

    def _run(self, corpus: "Corpus", function: JobFunction) -> None:
        try:
            with use_author(self._author):
                result = function(corpus)
        except CorpusError as error:
            self._set_failure(str(error))
        except _JobCancelledError:
            self._set_failure("The server was stopped.")
        except Exception:
            logging.getLogger(__name__).exception("%s failed", self.label)
            self._set_failure("See the server's output.")
        else:
            details = [*self.progress.notes, *result.details]
            if (omitted_count := len(details) - _MAX_DETAILS) > 0:
                details[_MAX_DETAILS:] = [f"And {omitted_count:,} more."]
            self._outcome = asdict(result) | {"state": "done", "details": details}

    def _set_failure(self, message: str) -> None:
        self._outcome = {"state": "failed", "error": message.encode(errors="replace").decode()}


class JobRunner:
    def __init__(self, corpus: "Corpus") -> None:
        self._corpus, self._lock = corpus, threading.Lock()
        self._job: _Job | None = None

    def get_status(self) -> Json:
        """Describe the latest job. Its `state` is `running`, `done`, `failed` or `idle`."""
        return self._job.get_status() if self._job else {"state": "idle"}

    def start_job(self, label: str, author: str, function: JobFunction) -> Json:
        """Call `function` on a thread, with a `Corpus` that reports to the job's status."""
        with self._lock:
            if self._job and self._job.get_status()["state"] == "running":
                raise InputError(f"{self._job.label} is under way. Try again when it ends.")
            self._job = job = _Job(self._corpus, label, author, function)
            job.thread.start()
        return job.get_status()

    def wait_for_job(self) -> None:
        if self._job:
            self._job.thread.join()

    def cancel_job(self) -> None:
        """Stop the running job at its next step, and wait for its thread."""
        if self._job:
            self._job.progress.is_cancelled = True
        self.wait_for_job()
