import csv
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from invented import write_tsv

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, QueryError

EXPECTED_COLUMNS = {
    "editions": "edition collection language script family genus versification verses licence",
    "verses": "edition language ref native_ref book chapter verse last_verse text origin",
    "alignments": "source target ref source_index target_index source_word target_word probability",
    "rankings": "target seed source method rank score",
    "runs": "run kind target engine state catalog_version settings",
    "hypotheses": "run source ref text confidence",
    "scores": "run source passages metric score signature",
}


@pytest.mark.parametrize("relation", EXPECTED_COLUMNS)
def test_relation_has_expected_columns(corpus, relation):
    assert set(EXPECTED_COLUMNS[relation].split()) <= set(
        corpus.sql(f"from {relation}").column_names
    )


@pytest.mark.parametrize(
    "query",
    [
        "copy (select 1) to '{path}'",
        "from query /* hidden */ ('select 1')",
        "explain analyze copy (select 1) to '{path}'",
        "with c as (copy (select 1) to '{path}') select 1",
        "select 1; copy (select 1) to '{path}'",
        "from query('copy (select 1) to ''{path}''')",
        "export database '{path}'",
        "attach '{path}'",
        "delete from verses",
        "set enable_profiling = 'json'",
    ],
)
def test_sql_rejects_write_statements(corpus, query):
    path = next((corpus.root / "data").iterdir())
    with pytest.raises(QueryError):
        corpus.sql(query.format(path=path))
    assert corpus.verify() == []


@pytest.mark.parametrize(
    "query",
    [
        "select 'copy this' as \"delete\" -- insert",
        "pivot verses on book using count(*) group by edition",
        "describe verses",
        "explain select * from verses",
    ],
)
def test_sql_accepts_read_only_statements(corpus, query):
    assert len(corpus.sql(query))


def test_sql_binds_parameters(corpus):
    table = corpus.sql("select count(*) as n from verses where edition = ?", ["x' or true --"])
    assert table["n"].to_pylist() == [0]


def test_edition_filter_skips_corrupt_unrelated_files(corpus):
    intact_file = Snapshot.open(corpus.root).entries_by_id["edition/aaa-close"].file
    for path in (corpus.root / "data").iterdir():
        if path != corpus.root / intact_file:
            path.write_bytes(b"not Parquet")
    assert len(corpus.sql("select text from verses where edition = 'aaa-close'")) == 200


def test_save_sql_escapes_formulas_only_in_csv(empty_corpus):
    empty_corpus.ingest(write_tsv("eng-x.tsv", {"MRK 1:1": "=1+1 a", "MRK 1:2": '- "Go, now"'}))
    empty_corpus.save_sql("select text from verses order by key", "out.csv")
    with Path("out.csv").open(newline="") as lines:
        assert list(csv.reader(lines)) == [["text"], ["'=1+1 a"], ['\'- "Go, now"']]
    empty_corpus.save_sql("select text from verses order by key", "out.parquet")
    assert pq.read_table("out.parquet")["text"].to_pylist() == ["=1+1 a", '- "Go, now"']


def test_save_sql_rejects_path_inside_catalog(corpus):
    with pytest.raises(InputError, match="inside the catalog"):
        corpus.save_sql("select 1", next((corpus.root / "data").iterdir()))


def test_query_module_imports_no_heavy_library():
    script = "import sys, verseweave.catalog.query; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pyarrow", "sqlmodel"}.intersection(modules)
