"""A read cache for the server. Data files are immutable, so cached tables never go stale."""

import threading
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from verseweave.catalog import files
from verseweave.catalog.manifest import Entry, decode_entry, read_entries, read_latest_version
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.refs import CHAPTER, FIRST_SEGMENT
from verseweave.schemas.verses import Keys

_MAX_CACHED_FILES = 24


class CatalogCache:
    def __init__(self, root: Path) -> None:
        self.root, self._latest_snapshot, self._lock = root, Snapshot.open(root), threading.Lock()
        self._decode_entry = lru_cache(maxsize=1 << 14)(decode_entry)
        self._find_chapters_cached = lru_cache(maxsize=_MAX_CACHED_FILES)(self._find_chapters)
        self.read_file = lru_cache(maxsize=_MAX_CACHED_FILES)(self._read_uncached)
        self._read_spans = lru_cache(maxsize=_MAX_CACHED_FILES)(
            lambda file: files.extract_spans(self.read_file(file))
        )

    def _read_uncached(self, file: str) -> pa.Table:
        return files.read_parquet(self.root, file).combine_chunks()

    def get_snapshot(self) -> Snapshot:
        """Return the latest version, whoever made it."""
        with self._lock:
            if read_latest_version(self.root) != self._latest_snapshot.version:
                self._latest_snapshot = Snapshot(
                    self.root, *read_entries(self.root, None, self._decode_entry)
                )
            return self._latest_snapshot

    def read_rows(self, entry: Entry, first_key: int, last_key: int) -> pa.Table:
        """Return the verses of an edition, or the hypotheses, that touch a range of keys."""
        tables = [self._slice_file(file, first_key, last_key) for file in entry.files]
        return (
            files.apply_overlay(tables[1], tables[0].drop_columns("base"))
            if entry.base
            else tables[0]
        )

    def list_chapters(self, entry: Entry, origin: str | None = None) -> Keys:
        """Return the key of each chapter's start or, outside Scripture, of each segment."""
        return np.concatenate([self._find_chapters_cached(file, origin) for file in entry.files])

    def _find_chapters(self, file: str, origin: str | None) -> Keys:
        keys = self._read_spans(file).keys
        if origin:
            keys = keys[np.array(self.read_file(file)["origin"]) == origin]
        return np.unique(keys - keys % CHAPTER * (keys < FIRST_SEGMENT))

    def _slice_file(self, file: str, first_key: int, last_key: int) -> pa.Table:
        spans = self._read_spans(file)
        start = spans.last_keys.searchsorted(first_key)
        return self.read_file(file).slice(start, spans.keys.searchsorted(last_key, "right") - start)
