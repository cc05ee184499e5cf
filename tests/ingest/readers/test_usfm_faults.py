"""Irregularities that occur in real USFM files and Paratext projects."""

from pathlib import Path

import pytest
from reading import read_bytes

SETTINGS_XML = (
    "<ScriptureText><LanguageIsoCode>fra:::</LanguageIsoCode>"
    "<Versification>{}</Versification></ScriptureText>"
)
MARK_USFM = "\\id MRK\n\\c 1\n\\p\n\\v 1 Ka lu.\n"


def write_files(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, "utf-8")


def get_verses(corpus):
    table = corpus.sql("select ref, text from verses order by key")
    return dict(zip(*table.to_pydict().values(), strict=True))


def join_messages(results):
    return " ".join(message for result in results for message in result.messages)


def align_word(word):
    return f'\\zaln-s |x-occurrence="1"\\*\n\\w {word}|x-occurrence="1"\\w*\n\\zaln-e\\*'


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{},\n{}\n{}.", "Ka, lu mi."),
        ("{}: “\n{}\n{}!”", "Ka: “lu mi!”"),
        ('{} "\n{}"\n{}।', 'Ka "lu" mi।'),
        ("{} (\n{}\n\\zaln-e\\*)\n{}", "Ka (lu) mi"),
    ],
)
def test_alignment_milestones_keep_punctuation_attached(template, expected):
    verse = template.format(*map(align_word, ["Ka", "lu", "mi"]))
    content = f"\\id MRK\n\\c 1\n\\p\n\\v 1\n{verse}\n".encode()
    assert read_bytes("usfm", content) == [{"MRK 1:1": expected}]


@pytest.mark.parametrize(
    ("second_line", "expected_verse", "expected_heading"),
    [("Mi so:", "Ka lu. Mi so:", "Title"), ("wrapped", "Ka lu.", "Title wrapped")],
)
def test_multiline_heading_is_reported(empty_corpus, second_line, expected_verse, expected_heading):
    write_files({"MRK.usfm": f"{MARK_USFM}\\s Title\n{second_line}\n\\p\n\\v 2 Ni.\n"})
    messages = join_messages(empty_corpus.ingest("MRK.usfm", edition="eng-a"))
    assert "MRK.usfm:6: MRK 1:1" in messages
    assert f'"{second_line}"' in messages
    assert get_verses(empty_corpus) == {"MRK 1:1": expected_verse, "MRK 1:2": "Ni."}
    headings = empty_corpus.sql("select text from markers where marker = 's'")["text"].to_pylist()
    assert headings == [expected_heading]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("07JDGx.SFM", "\\id JUD\n\\c 2\n\\p\n\\v 1 Mi.\n"),
        ("JDG.usx", '<usx><book code="JUD"/><chapter number="2"/><verse number="1"/>Mi.</usx>'),
    ],
)
def test_id_contradicting_file_name_and_chapters_is_rejected(empty_corpus, name, content):
    write_files({f"eng-a/{name}": content, "eng-a/42MRKx.SFM": MARK_USFM})
    (failure,) = [result for result in empty_corpus.ingest("eng-a") if result.status == "failed"]
    assert "named for JDG, but has \\id JUD, and JUD has no chapter 2" in failure.messages[0]
    assert get_verses(empty_corpus) == {"MRK 1:1": "Ka lu."}


def test_contradicted_id_still_conflicts_with_same_book(empty_corpus):
    jude_template = "\\id JUD\n\\c 1\n\\v 1 {}\n"
    judges_usfm = jude_template.format("Ka.") + "\\c 2\n\\v 1 Lu.\n"
    write_files({"eng-a/judges.usfm": judges_usfm, "eng-a/jude.usfm": jude_template.format("Mi.")})
    results = empty_corpus.ingest("eng-a")
    assert [result.status for result in results] == ["failed", "failed"]
    assert "both hold JUD 1" in join_messages(results)


def test_id_contradicting_only_file_name_is_used_with_warning(empty_corpus):
    write_files({"43LUKx.SFM": MARK_USFM})
    assert "named for LUK" in join_messages(empty_corpus.ingest("43LUKx.SFM", edition="eng-a"))
    assert get_verses(empty_corpus) == {"MRK 1:1": "Ka lu."}


def test_extra_books_are_skipped_and_reported(empty_corpus):
    write_files(
        {
            "eng-a/42MRKx.SFM": MARK_USFM,
            "eng-a/94XXAx.SFM": "\\id XXA\n\\p\n\\v 16 A reading.\n",
            "eng-a/hymns.SFM": "\\id XXG\n\\c 1\n\\v 1 A hymn.\n",
        }
    )
    results = empty_corpus.ingest("eng-a")
    assert [result.status for result in results] == ["added", "skipped"]
    assert all(f"skipped {book}" in join_messages(results) for book in ("XXA", "XXG"))
    assert get_verses(empty_corpus) == {"MRK 1:1": "Ka lu."}


@pytest.mark.parametrize("edition", [None, "fra-a"])
def test_project_ingest_reads_only_book_files(empty_corpus, edition):
    write_files(
        {
            "TST/Settings.xml": SETTINGS_XML.format(4),
            "TST/42MRKTST.SFM": MARK_USFM,
            "TST/words.csv": "word,count\nka,1\n",
            "TST/local/ptxprint/Default/42MRKTST-Default.usfm": MARK_USFM.replace("Ka", "Old"),
            "TST/shared/ptxprint/Default/FRTlocal.sfm": "\\rem Nothing.\n",
        }
    )
    results = empty_corpus.ingest("TST", edition=edition)
    assert [result.status for result in results] == ["added", "skipped"]
    assert all(name in results[1].messages[0] for name in ("words.csv", "local/", "shared/"))
    assert get_verses(empty_corpus) == {"MRK 1:1": "Ka lu."}


def test_project_subdirectory_is_read_when_given_explicitly(empty_corpus):
    write_files(
        {
            "TST/Settings.xml": SETTINGS_XML.format(4),
            "TST/42MRKTST.SFM": MARK_USFM,
            "TST/drafts/42MRK.SFM": MARK_USFM.replace("Ka", "Draft"),
        }
    )
    empty_corpus.ingest("TST/drafts")
    assert get_verses(empty_corpus) == {"MRK 1:1": "Draft lu."}


def test_single_ssf_file_supplies_language_and_versification(empty_corpus):
    psalm_usfm = "\\id PSA\n\\c 3\n\\q\n\\v 1 Ka.\n\\v 2 Lu.\n"
    write_files({"books/TST.SSF": SETTINGS_XML.format(1), "books/19PSATST.SFM": psalm_usfm})
    assert [result.status for result in empty_corpus.ingest("books")] == ["added"]
    assert get_verses(empty_corpus) == {"PSA 3:0": "Ka.", "PSA 3:1": "Lu."}
    assert empty_corpus.editions()[0].language == "fra"
