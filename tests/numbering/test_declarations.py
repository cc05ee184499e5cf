"""A declared numbering is evidence, which the text can overrule."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from invented import write_tsv
from numbered_text import generate_lengths, generate_texts, key_by_ref, write_project

from verseweave.fileio.inputs import make_file_input
from verseweave.ingest.readers.paratext import load_project_settings
from verseweave.ingest.readers.vref import load_ebible_keys
from verseweave.numbering.native import NativeKeyMapper
from verseweave.numbering.request import number_edition
from verseweave.numbering.schemes import STANDARD
from verseweave.numbering.vrs import parse_table
from verseweave.schemas.attributes import NumberingAttributes, VersificationRequest
from verseweave.schemas.books import BOOKS
from verseweave.schemas.verses import Spans

ORIGINAL, ENGLISH = 1, 4
DISPUTED_BOOKS = ("NUM", "PSA", "JOL", "JON", "MAL")


def get_refs(corpus):
    """Return each verse's English reference, by its native one."""
    rows = corpus.sql("SELECT native_ref, ref FROM verses").to_pylist()
    return {row["native_ref"]: row["ref"] for row in rows}


def collect_ingest_messages(corpus, path, **options):
    results = corpus.ingest(path, edition="qaa-test", **options)
    return " ".join(message for result in results for message in result.messages)


def number_keys(keys, lengths, declared_scheme=None, explicit_request=None, stored_numbering=None):
    declared_scheme = VersificationRequest(declared_scheme)
    return number_edition(
        Spans(keys, keys),
        lengths,
        explicit_request=explicit_request,
        declared_request=declared_scheme,
        stored_numbering=stored_numbering,
        is_partial=True,
    )


@pytest.mark.parametrize("true_scheme", ["eng", "org", "vul", "rso"])
def test_inference_overrides_wrong_declaration(true_scheme):
    keys, english_keys, lengths = generate_lengths(true_scheme, *DISPUTED_BOOKS, "DAN")
    for declared_scheme in STANDARD:
        result = number_keys(keys, lengths, declared_scheme)
        assert (result.keys == english_keys).all(), declared_scheme
        assert bool(result.messages) == (declared_scheme != true_scheme)


@pytest.mark.parametrize("has_typical_lengths", [True, False])
@pytest.mark.parametrize(
    ("true_scheme", "declared_scheme", "expected_ref"),
    [("org", ENGLISH, "JON 1:17"), ("eng", ORIGINAL, "JON 2:1")],
)
def test_ingest_overrides_wrong_project_scheme(
    empty_corpus, true_scheme, declared_scheme, expected_ref, has_typical_lengths
):
    texts = generate_texts(true_scheme, "JON", has_typical_lengths=has_typical_lengths)
    project = write_project("TEAM", texts, declared_scheme)
    assert f"the text is numbered as {true_scheme} in JON 2" in collect_ingest_messages(
        empty_corpus, project
    )
    assert (get_refs(empty_corpus)["JON 2:1"], len(get_refs(empty_corpus))) == (expected_ref, 48)
    assert empty_corpus.editions()[0].versification == true_scheme
    assert empty_corpus.ingest(project, edition="qaa-test")[0].status == "unchanged"


def test_inference_overrides_declaration_per_book():
    parts = generate_lengths("org", "NUM", "PSA"), generate_lengths("eng", "JON")
    keys, english_keys, lengths = map(np.concatenate, zip(*parts, strict=True))
    result = number_keys(keys, lengths, "org")
    assert (result.keys == english_keys).all()
    mapper = NativeKeyMapper(result.attributes, None, None, VersificationRequest("org"))
    assert mapper.to_native(32_002_001, 32_002_001) == (32_002_001, 32_002_001)
    assert mapper.to_native(19_003_001, 19_003_001) == (19_003_002, 19_003_002)


def test_native_mapping_ignores_overridden_declaration():
    keys, _, lengths = generate_lengths("org", "PSA")
    attributes = number_keys(keys, lengths, "eng").attributes
    mapper = NativeKeyMapper(attributes, None, None, VersificationRequest("eng"))
    assert mapper.to_native(39_004_001, 39_004_001) == (39_003_019, 39_003_019)


def test_mismatched_explicit_scheme_applies_with_warning(empty_corpus):
    path = write_tsv("a.tsv", key_by_ref(generate_texts("eng", "JON")))
    message = collect_ingest_messages(empty_corpus, path, versification="org")
    assert "--versification org was applied, but does not fit" in message
    assert "JON 1:17 with JON 2:1" in message
    assert get_refs(empty_corpus)["JON 2:2"] == "JON 2:1"


def test_matching_explicit_scheme_emits_no_warning():
    keys, _, lengths = generate_lengths("vul", *DISPUTED_BOOKS)
    assert number_keys(keys, lengths, "eng", VersificationRequest("vul")).messages == []


def test_auto_versification_persists_across_ingests(empty_corpus):
    project = write_project("TEAM", {19_003_002: "Mora tani."}, ORIGINAL)
    empty_corpus.ingest(project, edition="qaa-test", versification="auto")
    assert get_refs(empty_corpus) == {"PSA 3:2": "PSA 3:2"}
    empty_corpus.ingest(project / "PSA.SFM", edition="qaa-test")
    assert get_refs(empty_corpus) == {"PSA 3:2": "PSA 3:2"}


