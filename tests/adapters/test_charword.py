"""The charword engine, transfer from a parent, and freezing on every engine."""

from pathlib import Path

import pytest
import torch
from invented import generate_edition, write_tsv
from safetensors.torch import load_file

from verseweave import Corpus
from verseweave.adapters.charword.vocabulary import detokenise_line, tokenise_line
from verseweave.errors import InputError

BOOKS = {"MAT": 28, "MRK": 2, "LUK": 24, "JHN": 21, "ACT": 28}
TRAIN_OPTIONS = {"seed": "LUK", "passages": "MRK 1:1-2", "sources": "aaa-close", "recipe": "plain"}
OVERRIDES = {"steps": 6, "validations": 1, "valid_lines": 2, "beam": 1}


def get_stage_directory(corpus, run_name, index=-1):
    job = next(record for record in corpus.runs() if record.run == run_name).settings["job"]
    return corpus.root / "models" / job["stages"][index]["folder"]


def train_model(corpus, run_name, target="tgt-new", settings=None, **options):
    settings = OVERRIDES | (settings or {})
    corpus.train(
        target,
        **TRAIN_OPTIONS | options,
        engine="charword",
        preset="tiny",
        settings=settings,
        run=run_name,
    )
    return torch.load(get_stage_directory(corpus, run_name) / "best.pt")


@pytest.mark.parametrize(
    "line", ["__opt_src_a «Hi, __NE0's!» (so)", "他说：" + "回家" * 30, "a-b c’d"]
)
def test_tokenisation_is_reversible(line):
    assert detokenise_line(tokenise_line(line)) == line


@pytest.mark.slow
def test_reaches_bleu_80_with_half_of_words_out_of_vocabulary(run_command):
    for language in ("tgt", "aaa"):
        write_tsv(f"bibles/{language}-text.tsv", generate_edition(language, BOOKS))
    (corpus := Corpus("catalog.corpus")).ingest("bibles")
    options = "--seed MAT,LUK-ACT --passages MRK --recipe plain --engine charword --preset tiny"
    run_command(
        "train", "tgt-text", *options.split(), "--run=r", "--set=words=30", "--set=steps=700"
    )
    scores = {(row.source, row.metric): row.score for row in corpus.score("r")}
    assert scores["combined", "bleu"] > 80
    vocabulary = torch.load(get_stage_directory(corpus, "r") / "best.pt")["vocabulary"]
    references = generate_edition("tgt", BOOKS)
    drafts = corpus.sql("select ref, text from hypotheses where source = 'combined'").to_pylist()
    oov_matches = [
        word in tokenise_line(row["text"])
        for row in drafts
        for word in tokenise_line(references[row["ref"]])
        if word.islower() and word not in vocabulary["words"]
    ]
    assert sum(oov_matches) > 0.85 * len(oov_matches) > 50


@pytest.mark.slow
def test_transfer_keeps_or_replaces_vocabulary_and_preserves_frozen_weights(corpus):
    parent = train_model(corpus, "parent", "bbb-fair", sources="ccc-loose")
    overrides = {
        "source_vocabulary": "keep",
        "target_vocabulary": "keep",
        "freeze": "encoder output",
    }
    child = train_model(corpus, "kept", settings=overrides, parent="parent")
    assert child["vocabulary"]["words"] == parent["vocabulary"]["words"]
    unchanged_names = {
        name
        for name, tensor in parent["model"].items()
        if torch.equal(tensor, child["model"][name])
    }
    assert unchanged_names == {
        name for name in parent["model"] if name.startswith(("encoder", "bridge", "output"))
    }
    child = train_model(corpus, "replaced", settings={"freeze": "decoder"}, parent="parent")
    assert len(set(child["vocabulary"]["words"]) & set(parent["vocabulary"]["words"])) < 30
    assert torch.equal(child["model"]["decoder.weight_hh"], parent["model"]["decoder.weight_hh"])


def test_rejects_parent_with_test_leakage_or_other_dimensions(corpus):
    train_model(corpus, "parent", seed="MRK,LUK 1", passages="LUK 8:1")
    with pytest.raises(InputError, match="was trained on 2 of the requested verses"):
        train_model(corpus, "child", parent="parent")
    with pytest.raises(InputError, match="hidden_size=64"):
        train_model(corpus, "child", settings={"hidden_size": 32}, parent="parent")
    with pytest.raises(InputError, match="part to freeze 'ears'"):
        train_model(corpus, "child", settings={"freeze": "ears"})


@pytest.mark.parametrize("engine", ["opennmt", "huggingface"])
@pytest.mark.slow
def test_freeze_applies_from_second_stage(corpus, engine):
    Path("two.toml").write_text(
        'names = "none"\n' + '[[stage]]\nconfig = "star"\ndata = "seed"\n' * 2
    )
    settings = {"steps": 4, "valid_lines": 2, "beam": 1, "freeze": "encoder"}
    corpus.train(
        "tgt-new",
        **TRAIN_OPTIONS | {"recipe": "two.toml"},
        engine=engine,
        preset="tiny",
        settings=settings,
        run="r",
    )
    first_weights, second_weights = (
        torch.load(get_stage_directory(corpus, "r", index) / "best.pt", weights_only=False)["model"]
        if engine == "opennmt"
        else load_file(get_stage_directory(corpus, "r", index) / "best.safetensors")
        for index in (0, 1)
    )
    unchanged_names = {
        name for name, tensor in first_weights.items() if torch.equal(tensor, second_weights[name])
    }
    encoder_names = {name for name in first_weights if "encoder." in name and "embed" not in name}
    assert encoder_names <= unchanged_names
    assert any("decoder" in name for name in first_weights.keys() - unchanged_names)
    assert corpus.plot_embeddings("r", "words.png", words=10) == 20
    assert Path("words.png").read_bytes().startswith(b"\x89PNG")
