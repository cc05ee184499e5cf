"""Morphological variants of seed words, from affix substitution rules induced from the seed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np
from scipy import sparse

from verseweave.draft.model.contexts import STEM, hash_word
from verseweave.draft.model.target import UNKNOWN, TargetSeed
from verseweave.draft.model.translation_index import TranslationIndex
from verseweave.draft.model.word_classes import PREFIX_FACTOR, SUFFIX_FACTOR, WordClasses

MAX_VARIANTS = 32
_MAX_AFFIX_LETTERS = 5
_MAX_RULES_PER_AFFIX = 40
_MIN_PAIR_COUNT = 2
_MIN_PROBABILITY = 0.006
_MIN_SOURCE_FRACTION = 0.12
"""Two words are related forms if they translate a common stem in this fraction of the sources."""
_UNSEEN_TRIGRAM_PENALTY = 0.03
_MAX_SOURCES = 12


class Variants(NamedTuple):
    """The variants of one word, as parallel sequences."""

    forms: list[str]
    hashes: np.ndarray
    word_ids: np.ndarray
    """`UNKNOWN` for a form that the seed lacks."""
    probabilities: np.ndarray
    affix_changes: np.ndarray
    """Rows of the factor that differs, `SUFFIX_FACTOR` or `PREFIX_FACTOR`, and its new value."""


class _SuffixRules:
    """Suffix substitution rules. Prefix rules are the suffix rules of the reversed words."""

    def __init__(
        self, words: Sequence[str], pairs: Sequence[tuple[str, str]], min_stem_length: int
    ) -> None:
        self._min_stem_length = min_stem_length
        self._suffix_counts = Counter(
            word[index:] for word in words for index in self._list_split_points(word, 1)
        )
        self._suffix_counts[""] = len(words)
        self._rule_counts: Counter[tuple[str, str]] = Counter()
        self._contextual_rule_counts: Counter[tuple[str, str]] = Counter()
        self._related_pairs = set()
        self._trigram_counts = Counter(
            f"{word} "[index : index + 3] for word in words for index in range(len(word) - 1)
        )
        self._get_cached_rules = cache(self._score_rules)
        for word, related_word in pairs:
            index = sum(1 for _ in takewhile(bool, map(eq, word, related_word)))
            if index >= min_stem_length and max(len(word), len(related_word)) - index <= min(
                _MAX_AFFIX_LETTERS, index + 1
            ):
                self._related_pairs.add((word, related_word))
                self._rule_counts[word[index:], related_word[index:]] += 1
                self._contextual_rule_counts[word[index - 1 :], related_word[index:]] += 1
        self._rules: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for (old_suffix, new_suffix), count in self._rule_counts.most_common():
            if count >= _MIN_PAIR_COUNT and len(self._rules[old_suffix]) < _MAX_RULES_PER_AFFIX:
                self._rules[old_suffix].append((new_suffix, count))

    def _list_split_points(self, word: str, extra_letters: int = 0) -> range:
        return range(
            max(self._min_stem_length, len(word) - _MAX_AFFIX_LETTERS) - extra_letters,
            len(word) + 1,
        )

    def generate_forms(self, word: str) -> Iterator[tuple[float, str]]:
        """Yield the rule probability and the resulting form, for each rule that applies to
        `word`."""
        for index in self._list_split_points(word):
            stem = word[:index]
            for new_suffix, leave_one_out_probability, probability in self._get_cached_rules(
                stem[-2:], word[index:]
            ):
                form = stem + new_suffix
                yield (
                    leave_one_out_probability
                    if (word, form) in self._related_pairs
                    else probability,
                    form,
                )

    def _score_rules(self, stem_end: str, old_suffix: str) -> list[tuple[str, float, float]]:
        """Return each new suffix, its leave-one-out probability, and its plain probability.

        The first is for a word pair that is in the seed. Counting a pair as evidence for itself
        would make training verses easier than new ones.
        """
        rules, extended_suffix = [], stem_end[-1] + old_suffix
        for new_suffix, count in self._rules.get(old_suffix, ()):
            junction = f"{stem_end}{new_suffix} "
            min_trigram_count = min(
                self._trigram_counts.get(junction[index : index + 3], 0)
                for index in range(len(junction) - 2)
            )
            contextual_count, probabilities = (
                self._contextual_rule_counts.get((extended_suffix, new_suffix), 0),
                [],
            )
            for excluded_count in (1, 0):
                prior = (
                    (count - excluded_count)
                    / (self._suffix_counts[old_suffix] + 3)
                    * (count - excluded_count >= _MIN_PAIR_COUNT)
                )
                probability = (contextual_count - excluded_count + 8 * prior) / (
                    self._suffix_counts[extended_suffix] + 8
                )
                probabilities.append(
                    probability
                    * (1 if min_trigram_count > excluded_count else _UNSEEN_TRIGRAM_PENALTY)
                )
            if probabilities[1] >= _MIN_PROBABILITY:
                rules.append((new_suffix, probabilities[0], probabilities[1]))
        return rules


class Morphology:
    """`get_word_variants(word)` returns the most probable variants of a word, and caches them."""

    def __init__(
        self,
        target: TargetSeed,
        translation_indices: Sequence[TranslationIndex],
        word_classes: WordClasses,
    ) -> None:
        self._target, self._word_classes = target, word_classes
        words = [
            word for index, word in enumerate(target.words) if index > 1 and target.is_word[index]
        ]
        pairs = [
            (target.words[word_id], target.words[variant_id])
            for word_id, variant_id in _find_related_pairs(
                target, translation_indices[:_MAX_SOURCES]
            )
        ]
        # Allow shorter stems where words are short, as in a syllabic script.
        min_stem_length = 3 if sum(map(len, words)) > 6 * len(words) else 2
        self._suffix_rules = _SuffixRules(words, pairs, min_stem_length)
        self._prefix_rules = _SuffixRules(
            [word[::-1] for word in words],
            [(word[::-1], variant[::-1]) for word, variant in pairs],
            min_stem_length + 1,
        )
        self.get_word_variants = cache(self._generate_variants)

    def get_variants(self, word_id: int) -> Variants:
        return self.get_word_variants(self._target.words[word_id])

    def _generate_variants(self, word: str) -> Variants:
        word_ids = self._target.word_ids
        candidates = [
            (probability, form, SUFFIX_FACTOR)
            for probability, form in self._suffix_rules.generate_forms(word)
        ]
        candidates += [
            (probability, form[::-1], PREFIX_FACTOR)
            for probability, form in self._prefix_rules.generate_forms(word[::-1])
        ]
        top_candidates = [
            (probability, form, (factor, self._word_classes.get_affix_id(form, factor)))
            for probability, form, factor in sorted(candidates, reverse=True)[:MAX_VARIANTS]
            if probability >= _MIN_PROBABILITY
        ]
        forms = [form for _, form, _ in top_candidates]
        return Variants(
            forms,
            np.array(list(map(hash_word, forms)), np.int64),
            np.array([word_ids.get(form, UNKNOWN) for form in forms], np.int32),
            np.array([probability for probability, _, _ in top_candidates], np.float32),
            np.array([change for _, _, change in top_candidates], np.int32).reshape(-1, 2),
        )


def _find_related_pairs(
    target: TargetSeed, translation_indices: Sequence[TranslationIndex]
) -> list[tuple[int, int]]:
    """Return the pairs of word ids that translate the same source stems, in both orders."""
    blocks = []
    for translation_index in translation_indices:
        positions = np.flatnonzero(
            (translation_index.aligned_word_ids > UNKNOWN)
            & target.is_word[translation_index.aligned_word_ids]
        )
        stems = translation_index.compute_seed_contexts(STEM)[positions]
        shape = len(target.words), translation_index.context_count
        block = sparse.csr_array(
            (np.ones(len(positions)), (translation_index.aligned_word_ids[positions], stems)), shape
        )
        word_ids = np.repeat(np.arange(shape[0]), np.diff(block.indptr))
        is_frequent_link = block.data >= 0.2 * target.frequencies[word_ids]
        block.data = 1.0 * (
            is_frequent_link & (block.data >= 0.02 * np.bincount(stems)[block.indices])
        )
        block.eliminate_zeros()
        blocks.append(block)
    rows = sparse.hstack(blocks, format="csr")
    shared_counts = (rows @ rows.T).tocoo()
    pair_mask = (shared_counts.data >= _MIN_SOURCE_FRACTION * len(translation_indices)) & (
        shared_counts.row != shared_counts.col
    )
    return sorted(
        zip(
            shared_counts.row[pair_mask].tolist(),
            shared_counts.col[pair_mask].tolist(),
            strict=True,
        )
    )
