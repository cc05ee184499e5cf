"""The features of a verse's candidate words that are computed once, before decoding."""

from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding.inflection import VariantSlots
from verseweave.draft.model.source_positions import SourceLayout
from verseweave.draft.model.word_shapes import WordShapes


class SlotStatistics(NamedTuple):
    """Features of each slot that do not depend on the hypothesis. Every array is [slot]."""

    expected_count: np.ndarray
    """The word's expected count in the verse: its translation weights, averaged over sources."""
    mean_log_count: np.ndarray
    """The mean over sources of the log expected count, high only if all sources predict it."""
    ridge_count: np.ndarray
    """The word's count as predicted by ridge regression on the seed verses."""
    neighbour_count: np.ndarray
    """The word's weighted count in the nearest-neighbour seed verses."""
    frequency: np.ndarray
    """The word's relative frequency in the seed."""
    relative_position: np.ndarray
    """The mean relative position, from 0 to 1, of the source words that translate to it."""
    direct_count: np.ndarray
    """The expected count before weight is shared between morphological variants."""
    variant_count: np.ndarray
    """The expected count that the word receives as a variant of other words."""
    suffix_odds: np.ndarray
    """The odds of the word's suffix given its source words, relative to the suffix's prior."""
    prefix_odds: np.ndarray
    cognate_count: np.ndarray
    """The expected count that the word gets as the transduction of related sources' words."""
    related_count: np.ndarray
    """The expected count of the other words, each weighted by its similarity to this one."""
    letter_count: np.ndarray
    """The word's length in characters. That of `UNKNOWN` is the mean of the rare words."""
    mean_plausibility: np.ndarray
    min_plausibility: np.ndarray
    """See `WordShapes.plausibility`."""


def compute_slot_statistics(
    layout: SourceLayout,
    translation_weights: np.ndarray,
    ridge_count: np.ndarray,
    neighbour_count: np.ndarray,
    frequency: np.ndarray,
    variants: VariantSlots,
    cognate_count: np.ndarray,
    word_shapes: WordShapes,
    similarities: np.ndarray,
    rare_word_length: float,
) -> SlotStatistics:
    letter_count = np.diff(word_shapes.spellings.offsets).astype(np.float32)
    letter_count[1:][letter_count[1:] == 0] = rare_word_length
    counts_by_source = translation_weights @ layout.membership_matrix
    expected_count = counts_by_source @ layout.weights
    relative_position = (
        translation_weights
        @ (layout.relative_positions * layout.weights[layout.source_indices])
        / (expected_count + 1e-6)
    )
    mean_log_count = np.log(counts_by_source + 0.01) @ layout.weights
    return SlotStatistics(
        expected_count=expected_count,
        mean_log_count=mean_log_count,
        ridge_count=ridge_count,
        neighbour_count=neighbour_count,
        frequency=frequency,
        relative_position=relative_position,
        direct_count=variants.direct_count,
        variant_count=variants.variant_count,
        suffix_odds=variants.suffix_odds,
        prefix_odds=variants.prefix_odds,
        cognate_count=cognate_count,
        related_count=similarities @ expected_count,
        letter_count=letter_count,
        mean_plausibility=word_shapes.plausibility[:, 0],
        min_plausibility=word_shapes.plausibility[:, 1],
    )
