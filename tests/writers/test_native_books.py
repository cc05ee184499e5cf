"""A written book follows its project, and an untouched draft is still machine text at ingest."""

import re
import unicodedata
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv
from machine.corpora import UsfmFileTextCorpus

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.pipelines.ancillary_text import EditionMarkup
from verseweave.writers.conventions import TextConventions
from verseweave.writers.cross_references import ReferenceConverter
from verseweave.writers.slots import BookIndex, apply_replacements
from verseweave.writers.titles import BookName
from verseweave.writers.word_notes import format_word_note, remove_word_notes

LUKE = "\\id LUK\n\\c 1\n\\p\n\\v 1 Mora tani kelu.\n"
SETTINGS = (
    "\ufeff<ScriptureText>\r\n  <Versification>4</Versification>{}\r\n"
    '  <Naming PrePart="" PostPart=".SFM" BookNameForm="MAT" />\r\n</ScriptureText>'
)
BOOK_NAMES = (
    '<BookNames><book code="MRK" abbr="Mc" short="Marko" long="Ka Marko" />'
    '<book code="ISA" abbr="Iz" short="Izaya" long="" /></BookNames>'
)
DOCUMENTED_NOTE_PATTERN = r"\\f \? \\ft verseweave:.*?\\f\*"


def create_project(settings="", directory="team", **books):
    (directory := Path(directory)).mkdir()
    (directory / "Settings.xml").write_bytes(SETTINGS.format(settings).encode())
    for code, text in books.items():
        (directory / f"{code}.SFM").write_bytes(text.encode())
    return directory


def fill_project(corpus, drafts):
    """Write `drafts` into the project, and return the result and the origins at the next ingest."""
    corpus.ingest("team", edition="tgt-team")
    path = write_tsv("drafts.tsv", drafts)
    corpus.import_hypotheses(path, target="tgt-team", seed="none", run="r", versification="eng")
    result = corpus.write("r", project="team", in_place=True)
    corpus.ingest("team", edition="tgt-team")
    rows = corpus.sql("select ref, origin from verses where book <> 'LUK'").to_pydict()
    return result, dict(zip(*rows.values(), strict=True))


def read_book(code="MRK", directory="team"):
    return re.sub(r"\\rem .*\n", "", Path(directory, f"{code}.SFM").read_text("utf-8"))


def test_bridges_placeholders_and_poetry_lines_are_filled(empty_corpus):
    lines = [
        ("\\id MRK\n\\c 1\n\\p", None),
        ("\\v 1 ...", "\\v 1 Ka."),
        ("\\v 2\n\\q1 …\n\\q2 ...", "\\v 2\n\\q1 Ka mo lu,\n\\q2 pa ti."),
        ("\\q1\n\\v 3\n\\q2\n\\b\n\\q1", "\\q1\n\\v 3 Ka mo;\n\\q2 lu pa ti.\n\\b\n\\q1"),
        ("\\v 4\n\\v 5", "\\v 4 Bo da.\n\\v 5"),
        ("\\v 6 [\\f + \\ft Omitted.\\f*]", None),
        ("\\v 12-13a\n\\v 13b-14", "\\v 12-13a Ne. Ni.\n\\v 13b-14 No."),
        ("\\v 20,22\n\\v 21", "\\v 20,22 Sa. Su.\n\\v 21 So."),
    ]
    create_project(LUK=LUKE, MRK="\n".join(before for before, _ in lines))
    drafts = {"1": "Ka.", "2": "Ka mo lu, pa ti.", "3": "Ka mo; lu pa ti.", "4-5": "Bo da."}
    drafts |= {"6": "Fa.", "12": "Ne.", "13": "Ni.", "14": "No."}
    drafts |= {"20": "Sa.", "21": "So.", "22": "Su."}
    result, origins = fill_project(
        empty_corpus, {f"MRK 1:{label}": text for label, text in drafts.items()}
    )
    assert read_book() == "\n".join(after or before for before, after in lines)
    assert result.left_out == ["MRK 1:6"]
    assert list(origins.values()) == ["machine"] * 6


def test_daughter_project_has_the_numbering_of_its_parent(empty_corpus):
    parent = create_project(directory="BASE") / "Settings.xml"
    parent.write_bytes(parent.read_bytes().replace(b">4<", b">1<"))
    create_project(
        "<TranslationInfo>Daughter:BASE:01ab</TranslationInfo>",
        LUK=LUKE,
        PSA="\\id PSA\n\\c 51\n\\d\n\\v 1\n\\v 2\n\\q1\n\\v 3\n",
    )
    _, origins = fill_project(empty_corpus, {"PSA 51:0": "Ka mo.", "PSA 51:1": "Lu."})
    assert read_book("PSA").endswith("\\d\n\\v 1 Ka mo.\n\\v 2\n\\q1\n\\v 3 Lu.\n")
    assert list(origins.values()) == ["machine"] * 2


