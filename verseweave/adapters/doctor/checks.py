"""Running a trial of each engine on each device, and comparing it with the CPU's trial."""

import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import eq
from pathlib import Path
from statistics import fmean

from verseweave.adapters import find_engine
from verseweave.adapters.devices import NO_DEVICES, VISIBLE_DEVICES_VARIABLE
from verseweave.adapters.doctor.trial import TrialResult
from verseweave.adapters.worker_group import WorkerProgram
from verseweave.errors import CorpusError
from verseweave.progress import Progress
from verseweave.schemas.diagnosis import Diagnosis, EngineStatus, TrainingCheck

MIN_BLEU, MAX_BLEU_LOSS, MIN_AGREEMENT = 80.0, 10.0, 0.95
_UNSUPPORTED_DEVICES = {("charword", "mps")}
_TRIAL_SCRIPT = (
    "import sys; sys.path.insert(0, sys.argv[1]); "
    "from verseweave.adapters.doctor.trial import main; main()"
)
_TRIAL_PROGRAM = WorkerProgram(
    name="The trial",
    command=[sys.executable, "-P", "-c", _TRIAL_SCRIPT, str(Path(__file__).parents[3])],
    memory_remedy="Close other programs, and repeat the check.",
)


def run_checks(diagnosis: Diagnosis, progress: Progress) -> list[TrainingCheck]:
    """Check each engine of `diagnosis` on each of its devices. An unusable engine fails."""
    checks = []
    for status in diagnosis.engines:
        gpus = [
            device.device
            for device in diagnosis.devices
            if device.device != "cpu" and (status.engine, device.device) not in _UNSUPPORTED_DEVICES
        ]
        progress.note(f"Checking {status.engine} on {', '.join(['cpu', *gpus])}.")
        with (
            progress.working(f"Training {status.engine}"),
            tempfile.TemporaryDirectory(prefix="doctor-", ignore_cleanup_errors=True) as directory,
        ):
            checks += _check_engine(status, gpus, Path(directory))
    return checks


def _check_engine(status: EngineStatus, gpus: Sequence[str], root: Path) -> list[TrainingCheck]:
    name, engine = status.engine, find_engine(status.engine)
    if not status.can_run:
        return [TrainingCheck(name, "cpu", passed=False, note=status.note)]
    try:
        engine.prepare_runtime(engine.presets["tiny"])
        cpu_result = _run_trial_process(name, "cpu", root)
    except CorpusError as error:
        return [TrainingCheck(name, "cpu", passed=False, note=str(error))]

    def check_gpu(device: str) -> TrainingCheck:
        try:
            return evaluate_trial(name, device, _run_trial_process(name, device, root), cpu_result)
        except CorpusError as error:
            return TrainingCheck(name, device, passed=False, note=str(error))

    # The GPUs are checked concurrently, so that the duration does not grow with their number.
    with ThreadPoolExecutor(len(gpus) or 1) as pool:
        return [evaluate_trial(name, "cpu", cpu_result, cpu_result), *pool.map(check_gpu, gpus)]


def select_visible_devices(device: str) -> str | None:
    """Return the CUDA_VISIBLE_DEVICES that selects only `device`, or None for Apple's GPU."""
    device_type, _, index = device.partition(":")
    if device_type != "cuda":
        return NO_DEVICES if device_type == "cpu" else None
    visible_devices = os.environ.get(VISIBLE_DEVICES_VARIABLE)
    return visible_devices.split(",")[int(index)].strip() if visible_devices else index


def _run_trial_process(engine: str, device: str, root: Path) -> TrialResult:
    task = {
        "engine": engine,
        "visible_devices": select_visible_devices(device),
        "directory": str(root / device.replace(":", "-")),
        "cpu_directory": None if device == "cpu" else str(root / "cpu"),
    }
    return TrialResult(**_TRIAL_PROGRAM.run_task(task))


def evaluate_trial(
    engine: str, device: str, result: TrialResult, cpu_result: TrialResult
) -> TrainingCheck:
    """Compare `result` with the references and with `cpu_result`, and state each failure."""
    failures, agreement, device_type = [], None, device.partition(":")[0]
    if result.training_device != device_type:
        failures.append(f"Training ran on {result.training_device}; expected {device_type}.")
    # CTranslate2 has no backend for Apple's GPU, and decodes on the CPU there.
    if device_type == "cuda" and result.decoding_device != device_type:
        failures.append(f"Decoding ran on {result.decoding_device}; expected {device_type}.")
    if result.bleu < (min_bleu := max(MIN_BLEU, cpu_result.bleu - MAX_BLEU_LOSS)):
        failures.append(f"BLEU is {result.bleu:.1f}; expected at least {min_bleu:.1f}.")
    if result.cpu_model_hypotheses is not None:
        agreement = fmean(map(eq, result.cpu_model_hypotheses, cpu_result.hypotheses))
        if agreement < MIN_AGREEMENT:
            failures.append(
                f"With the CPU's weights, {agreement:.1%} of the translations equal the CPU's; "
                f"expected at least {MIN_AGREEMENT:.0%}."
            )
    return TrainingCheck(
        engine,
        device,
        passed=not failures,
        precision=result.precision,
        decoder=result.decoder,
        bleu=result.bleu,
        cpu_agreement=agreement,
        training_tokens_per_second=round(result.training_tokens_per_second),
        decoding_tokens_per_second=round(result.decoding_tokens_per_second),
        note=" ".join([*failures, *result.fallback_reasons]) or None,
    )
