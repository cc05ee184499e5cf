"""Read a target's seed. All training data of a target is read here, which prevents leakage."""

from typing import NamedTuple

import numpy as np

from verseweave.catalog.files import extract_spans, extract_verses
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.passages import Passages
from verseweave.schemas.refs import CHAPTER
from verseweave.schemas.relations import EDITED, MACHINE, Kind
from verseweave.schemas.verses import NO_SPANS, Verses, get_explicit_spans

NO_SEED = "none"
"""The seed of a job that uses none of the target's text."""


class EditedDrafts(NamedTuple):
    """The drafts that a person has edited, and the unedited drafts of the same chapters."""

    verses: Verses
    unedited_verses: Verses


def read_seed(
    snapshot: Snapshot,
    target: str,
    seed: str | None,
    *,
    held_out: Passages | None = None,
    random_seed: int = 0,
) -> Verses:
    """Return the target's verses in `seed` (by default all), except those in `held_out`.

    A bridge that is only partly inside `seed` is excluded, since it has text from outside.
    """
    passages = snapshot.parse_passages(target, seed or "all")
    verses = snapshot.read_verses(target)
    explicit_spans, held_out_spans = (
        get_explicit_spans(passages),
        get_explicit_spans(held_out) if held_out else NO_SPANS,
    )
    is_selected = verses.mask_passages(passages, seed=held_out_spans, random_seed=random_seed)
    is_selected &= verses.mask_contained(explicit_spans) | ~verses.mask_overlapping(explicit_spans)
    if not is_selected.any():
        raise InputError(f"{target} has no verse in the seed {passages.text!r}. Change --seed.")
    is_selected &= ~verses.mask_overlapping(held_out_spans)
    if not is_selected.any():
        raise InputError(
            f"The seed and {held_out and held_out.text!r} are the same verses of {target}, "
            "which leaves nothing to learn from."
        )
    return verses.filter_rows(is_selected)


def read_edited_drafts(snapshot: Snapshot, target: str, seed: str | None) -> EditedDrafts:
    """Return the target's unchecked drafts in the ranges of `seed` (by default all).

    They are not seed verses: only the words that a person changed in them may be learned.
    """
    spans = get_explicit_spans(snapshot.parse_passages(target, seed or "all"))
    columns = ["key", "last_key", "ref", "text", "origin"]
    table = snapshot.read_table(snapshot.get_entry(Kind.EDITION, target), columns, spans)
    table = table.filter(extract_spans(table).mask_contained(spans))
    origins, chapters = np.array(table["origin"]), table["key"].to_numpy() // CHAPTER
    is_in_edited_chapter = np.isin(chapters, chapters[origins == EDITED])
    return EditedDrafts(
        extract_verses(table.filter(origins == EDITED)),
        extract_verses(table.filter((origins == MACHINE) & is_in_edited_chapter)),
    )
