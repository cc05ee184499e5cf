"""Time ingest, a complete shard and start-up, each beside its baseline."""

import compileall
import shlex
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from harness import CORPUS, Cost, create_parser, print_table, time_command

import verseweave

TARGET = "eng-web"
SOURCES = (
    "deu-elb1905,dan-1871,nld-svv,nob-1930,swe-1917,"
    "spa-rv1909,fra-darby,ita-diodati,por-blivre,ron-cornilescu"
)
SMALL_QUERY = "select count(*) from verses where edition = 'usp-cc'"


def build_comparison_row(job: str, baseline: str, runs: list[tuple[Cost, Cost]]) -> list[str]:
    seconds, baseline_seconds = (
        statistics.median(cost.wall for cost in costs) for costs in zip(*runs, strict=True)
    )
    peak_megabytes = max(cost.megabytes for cost, _ in runs)
    return [
        job,
        f"{seconds:.2f}",
        f"{peak_megabytes:.0f}",
        baseline,
        f"{baseline_seconds:.2f}",
        f"{baseline_seconds / seconds:.2f}",
    ]


def time_ingest(bibles_directory: Path, catalog: Path) -> tuple[Cost, Cost]:
    shutil.rmtree(catalog, ignore_errors=True)
    pipeline_command = f"zcat {shlex.quote(str(bibles_directory))}/*.gz | zstd -c"
    return (
        time_command(CORPUS, "ingest", bibles_directory, "--catalog", catalog),
        time_command("sh", "-c", pipeline_command),
    )


def time_complete_shard(
    bibles_directory: Path, catalog: Path, output_directory: Path
) -> tuple[Cost, Cost]:
    export_options = [
        "--config",
        "complete",
        "--target",
        TARGET,
        "--sources",
        SOURCES,
        "--valid",
        "0",
    ]
    export_cost = time_command(
        CORPUS, "export", *export_options, "--out", output_directory, "--catalog", catalog
    )
    shutil.rmtree(output_directory)
    files = [bibles_directory / f"{name}.tsv.gz" for name in [TARGET, *SOURCES.split(",")]]
    baseline_cost = time_command(
        sys.executable, Path(__file__).with_name("plain_shard.py"), output_directory, *files
    )
    shutil.rmtree(output_directory)
    return export_cost, baseline_cost


def time_startup(*command: str | Path) -> tuple[Cost, Cost]:
    import_cost = time_command(sys.executable, "-c", "import duckdb, pyarrow, sqlmodel")
    return time_command(CORPUS, *command), import_cost


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    # pip does this on installing, but not for an editable checkout.
    compileall.compile_dir(Path(verseweave.__file__).parent, quiet=1)
    bibles_directory, repeats = options.data / "bibles", range(options.repeats)
    startup_repeats, import_baseline = (
        range(5 * options.repeats),
        "`import duckdb, pyarrow, sqlmodel`",
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        catalog, output_directory = (
            Path(temporary_directory, "catalog"),
            Path(temporary_directory, "shards"),
        )
        rows = [
            build_comparison_row(
                "Ingest",
                "`zcat` into `zstd`",
                [time_ingest(bibles_directory, catalog) for _ in repeats],
            ),
            build_comparison_row(
                "Complete shard",
                "plain Python",
                [time_complete_shard(bibles_directory, catalog, output_directory) for _ in repeats],
            ),
            build_comparison_row(
                "`corpus --help`",
                import_baseline,
                [time_startup("--help") for _ in startup_repeats],
            ),
            build_comparison_row(
                "A small `corpus sql`",
                import_baseline,
                [time_startup("sql", SMALL_QUERY, "--catalog", catalog) for _ in startup_repeats],
            ),
        ]
    print_table(["Job", "Seconds", "MB", "Baseline", "Its seconds", "Times its speed"], rows)


if __name__ == "__main__":
    main()
