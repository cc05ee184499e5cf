import shutil
import sqlite3
from contextlib import closing

import duckdb
import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.errors import CatalogError, InputError

pytestmark = pytest.mark.client_file


def ingest_revision(corpus):
    verses = generate_edition("tgt") | {"LUK 1:1": "Revised.", "LUK 9:1": "New."}
    del verses["LUK 1:2"]
    return corpus.ingest(write_tsv("tgt-new.tsv", verses))


def test_ingest_is_idempotent(corpus):
    (result,) = corpus.ingest(write_tsv("tgt-new.tsv", generate_edition("tgt")))
    assert result.status == "unchanged"
    assert len(corpus.log()) == 1


def test_diff_lists_changed_verses(corpus):
    assert ingest_revision(corpus)[0].status == "changed"
    assert [
        (difference.ref, difference.change, difference.after) for difference in corpus.diff(1, 2)
    ] == [
        ("LUK 1:1", "changed", "Revised."),
        ("LUK 1:2", "removed", None),
        ("LUK 9:1", "added", "New."),
    ]
    old_verses = Corpus(corpus.root, at=1).show("LUK 1:1", "tgt-new")
    assert old_verses[0].text == generate_edition("tgt")["LUK 1:1"]


def test_revert_commits_copy_of_old_version(corpus):
    ingest_revision(corpus)
    corpus.remove("aaa-close")
    assert corpus.revert(1) == 4
    assert corpus.diff(1, 4) == []


def test_input_change_invalidates_derived_results(corpus):
    corpus.align("aaa-close", "tgt-new")
    old_ranking = corpus.rank("tgt-new", seed="LUK")
    corpus.ingest(write_tsv("aaa-close.tsv", generate_edition("aaa", noise=1)), replace=True)
    assert {(finding.kind, finding.problem) for finding in corpus.verify()} == {
        ("alignment", "stale"),
        ("ranking", "stale"),
    }
    assert corpus.sql("select distinct stale from alignments").to_pylist() == [{"stale": True}]
    assert old_ranking.sources[0].source == "aaa-close"
    assert corpus.rank("tgt-new", seed="LUK").sources[-1].source == "aaa-close"
    corpus.remove(stale=True)
    assert corpus.verify() == []


def test_gc_collects_old_versions_and_preserves_latest(corpus):
    ingest_revision(corpus)
    gc_result = corpus.gc(keep=1)
    assert (gc_result.versions, gc_result.files) == (1, 1)
    assert corpus.verify() == []
    with pytest.raises(InputError, match="removed by `corpus gc`"):
        Corpus(corpus.root, at=1).editions()


def test_reingest_repairs_corrupt_file(empty_corpus):
    path = write_tsv("tgt-new.tsv", generate_edition("tgt"))
    empty_corpus.ingest(path)
    (parquet_path,) = (empty_corpus.root / "data").iterdir()
    parquet_path.write_bytes(parquet_path.read_bytes()[:-9])
    assert [finding.problem for finding in empty_corpus.verify()] == ["damaged"]
    with pytest.raises(CatalogError, match="damaged"):
        empty_corpus.show("MRK 1:1")
    empty_corpus.ingest(path)
    assert empty_corpus.verify() == []


def test_catalog_rejects_newer_format(corpus):
    with closing(sqlite3.connect(corpus.root / "manifest.sqlite")) as database:
        database.execute("pragma user_version = 99")
    with pytest.raises(CatalogError, match="Upgrade"):
        corpus.editions()
    with pytest.raises(CatalogError, match="Upgrade"):
        ingest_revision(corpus)


def test_read_does_not_create_catalog(empty_corpus):
    with pytest.raises(CatalogError, match="no catalog"):
        empty_corpus.editions()
    assert not empty_corpus.root.exists()


def test_duckdb_client_reads_latest_version_without_blocking_writer(corpus):
    with duckdb.connect(corpus.root / "catalog.duckdb", read_only=True) as client:
        assert client.sql("select count(*) from verses").fetchall() == [(800,)]
        ingest_revision(corpus)
    with duckdb.connect(corpus.root / "catalog.duckdb", read_only=True) as client:
        assert client.sql("select edition from verses where ref = 'LUK 9:1'").fetchall() == [
            ("tgt-new",)
        ]


def test_catalog_path_allows_special_characters(corpus, tmp_path):
    moved_corpus = Corpus(shutil.move(corpus.root, tmp_path / "it's a[1] #?=é"))
    assert moved_corpus.sql("select count(*) as n from verses")["n"].to_pylist() == [800]
