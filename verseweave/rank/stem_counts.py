"""Count the stems of a source's verses in compiled code, since a ranking reads every edition.

The kernel follows `Tokeniser`'s rules for spaced scripts. Any other text goes to `count_stems`.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from verseweave.align.stems import STEM_LENGTH, count_stems
from verseweave.jit import kernel
from verseweave.text import tokenise
from verseweave.text.scripts import UNSPACED_LETTERS

# Bit flags: the roles that a UTF-16 code unit can have in a token.
_LETTER, _MARK, _SPACE, _INTERNAL, _LEADING, _TRAILING, _UNSUPPORTED = 1, 2, 4, 8, 16, 32, 64
# Surrogates stand for two code units, and the lower case of a capital sigma depends on its context.
_UNSUPPORTED_CLASS = rf"[{UNSPACED_LETTERS}\ud800-\udfffΣ]"
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class StemCounts(NamedTuple):
    """A count matrix of shape [text, stem], in compressed sparse row format."""

    row_starts: np.ndarray
    stem_ids: np.ndarray
    counts: np.ndarray
    stem_count: int


def count_stem_ids(texts: Sequence[str]) -> StemCounts:
    """Return the counts that `count_stems` gives, without the spellings of the stems."""
    tokeniser = tokenise.Tokeniser.from_texts(texts[::10])
    flag_table, lower_case_table = _build_code_unit_tables()
    flag_table = flag_table.copy()
    flag_table[list(map(ord, tokeniser.leading))] |= _LEADING
    flag_table[list(map(ord, tokeniser.trailing))] |= _TRAILING
    code_units = np.frombuffer(" ".join([*texts, ""]).encode("utf-16-le"), np.uint16)
    text_ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    hashes, row_starts = _hash_stems(code_units, text_ends, flag_table, lower_case_table)
    if len(row_starts):
        return StemCounts(*_count_hashes(hashes, row_starts))
    matrix = count_stems(texts)[1]
    row_starts, stem_ids, counts = (
        array.astype(np.int32) for array in (matrix.indptr, matrix.indices, matrix.data)
    )
    return StemCounts(row_starts, stem_ids, counts, matrix.shape[1])


@cache
def _build_code_unit_tables() -> tuple[np.ndarray, np.ndarray]:
    """Return the flags and the lower case of every UTF-16 code unit."""
    characters = "".join(map(chr, range(1 << 16)))
    flag_table = np.zeros(len(characters), np.uint8)
    for flag, character_class in (
        (_LETTER, tokenise.LETTER_CLASS),
        (_MARK, tokenise.MARK_CLASS),
        (_SPACE, r"\s"),
        (_INTERNAL, tokenise.WORD_INTERNAL_PUNCTUATION_CLASS),
        (_UNSUPPORTED, _UNSUPPORTED_CLASS),
    ):
        for match in regex.finditer(f"(?V1){character_class}+", characters):
            flag_table[match.start() : match.end()] |= flag
    lower_case_characters = tokenise.fold_case(characters)
    return flag_table, np.fromiter(map(ord, lower_case_characters), np.uint16)


@kernel
def _hash_stems(
    code_units: np.ndarray,
    text_ends: np.ndarray,
    flag_table: np.ndarray,
    lower_case_table: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash of each token's stem, and the index at which each text's tokens start.

    Every text ends with a space. Both arrays are empty if a code unit is `_UNSUPPORTED`.
    """
    flags, all_flags = np.empty(len(code_units), np.uint8), 0
    for index in range(len(code_units)):
        flags[index] = flag_table[code_units[index]]
        all_flags |= flags[index]
    hashes = np.empty(len(code_units), np.uint64)
    row_starts = np.zeros(len(text_ends) + 1, np.int32)
    if all_flags & _UNSUPPORTED:
        return hashes[:0], row_starts[:0]
    start, token_count = 0, 0
    for row in range(len(text_ends)):
        while start < text_ends[row]:
            if flags[start] & _SPACE:
                start += 1
                continue
            end, stem_hash = _find_token_end(flags, start), np.uint64(0)
            for index in range(start, min(end, start + STEM_LENGTH)):
                stem_hash += np.uint64(1) + lower_case_table[code_units[index]]
                stem_hash *= _HASH_MULTIPLIER
            hashes[token_count] = stem_hash
            start, token_count = end, token_count + 1
        row_starts[row + 1] = token_count
    return hashes[:token_count], row_starts


@kernel
def _find_token_end(flags: np.ndarray, start: int) -> int:
    is_word = flags[start] & _LETTER or (flags[start] & _LEADING and flags[start + 1] & _LETTER)
    end = start + 1
    while True:
        while flags[end] & (_LETTER | _MARK if is_word else _MARK):
            end += 1
        if not (is_word and flags[end] & _INTERNAL):
            return end
        # The punctuation and its marks belong to the word if a letter follows, or it is trailing.
        next_index = end + 1
        while flags[next_index] & _MARK:
            next_index += 1
        if not flags[next_index] & _LETTER:
            return next_index if flags[end] & _TRAILING else end
        end = next_index


@kernel
def _count_hashes(
    hashes: np.ndarray, token_starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Return the fields of `StemCounts`. Stems are numbered through an open-addressing table."""
    bit_count = 1
    while 1 << bit_count <= len(hashes):
        bit_count += 1
    slots = np.zeros(1 << bit_count, np.int32)  # 1 + the stem's id, or 0 if empty
    stem_hashes, last_entries = np.empty(len(hashes), np.uint64), np.empty(len(hashes), np.int32)
    stem_ids, counts = np.empty(len(hashes), np.int32), np.zeros(len(hashes), np.int32)
    row_starts, entry_count, stem_count = np.zeros(len(token_starts), np.int32), 0, 0
    for row in range(len(token_starts) - 1):
        for token in range(token_starts[row], token_starts[row + 1]):
            slot = np.int64(hashes[token] >> np.uint64(64 - bit_count))
            while slots[slot] and stem_hashes[slots[slot] - 1] != hashes[token]:
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                stem_hashes[stem_count], last_entries[stem_count] = hashes[token], -1
                stem_count += 1
                slots[slot] = stem_count
            stem_id = slots[slot] - 1
            if last_entries[stem_id] < row_starts[row]:
                stem_ids[entry_count], last_entries[stem_id] = stem_id, entry_count
                entry_count += 1
            counts[last_entries[stem_id]] += 1
        row_starts[row + 1] = entry_count
    return row_starts, stem_ids[:entry_count], counts[:entry_count], stem_count
