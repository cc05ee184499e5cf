"""`--licence` limits the sources of every command that selects them."""

from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave.errors import InputError


@pytest.fixture
def corpus(corpus):
    """`aaa-close` forbids derivatives, `bbb-fair` allows them, and `ccc-loose` has no licence."""
    for name, noise, licence in [("aaa-close", 0, "CC BY-ND 4.0"), ("bbb-fair", 0.1, "CC BY 4.0")]:
        verses = generate_edition(name[:3], noise=noise)
        corpus.ingest(write_tsv(f"{name}.tsv", verses), licence=licence)
    Path("families.csv").write_text("code,family,genus\naaa,Famic,Alphan\nbbb,Famic,Betan\n")
    corpus.import_languages("families.csv")
    return corpus


def test_filter_applies_to_ranking_but_is_not_stored(corpus):
    ranking = corpus.rank("tgt-new", seed="LUK", licence="derivatives")
    assert [(source.rank, source.source) for source in ranking.sources] == [(1, "bbb-fair")]
    assert ranking.passed_over.keys() == {"aaa-close", "ccc-loose"}
    assert len(corpus.rank("tgt-new", seed="LUK").sources) == 3


def test_filter_applies_to_export_draft_and_suggest(corpus):
    options = {"seed": "LUK", "licence": "derivatives"}
    exported = corpus.export(target="tgt-new", sources="family:Famic", test="MRK", **options)
    assert exported.sources == ["bbb-fair"]
    assert corpus.draft("tgt-new", passages="MRK 1:1", fast=True, **options).sources == ["bbb-fair"]
    assert corpus.suggest("tgt-new", seed="none", licence="derivatives") == corpus.suggest(
        "tgt-new", seed="none", sources="bbb-fair"
    )


def test_excluded_source_is_rejected_if_named(corpus):
    cause = r"excludes aaa-close \(CC BY-ND 4.0\)"
    for command in (corpus.draft, corpus.train, corpus.suggest):
        for sources in ("aaa-close", "genus:Alphan"):
            with pytest.raises(InputError, match=cause):
                command("tgt-new", seed="LUK", sources=sources, licence="derivatives")
    with pytest.raises(InputError, match=cause):
        corpus.export(sources="aaa-close,bbb-fair", licence="derivatives")
