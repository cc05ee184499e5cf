"""What the benchmarks share: the data directory, clocks and the result table."""

import argparse
import gzip
import os
import subprocess
import sys
import threading
import time
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import psutil

CORPUS = str(Path(sys.executable).with_name("corpus"))


@dataclass(frozen=True)
class Cost:
    """Wall and CPU seconds, and the peak memory of a command."""

    wall: float
    cpu: float
    megabytes: float = 0.0


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=Path, help="the data directory described in docs/benchmarks.md"
    )
    return parser


def read_books(data: Path, edition: str, books: Sequence[str]) -> dict[str, str]:
    """Map each reference in `books` to its text, straight from the edition's file."""
    with gzip.open(data / "bibles" / f"{edition}.tsv.gz", "rt", encoding="utf-8") as lines:
        rows = (line.rstrip("\n").split("\t") for line in lines if line[:3] in books)
        return {ref: " ".join(unicodedata.normalize("NFC", text).split()) for ref, text in rows}


def time_call(function: Callable[[], object]) -> Cost:
    """Time a function, counting the CPU of the processes that it starts."""
    wall, cpu = time.perf_counter(), sum(os.times()[2:4]) + time.process_time()
    function()
    return Cost(time.perf_counter() - wall, sum(os.times()[2:4]) + time.process_time() - cpu)


def time_command(*command: str | Path, stdout_path: Path = Path(os.devnull)) -> Cost:
    start_time = time.perf_counter()
    with stdout_path.open("wb") as stdout:
        process = subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE)
    memory_samples, exit_event = [0], threading.Event()
    threading.Thread(
        target=_sample_memory, args=[process.pid, memory_samples, exit_event], daemon=True
    ).start()
    stderr = process.stderr.read()
    exit_event.set()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed:\n{stderr.decode()}")
    wall = time.perf_counter() - start_time
    return Cost(wall, usage.ru_utime + usage.ru_stime, max(usage.ru_maxrss / 1024, *memory_samples))


def _sample_memory(pid: int, megabytes: list[float], exit_event: threading.Event) -> None:
    """The system keeps the peak of the largest process, but not of all of them together."""
    while not exit_event.wait(0.5):
        with suppress(psutil.Error):
            process_tree = [parent := psutil.Process(pid), *parent.children(recursive=True)]
            megabytes.append(sum(process.memory_info().rss for process in process_tree) / 2**20)


def select_overall_scores(scores) -> dict:
    """Keep each metric's score over all the passages, which comes before those by book."""
    return {score.metric: score for score in scores if score.passages == scores[0].passages}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, ready for the docs."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
