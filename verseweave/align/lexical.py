"""The lexical translation table of both directions, with back-off to stems and a cognate prior."""

import numpy as np

from verseweave.align.grid import AlignmentGrid
from verseweave.align.spelling import compute_lcs_ratio
from verseweave.align.vocabulary import EncodedSide
from verseweave.jit import kernel

Float32 = np.float32

_STEM_PSEUDO_COUNT = Float32(2.5)
"""The weight of each stem type's estimate, in observed links of the word."""
_STEM_SMOOTHING = Float32(2)
_STEM_COUNT_FLOOR = Float32(2e-5)

_BASELINE_LCS_RATIO = Float32(0.4)
_COGNATE_PSEUDO_COUNT = Float32(6)
"""The prior link count of two long words with identical spelling."""
_COGNATE_BOOST = Float32(10)


class LexicalTable:
    """`weights[word_pair]` is (P(target word | source word), P(source word | target word)).

    Both are multiplied by a cognate factor, so they need not sum to 1.
    """

    def __init__(self, source: EncodedSide, target: EncodedSide, grid: AlignmentGrid) -> None:
        self._grid = grid
        self._frequencies = source.frequencies, target.frequencies
        self._stem_frequencies = [
            [
                np.bincount(side.stems[stem_type][side.tokens]).astype(Float32)
                for side in (source, target)
            ]
            for stem_type in range(len(grid.stem_pairs))
        ]
        lcs_ratios = np.empty(len(grid.word_pairs.source), Float32)
        compute_lcs_ratio(
            source.letters,
            target.letters,
            grid.word_pairs.source,
            grid.word_pairs.target,
            lcs_ratios,
        )
        excess_ratios = np.maximum(lcs_ratios - _BASELINE_LCS_RATIO, 0) / (1 - _BASELINE_LCS_RATIO)
        self._cognate_scores = excess_ratios * excess_ratios * excess_ratios
        self.weights = np.empty((len(lcs_ratios), 2), Float32)
        self.weights[:, 0] = self.weights[:, 1] = 0.01 + self._cognate_scores

    def compute_prior_counts(self) -> np.ndarray:
        """Return each word pair's pseudo-count, to which the E-step adds the expected counts."""
        return _COGNATE_PSEUDO_COUNT * self._cognate_scores

    def estimate_weights(self, link_counts: np.ndarray) -> None:
        """Run the M-step on each word pair's expected `link_counts`, with back-off to stems."""
        self.weights.fill(0)
        for stem_pairs, frequencies in zip(
            self._grid.stem_pairs, self._stem_frequencies, strict=True
        ):
            _add_stem_probabilities(
                weights=self.weights,
                link_counts=link_counts,
                stem_pair_ids=stem_pairs.pair_ids,
                source_ids=stem_pairs.source,
                target_ids=stem_pairs.target,
                source_frequencies=frequencies[0],
                target_frequencies=frequencies[1],
            )
        word_pairs, stem_pseudo_count = (
            self._grid.word_pairs,
            _STEM_PSEUDO_COUNT * len(self._grid.stem_pairs),
        )
        _interpolate_counts(
            weights=self.weights,
            link_counts=link_counts,
            cognate_scores=self._cognate_scores,
            stem_pseudo_count=stem_pseudo_count,
            source_ids=word_pairs.source,
            target_ids=word_pairs.target,
            source_frequencies=self._frequencies[0],
            target_frequencies=self._frequencies[1],
        )


@kernel
def _sum_by_group(group_ids: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    totals = np.zeros(group_count, Float32)
    for index in range(len(group_ids)):
        totals[np.uint32(group_ids[index])] += values[index]
    return totals


@kernel
def _add_stem_probabilities(
    weights: np.ndarray,
    link_counts: np.ndarray,
    stem_pair_ids: np.ndarray,
    source_ids: np.ndarray,
    target_ids: np.ndarray,
    source_frequencies: np.ndarray,
    target_frequencies: np.ndarray,
) -> None:
    """Add P(stem | other stem), divided by the stem's frequency, to each word pair's `weights`."""
    stem_link_counts = _sum_by_group(stem_pair_ids, link_counts, len(source_ids))
    source_totals = _sum_by_group(source_ids, stem_link_counts, len(source_frequencies))
    target_totals = _sum_by_group(target_ids, stem_link_counts, len(target_frequencies))
    probabilities = np.zeros((len(source_ids), 2), Float32)
    for pair_id in range(len(source_ids)):
        source_id, target_id, smoothed_count = (
            source_ids[pair_id],
            target_ids[pair_id],
            stem_link_counts[pair_id] + _STEM_COUNT_FLOOR,
        )
        probabilities[pair_id, 0] = smoothed_count / (
            (source_totals[source_id] + _STEM_SMOOTHING) * target_frequencies[target_id]
        )
        probabilities[pair_id, 1] = smoothed_count / (
            (target_totals[target_id] + _STEM_SMOOTHING) * source_frequencies[source_id]
        )
    for pair_id in range(len(link_counts)):
        weights[pair_id, 0] += probabilities[stem_pair_ids[pair_id], 0]
        weights[pair_id, 1] += probabilities[stem_pair_ids[pair_id], 1]


@kernel
def _interpolate_counts(
    weights: np.ndarray,
    link_counts: np.ndarray,
    cognate_scores: np.ndarray,
    stem_pseudo_count: np.float32,
    source_ids: np.ndarray,
    target_ids: np.ndarray,
    source_frequencies: np.ndarray,
    target_frequencies: np.ndarray,
) -> None:
    """Interpolate `link_counts` with the stem estimates in `weights`, and overwrite `weights`."""
    source_totals = _sum_by_group(source_ids, link_counts, len(source_frequencies))
    target_totals = _sum_by_group(target_ids, link_counts, len(target_frequencies))
    for pair_id in range(len(link_counts)):
        source_id, target_id, cognate_factor = (
            source_ids[pair_id],
            target_ids[pair_id],
            Float32(1) + _COGNATE_BOOST * cognate_scores[pair_id],
        )
        forward_count = (
            link_counts[pair_id]
            + _STEM_PSEUDO_COUNT * weights[pair_id, 0] * target_frequencies[target_id]
        )
        backward_count = (
            link_counts[pair_id]
            + _STEM_PSEUDO_COUNT * weights[pair_id, 1] * source_frequencies[source_id]
        )
        weights[pair_id, 0] = (
            cognate_factor * forward_count / (source_totals[source_id] + stem_pseudo_count)
        )
        weights[pair_id, 1] = (
            cognate_factor * backward_count / (target_totals[target_id] + stem_pseudo_count)
        )
