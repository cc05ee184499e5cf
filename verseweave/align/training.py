"""Expectation-maximisation (EM) of both directions by agreement (Liang, Taskar and Klein 2006)."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from verseweave.align.grid import AlignmentGrid
from verseweave.align.hmm import (
    JUMP_BAND_WIDTH,
    MAX_JUMP,
    compute_diagonal_posteriors,
    compute_hmm_posteriors,
)
from verseweave.align.lexical import LexicalTable
from verseweave.align.vocabulary import EncodedSide
from verseweave.jit import kernel
from verseweave.workers import Workers, map_parallel

_NULL_PROBABILITY = 0.05
_INITIAL_JUMP_WEIGHTS = np.append(
    np.exp(-0.7 * np.abs(np.arange(JUMP_BAND_WIDTH) - MAX_JUMP - 1)), 0.02
)
# Block boundaries depend only on size, and blocks are summed in order, so results do not depend on
# the number of workers.
_BLOCK_CELLS = 100_000


class PosteriorBlock(NamedTuple):
    """The link posteriors and expected jump counts of consecutive verse pairs."""

    first_cell: int
    forward_posteriors: np.ndarray
    backward_posteriors: np.ndarray
    jump_counts: np.ndarray


class AlignmentModel:
    """The lexical table and jump weights. `use_hmm` selects the HMM or the diagonal model."""

    def __init__(
        self, source: EncodedSide, target: EncodedSide, grid: AlignmentGrid, workers: Workers
    ) -> None:
        self._source, self._target, self._grid, self._workers = source, target, grid, workers
        self._lexical_table = LexicalTable(source, target, grid)
        self.jump_weights = _normalise_jump_weights(
            np.array([_INITIAL_JUMP_WEIGHTS, _INITIAL_JUMP_WEIGHTS])
        )
        self._null_weights = [compute_null_weights(side) for side in (source, target)]
        has_cells = np.diff(grid.cell_starts) > 0
        self._mean_position_counts = [
            1 + np.diff(side.verse_starts)[has_cells].sum() / max(has_cells.sum(), 1)
            for side in (source, target)
        ]
        block_boundaries = np.flatnonzero(np.diff(grid.cell_starts[:-1] // _BLOCK_CELLS)) + 1
        self._block_slices = list(
            map(slice, [0, *block_boundaries], [*(block_boundaries + 1), None])
        )

    def run_em_iteration(self, use_hmm: bool) -> None:
        """Run one EM iteration. A link's expected count is the product of its two posteriors."""
        link_counts = self._lexical_table.compute_prior_counts()
        jump_counts = np.zeros(self.jump_weights.shape)
        for block in self.compute_posteriors(use_hmm):
            word_pair_ids = self._grid.word_pairs.pair_ids[block.first_cell :]
            _accumulate_link_counts(
                word_pair_ids, block.forward_posteriors, block.backward_posteriors, link_counts
            )
            jump_counts += block.jump_counts
        self._lexical_table.estimate_weights(link_counts)
        if use_hmm:
            jump_counts[:, JUMP_BAND_WIDTH] /= self._mean_position_counts
            self.jump_weights = _normalise_jump_weights(jump_counts + _INITIAL_JUMP_WEIGHTS)

    def compute_posteriors(self, use_hmm: bool) -> Iterator[PosteriorBlock]:
        """Yield the posteriors of all cells, a block at a time and in order."""
        return map_parallel(
            partial(self._compute_block, use_hmm), self._block_slices, self._workers
        )

    def locate_cells(self, cell_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each cell's verse pair, source index and target index."""
        cell_starts = self._grid.cell_starts
        pair_indices = np.searchsorted(cell_starts, cell_indices, side="right") - 1
        source_indices, target_indices = np.divmod(
            cell_indices - cell_starts[pair_indices],
            np.diff(self._target.verse_starts)[pair_indices],
        )
        return pair_indices, source_indices, target_indices

    def _compute_block(self, use_hmm: bool, block_slice: slice) -> PosteriorBlock:
        cell_starts = self._grid.cell_starts[block_slice]
        forward_posteriors, backward_posteriors = np.empty(
            (2, cell_starts[-1] - cell_starts[0]), np.float32
        )
        jump_counts = np.zeros(self.jump_weights.shape)
        _run_expectation_step(
            word_pair_ids=self._grid.word_pairs.pair_ids[cell_starts[0] :],
            cell_starts=cell_starts - cell_starts[0],
            token_starts=(
                self._source.verse_starts[block_slice],
                self._target.verse_starts[block_slice],
            ),
            null_weights=(self._null_weights[0], self._null_weights[1]),
            lexical_weights=self._lexical_table.weights,
            jump_weights=self.jump_weights,
            use_hmm=use_hmm,
            posteriors=(forward_posteriors, backward_posteriors),
            jump_counts=jump_counts,
        )
        return PosteriorBlock(cell_starts[0], forward_posteriors, backward_posteriors, jump_counts)


def compute_null_weights(side: EncodedSide) -> np.ndarray:
    """Return the weight with which the null word generates each token of `side`."""
    return side.frequencies[side.tokens] * (_NULL_PROBABILITY / max(len(side.tokens), 1))


def _normalise_jump_weights(jump_weights: np.ndarray) -> np.ndarray:
    return (jump_weights / jump_weights.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _run_expectation_step(
    word_pair_ids: np.ndarray,
    cell_starts: np.ndarray,
    token_starts: tuple[np.ndarray, np.ndarray],
    null_weights: tuple[np.ndarray, np.ndarray],
    lexical_weights: np.ndarray,
    jump_weights: np.ndarray,
    use_hmm: bool,
    posteriors: tuple[np.ndarray, np.ndarray],
    jump_counts: np.ndarray,
) -> None:
    """Write the (forward, backward) `posteriors` of a block's cells, and add to `jump_counts`.

    `token_starts` and `null_weights` are (source, target) tuples.
    """
    for pair_index in range(len(cell_starts) - 1):
        start, end = cell_starts[pair_index], cell_starts[pair_index + 1]
        if start == end:
            continue
        source_null_weights = null_weights[0][
            token_starts[0][pair_index] : token_starts[0][pair_index + 1]
        ]
        target_null_weights = null_weights[1][
            token_starts[1][pair_index] : token_starts[1][pair_index + 1]
        ]
        source_length, target_length = len(source_null_weights), len(target_null_weights)
        cell_pair_ids = word_pair_ids[start:end].reshape(source_length, target_length)
        forward_posteriors = posteriors[0][start:end].reshape(source_length, target_length)
        backward_posteriors = posteriors[1][start:end].reshape(source_length, target_length)
        transposed_posteriors = np.zeros((target_length, source_length), np.float32)
        for source_index in range(source_length):
            for target_index in range(target_length):
                pair_id = np.uint32(cell_pair_ids[source_index, target_index])
                (
                    transposed_posteriors[target_index, source_index],
                    backward_posteriors[source_index, target_index],
                ) = lexical_weights[pair_id, 0], lexical_weights[pair_id, 1]
        if use_hmm:
            compute_hmm_posteriors(
                transposed_posteriors, target_null_weights, jump_weights[0], jump_counts[0]
            )
            compute_hmm_posteriors(
                backward_posteriors, source_null_weights, jump_weights[1], jump_counts[1]
            )
        else:
            compute_diagonal_posteriors(transposed_posteriors, target_null_weights)
            compute_diagonal_posteriors(backward_posteriors, source_null_weights)
        for source_index in range(source_length):
            for target_index in range(target_length):
                forward_posteriors[source_index, target_index] = transposed_posteriors[
                    target_index, source_index
                ]


@kernel
def _accumulate_link_counts(
    word_pair_ids: np.ndarray,
    forward_posteriors: np.ndarray,
    backward_posteriors: np.ndarray,
    link_counts: np.ndarray,
) -> None:
    for cell in range(len(forward_posteriors)):
        link_counts[np.uint32(word_pair_ids[cell])] += (
            forward_posteriors[cell] * backward_posteriors[cell]
        )
