"""`corpus write` returns a PO, CSV or TMX file as it came, with the drafts added."""

import csv
import io
from pathlib import Path

import polib
import pytest
from invented import write_tsv
from lxml import etree

from verseweave.errors import InputError

PO = r"""# The header's comment.
msgid ""
msgstr ""
"Language: cy\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; plural=n==1 ? 0 : n==2 ? 1 : 2;\n"

#: app.py:1
msgid "Open"
msgstr ""
"Agor  y "
"ffeil"

#. A state, not an action.
#| msgid "Opened"
msgctxt "state"
msgid "Open"
msgstr ""

#, python-format
msgid "Say \"%s\"\n"
msgstr ""
""

#, fuzzy
msgid "Close"
msgstr "Efallai"

msgid "One cat"
msgid_plural "Many cats"
msgstr[0] ""
msgstr[1] ""
msgstr[2] ""

msgid "One dog"
msgid_plural "Many dogs"
msgstr[0] "Un ci"
msgstr[1] ""
msgstr[2] ""

#~ msgid "Old"
#~ msgstr "Hen"
"""
TMX = """<?xml version='1.0' encoding='{}'?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en"><note>Header</note></header><body>
<tu tuid="s1"><!-- comment --><tuv xml:lang="en"><seg>Open</seg></tuv>\
<tuv xml:lang="CY"><seg><ph>&lt;br&gt;</ph>Agor  hi</seg></tuv></tu>
<tu tuid="s2"><note>Note</note><tuv xml:lang="en"><seg>Shut</seg></tuv>\
<tuv xml:lang="fr"><seg>Fermé</seg></tuv></tu>
<tu tuid="s3"><tuv xml:lang="en"><seg>Go</seg></tuv><tuv xml:lang="CY"><seg/></tuv></tu>
</body></tmx>"""


def read_column(corpus, edition, column):
    rows = corpus.sql(f"select ref, {column} from verses where edition = ?", [edition])
    return dict(zip(*rows.to_pydict().values(), strict=True))


def import_drafts(corpus, prefix="Drafft", run="r", source="en-app", target="cy-app"):
    """Draft each segment that has no human translation as `prefix` and its source text."""
    origins = read_column(corpus, target, "origin")
    drafts = {
        ref: f"{prefix} {text}"
        for ref, text in read_column(corpus, source, "text").items()
        if origins.get(ref, "machine") == "machine"
    }
    corpus.import_hypotheses(write_tsv("drafts.tsv", drafts), target=target, run=run, seed="all")
    return {text: ref for ref, text in drafts.items()}


def ingest_content(corpus, name, content, **options):
    Path(name).write_bytes(content)
    results = corpus.ingest(name, **options)
    assert "failed" not in [result.status for result in results]
    # The file is written from the catalog.
    Path(name).unlink()


def read_origins_by_text(corpus, edition="cy-app"):
    origins = read_column(corpus, edition, "origin")
    return {text: origins[ref] for ref, text in read_column(corpus, edition, "text").items()}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_po_changes_only_empty_entries(empty_corpus, newline):
    ingest_content(empty_corpus, "app-cy.po", PO.replace("\n", newline).encode())
    refs = import_drafts(empty_corpus)
    result = empty_corpus.write("r", "out.po")
    expected = (
        PO.replace("#| msgid", "#, fuzzy\n#| msgid")
        .replace('"Open"\nmsgstr ""\n\n', '"Open"\nmsgstr "Drafft Open"\n\n')
        .replace("#, python-format", "#, fuzzy, python-format")
        .replace('msgstr ""\n""\n', 'msgstr "Drafft Say \\"%s\\"\\n"\n')
        .replace('msgid "One cat"', '#, fuzzy\nmsgid "One cat"')
        .replace(
            'msgstr[0] ""\nmsgstr[1] ""\nmsgstr[2] ""',
            'msgstr[0] "Drafft One cat"\nmsgstr[1] "Drafft Many cats"\n'
            'msgstr[2] "Drafft Many cats"',
        )
    )
    assert Path("out.po").read_bytes() == expected.replace("\n", newline).encode()
    _, verse_count, omitted_refs = vars(result).values()
    assert verse_count == 4
    assert set(omitted_refs) == {refs["Drafft Close"], refs["Drafft Many dogs"]}


