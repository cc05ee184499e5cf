"""Estimation of one source's character edit probabilities from names that the target also has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from verseweave.text.romanise import romanise
from verseweave.transliteration.alphabet import UNIT_ROW_WIDTH, WORD_SEPARATORS
from verseweave.transliteration.character_similarity import get_default_log_odds
from verseweave.transliteration.transducer import TransducerEnsemble, compute_viterbi_paths

# Bonuses added to the default log-odds of a substitution.
_SAME_READING_BONUS, _SAME_UNIT_BONUS, _BOTH_SEPARATORS_BONUS = 1.0, 2.5, 4.0
_INSERTION_WEIGHT, _DELETION_WEIGHT, _SILENT_DELETION_WEIGHT = 0.03, 0.05, 0.3
_PRIOR_COUNT = 3.0
# Unseen names differ from the seed's (Hebrew versus Greek), so the prior keeps a fixed weight.
_PRIOR_INTERPOLATION_WEIGHT = 0.15
# A pair below the iteration's threshold is a wrong form or a translation, and is not counted.
_MIN_LOG_ODDS_BY_ITERATION = (-8.0, 0.0)
# Smoothing for each context: next source unit, previous source unit, previous target unit.
_CONTEXT_PSEUDO_COUNTS = (1.0, 15.0, 3.0)
# The fit score is smoothed towards the ratio of shared units, with the weight of this many units.
_FIT_PRIOR_UNIT_COUNT = 30


@dataclass(frozen=True)
class CharacterModel:
    edit_probabilities: np.ndarray
    """[source unit, edit]: the probability of each edit operation that `transducer` defines."""
    observed_edits: np.ndarray
    """[5, observation]: the source unit, the edit, and its three context units."""
    fit_score: float
    """The leave-one-out log-likelihood gain over the target's unigram model, in nats per unit."""


def fit_character_model(
    source_units: str,
    source_rows: np.ndarray,
    target_units: str,
    target_rows: np.ndarray,
    unigram_probabilities: np.ndarray,
) -> CharacterModel:
    """Estimate edit probabilities by Viterbi training on paired `source_rows` and `target_rows`.

    `unigram_probabilities` has one element for each of `target_units`.
    """
    prior = edit_probabilities = _compute_edit_prior(
        source_units, target_units, unigram_probabilities
    )
    score_matrix = np.zeros((UNIT_ROW_WIDTH + 1, UNIT_ROW_WIDTH + 1), np.float32)
    for min_log_odds in _MIN_LOG_ODDS_BY_ITERATION:
        edit_paths = np.full((len(target_rows), 2 * UNIT_ROW_WIDTH, 3), -1, np.int16)
        log_odds = np.full(len(target_rows), -99, np.float32)
        edit_log_probabilities = np.log(edit_probabilities, dtype=np.float32)
        compute_viterbi_paths(
            source_rows=source_rows,
            target_rows=target_rows,
            edit_log_probabilities=edit_log_probabilities,
            unigram_log_probabilities=np.log(unigram_probabilities, dtype=np.float32),
            edit_paths=edit_paths,
            log_odds=log_odds,
            score_matrix=score_matrix,
        )
        name_indices, step_indices = np.nonzero(
            (edit_paths[:, :, 0] >= 0) & (log_odds > min_log_odds)[:, None]
        )
        source_positions, previous_target_units, edit_ids = edit_paths[
            name_indices, step_indices
        ].T.astype(np.int64)
        unit_ids = source_rows[name_indices, source_positions].astype(np.int64)
        edit_counts = np.bincount(unit_ids * prior.shape[1] + edit_ids, minlength=prior.size)
        edit_counts = edit_counts.reshape(prior.shape) + _PRIOR_COUNT * prior
        unit_totals = edit_counts.sum(axis=1)
        edit_probabilities = edit_counts / unit_totals[:, None]
    # Score each edit leave-one-out; otherwise a source with a large alphabet always fits best.
    leave_one_out_ratios = (
        np.maximum(edit_counts[unit_ids, edit_ids] - 1, 1e-12)
        / (unit_totals[unit_ids] - 1)
        / edit_probabilities[unit_ids, edit_ids]
    )
    total_log_odds = (
        (log_odds + np.bincount(name_indices, np.log(leave_one_out_ratios), len(target_rows)))
        .clip(0)
        .sum()
    )
    shared_unit_ratio = np.mean([unit in target_units for unit in source_units[:20]])
    unit_count = np.count_nonzero(target_rows[source_rows[:, 0] > 0]) + np.count_nonzero(
        source_rows[:, 0]
    )
    next_units, previous_units = (
        source_rows[name_indices, np.minimum(source_positions + 1, UNIT_ROW_WIDTH - 1)],
        source_rows[name_indices, source_positions - 1],
    )
    return CharacterModel(
        edit_probabilities + _PRIOR_INTERPOLATION_WEIGHT * (prior - edit_probabilities),
        np.array([unit_ids, edit_ids, next_units, previous_units, previous_target_units]),
        float(
            (total_log_odds + _FIT_PRIOR_UNIT_COUNT * shared_unit_ratio)
            / (unit_count + _FIT_PRIOR_UNIT_COUNT)
        ),
    )


