"""Kill each long writing command at random moments, and then run it again. POSIX only."""

import argparse
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from harness import CORPUS, print_table, time_command

from verseweave import Corpus

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from invented import generate_edition, write_tsv

_DRAFT_OPTIONS = "tgt-new --seed LUK --passages MRK --sources aaa-close"
_TRAIN = f"train {_DRAFT_OPTIONS} --recipe plain --preset tiny --set steps=120 --set beam=1"
STUDY = """[[table]]
target = "tgt-new"
seed = "LUK"
passages = "MRK"
fast = true
sources = ["aaa-close", "bbb-fair"]
"""
# Each begins from what the one before it left.
COMMANDS = [
    "languages import families.csv",
    f"draft {_DRAFT_OPTIONS} --fast --run first --out first.tsv",
    "redraft first --run second",
    f"{_TRAIN} --engine opennmt --set validations=4 --run onmt",
    f"{_TRAIN} --engine huggingface --set valid_every=30 --run hf",
    f"{_TRAIN} --engine charword --set validations=4 --run cw",
    "translate cw --passages MRK --run again",
    "study study.toml",
    "dictionary induce tgt-new aaa-close --passages LUK --name words",
    "augment dictionary words --name entries",
    "augment pivot bbb-fair --via aaa-close --model first --name pivoted",
    "lexicon build",
    "lexicon import names.csv",
    "export --target tgt-new --seed LUK --test MRK --out shards",
    "revert 2",
]


def prepare_inputs() -> None:
    for name in ("tgt-new", "aaa-close", "bbb-fair"):
        write_tsv(f"bibles/{name}.tsv", generate_edition(name[:3]))
    Corpus().ingest("bibles")
    Path("study.toml").write_text(STUDY)
    Path("families.csv").write_text("language,family\ntgt,Invented\naaa,Invented\n")
    Path("names.csv").write_text("name,edition,form,status\nKedor,tgt-new,Kedoro,approved\n")


def collect_outputs() -> dict[str, object]:
    """What is stored, less the curves, which hold times, and what was written beside it."""
    entries = Corpus()._open_snapshot().entries_by_id
    entry_files = {name: entry.file for name, entry in entries.items() if entry.kind != "curves"}
    files = [*Path().glob("*.tsv"), *Path().glob("shards/t*")]
    return entry_files | {str(path): path.read_bytes() for path in files}


def verify_and_rerun(arguments: list[str]) -> dict[str, object]:
    if problems := [finding for finding in Corpus().verify() if finding.problem != "stale"]:
        raise SystemExit(f"{arguments}: {problems}")
    time_command(*arguments)
    return collect_outputs()


def run_kill_trials(command: str, kills_per_command: int, rng: random.Random) -> list:
    arguments = [CORPUS, *shlex.split(command)]
    shutil.copytree("now", "before")
    with chdir("now"):
        seconds, expected = time_command(*arguments).wall, collect_outputs()
    kill_count = identical_count = 0
    while kill_count < kills_per_command:
        with chdir(shutil.copytree("before", "trial")):
            redirections = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(arguments, **redirections) as process:
                # The first part goes on imports, where a kill tests nothing.
                time.sleep(rng.uniform(0.4, 0.97) * seconds)
                process.kill()
            if process.returncode == 0:
                seconds *= 0.85
            else:
                kill_count += 1
                identical_count += verify_and_rerun(arguments) == expected
        shutil.rmtree("trial")
    shutil.rmtree("before")
    return [f"`{command}`", f"{identical_count} of {kills_per_command}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=4, help="for each command")
    kills_per_command, rng = parser.parse_args().kills, random.Random(0)
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        Path("now").mkdir()
        with chdir("now"):
            prepare_inputs()
        rows = (run_kill_trials(command, kills_per_command, rng) for command in COMMANDS)
        print_table(["Command", "Same result when run again"], rows)


if __name__ == "__main__":
    main()
