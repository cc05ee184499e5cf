"""Retrieval of the seed verses whose source text is similar to that of a given verse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from verseweave.draft.model.contexts import STEM, STEM_BIGRAM
from verseweave.jit import kernel

TERM_CONTEXTS = [STEM, STEM_BIGRAM]
"""The context types that are the terms of a verse's vector."""
NEIGHBOUR_COUNT = 64
RIDGE_PENALTY = 0.25
RIDGE_ITERATIONS = 3
_BLOCK_ROWS = 1024


class RetrievalWeights(NamedTuple):
    """Weights over the seed's verses, for one query verse."""

    neighbour_weights: np.ndarray
    """Cubed cosine similarities of the nearest neighbours. They sum to almost 1 if any is close."""
    ridge_weights: np.ndarray
    """The ridge regression coefficients that reconstruct the query from its neighbours. Applied
    to their target side, they predict the n-gram counts of the translation."""
    max_similarity: float


class VerseRetriever:
    """TF-IDF vectors of the seed's verses, over the stems and stem bigrams of every source."""

    def __init__(
        self,
        contexts: Sequence[np.ndarray],
        starts: Sequence[np.ndarray],
        context_counts: Sequence[int],
        source_weights: np.ndarray,
    ) -> None:
        """Each argument has one item per source, from its `TranslationIndex`.

        An item of `contexts` is [position, type], with the types of `TERM_CONTEXTS`.
        """
        self._source_weights = source_weights
        self._idf_by_source = []
        for source_contexts, verse_starts, context_count in zip(
            contexts, starts, context_counts, strict=True
        ):
            document_frequencies = np.bincount(
                _count_terms(source_contexts, verse_starts, context_count + 1).indices,
                minlength=context_count + 1,
            )
            document_frequencies[context_count] = 0
            self._idf_by_source.append(
                (np.log(len(verse_starts) / (1 + document_frequencies)) + 1).astype(np.float32)
            )
        self.seed_vectors = self._compute_tfidf(contexts, starts)
        self._terms = np.unique(self.seed_vectors.indices)
        self.seed_vectors = self.seed_vectors[:, self._terms]
        self._inverted_index = self.seed_vectors.T.tocsr()

    def vectorise_verses(
        self, contexts: Sequence[np.ndarray], starts: Sequence[np.ndarray]
    ) -> sparse.csr_array:
        """Return a row for each verse, comparable with those of `seed_vectors`."""
        return self._compute_tfidf(contexts, starts)[:, self._terms]

    def _compute_tfidf(
        self, contexts: Sequence[np.ndarray], starts: Sequence[np.ndarray]
    ) -> sparse.csr_array:
        blocks = []
        for source_contexts, verse_starts, idf, weight in zip(
            contexts, starts, self._idf_by_source, self._source_weights, strict=True
        ):
            block = _count_terms(source_contexts, verse_starts, len(idf))
            block.data = (1 + np.log(block.data)) * idf[block.indices]
            # Out-of-vocabulary terms count in the norm, so they lower the similarity.
            block = _normalise_rows(block, np.sqrt(weight))
            blocks.append(block)
        vectors = sparse.hstack(blocks, format="csr")
        blocks.clear()
        _normalise_rows(vectors, 1.0)
        oov_columns = np.cumsum([len(idf) for idf in self._idf_by_source]) - 1
        vectors.data[np.isin(vectors.indices, oov_columns)] = 0
        vectors.eliminate_zeros()
        return vectors

    def compute_weights(
        self, vectors: sparse.csr_array, row: int, masked_verses: slice
    ) -> RetrievalWeights:
        """Compare the given `row` of `vectors` with every seed verse outside `masked_verses`."""
        seed_vectors, inverted_index = self.seed_vectors, self._inverted_index
        row_slice = slice(vectors.indptr[row], vectors.indptr[row + 1])
        terms, values = vectors.indices[row_slice].astype(np.int64), vectors.data[row_slice]
        similarities = np.zeros(seed_vectors.shape[0], np.float32)
        _add_rows(
            terms,
            values,
            inverted_index.indptr,
            inverted_index.indices,
            inverted_index.data,
            similarities,
        )
        similarities[masked_verses] = 0
        neighbour_indices = np.argsort(-similarities, kind="stable")[:NEIGHBOUR_COUNT]
        neighbour_indices = neighbour_indices[similarities[neighbour_indices] > 0]
        residual, ridge_weights = (
            np.zeros(seed_vectors.shape[1], np.float32),
            np.zeros_like(similarities),
        )
        residual[terms] = values
        _fit_ridge_weights(
            neighbour_indices,
            RIDGE_PENALTY,
            RIDGE_ITERATIONS,
            seed_vectors.indptr,
            seed_vectors.indices,
            seed_vectors.data,
            residual,
            ridge_weights,
        )
        neighbour_weights = np.zeros_like(similarities)
        neighbour_weights[neighbour_indices] = similarities[neighbour_indices] ** 3
        return RetrievalWeights(
            neighbour_weights / (neighbour_weights.sum() + 0.02),
            ridge_weights,
            float(similarities.max()),
        )


def _count_terms(contexts: np.ndarray, starts: np.ndarray, column_count: int) -> sparse.csr_array:
    """Return [verse, term] counts. The row of a verse that the source lacks is empty."""
    lengths = np.diff(starts)
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    is_present = lengths[rows] > 1
    terms = contexts[1:][is_present].ravel()
    coordinates = np.repeat(rows[is_present], len(TERM_CONTEXTS)), terms
    return sparse.csr_array(
        (np.ones(len(terms), np.float32), coordinates), (len(lengths), column_count)
    )


def _normalise_rows(rows: sparse.csr_array, norm: float) -> sparse.csr_array:
    """Scale each row in place to the Euclidean `norm`."""
    # Blocks of rows keep the float64 temporaries small.
    for first_row in range(0, rows.shape[0], _BLOCK_ROWS):
        offsets = rows.indptr[first_row : first_row + _BLOCK_ROWS + 1]
        values = rows.data[offsets[0] : offsets[-1]]
        row_indices = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        values *= norm / np.sqrt(np.bincount(row_indices, values**2)[row_indices])
    return rows


@kernel
def _add_rows(
    rows: np.ndarray,
    scales: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add the given `rows` of a CSR matrix, multiplied by `scales`, to `total`."""
    for index in range(len(rows)):
        for cell in range(np.uint64(starts[rows[index]]), np.uint64(starts[rows[index] + 1])):
            total[np.uint32(columns[cell])] += scales[index] * values[cell]


@kernel
def _fit_ridge_weights(
    rows: np.ndarray,
    penalty: float,
    iteration_count: int,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    residual: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Ridge regression of `residual` on rows of unit length, by coordinate descent."""
    for _ in range(iteration_count):
        for row in rows:
            start, stop = np.uint64(starts[row]), np.uint64(starts[row + 1])
            dot_product = np.float32(0)
            for cell in range(start, stop):
                dot_product += residual[np.uint32(columns[cell])] * values[cell]
            step = np.float32((dot_product - penalty * weights[row]) / (1 + penalty))
            weights[row] += step
            for cell in range(start, stop):
                residual[np.uint32(columns[cell])] -= step * values[cell]
