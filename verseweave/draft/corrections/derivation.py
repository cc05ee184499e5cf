"""Derives corrections from pairs of a draft and its post-edited text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product, takewhile
from operator import eq
from typing import NamedTuple

from verseweave.text.tokenise import Tokeniser, fold_case, is_word

MIN_VERSES = 2
"""A substitution must be made in this many verses."""
MIN_STEM_LETTERS, MAX_AFFIX_LETTERS = 3, 3
_MAX_PHRASE_WORDS = 3
_MAX_BLOCK_WORDS = 5
"""A longer replaced block is a rewrite, and gives no substitution."""
_CLAUSE_MARKS = ",;"

Phrase = tuple[str, ...]


class Token(NamedTuple):
    text: str
    start: int
    is_initial: bool
    """Whether the token may start a sentence, so that a capital says nothing about the word."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Replacement(NamedTuple):
    """The reviewer's text for a phrase, and how its first letter is cased."""

    text: str
    follows_case: bool
    """Whether it is capitalised wherever the old phrase is, or only at the start of a sentence."""


@dataclass(frozen=True, kw_only=True)
class Correction:
    """A substitution, in one or more inflected forms."""

    replacements: dict[Phrase, Replacement]
    """By the lower-cased tokens of the draft."""
    changed_indices: frozenset[int]
    """The pairs in which the reviewer made the substitution."""
    kept_indices: frozenset[int]
    """The pairs whose post-edited text has an old form."""


class _Substitution(NamedTuple):
    pair_index: int
    old_tokens: tuple[Token, ...]
    new_tokens: tuple[Token, ...]


def locate_tokens(text: str, tokeniser: Tokeniser) -> list[Token]:
    tokens, end, is_initial = [], 0, True
    for token in tokeniser.split_tokens(text):
        tokens.append(Token(token, text.index(token, end), is_initial))
        end, is_initial = tokens[-1].end, not is_word(token) and token not in _CLAUSE_MARKS
    return tokens


def fold_phrase(tokens: Sequence[Token]) -> Phrase:
    return tuple(fold_case(token.text) for token in tokens)


def measure_shared_prefix(text: str, other_text: str) -> int:
    return sum(takewhile(bool, map(eq, text, other_text)))


def find_phrase(words: Phrase, phrase: Phrase) -> list[int]:
    """Return each index at which `words` has `phrase`."""
    return [
        index
        for index, word in enumerate(words)
        if word == phrase[0] and words[index : index + len(phrase)] == phrase
    ]


def derive_corrections(pairs: Sequence[tuple[str, str]], tokeniser: Tokeniser) -> list[Correction]:
    """Return the repeated substitutions of (draft, post-edited text) `pairs`, commonest first."""
    verses = [[locate_tokens(text, tokeniser) for text in pair] for pair in pairs]
    groups = defaultdict(list)
    for pair_index, (draft_tokens, edited_tokens) in enumerate(verses):
        for old_tokens, new_tokens in _list_substitutions(draft_tokens, edited_tokens):
            groups[_strip_shared_suffix(old_tokens, new_tokens)].append(
                _Substitution(pair_index, old_tokens, new_tokens)
            )
    edited_words = [fold_phrase(edited_tokens) for _, edited_tokens in verses]
    explained_tokens: set[tuple[int, Token]] = set()
    corrections = []
    # A token supports one correction: the commonest, and among those the longest.
    for group in sorted(groups.values(), key=_rank_group, reverse=True):
        substitutions = [
            substitution
            for substitution in group
            if explained_tokens.isdisjoint(
                product([substitution.pair_index], substitution.old_tokens)
            )
        ]
        changed_indices = frozenset(substitution.pair_index for substitution in substitutions)
        if len(changed_indices) < MIN_VERSES:
            continue
        options: dict[Phrase, Counter[Replacement]] = defaultdict(Counter)
        for substitution in substitutions:
            explained_tokens.update(product([substitution.pair_index], substitution.old_tokens))
            replacement = _build_replacement(substitution, pairs[substitution.pair_index][1])
            weight = 1 if substitution.new_tokens[0].is_initial else len(substitutions)
            options[fold_phrase(substitution.old_tokens)][replacement] += weight
        replacements = {phrase: counts.most_common(1)[0][0] for phrase, counts in options.items()}
        kept_indices = frozenset(
            pair_index
            for pair_index, words in enumerate(edited_words)
            for phrase, replacement in replacements.items()
            for index in find_phrase(words, phrase)
            if not _is_replaced(verses[pair_index][1][index], pairs[pair_index][1], replacement)
        )
        corrections.append(
            Correction(
                replacements=replacements,
                changed_indices=changed_indices,
                kept_indices=kept_indices,
            )
        )
    return corrections


