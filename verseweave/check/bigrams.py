"""How well two words fit side by side, without regard to case or punctuation."""

import numpy as np
from scipy import sparse

from verseweave.align.vocabulary import encode_strings
from verseweave.check.statistics import fit_logistic, get_elements
from verseweave.check.words import Words

_MAX_TRAINING_PAIRS = 12_000
_SMOOTHING = 0.3


class BigramModel:
    """A classifier of the text's adjacent words against random pairs, from leave-one-out counts.

    Attributes:
        left_forms, right_forms: [token], the neighbouring form id, or that of a verse boundary.
        left_scores, right_scores: [token], the log-likelihood ratio of the bigram on that side.
    """

    def __init__(self, words: Words, form_stems: np.ndarray) -> None:
        form_ids, boundary = words.form_ids, len(words.forms)
        is_first = np.diff(words.rows, prepend=-1) > 0
        is_last = np.roll(is_first, -1)
        self.left_forms = np.where(is_first, boundary, np.roll(form_ids, 1))
        self.right_forms = np.where(is_last, boundary, np.roll(form_ids, -1))
        left = np.r_[self.left_forms, form_ids[is_last]]
        right = np.r_[form_ids, self.right_forms[is_last]]
        is_evidence = words.is_evidence[np.r_[words.rows, words.rows[is_last]]]
        evidence = left[is_evidence], right[is_evidence]

        forms, stems = np.arange(boundary + 1), np.append(form_stems, form_stems.max() + 1)
        prefixes = encode_strings(form[:2] for form in (*words.forms, ""))[1]
        suffixes = encode_strings(form[-2:] for form in (*words.forms, ""))[1]
        self.tables = [
            _BigramCounts(left_classes, right_classes, *evidence)
            for left_classes, right_classes in (
                (forms, forms),
                (stems, stems),
                (suffixes, forms),
                (forms, suffixes),
                (forms, prefixes),
                (prefixes, forms),
                (suffixes, suffixes),
                (prefixes, prefixes),
            )
        ]
        rng = np.random.default_rng(0)
        sample, shuffled = rng.integers(len(evidence[0]), size=(2, _MAX_TRAINING_PAIRS))
        features = np.r_[
            self._compute_features(evidence[0][sample], evidence[1][sample], 1),
            self._compute_features(evidence[0][sample], evidence[1][shuffled], 0),
        ]
        self.weights = fit_logistic(features, np.repeat([1, 0], len(sample))).astype(np.float32)

        scores = self.score_pairs(left, right, is_evidence)
        self.left_scores = scores[: len(form_ids)]
        self.right_scores = np.roll(self.left_scores, -1)
        self.right_scores[is_last] = scores[len(form_ids) :]

    def score_pairs(
        self, left_forms: np.ndarray, right_forms: np.ndarray, hidden_counts: np.ndarray | int = 0
    ) -> np.ndarray:
        """Return log P(left, right) / (P(left) P(right)), without `hidden_counts` of each pair."""
        features = self._compute_features(left_forms, right_forms, hidden_counts)
        return (features @ self.weights[:-1] + self.weights[-1]).clip(-6, 6)

    def score_replacements(self, tokens: np.ndarray, form_ids: np.ndarray) -> np.ndarray:
        """Return how well each of `form_ids` fits between the neighbours of each of `tokens`."""
        return self.score_pairs(self.left_forms[tokens], form_ids) + self.score_pairs(
            form_ids, self.right_forms[tokens]
        )

    def _compute_features(
        self, left_forms: np.ndarray, right_forms: np.ndarray, hidden_counts: np.ndarray | int
    ) -> np.ndarray:
        columns = []
        for table in self.tables:
            counts, expected_counts = table.get_counts(left_forms, right_forms)
            counts = (counts - hidden_counts).clip(0)
            columns.append(np.log((counts + _SMOOTHING) / (expected_counts + _SMOOTHING)))
        return np.array(columns, np.float32).T


class _BigramCounts:
    """Counts of pairs of word classes, such as a suffix followed by a stem."""

    def __init__(
        self,
        left_classes: np.ndarray,
        right_classes: np.ndarray,
        left_forms: np.ndarray,
        right_forms: np.ndarray,
    ) -> None:
        self.left_classes, self.right_classes = left_classes, right_classes
        self.counts = sparse.csr_array(
            (
                np.ones(len(left_forms), np.float32),
                (left_classes[left_forms], right_classes[right_forms]),
            ),
            shape=(len(left_classes), len(right_classes)),
        )
        self.left_totals = (self.counts.sum(axis=1) - 1).clip(0)
        self.right_rates = (self.counts.sum(axis=0) - 1).clip(0) / len(left_forms)

    def get_counts(
        self, left_forms: np.ndarray, right_forms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each pair's count, and the count expected if its classes were independent."""
        left, right = self.left_classes[left_forms], self.right_classes[right_forms]
        expected_counts = self.left_totals[left] * self.right_rates[right]
        return get_elements(self.counts, left, right), expected_counts
