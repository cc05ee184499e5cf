"""Attention over source positions, and coverage, for each beam hypothesis.

Attention here is not learned. It is the forward pass of a hidden Markov alignment model (Vogel et
al. 1996) for each source, with covered positions down-weighted.
"""

from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding.batch import BeamState, VerseBatch
from verseweave.draft.model.target import END, UNKNOWN
from verseweave.jit import kernel

NULL_ALIGNMENT_WEIGHT = 6e-3
"""The weight of aligning a target word to no source word, which leaves the alignment unchanged."""

OOV_MATCH_WEIGHT = 0.03
"""The emission weight of a rare target word from an out-of-vocabulary (OOV) source word."""

_AVERAGING_RATES = np.array([1.0, 0.3, 0.08], np.float32)
"""Those of `BeamState.recent_likelihoods`."""

NEXT_HEAD, PRIOR_HEAD, UNCOVERED_HEAD, PREVIOUS_HEAD, FIRST_UNCOVERED_HEAD = range(5)
"""The attention heads, each a weighting of the source positions.

In order: the alignment prior times the uncovered fraction; the prior alone; the uncovered fraction
alone; the alignment of the previous word; the earliest uncovered positions.
"""

_FLOAT32 = np.float32
_UINT64 = np.uint64


class AttentionState(NamedTuple):
    """Attention weights and coverage summaries. Arrays are [hypothesis] unless noted."""

    attention_weights: np.ndarray
    """[hypothesis, head, position], scaled by the source weights."""
    source_summaries: np.ndarray
    """[hypothesis, source, 3]: each source's own `covered_fraction`, `skipped_count` and
    `next_oov_weight`."""
    relative_position: np.ndarray
    """The expected relative source position of the previous word, from 0 to 1."""
    covered_fraction: np.ndarray
    """The fraction of the source tokens that has been translated."""
    uncovered_count: np.ndarray
    """The expected number of target words from the uncovered source tokens."""
    skipped_count: np.ndarray
    """The part of `uncovered_count` that lies before the previous word's source position."""
    next_oov_weight: np.ndarray
    """The OOV weight of the source tokens under `NEXT_HEAD`."""


def initialise_beam(batch: VerseBatch) -> BeamState:
    """Return a beam with one empty hypothesis for each verse of `batch`."""
    verses = np.arange(len(batch))
    alignment = np.zeros_like(batch.fertility)
    alignment[verses[:, None], batch.source_starts[:, :-1]] = 1
    start_tokens = np.full((len(batch), 1), END, np.int32)
    beam = BeamState(
        verse_indices=verses,
        slots=start_tokens,
        word_ids=start_tokens,
        word_factors=np.full((len(batch), 2, len(batch.word_factors)), END, np.int32),
        alignment=alignment,
        alignment_prior=np.zeros_like(alignment),
        coverage=np.zeros_like(alignment),
        recent_likelihoods=np.zeros((*batch.source_weights.shape, len(_AVERAGING_RATES)), _FLOAT32),
        letter_counts=np.zeros(len(batch), _FLOAT32),
    )
    _compute_alignment_prior(
        verses=beam.verse_indices,
        alignment=beam.alignment,
        source_starts=batch.source_starts,
        jump_weights=batch.jump_weights,
        alignment_prior=beam.alignment_prior,
    )
    return beam


