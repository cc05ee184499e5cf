"""The metric values of a study's table, and their Markdown, LaTeX and CSV forms."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from verseweave.schemas.records import Direction

METRIC_LABELS = {"bleu-lc": "BLEU", "chrf++-lc": "chrF++", "similarity": "Similarity"}
SEED_WORDS = "seed words"
_METRIC_COLUMNS = ("test", "metric", "score", "low", "high", "p_value", "verses")
_LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
}


class TextTable(NamedTuple):
    columns: list[str]
    rows: list[list[str]]


@dataclass(frozen=True, kw_only=True)
class MetricResult:
    """One metric on one test set. `low` and `high` bound its 95% confidence interval."""

    test: str
    metric: str
    score: float
    low: float
    high: float
    p_value: float | None
    verse_count: int

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Its keys are `_METRIC_COLUMNS`, in that order."""
        return {
            "test": self.test,
            "metric": self.metric,
            "score": self.score,
            "low": self.low,
            "high": self.high,
            "p_value": self.p_value,
            "verses": self.verse_count,
        }

    @classmethod
    def from_json(cls, payload: Mapping[str, Any]) -> Self:
        return cls(
            test=payload["test"],
            metric=payload["metric"],
            score=payload["score"],
            low=payload["low"],
            high=payload["high"],
            p_value=payload["p_value"],
            verse_count=payload["verses"],
        )


@dataclass(frozen=True, kw_only=True)
class ResultRow:
    """The results of one run, or of one source of it. A run that failed has no `metrics`."""

    labels: dict[str, str]
    run_name: str
    metrics: list[MetricResult]
    statistics: Mapping[str, float]
    """Corpus statistics by column name, such as `SEED_WORDS`."""

    @property
    def name(self) -> str:
        return ", ".join(self.labels.values()) or self.run_name

    def to_json(self) -> dict[str, Any]:
        """Return the form in `results.json`, where the cache key identifies the run."""
        return {
            "labels": self.labels,
            "figures": [metric.to_json() for metric in self.metrics],
            "facts": self.statistics,
        }

    @classmethod
    def from_json(cls, payload: Mapping[str, Any], run_name: str) -> Self:
        return cls(
            labels=payload["labels"],
            run_name=run_name,
            metrics=list(map(MetricResult.from_json, payload["figures"])),
            statistics=payload["facts"],
        )


CurvePoint = tuple[float, MetricResult]
"""The seed's word count, and the BLEU that it gave."""


def encode_direction(direction: Direction) -> dict[str, Any]:
    """Return the form in `results.json`, with the scores rounded to one decimal."""
    return {
        "source": direction.source,
        "target": direction.target,
        "way": direction.way,
        "bleu": round(direction.bleu, 1),
        "chrf": round(direction.chrf, 1),
    }


def decode_direction(payload: Mapping[str, Any]) -> Direction:
    return Direction(
        source=payload["source"],
        target=payload["target"],
        way=payload["way"],
        bleu=payload["bleu"],
        chrf=payload["chrf"],
    )


def build_wide_table(rows: Sequence[ResultRow]) -> TextTable:
    """Return the table for readers: a row for each run, and a column for each test and metric."""
    label_keys = list(dict.fromkeys(key for row in rows for key in row.labels))
    statistic_keys = list(dict.fromkeys(key for row in rows for key in row.statistics))
    metric_keys = list(
        dict.fromkeys((result.test, result.metric) for row in rows for result in row.metrics)
    )
    text_rows = []
    for row in rows:
        scores = {(result.test, result.metric): _format_metric(result) for result in row.metrics}
        text_rows.append(
            [row.labels.get(key, "") for key in label_keys]
            + [
                f"{row.statistics[key]:,g}" if key in row.statistics else ""
                for key in statistic_keys
            ]
            + [scores.get(key, "" if scores else "failed") for key in metric_keys]
        )
    return TextTable(
        [
            *label_keys,
            *statistic_keys,
            *[f"{test} {METRIC_LABELS[metric]}".strip() for test, metric in metric_keys],
        ],
        text_rows,
    )


def _format_metric(result: MetricResult) -> str:
    text = f"{result.score:.1f} ({result.low:.1f}–{result.high:.1f})"
    return text if result.p_value is None else f"{text} p={result.p_value:.3f}"


