"""Selection of a verse's candidate words, and their assignment to slots."""

import numpy as np

from verseweave.draft.decoding.inflection import SlotTable
from verseweave.draft.model.entities import MIN_REQUIRED_SUPPORT, EntityIndex, EntityMention
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.target import END, UNKNOWN

SLOT_COUNT = 192
"""The size of a verse's vocabulary.

The end-of-verse token `END` and the out-of-vocabulary (OOV) token `UNKNOWN` have their word ids as
slots. OOV names come next, then the highest-scoring seed words. The last `VARIANT_SLOT_COUNT` slots
are reserved for dictionary words, transduced words and morphological variants.
"""

VARIANT_SLOT_COUNT = 72

FIRST_NAME_SLOT = 2
MAX_OOV_NAMES = 24
NAME_TRANSLATION_WEIGHT = 0.9


def _select_top_words(word_scores: np.ndarray, word_counts: np.ndarray, count: int) -> np.ndarray:
    """Return the sorted ids of the `count` highest-scoring words with a non-zero count."""
    candidate_ids = np.flatnonzero(word_counts[FIRST_NAME_SLOT:]) + FIRST_NAME_SLOT
    if len(candidate_ids) <= count:
        return candidate_ids
    return np.sort(candidate_ids[np.argpartition(-word_scores[candidate_ids], count)[:count]])


def select_vocabulary(
    entity_index: EntityIndex,
    names: list[EntityMention],
    word_scores: np.ndarray,
    word_counts: np.ndarray,
    is_banned: np.ndarray,
) -> tuple[list[EntityMention], np.ndarray]:
    """Return the OOV names that need a slot, and the ids of the seed words for the other slots."""
    oov_names = [
        name
        for name in names
        if name.support >= MIN_REQUIRED_SUPPORT
        and not entity_index.has_known_form(name.entity_id, word_counts)
    ][:MAX_OOV_NAMES]
    for name in names:
        word_scores[entity_index.get_word_ids(name.entity_id)] += 0.3 * name.support
    free_slot_count = SLOT_COUNT - VARIANT_SLOT_COUNT - FIRST_NAME_SLOT - len(oov_names)
    return oov_names, _select_top_words(word_scores, word_counts * ~is_banned, free_slot_count)


def assign_slots(
    word_ids: np.ndarray, first_slot: int, word_counts: np.ndarray, is_banned: np.ndarray
) -> SlotTable:
    """Assign consecutive slots to `word_ids`, starting at `first_slot`."""
    slot_to_word, word_to_slot = (
        np.full(SLOT_COUNT, UNKNOWN, np.int32),
        np.full(len(word_counts), -1, np.int16),
    )
    slot_to_word[END], slot_to_word[first_slot : first_slot + len(word_ids)] = END, word_ids
    word_to_slot[END], word_to_slot[UNKNOWN] = END, UNKNOWN
    word_to_slot[word_ids] = first_slot + np.arange(len(word_ids))
    return SlotTable(
        word_ids=slot_to_word,
        word_to_slot=word_to_slot,
        slot_count=first_slot + len(word_ids),
        word_counts=word_counts,
        is_banned=is_banned,
    )


def add_name_translations(
    entity_index: EntityIndex,
    names: list[EntityMention],
    oov_names: list[EntityMention],
    word_to_slot: np.ndarray,
    word_counts: np.ndarray,
    translation_weights: np.ndarray,
) -> np.ndarray:
    """Make each name's source positions translate to its forms, and return `slot_to_name`."""
    slot_to_name = np.full(SLOT_COUNT, -1, np.int16)
    for name_index, name in reversed(list(enumerate(names))):
        if name in oov_names:
            slot = FIRST_NAME_SLOT + oov_names.index(name)
            translation_weights[:, name.positions] *= 0.1
            translation_weights[slot, name.positions], slot_to_name[slot] = (
                NAME_TRANSLATION_WEIGHT,
                name_index,
            )
        elif word_ids := [
            word_id
            for word_id in entity_index.get_word_ids(name.entity_id)
            if word_to_slot[word_id] >= 0
        ]:
            # Keep the aligned weight of each inflected form, and divide the remainder among the
            # forms by frequency.
            table_indices = word_to_slot[word_ids][:, None], np.array(name.positions, np.int64)
            missing_weight = np.maximum(
                NAME_TRANSLATION_WEIGHT - translation_weights[table_indices].sum(0), 0
            )
            translation_weights[:, name.positions] *= 1 - missing_weight
            translation_weights[table_indices] += np.outer(
                word_counts[word_ids] / word_counts[word_ids].sum(), missing_weight
            )
            translation_weights[UNKNOWN, name.positions], slot_to_name[word_to_slot[word_ids]] = (
                0,
                name_index,
            )
    return slot_to_name


def add_proposed_words(
    seed_model: SeedModel,
    weights_by_word: dict[str, np.ndarray],
    max_new_slots: int,
    slots: SlotTable,
    translation_weights: np.ndarray,
) -> tuple[SlotTable, dict[int, str]]:
    """Add words with their weights by position to `slots` and `translation_weights`.

    Return the updated slots, and the text by slot of the added words that the seed lacks.
    """
    unseen_words, slot_limit = {}, slots.slot_count + max_new_slots
    for text, position_weights in weights_by_word.items():
        word_id = seed_model.target.word_ids.get(text, UNKNOWN)
        slot = int(slots.word_to_slot[word_id]) if slots.word_counts[word_id] else -1
        if slot < 0 and slots.slot_count < slot_limit and not slots.is_banned[word_id]:
            slot, slots = slots.slot_count, slots._replace(slot_count=slots.slot_count + 1)
            if slots.word_counts[word_id]:
                slots.word_ids[slot], slots.word_to_slot[word_id] = word_id, slot
            else:
                unseen_words[slot] = text
        if slot >= 0:
            translation_weights[slot] += np.minimum(
                position_weights, np.maximum(0.9 - translation_weights[slot], 0)
            )
            translation_weights[UNKNOWN] = np.maximum(
                translation_weights[UNKNOWN] - position_weights, 0.2 * translation_weights[UNKNOWN]
            )
    return slots, unseen_words
