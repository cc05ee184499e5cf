"""Turn the parts of one edition into catalog entries, merged with what is already stored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import pyarrow as pa

from verseweave.catalog.edits import build_edition_table
from verseweave.catalog.files import extract_spans, mask_shared_rows
from verseweave.catalog.versions import describe_change
from verseweave.ingest.assemble import join_parts
from verseweave.ingest.documents import add_documents_entry
from verseweave.ingest.edition_merger import EditionMerger
from verseweave.ingest.edition_metadata import (
    apply_versification,
    list_custom_tables,
    resolve_attributes,
)
from verseweave.ingest.markers import add_markers_entry
from verseweave.ingest.references import check_references
from verseweave.ingest.update import EditionUpdate
from verseweave.ingest.usfm_source import add_usfm_entry
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.relations import Kind
from verseweave.text.scripts import detect_script

_SCRIPT_SAMPLE_SIZE = 50


def prepare_entries(update: EditionUpdate) -> None:
    """Fill `update.entries`, with the edition's own entry first, and `update.messages`.

    Raise `InputError` if the input cannot be stored, or `UnsafeIngestError` if it is unsafe.
    """
    rows = join_parts(check_references(update.parts, list_custom_tables(update)))
    attributes, native_refs = resolve_attributes(update), rows.ids
    if not rows.ids:
        rows, native_refs, attributes = apply_versification(update, rows, attributes)
    file_verses = build_edition_table(
        update.name, attributes.language, rows, rows.texts, native_refs, ids=rows.ids
    )
    # Ingesting a whole edition again is how its damaged file is repaired.
    update.tolerates_damage = not update.is_partial or (
        update.stored_entry is not None and len(file_verses) >= update.stored_entry.row_count
    )
    stored_verses = update.read_stored_table(Kind.EDITION)
    merger = EditionMerger(
        update=update,
        stored_verses=stored_verses,
        ingested_verses=update.read_stored_table(Kind.AS_INGESTED),
    )
    file_verses = merger.assign_file_origins(file_verses, attributes)
    verses, current_spans = merger.merge_file(file_verses)
    verses = verses.set_column(1, "language", pa.repeat(attributes.language, len(verses)))
    sample = verses["text"].take(
        list(range(0, len(verses), len(verses) // _SCRIPT_SAMPLE_SIZE + 1))
    )
    attributes = replace(attributes, script=detect_script(sample.to_pylist()))
    update.add_entry(Kind.EDITION, verses, stored_verses, attributes=attributes.to_json())
    update.entries.insert(0, update.entries.pop())
    if stored_verses is not None and not stored_verses.equals(verses):
        update.messages.insert(0, f"{update.name}: {describe_change(stored_verses, verses)}.")
    if update.is_partial and stored_verses is not None and not rows.markers:
        # A format without markers must not remove those of the verses that it leaves unchanged.
        current_spans = extract_spans(stored_verses).filter_rows(
            ~mask_shared_rows(stored_verses, verses)
        )
    add_markers_entry(update, rows, current_spans)
    add_documents_entry(update)
    add_usfm_entry(
        update,
        file_verses=file_verses,
        merged_verses=verses,
        last_ingested_verses=merger.last_ingested_verses,
    )


def add_notes_entry(update: EditionUpdate, messages: Sequence[str]) -> None:
    """Replace the edition's notes with `messages`, unless the ingest leaves it unchanged."""
    has_stored_notes = update.name in update.snapshot.entries[Kind.INGEST_NOTES]
    if update.status == "unchanged" or not (messages or has_stored_notes):
        return
    # A catalog may be shared, so it stores the names of files without their directories.
    notes = list(messages)
    for raw_edition in update.files:
        file_name = PurePath(raw_edition.path).name
        notes = [note.replace(raw_edition.path, file_name) for note in notes]
    # A file name that is not valid UTF-8 contains surrogates, which Arrow rejects.
    notes = [note.encode(errors="replace").decode() for note in notes]
    columns = {"edition": update.name, "note": notes}
    table = build_arrow_table(Kind.INGEST_NOTES, len(notes), columns)
    update.add_entry(Kind.INGEST_NOTES, table, None)
