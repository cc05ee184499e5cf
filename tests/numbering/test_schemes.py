from importlib.resources import files

import numpy as np
import pytest
from invented import write_tsv

from verseweave.errors import InputError
from verseweave.numbering.schemes import CANDIDATES, build_custom_scheme, load_standard_scheme
from verseweave.schemas.refs import format_ref, parse_ref
from verseweave.schemas.verses import Spans


def to_english_ref(scheme, ref):
    first_keys, last_keys = scheme.map_spans(Spans(*np.array([parse_ref(ref)]).T))
    return format_ref(int(first_keys[0]), int(last_keys[0]))


def list_all_keys(scheme):
    chapter_ends = sorted(item for item in scheme.last_verses.items() if item[0] < 67_000)
    return np.array(
        [
            1000 * chapter + verse
            for chapter, last_verse in chapter_ends
            for verse in range(1, last_verse + 1)
        ]
    )


def read_stored_rows(corpus):
    rows = corpus.sql("SELECT ref, last_verse, native_ref, text FROM verses ORDER BY text")
    return [tuple(row.values()) for row in rows.to_pylist()]


@pytest.mark.parametrize(
    ("scheme", "native_ref", "expected"),
    [
        ("org", "MAL 3:19", "MAL 4:1"),
        ("org", "PSA 51:2", "PSA 51:0"),
        ("org", "PSA 13:6", "PSA 13:5-6"),
        ("org", "ISA 63:19", "ISA 63:19-64:1"),
        ("org", "MAL 3:18-19", "MAL 3:18-4:1"),
        ("org", "2CO 13:13", "2CO 13:14"),
        ("org", "SUS 1:1", "SUS 1:1"),
        ("lxx", "JER 38:31", "JER 31:31"),
        ("lxx", "DAG 1:1", "DAG 1:1"),
        ("lxx", "PSA 22:7", "PSA 23:6"),
        ("vul", "PSA 22:1", "PSA 23:1"),
        ("vul", "MRK 4:40", "MRK 4:40-41"),
        ("vul", "JON 2:1", "JON 1:17"),
        ("vul", "DAN 13:1", "SUS 1:1"),
        ("vul", "ISA 64:1", "ISA 64:1"),
        ("vul", "NEH 7:68", "NEH 7:68"),
        ("vul", "1SA 20:43", "1SA 20:42"),
        ("rso", "ISA 3:20", "ISA 3:21"),
        ("rso", "DAN 6:1", "DAN 6:1"),
        ("rso", "PSA 151:1", "PS2 1:1"),
        ("rsc", "ROM 14:24", "ROM 16:25"),
        ("rsc", "ROM 14:23-24", "ROM 14:23"),
        ("eng", "BAR 6:1", "BAR 6:1"),
    ],
)
def test_scheme_maps_native_ref_to_english(scheme, native_ref, expected):
    assert to_english_ref(load_standard_scheme(scheme), native_ref) == expected


@pytest.mark.parametrize("name", CANDIDATES)
def test_scheme_bounds_merge_and_span_sizes(name):
    scheme, english_keys = load_standard_scheme(name), list_all_keys(load_standard_scheme("eng"))
    first_keys, last_keys = scheme.map_keys(list_all_keys(scheme))
    spans = Spans.merge_ranges(first_keys, last_keys)
    assert (
        np.searchsorted(english_keys, spans.last_keys) - np.searchsorted(english_keys, spans.keys)
    ).max() < 4
    assert np.unique(first_keys[first_keys < 67_000_000], return_counts=True)[1].max() <= 3


