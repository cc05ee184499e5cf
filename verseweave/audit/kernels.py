"""Numba kernels that hash words and match them between an edition and a pivot edition."""

import numpy as np

from verseweave.jit import kernel

HASH_TABLE_SIZE = 1 << 17
"""The number of hash slots for words. A collision only adds a little noise."""

_AFFIX_LENGTH = 5
_NAME_WEIGHT = 3.0
_MAX_SAMPLED_OCCURRENCES = 48


@kernel
def _fold_code_point(code_point: int) -> int:
    """Approximately case-fold Latin, Greek and Cyrillic. Return 0 for a word separator."""
    if code_point < 0x80:
        return (
            code_point | 32
            if 97 <= code_point | 32 <= 122
            else code_point * (48 <= code_point <= 57 or code_point == 39)
        )
    if 0x391 <= code_point <= 0x3A9 or 0x410 <= code_point <= 0x42F:
        return code_point + 32
    is_punctuation = (
        code_point < 0xC0 or 0x2000 <= code_point < 0x2070 or 0x3000 <= code_point < 0x3040
    )
    return (
        0
        if is_punctuation or 0xFF00 <= code_point <= 0xFF20 or code_point in (0x60C, 0x964)
        else code_point
    )


@kernel
def _hash_letters(letters: np.ndarray, start: int, end: int) -> int:
    value = 0
    for index in range(start, end):
        value = (value + letters[index]) * 0x9E3779B1 & 0x3FFFFFFF
    return value >> 13


