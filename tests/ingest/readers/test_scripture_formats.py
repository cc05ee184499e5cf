"""Properties shared by all XML, SWORD and line formats."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mutation import generate_mutations
from scripture_files import WRITERS, build_sword_files, build_zip, read_file

from verseweave.errors import InputError
from verseweave.schemas.books import BOOKS
from verseweave.text.normalise import normalise_text

VERSES = [(41, 1, 1, 2, "Alpha & <b>."), (41, 1, 3, 3, "Café."), (42, 2, 1, 1, "Gamma.")]
EXPECTED_VERSES = {"MRK 1:1-2": "Alpha & <b>.", "MRK 1:3": "Café.", "LUK 2:1": "Gamma."}
# SWORD and eBible have no verse labels: each verse has one slot, in a fixed order.
LABELLED_FORMATS = [name for name in WRITERS if name not in ("sword", "vref")]
TEXT_FORMATS = [name for name in WRITERS if name != "sword"]


def serialise_verses(format, verses):
    serialise, name = WRITERS[format]
    return name, serialise(verses)


@pytest.mark.parametrize("format", WRITERS)
def test_format_is_detected_and_stored(empty_corpus, format):
    name, content = serialise_verses(format, VERSES)
    Path(name).write_bytes(content)
    (result,) = empty_corpus.ingest(name)
    assert (result.edition, result.status) == ("eng-a", "added")
    rows = empty_corpus.sql("select ref, last_verse from verses order by key").to_pylist()
    assert [tuple(row.values()) for row in rows] == [("MRK 1:1", 2), ("MRK 1:3", 3), ("LUK 2:1", 1)]


@pytest.mark.parametrize("format", ["ces", "osis", "osis-milestones", "usfx", "zefania"])
def test_bulk_path_matches_per_element_path(format):
    rows = [
        (41, 1, number, number + (number == 5), f"Word {number} here.")
        for number in range(1, 30)
        if number != 6
    ]
    name, content = serialise_verses(format, [*rows, (41, 2, 1, 1, "")])
    _, plain_edition = read_file(name, content)
    _, marked_up_edition = read_file(name, content.replace(b"here", b"<hi>here</hi>"))
    assert plain_edition == marked_up_edition
    assert plain_edition.texts[:-1] == [row[4] for row in rows]


VERSE_TEXTS = st.text(st.characters(exclude_categories=["C"]), max_size=20).map(
    lambda text: f"a{text}"
)
REFERENCES = st.tuples(
    st.sampled_from([1, 20, 41, 66]), st.integers(1, 3), st.sampled_from([1, 4, 7])
)


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(REFERENCES, st.tuples(st.integers(0, 2), VERSE_TEXTS), min_size=1))
def test_verses_round_trip(format, generated_verses):
    verses = [
        (*reference, reference[2] + bridge_length, text)
        for reference, (bridge_length, text) in sorted(generated_verses.items())
    ]
    expected = {
        f"{BOOKS[book - 1]} {chapter}:{first_verse}"
        + f"-{last_verse}" * (last_verse > first_verse): normalise_text(text)
        for book, chapter, first_verse, last_verse, text in verses
    }
    assert read_file(*serialise_verses(format, verses))[0] == expected


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_mutated_file_returns_verses_or_raises_input_error(format):
    name, content = serialise_verses(format, VERSES)
    outcomes = set()
    for mutant in generate_mutations(content, 30 if format == "vref" else 300):
        try:
            outcomes.add(bool(read_file(name, mutant, format.partition("-")[0])[0]))
        except InputError:
            outcomes.add(None)
    assert outcomes >= {True, None}


@pytest.mark.parametrize("is_uncompressed", [False, True])
def test_mutated_sword_module_returns_verses_or_raises_input_error(is_uncompressed):
    markup = '<title type="psalm">A</title><q marker="“"/>b<note n="1">c</note> &amp; <lb/>d'
    files = build_sword_files([*VERSES, (41, 2, 1, 1, markup)], is_uncompressed=is_uncompressed)
    files = {name: content for name, content in files.items() if "/ot" not in name}
    mutants = [
        {**files, name: mutated_content}
        for name in files
        for mutated_content in generate_mutations(files[name], 40)
    ]
    success_count = 0
    for mutant in mutants:
        with suppress(InputError):
            success_count += bool(read_file("eng-a.zip", build_zip(mutant))[0])
    assert 0 < success_count < len(mutants)


@pytest.mark.parametrize("format", WRITERS)
def test_punctuation_only_verse_is_dropped(format):
    verses, raw_edition = read_file(
        *serialise_verses(format, [(41, 1, 1, 1, "Alpha."), (41, 1, 2, 2, "...")])
    )
    assert verses == {"MRK 1:1": "Alpha."}
    assert "MRK 1:2" in raw_edition.warnings[0]


@pytest.mark.parametrize("format", LABELLED_FORMATS)
def test_verses_are_sorted_and_duplicates_joined(format):
    rows = [(41, 1, 2, 2, "Gamma."), (41, 1, 1, 1, "Alpha."), (41, 1, 1, 1, "Beta.")]
    verses, raw_edition = read_file(*serialise_verses(format, rows))
    assert list(verses.items()) == [("MRK 1:1", "Alpha. Beta."), ("MRK 1:2", "Gamma.")]
    assert "MRK 1:1 occurs again" in raw_edition.warnings[0]


@pytest.mark.parametrize("format", LABELLED_FORMATS)
def test_non_ascii_digits_are_parsed(format):
    name, content = serialise_verses(format, VERSES)
    text = content.decode().replace("2003", "")
    text = text.translate(str.maketrans("01234", "०१२३४"))
    assert read_file(name, text.encode())[0] == EXPECTED_VERSES


@pytest.mark.parametrize("format", ["usfx", "zefania"])
@pytest.mark.parametrize("bridge", ["1–2", "1\u200f-2", "1,2"])
def test_bridge_separator_variants_are_parsed(format, bridge):
    name, content = serialise_verses(format, VERSES)
    assert read_file(name, content.replace(b'"1-2"', f'"{bridge}"'.encode()))[0] == EXPECTED_VERSES


@pytest.mark.parametrize("format", TEXT_FORMATS)
@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_crlf_and_byte_order_mark_are_accepted(format, encoding):
    name, content = serialise_verses(format, VERSES)
    assert (
        read_file(name, content.decode().replace("\n", "\r\n").encode(encoding))[0]
        == EXPECTED_VERSES
    )


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_legacy_encoding_requires_encoding_option(empty_corpus, format):
    name, content = serialise_verses(format, VERSES)
    Path(name).write_bytes(content.decode().encode("cp1252"))
    (message,) = empty_corpus.ingest(name)[0].messages
    assert name in message and "--encoding" in message
    empty_corpus.ingest(name, encoding="cp1252")
    assert empty_corpus.show("MRK 1:3")[0].text == "Café."
