"""Extract verses from XML that marks them as container elements, as milestones, or both."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from itertools import compress, groupby
from operator import attrgetter, not_

from verseweave.errors import InputError
from verseweave.fileio.xml import Element
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import NUMBERS_BY_LABEL, are_consecutive_labels
from verseweave.schemas.refs import CHAPTER, format_ref, parse_verses

ElementHandler = Callable[[Element], object]

# Represents each marker in the text until the verse ends. XML cannot contain this character.
_MARKER_PLACEHOLDER = "\0"
_MIN_BULK_RUN_LENGTH = 6


def ignore_element(element: Element) -> None:
    """Discard `element`. The handler for notes, figures and metadata."""


def _group_children_by_tag(parent: Element) -> Iterable[tuple[str, Iterable[Element]]]:
    # lxml filters by tag much faster than it returns `.tag`, and most chapters contain only verses.
    tag = parent[0].tag
    same_tag_children = list(parent.iterchildren(tag)) if hasattr(parent, "iterchildren") else []
    return (
        [(tag, same_tag_children)]
        if len(same_tag_children) == len(parent)
        else groupby(parent, attrgetter("tag"))
    )


class XmlVerseWalker:
    """Walks an XML document in order, and fills a `RawEdition`.

    A subclass passes `handlers` by lower-case tag; elements with other tags are inline text. It
    also implements `handle_verse`, `parse_span` and `get_verse_labels`. `chapter_key` is the key of
    verse 0 of the current chapter, or 0 outside a chapter.
    """

    def __init__(self, raw_edition: RawEdition, handlers: Mapping[str, ElementHandler]) -> None:
        self.raw_edition = raw_edition
        self.chapter_key = 0
        self.fragments: list[str] = []
        self._handlers = handlers
        self._handlers_by_tag: dict[str, ElementHandler] = {}
        self._span: tuple[int, int] | None = None
        self._line_number = 1
        self._inline_markers: list[tuple[str, str | None]] = []
        self._pending_markers: list[tuple[str, str | None]] = []
        self._opening_title = ""

    def read_document(self, root: Element) -> RawEdition:
        self.walk_element(root)
        self.begin_chapter(0)
        return self.raw_edition

    def walk_element(self, parent: Element) -> None:
        if text := parent.text:
            self.fragments.append(text)
        if len(parent) >= _MIN_BULK_RUN_LENGTH:
            for tag, elements in _group_children_by_tag(parent):
                is_verse = (
                    self._handlers_by_tag.get(tag) or self._resolve_handler(tag)
                ) == self.handle_verse
                (self._walk_verses if is_verse else self._walk_elements)(elements)
        elif len(parent):
            self._walk_elements(parent)

    def _walk_elements(self, elements: Iterable[Element]) -> None:
        append_fragment, handlers = self.fragments.append, self._handlers_by_tag
        for child in elements:
            (handlers.get(child.tag) or self._resolve_handler(child.tag))(child)
            if tail := child.tail:
                append_fragment(tail)

    def _walk_verses(self, verses: Iterable[Element]) -> None:
        """Walk adjacent verse elements, adding the interior of each long run in bulk.

        The first and last of a run may share text or markers with the surrounding elements.
        """
        for child_count, group in groupby(verses, len):
            elements = list(group)
            if not child_count and len(elements) >= _MIN_BULK_RUN_LENGTH:
                self._walk_elements(elements[:1])
                elements = elements[-1:] if self._add_plain_verses(elements[1:-1]) else elements[1:]
            self._walk_elements(elements)

    def _add_plain_verses(self, elements: list[Element]) -> bool:
        """Add verses without markup in bulk, at twice the speed. Return False if impossible."""
        texts, tails = (
            [element.text for element in elements],
            [element.tail or "" for element in elements],
        )
        if not any(texts):
            is_start = self.mask_start_milestones(elements)
            elements, texts = list(compress(elements, is_start)), list(compress(tails, is_start))
            tails = list(compress(tails, map(not_, is_start)))
        if not elements or None in texts or "".join(tails).strip():
            return False
        try:
            keys, last_keys = self._parse_spans(elements)
        except InputError:
            return False
        self.end_verse()
        if self._pending_markers:
            return False
        self.raw_edition.keys += keys
        self.raw_edition.last_keys += last_keys
        self.raw_edition.line_numbers += [element.sourceline for element in elements]
        self.raw_edition.texts.extend(map(str.strip, texts))
        return True

    def _parse_spans(self, elements: list[Element]) -> Iterable[Iterable[int]]:
        first_key, last_key = self.parse_span(elements[0])
        if first_key == last_key and are_consecutive_labels(
            self.get_verse_labels(elements), first_key % CHAPTER
        ):
            return [range(first_key, first_key + len(elements))] * 2
        return zip(*map(self.parse_span, elements), strict=True)

    def get_verse_labels(self, verses: list[Element]) -> list[str]:
        """Return each verse's number attribute, or an empty string if it does not give the span."""
        raise NotImplementedError

    def handle_verse(self, element: Element) -> None:
        raise NotImplementedError

    def parse_span(self, element: Element) -> tuple[int, int]:
        """Return the first and last key of a verse's element, or raise `InputError`."""
        raise NotImplementedError

    def parse_verse_label(self, label: str, no_chapter_message: str) -> tuple[int, int]:
        """Return the first and last key for the verse `label` in the current chapter.

        Outside a chapter, raise `InputError` with `no_chapter_message`.
        """
        if self.chapter_key and (number := NUMBERS_BY_LABEL.get(label)):
            key = self.chapter_key + number
            return key, key
        first_key, last_key = (self.chapter_key + number for number in parse_verses(label))
        if not self.chapter_key:
            raise InputError(no_chapter_message)
        self.raw_edition.record_label(label, first_key, last_key)
        return first_key, last_key

    def mask_start_milestones(self, milestones: list[Element]) -> list[bool]:
        return [True] * len(milestones)

    def _resolve_handler(self, tag: str) -> ElementHandler:
        name = str(tag).rpartition("}")[2].lower()
        return self._handlers_by_tag.setdefault(tag, self._handlers.get(name, self.walk_element))

    def handle_word_boundary(self, element: Element) -> None:
        """Walk `element` with a space on each side. The handler for line breaks and table cells."""
        self.fragments.append(" ")
        self.walk_element(element)
        self.fragments.append(" ")

    def handle_paragraph(self, element: Element, marker: str) -> None:
        self.add_marker(marker)
        self.walk_element(element)
        self.fragments.append(" ")

    def add_marker(self, marker: str, text: str | None = None) -> None:
        self.fragments.append(_MARKER_PLACEHOLDER)
        self._inline_markers.append((marker, text))

    def handle_heading(self, element: Element, marker: str) -> None:
        """Store a heading as a marker, or as a paragraph of text if it contains verses."""
        if self._contains_verse(element):
            self.handle_paragraph(element, marker)
        elif text := self._extract_text(element):
            self.add_marker(marker, text)

    def handle_psalm_title(self, element: Element) -> None:
        """Store a title as verse 0, unless it is all of a numbered verse or a later part of one."""
        span = self._span
        if self._contains_verse(element):
            self.handle_paragraph(element, "d")
        elif span and span[0] % CHAPTER == 1 and not self.has_text():
            self._opening_title += f" {self._extract_text(element)}"
        elif span:
            self.handle_paragraph(element, "d")
        elif self.chapter_key and not self._has_chapter_verses():
            self.begin_verse((self.chapter_key, self.chapter_key), element.sourceline)
            self.handle_paragraph(element, "d")
            self.end_verse()
        else:
            self.handle_heading(element, "d")

    def has_text(self) -> bool:
        """Return whether a verse is open and has text."""
        return bool(self._span) and any(fragment.strip("\0 \n\t") for fragment in self.fragments)

    def _has_chapter_verses(self) -> bool:
        return (
            bool(self.raw_edition.keys)
            and 0 < self.raw_edition.keys[-1] - self.chapter_key < CHAPTER
        )

    def _contains_verse(self, element: Element) -> bool:
        return len(element) > 0 and any(
            str(descendant.tag).rpartition("}")[2].lower() in ("verse", "v", "vers")
            for descendant in element.iter()
        )

    def _extract_text(self, element: Element) -> str:
        fragment_count, marker_count = len(self.fragments), len(self._inline_markers)
        self.walk_element(element)
        text = "".join(self.fragments[fragment_count:]).replace(_MARKER_PLACEHOLDER, " ")
        del self.fragments[fragment_count:], self._inline_markers[marker_count:]
        return " ".join(unicodedata.normalize("NFC", text).split())

    def begin_chapter(self, chapter_key: int) -> None:
        self.end_verse()
        # A title that closes a chapter, as in Habakkuk 3, belongs to its last verse. One that
        # stands between two chapters opens the second.
        title = " ".join(text for marker, text in self._pending_markers if marker == "d" and text)
        if title and (chapter_key or self._has_chapter_verses()):
            self._pending_markers = [
                marker_entry for marker_entry in self._pending_markers if marker_entry[0] != "d"
            ]
            if self._has_chapter_verses():
                self.raw_edition.texts[-1] += f" {title}"
            else:
                self.raw_edition.add_verse(chapter_key, chapter_key, title, self._line_number)
        self.chapter_key = chapter_key

    def report_error(self, element: Element, cause: InputError) -> None:
        self.raw_edition.add_error(element.sourceline, cause)

    def open_verse(self, element: Element) -> None:
        try:
            self.begin_verse(self.parse_span(element), element.sourceline)
        except InputError as error:
            self.report_error(element, error)

    def begin_verse(self, span: tuple[int, int], line_number: int) -> None:
        if self._span or self._inline_markers or not "".join(self.fragments).isspace():
            self.end_verse()
        else:
            self.fragments.clear()
        self._span, self._line_number = span, line_number

    def end_verse(self) -> None:
        """Store the open verse. If none is open, report any accumulated text as outside a verse."""
        text, span, raw_edition = "".join(self.fragments), self._span, self.raw_edition
        self.fragments.clear()
        if span is None:
            if text.strip():
                self._discard_stray_text(text)
            return
        self._span = None
        if self._opening_title:
            text = self._store_opening_title(text, span[0])
        if self._inline_markers or self._pending_markers:
            text = self._store_markers(text)
        raw_edition.add_verse(span[0], span[1], text.strip(), self._line_number)

    def _discard_stray_text(self, text: str) -> None:
        self._pending_markers += self._inline_markers
        self._inline_markers.clear()
        if stray_text := " ".join(text.replace(_MARKER_PLACEHOLDER, " ").split()):
            location = (
                f"after {self.raw_edition.get_ref(-1)}" if self.raw_edition.keys else "at the start"
            )
            if self.chapter_key and not self._has_chapter_verses():
                location = f"before {format_ref(self.chapter_key + 1)}"
            self.raw_edition.add_warning(
                self._line_number,
                f"text {location} is in no verse, and was left out: {stray_text!r}.",
            )

    def _store_opening_title(self, text: str, key: int) -> str:
        title, self._opening_title = self._opening_title, ""
        if not text.replace(_MARKER_PLACEHOLDER, "").strip():
            return title + text
        self.raw_edition.markers.append((len(self.raw_edition.keys), 0, "d", None))
        self.raw_edition.add_verse(key - 1, key - 1, title, self._line_number)
        return text

    def _store_markers(self, text: str) -> str:
        """Record each marker's position, and return `text` without placeholders.

        A marker that no text follows stays pending for the next verse.
        """
        row, markers, pending_markers = (
            len(self.raw_edition.keys),
            self.raw_edition.markers,
            self._pending_markers,
        )
        parts = [part.strip() for part in text.split(_MARKER_PLACEHOLDER)]
        position, previous_part = 0, ""
        for marker_entry, part in zip([None, *self._inline_markers], parts, strict=False):
            if marker_entry:
                pending_markers.append(marker_entry)
            if part:
                if previous_part:
                    position += len("".join(unicodedata.normalize("NFC", previous_part).split()))
                for marker, heading in pending_markers:
                    markers.append((row, position, marker, heading))
                pending_markers.clear()
                previous_part = part
        self._inline_markers.clear()
        return " ".join(filter(None, parts))
