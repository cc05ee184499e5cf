"""Time the OpenNMT engine against OpenNMT-py's commands, on the same model and data.

DIRECTORY contains train.src, train.tgt, valid.src and valid.tgt, or is a job directory that has not
run. No catalog is needed: with PYTHONPATH=JOB, this runs wherever that job would.

The decoding comparison needs a model above --min-bleu, or the exit status is 1. On a CPU, use a
shard of one closely related pair of editions. With --work, that model's training resumes if it is
interrupted, and is skipped once it has finished.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import replace
from functools import partial, partialmethod
from importlib import import_module
from itertools import islice
from pathlib import Path
from unittest import mock

import torch
from harness import print_table, time_call
from sacrebleu import corpus_bleu

from verseweave.adapters.devices import get_gpu_names
from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.files import read_lines, write_lines
from verseweave.adapters.line_archive import ARCHIVE_FILE, unpack_files
from verseweave.adapters.opennmt import ENGINE, build_worker_program, installation
from verseweave.adapters.opennmt.vocabulary import load_tokeniser
from verseweave.adapters.opennmt.worker.batches import ParallelDataset
from verseweave.adapters.opennmt.worker.shims import import_opennmt
from verseweave.adapters.training_loop import TrainingLoop

STOCK_REPORT_PATTERN = re.compile(r"bsz: *\d+/ *(\d+)/ *\d+; *\d+/ *(\d+) tok/s")


def prepare_stage(shard_directory, config, max_lines):
    """Copy the shard and learn its vocabulary. Return the validation sources and references."""
    directory, files = config.stage_directory, {}
    if (shard_directory / "job.json").exists():
        job = json.loads((shard_directory / "job.json").read_text("utf-8"))["settings"]["job"]
        shutil.copy(shard_directory / "models" / ARCHIVE_FILE, directory)
        shard_directory = directory / job["stages"][0]["folder"]
        unpack_files(directory, [shard_directory.name])
    for name in ("train.src", "train.tgt", "valid.src", "valid.tgt"):
        with (shard_directory / name).open(encoding="utf-8", newline="\n") as file:
            files[name] = [line.rstrip("\n") for line in islice(file, max_lines)]
    sample_lines = files["train.src"][:20_000] + files["train.tgt"][:20_000]
    write_lines(directory / "text.txt", sample_lines)
    symbols = sorted(set(re.findall(r"__NE\d+|__\S+", "\n".join(sample_lines))))
    ENGINE.build_vocabulary(directory, symbols, config.settings, config.random_seed)
    tokeniser = load_tokeniser(directory)
    write_lines(directory / "vocabulary.txt", tokeniser.id_to_piece(list(range(len(tokeniser)))))
    for name, lines in files.items():
        write_lines(directory / name, lines[:8] if name.startswith("valid") else lines)
        # Stock OpenNMT reads the text already tokenised.
        if name.startswith("train"):
            pieces = tokeniser.encode(lines, out_type=str)
            write_lines(directory / f"{name}.pieces", map(" ".join, pieces))
    return files["valid.src"], files["valid.tgt"]


def override_settings(config, **overrides):
    return replace(config, settings=replace(config.settings, **overrides))


def run_stock_command(name, options, directory):
    """Run OpenNMT's `train` or `translate`, and return its log."""
    (directory / "stock.yaml").write_text(json.dumps(options), encoding="utf-8")
    command = [*build_worker_program().command, name, "-config", directory / "stock.yaml"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"Stock OpenNMT failed:\n{result.stderr[-2000:]}")
    return result.stderr


def train_stock_model(config, precision, has_gpu):
    """Return the target token count, and tokens per second after the first quarter of the steps."""
    from verseweave.adapters.opennmt.worker.options import build_training_options

    directory, steps = config.stage_directory, config.settings.steps
    paths = {f"path_{side}": str(directory / f"train.{side}.pieces") for side in ("src", "tgt")}
    options = build_training_options(config.settings) | {
        "data": {"corpus_1": paths},
        "src_vocab": str(directory / "vocabulary.txt"),
        "save_model": str(directory / "stock"),
        "train_steps": steps,
        "report_every": steps // 4,
        "model_dtype": precision,
        "seed": 1,
        # The default bucket takes longer to fill than this whole run.
        "bucket_size": 32768 if has_gpu else 2048,
        "num_workers": 2 if has_gpu else 0,
    }
    if config.settings.schedule == "linear":
        options["learning_rate"] /= 10
    log = run_stock_command("train", options | ({"gpu_ranks": [0]} if has_gpu else {}), directory)
    reports = [(int(size), int(rate)) for size, rate in STOCK_REPORT_PATTERN.findall(log)]
    rate = sum(size for size, _ in reports[1:]) / sum(size / rate for size, rate in reports[1:])
    return steps * sum(size for size, _ in reports) / len(reports), rate


