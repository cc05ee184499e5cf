"""Rewriting a source's Scripture references with the target's book names and verse numbers."""

from collections.abc import Callable, Mapping
from dataclasses import astuple

import regex

from verseweave.schemas.books import find_book_number
from verseweave.schemas.refs import BOOK, CHAPTER, encode_verse_key
from verseweave.text.normalise import normalise_text
from verseweave.writers.titles import BookName

# A chapter and verse, or a number alone, with the punctuation that precedes it.
_NUMBER = r"(?P<prefix>[,;\p{Pd}]\s*)?(?:(?P<chapter>\d{1,3})[:.])?(?P<number>\d{1,3})(?!\d)"
_UNKNOWN_NAME = r"(?:[1-4]\s?)?\p{L}[\p{L}\p{M}]+"


class ReferenceConverter:
    """`convert_key` maps a verse's key in the source's numbering to its key in the target's."""

    def __init__(
        self,
        source_names: Mapping[int, BookName],
        target_names: Mapping[int, BookName],
        convert_key: Callable[[int], int],
        verse_separator: str,
    ) -> None:
        self._target_names, self._convert_key = target_names, convert_key
        self._verse_separator = verse_separator
        self._books_by_name = {
            normalise_text(name).rstrip(".").lower(): book
            for book, book_name in source_names.items()
            for name in astuple(book_name)
            if name.strip(".")
        }
        names = map(regex.escape, sorted(self._books_by_name, key=len, reverse=True))
        self._token = regex.compile(
            rf"(?:[,;]\s*)?(?<![\p{{L}}\p{{M}}\d])"
            rf"(?P<name>(?:{'|'.join([*names, _UNKNOWN_NAME])})\.?)"
            rf"(?=\s*\d)(?!\s*[1-4]\s?\p{{L}}{{2}})|{_NUMBER}",
            regex.IGNORECASE,
        )

    def convert_references(self, text: str, book: int, is_abbreviated: bool) -> str:
        """Convert `text`, which occurs in `book`. What is not recognised is copied."""
        current_book: int | None = book
        chapter = target_chapter = 0

        def convert_token(token: regex.Match) -> str:
            nonlocal current_book, chapter, target_chapter
            if name := token["name"]:
                current_book, chapter = self._find_book(name), 0
                new_name = self._get_name(current_book, is_abbreviated) or name
                return token[0].removesuffix(name) + new_name
            prefix = token["prefix"] or ""
            if token["chapter"]:
                chapter, target_chapter = int(token["chapter"]), 0
            elif not prefix or prefix.startswith(";"):
                chapter = 0  # this number is a whole chapter
            if not (current_book and chapter):
                return token[0]
            key = self._convert_key(encode_verse_key(current_book, chapter, int(token["number"])))
            if key // BOOK != current_book or not key % CHAPTER:
                return token[0]
            is_same_chapter = target_chapter == key // CHAPTER % CHAPTER
            target_chapter = key // CHAPTER % CHAPTER
            chapter_label = "" if is_same_chapter else f"{target_chapter}{self._verse_separator}"
            return f"{prefix}{chapter_label}{key % CHAPTER}"

        return self._token.sub(convert_token, text)

    def _find_book(self, name: str) -> int | None:
        """Look `name` up among the source's names and their prefixes, and then in English."""
        name = name.rstrip(".").lower()
        books = {book for other, book in self._books_by_name.items() if other.startswith(name)}
        return self._books_by_name.get(name) or (
            books.pop() if len(books) == 1 else find_book_number(name)
        )

    def _get_name(self, book: int | None, is_abbreviated: bool) -> str:
        titles = self._target_names.get(book or 0, BookName()).get_titles()
        return titles["toc3" if is_abbreviated else "toc2"]
