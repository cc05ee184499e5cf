"""The posteriors of `hmm`, for one direction of a grid from which most cells have been pruned.

The cells of token t are `cell_starts[t]` up to `cell_starts[t + 1]`, and `positions` has each one's
index in the other verse. Indices are unsigned so that Numba omits its check for negative ones.
"""

import numpy as np

from verseweave.align.hmm import (
    DIAGONAL_NULL_WEIGHT,
    DIAGONAL_TENSION,
    JUMP_BAND_WIDTH,
    MAX_JUMP,
    Float32,
)
from verseweave.align.simd import WIDTH, add_scaled, compute_dot_product
from verseweave.jit import kernel

Index = np.uint64
assert JUMP_BAND_WIDTH <= WIDTH, "one vector must hold the band of jump weights"


@kernel
def compute_sparse_diagonal_posteriors(
    emissions: np.ndarray,
    positions: np.ndarray,
    cell_starts: np.ndarray,
    verse_starts: np.ndarray,
    position_counts: np.ndarray,
    null_weights: np.ndarray,
) -> None:
    """Replace `emissions` with posteriors under independent links and a diagonal prior."""
    for verse in range(len(position_counts)):
        first_token, position_count = verse_starts[verse], position_counts[verse]
        token_count = verse_starts[verse + 1] - first_token
        step = Float32(DIAGONAL_TENSION / position_count)
        for index in range(token_count):
            token = first_token + index
            diagonal = Float32(DIAGONAL_TENSION * (index + 0.5) / token_count - step / 2)
            total = null_weights[token] * Float32(position_count * DIAGONAL_NULL_WEIGHT)
            for cell in range(cell_starts[token], cell_starts[token + 1]):
                distance = Float32(positions[cell]) * step - diagonal
                emissions[cell] /= Float32(1) + distance * distance
                total += emissions[cell]
            scale = Float32(1) / total
            for cell in range(cell_starts[token], cell_starts[token + 1]):
                emissions[cell] *= scale


@kernel
def compute_sparse_hmm_posteriors(
    emissions: np.ndarray,
    positions: np.ndarray,
    cell_starts: np.ndarray,
    verse_starts: np.ndarray,
    position_counts: np.ndarray,
    null_weights: np.ndarray,
    jump_weights: np.ndarray,
    jump_counts: np.ndarray,
) -> None:
    """Replace `emissions` with HMM posteriors, and add each jump's expectation to `jump_counts`."""
    # Element k of a state's window is the state from which the jump to it is MAX_JUMP - k.
    window_weights, window_counts = np.zeros(WIDTH, Float32), np.zeros(WIDTH, Float32)
    for offset in range(JUMP_BAND_WIDTH):
        window_weights[offset] = jump_weights[JUMP_BAND_WIDTH - 1 - offset]
    uniform_weight, predicted_mass = jump_weights[JUMP_BAND_WIDTH], np.empty_like(emissions)
    for verse in range(len(position_counts)):
        first_token, stop_token = verse_starts[verse], verse_starts[verse + 1]
        if cell_starts[first_token] == cell_starts[stop_token]:
            continue
        token_count, end_state = stop_token - first_token, position_counts[verse] + 1
        width = (end_state + 2 * WIDTH - 1) // WIDTH * WIDTH
        normalisers = _compute_normalisers(jump_weights, end_state)
        # Row t is the forward probability of each state before token t, times its normaliser.
        outgoing = np.zeros((token_count + 1, width), Float32)
        totals, scales = np.empty(token_count + 1, Float32), np.empty(token_count, Float32)
        outgoing[0, MAX_JUMP] = totals[0] = normalisers[0]
        for index in range(token_count):
            token = first_token + index
            total = null_weights[token]
            for cell in range(cell_starts[token], cell_starts[token + 1]):
                mass = uniform_weight * totals[index] + compute_dot_product(
                    outgoing, index * width + positions[cell] + 1, window_weights
                )
                predicted_mass[cell] = mass
                total += mass * emissions[cell]
            scales[index] = scale = Float32(1) / total
            null_transition = null_weights[token] * scale
            for offset in range(index * width, (index + 1) * width, WIDTH):
                add_scaled(outgoing, offset + width, outgoing, offset, null_transition)
            total = totals[index] * null_transition
            for cell in range(cell_starts[token], cell_starts[token + 1]):
                state = Index(positions[cell] + 1)
                mass = emissions[cell] * predicted_mass[cell] * scale * normalisers[state]
                outgoing[index + 1, state + Index(MAX_JUMP)] += mass
                total += mass
            totals[index + 1] = total

        # `beta` is each state's backward probability, divided by its normaliser.
        beta, mass = np.zeros(width, Float32), uniform_weight * totals[token_count]
        for offset in range(WIDTH):
            mass += window_weights[offset] * outgoing[token_count, end_state + offset]
        beta[:] = uniform_weight / mass
        for offset in range(WIDTH):
            beta[end_state + offset] += window_weights[offset] / mass
            window_counts[offset] = outgoing[token_count, end_state + offset] / mass
        uniform_count = totals[token_count] / mass
        for index in range(token_count - 1, -1, -1):
            token, total = first_token + index, Float32(0)
            for cell in range(cell_starts[token], cell_starts[token + 1]):
                state = Index(positions[cell] + 1)
                emissions[cell] *= (
                    beta[state + Index(MAX_JUMP)] * normalisers[state] * scales[index]
                )
                total += emissions[cell]
            uniform_count += total * totals[index]
            null_transition = null_weights[token] * scales[index]
            for column in range(Index(width)):
                beta[column] = beta[column] * null_transition + uniform_weight * total
            for cell in range(cell_starts[token], cell_starts[token + 1]):
                window_start, mass = positions[cell] + 1, emissions[cell]
                add_scaled(beta, window_start, window_weights, 0, mass)
                add_scaled(window_counts, 0, outgoing, index * width + window_start, mass)
                emissions[cell] = mass * predicted_mass[cell]
        for offset in range(JUMP_BAND_WIDTH):
            jump_counts[JUMP_BAND_WIDTH - 1 - offset] += (
                window_counts[offset] * window_weights[offset]
            )
        jump_counts[JUMP_BAND_WIDTH] += uniform_count * uniform_weight


@kernel
def _compute_normalisers(jump_weights: np.ndarray, end_state: int) -> np.ndarray:
    """Return the factor that makes each state's transitions inside the verse sum to 1."""
    normalisers = np.empty(end_state, Float32)
    for state in range(end_state):
        total = jump_weights[JUMP_BAND_WIDTH] * Float32(end_state)
        for jump_index in range(
            max(MAX_JUMP + 1 - state, 0), min(MAX_JUMP + 1 + end_state - state, JUMP_BAND_WIDTH)
        ):
            total += jump_weights[jump_index]
        normalisers[state] = Float32(1) / total
    return normalisers
