from pathlib import Path

import pytest
from scripture_files import build_vref, build_zip, read_file

from verseweave.errors import InputError
from verseweave.ingest.readers.vref import load_ebible_keys
from verseweave.schemas.refs import format_ref

REFERENCE_LIST = "MRK 1:1\nMRK 1:2\nMRK 1:3\nMRK 1:4\nLUK 1:1\n"
VERSE_LINES = "Alpha,\rbeta.\n<range>\n\nGamma.\n<range>\n"


def test_ebible_keys_match_known_line_numbers():
    keys = load_ebible_keys()
    assert len(keys) == 41_899
    refs = [format_ref(keys[line_number - 1]) for line_number in (1, 23_214, 31_170, 31_171)]
    assert refs == ["GEN 1:1", "MAT 1:1", "REV 22:21", "TOB 1:1"]


def test_ebible_file_needs_no_reference_list():
    verses, raw_edition = read_file("eng-a.txt", build_vref([(19, 3, 9, 9, "Alpha.")]))
    assert (verses, raw_edition.versification) == ({"PSA 3:9": "Alpha."}, "org-lines")


@pytest.mark.parametrize(
    "list_path", ["corpus/vref.txt", "metadata/vref.txt", "corpus/eng-a.vref.txt"]
)
def test_reference_list_supplies_keys_and_is_not_reported(empty_corpus, list_path):
    Path("a.zip").write_bytes(
        build_zip({list_path: REFERENCE_LIST, "corpus/eng-a.txt": VERSE_LINES})
    )
    (result,) = empty_corpus.ingest("a.zip")
    rows = empty_corpus.sql("select ref, last_verse, text from verses order by key").to_pylist()
    assert [tuple(row.values()) for row in rows] == [
        ("MRK 1:1", 2, "Alpha, beta."),
        ("MRK 1:4", 4, "Gamma."),
    ]
    assert any("eng-a.txt:5: <range> follows no verse" in message for message in result.messages)


def test_reference_list_may_be_passed_explicitly(empty_corpus):
    Path("vref.txt").write_text(REFERENCE_LIST)
    Path("eng-a.txt").write_bytes(VERSE_LINES.encode())
    assert [result.status for result in empty_corpus.ingest(["eng-a.txt", "vref.txt"])] == ["added"]


@pytest.mark.parametrize("lines", ["Alpha.\n" * 4, "Alpha.\n" * 6, "\n" + "Alpha.\n" * 3 + "\n\n"])
def test_line_count_mismatch_is_rejected(lines):
    Path("vref.txt").write_text(REFERENCE_LIST)
    with pytest.raises(InputError, match=r"lines, but vref\.txt has 5"):
        read_file("eng-a.txt", lines)


def test_ebible_file_with_extra_line_is_rejected():
    with pytest.raises(InputError, match="41,900 lines, but an eBible file has 41,899"):
        read_file("eng-a.txt", b"\n" + build_vref([(41, 1, 1, 1, "Alpha.")]))


def test_ambiguous_reference_lists_are_rejected():
    Path("a_vref.txt").write_text(REFERENCE_LIST)
    Path("b_vref.txt").write_text(REFERENCE_LIST.replace("LUK", "JHN"))
    with pytest.raises(InputError, match="both fit"):
        read_file("eng-a.txt", VERSE_LINES)


def test_pbc_parses_metadata_and_bridges():
    verses, raw_edition = read_file(
        "a.txt",
        "# closest ISO 639-3:\tusp\n# copyright_short: Public Domain\n\n"
        "41001001\tAlpha .\n41001002\t\n41001003\n41001005\t\n67001001\tBeta .\n",
    )
    assert verses == {"MRK 1:1-3": "Alpha .", "TOB 1:1": "Beta ."}
    assert (raw_edition.language, raw_edition.licence) == ("usp", "Public Domain")


def test_pbc_reports_each_invalid_line():
    with pytest.raises(InputError, match=r"(?s)a\.txt:2: does not begin.*a\.txt:3: unknown book"):
        read_file("a.txt", "41001001\tAlpha.\nBeta.\n99001001\tGamma.\n")
