"""Grouping tokens into segments: the whole words and fixed phrases that `renderings` reports.

Links are mostly one to one, and a token of an unspaced script is one character or cluster, so a
linked token is often only part of a translation. See docs/alignment.md.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.align.tokenised_text import TokenisedText
from verseweave.schemas.renderings import ELLIPSIS, UNSPACED_CLASS
from verseweave.text.tokenise import HYPHENS

_UNLINKED = -1
_GROWTH_ROUNDS = 3
_MIN_LIFT = 20
"""The minimum ratio of a neighbour's conditional probability to its unigram probability."""
_MAX_SEPARATOR_WORDS = 2
# The zero-width space and the Tibetan tsheg separate words or syllables, as a space does.
_DELIMITER_PATTERN = rf"^[{HYPHENS}\x{{200b}}\x{{f0b}}]$"


@dataclass(frozen=True, kw_only=True)
class Segments:
    """The segment of each linked token. Each array has one element per link."""

    indices: np.ndarray
    """The segment's index among the linked segments of its verse pair."""
    texts: pa.Array
    separators: pa.Array
    """The text up to the next linked segment, or `ELLIPSIS` if it is long or has punctuation."""


def match_words(text: TokenisedText, pattern: str) -> np.ndarray:
    """Mask the tokens of `text` in which the RE2 `pattern` matches."""
    matches = pc.match_substring_regex(pa.array(text.side.words, pa.string()), pattern)
    return np.asarray(matches)[text.side.tokens]


def find_segments(
    text: TokenisedText, is_word: np.ndarray, linked_tokens: np.ndarray, partner_words: np.ndarray
) -> Segments:
    """Return the segment of each of `linked_tokens`, which are indices of words in `text`.

    `partner_words` has the id of the word that each is linked to in the other edition.
    """
    partners = np.full(len(is_word), _UNLINKED, np.int64)
    partners[linked_tokens] = partner_words
    is_start = ~_Segmenter(text, is_word, partners).mask_continuations()
    token_segments, bounds = np.cumsum(is_start) - 1, np.r_[np.flatnonzero(is_start), len(is_start)]
    is_linked = np.zeros(len(bounds) - 1, bool)
    is_linked[token_segments[linked_tokens]] = True
    first_tokens, stop_tokens = bounds[:-1][is_linked], bounds[1:][is_linked]
    texts, separators = text.slice_ranges(first_tokens, stop_tokens - 1)

    is_punctuation = ~is_word & ~match_words(text, _DELIMITER_PATTERN)
    gap_costs = np.r_[0, np.cumsum(is_word + is_punctuation * (_MAX_SEPARATOR_WORDS + 1))]
    verses = np.searchsorted(text.side.verse_starts, first_tokens, side="right")
    is_contiguous = np.zeros(len(verses), bool)
    is_contiguous[:-1] = (np.diff(verses) == 0) & (
        gap_costs[first_tokens[1:]] - gap_costs[stop_tokens[:-1]] <= _MAX_SEPARATOR_WORDS
    )
    link_segments = (np.cumsum(is_linked) - 1)[token_segments[linked_tokens]]
    return Segments(
        indices=(np.arange(len(verses)) - np.searchsorted(verses, verses))[link_segments],
        texts=texts.take(link_segments),
        separators=pc.if_else(is_contiguous, separators, ELLIPSIS).take(link_segments),
    )


