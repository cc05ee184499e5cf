"""Writing into a project refreshes untouched drafts, and changes nothing that a person did."""

import shutil
import unicodedata
from functools import partial
from pathlib import Path

import pytest
from invented import write_tsv

from verseweave.errors import InputError
from verseweave.pipelines import project_files
from verseweave.schemas.refs import BOOK, parse_ref
from verseweave.writers.editing import BookEditor

BOOK_PATH = Path("team/MRK.SFM")
SKELETON = "\ufeff\\id MRK\r\n\\c 1\r\n\\p\r\n\\v 1 Our~own \\nd wörd\\nd*.\r\n" + "".join(
    f"\\v {number}\r\n" for number in range(2, 8)
)


def write_drafts(corpus, word, project="team"):
    drafts = {f"MRK 1:{number}": f"Ka {word} lu{number} mo." for number in range(2, 8)}
    corpus.import_hypotheses(write_tsv("drafts.tsv", drafts), target="team", run=word, seed="all")
    return corpus.write(word, project=project, in_place=True)


def read_book():
    return BOOK_PATH.read_bytes().decode("utf-16-le")


def edit_book(old_text, new_text):
    assert old_text in read_book()
    BOOK_PATH.write_bytes(read_book().replace(old_text, new_text).encode("utf-16-le"))


@pytest.fixture
def team_corpus(empty_corpus):
    """The project `team` has one human verse, and six drafts with the word `old`."""
    BOOK_PATH.parent.mkdir()
    BOOK_PATH.write_bytes(SKELETON.encode("utf-16-le"))
    empty_corpus.ingest("team", language="tgt")
    write_drafts(empty_corpus, "old")
    return empty_corpus


@pytest.mark.parametrize("is_ingested", [False, True])
def test_only_untouched_drafts_are_refreshed(team_corpus, is_ingested):
    edit_book("Ka old lu2 mo.", "Ka old lu2 pa.")
    edit_book(" Ka old lu3 mo.", "")
    edit_book("old lu4", "\\nd old\\nd* lu4")
    edit_book("lu5 mo.", "lu5 mo.\\f + \\ft An old note\\f*\r\n\\s An old heading\r\n\\p")
    if is_ingested:
        team_corpus.ingest("team")
    before = read_book()
    assert write_drafts(team_corpus, "new").verses == 3
    expected = before.replace("run old.", "run new.")
    for number in (5, 6, 7):
        expected = expected.replace(f"old lu{number}", f"new lu{number}")
    assert read_book() == expected
    backups = sorted(Path("team", project_files.BACKUP_DIRECTORY).glob("*/MRK.SFM"))
    assert backups[-1].read_bytes().decode("utf-16-le") == before
    assert team_corpus.write("new", project="team", in_place=True).files == []


def test_accepted_verses_reach_project_unless_edited_there(team_corpus):
    team_corpus.ingest("team")
    team_corpus.accept("team", "MRK 1:1", "Our own wörd. More.")
    team_corpus.accept("team", "MRK 1:2", "Accepted.")
    team_corpus.accept("team", "MRK 1:3", "Also accepted.")
    team_corpus.accept("team", "MRK 1:4", "Ka old lu4 mo.")
    edit_book("Ka old lu3 mo.", "Edited in the file.")
    write_drafts(team_corpus, "new")
    for line in ("\\v 2 Accepted.", "\\v 3 Edited in the file.", "\\v 4 Ka old lu4 mo."):
        assert f"{line}\r\n" in read_book()
    assert "Our~own \\nd wörd\\nd*. More.\r\n" in read_book()
    team_corpus.ingest("team")
    assert team_corpus.sql("select ref from conflicts")["ref"].to_pylist() == ["MRK 1:3"]
    assert team_corpus.write("new", project="team", in_place=True).files == []


