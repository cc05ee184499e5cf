"""The span index gives the spans of the editions' own files, whatever has happened to it."""

import pytest
from invented import write_tsv

from verseweave.catalog import span_index
from verseweave.catalog.snapshot import Snapshot
from verseweave.progress import SILENT

IRREGULAR_VERSES = {"MRK 1:1": "a", "MRK 1:2-3": "b", "MRK 1:4": "c", "MRK 1:6": "d"}


@pytest.fixture(autouse=True)
def index_small_catalogs(monkeypatch):
    monkeypatch.setattr(span_index, "MIN_UNINDEXED_EDITIONS", 2)


def list_ranges(spans):
    return list(zip(spans.keys.tolist(), spans.last_keys.tolist(), strict=True))


def read_indexed_ranges(root):
    snapshot = Snapshot.open(root)
    spans_by_edition = span_index.read_spans_by_edition(snapshot, [*snapshot.editions], 1, SILENT)
    return {name: list_ranges(spans) for name, spans in spans_by_edition.items()}


def read_stored_ranges(root):
    snapshot = Snapshot.open(root)
    return {name: list_ranges(snapshot.read_spans(name)) for name in snapshot.editions}


def test_second_read_opens_no_edition(corpus):
    corpus.ingest(write_tsv("ddd-gaps.tsv", IRREGULAR_VERSES))
    expected_ranges = read_stored_ranges(corpus.root)
    assert read_indexed_ranges(corpus.root) == expected_ranges
    (corpus.root / "data").rename(corpus.root / "moved")
    assert read_indexed_ranges(corpus.root) == expected_ranges


def test_changed_edition_is_read_again(corpus):
    old_ranges = read_indexed_ranges(corpus.root)
    corpus.ingest(write_tsv("aaa-close.tsv", {"ROM 1:1": "a"}))
    assert read_indexed_ranges(corpus.root) == read_stored_ranges(corpus.root) != old_ranges


def test_damaged_index_is_rebuilt(corpus):
    expected_ranges = read_indexed_ranges(corpus.root)
    path = corpus.root / span_index.INDEX_FILE
    content = path.read_bytes()
    for offset in range(0, len(content), 97):
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :])
        assert read_indexed_ranges(corpus.root) == expected_ranges
    path.write_bytes(b"")
    assert read_indexed_ranges(corpus.root) == expected_ranges
    assert path.stat().st_size == len(content)


def test_unwritable_index_is_skipped(corpus):
    (corpus.root / span_index.INDEX_FILE).mkdir()
    assert read_indexed_ranges(corpus.root) == read_stored_ranges(corpus.root)
    assert not list((corpus.root / "staging").iterdir())