def extend_beam(
    batch: VerseBatch, beam: BeamState, parents: np.ndarray, slots: np.ndarray, word_ids: np.ndarray
) -> BeamState:
    """Append one word to each hypothesis in `parents`, and update its alignment and coverage."""
    parent_beam = beam.select_hypotheses(parents)
    is_rare = (batch.slot_statistics.frequency[parent_beam.verse_indices, slots] < 1e-3) & (
        slots != UNKNOWN
    )
    oov_match_weight = (OOV_MATCH_WEIGHT * (is_rare & batch.target.is_word[word_ids])).astype(
        _FLOAT32
    )
    source_likelihoods = np.zeros(parent_beam.recent_likelihoods.shape[:2], _FLOAT32)
    _update_alignment(
        verses=parent_beam.verse_indices,
        slots=slots.astype(np.int64),
        oov_match_weight=oov_match_weight,
        null_weight=NULL_ALIGNMENT_WEIGHT,
        source_starts=batch.source_starts,
        translation_weights=batch.translation_weights,
        fertility=batch.fertility,
        oov_weights=batch.oov_weights,
        alignment_prior=parent_beam.alignment_prior,
        alignment=parent_beam.alignment,
        coverage=parent_beam.coverage,
        source_likelihoods=source_likelihoods,
    )
    _compute_alignment_prior(
        verses=parent_beam.verse_indices,
        alignment=parent_beam.alignment,
        source_starts=batch.source_starts,
        jump_weights=batch.jump_weights,
        alignment_prior=parent_beam.alignment_prior,
    )
    log_likelihoods = np.log(source_likelihoods + _FLOAT32(0.01))
    source_weights = batch.source_weights[parent_beam.verse_indices]
    log_likelihoods -= (log_likelihoods * source_weights).sum(1, keepdims=True)
    seed_factors, slot_factors = (
        batch.seed_model.word_factors[word_ids],
        batch.word_factors[:, parent_beam.verse_indices, slots].T,
    )
    word_factors = np.where((word_ids == UNKNOWN)[:, None], slot_factors, seed_factors)
    return BeamState(
        verse_indices=parent_beam.verse_indices,
        slots=np.column_stack([parent_beam.slots, slots.astype(np.int32)]),
        word_ids=np.column_stack([parent_beam.word_ids, word_ids.astype(np.int32)]),
        word_factors=np.stack([word_factors, parent_beam.word_factors[:, 0]], axis=1),
        alignment=parent_beam.alignment,
        alignment_prior=parent_beam.alignment_prior,
        coverage=parent_beam.coverage,
        recent_likelihoods=parent_beam.recent_likelihoods
        + _AVERAGING_RATES * (log_likelihoods[:, :, None] - parent_beam.recent_likelihoods),
        letter_counts=parent_beam.letter_counts
        + batch.slot_statistics.letter_count[parent_beam.verse_indices, slots],
    )


def compute_attention(batch: VerseBatch, beam: BeamState) -> AttentionState:
    """Compute the attention heads and coverage summaries for the next decoding step."""
    attention_weights = np.zeros((len(beam), 5, beam.alignment.shape[1]), _FLOAT32)
    summary = np.zeros((5, len(beam)), _FLOAT32)
    source_summaries = np.empty((len(beam), batch.source_weights.shape[1], 3), _FLOAT32)
    _fill_attention(
        verses=beam.verse_indices,
        alignment=beam.alignment,
        alignment_prior=beam.alignment_prior,
        coverage=beam.coverage,
        source_starts=batch.source_starts,
        weights=batch.source_weights,
        fertility=batch.fertility,
        relative_positions=batch.relative_positions,
        oov_weights=batch.oov_weights,
        attention_weights=attention_weights,
        summary=summary,
        source_summaries=source_summaries,
    )
    return AttentionState._make([attention_weights, source_summaries, *summary])


@kernel
def _compute_alignment_prior(
    verses: np.ndarray,
    alignment: np.ndarray,
    source_starts: np.ndarray,
    jump_weights: np.ndarray,
    alignment_prior: np.ndarray,
) -> None:
    """Fill `alignment_prior` with the normalised convolution of `alignment` and `jump_weights`."""
    centre = jump_weights.shape[1] // 2
    for hypothesis in range(len(verses)):
        for source in range(len(jump_weights)):
            start, end = (
                source_starts[verses[hypothesis], source],
                source_starts[verses[hypothesis], source + 1],
            )
            for position in range(_UINT64(start), _UINT64(end)):
                alignment_prior[hypothesis, position] = 0
            for previous_position in range(start, end):
                weight = alignment[hypothesis, previous_position]
                if weight > 2e-3:
                    offset = _UINT64(centre + start + 1 - previous_position)
                    for index in range(_UINT64(end - start - 1)):
                        alignment_prior[hypothesis, _UINT64(start + 1) + index] += (
                            weight * jump_weights[source, offset + index]
                        )
            total = _FLOAT32(1e-9)
            for position in range(_UINT64(start), _UINT64(end)):
                total += alignment_prior[hypothesis, position]
            for position in range(_UINT64(start), _UINT64(end)):
                alignment_prior[hypothesis, position] /= total


