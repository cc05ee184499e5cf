"""The seed's whole vocabulary, indexed for words that a verse's candidates lack."""

from bisect import bisect_left
from collections import Counter, defaultdict

import numpy as np

from verseweave.draft.model.seed_model import SeedModel
from verseweave.literals.masking import MASK_PATTERN

_MAX_ENDING_LENGTH = 7
_CONTEXT_LENGTHS = 5, 4, 3
"""The numbers of final letters from which an ending is guessed, in order of preference."""


class SeedVocabulary:
    """Words in sorted order, so that those with a common prefix are a slice.

    Attributes:
        words: The normalised tokens, without literals.
        word_ids: [word]: the id in the seed.
        vectors: [word, dimension]: see `WordShapes.vectors`.
    """

    def __init__(self, seed_model: SeedModel) -> None:
        target = seed_model.target
        self.words = sorted(word for word in target.words if word and not has_literal(word))
        self.word_ids = np.array([target.word_ids[word] for word in self.words], np.int64)
        self.vectors = seed_model.word_shapes.describe_words(self.words).vectors
        endings: dict[str, Counter[str]] = defaultdict(Counter)
        for word in self.words:
            for index in range(max(len(word) - _MAX_ENDING_LENGTH, 1), len(word) + 1):
                for length in _CONTEXT_LENGTHS:
                    if length <= index:
                        endings[word[index - length : index]][word[index:]] += 1
        self._endings = {
            context: max(counts, key=counts.__getitem__) for context, counts in endings.items()
        }

    def find_words(self, prefix: str) -> slice:
        """Return the indices of the words that start with `prefix`."""
        return slice(
            bisect_left(self.words, prefix), bisect_left(self.words, prefix + "\U0010ffff")
        )

    def guess_ending(self, prefix: str) -> str:
        """Return the commonest ending after the last letters of `prefix`, which may be ""."""
        contexts = (prefix[-length:] for length in _CONTEXT_LENGTHS)
        return next(
            (self._endings[context] for context in contexts if context in self._endings), ""
        )


def has_literal(token: str) -> bool:
    """Tell whether `token` has a digit or a mask, which must not be copied to another verse."""
    return any(map(str.isdecimal, token)) or MASK_PATTERN.search(token) is not None
