"""Count the host synchronisations of an engine's training and decoding steps, without a GPU.

The model runs on a simulated device: its tensors report the device `meta`, and keep their values
on the CPU. An operator that mixes them with host tensors raises an error, as it would on a GPU.
The model is so narrow that its time on the real CPU is an estimate of the host's time in a step.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from itertools import islice
from pathlib import Path
from unittest import mock

import torch
from simulated_device import DEVICE, simulate_device

from verseweave.adapters import find_engine
from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.files import write_lines

TAGS = "__opt_src_aaa __opt_tgt_bbb "
WORDS = ["in", "the", "beginning", "was", "a", "word", "and", "light", "of", "all", "people"]
LINES = [" ".join((WORDS * 2)[index % 7 : 9 + index % 11]) for index in range(64)]
SOURCES = [TAGS + line for line in LINES]
_OPENNMT_OVERRIDES = {"hidden_size": 16, "transformer_ff": 16, "batch_size": 200, "dropout": 0.1}
MODELS = {
    "transformer": ("opennmt", _OPENNMT_OVERRIDES),
    "lstm": ("opennmt", _OPENNMT_OVERRIDES | {"architecture": "lstm", "optim": "sgd"}),
    "huggingface": ("huggingface", {"width": 16, "feed_forward": 16, "batch_size": 8}),
    "charword": ("charword", {"hidden_size": 16, "batch_size": 8, "words": 6}),
}


@contextmanager
def create_trainer(model_name, device, **overrides):
    """Yield the engine's `Trainer` on `device`, and the module that runs once a decoding step."""
    engine_name, model_overrides = MODELS[model_name]
    engine = find_engine(engine_name)
    settings = replace(engine.presets["tiny"], **model_overrides | overrides)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_lines(directory / "train.src", SOURCES)
        for file_name in ("train.tgt", "text.txt", "answers.txt"):
            write_lines(directory / file_name, LINES)
        engine.build_vocabulary(directory, TAGS.split(), settings, 0)
        config = TrainingConfig(
            stage_directory=directory,
            vocabulary_directory=directory,
            settings=settings,
            random_seed=0,
        )
        if engine_name == "opennmt":
            from verseweave.adapters.opennmt.worker import models as device_module
            from verseweave.adapters.opennmt.worker.training import OpenNmtTrainer as Trainer
        elif engine_name == "huggingface":
            from verseweave.adapters.huggingface import batches as device_module
            from verseweave.adapters.huggingface.training import HuggingFaceTrainer as Trainer
        else:
            from verseweave.adapters.charword import training as device_module
            from verseweave.adapters.charword.training import CharWordTrainer as Trainer
        with mock.patch.object(device_module, "select_device", return_value=device):
            trainer = Trainer(config)
        module_name = {"opennmt": "generator", "huggingface": "lm_head", "charword": "output"}
        yield trainer, getattr(trainer.model, module_name[engine_name])


def train_steps(trainer, step_count):
    batches = map(trainer.prepare_batch, islice(trainer.generate_batches(), step_count))
    return [trainer.train_batch(batch, step) for step, batch in enumerate(batches, start=1)]


def decode_greedily(trainer, output_module):
    """Translate one batch, and return its number of decoding steps."""
    calls = []
    with output_module.register_forward_hook(lambda *arguments: calls.append(None)):
        trainer.translate_greedily(SOURCES[:4], LINES[:4])
    return len(calls)


def count_synchronisations(model_name):
    with simulate_device() as events, create_trainer(model_name, DEVICE) as (trainer, module):
        # The first step also creates the optimiser's state.
        train_steps(trainer, 1)
        events.clear()
        [loss] = train_steps(trainer, 1)
        training_events = Counter(events)
        events.clear()
        loss.item()
        report_events = Counter(events)
        events.clear()
        step_count = decode_greedily(trainer, module)
        return {
            "training_step": training_events,
            "report": report_events,
            "decoding": Counter(events),
            "decoding_steps": step_count,
        }


def measure_host_time(model_name):
    """Return the CPU milliseconds of a training step and of a decoding step."""
    with create_trainer(model_name, torch.device("cpu")) as (trainer, module):
        train_steps(trainer, 1)
        start_time = time.process_time()
        step_count = decode_greedily(trainer, module)
        decoding_end_time = time.process_time()
        train_steps(trainer, 20)
        return {
            "training_step_ms": round(1000 * (time.process_time() - decoding_end_time) / 20, 1),
            "decoding_step_ms": round(1000 * (decoding_end_time - start_time) / step_count, 1),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", choices=MODELS, help="models of one engine")
    parser.add_argument("--time", action="store_true", help="also measure the host's time")
    options = parser.parse_args()
    torch.set_num_threads(1)
    if MODELS[options.models[0]][0] == "opennmt":
        from verseweave.adapters.opennmt import installation
        from verseweave.adapters.opennmt.worker.shims import import_opennmt

        sys.path.insert(0, str(installation.locate_library()))
        import_opennmt()
    with redirect_stdout(sys.stderr):
        results = {
            name: count_synchronisations(name) | (measure_host_time(name) if options.time else {})
            for name in options.models
        }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
