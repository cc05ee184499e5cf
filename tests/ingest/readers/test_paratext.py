import shutil
from pathlib import Path

import pytest

from verseweave.fileio.inputs import make_file_input
from verseweave.ingest.readers.usfm import read_usfm
from verseweave.ingest.readers.usx import read_usx

MARK_USFM = "\\id MRK\n\\c 1\n\\p\n\\v 1 Café.\n"
SETTINGS_XML = """<ScriptureText><Encoding>{}</Encoding><Versification>{}</Versification>
<LanguageIsoCode>sw:Latn::</LanguageIsoCode>
<Copyright>&lt;p&gt;CC BY &amp;amp; more&lt;/p&gt;</Copyright></ScriptureText>"""


def write_files(files, directory="Project"):
    for name, content in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def get_verse_rows(corpus):
    table = corpus.sql("select edition, ref, text from verses")
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize("is_backup", [False, True])
def test_paratext_project_is_one_edition_with_its_settings(empty_corpus, is_backup):
    write_files(
        {
            "Settings.xml": SETTINGS_XML.format(1252, 4),
            "42MRKp.SFM": MARK_USFM.encode("cp1252"),
            "42MRKp.SFM.bak": MARK_USFM.replace("Café", "Old"),
            "PrintDraft/42MRKp-draft.SFM": MARK_USFM.replace("Café", "Old"),
            "43LUKp.SFM": "\\id LUK\n\\c 1\n\\p\n\\v 1\n\\v 2\n",
            "44JHNp.SFM": "\\id JHN\n",
            "45ACTp.SFM": "",
            "A0FRTp.SFM": "\\id FRT\n\\periph Title\n\\p Words.\n",
            "A9GLOp.SFM": "\\id GLO\n\\c 1\n\\p \\k Word\\k* A word.\n",
            "BookNames.xml": '<BookNames><book code="MRK" short="Mark"/></BookNames>',
            "custom.sty": "\\Marker zmine\n\\StyleType Character\n",
            "hyphenatedWords.txt": "#Paratext\nHardHyphen = -\nca=fe\n",
            "license.json": '{"registration": "abc"}',
            "sw.ldml": "<ldml/>",
            "unique.id": "1234",
        }
    )
    results = empty_corpus.ingest(
        shutil.make_archive("old", "zip", ".", "Project") if is_backup else "Project"
    )
    (result,) = [result for result in results if result.status != "skipped"]
    (skipped_result,) = [result for result in results if result.status == "skipped"]
    assert all(name in skipped_result.messages[0] for name in ("BookNames.xml", "draft.SFM"))
    assert get_verse_rows(empty_corpus) == [("Project", "MRK 1:1", "Café.")]
    assert (
        sum("LUK has verse numbers but no text yet" in message for message in result.messages) == 1
    )
    (edition,) = empty_corpus.editions()
    assert (edition.language, edition.licence) == ("swa", "CC BY & more")


@pytest.mark.parametrize("settings_path", ["Project/settings.xml", "Project.ssf"])
def test_reader_returns_declared_versification(settings_path):
    vrs_bytes = b"# caf\xe9\r\nMRK 1:46"
    write_files(
        {settings_path: SETTINGS_XML.format(65001, 3), "Project/custom.vrs": vrs_bytes}, "."
    )
    write_files({"a.SFM": MARK_USFM})
    (raw_edition,) = read_usfm(make_file_input(Path("Project/a.SFM")))
    assert (raw_edition.versification, raw_edition.custom_versification.split("\n")[1]) == (
        "vul",
        "MRK 1:46",
    )


@pytest.mark.parametrize(
    ("declared_encoding", "actual_encoding"),
    [
        ("CP-1252", "cp1252"),
        ("ISO-8859-1", "latin-1"),
        ("65001 - Unicode (UTF-8)", "utf-8"),
        ("CP-1252", "utf-8"),
        ("Custom (Font)", "utf-8-sig"),
    ],
)
def test_ide_encoding_is_used_unless_text_is_utf8(declared_encoding, actual_encoding):
    write_files(
        {
            "a.usfm": MARK_USFM.replace("\\c", f"\\ide {declared_encoding}\n\\c").encode(
                actual_encoding
            )
        }
    )
    (raw_edition,) = read_usfm(make_file_input(Path("Project/a.usfm")))
    assert raw_edition.texts == ["Café."]


@pytest.mark.parametrize(
    "files",
    [
        {"a.SFM": MARK_USFM, "Settings.xml": SETTINGS_XML.format("legacy.tec", 4)},
        {"a.SFM": MARK_USFM.replace("\\c", "\\ide legacy.tec\n\\c")},
    ],
)
def test_unknown_declared_encoding_requires_encoding_option(empty_corpus, files):
    write_files(files)
    (message,) = empty_corpus.ingest("Project")[0].messages
    assert f"{list(files)[-1]}: declares the unknown encoding 'legacy.tec'" in message
    assert "--encoding" in message
    assert empty_corpus.ingest("Project", encoding="utf-8")[0].status == "added"


def test_dbl_bundle_supplies_language_licence_and_versification():
    write_files(
        {
            "metadata.xml": "<DBLMetadata><language><iso>usp</iso></language><copyright>"
            "<fullStatement><statementContent><p>CC0</p></statementContent></fullStatement>"
            "</copyright></DBLMetadata>",
            "release/versification.vrs": "JUD 1:25",
            "release/USX_1/JUD.usx": '<usx><book code="JUD"/><verse number="1"/>A.</usx>',
        }
    )
    (raw_edition,) = read_usx(make_file_input(Path("Project/release/USX_1/JUD.usx")))
    assert (raw_edition.language, raw_edition.licence, raw_edition.custom_versification) == (
        "usp",
        "CC0",
        "JUD 1:25",
    )
