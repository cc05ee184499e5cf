"""The offsets of each verse's lines, headings and notes in the text of a USFM book."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile

from verseweave.errors import InputError
from verseweave.schemas.refs import CHAPTER, parse_verses
from verseweave.text.placeholders import WORD_CHARACTER
from verseweave.text.usfm import PARAGRAPH_ROLES, Role, classify_marker
from verseweave.writers.verses import Verse

_WITHIN_VERSE = r"(?:(?!\\[vc]\s).)*?"
_TOKEN = re.compile(
    r"\\c\s*(?P<chapter>\d+)"
    r"|\\v(?![a-z*])\s*(?P<verse>[^\s\\]+)(?:\s*\\(?P<alias>v[ap])\s[^\\]*\\(?P=alias)\*)*"
    rf"|\\(?P<note>e?fe?|e?x|fig|fm|rq|xt|pro|cat|[vc]a|vp)\s{_WITHIN_VERSE}\\(?P=note)\*"
    rf"|\\esb\s{_WITHIN_VERSE}\\esbe"
    r"|\\\+?(?P<name>[a-z][a-z0-9-]*)?(?P<closing>\*)?"
    r"|\|[^\\]*(?=\\\+?[a-z0-9]*\*)"
    r"|(?P<text>[^\s\\](?:[^\\|]*[^\s\\|])?)",
    re.IGNORECASE | re.DOTALL,
)
_TEXTLESS_MARKERS = ("b", "tr", "s5")

OffsetRange = tuple[int, int]
Replacement = tuple[int, int, str]
"""A start offset, an end offset, and the text to put between them."""


@dataclass
class Line:
    """A paragraph marker or verse number at `start`, and what follows it until the next one."""

    marker: str
    start: int
    content_start: int
    end: int
    text_runs: list[OffsetRange] = field(default_factory=list)
    """The text between markers, without notes, attributes or surrounding whitespace."""
    has_words: bool = False

    @property
    def marker_family(self) -> str:
        """The marker without its level, such as `s` for `s1`."""
        return self.marker.rstrip("0123456789")

    def get_content(self, text: str) -> str:
        return text[self.content_start : self.end].strip()


@dataclass
class Slot:
    """A verse number of the book, or a Psalm title, with or without text."""

    keys: list[int]
    lines: list[Line]
    """The verse number, and then each paragraph or poetry marker within the verse."""
    headings: list[Line]
    paragraph_start: int | None
    """The offset of the paragraph marker, if the verse is the first of its paragraph."""
    paragraph_marker: str
    notes: list[OffsetRange] = field(default_factory=list)

    @property
    def has_words(self) -> bool:
        return any(line.has_words for line in self.lines)

    @property
    def text_runs(self) -> list[OffsetRange]:
        return [text_run for line in self.lines for text_run in line.text_runs]


class BookIndex:
    """Indexes `text`, the USFM of the book whose first key is `book_key`."""

    def __init__(self, text: str, book_key: int) -> None:
        self.text, self.book_key = text, book_key
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.chapter_offsets: dict[int, int] = {}
        self.header_lines: list[Line] = []
        self.slots: list[Slot] = []
        self._chapter_key, self._paragraph_marker = book_key + CHAPTER, "p"
        self._slot: Slot | None = None
        self._line: Line | None = None
        # The lines after the last verse text. The next token shows which verse they belong to.
        self._pending_lines: list[Line] = []
        for token in _TOKEN.finditer(text):
            self._add_token(token)
        self._close_slot(self._pending_lines)
        if self.slots and not self.chapter_offsets:
            self.chapter_offsets[self._chapter_key // CHAPTER] = 0
        self._slots_by_key: dict[int, list[Slot]] = defaultdict(list)
        for slot in self.slots:
            self._slots_by_key[slot.keys[0]].append(slot)

    def find_text_slots(self, verse: Verse) -> list[Slot]:
        """Return the slots that begin within `verse` and have words."""
        keys = range(verse.key, verse.last_key + 1)
        return [slot for key in keys for slot in self._slots_by_key.get(key, ()) if slot.has_words]

    def _add_token(self, token: re.Match[str]) -> None:
        marker = "" if token["closing"] else (token["name"] or "").lower()
        if token["chapter"]:
            self._close_slot(self._pending_lines)
            self._pending_lines, self._line = [], None
            self._chapter_key = self.book_key + int(token["chapter"]) * CHAPTER
            self.chapter_offsets.setdefault(self._chapter_key // CHAPTER, token.start())
        elif token["verse"]:
            self._start_verse(token)
        elif marker == "id" or (marker and classify_marker(marker) in PARAGRAPH_ROLES):
            self._start_paragraph(Line(marker, token.start(), token.end(), token.end()))
        elif self._line:
            self._add_content(self._line, token)

    def _start_paragraph(self, line: Line) -> None:
        self._line = line
        if not (self.chapter_offsets or self.slots):
            self.header_lines.append(line)
        if line.marker == "d" and not self._slot:
            self._open_slot([self._chapter_key], line, line.start)
            return
        self._pending_lines.append(line)
        if _is_body_line(line):
            self._paragraph_marker = line.marker

    def _start_verse(self, token: re.Match[str]) -> None:
        pending_lines, title = self._pending_lines, self._slot
        starts_paragraph = pending_lines and _is_body_line(pending_lines[-1])
        paragraph_start = pending_lines[-1].start if starts_paragraph else None
        if title and self._line is title.lines[0] and _is_empty_title(title):
            # In `\d \v 1`, the title has a verse number.
            self._pending_lines, paragraph_start = self.slots.pop().headings, title.paragraph_start
        self._close_slot(pending_lines[:-1])
        self._line = Line("v", token.start(), token.end(), token.end())
        with suppress(InputError):
            ranges = map(parse_verses, token["verse"].strip(",").split(","))
            numbers = {number for first, last in ranges for number in range(first, last + 1)}
            keys = [self._chapter_key + number for number in sorted(numbers)]
            self._open_slot(keys, self._line, paragraph_start)

    def _open_slot(self, keys: list[int], line: Line, paragraph_start: int | None) -> None:
        headings = [
            pending_line
            for pending_line in self._pending_lines
            if classify_marker(pending_line.marker) is Role.HEADING
        ]
        self._slot = Slot(keys, [line], headings, paragraph_start, self._paragraph_marker)
        self.slots.append(self._slot)
        self._pending_lines = []

    def _close_slot(self, trailing_lines: list[Line]) -> None:
        """Give the open verse those `trailing_lines` that precede any heading or blank line."""
        if self._slot and self._slot.lines[0].marker == "v":
            self._slot.lines += takewhile(_is_body_line, trailing_lines)
        self._slot = None

    def _add_content(self, line: Line, token: re.Match[str]) -> None:
        line.end = token.end()
        if token["text"]:
            line.text_runs.append(token.span())
            line.has_words = line.has_words or bool(WORD_CHARACTER.search(token["text"]))
        if not self._slot:
            return
        if token["text"] and self._pending_lines and classify_marker(line.marker) is Role.BODY:
            self._slot.lines += [*filter(_is_body_line, self._pending_lines[:-1]), line]
            self._pending_lines = []
        if token["note"] and line is self._slot.lines[-1]:
            self._slot.notes.append(token.span())


def _is_body_line(line: Line) -> bool:
    return classify_marker(line.marker) is Role.BODY and line.marker not in _TEXTLESS_MARKERS


def _is_empty_title(slot: Slot) -> bool:
    return slot.lines[0].marker == "d" and not slot.text_runs


def apply_replacements(text: str, replacements: Iterable[Replacement]) -> str:
    """Apply `replacements`, which must not overlap. Insertions at one offset keep their order."""
    parts, offset = [], 0
    for start, end, new_text in sorted(replacements, key=lambda replacement: replacement[:2]):
        parts += [text[offset:start], new_text]
        offset = end
    return "".join([*parts, text[offset:]])
