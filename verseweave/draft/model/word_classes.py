"""Word classes (factors), through which statistics generalise to rare and unseen words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from verseweave.draft.model.contexts import OUTER_LETTERS, PREVIOUS_STEM_LAST_LETTER, STEM, SUFFIX
from verseweave.draft.model.target import END, UNKNOWN, TargetSeed
from verseweave.draft.model.translation_index import TranslationIndex
from verseweave.text.tokenise import is_word

WORD_FACTOR, SUFFIX_FACTOR, PREFIX_FACTOR, CLUSTER_FACTOR = range(4)
FACTOR_SIZES = np.array([256, 128, 128, 40])
"""The number of values of each factor. 0 is the verse boundary, and 1 is any unlisted value."""

AFFIX_COUNT = int(FACTOR_SIZES[SUFFIX_FACTOR])

_OTHER_CLASS, _PUNCTUATION_CLASS = 1, 2
_MAX_AFFIX_LETTERS = 3
_MIN_AFFIX_WORDS = 4
_KMEANS_ITERATIONS = 8


@dataclass(frozen=True)
class WordClasses:
    """Maps a word to four factors: its id if it is frequent, its suffix, prefix and cluster.

    The clusters approximate parts of speech.
    """

    frequent_words: list[str]
    suffixes: list[str]
    prefixes: list[str]
    clusters: dict[str, int]

    @classmethod
    def from_seed(
        cls, target: TargetSeed, translation_indices: Sequence[TranslationIndex]
    ) -> "WordClasses":
        words = [word for word in target.words[2:] if is_word(word)]
        clusters = _cluster_words(_build_context_vectors(target, translation_indices), target)
        return cls(
            target.words[2 : FACTOR_SIZES[WORD_FACTOR]],
            [affix[::-1] for affix in _list_frequent_prefixes([word[::-1] for word in words])],
            _list_frequent_prefixes(words),
            dict(zip(target.words[2:], clusters[2:].tolist(), strict=True)),
        )

    @cached_property
    def _class_ids(self) -> list[dict[str, int]]:
        vocabularies = self.frequent_words, self.suffixes, self.prefixes
        return [
            {value: class_id for class_id, value in enumerate(values, 2)} for values in vocabularies
        ]

    @cached_property
    def _cluster_by_suffix(self) -> dict[int, int]:
        pairs = Counter(
            (self.get_affix_id(word, SUFFIX_FACTOR), cluster)
            for word, cluster in self.clusters.items()
        )
        return dict(pair for pair, _ in reversed(pairs.most_common()))

    def get_factors(self, word: str) -> tuple[int, int, int, int]:
        """Return the four factors of `word`, which need not be in the seed."""
        suffix_id, prefix_id = (
            self.get_affix_id(word, SUFFIX_FACTOR),
            self.get_affix_id(word, PREFIX_FACTOR),
        )
        cluster = self.clusters.get(word) or self._cluster_by_suffix.get(suffix_id, _OTHER_CLASS)
        return self._class_ids[WORD_FACTOR].get(word, _OTHER_CLASS), suffix_id, prefix_id, cluster

    def build_factor_table(self, target: TargetSeed) -> np.ndarray:
        """Return [word id, factor]."""
        return np.array(
            [(END,) * 4, (UNKNOWN,) * 4, *map(self.get_factors, target.words[2:])], np.int32
        )

    def get_affix_id(self, word: str, factor: int) -> int:
        """Return the id of the longest known affix of `word`, for the suffix or prefix `factor`."""
        affix_ids = self._class_ids[factor]
        for length in range(min(len(word) - 2, _MAX_AFFIX_LETTERS), 0, -1):
            if affix_id := affix_ids.get(
                word[-length:] if factor == SUFFIX_FACTOR else word[:length]
            ):
                return affix_id
        return _OTHER_CLASS


def _list_frequent_prefixes(words: Sequence[str]) -> list[str]:
    counts = Counter(
        word[:length]
        for word in words
        for length in range(1, min(len(word) - 1, _MAX_AFFIX_LETTERS + 1))
    )
    frequent_prefixes = counts.most_common(int(FACTOR_SIZES[SUFFIX_FACTOR]) - 2)
    return [affix for affix, count in frequent_prefixes if count >= _MIN_AFFIX_WORDS]


def _build_context_vectors(
    target: TargetSeed, translation_indices: Sequence[TranslationIndex]
) -> sparse.csr_array:
    """Return a unit vector for each word, from the affixes and neighbours of its source tokens.

    Even a word that occurs once has dozens of these features, but only two target neighbours.
    """
    blocks = []
    for translation_index in translation_indices:
        positions = np.flatnonzero(translation_index.aligned_word_ids > UNKNOWN)
        column_count = translation_index.context_count + 1
        for offset, context_types in (
            (0, [SUFFIX, OUTER_LETTERS, PREVIOUS_STEM_LAST_LETTER]),
            (-1, [STEM, SUFFIX]),
            (1, [STEM, SUFFIX]),
        ):
            context_ids = np.column_stack(
                [
                    translation_index.compute_seed_contexts(context_type)[positions + offset]
                    for context_type in context_types
                ]
            )
            counts = np.bincount(context_ids.ravel(), minlength=column_count)
            coordinates = (
                np.repeat(translation_index.aligned_word_ids[positions], context_ids.shape[1]),
                context_ids.ravel(),
            )
            ones = np.ones(context_ids.size, np.float32)
            block = sparse.csr_array((ones, coordinates), (len(target.words), column_count))
            blocks.append(block[:, np.flatnonzero(counts >= 8)])
    rows = sparse.hstack(blocks, format="csr")
    rows.data = np.sqrt(rows.data) * np.bincount(rows.indices)[rows.indices] ** -0.25
    return sparse.diags_array(1 / (np.sqrt(rows.power(2).sum(axis=1)) + 1e-6)) @ rows


def _cluster_words(vectors: sparse.csr_array, target: TargetSeed) -> np.ndarray:
    """Return each word's cluster by spherical k-means, initialised across the frequency range."""
    word_ids = np.flatnonzero(target.is_word[2:]) + 2
    cluster_count = min(int(FACTOR_SIZES[CLUSTER_FACTOR]) - 3, len(word_ids))
    initial_indices = (
        np.geomspace(1, len(word_ids) / 4 + 1, cluster_count).astype(int)
        - 1
        + np.arange(cluster_count)
    )
    vectors, weights = vectors[word_ids], np.sqrt(target.frequencies[word_ids])
    centroids = vectors[initial_indices % len(word_ids)].toarray()
    for _ in range(_KMEANS_ITERATIONS):
        assignments = (vectors @ centroids.T).argmax(1)
        membership_matrix = sparse.csr_array(
            (weights, (assignments, np.arange(len(word_ids)))), (cluster_count, len(word_ids))
        )
        centroids = (membership_matrix @ vectors).toarray()
        centroids /= np.linalg.norm(centroids, axis=1, keepdims=True) + 1e-6
    clusters = np.full(len(target.words), _PUNCTUATION_CLASS)
    clusters[word_ids] = assignments + 3
    return clusters
