"""USFM, and the same content as USX and USJ."""

import io
import json
from pathlib import Path, PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from mutation import generate_mutations
from reading import read_bytes

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.readers import READERS
from verseweave.text.normalise import normalise_text

FORMATS = ("usfm", "usx", "usj")
USFM_HEADER = "\\id MRK\n\\c 1\n\\p\n"


def make_node(node_type, marker, *content, **attributes):
    return {"type": node_type, "marker": marker, **attributes, "content": list(content)}


def make_book(code):
    return make_node("book", "id", code=code)


def make_chapter(number):
    return make_node("chapter", "c", number=str(number))


def make_verse(number):
    return make_node("verse", "v", number=str(number))


def make_para(marker, *content):
    return make_node("para", marker, *content)


def make_char(marker, *content, **attributes):
    return make_node("char", marker, *content, **attributes)


def make_note(marker="f"):
    return make_node("note", marker, make_char(f"{marker}t", "A note."))


def to_usfm(node):
    if isinstance(node, str):
        return node
    node_type, marker, inner_text = (
        node["type"],
        node["marker"],
        "".join(map(to_usfm, node["content"])),
    )
    if node_type in ("char", "note", "figure"):
        strong_attribute = f'|strong="{node["strong"]}"' if "strong" in node else ""
        return f"\\{marker} {inner_text}{strong_attribute}\\{marker}*"
    label = node.get("code") or node.get("number")
    return (
        f"\n\\{marker} "
        + (f"{label} " if label else "")
        + inner_text
        + "\n\\esbe" * (marker == "esb")
    )


def to_usx(node):
    attributes = {key: node[key] for key in ("code", "number", "strong") if key in node}
    element = etree.Element(node["type"].removeprefix("table:"), style=node["marker"], **attributes)
    for child in node["content"]:
        if not isinstance(child, str):
            element.append(to_usx(child))
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def serialise_nodes(format, *content):
    if format == "usfm":
        return "".join(map(to_usfm, content)).encode()
    if format == "usx":
        return etree.tostring(to_usx(make_node("usx", "", *content)), encoding="utf-8")
    return json.dumps({"type": "USJ", "content": content}).encode()


def parse_nodes(format, *content):
    return read_bytes(format, serialise_nodes(format, *content))[0]


def read_raw_edition(format, content):
    (raw_edition,) = READERS[format].read_editions(
        InputFile(PurePath("a"), lambda: io.BytesIO(content))
    )
    return raw_edition


def make_mark_chapter(*content):
    return make_book("MRK"), make_chapter(1), make_para("p", *content)


