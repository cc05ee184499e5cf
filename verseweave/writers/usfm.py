"""Books as USFM and as USX."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from lxml import etree
from lxml.builder import E

from verseweave.schemas.refs import BOOK, CHAPTER, get_book_code
from verseweave.writers.verses import Verse

# USFM has no escapes that Paratext reads, so these characters are replaced by look-alikes.
_HOMOGLYPHS = {"\\": "\u29f5", "~": "\u223c", "/": "\u2215", "|": "\u2223"}
_MARKUP = re.compile(r'[\\~]|/(?=/)|\|(?=\s*[\w-]+\s*=\s*")')
_INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BLANK_LINE, _TITLE = "b", "d"

Event = tuple[str, str]
"""`c` or `v` with its number, a paragraph marker with nothing, or no marker with text."""


def escape_markup(text: str) -> str:
    """Replace the characters that USFM would parse as markup. The length is unchanged."""
    return _MARKUP.sub(lambda match: _HOMOGLYPHS[match[0]], text)


def replace_invalid_characters(text: str) -> str:
    return _INVALID_XML_CHARACTERS.sub("\ufffd", text)


def group_by_book(verses: Sequence[Verse]) -> dict[int, list[Verse]]:
    return {book: list(group) for book, group in groupby(verses, lambda verse: verse.key // BOOK)}


def format_file_name(book: int, prefix: str, naming_pattern: str, suffix: str) -> str:
    """Name a book's file as Paratext does, which skips 40. Patterns are 41MAT, MAT and 41."""
    number = f"{book + (book >= 40):02}" if book < 100 else f"{'ABC'[book // 10 - 10]}{book % 10}"
    stems = {"MAT": get_book_code(book * BOOK), "40": number, "41": number}
    return prefix + stems.get(naming_pattern, number + stems["MAT"]) + suffix


def generate_events(verses: Sequence[Verse]) -> Iterator[Event]:
    for chapter, group in groupby(verses, lambda verse: verse.key // CHAPTER):
        yield "c", str(chapter % CHAPTER)
        has_open_paragraph = False
        for verse in group:
            if not verse.last_key % CHAPTER:
                yield from [(_TITLE, ""), ("", verse.text)]
                continue
            starts = sorted({0, *(offset for offset, _ in verse.breaks)})
            for start, end in zip(starts, [*starts[1:], None], strict=True):
                markers = [marker for offset, marker in verse.breaks if offset == start]
                paragraph_markers = [marker for marker in markers if marker != _BLANK_LINE]
                if _BLANK_LINE in markers and has_open_paragraph:
                    yield _BLANK_LINE, ""
                if markers or not has_open_paragraph:
                    yield paragraph_markers[-1] if paragraph_markers else "p", ""
                has_open_paragraph = True
                if not start:
                    yield "v", verse.label
                yield "", verse.text[start:end].strip()


def render_usfm_chapters(verses: Sequence[Verse]) -> str:
    """Return the chapters of `verses` as USFM, with each marker at the start of a line."""
    return "".join(
        f"\n\\{marker} {value}".rstrip() if marker else f" {value}"
        for marker, value in generate_events(verses)
    )


def render_usfm_book(verses: Sequence[Verse], remark: str) -> bytes:
    header = f"\\id {get_book_code(verses[0].key)}\n\\ide UTF-8\n\\rem {escape_markup(remark)}"
    return f"{header}{render_usfm_chapters(verses)}\n".encode()


def render_usx_book(verses: Sequence[Verse], remark: str) -> bytes:
    book = get_book_code(verses[0].key)
    root = E.usx(E.book(code=book, style="id"), E.para(remark, style="rem"), version="3.0")
    chapter = verse = ""
    last_paragraph = root
    for marker, value in [*generate_events(verses), ("c", "")]:
        if verse and marker in ("c", "v"):
            last_paragraph.append(E.verse(eid=verse))
            verse = ""
        if marker == "c":
            root.extend([E.chapter(eid=chapter)] if chapter else [])
            chapter = f"{book} {value}"
            root.extend([E.chapter(number=value, style="c", sid=chapter)] if value else [])
        elif marker == "v":
            verse = f"{chapter}:{value}"
            if len(root[-1]):
                root[-1][-1].tail = " "
            root[-1].append(E.verse(number=value, style="v", sid=verse))
        elif marker:
            root.append(E.para(style=marker))
        elif len(last_paragraph := root[-1]):
            last_paragraph[-1].tail = value
        else:
            last_paragraph.text = value
            last_paragraph.attrib.update({"vid": verse} if verse else {})
    for element in root:
        element.tail = "\n"
    return etree.tostring(root, xml_declaration=True, encoding="utf-8")


BOOK_FORMATTERS = {"usfm": render_usfm_book, "usx": render_usx_book}
