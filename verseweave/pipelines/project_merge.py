"""Decide which verses of a project's books a write may replace or fill, and replace them.

This is the reverse of the merge in `ingest.merge`: the catalog's changes since the merge base are
applied to the file, and every change in the file is kept.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa

from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.files import apply_overlay
from verseweave.catalog.merge_bases import find_project_base, find_written_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.pipelines.book_verses import read_book_verses
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.records import VerseChange
from verseweave.schemas.refs import BOOK, CHAPTER, format_ref
from verseweave.schemas.relations import HUMAN, MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import NO_SPANS, Spans
from verseweave.text.normalise import normalise_text
from verseweave.text.placeholders import WORD_CHARACTER
from verseweave.writers.editing import BookEditor
from verseweave.writers.usfm import escape_markup
from verseweave.writers.verses import Verse

ADDED, REFRESHED, ACCEPTED = "added", "refreshed", "accepted"
"""The values of `VerseChange.change`."""

_CONFLICT = "has an unresolved conflict"
_DELETED = "was deleted in the project"
_EDITED = "was edited in the project"
_MARKED_UP = "has a note or markup on words that would change"
_OTHER_BRIDGE = "is bridged differently in the project"
_UNREADABLE = "would not be read back as written"

_Span = tuple[int, int]


class _RowIndex:
    """Looks up the rows of a table that is sorted by key, by English span."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self._keys, self._last_keys = table["key"].to_pylist(), table["last_key"].to_pylist()

    def find_rows(self, span: _Span) -> list[dict]:
        start, stop = bisect_left(self._last_keys, span[0]), bisect_right(self._keys, span[1])
        return self._table.slice(start, max(stop - start, 0)).to_pylist()

    def get_text(self, span: _Span) -> str:
        return escape_markup(" ".join(row["text"] for row in self.find_rows(span)))


@dataclass(frozen=True, kw_only=True)
class _Block:
    """The smallest span that splits no bridge of the file's verses or of the new verses."""

    file_verses: list[Verse]
    new_verses: list[Verse]

    @property
    def english_span(self) -> _Span:
        keys = [key for verse in self.file_verses + self.new_verses for key in verse.english_span]
        return min(keys), max(keys)

    @property
    def ref(self) -> str:
        return format_ref(self.new_verses[0].key, self.new_verses[-1].last_key)

    @property
    def has_draft(self) -> bool:
        return any(verse.origin == MACHINE for verse in self.new_verses)


@dataclass(frozen=True, kw_only=True)
class MergedBook:
    """A book's `text` with `replaced_verses` in it, and the verses that may fill empty ones."""

    text: str
    replaced_verses: list[Verse]
    missing_verses: list[Verse]


