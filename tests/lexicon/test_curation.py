import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from invented import NAMES, generate_edition, write_tsv

from verseweave.catalog.change import ConflictError
from verseweave.catalog.decisions import read_decisions
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
TARGET = "tgt-new"


@pytest.fixture
def lexicon_corpus(corpus):
    corpus.build_lexicon()
    return corpus


def list_forms(corpus, name, edition=TARGET):
    return [(row.form, row.rank, row.status) for row in corpus.list_lexicon(name, edition=edition)]


def test_decisions_override_induced_forms_and_persist_after_rebuild(lexicon_corpus, monkeypatch):
    monkeypatch.setenv("CORPUS_AUTHOR", "first")
    lexicon_corpus.set_name("abim", TARGET, ["Typo"])
    lexicon_corpus.set_name("ABIM", TARGET, ["Avim", "Avime"])
    lexicon_corpus.reject_name("Gamul", TARGET)
    assert (
        lexicon_corpus.log()[0].author
        == lexicon_corpus.list_lexicon("Gamul", edition=TARGET)[0].author
        == "first"
    )
    lexicon_corpus.ingest(
        write_tsv("tgt-new.tsv", generate_edition("tgt", {"LUK": 8})), replace=True
    )
    assert lexicon_corpus.build_lexicon().rebuilt
    expected = [("Avim", 1, "approved"), ("Avime", 2, "approved"), ("Abim", 3, "induced")]
    assert list_forms(lexicon_corpus, "Abim") == expected
    assert list_forms(lexicon_corpus, "Gamul") == [("Gamul", None, "rejected")]
    lexicon_corpus.reset_name("Gamul", TARGET)
    assert list_forms(lexicon_corpus, "Gamul") == [("Gamul", 1, "induced")]


def test_alias_resolves_to_name_key(corpus):
    respelled_verses = {
        ref: text.replace("Doreth", "Doret") for ref, text in generate_edition("aaa").items()
    }
    corpus.ingest(write_tsv("aaa-old.tsv", respelled_verses))
    corpus.build_lexicon(pivot="aaa-close")
    assert corpus.approve_name("doret", TARGET)[0].name == "Doreth"


def test_unknown_name_error_lists_similar_names(lexicon_corpus):
    with pytest.raises(InputError, match=r"nearest are: Hoshan.*--new"):
        lexicon_corpus.set_name("Hosham", TARGET, "Osan")
    assert lexicon_corpus.log()[0].version == 2


def test_user_term_is_induced_in_other_editions(corpus):
    word, translation = (
        generate_edition(language)["LUK 1:1"].split()[2] for language in ("tgt", "aaa")
    )
    assert word.islower()
    corpus.set_name("water", TARGET, word, new=True)
    assert word in corpus.list_lexicon("Water", examples=1)[0].examples[0].lower()
    corpus.build_lexicon()
    assert list_forms(corpus, "water", "aaa-close")[0] == (translation, 1, "induced")


def test_list_lexicon_applies_filters(lexicon_corpus):
    verses = generate_edition("tgt")
    verse_counts = {name: sum(name in text for text in verses.values()) for name in NAMES}
    passage_names = {
        name
        for name in NAMES
        for verse_number in range(1, 6)
        if name in verses[f"MRK 1:{verse_number}"]
    }
    rows = lexicon_corpus.list_lexicon(edition=TARGET, passages="MRK 1:1-5", examples=1)
    assert {row.name for row in rows} == passage_names != set()
    assert all(row.examples[0][:6] == "MRK 1:" and row.form in row.examples[0] for row in rows)
    (most_frequent_row,) = lexicon_corpus.list_lexicon(edition=TARGET, sort="frequency", limit=1)
    assert most_frequent_row.frequency == max(verse_counts.values())
    rare_rows = lexicon_corpus.list_lexicon(edition=TARGET, max_frequency=9)
    assert {row.name for row in rare_rows} == {name for name in NAMES if verse_counts[name] <= 9}
    lexicon_corpus.reject_name("Abim", TARGET)
    assert [row.name for row in lexicon_corpus.list_lexicon(status="rejected")] == ["Abim"]
    assert [row.name for row in lexicon_corpus.list_lexicon(max_confidence=0)] == ["Abim"]


def test_editor_commits_atomically(lexicon_corpus):
    with pytest.raises(InputError), lexicon_corpus.edit_lexicon() as editor:
        editor.approve("Abim", TARGET)
        editor.approve("Nobody", TARGET)
    with lexicon_corpus.edit_lexicon("Terms") as editor:
        for term_index in range(3000):
            editor.set(f"term {term_index}", TARGET, f"form {term_index}", new=True)
    assert (lexicon_corpus.log()[0].version, lexicon_corpus.log()[0].message) == (3, "Terms")
    assert len(lexicon_corpus.list_lexicon(status="approved")) == 3000


def test_concurrent_edits_are_merged(lexicon_corpus):
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda name: lexicon_corpus.set_name(name, TARGET, f"{name}a"), NAMES))
    decisions = read_decisions(Snapshot.open(lexicon_corpus.root), [TARGET])
    assert sorted(decision.form for decision in decisions) == [f"{name}a" for name in NAMES]


def test_concurrent_edits_of_same_name_raise_conflict(lexicon_corpus):
    with (
        pytest.raises(ConflictError, match="Theirs approved"),
        lexicon_corpus.edit_lexicon() as editor,
    ):
        editor.set("Abim", TARGET, "Ours")
        lexicon_corpus.set_name("Abim", TARGET, "Theirs")
    assert list_forms(lexicon_corpus, "Abim")[0][0] == "Theirs"


def test_lexicon_commands_round_trip(lexicon_corpus, run_command):
    run_command("lexicon", "set", "abim", TARGET, "Avim")
    assert "Abim" in run_command("lexicon", "approve", "Abin", TARGET, status=1).stderr
    run_command("lexicon", "export", "names.csv", "--status", "approved")
    assert "Nothing changed" in run_command("lexicon", "import", "names.csv").stderr
    (row,) = json.loads(run_command("lexicon", "list", "--status", "approved", "--json").stdout)
    assert (row["name"], row["form"], row["rank"]) == ("Abim", "Avim", 1)


@pytest.mark.slow
def test_example_scripts_edit_lexicon(lexicon_corpus):
    def run_script(name, *arguments):
        command = [sys.executable, EXAMPLES_DIRECTORY / name, TARGET, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert run_script("review_sheet.py", "LUK", "review.xlsx").startswith("10 names")
    assert lexicon_corpus.import_lexicon("review.xlsx") == []
    run_script("respell.py", "sh", "x")
    assert list_forms(lexicon_corpus, "Hoshan") == [
        ("Hoxan", 1, "approved"),
        ("Hoshan", None, "rejected"),
    ]
    assert run_script("approve_confident.py") == "Approved 9 forms.\n"
