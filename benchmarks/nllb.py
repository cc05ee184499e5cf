"""Compare the drafter with fine-tuned NLLB-600M on the eBible paper's splits. See docs/nllb.md."""

import argparse
import fcntl
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from harness import CORPUS, time_command
from nllb_data import (
    PAPER_TASKS,
    Comparison,
    TaskData,
    TextByRef,
    draw_random_comparisons,
    list_paper_comparisons,
    read_paper_sources,
    read_source_name,
    read_vref_book,
)
from nllb_report import Evaluation, Result, print_report


@dataclass(frozen=True)
class CorpusClient:
    """Runs the `corpus` command under test on one catalog."""

    command: Sequence[str]
    catalog: Path

    def build_arguments(self, *arguments: str | Path) -> list[str | Path]:
        return [*self.command, *arguments, "--catalog", self.catalog]

    def run_command(self, *arguments: str | Path) -> str:
        process = subprocess.run(self.build_arguments(*arguments), capture_output=True, text=True)
        if process.returncode:
            raise SystemExit(f"{process.args} failed:\n{process.stderr}")
        return process.stdout


@contextmanager
def lock_file(path: Path, *, blocking: bool) -> Iterator[bool]:
    """Yield whether this process has acquired an exclusive lock on `path`."""
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
        except BlockingIOError:
            yield False
        else:
            yield True


def copy_catalog(source: Path, destination: Path) -> None:
    """Copy the manifest, and hard-link the data files, which are immutable."""
    shutil.rmtree(destination, ignore_errors=True)
    shutil.copytree(source / "data", destination / "data", copy_function=os.link)
    for path in source.glob("manifest.sqlite*"):
        shutil.copy(path, destination)


def write_verses(path: Path, verses: TextByRef) -> Path:
    path.write_text("".join(f"{ref}\t{text}\n" for ref, text in verses.items()), encoding="utf-8")
    return path


def evaluate_run(client: CorpusClient, run: str, task_data: TaskData, ebible: Path) -> Evaluation:
    """Export `run` in eBible's format, which has the references' numbering, and score it."""
    (path := client.catalog.parent / f"{run}.txt").unlink(missing_ok=True)
    client.run_command("write", run, "--format", "vref", "--out", path)
    return Evaluation.from_hypotheses(
        task_data, read_vref_book(ebible, path, task_data.passages[:3])
    )


def save_result(path: Path, result: Result) -> None:
    temporary_path = path.with_suffix(".tmp")
    temporary_path.write_text(json.dumps(asdict(result)))
    temporary_path.replace(path)


def prepare_catalog(options: argparse.Namespace, directory: Path) -> Path:
    """Return the catalog that each comparison copies: all editions, and the paper's sources."""
    with lock_file(directory / "catalog.lock", blocking=True):
        if not (catalog := directory / "catalog").exists():
            client = CorpusClient(options.command, directory / "partial_catalog")
            if options.catalog:
                copy_catalog(options.catalog, client.catalog)
            else:
                for path in (options.ebible, options.data / "bibles"):
                    client.run_command("ingest", path)
            paths = [
                write_verses(directory / f"{name}.tsv", verses)
                for name, verses in read_paper_sources(options.experiments).items()
            ]
            client.run_command("ingest", *paths, "--versification", "org", "--workers", "1")
            client.catalog.rename(catalog)
    return catalog


def list_seed_books(task_data: TaskData) -> str:
    return ",".join(dict.fromkeys(ref[:3] for ref in task_data.seed))


def draft_comparison(
    options: argparse.Namespace, client: CorpusClient, comparison: Comparison, task_data: TaskData
) -> Result:
    """Replace the target language's editions with the seed, and draft. No reference is ingested."""
    directory, target = client.catalog.parent, f"{comparison.language}-target"
    editions = json.loads(client.run_command("editions", "--json"))
    if names := [row["edition"] for row in editions if row["language"] == comparison.language]:
        client.run_command("remove", *names)
    target_path = write_verses(directory / f"{target}.tsv", task_data.seed)
    client.run_command(
        "ingest", target_path, "--language", comparison.language, "--versification", "org"
    )
    summary_path = directory / "draft.json"
    arguments = client.build_arguments(
        *("draft", target, "--seed", list_seed_books(task_data), "--passages", task_data.passages),
        *("--run", "draft", "--json"),
        *(["--sources", read_source_name(comparison)] if comparison.task == "one-source" else []),
        *(["--workers", options.workers] if options.workers else []),
        *(["--fast"] if options.fast else []),
    )
    cost = time_command(*arguments, stdout_path=summary_path)
    [summary] = json.loads(summary_path.read_text())
    return Result(
        language=comparison.language,
        task=comparison.task,
        draft=evaluate_run(client, "draft", task_data, options.ebible),
        cost=cost,
        expected_chrf3=summary.get("expected_chrf3", {}).get(task_data.passages[:3]),
        nllb=task_data.nllb_predictions
        and Evaluation.from_hypotheses(task_data, task_data.nllb_predictions),
    )