CONTENT_CASES = {
    "bridges": (
        make_mark_chapter(
            make_verse("1\u200f-2"), "A.", make_verse("3–4"), "B.", make_verse("5,6"), "C."
        ),
        {"MRK 1:1-2": "A.", "MRK 1:3-4": "B.", "MRK 1:5-6": "C."},
    ),
    "other digits": (
        [make_book("mrk"), make_chapter("२"), make_para("p", make_verse("१२"), "A.")],
        {"MRK 2:12": "A."},
    ),
    "placeholders": (
        make_mark_chapter(
            make_verse(1), "A.", make_verse(2), "...", make_verse("3-4"), make_verse(5), make_note()
        ),
        {"MRK 1:1": "A."},
    ),
    "repeats and disorder": (
        make_mark_chapter(make_verse(2), "C.", make_verse(1), "A.", make_verse(1), "B."),
        {"MRK 1:1": "A. B.", "MRK 1:2": "C."},
    ),
    "segments around a heading": (
        [
            *make_mark_chapter(make_verse("1a"), "Go,"),
            make_para("s1", "Heading"),
            make_para("p", make_verse("1b"), "Go,", make_verse("1c-2"), "go."),
        ],
        {"MRK 1:1-2": "Go, Go, go."},
    ),
    "two books": (
        [
            *make_mark_chapter(make_verse(1), "A."),
            make_book("LUK"),
            make_para("ip", "Intro."),
            make_chapter(2),
            make_para("p", make_verse(1), "B."),
        ],
        {"MRK 1:1": "A.", "LUK 2:1": "B."},
    ),
    "one chapter": ([make_book("JUD"), make_para("p", make_verse(3), "A.")], {"JUD 1:3": "A."}),
    "Psalm title": (
        [
            make_book("PSA"),
            make_chapter(3),
            make_para("d", "A song", make_note()),
            make_para("d", "of old."),
            make_para("q", make_verse(1), "A"),
        ],
        {"PSA 3:0": "A song of old.", "PSA 3:1": "A"},
    ),
    "numbered Psalm title": (
        [
            make_book("PSA"),
            make_chapter(3),
            make_para("d", make_verse(1), "A song."),
            make_para("q1", make_verse(2), "A."),
        ],
        {"PSA 3:1": "A song.", "PSA 3:2": "A."},
    ),
    "title between verses, and after the last": (
        [
            *make_mark_chapter(make_verse(1), "A."),
            make_para("d", "BETH"),
            make_para("q1", make_verse(2), "B."),
            make_para("d", "Sung."),
            make_chapter(2),
        ],
        {"MRK 1:1": "A.", "MRK 1:2": "B. Sung."},
    ),
    "spans": (
        make_mark_chapter(
            *(
                make_verse(1),
                make_char("vp", "1b"),
                make_char("wj", make_char("w", "Go", strong="G1"), " on|"),
                make_note("x"),
            ),
            *(
                make_node("figure", "fig", "Boat"),
                make_char("rq", "Isa 1"),
                " now",
                make_note(),
                ".",
            ),
        ),
        {"MRK 1:1": "Go on| now."},
    ),
    "verse inside a span": (
        make_mark_chapter(make_verse(1), make_char("wj", "A.", make_verse(2), "B.")),
        {"MRK 1:1": "A.", "MRK 1:2": "B."},
    ),
    "verse after a heading with no paragraph": (
        [make_book("MRK"), make_chapter(1), make_para("s", "Heading", make_verse(1), "A.")],
        {"MRK 1:1": "A."},
    ),
    "sidebar, remark and table": (
        [
            *make_mark_chapter(make_verse(1), "A"),
            *(make_node("sidebar", "esb", make_para("p", "Aside.")), make_para("rem", "Check.")),
            make_node(
                "table:row",
                "tr",
                make_node("table:cell", "tc1", "b"),
                make_node("table:cell", "tc2", "c"),
            ),
        ],
        {"MRK 1:1": "A b c"},
    ),
    "unknown paragraph after a heading": (
        [
            *make_mark_chapter(make_verse(1), "A"),
            make_para("s1", "Heading"),
            make_para("zpoem", "b."),
        ],
        {"MRK 1:1": "A b."},
    ),
    "glossary": ([make_book("GLO"), make_chapter(1), make_para("p", make_verse(1), "A word.")], {}),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("case_name", CONTENT_CASES)
def test_usfm_usx_and_usj_give_same_verses(case_name, format):
    content, expected = CONTENT_CASES[case_name]
    assert parse_nodes(format, *content) == expected


@pytest.mark.parametrize("format", FORMATS)
def test_marker_positions_and_heading_texts_are_recorded(format):
    content = serialise_nodes(
        format,
        *(
            make_book("MRK"),
            make_para("h", "Mark"),
            make_para("mt1", "Mark"),
            make_para("ip", "Intro."),
            make_chapter(1),
        ),
        *(
            make_para("s1", "One", make_note()),
            make_para("p", make_verse(1), "A cafe\u0301"),
            make_para("q1", "b", make_verse(2), "C"),
        ),
        *(
            make_para("s2", "Two"),
            make_para("p"),
            make_chapter(2),
            make_para("m", make_verse(1), "D"),
            make_para("b"),
        ),
    )
    assert [tuple(marker) for marker in read_raw_edition(format, content).markers] == [
        *[(0, 0, "mt1", "Mark"), (0, 0, "s1", "One"), (0, 0, "p", None), (0, 5, "q1", None)],
        *[(2, 0, "s2", "Two"), (2, 0, "p", None), (2, 0, "m", None), (2, 1, "b", None)],
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_text_outside_verse_is_reported(format):
    (warning,) = read_raw_edition(
        format, serialise_nodes(format, *make_mark_chapter("Stray words.", make_verse(2), "A."))
    ).warnings
    assert "MRK 1: text comes before" in warning
    assert "Stray words." in warning


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            make_mark_chapter(make_verse(1), "A.", make_verse("x"), "B."),
            "MRK 1:1: 'x' is not a verse number",
        ),
        (make_mark_chapter(make_verse("5-3"), "A."), "run backwards"),
        (
            [make_book("MRK"), make_chapter("one"), make_para("p", make_verse(1), "A.")],
            "'one' is not a chapter number",
        ),
        ([make_book("MRK"), make_para("p", make_verse(1), "A.")], "before any chapter"),
        ([make_book("XYZ"), make_chapter(1), make_para("p", make_verse(1), "A.")], "known book"),
    ],
)
def test_invalid_reference_rejects_file(format, content, cause):
    with pytest.raises(InputError, match=cause):
        parse_nodes(format, *content)


