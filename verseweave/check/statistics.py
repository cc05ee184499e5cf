"""Regressions, and reductions over the tokens of each verse."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

_NEWTON_ITERATIONS = 8
_MAX_TRAINING_ROWS = 60_000


class Maxima(NamedTuple):
    """Each verse's maximum, and the index at which it occurs: 0 and -1 if none is positive."""

    values: np.ndarray
    indices: np.ndarray


class Runs(NamedTuple):
    """Each verse's contiguous tokens with the highest sum: 0, -1 and -1 if none is positive."""

    sums: np.ndarray
    first_tokens: np.ndarray
    last_tokens: np.ndarray


def find_maxima(rows: np.ndarray, values: np.ndarray, row_count: int) -> Maxima:
    """Return the maximum of `values` for each of `row_count` groups, which `rows` assigns."""
    maxima, indices = np.zeros(row_count), np.full(row_count, -1)
    np.maximum.at(maxima, rows, values.astype(float))
    maximum_indices = np.flatnonzero((values > 0) & (values == maxima[rows]))
    np.maximum.at(indices, rows[maximum_indices], maximum_indices)
    return Maxima(maxima, indices)


def find_runs(rows: np.ndarray, scores: np.ndarray, row_count: int) -> Runs:
    """Solve the maximum subarray problem on the `scores` of each verse. `rows` is sorted."""
    if not len(rows):
        return Runs(np.zeros(row_count), np.full(row_count, -1), np.full(row_count, -1))
    # Lowering each verse below all earlier ones makes the running minimum restart there.
    totals = np.cumsum(scores, dtype=float)
    offsets = rows * (np.bincount(rows, np.abs(scores)).max() + 1)
    prefix_sums = np.r_[0, totals[:-1]] - offsets
    minima = np.minimum.accumulate(prefix_sums)
    starts = np.maximum.accumulate(np.where(prefix_sums == minima, np.arange(len(rows)), 0))
    sums, last_tokens = find_maxima(rows, (totals - offsets - minima).round(4), row_count)
    return Runs(sums, np.where(last_tokens >= 0, starts[last_tokens], -1), last_tokens)


def get_elements(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `matrix[rows, columns]` as a dense vector, also if `rows` is empty."""
    if not len(rows):
        return np.zeros(0, matrix.dtype)
    matrix.sum_duplicates()  # Sorted indices allow a binary search.
    return matrix[rows, columns]


def mask_rows(matrix: sparse.csr_array, mask: np.ndarray) -> sparse.csr_array:
    """Return `matrix` with zeros in the rows where `mask` is false."""
    return matrix if mask.all() else sparse.diags_array(mask.astype(np.float32)) @ matrix


def compute_held_out_means(
    groups: np.ndarray,
    values: np.ndarray,
    is_evidence: np.ndarray,
    prior: np.ndarray | float,
    prior_weight: float = 1.0,
) -> np.ndarray:
    """Return, for each element, the smoothed mean of `values` over its group's other evidence."""
    totals = np.bincount(groups, values * is_evidence)[groups] - values * is_evidence
    counts = np.bincount(groups, is_evidence)[groups] - is_evidence
    return (totals + prior_weight * prior) / (counts + prior_weight)


def predict_held_out(
    features: np.ndarray, targets: np.ndarray, is_evidence: np.ndarray, penalty: float
) -> np.ndarray:
    """Return the exact leave-one-out predictions of ridge regression on [row, feature].

    The weights are shrunk towards the mean of the features, which is right for parallel texts.
    """
    baseline = features.mean(axis=1)
    design = np.c_[features - baseline[:, None], baseline, np.ones(len(targets))]
    fitted = design * is_evidence[:, None]
    inverse = np.linalg.inv(fitted.T @ fitted + penalty * np.eye(design.shape[1]))
    residuals = targets - baseline - design @ (inverse @ (fitted.T @ (targets - baseline)))
    leverages = ((fitted @ inverse) * fitted).sum(axis=1)
    return targets - residuals / (1 - leverages)


def fit_logistic(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the weights and then the bias of L2-regularised logistic regression."""
    stride = len(labels) // _MAX_TRAINING_ROWS + 1
    labels = labels[::stride]
    design = np.c_[features[::stride], np.ones(len(labels))]
    weights = np.zeros(design.shape[1])
    for _ in range(_NEWTON_ITERATIONS):
        probabilities = expit(design @ weights)
        hessian = (design.T * (probabilities * (1 - probabilities))) @ design + np.eye(len(weights))
        weights -= np.linalg.solve(hessian, design.T @ (probabilities - labels) + weights)
    return weights


def predict_logistic(
    features: np.ndarray, labels: np.ndarray, is_evidence: np.ndarray
) -> np.ndarray:
    """Fit a logistic regression on the rows in `is_evidence`; return all rows' probabilities."""
    weights = fit_logistic(features[is_evidence], labels[is_evidence])
    return expit(features @ weights[:-1] + weights[-1])


def estimate_deviation(values: np.ndarray, min_scale: float) -> float:
    """Estimate the standard deviation from the median absolute deviation, which resists errors."""
    return max(1.4826 * float(np.median(np.abs(values - np.median(values)))), min_scale)


def standardise_values(values: np.ndarray, min_scale: float) -> np.ndarray:
    """Return z-scores from the median and `estimate_deviation`."""
    return (values - np.median(values)) / estimate_deviation(values, min_scale)
