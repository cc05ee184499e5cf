"""Numba kernels of the character transducers: Viterbi alignment and ensemble decoding.

For a target alphabet of A units, the edits at a source unit are substitution (ids 0 to A - 1),
which emits a target unit and advances; insertion (A to 2A - 1), which emits without advancing; and
deletion (2A), which advances without emitting.
"""

from typing import NamedTuple

import numpy as np

from verseweave.jit import kernel
from verseweave.transliteration.alphabet import UNIT_ROW_WIDTH

_MIN_POSITION_POSTERIOR = 0.04
_SHORTLIST_RATIO = 0.03
# The weight of the sources' arithmetic mean probability. Their geometric mean has the remainder.
_ARITHMETIC_MEAN_WEIGHT = 0.2
_PROBABILITY_FLOOR = 0.003


class TransducerEnsemble(NamedTuple):
    """The inputs and parameters of one transducer per source."""

    source_rows: np.ndarray
    """[source, name, position]: the unit ids to transliterate."""
    edit_probabilities: np.ndarray
    """[source, unit, edit]: the context-independent probability of each edit."""
    factor_rows: np.ndarray
    """[source, context type, unit, context unit]: a row index in `context_factors`.

    The context types are the next source unit, the previous source unit and the previous target
    unit.
    """
    context_factors: np.ndarray
    """[row, edit]: the factor by which a context multiplies each edit's probability."""


@kernel
def compute_viterbi_paths(
    source_rows: np.ndarray,
    target_rows: np.ndarray,
    edit_log_probabilities: np.ndarray,
    unigram_log_probabilities: np.ndarray,
    edit_paths: np.ndarray,
    log_odds: np.ndarray,
    score_matrix: np.ndarray,
) -> None:
    """Find the best edit path for each pair of rows, and its log-odds against the unigram model.

    `edit_paths[name, step]` receives (source position, previous target unit, edit id).
    `score_matrix` is a work buffer.
    """
    unit_count = len(unigram_log_probabilities)
    for name_index in range(len(target_rows)):
        source_length = target_length = 0
        while source_rows[name_index, source_length]:
            source_length += 1
        while target_rows[name_index, target_length]:
            target_length += 1
        if source_length == 0 or target_length == 0:
            continue
        for position in range(source_length, -1, -1):
            source_unit = source_rows[name_index, position]
            score_matrix[position, target_length] = (
                edit_log_probabilities[source_unit, 2 * unit_count]
                + score_matrix[position + 1, target_length]
                if source_unit
                else edit_log_probabilities[0, 0]
            )
            for target_position in range(target_length - 1, -1, -1):
                target_unit = target_rows[name_index, target_position]
                best_score = (
                    edit_log_probabilities[source_unit, unit_count + target_unit]
                    + score_matrix[position, target_position + 1]
                )
                if source_unit:
                    best_score = max(
                        best_score,
                        edit_log_probabilities[source_unit, target_unit]
                        + score_matrix[position + 1, target_position + 1],
                    )
                    best_score = max(
                        best_score,
                        edit_log_probabilities[source_unit, 2 * unit_count]
                        + score_matrix[position + 1, target_position],
                    )
                score_matrix[position, target_position] = best_score
        position = target_position = step = previous_target_unit = 0
        log_odds[name_index] = score_matrix[0, 0]
        while position <= source_length:
            source_unit, target_unit, cell_score = (
                source_rows[name_index, position],
                target_rows[name_index, target_position],
                score_matrix[position, target_position] - 1e-4,
            )
            if (source_unit == 0 and target_unit == 0) or (
                source_unit
                and target_unit
                and edit_log_probabilities[source_unit, target_unit]
                + score_matrix[position + 1, target_position + 1]
                >= cell_score
            ):
                edit_id = int(target_unit)
            elif target_unit == 0 or (
                source_unit
                and edit_log_probabilities[source_unit, 2 * unit_count]
                + score_matrix[position + 1, target_position]
                >= cell_score
            ):
                edit_id = 2 * unit_count
            else:
                edit_id = unit_count + target_unit
            (
                edit_paths[name_index, step, 0],
                edit_paths[name_index, step, 1],
                edit_paths[name_index, step, 2],
            ) = position, previous_target_unit, edit_id
            step += 1
            position += edit_id < unit_count or edit_id == 2 * unit_count
            if edit_id < 2 * unit_count:
                target_position, previous_target_unit = target_position + 1, int(target_unit)
                log_odds[name_index] -= unigram_log_probabilities[target_unit]


