"""`corpus doctor`: the inventory, and the conditions under which a training check fails."""

import json
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from verseweave import Corpus
from verseweave.adapters.doctor import checks, trial
from verseweave.adapters.doctor.language import generate_pairs
from verseweave.adapters.opennmt import installation
from verseweave.cli.app import app
from verseweave.progress import SILENT
from verseweave.schemas.diagnosis import Device, Diagnosis, EngineStatus

REFERENCES = [target for _, target in generate_pairs(100)]
CPU_RESULT = trial.TrialResult(
    training_device="cpu",
    precision="float32",
    decoding_device="cpu",
    decoder="opennmt",
    fallback_reasons=[],
    training_tokens_per_second=1.0,
    decoding_tokens_per_second=1.0,
    bleu=99.0,
    hypotheses=REFERENCES,
    cpu_model_hypotheses=None,
)
GPU_RESULT = replace(
    CPU_RESULT, training_device="cuda", decoding_device="cuda", cpu_model_hypotheses=REFERENCES
)


def test_inventory_installs_nothing_and_creates_no_catalog(tmp_path, monkeypatch):
    monkeypatch.setenv(installation.CACHE_VARIABLE, str(tmp_path / "cache"))
    diagnosis = Corpus(tmp_path / "catalog").doctor()
    assert [status.can_run for status in diagnosis.engines] == [True] * 3
    assert installation.WHEEL_VARIABLE in diagnosis.engines[0].note
    assert diagnosis.versions["OpenNMT-py"] is None
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("options", "exit_code"), [([], 0), (["--train"], 1)])
def test_missing_torch_is_reported_and_fails_only_training(monkeypatch, options, exit_code):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = CliRunner().invoke(app, ["doctor", "--json", *options], catch_exceptions=False)
    assert result.exit_code == exit_code
    statuses = json.loads(result.stdout)["engines"]
    assert [(row["can_run"], "torch" in row["note"]) for row in statuses] == [(False, True)] * 3
    assert "This needs torch" in CliRunner().invoke(app, ["doctor", *options]).stdout


@pytest.mark.parametrize(
    ("overrides", "expected_note"),
    [
        ({"training_device": "cpu"}, "Training ran on cpu"),
        ({"decoding_device": "cpu"}, "Decoding ran on cpu"),
        ({"bleu": 85.0}, "expected at least 89.0"),
        ({"cpu_model_hypotheses": [""] * 6 + REFERENCES[6:]}, "94.0% of the translations"),
    ],
)
def test_gpu_check_fails_on_difference_from_cpu(overrides, expected_note):
    assert checks.evaluate_trial("opennmt", "cuda:0", GPU_RESULT, CPU_RESULT).passed
    check = checks.evaluate_trial("opennmt", "cuda:0", replace(GPU_RESULT, **overrides), CPU_RESULT)
    assert not check.passed
    assert expected_note in check.note


def test_device_index_is_relative_to_visible_devices(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4, 6")
    assert list(map(checks.select_visible_devices, ["cpu", "cuda:1", "mps"])) == ["-1", "6", None]


def test_undertrained_model_fails_check(tmp_path, monkeypatch):
    monkeypatch.setitem(trial._SETTING_OVERRIDES, "charword", {"steps": 2, "validations": 1})
    result = trial.run_trial("charword", tmp_path / "cpu", None)
    check = checks.evaluate_trial("charword", "cpu", result, result)
    assert not check.passed
    assert "expected at least 80.0" in check.note


@pytest.mark.slow
def test_absent_gpu_fails_check_and_cpu_passes():
    diagnosis = Diagnosis(
        versions={},
        devices=[Device("cpu", ""), Device("cuda:0", "")],
        engines=[EngineStatus("charword", can_run=True)],
        checks=[],
    )
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
        cpu_check, gpu_check = checks.run_checks(diagnosis, SILENT)
    assert (cpu_check.passed, gpu_check.passed, gpu_check.cpu_agreement) == (True, False, 1.0)
    assert "Training ran on cpu; expected cuda" in gpu_check.note
