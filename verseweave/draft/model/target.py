"""The target side of the seed, encoded as word ids and indexed by bigram."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verseweave.draft.model.orthography import get_nesting_delta
from verseweave.text.tokenise import is_word

END, UNKNOWN = 0, 1
"""The word ids of the verse boundary, and of any out-of-vocabulary word."""


@dataclass(frozen=True)
class TargetSeed:
    """Word ids are in descending order of frequency, after `END` and `UNKNOWN`."""

    words: list[str]
    word_ids: dict[str, int]
    tokens: np.ndarray
    """The word id at each position of the seed. An `END` comes first, and after every verse."""
    starts: np.ndarray
    """The position of each verse's first token, then the number of positions."""
    verse_indices: np.ndarray
    """The verse index of each position."""
    frequencies: np.ndarray
    successors: np.ndarray
    """Rows of (word id, verse index, position), grouped by the previous word and sorted by the
    one before it. The group of `UNKNOWN` has the successors of the words that occur once."""
    successor_offsets: np.ndarray
    """The offset of each word's group in `successors`."""
    is_word: np.ndarray
    nesting_deltas: np.ndarray

    @classmethod
    def from_tokens(cls, verses: Sequence[Sequence[str]]) -> "TargetSeed":
        """Encode and index the normalised tokens of the seed's verses."""
        counts = Counter(token for verse in verses for token in verse)
        words = ["", "", *(word for word, _ in counts.most_common())]
        word_ids = {word: word_id for word_id, word in enumerate(words)} | {"": END}
        tokens = np.array(
            [END, *(word_ids[token] for verse in verses for token in (*verse, ""))], np.int32
        )
        lengths = [len(verse) + 1 for verse in verses]
        frequencies = np.bincount(tokens[1:], minlength=len(words))
        verse_indices = np.repeat(np.arange(-1, len(verses), dtype=np.int32), [1, *lengths])
        successors, successor_offsets = _index_successors(tokens, verse_indices, frequencies)
        return cls(
            words=words,
            word_ids=word_ids,
            tokens=tokens,
            starts=np.cumsum([1, *lengths]),
            verse_indices=verse_indices,
            frequencies=frequencies,
            successors=successors,
            successor_offsets=successor_offsets,
            is_word=np.array([False, True, *map(is_word, words[2:])]),
            nesting_deltas=np.array([get_nesting_delta(word) for word in words]),
        )

    @property
    def verse_count(self) -> int:
        """The number of seed verses."""
        return len(self.starts) - 1

    @property
    def letter_counts(self) -> np.ndarray:
        """The number of characters in each verse, without spaces."""
        lengths = np.array([len(word.rstrip()) for word in self.words])[self.tokens]
        return np.diff(lengths.cumsum()[self.starts - 1])

    def get_verse_tokens(self, start: int, stop: int) -> np.ndarray:
        """Return the word ids of the verses in `range(start, stop)`, each followed by `END`."""
        return self.tokens[self.starts[start] : self.starts[stop]]


def _index_successors(
    tokens: np.ndarray, verse_indices: np.ndarray, frequencies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    hapax_successors = np.flatnonzero(frequencies[tokens[:-1]] == 1) + 1
    positions = np.append(np.arange(1, len(tokens)), hapax_successors)
    groups = np.append(tokens[:-1], np.full(len(hapax_successors), UNKNOWN))
    order = np.lexsort((tokens[positions - 2], groups))
    rows = np.column_stack([tokens[positions], verse_indices[positions], positions]).astype(
        np.int32
    )
    return rows[order], np.searchsorted(groups[order], np.arange(len(frequencies) + 1))
