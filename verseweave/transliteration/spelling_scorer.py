"""Scores of whole spellings, under a character model that is trained on a target's names."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from verseweave.text.tokenise import fold_case
from verseweave.transliteration.alphabet import UNIT_ROW_WIDTH, Alphabet, encode_source_forms
from verseweave.transliteration.character_model import fit_character_model
from verseweave.transliteration.transducer import compute_viterbi_paths

NamedForms = Sequence[tuple[int, str]]
"""(name index, non-empty lower-case form) pairs."""

_MAX_EXAMPLES = 500
# The score of a form that is a translation of the name.
_MIN_LOG_ODDS = -12.0
# If no form of a name resembles the source's, as with Turkish Mısır for Egypt, the differences
# between their scores are mostly noise.
_WEIGHT_BY_BEST_LOG_ODDS = ((-6.0, 2.0), (0.3, 1.0))
_ENDING_PSEUDO_COUNT = 4.0


class SpellingScorer:
    """Scores spellings of `source_forms` in the alphabet of `target_forms`."""

    def __init__(self, source_forms: Sequence[str], target_forms: Sequence[str]) -> None:
        self._alphabet = Alphabet(target_forms, [])
        self._source_units, self._source_rows = encode_source_forms(source_forms)
        self._source_endings = [fold_case(form[-2:]) for form in source_forms]

    def score_forms(self, examples: NamedForms, queries: NamedForms) -> np.ndarray:
        """Train on `examples`, and return the score of each of `queries`, in nats."""
        if not queries:
            return np.zeros(0)
        letter_scores = self._score_letters(
            examples[:: len(examples) // _MAX_EXAMPLES + 1], queries
        )
        name_indices = np.array([name_index for name_index, _ in queries])
        best_scores = np.full(len(self._source_rows), _MIN_LOG_ODDS)
        np.maximum.at(best_scores, name_indices, letter_scores)
        weights = np.interp(best_scores[name_indices], *_WEIGHT_BY_BEST_LOG_ODDS)
        return weights * (letter_scores + self._score_endings(examples, queries))

    def _score_letters(self, examples: NamedForms, queries: NamedForms) -> np.ndarray:
        """Return the log-odds of each query's best edit path against the unigram model."""
        units = self._alphabet.units
        example_source_rows, query_source_rows = (
            self._source_rows[[name_index for name_index, _ in pairs]]
            for pairs in (examples, queries)
        )
        example_rows, query_rows = (
            self._alphabet.encode_forms([form for _, form in pairs])
            for pairs in (examples, queries)
        )
        unit_counts = np.bincount(query_rows.ravel(), minlength=len(units)) + 0.5
        unit_counts[0] = len(queries)
        unigram_probabilities = unit_counts / unit_counts.sum()
        model = fit_character_model(
            self._source_units, example_source_rows, units, example_rows, unigram_probabilities
        )
        log_odds = np.full(len(queries), _MIN_LOG_ODDS, np.float32)
        compute_viterbi_paths(
            source_rows=query_source_rows,
            target_rows=query_rows,
            edit_log_probabilities=np.log(model.edit_probabilities, dtype=np.float32),
            unigram_log_probabilities=np.log(unigram_probabilities, dtype=np.float32),
            edit_paths=np.empty((len(queries), 2 * UNIT_ROW_WIDTH, 3), np.int16),
            log_odds=log_odds,
            score_matrix=np.zeros((UNIT_ROW_WIDTH + 1, UNIT_ROW_WIDTH + 1), np.float32),
        )
        return log_odds.clip(_MIN_LOG_ODDS)

    def _score_endings(self, examples: NamedForms, queries: NamedForms) -> np.ndarray:
        """Return each query's log P(last unit | the source's last two letters).

        The example of the query's name is left out, so that it cannot confirm itself.
        """
        endings = self._source_endings
        unit_by_name = dict(self._list_last_units(examples))
        unit_counts = Counter(unit_by_name.values())
        ending_counts = Counter(endings[index] for index in unit_by_name)
        pair_counts = Counter((endings[index], unit) for index, unit in unit_by_name.items())
        unit_totals, ending_totals, pair_totals = np.array(
            [
                (
                    unit_counts.get(unit, 0) - (unit_by_name.get(index) == unit),
                    ending_counts.get(endings[index], 0) - (index in unit_by_name),
                    pair_counts.get((endings[index], unit), 0) - (unit_by_name.get(index) == unit),
                )
                for index, unit in self._list_last_units(queries)
            ]
        ).T
        priors = (unit_totals + 0.5) / (len(examples) + 10)
        return np.log(
            (pair_totals + _ENDING_PSEUDO_COUNT * priors) / (ending_totals + _ENDING_PSEUDO_COUNT)
        )

    def _list_last_units(self, forms: NamedForms) -> list[tuple[int, int]]:
        """Return the name index and the last unit id of each of `forms`."""
        unit_rows = self._alphabet.encode_forms([form[-1] for _, form in forms])
        last_units = unit_rows[np.arange(len(forms)), np.count_nonzero(unit_rows, axis=1) - 1]
        return [(index, unit) for (index, _), unit in zip(forms, last_units.tolist(), strict=True)]
