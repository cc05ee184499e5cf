"""Build the tagger that replaces names with placeholders in a shard or a model's input."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import build_unknown_error
from verseweave.runs.context import Context
from verseweave.schemas.verses import Spans, Verses

if TYPE_CHECKING:
    from verseweave.names.tagger import NameTagger


def build_name_tagger(
    context: Context,
    snapshot: Snapshot,
    *,
    target: str,
    seed: Verses,
    sources: Sequence[str],
    requested_spans: Spans | None,
    subset: str,
) -> "NameTagger":
    """Return a tagger for the names in `seed` and `requested_spans` (None: the whole text)."""
    from verseweave.names.run import build_run_lexicon
    from verseweave.names.tagger import NAME_SUBSETS, NameTagger

    if subset not in NAME_SUBSETS:
        raise build_unknown_error("subset of names", subset, NAME_SUBSETS)
    # The subset `once` needs name frequencies over the whole text.
    search_spans = (
        None
        if requested_spans is None or subset == "once"
        else Spans.union([seed, requested_spans])
    )
    with context.progress.working("Finding names"):
        names = build_run_lexicon(snapshot, target, seed, sources, search_spans, context.workers)
    return NameTagger(names, target, subset)
