"""Time each command, and its `Corpus` method, on eBible and the data directory's editions."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from harness import CORPUS, create_parser, print_table, time_command

_PASSAGE_OPTIONS = "--seed LUK --passages 'MRK 1'"
_QUERIES = [
    "select count(*) from verses where edition = 'usp-cc'",
    "select ref, edition, text from verses where ref = 'MRK 1:16'",
    "select count(*) from verses where text like '%Jesus%'",
    "select source_word, mode(target_word) from alignments group by all",
    "select count(*) from star_shard('usp-cc', ['quc-ccsil', 'cak-cc'])",
    "select count(*) from most_central(['first', 'second'])",
    "select form from lexicon where name = 'Peter'",
]
# Each command, and the equivalent Python call.
JOBS = {
    "editions": "editions()",
    "show 'MRK 1:16' --editions usp-cc": "show('MRK 1:16', 'usp-cc')",
    "show 'MRK 1:16'": "show('MRK 1:16')",
    "verify": "verify()",
    "rank usp-cc --seed LUK": "rank('usp-cc', seed='LUK')",
    "align quc-ccsil usp-cc --seed LUK": "align('quc-ccsil', 'usp-cc', seed='LUK')",
    "export --target usp-cc --seed LUK --test MRK": (
        "export(target='usp-cc', seed='LUK', test='MRK')"
    ),
    f"draft usp-cc {_PASSAGE_OPTIONS} --fast --top 3 --run first": (
        "draft('usp-cc', seed='LUK', passages='MRK 1', fast=True, top=3, run='first')"
    ),
    "redraft first --run second": "redraft('first', run='second')",
    "combine first second --run both": "combine('first,second', run='both')",
    "score first": "score('first')",
    "suggest usp-cc --seed LUK --passages MRK": "suggest('usp-cc', seed='LUK', passages='MRK')",
    "write first --out usfm": "write('first', 'usfm')",
    "report first --no-curve": "report('first', curve=False)",
    "ratings export first --out sheet.xlsx": "export_ratings('first', 'sheet.xlsx')",
    f"overlap usp-cc {_PASSAGE_OPTIONS}": "overlap('usp-cc', seed='LUK', passages='MRK 1')",
    "dictionary induce usp-cc spa-rv1909 --passages ACT": (
        "induce_dictionary('usp-cc', 'spa-rv1909', passages='ACT')"
    ),
    "audit usp-cc": "audit('usp-cc')",
    "lexicon build": "build_lexicon()",
    "lexicon list Peter --edition usp-cc": "list_lexicon('Peter', edition='usp-cc')",
    "lexicon set Peter usp-cc Pedro": "set_name('Peter', 'usp-cc', 'Pedro')",
    **{f'sql "{query}"': f"sql({query!r})" for query in _QUERIES},
    "log": "log()",
    "diff 1": "diff(1)",
    "remove second": "remove('second')",
    "revert 1": "revert(1)",
    "gc --keep 1": "gc(keep=1)",
}
# As in a notebook: one process, so only the first call that needs a library imports it.
_PYTHON_SCRIPT = """
import os, sys
from verseweave import Corpus
for call in sys.stdin:
    start_time = sum(os.times()[:4])
    eval(f"Corpus().{call}")
    print(sum(os.times()[:4]) - start_time, flush=True)
"""


def link_catalog(catalog: Path, directory: Path) -> None:
    """Copy `catalog` into `directory`. Its data files are immutable, so hard links suffice."""
    shutil.copytree(catalog / "data", directory / "catalog.corpus/data", copy_function=os.link)
    shutil.copy(catalog / "manifest.sqlite", directory / "catalog.corpus")


def time_jobs(catalog: Path, directory: Path, commands: list[str]) -> Iterator[list[str]]:
    """Alternate each command with its method, so that machine noise affects them equally."""
    for name in ("command", "python"):
        link_catalog(catalog, directory / name)
    with subprocess.Popen(
        [sys.executable, "-c", _PYTHON_SCRIPT],
        cwd=directory / "python",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as python_process:
        for command in commands:
            with chdir(directory / "command"):
                cost = time_command(CORPUS, *shlex.split(command))
            print(JOBS[command], file=python_process.stdin, flush=True)
            python_seconds = float(python_process.stdout.readline())
            yield [
                f"`{command}`",
                f"{cost.cpu:.1f}",
                f"{python_seconds:.1f}",
                f"{cost.megabytes:,.0f}",
            ]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("ebible", type=Path, help="a clone of davidbaines/ebible_data")
    parser.add_argument(
        "--catalog",
        type=Path,
        help="a catalog of both to copy, which is ingested first if it does not exist",
    )
    parser.add_argument(
        "--skip", action="append", default=[], help="skip the commands that contain this text"
    )
    options = parser.parse_args()
    commands = [command for command in JOBS if not any(text in command for text in options.skip)]
    # Hard links need the copies to be on the catalog's file system.
    parent = options.catalog and options.catalog.resolve().parent
    with tempfile.TemporaryDirectory(dir=parent) as directory:
        catalog = options.catalog or Path(directory, "ingested")
        if not catalog.exists():
            for path in (options.ebible, options.data / "bibles"):
                cost = time_command(CORPUS, "ingest", path, "--catalog", catalog)
                print(f"ingest {path}: {cost.cpu:.1f} CPU seconds, {cost.megabytes:,.0f} MB")
        print_table(
            ["Command", "CPU seconds", "From Python", "MB"],
            time_jobs(catalog, Path(directory), commands),
        )


if __name__ == "__main__":
    main()