def build_long_table(rows: Sequence[ResultRow]) -> TextTable:
    """Return the table for programs: a row for each metric value."""
    keys = list(dict.fromkeys(key for row in rows for key in [*row.labels, *row.statistics]))
    value_rows = [
        [
            *({**row.labels, **row.statistics}.get(key, "") for key in keys),
            row.run_name,
            *result.to_json().values(),
        ]
        for row in rows
        for result in row.metrics
    ]
    return TextTable(
        [*keys, "run", *_METRIC_COLUMNS],
        [["" if value is None else str(value) for value in values] for values in value_rows],
    )


@dataclass(frozen=True, kw_only=True)
class CurveFit:
    """Two least-squares fits of BLEU to the seed's word count, each with its R².

    One is the power law `factor * words**exponent`. The other is linear in log10(words), with the
    slope `log_slope`.
    """

    factor: float
    exponent: float
    power_r2: float
    log_slope: float
    log_r2: float

    @classmethod
    def from_scores(cls, word_counts: Sequence[float], scores: Sequence[float]) -> Self | None:
        """Fit `scores`. Return None for under three distinct counts, or a score of 0 or less."""
        if len(set(word_counts)) < 3 or min(scores) <= 0:
            return None
        x, y = np.log10(word_counts), np.array(scores)
        (exponent, intercept), log_fit = np.polyfit(x, np.log10(y), 1), np.polyfit(x, y, 1)
        power_r2, log_r2 = (
            float(1 - np.mean((y - predictions) ** 2) / (y.var() + 1e-12))
            for predictions in (10 ** (intercept + exponent * x), np.polyval(log_fit, x))
        )
        return cls(
            factor=float(10**intercept),
            exponent=float(exponent),
            power_r2=power_r2,
            log_slope=float(log_fit[0]),
            log_r2=log_r2,
        )

    def __str__(self) -> str:
        return (
            f"BLEU = {self.factor:.3g} × words^{self.exponent:.3f} (R² {self.power_r2:.3f}), or "
            f"{self.log_slope:+.1f} for ten times the words (R² {self.log_r2:.3f})"
        )


def group_curves(rows: Sequence[ResultRow]) -> dict[str, list[CurvePoint]]:
    """Group the first BLEU of each row by all its labels except those that set the seed's size."""
    curves: dict[str, list[CurvePoint]] = {}
    for row in filter(lambda row: row.metrics, rows):
        name = ", ".join(
            value for key, value in row.labels.items() if key not in ("fraction", "seed")
        )
        curves.setdefault(name, []).append((row.statistics[SEED_WORDS], row.metrics[0]))
    return {name: sorted(points, key=lambda point: point[0]) for name, points in curves.items()}


def fit_curve(points: Sequence[CurvePoint]) -> CurveFit | None:
    return CurveFit.from_scores(
        [word_count for word_count, _ in points], [result.score for _, result in points]
    )


def write_markdown(path: Path, title: str, table: TextTable, notes: Sequence[str]) -> None:
    def format_row(cells: Sequence[str]) -> str:
        return "| " + " | ".join(map(_escape_markdown, cells)) + " |"

    lines = [
        f"# {_escape_markdown(title)}",
        "",
        format_row(table.columns),
        "| --- " * len(table.columns) + "|",
        *map(format_row, table.rows),
        *(f"\n{_escape_markdown(note)}" for note in notes),
    ]
    path.write_text("\n".join([*lines, ""]), "utf-8")


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\|<>*_`\[\]]", r"\\\g<0>", " ".join(text.split()))


def write_latex(path: Path, title: str, table: TextTable) -> None:
    """Write a `table` environment, which needs the LaTeX package booktabs."""

    def format_row(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(str.maketrans(_LATEX_ESCAPES)) for cell in cells)

    lines = [
        r"\begin{table}\centering",
        rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}\toprule",
        format_row(table.columns) + r" \\ \midrule",
        *(f"{{}}{format_row(row)}" + r" \\" for row in table.rows),
        r"\bottomrule\end{tabular}",
        rf"\caption{{{format_row([title])}}}\end{{table}}",
    ]
    path.write_text("\n".join([*lines, ""]), "utf-8")
