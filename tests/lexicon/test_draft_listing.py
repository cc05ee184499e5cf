"""A run's names, the history of decisions, and conditional edits."""

from pathlib import Path

import pytest
from invented import NAMES, generate_edition, generate_meaning, list_refs, write_tsv

from verseweave.catalog.authors import use_author
from verseweave.catalog.decisions import DecidedForms
from verseweave.catalog.snapshot import Snapshot
from verseweave.lexicon.draft_listing import DraftListing
from verseweave.lexicon.draft_spellings import DraftSpellings
from verseweave.lexicon.editor import DecisionConflictError

TARGET = "tgt-new"


def test_history_records_every_writer_and_survives_revert_and_gc(corpus):
    with use_author("Ana"):
        corpus.set_name("Abim", TARGET, ["Avim", "Avime"], new=True)
    with use_author("Ben"):
        corpus.reject_name("Abim", TARGET, "Avim")
    with use_author("Cy"):
        corpus.revert(1)
    corpus.gc(keep=1)
    query = "select author, version, previous_approved, approved, rejected from decision_history"
    assert [tuple(row.values()) for row in corpus.sql(query).to_pylist()] == [
        ("Ana", 2, [], ["Avim", "Avime"], []),
        ("Ben", 3, ["Avim", "Avime"], ["Avime"], ["Avim"]),
        ("Cy", 4, ["Avime"], [], []),
    ]


def test_compare_and_set_is_checked_again_in_the_commit(corpus):
    with pytest.raises(DecisionConflictError, match="Theirs"), corpus.edit_lexicon() as editor:
        editor.compare_and_set("Abim", TARGET, DecidedForms(), DecidedForms(("Ours",)))
        corpus.set_name("Abim", TARGET, "Theirs", new=True)
    with corpus.edit_lexicon() as editor:
        editor.compare_and_set("Abim", TARGET, DecidedForms(), DecidedForms(("Theirs",)))
    assert corpus.log()[0].version == 2


def test_listing_and_report_have_the_drafts_spelling_of_a_rejected_name(drafted_corpus):
    corpus = drafted_corpus
    corpus.build_lexicon()
    refs = list_refs({"MRK": 1})[5:14]
    expected_names = {word for ref in refs for word in generate_meaning(ref)} & set(NAMES)
    name = max(expected_names)
    corpus.reject_name(name, TARGET)
    drafts = generate_edition("tgt", {"MRK": 1})
    drafts = {ref: drafts[ref].replace(name, f"{name}u") for ref in refs}
    corpus.import_hypotheses(
        write_tsv("drafts.tsv", drafts), target=TARGET, seed="LUK", run="other"
    )
    snapshot = Snapshot.open(corpus.root)
    names = DraftListing(snapshot, DraftSpellings(snapshot, "other")).list_names()
    drafted_names = [item for item in names if item.mentions and not item.is_term]
    assert {item.key for item in drafted_names} == expected_names != set(NAMES)
    assert (names[0].key, list(names[0].spelling_counts)) == (name, [f"{name}u"])
    assert names[0].matches_query(f"{name.upper()}Ú")
    assert not names[1].matches_query(f"{name}u")
    corpus.report("other", "report.html")
    assert f"<td>{name}u</td>" in Path("report.html").read_text("utf-8").replace(' dir="auto"', "")


def test_commands_report_a_name_that_has_no_form_left(corpus, monkeypatch):
    notes = []
    corpus.set_name("Abim", TARGET, "Avim", new=True)
    corpus.set_name("Kedor", TARGET, ["Qedor", "Kidur"], new=True)
    monkeypatch.setattr(type(corpus.progress), "note", lambda _, text: notes.append(text))
    corpus.reject_name("Kedor", TARGET)
    corpus.reject_name("Abim", TARGET)
    assert [row.form for row in corpus.list_lexicon(best=True)] == ["Kidur"]
    assert len(notes) == 2
    assert notes[0].startswith("Abim has no form left")
    assert "all their forms are rejected: Abim." in notes[1]
