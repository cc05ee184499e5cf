"""Blinded rating, out to a sheet and back."""

import csv
from pathlib import Path

import pytest
from openpyxl import load_workbook

from verseweave.errors import InputError


@pytest.fixture
def drafted_corpus(corpus):
    for run, source in {"good": "aaa-close", "poor": "ccc-loose"}.items():
        corpus.draft("tgt-new", seed="LUK", passages="MRK 1", sources=source, run=run)
    return corpus


def fill_sheet(corpus, get_answers):
    corpus.export_ratings("good,poor", "sheet.csv", sample=10)
    header, *rows = csv.reader(Path("sheet.csv").read_text("utf-8-sig").splitlines())
    with Path("sheet.csv").open("w", newline="") as file:
        lines = [[*row[:4], *get_answers(index, row), "Ana"] for index, row in enumerate(rows)]
        csv.writer(file, delimiter=";").writerows(
            [["Week 1"], [title.upper() for title in header], *lines]
        )
    return rows


@pytest.mark.slow
def test_blinded_sheet_round_trips_to_verdicts(drafted_corpus, run_command):
    good_drafts = drafted_corpus.sql("select text from hypotheses where run = 'good'")[
        "text"
    ].to_pylist()
    rows = fill_sheet(
        drafted_corpus,
        lambda index, row: ["Yes", "y", "TRUE"] if row[3] in good_drafts else ["no", "1", "yes"],
    )
    assert not any("good" in cell or "poor" in cell for row in rows for cell in row)
    assert [row[3] in good_drafts for row in rows] != sorted(row[3] in good_drafts for row in rows)
    run_command("ratings", "import", "sheet.csv")
    first, second = drafted_corpus.import_ratings("sheet.csv")
    assert {
        (summary.run, summary.ratings, summary.accurate, summary.almost_accurate)
        for summary in (first, second)
    } == {
        ("good", 10, 100, 0),
        ("poor", 10, 0, 100),
    }
    drafted_corpus.draft("tgt-new", seed="LUK", passages="MRK 2", sources="aaa-close", run="good")
    assert (
        drafted_corpus.ratings("good")[0].ratings,
        drafted_corpus.sql("from ratings").num_rows,
    ) == (0, 20)


def test_incomplete_row_is_rejected_with_location(drafted_corpus):
    fill_sheet(drafted_corpus, lambda index, row: ["yes", "" if index == 3 else "no", "no"])
    with pytest.raises(InputError, match=r"sheet.csv:6: answer 'right places'"):
        drafted_corpus.import_ratings("sheet.csv")
    assert drafted_corpus.ratings() == []
    with pytest.raises(InputError, match="may hold people's work"):
        drafted_corpus.export_ratings("good", "sheet.csv")


def test_partly_filled_workbook_is_imported(drafted_corpus):
    drafted_corpus.export_ratings("poor", "sheet.xlsx", sample=5)
    workbook = load_workbook("sheet.xlsx")
    workbook.active["E2"], workbook.active["F2"], workbook.active["G2"] = True, True, False
    workbook.save("sheet.xlsx")
    assert [
        (summary.ratings, summary.inaccurate)
        for summary in drafted_corpus.import_ratings("sheet.xlsx")
    ] == [(1, 100)]
