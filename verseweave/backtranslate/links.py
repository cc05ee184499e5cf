"""The word links of the training verses, indexed by source word.

The source is the team's edition, and the target is the language of the glosses.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from verseweave.align.aligner import WordAlignment, align_sides
from verseweave.align.vocabulary import EncodedSide, encode_strings
from verseweave.text.tokenise import Tokeniser, fold_case, is_word
from verseweave.workers import Workers

NO_INDEX = -1

_ENGLISH_NEGATION = re.compile(r"\b(?:([A-Za-z]+)n['’]t|([Cc]a)nnot)\b")
_ENGLISH_AUXILIARIES = {"ca": "can", "wo": "will", "sha": "shall"}


def expand_negations(text: str) -> str:
    """Rewrite English "didn't" as "did not", so that every negation aligns with one word."""

    def expand_match(match: re.Match[str]) -> str:
        auxiliary = match[1] or match[2]
        return f"{_ENGLISH_AUXILIARIES.get(auxiliary.lower(), auxiliary)} not"

    return _ENGLISH_NEGATION.sub(expand_match, text)


def is_capitalised(word: str) -> bool:
    """Tell whether `word` has a capital. One letter alone, such as English "I", does not count."""
    return len(word) > 1 and word != fold_case(word)


@dataclass(frozen=True, kw_only=True)
class IndexedText:
    """One side of the training verses. The lists and masks have one element per distinct word."""

    tokeniser: Tokeniser
    side: EncodedSide
    word_ids: dict[str, int]
    surface_forms: list[str]
    """The word's most frequent letter case inside a sentence."""
    is_word: np.ndarray
    """False for punctuation."""
    is_name: np.ndarray
    """Whether the word is usually capitalised inside a sentence."""
    verse_indices: np.ndarray
    """The verse of each token."""

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> "IndexedText":
        tokeniser = Tokeniser.from_texts(texts)
        verses = list(map(tokeniser.split_tokens, texts))
        forms, form_ids = encode_strings(chain.from_iterable(verses))
        verse_starts = np.cumsum([0, *map(len, verses)], dtype=np.int64)
        side = EncodedSide.from_surface_ids(forms, form_ids, verse_starts)
        verse_indices = np.repeat(np.arange(len(verses)), np.diff(verse_starts))
        continues_sentence = np.array([is_word(form) or form == "," for form in forms], bool)
        is_medial = continues_sentence[form_ids[:-1]] & (np.diff(verse_indices) == 0)
        medial_counts = np.bincount(form_ids[1:][is_medial], minlength=len(forms)).tolist()
        # Later items replace earlier ones, and lower case wins a tie.
        best_forms = {
            fold_case(form): (form, count)
            for count, form in sorted(zip(medial_counts, forms, strict=True))
        }
        cased_words = [best_forms[word] for word in side.words]
        return cls(
            tokeniser=tokeniser,
            side=side,
            word_ids={word: word_id for word_id, word in enumerate(side.words)},
            surface_forms=[form for form, _ in cased_words],
            is_word=np.array(list(map(is_word, side.words)), bool),
            is_name=np.array([count and is_capitalised(form) for form, count in cased_words], bool),
            verse_indices=verse_indices,
        )

    def get_neighbour_ids(self, token_indices: np.ndarray, offset: int) -> np.ndarray:
        """Return the word id at `offset` from each token, or `NO_INDEX` outside its verse."""
        indices = token_indices + offset
        clipped_indices = indices.clip(0, len(self.side.tokens) - 1)
        is_in_verse = (indices == clipped_indices) & (
            self.verse_indices[clipped_indices] == self.verse_indices[token_indices]
        )
        return np.where(is_in_verse, self.side.tokens[clipped_indices], NO_INDEX)


class LinkIndex:
    """Aligns the verse pairs. A source token's head is the target token of its best link."""

    def __init__(self, source: IndexedText, target: IndexedText, workers: Workers) -> None:
        self.source, self.target = source, target
        tokens = source.side.tokens
        self.frequencies = np.bincount(tokens)
        self._sorted_indices = np.argsort(tokens, kind="stable")
        self._word_starts = np.r_[0, np.cumsum(self.frequencies)]
        self.head_indices = np.full(len(tokens), NO_INDEX)
        self.head_weights = np.zeros(len(tokens))
        self.source_indices = np.full(len(target.side.tokens), NO_INDEX)
        """For each target token, the source token of its selected link."""
        self._store_links(align_sides(source.side, target.side, workers, prune=True))
        is_linked = self.head_indices != NO_INDEX
        self.head_ids = np.where(is_linked, target.side.tokens[self.head_indices], NO_INDEX)
        self._head_counts = sparse.csr_array(
            (self.head_weights[is_linked], (tokens[is_linked], self.head_ids[is_linked])),
            shape=(len(source.side.words), len(target.side.words)),
        )
        self._target_verses = sparse.csr_array(
            (np.ones(len(target.verse_indices), bool), (target.side.tokens, target.verse_indices)),
            shape=(len(target.side.words), len(target.side.verse_starts) - 1),
        )

    def compute_lift(self, word_id: int, head_id: int) -> float:
        """Return the share of the word's verses that have `head_id`, over that of all verses."""
        has_head = self._target_verses[[head_id]].toarray()[0]
        verse_indices = self.source.verse_indices[self.get_occurrences(word_id)]
        return float(has_head[verse_indices].mean() / has_head.mean())

    def _store_links(self, alignment: WordAlignment) -> None:
        source, target = self.source, self.target
        source_indices = source.side.verse_starts[alignment.pair_index] + alignment.source_index
        target_indices = target.side.verse_starts[alignment.pair_index] + alignment.target_index
        is_word_link = (
            source.is_word[source.side.tokens[source_indices]]
            & target.is_word[target.side.tokens[target_indices]]
        )
        links = np.flatnonzero(is_word_link)
        links = links[np.argsort(-alignment.probability[links], kind="stable")]
        token_indices, first_rows = np.unique(source_indices[links], return_index=True)
        self.head_indices[token_indices] = target_indices[links[first_rows]]
        self.head_weights[token_indices] = alignment.probability[links[first_rows]]
        links = links[alignment.is_selected[links]]
        token_indices, first_rows = np.unique(target_indices[links], return_index=True)
        self.source_indices[token_indices] = source_indices[links[first_rows]]

    def get_occurrences(self, word_id: int) -> np.ndarray:
        """Return the indices of the source tokens of `word_id`."""
        return self._sorted_indices[self._word_starts[word_id] : self._word_starts[word_id + 1]]

    def get_head_counts(self, word_id: int) -> dict[int, float]:
        """Map each head of the source word `word_id` to the sum of its link probabilities."""
        matrix = self._head_counts
        row = slice(matrix.indptr[word_id], matrix.indptr[word_id + 1])
        return dict(zip(matrix.indices[row].tolist(), matrix.data[row].tolist(), strict=True))
