"""Outcome counts by context, with interpolated back-off, for truecasing and detokenisation."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

Outcome = TypeVar("Outcome", bound=Hashable)

_BACKOFF_WEIGHT = 1.5
"""The weight of the more general context's distribution, as a number of observations."""


class BackoffCounts(Generic[Outcome]):
    """Counts outcomes by context. `contexts` is always ordered from general to specific."""

    def __init__(self) -> None:
        self._counts: defaultdict[Hashable, Counter[Outcome]] = defaultdict(Counter)
        self._prediction_cache: dict[Hashable, Outcome] = {}

    def add_observation(self, contexts: Sequence[Hashable], outcome: Outcome) -> None:
        """Count `outcome` once in each of `contexts`."""
        self._prediction_cache.clear()
        for context in enumerate(contexts):
            self._counts[context][outcome] += 1

    def predict_outcome(self, contexts: Sequence[Hashable], default: Outcome) -> Outcome:
        """Return the most probable outcome, or `default` if none of `contexts` was observed."""
        cache_key = default, *contexts
        if cache_key not in self._prediction_cache:
            self._prediction_cache[cache_key] = self._compute_most_probable(contexts, default)
        return self._prediction_cache[cache_key]

    def _compute_most_probable(self, contexts: Sequence[Hashable], default: Outcome) -> Outcome:
        probabilities = {default: 0.0}
        for context in enumerate(contexts):
            if counts := self._counts.get(context):
                total = counts.total() + _BACKOFF_WEIGHT
                probabilities = {
                    outcome: (counts[outcome] + _BACKOFF_WEIGHT * probabilities.get(outcome, 0.0))
                    / total
                    for outcome in (*probabilities, *counts)
                }
        return max(probabilities, key=probabilities.__getitem__)