def test_file_saved_during_write_is_kept_and_acceptance_survives(team_corpus, monkeypatch):
    team_corpus.accept("team", "MRK 1:1", "Our own wörd. More.")
    write_durably = project_files._write_durably

    def save_in_editor(path, content):
        write_durably(path, content)
        BOOK_PATH.write_bytes(saved_text.encode("utf-16-le"))

    saved_text = read_book().replace("lu7 mo.", "lu7 pa.")
    with monkeypatch.context() as patch:
        patch.setattr(project_files, "_write_durably", save_in_editor)
        with pytest.raises(InputError, match="was saved by another program"):
            write_drafts(team_corpus, "new")
    assert read_book() == saved_text
    team_corpus.ingest("team")
    team_corpus.write("new", project="team", in_place=True)
    assert all(text in read_book() for text in ("More.", "new lu6 mo.", "old lu7 pa."))


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("a b c", "a x c"),
        ("a b\\f + \\ft b\\f* c", None),
        ("a\\f + \\ft b\\f* b c", "a\\f + \\ft b\\f* x c"),
        ("\\wj a b c\\wj*", None),
        ("\\nd a\\nd* b c", "\\nd a\\nd* x c"),
        ("a b\n\\s Heading\n\\p c", None),
        ("a b\n\\q2 c", "a x\n\\q2 c"),
        ("a // b c", "a // x c"),
    ],
)
def test_draft_is_replaced_unless_marked_words_change(draft, expected):
    key, header = parse_ref("MRK 1:1")[0], "\\id MRK\n\\c 1\n\\p\n\\v 1 "
    editor = BookEditor(header + draft, key // BOOK * BOOK)
    assert editor.replace_draft([key], "a x c") == bool(expected)
    assert editor.get_text() == header + (expected or draft)


def read_origins(corpus):
    rows = corpus.sql("select origin from verses where edition = 'team' order by key")
    return rows["origin"].to_pylist()


def test_undone_replace_all_restores_drafts_but_old_copy_does_not(team_corpus):
    shutil.copytree("team", "copy")
    edit_book("old lu", "new lu")
    team_corpus.ingest("team")
    team_corpus.ingest("copy", edition="team")
    assert read_origins(team_corpus) == ["human", *["edited"] * 6]
    edit_book("new lu", "old lu")
    team_corpus.ingest("team")
    assert read_origins(team_corpus) == ["human", *["machine"] * 6]
    assert write_drafts(team_corpus, "later").verses == 6


def test_deleted_draft_stays_deleted_after_project_moves(team_corpus):
    team_corpus.ingest("team")
    shutil.move("team", "moved")
    book_path = Path("moved", BOOK_PATH.name)
    book_path.write_bytes(
        book_path.read_bytes().replace(" Ka old lu3 mo.".encode("utf-16-le"), b"")
    )
    for word in ("new", "later"):
        team_corpus.ingest("moved", edition="team")
        assert write_drafts(team_corpus, word, "moved").left_out == ["MRK 1:3"]
    assert team_corpus.accept_passages("team", passages="MRK 1").unedited == 5


@pytest.mark.parametrize("is_in_place", [False, True])
def test_accepted_verses_follow_decomposed_project(empty_corpus, is_in_place):
    decompose = partial(unicodedata.normalize, "NFD")
    BOOK_PATH.parent.mkdir()
    BOOK_PATH.write_bytes(decompose(SKELETON).encode("utf-16-le"))
    empty_corpus.ingest("team", language="tgt")
    write_drafts(empty_corpus, "öld")
    empty_corpus.ingest("team")
    for number, text in [(1, "Our öwn wórd. Möre."), (2, "Accépted."), (8, "Nëw.")]:
        empty_corpus.accept("team", f"MRK 1:{number}", text)
    if is_in_place:
        empty_corpus.write("öld", project="team", in_place=True)
        text = read_book()
    else:
        text = Path(empty_corpus.write("öld", out="books").files[0]).read_text("utf-8")
    assert all(decompose(word) in text for word in ("öwn", "\\nd wórd\\nd*. Möre.", "Accépted."))
    assert unicodedata.is_normalized("NFD", text.partition("\\c 1")[2])
