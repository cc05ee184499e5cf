"""Combination weights for sources and runs, estimated from BLEU on held-out seed verses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from sacrebleu.metrics import BLEU

from verseweave.catalog.runs import HypothesisBatch
from verseweave.combine.clusters import WeightedBatch
from verseweave.combine.consensus import compute_consensus
from verseweave.combine.reliability import estimate_relative_weight
from verseweave.consensus.evidence import EvidenceBySpan
from verseweave.schemas.verses import Verses
from verseweave.text.tokenise import Tokeniser

SOURCE_WEIGHT_EXPONENT = 2.0
"""A source's weight within its run is its held-out BLEU to this power."""
RUN_WEIGHT_EXPONENT = 4.0
DEFAULT_RUN_WEIGHT = 0.5
"""The weight of a run that neither held-out verses nor a drafter judge. The best run's is 1."""
MIN_HELD_OUT_VERSES = 5


@dataclass(frozen=True)
class SystemOutputs:
    """One run's hypotheses by source. If `is_trusted`, its weight without `held_out` is 1."""

    by_source: Mapping[str, HypothesisBatch]
    held_out: Mapping[str, HypothesisBatch] = field(default_factory=dict)
    is_trusted: bool = False
    evidence: EvidenceBySpan | None = None
    """The samples of the run's drafter. At most one of the combined systems has them."""


@dataclass(frozen=True)
class HeldOutScorer:
    """Scores held-out hypotheses against the seed."""

    seed: Verses
    tokeniser: Tokeniser

    def compute_bleu(self, batch: HypothesisBatch | None) -> float | None:
        """Return 1 + lower-cased BLEU, or None with fewer than `MIN_HELD_OUT_VERSES` references."""
        references = self.seed.get_texts(batch.spans) if batch else []
        if not batch or sum(map(bool, references)) < MIN_HELD_OUT_VERSES:
            return None
        pairs = [
            [
                " ".join(self.tokeniser.split_lowercase(text))
                for text in (hypothesis.text, reference)
            ]
            for hypothesis, reference in zip(batch.hypotheses, references, strict=True)
            if reference
        ]
        hypothesis_texts, reference_texts = zip(*pairs, strict=True)
        # Adding 1 gives equal weights to runs that all score 0.
        return (
            1
            + BLEU(tokenize="none", force=True)
            .corpus_score(hypothesis_texts, [reference_texts])
            .score
        )

    def compute_source_weights(self, system: SystemOutputs) -> dict[str, float]:
        """Return weights that sum to 1. A source with no held-out score gets the median score."""
        scores = [self.compute_bleu(system.held_out.get(source)) for source in system.by_source]
        median_score = np.median([score for score in scores if score] or [1.0])
        weights = np.array([score or median_score for score in scores]) ** SOURCE_WEIGHT_EXPONENT
        return dict(zip(system.by_source, (weights / weights.sum()).tolist(), strict=True))

    def compute_run_weights(
        self, systems: Sequence[SystemOutputs], source_weights: Sequence[Mapping[str, float]]
    ) -> list[float]:
        """Weight each run by the BLEU of its consensus, since its sources' errors correlate.

        A run with no held-out verses is weighted relative to the system that has evidence, if any.
        """
        if len(systems) == 1:
            return [1.0]
        scores = [
            self.compute_bleu(self._merge_sources(system.held_out, weights))
            for system, weights in zip(systems, source_weights, strict=True)
        ]
        best_score = max(filter(None, scores), default=1.0)
        run_weights = [
            (score / best_score) ** RUN_WEIGHT_EXPONENT
            if score
            else 1.0
            if system.is_trusted
            else DEFAULT_RUN_WEIGHT
            for system, score in zip(systems, scores, strict=True)
        ]
        for draft_system, draft_weight in zip(systems, run_weights.copy(), strict=True):
            for index, system in enumerate(systems):
                if draft_system.evidence and system is not draft_system and not scores[index]:
                    run_weights[index] = draft_weight * estimate_relative_weight(
                        self._merge_sources(system.by_source, source_weights[index]),
                        draft_system.evidence,
                        self.seed.texts,
                        self.tokeniser,
                    )
        return run_weights

    def _merge_sources(
        self, batches: Mapping[str, HypothesisBatch], weights: Mapping[str, float]
    ) -> HypothesisBatch:
        weighted_batches = [
            WeightedBatch(weights[source], batch)
            for source, batch in batches.items()
            if source in weights
        ]
        return compute_consensus(weighted_batches, self.tokeniser, 1)
