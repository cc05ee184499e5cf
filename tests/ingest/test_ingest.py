import bz2
import gzip
import lzma
from pathlib import Path

import pytest
from invented import write_tsv

from verseweave.errors import InputError

CLEAN_TSV = 'MRK 1:1\t"Come," she said.\nMRK 1:2-3\tA cafe\u0301  stood\u00a0there.\n'
EXPECTED_ROWS = [("MRK 1:1", 1, '"Come," she said.'), ("MRK 1:2", 3, "A café stood there.")]


def get_verse_rows(corpus):
    table = corpus.sql("select ref, last_verse, text from verses order by edition, key")
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("eng-a.tsv", CLEAN_TSV.encode()),
        ("eng-a.txt", CLEAN_TSV.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("eng-a.tsv", CLEAN_TSV.encode("utf-16")),
        ("eng-a.tsv", f"My Bible\n\nReference\tText\n{CLEAN_TSV.replace('MRK', 'mark')}".encode()),
        (
            "eng-a.csv",
            'Ref;Text\nMRK 1:1;"""Come,"" she said."\nMRK 1:2-3;A café stood there.'.encode(),
        ),
        ("eng-a.tsv.gz", gzip.compress(CLEAN_TSV.encode(), mtime=0)),
        ("eng-a.tsv.bz2", bz2.compress(CLEAN_TSV.encode())),
        ("eng-a.tsv.xz", lzma.compress(CLEAN_TSV.encode())),
    ],
)
def test_ingest_accepts_encoding_delimiter_and_compression_variants(empty_corpus, name, content):
    Path(name).write_bytes(content)
    (result,) = empty_corpus.ingest(name)
    assert (result.edition, result.status) == ("eng-a", "added")
    assert get_verse_rows(empty_corpus) == EXPECTED_ROWS
    assert empty_corpus.editions()[0].language == "eng"


def test_invalid_line_is_reported_and_fails_only_its_file(empty_corpus):
    write_tsv("in/eng-good.tsv", {"MRK 1:1": "Good."})
    Path("in/eng-bad.tsv").write_text("MRK 1:1\tGood.\nXYZ 1:2\tBad.\nMRK 1:3 No tab.\n")
    invalid_result, valid_result = empty_corpus.ingest("in")
    assert (invalid_result.status, valid_result.status) == ("failed", "added")
    assert "eng-bad.tsv:2: unknown book 'XYZ'" in invalid_result.messages[0]
    assert "eng-bad.tsv:3: no tab" in invalid_result.messages[1]
    assert [edition.edition for edition in empty_corpus.editions()] == ["eng-good"]


def test_duplicate_and_empty_verses_are_reported(empty_corpus):
    Path("eng-a.tsv").write_text("MRK 1:2\tTwo.\nMRK 1:1\tOne.\nMRK 1:1\tMore.\nMRK 1:3\t...\n")
    (result,) = empty_corpus.ingest("eng-a.tsv")
    assert get_verse_rows(empty_corpus) == [("MRK 1:1", 1, "One. More."), ("MRK 1:2", 2, "Two.")]
    assert any("MRK 1:3 (line 4)" in message for message in result.messages)
    assert any("eng-a.tsv:3: MRK 1:1 occurs again" in message for message in result.messages)


def test_legacy_encoding_requires_encoding_option(empty_corpus):
    Path("fra-a.tsv").write_bytes("MRK 1:1\tÉté.\n".encode("cp1252"))
    assert "fra-a.tsv:1: not valid utf-8" in empty_corpus.ingest("fra-a.tsv")[0].messages[0]
    assert not empty_corpus.root.exists()
    empty_corpus.ingest("fra-a.tsv", encoding="cp1252")
    assert get_verse_rows(empty_corpus) == [("MRK 1:1", 1, "Été.")]


def test_ces_supplies_language_and_bridges(empty_corpus):
    Path("Sample.xml").write_text(
        '<cesDoc><cesHeader><language iso639="gla"/></cesHeader><text><body>'
        '<seg id="b.MAR.1.1" type="verse">\n One &amp; all.\n</seg>'
        '<seg id="b.MAR.1.2 1:3" type="verse">Two.</seg></body></text></cesDoc>'
    )
    empty_corpus.ingest("Sample.xml")
    assert get_verse_rows(empty_corpus) == [("MRK 1:1", 1, "One & all."), ("MRK 1:2", 3, "Two.")]
    assert empty_corpus.editions()[0].language == "gla"


def test_xml_external_entity_is_not_resolved(empty_corpus):
    secret_path = Path("secret.txt").absolute()
    secret_path.write_text("Hidden")
    Path("eng-a.xml").write_text(
        f'<!DOCTYPE cesDoc [<!ENTITY x SYSTEM "{secret_path.as_uri()}">]>'
        '<cesDoc><seg id="b.MAR.1.1">One &x;</seg></cesDoc>'
    )
    (result,) = empty_corpus.ingest("eng-a.xml")
    assert result.status == "failed"
    assert "Hidden" not in str(result)


def test_import_languages_detects_code_column_and_rejects_contradictions(corpus):
    Path("kin.csv").write_text("Our languages\nISO 639-3;Family;Genus\nTGT;Mayan;Quichean\n\n")
    assert corpus.import_languages("kin.csv") == 1
    assert [(edition.family, edition.genus) for edition in corpus.editions() if edition.family] == [
        ("Mayan", "Quichean")
    ]
    Path("kin.csv").write_text("code,family\ntgt,Mayan\ntgt,Uralic\n")
    with pytest.raises(InputError, match=r"kin\.csv:3"):
        corpus.import_languages("kin.csv")
