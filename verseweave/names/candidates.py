"""Candidate generation: the token n-grams of an edition that may be a form of each name."""

from dataclasses import dataclass

import numpy as np

from verseweave.names import linking
from verseweave.names.records import NameTable
from verseweave.names.words import SPACE_CONNECTOR, TokenNgrams, WordSequence
from verseweave.transliteration.character_similarity import (
    LETTER_ROW_WIDTH,
    encode_romanised,
    get_default_log_odds,
)

_INITIAL_CANDIDATES_PER_MENTION = 16
# Pairing every name of a verse with every token is quadratic in its length. Past this number of
# pairs, each name is searched for only in a window around its relative position in the pivot.
_MAX_PAIRS_PER_VERSE = 20_000
_MIN_WINDOW_TOKENS = 8


@dataclass(frozen=True)
class CandidatePairs:
    """Parallel arrays with one element per distinct (name, n-gram type) pair."""

    name_indices: np.ndarray
    type_ids: np.ndarray
    letters: np.ndarray
    cooccurrence_counts: np.ndarray
    """The number of verses that contain both the name and the n-gram type."""
    capitalisation_rates: np.ndarray
    """The fraction of the type's occurrences with a capital that is not due to sentence position.
    """


@dataclass(frozen=True)
class Candidates:
    """Parallel arrays with one element per candidate link between a mention and an n-gram."""

    ngrams: linking.EditionNgrams
    pairs: CandidatePairs
    mention_indices: np.ndarray
    ngram_indices: np.ndarray
    pair_indices: np.ndarray
    position_distances: np.ndarray
    """The distance, from 0 to 1, between the relative positions of the n-gram and the mention."""

    @classmethod
    def from_mentions(
        cls,
        names: NameTable,
        words: WordSequence,
        name_indices: np.ndarray,
        verse_indices: np.ndarray,
        relative_positions: np.ndarray,
    ) -> "Candidates":
        """Generate candidates for mentions, given as parallel arrays sorted by `name_indices`."""
        ngrams = _index_ngrams(words, verse_indices[names.is_multiword[name_indices]])
        capitalisation_rates = _compute_capitalisation_rates(words, ngrams)
        mention_starts = np.searchsorted(name_indices, np.arange(len(names) + 1))
        window_starts, window_ends = np.searchsorted(
            ngrams.first_tokens, _compute_windows(words, verse_indices, relative_positions)
        )
        queries = linking.EntityQueries(
            mention_starts=mention_starts,
            window_starts=window_starts,
            window_ends=window_ends,
            is_multiword=names.is_multiword,
            letters=names.letters[names.pivot],
        )
        candidate_buffer = np.empty(
            (
                3,
                _INITIAL_CANDIDATES_PER_MENTION
                * len(name_indices)
                * len(ngrams.type_ids)
                // len(ngrams.tokens),
            ),
            np.int32,
        )
        while (
            candidate_count := linking.generate_candidates(
                ngrams, queries, get_default_log_odds(), capitalisation_rates, candidate_buffer
            )
        ) > candidate_buffer.shape[1]:
            candidate_buffer = np.empty((3, candidate_count), np.int32)
        mention_indices, ngram_indices, pair_indices = candidate_buffer[:, :candidate_count].astype(
            np.int64
        )
        first_candidates = np.flatnonzero(np.diff(np.maximum.accumulate(pair_indices), prepend=-1))
        letters = np.zeros((len(first_candidates), LETTER_ROW_WIDTH), np.uint8)
        linking.encode_ngrams(ngrams, ngram_indices[first_candidates], letters)
        cooccurrence_counts = np.zeros(len(first_candidates), np.int32)
        linking.count_verses(
            np.searchsorted(mention_indices, np.arange(len(name_indices) + 1)),
            pair_indices,
            cooccurrence_counts,
        )
        type_ids = ngrams.type_ids[ngram_indices[first_candidates]]
        pairs = CandidatePairs(
            name_indices=name_indices[mention_indices[first_candidates]],
            type_ids=type_ids,
            letters=letters,
            cooccurrence_counts=cooccurrence_counts,
            capitalisation_rates=capitalisation_rates[type_ids],
        )
        ngram_positions = (
            ngrams.first_tokens[ngram_indices]
            - words.verse_starts[verse_indices[mention_indices]]
            + 0.5
        ) / np.diff(words.verse_starts)[verse_indices[mention_indices]]
        return cls(
            ngrams=ngrams,
            pairs=pairs,
            mention_indices=mention_indices,
            ngram_indices=ngram_indices,
            pair_indices=pair_indices,
            position_distances=np.abs(ngram_positions - relative_positions[mention_indices]),
        )


def _compute_windows(
    words: WordSequence, verse_indices: np.ndarray, relative_positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each mention's start and end token index: its whole verse, unless that is long."""
    token_counts = np.diff(words.verse_starts)[verse_indices]
    name_counts = np.bincount(verse_indices)[verse_indices]
    widths = np.minimum(
        (_MAX_PAIRS_PER_VERSE // name_counts).clip(_MIN_WINDOW_TOKENS), token_counts
    )
    offsets = (relative_positions * token_counts - widths / 2).astype(np.int64)
    starts = words.verse_starts[verse_indices] + offsets.clip(0, token_counts - widths)
    return starts, starts + widths


def _compute_capitalisation_rates(words: WordSequence, ngrams: linking.EditionNgrams) -> np.ndarray:
    """Return the capitalisation rate of each n-gram type.

    Capitals count when they are mid-sentence, or in proportion to how often the first word has one
    anywhere, whichever gives the higher rate.
    """
    token_ids, type_count = ngrams.tokens, len(ngrams.verse_frequencies)
    word_capital_rates = np.bincount(token_ids, words.has_capital) / np.bincount(token_ids).clip(1)
    occurrence_counts = np.bincount(ngrams.type_ids, minlength=type_count).clip(1)
    has_capital = words.has_capital[ngrams.first_tokens]
    mid_sentence_counts = np.bincount(
        ngrams.type_ids, has_capital & ~words.is_sentence_start[ngrams.first_tokens], type_count
    )
    return (
        np.maximum(
            mid_sentence_counts,
            np.bincount(
                ngrams.type_ids,
                has_capital * word_capital_rates[token_ids[ngrams.first_tokens]],
                type_count,
            ),
        )
        / occurrence_counts
    )


def _index_ngrams(
    words: WordSequence, multiword_verse_indices: np.ndarray
) -> linking.EditionNgrams:
    """Index the n-grams of `words`. Only those in `multiword_verse_indices` may contain spaces."""
    allows_space = np.zeros(len(words.verse_starts), bool)
    allows_space[multiword_verse_indices] = True
    is_joinable_space = (words.connectors == SPACE_CONNECTOR) & allows_space[words.verse_indices]
    ngrams = TokenNgrams.from_words(words, is_joinable_space | (words.connectors > SPACE_CONNECTOR))
    verse_starts = np.searchsorted(ngrams.first_tokens, words.verse_starts)
    verse_frequencies = np.zeros(ngrams.type_ids.max() + 1, np.int32)
    linking.count_verses(verse_starts, ngrams.type_ids, verse_frequencies)
    vocabulary, token_ids = words.lowercase_encoding
    return linking.EditionNgrams(
        verse_starts=verse_starts,
        first_tokens=ngrams.first_tokens,
        lengths=ngrams.lengths,
        type_ids=ngrams.type_ids,
        has_space=ngrams.has_space,
        tokens=token_ids,
        letters=encode_romanised(vocabulary),
        verse_frequencies=verse_frequencies,
    )
