"""The machine drafts that a seed's verses and edited drafts replaced, from a catalog's history."""

from collections import defaultdict
from difflib import SequenceMatcher
from functools import cache

import numpy as np

from verseweave.catalog.files import extract_spans, extract_verses
from verseweave.catalog.manifest import Entry, read_entry_history
from verseweave.catalog.runs import COMBINED
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CatalogError
from verseweave.schemas.attributes import RunAttributes
from verseweave.schemas.relations import EDITED, HUMAN, Kind
from verseweave.schemas.verses import Spans, Verses

_MIN_SIMILARITY = 0.5
"""A verse that shares less of its words with every draft was translated without them."""


def read_replaced_drafts(snapshot: Snapshot, target: str, seed: Verses) -> Verses:
    """Return the draft of each verse of `seed` that was accepted or ingested after a run had one.

    `seed` may have edited drafts too. Replaced and removed runs count until `corpus gc` deletes
    them, and the written drafts of an edited draft always do. Of several drafts, the one most
    similar to the verse is returned.
    """
    edition_entry = snapshot.get_entry(Kind.EDITION, target)
    drafts_by_index = _read_written_drafts(snapshot, target, seed)
    hypothesis_entries = _list_earlier_hypotheses(snapshot, edition_entry)
    if not (hypothesis_entries or drafts_by_index):
        return seed.filter_rows(np.zeros(len(seed), bool))
    edition_entries = {
        entry.file: entry
        for entry in read_entry_history(snapshot.root, Kind.EDITION, snapshot.version)
        if entry.name == target
    }

    @cache
    def mask_later_verses(file: str | None) -> np.ndarray:
        """Mask the verses of `seed` that the edition's `file` did not have yet."""
        if file not in edition_entries:
            return ~_mask_origin(snapshot, target, seed, HUMAN)
        old_snapshot = Snapshot(snapshot.root, snapshot.version, [edition_entries[file]])
        old_texts = old_snapshot.read_verses(target, seed).get_texts(seed)
        is_changed = [old != new for old, new in zip(old_texts, seed.texts, strict=True)]
        # Nobody is shown a new draft of a verse that is already edited.
        return np.array(is_changed, bool) & ~_mask_origin(old_snapshot, target, seed, EDITED)

    for entry in hypothesis_entries:
        try:
            table = snapshot.read_table(entry, ["key", "last_key", "ref", "text"], seed)
            drafts = extract_verses(table).get_texts(seed)
            if not any(drafts):
                continue
            is_later = mask_later_verses(entry.inputs[edition_entry.id])
        except CatalogError:
            continue  # An old version's lost file must not prevent a new draft.
        for index in np.flatnonzero(is_later).tolist():
            drafts_by_index[index].add(drafts[index])
    closest_drafts = [
        _select_closest_draft(drafts_by_index[index], text) for index, text in enumerate(seed.texts)
    ]
    verses = Verses(seed.keys, seed.last_keys, seed.refs, closest_drafts)
    return verses.filter_rows(np.array(list(map(bool, closest_drafts))))


def _mask_origin(snapshot: Snapshot, target: str, spans: Spans, origin: str) -> np.ndarray:
    """Mask the `spans` that overlap a verse of `target` with `origin`."""
    rows = snapshot.read_human_rows(target, [], spans, include_edited=True)
    return spans.mask_overlapping(extract_spans(rows.filter(np.array(rows["origin"]) == origin)))


def _read_written_drafts(
    snapshot: Snapshot, target: str, spans: Spans
) -> defaultdict[int, set[str]]:
    """Return the drafts that were written for the edited drafts among `spans`, by index."""
    drafts_by_index: defaultdict[int, set[str]] = defaultdict(set)
    if entry := snapshot.entries[Kind.WRITTEN].get(target):
        indices_by_span = {
            (int(spans.keys[index]), int(spans.last_keys[index])): index
            for index in np.flatnonzero(_mask_origin(snapshot, target, spans, EDITED)).tolist()
        }
        for row in snapshot.read_table(entry).to_pylist() if indices_by_span else ():
            if (index := indices_by_span.get((row["key"], row["last_key"]))) is not None:
                drafts_by_index[index].add(row["text"])
    return drafts_by_index


def _list_earlier_hypotheses(snapshot: Snapshot, edition_entry: Entry) -> list[Entry]:
    """List the final hypotheses of every run of the edition that predates its current text."""
    run_ids = {
        (f"{entry.name}, {COMBINED}", entry.inputs.get(edition_entry.id))
        for entry in read_entry_history(snapshot.root, Kind.RUN, snapshot.version)
        if RunAttributes.from_json(entry.attributes).target == edition_entry.name
        if entry.inputs.get(edition_entry.id) not in (None, edition_entry.file)
    }
    return [
        entry
        for entry in read_entry_history(snapshot.root, Kind.HYPOTHESES, snapshot.version)
        if (entry.name, entry.inputs.get(edition_entry.id)) in run_ids
    ]


def _select_closest_draft(drafts: set[str], text: str) -> str:
    similarities = {
        draft: SequenceMatcher(a=draft.split(), b=text.split(), autojunk=False).ratio()
        for draft in sorted(drafts)
    }
    draft = max(similarities, key=similarities.__getitem__, default="")
    return draft if similarities.get(draft, 0) >= _MIN_SIMILARITY else ""
