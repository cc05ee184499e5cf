"""`show` gives the same verses from its scan of all files as from each file, or an error."""

import pytest
from invented import write_tsv

from verseweave import Corpus
from verseweave.catalog import show
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CatalogError
from verseweave.schemas.relations import Kind


def test_scan_equals_reading_each_edition(corpus, monkeypatch):
    corpus.ingest(write_tsv("ddd-bridged.tsv", {"MRK 1:1-2": "a", "MRK 1:3": "b", "MRK 1:4": "c"}))
    corpus = Corpus(corpus.root.rename(corpus.root.with_name("it's [a] catalog")))
    expected_verses = corpus.show("MRK 1:2, MRK 1:3")
    assert (len(expected_verses), expected_verses[0].ref) == (10, "MRK 1:1-2")
    monkeypatch.delattr(show, "_read_rows")
    assert corpus.show("MRK 1:2-3") == expected_verses


def test_valid_parquet_file_with_other_content_is_rejected(corpus):
    entries = Snapshot.open(corpus.root).entries[Kind.EDITION]
    path = corpus.root / entries["aaa-close"].file
    path.write_bytes((corpus.root / entries["bbb-fair"].file).read_bytes())
    with pytest.raises(CatalogError, match="damaged"):
        corpus.show("MRK 1:1")
    path.unlink()
    with pytest.raises(CatalogError, match="Cannot read"):
        corpus.show("MRK 1:1")