class ProjectMerger:
    """Merges verses of `edition` into the books of the project in `directory`.

    `format_text` gives a new text the project's conventions.

    Attributes:
        changes: The verses that were replaced or added, with references in the project's numbering.
        reasons_by_ref: Why each verse that differs from the project's was not written.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        edition: str,
        directory: Path,
        numbering: EditionNumbering,
        format_text: Callable[[str], str],
    ) -> None:
        self.changes: list[VerseChange] = []
        self.reasons_by_ref: dict[str, str] = {}
        self._numbering, self._format_text = numbering, format_text
        base_entry = find_project_base(snapshot, edition, directory)
        self._written_spans = find_written_spans(snapshot, edition, directory)
        self._has_project_base = base_entry is not None
        self._project_base = _RowIndex(
            snapshot.read_table(base_entry)
            if base_entry
            else get_arrow_schema(Kind.MERGE_BASE).empty_table()
        )
        self._base = _RowIndex(read_project_base(snapshot, edition, directory))
        self._catalog, self._conflicts, self._repairs = (
            _RowIndex(snapshot.read_table(entry) if entry else get_arrow_schema(kind).empty_table())
            for kind in (Kind.EDITION, Kind.CONFLICTS, Kind.REPAIRS)
            for entry in [snapshot.entries[kind].get(edition)]
        )
        self._logged_drafts = {
            (row["key"], normalise_text(row["text"])): row["last_key"]
            for name, entry in snapshot.entries[Kind.WRITTEN].items()
            if name.partition(",")[0] == edition
            for row in snapshot.read_table(entry).to_pylist()
        }

    def merge_book(self, text: str, verses: Sequence[Verse]) -> MergedBook:
        """Replace the untouched drafts and the outdated verses of the USFM `text` by `verses`."""
        book_key = verses[0].key // BOOK * BOOK
        file_verses = self._read_verses(text, book_key)
        chapters_with_text = {verse.key // CHAPTER for verse in file_verses}
        # A directory with neither a merge base nor a draft is no moved project: it got no drafts.
        has_received_drafts = self._has_project_base or any(map(self._is_logged_draft, file_verses))
        written_spans = self._written_spans if has_received_drafts else NO_SPANS
        outdated_blocks, missing_verses = [], []
        for block in _group_verses(file_verses, verses):
            if _join_texts(block.file_verses) == _join_texts(block.new_verses):
                continue
            if reason := self._find_obstacle(block, chapters_with_text, written_spans):
                self.reasons_by_ref[block.ref] = reason
            elif block.file_verses:
                outdated_blocks.append(block)
            else:
                missing_verses += block.new_verses
        text, replaced_verses = self._replace_blocks(text, book_key, file_verses, outdated_blocks)
        return MergedBook(text=text, replaced_verses=replaced_verses, missing_verses=missing_verses)

    def record_insertions(
        self, missing_verses: Sequence[Verse], inserted_verses: Sequence[Verse]
    ) -> None:
        """Add `inserted_verses` to `changes`, and the other `missing_verses` to the reasons."""
        self.changes += [
            VerseChange(verse.ref, ADDED if verse.origin == MACHINE else ACCEPTED, None, verse.text)
            for verse in inserted_verses
        ]
        inserted_keys = _collect_keys(inserted_verses)
        self.reasons_by_ref |= {
            verse.ref: "has no verse number of its own in the project"
            for verse in missing_verses
            if verse.key not in inserted_keys
        }

    def _read_verses(self, text: str, book_key: int) -> list[Verse]:
        """Return the verses of `text`, joined as ingest joins those that share an English key."""
        spans, texts = read_book_verses(text, book_key)
        columns = (spans.keys, spans.last_keys, *self._numbering.to_english(spans))
        verses: list[Verse] = []
        for verse_text, key, last_key, english_key, english_last_key in zip(
            texts, *(column.tolist() for column in columns), strict=True
        ):
            if not WORD_CHARACTER.search(verse_text):
                continue  # a placeholder
            span = english_key, english_last_key
            verse = Verse(key, last_key, span, "", verse_text, HUMAN, None)
            previous_span = verses[-1].english_span if verses else (-1, -1)
            is_joined = previous_span[0] <= english_key <= previous_span[1]
            verses.append(verses.pop().merge_with(verse) if is_joined else verse)
        return verses

    def _find_obstacle(
        self, block: _Block, chapters_with_text: set[int], written_spans: Spans
    ) -> str | None:
        """Return why the new verses of `block` may not be written, or None if they may."""
        span, new_text = block.english_span, _join_texts(block.new_verses)
        if self._conflicts.find_rows(span):
            return _CONFLICT
        # The project once had this text, so a person has since changed or removed it.
        was_delivered = not block.has_draft and self._project_base.get_text(span) == new_text
        if not block.file_verses:
            was_written = Spans(*np.array([span]).T).mask_overlapping(written_spans)[0]
            is_deleted = was_delivered or (block.has_draft and was_written)
            has_chapter_text = block.new_verses[0].key // CHAPTER in chapters_with_text
            return _DELETED if is_deleted and has_chapter_text else None
        # A bridged draft may have been written after the first of its verse numbers.
        is_logged_bridge = self._logged_drafts.get((span[0], block.file_verses[0].text)) == span[1]
        has_same_keys = _collect_keys(block.file_verses) == _collect_keys(block.new_verses)
        if not (has_same_keys or (is_logged_bridge and block.has_draft)):
            return _OTHER_BRIDGE
        if was_delivered or self._repairs.get_text(span) == new_text:
            return _EDITED
        if all(map(self._is_untouched_draft, block.file_verses)):
            return None
        is_accepted = all(verse.origin == POST_EDITED for verse in block.new_verses)
        is_unchanged = self._base.get_text(span) == _join_texts(block.file_verses)
        return None if is_accepted and is_unchanged else _EDITED

    def _is_logged_draft(self, file_verse: Verse) -> bool:
        return (file_verse.english_span[0], file_verse.text) in self._logged_drafts

    def _is_untouched_draft(self, file_verse: Verse) -> bool:
        """Tell whether `file_verse` is a logged draft that no person has accepted as it is."""
        return self._is_logged_draft(file_verse) and not any(
            row["origin"] != MACHINE and escape_markup(row["text"]) == file_verse.text
            for row in self._catalog.find_rows(file_verse.english_span)
        )

    def _replace_blocks(
        self, text: str, book_key: int, file_verses: Sequence[Verse], blocks: Sequence[_Block]
    ) -> tuple[str, list[Verse]]:
        """Return `text` with `blocks` replaced, and their verses as ingest will read them.

        The result is parsed again. A block that does not have its new text is left as it was, and
        so are all blocks if any other verse differs.
        """
        if not blocks:
            return text, []
        editor = BookEditor(text, book_key)
        blocks = [block for block in blocks if self._edit_block(editor, block)]
        edited_text = editor.get_text()
        edited_verses = {verse.key: verse for verse in self._read_verses(edited_text, book_key)}
        results = [
            [edited_verses[verse.key] for verse in block.file_verses if verse.key in edited_verses]
            for block in blocks
        ]
        edited_keys = {verse.key for block in blocks for verse in block.file_verses}
        valid_blocks = [
            block
            for block, result in zip(blocks, results, strict=True)
            if len(result) == len(block.file_verses)
            and _join_texts(result) == _join_texts(block.new_verses)
        ]
        if len(valid_blocks) == len(blocks) and not all(
            verse.key in edited_keys or edited_verses.get(verse.key) == verse
            for verse in file_verses
        ):
            valid_blocks = []
        if len(valid_blocks) < len(blocks):
            invalid_refs = {block.ref for block in blocks} - {block.ref for block in valid_blocks}
            self.reasons_by_ref |= dict.fromkeys(sorted(invalid_refs), _UNREADABLE)
            return self._replace_blocks(text, book_key, file_verses, valid_blocks)
        self.changes += [
            VerseChange(
                block.ref,
                REFRESHED if block.has_draft else ACCEPTED,
                _join_texts(block.file_verses),
                _join_texts(block.new_verses),
            )
            for block in blocks
        ]
        return edited_text, [
            replace(verse, origin=MACHINE if block.has_draft else block.new_verses[0].origin)
            for block, result in zip(blocks, results, strict=True)
            for verse in (
                result if len(result) > 1 else [reduce(Verse.merge_with, block.new_verses)]
            )
        ]

    def _edit_block(self, editor: BookEditor, block: _Block) -> bool:
        keys = sorted(_collect_keys(block.file_verses))
        new_text = self._format_text(" ".join(verse.text for verse in block.new_verses))
        if not block.has_draft:
            editor.replace_verses(keys, new_text)
        elif not editor.replace_draft(keys, new_text):
            self.reasons_by_ref[block.ref] = _MARKED_UP
            return False
        return True


def read_project_base(snapshot: Snapshot, edition: str, directory: Path) -> pa.Table:
    """Return the verses of the project in `directory` when the catalog last read or wrote it."""
    entry = snapshot.entries[Kind.AS_INGESTED].get(edition) or snapshot.get_entry(
        Kind.EDITION, edition
    )
    base = snapshot.read_table(entry, get_arrow_schema(Kind.MERGE_BASE).names)
    project_entry = find_project_base(snapshot, edition, directory)
    return apply_overlay(base, snapshot.read_table(project_entry)) if project_entry else base


def _join_texts(verses: Sequence[Verse]) -> str:
    return normalise_text(" ".join(verse.text for verse in verses))


def _collect_keys(verses: Sequence[Verse]) -> set[int]:
    return {key for verse in verses for key in range(verse.key, verse.last_key + 1)}


def _group_verses(file_verses: Sequence[Verse], new_verses: Sequence[Verse]) -> Iterator[_Block]:
    """Yield the blocks that have any of `new_verses`."""
    ranges = np.array([(verse.key, verse.last_key) for verse in [*file_verses, *new_verses]])
    last_keys = Spans.merge_ranges(*ranges.T).last_keys.tolist()
    blocks = [_Block(file_verses=[], new_verses=[]) for _ in last_keys]
    for verse in file_verses:
        blocks[bisect_left(last_keys, verse.key)].file_verses.append(verse)
    for verse in new_verses:
        blocks[bisect_left(last_keys, verse.key)].new_verses.append(verse)
    return (block for block in blocks if block.new_verses)
