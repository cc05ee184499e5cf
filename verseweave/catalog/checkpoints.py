"""Staged entries that outlive their process, so that a killed command resumes where it stopped.

A checkpoint is two files in `staging/`: the entry's Parquet file, and its manifest row in JSON,
named by a signature of its inputs. `corpus gc` deletes both after a day.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from verseweave.catalog import files
from verseweave.catalog.manifest import STAGING, Entry, build_write_error
from verseweave.errors import CatalogError
from verseweave.schemas.relations import Kind


def compute_signature(*inputs: object) -> str:
    """Return a hash of `inputs`, which must be serialisable as JSON."""
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:32]


def get_staged_file(root: Path, entry: Entry) -> files.StagedFile:
    """Return the location of a checkpoint's file until it is committed."""
    assert entry.file, f"{entry.id} has no rows"
    return files.StagedFile(root / STAGING / f"{Path(entry.file).stem}.tmp", entry.file)


def save_checkpoint(root: Path, entry: Entry, table: pa.Table, row_group_size: int) -> Entry:
    """Write `table`, and return `entry` with its file. `entry` needs the attribute `signature`."""
    try:
        staged_file = files.stage_table(root, table, row_group_size)
        entry = replace(entry, file=staged_file.file, row_count=len(table))
        staged_file.temporary_path.replace(get_staged_file(root, entry).temporary_path)
        _get_record_path(root, entry.attributes["signature"]).write_text(json.dumps(asdict(entry)))
    except OSError as error:
        raise build_write_error(root, error) from error
    return entry


def load_checkpoint(root: Path, signature: str) -> Entry | None:
    """Return the entry saved under `signature`, or None if it is missing or incomplete."""
    with suppress(OSError, ValueError, CatalogError):
        fields = json.loads(_get_record_path(root, signature).read_text())
        entry = Entry(**fields | {"kind": Kind(fields["kind"])})
        if files.compute_file_name(_read_content(root, entry)) == entry.file:
            return entry
    return None


def delete_checkpoints(root: Path, entries: Iterable[Entry]) -> None:
    """Delete the checkpoints of committed `entries`."""
    for entry in entries:
        _get_record_path(root, entry.attributes["signature"]).unlink(missing_ok=True)
        get_staged_file(root, entry).temporary_path.unlink(missing_ok=True)


def read_encoded_columns(root: Path, entry: Entry, columns: Sequence[str]) -> pa.Table:
    """Read `columns` of a checkpoint or a committed entry, with strings dictionary-encoded."""
    content = pa.BufferReader(_read_content(root, entry))
    return pq.ParquetFile(content, read_dictionary=columns).read(columns, use_threads=False)


def _read_content(root: Path, entry: Entry) -> bytes:
    staged_file = get_staged_file(root, entry)
    try:
        return staged_file.temporary_path.read_bytes()
    except FileNotFoundError:
        return files.read_verified_content(root, staged_file.file)


def _get_record_path(root: Path, signature: str) -> Path:
    return root / STAGING / f"{signature}.tmp.json"
