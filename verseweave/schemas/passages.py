"""Selections of verses as users write them: `LUK`, `MRK 1-4,ROM`, `NT`, `rest`, `random:1000`."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from verseweave.errors import InputError
from verseweave.schemas.books import BOOK_NUMBERS, BOOKS, find_book_number
from verseweave.schemas.refs import (
    BOOK,
    CHAPTER,
    ONE_CHAPTER_BOOKS,
    compute_segment_key,
    encode_verse_key,
    parse_book,
)

Range = tuple[int, int]
FULL_RANGE: Range = (0, (1 << 63) - 1)
_TESTAMENTS = {"ot": ("GEN", "MAL"), "nt": ("MAT", "REV")}
_CHAPTER_VERSE = r"(\d{1,3})(?:[:.](\d{1,3}))?"
_ITEM = re.compile(rf"(.*?)[\s.]*(?<![\d:]){_CHAPTER_VERSE}(?:\s*[-–]\s*{_CHAPTER_VERSE})?")
_SEGMENT_RANGE = re.compile(r"(.*?)(\d+)\s*[-–]\s*(\d+)")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_LIST_ITEM = re.compile(rf"\s*+{_QUOTED.pattern}(?=\s*+(?:[,;]|\Z))|[^,;]+")
_HELP = "Write passages as LUK, 'MRK 1-4,ROM', 'MRK 1:1-8', NT, OT, all, rest, random:N or @FILE."


@dataclass(frozen=True)
class Passages:
    """A parsed selection: inclusive key ranges, and whether it has `rest` or `random:N`."""

    text: str
    ranges: tuple[Range, ...] = ()
    includes_rest: bool = False
    random_count: int = 0

    @classmethod
    def parse(
        cls,
        text: str,
        *,
        is_scripture: bool = True,
        convert_file_range: Callable[[Range], list[Range]] | None = None,
    ) -> "Passages":
        """Parse a comma-separated selection. Outside Scripture, items are ids or ranges of ids.

        `convert_file_range` gives the English ranges of each passage that an `@FILE` lists.
        """
        ranges: list[Range] = []
        includes_rest, random_count, ends_with_verse, previous_key = False, 0, False, None
        for item, is_from_file in _iter_items(text, is_scripture):
            keyword = item.lower()
            if not is_scripture and _QUOTED.fullmatch(item):
                ranges.append((compute_segment_key(item[1:-1].replace('""', '"')),) * 2)
            elif keyword == "all":
                ranges.append(FULL_RANGE)
                previous_key = None
            elif keyword == "rest":
                includes_rest = True
            elif match := re.fullmatch(r"random: ?(\d{1,9})", keyword):
                random_count += int(match[1])
            elif not is_scripture:
                ranges += _parse_segment_ranges(item)
            else:
                key_range, ends_with_verse = _parse_scripture_range(
                    item, previous_key, ends_with_verse
                )
                previous_key = key_range[1]
                if is_from_file and convert_file_range:
                    ranges += convert_file_range(key_range)
                else:
                    ranges.append(key_range)
        if not (ranges or includes_rest or random_count):
            raise InputError(f"{text!r} names no passage. {_HELP}")
        return cls(text, tuple(ranges), includes_rest, random_count)


def quote_segment_id(segment_id: str) -> str:
    """Quote `segment_id` if needed, so that `Passages.parse` selects exactly that segment."""
    is_plain = re.fullmatch(r"[\w.]*\d", segment_id)
    return segment_id if is_plain else '"{}"'.format(segment_id.replace('"', '""'))


def _iter_items(text: str, is_scripture: bool) -> Iterator[tuple[str, bool]]:
    """Yield each item, and whether it was read from a file."""
    # A path may hold a comma. Unlike Path.is_file, os.path.isfile accepts an overlong path.
    is_one_file = text.startswith("@") and os.path.isfile(text[1:])  # noqa: PTH113
    for item in [text] if is_one_file else filter(None, map(str.strip, _LIST_ITEM.findall(text))):
        if not item.startswith("@"):
            yield item, False
            continue
        try:
            content = Path(item[1:]).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read the passages in {item[1:]}: {error}") from error
        # A segment's id may hold a comma, so there each line is one item.
        for line in re.split("[,;\n]" if is_scripture else "\n", content):
            if line.strip():
                yield line.strip(), True


def _parse_segment_ranges(item: str) -> list[Range]:
    ranges = [(compute_segment_key(item), compute_segment_key(item))]
    if match := _SEGMENT_RANGE.fullmatch(item):
        first_key, last_key = (
            compute_segment_key(match[1] + match[2]),
            compute_segment_key(match[1] + match[3]),
        )
        if last_key - first_key == int(match[3]) - int(match[2]) >= 0:
            ranges.append((first_key, last_key))
    return ranges


def _parse_book_range(item: str) -> Range | None:
    names = _TESTAMENTS.get(item.lower()) or re.split("[-–]", item)
    first_book, last_book = find_book_number(names[0].strip()), find_book_number(names[-1].strip())
    # "Ps 2" is the second psalm, although PS2 is also the code of a book.
    if first_book == BOOK_NUMBERS["PS2"] or first_book == BOOK_NUMBERS["PS3"]:
        first_book = first_book if item.upper() in BOOK_NUMBERS else None
    if len(names) > 2 or not first_book or not last_book or last_book < first_book:
        return None
    return first_book * BOOK, (last_book + 1) * BOOK - 1


def _parse_scripture_range(
    item: str, previous_key: int | None, ends_with_verse: bool
) -> tuple[Range, bool]:
    """Return the range of `item`, and whether it ends with a verse number.

    An item without a book continues from `previous_key`. Its numbers are verses if
    `ends_with_verse`, which describes the previous item, and otherwise chapters.
    """
    if book_range := _parse_book_range(item):
        return book_range, False
    match = _ITEM.fullmatch(item[:80])
    if not match or not (match[1] or previous_key):
        raise InputError(f"Cannot read the passage {item[:80]!r}. {_HELP}")
    try:
        book = parse_book(match[1]) if match[1] else (previous_key or 0) // BOOK
    except InputError as error:
        raise InputError(f"Cannot read the passage {item!r}: {error}") from None
    chapter, verse, last_chapter, last_verse = (
        int(digits) if digits else None for digits in match.groups()[1:]
    )
    if verse is None and not match[1] and ends_with_verse:
        chapter, verse = (previous_key or 0) // CHAPTER % CHAPTER, chapter
    elif verse is None and BOOKS[book - 1] in ONE_CHAPTER_BOOKS and (last_chapter or chapter) != 1:
        chapter, verse = 1, chapter
    if verse is not None and last_verse is None:
        last_chapter, last_verse = chapter, verse if last_chapter is None else last_chapter
    first_key = encode_verse_key(book, chapter or 0, verse or 0)
    last_key = encode_verse_key(
        book, last_chapter or chapter or 0, 999 if last_verse is None else last_verse
    )
    if last_key < first_key:
        raise InputError(f"The passage {item!r} runs backwards.")
    return (first_key, last_key), last_verse is not None
