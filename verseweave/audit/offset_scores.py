"""Scores each verse against the reference verses at its own number and at nearby offsets.

Every score is a log likelihood ratio. The null hypothesis is that the two verses are unrelated.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from verseweave.audit.reference_editions import EditionText, HashedWords, ReferenceEditions
from verseweave.audit.viterbi import find_viterbi_path
from verseweave.schemas.refs import get_document_ids

MAX_OFFSET = 4
OFFSETS = np.arange(-MAX_OFFSET, MAX_OFFSET + 1)
ALIGNED_STATE, UNMATCHED_STATE = MAX_OFFSET, len(OFFSETS)
"""The Viterbi states are the indices of `OFFSETS`, plus one for a verse that matches no offset."""

_PIVOT_COUNT = 2
_ENTRY_COST = 13.0
_UNMATCHED_PENALTY = 0.4
_MIN_SCORE, _MAX_SCORE = -3.0, 3.5
_MAX_GAP_VERSES = 10
_DEGREES_OF_FREEDOM = 5
_MIN_VERSE_COUNT = 30


@dataclass(frozen=True, kw_only=True)
class OffsetScores:
    """The scores of a text's comparable `rows`. `reference_indices` index the reference keys."""

    rows: np.ndarray
    keys: np.ndarray
    reference_indices: np.ndarray
    is_reference_key: np.ndarray
    """Whether the row's key is one of the reference keys."""
    expected_log_lengths: np.ndarray
    """The expected log length at each reference key, adjusted to this text's mean length."""
    scale: float
    length_scores: np.ndarray
    """[row, offset]: the log likelihood ratio from verse length."""
    word_scores: np.ndarray
    """[row, offset]: the log likelihood ratio from word overlap with the pivots."""
    states: np.ndarray


