"""`corpus diff --runs`: two runs verse by verse, largest difference first."""

from collections.abc import Sequence

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.runs.context import Context
from verseweave.schemas.records import RunDifference
from verseweave.score.differences import compare_runs


def diff_runs(
    context: Context, snapshot: Snapshot, run_names: Sequence[str], *, passages: str | None
) -> list[RunDifference]:
    """Return the scored verses by absolute `difference`, and then the others by `distance`."""
    if len(run_names) != 2:
        raise InputError(
            f"--runs takes two different runs, as in A,B, but got {', '.join(run_names) or 'none'}."
        )
    differences = compare_runs(snapshot, (run_names[0], run_names[1]), passages, context.progress)
    if unscored_count := sum(verse.reference is None for verse in differences):
        context.progress.note(
            f"{unscored_count:,} of them have no scores, and are ordered by distance: the target's "
            "verse is missing, is in a seed, or began as a draft."
        )
    return sorted(
        differences,
        key=lambda verse: (verse.reference is None, -abs(verse.difference or 0), -verse.distance),
    )
