"""Adding drafted headings and introductions to a USFM book, and refreshing unedited ones."""

from collections.abc import Callable, Iterator, Sequence

from verseweave.writers.slots import BookIndex, Line, Replacement, Slot

HEADING_FAMILIES = ("s", "ms", "r", "mr", "sr")
INTRODUCTION_FAMILIES = ("is", "ip", "ipi", "im", "imi", "ipq", "imq", "iq", "ili", "iot", "io")

Paragraph = tuple[str, str]
"""A marker, and its text."""


def list_section_headings(slot: Slot) -> list[Line]:
    return [line for line in slot.headings if line.marker_family in HEADING_FAMILIES]


def list_introduction_lines(book: BookIndex) -> list[Line]:
    return [line for line in book.header_lines if line.marker_family in INTRODUCTION_FAMILIES]


def update_lines(
    lines: Sequence[Line], drafts: Sequence[Paragraph], is_replaceable: Callable[[Line], bool]
) -> Iterator[Replacement]:
    """Replace the text of each replaceable line by its counterpart in `drafts`.

    Lines are paired in order within a marker family, and only if both sides have as many of them.
    """
    for family in dict.fromkeys(line.marker_family for line in lines):
        family_lines = [line for line in lines if line.marker_family == family]
        texts = [text for marker, text in drafts if marker.rstrip("0123456789") == family]
        if len(texts) == len(family_lines):
            for line, text in zip(family_lines, texts, strict=True):
                if is_replaceable(line):
                    yield line.content_start, line.end, f" {text}"


def insert_headings(book: BookIndex, slot: Slot, drafts: Sequence[Paragraph]) -> Replacement:
    """Insert `drafts` before `slot`, and resume its paragraph if it does not begin one."""
    lines, offset = [f"\\{marker} {text}" for marker, text in drafts], slot.paragraph_start
    if offset is None:
        marker = "p" if slot.paragraph_marker == "nb" else slot.paragraph_marker
        lines, offset = [*lines, f"\\{marker}"], slot.lines[0].start
    if book.text[offset - 1] != "\n":
        lines.insert(0, "")
    return offset, offset, book.newline.join([*lines, ""])


def insert_introduction(book: BookIndex, drafts: Sequence[Paragraph]) -> Replacement:
    """Insert `drafts` after the identification and the titles."""
    offset = max(
        line.end
        for line in book.header_lines
        if line.marker_family
        in ("id", "usfm", "ide", "sts", "rem", "h", "toc", "toca", "mt", "imt")
    )
    return offset, offset, "".join(f"{book.newline}\\{marker} {text}" for marker, text in drafts)
