"""Word alignment with one hidden Markov model (HMM) per direction. See docs/alignment.md."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verseweave.align.grid import AlignmentGrid
from verseweave.align.hmm import JUMP_BAND_WIDTH
from verseweave.align.pruning import PrunedModel
from verseweave.align.training import AlignmentModel, PosteriorBlock
from verseweave.align.vocabulary import EncodedSide
from verseweave.errors import InputError
from verseweave.workers import Workers

MAX_TOKENS = 500
"""A pair with more tokens than this on either side gets no links."""

MIN_PROBABILITY = 0.02
SYMMETRISATION_THRESHOLD = 0.5

_DIAGONAL_ITERATIONS = 5
_HMM_ITERATIONS = 3
_PRUNED_DIAGONAL_ITERATIONS = 1
"""These follow `candidates.FULL_GRID_ITERATIONS`. A large pair is overfitted by more."""
_PRUNED_HMM_ITERATIONS = 2
MIN_PRUNED_CELLS = 3_000_000
"""About 3,000 verse pairs."""


@dataclass(frozen=True)
class WordAlignment:
    """Word links as parallel arrays, sorted by pair, source index and target index."""

    pair_index: np.ndarray
    source_index: np.ndarray
    target_index: np.ndarray
    probability: np.ndarray
    """The mean of the two posteriors. Links below `MIN_PROBABILITY` are omitted."""
    is_selected: np.ndarray
    """Whether the link is in the symmetrised hard alignment."""
    forward_posterior: np.ndarray
    """The posterior that this source token generated the target token; at most 1 over sources."""
    backward_posterior: np.ndarray
    """The posterior that this target token generated the source token; at most 1 over targets."""
    jump_weights: np.ndarray
    """Element `hmm.MAX_JUMP + d` is the transition weight of a jump of d source positions."""
    long_jump_weight: float
    """The weight of each jump longer than `hmm.MAX_JUMP`, on the scale of `jump_weights`."""
    skipped_pairs: np.ndarray
    """The indices of the pairs that have no links because a side exceeds `MAX_TOKENS`."""


def align_words(
    source: Sequence[Sequence[str]], target: Sequence[Sequence[str]], workers: Workers = 1
) -> WordAlignment:
    """Train on the verse pairs and align them. The result does not depend on `workers`."""
    if len(source) != len(target):
        raise InputError(f"Cannot pair {len(source)} source verses with {len(target)} target ones.")
    return align_sides(EncodedSide.from_verses(source), EncodedSide.from_verses(target), workers)


def align_sides(
    source: EncodedSide,
    target: EncodedSide,
    workers: Workers = 1,
    hmm: bool = True,
    prune: bool = False,
) -> WordAlignment:
    """Align two encoded sides, so that a caller can encode one side once and reuse it.

    If `hmm` is false, only the diagonal model is used: as in fast_align, links are independent.
    With `prune`, a grid of `MIN_PRUNED_CELLS` or more drops its implausible cells early, which is
    faster and omits some links of low probability.
    """
    is_too_long = (
        np.maximum(np.diff(source.verse_starts), np.diff(target.verse_starts)) > MAX_TOKENS
    )
    cell_count = (np.diff(source.verse_starts) * np.diff(target.verse_starts))[~is_too_long].sum()
    model: AlignmentModel
    if prune and cell_count >= MIN_PRUNED_CELLS:
        model = PrunedModel(source, target, ~is_too_long)
        diagonal_iterations, hmm_iterations = _PRUNED_DIAGONAL_ITERATIONS, _PRUNED_HMM_ITERATIONS
    else:
        grid = AlignmentGrid.from_sides(source, target, ~is_too_long)
        model = AlignmentModel(source, target, grid, workers)
        diagonal_iterations, hmm_iterations = _DIAGONAL_ITERATIONS, _HMM_ITERATIONS
    for use_hmm in [False] * diagonal_iterations + [True] * (hmm_iterations if hmm else 0):
        model.run_em_iteration(use_hmm)
    probable_cells = zip(*map(_select_probable_cells, model.compute_posteriors(hmm)), strict=True)
    cell_indices, forward_posteriors, backward_posteriors = map(np.concatenate, probable_cells)
    pair_indices, source_indices, target_indices = model.locate_cells(cell_indices)
    mean_posteriors = (forward_posteriors + backward_posteriors) / 2
    return WordAlignment(
        pair_index=pair_indices.astype(np.int32),
        source_index=source_indices.astype(np.int32),
        target_index=target_indices.astype(np.int32),
        probability=mean_posteriors,
        is_selected=mean_posteriors > SYMMETRISATION_THRESHOLD,
        forward_posterior=forward_posteriors,
        backward_posterior=backward_posteriors,
        jump_weights=model.jump_weights[0, :JUMP_BAND_WIDTH]
        + model.jump_weights[0, JUMP_BAND_WIDTH],
        long_jump_weight=float(model.jump_weights[0, JUMP_BAND_WIDTH]),
        skipped_pairs=np.flatnonzero(is_too_long).astype(np.int32),
    )


def _select_probable_cells(block: PosteriorBlock) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cell indices and both posteriors of the links above `MIN_PROBABILITY`."""
    cell_indices = np.flatnonzero(
        block.forward_posteriors + block.backward_posteriors > 2 * MIN_PROBABILITY
    )
    # Rounding errors can raise a posterior slightly above 1.
    return (
        block.first_cell + cell_indices,
        block.forward_posteriors[cell_indices].clip(0, 1),
        block.backward_posteriors[cell_indices].clip(0, 1),
    )
