"""Every command that reads a table reports the columns, sheets and cells that it does not store."""

from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import read_bytes

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.progress import Progress


class RecordedProgress(Progress):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(message)


def record_notes(corpus):
    corpus.progress = RecordedProgress()
    return corpus.progress.notes


def write_text(path, text):
    Path(path).write_text(text, "utf-8")
    return path


def write_workbook(path, rows):
    """Write `rows`, a hidden sheet `Old` with the same rows, and a sheet `About` with no header."""
    workbook = openpyxl.Workbook()
    hidden_sheet = workbook.create_sheet("Old")
    hidden_sheet.sheet_state = "hidden"
    for row in rows:
        workbook.active.append(row)
        hidden_sheet.append(row)
    workbook.create_sheet("About").append(["By us"])
    workbook.save(path)
    return path


def get_rows(corpus, query):
    return [tuple(row.values()) for row in corpus.sql(query).to_pylist()]


def assert_reported(messages, *expected_parts):
    assert [part for part in expected_parts if part not in " ".join(messages)] == []


VERSE_ROWS = [
    ["ref", "text", "notes", "unfilled"],
    ["MRK 1:1", "#NAME?", "check"],
    ["MRK 1:2", "#¡REF!"],
    ["MRK 1:3", "n/a"],
    ["MRK 1:4", "Na."],
]


def test_ingest_reports_unused_columns_sheets_and_error_cells(empty_corpus):
    (result,) = empty_corpus.ingest(write_workbook("eng-a.xlsx", VERSE_ROWS))
    assert get_rows(empty_corpus, "select ref, text from verses") == [("MRK 1:4", "Na.")]
    expected = [
        "not stored: 'notes'.",
        "'Old' is hidden",
        "'About'",
        ":2: MRK 1:1",
        "#¡REF!",
        "n/a",
    ]
    assert_reported(result.messages, *expected)


def test_hypotheses_import_reports_unstored_cells(corpus):
    notes = record_notes(corpus)
    path = write_workbook("system.xlsx", VERSE_ROWS)
    draft = corpus.import_hypotheses(path, target="tgt-new", seed="LUK", run="external")
    assert draft.run == "external"
    assert get_rows(corpus, "select ref, text from hypotheses") == [("MRK 1:4", "Na.")]
    assert_reported(notes, "'notes'", "'Old' is hidden", "#NAME?")


def test_ingest_reports_nested_parquet_column(empty_corpus):
    pq.write_table(
        pa.table({"ref": ["MRK 1:1"], "text": ["Ka."], "tags": [["a"]]}), "eng-a.parquet"
    )
    assert_reported(empty_corpus.ingest("eng-a.parquet")[0].messages, "not stored: tags")


@pytest.mark.parametrize(
    "content",
    [
        b'ref,text\nMRK 1:1,"Ka,\nlu, mi."\n',
        b'text;ref\n"Ka,\nlu, mi.";MRK 1:1\n',
        b'MRK 1:1\t"Ka,\nlu, mi."\n',
    ],
)
def test_quoted_cell_may_span_lines(content):
    assert read_bytes("csv", content) == [{"MRK 1:1": "Ka, lu, mi."}]


def test_lexicon_import_skips_placeholders_and_reports_columns_and_sheets(corpus):
    rows = [["name", "form", "notes"], ["fever", "qaq", "check"]]
    rows += [[name, form] for name, form in [("a", "?"), ("b", "-"), ("c", "N/A"), ("d", "#NV")]]
    edits = corpus.import_lexicon(write_workbook("terms.xlsx", rows), edition="tgt-new")
    assert [edit.form for edit in edits if edit.outcome == "approved"] == ["qaq"]
    details = [edit.detail for edit in edits if edit.outcome == "skipped"]
    assert_reported(details, "'?'", "'-'", "'N/A'", "#NV", "column 3", "[Old]", "[About]")


def test_lexicon_matrix_placeholder_keeps_approved_form(corpus):
    corpus.import_lexicon(write_text("a.csv", "name,tgt\nfever,qaq\n"))
    (edit,) = corpus.import_lexicon(write_text("b.csv", "name,tgt\nfever,-\n"))
    assert edit.outcome == "skipped"
    assert [row.form for row in corpus.list_lexicon("fever")] == ["qaq"]