def train_engine_model(config, precision):
    """Return the same metrics as `train_stock_model`."""
    curve, directory, steps = [], config.stage_directory, config.settings.steps
    ENGINE.train(override_settings(config, precision=precision), curve.append)
    dataset = ParallelDataset(directory, load_tokeniser(directory), config.settings)
    batches = islice(dataset.generate_batches(config.random_seed), steps)
    token_counts = [(dataset.target.lengths[rows] + 1).sum() for _, rows in batches]
    # The last point includes the validation, which stock OpenNMT does not run.
    end = curve[-2] if len(curve) > 2 else curve[-1]
    start = [curve[0], *(metrics for metrics in curve if metrics.step <= steps // 4)][-1]
    return sum(token_counts), sum(token_counts[start.step : end.step]) / (
        end.seconds - start.seconds
    )


def measure_call(function):
    """Return the result of `function` and its cost."""
    results = []
    cost = time_call(lambda: results.append(function()))
    return results[0], cost


def compare_training(config, has_gpu):
    systems = {
        "stock fp32": partial(train_stock_model, config, "fp32", has_gpu),
        "ours fp32": partial(train_engine_model, config, "fp32"),
        "ours auto": partial(train_engine_model, config, "auto"),
    }
    if has_gpu:
        systems["stock fp16"] = partial(train_stock_model, config, "fp16", has_gpu)
    print_table(["Training", "Target tokens/s", "Ratio", "Whole run, s", "Tokens/CPU-s"], [])
    baseline_rate = None
    for name, train_model in systems.items():
        (token_count, rate), cost = measure_call(train_model)
        baseline_rate = baseline_rate or rate
        cells = f"{rate:,.0f} | {rate / baseline_rate:.2f} | {cost.wall:.1f}"
        print(f"| {name} | {cells} | {token_count / cost.cpu:,.0f} |", flush=True)


def translate_with_stock(config, has_gpu, lines):
    directory, tokeniser = config.stage_directory, load_tokeniser(config.vocabulary_directory)
    write_lines(directory / "test.pieces", map(" ".join, tokeniser.encode(lines, out_type=str)))
    options = {
        "model": str(directory / "best.pt"),
        "src": str(directory / "test.pieces"),
        "output": str(directory / "test.out"),
        "beam_size": config.settings.beam,
        "min_length": 1,
        "max_length_ratio": 2,
        "self_attn_type": "scaled-dot",
        "gpu": 0 if has_gpu else -1,
    }
    run_stock_command("translate", options, directory)
    return [tokeniser.decode(line.split(" ")) for line in read_lines(directory / "test.out")]


def translate_with_engine(config, decoder, lines):
    config = override_settings(config, decoder=decoder)
    return [text for text, _ in ENGINE.translate_lines(config, lines, lambda line_count: None)]


def compare_decoding(config, lines, references, has_gpu):
    """A one-line run measures the start-up cost, which the last two ratios exclude.

    Return the BLEU of stock OpenNMT.
    """
    systems = {
        "stock": partial(translate_with_stock, config, has_gpu),
        "ours auto": partial(translate_with_engine, config, "auto"),
        "ours without CTranslate2": partial(translate_with_engine, config, "opennmt"),
    }
    header = ["BLEU", "s", "CPU-s", "Ratio", "CPU ratio", "Ratio once started", "CPU ratio"]
    print_table([f"Decoding {len(lines):,} lines", *header], [])
    baseline_costs, scores = None, {}
    for name, translate_lines in systems.items():
        startup_cost = time_call(partial(translate_lines, lines[:1]))
        hypotheses, cost = measure_call(partial(translate_lines, lines))
        costs = [cost.wall, cost.cpu, cost.wall - startup_cost.wall, cost.cpu - startup_cost.cpu]
        baseline_costs = baseline_costs or costs
        ratios = [baseline / value for baseline, value in zip(baseline_costs, costs, strict=True)]
        scores[name] = corpus_bleu(hypotheses, [references], force=True).score
        metrics = [scores[name], *costs[:2], *ratios]
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in metrics)} |", flush=True)
    return scores["stock"]


