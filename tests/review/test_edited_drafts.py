"""An edited draft is a person's work, but joins the seed only when it is checked."""

import json
import re
from pathlib import Path

import pytest
from invented import generate_edition, generate_vocabulary, write_tsv

from verseweave.catalog.authors import use_author
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.relations import Kind

TARGET = "tgt-new"
LUKE = generate_edition("tgt", {"LUK": 1})
DRAFTS = generate_edition("tgt", {"MRK": 2})
REVISIONS = generate_edition("rev", {"MRK": 2})
REFS = list(DRAFTS)


@pytest.fixture
def team_corpus(empty_corpus):
    """The target has a chapter of Luke, and drafts of Mark are written to `drafts.tsv`."""
    empty_corpus.ingest(write_tsv("tgt-new.tsv", LUKE))
    path = write_tsv("system.tsv", DRAFTS)
    empty_corpus.import_hypotheses(path, target=TARGET, seed="LUK", run="first")
    empty_corpus.write("first", "drafts.tsv")
    return empty_corpus


def ingest_edits(corpus, edits, path="drafts.tsv"):
    (result,) = corpus.ingest(write_tsv(path, read_tsv(path) | edits), edition=TARGET)
    assert result.status != "failed", result.messages
    return result


def read_tsv(path):
    return dict(line.split("\t") for line in Path(path).read_text("utf-8").splitlines())


def select_revisions(refs):
    return {ref: REVISIONS[ref] for ref in refs}


def read_mark(corpus, column="origin"):
    snapshot = Snapshot.open(corpus.root)
    rows = snapshot.read_table(snapshot.get_entry(Kind.EDITION, TARGET)).to_pylist()
    return [row[column] for row in rows if row["book"] == "MRK"]


def list_seed_refs(corpus):
    return [ref for ref in read_seed(Snapshot.open(corpus.root), TARGET, None).refs if "MRK" in ref]


def test_replace_all_in_every_verse_is_kept_but_not_used(team_corpus):
    edits = {ref: text.replace("a", "ä").replace(".", "!") for ref, text in DRAFTS.items()}
    assert "40 verses are edited drafts" in " ".join(ingest_edits(team_corpus, edits).messages)
    assert (read_mark(team_corpus), list_seed_refs(team_corpus)) == (["edited"] * 40, [])
    assert len(team_corpus.sql("from verse_history where origin = 'edited'")) == 40
    with pytest.raises(InputError, match="no text to score against"):
        team_corpus.score("first")
    team_corpus.write("first", "again.tsv")
    assert read_tsv("again.tsv") == edits


def test_chapter_joins_seed_when_over_half_is_revised(team_corpus):
    ingest_edits(team_corpus, select_revisions(REFS[1:11]))
    assert list_seed_refs(team_corpus) == []
    ingest_edits(team_corpus, select_revisions(REFS[12:13]))
    assert read_mark(team_corpus) == ["post-edited"] * 13 + ["machine"] * 27
    assert ingest_edits(team_corpus, {}).status == "unchanged"

    # A later replace-all does not add the rest of that chapter, but a further revision does.
    verses = read_tsv("drafts.tsv")
    ingest_edits(team_corpus, {ref: text.replace(".", "!") for ref, text in verses.items()})
    assert read_mark(team_corpus) == ["post-edited"] * 13 + ["edited"] * 27
    ingest_edits(team_corpus, select_revisions(REFS[19:20]))
    assert list_seed_refs(team_corpus) == REFS[:20]


def test_accepted_passage_stays_checked_after_ingest(team_corpus, run_command):
    ingest_edits(team_corpus, select_revisions(["MRK 1:2", "MRK 2:2"]))
    with use_author("ana"):
        result = team_corpus.accept_passages(TARGET, "MRK 1,LUK")
    assert (result.edited, result.unedited, result.already_checked) == (1, 19, 20)
    assert ingest_edits(team_corpus, {}).status == "unchanged"
    assert list_seed_refs(team_corpus) == REFS[:20]
    assert len(team_corpus.sql("from verse_history where author = 'ana'")) == 20
    output = run_command("accept", TARGET, "--passages", "MRK 1", "--json").stdout
    (row,) = json.loads(output)
    assert (row["version"], row["already_checked"]) == (result.version, 20)


