"""A trial trains one engine on one device and decodes with it, in a worker process.

A separate process can be restricted to one device, and its crash does not end the other trials.
"""

import faulthandler
import os
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from verseweave.adapters import find_engine
from verseweave.adapters.devices import VISIBLE_DEVICES_VARIABLE
from verseweave.adapters.doctor.language import TAGS, generate_pairs
from verseweave.adapters.engine import TrainingConfig, TrainingMetrics
from verseweave.adapters.files import write_lines
from verseweave.adapters.runtime import capture_runtimes
from verseweave.adapters.worker_channel import WorkerChannel

_BATCH_SIZE, _TRAIN_LINES, _VALID_LINES, _TEST_LINES = 32, 3200, 8, 200
_TIMEOUT_SECONDS = 300
# Changes to each engine's preset `tiny`. Each stage validates once, at its last step.
_SETTING_OVERRIDES: dict[str, dict[str, Any]] = {
    "opennmt": {"steps": 400, "batch_type": "sents", "validations": 1},
    "huggingface": {"steps": 400, "valid_every": 10**6},
    "charword": {"steps": 400, "validations": 1},
}


@dataclass(frozen=True, kw_only=True)
class TrialResult:
    """The speeds count target words, and one end token for each line."""

    training_device: str
    precision: str
    decoding_device: str
    decoder: str | None
    fallback_reasons: list[str]
    training_tokens_per_second: float
    decoding_tokens_per_second: float
    bleu: float
    hypotheses: list[str]
    cpu_model_hypotheses: list[str] | None
    """This device's translations with the weights that the CPU trained. None on the CPU."""


def main() -> None:
    faulthandler.dump_traceback_later(_TIMEOUT_SECONDS, exit=True)
    WorkerChannel().serve_task(_run_task, name="The trial")


def _run_task(channel: WorkerChannel) -> dict[str, Any]:
    task = channel.task
    if task["visible_devices"] is not None:
        # torch is not imported yet, and the engine's workers inherit the variable.
        os.environ[VISIBLE_DEVICES_VARIABLE] = task["visible_devices"]
    cpu_directory = task["cpu_directory"] and Path(task["cpu_directory"])
    return asdict(run_trial(task["engine"], Path(task["directory"]), cpu_directory))


def run_trial(engine_name: str, directory: Path, cpu_directory: Path | None) -> TrialResult:
    """Train in the new `directory`. `cpu_directory` is that of the CPU's trial, if it finished."""
    from verseweave.adapters.training_loop import compute_bleu

    engine = find_engine(engine_name)
    settings = replace(
        engine.presets["tiny"], batch_size=_BATCH_SIZE, beam=2, **_SETTING_OVERRIDES[engine_name]
    )
    config = TrainingConfig(
        stage_directory=directory, vocabulary_directory=directory, settings=settings, random_seed=0
    )
    pairs = generate_pairs(_TRAIN_LINES + _VALID_LINES + _TEST_LINES)
    train_pairs, test_pairs = pairs[:_TRAIN_LINES], pairs[-_TEST_LINES:]
    _write_stage(directory, train_pairs, pairs[_TRAIN_LINES:-_TEST_LINES])
    engine.build_vocabulary(directory, TAGS, settings, config.random_seed)
    curve: list[TrainingMetrics] = []
    with capture_runtimes() as training_runtimes:
        engine.train(config, curve.append)

    def translate_test_lines(model_directory: Path) -> list[str]:
        translations = engine.translate_lines(
            replace(config, stage_directory=model_directory, vocabulary_directory=model_directory),
            [source for source, _ in test_pairs],
            lambda line_count: None,
        )
        return [translation.text for translation in translations]

    # The runtime is reported once the model is loaded, so the timing excludes start-up.
    load_times: list[float] = []
    with capture_runtimes(lambda _: load_times.append(time.perf_counter())) as decoding_runtimes:
        hypotheses = translate_test_lines(directory)
    decoding_seconds = time.perf_counter() - load_times[-1]
    training, decoding = training_runtimes[-1], decoding_runtimes[-1]
    tokens_per_step = _BATCH_SIZE * fmean(_count_tokens(target) for _, target in train_pairs)
    steps_per_second = (curve[-1].step - curve[0].step) / (curve[-1].seconds - curve[0].seconds)
    return TrialResult(
        training_device=training.device,
        precision=training.precision,
        decoding_device=decoding.device,
        decoder=decoding.decoder,
        # The CPU's trial hides the GPUs on purpose, which is not a fallback.
        fallback_reasons=[
            reason
            for reason in decoding.fallback_reasons
            if not reason.startswith(VISIBLE_DEVICES_VARIABLE)
        ],
        training_tokens_per_second=tokens_per_step * steps_per_second,
        decoding_tokens_per_second=sum(map(_count_tokens, hypotheses)) / decoding_seconds,
        bleu=compute_bleu(hypotheses, [target for _, target in test_pairs]),
        hypotheses=hypotheses,
        cpu_model_hypotheses=translate_test_lines(cpu_directory) if cpu_directory else None,
    )


def _count_tokens(line: str) -> int:
    return len(line.split()) + 1


def _write_stage(
    directory: Path, train_pairs: list[tuple[str, str]], valid_pairs: list[tuple[str, str]]
) -> None:
    directory.mkdir()
    for split, pairs in (("train", train_pairs), ("valid", valid_pairs)):
        write_lines(directory / f"{split}.src", [source for source, _ in pairs])
        write_lines(directory / f"{split}.tgt", [target for _, target in pairs])
    texts = [line.removeprefix(" ".join(TAGS)).strip() for pair in train_pairs for line in pair]
    write_lines(directory / "text.txt", texts)
    write_lines(directory / "answers.txt", [target for _, target in train_pairs])
