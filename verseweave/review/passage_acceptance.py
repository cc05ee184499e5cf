"""Recording that a person has checked whole passages, without changing their text."""

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change
from verseweave.catalog.conflicts import read_conflicts
from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.edits import build_edition_table, put_edited_table, replace_origins
from verseweave.catalog.files import apply_overlay, extract_spans, mask_shared_rows
from verseweave.catalog.manifest import read_entry_history
from verseweave.catalog.merge_bases import get_written_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.passages import Passages
from verseweave.schemas.records import Acceptance
from verseweave.schemas.refs import CHAPTER, FIRST_SEGMENT, format_ref
from verseweave.schemas.relations import CHECKED_ORIGINS, EDITED, MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import Spans, get_explicit_spans


def commit_acceptance(snapshot: Snapshot, edition: str, passages: Passages) -> Acceptance:
    """Give the edited and unedited drafts in `passages` the origin `post-edited`.

    A verse with an open conflict, and a bridge that is only partly in `passages`, are left out.
    """
    if passages.includes_rest or passages.random_count:
        raise InputError(
            f"Cannot accept {passages.text!r}: `rest` and `random:N` do not name the verses that "
            "were checked. Give books, chapters or verses."
        )
    selected_spans = get_explicit_spans(passages)
    stored_verses = snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition))
    written_drafts = _find_written_drafts(snapshot, edition, stored_verses, selected_spans)
    verses = apply_overlay(stored_verses, build_draft_rows(snapshot, edition, written_drafts))
    spans, origins = extract_spans(verses), np.array(verses["origin"])
    is_selected = spans.mask_overlapping(selected_spans)
    if not is_selected.any():
        raise InputError(
            f"{edition} has no verse and no written draft in {passages.text!r}. "
            "Ingest the checked text first, or change --passages."
        )
    was_checked = is_selected & np.isin(origins, CHECKED_ORIGINS)
    is_accepted = is_selected & ~was_checked & spans.mask_contained(selected_spans)
    is_accepted &= ~spans.mask_overlapping(extract_spans(read_conflicts(snapshot, edition)))
    version = snapshot.version
    if is_accepted.any():
        accepted_rows = replace_origins(verses, is_accepted, POST_EDITED).filter(is_accepted)
        with Change(snapshot) as change:
            new_verses = apply_overlay(stored_verses, accepted_rows).combine_chunks()
            put_edited_table(snapshot, change, edition, new_verses)
            version = change.commit(f"Accept {passages.text} in {edition}")
    return Acceptance(
        edition=edition,
        version=version,
        edited=int((is_accepted & (origins == EDITED)).sum()),
        unedited=int((is_accepted & (origins == MACHINE)).sum()),
        already_checked=int(was_checked.sum()),
        left_out=verses["ref"].filter(is_selected & ~was_checked & ~is_accepted).to_pylist(),
    )


def _find_written_drafts(
    snapshot: Snapshot, edition: str, stored_verses: pa.Table, selected_spans: Spans
) -> pa.Table:
    """Return the drafts in `selected_spans` that were written, and have not been ingested since.

    They are the text that the person has read. A project's drafts replace the stored ones. Any
    other file may have been written only for scoring, so it supplies only the chapters that have
    no stored draft. Of several projects or files, the last one written takes precedence.
    """
    project_rows = file_rows = get_arrow_schema(Kind.MERGE_BASE).empty_table()
    history = read_entry_history(snapshot.root, Kind.MERGE_BASE, snapshot.version)
    write_order = {entry.name: index for index, entry in enumerate(history)}
    entries = snapshot.entries[Kind.MERGE_BASE]
    for name in sorted(entries, key=write_order.__getitem__):
        if name.partition(",")[0] == edition:
            rows = snapshot.read_table(entries[name], project_rows.column_names, selected_spans)
            if entries[name].attributes["is_project"]:
                # A draft that this project deleted must not come from the entry of its former path.
                written_spans = get_written_spans(entries[name])
                is_superseded = extract_spans(project_rows).mask_overlapping(written_spans)
                project_rows = apply_overlay(project_rows.filter(~is_superseded), rows)
            else:
                file_rows = apply_overlay(file_rows, rows)
    stored_spans, origins = extract_spans(stored_verses), np.array(stored_verses["origin"])
    drafted_chapters = stored_spans.keys[~np.isin(origins, CHECKED_ORIGINS)] // CHAPTER
    file_rows = file_rows.filter(~np.isin(file_rows["key"].to_numpy() // CHAPTER, drafted_chapters))
    rows = apply_overlay(file_rows, project_rows)
    return rows.filter(
        (np.array(rows["origin"]) == MACHINE)
        & ~mask_shared_rows(rows, stored_verses)
        & ~extract_spans(rows).mask_overlapping(stored_spans.filter_rows(origins != MACHINE))
    )


def build_draft_rows(snapshot: Snapshot, edition: str, drafts: pa.Table) -> pa.Table:
    """Return `drafts`, which have only keys and text, as rows of `edition`."""
    if not (spans := extract_spans(drafts)):
        return get_arrow_schema(Kind.EDITION).empty_table()
    if is_segment := spans.keys[0] >= FIRST_SEGMENT:
        native_refs = snapshot.resolve_refs(spans, snapshot.list_parallel_editions(edition))
    else:
        to_native = EditionNumbering(snapshot, edition).to_native
        native_spans = map(to_native, spans.keys.tolist(), spans.last_keys.tolist())
        native_refs = [format_ref(*span) for span in native_spans]
    return build_edition_table(
        edition,
        snapshot.get_edition(edition).language,
        spans,
        drafts["text"].combine_chunks(),
        pa.array(native_refs),
        MACHINE,
        ids=pa.array(native_refs) if is_segment else None,
    )
