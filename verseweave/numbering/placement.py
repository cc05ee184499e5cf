"""Map each verse of an edition to its English keys, by a named scheme or an inferred one."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from verseweave.numbering.collisions import revert_colliding_chapters, separate_collisions
from verseweave.numbering.evidence import (
    CandidateScores,
    find_disputed_chapters,
    score_candidates,
)
from verseweave.numbering.inference import choose_candidates
from verseweave.numbering.schemes import CANDIDATES, ENGLISH, Scheme, load_standard_scheme
from verseweave.schemas.attributes import BookRuns
from verseweave.schemas.refs import CHAPTER, get_book_code
from verseweave.schemas.verses import Keys, Spans

MIXED = "mixed"
# An edition is named after a scheme that accounts for this share of its disputed verses.
_MIN_NAMING_RATIO = 0.97

CandidateNames = dict[int, str | None]


@dataclass(frozen=True, kw_only=True)
class Prior:
    """The numbering that applies wherever the text does not contradict it.

    `books` takes precedence over `base`, and `base` over the candidate named `default`.
    """

    base: Scheme | None = None
    books: BookRuns = field(default_factory=dict)
    default: str = ENGLISH
    has_original_lines: bool = False

    def get_candidate_name(self, chapter: int) -> str | None:
        """Return the candidate of `chapter`, a `key // CHAPTER`, or None for `base`."""
        runs = self.books.get(get_book_code(chapter * CHAPTER))
        name = get_run_name(runs, chapter) if runs else None
        return name or (None if self.base else self.default)


@dataclass(frozen=True)
class KeyMapping:
    """Each verse's English keys, and the scheme that accounts for them or `mixed`.

    The dictionaries are by `key // CHAPTER`, and hold disputed chapters only.
    """

    keys: Keys
    last_keys: Keys
    scheme: str
    candidate_names: CandidateNames = field(default_factory=dict)
    """The candidate of each chapter, or None for the base scheme."""
    departures: CandidateNames = field(default_factory=dict)
    """The same, for the chapters in which the text overruled the prior."""
    separated_rows: list[int] = field(default_factory=list)
    """Rows that are numbered after the end of their chapter, to avoid a collision."""
    base_name: str = ENGLISH


def get_run_name(runs: list[list[Any]], chapter: int) -> str | None:
    """Return the name in the run that holds `chapter`, a `key // CHAPTER`."""
    return [name for first_chapter, name in runs if first_chapter <= max(chapter % CHAPTER, 1)][-1]


def encode_runs(candidate_names: CandidateNames) -> list[list[Any]]:
    """Run-length encode the candidates of one book's chapters. The first run begins at 1."""
    groups = groupby(sorted(candidate_names), candidate_names.__getitem__)
    return [
        [next(chapters) % CHAPTER if index else 1, name]
        for index, (name, chapters) in enumerate(groups)
    ]


