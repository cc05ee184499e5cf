"""`Corpus.ingest` with in-memory tables."""

import pickle
from collections import namedtuple
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from verseweave.errors import InputError
from verseweave.fileio.memory_tables import make_table_input

Row = namedtuple("Row", ["text", "ref"])
ROWS = [("MRK 1:1", "Ka."), ("MRK 1:2-3", "Ke.")]
COLUMNS = {"ref": ["MRK 1:1", "MRK 1:2-3"], "text": ["Ka.", "Ke."]}


def list_verses(corpus):
    rows = corpus.sql("select edition, key % 1000, text from verses order by edition, key")
    return [tuple(row.values()) for row in rows.to_pylist()]


@pytest.mark.parametrize(
    "make_source",
    [
        lambda: pa.table(COLUMNS).to_reader(),
        lambda: duckdb.connect().from_arrow(pa.table(COLUMNS)),
        lambda: COLUMNS,
        lambda: COLUMNS | {"text": pa.array(COLUMNS["text"], pa.string_view()).dictionary_encode()},
        lambda: iter(ROWS),
        lambda: [Row(text, ref) for ref, text in ROWS],
        lambda: [{"ref": ref, "text": text, "note": None} for ref, text in ROWS],
        lambda: [("Mark", 1, 1, "Ka."), ("Mark", 1.0, "2-3", "Ke."), ("Mark", 1, 4, float("nan"))],
    ],
)
def test_table_forms_give_same_verses(empty_corpus, make_source):
    (result,) = empty_corpus.ingest(make_source(), edition="eng-a")
    assert (result.path, result.status) == ("<table>", "added")
    assert list_verses(empty_corpus) == [("eng-a", 1, "Ka."), ("eng-a", 2, "Ke.")]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"edition": ["eng-a"], "text": ["Ka."]}, ["eng-a"]),
        ({"eng-a": ["Ka."]}, ["eng-a"]),
        ({"eng": ["Ka."], "spa-b": ["Ke."]}, ["eng", "spa-b"]),
        ({"text": ["Ka."]}, [None]),
    ],
)
def test_columns_name_editions(empty_corpus, columns, expected):
    results = empty_corpus.ingest(pa.table({"ref": ["MRK 1:1"], **columns}))
    assert [result.edition for result in results] == expected


def test_sentence_pairs_form_collection(empty_corpus):
    results = empty_corpus.ingest([{"translation": {"en": "Ka", "cy": "Ke"}}], collection="menu")
    assert [(result.edition, result.verses) for result in results] == [
        ("en-menu", 1),
        ("cy-menu", 1),
    ]


def test_rows_merge_with_edition_from_file(empty_corpus):
    Path("eng-a.tsv").write_text("MRK 1:1\tKa.\nMRK 2:2\tKe.\n")
    empty_corpus.ingest(iter(["eng-a.tsv"]))
    (result,) = empty_corpus.ingest([("MRK 1:1", "Ka ko.")], edition="eng-a")
    assert result.status == "changed"
    assert list_verses(empty_corpus) == [("eng-a", 1, "Ka ko."), ("eng-a", 2, "Ke.")]


def test_invalid_reference_is_reported_by_row(empty_corpus):
    (result,) = empty_corpus.ingest([*ROWS, ("XYZ 1:1", "Ki.")], edition="eng-a")
    assert result.status == "failed"
    assert result.messages[0].startswith("<table>:3: ")


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ([("MRK", 1, "Ka.")], {}, r"<table>:1: expected a mapping or \(ref, text\)"),
        (dict(ROWS), {}, r"pass its items\(\)"),
        ({"ref": ["MRK 1:1"], "text": []}, {}, "cannot be converted"),
        (["a.tsv", ROWS[0]], {}, "only paths or only rows"),
        (ROWS, {"format": "tsv"}, "apply to files"),
        (None, {}, "got NoneType"),
        ([], {}, "nothing to ingest"),
    ],
)
def test_invalid_source_raises(empty_corpus, source, options, cause):
    with pytest.raises(InputError, match=cause):
        empty_corpus.ingest(source, edition="eng-a", **options)


def test_table_input_can_be_sent_to_worker():
    file = make_table_input(pa.table(COLUMNS), requires_name=True)
    assert pickle.loads(pickle.dumps(file)).read_bytes() == file.read_bytes()
