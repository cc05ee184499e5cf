"""`spans.npz`: the verse spans of many editions, so that choosing sources opens one file.

The index is derived, and safe to delete. Its keys are the content-addressed names of the editions'
files, so an item is never stale, and the zip format's checksums detect a damaged index.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from verseweave.catalog.files import create_staging_path
from verseweave.catalog.snapshot import Snapshot
from verseweave.progress import Progress
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Keys, Spans
from verseweave.workers import Workers, map_parallel

INDEX_FILE = "spans.npz"
# Reading fewer editions than this from their own files takes less time than writing the index.
MIN_UNINDEXED_EDITIONS = 50


def read_spans_by_edition(
    snapshot: Snapshot, editions: Sequence[str], workers: Workers, progress: Progress
) -> dict[str, Spans]:
    """Return `Snapshot.read_spans` of each of `editions`, from the index where it has them."""
    index_keys = {
        name: " ".join(entry.files) for name, entry in snapshot.entries[Kind.EDITION].items()
    }
    index = _read_index(snapshot.root) if len(editions) >= MIN_UNINDEXED_EDITIONS else {}
    spans_by_edition = {
        name: _decode_runs(index[index_keys[name]])
        for name in editions
        if index_keys.get(name) in index
    }
    unindexed_editions = [name for name in editions if name not in spans_by_edition]
    results = map_parallel(snapshot.read_spans, unindexed_editions, workers)
    tracked_results = progress.track(results, "Reading editions", len(unindexed_editions))
    spans_by_edition.update(zip(unindexed_editions, tracked_results, strict=True))
    if len(unindexed_editions) >= MIN_UNINDEXED_EDITIONS:
        index |= {
            index_keys[name]: _encode_runs(spans_by_edition[name]) for name in unindexed_editions
        }
        _write_index(
            snapshot.root, {key: index[key] for key in index_keys.values() if key in index}
        )
    return {name: spans_by_edition[name] for name in editions}


def _encode_runs(spans: Spans) -> Keys:
    """Return rows of (first key, span count, last key - key), for runs of consecutive keys."""
    widths = spans.last_keys - spans.keys
    is_start = np.ones(len(spans), bool)
    is_start[1:] = (np.diff(spans.keys) != 1) | (np.diff(widths) != 0)
    starts = np.flatnonzero(is_start)
    return np.column_stack([spans.keys[starts], np.diff(starts, append=len(spans)), widths[starts]])


def _decode_runs(runs: Keys) -> Spans:
    first_keys, span_counts, widths = runs.T
    keys = np.repeat(first_keys - (np.cumsum(span_counts) - span_counts), span_counts)
    keys += np.arange(len(keys))
    return Spans(keys, keys + np.repeat(widths, span_counts) if widths.any() else keys)


def _read_index(root: Path) -> dict[str, Keys]:
    """Return the runs by index key. A missing or damaged index counts as empty."""
    try:
        with (root / INDEX_FILE).open("rb") as file, np.load(file) as arrays:
            runs = np.split(arrays["runs"], np.cumsum(arrays["run_counts"])[:-1])
            return dict(zip(arrays["keys"].tolist(), runs, strict=True))
    except Exception:  # NumPy and zipfile have no common error class for a damaged file.
        return {}


def _write_index(root: Path, index: Mapping[str, Keys]) -> None:
    """Replace the index atomically, unless the catalog is read-only."""
    with suppress(OSError):
        temporary_path = create_staging_path(root)
        try:
            with temporary_path.open("wb") as file:
                np.savez(
                    file,
                    keys=list(index),
                    run_counts=list(map(len, index.values())),
                    runs=np.concatenate(list(index.values())),
                )
            temporary_path.replace(root / INDEX_FILE)
        finally:
            temporary_path.unlink(missing_ok=True)
