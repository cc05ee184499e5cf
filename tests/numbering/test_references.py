"""References that no versification has."""

from pathlib import Path

import pytest
from invented import write_tsv


def get_stored_refs(corpus):
    return corpus.sql("SELECT native_ref FROM verses ORDER BY key")["native_ref"].to_pylist()


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.tsv", "MRK 1:1\tMora.\nMRK 45:900\tTani.\n", 2),
        ("a.sfm", "\\id MRK\n\\c 1\n\\p\n\\v 1 Mora.\n\\c 45\n\\p\n\\v 900 Tani.\n", 7),
        (
            "a.xml",
            '<XMLBIBLE><BIBLEBOOK bnumber="41">\n'
            '<CHAPTER cnumber="1"><VERS vnumber="1">Mora.</VERS></CHAPTER>\n'
            '<CHAPTER cnumber="45"><VERS vnumber="900">Tani.</VERS></CHAPTER>\n'
            "</BIBLEBOOK></XMLBIBLE>",
            3,
        ),
    ],
)
def test_ingest_skips_invalid_chapter_and_reports_line(empty_corpus, name, content, line):
    Path(name).write_text(content)
    (result,) = empty_corpus.ingest(name, language="qaa")
    assert any(f"{name}:{line}: MRK 45:900 is not stored" in text for text in result.messages)
    assert get_stored_refs(empty_corpus) == ["MRK 1:1"]


def test_ingest_stores_and_reports_extra_verses(empty_corpus):
    refs = ["MRK 1:45", "MRK 1:46", "MRK 1:47", "MRK 17:1", "MRK 17:2", "MRK 17:3"]
    (result,) = empty_corpus.ingest(
        write_tsv("a.tsv", dict.fromkeys(refs, "Mora.")), language="qaa"
    )
    assert get_stored_refs(empty_corpus) == refs
    assert [message.partition(" no versification ")[0] for message in result.messages] == [
        "a.tsv:2:",
        "a.tsv:4:",
    ]


def test_ingest_accepts_references_of_standard_or_custom_scheme(empty_corpus):
    Path("a.vrs").write_text("MRK 17:3")
    refs = ["EST 16:24", "PSA 151:1", "MRK 17:1", "3JN 1:15"]
    path = write_tsv("a.tsv", dict.fromkeys(refs, "Mora."))
    (result,) = empty_corpus.ingest(path, language="qaa", versification="a.vrs")
    assert (get_stored_refs(empty_corpus), result.messages) == (refs, [])


def test_ingest_rejects_file_with_only_invalid_references(empty_corpus):
    (result,) = empty_corpus.ingest(write_tsv("a.tsv", {"JUD 2:1": "Mora."}))
    assert result.status == "failed"
    assert "a.tsv:1: JUD 2:1 is not stored" in result.messages[0]
