"""Storage of an append-only history as the entries "EDITION, 0", "EDITION, 1" and so on.

Only the last segment is rewritten, so the cost of a commit does not grow with the history.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from sqlmodel import Session, col, select

from verseweave.catalog import files
from verseweave.catalog.manifest import Entry
from verseweave.catalog.rows import encode_entry
from verseweave.errors import CatalogError
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.manifest import EntryRow
from verseweave.schemas.relations import Kind

_SEGMENT_ROWS = 500


def list_segments(session: Session, kind: Kind, edition: str) -> list[EntryRow]:
    """List the current segments of `kind` for `edition`, oldest first."""
    query = select(EntryRow).where(EntryRow.kind == kind, col(EntryRow.until).is_(None))
    rows = session.exec(query.order_by(col(EntryRow.id)))
    return [row for row in rows if row.name.partition(",")[0] == edition]


def append_rows(
    root: Path, session: Session, kind: Kind, edition: str, rows: list[dict[str, Any]], version: int
) -> None:
    """Store `rows` as part of `version`. The caller holds the write lock."""
    table = pa.Table.from_pylist(rows, get_arrow_schema(kind))
    segments = list_segments(session, kind, edition)
    index = len(segments)
    if segments and segments[-1].rows < _SEGMENT_ROWS:
        with suppress(CatalogError):  # a damaged segment stays, for `corpus verify` to report
            table = pa.concat_tables([files.read_parquet(root, str(segments[-1].file)), table])
            segments[-1].until, index = version, index - 1
    staged_file = files.stage_table(root, table.combine_chunks())
    files.publish_staged_files(root, [staged_file])
    staged_file.temporary_path.unlink(missing_ok=True)
    entry = Entry(kind, f"{edition}, {index}", staged_file.file, len(table))
    session.add(encode_entry(entry, version))