def measure_overhead(function, methods):
    """Return the fraction of the wall time of `function` outside `methods`, as (class, name)."""
    durations = []

    def time_method(method, *arguments):
        start_time = time.perf_counter()
        result = method(*arguments)
        result = list(result) if isinstance(result, Iterator) else result
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        durations.append(time.perf_counter() - start_time)
        return result

    with ExitStack() as stack, redirect_stdout(sys.stderr):
        for owner, name in methods:
            timed_method = partialmethod(partial(time_method, getattr(owner, name)))
            stack.enter_context(mock.patch.object(owner, name, timed_method))
        cost = time_call(function)
    return 1 - sum(durations) / cost.wall


def print_training_overhead(config):
    """Overhead is loading, batching, reporting and saving: all but the steps and the validation."""
    from verseweave.adapters.opennmt.worker.training import OpenNmtTrainer

    overhead = measure_overhead(
        lambda: TrainingLoop(OpenNmtTrainer(config), config, lambda metrics: None).train_stage(),
        [(OpenNmtTrainer, "train_batch"), (OpenNmtTrainer, "translate_greedily")],
    )
    print(f"\nOverhead in training, after imports: {overhead:.1%}\n", flush=True)


def print_decoding_overhead(config, lines):
    """Overhead is loading, conversion, tokenisation and batching: all but the beam search."""
    from verseweave.adapters.opennmt.worker import decoding

    decoder_classes = decoding.OpenNmtDecoder, decoding.CTranslate2Decoder
    with suppress(ImportError):
        import_module("ctranslate2")
    with tempfile.TemporaryDirectory() as directory:
        overhead = measure_overhead(
            lambda: decoding.translate_lines(config, lines, Path(directory), lambda count: None),
            [(decoder_class, "decode_batches") for decoder_class in decoder_classes],
        )
    print(f"\nOverhead in decoding, after imports: {overhead:.1%}", flush=True)


def train_decoding_model(config, directory):
    """Train or resume in `directory`, unless that has finished. Return the stage's config."""
    directory.mkdir(parents=True, exist_ok=True)
    for name in ("train.src", "train.tgt", "valid.src", "valid.tgt"):
        shutil.copy(config.stage_directory / name, directory)
    config = replace(config, stage_directory=directory.absolute())
    if (directory / "last.pt").exists() or not (directory / "best.pt").exists():
        ENGINE.train(config, lambda metrics: None)
    return config


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--preset", default="small", choices=ENGINE.presets)
    parser.add_argument("--set", type=json.loads, default={}, help="settings, as a JSON object")
    parser.add_argument("--steps", type=int, default=300, help="to time training; 0 skips it")
    parser.add_argument("--learn", type=int, default=1500, help="steps before decoding; 0 skips it")
    parser.add_argument("--lines", type=int, default=200_000, help="the most to read of a file")
    parser.add_argument("--min-bleu", type=float, default=10, help="of the model that decodes")
    parser.add_argument("--work", type=Path, help="keeps that model; use one for each --set")
    options = parser.parse_args()
    overrides = options.set | {"validations": 1, "processes": 1}
    (settings := replace(ENGINE.presets[options.preset], **overrides)).validate()
    ENGINE.prepare_runtime(settings)
    sys.path.insert(0, str(installation.locate_library()))
    import_opennmt()
    has_gpu = (device_names := get_gpu_names()) not in ([], ["Apple GPU"])
    print(f"Device: {device_names[0] if has_gpu else 'CPU'}\n", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        config = TrainingConfig(
            stage_directory=Path(directory),
            vocabulary_directory=Path(directory),
            settings=settings,
            random_seed=1,
        )
        lines, references = prepare_stage(options.directory, config, options.lines)
        if options.steps:
            compare_training(override_settings(config, steps=options.steps), has_gpu)
            print_training_overhead(override_settings(config, steps=options.steps))
        if options.learn:
            config = train_decoding_model(
                override_settings(config, steps=options.learn),
                (options.work or Path(directory)) / f"steps-{options.learn}",
            )
            bleu = compare_decoding(config, lines, references, has_gpu)
            print_decoding_overhead(config, lines)
            if bleu < options.min_bleu:
                sys.exit(f"BLEU {bleu:.1f} is below --min-bleu {options.min_bleu}. Raise --learn.")


if __name__ == "__main__":
    main()