@pytest.mark.parametrize(
    ("markup", "text", "warning"),
    [
        ("A.\\f + \\ft Note.", "A.", 'a:4: MRK 1:1: \\f is not closed. Left out: "+ \\ft Note."'),
        ("A\\f + \\ft Note.\n\\q1 b.", "A b.", "\\f is not closed"),
        ("A\\x - \\xt Note.\\f* b.", "A b.", "\\x is not closed"),
        ("A\\fm \\f + \\ft Note.\\f* b.", "A b.", "MRK 1:1: \\fm is not closed"),
        ("A\\ft Note.\\ft* b.", "A b.", "\\ft is outside a note"),
        ("A\\f* b.", "A b.", "closes nothing"),
        ("A\n\\rem Check.\nMore.", "A", "a:6: MRK 1:1: no marker ends the \\rem"),
        ("A \\odd b.", "A b.", "unknown marker \\odd"),
        ("A\\f + \\ft One.\n\\p Two \\x - \\xt X\\x*.\\f* b.", "A b.", None),
        ("A\n\\s5\nb.", "A b.", None),
        ('\\w A|lemma\\w* \\w b|x="1" \\nd c.', "A b c.", None),
        (
            '\\zaln-s |x="1"\\*\\w A|n="1"\\w*\\zaln-e\\*, \\k-s | x="r://a"\nb\\ts\\*.',
            "A, b.",
            None,
        ),
        ("A~b // c | d \\~ http://e", "A b c | d ~ http://e", None),
        ("\\zmine A\\zmine*\\q1b \\ADD c\\ADD*", "A b c", None),
    ],
)
def test_malformed_markup_is_reported_and_confined_to_its_verse(markup, text, warning):
    content = f"{USFM_HEADER}\\v 1 {markup}\n\\v 2 Next.".encode()
    assert read_bytes("usfm", content) == [{"MRK 1:1": text, "MRK 1:2": "Next."}]
    warnings = read_raw_edition("usfm", content).warnings
    assert [warning in message for message in warnings] == ([True] if warning else [])


def test_spaces_around_numbers_are_optional():
    content = "\\id MRK\r\\c2\\p\\v1 A.\\v 2“B.”\\V 3. C.\\v 4And.".encode()
    expected = {"MRK 2:1": "A.", "MRK 2:2": "“B.”", "MRK 2:3": "C.", "MRK 2:4": "And."}
    assert read_bytes("usfm", content) == [expected]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["42MRKxyz", "41-MRK", "xyz_mrk", "Mark", "MRKxyz"])
def test_book_is_inferred_from_file_name(format, name):
    content = serialise_nodes(format, *make_mark_chapter(make_verse(1), "A.")[1:])
    assert read_bytes(format, content, f"{name}.{format}") == [{"MRK 1:1": "A."}]


@pytest.mark.parametrize("format", FORMATS)
def test_duplicate_book_reports_both_files(format, empty_corpus):
    Path("eng-a").mkdir()
    for name in ("jude", "judges"):
        content = serialise_nodes(
            format, make_book("JUD"), make_chapter(1), make_para("p", make_verse(1), name)
        )
        Path(f"eng-a/{name}.txt").write_bytes(content)
    results = empty_corpus.ingest("eng-a")
    assert [result.status for result in results] == ["failed", "failed"]
    assert all(name in results[0].messages[0] for name in ("jude.txt", "judges.txt"))


@pytest.mark.parametrize("format", FORMATS)
def test_encoding_follows_byte_order_mark_without_guessing(format):
    text = (
        serialise_nodes(format, *make_mark_chapter(make_verse(1), "X."))
        .decode()
        .replace("X.", "Café.")
    )
    assert read_bytes(format, text.encode("utf-16")) == [{"MRK 1:1": "Café."}]
    with pytest.raises(InputError, match="--encoding"):
        read_bytes(format, text.encode("cp1252"))


WORDS = st.text(st.characters(categories=["L", "M", "N"]) | st.sampled_from("<&\"'.|*"), max_size=6)
WRAPPED_WORDS = st.tuples(WORDS.map("w{}".format), st.sampled_from(["", "nd", "note", "q1", "s1"]))


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=40)
@given(
    st.dictionaries(
        st.integers(1, 999), st.lists(WRAPPED_WORDS, min_size=1, max_size=4), max_size=5
    )
)
def test_generated_verses_round_trip(format, generated_verses):
    content = list(make_mark_chapter())
    for number, wrapped_words in generated_verses.items():
        content[-1]["content"].append(make_verse(number))
        for word, wrapper in wrapped_words:
            content += {"q1": [make_para("q1")], "s1": [make_para("s1", word), make_para("p")]}.get(
                wrapper, []
            )
            word_nodes = {"nd": [make_char("nd", word)], "note": [word, make_note()]}.get(
                wrapper, [word]
            )
            content[-1]["content"] += [*word_nodes, " "]
    assert parse_nodes(format, *content) == {
        f"MRK 1:{number}": normalise_text(" ".join(word for word, _ in wrapped_words))
        for number, wrapped_words in generated_verses.items()
    }


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.slow
def test_mutated_file_returns_verses_or_raises_input_error(format):
    content = [node for nodes, _ in CONTENT_CASES.values() for node in nodes]
    outcomes = set()
    for mutant in generate_mutations(serialise_nodes(format, *content), 400):
        try:
            outcomes.add(type(read_bytes(format, mutant)))
        except InputError:
            outcomes.add(InputError)
    assert outcomes == {list, InputError}
