"""The parts of a Paratext project's `Settings.xml` and `BookNames.xml` that writing uses."""

import codecs
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from verseweave.fileio.inputs import InputFile, make_file_input
from verseweave.fileio.xml import parse_xml
from verseweave.schemas.books import BOOK_NUMBERS, BOOKS
from verseweave.text.normalise import normalise_text
from verseweave.writers.titles import BookName
from verseweave.writers.usfm import escape_markup

_BOOKS_PRESENT = re.compile(r"<BooksPresent\s*(?:/>|>\s*([01]*)\s*</BooksPresent\s*>)")
_ROOT_END = re.compile(r"(\r?\n)?[ \t]*</ScriptureText\s*>")
_ENCODINGS_BY_BOM = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True, kw_only=True)
class ProjectMetadata:
    normalisation_form: str = ""
    verse_separator: str = ":"
    book_names: dict[int, BookName] = field(default_factory=dict)


def read_project_metadata(directory: Path) -> ProjectMetadata:
    book_names, settings = {}, {}
    if file := _find_file(directory, "Settings.xml"):
        settings = {element.tag: (element.text or "").strip() for element in parse_xml(file)}
    if file := _find_file(directory, "BookNames.xml"):
        for element in parse_xml(file).iter("book"):
            names = (normalise_text(element.get(name, "")) for name in ("abbr", "short", "long"))
            book_name = BookName(*map(escape_markup, names))
            if book_name and (book := BOOK_NUMBERS.get(element.get("code", "").upper())):
                book_names[book] = book_name
    return ProjectMetadata(
        normalisation_form=settings.get("NormalizationForm", ""),
        verse_separator=settings.get("ChapterVerseSeparator", "").partition("|")[0] or ":",
        book_names=book_names,
    )


def update_books_present(
    directory: Path, existing_books: Collection[int], written_books: Collection[int]
) -> dict[str, bytes]:
    """Return `Settings.xml` by name, if its `BooksPresent` must change to list `written_books`.

    No other byte changes. A missing or empty element is set only if a book is new, and then lists
    `existing_books` too.
    """
    if not written_books or not (file := _find_file(directory, "Settings.xml")):
        return {}
    content = file.read_bytes()
    # Latin-1 maps each byte to one character, whichever ASCII-compatible encoding the file has.
    encoding = _ENCODINGS_BY_BOM.get(content[:2], "latin-1")
    text = content.decode(encoding)
    match = _BOOKS_PRESENT.search(text)
    all_flags = _set_flags("0" * len(BOOKS), [*existing_books, *written_books])
    element = f"<BooksPresent>{all_flags}</BooksPresent>"
    if match and match[1]:
        (start, end), new_text = match.span(1), _set_flags(match[1], written_books)
    elif set(written_books) <= set(existing_books):
        return {}
    elif match:
        (start, end), new_text = match.span(), element
    elif "<BooksPresent" not in text and (match := _ROOT_END.search(text)):
        start = end = match.start()
        new_text = f"{match[1]}  {element}" if match[1] else element
    else:
        return {}
    new_content = (text[:start] + new_text + text[end:]).encode(encoding)
    return {file.name: new_content} if new_content != content else {}


def _set_flags(flags: str, books: Collection[int]) -> str:
    """Set the flag of each of `books`. The first flag is that of book 1, Genesis."""
    return "".join(
        "1" if book in books else flag for book, flag in enumerate(flags.ljust(max(books), "0"), 1)
    )


def _find_file(directory: Path, name: str) -> InputFile | None:
    return make_file_input(directory / "book").find_nearby_file(name)
