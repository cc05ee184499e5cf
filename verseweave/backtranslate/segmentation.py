"""Split a verse into words, each with the punctuation around it."""

import re
from dataclasses import dataclass

from verseweave.text.tokenise import Tokeniser, is_word

_DIGIT_SEPARATOR = re.compile(r"[.,:٫٬]")
_SENTENCE_CONTINUATIONS = ("", ",")


@dataclass(kw_only=True)
class Word:
    """A word or number of a verse, from the offset `start` to `end`."""

    text: str
    start: int
    end: int
    left_token: str
    """The previous word or punctuation mark, or "" at the start of the verse."""
    right_token: str
    leading_punctuation: str = ""
    trailing_punctuation: str = ""
    starts_sentence: bool = True


def split_words(text: str, tokeniser: Tokeniser) -> list[Word]:
    """Return the words of `text`. A number such as 3,000 is one word."""
    tokens = ["", *tokeniser.split_tokens(text), ""]
    words: list[Word] = []
    end = 0
    for left_token, token, right_token in zip(tokens, tokens[1:], tokens[2:], strict=False):
        start = text.index(token, end)
        end = start + len(token)
        if not is_word(token):
            continue
        word = Word(
            text=token, start=start, end=end, left_token=left_token, right_token=right_token
        )
        if not words:
            word.leading_punctuation = text[:start]
            words.append(word)
            continue
        previous_word = words[-1]
        gap = text[previous_word.end : start]
        if previous_word.text[-1].isdigit() and token.isdigit() and _DIGIT_SEPARATOR.fullmatch(gap):
            previous_word.text, previous_word.end = text[previous_word.start : end], end
            previous_word.right_token = right_token
            continue
        previous_word.trailing_punctuation, word.leading_punctuation = (
            gap.rsplit(" ", 1) if " " in gap else (gap, "")
        )
        word.starts_sentence = gap.strip() not in _SENTENCE_CONTINUATIONS
        words.append(word)
    if words:
        words[-1].trailing_punctuation = text[words[-1].end :]
    return words
