"""Merge an input into a stored edition: load the sides of `merge_verses`, and store its result."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog.conflicts import describe_conflicts, read_conflicts
from verseweave.catalog.edits import replace_origins
from verseweave.catalog.export_log import assign_origins, read_known_drafts
from verseweave.catalog.files import apply_overlay, extract_spans, mask_shared_rows
from verseweave.errors import format_list
from verseweave.ingest import safeguards
from verseweave.ingest.merge import (
    PREFER_CATALOG,
    MergeRequest,
    MergeResult,
    merge_verses,
    replace_spans,
)
from verseweave.ingest.merge_base import MergeBaseResolver, find_scope, mask_books
from verseweave.ingest.revised_chapters import mask_revised_drafts
from verseweave.ingest.update import ALL_KEYS, EditionUpdate
from verseweave.schemas.attributes import EditionAttributes
from verseweave.schemas.relations import EDITED, MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import Spans


@dataclass(frozen=True, kw_only=True)
class EditionMerger:
    """Merges verses into the edition of `update`, and adds the merge's records to its entries."""

    update: EditionUpdate
    stored_verses: pa.Table | None
    """The edition's current verses, or None if it is new."""
    ingested_verses: pa.Table | None
    """The verses as last ingested, or None if they have never differed from `stored_verses`."""

    @property
    def last_ingested_verses(self) -> pa.Table | None:
        return self.stored_verses if self.ingested_verses is None else self.ingested_verses

    def assign_file_origins(self, file_verses: pa.Table, attributes: EditionAttributes) -> pa.Table:
        """Return `file_verses` with each verse's origin: human, post-edited, edited or machine."""
        update = self.update
        earlier_tables = [
            *(table for _, table, _ in self._base_resolver.matches),
            self.ingested_verses,
            self.stored_verses,
        ]
        return assign_origins(
            update.snapshot, update.name, attributes, file_verses, earlier_tables, self._history
        )

    def merge_file(self, file_verses: pa.Table) -> tuple[pa.Table, Spans]:
        """Return the edition's new verses, and the spans in which `file_verses` is up to date."""
        verses, current_spans = self._merge_texts(file_verses)
        if not pc.any(pc.is_in(file_verses["origin"], pa.array([EDITED, MACHINE]))).as_py():
            return verses, current_spans
        snapshot, edition = self.update.snapshot, self.update.name
        read_drafts = partial(
            read_known_drafts, snapshot, edition, file_verses["language"][0].as_py()
        )
        is_checked = mask_revised_drafts(verses, self.stored_verses, read_drafts)
        self._report_drafts(file_verses, extract_spans(verses).filter_rows(is_checked))
        return replace_origins(verses, is_checked, POST_EDITED), current_spans

    def _report_drafts(self, file_verses: pa.Table, checked_spans: Spans) -> None:
        """Add messages that count the input's drafts, of which `checked_spans` join the seed."""
        is_unchecked = ~extract_spans(file_verses).mask_overlapping(checked_spans)
        origins = np.array(file_verses["origin"])[is_unchecked]
        counts_by_description = {
            "are untouched drafts, and are not learned from": np.sum(origins == MACHINE),
            "are edited drafts. Only their changed words are learned, until `corpus accept` "
            "records that they are checked": np.sum(origins == EDITED),
            "join the seed, since over half of their chapter was revised": len(checked_spans),
        }
        self.update.messages.extend(
            f"{self.update.name}: {count:,} verses {description}."
            for description, count in counts_by_description.items()
            if count
        )

    def _merge_texts(self, file_verses: pa.Table) -> tuple[pa.Table, Spans]:
        update, stored_verses = self.update, self.stored_verses
        if stored_verses is None:
            if self.ingested_verses is not None:
                update.add_entry(Kind.AS_INGESTED, file_verses, self.ingested_verses)
            return file_verses, ALL_KEYS
        old_conflicts = read_conflicts(update.snapshot, update.name)
        scope = find_scope(stored_verses, file_verses) if update.is_partial else ALL_KEYS
        if update.options.replace and update.options.prefer != PREFER_CATALOG:
            spans = Spans.union([scope, extract_spans(file_verses)])
            merged_verses, base_spans = replace_spans(stored_verses, file_verses, spans), spans
            conflicts = old_conflicts.filter(~extract_spans(old_conflicts).mask_overlapping(spans))
        else:
            result = self._merge_three_way(file_verses, scope)
            merged_verses, conflicts, spans = result.verses, result.conflicts, result.current_spans
            base_spans = spans.filter_rows(~mask_books(spans, self._base_resolver.standalone_books))
        base_verses = _update_base(self.last_ingested_verses, file_verses, base_spans)
        if self.ingested_verses is not None or not base_verses.equals(merged_verses):
            update.add_entry(Kind.AS_INGESTED, base_verses, self.ingested_verses)
        for entry, written_verses, books in self._base_resolver.matches:
            update.add_entry(
                entry.kind,
                _update_base(
                    written_verses, file_verses, spans.filter_rows(mask_books(spans, books))
                ),
                written_verses,
                attributes=entry.attributes,
                name=entry.name,
            )
        if not conflicts.equals(old_conflicts):
            update.add_entry(Kind.CONFLICTS, conflicts, None)
        update.messages[:0] = describe_conflicts(update.name, conflicts)
        return merged_verses, spans if update.is_partial else ALL_KEYS

    def _merge_three_way(self, file_verses: pa.Table, scope: Spans) -> MergeResult:
        """Run `merge_verses` within `scope`, apply the safeguards and record the input's edits."""
        update, stored_verses, resolver = self.update, self.stored_verses, self._base_resolver
        request = MergeRequest(
            file=file_verses,
            catalog=stored_verses,
            base=resolver.build_base(self.last_ingested_verses),
            path_base=resolver.build_base(file_verses.slice(0, 0)),
            scope=extract_spans(stored_verses).filter_rows(
                extract_spans(stored_verses).mask_overlapping(scope)
            ),
            written_files=resolver.find_copied_files(file_verses, self.last_ingested_verses),
            repairs=update.read_table_or_empty(Kind.REPAIRS),
            other_edits=resolver.find_other_edits(update.read_table_or_empty(Kind.FILE_EDITS)),
            conflicts=read_conflicts(update.snapshot, update.name),
            earlier_texts=self._history,
            prefer=update.options.prefer,
        )
        result = merge_verses(request)
        if not update.options.replace:
            safeguards.check_same_translation(
                update.name, stored_verses, file_verses, request.base, request.written_files
            )
            safeguards.check_removals(update.name, stored_verses, file_verses, result.verses)
        if len(result.edits):
            stored_edits = update.read_table_or_empty(Kind.FILE_EDITS)
            file_edits = apply_overlay(stored_edits, resolver.add_path_digests(result.edits))
            update.add_entry(Kind.FILE_EDITS, file_edits, stored_edits)
        if result.outdated_refs:
            update.messages.append(
                f"{update.name}: kept the catalog's text, since the input has a draft or an "
                f"older text, at {format_list(result.outdated_refs, 5)}."
            )
        return result

    @cached_property
    def _base_resolver(self) -> MergeBaseResolver:
        return MergeBaseResolver(self.update.snapshot, self.update.name, self.update.parts)

    @cached_property
    def _history(self) -> dict[tuple[int, str], str]:
        """The origin of each row of the edition's `verse_history`, by key and text."""
        return {
            (row["key"], row["text"]): row["origin"]
            for name, entry in self.update.snapshot.entries[Kind.HISTORY].items()
            if name.partition(",")[0] == self.update.name
            for row in self.update.snapshot.read_table(entry, ["key", "text", "origin"]).to_pylist()
        }


def _update_base(base_verses: pa.Table, file_verses: pa.Table, spans: Spans) -> pa.Table:
    """Replace `spans` of a merge base with `file_verses`.

    A draft that has since been checked keeps its earlier origin here, so that ingesting the same
    file again creates no version.
    """
    verses = replace_spans(base_verses, file_verses, spans)
    for origin in (EDITED, MACHINE):
        if len(drafts := base_verses.filter(pc.equal(base_verses["origin"], origin))):
            verses = replace_origins(verses, mask_shared_rows(verses, drafts), origin)
    return verses
