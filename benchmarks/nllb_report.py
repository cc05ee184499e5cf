"""The scoring and the Markdown tables of `nllb.py`."""

import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from harness import Cost, print_table
from nllb_data import (
    FAMILY_BY_TARGET,
    NLLB_LANGUAGES,
    PAPER_TASKS,
    SCENARIO_BY_TASK,
    TaskData,
    TextByRef,
    align_hypotheses,
    normalise_text,
)
from sacrebleu.metrics import BLEU, CHRF

from verseweave.score.metrics import (
    BootstrapEstimate,
    compute_corpus_score,
    compute_verse_statistics,
)

METRICS = {"BLEU": BLEU(lowercase=True, force=True), "chrF3": CHRF(beta=3)}
_TASKS = [*SCENARIO_BY_TASK, "random"]


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """One system's result on one comparison."""

    statistics: dict[str, list[list[float]]]
    """Each metric's sufficient statistics [verse, count]."""
    length_ratio: float
    oov_recall: float
    """The percentage of the reference's words outside the seed that the hypothesis has."""
    empty_verse_count: int

    @classmethod
    def from_hypotheses(cls, task_data: TaskData, texts: TextByRef) -> "Evaluation":
        hypotheses = list(map(normalise_text, align_hypotheses(texts, task_data.references)))
        references = list(task_data.references.values())
        seed_words = count_words(normalise_text(" ".join(task_data.seed.values())))
        oov_counts = [
            Counter({word: count for word, count in counts.items() if word not in seed_words})
            for counts in map(count_words, references)
        ]
        match_count = sum(
            (counts & count_words(hypothesis)).total()
            for counts, hypothesis in zip(oov_counts, hypotheses, strict=True)
        )
        return cls(
            statistics={
                name: compute_verse_statistics(metric, hypotheses, references).tolist()
                for name, metric in METRICS.items()
            },
            length_ratio=sum(map(len, hypotheses)) / sum(map(len, references)),
            oov_recall=100 * match_count / sum(counts.total() for counts in oov_counts),
            empty_verse_count=hypotheses.count(""),
        )

    def compute_score(self, metric: str = "chrF3") -> float:
        return compute_corpus_score(METRICS[metric], np.sum(self.statistics[metric], 0))

    def format_scores(self) -> str:
        return " / ".join(f"{self.compute_score(metric):.1f}" for metric in METRICS)

    def bootstrap_score(self, metric: str) -> BootstrapEstimate:
        return BootstrapEstimate.from_statistics(
            partial(compute_corpus_score, METRICS[metric]), np.array(self.statistics[metric])
        )


@dataclass(frozen=True, kw_only=True)
class Result:
    """A finished comparison. `combined` is the combination of the draft with NLLB's output."""

    language: str
    task: str
    draft: Evaluation
    cost: Cost
    expected_chrf3: float | None
    nllb: Evaluation | None
    combined: Evaluation | None = None

    @classmethod
    def from_file(cls, path: Path) -> "Result":
        payload = json.loads(path.read_text())
        evaluations = {
            key: payload[key] and Evaluation(**payload[key])
            for key in ("draft", "nllb", "combined")
        }
        return cls(**payload | evaluations | {"cost": Cost(**payload["cost"])})

    def compute_lead(self) -> float:
        return self.draft.compute_score() - self.nllb.compute_score()

    def compute_combination_gain(self) -> float:
        best_score = max(self.draft.compute_score(), self.nllb.compute_score())
        return self.combined.compute_score() - best_score


def count_words(text: str) -> Counter[str]:
    """Count the lower-cased words of `text`, without leading and trailing punctuation."""
    punctuation = "".join(mark for mark in set(text) if unicodedata.category(mark)[0] == "P")
    return Counter(filter(None, (word.strip(punctuation) for word in text.lower().split())))


def load_results(directory: Path) -> list[Result]:
    language_ranks = {language: rank for rank, language in enumerate(FAMILY_BY_TARGET)}
    return sorted(
        map(Result.from_file, sorted(directory.glob("*/result.json"))),
        key=lambda result: (_TASKS.index(result.task), language_ranks.get(result.language, 0)),
    )


def format_differences(first: Evaluation, second: Evaluation) -> list[str]:
    """Return `first` minus `second` in each metric, with the p-value of the paired bootstrap."""
    cells = []
    for metric in METRICS:
        estimate, other = first.bootstrap_score(metric), second.bootstrap_score(metric)
        cells.append(f"{estimate.score - other.score:+.1f} ({estimate.compute_p_value(other):.3f})")
    return cells


def print_section(
    title: str, header: Sequence[str], results: Sequence[Result], build_cells: Callable
) -> None:
    if results:
        print(f"\n### {title}\n")
        print_table(
            ["Target", "Task", *header],
            ([result.language, result.task, *build_cells(result)] for result in results),
        )


def format_details(result: Result) -> list[str]:
    return [
        f"{result.draft.compute_score():.1f}",
        "" if result.expected_chrf3 is None else f"{result.expected_chrf3:.1f}",
        f"{result.draft.length_ratio:.2f}",
        f"{result.draft.oov_recall:.1f}",
        f"{result.nllb.oov_recall:.1f}" if result.nllb else "",
        str(result.draft.empty_verse_count),
        *(f"{value:,.0f}" for value in (result.cost.cpu, result.cost.wall, result.cost.megabytes)),
    ]


def format_summary_row(label: str, values: Sequence[float], full_count: int) -> list[str]:
    statistics = (fmean(values), min(values), max(values))
    return [label, f"{len(values)} of {full_count}", *(f"{value:.2f}" for value in statistics)]


