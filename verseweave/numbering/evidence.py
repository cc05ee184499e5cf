"""Score each candidate scheme on each chapter that the schemes number differently.

Scores are log-likelihood ratios. Each depends only on the text of its book.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from verseweave.numbering.profile import Lengths, compute_expected_lengths
from verseweave.numbering.schemes import (
    CANDIDATES,
    ORIGINAL,
    STANDARD,
    Scheme,
    load_standard_scheme,
)
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import BOOK, CHAPTER
from verseweave.schemas.verses import Keys, Mask, Spans

Scores = NDArray[np.float64]

# The log of a verse's length deviates from the profile's as Student's t with 4 degrees of freedom.
_LENGTH_SCALE = 0.16
_MIN_NULL_DEVIATION = 0.25
_MIN_VERSE_SCORE = -3.0
# For a chapter that ends after its scheme's last verse, before it, or where English does.
_TOO_LONG_SCORE, _TOO_SHORT_SCORE, _TRUNCATED_TO_ENGLISH_SCORE = -6.0, -3.0, -1.0
_EXTRA_VERSE_SCORE = -1.5  # after the first
# A chapter's end is evidence by itself only if this share of the verses before it is present.
_MIN_CHAPTER_COVERAGE = 0.5
_MIN_CONTRADICTING_CHAPTERS, _MIN_CONTRADICTION_RATIO = 2, 2
_PSALMS = BOOK_NUMBERS["PSA"]


@dataclass(frozen=True, kw_only=True)
class DisputedChapters:
    """The chapters of an input that the schemes number differently."""

    rows: Keys  # indices into the input
    verses: Spans  # those rows, in the input's numbering
    chapters: Keys  # `key // CHAPTER`
    starts: Keys  # where each chapter begins in `rows`
    row_counts: Keys
    last_verses: Keys
    is_covered: Mask  # by `_MIN_CHAPTER_COVERAGE`
    max_verses: Keys  # the last verse that the file's layout can hold

    def get_scheme_ends(self, scheme: Scheme) -> Keys:
        """Return the last verse of each chapter in `scheme`, or 0 where it has no such chapter."""
        return np.array([scheme.last_verses.get(chapter, 0) for chapter in self.chapters.tolist()])

    def find_better_scheme(self, declared_scheme: Scheme) -> str | None:
        """Return the standard scheme that the chapter ends match far better than `declared`."""
        declared_matches = self._mask_matching_ends(declared_scheme)
        matches = np.array(
            [self._mask_matching_ends(load_standard_scheme(name)) for name in STANDARD]
        )
        gains = (matches & ~declared_matches).sum(axis=1)
        losses = (declared_matches & ~matches).sum(axis=1)
        best_index = int((gains - losses).argmax())
        min_gain = max(_MIN_CONTRADICTING_CHAPTERS, _MIN_CONTRADICTION_RATIO * losses[best_index])
        return STANDARD[best_index] if gains[best_index] >= min_gain else None

    def _mask_matching_ends(self, scheme: Scheme) -> Mask:
        expected_ends = np.minimum(self.get_scheme_ends(scheme), self.max_verses)
        return self.is_covered & (expected_ends == self.last_verses)


@dataclass(frozen=True, kw_only=True)
class CandidateScores:
    """The keys and scores of disputed chapters under each candidate scheme."""

    disputed_chapters: DisputedChapters
    log_lengths: Lengths  # (row): in the profile's unit
    keys: Keys  # (candidate, row)
    last_keys: Keys  # (candidate, row)
    unextended_last_keys: Keys  # (candidate, row): before extending a chapter's last verse
    length_scores: Scores  # (candidate, chapter): verse lengths, against the null model
    end_scores: Scores  # (candidate, chapter): where the chapter ends

    def mask_differences(self, candidates: Keys) -> Mask:
        """Mask the (candidate, row) cells that differ from `candidates`, given per chapter."""
        cells = self.get_cells(candidates)
        return (self.keys != self.keys[cells]) | (self.last_keys != self.last_keys[cells])

    def get_cells(self, candidates: Keys) -> tuple[Keys, Keys]:
        """Return the (candidate, row) index of each row, for `candidates` given per chapter."""
        return np.repeat(candidates, self.disputed_chapters.row_counts), np.arange(
            len(self.disputed_chapters.rows)
        )


@cache
def list_disputed_chapters() -> Keys:
    """Return the `key // CHAPTER` of each chapter on which the candidate schemes differ."""
    schemes = [load_standard_scheme(name) for name in CANDIDATES]
    chapters = {key // CHAPTER for scheme in schemes for key in scheme.english_ranges}
    # A chapter that gains a verse from another is evidence, although it moves none itself.
    chapters |= {key // CHAPTER for scheme in schemes for key, _ in scheme.english_ranges.values()}
    last_book = BOOK_NUMBERS["REV"]
    return np.array(sorted(chapter for chapter in chapters if chapter // CHAPTER <= last_book))


def find_disputed_chapters(verses: Spans, has_original_lines: bool) -> DisputedChapters:
    """Select the disputed chapters. `has_original_lines` limits them to Original lengths."""
    rows = np.flatnonzero(np.isin(verses.keys // CHAPTER, list_disputed_chapters()))
    disputed_verses = Spans(verses.keys[rows], verses.last_keys[rows])
    chapters, starts, row_counts = np.unique(
        disputed_verses.keys // CHAPTER, return_index=True, return_counts=True
    )
    last_verses = disputed_verses.last_keys[starts + row_counts - 1] % CHAPTER
    limits = load_standard_scheme(ORIGINAL).last_verses if has_original_lines else {}
    return DisputedChapters(
        rows=rows,
        verses=disputed_verses,
        chapters=chapters,
        starts=starts,
        row_counts=row_counts,
        last_verses=last_verses,
        is_covered=row_counts >= _MIN_CHAPTER_COVERAGE * last_verses,
        max_verses=np.array(
            [limits.get(chapter, CHAPTER) for chapter in chapters.tolist()], np.int64
        ),
    )


def score_candidates(
    verses: Spans,
    lengths: Keys,
    disputed_chapters: DisputedChapters,
    schemes: Sequence[Scheme],
    mapped_keys: Sequence[tuple[Keys, Keys]],
) -> CandidateScores:
    """Score `schemes`. `mapped_keys` has each one's first and last English key of the disputed
    rows.

    `schemes` begins with `CANDIDATES`. `lengths` are the characters in each of `verses`.
    """
    native_keys, starts = disputed_chapters.verses.keys, disputed_chapters.starts
    log_lengths = _normalise_log_lengths(verses, lengths)[disputed_chapters.rows]
    null_scores = _score_null_model(log_lengths, starts)

    def score_rows(
        rows: Keys, first_keys: Keys, final_keys: Keys, observed_lengths: Lengths | None = None
    ) -> Scores:
        observed_lengths = log_lengths[rows] if observed_lengths is None else observed_lengths
        return _score_lengths(
            native_keys[rows], first_keys, final_keys, observed_lengths, null_scores[rows]
        )

    keys, last_keys = np.array(mapped_keys).transpose(1, 0, 2)
    scores = np.tile(score_rows(np.arange(len(native_keys)), keys[0], last_keys[0]), (len(keys), 1))
    candidates, rows = np.nonzero((keys != keys[0]) | (last_keys != last_keys[0]))
    scores[candidates, rows] = score_rows(rows, keys[candidates, rows], last_keys[candidates, rows])
    # Two verses that become one are scored together.
    candidates, rows = np.nonzero((keys[:, 1:] == keys[:, :-1]) & (np.diff(native_keys) == 1))
    joined_lengths = np.logaddexp(log_lengths[rows], log_lengths[rows + 1])
    scores[candidates, rows] = score_rows(
        rows, keys[candidates, rows], last_keys[candidates, rows + 1], joined_lengths
    )
    scores[candidates, rows + 1] = 0

    observed_ends = disputed_chapters.last_verses
    scheme_ends = np.array([disputed_chapters.get_scheme_ends(scheme) for scheme in schemes])
    is_short = observed_ends < scheme_ends
    at_layout_limit = is_short & (observed_ends == disputed_chapters.max_verses)
    at_english_end = is_short & (observed_ends == scheme_ends[0]) & ~at_layout_limit
    end_scores = np.select(
        [observed_ends > scheme_ends, at_layout_limit, at_english_end, is_short],
        [
            _TOO_LONG_SCORE + _EXTRA_VERSE_SCORE * (observed_ends - scheme_ends - 1),
            0,
            _TRUNCATED_TO_ENGLISH_SCORE,
            _TOO_SHORT_SCORE,
        ],
    )
    # Software that limits a chapter's length may put the verses beyond the limit in the last one.
    is_informative = np.add.reduceat(scores, starts, axis=1) > 0
    is_truncated = at_english_end | (at_layout_limit & is_informative)
    unextended_last_keys = last_keys.copy()
    for index, scheme in enumerate(schemes[: len(CANDIDATES)]):
        rows = (starts + disputed_chapters.row_counts - 1)[is_truncated[index]]
        final_keys = (disputed_chapters.chapters * CHAPTER + scheme_ends[index])[
            is_truncated[index]
        ]
        extended_keys = scheme.map_keys(final_keys)[1]
        extended_scores = score_rows(rows, keys[index, rows], extended_keys)
        is_better = extended_scores > scores[index, rows]
        is_better &= _mask_following(last_keys[index, rows], extended_keys)
        scores[index, rows[is_better]] = extended_scores[is_better]
        last_keys[index, rows[is_better]] = extended_keys[is_better]
    length_scores = np.add.reduceat(scores, starts, axis=1)
    return CandidateScores(
        disputed_chapters=disputed_chapters,
        log_lengths=log_lengths,
        keys=keys,
        last_keys=last_keys,
        unextended_last_keys=unextended_last_keys,
        length_scores=length_scores,
        end_scores=end_scores,
    )


def _mask_following(keys: Keys, later_keys: Keys) -> Mask:
    return (later_keys > keys) & (later_keys // CHAPTER - keys // CHAPTER <= 1)


def _normalise_log_lengths(verses: Spans, lengths: Keys) -> Lengths:
    """Return the log of each length, scaled to the profile's unit by its book's mean."""
    log_lengths = np.log(np.maximum(lengths, 1))
    # A shift changes which verse has which length, and hardly changes the book's mean.
    residuals = log_lengths - np.log(compute_expected_lengths(verses.keys, verses.last_keys))
    in_profile, books = ~np.isnan(residuals), verses.keys // BOOK
    totals = np.bincount(books, np.where(in_profile, residuals, 0))
    return log_lengths - (totals / np.maximum(np.bincount(books, in_profile), 1))[books]


def _score_null_model(log_lengths: Lengths, starts: Keys) -> Scores:
    """Return each length's log density if it were independent of its verse number."""
    counts = np.diff(starts, append=len(log_lengths))
    squares = (log_lengths - np.repeat(np.add.reduceat(log_lengths, starts) / counts, counts)) ** 2
    variance = np.maximum(np.add.reduceat(squares, starts) / counts, _MIN_NULL_DEVIATION**2)
    variance = np.repeat(variance, counts)
    return -0.5 * (squares / variance + np.log(2 * np.pi * variance))


def _score_lengths(
    native_keys: Keys, keys: Keys, last_keys: Keys, log_lengths: Lengths, null_scores: Scores
) -> Scores:
    errors = np.abs(log_lengths - np.log(compute_expected_lengths(keys, last_keys)))
    # A Psalm's first verse may hold the title too.
    rows = np.flatnonzero(
        (native_keys % CHAPTER == 1) & (keys % CHAPTER == 1) & (keys // BOOK == _PSALMS)
    )
    lengths_with_title = compute_expected_lengths(keys[rows] - 1, last_keys[rows])
    errors[rows] = np.fmin(errors[rows], np.abs(log_lengths[rows] - np.log(lengths_with_title)))
    density = np.log(0.375 / _LENGTH_SCALE) - 2.5 * np.log1p((errors / _LENGTH_SCALE) ** 2 / 4)
    return np.nan_to_num(np.maximum(density - null_scores, _MIN_VERSE_SCORE))
