"""Groups weighted hypotheses by verse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from verseweave.catalog.runs import HypothesisBatch
from verseweave.consensus.evidence import EvidenceBySpan, VerseEvidence
from verseweave.literals.detection import NumberSyntax, find_literals
from verseweave.literals.protection import Signature, compute_signature
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.verses import Spans


class WeightedBatch(NamedTuple):
    weight: float
    batch: HypothesisBatch
    evidence: EvidenceBySpan | None = None
    """The samples of the drafter that wrote `batch`."""


class WeightedHypothesis(NamedTuple):
    weight: float
    hypothesis: Hypothesis
    evidence: VerseEvidence | None = None


HypothesisCluster = list[WeightedHypothesis]
"""One verse's hypotheses. The first is the result if no consensus is valid."""


def cluster_hypotheses(
    weighted_batches: Sequence[WeightedBatch],
) -> tuple[Spans, list[HypothesisCluster]]:
    """Return the finest verse spans that the batches have, and a cluster for each span.

    For a bridged span, only the batches that cover the most of its verses contribute.
    """
    output_spans = Spans.union_finest(batch.spans for _, batch, _ in weighted_batches)
    clusters: list[HypothesisCluster] = [[] for _ in range(len(output_spans))]
    best_verse_counts = [0] * len(output_spans)
    span_keys = list(zip(output_spans.keys.tolist(), output_spans.last_keys.tolist(), strict=True))
    for weight, (spans, hypotheses), evidence in sorted(
        weighted_batches, key=lambda weighted_batch: -weighted_batch.weight
    ):
        starts, ends = spans.find_overlap_bounds(output_spans)
        for span_index in np.flatnonzero(ends > starts).tolist():
            start, end = starts[span_index], ends[span_index]
            if (
                spans.keys[start] < output_spans.keys[span_index]
                or spans.last_keys[end - 1] > output_spans.last_keys[span_index]
            ):
                continue
            verse_count = 0
            if output_spans.keys[span_index] < output_spans.last_keys[span_index]:
                verse_count = (spans.last_keys[start:end] - spans.keys[start:end] + 1).sum()
            if verse_count > best_verse_counts[span_index]:
                clusters[span_index], best_verse_counts[span_index] = [], verse_count
            if verse_count == best_verse_counts[span_index]:
                clusters[span_index].append(
                    WeightedHypothesis(
                        weight,
                        _join_hypotheses(hypotheses[start:end]),
                        evidence.get(span_keys[span_index]) if evidence else None,
                    )
                )
    return output_spans, list(map(_select_members, clusters))


def compute_literal_signature(text: str) -> Signature:
    return compute_signature(find_literals(text, NumberSyntax()))


def _select_members(cluster: HypothesisCluster) -> HypothesisCluster:
    """Put a hypothesis with evidence first, so that the consensus must have its literals.

    If there is none, keep the highest-weighted group of hypotheses with equal literals.
    """
    if any(member.evidence for member in cluster):
        return sorted(cluster, key=lambda member: member.evidence is None)
    groups: dict[Signature, HypothesisCluster] = {}
    for member in cluster:
        groups.setdefault(compute_literal_signature(member.hypothesis.text), []).append(member)
    return max(
        groups.values(), key=lambda group: sum(member.weight for member in group), default=[]
    )


def _join_hypotheses(parts: Sequence[Hypothesis]) -> Hypothesis:
    if len(parts) == 1:
        return parts[0]
    confidences = [part.confidence for part in parts if part.confidence is not None]
    carried_words = [word for part in parts for word in part.carried]
    text = " ".join(part.text for part in parts)
    return Hypothesis(parts[0].ref, text, min(confidences, default=None), carried_words)
