"""Detects the words that an edit replaced, and replaces them in other verses."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from verseweave.literals.editing import Edit
from verseweave.review.vocabulary import Token, Vocabulary, fold_phrase, is_capitalised
from verseweave.text.scripts import is_unspaced
from verseweave.text.tokenise import fold_case, is_word

_MAX_PHRASE_WORDS, _MAX_PHRASE_SYLLABLES = 3, 8
"""A longer replaced block is a rewrite, and gives no replacement."""


class Replacement(NamedTuple):
    """A word or short phrase and its correction, each as it is spelled inside a sentence."""

    old: str
    new: str


def detect_replacements(draft: str, text: str, vocabulary: Vocabulary) -> list[Replacement]:
    """List the replacements that turn `draft` into `text`. A word that only moved is excluded."""
    draft_tokens, tokens = vocabulary.split_tokens(draft), vocabulary.split_tokens(text)
    draft_words, words = fold_phrase(draft_tokens), fold_phrase(tokens)
    replacements = []
    for old_tokens, new_tokens in _pair_changed_phrases(draft_tokens, tokens, vocabulary):
        old_phrase = fold_phrase(old_tokens)
        if old_phrase == fold_phrase(new_tokens):
            if old_tokens[0].is_initial or new_tokens[0].is_initial:
                continue
        elif len(_find_phrase(words, old_phrase)) >= len(_find_phrase(draft_words, old_phrase)):
            continue
        replacements.append(
            Replacement(
                _extract_phrase(draft, old_tokens, vocabulary),
                _extract_phrase(text, new_tokens, vocabulary),
            )
        )
    return list(dict.fromkeys(replacements))


def list_edits(text: str, replacement: Replacement, vocabulary: Vocabulary) -> list[Edit]:
    """List, in order, the edits that apply `replacement` to the whole words of `text`."""
    phrase = fold_phrase(vocabulary.split_tokens(replacement.old))
    if not phrase or phrase[0] not in fold_case(text):
        return []
    tokens, edits = vocabulary.split_tokens(text), list[Edit]()
    for index in _find_phrase(fold_phrase(tokens), phrase):
        stop = index + len(phrase)
        start, end = tokens[index].start, tokens[stop - 1].end
        new_text = _match_case(replacement, text[start:end], tokens[index].is_initial, vocabulary)
        if (
            new_text != text[start:end]
            and (not edits or edits[-1].end <= start)
            and vocabulary.is_word_boundary(tokens, index)
            and vocabulary.is_word_boundary(tokens, stop)
            and not _is_inside_replacement(text, start, replacement)
        ):
            edits.append(Edit(start, end, new_text))
    return edits


def _pair_changed_phrases(
    old_tokens: list[Token], new_tokens: list[Token], vocabulary: Vocabulary
) -> list[tuple[list[Token], list[Token]]]:
    matcher = SequenceMatcher(a=fold_phrase(old_tokens), b=fold_phrase(new_tokens), autojunk=False)
    pairs = []
    for operation, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        # A changed syllable stands for its whole word.
        while operation != "equal" and new_start:
            if vocabulary.is_word_boundary(old_tokens, old_start):
                break
            old_start, new_start = old_start - 1, new_start - 1
        while operation != "equal" and not vocabulary.is_word_boundary(old_tokens, old_stop):
            old_stop, new_stop = old_stop + 1, new_stop + 1
        old_block = _strip_punctuation(old_tokens[old_start:old_stop])
        new_block = _strip_punctuation(new_tokens[new_start:new_stop])
        has_spaces = not is_unspaced([token.text for token in old_block])
        max_length = _MAX_PHRASE_WORDS if has_spaces else _MAX_PHRASE_SYLLABLES
        lengths = len(old_block), len(new_block)
        if operation != "equal" and (min(lengths) == 0 or max(lengths) > max_length):
            continue
        if operation == "equal" or (has_spaces and lengths[0] == lengths[1]):
            pairs += [
                ([old], [new])
                for old, new in zip(old_block, new_block, strict=True)
                if old.text != new.text and is_word(old.text) and is_word(new.text)
            ]
        else:
            pairs.append((old_block, new_block))
    return pairs


def _strip_punctuation(tokens: list[Token]) -> list[Token]:
    indices = [index for index, token in enumerate(tokens) if is_word(token.text)]
    return tokens[indices[0] : indices[-1] + 1] if indices else []


def _find_phrase(words: tuple[str, ...], phrase: tuple[str, ...]) -> list[int]:
    return [index for index in range(len(words)) if words[index : index + len(phrase)] == phrase]


def _extract_phrase(text: str, tokens: Sequence[Token], vocabulary: Vocabulary) -> str:
    """Return the text of `tokens`, without a capital that only starts the sentence."""
    word = tokens[0].text
    if tokens[0].is_initial and not is_capitalised(vocabulary.spellings.get(fold_case(word), "")):
        lower_word = vocabulary.convert_to_lower(word)
        word = lower_word if vocabulary.capitalise_word(lower_word) == word else word
    return word + text[tokens[0].end : tokens[-1].end]


def _match_case(
    replacement: Replacement, old_text: str, is_initial: bool, vocabulary: Vocabulary
) -> str:
    """Return `replacement.new`, with the capitals that `old_text` adds to `replacement.old`."""
    old, new = replacement
    if old_text.isupper() and not old.isupper() and sum(map(str.isupper, old_text)) > 1:
        return vocabulary.convert_to_upper(new)
    if is_capitalised(old_text) and (is_initial or not is_capitalised(old)):
        return vocabulary.capitalise_word(new)
    if is_capitalised(old) and not is_capitalised(old_text) and fold_case(old) != fold_case(new):
        return vocabulary.convert_to_lower(new)
    return new


def _is_inside_replacement(text: str, start: int, replacement: Replacement) -> bool:
    """Return whether the old phrase at `start` is part of a longer new phrase that `text` has."""
    old, new = map(fold_case, replacement)
    offset = new.find(old)
    return old != new and 0 <= offset <= start and fold_case(text).startswith(new, start - offset)
