"""Weighted edit scores between romanised spellings, as log-odds against a unigram model."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from verseweave.jit import kernel
from verseweave.text.romanise import romanise

LETTER_ROW_WIDTH = 28
LETTER_CODE_COUNT = 27
"""The letters a to z have codes 1 to 26. In a log-odds matrix, code 0 is a gap."""

AFFIX_LETTER_SCORE = -0.5
"""The score of each letter before or after the name. It is mild, so that inflections match."""

_SIMILAR_LETTER_GROUPS = (
    "aeiouy",
    "bpvf",
    "uvw",
    "ijy",
    "ckqgxh",
    "cszx",
    "dtz",
    "gjz",
    "lr",
    "mn",
    "hj",
)
_OFTEN_DELETED_LETTERS = "aeiouyh"
_PRIOR_COUNT = 8
_NEWLINE = ord("\n")


def encode_romanised(words: Sequence[str]) -> np.ndarray:
    """Return each word's romanised letter codes as a zero-padded row of `LETTER_ROW_WIDTH`."""
    code_points = np.frombuffer("\n".join(words).encode("utf-32-le"), np.uint32)
    distinct_code_points = np.flatnonzero(np.bincount(code_points, minlength=1))
    romanisations = list(map(_romanise_code_point, distinct_code_points.tolist()))
    letter_codes = (
        np.array(romanisations, f"S{LETTER_ROW_WIDTH}").view(np.uint8).reshape(-1, LETTER_ROW_WIDTH)
        & 31
    )
    index_by_code_point = np.zeros(distinct_code_points.max(initial=0) + 1, np.int32)
    index_by_code_point[distinct_code_points] = np.arange(len(distinct_code_points))
    letter_rows = np.zeros((len(words), LETTER_ROW_WIDTH), np.uint8)
    _fill_letter_rows(code_points, index_by_code_point, letter_codes, letter_rows)
    return letter_rows


@cache
def _romanise_code_point(code_point: int) -> str:
    return "".join(filter(str.isalpha, romanise(chr(code_point))))


@kernel
def _fill_letter_rows(
    code_points: np.ndarray,
    index_by_code_point: np.ndarray,
    letter_codes: np.ndarray,
    letter_rows: np.ndarray,
) -> None:
    row = length = 0
    for code_point in code_points:
        if code_point == _NEWLINE and row + 1 < len(letter_rows):
            row, length = row + 1, 0
        for letter in letter_codes[index_by_code_point[code_point]]:
            if not letter or length == LETTER_ROW_WIDTH - 1:
                break
            letter_rows[row, length] = letter
            length += 1


def _encode_letters(letters: str) -> list[int]:
    return [ord(letter) & 31 for letter in letters]


@cache
def get_default_log_odds() -> np.ndarray:
    """Return language-independent log-odds of shape [name letter, word letter]."""
    edit_log_odds = np.full((LETTER_CODE_COUNT, LETTER_CODE_COUNT), -3.0, np.float32)
    for group in _SIMILAR_LETTER_GROUPS:
        edit_log_odds[np.ix_(_encode_letters(group), _encode_letters(group))] = 0.0
    np.fill_diagonal(edit_log_odds, 2.2)
    edit_log_odds[_encode_letters("aeiou"), _encode_letters("aeiou")] = 1.4
    edit_log_odds[0, :] = edit_log_odds[:, 0] = -2.5
    edit_log_odds[0, _encode_letters(_OFTEN_DELETED_LETTERS)] = edit_log_odds[
        _encode_letters(_OFTEN_DELETED_LETTERS), 0
    ] = -1.2
    return edit_log_odds


def estimate_log_odds(
    name_rows: np.ndarray, form_rows: np.ndarray, letter_counts: np.ndarray
) -> np.ndarray:
    """Estimate edit log-odds from paired rows, by two iterations of Viterbi training.

    `letter_counts` has the edition's count of each letter code.
    """
    unigram_probabilities = (letter_counts[1:] + 1) / (letter_counts[1:] + 1).sum()
    edit_log_odds = default_log_odds = get_default_log_odds()
    for _ in range(2):
        edit_counts = np.zeros((LETTER_CODE_COUNT, LETTER_CODE_COUNT))
        _count_edits(name_rows, form_rows, edit_log_odds, edit_counts)
        prior = np.exp(default_log_odds) * np.r_[1, unigram_probabilities]
        edit_counts += _PRIOR_COUNT * prior / prior.sum(axis=1, keepdims=True)
        row_totals = edit_counts.sum(axis=1, keepdims=True)
        row_totals[0] = edit_counts.sum()
        edit_log_odds = np.log(edit_counts / row_totals / np.r_[1, unigram_probabilities]).astype(
            np.float32
        )
        edit_log_odds[0] = np.minimum(edit_log_odds[0], AFFIX_LETTER_SCORE)
    return edit_log_odds


