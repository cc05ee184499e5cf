"""Find an input's merge base, and the stored verses that the input replaces."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog.files import apply_overlay, extract_spans, mask_shared_rows
from verseweave.catalog.manifest import Entry
from verseweave.catalog.merge_bases import find_merge_base, hash_path
from verseweave.catalog.snapshot import Snapshot
from verseweave.ingest.assemble import EditionPart
from verseweave.schemas.refs import CHAPTER, FIRST_SEGMENT, get_document_ids
from verseweave.schemas.relations import FILE_COLUMNS, Kind
from verseweave.schemas.verses import Mask, Spans


def mask_books(table: pa.Table | Spans, books: Sequence[int]) -> Mask:
    """Return a mask of the rows in `books`, which are numbered as in a verse key."""
    keys = table.keys if isinstance(table, Spans) else table["key"].to_numpy()
    return np.isin(get_document_ids(keys), books)


def find_scope(stored_verses: pa.Table, file_verses: pa.Table) -> Spans:
    """Return the spans of `stored_verses` in the chapters that `file_verses` contains."""
    stored_keys, file_keys = stored_verses["key"].to_numpy(), file_verses["key"].to_numpy()
    if file_keys[0] >= FIRST_SEGMENT:
        return extract_spans(stored_verses).filter_rows(
            mask_books(stored_verses, np.unique(get_document_ids(file_keys)).tolist())
        )
    # Compare native chapters: Original JON 2 contains English JON 1:17, but does not replace JON 1.
    stored_chapters, file_chapters = (
        pc.list_element(pc.split_pattern(table["native_ref"], ":", max_splits=1), 0)
        for table in (stored_verses, file_verses)
    )
    is_in_chapter = pc.is_in(stored_chapters, pc.unique(file_chapters)).to_numpy()
    # If the two versifications differ, equal chapter numbers can denote different passages.
    is_same_passage = np.isin(stored_keys // CHAPTER, file_keys // CHAPTER)
    is_same_passage |= pc.is_in(
        stored_verses["text"], file_verses["text"].combine_chunks()
    ).to_numpy()
    return extract_spans(stored_verses).filter_rows(is_in_chapter & is_same_passage)


class MergeBaseResolver:
    """Matches an input's files, by path, with the files that verseweave wrote for the edition."""

    def __init__(self, snapshot: Snapshot, edition: str, parts: Sequence[EditionPart]) -> None:
        self._snapshot, self._edition, self._parts = snapshot, edition, parts
        names_by_book: dict[int, set[str | None]] = defaultdict(set)
        for part in parts if snapshot.entries[Kind.MERGE_BASE] else ():
            entry = find_merge_base(snapshot, edition, Path(part.raw_edition.path))
            for book in np.unique(get_document_ids(part.rows.keys)).tolist():
                names_by_book[book].add(entry.name if entry else None)
        books_by_name = defaultdict(list)
        for book, names in names_by_book.items():
            if len(names) == 1 and (name := names.pop()):
                books_by_name[name].append(book)
        entries = snapshot.entries[Kind.MERGE_BASE]
        self.matches: list[tuple[Entry, pa.Table, list[int]]] = [
            (entries[name], snapshot.read_table(entries[name]), books)
            for name, books in books_by_name.items()
        ]
        """For each matched file: its entry, its rows as written, and the input's books in it."""

    @property
    def standalone_books(self) -> list[int]:
        """The input's books that come from a written file outside a Paratext project."""
        return [
            book
            for entry, _, books in self.matches
            if not entry.attributes["is_project"]
            for book in books
        ]

    def build_base(self, ingested_verses: pa.Table) -> pa.Table:
        """Return the merge base: written rows for matched books, or else `ingested_verses`."""
        base = ingested_verses.select(list(FILE_COLUMNS[Kind.MERGE_BASE]))
        base = base.filter(~mask_books(base, self.standalone_books))
        for _, table, books in self.matches:
            base = apply_overlay(base, table.filter(mask_books(table, books)))
        return base

    def find_other_edits(self, file_edits: pa.Table) -> pa.Table:
        """Return the `file_edits` that neither came from the input nor were written to it."""
        digests = [
            hash_path(Path(part.raw_edition.path)) for part in self._parts if len(file_edits)
        ]
        is_in_input = np.isin(np.array(file_edits["path_digest"]), digests)
        for _, table, _ in self.matches:
            is_in_input |= mask_shared_rows(file_edits, table)
        return file_edits.filter(~is_in_input)

    def add_path_digests(self, edits: pa.Table) -> pa.Table:
        """Return the input's `edits` as `Kind.FILE_EDITS` rows, with one path per book."""
        digests_by_book: dict[int, str] = {}
        for part in self._parts:
            books = np.unique(get_document_ids(part.rows.keys)).tolist()
            digests_by_book |= dict.fromkeys(books, hash_path(Path(part.raw_edition.path)))
        digests = [
            digests_by_book.get(book, "")
            for book in get_document_ids(extract_spans(edits).keys).tolist()
        ]
        edits = edits.append_column("path_digest", pa.array(digests, pa.string()))
        return edits.select(list(FILE_COLUMNS[Kind.FILE_EDITS]))

    def find_copied_files(self, file_verses: pa.Table, ingested_verses: pa.Table) -> list[pa.Table]:
        """Return the written books that share with `file_verses` a row not in `ingested_verses`."""
        matched_books = [book for _, _, books in self.matches for book in books]
        new_rows = file_verses.filter(
            ~mask_shared_rows(file_verses, ingested_verses)
            & ~mask_books(file_verses, matched_books)
        )
        copied_tables = []
        for name, entry in self._snapshot.entries[Kind.MERGE_BASE].items():
            if len(new_rows) and name.partition(",")[0] == self._edition:
                table = self._snapshot.read_table(entry)
                keys = new_rows["key"].to_numpy()[mask_shared_rows(new_rows, table)]
                if len(keys):
                    copied_tables.append(
                        table.filter(mask_books(table, get_document_ids(keys).tolist()))
                    )
        return copied_tables
