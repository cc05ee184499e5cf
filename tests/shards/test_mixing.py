"""Synthetic pairs, other collections and the options of a shard."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from invented import generate_edition, generate_meaning, generate_vocabulary, write_tsv

from verseweave.augment.substitution import SubstitutionVariant, WordSubstituter
from verseweave.errors import InputError
from verseweave.text.tokenise import detokenise

EXPORT_OPTIONS = {"target": "tgt-new", "seed": "LUK", "test": "MRK", "sources": "aaa-close"}
WORD_PAIRS = list(zip(generate_vocabulary("tgt"), generate_vocabulary("aaa"), strict=True))


def read_split(split):
    columns = (
        Path(f"shards/{split}.{suffix}").read_text().splitlines()
        for suffix in ("src", "tgt", "refs")
    )
    return list(zip(*columns, strict=True))


@pytest.fixture
def corpus_with_resources(corpus):
    """The corpus, with a dictionary and a 40-line collection in three languages."""
    Path("words.csv").write_text(
        "word,aaa\n"
        + "".join(f"{target_word},{source_word}\n" for target_word, source_word in WORD_PAIRS)
    )
    corpus.import_dictionary("words.csv", language="tgt")
    for language in ("tgt", "aaa", "bbb"):
        Path(f"leaflet.{language}").write_text(
            "\n".join(generate_edition(language, {"ROM": 2}).values())
        )
    corpus.ingest(list(Path().glob("leaflet.*")))
    return corpus


def test_mix_repeats_or_balances_components_and_shuffles_them_into_train_only(
    corpus_with_resources,
):
    corpus_with_resources.export(**EXPORT_OPTIONS)
    base_lines, held_out_lines = read_split("train"), [read_split("valid"), read_split("test")]
    corpus_with_resources.augment_dictionary("words", name="entries")
    corpus_with_resources.export(**EXPORT_OPTIONS, mix=["leaflet:1-10*3", "entries*auto"])
    origins = [refs_line.split()[0] for *_, refs_line in read_split("train")]
    assert Counter(origins) == {"LUK": len(base_lines), "leaflet:": 30, "entries": len(base_lines)}
    assert len(set(origins[:20])) > 1 < len(set(origins[-20:]))
    assert (f"__opt_src_aaa __opt_tgt_tgt {WORD_PAIRS[0][1]}", WORD_PAIRS[0][0]) in [
        line[:2] for line in read_split("train")
    ]
    assert [read_split("valid"), read_split("test")] == held_out_lines


@pytest.mark.parametrize("mix", ["bible", "nothing", "leaflet*0", "leaflet*many"])
def test_mix_rejects_target_collection_unknown_name_and_invalid_factor(corpus_with_resources, mix):
    with pytest.raises(InputError, match=r"Unknown synthetic|Cannot read the mix"):
        corpus_with_resources.export(**EXPORT_OPTIONS, mix=mix)


@pytest.mark.parametrize("replace", [False, True])
def test_substituted_pairs_are_parallel_and_exclude_held_out_verses(corpus_with_resources, replace):
    options = {"source": "aaa-close", "dictionary": "words", "top": 1, "steps": 5, "size": 8}
    corpus_with_resources.augment_substitute("tgt-new", **options, name="new", replace=replace)
    assert corpus_with_resources.sql("from synthetic_pairs where ref like 'MRK%'").num_rows
    corpus_with_resources.export(**EXPORT_OPTIONS, tags="none", mix="new")
    synthetic_lines = [line for line in read_split("train") if line[2].startswith("new: ")]
    origin_refs = {
        refs_line.split("\t")[0].removeprefix("new: ") for *_, refs_line in synthetic_lines
    }
    assert origin_refs.isdisjoint(
        refs_line.split("\t")[0] for *_, refs_line in read_split("valid") + read_split("test")
    )
    translations = {source_word: target_word for target_word, source_word in WORD_PAIRS}
    for source, target, _ in synthetic_lines:
        assert [
            translations.get(word, word) for word in source.lower()[:-1].split()
        ] == target.lower()[:-1].split()
    assert len(synthetic_lines) > 500
    assert (
        any(refs_line.split("\t")[0] in origin_refs for *_, refs_line in read_split("train"))
        != replace
    )


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        (SubstitutionVariant(top=2), ["Cat ran", "Fox ran", "Dog cat", "Dog fox"]),
        (SubstitutionVariant(top=1, ignore=1), ["Fox ran", "Dog fox"]),
        (SubstitutionVariant(top=2, filtering=True), ["Fox fox", "Owl owl"]),
        (SubstitutionVariant(top=2, less_repeat=True), ["Fox fox"]),
    ],
)
def test_substitution_variants_select_expected_candidates(variant, expected):
    words = ["", "", "cat", "fox", "owl", "dog", "ran"]
    substituter = WordSubstituter(
        [(word, word[::-1]) for word in words[2:]], words, {"cat", "dog", "ran"}, variant
    )
    probabilities = np.tile([0, 0, 0.5, 0.3, 0.1, 0.05, 0.05], (2, 2, 1))
    assert [
        source
        for source, _ in substituter.generate_pairs(["Dog", "ran"], ["nar", "god"], probabilities)
    ] == expected


@pytest.mark.slow
def test_pivot_pairs_are_translated_and_become_stale_when_input_changes(
    corpus_with_resources, run_command
):
    corpus_with_resources.draft(
        "aaa-close", seed="LUK", passages="MRK 1:1", sources="bbb-fair", run="model"
    )
    run_command(
        "augment", "pivot", "tgt-leaflet", "--via", "bbb-leaflet", "--model", "model", "--name", "p"
    )
    rows = (
        corpus_with_resources.sql("select source_text, target_text from synthetic_pairs")
        .to_pydict()
        .values()
    )
    reference_pairs = zip(
        *(generate_edition(language, {"ROM": 2}).values() for language in ("aaa", "tgt")),
        strict=True,
    )
    assert len(set(zip(*rows, strict=True)) & set(reference_pairs)) >= 30
    Path("leaflet.bbb").write_text("changed\n" * 40)
    corpus_with_resources.ingest("leaflet.bbb", replace=True)
    with pytest.raises(InputError, match="stale"):
        corpus_with_resources.export(**EXPORT_OPTIONS, mix="p")


@pytest.mark.slow
def test_pivot_augmentation_accepts_pretrained_model(corpus_with_resources):
    options = {
        "via": "bbb-leaflet",
        "model": "google/flan-t5-small",
        "name": "p",
        "passages": "1-2",
    }
    with pytest.raises(InputError, match="--into"):
        corpus_with_resources.augment_pivot("tgt-leaflet", **options)
    assert corpus_with_resources.augment_pivot(
        "tgt-leaflet", **options, into="de"
    ).from_languages == ["deu"]


def test_centred_shard_has_only_directions_into_and_out_of_target(corpus):
    corpus.export("centred", **EXPORT_OPTIONS | {"sources": "aaa-close,bbb-fair"}, tags="2xx")
    for split in ("train", "test"):
        directions = {
            (source.split()[0], refs_line.split("\t")[1][:3])
            for source, _, refs_line in read_split(split)
        }
        assert directions == {
            ("<2tgt>", "aaa"),
            ("<2tgt>", "bbb"),
            ("<2aaa>", "tgt"),
            ("<2bbb>", "tgt"),
        }


def test_export_normalises_filters_and_segments_reversibly(corpus):
    verses = {ref: f"“{text}”" for ref, text in generate_edition("tgt").items()}
    corpus.ingest(write_tsv("tgt-new.tsv", verses))
    corpus.export(**EXPORT_OPTIONS, lower=True, normalise=True, bpe=70)
    for _, target, refs_line in read_split("train"):
        assert (
            detokenise(target.split()) == '"' + verses[refs_line.split("\t")[0]][1:-1].lower() + '"'
        )
    assert (
        np.mean([len(piece) for _, target, _ in read_split("train") for piece in target.split()])
        < 4
    )
    corpus.export(**EXPORT_OPTIONS, max_words=6)
    assert {
        len(generate_meaning(refs_line.split("\t")[0])) for *_, refs_line in read_split("train")
    } == {
        5,
        6,
    }
    assert len(read_split("test")) == 40
