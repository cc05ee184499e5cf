"""Adds morphological variants to a verse's vocabulary, weighted by the source words' affixes."""

from typing import NamedTuple

import numpy as np

from verseweave.draft.model.morphology import Morphology
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.word_classes import AFFIX_COUNT, PREFIX_FACTOR, SUFFIX_FACTOR
from verseweave.jit import kernel

MIN_EXPECTED_COUNT = 0.03
VARIANT_WEIGHT = 0.5
"""Scales a rule's probability to the fraction of translation weight that its variant receives."""
AFFIX_ODDS_EXPONENT = 1.5
_MIN_VARIANT_COUNT = 0.002
_MIN_TRANSLATION_WEIGHT = 0.02


class SlotTable(NamedTuple):
    """A verse's vocabulary under construction, updated in place. See `VerseContext`."""

    word_ids: np.ndarray
    word_to_slot: np.ndarray
    slot_count: int
    word_counts: np.ndarray
    is_banned: np.ndarray


class VariantSlots(NamedTuple):
    """The result of `add_variants`. `VerseContext` and `SlotStatistics` describe the fields."""

    generated_forms: dict[int, str]
    word_factors: np.ndarray
    slot_count: int
    direct_count: np.ndarray
    variant_count: np.ndarray
    suffix_odds: np.ndarray
    prefix_odds: np.ndarray


class _VariantCandidates(NamedTuple):
    """Variants of a verse's words, in descending order of expected count."""

    forms: list[str]
    word_ids: np.ndarray
    weight_fractions: np.ndarray
    """[variant, base]: the fraction of the base's translation weight that the variant gets."""


def add_variants(
    seed_model: SeedModel,
    slots: SlotTable,
    is_non_name: np.ndarray,
    translation_weights: np.ndarray,
    predecessor_weights: np.ndarray,
    position_weights: np.ndarray,
    affix_odds: np.ndarray,
    proposed_forms: dict[int, str],
    headwords: dict[int, str],
) -> VariantSlots:
    """Assign slots to the most probable variants, and move weight to them from their base words.

    Updates `slots`, `translation_weights` and `predecessor_weights` in place. `affix_odds` is
    [position, affix]: the probability of the target affix given the source word, over its prior.
    `proposed_forms` has the text by slot of the words that already have a slot but are not in the
    seed. Of those, the dictionary's `headwords` are inflected too.
    """
    direct_count, word_ids = translation_weights @ position_weights, slots.word_ids
    is_inflectable = is_non_name & (seed_model.affix_ids[word_ids, 0] >= 0)
    is_inflectable[list(headwords)] = True
    base_slots = np.flatnonzero(is_inflectable & (direct_count > MIN_EXPECTED_COUNT))
    mean_odds = np.zeros((len(base_slots), 2 * AFFIX_COUNT), np.float32)
    _average_affix_odds(
        translation_weights=translation_weights[base_slots],
        weights=position_weights,
        affix_odds=affix_odds,
        min_weight=_MIN_TRANSLATION_WEIGHT,
        mean_odds=mean_odds,
    )
    candidates = _propose_variants(
        morphology=seed_model.morphology,
        base_words=[
            headwords.get(slot) or seed_model.target.words[word_ids[slot]]
            for slot in base_slots.tolist()
        ],
        expected_counts=direct_count[base_slots],
        base_counts=slots.word_counts[word_ids[base_slots]],
        mean_odds=mean_odds.reshape(len(base_slots), 2, AFFIX_COUNT),
    )
    variant_slots, generated_forms = _assign_variant_slots(candidates, slots, proposed_forms)
    weight_fractions = np.zeros((len(word_ids), len(base_slots)), np.float32)
    weight_fractions[variant_slots[variant_slots >= 0]] = candidates.weight_fractions[
        variant_slots >= 0
    ]
    for table in (translation_weights, predecessor_weights):
        _redistribute_weights(weight_fractions, base_slots, table, table[base_slots])
    word_factors = seed_model.word_factors[word_ids]
    for slot, form in generated_forms.items():
        word_factors[slot] = seed_model.get_factors(form)
    slot_odds = np.zeros((2, len(word_ids)), np.float32)
    _average_slot_affix_odds(
        translation_weights=translation_weights,
        weights=position_weights,
        affix_odds=affix_odds,
        affixes=word_factors[:, [SUFFIX_FACTOR, PREFIX_FACTOR]] + np.array([0, AFFIX_COUNT]),
        mean_odds=slot_odds,
    )
    slot_count = max(slots.slot_count, variant_slots.max(initial=0) + 1)
    return VariantSlots(
        generated_forms=generated_forms,
        word_factors=word_factors,
        slot_count=slot_count,
        direct_count=direct_count,
        variant_count=weight_fractions @ direct_count[base_slots],
        suffix_odds=slot_odds[0],
        prefix_odds=slot_odds[1],
    )


