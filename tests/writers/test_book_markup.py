"""A written book never loses the headings, notes or character markup of the team's own verses."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented import write_tsv

from verseweave import Corpus
from verseweave.catalog.change import Change
from verseweave.catalog.snapshot import Snapshot
from verseweave.pipelines.book_verses import read_book_verses
from verseweave.schemas.relations import Kind
from verseweave.writers.editing import BookEditor

MARK_KEY = 41_000_000
HEADER = "\\id MRK Team\n\\h Marka\n\\mt1 Marka\n\\ip An \\bk introduction\\bk*.\n"
CHAPTER_1 = (
    "\\c 1\n\\s1 First heading\n\\p\n"
    "\\v 1 Ka \\nd Mo\\nd*, lu\\f + \\fr 1:1 \\ft A note.\\f* pa.\n"
    "\\v 2\n"
    '\\s1 Second heading\n\\q1\n\\v 4 \\w Ti|lemma="x"\\w* ne\n'
    "\\q2 \\wj so ri\\wj*.\\x - \\xt Isa 1\\x*\n"
)
CHAPTER_3 = "\\c 3\n\\s1 Third heading\n\\p\n\\v 1 Bo\\f + \\ft Another note.\\f* da.\n"
TEAM_VERSES = {"MRK 1:1": "Ka Mo, lu pa.", "MRK 1:4": "Ti ne so ri.", "MRK 3:1": "Bo da."}
DRAFTS = {f"MRK {ref}": f"Draft {ref}." for ref in ("1:2", "1:3", "1:5", "1:6", "2:1")}


def ingest_book(corpus, text, path="team/42MRK.SFM"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    assert corpus.ingest(path, edition="tgt-team")[0].status in ("added", "changed")


def import_drafts(corpus, drafts, seed="all"):
    corpus.import_hypotheses(write_tsv("drafts.tsv", drafts), target="tgt-team", seed=seed, run="r")


def write_book(corpus, **options):
    (path,) = corpus.write("r", "out", **options).files
    return Path(path).read_text(encoding="utf-8")


def read_verses(path):
    (corpus := Corpus("other.corpus")).ingest(path, language="tgt", edition="tgt-read")
    return {verse.ref: verse.text for verse in corpus.show("all")}


@pytest.fixture
def team_corpus(empty_corpus):
    ingest_book(empty_corpus, HEADER + CHAPTER_1 + CHAPTER_3)
    import_drafts(empty_corpus, DRAFTS)
    return empty_corpus


def test_a_begun_book_is_the_teams_file_with_the_drafts_added(team_corpus):
    text = write_book(team_corpus)
    assert read_verses("out") == TEAM_VERSES | DRAFTS
    additions = r"\n\\rem Machine.*|\n\\c 2\n\\p|(\n\\v [1356])? Draft \d:\d\."
    assert re.sub(additions, "", text) == HEADER + CHAPTER_1 + CHAPTER_3
    assert text.index("Draft 1:3.") < text.index("Second heading")


def test_a_corrected_verse_keeps_its_notes_and_character_markup(team_corpus):
    team_corpus.accept("tgt-team", "MRK 1:1", "Ke ku Mo; lo pa.")
    team_corpus.accept("tgt-team", "MRK 1:4", "Ti so ri ga.")
    text = write_book(team_corpus)
    assert "\\v 1 Ke ku \\nd Mo\\nd*; lo\\f + \\fr 1:1 \\ft A note.\\f* pa.\n" in text
    assert '\\w Ti|lemma="x"\\w* \n\\q2 \\wj so ri ga\\wj*.\\x - \\xt Isa 1\\x*' in text


def test_a_newer_draft_replaces_one_that_the_team_ingested(team_corpus):
    edited_text = write_book(team_corpus).replace("\\c 2\n", "\\c 2\n\\s1 New heading\n")
    ingest_book(team_corpus, edited_text)
    import_drafts(team_corpus, {"MRK 2:1": "A better one."})
    assert write_book(team_corpus, force=True) == edited_text.replace("Draft 2:1.", "A better one.")


def test_ingesting_one_chapter_keeps_the_markup_of_the_others(team_corpus):
    new_chapter = CHAPTER_3.replace("Third", "Changed")
    ingest_book(team_corpus, f"\\id MRK\n{new_chapter}", "chapter/MRK.usfm")
    team_corpus.ingest(
        write_tsv("plain.tsv", {"MRK 3:1": "Bo di.", "MRK 4:1": "Fa."}), edition="tgt-team"
    )
    text = write_book(team_corpus)
    assert all(line in text for line in (HEADER + CHAPTER_1).splitlines())
    assert text.endswith(new_chapter.replace("da.", "di.").rstrip() + "\n\\c 4\n\\p\n\\v 1 Fa.\n")


def test_ingesting_older_drafts_of_a_chapter_keeps_the_teams_markup(empty_corpus):
    ingest_book(empty_corpus, "\\id LUK\n\\c 1\n\\p\n\\v 1 Ga.\n", "team/43LUK.SFM")
    import_drafts(empty_corpus, {"MRK 3:1": "Old draft."})
    empty_corpus.write("r", "old")
    ingest_book(empty_corpus, HEADER + CHAPTER_3)
    empty_corpus.ingest("old", edition="tgt-team")
    import_drafts(empty_corpus, DRAFTS)
    assert write_book(empty_corpus).endswith(CHAPTER_3)


@pytest.mark.parametrize("format", ["usfm", "usx"])
def test_markup_that_cannot_be_reproduced_gives_drafts_only_under_another_name(team_corpus, format):
    if format == "usfm":  # as in a catalog of format 1
        snapshot = Snapshot.open(team_corpus.root)
        with Change(snapshot) as change:
            change.drop_entries(lambda entry: entry.kind == Kind.USFM)
            change.commit("Remove the stored USFM")
    result = team_corpus.write("r", "out", format=format)
    assert [Path(path).stem[-12:] for path in result.files] == ["-drafts-only"]
    assert result.left_out == list(TEAM_VERSES)
    assert read_verses("out") == DRAFTS


def test_notes_are_not_left_under_another_verse_by_a_change_of_numbering(empty_corpus):
    ingest_book(empty_corpus, "\\id JON\n\\c 2\n\\p\n\\v 1 Ka\\f + \\ft Note\\f*.\n\\v 2 Mo.\n")
    import_drafts(empty_corpus, {"JON 3:1": "Draft."})
    assert "drafts-only" in empty_corpus.write("r", "out", versification="org").files[0]


def test_a_book_that_was_held_out_whole_is_a_plain_draft(team_corpus):
    import_drafts(team_corpus, dict.fromkeys(TEAM_VERSES, "Draft."), seed="none")
    assert "heading" not in write_book(team_corpus)


@given(st.lists(st.sampled_from(["Ka", "Mo,", "Mo", "lu", "pa.", "Ti", "ri.", "é"]), min_size=1))
def test_replacing_a_verse_gives_the_new_text_and_keeps_all_markup(words):
    text, new_text = HEADER + CHAPTER_1, " ".join(words)
    editor = BookEditor(text, MARK_KEY)
    editor.replace_verses([MARK_KEY + 1001], new_text)
    editor.replace_verses([MARK_KEY + 1004], new_text)
    assert read_book_verses(editor.get_text(), MARK_KEY)[1] == [new_text] * 2
    markup = r"\\[fx] .*?\\[fx]\*|\\s1.*|\\\w+\*?"
    assert re.findall(markup, editor.get_text()) == re.findall(markup, text)
