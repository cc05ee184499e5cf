"""`corpus export`: splits, directions, tags, and the choice of target and sources."""

import json
from collections import Counter
from itertools import pairwise, permutations
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.errors import InputError
from verseweave.rank.pipeline import RankJob
from verseweave.text.tokenise import detokenise

SOURCES = ["aaa-x", "bbb-x"]
EXPORT_OPTIONS = {"target": "tgt-x", "seed": "LUK 1-4", "test": "MRK", "sources": SOURCES}
SPLITS = ("train", "valid", "test")


@pytest.fixture
def edition_texts(empty_corpus):
    """Verses with quotes, commas and backslashes, which CSV escaping would alter."""
    texts = {
        name: {
            ref: f'"{text}", \\n it\'s \\ {name} {ref}'
            for ref, text in generate_edition(name[:3]).items()
        }
        for name in ["tgt-x", *SOURCES]
    }
    empty_corpus.ingest([write_tsv(f"{name}.tsv", verses) for name, verses in texts.items()])
    return texts


def read_split(split, directory="shards"):
    """Return each line as (ref, source, target, source text, target text)."""
    refs, source_lines, target_lines = (
        Path(directory, f"{split}.{suffix}").read_text("utf-8").split("\n")[:-1]
        for suffix in ("refs", "src", "tgt")
    )
    return [
        (*ref.split("\t"), *texts)
        for ref, *texts in zip(refs, source_lines, target_lines, strict=True)
    ]


def read_target_refs(split):
    return {ref for ref, source, target, *_ in read_split(split) if "tgt-x" in (source, target)}


@pytest.mark.parametrize("config", ["star", "complete"])
@pytest.mark.parametrize("asymmetric", [False, True])
def test_export_preserves_text_and_excludes_held_out_verses_from_train(
    empty_corpus, edition_texts, config, asymmetric
):
    result = empty_corpus.export(config, **EXPORT_OPTIONS, asymmetric=asymmetric)
    for split in SPLITS:
        assert len(read_split(split)) == getattr(result, split) > 0
        for ref, source, target, source_text, target_text in read_split(split):
            tag = f"__opt_src_{source[:3]} __opt_tgt_{target[:3]} "
            assert (source_text, target_text) == (
                tag + edition_texts[source][ref],
                edition_texts[target][ref],
            )
    train_refs, valid_refs, test_refs = map(read_target_refs, SPLITS)
    assert (len(train_refs), len(valid_refs), len(test_refs)) == (76, 4, 40)
    assert train_refs | valid_refs == {
        f"LUK {chapter}:{verse}" for chapter in range(1, 5) for verse in range(1, 21)
    }
    assert all(ref.startswith("MRK") for ref in test_refs)
    directions = Counter((source, target) for _, source, target, *_ in read_split("train"))
    assert len(directions) == {"star": 2, "complete": 6}[config]
    asymmetric_line_count = {"star": 196, "complete": 156}[config]
    assert set(directions.values()) == {asymmetric_line_count if asymmetric else 76}


@pytest.mark.parametrize("asymmetric", [False, True])
def test_complete_export_tests_every_direction(empty_corpus, edition_texts, asymmetric):
    empty_corpus.export("complete", **EXPORT_OPTIONS, asymmetric=asymmetric)
    directions = Counter((source, target) for _, source, target, *_ in read_split("test"))
    assert directions == dict.fromkeys(permutations(edition_texts, 2), 40)
    assert not any(ref.startswith("MRK") for ref, *_ in read_split("train") + read_split("valid"))
    table = empty_corpus.sql(
        "select ref, source, target, source_text, target_text from complete_shard('tgt-x', ?, "
        "seed := 'LUK 1-4', test := 'MRK', is_asymmetric := ?) "
        "where split = 'test'",
        [SOURCES, asymmetric],
    )
    assert [tuple(row.values()) for row in table.to_pylist()] == read_split("test")


def test_bridge_into_training_verse_is_not_tested_between_sources(empty_corpus):
    for name in ("tgt", "ccc"):
        write_tsv(f"in/{name}-x.tsv", {f"LUK 1:{verse}": f"{name} {verse}" for verse in (1, 2, 3)})
    for name in ("aaa", "bbb"):
        write_tsv(f"in/{name}-x.tsv", {"LUK 1:1": f"{name} 1", "LUK 1:2-3": f"{name} 2 3"})
    empty_corpus.ingest("in")
    empty_corpus.export(
        "complete", target="tgt-x", sources=[*SOURCES, "ccc-x"], test="LUK 1:1-2", valid=0
    )
    assert {line[4] for line in read_split("train")} == {"tgt 3", "ccc 3"}
    assert {line[4] for line in read_split("test")} == {
        *("tgt 1", "aaa 1", "bbb 1", "ccc 1", "tgt 2", "ccc 2")
    }


def test_strict_excludes_source_test_verses_from_train(empty_corpus, edition_texts):
    empty_corpus.export("complete", **EXPORT_OPTIONS, asymmetric=True, strict=False)
    assert any(ref.startswith("MRK") for ref, *_ in read_split("train"))
    assert {target for _, _, target, *_ in read_split("test")} == {"tgt-x"}
    empty_corpus.export("complete", **EXPORT_OPTIONS, asymmetric=True, strict=True)
    assert not any(ref.startswith("MRK") for ref, *_ in read_split("train"))


