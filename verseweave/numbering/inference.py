"""Viterbi decoding of a scheme for each chapter: real editions change scheme even within a book."""

from itertools import pairwise

import numpy as np

from verseweave.numbering.evidence import CandidateScores, Scores
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import CHAPTER
from verseweave.schemas.verses import Keys

_DEPARTURE_COST = 4.0
_SWITCH_COST = 3.0
_COLLISION_COST = 10.0
# Floors of a chapter's length score. One that fits no scheme keeps its prior, unless the chapters
# on both sides change.
_MIN_PRIOR_SCORE, _MIN_CHANGED_SCORE = -4.0, -12.0
# The chapters that change must beat the null model by this much: in total, and per verse.
_MIN_TOTAL_SCORE, _MIN_SCORE_PER_VERSE = 3.0, 0.05
# A single Psalm often numbers its title unlike the rest, and is too short to reach that total. It
# is waived where the other Psalms score this much, which shows that lengths are reliable.
_RELIABLE_PSALMS_SCORE = 100.0
_MIN_CONFIRMING_VERSES = 20
_PSALMS = BOOK_NUMBERS["PSA"]


def choose_candidates(candidate_scores: CandidateScores, priors: Keys) -> Keys:
    """Return the candidate of each chapter: that in `priors`, unless the text contradicts it."""
    disputed_chapters = candidate_scores.disputed_chapters
    is_different = np.logical_or.reduceat(
        candidate_scores.mask_differences(priors), disputed_chapters.starts, axis=1
    )
    floors = np.where(is_different, _MIN_CHANGED_SCORE, _MIN_PRIOR_SCORE)
    scores = np.maximum(candidate_scores.length_scores, floors) + candidate_scores.end_scores
    prior_length_scores = candidate_scores.length_scores[priors, np.arange(len(priors))]
    # A long chapter whose lengths fit its prior is not moved by its end alone.
    is_confirmed = (prior_length_scores > 0) & (
        disputed_chapters.row_counts >= _MIN_CONFIRMING_VERSES
    )
    # The penalty is capped, so that such a chapter still follows the chapters on both sides.
    penalties = np.clip(candidate_scores.length_scores - prior_length_scores, -_DEPARTURE_COST, 0)
    end_scores = np.where(
        is_confirmed, penalties, candidate_scores.end_scores * disputed_chapters.is_covered
    )
    selected_candidates = priors.copy()
    book_starts = np.flatnonzero(
        np.diff(disputed_chapters.chapters // CHAPTER, prepend=0, append=0)
    )
    for start, stop in pairwise(book_starts.tolist()):
        chapters = np.arange(start, stop)
        path = _find_best_path(candidate_scores, scores, priors, chapters)
        length_scores, is_changed = (
            candidate_scores.length_scores[path, chapters],
            is_different[path, chapters],
        )
        threshold = _MIN_SCORE_PER_VERSE * disputed_chapters.row_counts[chapters][is_changed].sum()
        is_psalms = disputed_chapters.chapters[start] // CHAPTER == _PSALMS
        if not is_psalms or length_scores[~is_changed].sum() < _RELIABLE_PSALMS_SCORE:
            threshold += _MIN_TOTAL_SCORE
        if length_scores.sum() <= 0:
            # Verse lengths fit no scheme in this book, so only the chapter ends are evidence.
            selected_candidates[chapters] = _find_best_path(
                candidate_scores, end_scores, priors, chapters
            )
        elif length_scores[is_changed].sum() > threshold:
            selected_candidates[chapters] = path
    return np.where(
        is_different[selected_candidates, np.arange(len(priors))], selected_candidates, priors
    )


def _compute_switch_costs(
    candidate_scores: CandidateScores, priors: Keys, chapters: Keys
) -> Scores:
    """Return the cost of each transition between adjacent `chapters`: (boundary, from, to)."""
    first_rows = candidate_scores.disputed_chapters.starts[chapters[1:]]
    overlaps = (
        candidate_scores.last_keys[:, first_rows - 1].T[:, :, None]
        >= candidate_scores.keys[:, first_rows].T[:, None]
    )
    costs = (_SWITCH_COST + _COLLISION_COST * overlaps) * (1 - np.eye(len(candidate_scores.keys)))
    costs[np.arange(len(first_rows)), priors[chapters[:-1]], priors[chapters[1:]]] = 0
    return costs


def _find_best_path(
    candidate_scores: CandidateScores, scores: Scores, priors: Keys, chapters: Keys
) -> Keys:
    """Return the Viterbi candidate of each of `chapters`, which are those of one book."""
    scores, book_priors = scores[:, chapters].T, priors[chapters]
    max_gains = scores.max(axis=1) - scores[np.arange(len(chapters)), book_priors]
    if max_gains.sum() <= _DEPARTURE_COST:
        return book_priors
    is_departure = np.arange(scores.shape[1]) != book_priors[:, None]
    scores = scores - 1e-6 * is_departure  # A tie goes to the prior.
    totals = scores[0] - _DEPARTURE_COST * is_departure[0]
    backpointers = []
    switch_costs = _compute_switch_costs(candidate_scores, priors, chapters)
    for chapter_scores, costs in zip(scores[1:], switch_costs, strict=True):
        transitions = totals[:, None] - costs
        backpointers.append(transitions.argmax(axis=0))
        totals = transitions.max(axis=0) + chapter_scores
    path = [totals.argmax()]
    for backpointer in reversed(backpointers):
        path.append(backpointer[path[-1]])
    return np.array(path[::-1])
