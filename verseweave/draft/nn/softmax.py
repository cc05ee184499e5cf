"""The softmax over a shortlist of candidates, with one extra class for every other word."""

import numpy as np

_OFF_SHORTLIST_LOGIT = -3


def compute_log_softmax(logits: np.ndarray) -> np.ndarray:
    """`logits` is [hypothesis, candidate]. The probabilities of a row sum to less than 1."""
    max_logits = np.maximum(logits.max(1, keepdims=True), _OFF_SHORTLIST_LOGIT)
    shifted_logits = np.maximum(logits - max_logits, -30)
    normaliser = np.exp(shifted_logits).sum(1, keepdims=True) + np.exp(
        _OFF_SHORTLIST_LOGIT - max_logits
    )
    return shifted_logits - np.log(normaliser)


def compute_softmax_gradient(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the gradient by `logits` of the cross-entropy with the distributions `labels`."""
    return np.exp(np.maximum(compute_log_softmax(logits), -20)) - labels