@pytest.mark.parametrize("config", ["star", "complete"])
def test_macro_lines_match_exported_lines(empty_corpus, edition_texts, config):
    empty_corpus.export(config, **EXPORT_OPTIONS | {"seed": "LUK"}, asymmetric=True, tags="2xx")
    table = empty_corpus.sql(
        f"select split, ref, source, target, source_text, target_text from {config}_shard("
        "'tgt-x', ?, seed := ['LUK'], test := ['MRK'], is_asymmetric := true, tags := '2xx')",
        [SOURCES],
    )
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        (split, *line) for split in SPLITS for line in read_split(split)
    ]


def test_shuffle_depends_on_random_seed_and_not_on_worker_count(empty_corpus, edition_texts):
    Corpus(empty_corpus.root, workers=1).export("complete", **EXPORT_OPTIONS, out="one")
    Corpus(empty_corpus.root, workers=3).export("complete", **EXPORT_OPTIONS, out="three")
    empty_corpus.export("complete", **EXPORT_OPTIONS, random_seed=1, out="other")
    assert (
        read_split("train", "one") == read_split("train", "three") != read_split("train", "other")
    )
    refs = [ref for ref, *_ in read_split("train", "one")]
    assert (
        sum(previous_ref == next_ref for previous_ref, next_ref in pairwise(refs)) < len(refs) / 20
    )


def test_verse_bridge_is_paired_with_merged_span(empty_corpus):
    write_tsv("in/tgt-x.tsv", {"LUK 1:1-2": "T12", "LUK 1:3": "T3", "LUK 1:4-5": "T45"})
    write_tsv("in/aaa-x.tsv", {"LUK 1:1": "A1", "LUK 1:2": "A2", "LUK 1:3": "A3", "LUK 1:4": "A4"})
    write_tsv("in/bbb-x.tsv", {"LUK 1:1": "B1", "LUK 1:2-3": "B23"})
    empty_corpus.ingest("in")
    empty_corpus.export("star", target="tgt-x", sources=SOURCES, valid=0, tags="none")
    assert sorted(line[3:] for line in read_split("train")) == [
        ("A1 A2", "T12"),
        ("A3", "T3"),
        ("B1 B23", "T12 T3"),
    ]


def test_family_tags_require_language_metadata(empty_corpus, edition_texts):
    with pytest.raises(InputError, match="languages import"):
        empty_corpus.export(**EXPORT_OPTIONS, tags="family")
    Path("families.tsv").write_text("code\tfamily\ntgt\tMayan\naaa\tNiger-Congo\nbbb\tMayan\n")
    empty_corpus.import_languages("families.tsv")
    empty_corpus.export(**EXPORT_OPTIONS, tags="family")
    assert read_split("test")[0][3].startswith(
        "__opt_family_src_niger_congo __opt_family_tgt_mayan __opt_src_aaa __opt_tgt_tgt "
    )


def test_tokenised_lines_round_trip(empty_corpus, edition_texts):
    empty_corpus.export(**EXPORT_OPTIONS, tokenise=True)
    for ref, _, target, _, text in read_split("train"):
        assert text != edition_texts[target][ref] == detokenise(text.split(" "))


def test_export_defaults_to_smallest_edition_as_target(corpus):
    corpus.ingest(write_tsv("new-x.tsv", generate_edition("new", {"LUK": 3})))
    result = corpus.export()
    assert (result.target, len(result.sources)) == ("new-x", 4)
    assert json.loads(Path("shards/manifest.json").read_text())["lines"]["train"] == 4 * 57


def test_export_without_target_uses_only_listed_sources(corpus):
    corpus.ingest(write_tsv("new-x.tsv", generate_edition("new", {"LUK": 3})))
    corpus.ingest(write_tsv("ddd-x.tsv", generate_edition("ddd", {"LUK": 5})))
    result = corpus.export("complete", sources="aaa-close,ddd-x,bbb-fair", valid=0)
    assert (result.target, result.sources) == ("ddd-x", ["aaa-close", "bbb-fair"])
    assert result.train == 6 * 100
    assert {source for _, source, *_ in read_split("train")} == {"aaa-close", "bbb-fair", "ddd-x"}
    with pytest.raises(InputError, match="needs two editions"):
        corpus.export(sources="aaa-close")


def test_export_without_target_selects_target_from_family(corpus):
    corpus.ingest(write_tsv("new-x.tsv", generate_edition("new", {"LUK": 3})))
    Path("families.csv").write_text("code,family\naaa,F\nbbb,F\nnew,G\n")
    corpus.import_languages("families.csv")
    result = corpus.export("complete", sources="family:F")
    assert {result.target, *result.sources} == {"aaa-close", "bbb-fair"}
    with pytest.raises(InputError, match="Give --target"):
        corpus.export(sources="sparse:2")


def test_source_set_is_ranked_without_random_test_verses(corpus, monkeypatch):
    seed_sizes, run_job = [], RankJob.get_or_compute_ranking

    def record_seed_size(job, *arguments):
        seed_sizes.append(len(job.seed))
        return run_job(job, *arguments)

    Path("families.csv").write_text("language,family\naaa,One\nbbb,One\n")
    corpus.import_languages("families.csv")
    monkeypatch.setattr(RankJob, "get_or_compute_ranking", record_seed_size)
    corpus.export(target="tgt-new", sources="family:One", test="random:30")
    assert seed_sizes[-1] == 170
