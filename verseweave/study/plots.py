"""A study's plots: scores with confidence intervals, learning curves, and BLEU by direction."""

from collections.abc import Sequence

import numpy as np

from verseweave.catalog.output import OutputPath
from verseweave.schemas.records import Direction
from verseweave.study.results import (
    METRIC_LABELS,
    MetricResult,
    ResultRow,
    fit_curve,
    group_curves,
)
from verseweave.writers.plots import open_figure


def _compute_error_bars(results: Sequence[MetricResult]) -> np.ndarray:
    """Return the distances from each score to its lower and upper bound, with shape [2, result]."""
    return np.maximum(
        [
            [result.score - result.low for result in results],
            [result.high - result.score for result in results],
        ],
        0,
    )


def plot_scores(rows: Sequence[ResultRow], title: str, output: OutputPath) -> None:
    """Plot a axes for each metric, with a point for each row and test set."""
    metrics = list(dict.fromkeys(result.metric for row in rows for result in row.metrics))
    tests = list(dict.fromkeys(result.test for row in rows for result in row.metrics))
    size = 3.5 + 3 * len(metrics), 1.7 + len(rows) * (0.17 + 0.1 * len(tests))
    with open_figure(title, len(metrics), size, output, sharey=True) as axes_list:
        for axes, metric in zip(axes_list, metrics, strict=True):
            for test_index, test in enumerate(tests):
                results_by_y = {
                    row_index + 0.6 * (test_index - (len(tests) - 1) / 2) / len(tests): result
                    for row_index, row in enumerate(rows)
                    for result in row.metrics
                    if (result.metric, result.test) == (metric, test)
                }
                axes.errorbar(
                    [result.score for result in results_by_y.values()],
                    list(results_by_y),
                    xerr=_compute_error_bars(list(results_by_y.values())),
                    fmt="o",
                    capsize=2,
                    label=test,
                )
            axes.set_xlabel(f"{METRIC_LABELS[metric]}, with 95% intervals")
            axes.grid(alpha=0.25)
        axes_list[0].set_yticks(range(len(rows)), [row.name for row in rows])
        axes_list[0].set_ylim(len(rows) - 0.5, -0.5)
        if len(tests) > 1:
            handles, labels = axes_list[0].get_legend_handles_labels()
            axes_list[0].figure.legend(
                handles, labels, loc="outside lower center", ncols=len(tests), frameon=False
            )


def plot_curves(rows: Sequence[ResultRow], title: str, output: OutputPath) -> None:
    """Plot BLEU against the seed's word count, with the fitted power law of each curve."""
    with open_figure(title, 1, (7, 4.5), output) as (axes,):
        for name, points in group_curves(rows).items():
            word_counts, results = zip(*points, strict=True)
            error_bars = axes.errorbar(
                word_counts,
                [result.score for result in results],
                _compute_error_bars(results),
                fmt="o",
                capsize=2,
                label=name or "BLEU",
            )
            if fit := fit_curve(points):
                x = np.geomspace(min(word_counts), max(word_counts))
                axes.plot(
                    x,
                    fit.factor * x**fit.exponent,
                    "--",
                    color=error_bars.lines[0].get_color(),
                    label=f"{fit.factor:.3g} × words^{fit.exponent:.2f}",
                )
        axes.set(xscale="log", xlabel="Words in the seed", ylabel="BLEU, with 95% intervals")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter(lambda x, _: f"{x:,.0f}" if f"{x:.0f}"[0] in "25" else "")
        axes.tick_params(axis="x", which="both", labelsize=8)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)


def plot_directions(directions: Sequence[Direction], title: str, output: OutputPath) -> None:
    """Plot heat maps of BLEU by source and target: one for direct and one for pivot translation."""
    editions = list(dict.fromkeys(direction.source for direction in directions))
    groups = {
        name: group
        for name, uses_pivot in [("Straight (* is zero-shot)", False), ("Through the pivot", True)]
        if (group := [row for row in directions if (row.way == "pivot") == uses_pivot])
    }
    panel_size = 2.4 + 0.55 * len(editions)
    max_bleu = max(direction.bleu for direction in directions) + 1e-6
    with open_figure(
        f"{title}: BLEU", len(groups), (panel_size * len(groups) + 0.5, panel_size), output
    ) as axes_list:
        for axes, (name, group) in zip(axes_list, groups.items(), strict=True):
            scores = np.full((len(editions), len(editions)), np.nan)
            for direction in group:
                row, column = editions.index(direction.source), editions.index(direction.target)
                scores[row, column] = direction.bleu
                colour = "white" if direction.bleu > 0.6 * max_bleu else "black"
                text = f"{direction.bleu:.1f}" + "*" * (direction.way == "zero-shot")
                axes.text(column, row, text, ha="center", va="center", color=colour)
            axes.imshow(scores, cmap="Blues", vmin=0, vmax=max_bleu)
            axes.set_xticks(range(len(editions)), editions, rotation=30, ha="right")
            axes.set_yticks(range(len(editions)), editions)
            axes.set(title=name, xlabel="Into", ylabel="From")
