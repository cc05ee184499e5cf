"""Finds the words with which an edition translates a term, given only the term's verses."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

import numpy as np

from verseweave.schemas.verses import Keys, Spans, Verses
from verseweave.text.tokenise import Tokeniser, is_word

MIN_RELIABLE_PRECISION = 0.3
"""The fraction of a word's verses that must be the term's, for the word to be its rendering."""

_MAX_STEMS = 5
_MIN_SCORE = 8.0
_MIN_COVERAGE = 0.2
_MIN_LIFT = 3.0
"""The least ratio of a word's frequency in the term's verses to its frequency in all verses."""
_GLOSS_FACTOR = 1.5
_MIN_ADJACENT_FRACTION = 0.7
_MIN_WORD_PRECISION = 0.1
"""The least precision of an inflection, and of each word of a phrase."""
_MIN_RELATIVE_PRECISION = 0.3
"""The least ratio of a word's precision to that of the commonest word with its stem."""
_MAX_SUFFIX_LENGTH = 4
_MIN_STEM_LENGTH = 4
_PREFIX_LENGTHS = (None, 6, 5, 4)
"""Words are grouped by their prefixes of each of these lengths. None is the whole word."""
_MIN_UNCOVERED_FRACTION = 0.5
"""A synonym has this fraction of its occurrences in verses that lack the earlier words. A
collocate, such as "dead" with "raise", has fewer."""


