"""USFX, the XML form of USFM that eBible.org publishes."""

from collections.abc import Iterator
from functools import partial

from lxml import etree

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.xml import Element, find_root_tag, parse_xml
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import parse_chapter_number, parse_language_code
from verseweave.ingest.readers.usfm_verses import describe_extra_book
from verseweave.ingest.readers.xml_walker import ElementHandler, XmlVerseWalker, ignore_element
from verseweave.schemas.books import BOOKS
from verseweave.schemas.refs import ONE_CHAPTER_BOOKS, encode_verse_key, parse_book
from verseweave.text.usfm import EXTRA_BOOKS, PERIPHERAL_BOOKS, Role, classify_marker

_IGNORED_TAGS = (
    "languagecode id ide h toc toca rem sts f fe ef x ex fig ca cp va vp rq xt fm milestone"
)


def is_usfx(file: InputFile, head_text: str) -> bool:
    return find_root_tag(head_text) == "usfx"


def read_usfx(file: InputFile) -> Iterator[RawEdition]:
    root = parse_xml(file)
    raw_edition = RawEdition(
        str(file), language=parse_language_code(root.findtext("{*}languageCode"))
    )
    # As in USFM, a verse runs to the next one.
    etree.strip_tags(root, "{*}ve")
    yield _UsfxVerseWalker(raw_edition).read_document(root)


class _UsfxVerseWalker(XmlVerseWalker):
    def __init__(self, raw_edition: RawEdition) -> None:
        block_tags = ("p", "q", "d", "s", "b", "mt", "cl")
        handlers: dict[str, ElementHandler] = {
            **dict.fromkeys(_IGNORED_TAGS.split(), ignore_element),
            **dict.fromkeys(("table", "tr", "th", "thr", "tc", "tcr"), self.handle_word_boundary),
            **{tag: partial(self._handle_block, tag) for tag in block_tags},
            "optionallinebreak": self.handle_word_boundary,
            "book": self._handle_book,
            "c": self._handle_chapter,
            "v": self.handle_verse,
            "cs": self._handle_character_style,
        }
        super().__init__(raw_edition, handlers)
        self._book_number = 0

    def _handle_book(self, element: Element) -> None:
        try:
            self._book_number = parse_book(element.get("id", "").strip())
        except InputError as error:
            self.report_error(element, error)
            return
        if BOOKS[self._book_number - 1] in EXTRA_BOOKS:
            self.raw_edition.add_warning(element.sourceline, describe_extra_book(self._book_number))
        if BOOKS[self._book_number - 1] not in PERIPHERAL_BOOKS:
            # A book of one chapter may have no <c>.
            has_one_chapter = BOOKS[self._book_number - 1] in ONE_CHAPTER_BOOKS
            self.begin_chapter(encode_verse_key(self._book_number, 1, 0) if has_one_chapter else 0)
            self.walk_element(element)
        self.begin_chapter(0)
        self._book_number = 0

    def _handle_chapter(self, element: Element) -> None:
        try:
            number = parse_chapter_number(element.get("id") or element.text)
        except InputError as error:
            self.report_error(element, error)
            return
        self.begin_chapter(self._book_number and encode_verse_key(self._book_number, number, 0))
        if len(element):
            self.walk_element(element)

    def get_verse_labels(self, verses: list[Element]) -> list[str]:
        return [verse.get(b"id", "") for verse in verses]

    def parse_span(self, element: Element) -> tuple[int, int]:
        return self.parse_verse_label(
            element.get(b"id") or element.text or "",
            "this verse is in no chapter. Put a <c> of a <book> before it.",
        )

    def handle_verse(self, element: Element) -> None:
        self.open_verse(element)
        # By the schema, <v> may contain the printed number. Some files put the verse text there.
        if len(element) or (
            element.text and element.text.strip() != element.get("id", element.text)
        ):
            self.walk_element(element)

    def _handle_block(self, tag: str, element: Element) -> None:
        marker, level = element.get("sfm") or tag, element.get("level", "1")
        if marker in ("q", "s", "mt", "ms", "li", "pi"):
            marker += level if level.isdecimal() else "1"
        role = classify_marker(marker)
        # A title between two verses is a heading, as in Psalm 119.
        if role is Role.PSALM_TITLE and not (self.has_text() and _is_followed_by_verse(element)):
            self.handle_psalm_title(element)
        elif role in (Role.HEADING, Role.PSALM_TITLE):
            self.handle_heading(element, marker)
        elif role is not Role.FRONT or self._contains_verse(element):
            self.handle_paragraph(element, marker)

    def _handle_character_style(self, element: Element) -> None:
        if classify_marker(element.get("sfm", "")) not in (Role.NOTE, Role.ASIDE):
            self.walk_element(element)


def _is_followed_by_verse(element: Element) -> bool:
    """Return whether the next verse starts before any text that follows `element`."""
    next_element = None if (element.tail or "").strip() else element.getnext()
    while next_element is not None and not (next_element.text or "").strip():
        if next_element.tag.rpartition("}")[2] == "v":
            return True
        next_element = next_element[0] if len(next_element) else next_element.getnext()
    return False
