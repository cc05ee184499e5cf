"""Reading `verse_history` for the review page: who stored each text of a verse, and when."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa

from verseweave.catalog import files
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CatalogError
from verseweave.schemas.relations import MACHINE, Kind

Row = dict[str, Any]

_MAX_CACHED_SEGMENTS = 256
_COMMIT_COLUMNS = ("author", "time", "version")


def read_history(snapshot: Snapshot, edition: str, first_key: int, last_key: int) -> list[Row]:
    """Return the rows of `verse_history` that overlap a range of keys, oldest first."""
    rows = []
    for name, entry in snapshot.entries[Kind.HISTORY].items():
        if name.partition(",")[0] != edition:
            continue
        try:
            table = _read_segment(snapshot.root, str(entry.file))
        except CatalogError:  # `corpus verify` reports it, and the verses stay editable
            continue
        mask = (table["key"].to_numpy() <= last_key) & (table["last_key"].to_numpy() >= first_key)
        if mask.any():
            rows += table.filter(mask).to_pylist()
    return sorted(rows, key=itemgetter("version", "key"))


@lru_cache(maxsize=_MAX_CACHED_SEGMENTS)
def _read_segment(root: Path, file: str) -> pa.Table:
    return files.read_parquet(root, file).combine_chunks()


def find_decision(history: Sequence[Row], current_rows: Sequence[Row]) -> Row | None:
    """Return the author, time and version of the last commit that stored one of `current_rows`.

    After an undo or a revert, that is not the last row of `history`. A draft has no decision, and
    neither has a verse that is unchanged since it was first ingested.
    """
    current_texts = {
        (row["text"], row["origin"]) for row in current_rows if row["origin"] != MACHINE
    }
    for row in reversed(history):
        if (row["text"], row["origin"]) in current_texts:
            return {column: row[column] for column in _COMMIT_COLUMNS}
    return None


def describe_decision(
    history: Sequence[Row], span: tuple[int, int], current_rows: Sequence[Row]
) -> Row:
    """Return the `decision` and `has_history` of the verse at `span`, from a chapter's history."""
    rows = [row for row in history if row["key"] <= span[1] and row["last_key"] >= span[0]]
    return {"decision": find_decision(rows, current_rows), "has_history": bool(rows)}


def merge_history_rows(history: Sequence[Row]) -> list[Row]:
    """Return one entry for each text, joining the verses of a bridge that one commit stored."""
    entries: list[Row] = []
    for _, rows in groupby(history, itemgetter("version")):
        last_key = None
        for row in rows:
            if last_key is not None and row["key"] > last_key:
                entries[-1]["text"] += f" {row['text']}"
            else:
                entries.append({name: row[name] for name in (*_COMMIT_COLUMNS, "text", "origin")})
            last_key = row["last_key"]
    return entries