class WordIndex:
    """The lower-case words of each of `verses`."""

    def __init__(self, verses: Verses) -> None:
        self.verses, tokeniser = verses, Tokeniser.from_texts(verses.texts)
        word_ids: dict[str, int] = {}
        self._sequences = [
            [
                word_ids.setdefault(token, len(word_ids))
                for token in tokeniser.split_lowercase(text)
                if is_word(token)
            ]
            for text in verses.texts
        ]
        self.words = list(word_ids)
        self._distinct_ids = [np.array(list(set(ids)), np.int64) for ids in self._sequences]
        self._verse_counts = np.bincount(
            np.concatenate([np.empty(0, np.int64), *self._distinct_ids])
        )
        stem_ids: dict[tuple[int | None, str], int] = {}
        self._stem_ids = np.array(
            [
                [stem_ids.setdefault((length, word[:length]), len(stem_ids)) for word in self.words]
                for length in _PREFIX_LENGTHS
            ],
            np.int64,
        )
        """[prefix length, word]"""
        self._stem_counts = np.bincount(
            self._stem_ids.ravel(), np.tile(self._verse_counts, len(_PREFIX_LENGTHS))
        )

    def find_rows(self, verse_keys: Keys) -> np.ndarray:
        """Return the indices of the verses that have any of `verse_keys`."""
        starts, stops = self.verses.find_overlap_bounds(Spans(verse_keys, verse_keys))
        return np.unique(starts[stops > starts])

    def list_associated_words(self, rows: np.ndarray) -> list[str]:
        """Return the words that are over-represented in the verses `rows`."""
        counts = Counter(
            word_id for row in rows.tolist() for word_id in self._distinct_ids[row].tolist()
        )
        return [
            self.words[word_id]
            for word_id, count in sorted(counts.items())
            if count * len(self.verses) >= _MIN_LIFT * len(rows) * self._verse_counts[word_id]
        ]

    def find_term_words(
        self,
        rows: np.ndarray,
        label: str,
        *,
        uses_gloss: bool = False,
        min_precision: float = 0,
        min_verse_count: int = 2,
    ) -> list[str]:
        """Return the words that translate the term of the verses `rows`, best first.

        Each step selects the stem that is most over-represented in the verses that earlier steps
        left uncovered, and adds its words. If `label` has several words, the first result may
        have two. With `uses_gloss`, the words of `label` are preferred and need only one verse.
        """
        if not len(rows):
            return []
        id_arrays = [self._distinct_ids[row] for row in rows.tolist()]
        word_ids, columns = np.unique(np.concatenate(id_arrays), return_inverse=True)
        entry_rows = np.repeat(np.arange(len(rows)), list(map(len, id_arrays)))
        words = [self.words[word_id] for word_id in word_ids.tolist()]
        word_counts = np.bincount(columns)
        precisions = word_counts / self._verse_counts[word_ids]
        is_associated = precisions * len(self.verses) / len(rows) >= _MIN_LIFT
        is_associated |= precisions > 1 - MIN_RELIABLE_PRECISION
        glosses = tuple(word for word in label.lower().split() if uses_gloss and len(word) > 2)
        is_gloss = np.array([word.startswith(glosses) for word in words], bool)
        stem_ids = self._stem_ids[:, word_ids]
        total_counts, term_counts = self._stem_counts[stem_ids], _sum_by_stem(stem_ids, word_counts)
        is_uncovered = np.ones(len(rows), bool)
        term_words: list[str] = []
        for _ in range(_MAX_STEMS):
            if not (uncovered_count := int(is_uncovered.sum())):
                break
            uncovered_counts = np.bincount(columns[is_uncovered[entry_rows]], minlength=len(words))
            counts = _sum_by_stem(stem_ids, uncovered_counts)
            lifts = counts / uncovered_count * len(self.verses) / total_counts
            scores = counts * np.log(np.maximum(lifts, 1))
            required_precision = MIN_RELIABLE_PRECISION if term_words else min_precision
            is_eligible = is_gloss | (
                (counts >= max(min_verse_count, _MIN_COVERAGE * uncovered_count))
                & (counts >= _MIN_UNCOVERED_FRACTION * term_counts)
                & (scores >= _MIN_SCORE)
                & (term_counts >= required_precision * total_counts)
            )
            scores *= is_eligible * is_associated * np.where(is_gloss, _GLOSS_FACTOR, 1)
            scores *= uncovered_counts > 0
            if not scores.any():
                break
            level, column = divmod(int(scores.argmax()), len(words))
            has_stem = stem_ids[level] == stem_ids[level, column]
            stem_columns: list[int] = sorted(
                np.flatnonzero(has_stem & is_associated).tolist(),
                key=lambda column: -uncovered_counts[column],
            )
            best_column, is_first_stem = stem_columns[0], not term_words
            for column in [*stem_columns, *_list_inflections(words, best_column, precisions)]:
                word_rows = entry_rows[columns == column]
                is_precise = precisions[column] >= _MIN_RELATIVE_PRECISION * precisions[best_column]
                is_needed = is_uncovered[word_rows].any() or precisions[column] == 1
                if is_precise and is_needed and words[column] not in term_words:
                    is_uncovered[word_rows] = False
                    term_words.append(words[column])
            if is_first_stem and " " in label:
                associated_ids = word_ids[is_associated & (precisions >= _MIN_WORD_PRECISION)]
                term_words[0] = self._extend_to_phrase(
                    rows, int(word_ids[best_column]), set(associated_ids.tolist())
                )
        return term_words

    def _extend_to_phrase(self, rows: np.ndarray, word_id: int, associated_ids: set[int]) -> str:
        """Return the word, with a neighbour from `associated_ids` if it nearly always has one."""
        sequences = [ids for row in rows.tolist() if word_id in (ids := self._sequences[row])]
        pair_counts = Counter(
            pair
            for ids in sequences
            for pair in sorted(set(pairwise(ids)))
            if word_id in pair and associated_ids.issuperset(pair)
        )
        for pair, count in pair_counts.most_common(1):
            if count >= max(2, _MIN_ADJACENT_FRACTION * len(sequences), len(rows) / 2):
                return " ".join(self.words[pair_id] for pair_id in pair)
        return self.words[word_id]


def _sum_by_stem(stem_ids: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    """Return, for each element of `stem_ids`, the total of `word_counts` over that stem's words."""
    return np.bincount(stem_ids.ravel(), np.tile(word_counts, len(stem_ids)))[stem_ids]


def find_common_prefix(words: Sequence[str]) -> str:
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*words, strict=False))
    return "".join(letters[0] for letters in columns)


def _list_inflections(words: list[str], column: int, precisions: np.ndarray) -> list[int]:
    """Return the indices of the words with the stem of `words[column]`, most similar first."""
    word = words[column]
    stem = word[: max(_MIN_STEM_LENGTH, len(word) - _MAX_SUFFIX_LENGTH)]
    columns = [
        index
        for index, other_word in enumerate(words)
        if other_word.startswith(stem)
        and len(other_word) <= len(word) + _MAX_SUFFIX_LENGTH
        and precisions[index] >= _MIN_WORD_PRECISION
    ]
    return sorted(columns, key=lambda index: -len(find_common_prefix([word, words[index]])))
