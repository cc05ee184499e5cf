"""One reversible tokeniser for every script."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import regex

from verseweave.text.scripts import UNSPACED_LETTERS

JOINER = "\uffed"
"""Starts a token that follows the previous one with no space. OpenNMT uses the same mark."""

HYPHENS = "-‐‑־"
APOSTROPHES = "'’‘`´"

# Modifier symbols and private-use characters serve as tone letters in minority orthographies.
LETTER_CLASS = rf"[[\p{{L}}\p{{N}}\p{{Sk}}\p{{Co}}]--[{UNSPACED_LETTERS}`´^]]"
# Combining marks, the soft hyphen, and the joiners that Persian and Indic spelling need.
MARK_CLASS = r"[\p{M}\u00ad\u200c\u200d\u2060]"
# Middle dot, Hebrew geresh and gershayim, and Armenian stress and question marks.
WORD_INTERNAL_PUNCTUATION_CLASS = rf"[{APOSTROPHES}·׳״՚՛՜՞]"
# In unspaced scripts, a token is a syllable-like cluster, which never splits stacked characters.
_CLUSTER = (
    r"\p{sc=Kana}[\p{sc=Kana}ー\p{M}]*"
    rf"|[เ-ไເ-ໄ]?[{UNSPACED_LETTERS}]"
    rf"(?:[\u1039\u17d2]\p{{L}}|[က-အ]\u1037?\u103a|[ะาำະາຳ]|{MARK_CLASS})*"
)
# A pattern that starts with its rarest character, and looks behind from there, is found faster.
_CLOSING_QUOTE = regex.compile(rf"[{APOSTROPHES}](?<=[.,;:!?।۔؟].)(?!\p{{L}})")
_OPENING_QUOTE = regex.compile(rf"[{APOSTROPHES}](?<=[,:] .)\p{{Lu}}")
_LEADING_APOSTROPHE = regex.compile(rf"[{APOSTROPHES}](?<![\p{{L}}\p{{M}}].)(?=\p{{L}})")
_TRAILING_APOSTROPHE = regex.compile(rf"[{APOSTROPHES}](?<=[\p{{L}}\p{{M}}].)(?!\p{{L}})")
_HAS_LETTER = regex.compile(r"[\p{L}\p{N}]")


@dataclass(frozen=True)
class Tokeniser:
    """Splits text into words and punctuation marks.

    An apostrophe between letters always stays in its word. At the edge of a word it may be a
    glottal stop or a quotation mark: `leading` and `trailing` hold the ones that are letters.
    """

    leading: str = APOSTROPHES
    trailing: str = APOSTROPHES

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> "Tokeniser":
        """Treat a word-edge apostrophe as a letter if it is thrice as frequent as quotations."""
        text = "\n".join(texts)
        if not any(apostrophe in text for apostrophe in APOSTROPHES):
            return cls()
        quotation_count = max(len(_CLOSING_QUOTE.findall(text)), len(_OPENING_QUOTE.findall(text)))

        def select_letter_apostrophes(edge_pattern: regex.Pattern) -> str:
            apostrophe_counts = Counter(edge_pattern.findall(text, concurrent=False))
            return "".join(
                apostrophe
                for apostrophe in APOSTROPHES
                if apostrophe_counts[apostrophe] >= 3 * quotation_count
            )

        return cls(
            select_letter_apostrophes(_LEADING_APOSTROPHE),
            select_letter_apostrophes(_TRAILING_APOSTROPHE),
        )

    @cached_property
    def _token_pattern(self) -> regex.Pattern:
        leading_pattern = f"[{self.leading}]?" if self.leading else ""
        trailing_pattern = f"(?:[{self.trailing}]{MARK_CLASS}*)?" if self.trailing else ""
        letters_pattern = f"[{LETTER_CLASS}{MARK_CLASS}]*+"
        word_pattern = (
            f"{leading_pattern}{LETTER_CLASS}{letters_pattern}"
            f"(?:{WORD_INTERNAL_PUNCTUATION_CLASS}{MARK_CLASS}*{LETTER_CLASS}{letters_pattern})*+"
            f"{trailing_pattern}"
        )
        return regex.compile(rf"{word_pattern}|{_CLUSTER}|\S{MARK_CLASS}*", regex.VERSION1)

    def split_tokens(self, text: str) -> list[str]:
        """Return the tokens of `text` as written, punctuation included."""
        # By default `regex` releases the global interpreter lock at each match, which slows
        # threads.
        return self._token_pattern.findall(text, concurrent=False)

    def split_with_spaces(self, text: str) -> list[str]:
        """Return the tokens of `text`, each with its trailing spaces."""
        starts = [match.start() for match in self._token_pattern.finditer(text, concurrent=False)]
        return [text[start:end] for start, end in pairwise([*starts, len(text)])]

    def split_lowercase(self, text: str) -> list[str]:
        """Return the tokens in lower case, one for each of `split_tokens(text)`."""
        return self.split_tokens(fold_case(text))

    def tokenise(self, text: str) -> list[str]:
        """Return tokens from which `detokenise` restores any text with collapsed whitespace."""
        return [
            JOINER + match[0] if match.start() and text[match.start() - 1] != " " else match[0]
            for match in self._token_pattern.finditer(text, concurrent=False)
        ]


def detokenise(tokens: Sequence[str]) -> str:
    """Undo `Tokeniser.tokenise`."""

    def is_joined(token: str) -> bool:
        # The joiner may itself occur in the text, where it is a token with nothing but marks on it.
        return token.startswith(JOINER) and not regex.fullmatch(f"{JOINER}{MARK_CLASS}*", token)

    return "".join(token[1:] if is_joined(token) else f" {token}" for token in tokens)[1:]


def fold_case(text: str) -> str:
    """Lower-case `text`, keeping its length: `str.lower` turns Turkish İ into two characters."""
    return text.replace("İ", "i").lower()


def fold_tokens(tokens: Sequence[str]) -> list[str]:
    return fold_case("\n".join(tokens)).split("\n") if tokens else []


@lru_cache(maxsize=1 << 18)
def is_word(token: str) -> bool:
    """Return whether `token` is a word or a number, as opposed to punctuation."""
    return _HAS_LETTER.search(token, concurrent=False) is not None
