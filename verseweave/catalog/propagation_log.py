"""The log of drafts that were changed by applying a correction to them, and by no person's edit.

It is a `Kind.WRITTEN` entry, so a project that has such a text has an untouched draft, and the
change is no individual edit that could make its chapter count as checked.
"""

import numpy as np
import pyarrow as pa

from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.relations import EDITED, Kind
from verseweave.schemas.verses import Mask

KEPT_PHRASES = "kept_phrases"
"""The entry's attribute that maps the key of each deselected verse to the phrases that it keeps."""


def format_log_name(edition: str) -> str:
    # A run's entry is "EDITION, RUN", and a run's name has no comma.
    return f"{edition}, propagated, drafts"


def read_propagated_texts(snapshot: Snapshot, edition: str) -> set[tuple[int, str]]:
    """Return the key and text of each logged draft."""
    entry = snapshot.entries[Kind.WRITTEN].get(format_log_name(edition))
    rows = snapshot.read_table(entry).to_pylist() if entry else []
    return {(row["key"], row["text"]) for row in rows}


def mask_propagated_rows(snapshot: Snapshot, edition: str, rows: pa.Table) -> Mask:
    """Mask the `edited` verses among `rows` whose text is in the log."""
    mask, texts = np.array(rows["origin"]) == EDITED, read_propagated_texts(snapshot, edition)
    mask[mask] = [(row["key"], row["text"]) in texts for row in rows.filter(mask).to_pylist()]
    return mask


def read_kept_phrases(snapshot: Snapshot, edition: str) -> dict[int, list[str]]:
    """Return, by verse key, the phrases that a person chose not to replace."""
    entry = snapshot.entries[Kind.WRITTEN].get(format_log_name(edition))
    phrases_by_key = entry.attributes.get(KEPT_PHRASES, {}) if entry else {}
    return {int(key): phrases for key, phrases in phrases_by_key.items()}
