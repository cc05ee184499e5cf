"""Progress bars and notes, on stderr."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from verseweave.cli.output import print_message
from verseweave.progress import COMPILATION_CALLBACKS, Item, PrintedProgress

if TYPE_CHECKING:
    import rich.progress

_BAR_DELAY_SECONDS = 0.4


class TerminalProgress(PrintedProgress):
    """Draws bars only on a terminal, so that a log file gets the notes alone."""

    def __init__(self) -> None:
        super().__init__(print_message)
        self._bars: rich.progress.Progress | None = None
        self._lock = threading.RLock()
        COMPILATION_CALLBACKS[:] = [self._announce_compilation]

    def _announce_compilation(self) -> None:
        COMPILATION_CALLBACKS.clear()
        if sys.stderr.isatty():
            print_message(
                "Compiling for this machine. That takes up to a minute, and happens only once."
            )

    def track(self, items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
        with self._open_task(label, total) as task:
            for item in items:
                yield item
                if self._bars and task is not None:
                    self._bars.advance(task)

    @contextmanager
    def working(self, label: str) -> Iterator[None]:
        """Show a bar after `_BAR_DELAY_SECONDS`, so a short job neither flickers nor loads Rich."""
        if not sys.stderr.isatty():
            yield
            return
        with ExitStack() as exit_stack:
            timer = threading.Timer(
                _BAR_DELAY_SECONDS, exit_stack.enter_context, [self._open_task(label, None)]
            )
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
                timer.join()

    @contextmanager
    def meter(self, label: str, total: int) -> Iterator[Callable[[int, str], None]]:
        with self._open_task(label, total) as task, super().meter(label, total) as print_status:
            bars = self._bars
            if bars is None or task is None:
                yield print_status
            else:
                yield lambda step_count, metrics: bars.update(
                    task, completed=step_count, description=f"{label}  {metrics}"
                )

    def close(self) -> None:
        """Stop the bars and restore the cursor, even if an error interrupted a task."""
        if self._bars:
            self._bars.stop()
            self._bars = None

    @contextmanager
    def _open_task(self, label: str, total: int | None) -> Iterator["rich.progress.TaskID | None"]:
        if not sys.stderr.isatty() and not self._bars:
            yield None
            return
        with self._lock:
            bars = self._bars = self._bars or _start_bars()
            task = bars.add_task(label, total=total)
        try:
            yield task
        finally:
            with self._lock:
                bars.remove_task(task)
                if not bars.tasks:
                    self.close()


def _start_bars() -> "rich.progress.Progress":
    from rich import console, progress

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bars.start()
    return bars