def _is_replaced(token: Token, text: str, replacement: Replacement) -> bool:
    """Return whether `token` starts `replacement`, as it does after a change of case."""
    phrase = text[token.start :][: len(replacement.text)]
    next_character = text[token.start + len(phrase) :][:1]
    return not next_character.isalpha() and (
        phrase == replacement.text
        or (token.is_initial and fold_case(phrase) == fold_case(replacement.text))
    )


def _rank_group(group: Sequence[_Substitution]) -> tuple[int, int]:
    verse_count = len({substitution.pair_index for substitution in group})
    return verse_count, len(group[0].old_tokens) + len(group[0].new_tokens)


def _list_substitutions(
    draft_tokens: list[Token], edited_tokens: list[Token]
) -> Iterator[tuple[tuple[Token, ...], tuple[Token, ...]]]:
    """Yield each pair of phrases that one edit could be. A phrase that only moved is excluded."""
    draft_words, edited_words = fold_phrase(draft_tokens), fold_phrase(edited_tokens)

    def count_added(tokens: Sequence[Token]) -> int:
        phrase = fold_phrase(tokens)
        return len(find_phrase(edited_words, phrase)) - len(find_phrase(draft_words, phrase))

    matcher = SequenceMatcher(a=draft_words, b=edited_words, autojunk=False)
    for operation, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        old_block, new_block = draft_tokens[old_start:old_stop], edited_tokens[new_start:new_stop]
        if operation == "equal":
            for old_token, new_token in zip(old_block, new_block, strict=True):
                is_initial = old_token.is_initial or new_token.is_initial
                if old_token.text != new_token.text and not is_initial:
                    yield (old_token,), (new_token,)
        elif max(len(old_block), len(new_block)) <= _MAX_BLOCK_WORDS:
            yield from product(
                [phrase for phrase in _list_phrases(old_block) if count_added(phrase) < 0],
                [phrase for phrase in _list_phrases(new_block) if count_added(phrase) > 0],
            )


def _list_phrases(tokens: Sequence[Token]) -> Iterator[tuple[Token, ...]]:
    for start, first_token in enumerate(tokens):
        for stop in range(start + 1, min(start + _MAX_PHRASE_WORDS, len(tokens)) + 1):
            if is_word(first_token.text) and is_word(tokens[stop - 1].text):
                yield tuple(tokens[start:stop])


def _strip_shared_suffix(
    old_tokens: Sequence[Token], new_tokens: Sequence[Token]
) -> tuple[str, str]:
    """Return a key that is equal for the same substitution with another suffix on both sides."""
    old_text, new_text = (" ".join(fold_phrase(tokens)) for tokens in (old_tokens, new_tokens))
    if old_text == new_text:
        return old_tokens[0].text, new_tokens[0].text
    suffix_length = min(
        measure_shared_prefix(old_text[::-1], new_text[::-1]),
        max(min(len(old_tokens[-1].text), len(new_tokens[-1].text)) - MIN_STEM_LETTERS, 0),
    )
    return old_text[: len(old_text) - suffix_length], new_text[: len(new_text) - suffix_length]


def _build_replacement(substitution: _Substitution, edited_text: str) -> Replacement:
    _, old_tokens, new_tokens = substitution
    text = edited_text[new_tokens[0].start : new_tokens[-1].end]
    if not old_tokens[0].text[0].istitle():
        return Replacement(text, follows_case=True)
    if text[0].istitle() and fold_phrase(old_tokens) != fold_phrase(new_tokens):
        return Replacement(fold_case(text[0]) + text[1:], follows_case=True)
    return Replacement(text, follows_case=False)
