"""Target n-gram counts for the next word: in the seed, and earlier in the hypothesis."""

from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding.batch import BeamState, VerseBatch
from verseweave.draft.decoding.slots import SLOT_COUNT
from verseweave.draft.model.target import UNKNOWN
from verseweave.jit import kernel

MAX_HISTORY = 4
"""The longest history that is matched, in words."""

_UINT64 = np.uint64


class NgramCounts(NamedTuple):
    """Seed counts of each word after a hypothesis's last n words, as [n - 1, hypothesis, slot]."""

    raw_counts: np.ndarray
    ridge_counts: np.ndarray
    """Weighted by each seed verse's ridge regression coefficient."""
    neighbour_counts: np.ndarray
    """Weighted by each seed verse's nearest-neighbour weight."""
    history_counts: np.ndarray
    """[n - 1, hypothesis]: the seed count of the n-word history."""


def count_continuations(batch: VerseBatch, beam: BeamState) -> NgramCounts:
    """Count each hypothesis's continuations in the seed. Singletons also count as `UNKNOWN`."""
    counts = np.empty((3, MAX_HISTORY, len(beam), SLOT_COUNT), np.float32)
    history_counts = np.zeros((MAX_HISTORY, len(beam)), np.float32)
    target = batch.target
    _fill_continuation_counts(
        verses=beam.verse_indices,
        word_ids=beam.word_ids,
        word_to_slot=batch.word_to_slot,
        masked_verses=batch.masked_verses,
        ridge_weights=batch.ridge_weights,
        neighbour_weights=batch.neighbour_weights,
        tokens=target.tokens,
        frequency=target.frequencies,
        successors=target.successors,
        successor_offsets=target.successor_offsets,
        bigram_sums=batch.bigram_sums,
        is_summed=batch.is_bigram_summed,
        sums=np.empty((MAX_HISTORY, SLOT_COUNT + 1, 4), np.float32),
        counts=counts,
        history_counts=history_counts,
    )
    return NgramCounts(counts[0], counts[1], counts[2], history_counts)


def count_repeats(beam: BeamState) -> np.ndarray:
    """Return [n, hypothesis, slot]: how often the slot already follows the last n words."""
    counts = np.zeros((MAX_HISTORY, len(beam), SLOT_COUNT), np.float32)
    _fill_repeat_counts(beam.slots, counts)
    return counts


@kernel
def _find_history(
    tokens: np.ndarray, successors: np.ndarray, start: int, stop: int, word_id: int
) -> int:
    """Return the first of `successors[start:stop]` whose second last word is `word_id` or more."""
    while start < stop:
        middle = (start + stop) // 2
        if tokens[successors[middle, 2] - 2] < word_id:
            start = middle + 1
        else:
            stop = middle
    return start


@kernel
def _fill_continuation_counts(
    verses: np.ndarray,
    word_ids: np.ndarray,
    word_to_slot: np.ndarray,
    masked_verses: np.ndarray,
    ridge_weights: np.ndarray,
    neighbour_weights: np.ndarray,
    tokens: np.ndarray,
    frequency: np.ndarray,
    successors: np.ndarray,
    successor_offsets: np.ndarray,
    bigram_sums: np.ndarray,
    is_summed: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    history_counts: np.ndarray,
) -> None:
    """Fill `counts` and `history_counts`.

    `sums` is a scratch buffer. Its row 0 collects the words with no slot, which avoids a branch.
    """
    prefix_length = word_ids.shape[1]
    for hypothesis in range(len(verses)):
        verse, last_word_id = verses[hypothesis], word_ids[hypothesis, prefix_length - 1]
        sums.fill(0)
        start, stop = successor_offsets[last_word_id], successor_offsets[last_word_id + 1]
        last_slot = word_to_slot[verse, last_word_id]
        is_cached = last_slot >= 0 and is_summed[verse, last_slot]
        if is_cached:
            # Only the successors with the same two-word history remain to be counted.
            previous_word_id = word_ids[hypothesis, max(prefix_length - 2, 0)]
            start = _find_history(tokens, successors, start, stop, previous_word_id)
            stop = _find_history(tokens, successors, start, stop, previous_word_id + 1)
        for successor in range(_UINT64(start), _UINT64(stop)):
            word_id, seed_verse = _UINT64(successors[successor, 0]), successors[successor, 1]
            if masked_verses[verse, 0] <= seed_verse < masked_verses[verse, 1]:
                continue
            seed_position, row = successors[successor, 2], _UINT64(word_to_slot[verse, word_id] + 1)
            ridge_weight, neighbour_weight = (
                ridge_weights[verse, _UINT64(seed_verse)],
                neighbour_weights[verse, _UINT64(seed_verse)],
            )
            is_singleton = np.float32(frequency[word_id] == 1)
            for history_index in range(min(len(history_counts), prefix_length)):
                if (
                    history_index
                    and tokens[seed_position - 1 - history_index]
                    != word_ids[hypothesis, prefix_length - 1 - history_index]
                ):
                    break
                sums[history_index, row, 0] += np.float32(1)
                sums[history_index, row, 1] += ridge_weight
                sums[history_index, row, 2] += neighbour_weight
                sums[history_index, row, 3] += is_singleton
        if last_slot >= 0:
            source, destination = sums[0], bigram_sums[verse, last_slot]
            if is_cached:
                source, destination = destination, source
            for slot in range(source.shape[0]):
                for column in range(source.shape[1]):
                    destination[slot, column] = source[slot, column]
            is_summed[verse, last_slot] = True
        for history_index in range(len(history_counts)):
            for count_type in range(len(counts)):
                for slot in range(counts.shape[3]):
                    counts[count_type, history_index, hypothesis, slot] = sums[
                        history_index, slot + 1, count_type
                    ]
            total = singleton_count = np.float32(0)
            for slot in range(sums.shape[1]):
                total += sums[history_index, slot, 0]
                singleton_count += sums[history_index, slot, 3]
            (
                history_counts[history_index, hypothesis],
                counts[0, history_index, hypothesis, UNKNOWN],
            ) = total, singleton_count


@kernel
def _fill_repeat_counts(slots: np.ndarray, counts: np.ndarray) -> None:
    prefix_length = slots.shape[1]
    for hypothesis in range(len(slots)):
        for step in range(1, prefix_length):
            for history_index in range(min(len(counts), step + 1)):
                if (
                    history_index
                    and slots[hypothesis, step - history_index]
                    != slots[hypothesis, prefix_length - history_index]
                ):
                    break
                counts[history_index, hypothesis, slots[hypothesis, step]] += 1
