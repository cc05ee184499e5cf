"""Scripture Burrito, translationStudio, Aionian Bible and Beblia XML."""

import json
import shutil
from pathlib import Path

import pytest
from reading import read_bytes

from verseweave.errors import InputError
from verseweave.fileio.inputs import make_file_input
from verseweave.ingest.normalise import normalise_verses
from verseweave.ingest.readers import READERS
from verseweave.numbering.vrs import load_standard_table
from verseweave.schemas.books import BOOKS
from verseweave.schemas.refs import CHAPTER, format_ref

LICENCE_TEXT = "## License\n\nUnder a Creative Commons Attribution-ShareAlike 4.0 License.\n"


def write_files(directory, files):
    for name, content in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def read_edition(format, path):
    (raw_edition,) = READERS[format].read_editions(make_file_input(Path(path)))
    return raw_edition


def list_editions(corpus):
    rows = corpus.sql("select edition, language, licence from editions order by 1").to_pylist()
    return [tuple(row.values()) for row in rows]


def write_burrito(files=None, **metadata):
    files = {
        "ingredients/MRK.usfm": "\\id MRK\n\\c 1\n\\p\n\\v 1 Ka.\n",
        "ingredients/LUK.usfm": "\\id LUK\n\\c 1\n\\p\n\\v 1 Ke.\n",
        **(files or {}),
    }
    metadata = {
        "format": "scripture burrito",
        "languages": [{"tag": "fr-CA"}],
        "ingredients": {name: {} for name in files},
        **metadata,
    }
    write_files("team", files | {"metadata.json": metadata})


@pytest.mark.parametrize("path", ["team", "team.zip", "team.burrito"])
def test_burrito_is_one_edition_with_its_metadata(empty_corpus, path):
    files = {
        "ingredients/notes.tsv": "MRK 1:1\tA note.\n",
        "ingredients/versification.json": {"mappedVerses": {"MRK 1:1": "MRK 1:2"}},
    }
    write_burrito(files, copyright={"publicDomain": True})
    shutil.copy(shutil.make_archive("team", "zip", "team"), "team.burrito")
    (result,) = empty_corpus.ingest(path)
    assert result.status == "added"
    assert list_editions(empty_corpus) == [("team", "fra", "Public Domain")]
    assert empty_corpus.sql("select ref from verses order by key")["ref"].to_pylist() == [
        "MRK 1:2",
        "LUK 1:1",
    ]


@pytest.mark.parametrize(
    ("rights", "expected"),
    [
        ({"shortStatements": [{"statement": "<p>© A &amp; B</p>"}]}, "© A & B"),
        ({"licenses": [{"url": "https://example.org/terms"}]}, "https://example.org/terms"),
        ({"licenses": [{"ingredient": "ingredients/license.md"}]}, "CC BY-SA 4.0"),
        ({"licenses": [{"ingredient": "license.md"}]}, "CC BY-SA 4.0"),
        ({"licenses": [{"ingredient": "../outside.md"}]}, None),
        ({"publicDomain": False}, None),
    ],
)
def test_burrito_licence(rights, expected):
    write_burrito({"ingredients/license.md": LICENCE_TEXT}, copyright=rights)
    Path("outside.md").write_text(LICENCE_TEXT)
    assert read_edition("usfm", "team/ingredients/MRK.usfm").licence == expected


