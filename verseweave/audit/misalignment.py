"""Finds numbering defects: shifted runs, unmarked bridges, and missing or duplicated verses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from verseweave.audit.offset_scores import (
    ALIGNED_STATE,
    MAX_OFFSET,
    OFFSETS,
    UNMATCHED_STATE,
    OffsetScores,
    VerseOffsetScorer,
    compute_log_density,
)
from verseweave.audit.reference_editions import EditionText, ReferenceEditions, compute_chapter_ids
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import FIRST_SEGMENT, format_ref, get_book_code, get_document_ids
from verseweave.schemas.verses import Spans

MISALIGNMENT_KINDS = ("shifted", "unmatched", "bridge", "duplicated")

_MIN_BRIDGE_LOG_ODDS, _MIN_REPAIR_LOG_ODDS = 1.0, 4.0
_MIN_TESTAMENT_COVERAGE = 0.85
_MIN_RESIDUAL_DEVIATION = 0.25


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A defect from `key` to `last_key`.

    A safe repair, if there is one, is the verse's `repaired_text` or a `bridge_last_key` to extend
    it to.
    """

    kind: str
    key: int
    last_key: int
    verse_count: int
    detail: str
    offset: int | None = None
    repaired_text: str | None = None
    bridge_last_key: int | None = None


def find_misaligned_verses(
    scorer: VerseOffsetScorer, text: EditionText, use_words: bool = True
) -> list[Finding]:
    """List the verses of `text` that are misaligned, missing or extra."""
    offset_scores = scorer.score_offsets(text, use_words)
    findings = [
        *_find_duplicated_verses(scorer.reference_editions, text),
        *(
            [*_find_shifted_runs(text, offset_scores), *_find_extra_verses(offset_scores)]
            if offset_scores
            else []
        ),
    ]
    return [*findings, *_find_missing_verses(scorer.reference_editions, text, offset_scores)]