@pytest.mark.parametrize("is_declared", [True, False])
def test_normalisation_and_no_break_spaces_follow_the_project(empty_corpus, is_declared):
    team_verse = "«\u00a0Tela\u202f!\u00a0» 5~000 " + ("mona." if is_declared else "mo\u0301na.")
    create_project(
        "<NormalizationForm>NFD</NormalizationForm>" * is_declared,
        MRK=f"\\id MRK\n\\c 1\n\\p\n\\v 1 {team_verse}\n\\v 2\n",
    )
    _, origins = fill_project(empty_corpus, {"MRK 1:2": "« Wéna ! » Ka ! Mo 7 000 lu."})
    expected = "«\u00a0We\u0301na\u202f!\u00a0» Ka\u202f! Mo 7~000 lu."
    assert read_book().endswith(f"\\v 1 {team_verse}\n\\v 2 {expected}\n")
    assert origins == {"MRK 1:1": "human", "MRK 1:2": "machine"}
    if not is_declared:
        (path,) = empty_corpus.write("r", "out").files
        assert expected in Path(path).read_text("utf-8")


def test_conventions_leave_the_spaces_of_markers():
    conventions = TextConventions(["\\v 1 Ka\u00a0- mo\u00a0« lu"])
    note = "\\x - \\xo 1:1 \\xt « Iz\\x*"
    assert conventions.format_usfm(f"{note}pa - ti") == f"{note}pa\u00a0- ti"


@pytest.mark.parametrize("element", ["<BooksPresent>{}</BooksPresent>", ""])
def test_new_book_has_titles_and_is_listed_in_the_settings(empty_corpus, element):
    directory = create_project(element.format("0" * 41 + "1" + "0" * 81), LUK=LUKE)
    (directory / "BookNames.xml").write_text(BOOK_NAMES)
    fill_project(empty_corpus, {"MRK 1:1": "Ka.", "1JN 1:1": "Mo."})
    assert read_book().startswith(
        "\\id MRK\n\\h Marko\n\\toc1 Ka Marko\n\\toc2 Marko\n\\toc3 Mc\n\\mt1 Ka Marko\n\\c 1\n"
    )
    assert "\\h 1 John\n" in read_book("1JN")
    flags = "0" * 40 + "11" + "0" * 19 + "1" + "0" * 61
    expected = SETTINGS.format(element.format(flags))
    if not element:
        expected = expected.replace("\n</", f"\n  <BooksPresent>{flags}</BooksPresent>\r\n</")
    assert (directory / "Settings.xml").read_bytes() == expected.encode()


