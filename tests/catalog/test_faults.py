"""Every failure leaves a complete version, and gives a clear message."""

import os
import shutil
import subprocess
import sys
from itertools import product

import duckdb
import pytest
from concurrent_writers import kill_writers
from fuzzing import PARSERS, fuzz_parser, is_crash
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.catalog.change import Change
from verseweave.errors import CatalogError, CorpusError
from verseweave.schemas.relations import Kind

pytestmark = pytest.mark.client_file


def test_acknowledged_commits_survive_killed_writers(corpus):
    assert kill_writers(corpus, writer_count=4, kill_count=2) >= 8


@pytest.mark.parametrize("max_bytes", [1000, 20_000])
def test_full_disk_preserves_latest_version(corpus, max_bytes):
    """No file may grow past `max_bytes`, which stops a Parquet file, or else the manifest."""
    resource = pytest.importorskip("resource")
    files = [write_tsv(f"new-{index}.tsv", generate_edition("new")) for index in range(100)]
    result = subprocess.run(
        [sys.executable, "-m", "verseweave", "ingest", *files],
        # Python would write truncated bytecode, here and in the workers.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "It stays as it was" in result.stderr
    assert (len(corpus.editions()), corpus.verify()) == (4, [])
    assert corpus.ingest(files[0])[0].status == "added"


def test_concurrent_gc_fails_reader_and_preserves_staged_files(corpus):
    old_snapshot = corpus._open_snapshot()
    table = old_snapshot.read_table(old_snapshot.get_entry(Kind.EDITION, "aaa-close"))
    attributes = old_snapshot.get_entry(Kind.EDITION, "aaa-close").attributes
    corpus.remove("aaa-close")
    with Change(corpus._open_snapshot()) as change:
        change.put_entry(change.prepare_entry(Kind.EDITION, "aaa-close", table, attributes))
        corpus.gc(keep=1)
        with pytest.raises(CatalogError, match="If `corpus gc` ran meanwhile"):
            old_snapshot.read_verses("aaa-close")
        change.commit("Put it back")
    assert len(corpus.show("all", "aaa-close")) == 200


@pytest.mark.parametrize(
    "damage_file", [lambda path: path.unlink(), lambda path: path.write_bytes(b"x")]
)
def test_missing_or_corrupt_file_affects_only_its_edition(corpus, damage_file):
    corpus.accept("aaa-close", "MRK 1:1", "Ka.")
    damage_file(corpus.root / corpus._open_snapshot().get_entry(Kind.EDITION, "aaa-close").base)
    for read_catalog in [lambda: corpus.show("all"), lambda: corpus.sql("select text from verses")]:
        with pytest.raises(CorpusError, match="corpus verify"):
            read_catalog()
    assert "aaa-close" in [finding.name for finding in corpus.verify()]
    assert len(corpus.sql("from verses where edition = 'bbb-fair'")) == 200


def test_edition_filter_skips_other_edition_files(corpus):
    corpus.build_lexicon()
    snapshot, forms = corpus._open_snapshot(), corpus.list_lexicon(edition="ccc-loose")
    for name, kind in product(("aaa-close", "bbb-fair", "tgt-new"), (Kind.EDITION, Kind.FORMS)):
        (corpus.root / snapshot.get_entry(kind, name).file).unlink()
    assert corpus.list_lexicon(edition="ccc-loose") == forms
    assert (
        len(corpus.sql("from lexicon where edition = 'ccc-loose' and not stale")) == len(forms) > 0
    )
    assert len(corpus.show("all", "ccc-loose")) == 200
    assert len(corpus.sql("from verses where edition = ?", ["ccc-loose"])) == 200
    assert len(corpus.sql("from verses v where book = 'MRK' and v.edition in ('ccc-loose')")) == 40


@pytest.mark.parametrize(
    ("query", "expected_count"),
    [
        ("from verses where edition = 'tgt-new' or book = 'MRK'", 320),
        ("from verses where not edition = 'tgt-new'", 600),
        ("from verses where edition = 'TGT-NEW' collate nocase", 200),
        ("from verses a join verses b using (key) where a.edition = 'tgt-new'", 800),
        ("from verses where edition = 'tgt-new' and (select count(*) from verses) = 800", 200),
        ("from verses as v(language, edition) where edition = 'tgt'", 200),
        ("from verses where edition = 'tgt-new' union all from verses", 1000),
        ("from verses where edition = 'absent'", 0),
    ],
)
def test_predicate_pushdown_preserves_row_count(corpus, query, expected_count):
    assert len(corpus.sql(query)) == expected_count


def test_copied_and_moved_catalogs_are_independent(corpus):
    copied_corpus = Corpus(shutil.copytree(corpus.root, "copy"))
    moved_corpus = Corpus(shutil.move(corpus.root, "moved"))
    copied_corpus.remove("aaa-close")
    copied_corpus.gc(keep=1)
    assert (len(moved_corpus.sql("from verses")), moved_corpus.verify()) == (800, [])
    with duckdb.connect(copied_corpus.root / "catalog.duckdb", read_only=True) as client:
        assert client.sql("select count(*) from verses").fetchall() == [(600,)]


@pytest.mark.parametrize("name", PARSERS)
def test_parser_does_not_crash_on_fuzzed_input(name):
    outcomes = list(fuzz_parser(name, 100))
    assert [outcome for outcome in outcomes if is_crash(outcome[1])] == []
    assert any(error is None for _, error in outcomes)
