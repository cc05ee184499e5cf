"""Merge bases: the verses last written to each file, for the three-way merge on its ingest.

An entry is named "EDITION, DIGEST", where the digest identifies the file's path.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change
from verseweave.catalog.files import apply_overlay, extract_spans, mask_shared_rows
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.relations import MACHINE, Kind
from verseweave.schemas.verses import Spans

WrittenVerse = tuple[str, str, int, int]
"""A verse's text, origin, first key and last key."""


def hash_path(path: Path) -> str:
    """Return a digest that identifies `path`, so that the catalog does not store the path."""
    return hashlib.sha256(os.fsencode(os.path.normcase(path.resolve()))).hexdigest()[:16]


def _format_entry_name(edition: str, path: Path) -> str:
    return f"{edition}, {hash_path(path)}"


def put_merge_base(
    snapshot: Snapshot,
    change: Change,
    edition: str,
    path: Path,
    verses: Iterable[WrittenVerse],
    is_project: bool = False,
) -> None:
    """Record that the file `path` holds `verses`, or that they were added to a project there."""
    name, schema = _format_entry_name(edition, path), get_arrow_schema(Kind.MERGE_BASE)
    rows = [dict(zip(schema.names, verse, strict=True)) for verse in verses]
    table = pa.Table.from_pylist(rows, schema).sort_by("key")
    if not rows:
        return
    attributes: dict[str, object] = {"is_project": is_project}
    if is_project:
        previous_entry = snapshot.entries[Kind.MERGE_BASE].get(name)
        spans = Spans.union([find_written_spans(snapshot, edition, path), extract_spans(table)])
        # Extending each span by one key joins adjacent spans, which keeps the attribute short.
        spans = Spans.merge_ranges(spans.keys, spans.last_keys + 1)
        attributes["written_spans"] = np.c_[spans.keys, spans.last_keys - 1].tolist()
        if previous_entry:
            table = apply_overlay(snapshot.read_table(previous_entry), table).combine_chunks()
    change.put_entry(change.prepare_entry(Kind.MERGE_BASE, name, table, attributes))


def find_project_base(snapshot: Snapshot, edition: str, directory: Path) -> Entry | None:
    """Return the entry of the project in `directory`, if verses were ever written into it."""
    return snapshot.entries[Kind.MERGE_BASE].get(_format_entry_name(edition, directory))


def find_written_spans(snapshot: Snapshot, edition: str, directory: Path) -> Spans:
    """Return the verses that were written into the project in `directory`, even deleted ones.

    A directory without an entry may be a project that has moved. It gets the verses of each project
    entry that shares an unedited draft with `edition`, which shows that it was ingested.
    """
    if project_entry := find_project_base(snapshot, edition, directory):
        return get_written_spans(project_entry)
    verses = snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition))
    drafts = verses.filter(np.array(verses["origin"]) == MACHINE)
    return Spans.union(
        get_written_spans(entry)
        for name, entry in snapshot.entries[Kind.MERGE_BASE].items()
        if name.partition(",")[0] == edition and entry.attributes["is_project"]
        if mask_shared_rows(drafts, snapshot.read_table(entry)).any()
    )


def get_written_spans(project_entry: Entry) -> Spans:
    ranges = project_entry.attributes.get("written_spans", [])
    return Spans(*np.array(ranges, np.int64).reshape(-1, 2).T)


def find_merge_base(snapshot: Snapshot, edition: str, path: Path) -> Entry | None:
    """Return the entry of the file `path`, or of the project directory that holds it."""
    entries = snapshot.entries[Kind.MERGE_BASE]
    names = (_format_entry_name(edition, candidate) for candidate in (path, path.parent) if entries)
    return next((entries[name] for name in names if name in entries), None)
