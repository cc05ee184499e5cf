"""The OpenNMT engine alone: real worker processes, with a model that trains in seconds."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from invented import generate_edition

from verseweave.adapters import worker_group
from verseweave.adapters.engine import EngineError, TrainingConfig
from verseweave.adapters.files import write_lines
from verseweave.adapters.opennmt import ENGINE, build_worker_program, installation
from verseweave.adapters.opennmt.vocabulary import load_tokeniser
from verseweave.adapters.opennmt.worker.batches import ParallelDataset
from verseweave.adapters.runtime import capture_runtimes
from verseweave.errors import InputError

TAGS = "__opt_src_a __opt_tgt_b "
SYMBOLS = [*TAGS.split(), *(f"__NE{index}" for index in range(12))]
SOURCES = [TAGS + text for text in generate_edition("aaa").values()]
TARGETS = list(generate_edition("tgt").values())
SETTINGS = replace(
    ENGINE.presets["tiny"],
    layers=1,
    hidden_size=32,
    transformer_ff=32,
    steps=12,
    batch_size=200,
    validations=2,
    dropout=0.1,
    beam=2,
)
SGD_OVERRIDES = {"dropout": 0.0, "optim": "sgd", "learning_rate": 0.5, "validations": 1}


def create_stage(path, sources=SOURCES, targets=TARGETS, **overrides):
    (directory := Path(path).absolute()).mkdir()
    for side, lines in {"src": sources, "tgt": targets}.items():
        write_lines(directory / f"train.{side}", lines)
        write_lines(directory / f"valid.{side}", lines[:6])
    write_lines(directory / "text.txt", [*SOURCES, *TARGETS, "a￨b"])
    ENGINE.build_vocabulary(directory, SYMBOLS, SETTINGS, 0)
    return TrainingConfig(
        stage_directory=directory,
        vocabulary_directory=directory,
        settings=replace(SETTINGS, **overrides),
        random_seed=0,
    )


def train_stage(config):
    curve = []
    ENGINE.train(config, curve.append)
    return curve


def translate_lines(config, lines, **overrides):
    config = replace(config, settings=replace(config.settings, **overrides))
    return ENGINE.translate_lines(config, lines, lambda line_count: None)


def load_best_checkpoint(config):
    return torch.load(config.stage_directory / "best.pt", weights_only=False)


def compute_weight_distance(*configs):
    first_weights, second_weights = (load_best_checkpoint(config)["model"] for config in configs)
    return max((first_weights[name] - second_weights[name]).abs().max() for name in first_weights)


@pytest.fixture(scope="module")
def trained_stage(tmp_path_factory):
    train_stage(config := create_stage(tmp_path_factory.mktemp("opennmt") / "stage"))
    return config


@pytest.mark.slow
def test_child_stage_inherits_weights_but_not_steps_or_dropout(trained_stage):
    config = create_stage("child", learning_rate=1e-6, dropout=0.3, steps=6)
    curve = train_stage(replace(config, parent_directory=trained_stage.stage_directory))
    assert [metrics.step for metrics in curve if metrics.bleu is not None] == [3, 6]
    assert 0 < compute_weight_distance(trained_stage, config) < 1e-4
    assert load_best_checkpoint(config)["opt"].dropout == [0.3]


def test_interrupted_stage_resumes_to_identical_weights(trained_stage):
    directory = (config := create_stage("stage")).stage_directory

    def raise_interrupt(metrics):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ENGINE.train(config, raise_interrupt)
    assert (directory / "last.pt").exists()
    assert all(metrics.step > 1 for metrics in train_stage(config))
    expected = (trained_stage.stage_directory / "best.pt").read_bytes()
    assert (directory / "best.pt").read_bytes() == expected
    assert not (directory / "last.pt").exists()


@pytest.mark.usefixtures("cpu_workers")
@pytest.mark.slow
def test_two_processes_with_accumulation_match_one_process():
    train_stage(single_config := create_stage("single", **SGD_OVERRIDES))
    train_stage(parallel_config := create_stage("ddp", **SGD_OVERRIDES, processes=2, accumulate=2))
    assert (parallel_config.stage_directory / "opennmt.log").read_text().count("Training on") == 2
    assert compute_weight_distance(single_config, parallel_config) < 1e-3


@pytest.mark.slow
@pytest.mark.usefixtures("cpu_workers")
def test_unfused_attention_matches_fused_attention():
    fused_config, unfused_config, dropout_config = configs = [
        create_stage(f"rate-{rate}", attention_dropout=rate, **SGD_OVERRIDES)
        for rate in (0.0, 1e-7, 0.3)
    ]
    for config in configs:
        train_stage(config)
    assert compute_weight_distance(fused_config, unfused_config) < 1e-4
    assert compute_weight_distance(fused_config, dropout_config) > 1e-4


@pytest.mark.usefixtures("cpu_workers")
def test_second_worker_crash_fails_stage(monkeypatch):
    start_worker = worker_group._WorkerGroup.start_worker

    def start_and_kill_worker(group, rank):
        start_worker(group, rank)
        if rank:
            group.workers[rank].kill()

    monkeypatch.setattr(worker_group._WorkerGroup, "start_worker", start_and_kill_worker)
    with pytest.raises(EngineError, match=r"killed|ended early"):
        train_stage(create_stage("stage", processes=2))


@pytest.mark.slow
def test_worker_exits_when_stdin_closes():
    config = create_stage("stage", steps=10**6)
    task = {"task": "train", "rank": 0, "temporary_directory": ".", "config": config.to_dict()}
    command, pipe = build_worker_program().command, subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as worker:
        print(json.dumps(task), file=worker.stdin, flush=True)
        assert "runtime" in json.loads(worker.stdout.readline())
        assert json.loads(worker.stdout.readline())["step"] == 1
        # End of input is all that a worker observes when its parent is killed.
        worker.stdin.close()
        assert worker.wait(10) == 1


@pytest.mark.slow
def test_decoders_agree_and_preserve_line_order(trained_stage):
    lines = [SOURCES[0], "", TAGS + "a￨b Ж", TAGS + " ".join(TARGETS[:9]), SOURCES[0]]
    with capture_runtimes() as runtimes:
        actual, expected = (
            translate_lines(
                trained_stage, lines, decoder=name, precision="fp32", max_length=30, beam=1
            )
            for name in ("ctranslate2", "opennmt")
        )
    assert [(runtime.decoder, runtime.precision) for runtime in runtimes] == [
        ("ctranslate2", "float32"),
        ("opennmt", "float32"),
    ]
    assert [bool(text) for text, _ in expected] == [True, False, True, True, True]
    assert expected[0] == expected[4]
    assert actual == [(text, pytest.approx(confidence, rel=0.02)) for text, confidence in expected]


@pytest.mark.parametrize(
    ("statement", "expected_reason"),
    [
        ("raise RuntimeError('libcublas.so.12 is not found')", "libcublas.so.12 is not found"),
        pytest.param("os._exit(7)", "exit status 7", marks=pytest.mark.slow),
    ],
)
def test_ctranslate2_failure_falls_back_and_reports_reason(
    trained_stage, tmp_path, monkeypatch, statement, expected_reason
):
    (package_directory := tmp_path / "stubs" / "ctranslate2").mkdir(parents=True)
    (package_directory / "__init__.py").write_text(
        f"import os\nclass converters:\n def OpenNMTPyConverter(path): {statement}\n"
        "def get_cuda_device_count(): return 1\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(package_directory.parent), prepend=os.pathsep)
    with capture_runtimes() as runtimes:
        assert all(text for text, _ in translate_lines(trained_stage, SOURCES[:3]))
    (runtime,) = runtimes
    assert runtime.decoder == "opennmt"
    assert expected_reason in runtime.format_note("Translating")


@pytest.mark.slow
def test_lstm_stops_early_and_supports_high_length_ratio():
    config = create_stage(
        "stage",
        sources=[TAGS + "a￨b"] * 6,
        targets=[" ".join(TARGETS[:2])] * 6,
        architecture="lstm",
        schedule="plateau",
        learning_rate=0.01,
        steps=2000,
        validations=50,
        patience=4,
        label_smoothing=0.0,
        dropout=0.0,
        learning_rate_decay=1.0,
        hidden_size=128,
        share_embeddings=False,
    )
    assert train_stage(config)[-1].step < 1000
    assert translate_lines(config, [TAGS + "a￨b"])[0].text.startswith(TARGETS[0])


@pytest.mark.slow
def test_precision_and_extra_options_reach_model():
    config = create_stage(
        "stage", precision="bf16", steps=2, options="-layer_norm rms -dec_layers 2"
    )
    train_stage(config)
    assert "torch.bfloat16" in (config.stage_directory / "opennmt.log").read_text()
    assert (
        "decoder.transformer_layers.1.layer_norm_1.weight" in load_best_checkpoint(config)["model"]
    )
    with pytest.raises(EngineError, match="only a plain transformer"):
        translate_lines(config, SOURCES[:1], decoder="ctranslate2")


@pytest.mark.slow
def test_diverged_loss_raises_error():
    with pytest.raises(EngineError, match="Lower learning_rate"):
        train_stage(create_stage("stage", learning_rate=1e30))


@pytest.mark.parametrize(
    ("options", "message"),
    [("-adam_beta3 1", "Unknown OpenNMT option"), ("-transforms clean", "has no effect")],
)
def test_rejects_unknown_or_ineffective_option(options, message):
    with pytest.raises(EngineError, match=message):
        ENGINE.prepare_runtime(replace(SETTINGS, options=options))


@pytest.mark.parametrize(
    "overrides",
    [{"heads": 5}, {"dropout": 1.0}, {"beam": 0}, {"precision": "fp8"}, {"options": "'"}],
)
def test_rejects_invalid_setting(overrides):
    with pytest.raises(InputError, match=next(iter(overrides))):
        replace(SETTINGS, **overrides).validate()


def test_vocabulary_covers_every_character_and_tag(tmp_path):
    rare_text = "ﬁ ½ ŋʼa ｘ a\u200db " + "".join(map(chr, range(0x4E00, 0x5000)))
    write_lines(tmp_path / "text.txt", [*TARGETS * 30, "__NE10 __NE1", "x" * 9000 + "Ж", rare_text])
    ENGINE.build_vocabulary(tmp_path, SYMBOLS, replace(SETTINGS, vocabulary_size=50), 0)
    tokeniser = load_tokeniser(tmp_path)
    assert tokeniser.decode(tokeniser.encode(rare_text + "Ж")) == rare_text + "Ж"
    assert tokeniser.encode("__NE10__NE1", out_type=str) == ["▁", "__NE10", "__NE1"]


def test_epoch_contains_each_pair_once():
    tokeniser = load_tokeniser(directory := create_stage("stage").stage_directory)
    dataset, pairs = ParallelDataset(directory, tokeniser, SETTINGS), []
    for epoch, rows in dataset.generate_batches(0):
        if epoch > 1:
            break
        source, target, _ = dataset.collate_rows(rows)
        assert max(source.size, target.size) <= SETTINGS.batch_size
        wide_source, wide_target, _ = dataset.collate_rows(rows, width_multiple=8)
        assert wide_source.shape[1] % 8 == (wide_target.shape[1] - 1) % 8 == 0
        for wide_ids, ids in [(wide_source, source), (wide_target, target)]:
            assert tokeniser.decode(wide_ids[..., 0].tolist()) == tokeniser.decode(
                ids[..., 0].tolist()
            )
        sides = (tokeniser.decode(ids[..., 0].tolist()) for ids in (source, target))
        pairs += zip(*sides, strict=True)
    assert sorted(pairs) == sorted(zip(SOURCES, TARGETS, strict=True))


@pytest.mark.parametrize(
    ("targets", "message"),
    [(TARGETS[1:], "200 source lines for 199"), (["x " * 600] * 200, "0 of")],
)
def test_dataset_rejects_unequal_or_overlong_sides(targets, message):
    directory = create_stage("stage", targets=targets).stage_directory
    with pytest.raises(EngineError, match=message):
        ParallelDataset(directory, load_tokeniser(directory), SETTINGS)


def test_installation_is_atomic_under_failure_and_concurrency(tmp_path, monkeypatch):
    library_directory, cache_root = installation.locate_library(), tmp_path / "cache"
    monkeypatch.setenv(installation.CACHE_VARIABLE, str(cache_root))

    def run_fake_pip(command, **options):
        assert "--require-hashes" in command
        assert installation.WHEEL_SHA256 in Path(command[command.index("-r") + 1]).read_text()
        shutil.copytree(library_directory, command[command.index("--target") + 1])
        time.sleep(0.2)
        return subprocess.CompletedProcess(command, exit_status, "", "No route")

    monkeypatch.setattr(subprocess, "run", run_fake_pip)
    exit_status = 1
    with pytest.raises(EngineError, match="No route"):
        installation.locate_library()
    assert not list(cache_root.iterdir())
    exit_status = 0
    with ThreadPoolExecutor(2) as pool:
        (directory,) = set(pool.map(lambda _: installation.locate_library(), range(2)))
    assert list(cache_root.iterdir()) == [directory]
    assert (directory / "onmt" / "trainer.py").exists()


def test_offline_installation_is_announced_and_verifies_hash(tmp_path, monkeypatch, caplog):
    with zipfile.ZipFile(wheel_path := tmp_path / "onmt.whl", "w") as wheel:
        wheel.writestr("onmt/__init__.py", "")
    monkeypatch.setenv(installation.CACHE_VARIABLE, str(tmp_path / "cache"))
    for path, message in [(tmp_path / "absent.whl", "Cannot read"), (wheel_path, "SHA-256")]:
        monkeypatch.setenv(installation.WHEEL_VARIABLE, str(path))
        with pytest.raises(EngineError, match=message):
            installation.locate_library()
        assert not installation.is_installed()
    digest = hashlib.sha256(wheel_path.read_bytes()).hexdigest()
    monkeypatch.setattr(installation, "WHEEL_SHA256", digest)
    assert (installation.locate_library() / "onmt" / "__init__.py").exists()
    assert f"Installing OpenNMT-py 3.5.1 from {wheel_path}" in caplog.text


@pytest.mark.slow
def test_external_python_works_without_ctranslate2(trained_stage, tmp_path, monkeypatch):
    ENGINE.copy_dependencies(tmp_path, SETTINGS)
    (library_directory,) = tmp_path.glob("opennmt-py-*")
    assert (library_directory / "configargparse.py").exists()
    for name in ("ctranslate2", "platformdirs"):
        (library_directory / f"{name}.py").write_text("raise ImportError")
    monkeypatch.setenv(installation.PYTHON_VARIABLE, str(tmp_path / "missing"))
    with pytest.raises(EngineError, match="must name a Python"):
        ENGINE.prepare_runtime(SETTINGS)
    monkeypatch.setenv(installation.PYTHON_VARIABLE, sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(library_directory), prepend=os.pathsep)
    assert translate_lines(trained_stage, SOURCES[:1])[0].text
