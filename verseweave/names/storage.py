"""The stored format of a collection's `NameTable`: Parquet columns and entry attributes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog.snapshot import Snapshot
from verseweave.names.records import NameTable
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.relations import Kind

_EDITIONS_ATTRIBUTE = "panel"
"""The stored key of the pivot and reference editions, in the order of the `spellings` column."""


def serialise_name_attributes(names: NameTable) -> dict[str, list[str]]:
    """Return the attributes of the catalog entry that stores `names`."""
    return {_EDITIONS_ATTRIBUTE: list(names.spellings)}


def serialise_names(collection: str, names: NameTable) -> pa.Table:
    """Return one row per name. The list columns `keys` and `places` hold its mentions."""
    mention_starts = np.searchsorted(names.name_indices, np.arange(len(names) + 1)).astype(np.int32)
    columns = {
        "collection": collection,
        "name": names.names,
        "pivot": names.pivot,
        "occurrences": np.diff(mention_starts),
        "is_term": names.is_term,
        "spellings": list(zip(*names.spellings.values(), strict=True)),
        "keys": pa.ListArray.from_arrays(mention_starts, names.verse_keys),
        "places": pa.ListArray.from_arrays(mention_starts, names.relative_positions),
    }
    return build_arrow_table(Kind.NAMES, len(names), columns)


def load_names(snapshot: Snapshot, collection: str) -> NameTable | None:
    """Return the names stored for `collection`, or None if its lexicon has not been built."""
    entry = snapshot.entries[Kind.NAMES].get(collection)
    if entry is None:
        return None
    table = snapshot.read_table(entry)
    spellings = table["spellings"].to_pylist()
    return NameTable(
        names=table["name"].to_pylist(),
        spellings={
            edition: [row[edition_index] for row in spellings]
            for edition_index, edition in enumerate(entry.attributes[_EDITIONS_ATTRIBUTE])
        },
        name_indices=pc.list_parent_indices(table["keys"]).to_numpy().astype(np.int32),
        verse_keys=pc.list_flatten(table["keys"]).to_numpy(),
        relative_positions=pc.list_flatten(table["places"]).to_numpy(),
        term_count=sum(table["is_term"].to_pylist()),
    )
