"""No written cell is a formula, and reading a written table gives the original text."""

import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented import generate_edition, write_tsv
from openpyxl import load_workbook

from verseweave import Corpus
from verseweave.fileio.cells import Cells
from verseweave.text.spreadsheet import escape_formula, write_delimited

TEXTS = [
    "=1+1",
    "+ka",
    "@ka",
    "- Go, now.",
    "'=ka",
    "''-ka",
    "'ajaw che'",
    '"-Go," he said.',
    "—Ya.",
]
DRAFTS = {f"MRK 1:{verse}": text for verse, text in enumerate(TEXTS, 1)}
WRITERS = {
    "write.tsv": lambda corpus, path: corpus.write("r", path),
    "write.xlsx": lambda corpus, path: corpus.write("r", path, source="aaa-close"),
    "combine.tsv": lambda corpus, path: corpus.combine("r,s", out=path),
    "sql.csv": lambda corpus, path: corpus.save_sql(QUERY, path),
    "sql.tsv": lambda corpus, path: corpus.save_sql(QUERY, path),
}
QUERY = "select ref, text from hypotheses where run = 'r'"


def list_formulas(path):
    if path.endswith(".xlsx"):
        cells = [cell for row in load_workbook(path).active for cell in row]
        return [cell.value for cell in cells if cell.data_type == "f"]
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter="," if path.endswith(".csv") else "\t"))
    return [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def read_texts(corpus, query):
    return dict(zip(*corpus.sql(query).to_pydict().values(), strict=True))


@pytest.fixture
def drafted_corpus(corpus):
    """A corpus whose runs `r` and `s` contain `DRAFTS`, imported unescaped from Parquet."""
    corpus.remove("tgt-new")
    corpus.ingest(write_tsv("tgt-new.tsv", generate_edition("tgt", {"LUK": 8})))
    values = "select unnest(?) as ref, unnest(?) as text"
    corpus.save_sql(values, "drafts.parquet", [list(DRAFTS), TEXTS])
    for run in "rs":
        corpus.import_hypotheses("drafts.parquet", target="tgt-new", seed="LUK", run=run)
    return corpus


@given(st.lists(st.text("'\"=+-@ \t\nañ", max_size=5), min_size=1))
def test_formula_escaping_is_reversible(texts):
    cells = Cells.from_rows([(1, [" "]), (2, ["x", *map(escape_formula, texts)]), (3, [""])])
    assert cells.remove_formula_guards().to_rows() == [(2, ["x", *texts])]


@pytest.mark.parametrize("path", WRITERS)
def test_output_table_has_no_formula_and_round_trips(drafted_corpus, path):
    WRITERS[path](drafted_corpus, path)
    assert list_formulas(path) == []
    other_corpus = Corpus("other.corpus")
    other_corpus.ingest(path, edition="tgt-copy")
    assert read_texts(other_corpus, "select ref, text from verses") == DRAFTS
    drafted_corpus.import_hypotheses(path, target="tgt-new", seed="LUK", run="back")
    assert read_texts(drafted_corpus, QUERY.replace("'r'", "'back'")) == DRAFTS


@pytest.mark.parametrize("path", ["write.tsv", "write.xlsx", "combine.tsv"])
def test_unedited_escaped_draft_keeps_machine_origin(drafted_corpus, path):
    WRITERS[path](drafted_corpus, path)
    drafted_corpus.ingest(path, edition="tgt-new")
    query = "select ref, origin from verses where edition = 'tgt-new' and book = 'MRK'"
    assert read_texts(drafted_corpus, query) == dict.fromkeys(DRAFTS, "machine")


@pytest.mark.parametrize("path", ["sheet.csv", "sheet.tsv", "sheet.xlsx"])
def test_rating_sheet_has_no_formula(drafted_corpus, path):
    assert drafted_corpus.export_ratings("r", path, source="aaa-close") == len(DRAFTS)
    assert list_formulas(path) == []


def test_save_sql_escapes_headers_and_enums_but_not_numbers(corpus):
    corpus.save_sql("""select -1 as "=a", '=b'::enum('=b') as b""", "a.csv")
    assert Path("a.csv").read_text() == "'=a,b\n-1,'=b\n"


def test_dictionary_import_unescapes_cells(corpus):
    write_delimited(Path("words.csv"), [["word", "aaa"], ["-ka", "=to"], ["'aj", "cane"]], ",")
    corpus.import_dictionary("words.csv", language="tgt")
    assert read_texts(corpus, "select word, gloss from dictionaries") == {
        "-ka": "=to",
        "'aj": "cane",
    }
