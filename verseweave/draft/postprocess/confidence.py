"""Reference-free quality estimation, and its calibration on held-out verses."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import CHRF
from scipy.special import expit, logit

from verseweave.draft.decoding.search import SearchResult
from verseweave.draft.decoding.verse_context import VerseContext
from verseweave.draft.model.target import UNKNOWN
from verseweave.draft.postprocess.name_constraints import OutputUnit
from verseweave.text.tokenise import fold_case, is_word

_PRIOR_VERSE_COUNT = 15
_PRIOR_WORD_COUNT = 20
_TYPICAL_SCORE = 0.45
_CHRF = CHRF(word_order=2, lowercase=True)
_CHRF3 = CHRF(beta=3)

QUALITY_FEATURE_COUNT = 19
"""The length of `extract_quality_features`. The quality weights are [feature, metric], with these
features first, then those of `QualityExamples.extract_calibration_features`. The metrics are
lower-cased chrF++ and cased chrF3, from 0 to 1."""


class Calibration(NamedTuple):
    """Corrections, fitted to one target, for confidence estimates pretrained on other languages."""

    word_slope: float = 1.0
    word_bias: float = 0.0
    chrf_bias: float = 0.0
    chrf3_bias: float = 0.0

    def calibrate_words(self, probabilities: np.ndarray) -> np.ndarray:
        """Apply Platt scaling to the words' match `probabilities`."""
        return expit(self.word_slope * _compute_logits(probabilities) + self.word_bias)


class QualityExamples(NamedTuple):
    """Hypotheses that have a reference, as examples for quality estimation."""

    features: np.ndarray
    """[verse, feature]"""
    scores: np.ndarray
    """[verse, metric]"""
    verse_weights: np.ndarray
    """[verse]: proportional to the reference's length, as in a corpus-level score. The sum is 1."""

    @classmethod
    def from_hypotheses(
        cls, features: Sequence[np.ndarray], texts: Sequence[str], references: Sequence[str]
    ) -> "QualityExamples":
        scores = [
            metric.sentence_score(text, [reference]).score / 100
            for text, reference in zip(texts, references, strict=True)
            for metric in (_CHRF, _CHRF3)
        ]
        lengths = np.array([len(reference) for reference in references])
        return cls(
            np.reshape(features, (-1, QUALITY_FEATURE_COUNT)),
            np.reshape(scores, (-1, 2)),
            lengths / max(lengths.sum(), 1),
        )

    def compute_mean_residuals(self, quality_weights: np.ndarray) -> np.ndarray:
        """Return [metric]: the measured score less the uncalibrated estimate."""
        return self.verse_weights @ (self.scores - estimate_scores(self.features, quality_weights))

    def extract_calibration_features(self, quality_weights: np.ndarray) -> np.ndarray:
        """Return [feature, metric]: predictors, from held-out seed verses, of a book's residual.

        Such verses resemble the rest of the seed more than a new book does, so only part of their
        residual transfers. Pretraining learns which part. Few verses give features near 0.
        """
        reliability = len(self.scores) / (len(self.scores) + _PRIOR_VERSE_COUNT)
        residuals = self.compute_mean_residuals(quality_weights)
        mean_scores = self.verse_weights @ self.scores
        return reliability * np.array([np.ones(2), residuals, mean_scores - _TYPICAL_SCORE])

    def estimate_biases(self, quality_weights: np.ndarray) -> np.ndarray:
        """Return [metric]: the expected residual on a new book, given these held-out verses."""
        features = self.extract_calibration_features(quality_weights)
        return (features * quality_weights[QUALITY_FEATURE_COUNT:]).sum(0)


def estimate_scores(features: np.ndarray, quality_weights: np.ndarray) -> np.ndarray:
    """Return [..., metric]: the uncalibrated expected scores of `features`, [..., feature]."""
    return features @ quality_weights[:QUALITY_FEATURE_COUNT]


def extract_quality_features(
    context: VerseContext, result: SearchResult, units: Sequence[OutputUnit]
) -> np.ndarray:
    """Return the features from which `estimate_scores` predicts the hypothesis's scores."""
    seed_token_count = context.word_counts.sum() + 1
    unit_lengths = np.array([len(unit.text) for unit in units])
    position_weights = context.layout.weights[context.layout.source_indices]
    mean_confidence = unit_lengths @ [unit.confidence for unit in units] / unit_lengths.sum()
    return np.array(
        [
            1,
            mean_confidence,
            mean_confidence**2,
            *result.expected_precisions[[0, 1, 3, 6, 9]],
            result.model_confidence,
            np.mean(result.slots == UNKNOWN),
            context.slot_statistics.expected_count[UNKNOWN] / context.expected_length,
            (context.oov_weights > 0.5) @ position_weights / context.expected_length,
            context.retrieval_weights.max_similarity,
            min(len(units) / context.expected_length, 1.2),
            np.log(context.expected_length),
            np.log(unit_lengths.mean()),
            min(unit_lengths.sum() / max(context.expected_letter_count, 1), 1.3),
            # The Good-Turing estimate of the target's OOV rate.
            np.count_nonzero(context.word_counts == 1) / seed_token_count,
            np.log(seed_token_count) / 10,
        ]
    )


def compute_sentence_chrf(text: str, reference: str) -> float:
    """Return lower-cased chrF++, from 0 to 1."""
    return _CHRF.sentence_score(text, [reference]).score / 100


def match_reference_words(words: Sequence[str], reference: Sequence[str]) -> list[bool]:
    """Return whether each word is in `reference`, ignoring case, with counts clipped as in BLEU."""
    remaining_counts, matches = Counter(map(fold_case, reference)), []
    for word in map(fold_case, words):
        matches.append(remaining_counts[word] > 0)
        remaining_counts[word] -= 1
    return matches


def fit_calibration(
    hypotheses: Sequence[Sequence[OutputUnit]],
    references: Sequence[Sequence[str]],
    score_biases: np.ndarray,
) -> Calibration:
    """Fit to held-out verses. `score_biases` is from `QualityExamples.estimate_biases`."""
    word_units = [[unit for unit in units if is_word(unit.text)] for units in hypotheses]
    labels = [
        is_match
        for units, reference in zip(word_units, references, strict=True)
        for is_match in match_reference_words([unit.text for unit in units], reference)
    ]
    logits = _compute_logits(np.array([unit.confidence for units in word_units for unit in units]))
    inputs, coefficients = np.column_stack([logits, np.ones(len(logits))]), np.zeros(2)
    # Logistic regression by Newton's method, L2-regularised towards the identity.
    for _ in range(8):
        probabilities = expit(logits + inputs @ coefficients)
        hessian = inputs.T * probabilities * (
            1 - probabilities
        ) @ inputs + _PRIOR_WORD_COUNT * np.eye(2)
        coefficients += np.linalg.solve(
            hessian, (labels - probabilities) @ inputs - _PRIOR_WORD_COUNT * coefficients
        )
    return Calibration(1 + float(coefficients[0]), float(coefficients[1]), *score_biases.tolist())


def _compute_logits(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.clip(0.005, 0.995))