@lru_cache(maxsize=256)
def _compute_unit_features(units: str) -> tuple[np.ndarray, ...]:
    """Return four arrays: the units, their readings, their letter codes, and a separator mask."""
    readings = [romanise(unit) for unit in units]
    letter_codes = [ord(reading[0]) & 31 if reading.isalpha() else 0 for reading in readings]
    is_separator = [unit in WORD_SEPARATORS for unit in units]
    return tuple(map(np.array, (list(units), readings, letter_codes, is_separator)))


def _compute_edit_prior(
    source_units: str, target_units: str, unigram_probabilities: np.ndarray
) -> np.ndarray:
    """Return prior probabilities of shape [source unit, edit], from romanisation alone."""
    source_characters, source_readings, source_codes, is_source_separator = _compute_unit_features(
        source_units
    )
    target_characters, target_readings, target_codes, is_target_separator = _compute_unit_features(
        target_units
    )
    is_source_silent, is_target_silent = source_codes[:, None] == 0, target_codes == 0
    log_odds = np.where(
        is_source_silent | is_target_silent,
        -3.0 * (is_source_silent != is_target_silent),
        get_default_log_odds()[source_codes][:, target_codes],
    )
    log_odds += _SAME_READING_BONUS * (
        source_readings[:, None] == target_readings
    ) + _SAME_UNIT_BONUS * (source_characters[:, None] == target_characters)
    log_odds += _BOTH_SEPARATORS_BONUS * (is_source_separator[:, None] & is_target_separator)
    substitution_weights = np.exp(log_odds) * np.sqrt(unigram_probabilities)
    substitution_weights[:, 0] = 0
    substitution_totals = substitution_weights.sum(axis=1, keepdims=True)
    letter_deletion_weights = _DELETION_WEIGHT * np.exp(
        get_default_log_odds()[source_codes, :1] + 1.8
    )
    deletion_weights = np.where(
        is_source_silent, _SILENT_DELETION_WEIGHT, letter_deletion_weights
    ) + 0.5 * (substitution_totals < 0.1 * substitution_totals.mean())
    insertion_weights = np.tile(
        np.r_[0, _INSERTION_WEIGHT * unigram_probabilities[1:] / unigram_probabilities[1:].sum()],
        (len(source_units), 1),
    )
    prior = np.hstack(
        [substitution_weights / substitution_totals, insertion_weights, deletion_weights]
    )
    prior[0, 0], prior[0, 1 : len(unigram_probabilities)], prior[0, -1] = 1, 0, 0
    return prior / prior.sum(axis=1, keepdims=True) + 1e-12


def build_transducer_ensemble(
    character_models: Sequence[CharacterModel], source_rows: np.ndarray
) -> TransducerEnsemble:
    """Pack one character model per source, and the `source_rows` to decode, into dense arrays."""
    unit_count, edit_count = (
        max(len(model.edit_probabilities) for model in character_models),
        character_models[0].edit_probabilities.shape[1],
    )
    edit_probabilities = np.ones((len(character_models), unit_count, edit_count), np.float32)
    for source_index, model in enumerate(character_models):
        edit_probabilities[source_index, : len(model.edit_probabilities)] = model.edit_probabilities
    factor_rows = np.zeros(
        (
            len(character_models),
            len(_CONTEXT_PSEUDO_COUNTS),
            unit_count,
            max(unit_count, edit_count),
        ),
        np.int32,
    )
    edit_keys = [
        np.ravel_multi_index(
            (source_index, context_type, model.observed_edits[0], context_units), factor_rows.shape
        )
        * edit_count
        + model.observed_edits[1]
        for source_index, model in enumerate(character_models)
        for context_type, context_units in enumerate(model.observed_edits[2:])
    ]
    distinct_keys, observed_counts = np.unique(np.concatenate(edit_keys), return_counts=True)
    context_cells, edit_ids = np.divmod(distinct_keys, edit_count)
    row_indices = np.cumsum(np.diff(context_cells, prepend=-1) > 0)
    factor_rows.ravel()[context_cells] = row_indices
    source_indices, context_types, unit_ids, _ = np.unravel_index(context_cells, factor_rows.shape)
    expected_counts = (
        np.array(_CONTEXT_PSEUDO_COUNTS)[context_types]
        * edit_probabilities[source_indices, unit_ids, edit_ids]
    )
    context_factors = np.ones((row_indices.max(initial=0) + 1, edit_count), np.float32)
    # The contexts are correlated, so each factor has an exponent of 0.5.
    context_factors[row_indices, edit_ids] = np.sqrt(1 + observed_counts / expected_counts)
    return TransducerEnsemble(source_rows, edit_probabilities, factor_rows, context_factors)
