"""Synthetic pairs by word substitution on both sides (Kang and Kudrolli 2019, section 4.6)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verseweave.text.tokenise import JOINER, detokenise, fold_case

MAX_PAIRS_PER_VERSE = 20
# The language models' vocabulary begins with this many special tokens, and then words by frequency.
_SPECIAL_TOKEN_COUNT = 2


class _Substitution(NamedTuple):
    """`word` replaces a source token, and its translation replaces that token's translation."""

    source_position: int
    target_position: int
    word: str


@dataclass(frozen=True)
class SubstitutionVariant:
    """The paper's variants, named after the options of `corpus augment substitute`."""

    top: int = 3
    """The number of candidates that each language model proposes at each position."""
    ignore: int = 0
    """The number of most frequent words that are excluded as candidates."""
    filtering: bool = False
    """Allow only dictionary words that the seed lacks, and penalise a word for each use."""
    less_repeat: bool = False
    """Filter, and make one pair for each verse, with the best candidate at every position."""

    def to_json(self) -> dict[str, int | bool]:
        """Return the form that a synthetic set's attribute `variant` stores."""
        return {
            "top": self.top,
            "ignore": self.ignore,
            "filtering": self.filtering,
            "less_repeat": self.less_repeat,
        }


class WordSubstituter:
    def __init__(
        self,
        entries: Iterable[tuple[str, str]],
        vocabulary: Sequence[str],
        seed_words: set[str],
        variant: SubstitutionVariant,
    ) -> None:
        """`entries` are (gloss, headword) pairs, and `vocabulary` is the language models'."""
        self._translations: dict[str, list[str]] = defaultdict(list)
        for gloss, headword in entries:
            self._translations[fold_case(gloss)].append(headword)
        self._vocabulary, self._variant = vocabulary, variant
        self._word_ids = {word: word_id for word_id, word in enumerate(vocabulary)}
        self._use_counts = np.zeros(len(vocabulary))
        self._is_filtering = variant.filtering or variant.less_repeat
        self._candidate_mask = np.array(
            [word in self._translations and word not in seed_words for word in vocabulary]
            if self._is_filtering
            else list(map(bool, vocabulary))
        )
        self._candidate_mask[: variant.ignore + _SPECIAL_TOKEN_COUNT] = False

    def generate_pairs(
        self, source: Sequence[str], target: Sequence[str], probabilities: np.ndarray
    ) -> Iterator[tuple[str, str]]:
        """Yield detokenised synthetic pairs for the tokenised pair `source` and `target`.

        `probabilities` has the shape [language model direction, source position, word id].
        """
        candidate_lists = list(self._find_candidates(source, target, probabilities))
        if self._is_filtering:
            # Each pair replaces all positions: the first by their best candidates, and so on.
            substitution_sets = [
                [candidates[rank] for candidates in candidate_lists if rank < len(candidates)]
                for rank in range(1 if self._variant.less_repeat else 2 * self._variant.top)
            ]
        else:
            substitution_sets = [
                [candidate] for candidates in candidate_lists for candidate in candidates
            ]
        for substitutions in filter(None, substitution_sets[:MAX_PAIRS_PER_VERSE]):
            source_tokens, target_tokens = list(source), list(target)
            for source_position, target_position, word in substitutions:
                self._use_counts[self._word_ids[word]] += 1
                source_tokens[source_position] = _copy_token_form(word, source[source_position])
                target_tokens[target_position] = _copy_token_form(
                    self._translations[word][0], target[target_position]
                )
            yield detokenise(source_tokens), detokenise(target_tokens)

    def _find_candidates(
        self, source: Sequence[str], target: Sequence[str], probabilities: np.ndarray
    ) -> Iterator[list[_Substitution]]:
        """Yield the substitutions, best first, at each position that the dictionary can align."""
        target_words = list(map(_normalise_token, target))
        weights = self._candidate_mask / (1 + self._use_counts * self._is_filtering)
        for source_position, word in enumerate(map(_normalise_token, source)):
            translations = map(fold_case, self._translations.get(word, ()))
            if (
                translation := next((form for form in translations if form in target_words), None)
            ) is None:
                continue
            target_position = target_words.index(translation)
            # Each target word is aligned at most once.
            target_words[target_position] = ""
            best_scores: Counter[str] = Counter()
            for scores in probabilities[:, source_position] * weights:
                for word_id in np.argsort(-scores, kind="stable")[: self._variant.top].tolist():
                    candidate = self._vocabulary[word_id]
                    if (
                        scores[word_id] > 0
                        and candidate != word
                        and candidate in self._translations
                    ):
                        best_scores[candidate] = max(best_scores[candidate], scores[word_id])
            yield [
                _Substitution(source_position, target_position, candidate)
                for candidate, _ in best_scores.most_common()
            ]


def _normalise_token(token: str) -> str:
    return fold_case(token.removeprefix(JOINER))


def _copy_token_form(word: str, token: str) -> str:
    """Return `word` with the joiner and the initial capital of `token`."""
    text = token.removeprefix(JOINER)
    return token[: len(token) - len(text)] + (word.capitalize() if text.istitle() else word)
