import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mutation import generate_mutations
from reading import read_bytes

from verseweave.errors import InputError
from verseweave.text.normalise import normalise_text


def build_delimited(rows, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue().encode()


def build_workbook(**sheets):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer)
    return buffer.getvalue()


def to_records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def build_parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(to_records(rows)), buffer)
    return buffer.getvalue()


WRITERS = {
    "csv": lambda rows: build_delimited(rows, ","),
    "tsv": lambda rows: build_delimited(rows, "\t"),
    "xlsx": lambda rows: build_workbook(verses=rows),
    "parquet": build_parquet,
    "jsonl": lambda rows: "\n".join(map(json.dumps, to_records(rows))).encode(),
}
VERSES = {"MRK 1:45": "Alpha, one.", "1JN 2:3-4": 'Beta "two".'}
ALPHA, BETA = VERSES.values()
VERSE_TEXTS = st.text(st.sampled_from("ab \"',;\\|é神\u0301"), max_size=12).map(
    lambda text: f"{text}x{text}"
)


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=25)
@given(st.lists(VERSE_TEXTS, min_size=1, max_size=4))
def test_verses_round_trip(format, texts):
    verses = {f"MRK 1:{number}": text for number, text in enumerate(texts, start=1)}
    content = WRITERS[format]([["ref", "text"], *verses.items()])
    assert read_bytes(format, content) == [
        {ref: normalise_text(text) for ref, text in verses.items()}
    ]


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize(
    "rows",
    [
        [["Text", "Reference", "Notes"], [ALPHA, "Mark 1:45", "x"], [BETA, "1John.2.3-4", "y"]],
        [["b", "c", "v", "t"], [41, 1, "45", ALPHA], [62, 2, "3–4", BETA]],
        [
            ["id", "BOOK", "Chapter", "Verse", "eng"],
            [1, "Mk", 1.0, "४५", ALPHA],
            [2, "I John", 2.0, "3-4", BETA],
        ],
        [["ref", "last_verse", "text"], ["1JN 2:3", 4, BETA], ["MRK 1:45", 45, ALPHA]],
    ],
)
def test_columns_are_detected_from_header(format, rows):
    assert read_bytes(format, WRITERS[format](rows)) == [VERSES]


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize(
    "rows",
    [
        [[ALPHA, "MRK 1:45"], [BETA, "1JN 2:3-4"]],
        [["Mark", 1, 45, ALPHA], [], ["1 John", 2, "3-4", BETA]],
        [
            ["Our text"],
            ["Libro", "Capítulo", "Versículo", "Texto"],
            [41, 1, 45, ALPHA],
            [62, 2, "3-4", BETA],
        ],
    ],
)
def test_columns_are_detected_from_cells(format, rows):
    assert read_bytes(format, WRITERS[format](rows)) == [VERSES]


@pytest.mark.parametrize("format", WRITERS)
def test_mutated_file_returns_verses_or_raises_input_error(format):
    edition_count = 0
    for content in generate_mutations(WRITERS[format]([["ref", "text"], *VERSES.items()]), 300):
        with suppress(InputError):
            edition_count += len(read_bytes(format, content))
    assert 0 < edition_count < 300


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("MRK 1:1\tOne.\tUno.\nMRK 1:2\tTwo.\tDos.\n", "column with no name"),
        ("book,chapter,verse,text\n70,1,1,One.\n", "not from 1 to 66"),
        ("book,chapter,verse,text\n41,1,1,One.\n", "41 may be MRK or MAT. Give --book-numbering"),
        ("book,chapter,verse,text\n67,1,1,One.\n", "67 may be TOB or REV"),
        ("book,chapter,verse,text\n1,5,48,One.\n", "1 may be GEN or MAT"),
        (
            "ref,text,translation\nMRK 1:1,One.,Uno.\nMRK 1:2,Two.,Dos.\n",
            "'text' and 'translation'",
        ),
        ('ref,text\nMRK 1:1,"One\nMRK 1:2,two."\n', ":2: the quotation mark .* until line 3"),
        ('ref,text\nMRK 1:1,"One\nMRK 1:2, two."\n', ":2: the quotation mark .* until line 3"),
        ("ref,text,text\nMRK 1:1,One.,Uno.\n", "two columns have one name"),
        ("id,text\nwash,Wash your hands.\n", "name its --collection"),
    ],
)
def test_ambiguous_table_is_rejected_with_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_bytes("tsv", content.encode())


@pytest.mark.parametrize(
    "content",
    [
        "ref,eng,spa-rv\nMRK 1:1,One.,Uno.\nMRK 1:2,Two.,\n",
        "edition,ref,text\neng,MRK 1:1,One.\nspa-rv,MRK 1:1,Uno.\neng,MRK 1:2,Two.\n",
    ],
)
def test_table_is_split_into_editions(empty_corpus, content):
    Path("ours.csv").write_text(content)
    empty_corpus.ingest("ours.csv")
    assert [
        (edition.edition, edition.language, edition.verses) for edition in empty_corpus.editions()
    ] == [
        ("eng-ours", "eng", 2),
        ("spa-rv", "spa", 1),
    ]


def test_sheets_form_one_edition_unless_verses_overlap(empty_corpus):
    mark_rows, luke_rows = [["MRK 1:1", "One."]], [["LUK 1:1", "Two."]]
    Path("eng-a.xlsx").write_bytes(
        build_workbook(Mark=mark_rows, Luke=luke_rows, About=[["By us"]])
    )
    Path("ours.xlsx").write_bytes(build_workbook(fra=mark_rows, spa=mark_rows))
    results = empty_corpus.ingest(["eng-a.xlsx", "ours.xlsx"])
    assert [(result.edition, result.verses) for result in results] == [
        ("eng-a", 2),
        ("fra-ours", 1),
        ("spa-ours", 1),
    ]
    assert "'About'" in results[0].messages[0]