def test_original_scheme_matches_sil_machine_except_corrections():
    from machine.scripture import ENGLISH_VERSIFICATION, ORIGINAL_VERSIFICATION, VerseRef

    keys = list_all_keys(load_standard_scheme("org"))
    keys = keys[
        np.isin(keys // 1000, [key // 1000 for key in load_standard_scheme("org").english_ranges])
    ]
    differing_refs = []
    for key, first_key, last_key in zip(
        keys.tolist(), *load_standard_scheme("org").map_keys(keys), strict=True
    ):
        ref = VerseRef.from_bbbcccvvv(key, ORIGINAL_VERSIFICATION)
        if not first_key <= ref.to_versification(ENGLISH_VERSIFICATION).bbbcccvvv <= last_key:
            differing_refs.append(format_ref(key))
    assert differing_refs == ["NUM 25:19", "NEH 7:68", "ISA 64:1", "2CO 13:13"]


def test_merged_verses_preserve_text_and_native_refs(empty_corpus):
    verses = {
        "PSA 51:1": "A.",
        "PSA 51:2": "B.",
        "PSA 51:3": "C.",
        "ACT 19:40": "D.",
        "TOB 1:1": "E.",
    }
    empty_corpus.ingest(write_tsv("abc.tsv", verses), versification="Original")
    assert read_stored_rows(empty_corpus) == [
        ("PSA 51:0", 0, "PSA 51:1-2", "A. B."),
        ("PSA 51:1", 1, "PSA 51:3", "C."),
        ("ACT 19:40", 41, "ACT 19:40", "D."),
        ("TOB 1:1", 1, "TOB 1:1", "E."),
    ]


def test_overlong_chapter_uses_fallback_scheme(empty_corpus):
    verses = {"2CO 13:13": "A.", "2CO 13:14": "B."}
    empty_corpus.ingest(write_tsv("abc.tsv", verses), versification="org")
    assert [row[0] for row in read_stored_rows(empty_corpus)] == list(verses)


def test_explicit_scheme_persists_until_overridden(empty_corpus):
    path = write_tsv("abc.tsv", {"MAL 3:19": "A."})
    empty_corpus.ingest(path, versification="org")
    assert [result.status for result in empty_corpus.ingest(path)] == ["unchanged"]
    assert (read_stored_rows(empty_corpus)[0][0], empty_corpus.editions()[0].versification) == (
        "MAL 4:1",
        "org",
    )
    empty_corpus.ingest(path, versification="auto")
    assert (read_stored_rows(empty_corpus)[0][0], empty_corpus.editions()[0].versification) == (
        "MAL 3:19",
        "eng",
    )


def test_custom_scheme_persists_after_vrs_file_deletion(empty_corpus, tmp_path):
    (tmp_path / "own.vrs").write_text("# Ours\r\nMAL 3:20\r\n#! &MAL 3:20 = MAL 3:19-20\r\n")
    path = write_tsv("abc.tsv", {"MAL 3:20": "A.", "PSA 3:1": "B."})
    empty_corpus.ingest(path, versification="own.vrs")
    (tmp_path / "own.vrs").unlink()
    empty_corpus.ingest(path)
    assert [row[:2] for row in read_stored_rows(empty_corpus)] == [("MAL 4:1", 2), ("PSA 3:1", 1)]


def test_custom_table_amends_base_scheme():
    scheme = build_custom_scheme("MRK 8:39 = MRK 9:1", "org", "custom.vrs")
    assert [to_english_ref(scheme, ref) for ref in ("MRK 8:39", "PSA 3:1")] == [
        "MRK 9:1",
        "PSA 3:0",
    ]


@pytest.mark.parametrize("base", [None, "org"])
@pytest.mark.parametrize("name", ["eng", "org"])
def test_standard_table_as_custom_matches_standard_scheme(name, base):
    text = files("machine").joinpath("scripture", f"{name}.vrs.txt").read_text("utf-8")
    keys = list_all_keys(load_standard_scheme(name))
    custom_copy = build_custom_scheme(text, base, "versification.vrs")
    assert np.array_equal(custom_copy.map_keys(keys), load_standard_scheme(name).map_keys(keys))


def test_ingest_rejects_invalid_versification(empty_corpus, tmp_path):
    path = write_tsv("abc.tsv", {"MAL 3:19": "A."})
    with pytest.raises(InputError, match=r"'klingon'.*org"):
        empty_corpus.ingest(path, versification="klingon")
    (tmp_path / "bad.vrs").write_text("MAL 1:14\nMAL four = MAL 3:19\n")
    with pytest.raises(InputError, match=r"bad\.vrs:2"):
        empty_corpus.ingest(path, versification="bad.vrs")
