"""Consensus decoding: builds one hypothesis for each verse from its weighted hypotheses."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import regex

from verseweave.catalog.runs import HypothesisBatch
from verseweave.combine.clusters import (
    HypothesisCluster,
    WeightedBatch,
    cluster_hypotheses,
    compute_literal_signature,
)
from verseweave.combine.encoding import TokenEncoder
from verseweave.combine.search import search_hypotheses, search_with_evidence
from verseweave.consensus.evidence import VerseEvidence
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.verses import NO_SPANS
from verseweave.text.tokenise import LETTER_CLASS, MARK_CLASS, Tokeniser
from verseweave.workers import Workers, map_parallel

_CHUNK_VERSE_COUNT = 100
_DRAFT_TEXT_SHARES = (0.1, 0.8)
"""The share of the drafter's weight that its stored text has, in each attempt at a verse."""


def compute_consensus(
    weighted_batches: Sequence[WeightedBatch], tokeniser: Tokeniser, workers: Workers
) -> HypothesisBatch:
    """Return one hypothesis for each verse that any of `weighted_batches` has."""
    if not weighted_batches:
        return HypothesisBatch(NO_SPANS, [])
    output_spans, clusters = cluster_hypotheses(weighted_batches)

    def decode_chunk(start: int) -> list[Hypothesis]:
        encoder = TokenEncoder(tokeniser)
        return [
            _decode_cluster(cluster, encoder, tokeniser)
            for cluster in clusters[start : start + _CHUNK_VERSE_COUNT]
        ]

    chunks = map_parallel(decode_chunk, range(0, len(clusters), _CHUNK_VERSE_COUNT), workers)
    return HypothesisBatch(output_spans, list(chain.from_iterable(chunks)))


def _decode_cluster(
    cluster: HypothesisCluster, encoder: TokenEncoder, tokeniser: Tokeniser
) -> Hypothesis:
    """Return the consensus, or the first hypothesis if its literals or required forms changed."""
    _, first_hypothesis, evidence = cluster[0]
    if len(cluster) == 1:
        return first_hypothesis
    texts = [member.hypothesis.text for member in cluster]
    weights = np.array([member.weight for member in cluster])
    weights /= weights.sum()
    signature = compute_literal_signature(texts[0])
    if evidence is None:
        forms, agreement = search_hypotheses(encoder, texts, weights)
        hypothesis = _build_hypothesis(cluster, forms, agreement, tokeniser)
        if hypothesis.text and compute_literal_signature(hypothesis.text) == signature:
            return hypothesis
        return first_hypothesis
    for draft_text_share in _DRAFT_TEXT_SHARES:
        forms = search_with_evidence(tokeniser, texts, weights, evidence, draft_text_share)
        hypothesis = _build_hypothesis(cluster, forms, 1.0, tokeniser)
        if (
            hypothesis.text
            and compute_literal_signature(hypothesis.text) == signature
            and _satisfies_constraints(hypothesis.text, texts[0], evidence)
        ):
            return hypothesis
        weights[0] = max(weights[0], weights[1:].sum())
    return first_hypothesis


def _satisfies_constraints(text: str, draft_text: str, evidence: VerseEvidence) -> bool:
    """Return whether `text` has the required forms of `draft_text`, and no new forbidden form."""
    return all(
        _contains_form(text, form) or not _contains_form(draft_text, form)
        for form in evidence.required_forms
    ) and not any(
        _contains_form(text, form) and not _contains_form(draft_text, form)
        for form in evidence.forbidden_forms
    )


def _contains_form(text: str, form: str) -> bool:
    """Return whether `text` has `form` other than as part of a longer word."""
    letter = f"[{LETTER_CLASS}{MARK_CLASS}]"
    pattern = f"(?<!{letter}){regex.escape(form)}(?!{letter})"
    return form in text and regex.search(pattern, text, regex.VERSION1) is not None


def _build_hypothesis(
    cluster: HypothesisCluster, surface_forms: Sequence[str], agreement: float, tokeniser: Tokeniser
) -> Hypothesis:
    """Join `surface_forms`. The confidence is `agreement` times the mean confidence."""
    text = "".join(surface_forms).lstrip()
    weighted_confidences = [
        (weight, hypothesis.confidence)
        for weight, hypothesis, _ in cluster
        if hypothesis.confidence is not None
    ]
    mean_confidence = (
        sum(weight * confidence for weight, confidence in weighted_confidences)
        / sum(weight for weight, _ in weighted_confidences)
        if weighted_confidences
        else 1.0
    )
    carried_words = list(
        dict.fromkeys(
            word for member in cluster for word in member.hypothesis.carried if word in text
        )
    )
    if carried_words:
        words = set(map(str.lstrip, surface_forms))
        carried_words = [
            word for word in carried_words if words.issuperset(tokeniser.split_tokens(word))
        ]
    return Hypothesis(cluster[0].hypothesis.ref, text, agreement * mean_confidence, carried_words)
