"""What a translation model predicts about one verse, for judging other systems' hypotheses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class VerseEvidence:
    """The model's samples of one verse. A slot is an index into `vocabulary`."""

    vocabulary: Sequence[str]
    """[slot]: the lower-cased token. Slot 0 is the boundary, and an unknown word is ""."""
    sample_slots: np.ndarray
    """The samples, concatenated. Each starts and ends with slot 0."""
    alternative_slots: np.ndarray
    """[position, alternative]: the likeliest slots after the same prefix."""
    alternative_weights: np.ndarray
    """[position, alternative]: their probabilities, times the sample's share of the draws."""
    sample_texts: Sequence[str]
    """The samples, cased and spaced, without their unknown words."""
    lexical_counts: np.ndarray
    """[slot]: the token's expected count from the sources' words alone, regardless of order."""
    lexical_weight: float
    """The share of `lexical_counts` in the model's expectation. The samples have the rest."""
    expected_letter_count: float
    """The expected number of characters, without spaces."""
    unknown_fraction: float
    """The fraction of the sources' tokens that the seed cannot translate."""
    forbidden_forms: Sequence[str]
    """The forms of the verse's names that were rejected, or that an approved form replaces."""
    required_forms: Sequence[str] = ()
    """The words of the model's draft that people supplied, such as approved names."""


EvidenceBySpan = Mapping[tuple[int, int], VerseEvidence]
"""Evidence by the first and last verse key of its span."""
