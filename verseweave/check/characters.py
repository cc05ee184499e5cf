"""A character language model of a vocabulary, which scores each form without its own counts."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

_ORDER = 4
_BACKOFF_WEIGHT = 3.0
_ALPHABET_SIZE = 1000


def compute_surprisals(forms: Sequence[str]) -> np.ndarray:
    """Return the leave-one-out surprisal of each of the distinct `forms`, in nats."""
    padded_forms = [f"{' ' * (_ORDER - 1)}{form} " for form in forms]
    ngrams = [
        form[start : start + _ORDER]
        for form in padded_forms
        for start in range(len(form) - _ORDER + 1)
    ]
    ngram_counts = Counter(ngrams)
    suffix_counts: Counter[str] = Counter()
    context_counts: Counter[str] = Counter()
    for ngram, count in ngram_counts.items():
        for start in range(_ORDER):
            suffix_counts[ngram[start:]] += count
            context_counts[ngram[start:-1]] += count

    def compute_surprisal(ngram: str) -> float:
        probability = 1 / _ALPHABET_SIZE
        for start in reversed(range(_ORDER)):
            probability = (suffix_counts[ngram[start:]] - 1 + _BACKOFF_WEIGHT * probability) / (
                context_counts[ngram[start:-1]] - 1 + _BACKOFF_WEIGHT
            )
        return -math.log(probability)

    surprisals = {ngram: compute_surprisal(ngram) for ngram in ngram_counts}
    form_ids = np.repeat(np.arange(len(forms)), [len(form) + 1 for form in forms])
    return np.bincount(form_ids, [surprisals[ngram] for ngram in ngrams])
