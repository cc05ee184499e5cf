import pytest
from scripture_files import build_osis_document, read_file

from verseweave.errors import InputError


def read_osis(body, header=""):
    return read_file("a.xml", build_osis_document(body, header))


def read_usfx(body, book="MRK"):
    return read_file(
        "a.xml", f'<usfx><book id="{book}"><id id="X">Id</id><h>Head</h>{body}</book></usfx>'
    )


def read_zefania(body, book_attributes='bnumber="41"', header=""):
    chapter = f'<BIBLEBOOK {book_attributes}><CHAPTER cnumber="1">{body}</CHAPTER></BIBLEBOOK>'
    return read_file("a.xml", f"<XMLBIBLE><INFORMATION>{header}</INFORMATION>{chapter}</XMLBIBLE>")


def test_osis_separates_verse_text_from_markers_and_notes():
    verses, raw_edition = read_osis(
        '<div type="book"><div type="introduction"><p>Preface.</p></div><p>'
        '<verse sID="a" osisID="KJV:Mark.1.1"/><w lemma="x">Al</w>pha<note>No <hi>te</hi></note>,'
        '</p><title>Heading</title><lg><l level="2"><q sID="q" marker="“"/>beta</l><l>gamma'
        '<figure><caption>Map</caption></figure>.<q eID="q" marker="”"/></l></lg><verse eID="a"/>'
        '<p><verse osisID="Mark.1.2">Delta<lb/>end.</verse></p></div>'
    )
    assert verses == {"MRK 1:1": "Alpha, “beta gamma.”", "MRK 1:2": "Delta end."}
    assert raw_edition.markers == [
        (0, 0, "p", None),
        (0, 6, "s1", "Heading"),
        (0, 6, "q2", None),
        (0, 11, "q1", None),
        (1, 0, "p", None),
    ]
    assert raw_edition.warnings == []


@pytest.mark.parametrize(
    "osis_id", ["Mark.1.1 Mark.1.2", "Mark.1.1-Mark.1.2", "Mark.1.1–2", "mark.1.1!b mark.1.2"]
)
def test_osis_parses_bridges(osis_id):
    assert read_osis(f'<verse osisID="{osis_id}">Alpha.</verse>')[0] == {"MRK 1:1-2": "Alpha."}


PSALM_TITLE = '<title type="psalm" canonical="true">A song<note>Note</note>.</title>'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f'{PSALM_TITLE}<verse osisID="Ps.3.1">Alpha.</verse>', {0: "A song.", 1: "Alpha."}),
        (f'<verse osisID="Ps.3.1">{PSALM_TITLE}Alpha.</verse>', {0: "A song.", 1: "Alpha."}),
        (f'<verse osisID="Ps.3.1">{PSALM_TITLE}</verse>', {1: "A song."}),
        ('<title type="psalm"><verse osisID="Ps.3.1">A song.</verse></title>', {1: "A song."}),
        (f'<verse osisID="Ps.3.8">Alpha.</verse>{PSALM_TITLE}', {8: "Alpha. A song."}),
        (
            f'<verse osisID="Ps.3.8">Alpha.</verse>{PSALM_TITLE}'
            '<verse osisID="Ps.3.9">Beta.</verse>',
            {8: "Alpha.", 9: "Beta."},
        ),
    ],
)
def test_osis_assigns_psalm_titles(body, expected):
    verses, _ = read_osis(f'<chapter osisID="Ps.3"><title>Psalm 3</title>{body}</chapter>')
    assert verses == {f"PSA 3:{number}": text for number, text in expected.items()}


def test_title_before_chapter_element_is_verse_0():
    verses, _ = read_osis(
        f'<chapter osisID="Ps.2"><verse osisID="Ps.2.12">Alpha.</verse></chapter>{PSALM_TITLE}'
        '<chapter osisID="Ps.3"><verse osisID="Ps.3.1">Beta.</verse></chapter>'
    )
    assert verses == {"PSA 2:12": "Alpha.", "PSA 3:0": "A song.", "PSA 3:1": "Beta."}


def test_text_outside_verses_is_reported():
    _, raw_edition = read_osis('<verse osisID="Mark.1.1">Alpha.</verse>Stray words.')
    assert "after MRK 1:1" in raw_edition.warnings[0] and "Stray words." in raw_edition.warnings[0]


def test_invalid_osis_id_is_reported_with_line_number():
    with pytest.raises(InputError, match=r"a\.xml:3: unknown book 'Xyz'"):
        read_osis('\n<verse osisID="Xyz.1.1">Alpha.</verse>')


def test_headers_supply_language_and_licence():
    work_xml = "<work><language>sw-KE</language><rights> CC BY\n4.0</rights></work>"
    _, raw_edition = read_osis('<verse osisID="Mark.1.1">A</verse>', work_xml)
    assert (raw_edition.language, raw_edition.licence) == ("swa", "CC BY 4.0")
    _, raw_edition = read_zefania(
        "", header="<language>GER</language><rights>Public Domain</rights>"
    )
    assert (raw_edition.language, raw_edition.licence) == ("deu", "Public Domain")
    assert read_file("a.xml", "<usfx><languageCode>quc</languageCode></usfx>")[1].language == "quc"


