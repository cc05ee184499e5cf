"""The three-way merge of an input's verses with the catalog's, against their common base."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa

from verseweave.catalog.files import extract_spans, mask_shared_rows
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.relations import EDITED, MACHINE, Kind
from verseweave.schemas.verses import Spans

PREFER_FILE, PREFER_CATALOG = "file", "catalog"

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class MergeRequest:
    """The sides of a merge. Each table is sorted by key."""

    file: pa.Table
    catalog: pa.Table
    base: pa.Table
    """The input's verses when the catalog last read or wrote it."""
    path_base: pa.Table
    """The rows of `base` that were written to, or read from, the input's own path."""
    scope: Spans
    """The catalog's verses that the input replaces: those of the chapters that it has."""
    written_files: Sequence[pa.Table]
    """Files that verseweave wrote, of which the input may be a copy."""
    repairs: pa.Table
    other_edits: pa.Table
    """Edits ingested from other files, which the input may never have contained."""
    conflicts: pa.Table
    earlier_texts: Collection[tuple[int, str]]
    """The key and text of each row of `verse_history`."""
    prefer: str | None


@dataclass(frozen=True, kw_only=True)
class MergeResult:
    verses: pa.Table
    conflicts: pa.Table
    current_spans: Spans
    """The spans in which the input is up to date, and so is the base of the next merge."""
    edits: pa.Table
    """The input's edits of the catalog's human text, whether they were applied or rejected."""
    outdated_refs: list[str]
    """The input's verses that are older than the catalog's human text."""


class _Outcome(Enum):
    TAKE_FILE = auto()
    KEEP_CATALOG = auto()
    REJECT_EDIT = auto()
    OUTDATED = auto()
    NEW_CONFLICT = auto()
    OPEN_CONFLICT = auto()


@dataclass(frozen=True)
class _MergeSide:
    """One table's rows within a block: the smallest span that splits no side's bridge."""

    rows: Sequence[Row]

    @property
    def content(self) -> list[tuple[int, int, str]]:
        return [(row["key"], row["last_key"], row["text"]) for row in self.rows]

    @property
    def text(self) -> str | None:
        return " ".join(row["text"] for row in self.rows) or None

    @property
    def is_human(self) -> bool:
        return any(row["origin"] != MACHINE for row in self.rows)


@dataclass(frozen=True, kw_only=True)
class _Block:
    """The rows that each table of a `MergeRequest` has in one block."""

    file: _MergeSide
    catalog: _MergeSide
    base: _MergeSide
    path_base: _MergeSide
    repair: _MergeSide
    other_edit: _MergeSide
    conflict: _MergeSide
    written_files: Sequence[_MergeSide]


class _BlockPartition:
    """The spans of the blocks in scope, and of those that differ or have an open conflict."""

    def __init__(self, request: MergeRequest) -> None:
        file, catalog = request.file, request.catalog
        tables = [file, catalog, request.base, request.conflicts, *request.written_files]
        blocks = Spans.union(map(extract_spans, tables))
        self.scope_spans = blocks.filter_rows(
            blocks.mask_overlapping(Spans.union([request.scope, extract_spans(file)]))
        )
        differences = [
            extract_spans(file).filter_rows(~mask_shared_rows(file, catalog)),
            extract_spans(catalog).filter_rows(~mask_shared_rows(catalog, file)),
            extract_spans(request.conflicts),
        ]
        self.differing_spans = self.scope_spans.filter_rows(
            self.scope_spans.mask_overlapping(Spans.union(differences))
        )

    def split_table(self, table: pa.Table) -> list[_MergeSide]:
        """Return the table's rows in each differing_spans block."""
        table = table.filter(extract_spans(table).mask_overlapping(self.differing_spans))
        block_indices = self.differing_spans.find_overlap_bounds(extract_spans(table))[0].tolist()
        rows_by_block = defaultdict(list)
        for block_index, row in zip(block_indices, table.to_pylist(), strict=True):
            rows_by_block[block_index].append(row)
        return [_MergeSide(rows_by_block[index]) for index in range(len(self.differing_spans))]

    def split_request(self, request: MergeRequest) -> list[_Block]:
        """Return the rows of all the tables of `request`, for each differing_spans block."""
        return [
            _Block(
                file=file,
                catalog=catalog,
                base=base,
                path_base=path_base,
                repair=repair,
                other_edit=other_edit,
                conflict=conflict,
                written_files=written_files,
            )
            for file, catalog, base, path_base, repair, other_edit, conflict, *written_files in zip(
                self.split_table(request.file),
                self.split_table(request.catalog),
                self.split_table(request.base),
                self.split_table(request.path_base),
                self.split_table(request.repairs),
                self.split_table(request.other_edits),
                self.split_table(request.conflicts),
                *map(self.split_table, request.written_files),
                strict=True,
            )
        ]


