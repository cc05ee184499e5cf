"""`corpus write`: every format reads back, and a project keeps every byte that it had."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from invented import generate_edition, write_tsv
from machine.corpora import UsfmFileTextCorpus, UsxFileTextCorpus

from verseweave import Corpus
from verseweave.errors import InputError
from verseweave.numbering.native import NativeKeyMapper
from verseweave.numbering.profile import compute_expected_lengths
from verseweave.numbering.schemes import STANDARD, load_standard_scheme
from verseweave.schemas.attributes import NumberingAttributes, VersificationRequest
from verseweave.schemas.refs import format_ref
from verseweave.schemas.verses import Spans
from verseweave.writers.usfm import escape_markup

REFERENCE = generate_edition("tgt")
MARK = {ref: text for ref, text in REFERENCE.items() if ref.startswith("MRK")}
SETTINGS = """<ScriptureText><Encoding>{}</Encoding><Versification>4</Versification>
<Naming PrePart="" PostPart="TGT.SFM" BookNameForm="41MAT"/></ScriptureText>"""


def import_drafts(corpus, drafts, run="r"):
    path = write_tsv("drafts.tsv", drafts)
    corpus.import_hypotheses(path, target="tgt-new", run=run, seed="LUK", versification="eng")
    return corpus


@pytest.fixture
def team_corpus(corpus):
    """The target has Luke alone, and the run `r` has Mark."""
    luke = {ref: text for ref, text in REFERENCE.items() if ref not in MARK}
    corpus.ingest(write_tsv("tgt-new.tsv", luke), replace=True)
    return import_drafts(corpus, MARK)


def ingest_and_read(path, **options):
    (other := Corpus("other.corpus")).ingest(path, language="tgt", **options)
    return {verse.ref: verse.text for verse in other.show("all")}


def read_origins(corpus, name="tgt-new"):
    rows = corpus.sql("select ref, origin from verses where edition = ? and book = 'MRK'", [name])
    return dict(zip(*rows.to_pydict().values(), strict=True))


def create_project(mark, encoding="65001"):
    (directory := Path("tgt-new")).mkdir()
    (directory / "Settings.xml").write_text(SETTINGS.format(encoding))
    luke = "".join(
        (f"\\c {ref[4:-2]}\n\\p\n" if ref.endswith(":1") else "")
        + f"\\v {ref.split(':')[1]} {text}\n"
        for ref, text in REFERENCE.items()
        if ref not in MARK
    )
    (directory / "43LUKTGT.SFM").write_text(f"\\id LUK\n{luke}")
    if mark is not None:
        (directory / "42MRKTGT.SFM").write_bytes(mark)
    return directory


@pytest.mark.parametrize(
    ("format", "out"),
    [("usfm", "a"), ("usx", "a"), ("tsv", "a.tsv"), ("xlsx", "a.xlsx"), ("vref", "a.txt")],
)
def test_format_round_trips(team_corpus, run_command, format, out):
    drafts = MARK | {"MRK 1:2": '=1+1 <b>&amp; "x" | y'}
    import_drafts(team_corpus, drafts)
    run_command(
        "write",
        "r",
        "--format",
        format,
        "--out",
        out,
        "--source",
        "aaa-close" if format == "xlsx" else "",
    )
    assert ingest_and_read(out) == drafts


def test_tmx_and_html_escape_markup(team_corpus):
    import_drafts(team_corpus, MARK | {"MRK 1:2": "<script>alert(1)</script>"})
    team_corpus.write("r", "a.tmx", source="aaa-close")
    (other := Corpus("other.corpus")).ingest("a.tmx")
    texts = other.sql("select text from verses where ref = 'MRK 1:2' order by language")["text"]
    assert texts.to_pylist() == [generate_edition("aaa")["MRK 1:2"], "<script>alert(1)</script>"]
    team_corpus.write("r", "a.html")
    assert "&lt;script&gt;" in Path("a.html").read_text()
    assert "<script" not in Path("a.html").read_text()


@pytest.mark.parametrize(
    ("format", "reader"), [("usfm", UsfmFileTextCorpus), ("usx", UsxFileTextCorpus)]
)
def test_poetry_markers_are_projected_without_headings(team_corpus, format, reader):
    def format_poem(ref, text):
        words = text.split()
        start = f"\\c {ref[4]}\n\\s1 Heading\n" * ref.endswith(":1")
        number = ref.split(":")[1]
        first, second = " ".join(words[:2]), " ".join(words[2:])
        return f"{start}\\q1\n\\v {number} {first}\\f + \\ft Note\\f*\n\\q2 {second}\n"

    source = {ref: text for ref, text in generate_edition("ddd").items() if ref in MARK}
    Path("ddd-poem").mkdir()
    Path("ddd-poem/MRK.usfm").write_text(
        "\\id MRK\n" + "".join(map(format_poem, source, source.values()))
    )
    team_corpus.ingest("ddd-poem")
    # Three more words at the start put the break far from where proportion would.
    drafts = MARK | {"MRK 1:3": f"ka ke ki ko ku {MARK['MRK 1:3']}"}
    (path,) = map(Path, import_drafts(team_corpus, drafts).write("r", "out", format=format).files)
    content = path.read_text()
    assert path.name in ("42MRKTGTNEW.SFM", "MRK.usx")
    assert "run r." in content
    assert "Heading" not in content
    assert "Note" not in content
    assert {str(row.ref): row.text for row in reader("out")} == drafts == ingest_and_read("out")
    second_lines = re.findall(r'(?:\\q2 |style="q2"[^>]*>)([^<\n]+)', content)
    assert second_lines == [text.split(" ", 2)[2] for text in MARK.values()]


@given(st.text('\\~/|=" avc1*', max_size=12))
def test_escaped_text_has_no_usfm_markup(text):
    escaped_text = escape_markup(text)
    assert len(escaped_text) == len(text)
    assert not re.search(r'\\|~|//|\|\s*[\w-]+\s*=\s*"', escaped_text)


def test_backslash_is_escaped(team_corpus):
    import_drafts(team_corpus, MARK | {"MRK 1:2": r"a \v 9 b \f c"}).write("r", "out")
    assert ingest_and_read("out") == MARK | {"MRK 1:2": "a \u29f5v 9 b \u29f5f c"}


def test_project_fill_changes_only_empty_verses_and_tracks_origins(team_corpus):
    original_usfm = (
        "\ufeff\\id MRK x\r\n\\h Märk\r\n\\c 1\r\n\\s Head\r\n\\p\r\n\\v 1 Ours.\r\n\\v 2\r\n"
        "\\q1 \\v 3-4 \\f + \\ft n\\f*\r\n\\v 5 \r\n\\q2 Ours too.\r\n\\v 7 \\v 8"
    )
    directory = create_project(original_usfm.encode())
    team_corpus.ingest(directory)
    result = team_corpus.write("r", "copy/tgt-new", project=directory)
    assert (directory / "42MRKTGT.SFM").read_bytes() == original_usfm.encode()
    assert (
        Path("copy/tgt-new/43LUKTGT.SFM").read_bytes() == (directory / "43LUKTGT.SFM").read_bytes()
    )
    path = Path(*result.files)
    filled_usfm = path.read_bytes().decode()
    first, second = filled_usfm.split("\r\n\\c 2\r\n")
    for number in (2, 3, 4, 7, 8):
        first = first.replace(" " + MARK[f"MRK 1:{number}"], "", 1)
    assert re.sub(r"\r\n\\rem Machine draft[^\r]*", "", first, count=1) == original_usfm
    assert second.count("\\v") == 20
    assert (result.verses, result.left_out[:3]) == (25, ["MRK 1:1", "MRK 1:5", "MRK 1:6"])

    path.write_bytes(filled_usfm.replace(MARK["MRK 1:7"], "Checked.").encode())
    team_corpus.accept("tgt-new", "MRK 2:1", "Accepted here.")
    messages = " ".join(team_corpus.ingest("copy/tgt-new")[0].messages)
    assert "changed in both" not in messages
    verse_origins = read_origins(team_corpus)
    assert [
        verse_origins[f"MRK {position}"] for position in ("1:1", "1:2", "1:3", "1:7", "2:1", "2:2")
    ] == [*("human", "machine", "machine", "edited", "post-edited", "machine")]
    assert team_corpus.ingest("copy/tgt-new")[0].status == "unchanged"
    assert team_corpus.write("r", project="copy/tgt-new", in_place=True).verses == 1
    assert "\\v 1 Accepted here." in path.read_text("utf-8")
    assert team_corpus.write("r", project="copy/tgt-new", in_place=True).files == []


def test_new_chapter_omits_excluded_verses(team_corpus):
    directory = create_project(None)
    (directory / "custom.vrs").write_text("-MRK 1:5\n#! -MRK 1:7-8\n-XYZ 1:1\nMRK 2:18\n")
    result = team_corpus.write("r", project=directory, in_place=True)
    excluded_refs = ["MRK 1:5", "MRK 1:7", "MRK 1:8", "MRK 2:19", "MRK 2:20"]
    assert (result.verses, result.left_out) == (35, excluded_refs)
    assert ingest_and_read(*result.files) == {
        ref: text for ref, text in MARK.items() if ref not in excluded_refs
    }


def test_draft_detection_separates_copy_from_other_translation(team_corpus):
    team_corpus.write("r", "tgt-copy")
    other = {ref: f"Other {text}" for ref, text in MARK.items()} | {"MRK 1:1": MARK["MRK 1:1"]}
    team_corpus.ingest(["tgt-copy", write_tsv("tgt-other.tsv", other)])
    assert set(read_origins(team_corpus, "tgt-copy").values()) == {"machine"}
    assert set(read_origins(team_corpus, "tgt-other").values()) == {"human"}


def test_mostly_edited_copy_is_detected(team_corpus):
    team_corpus.write("r", "a.tsv")
    edited_verses = {ref: f"Checked {MARK[ref]}" for ref in list(MARK)[:32]}
    team_corpus.ingest(write_tsv("back.tsv", MARK | edited_verses))
    assert (
        list(read_origins(team_corpus, "back").values()) == ["post-edited"] * 32 + ["machine"] * 8
    )
    team_corpus.ingest(
        write_tsv("back.tsv", {ref: f"Checked {text}" for ref, text in MARK.items()})
    )
    assert set(read_origins(team_corpus, "back").values()) == {"post-edited"}
    luke = {ref: text for ref, text in REFERENCE.items() if ref not in MARK}
    team_corpus.ingest(write_tsv("sparse.tsv", luke | {"MRK 1:1": MARK["MRK 1:1"]}))
    assert read_origins(team_corpus, "sparse") == {"MRK 1:1": "machine"}


def test_drafts_are_detected_in_other_numbering(team_corpus):
    drafts = {f"PSA 23:{number}": MARK[f"MRK 1:{number}"] for number in range(1, 7)}
    import_drafts(team_corpus, drafts).write("r", "a.tsv", versification="rso")
    team_corpus.write("r", "a.tmx", source="aaa-close")
    team_corpus.ingest("a.tsv", versification="eng")
    team_corpus.ingest("a.tmx")
    query = "select origin from verses where text in ? and book is distinct from 'MRK'"
    assert team_corpus.sql(query, [list(drafts.values())])["origin"].to_pylist() == ["machine"] * 12


def test_later_human_verse_overrides_draft(team_corpus):
    luke = {ref: text for ref, text in REFERENCE.items() if ref not in MARK}
    team_corpus.ingest(write_tsv("tgt-new.tsv", luke | {"MRK 1:1": "Ours."}))
    team_corpus.write("r", "out")
    assert ingest_and_read("out") == MARK | {"MRK 1:1": "Ours."}
    import_drafts(team_corpus, MARK).write("r", "tested.tsv")
    assert Path("tested.tsv").read_text().startswith(f"MRK 1:1\t{MARK['MRK 1:1']}")


def test_uncovered_part_of_bridge_is_reported(team_corpus):
    import_drafts(team_corpus, {"MRK 1:1-3": "Ka mo.", "MRK 1:4": "Lu."})
    team_corpus.accept("tgt-new", "MRK 1:2", "Pa.")
    assert team_corpus.write("r", "a.tsv").left_out == ["MRK 1:1", "MRK 1:3"]


def test_out_file_is_detected_and_later_reference_stays_human(team_corpus):
    import_drafts(team_corpus, {ref: f"Ka {text}" for ref, text in MARK.items()})
    team_corpus.combine("r", run="both", out="back.tsv")
    team_corpus.ingest(write_tsv("tgt-new.tsv", REFERENCE))
    assert set(read_origins(team_corpus).values()) == {"human"}
    team_corpus.ingest("back.tsv")
    assert set(read_origins(team_corpus, "back").values()) == {"machine"}


def test_reference_stays_human_after_write(corpus):
    import_drafts(corpus, MARK).write("r", "out")
    corpus.ingest(write_tsv("tgt-new.tsv", REFERENCE | {"MRK 1:1": "Revised."}))
    assert set(read_origins(corpus).values()) == {"human"}


def test_legacy_encoding_is_preserved_or_rejected(team_corpus):
    directory = create_project(b"\\id MRK\n\\h M\xe4rk\n\\c 1\n\\p\n\\v 1\n", "1252")
    with pytest.raises(InputError, match="cp1252, cannot hold"):
        import_drafts(team_corpus, {"MRK 1:1": "Ŋa"}).write("r", project=directory, in_place=True)
    import_drafts(team_corpus, {"MRK 1:1": "Ña", "JHN 1:1": "Ñe"}).write(
        "r", project=directory, in_place=True
    )
    assert (directory / "42MRKTGT.SFM").read_bytes().endswith(b"M\xe4rk\n\\c 1\n\\p\n\\v 1 \xd1a\n")
    assert (directory / "44JHNTGT.SFM").read_bytes().endswith(b"\\v 1 \xd1e\r\n")


def test_foreign_files_are_not_overwritten(team_corpus):
    directory = create_project(None)
    Path(team_corpus.write("r", "out").files[0]).write_text("edited")
    for options in [
        {"out": "tgt-new.tsv"},
        {"out": "out"},
        {"out": directory},
        {"out": "out", "project": directory},
        {"project": directory},
    ]:
        with pytest.raises(InputError):
            team_corpus.write("r", **options)


def test_write_uses_requested_versification(team_corpus):
    drafts = {"PSA 3:0": "Title.", "PSA 3:1": "One.", "MAL 4:1": "Day."}
    import_drafts(team_corpus, drafts).write("r", "a.tsv", versification="org")
    assert Path("a.tsv").read_text() == "PSA 3:1\tTitle.\nPSA 3:2\tOne.\nMAL 3:19\tDay.\n"
    team_corpus.write("r", "out")
    assert "\\d Title.\n\\p\n\\v 1 One." in Path("out/19PSATGTNEW.SFM").read_text()
    assert ingest_and_read("out") == drafts


def test_numbered_title_is_not_duplicated_as_verse_0(team_corpus):
    import_drafts(team_corpus, {"PSA 12:0": "Title.", "PSA 12:1": "One."})
    team_corpus.write("r", "a.tsv", versification="rso")
    assert Path("a.tsv").read_text() == "PSA 11:1\tTitle.\nPSA 11:2\tOne.\n"


def test_write_uses_inferred_versification(team_corpus):
    original_scheme = load_standard_scheme("org")
    chapters = range(19_001, 19_060)
    keys = np.array(
        [
            chapter * 1000 + verse + 1
            for chapter in chapters
            for verse in range(original_scheme.last_verses[chapter])
        ]
    )
    lengths = (
        130 * np.nan_to_num(compute_expected_lengths(*original_scheme.map_keys(keys)), nan=1)
    ).astype(int)
    native_verses = {
        format_ref(key): "k" * (length + 1)
        for key, length in zip(keys.tolist(), lengths, strict=True)
    }
    native_verses |= {"JOL 1:1": "Ko.", "LUK 1:1": "Ki."}
    team_corpus.ingest(write_tsv("tgt-new.tsv", native_verses), replace=True)
    import_drafts(team_corpus, {"JOL 2:28": "Spirit.", "MAL 4:2": "Sun."}).accept(
        "tgt-new", "MAL 4:1", "Day."
    )
    team_corpus.write("r", "a.tsv")
    assert Path("a.tsv").read_text() == "JOL 3:1\tSpirit.\nMAL 3:19\tDay.\nMAL 3:20\tSun.\n"
    team_corpus.ingest(write_tsv("tgt-new.tsv", native_verses | {"MAL 4:6": "In English numbers."}))
    team_corpus.write("r", "b.tsv")
    assert Path("b.tsv").read_text().endswith("MAL 4:2\tSun.\n")


@pytest.mark.parametrize("name", STANDARD)
def test_native_numbering_round_trips(name):

    last_verses = load_standard_scheme("eng").last_verses
    keys = [
        chapter * 1000 + verse
        for chapter, end in last_verses.items()
        if chapter < 67_000
        for verse in range(1, end + 1)
    ]
    numbers = NativeKeyMapper(
        NumberingAttributes(versification="eng"), None, VersificationRequest(name)
    )
    native_verses = Spans(*np.array([numbers.to_native(key, key) for key in keys]).T)
    first_keys, last_keys = load_standard_scheme(name).map_spans(native_verses)
    # The Septuagint lacks parts of Exodus and Jeremiah; the others, NEH 7:68 or SNG 1:1.
    assert np.count_nonzero((first_keys > keys) | (last_keys < keys)) == {"eng": 0, "lxx": 55}.get(
        name, 1
    )


def test_tmx_and_html_have_two_letter_language_tags_where_they_exist(empty_corpus):
    for edition in ("spa-source", "deu-target", "usp-source"):
        texts = {ref: f"{ref} of {edition}." for ref in ("MRK 1:1", "LUK 1:1")}
        empty_corpus.ingest(write_tsv(f"{edition}.tsv", texts))
    path = write_tsv("drafts.tsv", {"MRK 1:1": "Anfang."})
    empty_corpus.import_hypotheses(path, target="deu-target", run="r", seed="LUK")
    for source, tag in {"spa-source": "es", "usp-source": "usp"}.items():
        empty_corpus.write("r", "a.tmx", source=source)
        tags = re.findall(r'(?:srclang|xml:lang)="(\w+)"', Path("a.tmx").read_text())
        assert tags == [tag, tag, "de"]
    empty_corpus.write("r", "a.html")
    assert '<p lang="de"' in Path("a.html").read_text()
