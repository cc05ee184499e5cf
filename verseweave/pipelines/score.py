"""`corpus score`: score runs, and store the scores."""

from collections.abc import Sequence

from verseweave.catalog.snapshot import Snapshot
from verseweave.runs.context import Context
from verseweave.schemas.records import Score
from verseweave.score.pipeline import score_runs, store_scores


def evaluate_runs(
    context: Context,
    snapshot: Snapshot,
    run_names: Sequence[str],
    *,
    passages: str | None = None,
    similarity_model: str | None = None,
) -> list[Score]:
    """Return the scores of `run_names`, and store them unless `context.version` is pinned."""
    scores = score_runs(snapshot, run_names, passages, context.progress, similarity_model)
    if context.version is None:
        store_scores(snapshot, scores)
    return scores
