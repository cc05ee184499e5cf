"""The first EM iterations of a large grid, which select the cells that remain candidates.

Rows are visited grouped by source word. One word's lexical weights and counts are contiguous and
stay in the CPU cache, which makes an iteration several times as fast as in text order.
"""

from typing import NamedTuple

import numpy as np

from verseweave.align.grid import AlignmentGrid
from verseweave.align.hmm import DIAGONAL_NULL_WEIGHT, DIAGONAL_TENSION, Float32
from verseweave.align.lexical import LexicalTable
from verseweave.align.sparse_hmm import Index
from verseweave.align.training import compute_null_weights
from verseweave.align.vocabulary import EncodedSide
from verseweave.jit import kernel

FULL_GRID_ITERATIONS = 2
_MIN_POSTERIOR_SUM = 0.1
_BLOCK_ROWS = 64
"""Kernels index by word pair in one loop over this many rows, so that the row loops vectorise."""


class Candidates(NamedTuple):
    """The retained cells, sorted by source token and then by target token."""

    grid: AlignmentGrid
    source_tokens: np.ndarray
    target_tokens: np.ndarray
    word_pair_ids: np.ndarray
    link_counts: np.ndarray
    """For each word pair of `grid`, its prior count plus its expected count."""


def select_candidates(
    source: EncodedSide, target: EncodedSide, verse_pair_mask: np.ndarray
) -> Candidates:
    """Run `FULL_GRID_ITERATIONS` of the diagonal model, and return the plausible cells."""
    row_order = np.argsort(
        source.tokens.astype(np.min_scalar_type(len(source.words))), kind="stable"
    )
    grid = AlignmentGrid.from_sides(source, target, verse_pair_mask, row_order)
    lexical_table = LexicalTable(source, target, grid)
    source_lengths, target_lengths = np.diff(source.verse_starts), np.diff(target.verse_starts)
    row_verses = np.repeat(np.arange(len(source_lengths)), source_lengths)[row_order]
    layout = (
        grid.word_pairs.pair_ids,
        target.verse_starts[row_verses].astype(np.uint32),
        (target_lengths * verse_pair_mask)[row_verses].astype(np.uint32),
        _compute_positions(source)[row_order],
        _compute_positions(target),
    )
    row_nulls = _compute_null_masses(source, target_lengths)[row_order]
    column_nulls = _compute_null_masses(target, source_lengths)
    is_retained = np.empty(grid.cell_starts[-1], bool)
    for remaining_count in reversed(range(FULL_GRID_ITERATIONS)):
        row_totals, column_totals = row_nulls.copy(), column_nulls.copy()
        _add_totals(*layout, lexical_table.weights, row_totals, column_totals)
        link_counts = lexical_table.compute_prior_counts()
        _count_links(
            *layout,
            lexical_table.weights,
            1 / row_totals,
            1 / column_totals,
            Float32(_MIN_POSTERIOR_SUM),
            link_counts,
            is_retained,
        )
        if remaining_count:
            lexical_table.estimate_weights(link_counts)
    cells = _sort_cells(np.flatnonzero(is_retained), *layout[:3], row_order).T.copy()
    return Candidates(grid, cells[0], cells[1], cells[2], link_counts)


def _compute_positions(side: EncodedSide) -> np.ndarray:
    """Return each token's relative position in its verse, times `DIAGONAL_TENSION`."""
    lengths = np.diff(side.verse_starts)
    indices = np.arange(len(side.tokens)) - np.repeat(side.verse_starts[:-1], lengths)
    return (DIAGONAL_TENSION * (indices + 0.5) / np.repeat(lengths, lengths)).astype(Float32)


def _compute_null_masses(side: EncodedSide, other_lengths: np.ndarray) -> np.ndarray:
    scales = (np.maximum(other_lengths, 1) * DIAGONAL_NULL_WEIGHT).astype(Float32)
    return compute_null_weights(side) * np.repeat(scales, np.diff(side.verse_starts))


