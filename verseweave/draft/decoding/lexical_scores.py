"""The translation weights of candidate words, summed under the attention heads."""

from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding.attention import (
    FIRST_UNCOVERED_HEAD,
    NEXT_HEAD,
    PREVIOUS_HEAD,
    PRIOR_HEAD,
    UNCOVERED_HEAD,
    AttentionState,
)
from verseweave.draft.decoding.batch import BeamState, VerseBatch
from verseweave.draft.decoding.slots import SLOT_COUNT
from verseweave.jit import kernel

_MIN_ATTENTION = 5e-4
"""Positions with less attention than this are skipped when the shortlist is scored."""

_FLOAT32 = np.float32
_UINT64 = np.uint64


class LexicalScores(NamedTuple):
    """Translation weights summed under each attention head, as [hypothesis, candidate]."""

    next_head: np.ndarray
    prior_head: np.ndarray
    uncovered_head: np.ndarray
    previous_head: np.ndarray
    first_uncovered_head: np.ndarray
    precedes_next: np.ndarray
    """The predecessor weights, summed under `NEXT_HEAD`."""
    precedes_first_uncovered: np.ndarray
    by_source: np.ndarray
    """[hypothesis, source, candidate]: the unweighted score of each source under `NEXT_HEAD`."""


def compute_shortlist_scores(
    batch: VerseBatch, beam: BeamState, attention_state: AttentionState
) -> np.ndarray:
    """Return [hypothesis, slot]: a cheap lexical score of every slot, to select the shortlist."""
    position_weights = (
        attention_state.attention_weights[:, NEXT_HEAD]
        + 0.2 * attention_state.attention_weights[:, FIRST_UNCOVERED_HEAD]
    )
    heuristic_scores = np.zeros((len(beam), SLOT_COUNT), _FLOAT32)
    _accumulate_slot_scores(
        beam.verse_indices, position_weights, *batch.weights_by_position, heuristic_scores
    )
    return heuristic_scores


def compute_lexical_scores(
    batch: VerseBatch, beam: BeamState, attention_state: AttentionState, shortlist: np.ndarray
) -> LexicalScores:
    """Score the slots of `shortlist`, which is [hypothesis, candidate], under each head."""
    head_scores = np.empty((7, *shortlist.shape), _FLOAT32)
    source_scores = np.empty(
        (len(beam), batch.source_weights.shape[1], shortlist.shape[1]), _FLOAT32
    )
    _fill_lexical_scores(
        verses=beam.verse_indices,
        shortlist=shortlist,
        attention_weights=attention_state.attention_weights,
        source_starts=batch.source_starts,
        translation_weights=batch.translation_weights,
        predecessor_weights=batch.predecessor_weights,
        head_scores=head_scores,
        source_scores=source_scores,
    )
    source_scores /= batch.source_weights[beam.verse_indices][:, :, None] + _FLOAT32(1e-20)
    return LexicalScores._make([*head_scores, source_scores])


@kernel
def _accumulate_slot_scores(
    verses: np.ndarray,
    position_weights: np.ndarray,
    top_slots: np.ndarray,
    top_weights: np.ndarray,
    slot_scores: np.ndarray,
) -> None:
    for hypothesis in range(len(verses)):
        verse = verses[hypothesis]
        for position in range(position_weights.shape[1]):
            weight = position_weights[hypothesis, position]
            if weight > _MIN_ATTENTION:
                for index in range(top_slots.shape[2]):
                    slot_scores[hypothesis, top_slots[verse, position, index]] += (
                        weight * top_weights[verse, position, index]
                    )


@kernel
def _fill_lexical_scores(
    verses: np.ndarray,
    shortlist: np.ndarray,
    attention_weights: np.ndarray,
    source_starts: np.ndarray,
    translation_weights: np.ndarray,
    predecessor_weights: np.ndarray,
    head_scores: np.ndarray,
    source_scores: np.ndarray,
) -> None:
    for hypothesis in range(len(verses)):
        verse = verses[hypothesis]
        for candidate in range(shortlist.shape[1]):
            slot = shortlist[hypothesis, candidate]
            next_score = prior_score = uncovered_score = previous_score = first_uncovered_score = (
                precedes_next
            ) = precedes_first_uncovered = _FLOAT32(0)
            for position in range(attention_weights.shape[2]):
                translation_weight, predecessor_weight = (
                    translation_weights[verse, slot, position],
                    predecessor_weights[verse, slot, position],
                )
                next_score += (
                    translation_weight * attention_weights[hypothesis, NEXT_HEAD, position]
                )
                prior_score += (
                    translation_weight * attention_weights[hypothesis, PRIOR_HEAD, position]
                )
                uncovered_score += (
                    translation_weight * attention_weights[hypothesis, UNCOVERED_HEAD, position]
                )
                previous_score += (
                    translation_weight * attention_weights[hypothesis, PREVIOUS_HEAD, position]
                )
                first_uncovered_score += (
                    translation_weight
                    * attention_weights[hypothesis, FIRST_UNCOVERED_HEAD, position]
                )
                precedes_next += (
                    predecessor_weight * attention_weights[hypothesis, NEXT_HEAD, position]
                )
                precedes_first_uncovered += (
                    predecessor_weight
                    * attention_weights[hypothesis, FIRST_UNCOVERED_HEAD, position]
                )
            sums = (
                next_score,
                prior_score,
                uncovered_score,
                previous_score,
                first_uncovered_score,
                precedes_next,
                precedes_first_uncovered,
            )
            for score_index in range(len(sums)):
                head_scores[score_index, hypothesis, candidate] = sums[score_index]
            for source in range(source_scores.shape[1]):
                source_score = _FLOAT32(0)
                for position in range(
                    _UINT64(source_starts[verse, source]), _UINT64(source_starts[verse, source + 1])
                ):
                    source_score += (
                        translation_weights[verse, slot, position]
                        * attention_weights[hypothesis, NEXT_HEAD, position]
                    )
                source_scores[hypothesis, source, candidate] = source_score
