"""Active learning, through `corpus suggest`."""

import json

import pytest
from invented import generate_edition, write_tsv

from verseweave.errors import InputError

OOV_REFS = ["MRK 1:3", "MRK 1:9", "MRK 2:4", "MRK 2:5", "MRK 2:6", "MRK 2:7"]


@pytest.fixture
def oov_corpus(corpus):
    """Six verses of Mark have a phrase and a name that Luke lacks."""
    verses = generate_edition("aaa")
    verses |= {ref: verses[ref].replace(" ", " mlak vrek Kelubim ", 1) for ref in OOV_REFS}
    corpus.ingest(write_tsv("aaa-close.tsv", verses))
    return corpus


def filter_by_kind(suggestions, kind):
    return [suggestion for suggestion in suggestions if suggestion.kind == kind]


def test_suggest_ranks_oov_verses_first_with_diminishing_gain(oov_corpus):
    suggestions = oov_corpus.suggest("tgt-new", seed="LUK", sources="aaa-close", words=80)
    verses = filter_by_kind(suggestions, "verse")
    assert verses[0].item in OOV_REFS
    assert sum(suggestion.item in OOV_REFS for suggestion in verses) < len(OOV_REFS)
    assert 70 < sum(suggestion.words for suggestion in verses) <= 80
    assert [
        (suggestion.item, suggestion.verses, suggestion.example)
        for suggestion in filter_by_kind(suggestions, "name")
    ] == [("Kelubim", 6, "MRK 1:3")]
    assert [suggestion.item for suggestion in filter_by_kind(suggestions, "word")] == [
        "mlak",
        "vrek",
    ]


def test_suggest_writes_whole_chapters_as_seed_file(oov_corpus, run_command):
    options = ["--seed", "LUK", "--chapters", "--words", "200", "--out", "next.txt", "--json"]
    suggestions = json.loads(
        run_command("suggest", "tgt-new", "--sources", "aaa-close", *options).stdout
    )
    assert [
        suggestion["item"] for suggestion in suggestions if suggestion["kind"] == "chapter"
    ] == ["MRK 2"]
    oov_corpus.draft("tgt-new", seed="LUK,@next.txt", run="r")
    assert oov_corpus.sql("from hypotheses").num_rows == 20


def test_suggest_accepts_empty_seed_and_restricts_candidates(corpus, run_command):
    suggestions = corpus.suggest("new-project", seed="none", among="LUK 1-2", words=100, top=3)
    assert {
        suggestion.item.split(":")[0] for suggestion in filter_by_kind(suggestions, "verse")
    } == {"LUK 1", "LUK 2"}
    assert len(filter_by_kind(suggestions, "name")) == len(filter_by_kind(suggestions, "word")) == 3
    assert "--seed none" in run_command("suggest", "new-project", status=1).stderr


def test_suggest_ignores_target_text_outside_seed(corpus):
    expected = corpus.suggest("tgt-new", seed="LUK")
    corpus.ingest(
        write_tsv("tgt-new.tsv", generate_edition("tgt") | generate_edition("zzz", {"MRK": 2}))
    )
    assert corpus.suggest("tgt-new", seed="LUK") == expected
    with pytest.raises(InputError, match="--words"):
        corpus.suggest("tgt-new", seed="LUK", words=0)


def test_suggest_prefers_word_that_no_source_has_in_seed(corpus):
    """`bbb-fair` translates `mlak` with a word that its seed has, and `vrek` with a new one."""
    for name, words in {"aaa-close": ("mlak", "vrek"), "bbb-fair": ("zhuzhu", "fyofyo")}.items():
        verses = generate_edition(name[:3])
        known_refs = [*OOV_REFS, *["LUK 1:1", "LUK 1:2", "LUK 1:3"] * (name == "bbb-fair")]
        unknown_refs = [f"MRK 2:{verse}" for verse in range(10, 15)]
        for word, refs in zip(words, (known_refs, unknown_refs), strict=True):
            verses |= {ref: verses[ref].replace(" ", f" {word} ", 1) for ref in refs}
        corpus.ingest(write_tsv(f"{name}.tsv", verses))
    suggestions = corpus.suggest("tgt-new", seed="LUK", sources="aaa-close,bbb-fair")
    assert [(word.item, word.verses) for word in filter_by_kind(suggestions, "word")] == [
        ("vrek", 5),
        ("mlak", 6),
    ]
