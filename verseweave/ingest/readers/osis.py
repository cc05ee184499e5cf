"""OSIS, with verses as containers or as `sID` and `eID` milestones."""

import re
from collections.abc import Iterator
from functools import lru_cache

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.xml import XML_LANG, Element, find_root_tag, parse_xml
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import (
    NUMBERS_BY_LABEL,
    normalise_licence,
    parse_chapter_number,
    parse_language_code,
)
from verseweave.ingest.readers.xml_walker import ElementHandler, XmlVerseWalker, ignore_element
from verseweave.schemas.refs import BOOK, CHAPTER, encode_verse_key, parse_book, parse_verses

_HEADING_MARKERS = {"main": "mt1", "parallel": "r", "acrostic": "qa", "chapter": "cl", "sub": "s2"}
_PERIPHERAL_DIVISIONS = {
    "introduction",
    "preface",
    "front",
    "back",
    "titlePage",
    "glossary",
    "index",
}
_PERIPHERAL_DIVISIONS |= {"concordance", "outline", "coverPage", "tableofContents", "imprimatur"}
_ID_SEPARATOR = re.compile(r"\s+|[-–](?=\d?[A-Za-z]+\.)")


def is_osis(file: InputFile, head_text: str) -> bool:
    return find_root_tag(head_text) == "osis"


def read_osis(file: InputFile) -> Iterator[RawEdition]:
    root = parse_xml(file)
    raw_edition = RawEdition(str(file))
    if (osis_text := root.find(".//{*}osisText")) is not None:
        # Only the first <work> describes this text. The others are works that it cites.
        work_path = "{*}header/{*}work[1]/{*}"
        raw_edition.language = parse_language_code(
            osis_text.get(XML_LANG), osis_text.findtext(f"{work_path}language")
        )
        raw_edition.licence = normalise_licence(osis_text.findtext(f"{work_path}rights"))
    yield OsisVerseWalker(raw_edition).read_document(root)


@lru_cache(maxsize=4096)
def _parse_chapter_key(identifier: str) -> int:
    book, _, chapter = identifier.rpartition(":")[2].strip().partition(".")
    if not chapter:
        raise InputError(f"{identifier[:40]!r} is not an osisID such as Mark.1.16.")
    return encode_verse_key(parse_book(book), parse_chapter_number(chapter), 0)


def _parse_single_id(identifier: str) -> tuple[int, int]:
    chapter, _, verses = identifier.partition("!")[0].rpartition(".")
    chapter_key, (first_verse, last_verse) = (
        _parse_chapter_key(chapter or identifier),
        parse_verses(verses),
    )
    return chapter_key + first_verse, chapter_key + last_verse


def _parse_osis_id(identifier: str) -> tuple[int, int]:
    """Return the first and last key of an `osisID`.

    Accepts `Mark.1.1`, `KJV:Mark.1.1!a`, `Mark.1.1 Mark.1.2` and `Mark.1.1-Mark.1.2`.
    """
    if identifier.count(".") <= 2:
        return _parse_single_id(identifier)
    spans = [_parse_single_id(verse_id) for verse_id in _ID_SEPARATOR.split(identifier.strip())]
    first_key, last_key = min(spans)[0], max(spans)[1]
    if first_key // BOOK != last_key // BOOK:
        raise InputError(f"the verses of {identifier[:40]!r} are in different books.")
    return first_key, last_key