@kernel
def _add_totals(
    word_pair_ids: np.ndarray,
    first_columns: np.ndarray,
    row_widths: np.ndarray,
    row_positions: np.ndarray,
    column_positions: np.ndarray,
    weights: np.ndarray,
    row_totals: np.ndarray,
    column_totals: np.ndarray,
) -> None:
    """Add each cell's unnormalised posteriors to the totals of its row and its column."""
    forward = np.empty(_BLOCK_ROWS * row_widths.max(), Float32)
    backward = np.empty_like(forward)
    first_cell = Index(0)
    for first_row in range(0, len(row_widths), _BLOCK_ROWS):
        stop_row = min(first_row + _BLOCK_ROWS, len(row_widths))
        for cell in range(Index(row_widths[first_row:stop_row].sum())):
            pair_id = np.uint32(word_pair_ids[first_cell + cell])
            forward[cell], backward[cell] = weights[pair_id, 0], weights[pair_id, 1]
        offset = Index(0)
        for row in range(first_row, stop_row):
            total, position, first_column = Float32(0), row_positions[row], first_columns[row]
            for index in range(Index(row_widths[row])):
                prior = _compute_prior(column_positions[first_column + index] - position)
                column_totals[first_column + index] += prior * forward[offset + index]
                total += prior * backward[offset + index]
            row_totals[row] += total
            offset += row_widths[row]
        first_cell += offset


@kernel
def _count_links(
    word_pair_ids: np.ndarray,
    first_columns: np.ndarray,
    row_widths: np.ndarray,
    row_positions: np.ndarray,
    column_positions: np.ndarray,
    weights: np.ndarray,
    row_scales: np.ndarray,
    column_scales: np.ndarray,
    min_posterior_sum: np.float32,
    link_counts: np.ndarray,
    is_retained: np.ndarray,
) -> None:
    """Add each cell's expected count to `link_counts`, and set its element of `is_retained`."""
    forward_scales = np.empty(_BLOCK_ROWS * row_widths.max(), Float32)
    backward_scales = np.empty_like(forward_scales)
    first_cell = Index(0)
    for first_row in range(0, len(row_widths), _BLOCK_ROWS):
        offset = Index(0)
        for row in range(first_row, min(first_row + _BLOCK_ROWS, len(row_widths))):
            scale, position, first_column = row_scales[row], row_positions[row], first_columns[row]
            for index in range(Index(row_widths[row])):
                prior = _compute_prior(column_positions[first_column + index] - position)
                forward_scales[offset + index] = prior * column_scales[first_column + index]
                backward_scales[offset + index] = prior * scale
            offset += row_widths[row]
        for cell in range(offset):
            pair_id = np.uint32(word_pair_ids[first_cell + cell])
            forward = forward_scales[cell] * weights[pair_id, 0]
            backward = backward_scales[cell] * weights[pair_id, 1]
            link_counts[pair_id] += forward * backward
            is_retained[first_cell + cell] = forward + backward > min_posterior_sum
        first_cell += offset


@kernel
def _compute_prior(distance: np.float32) -> np.float32:
    return Float32(1) / (Float32(1) + distance * distance)


@kernel
def _sort_cells(
    cell_indices: np.ndarray,
    word_pair_ids: np.ndarray,
    first_columns: np.ndarray,
    row_widths: np.ndarray,
    row_order: np.ndarray,
) -> np.ndarray:
    """Return each cell's source token, target token and word pair, in text order."""
    token_starts, index, row_stop = np.zeros(len(row_order) + 1, np.int64), 0, 0
    for row in range(len(row_order)):
        first_index, row_stop = index, row_stop + row_widths[row]
        while index < len(cell_indices) and cell_indices[index] < row_stop:
            index += 1
        token_starts[row_order[row] + 1] = index - first_index
    token_starts = np.cumsum(token_starts)
    cells, index, row_start = np.empty((len(cell_indices), 3), np.int32), 0, 0
    for row in range(len(row_order)):
        token = row_order[row]
        for output_index in range(token_starts[token], token_starts[token + 1]):
            cells[output_index, 0] = token
            cells[output_index, 1] = first_columns[row] + cell_indices[index] - row_start
            cells[output_index, 2] = word_pair_ids[cell_indices[index]]
            index += 1
        row_start += row_widths[row]
    return cells
