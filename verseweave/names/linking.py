"""Numba kernels of lexicon induction: candidate generation and competitive linking."""

from typing import NamedTuple

import numpy as np

from verseweave.jit import kernel
from verseweave.transliteration.character_similarity import LETTER_ROW_WIDTH, score_spelling

_MIN_PRECISION = 0.002
_MAX_RARE_NAME_MENTIONS = 10
_MIN_SPELLING_LOG_ODDS = -2.0


class EditionNgrams(NamedTuple):
    """An edition's n-grams in text order. `verse_starts` has the first n-gram of each verse."""

    verse_starts: np.ndarray
    first_tokens: np.ndarray
    lengths: np.ndarray
    type_ids: np.ndarray
    has_space: np.ndarray
    tokens: np.ndarray
    letters: np.ndarray
    verse_frequencies: np.ndarray
    """The number of verses that contain each n-gram type."""


class EntityQueries(NamedTuple):
    """The names to search for. `mention_starts` has the index of each name's first mention."""

    mention_starts: np.ndarray
    window_starts: np.ndarray
    window_ends: np.ndarray
    """With `window_starts`, the slice of the edition's n-grams to search for each mention."""
    is_multiword: np.ndarray
    letters: np.ndarray


@kernel
def count_verses(
    verse_starts: np.ndarray, type_ids: np.ndarray, verse_frequencies: np.ndarray
) -> None:
    """Add to `verse_frequencies` the number of verses that contain each of `type_ids`."""
    last_verse_by_type = np.full(len(verse_frequencies), -1, np.int32)
    for verse_index in range(len(verse_starts) - 1):
        for ngram_index in range(verse_starts[verse_index], verse_starts[verse_index + 1]):
            verse_frequencies[type_ids[ngram_index]] += (
                last_verse_by_type[type_ids[ngram_index]] != verse_index
            )
            last_verse_by_type[type_ids[ngram_index]] = verse_index


@kernel
def encode_ngram(ngrams: EditionNgrams, ngram_index: int, output_letters: np.ndarray) -> None:
    """Write the n-gram's romanised letter codes to `output_letters`, followed by a zero."""
    length = 0
    for token_index in range(
        ngrams.first_tokens[ngram_index],
        ngrams.first_tokens[ngram_index] + ngrams.lengths[ngram_index],
    ):
        for letter in ngrams.letters[ngrams.tokens[token_index]]:
            if not letter or length == LETTER_ROW_WIDTH - 1:
                break
            output_letters[length] = letter
            length += 1
    output_letters[length] = 0


@kernel
def encode_ngrams(
    ngrams: EditionNgrams, ngram_indices: np.ndarray, output_letters: np.ndarray
) -> None:
    for index in range(len(ngram_indices)):
        encode_ngram(ngrams, ngram_indices[index], output_letters[index])


@kernel
def generate_candidates(
    ngrams: EditionNgrams,
    queries: EntityQueries,
    edit_log_odds: np.ndarray,
    capitalisation_rates: np.ndarray,
    candidate_buffer: np.ndarray,
) -> int:
    """Write a (mention, n-gram, pair) column to `candidate_buffer` for each plausible link.

    Return the number of candidates, which may exceed the buffer's width. A pair is a name with an
    n-gram type, and pairs are numbered in order of first occurrence.
    """
    type_count, candidate_count, pair_count = len(ngrams.verse_frequencies), 0, 0
    cooccurrence_counts, last_mention_by_type = (
        np.zeros(type_count, np.int32),
        np.full(type_count, -1, np.int32),
    )
    last_name_by_type, pair_by_type = (
        np.full(type_count, -1, np.int32),
        np.zeros(type_count, np.int32),
    )
    ngram_letters, score_matrix = (
        np.zeros(LETTER_ROW_WIDTH, np.uint8),
        np.zeros((LETTER_ROW_WIDTH, LETTER_ROW_WIDTH), np.float32),
    )
    for name_index in range(len(queries.mention_starts) - 1):
        mention_start, mention_end = (
            queries.mention_starts[name_index],
            queries.mention_starts[name_index + 1],
        )
        for mention_index in range(mention_start, mention_end):
            for type_id in ngrams.type_ids[
                queries.window_starts[mention_index] : queries.window_ends[mention_index]
            ]:
                if last_mention_by_type[type_id] != mention_index:
                    cooccurrence_counts[type_id] = (
                        cooccurrence_counts[type_id] + 1
                        if last_mention_by_type[type_id] >= mention_start
                        else 1
                    )
                    last_mention_by_type[type_id] = mention_index
        for mention_index in range(mention_start, mention_end):
            for ngram_index in range(
                queries.window_starts[mention_index], queries.window_ends[mention_index]
            ):
                type_id = ngrams.type_ids[ngram_index]
                if last_name_by_type[type_id] != name_index:
                    last_name_by_type[type_id], pair_by_type[type_id] = name_index, -1
                    cooccurrence_count, verse_frequency = (
                        cooccurrence_counts[type_id],
                        ngrams.verse_frequencies[type_id],
                    )
                    if (
                        cooccurrence_count < _MIN_PRECISION * verse_frequency
                        or ngrams.has_space[ngram_index] > queries.is_multiword[name_index]
                    ):
                        continue
                    # For a frequent name, skip n-grams of over two tokens that co-occur only once.
                    if (
                        cooccurrence_count == 1
                        and ngrams.lengths[ngram_index] > 2
                        and mention_end - mention_start > _MAX_RARE_NAME_MENTIONS
                    ):
                        continue
                    is_plausible = capitalisation_rates[
                        type_id
                    ] > 0.5 or cooccurrence_count > 0.15 * max(
                        verse_frequency / 5, mention_end - mention_start
                    )
                    if not is_plausible:
                        encode_ngram(ngrams, ngram_index, ngram_letters)
                        is_plausible = (
                            score_spelling(
                                queries.letters[name_index],
                                ngram_letters,
                                edit_log_odds,
                                score_matrix,
                            )
                            > _MIN_SPELLING_LOG_ODDS
                        )
                    if is_plausible:
                        pair_by_type[type_id], pair_count = pair_count, pair_count + 1
                if pair_by_type[type_id] >= 0:
                    if candidate_count < candidate_buffer.shape[1]:
                        (
                            candidate_buffer[0, candidate_count],
                            candidate_buffer[1, candidate_count],
                            candidate_buffer[2, candidate_count],
                        ) = mention_index, ngram_index, pair_by_type[type_id]
                    candidate_count += 1
    return candidate_count


@kernel
def link_greedily(
    ngrams: EditionNgrams,
    mention_indices: np.ndarray,
    ngram_indices: np.ndarray,
    rank_by_mention: np.ndarray,
    is_token_linked: np.ndarray,
) -> None:
    """Link candidates, sorted best first, so that each mention and token has at most one link.

    This is competitive linking (Melamed 2000). `rank_by_mention` receives the index of each
    mention's candidate.
    """
    for rank in range(len(mention_indices)):
        start = ngrams.first_tokens[ngram_indices[rank]]
        end, is_available = (
            start + ngrams.lengths[ngram_indices[rank]],
            rank_by_mention[mention_indices[rank]] < 0,
        )
        for token_index in range(start, end):
            is_available = is_available and not is_token_linked[token_index]
        if is_available:
            rank_by_mention[mention_indices[rank]] = rank
            for token_index in range(start, end):
                is_token_linked[token_index] = True