def test_po_drafts_return_as_machine_text_and_are_refreshed(empty_corpus):
    ingest_content(empty_corpus, "app-cy.po", PO.encode())
    refs = import_drafts(empty_corpus)
    empty_corpus.write("r", "app-cy.po")
    messages = polib.pofile("app-cy.po")
    messages[0].msgstr = "Agor"
    messages[1].msgstr, messages[1].flags = "Ar agor", []
    messages.save()
    empty_corpus.ingest("app-cy.po")
    assert read_origins_by_text(empty_corpus) == {
        "Agor": "human",
        "Un ci": "human",
        "Ar agor": "post-edited",
        **dict.fromkeys(['Drafft Say "%s"', "Drafft One cat", "Drafft Many cats"], "machine"),
    }
    import_drafts(empty_corpus, "Newydd", run="second")
    empty_corpus.accept("cy-app", refs['Drafft Say "%s"'], "Dweud %s")
    empty_corpus.write("second", "out.po")
    messages = polib.pofile("out.po")
    assert [(message.msgstr, message.flags) for message in messages[:4]] == [
        ("Agor", []),
        ("Ar agor", []),
        ("Dweud %s\n", ["python-format"]),
        ("Efallai", ["fuzzy"]),
    ]
    assert (messages[4].msgstr_plural[2], messages[4].fuzzy) == ("Newydd Many cats", True)


def test_po_keeps_its_charset_or_names_the_character(empty_corpus):
    content = PO.replace("UTF-8", "ISO-8859-1").replace("Un ci", "Un cî").encode("latin-1")
    ingest_content(empty_corpus, "app-cy.po", content)
    import_drafts(empty_corpus, "Tân")
    empty_corpus.write("r", "out.po")
    assert polib.pofile("out.po")[1].msgstr == "Tân Open"
    import_drafts(empty_corpus, "Dŵr", run="second")
    with pytest.raises(InputError, match=r"ISO-8859-1.*'ŵ'"):
        empty_corpus.write("second", "other.po")
    assert not Path("other.po").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_csv_keeps_other_cells_and_guards_drafts(empty_corpus, encoding):
    template = (
        'Leaflet\r\nid;en;cy;fr;notes;origin\r\n"s1";"Open\nit";"Agor  hi";Ouvre;=A1;\r\n\r\n'
        's2;"Shut; ""now""";{};Ferme;"a; b";{}\r\ns3;Go;{}'
    )
    content = template.format("", "web", "#N/A").encode(encoding)
    ingest_content(empty_corpus, "app.csv", content, collection="app")
    import_drafts(empty_corpus, "=1+1")
    empty_corpus.write("r", "app.csv")
    expected = template.format('"\'=1+1 Shut; ""now"""', "web machine:cy", "'=1+1 Go;;;machine:cy")
    assert Path("app.csv").read_bytes() == expected.encode(encoding)
    Path("app.csv").write_bytes(expected.replace("Agor  hi", "Agorwch").encode(encoding))
    results = empty_corpus.ingest("app.csv", collection="app")
    assert [result.status for result in results] == ["unchanged", "changed", "unchanged"]
    assert read_origins_by_text(empty_corpus) == {
        "Agorwch": "human",
        '=1+1 Shut; "now"': "machine",
        "=1+1 Go": "machine",
    }
    empty_corpus.accept("cy-app", "s2", "Cau")
    empty_corpus.write("r", "out.csv")
    assert 's2;"Shut; ""now""";"Cau";Ferme;"a; b";web\r\n' in (
        Path("out.csv").read_bytes().decode(encoding)
    )


