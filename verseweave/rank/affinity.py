"""Affinity: the correlation of two editions' verse-to-verse similarities. Needs no alignment."""

from collections.abc import Callable, Sequence

import numpy as np

from verseweave.jit import kernel
from verseweave.rank.stem_counts import count_stem_ids

ANCHOR_COUNT = 300
"""Every verse is compared with about this many others, which keeps the cost linear."""
_MIN_DENSE_ANCHORS = 6


def build_affinity_scorer(seed: Sequence[str]) -> Callable[[Sequence[str]], float]:
    """Return a scorer that correlates a source's TF-IDF verse similarities with the target's."""
    anchors = np.arange(0, len(seed), -(-len(seed) // ANCHOR_COUNT))
    target_similarities = _compute_similarities(seed, anchors)
    pair_count = max(target_similarities.size - len(anchors), 1)
    target_sum, target_square_sum, _ = _sum_moments(target_similarities, target_similarities)

    def compute_centred_norm(value_sum: float, square_sum: float) -> float:
        """Return the norm after subtracting the mean, plus a constant for safe division."""
        return max(square_sum - value_sum**2 / pair_count, 0) ** 0.5 + 1e-4

    target_norm = compute_centred_norm(target_sum, target_square_sum)

    def score_source(texts: Sequence[str]) -> float:
        similarities = _compute_similarities(texts, anchors)
        source_sum, square_sum, product_sum = _sum_moments(similarities, target_similarities)
        covariance = product_sum - source_sum * target_sum / pair_count
        return covariance / (compute_centred_norm(source_sum, square_sum) * target_norm)

    return score_source


def _compute_similarities(texts: Sequence[str], anchors: np.ndarray) -> np.ndarray:
    """Return each verse's cosine with each anchor, and 0 for an anchor with itself."""
    row_starts, stem_ids, counts, stem_count = count_stem_ids(texts)
    document_frequencies = np.bincount(stem_ids, minlength=stem_count)
    idf = (1 + np.log((1 + len(texts)) / (1 + document_frequencies))).astype(np.float32)
    weights = (1 + np.log(counts, dtype=np.float32)) * idf.take(stem_ids)
    similarities = _compute_cosines(row_starts, stem_ids, weights, stem_count, anchors)
    similarities[anchors, np.arange(len(anchors))] = 0
    return similarities


@kernel
def _compute_cosines(
    row_starts: np.ndarray,
    stem_ids: np.ndarray,
    weights: np.ndarray,
    stem_count: int,
    anchors: np.ndarray,
) -> np.ndarray:
    """Return the cosine of each sparse row with each of the rows `anchors`. Scales `weights`."""
    row_count = len(row_starts) - 1
    for row in range(row_count):
        square_sum = np.float32(0)
        for entry in range(row_starts[row], row_starts[row + 1]):
            square_sum += weights[entry] * weights[entry]
        scale = np.float32(1) / np.sqrt(square_sum)
        for entry in range(row_starts[row], row_starts[row + 1]):
            weights[entry] *= scale
    # Each stem has a linked list of its entries in the anchors: `list_heads`, then `next_entries`.
    list_heads, list_lengths = np.full(stem_count, -1, np.int32), np.zeros(stem_count, np.int32)
    next_entries, columns = np.empty(len(weights), np.int32), np.empty(len(weights), np.int32)
    for column in range(len(anchors)):
        for entry in range(row_starts[anchors[column]], row_starts[anchors[column] + 1]):
            next_entries[entry], columns[entry] = list_heads[stem_ids[entry]], column
            list_heads[stem_ids[entry]] = entry
            list_lengths[stem_ids[entry]] += 1
    # A frequent stem also has a dense row, which vector instructions add faster than a list.
    dense_rows, dense_row_count = np.full(stem_count, -1, np.int32), 0
    for stem_id in range(stem_count):
        if list_lengths[stem_id] >= _MIN_DENSE_ANCHORS:
            dense_rows[stem_id] = dense_row_count
            dense_row_count += 1
    dense_weights = np.zeros((dense_row_count, len(anchors)), np.float32)
    for column in range(len(anchors)):
        for entry in range(row_starts[anchors[column]], row_starts[anchors[column] + 1]):
            if dense_rows[stem_ids[entry]] >= 0:
                dense_weights[dense_rows[stem_ids[entry]], column] = weights[entry]
    cosines = np.zeros((row_count, len(anchors)), np.float32)
    for row in range(row_count):
        row_cosines = cosines[row]
        for entry in range(row_starts[row], row_starts[row + 1]):
            dense_row, weight = dense_rows[stem_ids[entry]], weights[entry]
            if dense_row >= 0:
                for column in range(len(anchors)):
                    row_cosines[column] += weight * dense_weights[np.uint32(dense_row), column]
                continue
            anchor_entry = list_heads[stem_ids[entry]]
            while anchor_entry >= 0:
                row_cosines[columns[anchor_entry]] += weight * weights[anchor_entry]
                anchor_entry = next_entries[anchor_entry]
    return cosines


@kernel
def _sum_moments(matrix: np.ndarray, other_matrix: np.ndarray) -> tuple[float, float, float]:
    """Return the sums of the values of `matrix`, their squares and their products with the other's.

    Sums by BLAS would depend on its number of threads.
    """
    value_sum, square_sum, product_sum = 0.0, 0.0, 0.0
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            value = np.float64(matrix[row, column])
            value_sum += value
            square_sum += value * value
            product_sum += value * other_matrix[row, column]
    return value_sum, square_sum, product_sum
