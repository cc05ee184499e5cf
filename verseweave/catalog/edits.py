"""Building an edition's rows, and changing them in the catalog."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog.change import Change
from verseweave.catalog.files import apply_overlay, extract_spans, mask_shared_rows
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.arrow import build_arrow_table, get_arrow_schema
from verseweave.schemas.books import BOOKS
from verseweave.schemas.refs import BOOK, CHAPTER
from verseweave.schemas.relations import HUMAN, Kind
from verseweave.schemas.verses import Keys, Mask, Spans

_MAX_OVERLAY_ROWS = 200


def format_refs(keys: Keys) -> pa.Array:
    """Format each Scripture key as a reference such as `MRK 1:16`."""
    chapters, verse_numbers = pa.array(keys // CHAPTER % CHAPTER), pa.array(keys % CHAPTER)
    chapter_verses = pc.binary_join_element_wise(
        chapters.cast("string"), verse_numbers.cast("string"), ":"
    )
    return pc.binary_join_element_wise(pa.array(BOOKS).take(keys // BOOK - 1), chapter_verses, " ")


def build_edition_table(
    edition: str,
    language: str,
    spans: Spans,
    texts: pa.Array,
    native_refs: pa.Array,
    origins: pa.Array | str = HUMAN,
    ids: pa.Array | None = None,
) -> pa.Table:
    """Return rows of `verses`. Segments outside Scripture have `ids`, and no book or chapter."""
    keys, last_keys = spans.keys, spans.last_keys
    ref_columns = {"ref": ids, "book": None, "chapter": None, "verse": None, "last_verse": None}
    if ids is None:
        is_same_chapter = last_keys // CHAPTER == keys // CHAPTER
        ref_columns = {
            "ref": format_refs(keys),
            "book": pa.array(BOOKS).take(keys // BOOK - 1),
            "chapter": keys // CHAPTER % CHAPTER,
            "verse": keys % CHAPTER,
            "last_verse": np.where(is_same_chapter, last_keys, keys) % CHAPTER,
        }
    columns = {
        "edition": edition,
        "language": language,
        "native_ref": native_refs,
        "text": texts,
        "origin": origins,
        "key": keys,
        "last_key": last_keys,
    }
    return build_arrow_table(Kind.EDITION, len(keys), columns | ref_columns)


def replace_origins(table: pa.Table, mask: Mask, origin: str) -> pa.Table:
    """Return `table` with `origin` in the rows of `mask`."""
    origins = pc.if_else(pa.array(mask), origin, table["origin"])
    return table.set_column(table.column_names.index("origin"), "origin", origins)


def put_edited_table(snapshot: Snapshot, change: Change, edition: str, table: pa.Table) -> None:
    """Replace an edition's rows by `table`. The ingested rows are kept as the next merge base."""
    entry = _preserve_ingested_entry(snapshot, change, edition)
    change.put_entry(change.prepare_entry(Kind.EDITION, edition, table, entry.attributes))


def put_verses(
    snapshot: Snapshot,
    change: Change,
    edition: str,
    rows: pa.Table,
    read_file: Callable[[str], pa.Table],
) -> None:
    """Replace the verses that overlap `rows`, storing them as an overlay on the base file.

    The edition is rewritten only when the overlay exceeds `_MAX_OVERLAY_ROWS`. `read_file` returns
    the table of a stored file, and may cache it.
    """
    entry = _preserve_ingested_entry(snapshot, change, edition)
    base_file = entry.files[-1]
    base_table = read_file(base_file)
    if entry.base:
        rows = apply_overlay(read_file(str(entry.file)).drop_columns("base"), rows)
    if len(rows) > _MAX_OVERLAY_ROWS:
        put_edited_table(
            snapshot, change, edition, apply_overlay(base_table, rows).combine_chunks()
        )
        return
    row_count = len(rows) + np.count_nonzero(
        ~extract_spans(base_table).mask_overlapping(extract_spans(rows))
    )
    # With this column, the file's name changes whenever the edition's text does.
    overlay = rows.append_column("base", pa.repeat(base_file, len(rows)))
    overlay_entry = change.prepare_entry(Kind.EDITION, edition, overlay, entry.attributes)
    change.put_entry(replace(overlay_entry, row_count=int(row_count), base=base_file))


def put_repaired_table(snapshot: Snapshot, change: Change, edition: str, table: pa.Table) -> None:
    """Like `put_edited_table`, for automatic repairs, which a later edit in the file overrides."""
    stored_table = snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition))
    ingested_entry, repairs_entry = (
        snapshot.entries[kind].get(edition) for kind in (Kind.AS_INGESTED, Kind.REPAIRS)
    )
    repairs_table = (
        snapshot.read_table(repairs_entry)
        if repairs_entry
        else get_arrow_schema(Kind.REPAIRS).empty_table()
    )
    is_unedited = mask_shared_rows(
        stored_table, snapshot.read_table(ingested_entry) if ingested_entry else stored_table
    )
    is_unedited |= mask_shared_rows(stored_table, repairs_table)
    repaired_rows = table.filter(is_unedited & ~mask_shared_rows(table, stored_table))
    repairs_table = apply_overlay(repairs_table, repaired_rows.select(repairs_table.column_names))
    change.put_entry(change.prepare_entry(Kind.REPAIRS, edition, repairs_table.combine_chunks()))
    put_edited_table(snapshot, change, edition, table)


def _preserve_ingested_entry(snapshot: Snapshot, change: Change, edition: str) -> Entry:
    """Return the entry of `edition`, and store it as `Kind.AS_INGESTED` before the first edit."""
    entry = snapshot.get_entry(Kind.EDITION, edition)
    if edition not in snapshot.entries[Kind.AS_INGESTED]:
        change.put_entry(replace(entry, kind=Kind.AS_INGESTED, attributes={}))
    return entry