def _propose_variants(
    morphology: Morphology,
    base_words: list[str],
    expected_counts: np.ndarray,
    base_counts: np.ndarray,
    mean_odds: np.ndarray,
) -> _VariantCandidates:
    """List the variants of `base_words`. The other arrays have a row for each base."""
    variants_by_base = list(map(morphology.get_word_variants, base_words))
    forms = [form for variants in variants_by_base for form in variants.forms]
    if not forms:
        return _VariantCandidates(
            [], np.zeros(0, np.int32), np.zeros((0, len(base_words)), np.float32)
        )
    keys, word_ids, rule_probabilities, affixes = map(
        np.concatenate, list(zip(*variants_by_base, strict=True))[1:]
    )
    base_indices = np.repeat(
        np.arange(len(base_words)), [len(variants.forms) for variants in variants_by_base]
    )
    variant_odds = mean_odds[base_indices, 1 * (affixes[:, 0] == PREFIX_FACTOR), affixes[:, 1]]
    weight_fractions = np.minimum(
        VARIANT_WEIGHT
        * rule_probabilities
        * variant_odds**AFFIX_ODDS_EXPONENT
        * 4
        / (3 + np.sqrt(base_counts[base_indices])),
        0.7,
    )
    _, first_indices, variant_indices = np.unique(keys, return_index=True, return_inverse=True)
    variant_counts = np.bincount(variant_indices, weight_fractions * expected_counts[base_indices])
    order = np.argsort(-variant_counts, kind="stable")[
        : np.count_nonzero(variant_counts > _MIN_VARIANT_COUNT)
    ]
    table = np.zeros((len(first_indices), len(base_words)), np.float32)
    table[variant_indices, base_indices] = weight_fractions
    return _VariantCandidates(
        [forms[index] for index in first_indices[order].tolist()],
        word_ids[first_indices[order]],
        table[order],
    )


def _assign_variant_slots(
    candidates: _VariantCandidates, slots: SlotTable, proposed_forms: dict[int, str]
) -> tuple[np.ndarray, dict[int, str]]:
    """Return each variant's slot or -1, and the text by slot of those that the seed lacks."""
    is_in_seed, generated_forms = slots.word_counts[candidates.word_ids] > 0, dict(proposed_forms)
    variant_slots = np.where(is_in_seed, slots.word_to_slot[candidates.word_ids], -1)
    if slots_by_form := {form: slot for slot, form in proposed_forms.items()}:
        proposed_slots = np.array([slots_by_form.get(form, -1) for form in candidates.forms], int)
        variant_slots = np.maximum(variant_slots, proposed_slots)
    unassigned_indices = np.flatnonzero(
        (variant_slots < 0) & ~slots.is_banned[candidates.word_ids]
    ).tolist()
    for slot, index in zip(
        range(slots.slot_count, len(slots.word_ids)), unassigned_indices, strict=False
    ):
        variant_slots[index] = slot
        if is_in_seed[index]:
            slots.word_ids[slot], slots.word_to_slot[candidates.word_ids[index]] = (
                candidates.word_ids[index],
                slot,
            )
        else:
            generated_forms[slot] = candidates.forms[index]
    return variant_slots, generated_forms


@kernel
def _redistribute_weights(
    weight_fractions: np.ndarray, base_slots: np.ndarray, table: np.ndarray, base_rows: np.ndarray
) -> None:
    """Move a fraction of each base's row of `table` to its variants. `base_rows` is a copy."""
    for base in range(len(base_slots)):
        total = np.float32(1)
        for slot in range(len(weight_fractions)):
            total += weight_fractions[slot, base]
        for slot in range(len(weight_fractions)):
            fraction = weight_fractions[slot, base] / total
            if fraction > 0:
                for position in range(table.shape[1]):
                    table[slot, position] += fraction * base_rows[base, position]
                    table[base_slots[base], position] -= fraction * base_rows[base, position]


@kernel
def _average_affix_odds(
    translation_weights: np.ndarray,
    weights: np.ndarray,
    affix_odds: np.ndarray,
    min_weight: float,
    mean_odds: np.ndarray,
) -> None:
    """Fill `mean_odds[slot, affix]` with `affix_odds` averaged over the slot's source positions."""
    for slot in range(len(translation_weights)):
        total = np.float32(0.003)
        for affix in range(mean_odds.shape[1]):
            mean_odds[slot, affix] = total
        for position in range(len(affix_odds)):
            if translation_weights[slot, position] > min_weight:
                weight = translation_weights[slot, position] * weights[position]
                total += weight
                for affix in range(mean_odds.shape[1]):
                    mean_odds[slot, affix] += weight * affix_odds[position, affix]
        for affix in range(mean_odds.shape[1]):
            mean_odds[slot, affix] /= total


@kernel
def _average_slot_affix_odds(
    translation_weights: np.ndarray,
    weights: np.ndarray,
    affix_odds: np.ndarray,
    affixes: np.ndarray,
    mean_odds: np.ndarray,
) -> None:
    """Fill `mean_odds[0:2, slot]` with the mean odds of the slot's own suffix and prefix."""
    for slot in range(len(translation_weights)):
        total = suffix_total = prefix_total = np.float32(1e-4)
        for position in range(len(affix_odds)):
            if translation_weights[slot, position] > 1e-3:
                weight = translation_weights[slot, position] * weights[position]
                total += weight
                suffix_total += weight * affix_odds[position, affixes[slot, 0]]
                prefix_total += weight * affix_odds[position, affixes[slot, 1]]
        mean_odds[0, slot], mean_odds[1, slot] = suffix_total / total, prefix_total / total
