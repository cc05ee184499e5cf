"""Device placement and host synchronisations, on the simulated device of the benchmarks."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch

BENCHMARKS_DIRECTORY = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS_DIRECTORY)
    return import_module("step_overhead")


def assert_only_report_synchronises(counts):
    assert counts["training_step"] == {}
    assert counts["report"] == {"_local_scalar_dense": 1}


def test_simulator_records_synchronisations_and_rejects_host_tensors(benchmark_module):
    with benchmark_module.simulate_device() as events:
        values = torch.tensor([1, 2], device=benchmark_module.DEVICE)
        assert values[values > 1].tolist() == [2]
        with pytest.raises(RuntimeError, match="both host tensors and device tensors"):
            values.add(torch.ones(2))
    assert events == ["blocking copy to device", "mask indexing", "copy to host"]


@pytest.mark.parametrize("model_name", ["charword", "huggingface"])
def test_training_step_does_not_synchronise(benchmark_module, model_name):
    assert_only_report_synchronises(benchmark_module.count_synchronisations(model_name))


@pytest.mark.slow
def test_opennmt_training_step_does_not_synchronise():
    """OpenNMT's shims replace modules, so it needs its own process."""
    command = [sys.executable, BENCHMARKS_DIRECTORY / "step_overhead.py", "transformer", "lstm"]
    results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert_only_report_synchronises(results["transformer"])
    assert_only_report_synchronises(results["lstm"])


def test_bucketed_shapes_preserve_loss(benchmark_module):
    with benchmark_module.create_trainer("huggingface", torch.device("cpu")) as (trainer, _):
        [expected] = benchmark_module.train_steps(trainer, 1)
    with (
        benchmark_module.simulate_device(),
        benchmark_module.create_trainer("huggingface", benchmark_module.DEVICE) as (trainer, _),
    ):
        [loss] = benchmark_module.train_steps(trainer, 1)
        assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