def test_dictionary_import_keeps_bracketed_glosses_and_reports_unstored_cells(empty_corpus):
    notes = record_notes(empty_corpus)
    rows = [
        ["word", "spa", "pos"],
        ["ja", "casa (de adobe, de piedra); hogar [a; b], techo (roto, viejo", "n"],
        ["lu", "#N/A"],
        ["mi", "sol", None, "luz"],
    ]
    empty_corpus.import_dictionary(write_workbook("words.xlsx", rows), language="tgt")
    assert {gloss for (gloss,) in get_rows(empty_corpus, "select gloss from dictionaries")} == {
        *("casa (de adobe, de piedra)", "hogar [a; b]", "techo (roto", "viejo", "sol")
    }
    assert_reported(notes, "'pos'", "column 4", "line 4", "#N/A", "[Old]", "[About]")


def test_dictionary_import_rejects_unclosed_quote(empty_corpus):
    path = write_text("words.csv", 'word,spa\nja,"casa\nlu,sol"\n')
    with pytest.raises(InputError, match=r"words\.csv:2: the quotation mark"):
        empty_corpus.import_dictionary(path, language="tgt")


def test_ratings_import_reports_unstored_cells(corpus):
    corpus.import_hypotheses(
        write_text("system.tsv", "MRK 1:1\tKa.\n"), target="tgt-new", seed="LUK", run="external"
    )
    corpus.export_ratings("external", "sheet.xlsx", source="aaa-close")
    header, row = openpyxl.load_workbook("sheet.xlsx").active.values
    rows = [[*header, "comment"], [*row[:4], "yes", "yes", "no", "#REF!", "Too literal"]]
    notes = record_notes(corpus)
    corpus.import_ratings(write_workbook("rated.xlsx", rows), rater="Ana")
    assert get_rows(corpus, "select rater from ratings") == [("Ana",)]
    assert_reported(notes, "not stored: 'comment'.", "#REF!", "[Old]", "[About]")


def test_languages_import_reports_unstored_cells(empty_corpus):
    notes = record_notes(empty_corpus)
    rows = [
        ["code", "family", "genus", "speakers"],
        ["usp", "Mayan", "?", 5000],
        ["quc", "MAYAN", "#N/A"],
    ]
    assert empty_corpus.import_languages(write_workbook("languages.xlsx", rows)) == 2
    assert Snapshot.open(empty_corpus.root).language_metadata == {
        code: {"family": "Mayan"} for code in ("usp", "quc")
    }
    assert_reported(notes, "'speakers'", ":2: the genus", "#N/A", "[Old]", "[About]")


TWO_TEXT_COLUMNS_CSV = "book,chapter,verse,text,translation\n41,1,1,One.,Uno.\n67,1,2,Two.,Dos.\n"


def test_options_select_text_column_and_book_numbering(empty_corpus, run_command):
    options = ["--text-column", "Translation", "--book-numbering", "paratext"]
    messages = run_command("ingest", write_text("spa-a.csv", TWO_TEXT_COLUMNS_CSV), *options).stderr
    expected = [("MAT 1:1", "Uno."), ("REV 1:2", "Dos.")]
    assert get_rows(empty_corpus, "select ref, text from verses order by key") == expected
    assert "not stored: 'text'" in messages


@pytest.mark.parametrize(("numbering", "number"), [("standard", 41), ("paratext", 42), ("nt", 2)])
def test_hypotheses_import_accepts_text_column_and_book_numbering(corpus, numbering, number):
    path = write_text("system.csv", f"b,c,v,text,translation\n{number},1,1,Ka lu.,Mi so.\n")
    options = {"text_column": "translation", "book_numbering": numbering}
    corpus.import_hypotheses(path, target="tgt-new", seed="LUK", **options)
    assert get_rows(corpus, "select ref, text from hypotheses") == [("MRK 1:1", "Mi so.")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text_column": "spa"}, "'spa' names no column. The header offers: text, translation"),
        ({"text_column": "text", "book_numbering": "standard"}, "standard has no book 67"),
    ],
)
def test_option_inconsistent_with_table_is_rejected(empty_corpus, options, cause):
    (result,) = empty_corpus.ingest(write_text("spa-a.csv", TWO_TEXT_COLUMNS_CSV), **options)
    assert result.status == "failed"
    assert cause in result.messages[0]
