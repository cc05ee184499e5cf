"""Which literals a verse must have, given its sources and what the target's seed shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import regex

from verseweave.literals.conventions import Conventions, learn_conventions
from verseweave.literals.detection import Literal, LiteralKind
from verseweave.literals.masking import mask_literals
from verseweave.literals.number_words import NumberParser, NumberRenderings, load_parser

_MAX_PARSED_SOURCES = 5
_NEXT_WORD = regex.compile(r" ?([\p{L}\p{M}]+)")

Signature = tuple[tuple[str, str], ...]


class EditionSample(NamedTuple):
    """An edition's language, its text for each seed verse, and any other text that may be read."""

    language: str
    seed_texts: Sequence[str]
    other_texts: Sequence[str] = ()


@dataclass(frozen=True)
class VersePlan:
    """The constraints on the literals of one verse's hypothesis."""

    source_texts: Sequence[str]
    source_literals: Sequence[Sequence[Literal]]
    primary_source_index: int
    """The index of the source whose literals are expected."""
    expected: Sequence[Literal]
    """The literals that the hypothesis must have, as parsed from that source."""
    spelled_keys: Sequence[frozenset[str]]
    """For each source that can be parsed, the values that the target should spell out."""

    @property
    def majority_spelled_keys(self) -> frozenset[str]:
        """The commonest non-empty `spelled_keys`, if most of those sources have a number."""
        counts = Counter(filter(None, self.spelled_keys))
        is_majority = 2 * counts.total() > len(self.spelled_keys)
        return counts.most_common(1)[0][0] if is_majority else frozenset()


def compute_signature(literals: Sequence[Literal]) -> Signature:
    return tuple(sorted((literal.key, literal.unit) for literal in literals))


