"""Time two workers against one, on their own and under Dask on this machine."""

import math
import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path

from distributed import LocalCluster
from harness import CORPUS, create_parser, print_table, time_command

_WARM_UP_PASSAGES = ("--passages", "MRK 1")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="the best time counts")
    parsed_options = parser.parse_args()
    bibles = parsed_options.data / "bibles"
    jobs = {
        "ingest": ["ingest", bibles],
        "rank": ["rank", "usp-cc", "--seed", "LUK"],
        "rank --method famd": ["rank", "usp-cc", "--seed", "LUK", "--method", "famd"],
        "lexicon": ["lexicon", "build"],
        "draft": ["draft", "usp-cc", "--seed", "LUK", "--passages", "NT", "--fast"],
    }
    with tempfile.TemporaryDirectory() as directory:  # so that no figure includes compiling
        warm_up_paths = [
            bibles / f"{name}.tsv.gz" for name in ("usp-cc", "quc-ccsil", "eng-web", "cak-cc")
        ]
        for job in [
            ["ingest", *warm_up_paths],
            *list(jobs.values())[1:-1],
            [*jobs["draft"], *_WARM_UP_PASSAGES],
        ]:
            time_command(CORPUS, *job, "--catalog", directory)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        tempfile.TemporaryDirectory() as directory,
    ):
        worker_options = [
            ["--workers", "1"],
            ["--workers", "2"],
            ["--scheduler", cluster.scheduler_address],
        ]
        times = [[math.inf] * len(worker_options) for _ in jobs]
        catalog = Path(directory, "catalog")
        for _, (column, worker_option) in product(
            range(parsed_options.rounds), enumerate(worker_options)
        ):
            for row, job in zip(times, jobs.values(), strict=True):
                seconds = time_command(CORPUS, *job, *worker_option, "--catalog", catalog).wall
                print(*job[:1], *worker_option, f"{seconds:.1f}", file=sys.stderr, flush=True)
                row[column] = min(row[column], seconds)
            shutil.rmtree(catalog)
    rows = [
        [
            f"`{name}`",
            f"{serial_seconds:.1f}",
            *(
                f"{parallel_seconds:.1f} ({serial_seconds / parallel_seconds:.2f} times)"
                for parallel_seconds in parallel_times
            ),
        ]
        for name, (serial_seconds, *parallel_times) in zip(jobs, times, strict=True)
    ]
    print_table(["Command", "One worker, seconds", "Two workers", "Two Dask workers"], rows)


if __name__ == "__main__":
    main()
