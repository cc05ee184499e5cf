"""Punctuation normalisation, silnlp's recipe, and the library versions of a job."""

import math
import shutil
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pytest
import torch
from huggingface_stages import OVERRIDES, TAGS, TRAIN_OPTIONS, create_stage, translate_lines

from verseweave.adapters import job_main, library_versions
from verseweave.adapters.engine import EngineError
from verseweave.adapters.huggingface import ENGINE, training
from verseweave.adapters.huggingface.network import build_model
from verseweave.adapters.huggingface.punctuation import PunctuationRestorer, normalise_punctuation
from verseweave.adapters.huggingface.vocabulary import Vocabulary, parse_target_language
from verseweave.train.recipe import resolve_engine_settings


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Ka: “Mi k’ut.”", "“Lo”—ta…"], "Su: “Na b’al”—__NE0…"),
        (["Ka : « Mi ? »", "Lo ; ta."], "Su ; na : « Ri ? »"),
        (["Ka, „mi“, lo."], "Su, „na ri“, ta."),
        (["Ka «mi “lo” ta» su."] * 5, "Na «ri “bo” de» gu."),
        (["Ka “mi” lo."], "Su (“na”)!"),
        (['Ka "mi" k\'ut - lo...'], 'Su "na" b\'al - ri...'),
        ([], ""),
    ],
)
def test_restorer_inverts_normalisation_of_unseen_line(lines, expected):
    restorer = PunctuationRestorer.from_lines(lines)
    assert restorer.restore_marks(normalise_punctuation(expected)) == expected


@pytest.mark.slow
def test_model_reads_normalised_marks_and_translation_has_target_marks():
    sources, targets = ["«a» b.", "c d."], ["“p” q—r’s.", "s t."]
    overrides = {"steps": 40, "valid_every": 40, "dropout": 0.0, "learning_rate": 0.01}
    config = create_stage("a", sources, targets, normalise_punctuation=True, **overrides)
    vocabulary = Vocabulary.from_directory(Path("a"))
    assert vocabulary.decode_ids(vocabulary.encode_text(targets[0])) == ' "p" q - r\'s.'
    assert not set("«»“”—’") & {*vocabulary.added_tokens, *vocabulary.tokeniser.get_vocab()}
    ENGINE.train(config, lambda metrics: None)
    Path("a/train.tgt").unlink()
    assert [text for text, _ in translate_lines(config, ["„a“ b.", "c d."])] == targets


def test_target_language_is_parsed_from_leading_tags_only():
    assert parse_target_language(f"__opt_family_tgt_mayan {TAGS}a __opt_tgt_deu") == "tgt"
    assert parse_target_language("a __opt_tgt_deu") == ""


def test_default_preset_has_silnlp_recipe():
    settings = resolve_engine_settings(ENGINE, None, {})
    assert settings.model == "facebook/nllb-200-distilled-1.3B"
    assert (settings.steps, settings.label_smoothing, settings.beam) == (5000, 0.2, 2)
    assert settings.gradient_checkpointing
    rates = list(map(settings.compute_learning_rate, (500, 1000, 2001, 3001, 5001)))
    assert rates == pytest.approx([1e-4, 2e-4, 1e-4 * (1 + math.cos(math.pi / 4)), 1e-4, 0])


def test_upgrade_step_gives_signature_values_of_stored_job():
    overrides = {"normalise_punctuation": "false", "key_terms": "false"}
    values = resolve_engine_settings(ENGINE, "nllb", overrides).to_signature_dict()
    assert values["model"] == "facebook/nllb-200-distilled-600M"
    assert not values.keys() & set(ENGINE.settings_class.OPTIONAL_KEYS)
    assert "normalise_punctuation" in ENGINE.presets["nllb"].to_signature_dict()


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_checkpointing_and_out_of_memory_retry_preserve_gradient(monkeypatch, lora_rank):
    config = create_stage("a", dropout=0.0, learning_rate=0.0, lora_rank=lora_rank)

    def compute_gradient(**overrides):
        settings = replace(config.settings, **overrides)
        trainer = training.HuggingFaceTrainer(replace(config, settings=settings))
        monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *arguments: None)
        trainer.train_batch(trainer.prepare_batch(next(trainer.generate_batches())), 1)
        return trainer, torch.cat([weights.grad.flatten() for weights in trainer.parameters])

    _, expected = compute_gradient()
    compute_losses, pair_counts = training.compute_losses, []

    def fail_second_micro_batch(model, pairs, label_smoothing):
        pair_counts.append(len(pairs))
        if len(pair_counts) == 2:
            raise RuntimeError("MPS backend out of memory")
        return compute_losses(model, pairs, label_smoothing)

    monkeypatch.setattr(training, "compute_losses", fail_second_micro_batch)
    trainer, gradient = compute_gradient(gradient_checkpointing=True, batch_tokens=64)
    assert trainer.model.is_gradient_checkpointing
    assert trainer.context.batch_tokens == 32
    assert expected.any()
    assert torch.allclose(gradient, expected, atol=1e-5)


def test_checkpoint_with_four_embedding_tables_loads_tied():
    config = create_stage("a")
    vocabulary = Vocabulary.from_directory(Path("a"))
    model = build_model(config, vocabulary)
    model.config.vocab_size = vocabulary.first_added_id
    model.config.save_pretrained(shutil.copytree("a/tokeniser", "model"))
    weights = {
        name: tensor[: vocabulary.first_added_id].clone()
        if len(tensor) == vocabulary.size
        else tensor
        for name, tensor in model.state_dict().items()
    }
    torch.save(weights, "model/pytorch_model.bin")
    settings = replace(config.settings, model="model")
    parameters = build_model(replace(config, settings=settings), vocabulary).parameters()
    assert sum(len(tensor) == vocabulary.first_added_id for tensor in weights.values()) == 4
    assert sum(len(parameter) == vocabulary.size for parameter in parameters) == 1


def test_job_states_versions_and_refuses_faulty_ones(corpus, monkeypatch, capsys):
    options = {"engine": "huggingface", "preset": "tiny", "settings": OVERRIDES, **TRAIN_OPTIONS}
    corpus.train("tgt-new", prepare="job", **options)
    installed = version("transformers")
    assert f"transformers=={installed}" in Path("job/requirements.txt").read_text().splitlines()
    monkeypatch.setattr(
        library_versions,
        "version",
        lambda name: "5.3.0" if name == "transformers" else version(name),
    )
    with pytest.raises(SystemExit, match=r"transformers 5\.3\.0 .*transformers>=5\.4"):
        job_main.main(Path("job"))
    assert f"transformers 5.3.0 (prepared with {installed})" in capsys.readouterr().err
    with pytest.raises(EngineError, match=r"transformers 5\.3\.0"):
        corpus.train("tgt-new", **options)
