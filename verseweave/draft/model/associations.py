"""The words of a text that are associated with a set of verses, by co-occurrence.

Words are compared by character n-grams, so that the forms of one stem pool their counts whether
the language inflects by prefix or by suffix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from verseweave.align.tokens import encode_tokens
from verseweave.align.vocabulary import encode_strings
from verseweave.text.tokenise import Tokeniser, fold_tokens, is_word

_NGRAM_LETTERS = 5
_MIN_COOCCURRENCE_COUNT = 2
_COUNT_DISCOUNT = 0.8
_PRECISION_WEIGHT = 0.7
_MIN_SCORE = 0.12
_MIN_RELATIVE_SCORE = 0.5
_MAX_NGRAMS = 24


def list_ngrams(word: str) -> list[str]:
    """Return `word` between two spaces, and each of the character n-grams of that string."""
    padded_word = f" {word} "
    starts = range(len(padded_word) - _NGRAM_LETTERS + 1)
    ngrams = (padded_word[start : start + _NGRAM_LETTERS] for start in starts)
    return list(dict.fromkeys([padded_word, *ngrams]))


def build_indicator_matrix(
    rows: Sequence[int] | np.ndarray, columns: Sequence[int] | np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return a matrix with 1 at each (row, column), however often the pair is given."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
    matrix.data[:] = 1
    return matrix


@dataclass(frozen=True, kw_only=True)
class WordIndex:
    """The lower-cased words of one text, with their verses and n-grams."""

    words: list[str]
    ngrams: list[str]
    verse_words: sparse.csr_array
    """[verse, word]: 1 where the verse has the word."""
    word_ngrams: sparse.csr_array
    """[word, n-gram]: 1 where the word has the n-gram. A punctuation mark has none."""

    @classmethod
    def from_texts(cls, texts: Sequence[str], tokeniser: Tokeniser) -> Self:
        surface_forms, tokens, _, starts = encode_tokens(
            pa.array(texts, pa.string()), tokeniser.split_tokens
        )
        words, word_ids = encode_strings(fold_tokens(surface_forms.to_pylist()))
        ngram_lists = [list_ngrams(word) if is_word(word) else [] for word in words]
        ngrams, ngram_ids = encode_strings([ngram for row in ngram_lists for ngram in row])
        return cls(
            words=words,
            ngrams=ngrams,
            verse_words=build_indicator_matrix(
                np.repeat(np.arange(len(texts)), np.diff(starts)),
                word_ids[tokens],
                (len(texts), len(words)),
            ),
            word_ngrams=build_indicator_matrix(
                np.repeat(np.arange(len(words)), list(map(len, ngram_lists))),
                ngram_ids,
                (len(words), len(ngrams)),
            ),
        )

    @property
    def has_verse(self) -> np.ndarray:
        return np.diff(self.verse_words.indptr) > 0

    def score_ngrams(self, verse_sets: sparse.csr_array, scope: np.ndarray) -> sparse.csr_array:
        """Return [set, n-gram]: the F-measure of each set's best predictors, from 0 to 1.

        `verse_sets` is [set, verse]. `scope` masks the verses that could have been in a set.
        """
        verse_ngrams = self.verse_words @ self.word_ngrams
        verse_ngrams.data[:] = 1
        counts = verse_sets @ verse_ngrams
        counts.data *= counts.data >= _MIN_COOCCURRENCE_COUNT
        counts.eliminate_zeros()
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        ngram_counts, set_sizes = scope @ verse_ngrams, verse_sets @ self.has_verse
        chance_counts = set_sizes[rows] * ngram_counts[counts.indices] / max(scope.sum(), 1)
        scores = (counts.data - chance_counts - _COUNT_DISCOUNT) / (
            _PRECISION_WEIGHT * ngram_counts[counts.indices]
            + (1 - _PRECISION_WEIGHT) * set_sizes[rows]
        )
        order = np.flatnonzero(scores > _MIN_SCORE)
        order = order[np.lexsort((-scores[order], rows[order]))]
        rows, columns, scores = rows[order], counts.indices[order], scores[order]
        best_indices = np.searchsorted(rows, rows)
        is_retained = (np.arange(len(rows)) - best_indices < _MAX_NGRAMS) & (
            scores > _MIN_RELATIVE_SCORE * scores[best_indices]
        )
        return sparse.csr_array(
            (scores[is_retained], (rows[is_retained], columns[is_retained])), counts.shape
        )
