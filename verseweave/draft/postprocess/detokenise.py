"""Detokenises a verse's units, and attaches calibrated verse and word confidences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verseweave.draft.model.loanwords import OMISSION_MARK
from verseweave.draft.model.orthography import Orthography
from verseweave.draft.postprocess.confidence import Calibration
from verseweave.draft.postprocess.name_constraints import OutputUnit
from verseweave.schemas.records import Word
from verseweave.text.tokenise import is_word

LOW_CONFIDENCE = 0.5
"""Alternatives are listed for words whose confidence is below this."""

UNATTESTED_ORIGINS = ("built", "borrowed", "proposed")


class TokenHypothesis(NamedTuple):
    """A decoded verse, or one chunk of a long verse, before detokenisation."""

    units: list[OutputUnit]
    quality_features: np.ndarray


@dataclass(frozen=True)
class DraftedVerse:
    """A hypothesis with the seed's casing, spacing and punctuation conventions."""

    text: str
    confidence: float
    """The expected chrF++, from 0 to 1."""
    words: Sequence[Word] = ()
    expected_chrf3: float = 0.0
    """From 0 to 1."""

    @property
    def unattested_words(self) -> tuple[str, ...]:
        """The words that are not from the seed, a dictionary or an approved name."""
        return tuple(word.text for word in self.words if word.origin in UNATTESTED_ORIGINS)


def detokenise_verse(
    orthography: Orthography,
    calibration: Calibration,
    units: Sequence[OutputUnit],
    initial_capital_level: int | None,
    expected_scores: np.ndarray,
) -> DraftedVerse:
    """Join `units`. `expected_scores` is the uncalibrated result of `estimate_scores`."""
    text, tokens, starts = orthography.detokenise_verse(
        [unit.text for unit in units], initial_capital_level
    )
    probabilities = calibration.calibrate_words(
        np.array([unit.confidence for unit in units])
    ).tolist()
    words = [
        Word(
            text=token,
            start=start,
            confidence=round(probability, 3),
            origin=unit.origin,
            alternatives=unit.alternatives if probability < LOW_CONFIDENCE else (),
        )
        for token, start, probability, unit in zip(
            tokens, starts, probabilities, units, strict=True
        )
        if is_word(token) or (token == OMISSION_MARK and unit.origin in UNATTESTED_ORIGINS)
    ]
    biases = calibration.chrf_bias, calibration.chrf3_bias
    expected_chrf, expected_chrf3 = np.add(expected_scores, biases).clip(0.01, 1).tolist()
    return DraftedVerse(text, expected_chrf, words, expected_chrf3)
