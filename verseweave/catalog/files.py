"""The immutable Parquet files, each named after its content."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from verseweave.catalog.checksums import (
    DATA,
    compute_file_name,
    find_file_problem,
    read_verified_content,
)
from verseweave.catalog.manifest import STAGING, Entry
from verseweave.schemas.relations import FILE_COLUMNS, Kind
from verseweave.schemas.verses import Mask, Spans, Verses

ROW_GROUP_SIZE = 4096
# Dictionaries and statistics only slow the writer down on columns that never repeat.
_UNIQUE_COLUMNS = {"text", "ref", "native_ref", "key", "last_key", "source_key", "target_key"}


@dataclass(frozen=True)
class StagedFile:
    """A file that is written to `temporary_path`, and not yet published under the name `file`."""

    temporary_path: Path
    file: str


def create_staging_path(root: Path) -> Path:
    """Create the staging directory if needed, and return a unique path in it."""
    (root / STAGING).mkdir(parents=True, exist_ok=True)
    return root / STAGING / f"{uuid.uuid4().hex}.tmp"


def stage_table(root: Path, table: pa.Table, row_group_size: int = ROW_GROUP_SIZE) -> StagedFile:
    """Write `table` durably under a temporary name."""
    # Dictionary arrays are decoded a row group at a time, or each would store the whole dictionary.
    schema = pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in table.schema
    )
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in _UNIQUE_COLUMNS],
        write_statistics=[name for name in table.column_names if name != "text"],
        column_encoding={
            name: "DELTA_BINARY_PACKED" for name in table.column_names if name.endswith("key")
        },
        store_schema=False,
    ) as writer:
        for offset in range(0, max(len(table), 1), row_group_size):
            writer.write_table(table.slice(offset, row_group_size).cast(schema), row_group_size)
    content, temporary_path = sink.getvalue(), create_staging_path(root)
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        temporary_path.unlink(missing_ok=True)
        raise
    return StagedFile(temporary_path, compute_file_name(content))


def publish_staged_files(root: Path, staged_files: Sequence[StagedFile]) -> None:
    """Move staged files into `data/`. The caller holds the write lock, which excludes `gc`."""
    (root / DATA).mkdir(exist_ok=True)
    for staged_file in staged_files:
        # An intact copy may be open in a reader, and Windows cannot replace an open file.
        if find_file_problem(root, staged_file.file):
            staged_file.temporary_path.replace(root / staged_file.file)
    if os.name == "posix":
        descriptor = os.open(root / DATA, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_parquet(
    root: Path, file: str, columns: Sequence[str] | None = None, filter_spans: Spans | None = None
) -> pa.Table:
    """Read a stored file, and raise `CatalogError` if its checksum does not match its name.

    With `filter_spans`, return only the rows that overlap it. `columns` must then have both keys.
    """
    parquet_file = pq.ParquetFile(pa.BufferReader(read_verified_content(root, file)))
    if filter_spans is None:
        return parquet_file.read(columns, use_threads=False)
    group_indices = np.flatnonzero(
        _get_row_group_spans(parquet_file.metadata).mask_overlapping(filter_spans)
    ).tolist()
    table = parquet_file.read_row_groups(group_indices, columns, use_threads=False)
    return table.filter(extract_spans(table).mask_overlapping(filter_spans))


def read_entry(
    root: Path,
    entry: Entry,
    columns: Sequence[str] | None = None,
    filter_spans: Spans | None = None,
) -> pa.Table:
    """Read an entry's rows as `read_parquet` does, with its overlay of edits applied."""
    assert entry.file, f"{entry.id} has no rows"
    if not entry.base:
        return read_parquet(root, entry.file, columns, filter_spans)
    output_columns = list(columns or FILE_COLUMNS[Kind.EDITION])
    input_columns = list(dict.fromkeys([*output_columns, "key", "last_key"]))
    base = read_parquet(root, entry.base, input_columns, filter_spans)
    table = apply_overlay(base, read_parquet(root, entry.file, input_columns))
    if filter_spans is not None:
        table = table.filter(extract_spans(table).mask_overlapping(filter_spans))
    return table.select(output_columns)


def _get_row_group_spans(metadata: pq.FileMetaData) -> Spans:
    """Return the key range of each row group, from the column statistics."""
    key_column, last_key_column = map(metadata.schema.names.index, ("key", "last_key"))
    row_groups = map(metadata.row_group, range(metadata.num_row_groups if metadata.num_rows else 0))
    key_ranges = [
        (
            row_group.column(key_column).statistics.min,
            row_group.column(last_key_column).statistics.max,
        )
        for row_group in row_groups
    ]
    return Spans(*np.array(key_ranges, np.int64).reshape(-1, 2).T)


def extract_spans(table: pa.Table) -> Spans:
    return Spans(table["key"].to_numpy(), table["last_key"].to_numpy())


def extract_verses(table: pa.Table, text_column: str = "text") -> Verses:
    """Return the verses of `table`, with `text_column` as their text."""
    keys, last_keys = table["key"].to_numpy(), table["last_key"].to_numpy()
    return Verses(keys, last_keys, table["ref"].to_pylist(), table[text_column].to_pylist())


def mask_shared_rows(table: pa.Table, other: pa.Table) -> Mask:
    """Mask the verses of `table` that `other`, sorted by key, has with the same span and text."""
    if not len(other) or not len(table):
        return np.zeros(len(table), bool)
    indices = np.minimum(np.searchsorted(other["key"].to_numpy(), table["key"]), len(other) - 1)
    matches = (
        pc.equal(table[name], other[name].take(indices)).to_numpy()
        for name in ("key", "last_key", "text")
    )
    return np.logical_and.reduce(list(matches))


def apply_overlay(base: pa.Table, edits: pa.Table) -> pa.Table:
    """Return `base` with `edits` replacing the rows that they overlap, sorted by key."""
    retained_rows = base.filter(~extract_spans(base).mask_overlapping(extract_spans(edits)))
    return pa.concat_tables([retained_rows, edits]).sort_by("key")