@pytest.mark.parametrize("is_ingested", [False, True])
def test_corrections_ingested_after_acceptance_are_checked(team_corpus, is_ingested):
    if is_ingested:
        ingest_edits(team_corpus, {})
    team_corpus.accept_passages(TARGET, "MRK")
    edits = select_revisions(REFS[:8] + REFS[20:38])
    ingest_edits(team_corpus, edits)
    assert list_seed_refs(team_corpus) == REFS
    assert read_mark(team_corpus, "text") == list((DRAFTS | edits).values())
    ingest_edits(team_corpus, {REFS[0]: DRAFTS[REFS[0]]})
    assert read_mark(team_corpus, "text")[0] == DRAFTS[REFS[0]]


def test_acceptance_takes_project_draft_over_file_written_later(team_corpus):
    Path("project").mkdir()
    Path("project/Settings.xml").write_text(
        "<ScriptureText><Encoding>65001</Encoding><Versification>4</Versification>"
        '<Naming PrePart="" PostPart="TGT.SFM" BookNameForm="41MAT"/></ScriptureText>'
    )
    ingest_edits(team_corpus, {})
    team_corpus.import_hypotheses(write_tsv("b.tsv", REVISIONS), target=TARGET, seed="LUK", run="b")
    team_corpus.write("b", project="project", in_place=True)
    team_corpus.write("first", "scored.tsv")
    team_corpus.accept_passages(TARGET, "MRK 1:1")
    assert read_mark(team_corpus, "text")[:2] == [REVISIONS["MRK 1:1"], DRAFTS["MRK 1:2"]]


def test_accepting_one_edited_draft_unchanged_checks_it(team_corpus):
    ingest_edits(team_corpus, {"MRK 1:1": "Edited."})
    team_corpus.accept(TARGET, "MRK 1:1", "Edited.", was="Edited.")
    assert list_seed_refs(team_corpus) == ["MRK 1:1"]


def test_conflict_is_left_out_of_acceptance(team_corpus):
    team_corpus.write("first", "other.tsv")
    ingest_edits(team_corpus, {"MRK 1:1": "Ours."})
    ingest_edits(team_corpus, {"MRK 1:1": "Theirs."}, "other.tsv")
    assert team_corpus.accept_passages(TARGET, "MRK 1").left_out == ["MRK 1:1"]
    assert list_seed_refs(team_corpus) == REFS[1:20]


def test_invalid_passages_are_rejected(team_corpus):
    for passages, cause in [("JHN", "no verse and no written draft"), ("rest", "Give books")]:
        with pytest.raises(InputError, match=cause):
            team_corpus.accept_passages(TARGET, passages)


def test_replace_all_changes_later_drafts_and_adds_no_seed_verse(drafted_corpus):
    old_word = re.compile(generate_vocabulary("tgt")[7], re.IGNORECASE)

    def redraft_texts(**options):
        return [verse.text for verse in drafted_corpus.redraft("first", **options).hypotheses]

    def replace_word(text):
        return old_word.sub(lambda match: "Gogo" if match[0].istitle() else "gogo", text)

    first_texts = redraft_texts(passages="MRK 2")
    assert old_word.search(" ".join(first_texts))
    drafted_corpus.write("first", "drafts.tsv")
    chapter = {ref: text for ref, text in read_tsv("drafts.tsv").items() if ref in REFS[:20]}
    write_tsv("drafts.tsv", {ref: replace_word(text) for ref, text in chapter.items()})
    ingest_edits(drafted_corpus, {})
    assert list_seed_refs(drafted_corpus) == []
    expected = list(map(replace_word, first_texts))
    assert redraft_texts(passages="MRK 2") == expected
    assert redraft_texts(passages="MRK 2", seed="LUK") == first_texts

    # The correction outlasts the run whose drafts were edited.
    redraft_texts(run="first")
    drafted_corpus.gc(keep=1)
    assert redraft_texts(passages="MRK 2") == expected


def test_removed_seed_verse_does_not_block_redraft(drafted_corpus):
    luke = generate_edition("tgt", {"LUK": 8})
    del luke["LUK 1:1"]
    drafted_corpus.ingest(write_tsv("tgt-new.tsv", luke | {"LUK 1:2": "Changed."}))

    def count_reused_drafters(seed):
        assert drafted_corpus.redraft("first", seed=seed, passages="MRK 1:1", run="new").hypotheses
        entries = Snapshot.open(drafted_corpus.root).entries[Kind.DRAFTER]
        return int(entries["new, 0"].file == entries["first, 0"].file)

    assert list(map(count_reused_drafters, [None, "LUK", "LUK 1:2-8:20"])) == [1, 1, 0]
    with pytest.raises(InputError, match="lacks 1 verses that first was trained on: LUK 1:2"):
        drafted_corpus.redraft("first", seed="LUK 1:3-8:20")