def combine_with_nllb(
    options: argparse.Namespace, client: CorpusClient, comparison: Comparison, task_data: TaskData
) -> Evaluation:
    """Import NLLB's predictions into a copy of the catalog, and combine them with the draft."""
    directory = client.catalog.parent
    copy_catalog(client.catalog, directory / "combination_catalog")
    client = replace(client, catalog=directory / "combination_catalog")
    workers = ["--workers", options.workers] if options.workers else []
    nllb_path = write_verses(directory / "nllb.tsv", task_data.nllb_predictions)
    client.run_command(
        *("hypotheses", "import", nllb_path, "--target", f"{comparison.language}-target"),
        *("--seed", list_seed_books(task_data), "--versification", "org", "--run", "nllb"),
    )
    client.run_command("combine", "draft", "nllb", "--run", "combined", *workers)
    return evaluate_run(client, "combined", task_data, options.ebible)


def run_comparison(options: argparse.Namespace, catalog: Path, comparison: Comparison) -> None:
    """Do the steps of `comparison` that have no stored result, unless another process has it."""
    directory = catalog.parent / comparison.name
    directory.mkdir(exist_ok=True)
    client = CorpusClient(options.command, directory / "catalog")
    result_path = directory / "result.json"
    with lock_file(directory / "lock", blocking=False) as is_acquired:
        if not is_acquired:
            return
        if result_path.exists():
            result = Result.from_file(result_path)
        else:
            copy_catalog(catalog, client.catalog)
            result = draft_comparison(options, client, comparison, comparison.load_data())
            save_result(result_path, result)
            print(
                f"{comparison.name}: {result.draft.format_scores()},"
                f" NLLB {result.nllb and result.nllb.format_scores()},"
                f" expected {result.expected_chrf3}, length {result.draft.length_ratio:.2f},"
                f" OOV recall {result.draft.oov_recall:.1f}%,"
                f" {result.draft.empty_verse_count} empty verses, {result.cost.cpu:.0f} CPU s,"
                f" {result.cost.wall:.0f} wall s, {result.cost.megabytes:.0f} MB",
                flush=True,
            )
        if (
            options.combine
            and comparison.task in PAPER_TASKS
            and (options.recombine or not result.combined)
        ):
            combined = combine_with_nllb(options, client, comparison, comparison.load_data())
            save_result(result_path, replace(result, combined=combined))
            print(f"{comparison.name} combined with NLLB: {combined.format_scores()}", flush=True)


def run_comparisons(options: argparse.Namespace) -> None:
    comparisons = list_paper_comparisons(options.experiments)
    comparisons += draw_random_comparisons(options.data, options.ebible, options.random_seed)
    selected_comparisons = []
    for pattern in options.only.split(","):
        matches = [comparison for comparison in comparisons if fnmatch(comparison.name, pattern)]
        if not matches:
            raise SystemExit(f"--only {pattern} matches no comparison, such as daa-gospel.")
        selected_comparisons += matches
    options.work_directory.mkdir(parents=True, exist_ok=True)
    # `python -m verseweave` would otherwise import the package from the current directory.
    os.chdir(options.work_directory)
    catalog, failed_names = prepare_catalog(options, options.work_directory), []
    for comparison in dict.fromkeys(selected_comparisons):
        try:
            run_comparison(options, catalog, comparison)
        except SystemExit as error:
            print(f"{comparison.name}: {error}", flush=True)
            failed_names.append(comparison.name)
    if failed_names:
        raise SystemExit(f"Failed: {', '.join(failed_names)}")


def resolve_path(text: str) -> Path:
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    run_parser = steps.add_parser("run", help="run the comparisons that have no stored result")
    for name, description in {
        "data": "the data directory described in docs/benchmarks.md",
        "ebible": "a checkout of davidbaines/ebible_data",
        "experiments": "a checkout of BibleNLP/ebible-experiments",
        "work_directory": "where results are stored; use one for each command and configuration",
        "--catalog": "a catalog of DATA and EBIBLE, on the work directory's file system",
    }.items():
        run_parser.add_argument(name, type=resolve_path, help=description)
    run_parser.add_argument("--only", default="*", help="patterns, such as '*-gospel,*-random'")
    run_parser.add_argument(
        "--command", type=shlex.split, default=[CORPUS], help="another `corpus` command"
    )
    run_parser.add_argument("--workers", help="passed to `draft` and `combine`")
    run_parser.add_argument("--fast", action="store_true", help="passed to `draft`")
    run_parser.add_argument("--no-combine", dest="combine", action="store_false")
    run_parser.add_argument("--recombine", action="store_true", help="replace stored combinations")
    run_parser.add_argument("--random-seed", type=int, default=0, help="draws the random targets")
    report_parser = steps.add_parser("report", help="print the stored results as Markdown tables")
    report_parser.add_argument("work_directory", type=Path)
    report_parser.add_argument("--baseline", type=Path, help="another work directory")
    options = parser.parse_args()
    if options.step == "run":
        run_comparisons(options)
    else:
        print_report(options.work_directory, options.baseline)


if __name__ == "__main__":
    main()
