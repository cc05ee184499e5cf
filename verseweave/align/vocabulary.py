"""One side of a parallel text as integer arrays: word ids, stem ids and romanised letters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from verseweave.text.romanise import romanise
from verseweave.text.tokenise import fold_case

STEM_LENGTH = 4
MAX_ROMANISED_LENGTH = 24


@dataclass(frozen=True)
class EncodedSide:
    """The verses of one language. A word is a distinct lower-cased token."""

    words: list[str]
    tokens: np.ndarray
    """Each token's index in `words`, for all verses concatenated."""
    verse_starts: np.ndarray
    """The offset of each verse in `tokens`, followed by the total number of tokens."""
    stems: tuple[np.ndarray, np.ndarray]
    """Each word's prefix id and suffix id, because languages inflect at either end."""
    letters: np.ndarray
    """Each word's romanised letters as a row of ASCII codes, padded with zeros."""

    @classmethod
    def from_verses(cls, verses: Sequence[Sequence[str]]) -> "EncodedSide":
        """Encode tokenised `verses`."""
        surface_forms, surface_ids = encode_strings(chain.from_iterable(verses))
        verse_starts = np.cumsum([0, *map(len, verses)], dtype=np.int64)
        return cls.from_surface_ids(surface_forms, surface_ids, verse_starts)

    @classmethod
    def from_surface_ids(
        cls, surface_forms: Sequence[str], surface_ids: np.ndarray, verse_starts: np.ndarray
    ) -> "EncodedSide":
        """Encode tokens that are given as indices into `surface_forms`."""
        words, word_ids = encode_strings(map(fold_case, surface_forms))
        # Romanisation maps each character separately, so one table serves all words.
        table = {ord(character): romanise(character) for character in set("".join(words))}
        romanised_words = np.array(
            [word.translate(table) for word in words], f"S{MAX_ROMANISED_LENGTH}"
        )
        return cls(
            words=words,
            tokens=word_ids[surface_ids],
            verse_starts=verse_starts,
            stems=(
                encode_strings(word[:STEM_LENGTH] for word in words)[1],
                encode_strings(word[-STEM_LENGTH:] for word in words)[1],
            ),
            letters=romanised_words.view(np.uint8).reshape(-1, MAX_ROMANISED_LENGTH),
        )

    @property
    def frequencies(self) -> np.ndarray:
        """How often each word occurs."""
        return np.bincount(self.tokens).astype(np.float32)


def encode_strings(strings: Iterable[str]) -> tuple[list[str], np.ndarray]:
    """Return the distinct `strings` in order of appearance, and each one's index in that list."""
    strings = list(strings)
    index_by_string = {string: index for index, string in enumerate(dict.fromkeys(strings))}
    return list(index_by_string), np.fromiter(
        map(index_by_string.__getitem__, strings), np.int32, len(strings)
    )
