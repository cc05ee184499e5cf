"""How library code tells its caller what it is doing, without printing."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


class Progress:
    """Receives progress and notes. This one is silent; subclass it to show them."""

    def track(self, items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
        """Yield `items`, each counting as one of `total` steps of the job called `label`."""
        return iter(items)

    @contextmanager
    def working(self, label: str) -> Iterator[None]:
        """Mark a job that has no steps to count."""
        yield

    @contextmanager
    def meter(self, label: str, total: int) -> Iterator[Callable[[int, str], None]]:
        """Mark a job of `total` steps. Yield a callback for the step count and a metrics string."""
        yield lambda step_count, metrics: None

    def note(self, message: str) -> None:
        """Report a choice made on the caller's behalf, or a warning."""


SILENT = Progress()

COMPILATION_CALLBACKS: list[Callable[[], None]] = []
"""Called, from any thread, whenever Numba starts to compile a kernel that is not in its cache."""


class PrintedProgress(Progress):
    """Prints each note, and a long job's status every 30 seconds, as lines for a log file."""

    def __init__(self, print_line: Callable[[str], None]) -> None:
        self._print_line = print_line

    def note(self, message: str) -> None:
        self._print_line(message)

    @contextmanager
    def meter(self, label: str, total: int) -> Iterator[Callable[[int, str], None]]:
        checkpoints: list[tuple[float, int]] = []

        def report_steps(step_count: int, metrics: str) -> None:
            now = time.monotonic()
            if checkpoints and now > checkpoints[-1][0] + 30 and step_count > checkpoints[0][1]:
                remaining_seconds = (
                    (total - step_count)
                    * (now - checkpoints[0][0])
                    / (step_count - checkpoints[0][1])
                )
                self._print_line(
                    f"{label}: {step_count:,} of {total:,}  {metrics}  "
                    f"{format_duration(remaining_seconds)} left"
                )
                checkpoints.append((now, step_count))
            checkpoints[:1] = checkpoints[:1] or [(now, step_count)]

        yield report_steps


def format_duration(seconds: float) -> str:
    """Format a rounded duration: 40 seconds, 3 minutes, 5 hours or 12 days."""
    for unit, unit_seconds in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
