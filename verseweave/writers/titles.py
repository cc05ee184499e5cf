"""A book's names, and the running header, contents entries and main title that show them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from verseweave.writers.slots import BookIndex, Line, Replacement

_IDENTIFICATION_MARKERS = ("id", "usfm", "ide", "sts", "rem")
_TITLE_FAMILIES = ("h", "toc", "mt")


@dataclass(frozen=True)
class BookName:
    """The three names of Paratext's `BookNames.xml`. Any of them may be empty."""

    abbreviation: str = ""
    short_name: str = ""
    long_name: str = ""

    def __bool__(self) -> bool:
        return bool(self.abbreviation or self.short_name or self.long_name)

    def get_titles(self) -> dict[str, str]:
        """Return the text of each title marker, in the order of a book's header."""
        short_name = self.short_name or self.long_name or self.abbreviation
        long_name = self.long_name or short_name
        return {
            "h": short_name,
            "toc1": long_name,
            "toc2": short_name,
            "toc3": self.abbreviation or short_name,
            "mt1": long_name,
        }


def list_title_lines(book: BookIndex) -> list[Line]:
    return [line for line in book.header_lines if line.marker_family in _TITLE_FAMILIES]


def read_book_name(book: BookIndex) -> BookName:
    """Return the names in the header of `book`."""
    titles = {
        _get_standard_marker(line): " ".join(book.text[start:end] for start, end in line.text_runs)
        for line in list_title_lines(book)
        if line.has_words
    }
    return BookName(
        titles.get("toc3", ""),
        titles.get("toc2") or titles.get("h", ""),
        titles.get("toc1") or titles.get("mt1", ""),
    )


def add_titles(book: BookIndex, name: BookName) -> Iterator[Replacement]:
    """Fill the empty title markers of `book`, or add all of them if it has none."""
    titles, title_lines = name.get_titles(), list_title_lines(book)
    for line in title_lines:
        if not line.has_words and (title := titles.get(_get_standard_marker(line))):
            yield line.content_start, line.end, f" {title}"
    identification = list(
        takewhile(lambda line: line.marker in _IDENTIFICATION_MARKERS, book.header_lines)
    )
    if identification and not title_lines:
        lines = "".join(f"{book.newline}\\{marker} {title}" for marker, title in titles.items())
        yield identification[-1].end, identification[-1].end, lines


def _get_standard_marker(line: Line) -> str:
    return {"h1": "h", "mt": "mt1"}.get(line.marker, line.marker)
