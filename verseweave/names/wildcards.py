"""Renderings in Paratext's notation: `*` in a word is any letters, `*` alone is an optional word,
and `**` is any number of words."""

from collections.abc import Sequence
from functools import lru_cache

import regex

from verseweave.text.scripts import is_unspaced
from verseweave.text.tokenise import APOSTROPHES

_LETTER = r"[\p{L}\p{M}\p{N}]"
# Many orthographies write a glottal stop as an apostrophe.
_WILDCARD_PATTERN = rf"[\p{{L}}\p{{M}}\p{{N}}{APOSTROPHES}]*"
_GAP_PATTERNS = {"*": r"(?:\S+\s+)??", "**": r"(?:\S+\s+)*?"}


def strip_wildcards(rendering: str) -> str:
    return " ".join(rendering.replace("*", "").split())


@lru_cache(maxsize=1 << 14)
def compile_renderings(renderings: tuple[str, ...]) -> regex.Pattern:
    """Return a pattern that finds any of `renderings` as whole words, in any letter case.

    It matches running text, and also tokens that are joined by spaces.
    """
    alternatives = [
        _translate_rendering(rendering)
        for rendering in sorted(renderings, key=len, reverse=True)
        if strip_wildcards(rendering)
    ]
    return regex.compile("|".join(alternatives) or "(?!)", regex.IGNORECASE)


def _translate_rendering(rendering: str) -> str:
    if is_unspaced([rendering]):
        parts = (part.replace(" ", "") for part in rendering.split("*"))
        return ".*?".join(" ?".join(map(regex.escape, part)) for part in parts if part)
    words = rendering.split()
    word_indices = [index for index, word in enumerate(words) if word.strip("*")]
    pattern = "".join(
        _GAP_PATTERNS.get(word) or _translate_word(word) + r"\s+"
        for word in words[word_indices[0] : word_indices[-1] + 1]
    ).removesuffix(r"\s+")
    return f"(?<!{_LETTER}){pattern}(?!{_LETTER})"


def _translate_word(word: str) -> str:
    parts: Sequence[str] = regex.findall(r"\*+|.", word)
    return "".join(
        _WILDCARD_PATTERN if "*" in part else " ?- ?" if part == "-" else regex.escape(part)
        for part in parts
    )
