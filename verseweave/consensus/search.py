"""Hill-climbing to the token sequence with the best expected BLEU and chrF.

The search starts from the best sequence of a pool, and splices in phrases of the others.
"""

from typing import NamedTuple

import numpy as np

from verseweave.consensus.ngram_table import (
    BOUNDARY_ID,
    CHARACTER_ORDER,
    ORDER_COUNT,
    WORD_ORDER,
    NgramTable,
    Spellings,
    get_bigram_count,
    visit_ngrams,
)
from verseweave.jit import kernel

_MAX_PHRASE_TOKENS = 6
_MAX_PHRASES = 256
_MAX_SEQUENCE_TOKENS = 1000
"""A longer sequence can be selected, but is not edited."""
_MIN_IMPROVEMENT = 1e-4
_HASH_MULTIPLIER = 0x1E3779B97F4A7C15


class Objective(NamedTuple):
    """The utility is a weighted sum of expected n-gram matches, divided by the sequence's length.

    Character matches are divided by a smooth maximum of its characters and `target_length`, and
    word matches by one of its tokens and `target_token_count`, as precision and brevity penalty do
    in BLEU.
    """

    order_weights: np.ndarray
    token_lengths: np.ndarray
    """[token id]: the length in characters."""
    target_length: float
    target_token_count: float
    length_sharpness: float
    """The exponent of the smooth maximum."""
    min_bigram_count: float
    """A splice may join two tokens only if their bigram's expected count is above this."""
    max_distortion: float
    """A phrase may move by this fraction of the verse from its position in its own sequence."""


@kernel
def _compute_smooth_maximum(ratio: float, sharpness: float) -> float:
    """Return a smooth maximum of `ratio` and 1."""
    return (1 + ratio**sharpness) ** (1 / sharpness)


@kernel
def _compute_utility(
    objective: Objective, matches: np.ndarray, length: float, token_count: int
) -> float:
    """`token_count` includes the two boundaries."""
    word_gain = character_gain = 0.0
    for order in range(WORD_ORDER):
        word_gain += objective.order_weights[order] * matches[order]
    for order in range(WORD_ORDER, ORDER_COUNT):
        character_gain += objective.order_weights[order] * matches[order]
    token_ratio = (token_count - 2) / objective.target_token_count
    sharpness = objective.length_sharpness
    return word_gain / _compute_smooth_maximum(
        token_ratio, sharpness
    ) + character_gain / _compute_smooth_maximum(length / objective.target_length, sharpness)


@kernel
def _measure_length(objective: Objective, tokens: np.ndarray, start: int, stop: int) -> float:
    length = 0.0
    for position in range(start, stop):
        length += objective.token_lengths[tokens[position]]
    return length


@kernel
def _update_matches(
    table: NgramTable,
    spellings: Spellings,
    tokens: np.ndarray,
    start: int,
    stop: int,
    sign: float,
    matches: np.ndarray,
) -> None:
    for position in range(start, stop):
        visit_ngrams(table, spellings, tokens, position, sign, matches)


@kernel
def _find_context_end(spellings: Spellings, tokens: np.ndarray, start: int) -> int:
    """Return the first position whose n-grams do not reach back before `start`."""
    position, letter_count = start, 0
    while position < len(tokens) and (
        position - start < WORD_ORDER - 1 or letter_count < CHARACTER_ORDER - 1
    ):
        letter_count += (
            spellings.offsets[tokens[position] + 1] - spellings.offsets[tokens[position]]
        )
        position += 1
    return position


@kernel
def _list_phrases(
    pool: np.ndarray,
    relative_positions: np.ndarray,
    token: int,
    position: float,
    distance: float,
    phrases: np.ndarray,
) -> int:
    """Fill `phrases` with the distinct phrases of `pool` that follow `token` near `position`.

    A row is (start, stop, hash), and row 0 is the empty phrase. Return the number of rows.
    """
    count = 1
    for anchor in range(len(pool) - 1):
        if pool[anchor] == token and abs(relative_positions[anchor] - position) < distance:
            key = 0
            for last in range(anchor + 1, min(anchor + 1 + _MAX_PHRASE_TOKENS, len(pool))):
                if pool[last] == BOUNDARY_ID or count == len(phrases):
                    break
                key, is_new = (key + pool[last]) * _HASH_MULTIPLIER, True
                for row in range(count):
                    is_new &= phrases[row, 2] != key
                phrases[count, 0], phrases[count, 1], phrases[count, 2] = anchor + 1, last + 1, key
                count += is_new
    return count


@kernel
def _splice_tokens(tokens: np.ndarray, start: int, stop: int, phrase: np.ndarray) -> np.ndarray:
    """Return a copy of `tokens` with `phrase` in place of `tokens[start:stop]`."""
    new_tokens = np.empty(len(tokens) + len(phrase) - (stop - start), np.int64)
    for index in range(len(new_tokens)):
        if index < start:
            new_tokens[index] = tokens[index]
        elif index < start + len(phrase):
            new_tokens[index] = phrase[index - start]
        else:
            new_tokens[index] = tokens[index + len(tokens) - len(new_tokens)]
    return new_tokens


