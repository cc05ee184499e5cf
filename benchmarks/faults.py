"""The long forms of the fault tests: killing writers, and fuzzing every parser. POSIX only."""

import argparse
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from harness import print_table

from verseweave import Corpus

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import concurrent_writers
import fuzzing
from invented import generate_edition, write_tsv

_INPUT_TIMEOUT_SECONDS, _MAX_MEMORY_BYTES = 5, 4 << 30


def run_kill_test(kill_count: int) -> None:
    for name in ("tgt-new", *concurrent_writers.SOURCES):
        write_tsv(f"bibles/{name}.tsv", generate_edition(name[:3]))
    (corpus := Corpus("catalog")).ingest("bibles")
    commit_count = concurrent_writers.kill_writers(corpus, 4, kill_count // 4, is_heavy=True)
    print(
        f"{kill_count} kills: {len(corpus.log()):,} versions, {commit_count:,} checked, none lost."
    )


def fuzz_parser(name: str, input_count: int) -> list:
    def raise_timeout(*_) -> None:
        raise RuntimeError(f"no result within {_INPUT_TIMEOUT_SECONDS} seconds")

    signal.signal(signal.SIGALRM, raise_timeout)
    parsed_count, crashes, start_time = 0, {}, time.process_time()
    for content, error in fuzzing.fuzz_parser(name, input_count):
        signal.alarm(_INPUT_TIMEOUT_SECONDS)
        parsed_count += error is None
        if fuzzing.is_crash(error):
            location = traceback.extract_tb(error.__traceback__)[-1]
            crashes.setdefault((location.filename, location.lineno), (error, content))
    signal.alarm(0)
    for location, (error, content) in crashes.items():
        print(name, location, repr(error)[:200], content[:600], file=sys.stderr, flush=True)
    return [
        name,
        f"{input_count:,}",
        f"{parsed_count:,}",
        len(crashes),
        f"{time.process_time() - start_time:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--inputs", type=int, default=100_000, help="for each parser")
    parser.add_argument("--parsers", default=",".join(fuzzing.PARSERS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        if options.kills:
            run_kill_test(options.kills)
        if options.inputs:
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
            rows = [fuzz_parser(name, options.inputs) for name in options.parsers.split(",")]
            print_table(["Parser", "Inputs", "Read", "Kinds of crash", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
