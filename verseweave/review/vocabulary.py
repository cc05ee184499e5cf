"""The words of a target's checked text: their spellings, neighbours and boundaries."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from verseweave.schemas.verses import Verses
from verseweave.text.casing import capitalise_word
from verseweave.text.scripts import UNSPACED_LETTERS
from verseweave.text.tokenise import HYPHENS, Tokeniser, fold_case, is_word

_UNSPACED_LETTER = regex.compile(f"[{UNSPACED_LETTERS}]")
_CLAUSE_MARKS = ",;،؛"
_MIN_JOINED_COUNT, _MIN_JOINED_RATIO = 2, 0.5
"""Two syllables are in one word if this many, and this share, of the rarer one's uses join them."""


class Token(NamedTuple):
    """A word, a hyphenated compound, a punctuation mark or, without spaces, a syllable."""

    text: str
    start: int
    is_initial: bool
    """Whether it may start a sentence, so that its capital says nothing about the word."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def fold_phrase(tokens: Sequence[Token]) -> tuple[str, ...]:
    return tuple(fold_case(token.text) for token in tokens)


def is_capitalised(word: str) -> bool:
    """Return whether the first cased letter of `word`, which may follow an apostrophe, is upper."""
    return next((not letter.islower() for letter in word if letter.swapcase() != letter), False)


class Vocabulary:
    """Indexes `verses`. Dictionary keys are case-folded, and "" is the boundary of a verse."""

    def __init__(self, verses: Verses) -> None:
        self.verses, self._tokeniser = verses, Tokeniser.from_texts(verses.texts)
        self._has_dotted_i = any("İ" in text for text in verses.texts)

    @cached_property
    def _tokens_by_verse(self) -> list[list[Token]]:
        return list(map(self.split_tokens, self.verses.texts))

    @cached_property
    def words_by_verse(self) -> list[tuple[str, ...]]:
        return list(map(fold_phrase, self._tokens_by_verse))

    @cached_property
    def word_counts(self) -> Counter[str]:
        return Counter(word for words in self.words_by_verse for word in words)

    @cached_property
    def bigram_counts(self) -> Counter[tuple[str, str]]:
        return Counter(pair for words in self.words_by_verse for pair in pairwise(("", *words, "")))

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Map each word to its commonest spelling inside a sentence, or else to its lower case."""
        counts = Counter(
            token.text
            for tokens in self._tokens_by_verse
            for token in tokens
            if not token.is_initial
        )
        return {word: word for word in self.word_counts} | {
            fold_case(spelling): spelling for spelling, _ in reversed(counts.most_common())
        }

    def split_tokens(self, text: str) -> list[Token]:
        pieces = self._tokeniser.split_with_spaces(text)
        starts = accumulate(map(len, pieces), initial=len(text) - len("".join(pieces)))
        tokens: list[Token] = []
        is_initial = True
        for piece, start in zip(map(str.rstrip, pieces), starts, strict=False):
            token = Token(piece, start, is_initial)
            if is_word(piece) and _is_compound_prefix(tokens[-2:], start):
                _, first_part = tokens.pop(), tokens.pop()
                token = first_part._replace(text=text[first_part.start : token.end])
            tokens.append(token)
            is_initial = not is_word(piece) and piece not in _CLAUSE_MARKS
        return tokens

    def is_word_boundary(self, tokens: Sequence[Token], index: int) -> bool:
        """Return whether a word may end before `tokens[index]`, which may be past the last."""
        if not 0 < index < len(tokens) or tokens[index - 1].end < tokens[index].start:
            return True
        pair = tokens[index - 1].text, tokens[index].text
        if not all(is_word(text) and _UNSPACED_LETTER.match(text) for text in pair):
            return True
        rarer_count = min(self.word_counts[text] for text in pair)
        return self.bigram_counts[pair] < max(_MIN_JOINED_COUNT, _MIN_JOINED_RATIO * rarer_count)

    def capitalise_word(self, word: str) -> str:
        return word if is_capitalised(word) else capitalise_word(word, self._has_dotted_i)

    def convert_to_upper(self, word: str) -> str:
        return (word.replace("i", "İ") if self._has_dotted_i else word).upper()

    def convert_to_lower(self, word: str) -> str:
        return fold_case(word.replace("I", "ı") if self._has_dotted_i else word)


def _is_compound_prefix(tokens: Sequence[Token], end: int) -> bool:
    """Return whether `tokens` are a word and a hyphen, with no space before offset `end`."""
    return (
        len(tokens) == 2
        and tokens[1].text in HYPHENS
        and is_word(tokens[0].text)
        and (tokens[0].end, tokens[1].end) == (tokens[1].start, end)
    )
