"""Held-out seed verses, on which system combination estimates the drafter's weight."""

import numpy as np

from verseweave.catalog.runs import HypothesisBatch, RunRecord
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.inputs import VersePartition
from verseweave.draft.pipeline import DraftPipeline
from verseweave.runs.context import Context
from verseweave.schemas.verses import NO_SPANS, Spans, Verses

_HELD_OUT_INTERVAL = 20
_MAX_HELD_OUT_VERSES = 100


def split_seed(seed: Verses, preferred_spans: Spans = NO_SPANS) -> tuple[Verses, Verses]:
    """Split `seed` into training verses and held-out verses.

    The default is to hold out every 20th verse, and at most 100. `preferred_spans` are held out
    instead if they cover between 0.5 and 3 times that many verses of `seed`.
    """
    interval = max(_HELD_OUT_INTERVAL, -(-len(seed) // _MAX_HELD_OUT_VERSES))
    held_out_mask = seed.mask_overlapping(preferred_spans)
    if not 0.5 < held_out_mask.sum() * interval / len(seed) < 3:
        held_out_mask = np.arange(len(seed)) % interval == interval - 1
    return seed.filter_rows(~held_out_mask), seed.filter_rows(held_out_mask)


def redraft_held_out(
    context: Context, snapshot: Snapshot, run: RunRecord, preferred_spans: Spans
) -> HypothesisBatch:
    """Train on the training split of `run.seed`, and return hypotheses for its held-out split."""
    train_verses, held_out_verses = split_seed(run.seed, preferred_spans)
    sources = [
        source
        for source in run.sources
        if all(
            any(snapshot.read_verses(source, filter_spans=split).get_texts(split))
            for split in (train_verses, held_out_verses)
        )
    ]
    if not sources:
        return HypothesisBatch(NO_SPANS, [])
    context.progress.note(
        f"Drafting {len(held_out_verses):,} held-out verses, to weigh the run {run.name}."
    )
    draft_result = DraftPipeline(
        snapshot=snapshot,
        target=run.target,
        random_seed=run.shared_settings.random_seed,
        workers=context.workers,
        progress=context.progress,
    ).draft_partitions(train_verses, [VersePartition(held_out_verses, sources)], {})
    return HypothesisBatch(draft_result.spans, draft_result.hypotheses)
