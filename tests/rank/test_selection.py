from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.errors import InputError
from verseweave.rank import evaluation


def list_source_names(ranking):
    return [ranked_source.source for ranked_source in ranking.sources]


@pytest.mark.parametrize("method", ["auto", "famp"])
def test_ranking_orders_by_similarity_and_is_stored(corpus, method):
    ranking = corpus.rank("tgt-new", seed="LUK", method=method)
    assert list_source_names(ranking) == ["aaa-close", "bbb-fair", "ccc-loose"]
    stored_rows = corpus.sql("select source from rankings where seed = 'LUK' order by rank")
    assert stored_rows["source"].to_pylist() == list_source_names(ranking)


def test_famo_ranks_related_languages_first(corpus):
    with pytest.raises(InputError, match="languages import"):
        corpus.rank("tgt-new", method="famo")
    Path("kin.csv").write_text("code,family,genus\ntgt,F,G\nccc,F,G\nbbb,F,H\naaa,E,D\n")
    corpus.import_languages("kin.csv")
    assert list_source_names(corpus.rank("tgt-new", method="famo")) == [
        "ccc-loose",
        "bbb-fair",
        "aaa-close",
    ]


def test_incomplete_source_is_excluded_with_reason(corpus):
    write_tsv("in/ddd-mark.tsv", generate_edition("ddd", {"MRK": 2}))
    write_tsv("in/eee-luke.tsv", generate_edition("eee", {"LUK": 8}))
    corpus.ingest("in")
    assert corpus.rank("tgt-new", seed="LUK", passages="MRK").passed_over == {
        "ddd-mark": "none of the seed's verses",
        "eee-luke": "none of the verses wanted",
    }


def test_default_sources_exclude_duplicate_and_target_languages(corpus):
    write_tsv("in/tgt-old.tsv", generate_edition("tgt"))
    write_tsv("in/aaa-other.tsv", generate_edition("aaa", noise=0.3))
    corpus.ingest("in")
    shard = corpus.export(target="tgt-new", seed="LUK")
    assert shard.sources == ["aaa-close", "bbb-fair", "ccc-loose"]


@pytest.mark.parametrize("languages", [("sw", "swh"), ("swh", "swa"), ("swa", "swh-Latn")])
def test_macrolanguage_and_main_member_are_one_language(empty_corpus, languages):
    for name, language in zip(("tgt", "aaa", "bbb"), (*languages, "swc"), strict=True):
        empty_corpus.ingest(write_tsv(f"{name}.tsv", generate_edition(name)), language=language)
    empty_corpus.export(target="tgt", seed="LUK", test="MRK")
    assert {line.split("\t")[1] for line in Path("shards/train.refs").read_text().splitlines()} == {
        "bbb"
    }


def test_screened_ranking_has_exact_scores_for_shortlist(corpus, monkeypatch):
    write_tsv("in/ddd-mark.tsv", generate_edition("ddd", {"MRK": 2}))
    write_tsv("in/eee-copy.tsv", generate_edition("tgt"))
    corpus.ingest("in")
    read_only_corpus = Corpus(corpus.root, at=max(version.version for version in corpus.log()))
    exact_ranking = read_only_corpus.rank("tgt-new", seed="LUK")
    monkeypatch.setattr(evaluation, "MIN_SCREENED_SOURCES", 1)
    monkeypatch.setattr(evaluation, "MIN_SCREENED_SEED_VERSES", 1)
    monkeypatch.setattr(evaluation, "SCREENING_SAMPLE_VERSES", 60)
    monkeypatch.setattr(evaluation, "SHORTLIST_SIZE", 2)
    ranking = read_only_corpus.rank("tgt-new", seed="LUK")
    assert ranking.passed_over == exact_ranking.passed_over
    assert set(ranking.passed_over) == {"ddd-mark", "eee-copy"}
    assert ranking.sources[:2] == exact_ranking.sources[:2]
    assert ranking.sources[2].score != exact_ranking.sources[2].score
    assert ranking.sources[2].score == pytest.approx(exact_ranking.sources[2].score, abs=0.1)
