"""Keep a draft of verses that the target already has apart from the target's own text.

Such a run is a test, or a translation into a published edition's language. Merged with that
edition, its drafts would pass for the published text, and the published text for drafts.
"""

import numpy as np
import pyarrow.compute as pc

from verseweave.catalog.files import extract_spans
from verseweave.catalog.runs import read_run_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.refs import BOOK
from verseweave.schemas.relations import HUMAN, MACHINE, Kind
from verseweave.schemas.verses import Spans
from verseweave.writers.verses import Verse


def omit_reference_verses(
    snapshot: Snapshot, run: str, verses: list[Verse]
) -> tuple[list[Verse], set[int]]:
    """If a draft replaces a human verse, remove the human verses that override no draft of `run`.

    Return the remaining `verses`, which are in English numbering, and the books that lost any.
    A verse that a person has edited or translated since the run stays.
    """
    target = snapshot.get_run_attributes(run).target
    rows = snapshot.read_table(
        snapshot.get_entry(Kind.EDITION, target), ["key", "last_key", "origin"]
    )
    human_spans = extract_spans(rows.filter(pc.equal(rows["origin"], HUMAN)))
    spans = Spans(*np.array([verse.english_span for verse in verses], np.int64).reshape(-1, 2).T)
    origins = np.array([verse.origin for verse in verses], str)
    if not (spans.mask_overlapping(human_spans) & (origins == MACHINE)).any():
        return verses, set()
    seed_spans, requested_spans = read_run_spans(snapshot, run)
    is_omitted = (origins == HUMAN) & (
        spans.mask_overlapping(seed_spans) | ~spans.mask_overlapping(requested_spans)
    )
    return (
        [verses[index] for index in np.flatnonzero(~is_omitted).tolist()],
        set((spans.keys[is_omitted] // BOOK).tolist()),
    )
