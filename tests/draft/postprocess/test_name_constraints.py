"""Names and terms in drafts, through a real catalog."""

import pytest
from invented import (
    NAMES,
    generate_edition,
    generate_meaning,
    generate_vocabulary,
    list_refs,
    write_tsv,
)

DRAFT_OPTIONS = {"seed": "LUK", "passages": "MRK", "sources": "aaa-close,bbb-fair"}


def split_words(hypothesis):
    return hypothesis.text.rstrip(".").split()


def add_to_sources(corpus, ref, name):
    for source in ("aaa-close", "bbb-fair"):
        verses = generate_edition(source[:3])
        verses[ref] = verses[ref].replace(" ", f" {name} ", 1)
        corpus.ingest(write_tsv(f"{source}.tsv", verses), replace=True)


def test_names_are_not_copied_from_similar_seed_verse(corpus):
    similar_ref = next(ref for ref in list_refs({"LUK": 8}) if "Abim" in generate_meaning(ref))
    for source in ("aaa-close", "bbb-fair"):
        verses = generate_edition(source[:3])
        verses["MRK 1:1"] = verses[similar_ref].replace("Abim", "Zimri")
        verses["MRK 1:2"] = verses[similar_ref].replace(" Abim", "")
        corpus.ingest(write_tsv(f"{source}.tsv", verses), replace=True)
    hypotheses = corpus.draft("tgt-new", **DRAFT_OPTIONS).hypotheses
    assert [set(split_words(hypothesis)) & set(NAMES) for hypothesis in hypotheses[:2]] == [
        {"Zimri"},
        set(),
    ]


def test_oov_name_is_flagged_until_approved_and_removed_if_rejected(corpus):
    add_to_sources(corpus, "MRK 1:2", "Kelubim")
    corpus.build_lexicon()
    (proposed_form,) = corpus.draft("tgt-new", **DRAFT_OPTIONS).hypotheses[1].carried
    corpus.reject_name("Kelubim", "tgt-new", proposed_form)
    assert proposed_form not in split_words(corpus.draft("tgt-new", **DRAFT_OPTIONS).hypotheses[1])
    corpus.set_name("Kelubim", "tgt-new", "Ben Xelu")
    hypothesis = corpus.draft("tgt-new", **DRAFT_OPTIONS).hypotheses[1]
    assert (hypothesis.text.count("Ben Xelu"), hypothesis.carried) == (1, [])


@pytest.mark.parametrize("has_lexicon", [False, True])
def test_approved_term_replaces_seed_word(corpus, has_lexicon):
    if has_lexicon:
        corpus.build_lexicon()
    corpus.set_name(generate_vocabulary("aaa")[7], "tgt-new", "xoxo", new=True)
    hypotheses = corpus.draft("tgt-new", **DRAFT_OPTIONS).hypotheses
    expected = [int(7 in generate_meaning(hypothesis.ref)) for hypothesis in hypotheses]
    assert any(expected)
    assert [hypothesis.text.lower().count("xoxo") for hypothesis in hypotheses] == expected
    assert not any(
        generate_vocabulary("tgt")[7] in hypothesis.text.lower() for hypothesis in hypotheses
    )