def print_summary(results: Sequence[Result], baselines: dict[tuple[str, str], Result]) -> None:
    """Print the mean and the range of each measure, over the comparisons that have finished."""
    paper = [result for result in results if result.task in PAPER_TASKS]
    minority = [result for result in paper if result.language not in NLLB_LANGUAGES]
    one_source = [
        result
        for result in results
        if result.task == "one-source" and result.language not in NLLB_LANGUAGES
    ]
    random_results = [result for result in results if result.task == "random"]
    combined = [result for result in paper if result.combined]
    estimated = [result for result in paper if result.expected_chrf3 is not None]

    def exclude_kqw(subset: Sequence[Result]) -> list[Result]:
        return [result for result in subset if result.language != "kqw"]

    def pair_baselines(subset: Sequence[Result]) -> list[tuple[Result, Result]]:
        return [
            (result, baselines[key])
            for result in subset
            if (key := (result.language, result.task)) in baselines
        ]

    def list_gains(subset: Sequence[Result], metric: str) -> list[float]:
        return [
            result.draft.compute_score(metric) - baseline.draft.compute_score(metric)
            for result, baseline in pair_baselines(subset)
        ]

    def list_leads(subset: Sequence[Result]) -> list[float]:
        return [result.compute_lead() for result in subset]

    def list_scores(subset: Sequence[Result], metric: str) -> list[float]:
        return [result.draft.compute_score(metric) for result in subset]

    known = [result for result in paper if result.language in NLLB_LANGUAGES]
    large_seed_pairs = pair_baselines([result for result in paper if result.task != "gospel"])
    errors = [abs(result.expected_chrf3 - result.draft.compute_score()) for result in estimated]
    measures = [
        ("chrF3 lead over NLLB, in languages new to it", list_leads(minority), 14),
        ("The same, without kqw", list_leads(exclude_kqw(minority)), 12),
        ("chrF3 lead over NLLB, in mal and pan", list_leads(known), 4),
        ("chrF3 lead from one source, in languages new to NLLB", list_leads(one_source), 6),
        *((f"{name} without kqw", list_scores(exclude_kqw(paper), name), 16) for name in METRICS),
        ("Length ratio", [result.draft.length_ratio for result in paper], 18),
        ("OOV recall, %", [result.draft.oov_recall for result in paper], 18),
        ("NLLB's OOV recall, %", [result.nllb.oov_recall for result in paper], 18),
        ("Absolute error of the expected chrF3", errors, 18),
        (
            "chrF3 of the combination, over its better input",
            [result.compute_combination_gain() for result in combined],
            18,
        ),
        ("chrF3 of the random targets", list_scores(random_results, "chrF3"), 5),
        *(
            (f"{name} over the baseline, without kqw", list_gains(exclude_kqw(paper), name), 16)
            for name in METRICS
        ),
        ("chrF3 over the baseline, random targets", list_gains(random_results, "chrF3"), 5),
        (
            "The baseline's OOV recall, %",
            [baseline.draft.oov_recall for _, baseline in pair_baselines(paper)],
            18,
        ),
        (
            "CPU time relative to the baseline, large seeds",
            [result.cost.cpu / baseline.cost.cpu for result, baseline in large_seed_pairs],
            10,
        ),
    ]
    print("\n### Summary\n")
    print_table(
        ["Measure", "Comparisons", "Mean", "Minimum", "Maximum"],
        (format_summary_row(*measure) for measure in measures if measure[1]),
    )
    win_count = sum(lead > 0 for lead in list_leads(minority))
    print(f"\nAhead of NLLB in {win_count} of {len(minority)} comparisons in languages new to it.")


def print_report(directory: Path, baseline_directory: Path | None) -> None:
    results = load_results(directory)
    baselines = {
        (result.language, result.task): result
        for result in (load_results(baseline_directory) if baseline_directory else ())
    }
    differences = [f"{metric} difference (p)" for metric in METRICS]
    print_section(
        "Against NLLB, BLEU / chrF3",
        ["NLLB", "verseweave", *differences],
        [result for result in results if result.nllb],
        lambda result: [
            result.nllb.format_scores(),
            result.draft.format_scores(),
            *format_differences(result.draft, result.nllb),
        ],
    )
    print_section(
        "Estimates, length, vocabulary and cost",
        [
            *("chrF3", "Expected", "Length ratio", "OOV recall, %", "NLLB's", "Empty verses"),
            *("CPU seconds", "Wall seconds", "MB"),
        ],
        results,
        format_details,
    )
    print_section(
        "Combined with NLLB, BLEU / chrF3",
        ["NLLB", "verseweave", "Combined", "chrF3 over the better input", "Length ratio"],
        [result for result in results if result.combined],
        lambda result: [
            *(system.format_scores() for system in (result.nllb, result.draft, result.combined)),
            f"{result.compute_combination_gain():+.1f}",
            f"{result.combined.length_ratio:.2f}",
        ],
    )

    def compare_with_baseline(result: Result) -> list[str]:
        pair = baselines[result.language, result.task], result
        return [
            *(member.draft.format_scores() for member in pair),
            *format_differences(result.draft, pair[0].draft),
            ", ".join(f"{member.draft.oov_recall:.1f}" for member in pair),
            *(
                ", ".join(f"{getattr(member.cost, name):.0f}" for member in pair)
                for name in ("cpu", "wall", "megabytes")
            ),
        ]

    print_section(
        "Against the baseline, which is first in each pair",
        [
            *("Baseline", "verseweave", *differences),
            *("OOV recall, %", "CPU seconds", "Wall seconds", "MB"),
        ],
        [result for result in results if (result.language, result.task) in baselines],
        compare_with_baseline,
    )
    print_summary(results, baselines)
