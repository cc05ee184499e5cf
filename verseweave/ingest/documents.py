"""Store the PO, CSV and TMX files of an edition, and recognise the drafts in fuzzy PO entries."""

from dataclasses import asdict, replace
from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

import pyarrow as pa

from verseweave.catalog.documents import read_written_drafts
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CatalogError
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.update import EditionUpdate
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.documents import Document
from verseweave.schemas.refs import compute_segment_key
from verseweave.schemas.relations import Kind
from verseweave.text.normalise import normalise_text

# A file with many languages is encoded once, and all of its editions refer to that Parquet file.
_PREPARED_ENTRIES: WeakKeyDictionary[Document, Entry] = WeakKeyDictionary()


def resolve_fuzzy_segments(
    snapshot: Snapshot, edition: str | None, raw_edition: RawEdition
) -> RawEdition:
    """Add the fuzzy segments that are untouched drafts of `edition`, and warn of the others."""
    if raw_edition.fuzzy_segments:
        drafts = read_written_drafts(snapshot, edition or raw_edition.name or "")
        for identifier, text, line_number in raw_edition.fuzzy_segments:
            if (compute_segment_key(identifier), normalise_text(text)) in drafts:
                raw_edition.add_segment(identifier, text, line_number)
            else:
                raw_edition.add_warning(line_number, "is marked fuzzy, and was left out.")
    return raw_edition


def add_documents_entry(update: EditionUpdate) -> None:
    """Store the input's documents, after the stored ones that they do not supersede."""
    stored_entry = update.snapshot.entries[Kind.DOCUMENTS].get(update.name)
    documents = [file.document for file in update.files if file.document]
    if not documents and (stored_entry is None or update.is_partial):
        return
    descriptions = [
        {
            "name": file.document.name.encode(errors="replace").decode(),
            "format": file.document.format,
            "encoding": file.document.encoding,
            "checksum": file.document.checksum,
            "layout": asdict(file.document_layout),
        }
        for file in update.files
        if file.document
    ]
    rows: list[dict[str, Any]] = [
        {"content": document.content, "keys": document.keys} for document in documents
    ]
    if stored_entry and (stored_keys := _read_stored_keys(update, stored_entry)) is not None:
        stored_descriptions = stored_entry.attributes["documents"]
        is_stored = all(description in stored_descriptions for description in descriptions)
        if is_stored and (update.is_partial or len(descriptions) == len(stored_descriptions)):
            return
        is_retained = [
            update.is_partial and not _is_superseded(description["format"], keys, documents)
            for description, keys in zip(stored_descriptions, stored_keys, strict=True)
        ]
        if any(is_retained):
            descriptions[:0] = compress(stored_descriptions, is_retained)
            rows[:0] = compress(update.snapshot.read_table(stored_entry).to_pylist(), is_retained)
    is_shared = len(rows) == len(documents) == 1
    if not (entry := _PREPARED_ENTRIES.get(documents[0]) if is_shared else None):
        table = pa.Table.from_pylist(rows, get_arrow_schema(Kind.DOCUMENTS))
        entry = update.change.prepare_entry(Kind.DOCUMENTS, update.name, table)
    if is_shared:
        _PREPARED_ENTRIES[documents[0]] = entry
    update.entries.append(replace(entry, name=update.name, attributes={"documents": descriptions}))


def _read_stored_keys(update: EditionUpdate, entry: Entry) -> list[list[int]] | None:
    """Return the keys of each stored document, or None if this ingest repairs a damaged file."""
    try:
        return update.snapshot.read_table(entry, ["keys"])["keys"].to_pylist()
    except CatalogError:
        if update.tolerates_damage:
            return None
        raise


def _is_superseded(format: str, keys: list[int], new_documents: list[Document]) -> bool:
    """Return whether `new_documents` in `format` have over half of a stored document's `keys`."""
    new_keys = {
        key for document in new_documents if document.format == format for key in document.keys
    }
    return 2 * sum(key in new_keys for key in keys) > len(keys)
