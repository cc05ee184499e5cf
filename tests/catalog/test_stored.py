"""A catalog of every format gives the rows and texts that it gave the release that stored it."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from invented import write_tsv
from stored import CONFLICT_REF, NEURAL_RUNS, generate_texts, read_history, read_rows

from verseweave import Corpus
from verseweave.catalog.manifest import FORMAT
from verseweave.pipelines import drafter_cache

FIXTURE_DIRECTORY = Path(__file__).with_name("stored")
FIXTURE_NAMES = sorted(path.name for path in FIXTURE_DIRECTORY.iterdir() if path.is_dir())


@pytest.fixture(params=FIXTURE_NAMES)
def fixture_name(request):
    return request.param


@pytest.fixture
def corpus(fixture_name):
    return Corpus(shutil.copytree(FIXTURE_DIRECTORY / fixture_name, "catalog"))


@pytest.fixture
def expected(fixture_name):
    return json.loads(gzip.decompress((FIXTURE_DIRECTORY / f"{fixture_name}.json.gz").read_bytes()))


def test_fixture_exists_for_every_format():
    assert set(FIXTURE_NAMES) == {f"format-{number}" for number in range(1, FORMAT + 1)}


def test_stored_rows_and_history_match_expected(corpus, expected):
    for relation, table in expected["relations"].items():
        assert table["rows"], relation
        assert read_rows(corpus, relation, table["columns"]) == table["rows"], relation
    assert read_history(corpus) == expected["history"]
    assert [result for result in corpus.verify() if result.problem != "stale"] == []


def test_redraft_of_stored_run_equals_fresh_draft(corpus, expected, monkeypatch):
    """The stored drafter is an outdated cache, so `redraft` trains it again."""
    monkeypatch.setattr(drafter_cache, "compute_fingerprint", lambda: "later-release")
    redraft = corpus.redraft("first", run="second")
    table = expected["relations"]["hypotheses"]
    rows, run_index = (
        read_rows(corpus, "hypotheses", table["columns"]),
        table["columns"].index("run"),
    )
    assert [row for row in rows if row[run_index] != "second"] == table["rows"]
    assert [hypothesis.ref for hypothesis in redraft.hypotheses] == [
        ref for ref, _ in expected["texts"]["first"]
    ]
    draft = corpus.draft("tgt-new", seed="LUK", passages="MRK", sources=redraft.sources, fast=True)
    assert redraft.hypotheses == draft.hypotheses


@pytest.mark.slow
@pytest.mark.parametrize("run_name", NEURAL_RUNS)
def test_stored_model_reproduces_hypotheses(corpus, expected, run_name):
    assert generate_texts(corpus, run_name) == expected["texts"][run_name]


def test_reingest_preserves_accepted_verse(corpus, fixture_name):
    """Later formats store the conflict, which a further edit in the file would resolve."""
    file_text = "Ko ku." if fixture_name == "format-1" else "Ke ko ku."
    chapter = {verse.ref: verse.text for verse in corpus.show("LUK 1", "tgt-new")}
    corpus.ingest(
        write_tsv("tgt-new.tsv", chapter | {CONFLICT_REF: file_text, "LUK 1:2": "Ku ko."})
    )
    assert [verse.text for verse in corpus.show("LUK 1:1-2", "tgt-new")] == ["Ka ki ko.", "Ku ko."]


def test_ingest_detects_exported_drafts_in_new_edition(corpus):
    drafts = corpus.sql("select ref, text from verses where origin = 'machine'").to_pylist()
    corpus.ingest(write_tsv("tgt-copy.tsv", {row["ref"]: row["text"] for row in drafts}))
    origins = corpus.sql("select origin from verses where edition = 'tgt-copy'")["origin"]
    assert origins.to_pylist() == ["machine"] * 4
