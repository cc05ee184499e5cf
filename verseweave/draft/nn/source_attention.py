"""Learned attention over the sources, which pools their scores of each candidate.

At every step a small network decides from each source's features how far to trust it. Half of the
heads take the geometric mean of the sources' probabilities, and half the arithmetic mean.
"""

from typing import NamedTuple

import numpy as np

from verseweave.draft.nn.examples import FeatureBatch

HEAD_COUNT = 4
HIDDEN_SIZE = 16
MAX_SOURCES = 32

_GEOMETRIC, _ARITHMETIC = slice(HEAD_COUNT // 2), slice(HEAD_COUNT // 2, None)


class AttentionWeights(NamedTuple):
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    source_biases: np.ndarray
    """[source, head], by the source's rank."""


class SourcePooling:
    """The forward pass. `pooled_scores` is [head, hypothesis, candidate]."""

    def __init__(self, weights: AttentionWeights, features: FeatureBatch) -> None:
        self._weights, self._features = weights, features
        hypothesis_count, source_count, feature_count = features.source_features.shape
        self._inputs = np.maximum(features.source_features.reshape(-1, feature_count), -8)
        self._hidden = np.maximum(self._inputs @ weights.hidden_weights + weights.hidden_bias, 0)
        logits = (self._hidden @ weights.output_weights).reshape(hypothesis_count, source_count, -1)
        logits += features.source_features[:, :, :1] + weights.source_biases[:source_count]
        logits = np.ascontiguousarray(logits.swapaxes(1, 2))
        self._attention = np.exp(np.maximum(logits - logits.max(2, keepdims=True), -25))
        self._attention /= self._attention.sum(2, keepdims=True)
        self._probabilities = np.exp(features.source_scores)
        self._mixtures = self._attention[:, _ARITHMETIC] @ self._probabilities
        self.pooled_scores = np.concatenate(
            [self._attention[:, _GEOMETRIC] @ features.source_scores, np.log(self._mixtures)], 1
        ).swapaxes(0, 1)

    def backpropagate(self, pooled_gradient: np.ndarray, gradients: AttentionWeights) -> None:
        """Fill `gradients`, given the gradient by `pooled_scores`."""
        pooled_gradient, attention = pooled_gradient.swapaxes(0, 1), self._attention
        attention_gradient = np.concatenate(
            [
                pooled_gradient[:, _GEOMETRIC] @ self._features.source_scores.swapaxes(1, 2),
                pooled_gradient[:, _ARITHMETIC]
                / self._mixtures
                @ self._probabilities.swapaxes(1, 2),
            ],
            1,
        )
        attention_gradient -= (attention_gradient * attention).sum(2, keepdims=True)
        logit_gradient = (attention_gradient * attention).swapaxes(1, 2)
        gradients.source_biases[: attention.shape[2]] = logit_gradient.sum(0)
        logit_gradient = logit_gradient.reshape(-1, HEAD_COUNT)
        gradients.output_weights[:] = self._hidden.T @ logit_gradient
        hidden_gradient = logit_gradient @ self._weights.output_weights.T * (self._hidden > 0)
        gradients.hidden_weights[:] = self._inputs.T @ hidden_gradient
        gradients.hidden_bias[:] = hidden_gradient.sum(0)