def compute_log_density(residual: np.ndarray, scale: float) -> np.ndarray:
    """Return Student's t log density up to a constant. Heavy tails allow for free translation."""
    return -(_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(
        (residual / scale) ** 2 / _DEGREES_OF_FREEDOM
    ) - math.log(scale)


class VerseOffsetScorer:
    """Scores verse offsets by length against all references, and by words against pivots."""

    def __init__(self, reference_editions: ReferenceEditions) -> None:
        self.reference_editions = reference_editions
        self._get_pivot_scores: Callable[[EditionText], OffsetScores | None] = cache(
            self._score_without_pivot_check
        )
        self._get_pivot_words: Callable[[EditionText], HashedWords] = cache(
            EditionText.hash_verse_words
        )

    def score_offsets(self, text: EditionText, use_words: bool) -> OffsetScores | None:
        """Return the scores of `text`, or None if too few of its verses are comparable."""
        if not use_words:
            return self._score_lengths(text)
        # Mask each pivot's own shifted verses, or they would be reported in every other text.
        return self._score_lengths_and_words(text, self._get_pivot_scores)

    def _score_without_pivot_check(self, text: EditionText) -> OffsetScores | None:
        return self._score_lengths_and_words(text, lambda pivot: None)

    def _score_lengths_and_words(
        self, text: EditionText, get_pivot_scores: Callable[[EditionText], OffsetScores | None]
    ) -> OffsetScores | None:
        offset_scores, pivots = (
            self._score_lengths(text),
            self.reference_editions.select_pivots(text, _PIVOT_COUNT),
        )
        if offset_scores is None or not pivots:
            return offset_scores
        hashed_words = text.hash_verse_words()
        scores = np.array(
            [
                self._score_against_pivot(
                    hashed_words, offset_scores, pivot, get_pivot_scores(pivot)
                )
                for pivot in pivots
            ]
        )
        word_scores = scores.sum(axis=0) / np.count_nonzero(scores, axis=0).clip(1)
        states = self._decode_states(
            offset_scores.keys,
            offset_scores.reference_indices,
            offset_scores.length_scores,
            word_scores,
        )
        return replace(offset_scores, word_scores=word_scores, states=states)

    def _score_lengths(self, text: EditionText) -> OffsetScores | None:
        rows, expected_log_lengths = (
            np.flatnonzero(text.is_comparable),
            self.reference_editions.compute_expected_log_lengths(text),
        )
        if min(len(rows), len(expected_log_lengths)) < _MIN_VERSE_COUNT:
            return None
        keys = text.spans.keys[rows]
        reference_indices, is_reference_key = _locate_keys(self.reference_editions.keys, keys)
        candidate_log_lengths = np.append(expected_log_lengths, np.float32("nan"))[
            self._compute_candidate_indices(keys, reference_indices, is_reference_key)
        ]
        log_lengths = np.log(text.lengths[rows])
        centred_log_lengths = log_lengths - np.median(log_lengths)
        null_log_density = compute_log_density(
            centred_log_lengths, max(_estimate_scale(centred_log_lengths), 0.2)
        )[:, None].astype(np.float32)
        word_scores = np.zeros(candidate_log_lengths.shape, np.float32)
        states = np.full(len(rows), ALIGNED_STATE)
        # The second iteration estimates `scale` at the decoded offsets, in case most verses are
        # shifted.
        for max_scale in (0.25, 1.0):
            residual = (
                log_lengths
                - candidate_log_lengths[
                    np.arange(len(rows)), np.where(states == UNMATCHED_STATE, ALIGNED_STATE, states)
                ]
            )
            residual = residual[~np.isnan(residual)]
            if len(residual) < _MIN_VERSE_COUNT:
                return None
            median_residual = np.median(residual)
            scale = min(max(_estimate_scale(residual - median_residual), 0.06), max_scale)
            log_ratios = (
                compute_log_density(
                    (log_lengths - median_residual)[:, None] - candidate_log_lengths, scale
                )
                - null_log_density
            )
            scores = np.where(np.isnan(log_ratios), 0, log_ratios.clip(_MIN_SCORE))
            states = self._decode_states(keys, reference_indices, scores, word_scores)
            if (states == ALIGNED_STATE).mean() > 0.9 and scale < max_scale:
                break
        return OffsetScores(
            rows=rows,
            keys=keys,
            reference_indices=reference_indices,
            is_reference_key=is_reference_key,
            expected_log_lengths=expected_log_lengths + median_residual,
            scale=scale,
            length_scores=scores,
            word_scores=word_scores,
            states=states,
        )

    def _compute_candidate_indices(
        self, keys: np.ndarray, reference_indices: np.ndarray, is_reference_key: np.ndarray
    ) -> np.ndarray:
        """Return [row, offset]: the reference index at that offset, or -1 outside the book."""
        candidate_indices, parts = reference_indices[:, None] + OFFSETS, get_document_ids(keys)
        book_starts, book_ends = (
            self.reference_editions.parts.searchsorted(parts, side) for side in ("left", "right")
        )
        candidate_indices[
            (candidate_indices < book_starts[:, None]) | (candidate_indices >= book_ends[:, None])
        ] = -1
        candidate_indices[~is_reference_key, ALIGNED_STATE] = -1
        return candidate_indices

    def _score_against_pivot(
        self,
        hashed_words: HashedWords,
        offset_scores: OffsetScores,
        pivot: EditionText,
        pivot_scores: OffsetScores | None,
    ) -> np.ndarray:
        from verseweave.audit.kernels import induce_translations, score_word_overlap

        pivot_rows = np.append(self.reference_editions.find_rows(pivot), -1)
        if pivot_scores:
            pivot_rows[
                np.isin(pivot_rows, pivot_scores.rows[pivot_scores.states != ALIGNED_STATE])
            ] = -1
        candidate_rows = np.full((len(hashed_words.starts) - 1, UNMATCHED_STATE), -1)
        candidate_rows[offset_scores.rows] = pivot_rows[
            self._compute_candidate_indices(
                offset_scores.keys, offset_scores.reference_indices, offset_scores.is_reference_key
            )
        ]
        matched_indices = np.flatnonzero(offset_scores.states != UNMATCHED_STATE)
        paired_rows = np.full(len(candidate_rows), -1)
        paired_rows[offset_scores.rows[matched_indices]] = candidate_rows[
            offset_scores.rows[matched_indices], offset_scores.states[matched_indices]
        ]
        pivot_words = self._get_pivot_words(pivot)
        translations, weights = induce_translations(
            starts=hashed_words.starts,
            slots=hashed_words.slots,
            pivot_starts=pivot_words.starts,
            pivot_slots=pivot_words.slots,
            paired_rows=paired_rows,
        )
        overlap_scores = score_word_overlap(
            starts=hashed_words.starts,
            slots=hashed_words.slots,
            pivot_starts=pivot_words.starts,
            pivot_slots=pivot_words.slots,
            translations=translations,
            weights=weights,
            candidate_rows=candidate_rows,
        )[offset_scores.rows]
        is_present, is_on_path = (
            candidate_rows[offset_scores.rows] >= 0,
            np.zeros(overlap_scores.shape, bool),
        )
        is_on_path[matched_indices, offset_scores.states[matched_indices]] = True
        # The square root stabilises the variance across verse lengths. Subtracting the row's median
        # removes overlap that is due to the passage's topic.
        overlap_scores = np.sqrt(overlap_scores + 4)
        overlap_scores -= np.sort(overlap_scores, axis=1)[
            np.arange(len(overlap_scores)), -1 - is_present.sum(1) // 2, None
        ]
        return (
            _convert_to_log_odds(
                overlap_scores,
                overlap_scores[is_on_path & is_present],
                overlap_scores[~is_on_path & is_present],
            )
            * is_present
        )

    def _decode_states(
        self,
        keys: np.ndarray,
        reference_indices: np.ndarray,
        length_scores: np.ndarray,
        word_scores: np.ndarray,
    ) -> np.ndarray:
        parts = get_document_ids(keys)
        is_segment_start = (np.diff(parts, prepend=-1) != 0) | (
            np.diff(reference_indices, prepend=0) > _MAX_GAP_VERSES
        )
        # Clip so that no single verse decides: translators move clauses and swap verses.
        scores = (length_scores + word_scores).clip(_MIN_SCORE, _MAX_SCORE)
        # In a list of names all offsets have equal word scores, so word scores alone must not make
        # a verse unmatched.
        unmatched_scores = (
            np.minimum(scores[:, ALIGNED_STATE] - length_scores[:, ALIGNED_STATE], 0)
            - _UNMATCHED_PENALTY
        )
        entry_costs = np.append((_ENTRY_COST + np.abs(OFFSETS) - 1) * (OFFSETS != 0), _ENTRY_COST)
        return find_viterbi_path(
            np.column_stack([scores, unmatched_scores]), entry_costs, is_segment_start
        )


def _locate_keys(reference_keys: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each key's index in `reference_keys`, and whether it is there.

    Verses past the end of a chapter get consecutive indices after the chapter's last.
    """
    reference_indices = np.searchsorted(reference_keys, keys)
    is_reference_key = reference_keys[reference_indices.clip(max=len(reference_keys) - 1)] == keys
    overflow_offsets = np.arange(len(keys)) - np.searchsorted(reference_indices, reference_indices)
    return np.where(
        is_reference_key, reference_indices, reference_indices + overflow_offsets
    ), is_reference_key


def _estimate_scale(residual: np.ndarray) -> float:
    """Estimate the standard deviation from the median absolute residual."""
    return 1.4 * float(np.median(np.abs(residual)))


def _convert_to_log_odds(
    scores: np.ndarray, positive_scores: np.ndarray, negative_scores: np.ndarray
) -> np.ndarray:
    """Convert `scores` to log odds by linear discriminant analysis of the two samples."""
    if (
        min(len(positive_scores), len(negative_scores)) < _MIN_VERSE_COUNT
        or positive_scores.mean() <= negative_scores.mean()
    ):
        return np.zeros_like(scores)
    slope = (positive_scores.mean() - negative_scores.mean()) / (
        (positive_scores.var() + negative_scores.var()) / 2 + 0.05
    )
    return (slope * (scores - (positive_scores.mean() + negative_scores.mean()) / 2)).clip(
        2 * _MIN_SCORE
    )
