"""Phrase features: continuations in the seed where both source and target context match."""

import numpy as np

from verseweave.draft.decoding.attention import NEXT_HEAD, PREVIOUS_HEAD, AttentionState
from verseweave.draft.decoding.batch import BeamState, VerseBatch
from verseweave.draft.decoding.slots import SLOT_COUNT
from verseweave.draft.model.translation_index import TranslationEvidence
from verseweave.jit import kernel

MAX_HISTORY = 3
"""The longest target history that is matched, in words."""


class PhraseTable:
    """A batch's evidence rows, grouped by the target word before the one to be predicted.

    Each row is entered twice. With shift 0 it predicts its aligned seed word, weighted by
    `NEXT_HEAD`. With shift 1 it predicts the seed word after that, weighted by `PREVIOUS_HEAD`.
    """

    def __init__(self, batch: VerseBatch) -> None:
        self._batch = batch
        size = 2 * sum(len(context.evidence.weight) for context in batch.contexts)
        self._starts = np.zeros((len(batch), 2 * SLOT_COUNT + 1), np.int64)
        self._evidence = TranslationEvidence(
            np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.float32)
        )
        offset = 0
        for context, starts in zip(batch.contexts, self._starts, strict=True):
            _group_evidence(
                positions=context.evidence.position,
                seed_positions=context.evidence.seed_position,
                weights=context.evidence.weight,
                tokens=batch.target.tokens,
                word_to_slot=context.word_to_slot,
                offset=offset,
                starts=starts,
                grouped_positions=self._evidence.position,
                grouped_seed_positions=self._evidence.seed_position,
                grouped_weights=self._evidence.weight,
            )
            offset = int(starts[-1])

    def score_continuations(self, beam: BeamState, attention_state: AttentionState) -> np.ndarray:
        """Return [shift * MAX_HISTORY + n - 1, hypothesis, slot]: scores given n words."""
        scores = np.zeros((2 * MAX_HISTORY, len(beam), SLOT_COUNT), np.float32)
        _accumulate_phrase_scores(
            verses=beam.verse_indices,
            slots=beam.slots,
            word_ids=beam.word_ids,
            attention_weights=attention_state.attention_weights,
            starts=self._starts,
            positions=self._evidence.position,
            seed_positions=self._evidence.seed_position,
            weights=self._evidence.weight,
            tokens=self._batch.target.tokens,
            word_to_slot=self._batch.word_to_slot,
            scores=scores,
        )
        return scores


@kernel
def _group_evidence(
    positions: np.ndarray,
    seed_positions: np.ndarray,
    weights: np.ndarray,
    tokens: np.ndarray,
    word_to_slot: np.ndarray,
    offset: int,
    starts: np.ndarray,
    grouped_positions: np.ndarray,
    grouped_seed_positions: np.ndarray,
    grouped_weights: np.ndarray,
) -> None:
    """Counting sort: pass 1 computes the end of each group, and pass 2 fills groups backwards."""
    for is_fill_pass in range(2):
        for row in range(len(weights)):
            for shift in range(2):
                next_position = seed_positions[row] + shift
                previous_slot = word_to_slot[tokens[next_position - 1]]
                if previous_slot < 0 or (shift and previous_slot == 0):
                    continue
                group = 2 * previous_slot + shift
                starts[group] += -1 if is_fill_pass else 1
                if is_fill_pass:
                    grouped_positions[starts[group]] = positions[row]
                    grouped_seed_positions[starts[group]] = next_position
                    grouped_weights[starts[group]] = weights[row]
        if not is_fill_pass:
            for group in range(len(starts)):
                offset += starts[group]
                starts[group] = offset


@kernel
def _accumulate_phrase_scores(
    verses: np.ndarray,
    slots: np.ndarray,
    word_ids: np.ndarray,
    attention_weights: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    seed_positions: np.ndarray,
    weights: np.ndarray,
    tokens: np.ndarray,
    word_to_slot: np.ndarray,
    scores: np.ndarray,
) -> None:
    prefix_length, max_history = word_ids.shape[1], len(scores) // 2
    for hypothesis in range(len(verses)):
        verse = verses[hypothesis]
        for shift in range(2):
            group, head = (
                2 * slots[hypothesis, prefix_length - 1] + shift,
                PREVIOUS_HEAD if shift else NEXT_HEAD,
            )
            for entry in range(starts[verse, group], starts[verse, group + 1]):
                weight = weights[entry] * attention_weights[hypothesis, head, positions[entry]]
                if weight < 2e-6:
                    continue
                seed_position = seed_positions[entry]
                slot = word_to_slot[verse, tokens[seed_position]]
                if slot < 0:
                    continue
                for history_index in range(min(max_history, prefix_length)):
                    if (
                        history_index
                        and tokens[seed_position - 1 - history_index]
                        != word_ids[hypothesis, prefix_length - 1 - history_index]
                    ):
                        break
                    scores[shift * max_history + history_index, hypothesis, slot] += weight
