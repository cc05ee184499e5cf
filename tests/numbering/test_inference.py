import numpy as np
import pytest
from invented import write_tsv
from numbered_text import generate_lengths

from verseweave.numbering.placement import map_by_content
from verseweave.numbering.profile import compute_expected_lengths
from verseweave.numbering.schemes import load_standard_scheme
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import format_ref
from verseweave.schemas.verses import Spans


def infer_mapping(keys, lengths):
    return map_by_content(Spans(keys, keys), lengths)


@pytest.mark.parametrize("name", ["eng", "org", "vul", "rso"])
def test_inference_detects_standard_scheme(name):
    native_keys, english_keys, lengths = generate_lengths(
        name, "NUM", "JOB", "PSA", "JOL", "MRK", "ROM"
    )
    mapping = infer_mapping(native_keys, lengths)
    assert mapping.scheme == name
    assert (mapping.keys == english_keys).all()


def test_inference_detects_scheme_per_book():
    parts = (
        generate_lengths("org", "GEN", "EXO"),
        generate_lengths("eng", "PSA"),
        generate_lengths("vul", "MRK"),
    )
    native_keys, english_keys, lengths = map(np.concatenate, zip(*parts, strict=True))
    mapping = infer_mapping(native_keys, lengths)
    assert mapping.scheme == "mixed"
    assert (mapping.keys == english_keys).all()


def test_truncated_hebrew_psalm_ends_in_bridge():
    native_keys, english_keys, lengths = generate_lengths("org", "PSA")
    last_verses = load_standard_scheme("eng").last_verses
    is_retained = np.array([key % 1000 <= last_verses[key // 1000] for key in native_keys.tolist()])
    mapping = infer_mapping(
        native_keys[is_retained], np.add.reduceat(lengths, np.flatnonzero(is_retained))
    )
    assert (mapping.keys == english_keys[is_retained]).all()
    assert mapping.last_keys[native_keys[is_retained] == 19_051_019] == 19_051_019
    assert mapping.keys[native_keys[is_retained] == 19_051_019] == 19_051_017


@pytest.mark.parametrize("name", ["eng", "org", "vul"])
def test_inference_uses_chapter_ends_when_lengths_are_random(name):
    native_keys, english_keys, lengths = generate_lengths(name, "PSA", "JOL", "JON", "MAL")
    rng = np.random.default_rng(0)
    for noisy_lengths in [
        np.full(len(lengths), 40),
        *(rng.permutation(lengths) for _ in range(10)),
    ]:
        assert (infer_mapping(native_keys, noisy_lengths).keys == english_keys).all()


@pytest.mark.parametrize(("psalm", "joins_last_verses"), [(13, True), (23, True), (23, False)])
def test_numbered_psalm_title_maps_to_verse_0(psalm, joins_last_verses):
    keys, _, lengths = generate_lengths("eng", "PSA")
    start = 19_000_000 + 1000 * psalm
    rows = np.flatnonzero(keys // 1000 == start // 1000)
    title_length = int(130 * compute_expected_lengths(np.array([start]))[0])
    if joins_last_verses:
        lengths[rows] = [title_length, *lengths[rows[:-2]], lengths[rows[-2:]].sum()]
    else:
        keys = np.insert(keys, rows[-1] + 1, keys[rows[-1]] + 1)
        lengths = np.insert(lengths, rows[0], title_length)
    mapping = infer_mapping(keys, lengths)
    in_psalm = keys // 1000 == start // 1000
    assert (mapping.keys == keys - in_psalm).all()
    assert mapping.last_keys[in_psalm][-1] == start + len(rows)


def test_inference_is_independent_per_book():
    native_keys, english_keys, lengths = generate_lengths("vul", "PSA", "MRK", "JHN")
    is_mark = native_keys // 1_000_000 == BOOK_NUMBERS["MRK"]
    noisy_lengths = np.where(
        is_mark, lengths, np.random.default_rng(0).integers(1, 5000, len(native_keys))
    )
    assert (infer_mapping(native_keys, noisy_lengths).keys[is_mark] == english_keys[is_mark]).all()
    assert (
        infer_mapping(native_keys[is_mark], lengths[is_mark]).keys == english_keys[is_mark]
    ).all()


def test_ingest_reports_inferred_scheme(empty_corpus):
    native_keys, _, lengths = generate_lengths("org", "JOL")
    verses = {
        format_ref(key): "a" * length
        for key, length in zip(native_keys.tolist(), lengths, strict=True)
    }
    path = write_tsv("abc.tsv", verses)
    (result,) = empty_corpus.ingest(path)
    assert "inferred as org in JOL. 26 " in result.messages[0]
    rows = empty_corpus.sql("SELECT ref FROM verses WHERE native_ref = 'JOL 3:1'").to_pylist()
    assert rows == [{"ref": "JOL 2:28"}]
    assert empty_corpus.ingest(path)[0].status == "unchanged"


def test_numbered_title_merges_verses_1_and_2():
    keys, _, lengths = generate_lengths("eng", "PSA")
    row = int(np.searchsorted(keys, 19_132_001))
    lengths[row : row + 2] = (
        130 * compute_expected_lengths(keys[[row]] - 1)[0],
        lengths[row : row + 2].sum(),
    )
    mapping = infer_mapping(keys, lengths)
    assert np.flatnonzero(mapping.keys != keys).tolist() == [row, row + 1]
    assert mapping.last_keys[row : row + 2].tolist() == [19_132_000, 19_132_002]