def test_references_get_the_names_and_numbers_of_the_target():
    converter = ReferenceConverter(
        {19: BookName("Sal", "Salmos"), 62: BookName("1 Jn", "1 Juan")},
        {19: BookName("Zab", "Zaburi"), 62: BookName("1Yo", "1 Yohana")},
        lambda key: key + (key // 1000 == 19_003),
        ".",
    )
    text = "(Sal. 3:1-2, 5; 4:1; 1 Jn 2:3; Xyz 3:1)"
    expected = "(Zab 3.2-3, 6; 4.1; 1Yo 2.3; Xyz 3:1)"
    assert converter.convert_references(text, 41, is_abbreviated=True) == expected


def test_word_note_is_removed_unless_it_has_a_comment():
    note = format_word_note(["ka", "1,000"], ["zu"])
    commented_note = note.replace("\\f*", " Ask the elders.\\f*")
    book = BookIndex(f"\\c 1\n\\p\n\\v 1 Ka\n\\q2 zu.{note}{commented_note}", 41_000_000)
    text = apply_replacements(book.text, remove_word_notes(book, book.slots[0]))
    assert text.endswith(f"\\q2 zu.{commented_note}")


def test_footnotes_need_a_drafter(empty_corpus):
    create_project(LUK=LUKE)
    fill_project(empty_corpus, {"MRK 1:1": "Ka."})
    with pytest.raises(InputError, match="cannot draft footnotes"):
        empty_corpus.write("r", "out", footnotes=True)


def test_headings_and_notes_are_drafted_outside_the_verses(drafted_corpus):
    source, reference = generate_edition("aaa"), generate_edition("tgt")
    heading, introduction, footnote = (f"LUK 1:{number}" for number in (1, 2, 3))
    Path("aaa-marked").mkdir()
    Path("aaa-marked/MRK.usfm").write_text(
        f"\\id MRK\n\\ip {source[introduction]}\n\\c 1\n\\s1 {source[heading][:-1]}\n"
        f"\\r (Isaiah 40:3)\n\\p\n\\v 1 \\x - \\xo 1:1 \\xt Isa 40:3\\x*{source['MRK 1:1']}"
        f"\\f + \\fr 1:1 \\ft {source[footnote]}\\f*\n\\v 2 {source['MRK 1:2']}\n"
        f"\\s1 {source[heading][:-1]}\n\\p\n\\v 3 {source['MRK 1:3']}\n"
    )
    drafted_corpus.ingest("aaa-marked")
    (create_project() / "BookNames.xml").write_text(BOOK_NAMES)
    options = {"project": "team", "source": "aaa-marked"}
    drafted_corpus.write("first", in_place=True, footnotes=True, mark_words=True, **options)
    text = read_book()
    assert (
        f"\\mt1 Ka Marko\n\\ip {reference[introduction]}\n\\c 1\n\\s1 {reference[heading][:-1]}\n"
        "\\r (Izaya 40:3)\n\\p\n\\v 1 \\x - \\xo 1:1 \\xt Iz 40:3\\x*"
    ) in text
    assert f"\\f + \\fr 1:1 \\ft {reference[footnote]}\\f*" in text
    assert re.search(r"\\v 5 .*verseweave:.* carried over: .*zuzuzu", text)
    assert "verseweave" not in re.sub(DOCUMENTED_NOTE_PATTERN, "", text)
    assert DOCUMENTED_NOTE_PATTERN in (Path(__file__).parents[2] / "docs/writing.md").read_text()

    drafts = drafted_corpus.sql(
        "select text from hypotheses where source = 'combined' order by ref"
    )
    texts = [unicodedata.normalize("NFC", row.text) for row in UsfmFileTextCorpus("team")]
    assert sorted(texts) == sorted(drafts["text"].to_pylist())
    drafted_corpus.ingest("team", edition="tgt-new")
    query = "select origin from verses where edition = 'tgt-new' and book = 'MRK'"
    assert drafted_corpus.sql(query)["origin"].to_pylist() == ["machine"] * 40

    # When its verse is rewritten, an untouched heading is refreshed, and an edited one stays.
    edited_text = text.replace(f"\\s1 {reference[heading][:-1]}", "\\s1 Edited", 1)
    edited_text = re.sub(r"(\\v \d+) .*", r"\1", edited_text)
    Path("skeleton").mkdir()
    Path("skeleton/MRK.SFM").write_text(edited_text, "utf-8")
    path = Path("aaa-marked/MRK.usfm")
    path.write_text(path.read_text().replace(source[heading][:-1], source[footnote][:-1]))
    drafted_corpus.ingest("aaa-marked")
    drafted_corpus.write("first", project="skeleton", in_place=True, source="aaa-marked")
    new_headings = re.findall(r"\\s1 (.*)", read_book(directory="skeleton"))
    assert new_headings == ["Edited", reference[footnote][:-1]]


def test_teams_heading_is_reused_and_doubtful_title_and_references_are_not_drafted(drafted_corpus):
    source, reference = generate_edition("aaa"), generate_edition("tgt")
    Path("aaa-marked").mkdir()
    Path("aaa-marked/LUK.usfm").write_text(
        f"\\id LUK\n\\c 1\n\\s1 Same story\n\\p\n\\v 1 {source['LUK 1:1']}\n"
    )
    Path("aaa-marked/MRK.usfm").write_text(
        f"\\id MRK\n\\h Qxwv\n\\io1 1. {source['LUK 1:2'][:-1]} (1:1-13)\n"
        f"\\c 1\n\\s1 Same story\n\\p\n\\v 1 {source['MRK 1:1']}"
        "\\f + \\fr 1:1 \\ft \\+xt Isaiah 40:3\\+xt*\\f*\n"
    )
    drafted_corpus.ingest("aaa-marked")
    luke = "\\id LUK\n\\c 1\n\\s1 Our words\n\\p\n" + "".join(
        f"\\v {ref[6:]} {text}\n" for ref, text in reference.items() if ref.startswith("LUK 1:")
    )
    Path("LUK.usfm").write_text(luke, "utf-8")
    assert drafted_corpus.ingest("LUK.usfm", edition="tgt-new")[0].status == "changed"
    names = re.sub('<book code="MRK".*?/>', "", BOOK_NAMES)
    (create_project(LUK=luke) / "BookNames.xml").write_text(names)
    drafted_corpus.write(
        "first", project="team", in_place=True, source="aaa-marked", footnotes=True
    )
    text = read_book()
    assert "\\h Qxwv\n" in text
    assert f"\\io1 1. {reference['LUK 1:2'][:-1]} (1:1-13)\n" in text
    assert "\\s1 Our words\n" in text
    assert "\\f + \\fr 1:1 \\xt Iz 40:3\\f*" in text
    assert drafted_corpus.ingest("team", edition="tgt-new")[0].status == "changed"
    assert not EditionMarkup(Snapshot.open(drafted_corpus.root), "tgt-new").book_names
