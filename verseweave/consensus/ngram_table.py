"""The expected counts of word and character n-grams in one verse's unknown reference.

A sequence is an array of token ids that starts and ends with `BOUNDARY_ID`. As in chrF, character
n-grams run across token boundaries.
"""

from typing import NamedTuple

import numpy as np

from verseweave.jit import kernel

BOUNDARY_ID = 0
WORD_ORDER, CHARACTER_ORDER = 4, 6
ORDER_COUNT = WORD_ORDER + CHARACTER_ORDER
"""Arrays by order have the word orders, then the character orders."""

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORD_SEED, _CHARACTER_SEED = np.uint64(0x243F6A8885A308D3), np.uint64(0x13198A2E03707344)


class Spellings(NamedTuple):
    """The code points of token `i` are `letters[offsets[i] : offsets[i + 1]]`."""

    letters: np.ndarray
    offsets: np.ndarray


class NgramTable(NamedTuple):
    """An open-addressing hash table. Its size is a power of two."""

    keys: np.ndarray
    expected_counts: np.ndarray
    used_counts: np.ndarray
    """Each n-gram's count in the sequence that is being scored."""


def encode_spellings(tokens: list[str]) -> Spellings:
    letters = np.frombuffer("".join(tokens).encode("utf-32-le", "replace"), np.uint32)
    return Spellings(letters.copy(), np.cumsum([0, *map(len, tokens)]))


def create_table(ngram_count: int) -> NgramTable:
    """Return an empty table for up to `ngram_count` different n-grams."""
    size = 1 << (ngram_count + ngram_count // 8).bit_length()
    return NgramTable(
        np.zeros(size, np.uint64), np.zeros(size, np.float32), np.zeros(size, np.int16)
    )


@kernel
def extend_key(key: np.uint64, value: int) -> np.uint64:
    """Return the hash of a sequence, given `key`, that of the sequence without `value`."""
    return ((key ^ (key >> np.uint64(31))) + np.uint64(value)) * _MULTIPLIER


@kernel
def find_index(keys: np.ndarray, key: np.uint64) -> int:
    """Return the index of `key` in a hash table, or of the empty cell where it belongs."""
    mask = np.uint64(len(keys) - 1)
    index = (key >> np.uint64(36)) & mask
    while keys[index] != key and keys[index] != 0:
        index = (index + np.uint64(1)) & mask
    return index  # type: ignore[return-value]


@kernel
def get_bigram_count(table: NgramTable, left: int, right: int) -> float:
    key = extend_key(extend_key(_WORD_SEED, right), left)
    return table.expected_counts[find_index(table.keys, key)]


@kernel
def _visit_ngram(
    table: NgramTable, key: np.uint64, order: int, weight: float, matches: np.ndarray
) -> bool:
    """Add `weight` to the expected count, or if `matches` is not empty, to the used count.

    In the second case `weight` is 1 or -1, and `matches[order]` changes by the probability that the
    reference has the n-gram that often. Return whether the table has the n-gram.
    """
    index = find_index(table.keys, key)
    if len(matches) == 0:
        table.keys[index] = key
        table.expected_counts[index] += weight
    elif table.keys[index] == 0:
        return False
    else:
        previous_count = table.used_counts[index] - (weight < 0)
        table.used_counts[index] += np.int16(weight)
        expected_count = table.expected_counts[index]
        # A ramp that is wider for a larger count approximates the tail of its distribution.
        width = np.float32(1) + np.float32(0.35) * min(expected_count, np.float32(8))
        tail = (expected_count - previous_count - np.float32(0.5)) / width + np.float32(0.5)
        matches[order] += weight * min(max(tail, 0), expected_count / (previous_count + 1), 1)
    return True


@kernel
def visit_ngrams(
    table: NgramTable,
    spellings: Spellings,
    tokens: np.ndarray,
    position: int,
    weight: float,
    matches: np.ndarray,
) -> None:
    """Apply `_visit_ngram` to the n-grams that end in `tokens[position]`.

    A token with no letters, such as a boundary or an unknown word, ends every character n-gram.
    """
    key = _WORD_SEED
    for order in range(min(WORD_ORDER, position + 1)):
        key = extend_key(key, tokens[position - order])
        if not _visit_ngram(table, key, order, weight, matches):
            break
    letters, offsets = spellings
    for last_letter in range(offsets[tokens[position]], offsets[tokens[position] + 1]):
        key, letter, token_position = _CHARACTER_SEED, last_letter, position
        for order in range(WORD_ORDER, ORDER_COUNT):
            if letter < offsets[tokens[token_position]]:
                if token_position == 0:
                    break
                token_position -= 1
                letter = offsets[tokens[token_position] + 1] - 1
                if letter < offsets[tokens[token_position]]:
                    break
            key = extend_key(key, letters[letter])
            if not _visit_ngram(table, key, order, weight, matches):
                break
            letter -= 1


@kernel
def add_expectations(
    table: NgramTable,
    spellings: Spellings,
    tokens: np.ndarray,
    candidates: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Count each of `candidates[i]` with `weights[i]`, as if it stood in place of `tokens[i]`.

    `tokens` is any number of sequences, concatenated. Counting a sample's alternatives with their
    probabilities gives the same expectation as counting its tokens, with less variance.
    """
    no_matches, start = np.zeros(0, np.float32), 0
    for position in range(1, len(tokens)):
        token = tokens[position]
        if position > start:
            for index in range(candidates.shape[1]):
                if weights[position, index] > 0:
                    tokens[position] = candidates[position, index]
                    visit_ngrams(
                        table,
                        spellings,
                        tokens[start:],
                        position - start,
                        weights[position, index],
                        no_matches,
                    )
            tokens[position] = token
            if token == BOUNDARY_ID:
                start = position + 1


@kernel
def add_token_counts(table: NgramTable, spellings: Spellings, counts: np.ndarray) -> None:
    """Count the n-grams inside each token id `counts[id]` times, with no context."""
    no_matches, tokens = np.zeros(0, np.float32), np.empty(1, np.int64)
    for token in range(len(counts)):
        if counts[token] > 0:
            tokens[0] = token
            visit_ngrams(table, spellings, tokens, len(tokens) - 1, counts[token], no_matches)
