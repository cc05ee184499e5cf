"""Resolve a table's book numbers, and check them against its chapter and verse numbers."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from verseweave.errors import InputError
from verseweave.numbering.vrs import load_standard_table
from verseweave.schemas.books import BOOK_NUMBERS, BOOKS
from verseweave.schemas.refs import BOOK, CHAPTER, parse_verses

_MATTHEW, _REVELATION = BOOK_NUMBERS["MAT"], BOOK_NUMBERS["REV"]
_OLD_TESTAMENT = {number: number for number in range(1, _MATTHEW)}
_NEW_TESTAMENT = range(_MATTHEW, _REVELATION + 1)

BOOK_NUMBERINGS = {
    "standard": _OLD_TESTAMENT | {book: book for book in _NEW_TESTAMENT},
    "paratext": _OLD_TESTAMENT | {book + 1: book for book in _NEW_TESTAMENT},
    "nt": dict(enumerate(_NEW_TESTAMENT, start=1)),
}
"""For each value of `--book-numbering`, a map from the file's book numbers to the catalog's."""


@cache
def _load_last_verses() -> dict[int, int]:
    """Map `key // CHAPTER` to the higher last verse of the English and Original schemes."""
    english_last_verses, original_last_verses = (
        load_standard_table(scheme).last_verses for scheme in ("eng", "org")
    )
    return {
        chapter: max(english_last_verses.get(chapter, 0), original_last_verses.get(chapter, 0))
        for chapter in english_last_verses.keys() | original_last_verses.keys()
    }


def has_chapter(book: int, chapter: int) -> bool:
    return book * BOOK // CHAPTER + chapter in _load_last_verses()


def resolve_book_numbers(columns: Sequence[list[str]], numbering: str | None) -> dict[str, str]:
    """Map each numeric cell of the book column to a USFM code.

    `columns` are those of book, chapter and verse. With no `numbering`, Matthew is 40, and
    `InputError` is raised unless the rows rule out the other numberings.
    """
    numbers_by_cell = {cell: number for cell in set(columns[0]) if (number := _parse_number(cell))}
    books = BOOK_NUMBERINGS[numbering or "standard"]
    if numbers_by_cell and not numbering and _MATTHEW not in numbers_by_cell.values():
        _check_unambiguous(set(numbers_by_cell.values()), zip(*columns, strict=True))
    if numbering and (unknown_numbers := set(numbers_by_cell.values()) - books.keys()):
        raise InputError(f"--book-numbering {numbering} has no book {min(unknown_numbers)}.")
    return {
        cell: BOOKS[books[number] - 1]
        for cell, number in numbers_by_cell.items()
        if number in books
    }


def _parse_number(cell: str) -> int | None:
    digits = cell.strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) <= 3 else None


def _check_unambiguous(book_numbers: set[int], rows: Iterable[tuple[str, ...]]) -> None:
    alternative_numbering = "nt" if book_numbers <= BOOK_NUMBERINGS["nt"].keys() else "paratext"
    standard_books, alternative_books = (
        BOOK_NUMBERINGS["standard"],
        BOOK_NUMBERINGS[alternative_numbering],
    )
    ambiguous_numbers = {
        number
        for number in book_numbers & alternative_books.keys()
        if standard_books.get(number) != alternative_books[number]
    }
    if not ambiguous_numbers:
        return
    references = []
    for book_cell, chapter_cell, verse_cell in rows:
        if (number := _parse_number(book_cell)) in ambiguous_numbers:
            with suppress(InputError):  # reported later, with its line
                verse = parse_verses(verse_cell.strip().removesuffix(".0"))[0]
                references.append((number, _parse_number(chapter_cell) or 0, verse))
    standard_error_count = _count_invalid_references(references, standard_books)
    alternative_error_count = _count_invalid_references(references, alternative_books)
    # A tie is ambiguous only against Paratext's numbers: book 1 is nearly always Genesis.
    if alternative_error_count < standard_error_count + (alternative_numbering == "paratext"):
        number = min(ambiguous_numbers)
        standard_code = BOOKS[standard_books.get(number, number) - 1]
        raise InputError(
            f"the book numbers are ambiguous: book {number} may be {standard_code} or "
            f"{BOOKS[alternative_books[number] - 1]}. Give --book-numbering standard if Matthew "
            "is 40, paratext if it is 41, or nt if it is 1."
        )


def _count_invalid_references(
    references: Iterable[tuple[int, int, int]], books: dict[int, int]
) -> int:
    last_verses = _load_last_verses()
    return sum(
        verse > last_verses.get(books.get(number, 0) * BOOK // CHAPTER + chapter, -1)
        for number, chapter, verse in references
    )
