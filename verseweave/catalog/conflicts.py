"""`conflicts`: verses that changed in both a file and the catalog, until they are resolved."""

import pyarrow as pa

from verseweave.catalog.change import Change
from verseweave.catalog.files import extract_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import format_list
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans


def read_conflicts(snapshot: Snapshot, edition: str) -> pa.Table:
    """Return the unresolved conflicts of `edition`, which may be an empty table."""
    entry = snapshot.entries[Kind.CONFLICTS].get(edition)
    return snapshot.read_table(entry) if entry else get_arrow_schema(Kind.CONFLICTS).empty_table()


def resolve_conflicts(
    snapshot: Snapshot, change: Change, edition: str, edited_spans: Spans
) -> None:
    """Remove the conflicts that overlap `edited_spans`."""
    conflicts = read_conflicts(snapshot, edition)
    if (is_resolved := extract_spans(conflicts).mask_overlapping(edited_spans)).any():
        change.put_entry(
            change.prepare_entry(Kind.CONFLICTS, edition, conflicts.filter(~is_resolved))
        )


def describe_conflicts(edition: str, conflicts: pa.Table) -> list[str]:
    """Return a message about the unresolved `conflicts`, or none if there are none."""
    if not len(conflicts):
        return []
    return [
        f"{edition}: unresolved conflicts at {format_list(conflicts['ref'].to_pylist(), 3)}. "
        "See `conflicts` in SQL, then edit the verse or ingest with --prefer file|catalog."
    ]
