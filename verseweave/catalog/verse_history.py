"""`verse_history`: every human text of an edited verse, appended by the commit that edits it."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlmodel import Session, col, select

from verseweave.catalog import files
from verseweave.catalog.history_segments import append_rows, list_segments
from verseweave.catalog.manifest import Entry
from verseweave.catalog.rows import decode_row
from verseweave.errors import CatalogError
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.manifest import EntryRow, ProvenanceRow, VersionRow
from verseweave.schemas.relations import EDITED, HUMAN, MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import Spans

_TRACKED_KINDS = (Kind.EDITION, Kind.CONFLICTS, Kind.FILE_EDITS)
_MAX_KEY = (1 << 63) - 1
_VERSE_COLUMNS = ["ref", "text", "origin", "key", "last_key"]

Row = dict[str, Any]


def record_history(
    root: Path,
    session: Session,
    version: int,
    old_entries: Iterable[Entry],
    new_entries: Iterable[Entry],
    is_revert: bool,
) -> None:
    """Append the texts that `version` replaces or edits. The caller holds the write lock."""
    old_by_key, new_by_key = (
        {(entry.kind, entry.name): entry for entry in entries}
        for entries in (old_entries, new_entries)
    )
    for name in sorted(
        {name for kind, name in [*old_by_key, *new_by_key] if kind in _TRACKED_KINDS}
    ):
        old_edition, new_edition = (
            entries_by_key.get((Kind.EDITION, name)) for entries_by_key in (old_by_key, new_by_key)
        )
        history = _EditionHistory(root, session, name)
        # `corpus remove` deletes an edition on request, so `gc` may free its text.
        if new_edition or (old_edition and is_revert):
            history.add_change(old_edition, new_edition, version, is_revert)
        if conflicts := new_by_key.get((Kind.CONFLICTS, name)):
            history.add_file_texts(conflicts, "file_text", "file_origin", version)
        if file_edits := new_by_key.get((Kind.FILE_EDITS, name)):
            history.add_file_texts(file_edits, "text", "origin", version)
        history.flush(version)


def backfill_history(root: Path, session: Session) -> None:
    """Derive the history of a format 1 catalog from the versions that it still has."""
    versions = {row.number: row for row in session.exec(select(VersionRow))}
    revert_versions = {
        number for number, row in versions.items() if row.message.startswith("Revert to")
    }
    query = select(EntryRow).where(EntryRow.kind == Kind.EDITION)
    rows = session.exec(query.order_by(EntryRow.name, col(EntryRow.since))).all()
    for name, edition_rows in groupby(rows, lambda row: row.name):
        history, previous_entry = _EditionHistory(root, session, name), None
        timeline: dict[int, Entry | None] = {}
        for row in edition_rows:
            timeline[row.since] = decode_row(row)
            if row.until:
                timeline[row.until] = None
        for version, entry in timeline.items():
            if entry or version in revert_versions:
                history.add_change(previous_entry, entry, version, version in revert_versions)
            previous_entry = entry
        history.flush(max(versions))


class _EditionHistory:
    """Buffers new rows of one edition's history until `flush`."""

    def __init__(self, root: Path, session: Session, edition: str) -> None:
        self._root, self._session, self._edition = root, session, edition
        self._new_rows: dict[int, list[Row]] = defaultdict(list)
        self._versions: dict[int, VersionRow] = {}

    def add_change(
        self, old_entry: Entry | None, new_entry: Entry | None, version: int, is_revert: bool
    ) -> None:
        """Record the verses that differ between two entries of the edition."""
        if old_entry is None:
            if not is_revert:
                self._add_provenance(0, _MAX_KEY, version)
            return
        if new_entry and new_entry.files == old_entry.files:
            return
        old_table, new_table = self._read_pair(old_entry, new_entry)
        removed_rows = old_table.filter(~files.mask_shared_rows(old_table, new_table))
        is_added = ~files.mask_shared_rows(new_table, old_table)
        # Accepting an edited draft leaves its text unchanged, and is recorded for its author.
        is_added |= pc.equal(new_table["origin"], POST_EDITED).to_numpy() & files.mask_shared_rows(
            new_table, old_table.filter(pc.equal(old_table["origin"], EDITED))
        )
        added_spans = files.extract_spans(new_table).filter_rows(is_added)
        recorded_texts = self._find_texts(
            Spans.union([files.extract_spans(removed_rows), added_spans])
        )
        provenance = self._list_provenance() if len(removed_rows) else []
        for row in removed_rows.to_pylist():
            if row["text"] not in recorded_texts[row["key"]]:
                ranges = (
                    key_range
                    for key_range in provenance
                    if key_range.key <= row["key"] <= key_range.last_key
                )
                self._add_row(row, next((key_range.version for key_range in ranges), version))
        if is_revert:
            return
        edited_keys = [key for key, texts in recorded_texts.items() if texts]
        is_edit = is_added & (
            files.extract_spans(new_table).mask_overlapping(files.extract_spans(removed_rows))
            | np.isin(new_table["key"], edited_keys)
            | pc.not_equal(new_table["origin"], HUMAN).to_numpy()
        )
        for row in new_table.filter(is_edit).to_pylist():
            self._add_row(row, version)
        # Verses that are only added get no row. Their author is needed if they are replaced later.
        transitions = np.diff((is_added & ~is_edit).astype(np.int8), prepend=0, append=0)
        keys = new_table["key"].to_numpy()
        for start, end in zip(
            np.flatnonzero(transitions > 0), np.flatnonzero(transitions < 0), strict=True
        ):
            self._add_provenance(int(keys[start]), int(keys[end - 1]), version)

    def add_file_texts(
        self, entry: Entry, text_column: str, origin_column: str, version: int
    ) -> None:
        """Record the ingested texts in `entry`, which are lost if the catalog's text is kept."""
        table = files.read_entry(self._root, entry)
        recorded_texts = self._find_texts(files.extract_spans(table))
        for row in table.to_pylist():
            is_human_text = row[text_column] and row[origin_column] != MACHINE
            if is_human_text and row[text_column] not in recorded_texts[row["key"]]:
                verse = row | {"text": row[text_column], "origin": row[origin_column]}
                self._add_row(verse, version)

    def flush(self, version: int) -> None:
        """Store the buffered rows as part of `version`."""
        if not self._new_rows:
            return
        rows = [row for key in sorted(self._new_rows) for row in self._new_rows[key]]
        append_rows(self._root, self._session, Kind.HISTORY, self._edition, rows, version)

    def _read_pair(self, old_entry: Entry, new_entry: Entry | None) -> tuple[pa.Table, pa.Table]:
        """Read both entries' human verses, or only the overlays' if they share a base file."""
        filter_spans = None
        if new_entry and new_entry.base == old_entry.files[-1]:
            overlays = (
                Entry(Kind.EDITION, self._edition, entry.file)
                for entry in (old_entry, new_entry)
                if entry.base
            )
            filter_spans = Spans.union(
                files.extract_spans(self._read_verses(entry)) for entry in overlays
            )
        return self._read_verses(old_entry, filter_spans), self._read_verses(
            new_entry, filter_spans
        )

    def _read_verses(self, entry: Entry | None, filter_spans: Spans | None = None) -> pa.Table:
        # A damaged file has no text to keep, and must not block the ingest that replaces it.
        with suppress(CatalogError):
            if entry:
                table = files.read_entry(self._root, entry, _VERSE_COLUMNS, filter_spans)
                return table.filter(pc.not_equal(table["origin"], MACHINE))
        return get_arrow_schema(Kind.EDITION).empty_table().select(_VERSE_COLUMNS)

    def _find_texts(self, spans: Spans) -> dict[int, set[str]]:
        """Map each key in `spans` to the texts that the history already has for it."""
        texts: dict[int, set[str]] = defaultdict(set)
        for key in self._new_rows.keys() & spans.keys.tolist():
            texts[key].update(row["text"] for row in self._new_rows[key])
        for segment in list_segments(self._session, Kind.HISTORY, self._edition):
            with suppress(CatalogError):
                columns = ["key", "last_key", "text"]
                for row in files.read_parquet(
                    self._root, str(segment.file), columns, spans
                ).to_pylist():
                    texts[row["key"]].add(row["text"])
        return texts

    def _list_provenance(self) -> list[ProvenanceRow]:
        """List the edition's provenance ranges, newest first."""
        query = select(ProvenanceRow).where(ProvenanceRow.edition == self._edition)
        return list(self._session.exec(query.order_by(col(ProvenanceRow.id).desc())))

    def _add_provenance(self, key: int, last_key: int, version: int) -> None:
        row = ProvenanceRow(edition=self._edition, key=key, last_key=last_key, version=version)
        self._session.add(row)

    def _add_row(self, verse: Row, version: int) -> None:
        if version not in self._versions:
            self._versions[version] = self._session.get_one(VersionRow, version)
        commit = self._versions[version]
        commit_columns = {"author": commit.author, "time": commit.time, "version": version}
        self._new_rows[verse["key"]].append(verse | commit_columns | {"edition": self._edition})
