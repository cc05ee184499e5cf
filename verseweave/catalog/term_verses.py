"""The verses of the key terms that were imported for an edition."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from verseweave.catalog.change import Change
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.relations import Kind


def read_term_verses(snapshot: Snapshot, edition: str) -> dict[str, list[int]]:
    """Map the lexicon key of each imported term of `edition` to its sorted verse keys."""
    entry = snapshot.entries[Kind.TERMS].get(edition)
    rows = snapshot.read_table(entry).to_pylist() if entry else []
    return {row["name"]: row["keys"] for row in rows}


def put_term_verses(
    snapshot: Snapshot, change: Change, edition: str, verse_keys: Mapping[str, Sequence[int]]
) -> None:
    """Add to `change` the replacement of the verses of the terms in `verse_keys`."""
    merged_keys = {**read_term_verses(snapshot, edition), **verse_keys}
    rows = [
        {"name": name, "edition": edition, "keys": merged_keys[name]}
        for name in sorted(merged_keys)
    ]
    table = pa.Table.from_pylist(rows, get_arrow_schema(Kind.TERMS))
    change.put_entry(change.prepare_entry(Kind.TERMS, edition, table))