def _iterate_constant_runs(*labels: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the first and last index of each maximal run in which no array of `labels` changes."""
    if len(labels[0]):
        ends = np.flatnonzero(np.any([np.diff(label) != 0 for label in labels], axis=0)).tolist()
        yield from zip([0, *(end + 1 for end in ends)], [*ends, len(labels[0]) - 1], strict=True)


def _find_shifted_runs(text: EditionText, offset_scores: OffsetScores) -> Iterator[Finding]:
    keys = offset_scores.keys
    for first, last in _iterate_constant_runs(offset_scores.states, get_document_ids(keys)):
        state, verse_count = offset_scores.states[first], last - first + 1
        if state == UNMATCHED_STATE:
            if _has_irregular_lengths(text, offset_scores, slice(first, last + 1)):
                yield Finding(
                    kind="unmatched",
                    key=int(keys[first]),
                    last_key=int(keys[last]),
                    verse_count=verse_count,
                    detail="fits no verse near it in the other editions",
                )
        elif state != ALIGNED_STATE:
            offset = int(OFFSETS[state])
            shift_description = f"{abs(offset)} {'later' if offset > 0 else 'earlier'}"
            yield Finding(
                kind="shifted",
                key=int(keys[first]),
                last_key=int(keys[last]),
                verse_count=verse_count,
                detail=f"the other editions have this text {shift_description}",
                offset=offset,
            )


def _has_irregular_lengths(text: EditionText, offset_scores: OffsetScores, run: slice) -> bool:
    """Return whether the length residuals of `run` vary more than the edition's usually do.

    A constant residual is not a defect: a whole genealogy may be wordier than in other editions.
    """
    expected_log_lengths = offset_scores.expected_log_lengths[
        offset_scores.reference_indices[run].clip(max=len(offset_scores.expected_log_lengths) - 1)
    ]
    residual = np.log(text.lengths[offset_scores.rows[run]]) - expected_log_lengths
    residual = residual[offset_scores.is_reference_key[run] & ~np.isnan(residual)]
    return len(residual) > 1 and bool(
        residual.std() > max(1.5 * offset_scores.scale, _MIN_RESIDUAL_DEVIATION)
    )


def _find_extra_verses(offset_scores: OffsetScores) -> Iterator[Finding]:
    is_extra = (
        ~offset_scores.is_reference_key
        & (offset_scores.states == ALIGNED_STATE)
        & (offset_scores.keys < FIRST_SEGMENT)
    )
    for first, last in _iterate_constant_runs(is_extra, get_document_ids(offset_scores.keys)):
        if is_extra[first]:
            yield Finding(
                kind="extra",
                key=int(offset_scores.keys[first]),
                last_key=int(offset_scores.keys[last]),
                verse_count=last - first + 1,
                detail="most editions have no such verse",
            )


def _find_repeated_rows(text: EditionText) -> np.ndarray:
    """Return the rows whose text equals that of the next verse."""
    equals_next = pc.equal(text.texts[1:], text.texts[:-1]).to_numpy(zero_copy_only=False)
    return np.flatnonzero(equals_next & text.has_letters[1:] & (np.diff(text.spans.keys) == 1))


def _find_duplicated_verses(
    reference_editions: ReferenceEditions, text: EditionText
) -> Iterator[Finding]:
    rows, keys = _find_repeated_rows(text), text.spans.keys
    for pivot in reference_editions.select_pivots(text, 1) if len(rows) else []:
        rows = rows[~np.isin(keys[rows], pivot.spans.keys[_find_repeated_rows(pivot)])]
    for first, last in _iterate_constant_runs(rows - np.arange(len(rows))):
        yield Finding(
            kind="duplicated",
            key=int(keys[rows[first]]),
            last_key=int(text.spans.last_keys[rows[last] + 1]),
            verse_count=last - first + 2,
            detail="the same text under each number",
        )


def _find_missing_verses(
    reference_editions: ReferenceEditions, text: EditionText, offset_scores: OffsetScores | None
) -> Iterator[Finding]:
    """Report each verse that `text` lacks as missing or bridged, then the missing books."""
    keys, chapters = reference_editions.keys, compute_chapter_ids(reference_editions.keys)
    has_text = text.has_letters | (text.spans.keys >= FIRST_SEGMENT)
    is_present = Spans(keys, keys).mask_overlapping(
        Spans.union([Spans.filter_rows(text.spans, has_text), text.masked_spans])
    )
    is_in_started_book = np.isin(reference_editions.parts, reference_editions.parts[is_present])
    missing_indices = np.flatnonzero(~is_present & is_in_started_book)
    for first, last in _iterate_constant_runs(
        missing_indices - np.arange(len(missing_indices)), reference_editions.parts[missing_indices]
    ):
        gap_indices = missing_indices[first : last + 1]
        first_chapter_indices = gap_indices[chapters[gap_indices] == chapters[gap_indices[0]]]
        if offset_scores and (
            bridge := _detect_bridge(reference_editions, text, offset_scores, first_chapter_indices)
        ):
            yield bridge
            gap_indices = gap_indices[len(first_chapter_indices) :]
        if len(gap_indices):
            yield Finding(
                kind="missing",
                key=int(keys[gap_indices[0]]),
                last_key=int(keys[gap_indices[-1]]),
                verse_count=len(gap_indices),
                detail="has no text",
            )
    yield from _find_missing_books(reference_editions, is_in_started_book)


def _detect_bridge(
    reference_editions: ReferenceEditions,
    text: EditionText,
    offset_scores: OffsetScores,
    gap_indices: np.ndarray,
) -> Finding | None:
    """Return a finding if the verse before or after the gap also contains the gap's text."""
    keys = reference_editions.keys
    log_odds = [
        _compute_bridge_log_odds(
            reference_editions=reference_editions,
            text=text,
            offset_scores=offset_scores,
            gap_indices=gap_indices,
            reference_index=reference_index,
        )
        for reference_index in (gap_indices[0] - 1, gap_indices[-1] + 1)
    ]
    # An unmarked bridge nearly always has the number of its first verse.
    is_forward = log_odds[0] >= log_odds[1] - 2 * _MIN_BRIDGE_LOG_ODDS
    if log_odds[not is_forward] < _MIN_BRIDGE_LOG_ODDS:
        return None
    key = int(keys[gap_indices[0] - 1 if is_forward else gap_indices[-1] + 1])
    first_key, last_key = int(keys[gap_indices[0]]), int(keys[gap_indices[-1]])
    gap_description = (
        format_ref(first_key, last_key) if key < FIRST_SEGMENT else "the absent segments beside it"
    )
    is_gap_empty = not text.spans.mask_overlapping(
        Spans(keys[gap_indices[:1]], keys[gap_indices[-1:]])
    ).any()
    is_repair_safe = (
        is_forward
        and is_gap_empty
        and log_odds[0] >= max(_MIN_REPAIR_LOG_ODDS, log_odds[1])
        and key < FIRST_SEGMENT
    )
    return Finding(
        kind="bridge",
        key=key,
        last_key=key,
        verse_count=1,
        detail=f"also holds {gap_description}",
        bridge_last_key=last_key if is_repair_safe else None,
    )


def _compute_bridge_log_odds(
    reference_editions: ReferenceEditions,
    text: EditionText,
    offset_scores: OffsetScores,
    gap_indices: np.ndarray,
    reference_index: int,
) -> float:
    """Return the log odds that the verse at `reference_index` includes those at `gap_indices`."""
    if not 0 <= reference_index < len(reference_editions.keys) or np.ptp(
        compute_chapter_ids(reference_editions.keys[[reference_index, *gap_indices]])
    ):
        return -np.inf
    row = offset_scores.keys.searchsorted(reference_editions.keys[reference_index])
    single_log_length, bridged_log_length = (
        offset_scores.expected_log_lengths[reference_index],
        np.log(np.exp(offset_scores.expected_log_lengths[[reference_index, *gap_indices]]).sum()),
    )
    if (
        reference_editions.keys[reference_index] not in offset_scores.keys[row : row + 1]
        or offset_scores.states[row] != ALIGNED_STATE
        or np.isnan(bridged_log_length)
    ):
        return -np.inf
    log_length = np.log(text.lengths[offset_scores.rows[row]])
    log_odds = compute_log_density(
        log_length - bridged_log_length, offset_scores.scale
    ) - compute_log_density(log_length - single_log_length, offset_scores.scale)
    offsets = gap_indices[np.abs(gap_indices - reference_index) <= MAX_OFFSET] - reference_index
    return float(
        log_odds + offset_scores.word_scores[row, ALIGNED_STATE + offsets].mean().clip(-3, 3)
    )


def _find_missing_books(
    reference_editions: ReferenceEditions, is_in_started_book: np.ndarray
) -> Iterator[Finding]:
    """Report the books that are missing from an otherwise nearly complete testament."""
    testament_bounds = [1, BOOK_NUMBERS["MAT"], BOOK_NUMBERS["REV"] + 1]
    for testament in (1, 2):
        is_in_testament = (
            np.searchsorted(testament_bounds, reference_editions.parts, side="right") == testament
        )
        if (
            is_in_testament.any()
            and is_in_started_book[is_in_testament].mean() >= _MIN_TESTAMENT_COVERAGE
        ):
            keys = reference_editions.keys[is_in_testament & ~is_in_started_book]
            for first, last in _iterate_constant_runs(get_document_ids(keys)):
                yield Finding(
                    kind="missing",
                    key=int(keys[first]),
                    last_key=int(keys[last]),
                    verse_count=last - first + 1,
                    detail=f"all of {get_book_code(int(keys[first]))}",
                )