def test_usfx_separates_verse_text_from_markers_and_notes():
    verses, raw_edition = read_usfx(
        '<p sfm="ip">Preface.</p><c id="1"/><p><v id="1a"/><w s="G1">Alpha</w><f>Note</f>,<ve/></p>'
        '<s>Heading</s><p sfm="r">(Luke 1)</p><q level="2"><v id="1b"/>beta<x>Ref</x>.<ve/></q>'
        '<p><v id="2">2</v><vp>2b</vp>Gamma<fig><caption>Map</caption></fig>.<ve/></p><q>End.</q>'
    )
    assert verses == {"MRK 1:1": "Alpha, beta.", "MRK 1:2": "Gamma. End."}
    assert [marker[2] for marker in raw_edition.markers] == ["p", "s1", "r", "q2", "p", "q1"]


def test_usfx_assigns_psalm_titles():
    verses, _ = read_usfx(
        '<c id="3"/><d>A song.</d><q><v id="1"/>Alpha.</q><d>BETH</d><q><v id="2"/>Beta.</q>'
        '<d>For strings.</d><c id="4"/><d><v id="1"/>A prayer.</d><q><v id="2"/>Gamma.</q>',
        book="psa",
    )
    assert verses == {
        "PSA 3:0": "A song.",
        "PSA 3:1": "Alpha.",
        "PSA 3:2": "Beta. For strings.",
        "PSA 4:1": "A prayer.",
        "PSA 4:2": "Gamma.",
    }


def test_usfx_requires_chapter_in_multi_chapter_book():
    assert read_usfx('<v id="3"/>Alpha.', book="JUD")[0] == {"JUD 1:3": "Alpha."}
    with pytest.raises(InputError, match="no chapter"):
        read_usfx('<v id="3"/>Alpha.')


def test_zefania_separates_verse_text_from_markers_and_notes():
    verses, raw_edition = read_zefania(
        '<PROLOG>Preface.</PROLOG><CAPTION vref="1">Heading</CAPTION><VERS vnumber="1">'
        '<gr str="1">Alpha</gr><DIV>\n<NOTE>Note</NOTE>\n</DIV>,<BR art="x-nl"/><STYLE>beta</STYLE>'
        '<XREF fscope="Lk 1:1"/>.</VERS><VERS vnumber="2" enumber="3">Gamma.</VERS>'
    )
    assert verses == {"MRK 1:1": "Alpha, beta.", "MRK 1:2-3": "Gamma."}
    assert raw_edition.markers == [(0, 0, "s1", "Heading")]


@pytest.mark.parametrize(
    ("book_attributes", "code"),
    [('bnumber="67"', "JDT"), ('bnumber="67" bname="Tobit"', "TOB"), ('bname="Jude"', "JUD")],
)
def test_zefania_resolves_book_number_and_name(book_attributes, code):
    assert read_zefania('<VERS vnumber="1">Alpha.</VERS>', book_attributes)[0] == {
        f"{code} 1:1": "Alpha."
    }


def test_ces_parses_id_variants_and_drops_notes():
    verses, raw_edition = read_file(
        "a.xml",
        '<cesDoc><text><body lang="gd"><seg id="MAR.1.1">Al<hi>pha</hi><note>Note</note>.</seg>'
        '<seg id="b.MAR.001.001">Beta.</seg><seg id="b.PHI.1.2–3">Gamma.</seg></body>'
        "</text></cesDoc>",
    )
    assert verses == {"MRK 1:1": "Alpha. Beta.", "PHP 1:2-3": "Gamma."}
    assert raw_edition.language == "gla"


@pytest.mark.parametrize("labels", [("1a", "1b"), ("1", "1")])
def test_subdivided_verse_is_not_reported_as_duplicate(labels):
    pairs = list(zip(labels, ["One", "two"], strict=True))
    formats = [
        (read_osis, '<verse osisID="Mark.1.{}">{}</verse>'),
        (read_zefania, '<VERS vnumber="{}">{}</VERS>'),
        (lambda body: read_usfx(f'<c id="1"/>{body}'), '<v id="{}"/>{}'),
        (
            lambda body: read_file("a.xml", f"<cesDoc>{body}</cesDoc>"),
            '<seg id="MAR.1.{}">{}</seg>',
        ),
        (lambda body: read_file("a.tsv", body), "MRK 1:{}\t{}\n"),
    ]
    for read_document, verse_template in formats:
        verses, raw_edition = read_document("".join(verse_template.format(*pair) for pair in pairs))
        assert len(verses) == 1
        assert any("occurs again" in warning for warning in raw_edition.warnings) == (
            labels[0] == "1"
        )


@pytest.mark.parametrize("numbers", [range(1, 12), [1, 2, 3, 4, 6, 5, 7, 8, 10, 11]])
def test_bulk_path_preserves_verse_numbers(numbers):
    osis_body = "".join(f'<verse osisID="Mark.1.{number}">v{number}</verse>' for number in numbers)
    ces_body = "".join(f'<seg id="b.MAR.1.{number}">v{number}</seg>' for number in numbers)
    for _, raw_edition in read_osis(osis_body), read_file("a.xml", f"<cesDoc>{ces_body}</cesDoc>"):
        assert (
            [f"v{key % 1000}" for key in raw_edition.keys]
            == raw_edition.texts
            == [f"v{number}" for number in numbers]
        )
