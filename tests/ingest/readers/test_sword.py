from pathlib import Path

import pytest
from pysword.modules import SwordModules
from pysword.sapphire import Sapphire
from scripture_files import build_sword_files, build_zip, read_file

from verseweave.errors import InputError

VERSES = [(1, 1, 1, 1, "Alpha."), (39, 4, 6, 6, "Beta."), (66, 22, 21, 21, "Café.")]
EXPECTED_VERSES = {"GEN 1:1": "Alpha.", "MAL 4:6": "Beta.", "REV 22:21": "Café."}


def read_module(files):
    return read_file("a.zip", build_zip(files))


@pytest.mark.parametrize("is_uncompressed", [False, True])
def test_module_directory_matches_pysword(empty_corpus, is_uncompressed):
    settings = "Encoding=UTF-8\nLang=gv\nDistributionLicense=Public Domain"
    for name, content in build_sword_files(
        VERSES, settings, is_uncompressed=is_uncompressed
    ).items():
        Path("library", name).parent.mkdir(parents=True, exist_ok=True)
        Path("library", name).write_bytes(content)
    assert [result.status for result in empty_corpus.ingest("library")] == ["added"]
    (edition,) = empty_corpus.editions()
    assert (edition.language, edition.licence) == ("glv", "Public Domain")
    modules = SwordModules("library")
    modules.parse_modules()
    bible = modules.get_bible_from_module("eng-a")
    for ref, osis_reference in zip(
        EXPECTED_VERSES, [("Gen", 1, 1), ("Mal", 4, 6), ("Rev", 22, 21)], strict=True
    ):
        assert empty_corpus.show(ref)[0].text == bible.get(*osis_reference) == EXPECTED_VERSES[ref]


@pytest.mark.parametrize(
    ("source_type", "markup"),
    [
        (
            "OSIS",
            '<div type="x-milestone" subType="x-preverse" sID="p"/><title>Heading</title>'
            '<title type="psalm">A song.</title><div eID="p"/><w lemma="H1">Alpha</w>'
            '<note n="a">Note</note></q> &amp;<l sID="l"/><hi>beta.<chapter eID="Ps.3"/>',
        ),
        ("GBF", "<TS>Heading<Ts><TB>A song.<Tb>Alpha<WH1><RF>Note<Rf> &<CL><FI>beta<Fi>."),
    ],
)
def test_markup_is_stripped_and_psalm_title_is_verse_0(source_type, markup):
    verses, raw_edition = read_module(
        build_sword_files([(19, 3, 1, 1, markup)], f"SourceType={source_type}")
    )
    assert verses == {"PSA 3:0": "A song.", "PSA 3:1": "Alpha & beta."}
    assert raw_edition.warnings == []


def test_thml_notes_and_headings_are_stripped():
    markup = '<div class="sechead">Head</div>Alpha<sync value="G1"><note>Note</note><br>beta.'
    files = build_sword_files([(41, 1, 1, 1, markup)], "SourceType=ThML")
    assert read_module(files)[0] == {"MRK 1:1": "Alpha beta."}


def test_unclosed_note_and_text_before_chapter_are_reported():
    rows = [(41, 1, 0, 0, "Misfiled."), (41, 1, 1, 1, "Alpha.<note>Note"), (41, 1, 2, 2, "Beta.")]
    verses, raw_edition = read_module(build_sword_files(rows))
    assert verses == {"MRK 1:1": "Alpha.", "MRK 1:2": "Beta."}
    assert (
        "Misfiled." in raw_edition.warnings[0]
        and "MRK 1:1 ends inside a note" in raw_edition.warnings[1]
    )


def test_encoding_defaults_to_latin_1():
    assert read_module(build_sword_files(VERSES, "", "cp1252"))[0] == EXPECTED_VERSES
    with pytest.raises(InputError, match=r"REV 22:21 .* --encoding"):
        read_module(build_sword_files(VERSES, "Encoding=UTF-8", "cp1252"))


def test_encrypted_module_is_read_with_cipher_key():
    files = build_sword_files(VERSES[:1], "CipherKey=secret", is_uncompressed=True)
    files["modules/texts/a/ot"] = bytes(map(Sapphire("secret").encrypt, b"Alpha."))
    assert read_module(files)[0] == {"GEN 1:1": "Alpha."}


@pytest.mark.parametrize(
    ("old_bytes", "new_bytes", "cause"),
    [
        (b"ZIP", b"LZSS", "LZSS compression"),
        (b"./modules", b"../../modules", "leads out"),
        (b"texts/a", b"texts/b", "found no text"),
        (b"SourceType", b"CipherKey=\nSourceType", "locked"),
        (b"SourceType", b"Versification=Unheard\nSourceType", "Unheard"),
        (b"SourceType", b"Versification=Leningrad\nSourceType", "does not fit"),
    ],
)
def test_unreadable_module_reports_cause(old_bytes, new_bytes, cause):
    files = build_sword_files(VERSES)
    files["mods.d/a.conf"] = files["mods.d/a.conf"].replace(old_bytes, new_bytes)
    with pytest.raises(InputError, match=cause):
        read_module(files)


def test_truncated_block_raises_input_error():
    files = build_sword_files(VERSES)
    files["modules/texts/a/nt.bzz"] = files["modules/texts/a/nt.bzz"][:-3]
    with pytest.raises(InputError, match="damaged"):
        read_module(files)
