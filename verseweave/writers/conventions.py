"""A project's Unicode normalisation and no-break spaces, which the catalog does not store."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import regex

from verseweave.writers.word_notes import WORD_NOTE

_NO_BREAK_SPACES = "\u00a0\u202f\u2007~"
_MAX_CHARACTERS_PER_BOOK = 100_000
_MARKER = regex.compile(r"\\[cv]\s+[^\s\\]+\s*|\\\+?[a-z0-9-]*(?:\*|\s*)")
# A space that is not between two letters, with the character before it and the token after it.
_SPACE = regex.compile(
    rf"(?P<space>[ {_NO_BREAK_SPACES}])(?!(?<=[\p{{L}}\p{{M}}].)\p{{L}})"
    r"(?<=(?P<left>\S).)(?=(?P<right>\d{3}(?!\d)|\S))"
)
# The space after a marker, a note's caller or its origin is markup, and so is one before a marker.
_SPACE_OUTSIDE_MARKERS = regex.compile(
    rf"(?:{WORD_NOTE.pattern}| ?\\(?:(?:[fx]|fr|xo) \S+|[a-z0-9]+) ?)(*SKIP)(*FAIL)"
    rf"|{_SPACE.pattern}"
)
_OPENING_PUNCTUATION = regex.compile(r"[\p{Ps}\p{Pi}\p{Pd}¿¡]")
_LETTER = regex.compile(r"[\p{L}\p{M}]")
_DIGIT = regex.compile(r"\d")


class TextConventions:
    """Learned from the USFM of `books`. `declared_form` is the project's `NormalizationForm`."""

    def __init__(self, books: Iterable[str], declared_form: str = "") -> None:
        sample = _MARKER.sub("\n", "\n".join(book[:_MAX_CHARACTERS_PER_BOOK] for book in books))
        self._is_decomposed = declared_form.upper() == "NFD" or (
            declared_form.upper() != "NFC" and _is_mostly_decomposed(sample)
        )
        self._space_counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        if any(space in sample for space in _NO_BREAK_SPACES):
            for match in _SPACE.finditer(sample):
                for context in _list_contexts(match):
                    self._space_counts[context][match["space"]] += 1

    def format_usfm(self, text: str) -> str:
        """Return the USFM fragment `text` in the project's form. Ingest reads both alike."""
        if self._space_counts:
            text = _SPACE_OUTSIDE_MARKERS.sub(self._select_space, text)
        return unicodedata.normalize("NFD", text) if self._is_decomposed else text

    def _select_space(self, match: regex.Match) -> str:
        """Return the most frequent space of the most specific context that the project has."""
        for context in _list_contexts(match) if match["space"] == " " else ():
            if counts := self._space_counts.get(context):
                return counts.most_common(1)[0][0]
        return match["space"]


def _list_contexts(match: regex.Match) -> list[tuple[str, str]]:
    """Return both neighbours of a space, and then each punctuation mark that may bind it."""
    left, right = (_DIGIT.sub("0", _LETTER.sub("a", match[side])) for side in ("left", "right"))
    contexts = [(left, right)]
    if _OPENING_PUNCTUATION.match(left):
        contexts.append((left, ""))
    if not right.isalnum():
        contexts.append(("", right))
    return contexts


def _is_mostly_decomposed(text: str) -> bool:
    decomposed_count = len(text) - len(unicodedata.normalize("NFC", text))
    composed_count = len(unicodedata.normalize("NFD", text)) - len(text)
    return decomposed_count > composed_count
