"""Ranks attested words as alternatives for one word of a draft."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np
import regex
from scipy import sparse

from verseweave.review.vocabulary import Vocabulary, fold_phrase, is_capitalised
from verseweave.text.tokenise import Tokeniser, fold_case

MAX_ALTERNATIVES = 5

FEATURE_WEIGHTS = {
    "is_proposed": 1.4,
    "source_association": 5.9,
    "nearby_source_association": 4.8,
    "shared_source_association": 0.5,
    "spelling_similarity": 2.2,
    "follows_previous_word": 0.9,
    "precedes_next_word": 0.6,
    "is_in_draft": -4.8,
}
"""The coefficients of a softmax regression, which `benchmarks/alternatives.py --fit` prints."""

_POSITION_SCALE = 0.15
"""A source word's weight falls to 1/e at this distance, as a fraction of the verse's length."""
_WORD = regex.compile(r"(?=.*\p{L})\P{N}+")
_split_source = Tokeniser().split_lowercase


class _CountMatrix:
    """`matrix` is [row, item], with 1 where a row has the item, and a last column of zeros."""

    def __init__(self, rows: Sequence[Iterable[str]], items: Iterable[str] | None = None) -> None:
        items = dict.fromkeys(chain.from_iterable(rows) if items is None else items)
        self._columns = {item: column for column, item in enumerate(items)}
        columns = [sorted({self._columns.get(item, -1) for item in row} - {-1}) for row in rows]
        offsets = np.cumsum([0, *map(len, columns)])
        self.matrix = sparse.csr_array(
            (np.ones(offsets[-1], np.float32), list(chain.from_iterable(columns)), offsets),
            shape=(len(rows), len(items) + 1),
        ).tocsc()

    def get_columns(self, items: Iterable[str]) -> list[int]:
        return [self._columns.get(item, len(self._columns)) for item in items]


class AlternativeRanker:
    """Ranks the words of `vocabulary` and `supplied_words`, except `rejected_words` and numbers.

    `source_texts` is [source][verse], parallel to `vocabulary.verses`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        source_texts: Sequence[Sequence[str]],
        supplied_words: Iterable[str],
        rejected_words: Collection[str],
    ) -> None:
        self._vocabulary = vocabulary
        self._spellings = vocabulary.spellings | {fold_case(word): word for word in supplied_words}
        excluded_words = set(map(fold_case, rejected_words))
        self.words = sorted(filter(_WORD.fullmatch, self._spellings.keys() - excluded_words))
        self._verse_words = _CountMatrix(vocabulary.words_by_verse, self.words)
        self._verse_counts = self._verse_words.matrix.sum(axis=0)
        self._word_bigrams = _CountMatrix(list(map(_list_letter_bigrams, self.words)))
        self._bigram_counts = self._word_bigrams.matrix.sum(axis=1)
        self._sources = [_CountMatrix(list(map(_split_source, texts))) for texts in source_texts]

    def rank_alternatives(
        self,
        text: str,
        start: int,
        word: str,
        proposals: Sequence[str],
        source_texts: Sequence[str],
    ) -> list[str]:
        """Return the best replacements for `word`, at offset `start` of `text`, in its case.

        `proposals` are the drafter's alternatives, and `source_texts` the verse in each source.
        """
        features = self.extract_features(text, start, word, proposals, source_texts)
        scores = features @ np.array(list(FEATURE_WEIGHTS.values()))
        indices = np.argsort(-scores, kind="stable")[: MAX_ALTERNATIVES + 1].tolist()
        alternatives = [
            self._spellings[self.words[index]]
            for index in indices
            if self.words[index] != fold_case(word)
        ]
        is_initial = any(
            token.start == start and token.is_initial
            for token in self._vocabulary.split_tokens(text)
        )
        if is_initial and is_capitalised(word):
            alternatives = list(map(self._vocabulary.capitalise_word, alternatives))
        return alternatives[:MAX_ALTERNATIVES]

    def extract_features(
        self,
        text: str,
        start: int,
        word: str,
        proposals: Sequence[str],
        source_texts: Sequence[str],
    ) -> np.ndarray:
        """Return [candidate, feature], in the order of `self.words` and `FEATURE_WEIGHTS`."""
        tokens, word = self._vocabulary.split_tokens(text), fold_case(word)
        left_words = fold_phrase([token for token in tokens if token.end <= start])
        right_words = fold_phrase([token for token in tokens if token.start >= start + len(word)])
        previous_word, next_word = ("", *left_words)[-1], (*right_words, "")[0]
        pair_counts, bigrams = self._vocabulary.bigram_counts, _list_letter_bigrams(word)
        shared_bigrams = self._word_bigrams.matrix[:, self._word_bigrams.get_columns(bigrams)]
        relative_position = (start + len(word) / 2) / max(len(text), 1)
        return np.column_stack(
            [
                self._mask_words(map(fold_case, proposals)),
                *self._compute_associations(word, relative_position, source_texts),
                2 * shared_bigrams.sum(axis=1) / (len(bigrams) + self._bigram_counts),
                [(previous_word, candidate) in pair_counts for candidate in self.words],
                [(candidate, next_word) in pair_counts for candidate in self.words],
                self._mask_words(left_words + right_words),
            ]
        )

    def _mask_words(self, words: Iterable[str]) -> np.ndarray:
        return np.isin(np.arange(len(self.words)), self._verse_words.get_columns(words))

    def _compute_associations(
        self, word: str, relative_position: float, source_texts: Sequence[str]
    ) -> np.ndarray:
        """Return [3, candidate]: the best Dice coefficient with a source word, averaged by source.

        The source words are weighted equally, by their distance from `relative_position`, and by
        their own coefficient with `word`.
        """
        associations = np.zeros((3, len(self.words) + 1))
        for source, source_words in zip(
            self._sources, map(_split_source, source_texts), strict=True
        ):
            if not source_words:
                continue
            columns = source.matrix[:, source.get_columns(source_words)]
            shared_counts = (columns.T @ self._verse_words.matrix).toarray()
            dice = 2 * shared_counts / (columns.sum(axis=0)[:, None] + self._verse_counts + 1)
            positions = (np.arange(len(source_words)) + 0.5) / len(source_words)
            proximities = np.exp(-np.abs(positions - relative_position) / _POSITION_SCALE)
            word_dice = dice[:, self._verse_words.get_columns([word])]
            for index, weights in enumerate([1, proximities[:, None], word_dice]):
                associations[index] += np.sqrt((dice * weights).max(axis=0)) / len(self._sources)
        return associations[:, :-1]


def _list_letter_bigrams(word: str) -> list[str]:
    return list(dict.fromkeys(f" {word} "[index : index + 2] for index in range(len(word) + 1)))
