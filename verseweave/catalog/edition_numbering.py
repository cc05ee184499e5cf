"""An edition's native verse numbers, which every file written or read for that edition uses."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from verseweave.catalog.files import read_entry
from verseweave.catalog.manifest import Entry
from verseweave.numbering.native import NativeKeyMapper
from verseweave.numbering.schemes import ENGLISH, load_standard_scheme
from verseweave.schemas.attributes import NumberingAttributes, VersificationRequest
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.passages import Range
from verseweave.schemas.refs import BOOK, CHAPTER, FIRST_SEGMENT, format_ref, parse_ref
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Keys, Spans

_PSALMS = BOOK_NUMBERS["PSA"]  # the only book with titles, which are verse 0


class _CatalogVersion(Protocol):
    """The part of `Snapshot` that this module reads. `Snapshot` itself imports this module."""

    @property
    def root(self) -> Path: ...

    @property
    def entries(self) -> Mapping[Kind, Mapping[str, Entry]]: ...


class EditionNumbering:
    """Converts between the catalog's English keys and the native keys of `edition`.

    `explicit_request` is `--versification`, and `declared_request` the numbering of the project
    being written to. Outside Scripture, and for an edition that is not in the catalog yet, nothing
    is converted.
    """

    def __init__(
        self,
        snapshot: _CatalogVersion,
        edition: str,
        explicit_request: VersificationRequest | None = None,
        declared_request: VersificationRequest | None = None,
    ) -> None:
        entry = snapshot.entries[Kind.EDITION].get(edition)
        numbering = NumberingAttributes.from_json(entry.attributes) if entry else None
        self._is_converted = numbering is not None
        if entry and numbering:
            verses = read_entry(snapshot.root, entry, ["key", "ref", "native_ref"])
            self.native_mapper = NativeKeyMapper(
                numbering, verses, explicit_request, declared_request
            )
        else:
            self.native_mapper = NativeKeyMapper(NumberingAttributes(versification=ENGLISH), None)
        self._get_book_mapping = cache(self._compute_book_mapping)

    def to_native(self, key: int, last_key: int) -> Range:
        """Return the first and last native key of an English span."""
        return (
            self.native_mapper.to_native(key, last_key) if key < FIRST_SEGMENT else (key, last_key)
        )

    def to_english(self, spans: Spans) -> tuple[Keys, Keys]:
        """Return the first and last English keys of native `spans`. The results may overlap."""
        keys, last_keys = spans.keys.copy(), spans.last_keys.copy()
        chapters = spans.keys // CHAPTER
        for chapter in np.unique(chapters).tolist() if self._is_converted else ():
            rows = chapters == chapter
            scheme = self.native_mapper.get_scheme(chapter * CHAPTER)
            keys[rows], last_keys[rows] = scheme.map_spans(spans.filter_rows(rows))
        return keys, last_keys

    def is_english_only(self, key: int) -> bool:
        """Tell whether `key` is an English verse number that the edition's scheme does not use."""
        scheme, chapter, verse = self.native_mapper.get_scheme(key), *divmod(key, CHAPTER)
        if 0 < verse <= scheme.last_verses.get(chapter, 0) or key in scheme.english_ranges:
            return False
        english_last_verse = load_standard_scheme(ENGLISH).last_verses.get(chapter, 0)
        return verse <= english_last_verse and self.to_native(key, key) != (key, key)

    def is_native_only(self, key: int) -> bool:
        """Tell whether `key` is a verse number of the edition's scheme that English lacks."""
        scheme, chapter, verse = self.native_mapper.get_scheme(key), *divmod(key, CHAPTER)
        english_last_verse = load_standard_scheme(ENGLISH).last_verses.get(chapter, 0)
        return english_last_verse < verse <= scheme.last_verses.get(chapter, 0)

    def format_native_ref(self, ref: str) -> str:
        """Return the native reference of the verse that the catalog calls `ref`."""
        return format_ref(*self.to_native(*parse_ref(ref))) if self._is_converted else ref

    def convert_range(self, native_range: Range) -> list[Range]:
        """Return the English ranges that select the same verses as `native_range`."""
        first_key, last_key = native_range
        if first_key // BOOK != last_key // BOOK:
            return [native_range]
        english_keys, native_keys, native_last_keys = self._get_book_mapping(first_key // BOOK)
        is_selected = (native_keys <= last_key) & (native_last_keys >= first_key)
        if np.array_equal(is_selected, (english_keys >= first_key) & (english_keys <= last_key)):
            return [native_range]
        # The indices at which each run of selected verses starts and ends.
        starts, ends = np.flatnonzero(np.diff(np.r_[0, is_selected, 0])).reshape(-1, 2).T
        ranges = zip(english_keys[starts].tolist(), english_keys[ends - 1].tolist(), strict=True)
        if len(starts):
            return list(ranges)
        # The range is the second half of an English verse, or does not exist.
        keys, last_keys = self.to_english(Spans(np.array([first_key]), np.array([last_key])))
        return [(int(keys[0]), int(last_keys[0]))]

    def _compute_book_mapping(self, book: int) -> tuple[Keys, Keys, Keys]:
        """Return every English key of `book`, and the first and last native key of each."""
        english_keys = [
            chapter * CHAPTER + verse
            for chapter, last_verse in sorted(load_standard_scheme(ENGLISH).last_verses.items())
            if chapter // CHAPTER == book
            for verse in range(book != _PSALMS, last_verse + 1)
        ]
        native_spans = np.array([self.to_native(key, key) for key in english_keys], np.int64)
        native_keys, native_last_keys = native_spans.reshape(-1, 2).T
        return np.array(english_keys, np.int64), native_keys, native_last_keys
