"""Forward-backward for the hidden Markov model (HMM) of word alignment (Vogel et al. 1996).

A state is a position in the other verse: 0 is before its first token and `position_count + 1` is
after its last. A null-aligned token keeps the previous position. Each jump of up to `MAX_JUMP` has
a separate weight and all longer jumps share one, so the time is linear in the number of cells.
"""

import numpy as np

from verseweave.jit import kernel

MAX_JUMP = 7
JUMP_BAND_WIDTH = 2 * MAX_JUMP + 1
"""The number of separate jump weights.

`jump_weights[MAX_JUMP + d]` is the weight of a jump of d, and `jump_weights[JUMP_BAND_WIDTH]` is a
uniform weight that is added to every jump.
"""

DIAGONAL_TENSION = 1.2
DIAGONAL_NULL_WEIGHT = 0.4
_SIMD_WIDTH = 8
Float32 = np.float32


@kernel
def compute_hmm_posteriors(
    emissions: np.ndarray,
    null_weights: np.ndarray,
    jump_weights: np.ndarray,
    jump_counts: np.ndarray,
) -> None:
    """Replace `emissions[token, position - 1]` with link posteriors, in place.

    `null_weights[token]` is the weight of the null alignment. The expected count of each jump is
    added to `jump_counts`.
    """
    token_count, position_count = emissions.shape
    # Rows are zero-padded to a multiple of the vector width, and by MAX_JUMP on each side, so that
    # the loops need no bounds checks.
    padded_width = (position_count + 1 + _SIMD_WIDTH) // _SIMD_WIDTH * _SIMD_WIDTH
    outgoing_mass = np.zeros((token_count + 2, padded_width + 2 * MAX_JUMP), Float32)
    incoming_mass = np.zeros((token_count + 2, padded_width + 2 * MAX_JUMP), Float32)
    normalisers, scale_factors, outgoing_totals = (
        np.zeros(padded_width, Float32),
        np.zeros(token_count + 1, Float32),
        np.zeros(token_count + 1, Float32),
    )

    # `normalisers[position]` makes the transitions that stay inside the verse sum to 1.
    for position in range(position_count + 1):
        outgoing_mass[0, MAX_JUMP + 1 + position] = 1
    for position in range(position_count + 1):
        total = jump_weights[JUMP_BAND_WIDTH] * Float32(position_count + 1)
        for jump_index in range(JUMP_BAND_WIDTH):
            total += jump_weights[jump_index] * outgoing_mass[0, position + jump_index]
        normalisers[position] = Float32(1) / total

    _run_forward_pass(
        emissions,
        null_weights,
        jump_weights,
        normalisers,
        scale_factors,
        outgoing_totals,
        outgoing_mass,
        incoming_mass,
    )
    _run_backward_pass(
        emissions,
        null_weights,
        jump_weights,
        normalisers,
        scale_factors,
        outgoing_totals,
        incoming_mass,
        jump_counts,
    )

    flat_outgoing, flat_incoming = outgoing_mass.ravel(), incoming_mass.ravel()
    for jump_index in range(JUMP_BAND_WIDTH):
        total = Float32(0)
        for flat_index in range((token_count + 1) * outgoing_mass.shape[1]):
            total += flat_outgoing[flat_index + MAX_JUMP] * flat_incoming[flat_index + jump_index]
        jump_counts[jump_index] += total * jump_weights[jump_index]