class OsisVerseWalker(XmlVerseWalker):
    def __init__(self, raw_edition: RawEdition) -> None:
        handlers: dict[str, ElementHandler] = {
            **dict.fromkeys(("header", "note", "figure", "index", "titlepage"), ignore_element),
            **dict.fromkeys(
                ("lg", "list", "table", "row", "cell", "salute"), self.handle_word_boundary
            ),
            **dict.fromkeys(("closer", "signed", "lb"), self.handle_word_boundary),
            "verse": self.handle_verse,
            "chapter": self._handle_chapter,
            "div": self._handle_division,
            "title": self._handle_title,
            "head": lambda element: self.handle_heading(element, "s1"),
            "speaker": lambda element: self.handle_heading(element, "sp"),
            "p": lambda element: self._handle_block(element, "p"),
            "item": lambda element: self._handle_block(element, "li1"),
            "l": self._handle_poetry_line,
            "q": self._handle_quotation,
            "milestone": self._handle_milestone,
            "seg": self._handle_segment,
        }
        super().__init__(raw_edition, handlers)
        self._last_chapter: str | None = None
        self._last_chapter_key = 0

    def mask_start_milestones(self, milestones: list[Element]) -> list[bool]:
        return [milestone.get(b"eID") is None for milestone in milestones]

    def get_verse_labels(self, verses: list[Element]) -> list[str]:
        return [verse.get(b"osisID", "") for verse in verses]

    def parse_span(self, element: Element) -> tuple[int, int]:
        identifier = element.get(b"osisID") or element.get(b"sID", "")
        chapter, _, verse = identifier.rpartition(".")
        if chapter == self._last_chapter and (number := NUMBERS_BY_LABEL.get(verse)):
            key = self._last_chapter_key + number
            return key, key
        span = _parse_osis_id(identifier)
        self.raw_edition.record_label(verse, *span)
        if identifier.count(".") == 2 and verse in NUMBERS_BY_LABEL and "!" not in chapter:
            self._last_chapter, self._last_chapter_key = chapter, span[0] // CHAPTER * CHAPTER
        return span

    def handle_verse(self, element: Element) -> None:
        if element.get(b"eID") is not None:
            self.end_verse()
            return
        self.open_verse(element)
        if element.get(b"sID") is None:
            self.walk_element(element)
            # An empty element without sID is a start milestone in some files, and an empty verse in
            # others.
            if self.fragments or len(element):
                self.end_verse()

    def _handle_chapter(self, element: Element) -> None:
        start_id, identifier = element.get("sID"), element.get("osisID")
        try:
            chapter_ids = element.get("eID") is None and (identifier or start_id or "").split()
            self.begin_chapter(_parse_chapter_key(chapter_ids[0]) if chapter_ids else 0)
        except InputError:  # verse ids include their chapter, so only Psalm titles need this key
            self.begin_chapter(0)
        self.walk_element(element)
        if len(element):
            self.begin_chapter(0)

    def _handle_division(self, element: Element) -> None:
        division_type = element.get("type")
        if division_type in _PERIPHERAL_DIVISIONS and not self._contains_verse(element):
            return
        if division_type == "chapter":
            self._handle_chapter(element)
        elif division_type == "book":
            self.begin_chapter(0)
            self.walk_element(element)
        elif division_type in ("paragraph", "x-p"):
            self._handle_block(element, "p")
        else:
            self.handle_word_boundary(element)

    def _handle_title(self, element: Element) -> None:
        title_type = element.get("type", "")
        is_canonical = element.get("canonical") == "true" and title_type not in _HEADING_MARKERS
        if is_canonical or (title_type == "psalm" and element.get("canonical") != "false"):
            self.handle_psalm_title(element)
        else:
            self.handle_heading(element, _HEADING_MARKERS.get(title_type, "s1"))

    def _handle_block(self, element: Element, marker: str) -> None:
        if element.get("eID") is None:
            self.handle_paragraph(element, marker)
        else:
            self.fragments.append(" ")

    def _handle_poetry_line(self, element: Element) -> None:
        level = element.get("level")
        self._handle_block(element, f"q{level}" if level in ("2", "3", "4") else "q1")

    def _handle_quotation(self, element: Element) -> None:
        """Add a quotation, with any quotation marks that its `marker` attribute supplies."""
        marker = element.get("marker", "")
        self.fragments.append(marker)
        self.walk_element(element)
        if marker and (element.text or len(element)):
            self.fragments.append(marker)

    def _handle_milestone(self, element: Element) -> None:
        milestone_type = element.get("type")
        if milestone_type == "cQuote":
            self.fragments.append(element.get("marker", ""))
        elif milestone_type in ("x-p", "x-extra-p"):
            self.add_marker("p")
        elif milestone_type == "line":
            self.fragments.append(" ")

    def _handle_segment(self, element: Element) -> None:
        if element.get("type") != "x-variant" or element.get("subType", "x-1") == "x-1":
            self.walk_element(element)