@kernel
def hash_words(
    content: np.ndarray, offsets: np.ndarray, ngram_length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return row offsets and hash slots for the distinct substrings of each UTF-8 verse.

    The substrings are each word's prefix and suffix or, if `ngram_length` is not 0, its character
    n-grams.
    """
    starts = np.zeros(len(offsets), np.int64)
    slots = np.empty(offsets[-1] - offsets[0] + 1, np.int32)
    last_row_by_slot = np.full(HASH_TABLE_SIZE, -1, np.int32)
    letters = np.empty(np.diff(offsets).max() + 1, np.int64)
    count = 0
    for row in range(len(offsets) - 1):
        index, end, word_length = offsets[row], offsets[row + 1], 0
        while index <= end:
            code_point = np.int64(content[index]) if index < end else 32
            continuation_count = (code_point >= 0xC0) + (code_point >= 0xE0) + (code_point >= 0xF0)
            if continuation_count:
                code_point &= 0x3F >> continuation_count
                for step in range(1, continuation_count + 1):
                    code_point = code_point << 6 | content[index + step] & 0x3F
            index += continuation_count + 1
            letters[word_length] = _fold_code_point(int(code_point))
            if letters[word_length]:
                word_length += 1
                continue
            width = min(word_length, ngram_length or _AFFIX_LENGTH)
            for start in range(
                0,
                word_length - width + (word_length > 0),
                1 if ngram_length else max(word_length - width, 1),
            ):
                slot = _hash_letters(letters, start, start + width)
                if last_row_by_slot[slot] != row:
                    last_row_by_slot[slot], slots[count] = row, slot
                    count += 1
            word_length = 0
        starts[row + 1] = count
    return starts, slots[:count].copy()


@kernel
def _build_inverted_index(
    starts: np.ndarray, slots: np.ndarray, paired_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return offsets by slot, and the pivot rows paired with the verses that contain each slot."""
    slot_offsets = np.zeros(HASH_TABLE_SIZE + 2, np.int64)
    for row in np.flatnonzero(paired_rows >= 0):
        for index in range(starts[row], starts[row + 1]):
            slot_offsets[slots[index] + 2] += 1
    slot_offsets = np.cumsum(slot_offsets)
    rows = np.empty(slot_offsets[-1], np.int32)
    for row in np.flatnonzero(paired_rows >= 0):
        for index in range(starts[row], starts[row + 1]):
            rows[slot_offsets[slots[index] + 1]] = paired_rows[row]
            slot_offsets[slots[index] + 1] += 1
    return slot_offsets, rows


@kernel
def induce_translations(
    starts: np.ndarray,
    slots: np.ndarray,
    pivot_starts: np.ndarray,
    pivot_slots: np.ndarray,
    paired_rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each slot's most associated pivot slot, and the log odds ratio of that pair.

    `paired_rows[row]` is the pivot's row for the same verse, or -1.
    """
    slot_offsets, rows = _build_inverted_index(starts, slots, paired_rows)
    verse_frequencies = np.zeros(HASH_TABLE_SIZE, np.float32)
    verse_weight = 1 / max((paired_rows >= 0).sum(), 1)
    for row in paired_rows[paired_rows >= 0]:
        for index in range(pivot_starts[row], pivot_starts[row + 1]):
            verse_frequencies[pivot_slots[index]] += verse_weight
    translations, weights = (
        np.zeros(HASH_TABLE_SIZE, np.int32),
        np.zeros(HASH_TABLE_SIZE, np.float32),
    )
    # Most names are too rare to be paired by counting, but many are spelled alike.
    for slot in np.flatnonzero((verse_frequencies > 0) & (verse_frequencies < 0.01)):
        translations[slot], weights[slot] = slot, _NAME_WEIGHT
    cooccurrence_counts = np.zeros(HASH_TABLE_SIZE, np.uint8)
    for slot in np.flatnonzero(np.diff(slot_offsets[:-1]) >= 3):
        step = (slot_offsets[slot + 1] - slot_offsets[slot] - 1) // _MAX_SAMPLED_OCCURRENCES + 1
        sample, best_gain = rows[slot_offsets[slot] : slot_offsets[slot + 1] : step], 4.0
        for row in sample:
            for index in range(pivot_starts[row], pivot_starts[row + 1]):
                cooccurrence_counts[pivot_slots[index]] += 1
        min_count = max(3, len(sample) // 5)
        for row in sample:
            for index in range(pivot_starts[row], pivot_starts[row + 1]):
                pivot_slot = pivot_slots[index]
                count, cooccurrence_counts[pivot_slot] = cooccurrence_counts[pivot_slot], 0
                if count >= min_count and count > 1.5 * verse_frequencies[pivot_slot] * len(sample):
                    # Neighbouring verses share words, so no word is very rare among them.
                    conditional_probability, background_probability = (
                        (count - 1) / (len(sample) + 1),
                        0.02 + 0.95 * verse_frequencies[pivot_slot],
                    )
                    gain = (count - 1) * np.log(conditional_probability / background_probability)
                    if gain > best_gain:
                        best_gain, translations[slot] = gain, pivot_slot
                        weights[slot] = np.log(
                            conditional_probability
                            * (1 - background_probability)
                            / (background_probability * (1 - conditional_probability))
                        )
    return translations, weights


@kernel
def score_word_overlap(
    starts: np.ndarray,
    slots: np.ndarray,
    pivot_starts: np.ndarray,
    pivot_slots: np.ndarray,
    translations: np.ndarray,
    weights: np.ndarray,
    candidate_rows: np.ndarray,
) -> np.ndarray:
    """Return [row, offset]: the total weight of the verse's translations in each candidate row."""
    scores = np.zeros(candidate_rows.shape, np.float32)
    translation_weights = np.zeros(HASH_TABLE_SIZE, np.float32)
    for row in range(len(candidate_rows)):
        for index in range(starts[row], starts[row + 1]):
            translation = translations[slots[index]]
            translation_weights[translation] = max(
                translation_weights[translation], weights[slots[index]]
            )
        for column in range(candidate_rows.shape[1]):
            pivot_row, total = candidate_rows[row, column], np.float32(0)
            if pivot_row >= 0:
                for slot in pivot_slots[pivot_starts[pivot_row] : pivot_starts[pivot_row + 1]]:
                    total += translation_weights[np.uint32(slot)]
            scores[row, column] = total
        for index in range(starts[row], starts[row + 1]):
            translation_weights[translations[slots[index]]] = 0
    return scores
