"""A correction applied to a run's other drafts, through redrafts, syncs and undo."""

from pathlib import Path

import pytest
from invented import generate_edition

from verseweave import Corpus
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.review.catalog_cache import CatalogCache
from verseweave.review.chapters import RunReview
from verseweave.review.propagation import apply_replacement, find_matches, undo_replacement
from verseweave.review.replacements import Replacement
from verseweave.review.vocabulary import Vocabulary
from verseweave.review.word_lookup import WordLookup


def list_matches(corpus, old, run="first", target="tgt-new"):
    snapshot = Snapshot.open(corpus.root)
    vocabulary = Vocabulary(snapshot.read_verses(target))
    return find_matches(snapshot, run, Replacement(old, "x"), vocabulary)


def replace_word(corpus, replacement, matches, deselected=(), run="first", target="tgt-new"):
    snapshot = Snapshot.open(corpus.root)
    return apply_replacement(
        snapshot,
        run,
        Replacement(*replacement),
        Vocabulary(snapshot.read_verses(target)),
        {match.verse_id: match.text for match in matches},
        [match.verse_id for match in deselected],
    )


def read_texts(corpus, query):
    return dict(zip(*corpus.sql(query).to_pydict().values(), strict=True))


def read_edited_texts(corpus):
    return read_texts(corpus, "select ref, text from verses where origin = 'edited'")


def find_commonest_word(corpus):
    query = "select lower(word) w from draft_words group by w order by count(*) desc, w limit 1"
    return corpus.sql(query)["w"][0].as_py()


def test_replacement_and_undo_skip_verses_that_changed_meanwhile(drafted_corpus):
    corpus, word = drafted_corpus, find_commonest_word(drafted_corpus)
    accepted, *matches = list_matches(corpus, word)
    corpus.accept("tgt-new", accepted.ref, accepted.text)
    result = replace_word(corpus, (word, "zuzu"), [accepted, *matches])
    assert (result.changed_count, result.skipped_count) == (len(matches), 1)
    assert read_edited_texts(corpus) == {
        match.ref: match.text.replace(word, "zuzu").replace(word.title(), "Zuzu")
        for match in matches
    }
    assert len(Snapshot.open(corpus.root).read_verses("tgt-new")) == 161

    corpus.accept("tgt-new", matches[0].ref, "Mine.")
    undo_result = undo_replacement(Snapshot.open(corpus.root), "tgt-new", result.version)
    assert (undo_result.changed_count, undo_result.skipped_count) == (len(matches) - 1, 1)
    query = "select ref, text from verses where edition = 'tgt-new' and book = 'MRK'"
    assert read_texts(corpus, query) == {accepted.ref: accepted.text, matches[0].ref: "Mine."}
    with pytest.raises(InputError, match="no replacement"):
        undo_replacement(Snapshot.open(corpus.root), "tgt-new", result.version)


def test_redraft_keeps_replacements_and_deselected_verses(drafted_corpus):
    corpus, word = Corpus(drafted_corpus.root, workers=1), find_commonest_word(drafted_corpus)
    *matches, unseen, deselected = list_matches(corpus, word)
    replace_word(corpus, (word, "zuzu"), matches, [deselected])
    edited_texts = read_edited_texts(corpus)
    corpus.redraft("first", seed="all", run="first")
    drafts = read_texts(corpus, "select ref, lower(text) from hypotheses")
    assert read_edited_texts(corpus) == edited_texts
    assert "zuzu" in drafts[unseen.ref]
    assert [(match.ref, match.was_deselected) for match in list_matches(corpus, word)] == [
        (deselected.ref, True)
    ]


def test_replacements_and_undo_reach_a_project_and_are_never_checked(corpus):
    corpus, options = Corpus(corpus.root, workers=1), {"run": "usp-sync", "target": "usp"}
    (directory := Path("usp")).mkdir()
    (directory / "43LUK.SFM").write_text(
        "\\id LUK\n"
        + "".join(
            f"\\c {ref[4:-2]}\n\\p\n" * ref.endswith(":1") + f"\\v {ref.split(':')[1]} {text}\n"
            for ref, text in generate_edition("tgt").items()
            if ref.startswith("LUK")
        )
    )

    def sync_project():
        result = corpus.sync(
            directory, passages="MRK 1:1-3", sources="aaa-close", language="tgt", fast=True
        )
        assert not result.left_out
        return next(directory.glob("*MRK*")).read_text()

    original_book = sync_project()
    drafts = read_texts(corpus, "select ref, text from hypotheses")
    # One verse for each word, so that no replacement is global.
    for ref, new_word in [("MRK 1:1", "zaza"), ("MRK 1:2", "zeze"), ("MRK 1:1", "zizi")]:
        word = drafts[ref].split()[1 + (new_word == "zizi")]
        matches = [match for match in list_matches(corpus, word, **options) if match.ref == ref]
        result = replace_word(corpus, (word, new_word), matches, **options)
        if new_word != "zaza":
            assert new_word in sync_project()
        if new_word == "zeze":
            single_version = result.version
    path = next(directory.glob("*MRK*"))
    path.write_text(path.read_text().replace(drafts["MRK 1:3"], f"Ours {drafts['MRK 1:3']}"))
    for version in (result.version, single_version):
        sync_project()
        assert not corpus.sql("from verses where origin = 'post-edited'")
        undo_replacement(Snapshot.open(corpus.root), "usp", version)
    book = sync_project()
    assert [word in book for word in ("zaza", "zeze", "zizi", "Ours")] == [True, False, False, True]
    assert drafts["MRK 1:2"] in original_book
    assert list(read_edited_texts(corpus)) == ["MRK 1:1", "MRK 1:3"]
    assert not list_matches(corpus, "ours", **options)


def test_replaced_verse_keeps_its_other_marks_and_each_has_attested_alternatives(drafted_corpus):
    def open_review():
        cache = CatalogCache(drafted_corpus.root)
        return RunReview(cache, cache.get_snapshot(), "first")

    def read_marked_words(verse):
        return [verse["words"][index].strip().lower() for index in sorted(verse["marks"])]

    verse = max(open_review().read_chapter("MRK 1", []), key=lambda verse: len(verse["marks"]))
    word = read_marked_words(verse)[0]
    other_words = [other_word for other_word in read_marked_words(verse) if other_word != word]
    replace_word(drafted_corpus, (word, "zuzu zaza"), list_matches(drafted_corpus, word))
    review = open_review()
    assert read_marked_words(review.read_verse(verse["id"])) == other_words != []
    seed_text = " ".join(review.snapshot.read_verses("tgt-new").texts).lower()
    for word in other_words:
        alternatives = WordLookup().list_alternatives(review, verse["id"], word, ["…", "zzz"])
        assert len(alternatives) == 5
        assert set(map(str.lower, alternatives)) <= set(seed_text.replace(".", "").split())
