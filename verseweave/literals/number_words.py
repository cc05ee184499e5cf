"""The values of spelled-out numbers: parsed with a word list, or recognised from the seed."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from verseweave.text.tokenise import Tokeniser, fold_case, is_word

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_MIN_RENDERING_VERSES = 2
_MIN_DICE, _MIN_COMPANION_DICE = 0.45, 0.3
_TOKENISER = Tokeniser("", "")


class SpelledNumber(NamedTuple):
    start: int
    end: int
    key: str
    """The value in digits, as in `Literal.key`."""


class NumberParser:
    """Parses one language's number words, such as "zes en veertig duizend en vijfhonderd"."""

    def __init__(self, values: str, connectors: str, endings: str) -> None:
        rows = (row.split() for row in values.split(";"))
        self._values = {word: int(value) for value, *words in rows for word in words}
        self._connectors = connectors.split()
        morpheme = "|".join(sorted(self._values, key=len, reverse=True))
        self._morpheme = re.compile(morpheme)
        connector, ending = "|".join(self._connectors), "|".join(endings.split())
        self._word = re.compile(
            f"((?:{morpheme})(?:(?:{connector})?(?:{morpheme}))*?)(?:{ending})?"
        )
        self._parse_word = lru_cache(maxsize=1 << 16)(self._split_morphemes)

    def _split_morphemes(self, word: str) -> list[int]:
        match = self._word.fullmatch(word.replace("-", ""))
        return [self._values[part] for part in self._morpheme.findall(match[1])] if match else []

    def find_numbers(self, text: str) -> list[SpelledNumber]:
        """Return the numbers above 1. The word for 1 is too often an article or a pronoun."""
        text = fold_case(text)
        if not any(map(self._parse_word, _WORD.findall(text))):
            return []
        phrases: list[tuple[int, int, list[int]]] = []
        for match in _WORD.finditer(text):
            if not (values := self._parse_word(match[0])):
                continue
            start = match.start()
            if phrases and self._is_continuation(
                phrases[-1][2], text[phrases[-1][1] : start], values
            ):
                start, _, earlier_values = phrases.pop()
                values = earlier_values + values
            phrases.append((start, match.end(), values))
        totals = [(start, end, _add_values(values)) for start, end, values in phrases]
        return [SpelledNumber(start, end, str(total)) for start, end, total in totals if total > 1]

    def _is_continuation(self, earlier_values: list[int], gap: str, values: list[int]) -> bool:
        """Tell whether `values` extend a number. "two and two" and "four seventy" are two each."""
        if gap.strip() in self._connectors:
            return earlier_values != values
        previous_value, next_value = earlier_values[-1], values[0]
        return gap == " " and (
            next_value >= 100 or (previous_value % 10 == 0 and previous_value > next_value)
        )


def _add_values(values: Sequence[int]) -> int:
    total = group = 0
    for value in values:
        if value >= 1000:
            total, group = total + (group or 1) * value, 0
        elif value == 100:
            group += (group % 100 or 1) * 100 - group % 100
        else:
            group += value
    return total + group


@cache
def load_parser(language: str) -> NumberParser | None:
    """Return the parser for an ISO 639-3 code, or None if the language has no word list."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    matches = (table for codes, table in tables.items() if language in codes.split())
    return next((NumberParser(**table) for table in matches), None)


def split_words(text: str) -> set[str]:
    return set(filter(is_word, _TOKENISER.split_lowercase(text)))


class NumberRenderings:
    """The words with which one edition renders each value, by co-occurrence in the seed."""

    def __init__(self, keys_by_verse: Sequence[Collection[str]], texts: Sequence[str]) -> None:
        """`keys_by_verse` holds the values that each of `texts` is known to contain."""
        verses_by_key: dict[str, list[set[str]]] = {}
        words_by_verse = list(map(split_words, texts)) if any(keys_by_verse) else []
        for keys, words in zip(keys_by_verse, words_by_verse, strict=False):
            for key in keys:
                verses_by_key.setdefault(key, []).append(words)
        frequencies = Counter(word for words in words_by_verse for word in words)
        self._by_key = {
            key: _find_renderings(verses, frequencies) for key, verses in verses_by_key.items()
        }
        self.words = {word for sets in self._by_key.values() for words in sets for word in words}

    def is_rendered(self, key: str, text: str) -> bool:
        words = split_words(text)
        return any(rendering <= words for rendering in self._by_key.get(key, ()))


def _find_renderings(verses: list[set[str]], frequencies: Mapping[str, int]) -> list[set[str]]:
    """Cover `verses` greedily by Dice coefficient, which yields one word set per inflection."""
    renderings = []
    while verses:
        counts = Counter(word for words in verses for word in words)
        dice = {
            word: 2 * count / (len(verses) + frequencies[word])
            for word, count in sorted(counts.items())
            if count >= _MIN_RENDERING_VERSES
        }
        best_word = max(dice, key=dice.__getitem__, default="")
        if dice.get(best_word, 0) < _MIN_DICE:
            break
        companions = set.intersection(*(words for words in verses if best_word in words))
        renderings.append({word for word in companions if dice[word] >= _MIN_COMPANION_DICE})
        verses = [words for words in verses if best_word not in words]
    return renderings
