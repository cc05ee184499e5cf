"""Reading Paratext's `.vrs` format, in which sil-machine ships its tables.

sil-machine's own reader keeps only one target for a verse that has several, so it loses splits,
and importing it reads all six tables into objects.
"""

import codecs
import re
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from verseweave.errors import InputError
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import CHAPTER, encode_verse_key

MAX_BYTES = 1 << 20
MAX_MAPPED_VERSES = 200_000

_RANGE = r"(\w{3})\s+(\d{1,3}):(\d{1,3})[a-z]?(?:\s*-\s*(\d{1,3})[a-z]?)?"
_MAPPING = re.compile(rf"(&?)\s*{_RANGE}\s*=\s*{_RANGE}")
_EXCLUSION = re.compile(rf"-\s*{_RANGE}")
_CHAPTERS = re.compile(r"(\w{3})((?:\s+\d{1,3}:\d{1,3})*)(\s+end)?")


@dataclass
class VrsTable:
    """A parsed `.vrs` file.

    `last_verses` has the last verse of each chapter, by `key // CHAPTER`. `targets` has the keys
    that each mapped key corresponds to.
    """

    last_verses: dict[int, int] = field(default_factory=dict)
    targets: dict[int, list[int]] = field(default_factory=dict)
    excluded_keys: set[int] = field(default_factory=set)
    last_chapters: dict[int, int] = field(default_factory=dict)
    """By book number, the last chapter of each book whose line closes with `END`."""

    def is_past_end(self, chapter: int) -> bool:
        """Return whether `chapter`, a `key // CHAPTER`, follows the `END` of its book."""
        return chapter % CHAPTER > self.last_chapters.get(chapter // CHAPTER, CHAPTER)

    def is_excluded(self, key: int) -> bool:
        """Return whether the table excludes `key`, or ends its chapter or book before it."""
        return (
            key in self.excluded_keys
            or key % CHAPTER > self.last_verses.get(key // CHAPTER, CHAPTER)
            or self.is_past_end(key // CHAPTER)
        )


def decode_table(content: bytes) -> str:
    # Only comments can hold anything but ASCII, so decoding errors are harmless.
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_utf16 else "utf-8", errors="replace")


@cache
def load_standard_table(scheme: str) -> VrsTable:
    spec = find_spec("machine")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("sil-machine is not installed.", name="machine")
    path = Path(spec.origin).parent / "scripture" / f"{scheme}.vrs.txt"
    return parse_table(path.read_text("utf-8-sig"), path.name)


def parse_table(text: str, origin: str) -> VrsTable:
    """Read the text of a `.vrs` file, or raise an `InputError` that names `origin` and the line."""
    table, mapped_count = VrsTable(), 0
    for line_number, raw_line in enumerate(text.lstrip("\ufeff").splitlines(), start=1):
        line = raw_line.strip().removeprefix("#!").partition("#")[0].strip().lower()
        # Named segments move nothing.
        if not line or line[0] == "*":
            continue
        try:
            if line[0] == "-":
                mapped_count += _add_exclusion(table, line)
            elif match := _MAPPING.fullmatch(line):
                mapped_count += _add_mapping(table, match.groups())
            elif match := _CHAPTERS.fullmatch(line):
                _add_chapters(table, *match.groups())
            else:
                raise KeyError(line)
        except KeyError:
            raise InputError(
                f"{origin}:{line_number}: {line[:40].upper()!r} is neither chapter lengths, "
                "such as MAL 1:14 2:17, nor a mapping, such as MAL 4:1-6 = MAL 3:19-24."
            ) from None
        if mapped_count > MAX_MAPPED_VERSES:
            raise InputError(f"{origin}: maps more than the limit of {MAX_MAPPED_VERSES:,} verses.")
    return table


def _add_chapters(table: VrsTable, book: str, lengths: str, end_marker: str | None) -> None:
    start = BOOK_NUMBERS[book.upper()] * CHAPTER
    numbers = list(map(int, lengths.replace(":", " ").split()))
    table.last_verses.update(
        zip([start + chapter for chapter in numbers[::2]], numbers[1::2], strict=True)
    )
    if end_marker:
        table.last_chapters[start // CHAPTER] = max(numbers[::2], default=0)


def _add_exclusion(table: VrsTable, line: str) -> int:
    """Add the verses of an exclusion line to `table`, and return their count.

    An exclusion moves no verse, so a malformed one is ignored.
    """
    match = _EXCLUSION.fullmatch(line)
    if not match or match[1].upper() not in BOOK_NUMBERS:
        return 0
    table.excluded_keys.update(keys := _parse_key_range(*match.groups()))
    return len(keys)


def _add_mapping(table: VrsTable, groups: tuple[str, ...]) -> int:
    """Add the `groups` of a `_MAPPING` match to `table`, and return the count of mapped verses."""
    native_keys, target_keys = _parse_key_range(*groups[1:5]), _parse_key_range(*groups[5:])
    if groups[0]:
        for key in native_keys:
            table.targets.setdefault(key, []).extend(target_keys)
        return len(native_keys) * len(target_keys)
    # As in Paratext, only the left side determines the length of the range.
    for target, key in enumerate(
        native_keys[: CHAPTER - target_keys[0] % CHAPTER], start=target_keys[0]
    ):
        table.targets.setdefault(key, []).append(target)
    return len(native_keys)


def _parse_key_range(book: str, chapter: str, first_verse: str, last_verse: str | None) -> range:
    start = encode_verse_key(BOOK_NUMBERS[book.upper()], int(chapter), 0)
    return range(start + int(first_verse), start + max(int(first_verse), int(last_verse or 0)) + 1)
