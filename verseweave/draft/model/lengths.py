"""Prediction of a verse's length in the target from its lengths in the sources."""

import numpy as np
from scipy.optimize import nnls

_UNIFORM_WEIGHT = 0.7


class LengthModel:
    """A weighted mean of the sources' scaled lengths. A source that lacks a verse has length 0."""

    def __init__(self, source_lengths: np.ndarray, target_lengths: np.ndarray) -> None:
        """`source_lengths` is [source, seed verse]."""
        is_present = source_lengths > 0
        self._ratios = is_present @ target_lengths / np.maximum(source_lengths.sum(1), 1)
        predictions = source_lengths * self._ratios[:, None]
        mean_predictions = predictions.sum(0) / np.maximum(is_present.sum(0), 1)
        scales = np.sqrt(target_lengths)
        weights, _ = nnls((np.where(is_present, predictions, mean_predictions) / scales).T, scales)
        self._weights = weights + _UNIFORM_WEIGHT / len(weights)

    def predict_length(self, source_lengths: np.ndarray) -> float:
        total_weight = self._weights @ (source_lengths > 0)
        return float(self._weights @ (source_lengths * self._ratios) / total_weight)
