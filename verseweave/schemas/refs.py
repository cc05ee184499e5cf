"""References, and the integer keys that order verses and join editions.

A Scripture key is BBBCCCVVV: `MRK 1:16` is 41001016. A segment of any other text has a key above
`FIRST_SEGMENT` that depends only on its id, so every edition gives it the same key.
"""

import hashlib
import re
from functools import lru_cache
from typing import Any

from verseweave.errors import InputError
from verseweave.schemas.books import BOOKS, find_book_number

BOOK = 1_000_000
CHAPTER = 1_000
FIRST_SEGMENT = 1 << 62

_DIRECTION_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e"))
_VERSES = re.compile(r"(\d{1,3})[a-z]?(?:\s*[-‐‑‒–—―,]\s*(\d{1,3})[a-z]?)*\.?")
_REFERENCE = re.compile(r"(.{1,40}?)[\s._]*(?<!\d)(\d{1,3})\s*[:._,]\s*(\d.{0,40})")
_ONE_CHAPTER_REFERENCE = re.compile(r"(.{1,40}?)[\s._]+(\d.{0,40})")
ONE_CHAPTER_BOOKS = frozenset({"OBA", "PHM", "2JN", "3JN", "JUD"})


def encode_verse_key(book: int, chapter: int, verse: int) -> int:
    return book * BOOK + chapter * CHAPTER + verse


def get_book_code(key: int) -> str:
    """Return the USFM code of a Scripture key's book."""
    return BOOKS[key // BOOK - 1]


def format_chapter(key: int) -> str:
    """Format the chapter of a Scripture key as `MRK 1`."""
    return f"{get_book_code(key)} {key // CHAPTER % CHAPTER}"


def format_ref(key: int, last_key: int | None = None) -> str:
    """Format a Scripture key as `MRK 1:16`, or a span as `MRK 1:16-18`."""
    ref = f"{get_book_code(key)} {key // CHAPTER % CHAPTER}:{key % CHAPTER}"
    if last_key is None or last_key == key:
        return ref
    if last_key // CHAPTER == key // CHAPTER:
        return f"{ref}-{last_key % CHAPTER}"
    return f"{ref}-{last_key // CHAPTER % CHAPTER}:{last_key % CHAPTER}"


@lru_cache(maxsize=1024)
def parse_book(name: str) -> int:
    """Return a book's number, or raise `InputError`."""
    number = find_book_number(name)
    if number is None:
        raise InputError(f"unknown book {name[:40]!r}. Use a code such as MRK, or an English name.")
    return number


@lru_cache(maxsize=4096)
def parse_verses(label: str) -> tuple[int, int]:
    """Return the first and last verse of a label such as `3`, `3b` or `3-5`, in any digits."""
    match = _VERSES.fullmatch(label.translate(_DIRECTION_MARKS).strip())
    if not match:
        raise InputError(f"{label[:40]!r} is not a verse number such as 3, 3b or 3-5.")
    first_verse, last_verse = int(match[1]), int(match[2] or match[1])
    if last_verse < first_verse:
        raise InputError(f"the verses {label!r} run backwards.")
    return first_verse, last_verse


def parse_ref(ref: str) -> tuple[int, int]:
    """Return the first and last key of `MRK 1:16`, `Mark 1.16-18`, `Jude 3` and the like."""
    stripped_ref = ref.translate(_DIRECTION_MARKS).strip()
    if match := _REFERENCE.fullmatch(stripped_ref):
        book, chapter, label = parse_book(match[1]), int(match[2]), match[3]
    elif (match := _ONE_CHAPTER_REFERENCE.fullmatch(stripped_ref)) and _has_one_chapter(match[1]):
        book, chapter, label = parse_book(match[1]), 1, match[2]
    else:
        raise InputError(f"{ref[:40]!r} is not a reference such as MRK 1:16.")
    first_verse, last_verse = parse_verses(label)
    return encode_verse_key(book, chapter, first_verse), encode_verse_key(book, chapter, last_verse)


def _has_one_chapter(name: str) -> bool:
    number = find_book_number(name)
    return number is not None and BOOKS[number - 1] in ONE_CHAPTER_BOOKS


def compute_stable_hash(text: str, bits: int = 63) -> int:
    """Hash `text` to a number that is the same in every process and release."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> (64 - bits)


def get_document_ids(keys: Any) -> Any:
    """Return the book number of each key or, outside Scripture, a number for its id's stem.

    `keys` is an integer or an array, and the result has the same shape.
    """
    return (keys >> 24) * (keys >= FIRST_SEGMENT) + keys // BOOK * (keys < FIRST_SEGMENT)


@lru_cache(maxsize=256)
def _compute_stem_key(stem: str) -> int:
    return FIRST_SEGMENT | compute_stable_hash(stem, 37) << 24


def compute_segment_key(ref: str) -> int:
    """Return the key of a segment id. Ids that differ only in a trailing number sort by it."""
    stem = ref.rstrip("0123456789")
    number = ref[len(stem) :]
    if 0 < len(number) < 8 and (number[0] != "0" or number == "0"):
        return _compute_stem_key(stem) | int(number)
    return FIRST_SEGMENT | 1 << 61 | compute_stable_hash(ref, 61)
