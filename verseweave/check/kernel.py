"""Kernel ridge regression between verses, with exact leave-one-out predictions."""

import numpy as np
from scipy import linalg, sparse

# The cost of a block is cubic in its verse count.
_MAX_BLOCK_VERSES = 2000
# A column that is nonzero in more verses than this is faster in a dense product.
_MAX_SPARSE_RATIO = 0.03
_PENALTY = 0.6


class VerseRegression:
    """Predicts any value of a verse from its value in the verses with similar `features`.

    `features` is a binary [verse, feature] matrix. Only verses in `is_evidence` are fitted.
    """

    def __init__(self, features: sparse.csr_array, is_evidence: np.ndarray) -> None:
        evidence_rows, self.verse_count = np.flatnonzero(is_evidence), len(is_evidence)
        frequencies = (features[evidence_rows].sum(axis=0) + 1) / (len(evidence_rows) + 1)
        features = features @ sparse.diags_array(np.sqrt(-np.log(frequencies), dtype=np.float32))
        features /= np.sqrt(features.power(2).sum() / self.verse_count + 1e-6, dtype=np.float32)
        is_dense = frequencies > _MAX_SPARSE_RATIO
        blocks = np.array_split(evidence_rows, len(evidence_rows) // _MAX_BLOCK_VERSES + 1)
        ends = [*(block[0] for block in blocks[1:]), self.verse_count]
        self.blocks = []
        for start, end, fitted_rows in zip([0, *ends], ends, blocks, strict=False):
            kernel = _compute_kernel(features[start:end], features[fitted_rows], is_dense)
            weights = _compute_weights(kernel, fitted_rows - start)
            self.blocks.append((start, end, fitted_rows, weights))

    def predict_values(self, values: np.ndarray) -> np.ndarray:
        """Return each verse's prediction of `values`, which has one row per verse."""
        return np.concatenate(
            [weights @ values[rows].astype(np.float32) for _, _, rows, weights in self.blocks]
        )

    def predict_elements(
        self, values: sparse.csr_array, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return the prediction of the [verse, column] matrix `values` at each (row, column)."""
        predictions = np.zeros(len(rows))
        for start, end, fitted_rows, weights in self.blocks:
            mask = (rows >= start) & (rows < end)
            used_columns, indices = np.unique(columns[mask], return_inverse=True)
            products = values[fitted_rows][:, used_columns].T @ np.ascontiguousarray(weights.T)
            predictions[mask] = products[indices, rows[mask] - start]
        return predictions


def _compute_kernel(
    left: sparse.csr_array, right: sparse.csr_array, is_dense: np.ndarray
) -> np.ndarray:
    """Return the inner products of the rows, plus 1 for the intercept."""
    dense_products = left[:, is_dense].toarray() @ right[:, is_dense].toarray().T
    return dense_products + (left[:, ~is_dense] @ right[:, ~is_dense].T).toarray() + 1


def _compute_weights(kernel: np.ndarray, fitted_rows: np.ndarray) -> np.ndarray:
    """Return the weight of each fitted verse in each row's prediction. Its own weight is 0."""
    identity = np.eye(len(fitted_rows), dtype=np.float32)
    inverse = linalg.inv(kernel[fitted_rows] + _PENALTY * identity)
    weights = np.empty_like(kernel)
    weights[fitted_rows] = identity - inverse / inverse.diagonal()[:, None]
    other_rows = np.setdiff1d(np.arange(len(kernel)), fitted_rows)
    weights[other_rows] = kernel[other_rows] @ inverse
    return weights