@kernel
def _update_alignment(
    verses: np.ndarray,
    slots: np.ndarray,
    oov_match_weight: np.ndarray,
    null_weight: float,
    source_starts: np.ndarray,
    translation_weights: np.ndarray,
    fertility: np.ndarray,
    oov_weights: np.ndarray,
    alignment_prior: np.ndarray,
    alignment: np.ndarray,
    coverage: np.ndarray,
    source_likelihoods: np.ndarray,
) -> None:
    """Update `alignment` and `coverage` by Bayes' rule, given the emitted `slots`.

    Overwrites `alignment_prior`, and fills `source_likelihoods[hypothesis, source]`.
    """
    for hypothesis in range(len(verses)):
        verse, slot = verses[hypothesis], slots[hypothesis]
        for position in range(alignment_prior.shape[1]):
            emission_weight = (
                translation_weights[verse, slot, position]
                + oov_match_weight[hypothesis] * oov_weights[verse, position]
            )
            alignment_prior[hypothesis, position] *= emission_weight * max(
                _FLOAT32(1) - coverage[hypothesis, position], _FLOAT32(0.1)
            )
        for source in range(source_starts.shape[1] - 1):
            start, end = (
                _UINT64(source_starts[verse, source]),
                _UINT64(source_starts[verse, source + 1]),
            )
            total = _FLOAT32(0)
            for position in range(start, end):
                total += alignment_prior[hypothesis, position]
            source_likelihoods[hypothesis, source] = total
            scale = _FLOAT32(1 / (total + null_weight))
            null_posterior = _FLOAT32(null_weight * scale)
            for position in range(start, end):
                posterior = alignment_prior[hypothesis, position] * scale
                alignment[hypothesis, position] = (
                    alignment[hypothesis, position] * null_posterior + posterior + _FLOAT32(1e-12)
                )
                coverage[hypothesis, position] += posterior / max(
                    fertility[verse, position], _FLOAT32(0.6)
                )


@kernel
def _fill_attention(
    verses: np.ndarray,
    alignment: np.ndarray,
    alignment_prior: np.ndarray,
    coverage: np.ndarray,
    source_starts: np.ndarray,
    weights: np.ndarray,
    fertility: np.ndarray,
    relative_positions: np.ndarray,
    oov_weights: np.ndarray,
    attention_weights: np.ndarray,
    summary: np.ndarray,
    source_summaries: np.ndarray,
) -> None:
    """Fill the last three arguments. `summary` has the last five fields of `AttentionState`."""
    for hypothesis in range(len(verses)):
        verse = verses[hypothesis]
        for source in range(weights.shape[1]):
            start, end = (
                _UINT64(source_starts[verse, source]),
                _UINT64(source_starts[verse, source + 1]),
            )
            weight = weights[verse, source]
            decayed_weight, total, relative_position = weight, _FLOAT32(1e-6), _FLOAT32(0)
            total_mass, uncovered_mass, uncovered_count = _FLOAT32(1e-6), _FLOAT32(0), _FLOAT32(0)
            skipped_count, oov_mass = _FLOAT32(0), _FLOAT32(0)
            for position in range(start, end):
                uncovered_fraction, token_fertility = (
                    max(_FLOAT32(1) - coverage[hypothesis, position], _FLOAT32(0.03)),
                    fertility[verse, position],
                )
                token_mass = min(token_fertility, _FLOAT32(1))
                attention_weights[hypothesis, NEXT_HEAD, position] = (
                    alignment_prior[hypothesis, position] * uncovered_fraction
                )
                attention_weights[hypothesis, PRIOR_HEAD, position] = (
                    weight * alignment_prior[hypothesis, position]
                )
                attention_weights[hypothesis, UNCOVERED_HEAD, position] = (
                    weight * uncovered_fraction
                )
                attention_weights[hypothesis, PREVIOUS_HEAD, position] = (
                    weight * alignment[hypothesis, position]
                )
                attention_weights[hypothesis, FIRST_UNCOVERED_HEAD, position] = (
                    decayed_weight * uncovered_fraction
                )
                # The floor keeps the arithmetic out of slow subnormal numbers.
                decayed_weight = max(
                    decayed_weight
                    * (_FLOAT32(1) - _FLOAT32(0.5) * uncovered_fraction * token_mass),
                    _FLOAT32(1e-9),
                )
                total += (
                    alignment_prior[hypothesis, position] * uncovered_fraction * token_fertility
                )
                relative_position += (
                    alignment[hypothesis, position] * relative_positions[verse, position]
                )
                total_mass += token_mass
                uncovered_mass += uncovered_fraction * token_mass
                skipped_count += alignment[hypothesis, position] * uncovered_count
                oov_mass += (
                    alignment_prior[hypothesis, position]
                    * uncovered_fraction
                    * oov_weights[verse, position]
                )
                uncovered_count += uncovered_fraction * token_fertility
            for position in range(start, end):
                attention_weights[hypothesis, NEXT_HEAD, position] *= weight / total
            summary[0, hypothesis] += weight * relative_position
            summary[1, hypothesis] += weight * (1 - uncovered_mass / total_mass)
            summary[2, hypothesis] += weight * uncovered_count
            summary[3, hypothesis] += weight * skipped_count
            summary[4, hypothesis] += weight * oov_mass / total
            source_summaries[hypothesis, source, 0] = 1 - uncovered_mass / total_mass
            source_summaries[hypothesis, source, 1] = skipped_count
            source_summaries[hypothesis, source, 2] = oov_mass / total
