"""Resolve collisions, where a declared or inferred scheme gives two different verses one key."""

from collections.abc import Iterator, Sequence

import numpy as np

from verseweave.numbering.evidence import CandidateScores
from verseweave.numbering.profile import compute_expected_lengths
from verseweave.numbering.schemes import CANDIDATES, CUSTOM, ENGLISH, Scheme, load_standard_scheme
from verseweave.schemas.refs import CHAPTER
from verseweave.schemas.verses import Keys, Spans

_MAX_JOINED_ROW_DISTANCE = 2


def find_overlaps(keys: Keys, last_keys: Keys) -> Iterator[tuple[int, int]]:
    """Yield each row that overlaps one with a lower key, as (that earlier row, the row)."""
    order = np.argsort(keys, kind="stable")
    max_last_keys = np.maximum.accumulate(last_keys[order])
    for position in np.flatnonzero(keys[order][1:] <= max_last_keys[:-1]).tolist():
        earlier_position = np.searchsorted(max_last_keys, max_last_keys[position])
        yield int(order[earlier_position]), int(order[position + 1])


def has_verse(scheme: Scheme, key: int) -> bool:
    return key in scheme.english_ranges or key % CHAPTER <= scheme.last_verses.get(
        key // CHAPTER, -1
    )


def revert_colliding_chapters(
    candidate_scores: CandidateScores, schemes: Sequence[Scheme], candidates: Keys, priors: Keys
) -> Keys:
    """Return `candidates`, changed for each chapter that they map onto another's verses.

    Such a chapter gets its prior or, if that is the cause, English numbering.
    """
    separated_rows = separate_collisions(candidate_scores, schemes, candidates)[2]
    chapter_indices = (
        np.searchsorted(candidate_scores.disputed_chapters.starts, separated_rows, side="right") - 1
    )
    collision_counts = np.bincount(chapter_indices, minlength=len(candidates))
    fallbacks = np.where(candidates == priors, CANDIDATES.index(ENGLISH), priors)
    return np.where(
        2 * collision_counts > candidate_scores.disputed_chapters.row_counts, fallbacks, candidates
    )


def separate_collisions(
    candidate_scores: CandidateScores, schemes: Sequence[Scheme], candidates: Keys
) -> tuple[Keys, Keys, list[int]]:
    """Return the keys of the disputed rows under `candidates`, and the rows that were separated.

    Two verses share a key only if one scheme maps them together or their lengths fit one verse.
    Otherwise one of them is numbered after the end of its chapter.
    """
    cells = candidate_scores.get_cells(candidates)
    keys, last_keys = candidate_scores.keys[cells], candidate_scores.last_keys[cells]
    for row, _ in list(find_overlaps(keys, last_keys)):
        last_keys[row] = candidate_scores.unextended_last_keys[cells[0][row], row]
    native_keys = candidate_scores.disputed_chapters.verses.keys
    separated_rows = set()
    for rows in find_overlaps(keys, last_keys):
        row_schemes = [schemes[cells[0][row]] for row in rows]
        pair = native_keys[list(rows)]
        if any(_is_joined_by(scheme, candidate_scores, rows) for scheme in row_schemes):
            continue
        is_extra = [
            not has_verse(scheme, key) for scheme, key in zip(row_schemes, pair, strict=True)
        ]
        if is_extra[1] and _is_split_verse(candidate_scores, candidates, rows, keys, last_keys):
            continue
        is_second_unmoved = not is_extra[1] and keys[rows[1]] == pair[1]
        separated_rows.add(rows[0] if is_extra[0] or is_second_unmoved else rows[1])
    for row in sorted(separated_rows):
        # The chapter that receives most of this row's chapter.
        sibling_chapters = keys[native_keys // CHAPTER == native_keys[row] // CHAPTER] // CHAPTER
        chapter = int(sibling_chapters[(len(sibling_chapters) - 1) // 2])
        last_verse = max(
            (last_keys[last_keys // CHAPTER == chapter] % CHAPTER).max(initial=0),
            load_standard_scheme(ENGLISH).last_verses.get(chapter, 0),
        )
        keys[row] = last_keys[row] = chapter * CHAPTER + min(last_verse + 1, CHAPTER - 1)
    return keys, last_keys, sorted(separated_rows)


def _is_joined_by(scheme: Scheme, candidate_scores: CandidateScores, rows: tuple[int, int]) -> bool:
    """Return whether `scheme` has both `rows`, and maps them to overlapping English verses."""
    verses = candidate_scores.disputed_chapters.verses
    # Where a standard table maps distant verses together, it omits to move one of them away.
    if abs(rows[0] - rows[1]) > _MAX_JOINED_ROW_DISTANCE and scheme.name != CUSTOM:
        return False
    pair = Spans(verses.keys[list(rows)], verses.last_keys[list(rows)])
    keys, last_keys = scheme.map_spans(pair)
    has_both = all(has_verse(scheme, key) for key in pair.keys.tolist())
    return has_both and bool(keys.max() <= last_keys.min())


def _is_split_verse(
    candidate_scores: CandidateScores,
    candidates: Keys,
    rows: tuple[int, int],
    keys: Keys,
    last_keys: Keys,
) -> bool:
    """Return whether two adjacent `rows` fit their English verse better together than the first."""
    first_row, second_row = rows
    chapter_index = (
        np.searchsorted(candidate_scores.disputed_chapters.starts, first_row, side="right") - 1
    )
    is_informative = candidate_scores.length_scores[candidates[chapter_index], chapter_index] > 0
    expected_log_length = np.log(
        compute_expected_lengths(keys[[first_row]], last_keys[[first_row]])
    )[0]
    first_length, second_length = candidate_scores.log_lengths[list(rows)]
    joined_error = abs(np.logaddexp(first_length, second_length) - expected_log_length)
    is_closer = joined_error < abs(first_length - expected_log_length)
    return bool(second_row == first_row + 1 and is_informative and is_closer)
