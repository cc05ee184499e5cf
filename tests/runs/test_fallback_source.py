"""Selecting, checking and storing the edition from which words are carried."""

import json

import pytest
from invented import generate_edition, write_tsv

from verseweave.errors import InputError

DRAFT_OPTIONS = {"seed": "LUK", "passages": "MRK 1:1-2", "run": "first", "fast": True}
NEW_WORDS = {"aaa-close": "bakobako", "bbb-fair": "renirenu", "eng-plain": "tumatuma"}


@pytest.fixture
def corpus(corpus):
    for name, word in NEW_WORDS.items():
        verses = generate_edition(name[:3], noise=0.3 * (name == "eng-plain"))
        verses["MRK 1:2"] = verses["MRK 1:2"].replace(" ", f" {word} ", 1)
        corpus.ingest(write_tsv(f"{name}.tsv", verses), replace=True)
    return corpus


def read_fallback_source(corpus, run):
    (settings,) = corpus.sql("select settings from runs where run = ?", [run])["settings"]
    return json.loads(settings.as_py())["fallback_source"]


def test_default_is_english_outside_top_sources_and_redraft_changes_it(corpus):
    draft = corpus.draft("tgt-new", **DRAFT_OPTIONS, top=1)
    assert read_fallback_source(corpus, "first") == "eng-plain"
    assert draft.hypotheses[1].carried == ["tumatuma"]
    redraft = corpus.redraft("first", fallback_source="bbb-fair", run="second")
    assert read_fallback_source(corpus, "second") == "bbb-fair"
    assert redraft.hypotheses[1].carried == ["renirenu"]


def test_default_is_first_named_source(corpus):
    draft = corpus.draft("tgt-new", **DRAFT_OPTIONS, sources="bbb-fair,eng-plain")
    assert draft.hypotheses[1].carried == ["renirenu"]


def test_default_is_close_relative(corpus):
    verses = generate_edition("tgt")
    for index, ref in enumerate(verses):
        rare_word = "".join("ptkmnslrbd"[int(digit)] + "a" for digit in f"{index:03}")
        verses[ref] = verses[ref].replace(" ", f" {rare_word} ", 1)
    corpus.ingest(write_tsv("tgt-new.tsv", verses), replace=True)
    relative_verses = {ref: text.replace(" ", "n ") for ref, text in verses.items()}
    corpus.ingest(write_tsv("aaa-close.tsv", relative_verses), replace=True)
    corpus.draft("tgt-new", **DRAFT_OPTIONS, top=1)
    assert read_fallback_source(corpus, "first") == "aaa-close"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fallback_source": "tgt-new"}, "in the language of tgt-new"),
        ({"fallback_source": "eng-luke"}, "no verse of the passages"),
        ({"fallback_source": "eng-plain", "per_source": True}, "takes no --fallback-source"),
        ({"fallback_source": "eng-plain", "licence": "derivatives"}, "excludes eng-plain"),
    ],
)
def test_unusable_edition_is_refused(corpus, options, message):
    corpus.ingest(write_tsv("eng-luke.tsv", generate_edition("eng", {"LUK": 8})), licence="CC0")
    corpus.ingest(write_tsv("ddd-free.tsv", generate_edition("ddd")), licence="CC0")
    with pytest.raises(InputError, match=message):
        corpus.draft("tgt-new", **DRAFT_OPTIONS, sources="ddd-free", **options)
