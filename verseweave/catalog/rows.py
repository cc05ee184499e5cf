"""Conversion between an `Entry` and its row in the manifest."""

import json

from verseweave.catalog.manifest import Entry, decode_entry
from verseweave.schemas.manifest import EntryRow


def decode_row(row: EntryRow) -> Entry:
    return decode_entry(
        row.kind, row.name, row.file, row.rows, row.attributes, row.inputs, row.base
    )


def encode_entry(entry: Entry, version: int) -> EntryRow:
    """Return the row of an entry that is present from `version` on."""
    return EntryRow(
        kind=entry.kind,
        name=entry.name,
        file=entry.file,
        base=entry.base,
        rows=entry.row_count,
        attributes=json.dumps(entry.attributes, ensure_ascii=False),
        inputs=json.dumps(entry.inputs, ensure_ascii=False),
        since=version,
    )
