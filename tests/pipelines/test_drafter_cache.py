"""A run's trained drafter is a cache, which is rebuilt when it is outdated or unreadable."""

import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.catalog.runs import list_drafter_entries
from verseweave.catalog.snapshot import Snapshot
from verseweave.pipelines import drafter_cache
from verseweave.progress import Progress

DRAFT_OPTIONS = {
    "seed": "LUK 1-6",
    "passages": "MRK 1",
    "sources": "aaa-close,bbb-fair",
    "fast": True,
}


class RetrainingCounter(Progress):
    count = 0

    def note(self, message):
        self.count += "Training it again" in message


@pytest.fixture
def counter():
    return RetrainingCounter()


@pytest.fixture
def corpus(corpus, counter):
    return Corpus(corpus.root, workers=1, progress=counter)


def change_fingerprint(monkeypatch):
    monkeypatch.setattr(drafter_cache, "compute_fingerprint", lambda: "another-release")


@pytest.mark.parametrize("fault", ["fingerprint", "damaged", "missing"])
def test_unusable_cache_is_rebuilt_once(corpus, counter, monkeypatch, fault):
    expected = corpus.draft("tgt-new", **DRAFT_OPTIONS, run="first").hypotheses
    assert (corpus.redraft("first").hypotheses, counter.count) == (expected, 0)
    path = corpus.root / list_drafter_entries(Snapshot.open(corpus.root), "first")[0].file
    if fault == "fingerprint":
        change_fingerprint(monkeypatch)
    elif fault == "damaged":
        path.write_bytes(path.read_bytes()[:100])
    else:
        path.unlink()
    for run_name, new_name in [("first", "second"), ("second", "third"), ("first", "first")]:
        assert (corpus.redraft(run_name, run=new_name).hypotheses, counter.count) == (expected, 1)
    assert corpus.verify() == []


def test_drafter_from_larger_seed_does_not_replace_earlier_cache(corpus, counter, monkeypatch):
    expected = corpus.draft("tgt-new", **DRAFT_OPTIONS, run="first").hypotheses
    change_fingerprint(monkeypatch)
    corpus.redraft("first", seed="LUK,MRK 1:1-10", run="second")
    assert (corpus.redraft("first").hypotheses, counter.count) == (expected, 2)


@pytest.mark.slow
def test_pivot_rebuilds_and_stores_cache(corpus, counter, monkeypatch):
    corpus.draft("tgt-new", **DRAFT_OPTIONS, run="first")
    options = {"via": "aaa-close", "model": "first", "passages": "MRK 2"}
    corpus.augment_pivot("ccc-loose", **options, name="before")
    change_fingerprint(monkeypatch)
    corpus.augment_pivot("ccc-loose", **options, name="after")
    corpus.redraft("first")
    assert counter.count == 1
    rows = corpus.sql("select count(*) as n from synthetic_pairs group by source_text, target_text")
    assert rows["n"].to_pylist() == [2] * 20


@pytest.mark.slow
def test_retraining_keeps_sources_for_each_testament(corpus, monkeypatch):
    """The five sources that a fast drafter keeps for the seed all lack the Old Testament."""
    paths = [
        write_tsv(f"{code}-new.tsv", generate_edition(code))
        for code in ("ddd", "eee", "fff", "ggg")
    ]
    books = {"GEN": 1, "LUK": 8}
    corpus.ingest([*paths, write_tsv("hhh-old.tsv", generate_edition("hhh", books, noise=0.15))])
    first = corpus.draft("tgt-new", seed="LUK", passages="GEN 1,MRK 1", fast=True, run="first")
    change_fingerprint(monkeypatch)
    assert len(first.sources) > 5
    assert corpus.redraft("first").hypotheses[:20] == first.hypotheses[:20]
    assert first.hypotheses[19].ref == "GEN 1:20"
