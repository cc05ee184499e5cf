import csv
from pathlib import Path

import openpyxl
import pytest
from invented import generate_edition, write_tsv

from verseweave.errors import InputError

TARGET = "tgt-new"
SPECIAL_CHARACTER_FORMS = ["=1+1", "'=quoted", "'Eli", "-x", '"a", b;c', "007", "@home"]


@pytest.fixture
def lexicon_corpus(corpus):
    corpus.build_lexicon()
    return corpus


def list_outcomes(edits):
    return sorted((edit.name, edit.form, edit.outcome) for edit in edits)


def list_approved_forms(corpus, name=None):
    return [row.form for row in corpus.list_lexicon(name, edition=TARGET, status="approved")]


def write_file(text, name="list.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def edit_csv(path, changes):
    """Apply `changes` to cells by name and column, and then reverse the rows and the columns."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0])[::-1], delimiter=";")
        writer.writeheader()
        for row in reversed(rows):
            row_changes = changes.get((row["name"], row.get("form"))) or changes.get(
                row["name"], {}
            )
            writer.writerow(row | row_changes)


def test_import_applies_only_edited_rows_after_rebuild_and_gc(lexicon_corpus):
    lexicon_corpus.set_name("Kedor", TARGET, "Qedor")
    lexicon_corpus.set_name("Tobar", TARGET, ["One", "Two"])
    lexicon_corpus.export_lexicon("names.csv", edition=TARGET)
    changes = {"Abim": {"form": "Avim"}, "Gamul": {"status": "Rejected"}, "Melku": {"form": ""}}
    changes |= {("Kedor", "Qedor"): {"form": "Quedor"}, ("Tobar", "Two"): {"rank": "1"}}
    edit_csv("names.csv", changes)
    verses = {ref: text.replace("Zimri", "Simri") for ref, text in generate_edition("tgt").items()}
    lexicon_corpus.ingest(write_tsv("tgt-new.tsv", verses))
    lexicon_corpus.build_lexicon()
    lexicon_corpus.set_name("Serug", TARGET, "Later")
    lexicon_corpus.gc(keep=1)
    assert list_outcomes(lexicon_corpus.import_lexicon("names.csv")) == [
        ("Abim", "Avim", "approved"),
        ("Gamul", "Gamul", "rejected"),
        ("Kedor", "Qedor", "reset"),
        ("Kedor", "Quedor", "approved"),
        ("Melku", "Melku", "rejected"),
        ("Tobar", "One", "approved"),
        ("Tobar", "Two", "approved"),
    ]
    assert list_approved_forms(lexicon_corpus) == ["Avim", "Quedor", "Later", "Two", "One"]
    assert lexicon_corpus.import_lexicon("names.csv") == []


@pytest.mark.parametrize(("format", "column"), [("csv", "form"), ("matrix", TARGET)])
def test_import_reports_conflict_with_edit_after_export(lexicon_corpus, format, column):
    lexicon_corpus.export_lexicon("names.csv", edition=TARGET, format=format)
    edit_csv(
        "names.csv", {"Abim": {column: "File"}, "Gamul": {column: ""}, "Nabit": {column: "Navit"}}
    )
    lexicon_corpus.set_name("Abim", TARGET, "Later")
    edits = lexicon_corpus.import_lexicon("names.csv")
    assert list_outcomes(edits) == [
        ("Abim", "File", "conflict"),
        ("Gamul", "Gamul", "rejected"),
        ("Nabit", "Navit", "approved"),
    ]
    assert "Later approved" in edits[-1].detail
    assert list_approved_forms(lexicon_corpus, "Abim") == ["Later"]
    lexicon_corpus.import_lexicon("names.csv", overwrite=True)
    assert list_approved_forms(lexicon_corpus, "Abim")[0] == "File"
    assert lexicon_corpus.import_lexicon("names.csv") == []


@pytest.mark.parametrize("format", [None, "matrix"])
@pytest.mark.parametrize("path", ["names.csv", "names.tsv", "names.xlsx"])
def test_export_escapes_formula_cells(corpus, path, format):
    with corpus.edit_lexicon() as editor:
        for text in SPECIAL_CHARACTER_FORMS:
            editor.set(text, TARGET, text, new=True)
    corpus.export_lexicon(path, format=format)
    if path.endswith("xlsx"):
        cells = [cell for row in openpyxl.load_workbook(path).active for cell in row]
        assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    else:
        assert "\n'=1+1" in Path(path).read_text("utf-8")
    assert corpus.import_lexicon(path) == []


def test_import_without_export_state_applies_all_decisions(lexicon_corpus):
    lexicon_corpus.set_name("Abim", TARGET, SPECIAL_CHARACTER_FORMS)
    lexicon_corpus.export_lexicon("names.csv")
    edit_csv("names.csv", {"Abim": {"exported": ""}})
    lexicon_corpus.revert(2)
    lexicon_corpus.import_lexicon("names.csv")
    assert list_approved_forms(lexicon_corpus) == SPECIAL_CHARACTER_FORMS


def test_import_reads_user_defined_table(lexicon_corpus):
    text = "Our names\n\nName;Language;Form\nabim;TGT;Avim||Avime\nHosham;tgt;Osam\nZimri;xyz;Z\n"
    edits = lexicon_corpus.import_lexicon(write_file(text))
    assert list_approved_forms(lexicon_corpus) == ["Avim", "Avime", "Osam"]
    assert edits[2].detail == "new term, though like Hoshan"
    assert edits[3].outcome == "skipped"
    assert edits[3].detail.startswith("list.csv:6: Unknown edition 'xyz'")


def test_import_overrides_only_current_author_decisions(corpus, monkeypatch):
    corpus.import_lexicon(write_file("term,tgt,aaa\nfever,qaq,calor\n"))
    corpus.import_lexicon(write_file("name,form\nfever,q'aq'\n"), edition=TARGET)
    monkeypatch.setenv("CORPUS_AUTHOR", "another")
    (conflict,) = corpus.import_lexicon(write_file("name,tgt\nfever,other\n"))
    assert conflict.outcome == "conflict"
    assert [row.form for row in corpus.list_lexicon("fever")] == ["calor", "q'aq'"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a,b\n1,2\n", "header"), ("name,form\nA,B\n", "--edition"), ("name,x\nA,B\n", "named form")],
)
def test_import_rejects_invalid_header(corpus, text, cause):
    with pytest.raises(InputError, match=cause):
        corpus.import_lexicon(write_file(text))


def test_paratext_renderings_round_trip(lexicon_corpus):
    terms = '<L><Term Id="ours"><Gloss>Abim</Gloss><Category>PN</Category></Term></L>'
    write_file(terms, "ProjectBiblicalTerms.xml")
    entries = [("Πέτρος", "false", "Pedro (apostle)||Lu'"), ("Παῦλος", "true", "Pablo")]
    entries += [("ours", "false", "Ab*"), ("unlisted", "false", "x")]
    body = "".join(
        f'<TermRendering Id="{term_id}" Guess="{guess}">'
        f"<Renderings>{text}</Renderings></TermRendering>"
        for term_id, guess, text in entries
    )
    path = write_file(f"<TermRenderingsList>{body}</TermRenderingsList>", "TermRenderings.xml")
    assert list_outcomes(lexicon_corpus.import_lexicon(path, edition=TARGET)) == [
        ("Abim", "Abim", "approved"),
        ("Peter", "Lu'", "approved"),
        ("Peter", "Pedro", "approved"),
        ("unlisted", "x", "skipped"),
    ]
    assert lexicon_corpus.export_lexicon("out/TermRenderings.xml", edition=TARGET) >= 1
    assert "<Renderings>Pedro||Lu'<" in Path("out/TermRenderings.xml").read_text("utf-8")
    assert lexicon_corpus.import_lexicon("out/TermRenderings.xml", edition=TARGET) == []
    lexicon_corpus.set_name("Peter", TARGET, "Later")
    assert (
        lexicon_corpus.import_lexicon("out/TermRenderings.xml", edition=TARGET)[0].outcome
        == "conflict"
    )
    write_file("<ScriptureText/>", "Settings.xml")
    with pytest.raises(InputError, match="would be lost"):
        lexicon_corpus.export_lexicon(path, edition=TARGET)


def test_import_ignores_deleted_columns(lexicon_corpus):
    lexicon_corpus.set_name("Abim", TARGET, "Avim")
    lexicon_corpus.reject_name("Gamul", TARGET)
    lexicon_corpus.export_lexicon("names.tsv")
    rows = [line.split("\t") for line in Path("names.tsv").read_text("utf-8-sig").splitlines()]
    text = "\n".join("\t".join(row[:4] + row[-1:]) for row in rows)
    assert lexicon_corpus.import_lexicon(write_file(text, "names.tsv")) == []


def test_respelled_gloss_matches_only_in_shared_chapters(lexicon_corpus):
    terms = "".join(
        f'<Term Id="{term_id}"><Category>PN</Category><Gloss>{gloss}</Gloss>'
        f"<References><Verse>{chapter_code}00100002</Verse></References></Term>"
        for term_id, gloss, chapter_code in [("a", "Dorath", "042001"), ("b", "Hoshen", "001001")]
    )
    write_file(f"<BiblicalTermsList>{terms}</BiblicalTermsList>", "ProjectBiblicalTerms.xml")
    entry = '<TermRendering Id="{0}"><Renderings>{0}</Renderings></TermRendering>'
    body = entry.format("a") + entry.format("b")
    path = write_file(f"<TermRenderingsList>{body}</TermRenderingsList>", "TermRenderings.xml")
    edits = lexicon_corpus.import_lexicon(path, edition=TARGET)
    assert [(edit.name, edit.detail) for edit in edits] == [
        ("Doreth", None),
        ("Hoshen", "new term, though like Hoshan"),
    ]
