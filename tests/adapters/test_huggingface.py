"""The Hugging Face engine with a small random model of NLLB's architecture."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from huggingface_stages import (
    OVERRIDES,
    SOURCES,
    TAGS,
    TARGETS,
    TRAIN_OPTIONS,
    create_stage,
    read_best_weights,
    train_stage,
    translate_lines,
)
from invented import NAMES, generate_edition, list_refs, write_tsv
from safetensors.torch import load_file

from verseweave import Corpus
from verseweave.adapters import huggingface, training_loop
from verseweave.adapters.engine import EngineError
from verseweave.adapters.huggingface import ENGINE, training
from verseweave.adapters.huggingface.network import BEST_WEIGHTS_FILE, build_model
from verseweave.adapters.huggingface.presets import HuggingFaceSettings
from verseweave.adapters.huggingface.vocabulary import Vocabulary
from verseweave.errors import InputError


def extract_names(text):
    return [word for word in text[:-1].split()[1:] if word.istitle()]


@pytest.mark.slow
def test_reaches_bleu_80_and_preserves_unseen_names(run_command):
    editions = {name: generate_edition(name) for name in ("tgt", "aaa", "bbb")}
    unseen_names = dict(
        zip(list_refs({"MRK": 1}), ["Dalmun", "Histar", "Zebroth", "Mukesh"], strict=False)
    )
    for name, verses in editions.items():
        for index, ref in enumerate(verses):
            # Two names in a verse, so that their order is tested.
            if ref in unseen_names or index % 3 == 0:
                words = [word for word in verses[ref][:-1].split() if word not in NAMES]
                words.insert(1, unseen_names.get(ref, NAMES[index % 10]))
                words.insert(2 + index % 4, NAMES[(index + 3) % 10])
                verses[ref] = " ".join(words) + "."
        write_tsv(f"bibles/{name}-text.tsv", verses)
    corpus = Corpus("catalog.corpus")
    corpus.ingest("bibles")
    options = "--seed LUK --passages MRK --engine huggingface --preset tiny --set steps=700"
    result = run_command("train", "tgt-text", *options.split(), "--run", "r", "--out", "r.tsv")
    prefixes = ("There is no GPU", "Training", "Translating", "The draft is")
    assert all(line.startswith(prefixes) for line in result.stderr.splitlines()), result.stderr
    scores = {(row.source, row.metric): row for row in corpus.score("r")}
    assert scores["combined", "bleu"].score > 80
    assert not scores["combined", "bleu"].language_known
    drafts = dict(line.split("\t")[:2] for line in Path("r.tsv").read_text().splitlines())
    for ref in unseen_names:
        assert extract_names(drafts[ref]) == extract_names(editions["tgt"][ref])


@pytest.mark.slow
def test_child_stage_inherits_parent_weights():
    child, baseline = (create_stage(name, learning_rate=0.0) for name in ("child", "baseline"))
    train_stage(parent := create_stage("parent"))
    train_stage(replace(child, parent_directory=parent.stage_directory))
    train_stage(baseline)
    assert read_best_weights(child) == read_best_weights(parent) != read_best_weights(baseline)


def test_weights_file_has_default_permissions():
    train_stage(create_stage("stage", steps=1))
    assert Path("stage", BEST_WEIGHTS_FILE).stat().st_mode == Path("stage/text.txt").stat().st_mode


def test_interrupted_stage_resumes_to_identical_weights():
    config, baseline, other_seed_config = map(create_stage, "abc")
    train_stage(baseline)
    train_stage(replace(other_seed_config, random_seed=1))

    def raise_interrupt(metrics):
        if metrics.step == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ENGINE.train(config, raise_interrupt)
    assert train_stage(config)[0].step == 5
    expected = read_best_weights(baseline)
    assert read_best_weights(config) == expected != read_best_weights(other_seed_config)
    assert not (config.stage_directory / "checkpoint.pt").exists()


def test_early_stopping_keeps_best_weights(monkeypatch):
    config, scores, weights = create_stage("a", steps=40, patience=2), iter([5, 9, 7, 8, 99]), {}
    monkeypatch.setattr(training_loop, "compute_bleu", lambda *texts: next(scores))
    ENGINE.train(
        config,
        lambda metrics: metrics.bleu and weights.update({metrics.step: read_best_weights(config)}),
    )
    assert list(weights) == [2, 4, 6, 8]
    assert read_best_weights(config) == weights[4] != weights[2]


def test_long_lines_split_at_sentence_boundaries():
    def join_verses(verses, indices):
        return " ".join(verses[index] for index in indices)

    # Three verses of similar length, which occur in training only inside overlong lines.
    indices = [index for index, text in enumerate(SOURCES) if len(text.split()) == 7][:3]
    rotations = [indices[offset:] + indices[:offset] for offset in (0, 2, 1)]
    config = create_stage(
        "stage",
        sources=[join_verses(SOURCES, rotation) for rotation in rotations],
        targets=[join_verses(TARGETS, rotation) for rotation in rotations],
        max_tokens=13,
        steps=120,
        valid_every=120,
        dropout=0.0,
    )
    train_stage(config)
    translations = translate_lines(config, [join_verses(SOURCES, indices[::-1]), ""])
    assert translations[0].text == join_verses(TARGETS, indices[::-1])
    assert 0.5 < translations[0].confidence < 1
    assert translations[1] == ("", 0.0)


def test_translation_above_max_tokens_is_not_truncated():
    sources, targets = ["a b.", "c d."], ["p q r s t u.", "u t s r q p."]
    config = create_stage(
        "a", sources, targets, max_tokens=8, steps=60, valid_every=60, dropout=0.0
    )
    # This source is within max_tokens, and its translation is not.
    with Path("a/train.src").open("a") as file:
        file.write(f"{TAGS}a b. c d.\n")
    with Path("a/train.tgt").open("a") as file:
        file.write(" ".join(targets) + "\n")
    train_stage(replace(config, settings=replace(config.settings, max_tokens=50)))
    assert translate_lines(config, ["a b. c d."])[0].text == " ".join(targets)


def test_lora_stores_only_adapters_and_added_rows():
    train_stage(config := create_stage("stage", lora_rank=2))
    weights = load_file(config.stage_directory / BEST_WEIGHTS_FILE)
    [added_rows] = [tensor for name, tensor in weights.items() if "lora_" not in name]
    assert added_rows.shape == (3, 32)
    assert added_rows.abs().sum(1).all()
    model = build_model(config, vocabulary := Vocabulary.from_directory(Path("stage")))
    embeddings = (model.get_encoder().embed_tokens, model.get_decoder().embed_tokens)
    ids = torch.tensor([vocabulary.first_added_id - 1, vocabulary.first_added_id])
    initial_vectors = [embedding(ids) for embedding in embeddings]
    model.added_rows[0].data += 1
    for embedding, vectors in zip(embeddings, initial_vectors, strict=True):
        assert (embedding(ids) != vectors).any(1).tolist() == [False, True]


# With a batch_size of 1, the second process has an empty shard.
@pytest.mark.parametrize("overrides", [{"batch_tokens": 40}, {"lora_rank": 2, "batch_size": 1}])
@pytest.mark.slow
@pytest.mark.usefixtures("cpu_workers")
def test_two_processes_match_one_process(monkeypatch, overrides):
    single_config, parallel_config = (
        create_stage(name, dropout=0.0, beam=2, precision="fp32", valid_every=1, **overrides)
        for name in "ab"
    )
    expected_loss = train_stage(single_config)[-1].loss
    expected = translate_lines(single_config, SOURCES[:3])
    monkeypatch.setattr(huggingface, "get_gpu_names", lambda: ["CPU", "CPU"])
    assert train_stage(parallel_config)[-1].loss == pytest.approx(expected_loss, rel=1e-2)
    assert translate_lines(parallel_config, SOURCES[:3]) == [
        (text, pytest.approx(confidence, rel=1e-3)) for text, confidence in expected
    ]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.slow
def test_mixed_precision_loss_matches_fp32(precision):
    baseline, config = (
        create_stage(name, precision=name, dropout=0.0, valid_every=1)
        for name in ("fp32", precision)
    )
    assert train_stage(config)[-1].loss == pytest.approx(train_stage(baseline)[-1].loss, rel=0.02)
    assert read_best_weights(config) != read_best_weights(baseline)


def test_out_of_memory_shrinks_micro_batches_then_raises_error(monkeypatch):
    max_pair_count, compute_losses = 2, training.compute_losses

    def compute_losses_with_limit(model, pairs, label_smoothing):
        if len(pairs) > max_pair_count:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return compute_losses(model, pairs, label_smoothing)

    monkeypatch.setattr(training, "compute_losses", compute_losses_with_limit)
    assert train_stage(create_stage("a"))[-1].step == 6
    max_pair_count = 0
    with pytest.raises(EngineError, match=r"ran out of memory\. Try --preset lora"):
        train_stage(create_stage("b"))


@pytest.mark.slow
def test_job_directory_runs_offline_and_scores_flag_known_language(corpus, run_command):
    model = build_model(create_stage("a"), Vocabulary.from_directory(Path("a")))
    model.save_pretrained(shutil.copytree("a/tokeniser", "model"))
    corpus.ingest(write_tsv("swh-new.tsv", generate_edition("tgt")))
    settings = OVERRIDES | {"model": "model"}
    options = {"engine": "huggingface", "preset": "tiny", "settings": settings, **TRAIN_OPTIONS}
    corpus.train("swh-new", prepare="job", run="r", **options)
    shutil.rmtree("model")
    subprocess.run([sys.executable, "job/run.py"], check=True)
    corpus.collect("job")
    corpus.combine("r", run="c")
    result = run_command("score", "r", "c", "--json")
    assert result.stderr.count("already knows the language") == 2
    assert all(row["language_known"] for row in json.loads(result.stdout))
    assert "true" in run_command("sql", "select bool_and(language_known) from scores").stdout


def test_unavailable_model_error_names_model_and_cause():
    Path("empty").mkdir()
    for model, cause in [("empty", "no config.json"), ("no/such/model", "cannot be downloaded")]:
        with pytest.raises(EngineError, match=f"{model} .*{cause}"):
            ENGINE.prepare_runtime(HuggingFaceSettings(model=model))


@pytest.mark.parametrize("overrides", [{"precision": "int4"}, {"heads": 7}, {"batch_size": 0}])
def test_rejects_invalid_setting(overrides):
    with pytest.raises(InputError, match=next(iter(overrides))):
        HuggingFaceSettings(**overrides).validate()