def test_csv_with_a_row_for_each_language_gains_rows(empty_corpus):
    content = "id,language,text\ns1,en,Open\ns1,cy,Agor, da\ns3,cy,Dos\ns2,en,Shut"
    ingest_content(empty_corpus, "app.csv", content.encode(), collection="app")
    import_drafts(empty_corpus)
    empty_corpus.write("r", "out.csv")
    assert Path("out.csv").read_text("utf-8") == f"{content}\ns2,cy,Drafft Shut\n"


def test_csv_without_an_origin_column_has_its_drafts_listed(empty_corpus):
    ingest_content(empty_corpus, "app.csv", b"id,en,cy\ns1,Open,Agor\ns2,Shut,\n", collection="app")
    import_drafts(empty_corpus)
    empty_corpus.write("r", "out/app.csv")
    assert Path("out/app.csv.drafts").read_text("utf-8").splitlines()[1:] == ["s2"]
    results = empty_corpus.ingest("out", collection="app")
    assert {result.edition for result in results if result.edition} == {"en-app", "cy-app"}
    empty_corpus.accept("cy-app", "s2", "Cau")
    empty_corpus.write("r", "out/app.csv")
    assert Path("out/app.csv.drafts").read_text("utf-8").splitlines()[1:] == []


def test_file_name_selects_among_the_files_of_an_edition(empty_corpus):
    for name, prefix in (("first", "a"), ("second", "b")):
        content = f"id,en-app,cy-app\n{prefix}1,Open,Agor\n{prefix}2,Shut {name},\n"
        ingest_content(empty_corpus, f"{name}.csv", content.encode(), collection="app")
    import_drafts(empty_corpus)
    for name, prefix in (("first", "a"), ("second", "b")):
        empty_corpus.write("r", f"{name}.csv")
        assert Path(f"{name}.csv").read_text("utf-8").splitlines()[1:] == [
            f"{prefix}1,Open,Agor",
            f"{prefix}2,Shut {name},Drafft Shut {name}",
        ]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_tmx_keeps_its_markup_and_marks_drafts(empty_corpus, encoding):
    ingest_content(empty_corpus, "app.tmx", TMX.format(encoding).encode(encoding))
    import_drafts(empty_corpus, "<b>")
    empty_corpus.write("r", "app.tmx")
    variant = '<tuv xml:lang="CY" creationtool="verseweave" creationid="MT!"><seg>&lt;b&gt; '
    expected = (
        TMX.format(encoding)
        .replace("Fermé</seg></tuv>", f"Fermé</seg></tuv>{variant}Shut</seg></tuv>")
        .replace('<tuv xml:lang="CY"><seg/>', f"{variant}Go</seg>")
    )
    assert Path("app.tmx").read_bytes().decode(encoding) == expected
    empty_corpus.ingest("app.tmx")
    assert read_origins_by_text(empty_corpus) == {
        "Agor hi": "human",
        "<b> Shut": "machine",
        "<b> Go": "machine",
    }
    empty_corpus.accept("cy-app", "s3", "Dos")
    empty_corpus.write("r", "out.tmx")
    variants = etree.parse("out.tmx").xpath("//tuv[@xml:lang='CY']")[1:]
    assert [(variant.findtext("seg"), variant.get("creationid")) for variant in variants] == [
        ("<b> Shut", "MT!"),
        ("Dos", None),
    ]


def test_other_editions_get_a_plain_csv_and_no_po(corpus):
    drafts = write_tsv("drafts.tsv", {"MRK 1:1": "=Ka, mo."})
    corpus.import_hypotheses(drafts, target="tgt-new", run="r", seed="LUK")
    corpus.write("r", "out.csv", source="aaa-close")
    header, row = csv.reader(io.StringIO(Path("out.csv").read_text("utf-8-sig")))
    assert header == ["ref", "text", "source", "origin", "confidence"]
    assert (row[0], row[1], row[3]) == ("MRK 1:1", "'=Ka, mo.", "machine")
    with pytest.raises(InputError, match="no PO file of tgt-new"):
        corpus.write("r", "out.po")