@kernel
def _replace_best_phrase(
    table: NgramTable,
    spellings: Spellings,
    objective: Objective,
    pool: np.ndarray,
    phrases: np.ndarray,
    tokens: np.ndarray,
    start: int,
    matches: np.ndarray,
) -> np.ndarray:
    """Return `tokens` after the best replacement of a span at `start` by one of `phrases`."""
    length = _measure_length(objective, tokens, 0, len(tokens))
    best_utility = _compute_utility(objective, matches, length, len(tokens))
    best_utility *= 1 + _MIN_IMPROVEMENT
    best_edit, removed_stop = np.empty(3, np.int64), start
    best_edit[0] = best_edit[1] = best_edit[2] = start
    trial = np.empty(len(tokens) + _MAX_PHRASE_TOKENS, np.int64)
    for index in range(start):
        trial[index] = tokens[index]
    for stop in range(start, min(start + _MAX_PHRASE_TOKENS + 1, len(tokens))):
        context_end = _find_context_end(spellings, tokens, stop)
        _update_matches(table, spellings, tokens, removed_stop, context_end, -1.0, matches)
        removed_stop = context_end
        remaining_length = length - _measure_length(objective, tokens, start, stop)
        for row in range(len(phrases)):
            first, last = phrases[row, 0], phrases[row, 1]
            left = pool[last - 1] if last > first else tokens[start - 1]
            # A phrase that shares its first or last token with the span is a shorter replacement.
            if stop > start and (left == tokens[stop - 1] or pool[first] == tokens[start]):
                continue
            if left == tokens[stop]:
                continue
            if get_bigram_count(table, left, tokens[stop]) <= objective.min_bigram_count:
                continue
            trial_end = start + last - first + context_end - stop
            for index in range(last - first):
                trial[start + index] = pool[first + index]
            for index in range(context_end - stop):
                trial[trial_end - 1 - index] = tokens[context_end - 1 - index]
            _update_matches(table, spellings, trial, start, trial_end, 1.0, matches)
            utility = _compute_utility(
                objective,
                matches,
                remaining_length + _measure_length(objective, pool, first, last),
                len(tokens) + trial_end - context_end,
            )
            _update_matches(table, spellings, trial, start, trial_end, -1.0, matches)
            if utility > best_utility:
                best_utility = utility
                best_edit[0], best_edit[1], best_edit[2] = stop, first, last
    new_tokens = _splice_tokens(tokens, start, best_edit[0], pool[best_edit[1] : best_edit[2]])
    new_stop = removed_stop + len(new_tokens) - len(tokens)
    _update_matches(table, spellings, new_tokens, start, new_stop, 1.0, matches)
    return new_tokens


@kernel
def search_consensus(
    table: NgramTable,
    spellings: Spellings,
    objective: Objective,
    pool: np.ndarray,
    offsets: np.ndarray,
    max_passes: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the consensus, and its expected matches by order.

    `offsets` divides `pool` into sequences.
    """
    matches, relative_positions = np.zeros(ORDER_COUNT, np.float32), np.empty(len(pool))
    tokens, best_utility = pool[: offsets[1]], -1.0
    for index in range(len(offsets) - 1):
        sequence = pool[offsets[index] : offsets[index + 1]]
        for position in range(len(sequence)):
            relative_positions[offsets[index] + position] = position / len(sequence)
        _update_matches(table, spellings, sequence, 1, len(sequence), 1.0, matches)
        length = _measure_length(objective, sequence, 0, len(sequence))
        utility = _compute_utility(objective, matches, length, len(sequence))
        if utility > best_utility:
            tokens, best_utility = sequence, utility
        _update_matches(table, spellings, sequence, 1, len(sequence), -1.0, matches)
    _update_matches(table, spellings, tokens, 1, len(tokens), 1.0, matches)
    phrases = np.zeros((_MAX_PHRASES, 3), np.int64)
    for _ in range(max_passes * (len(tokens) <= _MAX_SEQUENCE_TOKENS)):
        start = 1
        while start < len(tokens):
            distance = objective.max_distortion + 2 / len(tokens)
            progress = (start - 1) / len(tokens)
            count = _list_phrases(
                pool, relative_positions, tokens[start - 1], progress, distance, phrases
            )
            tokens = _replace_best_phrase(
                table, spellings, objective, pool, phrases[:count], tokens, start, matches
            )
            start += 1
        length = _measure_length(objective, tokens, 0, len(tokens))
        utility = _compute_utility(objective, matches, length, len(tokens))
        if utility < 1.002 * best_utility:
            break
        best_utility = utility
    return tokens, matches