def map_by_scheme(verses: Spans, scheme: Scheme) -> tuple[Keys, Keys]:
    """Return the first and last English keys of `verses` in `scheme`, whatever their text."""
    if not scheme.english_ranges:
        return verses.keys.copy(), verses.last_keys.copy()
    keys, last_keys = scheme.map_spans(verses)
    starts = np.flatnonzero(np.diff(verses.keys // CHAPTER, prepend=0))
    stops = np.append(starts[1:], len(verses))
    is_moved = (keys != verses.keys) | (last_keys != verses.last_keys)
    for index in np.flatnonzero(np.logical_or.reduceat(is_moved, starts)).tolist():
        rows = slice(starts[index], stops[index])
        chapter = Spans(verses.keys[rows], verses.last_keys[rows])
        if fallback := _find_fallback_scheme(chapter, scheme):
            keys[rows], last_keys[rows] = fallback.map_spans(chapter)
    return keys, last_keys


def _find_fallback_scheme(chapter_verses: Spans, scheme: Scheme) -> Scheme | None:
    """Return a scheme that ends where `chapter` does, if it has verses that `scheme` lacks."""
    chapter_key, last_verse = divmod(int(chapter_verses.last_keys[-1]), CHAPTER)
    expected_last_verse = scheme.last_verses.get(chapter_key, last_verse)
    if (
        last_verse <= expected_last_verse
        or chapter_key * CHAPTER + last_verse in scheme.english_ranges
    ):
        return None
    middle_key = np.array([chapter_key * CHAPTER + (expected_last_verse + 1) // 2])
    for candidate in map(load_standard_scheme, CANDIDATES):
        is_same_chapter = (
            candidate.map_keys(middle_key)[0] // CHAPTER
            == scheme.map_keys(middle_key)[0] // CHAPTER
        )
        if candidate.last_verses.get(chapter_key) == last_verse and is_same_chapter.all():
            return candidate
    return None


def map_by_content(verses: Spans, lengths: Keys, prior: Prior | None = None) -> KeyMapping:
    """Number `verses` by `prior`, except where their chapter ends and `lengths` contradict it.

    `lengths` are in characters. The default prior is English numbering.
    """
    prior = prior or Prior()
    keys, last_keys = map_by_scheme(verses, prior.base or load_standard_scheme(ENGLISH))
    disputed_chapters = find_disputed_chapters(verses, prior.has_original_lines)
    if not len(disputed_chapters.rows):
        return KeyMapping(keys, last_keys, prior.base.name if prior.base else prior.default)
    names: list[str | None] = [*CANDIDATES]
    schemes = [load_standard_scheme(name) for name in CANDIDATES]
    mapped_keys = [scheme.map_spans(disputed_chapters.verses) for scheme in schemes]
    if prior.base:
        names.append(None)
        schemes.append(prior.base)
        mapped_keys.append((keys[disputed_chapters.rows], last_keys[disputed_chapters.rows]))
    candidate_scores = score_candidates(verses, lengths, disputed_chapters, schemes, mapped_keys)
    chapters = disputed_chapters.chapters.tolist()
    priors = np.array([names.index(prior.get_candidate_name(chapter)) for chapter in chapters])
    candidates = choose_candidates(candidate_scores, priors)
    candidates = revert_colliding_chapters(candidate_scores, schemes, candidates, priors)
    keys[disputed_chapters.rows], last_keys[disputed_chapters.rows], separated_rows = (
        separate_collisions(candidate_scores, schemes, candidates)
    )
    is_departure = candidates != priors
    best_candidate, agreement_ratio, candidates = _find_best_candidate(
        candidate_scores, candidates, prior
    )
    candidate_names = {
        chapter: names[candidate] for chapter, candidate in zip(chapters, candidates, strict=True)
    }
    return KeyMapping(
        keys=keys,
        last_keys=last_keys,
        scheme=schemes[best_candidate].name.partition("-")[0]
        if agreement_ratio >= _MIN_NAMING_RATIO
        else MIXED,
        candidate_names=candidate_names,
        departures={
            chapter: candidate_names[chapter]
            for chapter in disputed_chapters.chapters[is_departure].tolist()
        },
        separated_rows=disputed_chapters.rows[separated_rows].tolist(),
        base_name=prior.base.name if prior.base else ENGLISH,
    )


def _find_best_candidate(
    candidate_scores: CandidateScores, candidates: Keys, prior: Prior
) -> tuple[int, float, Keys]:
    """Return the candidate that agrees most with `candidates`, and the share of rows where it does.

    Also return `candidates` with that one substituted wherever it gives the same keys and
    fits the end of the chapter as well.
    """
    agreement_mask = ~candidate_scores.mask_differences(candidates)
    best_candidate = len(CANDIDATES) if prior.base else CANDIDATES.index(prior.default)
    if agreement_mask[best_candidate].mean() < _MIN_NAMING_RATIO:
        best_candidate = int(
            (agreement_mask.sum(axis=1) + candidate_scores.end_scores.sum(axis=1) / 1000).argmax()
        )
    chapter_agreement_mask = np.logical_and.reduceat(
        agreement_mask[best_candidate], candidate_scores.disputed_chapters.starts
    )
    selected_end_scores = candidate_scores.end_scores[candidates, np.arange(len(candidates))]
    chapter_agreement_mask &= candidate_scores.end_scores[best_candidate] >= selected_end_scores
    return (
        best_candidate,
        float(agreement_mask[best_candidate].mean()),
        np.where(chapter_agreement_mask, best_candidate, candidates),
    )
