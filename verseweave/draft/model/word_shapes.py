"""What the spelling of a word says about it, whether or not the seed has the word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from verseweave.consensus.ngram_table import Spellings, encode_spellings
from verseweave.draft.model.target import TargetSeed
from verseweave.jit import kernel

_VECTOR_SIZE = 256
_COUNT_TABLE_SIZE = 1 << 18
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class WordShapes(NamedTuple):
    """Each array has a row for each word."""

    spellings: Spellings
    vectors: np.ndarray
    """Hashed letter trigrams, weighted by rarity and normalised. Forms of one stem have a high
    cosine."""
    plausibility: np.ndarray
    """The mean and the minimum log count of its letter 4-grams in the seed's other words."""


class WordShapeModel:
    """Counts of the letter trigrams and 4-grams in the seed's vocabulary."""

    def __init__(self, target: TargetSeed) -> None:
        self._word_ids = target.word_ids
        self._counts = np.zeros((2, _COUNT_TABLE_SIZE), np.float32)
        _count_ngrams(encode_spellings([word.rstrip() for word in target.words]), self._counts)

    def describe_words(self, words: Sequence[str]) -> WordShapes:
        shapes = WordShapes(
            spellings=encode_spellings([word.rstrip() for word in words]),
            vectors=np.zeros((len(words), _VECTOR_SIZE), np.float32),
            plausibility=np.zeros((len(words), 2), np.float32),
        )
        own_counts = np.array([word in self._word_ids for word in words], np.float32)
        _describe_words(self._counts, len(self._word_ids), own_counts, shapes)
        return shapes


@kernel
def _hash_substring(spellings: Spellings, word: int, start: int, stop: int) -> np.int64:
    """Hash letters `start` to `stop` of `word`. One boundary mark lies beyond each end."""
    first, key = spellings.offsets[word], np.uint64(1)
    length = spellings.offsets[word + 1] - first
    for index in range(max(start, -1), min(stop, length + 1)):
        letter = spellings.letters[first + index] if 0 <= index < length else np.uint32(32)
        key = ((key ^ (key >> np.uint64(29))) + np.uint64(letter)) * _MULTIPLIER
    return np.int64(key >> np.uint64(33))


@kernel
def _count_ngrams(spellings: Spellings, counts: np.ndarray) -> None:
    for word in range(len(spellings.offsets) - 1):
        for index in range(spellings.offsets[word + 1] - spellings.offsets[word]):
            for order in range(2):
                key = _hash_substring(spellings, word, index - 1 - order, index + 2)
                counts[order, key & (counts.shape[1] - 1)] += 1


@kernel
def _describe_words(
    counts: np.ndarray,
    word_count: int,
    own_counts: np.ndarray,
    shapes: WordShapes,
) -> None:
    spellings, vectors, plausibility = shapes
    for word in range(len(vectors)):
        length = spellings.offsets[word + 1] - spellings.offsets[word]
        for index in range(length):
            key = _hash_substring(spellings, word, index - 1, index + 2)
            count = counts[0, key & (counts.shape[1] - 1)] - own_counts[word]
            sign = 1 - 2 * (key >> 30)
            vectors[word, key % vectors.shape[1]] += sign * np.log(2 + word_count / (count + 2))
            key = _hash_substring(spellings, word, index - 2, index + 2)
            log_count = np.log(counts[1, key & (counts.shape[1] - 1)] - own_counts[word] + 0.3)
            plausibility[word, 0] += log_count / length
            plausibility[word, 1] = min(plausibility[word, 1], log_count) if index else log_count
        squared_norm = np.float32(1e-6)
        for dimension in range(vectors.shape[1]):
            squared_norm += vectors[word, dimension] ** 2
        scale = 1 / np.sqrt(squared_norm)
        for dimension in range(vectors.shape[1]):
            vectors[word, dimension] *= scale