def merge_verses(request: MergeRequest) -> MergeResult:
    """Apply the file's changes since the base, and keep the catalog's."""
    partition = _BlockPartition(request)
    blocks = partition.split_request(request)
    outcomes = [_merge_block(request, block) for block in blocks]

    def select_blocks(*selected_outcomes: _Outcome) -> Spans:
        return partition.differing_spans.filter_rows(
            np.array([outcome in selected_outcomes for outcome in outcomes], bool)
        )

    def exclude_blocks(*excluded_outcomes: _Outcome) -> Spans:
        return partition.scope_spans.filter_rows(
            ~partition.scope_spans.mask_overlapping(select_blocks(*excluded_outcomes))
        )

    file_spans = exclude_blocks(*(set(_Outcome) - {_Outcome.TAKE_FILE}))
    resolved_spans = exclude_blocks(_Outcome.OPEN_CONFLICT)
    new_conflicts = [
        _build_conflict(block.file, block.catalog)
        for block, outcome in zip(blocks, outcomes, strict=True)
        if outcome == _Outcome.NEW_CONFLICT
    ]
    conflicts = pa.Table.from_pylist(new_conflicts, get_arrow_schema(Kind.CONFLICTS))
    is_edit = [
        outcome in (_Outcome.TAKE_FILE, _Outcome.REJECT_EDIT)
        and block.catalog.is_human
        and block.file.content != block.catalog.content
        for block, outcome in zip(blocks, outcomes, strict=True)
    ]
    edited_spans = partition.differing_spans.filter_rows(np.array(is_edit, bool))
    is_outdated = extract_spans(request.file).mask_overlapping(select_blocks(_Outcome.OUTDATED))
    return MergeResult(
        verses=replace_spans(request.catalog, request.file, file_spans),
        conflicts=replace_spans(request.conflicts, conflicts, resolved_spans),
        current_spans=exclude_blocks(_Outcome.OUTDATED, _Outcome.OPEN_CONFLICT),
        edits=request.file.filter(extract_spans(request.file).mask_overlapping(edited_spans)),
        outdated_refs=request.file["ref"].filter(is_outdated).to_pylist(),
    )


def _merge_block(request: MergeRequest, block: _Block) -> _Outcome:
    file, catalog, base = block.file, block.catalog, block.base
    if block.conflict.rows:
        return _merge_open_conflict(request, block)
    if file.content == base.content and (catalog.is_human or not file.rows):
        return _Outcome.KEEP_CATALOG
    if not catalog.is_human:
        return _Outcome.TAKE_FILE
    if file.rows and not file.is_human:
        # A draft in the file that had the unchecked edit is an undo, and elsewhere an old copy.
        is_undo = catalog.content == block.path_base.content and all(
            row["origin"] == EDITED for row in catalog.rows
        )
        return _Outcome.TAKE_FILE if is_undo else _Outcome.OUTDATED
    if catalog.content == block.other_edit.content and _is_earlier_text(request, file):
        # An outdated copy and a deliberate undo have the same text, so a person must decide.
        return _apply_preference(request)
    if catalog.content in (base.content, block.repair.content):
        return _Outcome.TAKE_FILE
    written_contents = [side.content for side in block.written_files if side.rows]
    if file.content in written_contents:
        return _Outcome.OUTDATED
    return _Outcome.TAKE_FILE if catalog.content in written_contents else _apply_preference(request)


def _apply_preference(request: MergeRequest) -> _Outcome:
    if request.prefer == PREFER_FILE:
        return _Outcome.TAKE_FILE
    return _Outcome.REJECT_EDIT if request.prefer == PREFER_CATALOG else _Outcome.NEW_CONFLICT


def _is_earlier_text(request: MergeRequest, file: _MergeSide) -> bool:
    """Return whether `file` has rows, and all of them are in `verse_history`."""
    texts = [(row["key"], row["text"]) for row in file.rows]
    return bool(texts) and all(text in request.earlier_texts for text in texts)


def _merge_open_conflict(request: MergeRequest, block: _Block) -> _Outcome:
    """Resolve a conflict by `request.prefer` or a new edit, but not by an old copy of the file."""
    if request.prefer == PREFER_CATALOG:
        return _Outcome.REJECT_EDIT
    if request.prefer == PREFER_FILE and block.file.text == block.conflict.rows[0]["file_text"]:
        return _Outcome.TAKE_FILE
    is_new_text = block.file.is_human and not _is_earlier_text(request, block.file)
    is_edit = block.file.content != block.base.content and (
        is_new_text or block.file.content == block.catalog.content
    )
    return _Outcome.TAKE_FILE if is_edit else _Outcome.OPEN_CONFLICT


def _build_conflict(file: _MergeSide, catalog: _MergeSide) -> Row:
    rows = [*file.rows, *catalog.rows]
    return min(rows, key=lambda row: row["key"]) | {
        "last_key": max(row["last_key"] for row in rows),
        "catalog_text": catalog.text,
        "file_text": file.text,
        "file_origin": file.rows[0]["origin"] if file.rows else None,
    }


def replace_spans(old_table: pa.Table, new_table: pa.Table, spans: Spans) -> pa.Table:
    """Return the rows of `new_table` that overlap `spans`, and those of `old_table` that do not."""
    retained_rows = old_table.filter(~extract_spans(old_table).mask_overlapping(spans))
    replacement_rows = new_table.filter(extract_spans(new_table).mask_overlapping(spans)).select(
        old_table.column_names
    )
    return pa.concat_tables([retained_rows, replacement_rows]).sort_by("key")
