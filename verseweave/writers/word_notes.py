"""Footnotes that list a draft's doubtful and carried-over words, outside the verse's text."""

import re
from collections.abc import Iterator, Sequence

from verseweave.writers.slots import BookIndex, Replacement, Slot
from verseweave.writers.usfm import escape_markup

_PREFIX = "\\f ? \\ft verseweave:"
_WORD_LIST = r"[^\s\\]+(?:, [^\s\\]+)*\."
WORD_NOTE = re.compile(
    rf"{re.escape(_PREFIX)}(?: doubtful: {_WORD_LIST})?(?: carried over: {_WORD_LIST})?\\f\*"
)
"""Matches a note as it was written, and not one to which a person has added a comment."""


def format_word_note(doubtful_words: Sequence[str], carried_words: Sequence[str]) -> str:
    """Return the USFM of the note, or an empty string if there are no words."""
    word_lists = "".join(
        f" {label}: {escape_markup(', '.join(words))}."
        for label, words in [("doubtful", doubtful_words), ("carried over", carried_words)]
        if words
    )
    return word_lists and f"{_PREFIX}{word_lists}\\f*"


def remove_word_notes(book: BookIndex, slot: Slot) -> Iterator[Replacement]:
    for start, end in slot.notes:
        if WORD_NOTE.fullmatch(book.text, start, end):
            yield start, end, ""