@kernel
def score_spelling(
    name_letters: np.ndarray,
    word_letters: np.ndarray,
    edit_log_odds: np.ndarray,
    score_matrix: np.ndarray,
) -> float:
    """Return the log-odds that the word is a spelling of the name, allowing affixes.

    `score_matrix` is a work buffer that receives the dynamic-programming table.
    """
    word_length = 0
    score_matrix[0, 0] = 0
    while word_letters[word_length]:
        word_length += 1
        score_matrix[0, word_length] = AFFIX_LETTER_SCORE * word_length
    row = 0
    while name_letters[row]:
        letter = name_letters[row]
        row += 1
        deletion_score, is_last_letter = edit_log_odds[letter, 0], not name_letters[row]
        diagonal_score = score_matrix[row - 1, 0]
        cell_score = score_matrix[row, 0] = diagonal_score + deletion_score
        # Unsigned indices need no check for negative values.
        for column in range(np.uint64(word_length)):
            word_letter, next_column = word_letters[column], column + np.uint64(1)
            upper_score = score_matrix[row - 1, next_column]
            insertion_score = (
                np.float32(AFFIX_LETTER_SCORE) if is_last_letter else edit_log_odds[0, word_letter]
            )
            cell_score = score_matrix[row, next_column] = max(
                max(
                    diagonal_score + edit_log_odds[letter, word_letter],
                    upper_score + deletion_score,
                ),
                cell_score + insertion_score,
            )
            diagonal_score = upper_score
    return score_matrix[row, word_length]


def score_spellings(
    name_rows: np.ndarray,
    name_indices: np.ndarray,
    word_rows: np.ndarray,
    edit_log_odds: np.ndarray,
) -> np.ndarray:
    """Score `word_rows[i]` against `name_rows[name_indices[i]]`. An empty name gives NaN."""
    scores = np.full(len(word_rows), np.nan, np.float32)
    _score_spelling_pairs(
        name_rows, name_indices.astype(np.int64), word_rows, edit_log_odds, scores
    )
    return scores


@kernel
def _score_spelling_pairs(
    name_rows: np.ndarray,
    name_indices: np.ndarray,
    word_rows: np.ndarray,
    edit_log_odds: np.ndarray,
    scores: np.ndarray,
) -> None:
    score_matrix = np.zeros((LETTER_ROW_WIDTH, LETTER_ROW_WIDTH), np.float32)
    for pair_index in range(len(scores)):
        name_letters = name_rows[name_indices[pair_index]]
        if name_letters[0]:
            scores[pair_index] = score_spelling(
                name_letters, word_rows[pair_index], edit_log_odds, score_matrix
            )


@kernel
def _count_edits(
    name_rows: np.ndarray, word_rows: np.ndarray, edit_log_odds: np.ndarray, edit_counts: np.ndarray
) -> None:
    """Add the edits on each pair's best path to `edit_counts[name letter, word letter]`."""
    score_matrix = np.zeros((LETTER_ROW_WIDTH, LETTER_ROW_WIDTH), np.float32)
    for pair_index in range(len(name_rows)):
        name_letters, word_letters = name_rows[pair_index], word_rows[pair_index]
        # Skip a translation, or a different name for the same entity.
        if score_spelling(name_letters, word_letters, edit_log_odds, score_matrix) < -4:
            continue
        name_length, column = 0, 0
        while name_letters[name_length]:
            name_length += 1
        while word_letters[column]:
            column += 1
        row = name_length
        while row:
            letter, cell_score = name_letters[row - 1], score_matrix[row, column] - 1e-4
            if (
                column
                and score_matrix[row - 1, column - 1]
                + edit_log_odds[letter, word_letters[column - 1]]
                >= cell_score
            ):
                row, column = row - 1, column - 1
                edit_counts[letter, word_letters[column]] += 1
            elif (
                not column or score_matrix[row - 1, column] + edit_log_odds[letter, 0] >= cell_score
            ):
                row -= 1
                edit_counts[letter, 0] += 1
            else:
                column -= 1
                edit_counts[0, word_letters[column]] += row < name_length