def test_burrito_versification_equal_to_standard_scheme_takes_its_code():
    max_verses = {}
    for chapter, last_verse in load_standard_table("eng").last_verses.items():
        max_verses.setdefault(BOOKS[chapter // CHAPTER - 1], []).append(str(last_verse))
    mapping = {"maxVerses": max_verses, "mappedVerses": {"MAL 4:1-6": "MAL 3:19-24"}}
    write_burrito({"ingredients/versification.json": mapping})
    raw_edition = read_edition("usfm", "team/ingredients/MRK.usfm")
    assert (raw_edition.versification, raw_edition.custom_versification) == ("eng", None)


def test_burrito_metadata_does_not_apply_to_unlisted_directory():
    write_burrito()
    write_files("team/other", {"MRK.usfm": "\\id MRK\n\\c 1\n\\v 1 Ka.\n"})
    assert read_edition("usfm", "team/other/MRK.usfm").language is None


def test_invalid_burrito_metadata_is_reported():
    write_burrito()
    write_files("team", {"metadata.json": '{"format": "scripture burrito",'})
    with pytest.raises(InputError, match=r"metadata\.json: not valid JSON"):
        read_edition("usfm", "team/ingredients/MRK.usfm")


def write_project(directory, book, chunks, project_type="text"):
    manifest = {
        "target_language": {"id": "sw"},
        "project": {"id": book},
        "type": {"id": project_type},
        "resource": {"id": "ulb"},
    }
    write_files(directory, {"manifest.json": manifest, "LICENSE.md": LICENCE_TEXT, **chunks})


def test_tstudio_archives_and_directories_form_one_edition(empty_corpus):
    write_project("in/mrk", "mrk", {"01/01.txt": "\\c 1 \\v 1 Ka.", "01/title.txt": "Sura 1"})
    write_project("in/notes", "mrk", {"01/01.txt": "\\v 1 A note."}, project_type="tn")
    write_project("in/stories", "obs", {"01/01.txt": "A story."})
    write_project("archive/psa", "psa", {"023/01.txt": "\\v 1 Ke.", "front/title.txt": "Zaburi"})
    write_files("archive", {"manifest.json": {"target_translations": [{"path": "psa"}]}})
    shutil.move(shutil.make_archive("archive", "zip", "archive"), "in/psa.tstudio")
    results = empty_corpus.ingest("in")
    assert [result.status for result in results] == ["added", "skipped", "skipped"]
    assert list_editions(empty_corpus) == [("sw-ulb", "swa", "CC BY-SA 4.0")]
    assert empty_corpus.sql("select ref, text from verses order by key").to_pydict() == {
        "ref": ["PSA 23:1", "MRK 1:1"],
        "text": ["Ke.", "Ka."],
    }


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ({"01": "\\c 1 \\v 1 \\v 2 Ka \\v 3 Ke"}, {"1-2": "Ka", "3": "Ke"}),
        ({"01": "\\v 1 Ka", "02": "Ke \\v 4 Ki"}, {"1": "Ka", "2-3": "Ke", "4": "Ki"}),
        ({"01": "Ka", "04": "Ke", "14": "Ki"}, {"1-3": "Ka", "4": "Ke", "14-16": "Ki"}),
        ({"01": "\\v 1 Ka", "02": "Title \\v 2 Ke"}, {"1": "Ka", "2": "Ke"}),
        ({"01": "\\id tit\n\\mt Tito\n\\c 1\n\\s Ha\n\\p \\v1 Ka"}, {"1": "Ka"}),
        ({"01": "\\v 1 Ka", "00": "\\v 15 Ke"}, {"1": "Ka", "15": "Ke"}),
        ({"01": '<verse number="1" style="v" />K&amp;a<note>n</note>'}, {"1": "K&a"}),
    ],
)
def test_tstudio_chunk_verses(chunks, expected):
    write_project("tit", "tit", {f"01/{name}.txt": text for name, text in chunks.items()})
    rows = normalise_verses(read_edition("tstudio", "tit/manifest.json"))
    refs = map(format_ref, rows.keys.tolist(), rows.last_keys.tolist())
    assert dict(zip(refs, rows.texts.to_pylist(), strict=True)) == {
        f"TIT 1:{label}": text for label, text in expected.items()
    }


def test_tstudio_merge_conflict_names_its_chunk():
    chunk = "<<<<<<< HEAD\n\\v 4 Ka\n=======\n\\v 4 Ke\n>>>>>>> a1\n"
    write_project("tit", "tit", {"01/04.txt": chunk})
    with pytest.raises(InputError, match=r"04\.txt:1: has an unresolved merge conflict"):
        normalise_verses(read_edition("tstudio", "tit/manifest.json"))


def format_noia(verses, headers=""):
    rows = "".join(f"050\tPHI\t001\t{verse:03}\t{text}\n" for verse, text in verses.items())
    return f"{headers}INDEX\tBOOK\tCHAPTER\tVERSE\tTEXT\n#\n# BOOK\t050\tPHI\tPhilippians\n{rows}"


def format_beblia(verses, attributes="", book=50, chapter=1):
    elements = "".join(f'<verse number="{verse}">{text}</verse>' for verse, text in verses.items())
    return (
        f'<bible {attributes}><testament name="New"><book number="{book}">'
        f'<chapter number="{chapter}">{elements}</chapter></book></testament></bible>'
    )


