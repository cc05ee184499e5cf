"""A copy of the target is recognised by its text, whatever its language code."""

import unicodedata
from pathlib import Path

import pytest
from invented import NAMES, generate_edition, generate_vocabulary, write_tsv

from verseweave import Corpus
from verseweave.catalog.seeds import read_seed
from verseweave.errors import InputError
from verseweave.names.run import build_run_lexicon
from verseweave.progress import Progress

TARGET = {
    ref: text.replace("a", "á").replace("k", "k'") for ref, text in generate_edition("tgt").items()
}
UNRELATED_VERSES = generate_edition("zzz")
SEED_REFS = [ref for ref in TARGET if ref.startswith("LUK")]
COPY_REASON = "a copy of the target"


class NoteRecorder(Progress):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(message)


def transform_texts(function):
    return {ref: function(text) for ref, text in TARGET.items()}


def bridge_verse_pairs():
    rows = list(TARGET.items())
    return {
        f"{ref}-{next_ref.partition(':')[2]}": f"{text} {next_text}"
        for (ref, text), (next_ref, next_text) in zip(rows[::2], rows[1::2], strict=True)
    }


COPIES = {
    "exact": TARGET,
    "half-rewritten": TARGET | {ref: UNRELATED_VERSES[ref] for ref in SEED_REFS[::2]},
    "third-unchanged": TARGET | {ref: UNRELATED_VERSES[ref] for ref in SEED_REFS[55:]},
    "all-verses-edited": transform_texts(lambda text: f"{text} Bamelotukas."),
    "upper-case": transform_texts(str.upper),
    "repunctuated": transform_texts(lambda text: f"«{text[:-1].replace(' ', ', ')}!»"),
    "decomposed": transform_texts(lambda text: unicodedata.normalize("NFD", text)),
    "unaccented": transform_texts(lambda text: text.replace("á", "a")),
    "modifier-apostrophes": transform_texts(lambda text: text.replace("'", "ʼ")),
    "saltillos": transform_texts(lambda text: text.replace("'", "ꞌ")),
    "partial": {ref: text for ref, text in TARGET.items() if ref.startswith(("MRK", "LUK 1:"))},
    "bridged": bridge_verse_pairs(),
}


def build_relative():
    """Return a language that shares the names and 70% of the words, in the same order."""
    replacements = dict(
        zip(generate_vocabulary("tgt")[:15], generate_vocabulary("rel"), strict=False)
    )
    return {
        ref: " ".join(replacements.get(word.lower(), word) for word in text[:-1].split())
        .replace("a", "á")
        .replace("k", "k'")
        for ref, text in generate_edition("tgt").items()
    }


def ingest_editions(corpus, editions):
    for name, verses in editions.items():
        path = write_tsv(f"{name}.tsv", verses)
        language = name[:3] if name.endswith("-x") else "und"
        corpus.ingest(path, language=language)


@pytest.fixture
def corpus_with_backup(empty_corpus):
    """`team` and its `backup`, neither with a language code, and two real sources."""
    sources = {"aaa-x": generate_edition("aaa"), "bbb-x": generate_edition("bbb", noise=0.1)}
    ingest_editions(empty_corpus, {"team": TARGET, "backup": TARGET, **sources})
    return Corpus(empty_corpus.root, workers=1, progress=NoteRecorder())


def test_ranking_excludes_copies_and_keeps_related_language(empty_corpus):
    ingest_editions(empty_corpus, {"team": TARGET, "rel-x": build_relative(), **COPIES})
    ranking = empty_corpus.rank("team", seed="LUK")
    assert [ranked_source.source for ranked_source in ranking.sources] == ["rel-x"]
    assert {
        name for name, reason in ranking.passed_over.items() if reason.startswith(COPY_REASON)
    } == set(COPIES)
    assert empty_corpus.rank("team", seed="LUK") == ranking  # The stored ranking keeps the reasons.


def test_copy_detection_ignores_text_outside_seed(empty_corpus):
    source = TARGET | {ref: UNRELATED_VERSES[ref] for ref in TARGET if ref.startswith("MRK")}
    ingest_editions(empty_corpus, {"team": TARGET, "aaa-x": source})
    assert empty_corpus.rank("team", seed="MRK").passed_over == {}


def test_no_command_selects_copy(corpus_with_backup):
    run_options = {"seed": "LUK", "passages": "MRK 1:1-2"}
    corpus_with_backup.draft("team", **run_options, fast=True, run="first")
    assert corpus_with_backup.runs()[0].settings["sources"] == ["aaa-x", "bbb-x"]
    assert corpus_with_backup.export(target="team", seed="LUK", test="MRK").sources == [
        "aaa-x",
        "bbb-x",
    ]
    assert {row.source for row in corpus_with_backup.suggest("team", **run_options)} == {"aaa-x"}
    expected_note = (
        f"Passed over: backup ({COPY_REASON}: 100% of its text in the seed is the same)."
    )
    assert corpus_with_backup.progress.notes.count(expected_note) == 3


def test_family_set_excludes_copy_with_other_language_code(corpus_with_backup):
    ingest_editions(corpus_with_backup, {"ccc-x": TARGET})
    Path("families.csv").write_text("code,family\naaa,F\nccc,F\n")
    corpus_with_backup.import_languages("families.csv")
    assert corpus_with_backup.export(target="team", seed="LUK", sources="family:F").sources == [
        "aaa-x"
    ]
    assert any(f"ccc-x ({COPY_REASON}" in note for note in corpus_with_backup.progress.notes)


def test_explicit_copy_source_is_used_with_warning(corpus_with_backup):
    shard = corpus_with_backup.export(target="team", seed="LUK", sources="backup,aaa-x")
    assert shard.sources == ["backup", "aaa-x"]
    (warning,) = (note for note in corpus_with_backup.progress.notes if COPY_REASON in note)
    assert warning.startswith("The source backup is")


def test_copy_is_not_pivot_or_reference_edition_for_names(empty_corpus):
    # With no capitals in the source, the pivot comes from the rest of the catalog.
    lower_case_verses = {ref: text.lower() for ref, text in generate_edition("aaa").items()}
    editions = {
        "aaa-x": lower_case_verses,
        "bbb-x": generate_edition("bbb"),
        "ccc-x": generate_edition("ccc"),
    }
    ingest_editions(empty_corpus, {"team": TARGET, "backup": TARGET, "old": TARGET, **editions})
    snapshot = empty_corpus._open_snapshot()
    seed = read_seed(snapshot, "team", "LUK")
    names = build_run_lexicon(snapshot, "team", seed, ["aaa-x"], None, 1).names
    assert set(names.spellings) == {"bbb-x", "ccc-x"}
    assert set(names.names) == set(NAMES)


def test_dictionary_induced_from_copy_is_rejected(corpus_with_backup):
    corpus_with_backup.induce_dictionary("backup", source="aaa-x", passages="all", name="words")
    with pytest.raises(InputError, match="backup, a copy of team"):
        corpus_with_backup.draft("team", seed="LUK", passages="MRK", dictionary="words")
    corpus_with_backup.augment_dictionary("words", name="pairs")
    with pytest.raises(InputError, match="backup, a copy of team"):
        corpus_with_backup.export(target="team", seed="LUK", test="MRK", mix="pairs")
