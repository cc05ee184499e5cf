"""The back-off contexts by which a source token is looked up in the seed."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verseweave.align.stems import STEM_LENGTH
from verseweave.align.vocabulary import encode_strings
from verseweave.text.tokenise import fold_case

ROOT_LETTERS = 4

(
    TRIGRAM,
    LEFT_BIGRAM,
    RIGHT_BIGRAM,
    WORD,
    STEM,
    ROOT,
    STEM_BIGRAM,
    SUFFIX,
    OUTER_LETTERS,
    PREVIOUS_STEM_LAST_LETTER,
) = range(10)
"""The context types, which are the rows of `SourceVerses.compute_context_keys`.

In order: the word with both adjacent stems, with the previous one and with the next one; the word;
its stem; its root; the previous stem and its own; its last three letters; its first two letters and
its last; the previous stem and its last letter.
"""

INFLECTION_CONTEXTS = np.array([SUFFIX, OUTER_LETTERS, PREVIOUS_STEM_LAST_LETTER])
"""The context types that indicate a word's inflection, independently of its meaning."""

BACKOFF_LEVELS = np.array([0, 1, 1, 2, 3, 4])
"""The back-off level of each of the first six types. A level gets the mass that earlier ones
leave."""

SMOOTHING_COUNTS = np.array([2.5, 3.0, 3.0, 1.5, 0.7, 2.0], np.float32)
"""A context with n occurrences keeps n / (n + smoothing count) of the mass that reaches it."""

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class SourceVerses:
    """One source's verses, concatenated, with an empty token first and after every verse."""

    verses: Sequence[Sequence[str]]
    starts: np.ndarray
    """The position of each verse's first token, then the number of positions."""
    surface_forms: list[str]
    tokens: np.ndarray
    """The index in `surface_forms` of the token at each position."""

    @classmethod
    def from_tokens(cls, verses: Sequence[Sequence[str]]) -> "SourceVerses":
        surface_forms, tokens = encode_strings(
            ["", *(token for verse in verses for token in (*verse, ""))]
        )
        return cls(
            verses, np.cumsum([1, *(len(verse) + 1 for verse in verses)]), surface_forms, tokens
        )

    def compute_context_keys(self) -> np.ndarray:
        """Return [context type, position]: the 64-bit hash of each context."""
        code_points = _encode_code_points([fold_case(word) for word in self.surface_forms])
        word, stem, root, prefix, suffix, last_letter = (
            _hash_rows(substring)[self.tokens]
            for substring in (
                code_points[0],
                code_points[0][:, :STEM_LENGTH],
                code_points[0][:, :ROOT_LETTERS],
                code_points[0][:, :2],
                code_points[1][:, :3],
                code_points[1][:, :1],
            )
        )
        previous_stem = np.roll(stem, 1)
        # A verse's end position must not take its right context from the next verse.
        next_stem = np.where(self.tokens == 0, stem, np.roll(stem, -1))
        left_bigram, right_bigram = (
            _combine_hashes(previous_stem, word),
            _combine_hashes(word, next_stem),
        )
        rows = [
            _combine_hashes(left_bigram, next_stem),
            left_bigram,
            right_bigram,
            word,
            stem,
            root,
            _combine_hashes(previous_stem, stem),
        ]
        keys = np.stack(
            [
                *rows,
                suffix,
                _combine_hashes(prefix, last_letter),
                _combine_hashes(previous_stem, last_letter),
            ]
        )
        return _combine_hashes(keys, np.arange(len(keys), dtype=np.uint64)[:, None])

    @property
    def letter_counts(self) -> np.ndarray:
        """The number of characters in each verse, without spaces."""
        lengths = np.array(list(map(len, self.surface_forms)))[self.tokens]
        return np.diff(lengths.cumsum()[self.starts - 1])

    @property
    def verse_indices(self) -> np.ndarray:
        """The verse index of each position; -1 for the first."""
        lengths = np.diff(self.starts, prepend=0)
        return np.repeat(np.arange(-1, len(self.verses), dtype=np.int32), lengths)


def hash_word(word: str) -> int:
    """Return a hash that, unlike the built-in `hash`, is the same in every process."""
    word_bytes = word.encode(errors="replace")
    return zlib.crc32(word_bytes) << 31 ^ zlib.adler32(word_bytes)


def _encode_code_points(words: Sequence[str]) -> list[np.ndarray]:
    """Return two [word, letter] arrays of code points: in order, and reversed."""
    return [
        np.array(strings, "<U32").view(np.uint32).reshape(len(words), -1)
        for strings in (words, [word[::-1] for word in words])
    ]


def _hash_rows(code_points: np.ndarray) -> np.ndarray:
    return code_points @ np.cumprod(np.full(code_points.shape[1], _HASH_MULTIPLIER))


def _combine_hashes(first_hash: np.ndarray, second_hash: np.ndarray) -> np.ndarray:
    return (
        (first_hash ^ (first_hash >> np.uint64(29))) * _HASH_MULTIPLIER + second_hash
    ) * _HASH_MULTIPLIER