@pytest.mark.parametrize("has_typical_lengths", [True, False])
@pytest.mark.parametrize("true_scheme", ["eng", "org"])
def test_vref_ingest_detects_english_numbering(empty_corpus, true_scheme, has_typical_lengths):
    texts = generate_texts(true_scheme, *DISPUTED_BOOKS, has_typical_lengths=has_typical_lengths)
    Path("a.txt").write_text("".join(texts.get(key, "") + "\n" for key in load_ebible_keys()))
    message = collect_ingest_messages(empty_corpus, "a.txt")
    assert ("numbered as eng" in message) == (true_scheme == "eng")
    refs = get_refs(empty_corpus)
    assert all(native_ref == ref for native_ref, ref in refs.items()) == (true_scheme == "eng")
    assert refs["JOL 3:1"] == {"eng": "JOL 3:1", "org": "JOL 2:28"}[true_scheme]


@pytest.mark.parametrize(
    ("keys", "expected_keys"),
    [
        ([32_001_017, 32_002_001], [32_001_017, 32_001_018]),
        ([19_051_021, 19_051_022], [19_051_019, 19_051_020]),
    ],
)
def test_declared_scheme_separates_colliding_verses(keys, expected_keys):
    result = number_keys(np.array(keys), np.array([20, 20]), "org")
    assert result.keys.tolist() == expected_keys
    assert "Stored apart" in result.messages[-1]


@pytest.mark.parametrize("declared_scheme", [None, "org"])
def test_partial_update_reuses_stored_numbering(declared_scheme):
    parts = generate_lengths("org", "NUM", "PSA"), generate_lengths("eng", "JON")
    keys, _, lengths = map(np.concatenate, zip(*parts, strict=True))
    stored_numbering = number_keys(keys, lengths, declared_scheme).attributes
    excerpt = np.array([19_003_002, 32_002_001])
    for excerpt_scheme in {None, declared_scheme}:
        result = number_keys(
            excerpt, np.array([20, 20]), excerpt_scheme, stored_numbering=stored_numbering
        )
        assert result.keys.tolist() == [19_003_001, 32_002_001]
        assert result.attributes == stored_numbering


def test_full_update_overrides_stored_numbering():
    keys, _, lengths = generate_lengths("eng", *BOOKS[:66])
    stored_numbering = NumberingAttributes(
        versification="org", applied_request=VersificationRequest("org")
    )
    result = number_keys(keys, lengths, "org", stored_numbering=stored_numbering)
    assert (result.keys == keys).all()
    assert result.attributes.versification == "eng"


@pytest.mark.parametrize("is_archived", [False, True])
@pytest.mark.parametrize("relation", ["Daughter", "BackTranslation"])
def test_derived_project_inherits_parent_versification(empty_corpus, relation, is_archived):
    write_project("all/BASE", {}, ORIGINAL, custom_vrs="MRK 8:39 = MRK 9:1")
    write_project("all/MID", {}, parent="Daughter:BASE")
    texts = {19_003_002: "Mora tani.", 41_008_039: "Sefa nori."}
    project = write_project("all/TEAM", texts, ENGLISH, parent=f"{relation}:MID")
    empty_corpus.ingest(shutil.make_archive("all", "zip", "all") if is_archived else project)
    assert get_refs(empty_corpus) == {"PSA 3:2": "PSA 3:1", "MRK 8:39": "MRK 9:1"}


@pytest.mark.parametrize("parent", ["TEAM", "ABSENT", "../BASE"])
def test_project_with_invalid_parent_uses_declared_scheme(parent):
    write_project("BASE", {}, ENGLISH)
    project = write_project("all/TEAM", {}, ORIGINAL, parent=f"Daughter:{parent}")
    assert load_project_settings(make_file_input(project / "MRK.SFM")).versification == "org"


def test_end_marker_excludes_later_chapters():
    table = parse_table("MRK 1:45 2:28 END\nLUK 1:80", "custom.vrs")
    assert [table.is_excluded(key) for key in (41_002_028, 41_003_001, 42_002_001)] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("format_name", ["project", "vref"])
def test_excerpt_declaration_preserves_edition_scheme(empty_corpus, format_name):
    true_scheme = {"project": "org", "vref": "eng"}[format_name]
    texts = generate_texts(true_scheme, "JOL", "JON")
    empty_corpus.ingest(write_tsv("a.tsv", key_by_ref(texts)), edition="qaa-test")
    excerpt = generate_texts("org", "JON")
    excerpt = {key: text + "b" for key, text in excerpt.items() if 32_002_002 <= key < 32_003_000}
    if format_name == "vref":
        Path("b.txt").write_text("".join(excerpt.get(key, "") + "\n" for key in load_ebible_keys()))
    path = "b.txt" if format_name == "vref" else write_project("TEAM", excerpt, ENGLISH)
    (result,) = empty_corpus.ingest(path, edition="qaa-test", replace=False)[:1]
    assert result.status == "changed"
    assert empty_corpus.editions()[0].versification == true_scheme
    rows = empty_corpus.sql("SELECT text FROM verses WHERE ref = 'JON 2:1'").to_pylist()
    assert rows == [{"text": excerpt[32_002_002]}]