def test_directory_of_aionian_and_beblia_files(empty_corpus):
    headers = (
        "# Bible Language English: {}\n# Bible Copyright Format: CC BY 4.0\n"
        "# Bible Copyright Text: Public Domain\n# Bible Source Link: {}\n"
    )
    files = {
        "Holy-Bible---A.noia": format_noia(
            {1: '"Ka'}, headers.format("Chinese", "https://ebible.org/details.php?id=cmncbs")
        ),
        "Holy-Bible---B.noia": format_noia({1: "Ke"}, headers.format("Armenian, Western", "")),
        "WelshBible.xml": format_beblia(
            {1: "Ki"}, 'translation="Welsh 1894" status="No Data" info="Public Domain"'
        ),
        "_README.md": "# File Name: _README.md\n#\n\nThank you.\n",
    }
    write_files("in", files)
    assert [result.status for result in empty_corpus.ingest("in")] == [*["added"] * 3, "skipped"]
    assert list_editions(empty_corpus) == [
        ("Holy-Bible---A", "cmn", "Public Domain"),
        ("Holy-Bible---B", "hyw", "Public Domain"),
        ("WelshBible", "cym", "Public Domain"),
    ]
    assert empty_corpus.sql("select ref, text from verses order by edition").to_pydict() == {
        "ref": ["PHP 1:1"] * 3,
        "text": ['"Ka', "Ke", "Ki"],
    }


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('translation="Spanish Reina Valera NT 1858"', "spa"),
        ('language="Hindi Fiji (Nawa Haup)"', "hif"),
        ('translation="Turkmen Latin 2002"', "tuk"),
        ('bible="Kiche QUCT" translation="© 2003"', "quc"),
        ('translation="Quechua (Huaylla Wanca)"', "qvw"),
        ('language="sw"', "swa"),
        ('translation="Amharic Gofa RNT"', None),
        ('translation="Greek New Testament"', None),
    ],
)
def test_beblia_language_from_title(attributes, expected):
    write_files(".", {"a.xml": format_beblia({1: "Ka"}, attributes)})
    assert read_edition("beblia", "a.xml").language == expected


def test_beblia_file_name_with_second_language_gives_none():
    content = format_beblia({1: "Ka"}, 'translation="Slovakian Bible"')
    write_files(".", {"SlovakianBible.xml": content, "SlovakianRomaniBible.xml": content})
    assert read_edition("beblia", "SlovakianBible.xml").language == "slk"
    assert read_edition("beblia", "SlovakianRomaniBible.xml").language is None


def test_beblia_marked_bridges_and_placeholders():
    verses = {1: "[1-2] Ka", 2: "***", 3: "Ke", 4: "(1:3)", 5: "(1:3)", 6: "null", 7: "(1-9) Ki"}
    assert read_bytes("beblia", format_beblia(verses).encode()) == [
        {"PHP 1:1-2": "Ka", "PHP 1:3-5": "Ke", "PHP 1:7": "(1-9) Ki"}
    ]


@pytest.mark.parametrize(
    ("format", "content", "cause"),
    [
        ("beblia", format_beblia({1: "Ka"}, book=67), ":1: book number '67'"),
        ("noia", format_noia({1: "Ka"}) + "Ke\n", ":5: expected INDEX"),
    ],
)
def test_invalid_line_is_reported(format, content, cause):
    with pytest.raises(InputError, match=cause):
        read_bytes(format, content.encode())


@pytest.mark.parametrize("format", ["noia", "beblia"])
@pytest.mark.parametrize(("text", "expected_ref"), [("Ka ke ki.", "PHP 1:1-2"), ("Ka.", "PHP 1:1")])
def test_gaps_are_bridges_only_after_long_verses(format, text, expected_ref):
    verses = dict.fromkeys(range(1, 31), "Ko.")
    for verse in range(1, 10, 2):
        verses |= {verse: text, verse + 1: ""}
    content = (
        format_beblia(verses)
        if format == "beblia"
        else format_noia({verse: text for verse, text in verses.items() if text})
    )
    (edition,) = read_bytes(format, content.encode())
    assert (len(edition), edition[expected_ref]) == (25, text)


def test_noia_saved_by_spreadsheet_is_unquoted():
    (edition,) = read_bytes("noia", format_noia({1: '"Ka ""ke"" ki."\t'}).encode())
    assert edition["PHP 1:1"] == 'Ka "ke" ki.'


def test_noia_with_further_column_is_refused():
    with pytest.raises(InputError, match=":1: expected INDEX"):
        read_bytes("noia", format_noia({1: "Ka\tchecked"}).replace("TEXT", "TEXT\tNOTE").encode())


def test_omitted_variant_is_not_bridged():
    verses = dict.fromkeys(range(1, 28), "Ko.")
    for verse in (1, 3, 5, 7, 9, 20):
        verses |= {verse: "Ka ke ki.", verse + 1: ""}
    (edition,) = read_bytes("beblia", format_beblia(verses, book=40, chapter=17).encode())
    assert {"MAT 17:9-10", "MAT 17:20"} <= edition.keys()
