"""Scoring one run of a study's table on each of the table's test sets."""

from dataclasses import dataclass

from verseweave.catalog.runs import load_run, read_run_spans
from verseweave.errors import InputError
from verseweave.pipelines.analysis import compute_vocabulary_overlap
from verseweave.schemas.relations import Kind
from verseweave.study.protocol import open_snapshot
from verseweave.study.results import METRIC_LABELS, SEED_WORDS, MetricResult, ResultRow
from verseweave.study.runs import RunExecutor, compute_digest, is_run_current
from verseweave.study.schema import DRAFTER, DirectionTest
from verseweave.study.spec import Cell, Table

_COMBINED = "combined"


@dataclass(frozen=True)
class TableScorer:
    executor: RunExecutor
    table: Table

    def score_cell(self, cell: Cell, run_name: str, baseline_name: str) -> list[ResultRow]:
        """Return the row of the run's combination and, with `per_source`, a row for each source.

        `baseline_name` is the run that the paired significance test compares it with.
        """
        options = self.table.options
        metrics_by_source: dict[str, list[MetricResult]] = {_COMBINED: []}
        _, passages_by_test = self.executor.split_verses(cell.run, self.table.test_passages)
        for label, test in (options.tests or {"": ""}).items():
            run_names = list(dict.fromkeys([baseline_name, run_name]))
            if isinstance(test, DirectionTest):
                run_names = [self._ensure_translation(name, test, cell) for name in run_names]
            scores = self.executor.corpus.score(
                run_names,
                passages=passages_by_test[label] if label and isinstance(test, str) else None,
                similarity=options.similarity,
            )
            for score in scores:
                is_combined = score.source == _COMBINED
                # The first score covers the whole test set. Scores for single books follow.
                if (
                    (is_combined or options.per_source)
                    and (score.run, score.passages) == (run_names[-1], scores[0].passages)
                    and score.metric in METRIC_LABELS
                ):
                    metrics_by_source.setdefault(score.source, []).append(
                        MetricResult(
                            test=label,
                            metric=score.metric,
                            score=score.score,
                            low=score.low,
                            high=score.high,
                            p_value=score.p_value if is_combined and len(run_names) > 1 else None,
                            verse_count=score.verses,
                        )
                    )
        statistics = self._compute_statistics(run_name)
        return [
            ResultRow(
                labels=cell.labels | ({"source": source} if options.per_source else {}),
                run_name=run_name,
                metrics=metrics,
                statistics=statistics,
            )
            for source, metrics in metrics_by_source.items()
        ]

    def _ensure_translation(self, run_name: str, test: DirectionTest, cell: Cell) -> str:
        """Translate `test` with the run's model, unless cached. Return the new run's name."""
        if cell.run.engine == DRAFTER:
            raise InputError("A test with a target or sources of its own needs a neural engine.")
        snapshot = open_snapshot(self.executor.corpus)
        attributes = snapshot.get_entry(Kind.RUN, run_name).attributes
        name = f"{run_name}-{compute_digest(test.to_json(), attributes)}"
        if not is_run_current(snapshot, name):
            self.executor.corpus.translate(run_name, run=name, **test.to_json())
        return name

    def _compute_statistics(self, run_name: str) -> dict[str, float]:
        snapshot, statistics = open_snapshot(self.executor.corpus), dict[str, float]()
        run = load_run(snapshot, run_name)
        if self.table.options.curve:
            statistics[SEED_WORDS] = sum(len(text.split()) for text in run.seed.texts)
        if self.table.options.overlap:
            test_verses = snapshot.read_verses(
                run.target, filter_spans=read_run_spans(snapshot, run_name)[1]
            )
            overlap = compute_vocabulary_overlap(run.target, run.seed, test_verses)
            statistics |= {
                "shared words": overlap.shared_words,
                "test covered, %": round(overlap.covered, 1),
            }
        return statistics
