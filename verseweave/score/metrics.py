"""sacreBLEU's BLEU and chrF++, with bootstrap intervals and the paired test (Koehn 2004)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from verseweave.text.scripts import detect_script, is_unspaced

RESAMPLE_COUNT = 1000
_BOOTSTRAP_SEED = 12345
_RESAMPLE_BATCH_SIZE = 100


def _select_tokeniser(references: Sequence[str]) -> str:
    """Return the name of the BLEU tokeniser that fits the script of `references`."""
    if not is_unspaced(references):
        return "13a"
    return "zh" if detect_script(references) == "Hani" else "char"


def build_metrics(references: Sequence[str]) -> dict[str, Metric]:
    """Return each metric, cased and lower-cased, with a tokeniser that fits the script."""
    tokenize = _select_tokeniser(references)
    return {
        "bleu": BLEU(tokenize=tokenize, force=True),
        "bleu-lc": BLEU(tokenize=tokenize, force=True, lowercase=True),
        "chrf++": CHRF(word_order=2),
        "chrf++-lc": CHRF(word_order=2, lowercase=True),
    }


def build_sentence_metrics(references: Sequence[str]) -> tuple[Metric, Metric]:
    """Return cased chrF++, and cased BLEU over only the n-gram orders that a short verse has."""
    return CHRF(word_order=2), BLEU(tokenize=_select_tokeniser(references), effective_order=True)


def compute_text_distance(first_text: str, second_text: str) -> float:
    """Return 100 minus chrF++ with beta 1, which is symmetric in the two texts."""
    return 100 - CHRF(word_order=2, beta=1).sentence_score(first_text, [second_text]).score


def compute_verse_statistics(
    metric: Metric, hypotheses: Sequence[str], references: Sequence[str]
) -> np.ndarray:
    """Return sufficient statistics [verse, count]. Their sum over verses determines the score."""
    # sacreBLEU's own significance tests use these two private methods in the same way.
    return np.array(metric._extract_corpus_statistics(hypotheses, [references]), np.float64)


def compute_percentage(totals: np.ndarray) -> float:
    """Return `totals[0]` as a percentage of `totals[1]`, or 100 if that is 0."""
    return float(100 * totals[0] / totals[1]) if totals[1] else 100.0


def compute_corpus_score(metric: Metric, totals: np.ndarray) -> float:
    return float(metric._compute_score_from_stats(totals.tolist()).score)


@dataclass(frozen=True)
class BootstrapEstimate:
    """A corpus score, and its value on each bootstrap resample of the verses."""

    score: float
    resampled_scores: np.ndarray

    @classmethod
    def from_statistics(
        cls, score_function: Callable[[np.ndarray], float], statistics: np.ndarray
    ) -> "BootstrapEstimate":
        # The samples depend only on `verse_count`, so two runs' resamples are paired.
        rng, verse_count = np.random.default_rng(_BOOTSTRAP_SEED), len(statistics)
        resampled_scores = []
        for _ in range(RESAMPLE_COUNT // _RESAMPLE_BATCH_SIZE):
            samples = rng.integers(verse_count, size=(_RESAMPLE_BATCH_SIZE, verse_count))
            sample_counts = np.array(
                [np.bincount(sample, minlength=verse_count) for sample in samples], np.float64
            )
            resampled_scores += [score_function(totals) for totals in sample_counts @ statistics]
        return cls(score_function(statistics.sum(axis=0)), np.array(resampled_scores))

    @property
    def interval(self) -> tuple[float, float]:
        lower_bound, upper_bound = np.percentile(self.resampled_scores, [2.5, 97.5])
        return float(lower_bound), float(upper_bound)

    def compute_p_value(self, other: "BootstrapEstimate") -> float:
        """Return the two-sided p-value of the paired bootstrap test against `other`."""
        difference = self.score - other.score
        null_differences = np.abs(self.resampled_scores - other.resampled_scores - difference)
        return float(((null_differences >= abs(difference)).sum() + 1) / (RESAMPLE_COUNT + 1))
