"""EM on the cells that are still plausible after the first iterations: a fraction of the grid."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from verseweave.align.candidates import select_candidates
from verseweave.align.grid import AlignmentGrid, WordPairs
from verseweave.align.sparse_hmm import (
    compute_sparse_diagonal_posteriors,
    compute_sparse_hmm_posteriors,
)
from verseweave.align.training import AlignmentModel, PosteriorBlock
from verseweave.align.vocabulary import EncodedSide
from verseweave.jit import kernel


@dataclass(frozen=True, kw_only=True)
class _Direction:
    """The retained cells, grouped by the token that this direction generates."""

    order: np.ndarray
    """Each cell's index among the retained cells in grid order."""
    word_pair_ids: np.ndarray
    layout: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
    """The arguments from `positions` to `null_weights` of the kernels in `sparse_hmm`."""


class PrunedModel(AlignmentModel):
    """A model of the candidate cells. Its constructor runs the iterations that select them."""

    def __init__(
        self, source: EncodedSide, target: EncodedSide, verse_pair_mask: np.ndarray
    ) -> None:
        grid, source_tokens, target_tokens, pair_ids, link_counts = select_candidates(
            source, target, verse_pair_mask
        )
        word_pairs, retained_pairs = _select_pairs(grid.word_pairs, pair_ids)
        stem_pairs = [
            _select_pairs(pairs, pairs.pair_ids[retained_pairs])[0] for pairs in grid.stem_pairs
        ]
        super().__init__(
            source, target, AlignmentGrid(grid.cell_starts, word_pairs, stem_pairs), workers=1
        )
        self._lexical_table.estimate_weights(link_counts[retained_pairs])
        self._locations = _locate_cells(
            source_tokens, target_tokens, source.verse_starts, target.verse_starts
        )
        self._directions = (
            self._build_direction(1, source, target_tokens, self._locations[1]),
            self._build_direction(0, target, source_tokens, self._locations[2]),
        )

    def locate_cells(self, cell_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each candidate cell's verse pair, source index and target index."""
        pair_indices, source_indices, target_indices = self._locations.take(cell_indices, axis=1)
        return pair_indices, source_indices, target_indices

    def _build_direction(
        self, side_index: int, other_side: EncodedSide, tokens: np.ndarray, positions: np.ndarray
    ) -> _Direction:
        side = (self._source, self._target)[side_index]
        order, cell_starts = _group_cells(tokens, len(side.tokens))
        return _Direction(
            order=order,
            word_pair_ids=self._grid.word_pairs.pair_ids.take(order),
            layout=(
                positions.take(order),
                cell_starts,
                side.verse_starts,
                np.diff(other_side.verse_starts),
                self._null_weights[side_index],
            ),
        )

    def compute_posteriors(self, use_hmm: bool) -> Iterator[PosteriorBlock]:
        """Yield one block with the posteriors of the candidate cells."""
        emissions, *posteriors = np.empty((3, self._locations.shape[1]), np.float32)
        jump_counts = np.zeros(self.jump_weights.shape)
        for index, direction in enumerate(self._directions):
            _gather_weights(self._lexical_table.weights, index, direction.word_pair_ids, emissions)
            if use_hmm:
                compute_sparse_hmm_posteriors(
                    emissions, *direction.layout, self.jump_weights[index], jump_counts[index]
                )
            else:
                compute_sparse_diagonal_posteriors(emissions, *direction.layout)
            _scatter_values(emissions, direction.order, posteriors[index])
        yield PosteriorBlock(0, posteriors[0], posteriors[1], jump_counts)


def _select_pairs(pairs: WordPairs, pair_ids: np.ndarray) -> tuple[WordPairs, np.ndarray]:
    """Return the pairs that occur in `pair_ids`, renumbered, and their ids in `pairs`."""
    is_used = np.zeros(len(pairs.source), bool)
    is_used[pair_ids] = True
    used_ids, new_ids = np.flatnonzero(is_used), np.empty(len(is_used), np.int32)
    new_ids[used_ids] = np.arange(len(used_ids))
    return WordPairs(
        new_ids.take(pair_ids), pairs.source[used_ids], pairs.target[used_ids]
    ), used_ids


@kernel
def _gather_weights(
    weights: np.ndarray, direction_index: int, word_pair_ids: np.ndarray, emissions: np.ndarray
) -> None:
    for cell in range(len(emissions)):
        emissions[cell] = weights[np.uint32(word_pair_ids[cell]), direction_index]


@kernel
def _scatter_values(values: np.ndarray, indices: np.ndarray, output: np.ndarray) -> None:
    for cell in range(len(values)):
        output[np.uint32(indices[cell])] = values[cell]


@kernel
def _locate_cells(
    source_tokens: np.ndarray,
    target_tokens: np.ndarray,
    source_starts: np.ndarray,
    target_starts: np.ndarray,
) -> np.ndarray:
    """Return rows with each cell's verse pair, and the indices of its two tokens in that pair."""
    locations, verse = np.empty((3, len(source_tokens)), np.int32), 0
    for cell in range(len(source_tokens)):
        while source_tokens[cell] >= source_starts[verse + 1]:
            verse += 1
        locations[0, cell] = verse
        locations[1, cell] = source_tokens[cell] - source_starts[verse]
        locations[2, cell] = target_tokens[cell] - target_starts[verse]
    return locations


@kernel
def _group_cells(tokens: np.ndarray, token_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the order that sorts the cells by `tokens`, and each token's offset in that order."""
    starts, order = np.zeros(token_count + 2, np.uint64), np.empty(len(tokens), np.int32)
    for token in tokens:
        starts[token + 2] += np.uint64(1)
    for token in range(token_count):
        starts[token + 2] += starts[token + 1]
    for cell in range(len(tokens)):
        order[starts[tokens[cell] + 1]] = cell
        starts[tokens[cell] + 1] += np.uint64(1)
    return order, starts[:-1]
