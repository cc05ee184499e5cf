"""Zefania XML."""

from collections.abc import Iterator

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.xml import Element, find_root_tag, parse_xml
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import (
    normalise_licence,
    parse_chapter_number,
    parse_language_code,
)
from verseweave.ingest.readers.xml_walker import ElementHandler, XmlVerseWalker, ignore_element
from verseweave.schemas.books import BOOK_NUMBERS, BOOKS, find_exact_book_number
from verseweave.schemas.refs import encode_verse_key

# After book 66, Zefania's book numbers differ from the catalog's.
_BOOKS_AFTER_REVELATION = (
    "JDT WIS TOB SIR BAR 1MA 2MA DAG ESG MAN 3MA 4MA LJE 1ES 2ES ODA PSS LAO ENO"
)
_BOOKS_BY_NUMBER = dict(enumerate([*BOOKS[:66], *_BOOKS_AFTER_REVELATION.split()], start=1))
_BOOKS_BY_NUMBER |= {87: "SUS", 88: "BEL", 89: "PS2"}
_IGNORED_TAGS = ("information", "note", "xref", "prolog", "remark", "media", "appendix")


def is_zefania(file: InputFile, head_text: str) -> bool:
    return find_root_tag(head_text) == "xmlbible"


def read_zefania(file: InputFile) -> Iterator[RawEdition]:
    root = parse_xml(file)
    raw_edition = RawEdition(
        str(file),
        language=parse_language_code(root.findtext("{*}INFORMATION/{*}language")),
        licence=normalise_licence(root.findtext("{*}INFORMATION/{*}rights")),
    )
    yield _ZefaniaVerseWalker(raw_edition).read_document(root)


def _parse_book_number(book: Element) -> int:
    """Return the catalog's book number. After 66, numbers vary by file, so a name wins."""
    label = book.get("bnumber", "").strip()
    number = int(label) if label.isdecimal() and len(label) < 4 else 0
    if 0 < number <= 66:
        return number
    for name in (book.get("bname", ""), book.get("bsname", "")):
        if (named_book := find_exact_book_number(name)) and (named_book > 66 or not number):
            return named_book
    if number not in _BOOKS_BY_NUMBER:
        raise InputError(f"unknown book number {label[:40]!r}. Give its English name in bname.")
    return BOOK_NUMBERS[_BOOKS_BY_NUMBER[number]]


class _ZefaniaVerseWalker(XmlVerseWalker):
    def __init__(self, raw_edition: RawEdition) -> None:
        handlers: dict[str, ElementHandler] = {
            **dict.fromkeys(_IGNORED_TAGS, ignore_element),
            "biblebook": self._handle_book,
            "chapter": self._handle_chapter,
            "vers": self.handle_verse,
            "caption": lambda element: self.handle_heading(element, "s1"),
            "div": self._handle_note_container,
            "br": self._handle_line_break,
        }
        super().__init__(raw_edition, handlers)
        self._book_number = 0

    def _handle_book(self, element: Element) -> None:
        try:
            self._book_number = _parse_book_number(element)
        except InputError as error:
            self.report_error(element, error)
            return
        self.walk_element(element)
        self._book_number = 0

    def _handle_chapter(self, element: Element) -> None:
        try:
            number = parse_chapter_number(element.get("cnumber"))
        except InputError as error:
            self.report_error(element, error)
            return
        self.begin_chapter(self._book_number and encode_verse_key(self._book_number, number, 0))
        self.walk_element(element)
        self.begin_chapter(0)

    def get_verse_labels(self, verses: list[Element]) -> list[str]:
        return ["" if verse.get(b"enumber") else verse.get(b"vnumber", "") for verse in verses]

    def parse_span(self, element: Element) -> tuple[int, int]:
        label, last_label = element.get(b"vnumber", ""), element.get(b"enumber")
        return self.parse_verse_label(
            f"{label}-{last_label}" if last_label else label,
            "this verse is in no <CHAPTER> of a <BIBLEBOOK>.",
        )

    def handle_verse(self, element: Element) -> None:
        self.open_verse(element)
        self.walk_element(element)
        self.end_verse()

    def _handle_note_container(self, element: Element) -> None:
        """Add the text of a <DIV>, if any, without the indentation around its notes."""
        if text := self._extract_text(element):
            self.fragments.append(f" {text} ")

    def _handle_line_break(self, element: Element) -> None:
        if element.get("art") == "x-p":
            self.add_marker("p")
        self.handle_word_boundary(element)
