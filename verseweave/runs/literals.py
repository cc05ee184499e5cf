"""Enforce the literals of a run's source editions, such as numbers, in its hypotheses."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from verseweave.catalog.runs import HypothesisBatch
from verseweave.catalog.snapshot import Snapshot
from verseweave.literals.enforcement import enforce_literals, has_exact_literals
from verseweave.literals.protection import EditionSample, LiteralProtector, VersePlan
from verseweave.schemas.verses import Spans, Verses

_MAX_SEED_VERSES = 8000


def build_protector(
    snapshot: Snapshot,
    target: str,
    seed: Verses,
    source_texts: Mapping[str, Sequence[str]],
) -> LiteralProtector:
    """Build the protector for `target`. `source_texts` maps each source to its input texts."""
    seed = seed.subsample_rows(_MAX_SEED_VERSES)
    sources = [
        EditionSample(
            snapshot.get_edition(name).language,
            snapshot.read_verses(name, filter_spans=seed).get_texts(seed),
            texts,
        )
        for name, texts in source_texts.items()
    ]
    return LiteralProtector(
        EditionSample(snapshot.get_edition(target).language, seed.texts), sources
    )


class LiteralEnforcer:
    """Checks and repairs batches within `spans`. A verse that no source has is not modified."""

    def __init__(
        self, snapshot: Snapshot, target: str, seed: Verses, sources: Sequence[str], spans: Spans
    ) -> None:
        self._sources = {
            name: snapshot.read_verses(name, filter_spans=spans)
            for name in sources
            if name in snapshot.editions
        }
        texts = {name: verses.texts for name, verses in self._sources.items()}
        self.protector = build_protector(snapshot, target, seed, texts)

    def _plan_verses(self, spans: Spans, source: str | None) -> Iterator[VersePlan | None]:
        columns = [
            verses.get_texts(spans) if source in (None, name) else [""] * len(spans)
            for name, verses in self._sources.items()
        ]
        for index in range(len(spans)):
            texts = [column[index] for column in columns]
            yield self.protector.plan_verse(texts) if any(texts) else None

    def enforce_batch(self, batch: HypothesisBatch, source: str | None = None) -> HypothesisBatch:
        """Repair and flag `batch` against `source`, or by default against all the sources."""
        plans = self._plan_verses(batch.spans, source)
        hypotheses = [
            enforce_literals(self.protector, plan, hypothesis) if plan else hypothesis
            for plan, hypothesis in zip(plans, batch.hypotheses, strict=True)
        ]
        return HypothesisBatch(batch.spans, hypotheses)

    def drop_inexact(
        self, runs: Sequence[Mapping[str, HypothesisBatch]]
    ) -> list[dict[str, HypothesisBatch]]:
        """Drop each hypothesis with incorrect literals, if its verse has one with correct ones."""
        plans: dict[str, list[VersePlan | None]] = {}
        exact_masks = {}
        exact_spans: set[tuple[int, int]] = set()
        for run_index, batches in enumerate(runs):
            for name, batch in batches.items():
                if (signature := batch.spans.compute_signature()) not in plans:
                    plans[signature] = list(self._plan_verses(batch.spans, None))
                exact_masks[run_index, name] = is_exact = [
                    not plan or has_exact_literals(self.protector, plan, hypothesis.text)
                    for plan, hypothesis in zip(plans[signature], batch.hypotheses, strict=True)
                ]
                exact_spans.update(compress(_list_spans(batch), is_exact))

        def filter_batch(batch: HypothesisBatch, is_exact: Sequence[bool]) -> HypothesisBatch:
            has_no_alternative = [span not in exact_spans for span in _list_spans(batch)]
            mask = np.logical_or(is_exact, has_no_alternative)
            return HypothesisBatch(
                batch.spans.filter_rows(mask), list(compress(batch.hypotheses, mask))
            )

        return [
            {name: filter_batch(batch, exact_masks[index, name]) for name, batch in batches.items()}
            for index, batches in enumerate(runs)
        ]


def _list_spans(batch: HypothesisBatch) -> list[tuple[int, int]]:
    return list(zip(batch.spans.keys.tolist(), batch.spans.last_keys.tolist(), strict=True))