class LiteralProtector:
    """Plans and masks the literals of verses. Of the target, it reads only the seed."""

    def __init__(self, target: EditionSample, sources: Sequence[EditionSample]) -> None:
        self._target, self._sources = target, sources
        self.conventions = learn_conventions(target.seed_texts, target.language)
        if self.conventions.group_separator != " ":
            # The target then never gets a space inside a number, so "2 500" is two numbers.
            syntax = replace(self.conventions.syntax, groups_with_spaces=False)
            self.conventions = replace(self.conventions, syntax=syntax)
        self.source_conventions = [
            learn_conventions([*source.seed_texts, *source.other_texts], source.language)
            for source in sources
        ]
        self.target_parser = load_parser(target.language)
        self._parsers = [load_parser(source.language) for source in sources]
        self._seed_verses = list(zip(*(source.seed_texts for source in sources), strict=True))
        self.unit_words: dict[str, str] = {}
        """The word after a number, for each unit symbol that the seed translates."""
        self.added_units: set[str] = set()
        """The unit symbols that the seed has where its sources spell the unit out."""
        self._spelled_keys: set[str] = set()
        self._requires_digits_on_tie = True
        self._learn_from_seed()

    def _learn_from_seed(self) -> None:
        """Find the numbers that the target spells out, and the unit symbols that it translates."""
        key_votes, unit_votes = Counter[str](), Counter[str]()
        next_words: dict[str, Counter[str]] = {}
        for text, source_texts in zip(self._target.seed_texts, self._seed_verses, strict=False):
            if not (
                expected := self._select_primary_source(
                    self._find_source_literals(source_texts), source_texts
                )[1]
            ):
                continue
            by_key = {literal.key: literal for literal in self.conventions.find_literals(text)}
            for literal in expected:
                match = by_key.get(literal.key)
                key_votes[literal.key] += 1 if match else -1
                if match and match.unit and not literal.unit:
                    self.added_units.add(match.unit)
                if match and literal.unit:
                    unit_votes[literal.unit] += 1 if match.unit else -1
                    word = _NEXT_WORD.match(text, match.end)
                    next_words.setdefault(literal.unit, Counter())[word[1] if word else ""] += 1
        self._spelled_keys = {key for key, votes in key_votes.items() if votes < 0}
        self._requires_digits_on_tie = key_votes.total() > 0
        self.unit_words = {
            unit: next_words[unit].most_common(1)[0][0]
            for unit, votes in unit_votes.items()
            if votes < 0
        }

    def _find_source_literals(self, source_texts: Sequence[str]) -> list[list[Literal]]:
        return list(map(Conventions.find_literals, self.source_conventions, source_texts))

    def select_required(self, literals: Sequence[Literal]) -> list[Literal]:
        """Leave out the numbers that the target spells out, and the units that it translates."""
        return [
            literal.drop_unit() if literal.unit in self.unit_words else literal
            for literal in literals
            if literal.key not in self._spelled_keys or literal.unit or not _is_integer(literal)
        ]

    def _select_primary_source(
        self, source_literals: Sequence[Sequence[Literal]], source_texts: Sequence[str]
    ) -> tuple[int, Sequence[Literal]]:
        """Return a source with the commonest values, and its literals if most sources have any."""
        indices = [index for index, literals in enumerate(source_literals) if literals]
        margin = 2 * len(indices) - sum(map(bool, source_texts))
        if not indices or margin < 0:
            return next((index for index, text in enumerate(source_texts) if text), 0), []
        keys = {index: _sort_keys(source_literals[index]) for index in indices}
        signatures = {index: compute_signature(source_literals[index]) for index in indices}
        key_counts, signature_counts = Counter(keys.values()), Counter(signatures.values())
        primary_source_index = max(
            indices,
            key=lambda index: (
                key_counts[keys[index]],
                # A single letter after a number may be a word, such as Haitian "m".
                sum(len(unit) > 1 for _, unit in signatures[index]),
                signature_counts[signatures[index]],
            ),
        )
        literals = source_literals[primary_source_index]
        is_required = (
            margin > 0 or self._requires_digits_on_tie or not all(map(_is_number, literals))
        )
        return primary_source_index, literals if is_required else []

    def plan_verse(self, source_texts: Sequence[str]) -> VersePlan:
        """Plan a verse from its text in each source, which is "" where a source lacks it."""
        source_literals = self._find_source_literals(source_texts)
        primary_source_index, literals = self._select_primary_source(source_literals, source_texts)
        expected = self.select_required(literals)
        expected_keys = {literal.key for literal in expected}
        parsable_sources: list[tuple[NumberParser | None, str, Sequence[Literal]]] = [
            (parser, text, literals_of_source)
            for parser, text, literals_of_source in zip(
                self._parsers, source_texts, source_literals, strict=True
            )
            if parser
            and text
            and (not literals or _sort_keys(literals_of_source) == _sort_keys(literals))
        ]
        spelled_keys = [
            frozenset(
                [number.key for number in (parser.find_numbers(text) if parser else ())]
                + [number.key for number in numbers if _is_integer(number) and number.key != "1"]
            )
            - expected_keys
            for parser, text, numbers in parsable_sources[:_MAX_PARSED_SOURCES]
            or [(None, "", literals)]
        ]
        return VersePlan(
            source_texts=source_texts,
            source_literals=source_literals,
            primary_source_index=primary_source_index,
            expected=expected,
            spelled_keys=spelled_keys,
        )

    def mask_sources(self, plan: VersePlan) -> list[str]:
        """Mask the expected literals. A source with other values gets "", so that it is unused."""
        leader_keys = _sort_keys(plan.source_literals[plan.primary_source_index])
        spelled_keys = frozenset().union(*plan.spelled_keys)
        texts = []
        for text, literals in zip(plan.source_texts, plan.source_literals, strict=True):
            if plan.expected:
                is_consistent = _sort_keys(literals) == leader_keys
            else:
                is_consistent = not spelled_keys or spelled_keys.issuperset(_sort_keys(literals))
            texts.append(mask_literals(text, literals, plan.expected) if is_consistent else "")
        return texts if any(texts) else list(plan.source_texts)

    def mask_seed(self) -> tuple[list[str], list[list[str]]]:
        """Return the seed's texts and each source's, with the literals that they share masked."""
        target_texts = list(self._target.seed_texts)
        source_texts = [list(source.seed_texts) for source in self._sources]
        for verse_index, texts in enumerate(self._seed_verses):
            source_literals = self._find_source_literals(texts)
            if not (
                expected := self.select_required(
                    self._select_primary_source(source_literals, texts)[1]
                )
            ):
                continue
            text = target_texts[verse_index]
            literals = self.conventions.find_literals(text)
            target_texts[verse_index] = mask_literals(text, literals, expected)
            for column, text, literals in zip(source_texts, texts, source_literals, strict=True):
                column[verse_index] = mask_literals(text, literals, expected)
        return target_texts, source_texts

    def format_expected(self, plan: VersePlan) -> list[str]:
        return list(map(self.conventions.format_literal, plan.expected))

    @cached_property
    def target_renderings(self) -> NumberRenderings:
        """The target's words for the values that the sources spell out."""
        keys = [self.plan_verse(texts).majority_spelled_keys for texts in self._seed_verses]
        return NumberRenderings(keys, self._target.seed_texts)

    @cached_property
    def source_renderings(self) -> list[NumberRenderings]:
        """The first sources' words for the numbers that the target writes in digits."""
        keys = [
            {literal.key for literal in self.conventions.find_literals(text)}
            for text in self._target.seed_texts
        ]
        sources = self._sources[:_MAX_PARSED_SOURCES]
        return [NumberRenderings(keys, source.seed_texts) for source in sources]


def _sort_keys(literals: Sequence[Literal]) -> tuple[str, ...]:
    return tuple(sorted(literal.key for literal in literals))


def _is_number(literal: Literal) -> bool:
    return literal.kind is LiteralKind.NUMBER


def _is_integer(literal: Literal) -> bool:
    return _is_number(literal) and literal.key.isdecimal()
