"""A factored, class-based n-gram model: word order and agreement for unseen word pairs."""

import numpy as np

from verseweave.draft.model.target import END, TargetSeed
from verseweave.draft.model.word_classes import (
    CLUSTER_FACTOR,
    FACTOR_SIZES,
    PREFIX_FACTOR,
    SUFFIX_FACTOR,
    WORD_FACTOR,
)

FOLD_COUNT = 6
"""A seed verse is scored with counts that exclude its fold of the seed."""

_SMOOTHING_COUNT = 10.0
# History values are the last token's four factors, those of the token before it, and the pair of
# their clusters.
_SECOND_LAST_OFFSET, _CLUSTER_BIGRAM = 4, 8
_HISTORY_FACTORS, _PREDICTED_FACTORS = np.array(
    [
        *((WORD_FACTOR, factor) for factor in (SUFFIX_FACTOR, PREFIX_FACTOR, CLUSTER_FACTOR)),
        *((factor, factor) for factor in (SUFFIX_FACTOR, PREFIX_FACTOR, CLUSTER_FACTOR)),
        *((factor, WORD_FACTOR) for factor in (SUFFIX_FACTOR, CLUSTER_FACTOR)),
        *(
            (_SECOND_LAST_OFFSET + factor, factor)
            for factor in (WORD_FACTOR, SUFFIX_FACTOR, CLUSTER_FACTOR)
        ),
        (_CLUSTER_BIGRAM, CLUSTER_FACTOR),
    ]
).T
_TABLE_SIZES = (
    np.array([*FACTOR_SIZES, *FACTOR_SIZES, FACTOR_SIZES[CLUSTER_FACTOR] ** 2])[_HISTORY_FACTORS]
    * FACTOR_SIZES[_PREDICTED_FACTORS]
)
_TABLE_OFFSETS = np.cumsum(_TABLE_SIZES) - _TABLE_SIZES


class ClassNgramModel:
    """One count table for each pair of a history factor and a predicted factor."""

    def __init__(self, target: TargetSeed, factors: np.ndarray) -> None:
        """`factors` is [word, factor], from `WordClasses.build_factor_table`."""
        self._verse_count = target.verse_count
        previous_words, words = target.tokens[:-1], target.tokens[1:]
        second_previous_words = np.where(previous_words == END, END, np.roll(previous_words, 1))
        row_offsets = _compute_row_offsets(
            np.stack([factors[previous_words], factors[second_previous_words]], axis=1)
        )
        cell_indices = (
            row_offsets
            + factors[words][:, _PREDICTED_FACTORS].T
            + self._get_fold_indices(target.verse_indices[1:]) * _TABLE_SIZES.sum()
        )
        counts = np.bincount(cell_indices.ravel(), minlength=(FOLD_COUNT + 1) * _TABLE_SIZES.sum())
        counts = counts.reshape(FOLD_COUNT + 1, -1).astype(np.float32)
        tables = np.split(counts.sum(0) - counts, _TABLE_OFFSETS[1:], axis=1)
        self._log_ratios = np.hstack(
            list(map(_compute_log_ratios, tables, FACTOR_SIZES[_PREDICTED_FACTORS]))
        )

    def _get_fold_indices(self, verse_indices: np.ndarray) -> np.ndarray:
        return verse_indices * FOLD_COUNT // self._verse_count

    def score_candidates(
        self, masked_verses: np.ndarray, history: np.ndarray, factors: np.ndarray
    ) -> np.ndarray:
        """Return [table, hypothesis, candidate]: log P(class | history) / P(class).

        `masked_verses` is [hypothesis, (start, stop)], `history` is [hypothesis, 2, factor] with
        the last token first, and `factors` is [factor, hypothesis, candidate].
        """
        fold = np.where(
            masked_verses[:, 1] > masked_verses[:, 0],
            self._get_fold_indices((masked_verses.sum(1) - 1) // 2),
            FOLD_COUNT,
        )
        row_offsets = _compute_row_offsets(history) + fold * self._log_ratios.shape[1]
        return self._log_ratios.take(row_offsets[:, :, None] + factors[_PREDICTED_FACTORS])


def _compute_row_offsets(history: np.ndarray) -> np.ndarray:
    """Return [table, hypothesis]: the offset of each history's row in the concatenated tables."""
    cluster_bigrams = (
        history[:, 0, CLUSTER_FACTOR] * FACTOR_SIZES[CLUSTER_FACTOR] + history[:, 1, CLUSTER_FACTOR]
    )
    history_values = np.vstack([history.reshape(len(history), -1).T, cluster_bigrams])
    return (
        _TABLE_OFFSETS[:, None]
        + history_values[_HISTORY_FACTORS] * FACTOR_SIZES[_PREDICTED_FACTORS, None]
    )


def _compute_log_ratios(flat_counts: np.ndarray, class_count: int) -> np.ndarray:
    counts = flat_counts.reshape(len(flat_counts), -1, class_count)
    unigram_probabilities = counts.sum(1, keepdims=True) + 0.5
    unigram_probabilities /= unigram_probabilities.sum(2, keepdims=True)
    ratios = (counts / unigram_probabilities + _SMOOTHING_COUNT) / (
        counts.sum(2, keepdims=True) + _SMOOTHING_COUNT
    )
    return np.log(ratios).reshape(flat_counts.shape)
