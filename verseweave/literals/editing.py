"""Edits a hypothesis, and keeps its word offsets and `carried` list consistent."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import regex

from verseweave.schemas.records import Hypothesis, Word

LITERAL, UNVERIFIED = "literal", "unverified"
"""The origins of a literal taken from the sources, and of a number that a person must check."""

UNVERIFIED_CONFIDENCE = 0.1
"""The maximum confidence of an unverified word, and of its verse."""

_LITERAL_CONFIDENCE = 0.95
_SPACED_CHARACTER = regex.compile(r"[\p{Lu}\p{Ll}\p{N}]")
_CLOSING = regex.compile(r"[ .,;:!?\p{Pe}\p{Pf}]|$")
_EMPTY_BRACKETS = ("()", "[]", "（）")


class Edit(NamedTuple):
    """Replace `text[start:end]` with `replacement`, which becomes a word of `origin`."""

    start: int
    end: int
    replacement: str
    origin: str = LITERAL


def replace_spans(text: str, edits: Sequence[Edit]) -> str:
    """Apply `edits`, which are in order and do not overlap."""
    pieces, offset = [], 0
    for edit in edits:
        pieces += [text[offset : edit.start], edit.replacement]
        offset = edit.end
    return "".join(pieces) + text[offset:]


def pad_literal(text: str, start: int, end: int, form: str) -> str:
    """Add the spaces that keep `form` from merging with its neighbours at `text[start:end]`."""
    if not form:
        return form
    previous_character, next_character = text[start - 1 : start], text[end : end + 1]
    # Letters may follow a digit, as an ordinal or case ending.
    merges_after = next_character.isdecimal() or (
        form[-1].isalpha() and next_character.lower() != next_character.upper()
    )
    return " " * bool(_SPACED_CHARACTER.match(previous_character)) + form + " " * bool(merges_after)


def apply_edits(hypothesis: Hypothesis, edits: Iterable[Edit]) -> Hypothesis:
    """Apply non-overlapping `edits`. A deletion also removes its space and empty brackets."""
    text, words, carried_words = hypothesis.text, list(hypothesis.words), list(hypothesis.carried)
    if not (edits := sorted(edits, reverse=True)):
        return hypothesis
    for start, end, replacement, origin in edits:
        end = min(end, len(text))
        if not replacement:
            start, end = _widen_deletion(text, start, end)
        shift = len(replacement) - (end - start)
        words = [
            word._replace(start=word.start + shift) if word.start >= end else word
            for word in words
            if word.start >= end or word.start + len(word.text) <= start
        ]
        if form := replacement.strip():
            is_flagged = origin == UNVERIFIED
            confidence = UNVERIFIED_CONFIDENCE if is_flagged else _LITERAL_CONFIDENCE
            if is_flagged or hypothesis.words:
                words.append(
                    Word(
                        text=form,
                        start=start + replacement.index(form),
                        confidence=confidence,
                        origin=origin,
                        alternatives=(),
                    )
                )
            carried_words += [form] * (is_flagged and form not in carried_words)
        text = text[:start] + replacement + text[end:]
    return replace(
        hypothesis,
        text=text,
        carried=[word for word in carried_words if word in text],
        words=sorted(words, key=lambda word: word.start),
    )


def _widen_deletion(text: str, start: int, end: int) -> tuple[int, int]:
    if text[start - 1 : start] + text[end : end + 1] in _EMPTY_BRACKETS:
        start, end = start - 1, end + 1
    if text[start - 1 : start] == " " and _CLOSING.match(text, end):
        return start - 1, end
    return start, end + (start == 0 and text[end : end + 1] == " ")