class _Segmenter:
    """Decides, for each token, whether it is in the same segment as the token before it."""

    def __init__(self, text: TokenisedText, is_word: np.ndarray, partners: np.ndarray) -> None:
        self._text, self._is_word, self._partners = text, is_word, partners
        self._words = text.side.tokens.astype(np.int64)
        self._vocabulary_size = len(text.side.words)
        self._frequencies = np.bincount(self._words)[self._words]
        is_unspaced = match_words(text, f"[{UNSPACED_CLASS}]")
        # These masks describe the boundary before each token.
        self._is_between_words = is_word & np.roll(is_word, 1)
        self._is_between_words[text.starts == 0] = False
        self._is_unspaced = is_unspaced & np.roll(is_unspaced, 1) & ~text.has_space_before

    def mask_continuations(self) -> np.ndarray:
        is_joined = self._mask_hyphenations() | self._mask_collocations()
        anchors = np.flatnonzero(self._partners != _UNLINKED)
        link_types = self._classify_links(anchors)
        for step in (1, -1):
            frontier = self._grow_links(is_joined, anchors, link_types, step)
            for _ in range(_GROWTH_ROUNDS - 1):
                frontier = self._grow_links(
                    is_joined, frontier, self._classify_links(frontier), step
                )
        return is_joined

    def _classify_links(self, tokens: np.ndarray) -> np.ndarray:
        """Number the distinct (partner, word) pairs, and return the number of each of `tokens`."""
        codes = self._partners[tokens] * self._vocabulary_size + self._words[tokens]
        return _encode_values(codes)

    def _mask_hyphenations(self) -> np.ndarray:
        is_attached = ~self._text.has_space_before
        is_inner_hyphen = (
            match_words(self._text, f"^[{HYPHENS}]$")
            & is_attached
            & np.roll(self._is_word, 1)
            & np.roll(self._is_word & is_attached, -1)
        )
        return is_inner_hyphen | np.roll(is_inner_hyphen, 1)

    def _mask_collocations(self) -> np.ndarray:
        """Join two unspaced tokens if one of them mostly occurs next to the other."""
        tokens = np.flatnonzero(self._is_unspaced & self._is_between_words)
        counts = _count_equal(self._words[tokens - 1] * self._vocabulary_size + self._words[tokens])
        frequencies = np.sort([self._frequencies[tokens - 1], self._frequencies[tokens]], axis=0)
        is_joined = np.zeros(len(self._words), bool)
        is_joined[tokens] = (
            (counts >= 2)
            & (counts >= 0.4 * frequencies[0])
            & (counts * len(self._words) >= _MIN_LIFT * frequencies[0] * frequencies[1])
        )
        return is_joined

    def _grow_links(
        self, is_joined: np.ndarray, anchors: np.ndarray, link_types: np.ndarray, step: int
    ) -> np.ndarray:
        """Join each anchor to its neighbour at `step`, if they recur with the same partner.

        The joined neighbours take that partner, and are returned for the next round to extend.
        """
        link_counts = np.bincount(link_types)
        neighbours = (anchors + step) % max(len(self._words), 1)
        boundaries = neighbours if step > 0 else anchors
        is_free = (self._partners[neighbours] == _UNLINKED) | (
            self._partners[neighbours] == self._partners[anchors]
        )
        is_candidate = self._is_between_words[boundaries] & (
            is_free | self._is_unspaced[boundaries]
        )
        anchors, neighbours, boundaries, link_types, is_free = (
            values[is_candidate]
            for values in (anchors, neighbours, boundaries, link_types, is_free)
        )
        context_ids = _encode_values(link_types * self._vocabulary_size + self._words[neighbours])
        counts = np.bincount(context_ids, is_free)[context_ids]
        link_ratios = counts / link_counts[link_types]
        neighbour_ratios = counts / self._frequencies[neighbours]
        has_lift = link_ratios * len(self._words) >= _MIN_LIFT * self._frequencies[neighbours]
        # A space is evidence of a word boundary, so joining across one needs more support.
        is_selected = has_lift & np.where(
            self._is_unspaced[boundaries],
            (link_ratios >= 0.3) | (neighbour_ratios >= 0.1),
            (counts >= 3)
            & (link_ratios >= 0.2)
            & ((neighbour_ratios >= 0.25) | ((link_ratios >= 0.9) & (counts >= 10))),
        )
        # A neighbour that nearly always accompanies the link is joined despite a stray link.
        is_selected &= is_free | (
            (counts >= 3) & (np.bincount(context_ids)[context_ids] >= 0.9 * link_counts[link_types])
        )
        is_joined[boundaries[is_selected]] = True
        self._partners[neighbours[is_selected]] = self._partners[anchors[is_selected]]
        return neighbours[is_selected]


def _count_equal(values: np.ndarray) -> np.ndarray:
    """Return the number of occurrences of each element of `values`."""
    ids = _encode_values(values)
    return np.bincount(ids)[ids]


def _encode_values(values: np.ndarray) -> np.ndarray:
    """Return a dense id for each of `values`. Hashing is faster than the sort of `np.unique`."""
    return pa.array(values).dictionary_encode().indices.to_numpy().astype(np.int64)
