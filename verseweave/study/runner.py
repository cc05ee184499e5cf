"""`corpus study`: create the missing runs, continue after failures, and write the tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from verseweave.catalog.output import OutputPath
from verseweave.errors import CorpusError, InputError
from verseweave.schemas.records import Direction, StudyTable
from verseweave.schemas.relations import Kind
from verseweave.study import plots, results
from verseweave.study.cache import ResultCache
from verseweave.study.dependencies import select_required_steps
from verseweave.study.protocol import StudyCorpus, open_snapshot
from verseweave.study.results import ResultRow, TextTable
from verseweave.study.runs import (
    RunExecutor,
    check_run,
    compute_digest,
    compute_run_name,
    is_run_current,
)
from verseweave.study.schema import Step
from verseweave.study.spec import Cell, Table, read_spec, select_tables
from verseweave.study.steps import list_step_outputs, parse_pivot_run, run_step
from verseweave.workers import Cluster
from verseweave.writers.plots import check_plot_path

_CACHE_FILE = "results.json"
_OUTPUT_SUFFIXES = (".md", ".csv", ".tex", ".png", "-embeddings.png")
_LEGEND = "Lower-cased, with 95% intervals. p is the paired test against the target's first row."

Result = TypeVar("Result")


def run_study(
    corpus: StudyCorpus,
    path: Path,
    *,
    directory: OutputPath,
    table_names: Sequence[str],
    quick: bool,
    dry_run: bool,
) -> list[StudyTable]:
    """Run the tables `table_names` of the study file at `path`, or all if there are no names."""
    spec = read_spec(path, quick)
    tables = select_tables(spec, table_names)
    try:
        for run in [
            *filter(None, map(parse_pivot_run, spec.steps)),
            *(cell.run for table in tables for cell in table.cells),
        ]:
            check_run(run)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    runner = _StudyRunner(corpus, directory)
    if dry_run:
        return list(map(runner.list_runs, tables))
    output_names = [table.name + suffix for table in tables for suffix in _OUTPUT_SUFFIXES]
    for name in [_CACHE_FILE, *output_names]:
        (directory / name).check_writable()
    check_plot_path(directory.path / "plot.png")
    for step in select_required_steps(spec.steps, tables):
        runner.try_call(step.name, partial(runner.ensure_step, step))
    return list(map(runner.run_table, tables))


@dataclass(frozen=True, kw_only=True)
class _Report:
    """What is written for one table."""

    display_table: TextTable
    csv_table: TextTable
    notes: list[str]
    write_plot: Callable[[OutputPath], None] | None


class _StudyRunner:
    def __init__(self, corpus: StudyCorpus, directory: OutputPath) -> None:
        self._corpus, self._directory = corpus, directory
        self._executor = RunExecutor(corpus, directory)
        self._cache = ResultCache(corpus, directory / _CACHE_FILE)
        self._failures: list[str] = []

    def try_call(self, label: str, function: Callable[[], Result]) -> Result | None:
        """Return `function()`. If it raises `CorpusError`, record the failure and return None."""
        try:
            return function()
        except CorpusError as error:
            self._failures.append(f"{label}: {error}")
            self._corpus.progress.note(f"Failed, and going on. {self._failures[-1]}")
            return None

    def ensure_step(self, step: Step) -> None:
        """Run `step`, unless the catalog still has the files that it made last time."""

        def list_output_files() -> list[str | None]:
            return [entry.file for entry in list_step_outputs(open_snapshot(self._corpus), step)]

        if self._cache.get_value(key := compute_digest(step.to_json())) != list_output_files():
            self._corpus.progress.note(f"Preparing {step.name}.")
            run_step(self._executor, step)
            self._cache.set_value(key, list_output_files())

    def list_runs(self, table: Table) -> StudyTable:
        """Return the name and state of each cell's run, for `--dry-run`."""
        snapshot, rows = open_snapshot(self._corpus), []
        for cell in table.cells:
            name = compute_run_name(cell.run, table.test_passages)
            state = "finished" if is_run_current(snapshot, name) else "to do"
            rows.append([cell.label, cell.run.target, cell.run.engine, name, state])
        return StudyTable(
            table.name, table.title, ["cell", "target", "engine", "run", "state"], rows
        )

    def run_table(self, table: Table) -> StudyTable:
        """Create and score the runs of `table`, and write its files."""
        run_names = self._ensure_runs(table)
        report = (
            self._report_directions(table, run_names)
            if table.options.directions
            else self._report_scores(table, run_names)
        )
        paths: list[Path | None] = [*self._write_tables(table, report)]
        if report.write_plot:
            paths.append(
                self._ensure_plot(
                    self._directory / f"{table.name}.png",
                    [report.csv_table, table.title],
                    report.write_plot,
                )
            )
        if table.options.embeddings and (run_name := next(filter(None, run_names), None)):
            ensure_plot = partial(
                self._ensure_plot,
                self._directory / f"{table.name}-embeddings.png",
                [report.csv_table, run_name],
                partial(self._plot_embeddings, run_name),
            )
            paths.append(self.try_call(table.name, ensure_plot))
        failures, self._failures = self._failures, []
        return StudyTable(
            name=table.name,
            title=table.title,
            columns=report.display_table.columns,
            rows=report.display_table.rows,
            notes=report.notes,
            files=[str(path) for path in paths if path],
            failures=failures,
        )

    def _ensure_runs(self, table: Table) -> list[str | None]:
        """Create the missing runs. Return each cell's run name, or None if its run failed."""
        if isinstance(self._corpus.workers, Cluster):
            self._executor.draft_on_cluster([cell.run for cell in table.cells], table.test_passages)
        run_names: list[str | None] = []
        for number, cell in enumerate(table.cells, 1):
            if not is_run_current(
                open_snapshot(self._corpus), compute_run_name(cell.run, table.test_passages)
            ):
                self._corpus.progress.note(
                    f"{table.name}, {number} of {len(table.cells)}: {cell.label}"
                )
            ensure_run = partial(self._executor.ensure_run, cell.run, table.test_passages)
            run_names.append(self.try_call(f"{table.name}, {cell.label}", ensure_run))
        return run_names

    def _report_directions(self, table: Table, run_names: Sequence[str | None]) -> _Report:
        cell_directions = [
            (cell, self.try_call(table.name, partial(self._score_directions, table, name)) or [])
            for cell, name in zip(table.cells, run_names, strict=True)
            if name
        ]
        text_table = TextTable(
            ["cell", "from", "into", "way", "BLEU", "chrF++"],
            [
                [cell.label, row.source, row.target, row.way, str(row.bleu), str(row.chrf)]
                for cell, directions in cell_directions
                for row in directions
            ],
        )
        first_directions = cell_directions[0][1] if cell_directions else []
        return _Report(
            display_table=text_table,
            csv_table=text_table,
            notes=["Scores are lower-cased."],
            write_plot=partial(plots.plot_directions, first_directions, table.title)
            if first_directions
            else None,
        )

    def _score_directions(self, table: Table, run_name: str) -> list[Direction]:
        payloads = self._cache.get_or_compute(
            ["directions", table.options.to_json()],
            [run_name],
            lambda: [
                results.encode_direction(direction)
                for direction in self._corpus.directions(run_name, pivot=table.options.pivot)
            ],
        )
        return list(map(results.decode_direction, payloads))

    def _report_scores(self, table: Table, run_names: Sequence[str | None]) -> _Report:
        rows, notes, plot_rows = self._score_table(table, run_names), [_LEGEND], plots.plot_scores
        if table.options.curve:
            notes += [
                f"{name or 'Fit'}: {fit}."
                for name, points in results.group_curves(rows).items()
                if (fit := results.fit_curve(points))
            ]
            plot_rows = plots.plot_curves
        return _Report(
            display_table=results.build_wide_table(rows),
            csv_table=results.build_long_table(rows),
            notes=notes,
            write_plot=partial(plot_rows, rows, table.title)
            if any(row.metrics for row in rows)
            else None,
        )

    def _score_table(self, table: Table, run_names: Sequence[str | None]) -> list[ResultRow]:
        rows: list[ResultRow] = []
        baseline_names: dict[str, str] = {}
        for cell, run_name in zip(table.cells, run_names, strict=True):
            run, cell_rows = cell.run, None
            if run_name:
                # A paired test needs the same test verses, which these keys determine.
                test_set_key = compute_digest(
                    run.target, run.passages, run.split, run.sample, run.split and run.random_seed
                )
                cell_rows = self.try_call(
                    f"{table.name}, {cell.label}",
                    partial(
                        self._score_cell,
                        table,
                        cell,
                        run_name,
                        baseline_names.setdefault(test_set_key, run_name),
                    ),
                )
            rows += cell_rows or [
                ResultRow(labels=cell.labels, run_name=run_name or "", metrics=[], statistics={})
            ]
        return rows

    def _score_cell(
        self, table: Table, cell: Cell, run_name: str, baseline_name: str
    ) -> list[ResultRow]:
        def compute_payloads() -> list[dict[str, Any]]:
            # Imported here, since a study whose scores are all cached does not need it.
            from verseweave.study.scores import TableScorer

            rows = TableScorer(self._executor, table).score_cell(cell, run_name, baseline_name)
            return [row.to_json() for row in rows]

        editions = open_snapshot(self._corpus).entries[Kind.EDITION]
        reference_files = [
            editions[test.target].file
            for test in table.options.direction_tests
            if test.target in editions
        ]
        payloads = self._cache.get_or_compute(
            ["scores", table.options.to_json(), cell.labels, reference_files],
            [baseline_name, run_name],
            compute_payloads,
        )
        return [ResultRow.from_json(payload, run_name) for payload in payloads]

    def _plot_embeddings(self, run_name: str, output: OutputPath) -> None:
        self._corpus.plot_embeddings(run_name, output.path, force=output.force)

    def _ensure_plot(
        self, output: OutputPath, content: object, write_plot: Callable[[OutputPath], None]
    ) -> Path:
        """Call `write_plot`, unless `output` is an unmodified plot of the same `content`."""
        path, digest = output.path, compute_digest(content)
        if not output.is_unmodified_output() or self._cache.get_value(path.name) != digest:
            write_plot(output)
            self._cache.set_value(path.name, digest)
        return path

    def _write_tables(self, table: Table, report: _Report) -> list[Path]:
        from verseweave.text.spreadsheet import write_delimited

        display_table, csv_table = report.display_table, report.csv_table
        writers: dict[str, Callable[[Path], None]] = {
            "md": lambda path: results.write_markdown(
                path, table.title, display_table, report.notes
            ),
            "csv": lambda path: write_delimited(path, [csv_table.columns, *csv_table.rows], ","),
            "tex": lambda path: results.write_latex(path, table.title, display_table),
        }
        for suffix, write_table in writers.items():
            with (self._directory / f"{table.name}.{suffix}").write_file() as temporary_path:
                write_table(temporary_path)
        return [self._directory.path / f"{table.name}.{suffix}" for suffix in writers]
