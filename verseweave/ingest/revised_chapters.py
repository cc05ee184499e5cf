"""Find the drafts that count as checked because a person has revised most of their chapter."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from verseweave.catalog.files import extract_spans, extract_verses, mask_shared_rows
from verseweave.ingest.safeguards import compute_trigram_dice
from verseweave.schemas.refs import FIRST_SEGMENT, get_document_ids
from verseweave.schemas.relations import EDITED, MACHINE, POST_EDITED
from verseweave.schemas.verses import Mask, Spans
from verseweave.text.replacements import detect_individual_edits

_MAX_CONTEXT_VERSES = 1000
"""The number of edited verses from other chapters that help to identify global replacements."""

DraftReader = Callable[[Spans], Mapping[int, Collection[str]]]
"""Returns the known drafts of the given verses, by key."""


def mask_revised_drafts(
    verses: pa.Table, old_verses: pa.Table | None, read_drafts: DraftReader
) -> Mask:
    """Mask the unchecked drafts in `verses` that the edits since `old_verses` make checked.

    Over half of a chapter's verses must have individual edits, and one of those must be new. Its
    edited drafts are then checked, and so are the unedited ones before the last individual edit.
    """
    origins, is_checked = np.array(verses["origin"]), np.zeros(len(verses), bool)
    is_new_edit = origins == EDITED
    if old_verses is not None and is_new_edit.any():
        is_new_edit &= ~mask_shared_rows(verses, old_verses)
    if not is_new_edit.any():
        return is_checked
    may_be_edited = np.isin(origins, [EDITED, POST_EDITED])
    chapters = [
        rows
        for rows in _group_rows_by_chapter(verses)
        if is_new_edit[rows].any() and may_be_edited[rows].mean() > 0.5
    ]
    if not chapters:
        return is_checked
    is_compared = np.zeros(len(verses), bool)
    is_compared[np.concatenate(chapters)] = True
    context_rows = np.flatnonzero((origins == EDITED) & ~is_compared)
    is_compared[context_rows[:: len(context_rows) // _MAX_CONTEXT_VERSES + 1]] = True
    is_compared &= may_be_edited
    has_individual_edit = np.zeros(len(verses), bool)
    has_individual_edit[is_compared] = _compare_with_drafts(verses.filter(is_compared), read_drafts)
    for rows in chapters:
        is_revised = has_individual_edit[rows]
        if is_revised.mean() > 0.5 and (is_revised & is_new_edit[rows]).any():
            # The person may have stopped at the last individual edit.
            was_read = rows < rows[is_revised][-1]
            is_checked[rows] = (origins[rows] == EDITED) | ((origins[rows] == MACHINE) & was_read)
    return is_checked


def _compare_with_drafts(table: pa.Table, read_drafts: DraftReader) -> list[bool]:
    """Return whether each verse has an individual edit of its most similar draft, if it has one."""
    verses, drafts_by_key = extract_verses(table), read_drafts(extract_spans(table))
    return detect_individual_edits(
        [
            (
                max(
                    sorted(drafts_by_key.get(key, ())),
                    key=partial(compute_trigram_dice, text),
                    default=text,
                ),
                text,
            )
            for key, text in zip(verses.keys.tolist(), verses.texts, strict=True)
        ]
    )


def _group_rows_by_chapter(verses: pa.Table) -> list[np.ndarray]:
    """Group row indices by native chapter or, outside Scripture, by the stem of the segment id."""
    rows_by_chapter = defaultdict(list)
    for row, (key, native_ref) in enumerate(
        zip(verses["key"].to_pylist(), verses["native_ref"].to_pylist(), strict=True)
    ):
        chapter = get_document_ids(key) if key >= FIRST_SEGMENT else native_ref.partition(":")[0]
        rows_by_chapter[chapter].append(row)
    return list(map(np.array, rows_by_chapter.values()))
