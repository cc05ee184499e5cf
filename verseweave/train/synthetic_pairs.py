"""Adding the CPU drafter's most confident verses to a star shard, as tagged synthetic pairs."""

import random
from pathlib import Path

import numpy as np

from verseweave.adapters.files import read_parallel_lines, write_lines
from verseweave.names.masking import MaskedVerse
from verseweave.runs.source_selection import SourceSelector
from verseweave.schemas.passages import Passages
from verseweave.schemas.verses import NO_SPANS, Spans, Verses
from verseweave.shards.pipeline import Shard
from verseweave.text.tokenise import fold_case
from verseweave.train.masks import LineMasker

SYNTHETIC_TAG = "__synthetic"
_RETAINED_FRACTION = 0.5


def add_drafter_pairs(
    selector: SourceSelector,
    shard: Shard,
    *,
    masker: LineMasker,
    requested_spans: Spans,
    directory: Path,
    pair_count: int,
) -> None:
    """Shuffle synthetic pairs into the `train` split of the shard in `directory`.

    All of `requested_spans` are drafted, and enough other verses to make about `pair_count` pairs.
    """
    verse_count = int(pair_count / len(shard.sources) / _RETAINED_FRACTION)
    drafts = _draft_confident_verses(selector, shard, requested_spans, verse_count)
    pairs = list(zip(*read_parallel_lines(directory, "train"), strict=True))
    masked_drafts = _mask_names(shard, shard.target, list(drafts.texts), drafts)
    for source, direction_tag in zip(shard.sources, shard.tags_into_target, strict=True):
        verses = shard.snapshot.read_verses(source, filter_spans=drafts)
        is_misaligned = verses.mask_overlapping(shard.misaligned_spans.get(source, NO_SPANS))
        texts = verses.filter_rows(~is_misaligned).get_texts(drafts)
        pairs += [
            masker.tag_pair(
                source,
                shard.target,
                f"{direction_tag}{SYNTHETIC_TAG} "
                f"{source_verse.format_tagged_text(source_verse.tag_order)}",
                draft.format_tagged_text(source_verse.tag_order),
            )
            for text, source_verse, draft in zip(
                texts, _mask_names(shard, source, texts, drafts), masked_drafts, strict=True
            )
            if text
        ]
    random.Random(selector.random_seed).shuffle(pairs)
    for suffix, lines in zip(("src", "tgt"), zip(*pairs, strict=True), strict=True):
        write_lines(directory / f"train.{suffix}", lines)


def _mask_names(shard: Shard, edition: str, texts: list[str], spans: Spans) -> list[MaskedVerse]:
    verses = (
        shard.tagger.mask_texts(edition, texts, spans)
        if shard.tagger
        else [MaskedVerse((text,)) for text in texts]
    )
    return [verse.map_text(fold_case) for verse in verses] if shard.settings.lower else verses


def _draft_confident_verses(
    selector: SourceSelector, shard: Shard, requested_spans: Spans, verse_count: int
) -> Verses:
    """Draft about `verse_count` verses, and return the more confident `_RETAINED_FRACTION`."""
    from verseweave.draft.inputs import VersePartition
    from verseweave.draft.pipeline import DraftPipeline

    spans = Spans.union_finest(selector.spans_by_edition[source] for source in shard.sources)
    spans = spans.filter_rows(~spans.mask_overlapping(Spans.union([shard.seed, shard.test_spans])))
    is_requested = spans.mask_overlapping(requested_spans)
    sample = Passages("", random_count=max(1, verse_count - int(is_requested.sum())))
    spans = spans.filter_rows(
        is_requested
        | spans.mask_passages(sample, seed=requested_spans, random_seed=selector.random_seed)
    )
    # The drafter must not train on the validation verses, which would leak through its drafts.
    excluded_spans = Spans.union(
        [shard.query_valid_spans(), shard.misaligned_spans.get(shard.target, NO_SPANS)]
    )
    drafter = DraftPipeline(
        snapshot=shard.snapshot,
        target=shard.target,
        random_seed=selector.random_seed,
        workers=selector.context.workers,
        progress=selector.context.progress,
    )
    result = drafter.draft_partitions(
        shard.seed.filter_rows(~shard.seed.mask_overlapping(excluded_spans)),
        [VersePartition(spans, shard.sources)],
        shard.misaligned_spans,
    )
    confidences = np.array([hypothesis.confidence for hypothesis in result.hypotheses])
    drafts = Verses(
        result.spans.keys,
        result.spans.last_keys,
        [hypothesis.ref for hypothesis in result.hypotheses],
        [hypothesis.text for hypothesis in result.hypotheses],
    )
    return drafts.filter_rows(confidences >= np.quantile(confidences, 1 - _RETAINED_FRACTION))