@kernel
def _predict_next_unit(
    ensemble: TransducerEnsemble,
    source_indices: np.ndarray,
    name_index: int,
    previous_target_unit: int,
    position_posteriors: np.ndarray,
    edit_weights: np.ndarray,
    unit_probabilities: np.ndarray,
) -> None:
    """Write each member's distribution over the next target unit to `unit_probabilities`.

    `edit_weights[member, position]` receives the unnormalised weight of each edit, followed by a
    scale factor. Deletions move mass forward in `position_posteriors`.
    """
    source_rows, edit_probabilities, factor_rows, context_factors = ensemble
    unit_count = np.uint64(unit_probabilities.shape[1])
    deletion_id = unit_count + unit_count
    for member_index in range(len(source_indices)):
        source_index = source_indices[member_index]
        for target_unit in range(unit_count):
            unit_probabilities[member_index, target_unit] = 1e-6
        for position in range(UNIT_ROW_WIDTH):
            source_unit = source_rows[source_index, name_index, position]
            if position_posteriors[member_index, position] >= _MIN_POSITION_POSTERIOR:
                next_row = factor_rows[
                    source_index,
                    0,
                    source_unit,
                    source_rows[source_index, name_index, position + 1] if source_unit else 0,
                ]
                previous_row = factor_rows[
                    source_index,
                    1,
                    source_unit,
                    source_rows[source_index, name_index, position - 1] if position else 0,
                ]
                target_row, total_weight = (
                    factor_rows[source_index, 2, source_unit, previous_target_unit],
                    np.float32(0),
                )
                for edit_id in range(edit_probabilities.shape[2]):
                    edit_weight = (
                        edit_probabilities[source_index, source_unit, edit_id]
                        * context_factors[next_row, edit_id]
                    )
                    edit_weight *= (
                        context_factors[previous_row, edit_id]
                        * context_factors[target_row, edit_id]
                    )
                    edit_weights[member_index, position, edit_id] = edit_weight
                    total_weight += edit_weight
                scale = edit_weights[member_index, position, -1] = (
                    position_posteriors[member_index, position] / total_weight
                )
                for target_unit in range(unit_count):
                    edit_weight = (
                        edit_weights[member_index, position, target_unit]
                        + edit_weights[member_index, position, unit_count + target_unit]
                    )
                    unit_probabilities[member_index, target_unit] += scale * edit_weight
                if source_unit:
                    position_posteriors[member_index, position + 1] += (
                        scale * edit_weights[member_index, position, deletion_id]
                    )
            if not source_unit:
                break


@kernel
def _update_position_posteriors(
    position_posteriors: np.ndarray,
    edit_weights: np.ndarray,
    unit_probabilities: np.ndarray,
    target_unit: int,
    member_count: int,
    position_count: int,
) -> None:
    """Condition each member's `position_posteriors` on the emission of `target_unit`."""
    unit_count = unit_probabilities.shape[1]
    for member_index in range(member_count):
        incoming_mass = np.float32(0)
        for position in range(position_count):
            is_active = position_posteriors[member_index, position] >= _MIN_POSITION_POSTERIOR
            position_posteriors[member_index, position], incoming_mass = (
                incoming_mass,
                np.float32(0),
            )
            if is_active:
                scale = (
                    edit_weights[member_index, position, -1]
                    / unit_probabilities[member_index, target_unit]
                )
                position_posteriors[member_index, position] += (
                    scale * edit_weights[member_index, position, unit_count + target_unit]
                )
                incoming_mass = scale * edit_weights[member_index, position, target_unit]


