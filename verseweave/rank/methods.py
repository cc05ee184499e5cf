"""The methods that estimate, from the seed alone, how useful a source is for a target."""

from collections.abc import Callable, Sequence
from functools import partial

from verseweave.rank.affinity import build_affinity_scorer
from verseweave.rank.replacement import build_distortion_scorer, build_performance_scorer

Scorer = Callable[[Sequence[str]], float]
"""Scores one source's texts of the seed verses, "" where it lacks one. Higher is better."""

ScorerFactory = Callable[[Sequence[str]], Scorer]
"""Takes the target's seed texts. The scorer that it returns may be shared between threads."""

MAX_SAMPLE_VERSES = 1500
"""A larger seed is sampled evenly, so ranking costs the same for a gospel and for a Bible."""


def select_sample_indices(seed: Sequence[str], max_count: int = MAX_SAMPLE_VERSES) -> list[int]:
    """Return the indices of up to `max_count` evenly spaced non-empty texts of `seed`."""
    non_empty_indices = [index for index, text in enumerate(seed) if text.strip()]
    sample_size = min(len(non_empty_indices), max_count)
    return [
        non_empty_indices[step * len(non_empty_indices) // sample_size]
        for step in range(sample_size)
    ]


def _build_sampled_scorer(build_scorer: ScorerFactory, seed: Sequence[str]) -> Scorer:
    sample_indices = select_sample_indices(seed)
    if not sample_indices:
        return lambda source: 0.0
    scorer = build_scorer([seed[index] for index in sample_indices])
    return lambda source: scorer([source[index] for index in sample_indices])


METHODS: dict[str, ScorerFactory] = {
    "famd": partial(_build_sampled_scorer, build_distortion_scorer),
    "famp": partial(_build_sampled_scorer, build_performance_scorer),
    "affinity": partial(_build_sampled_scorer, build_affinity_scorer),
}

DEFAULT_METHOD = "affinity"
"""The method whose sources gave the best drafts: see docs/ranking.md."""
