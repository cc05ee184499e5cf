"""`corpus draft --per-source`: draft from each source separately, then combine the hypotheses."""

from collections.abc import Callable, Sequence
from itertools import compress

from verseweave.catalog.runs import HypothesisBatch
from verseweave.draft.inputs import VersePartition
from verseweave.draft.pipeline import DraftResult
from verseweave.errors import InputError
from verseweave.runs.held_out import split_seed
from verseweave.runs.source_selection import SourceSelector
from verseweave.schemas.verses import Mask, Spans, Verses

DraftFunction = Callable[[Verses, Sequence[VersePartition]], DraftResult]


def draft_per_source(
    selector: SourceSelector,
    seed: Verses,
    partitions: Sequence[VersePartition],
    draft_partitions: DraftFunction,
) -> tuple[DraftResult, dict[str, HypothesisBatch], dict[str, HypothesisBatch]]:
    """Draft from one source at a time, holding out seed verses to estimate source weights.

    Return the combined result, each source's hypotheses and each source's held-out hypotheses.
    """
    # Imported lazily, because a plain draft does not need sacreBLEU or DuckDB.
    from verseweave.runs.combination import combine_batches

    train_verses, held_out_verses = split_seed(seed)
    by_source, held_out, decision_count = {}, {}, 0
    for source in dict.fromkeys(name for partition in partitions for name in partition.sources):
        requested_spans = Spans.union(
            partition.spans for partition in partitions if source in partition.sources
        )
        if not requested_spans.mask_overlapping(selector.spans_by_edition[source]).any():
            continue
        spans, hypotheses, source_decision_count, _ = draft_partitions(
            train_verses,
            [VersePartition(Spans.union([requested_spans, held_out_verses]), [source])],
        )
        batch, decision_count = (
            HypothesisBatch(spans, hypotheses),
            max(decision_count, source_decision_count),
        )
        by_source[source] = _filter_batch(batch, spans.mask_overlapping(requested_spans))
        if (held_out_mask := spans.mask_overlapping(held_out_verses)).any():
            held_out[source] = _filter_batch(batch, held_out_mask)
    if not by_source:
        raise InputError("None of the sources has a verse of the passages. Choose other sources.")
    combined_batch = combine_batches(
        selector.snapshot,
        selector.seed,
        by_source=by_source,
        held_out=held_out,
        workers=selector.context.workers,
        target=selector.target,
    )
    return (
        DraftResult(combined_batch.spans, list(combined_batch.hypotheses), decision_count),
        by_source,
        held_out,
    )


def _filter_batch(batch: HypothesisBatch, mask: Mask) -> HypothesisBatch:
    return HypothesisBatch(batch.spans.filter_rows(mask), list(compress(batch.hypotheses, mask)))
