"""Store an edition's paragraph markers and headings."""

import pyarrow as pa

from verseweave.catalog.edits import format_refs
from verseweave.ingest.normalise import VerseRows
from verseweave.ingest.update import EditionUpdate
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans


def add_markers_entry(update: EditionUpdate, rows: VerseRows, spans: Spans) -> None:
    """Store the markers of `rows` within `spans`, and keep the stored markers outside them."""
    stored_markers = update.read_stored_table(Kind.MARKERS)
    if not rows.markers and stored_markers is None:
        return
    table = _build_marker_table(update.name, rows)
    if stored_markers is not None:
        is_old_replaced, is_new_used = (
            Spans(keys, keys).mask_overlapping(spans)
            for keys in (stored_markers["key"].to_numpy(), table["key"].to_numpy())
        )
        retained_markers = stored_markers.filter(~is_old_replaced)
        table = pa.concat_tables([retained_markers, table.filter(is_new_used)]).sort_by("key")
    update.add_entry(Kind.MARKERS, table, stored_markers)


def _build_marker_table(edition: str, rows: VerseRows) -> pa.Table:
    markers, keys = rows.markers, rows.keys[rows.markers.row_indices]
    columns = {
        "edition": edition,
        "ref": format_refs(keys),
        "position": markers.positions,
        "marker": markers.names,
        "text": markers.texts,
        "key": keys,
    }
    return build_arrow_table(Kind.MARKERS, len(keys), columns)
