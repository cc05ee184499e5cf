"""The state that the steps of updating one edition share: inputs, new entries and messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CatalogError
from verseweave.ingest.assemble import EditionPart
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.raw import RawEdition
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.attributes import EditionAttributes
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans

ALL_KEYS = Spans(np.array([0]), np.array([np.iinfo(np.int64).max]))


@dataclass(kw_only=True)
class EditionUpdate:
    """A pending update of the edition `name`, against `snapshot`."""

    snapshot: Snapshot
    change: Change
    options: IngestOptions
    name: str
    parts: Sequence[EditionPart]
    """The input's files that have verses."""
    files: Sequence[RawEdition]
    """All of the input's files, including books that have headings but no verse yet."""
    is_partial: bool
    """Whether to keep the stored chapters that `parts` do not have."""
    tolerates_damage: bool = False
    """Whether an unreadable stored table counts as absent, instead of raising `CatalogError`."""
    entries: list[Entry] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    @property
    def stored_entry(self) -> Entry | None:
        """The edition's entry in `snapshot`, or None if the edition is new."""
        return self.snapshot.entries[Kind.EDITION].get(self.name)

    @cached_property
    def stored_attributes(self) -> EditionAttributes | None:
        return self.snapshot.get_edition_attributes(self.name) if self.stored_entry else None

    @property
    def status(self) -> str:
        if self.stored_entry is None:
            return "added"
        # A document also changes with the text of its other editions.
        is_unchanged = all(
            self.snapshot.entries_by_id.get(entry.id) == entry
            for entry in self.entries
            if entry.kind != Kind.DOCUMENTS
        )
        return "unchanged" if is_unchanged else "changed"

    def read_stored_table(self, kind: Kind) -> pa.Table | None:
        """Return the edition's stored table of `kind`, or None if it has none."""
        if entry := self.snapshot.entries[kind].get(self.name):
            try:
                return self.snapshot.read_table(entry)
            except CatalogError:
                if not self.tolerates_damage:
                    raise
        return None

    def read_table_or_empty(self, kind: Kind) -> pa.Table:
        table = self.read_stored_table(kind)
        return get_arrow_schema(kind).empty_table() if table is None else table

    def add_entry(
        self,
        kind: Kind,
        table: pa.Table,
        stored_table: pa.Table | None,
        *,
        attributes: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        """Append an entry for `table`, reusing the stored file if `stored_table` equals it."""
        name = name or self.name
        # Compare rows, not hashes: another Arrow version may encode the same rows differently.
        if stored_table is not None and stored_table.equals(table):
            entry = replace(self.snapshot.get_entry(kind, name), attributes=attributes or {})
        else:
            entry = self.change.prepare_entry(kind, name, table.combine_chunks(), attributes)
        self.entries.append(entry)