@kernel
def _run_forward_pass(
    emissions: np.ndarray,
    null_weights: np.ndarray,
    jump_weights: np.ndarray,
    normalisers: np.ndarray,
    scale_factors: np.ndarray,
    outgoing_totals: np.ndarray,
    outgoing_mass: np.ndarray,
    incoming_mass: np.ndarray,
) -> None:
    """Run the scaled forward recursion.

    `outgoing_mass[token]` receives the normalised forward probabilities before each token, and
    `outgoing_totals` their sums. `emissions` is copied to `incoming_mass`, and then multiplied by
    the predicted probability of each position.
    """
    (token_count, position_count), padded_width = emissions.shape, len(normalisers)
    alpha, predicted_mass = np.zeros(padded_width, Float32), np.zeros(padded_width, Float32)
    alpha[0] = 1
    for token_index in range(token_count + 1):
        total = Float32(0)
        for position in range(padded_width):
            outgoing_mass[token_index, MAX_JUMP + position] = (
                alpha[position] * normalisers[position]
            )
            total += alpha[position] * normalisers[position]
        outgoing_totals[token_index] = total
        for position in range(padded_width):
            transition_sum = jump_weights[JUMP_BAND_WIDTH] * total
            for jump_index in range(JUMP_BAND_WIDTH):
                transition_sum += (
                    jump_weights[JUMP_BAND_WIDTH - 1 - jump_index]
                    * outgoing_mass[token_index, position + jump_index]
                )
            predicted_mass[position] = transition_sum
        if token_index == token_count:
            break
        total = null_weights[token_index]
        for position in range(position_count):
            incoming_mass[token_index, MAX_JUMP + 1 + position] = emissions[token_index, position]
            emissions[token_index, position] *= predicted_mass[position + 1]
            total += emissions[token_index, position]
        scale_factors[token_index] = Float32(1) / total
        alpha[0] *= null_weights[token_index] * scale_factors[token_index]
        for position in range(position_count):
            alpha[position + 1] = (
                alpha[position + 1] * null_weights[token_index] + emissions[token_index, position]
            ) * scale_factors[token_index]
    incoming_mass[token_count, MAX_JUMP + position_count + 1] = (
        Float32(1) / predicted_mass[position_count + 1]
    )


@kernel
def _run_backward_pass(
    emissions: np.ndarray,
    null_weights: np.ndarray,
    jump_weights: np.ndarray,
    normalisers: np.ndarray,
    scale_factors: np.ndarray,
    outgoing_totals: np.ndarray,
    incoming_mass: np.ndarray,
    jump_counts: np.ndarray,
) -> None:
    """Multiply `emissions` and `incoming_mass` by the backward probabilities.

    The expected count of the uniform jump component is added to `jump_counts`.
    """
    (token_count, position_count), padded_width = emissions.shape, len(normalisers)
    beta = np.zeros(padded_width, Float32)
    for token_index in range(token_count, -1, -1):
        null_transition, total = (
            Float32(0),
            incoming_mass[token_index, MAX_JUMP + position_count + 1],
        )
        if token_index < token_count:
            null_transition = null_weights[token_index] * scale_factors[token_index]
            for position in range(position_count):
                weight = beta[position + 1] * scale_factors[token_index]
                emissions[token_index, position] *= weight
                incoming_mass[token_index, MAX_JUMP + 1 + position] *= weight
                total += incoming_mass[token_index, MAX_JUMP + 1 + position]
        jump_counts[JUMP_BAND_WIDTH] += (
            jump_weights[JUMP_BAND_WIDTH] * total * outgoing_totals[token_index]
        )
        for position in range(padded_width):
            transition_sum = jump_weights[JUMP_BAND_WIDTH] * total
            for jump_index in range(JUMP_BAND_WIDTH):
                transition_sum += (
                    jump_weights[jump_index] * incoming_mass[token_index, position + jump_index]
                )
            beta[position] = (
                beta[position] * null_transition + transition_sum * normalisers[position]
            )


@kernel
def compute_diagonal_posteriors(emissions: np.ndarray, null_weights: np.ndarray) -> None:
    """Replace `emissions` with posteriors under independent links and a diagonal prior."""
    token_count, position_count = emissions.shape
    position_step = Float32(DIAGONAL_TENSION / position_count)
    for token_index in range(token_count):
        diagonal_position, total = (
            Float32(DIAGONAL_TENSION * (token_index + 0.5) / token_count - position_step / 2),
            null_weights[token_index] * Float32(position_count * DIAGONAL_NULL_WEIGHT),
        )
        for position in range(position_count):
            distance = Float32(np.int32(position)) * position_step - diagonal_position
            emissions[token_index, position] /= Float32(1) + distance * distance
            total += emissions[token_index, position]
        for position in range(position_count):
            emissions[token_index, position] /= total