@kernel
def _select_next_unit(
    unit_probabilities: np.ndarray,
    source_weights: np.ndarray,
    language_model_factors: np.ndarray,
    transitions: np.ndarray,
    mean_probabilities: np.ndarray,
) -> int:
    """Return the best unit that `transitions` allows, and fill `mean_probabilities`."""
    for target_unit in range(len(mean_probabilities)):
        mean_probabilities[target_unit] = 0
    for member_index in range(len(source_weights)):
        for target_unit in range(len(mean_probabilities)):
            mean_probabilities[target_unit] += (
                source_weights[member_index] * unit_probabilities[member_index, target_unit]
            )
    max_probability, best_score, best_unit = np.float32(0), -1e9, 0
    for target_unit in range(len(mean_probabilities)):
        if transitions[target_unit] >= 0:
            max_probability = max(
                max_probability,
                mean_probabilities[target_unit] * language_model_factors[target_unit],
            )
    for target_unit in range(len(mean_probabilities)):
        if (
            mean_probabilities[target_unit] * language_model_factors[target_unit]
            >= _SHORTLIST_RATIO * max_probability
            and transitions[target_unit] >= 0
        ):
            score = np.log(language_model_factors[target_unit]) + _ARITHMETIC_MEAN_WEIGHT * np.log(
                mean_probabilities[target_unit]
            )
            for member_index in range(len(source_weights)):
                score += (
                    (1 - _ARITHMETIC_MEAN_WEIGHT)
                    * source_weights[member_index]
                    * np.log(unit_probabilities[member_index, target_unit] + _PROBABILITY_FLOOR)
                )
            if score > best_score:
                best_score, best_unit = score, target_unit
    return best_unit


@kernel
def decode_greedily(
    ensemble: TransducerEnsemble,
    source_indices: np.ndarray,
    source_weights: np.ndarray,
    language_model_factors: np.ndarray,
    transitions: np.ndarray,
    output_rows: np.ndarray,
    mean_log_probabilities: np.ndarray,
    position_posteriors: np.ndarray,
    edit_weights: np.ndarray,
    unit_probabilities: np.ndarray,
) -> None:
    """Decode each name into `output_rows`, and write its mean log probability per unit.

    `mean_log_probabilities` is left unchanged for a name that never emits the boundary unit. The
    last three arrays are work buffers, with one row per ensemble member and one extra row.
    """
    mean_probabilities = unit_probabilities[-1]
    for name_index in range(len(output_rows)):
        # Not a literal 0, for which Numba would compile each callee a second time.
        member_count = position_count = second_previous_unit = previous_target_unit = state = (
            name_index - name_index
        )
        while (
            member_count < source_indices.shape[1] and source_weights[name_index, member_count] > 0
        ):
            for position in range(UNIT_ROW_WIDTH):
                position_posteriors[member_count, position] = position == 0
                if ensemble.source_rows[
                    source_indices[name_index, member_count], name_index, position
                ]:
                    position_count = max(position_count, position + 2)
            member_count += 1
        member_sources, member_weights, log_probability = (
            source_indices[name_index, :member_count],
            source_weights[name_index, :member_count],
            0.0,
        )
        for step in range(UNIT_ROW_WIDTH if member_count else 0):
            _predict_next_unit(
                ensemble,
                member_sources,
                name_index,
                previous_target_unit,
                position_posteriors,
                edit_weights,
                unit_probabilities,
            )
            best_unit = _select_next_unit(
                unit_probabilities,
                member_weights,
                language_model_factors[second_previous_unit, previous_target_unit],
                transitions[state],
                mean_probabilities,
            )
            log_probability += np.log(mean_probabilities[best_unit])
            output_rows[name_index, step] = best_unit
            if not best_unit:
                mean_log_probabilities[name_index] = log_probability / (step + 1)
                break
            _update_position_posteriors(
                position_posteriors,
                edit_weights,
                unit_probabilities,
                best_unit,
                member_count,
                position_count,
            )
            second_previous_unit, previous_target_unit, state = (
                previous_target_unit,
                best_unit,
                int(transitions[state, best_unit]),
            )
