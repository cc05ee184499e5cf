"""Map English keys back to an edition's native verse numbers."""

from collections import defaultdict
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from verseweave.numbering.placement import get_run_name
from verseweave.numbering.request import build_scheme
from verseweave.numbering.schemes import ENGLISH, STANDARD, Scheme, load_standard_scheme
from verseweave.schemas.attributes import NumberingAttributes, VersificationRequest
from verseweave.schemas.refs import BOOK, CHAPTER, get_book_code


class NativeKeyMapper:
    """Maps English keys to an edition's native keys.

    The scheme is the first non-empty one of `explicit_request` (`--versification`), the edition's
    stored explicit scheme, `declared_request` and its stored base scheme; otherwise it is the
    inferred one. `verses` are the edition's verses, or those of one book.
    """

    def __init__(
        self,
        numbering: NumberingAttributes,
        verses: pa.Table | None,
        explicit_request: VersificationRequest | None = None,
        declared_request: VersificationRequest | None = None,
    ) -> None:
        applied_request = numbering.applied_request
        if declared_request == numbering.overruled_request:
            declared_request = None
        requests = [
            explicit_request,
            applied_request if numbering.explicit_request != VersificationRequest() else None,
            declared_request,
            applied_request,
        ]
        request = next(
            (option for option in requests if option and option != VersificationRequest()),
            VersificationRequest(),
        )
        self.is_stated = request != VersificationRequest()
        default_name = numbering.versification if numbering.versification in STANDARD else ENGLISH
        self.scheme = build_scheme(request) or load_standard_scheme(default_name)
        # The stored runs are the books in which the text departs from the applied scheme.
        uses_stored_runs = request == applied_request and explicit_request in (
            None,
            VersificationRequest(),
        )
        self._book_runs = numbering.books if uses_stored_runs else {}
        self._get_inverse = cache(self._build_inverse)
        self._english_books: set[int] = set()
        if verses is not None and not self.is_stated:
            # A book is in English numbers if it has left a verse where the scheme would not.
            unmoved_keys = (
                verses["key"].filter(pc.equal(verses["ref"], verses["native_ref"])).to_pylist()
            )
            disputed_keys = self._get_inverse(None)[1].keys() & unmoved_keys
            self._english_books = {
                key // BOOK for key in disputed_keys if self._get_native_keys(key) != [key]
            }

    def to_native(self, key: int, last_key: int) -> tuple[int, int]:
        """Return the first and last native key of an English span, limited to one chapter."""
        keys = [
            native_key
            for english_key in sorted({key, last_key})
            for native_key in self._get_native_keys(english_key)
        ]
        # Where a Psalm's title has a verse number, it is not also verse 0.
        keys = [native_key for native_key in keys if native_key % CHAPTER] or keys
        return keys[0], max(
            native_key for native_key in keys if native_key // CHAPTER == keys[0] // CHAPTER
        )

    def get_scheme(self, native_key: int) -> Scheme:
        """Return the scheme that numbers the chapter of `native_key`."""
        return self._get_inverse(self._get_scheme_name(native_key))[0]

    def _get_native_keys(self, key: int) -> list[int]:
        # An edition may change its scheme within a book, so use that of the native chapter.
        return self._invert_key(
            self._get_scheme_name(self._invert_key(self._get_scheme_name(key), key)[0]), key
        )

    def _get_scheme_name(self, key: int) -> str | None:
        """Return the name of the scheme for the chapter of `key`, or None for `self.scheme`."""
        if runs := self._book_runs.get(get_book_code(key)):
            return get_run_name(runs, key // CHAPTER)
        return ENGLISH if key // BOOK in self._english_books else None

    def _invert_key(self, name: str | None, key: int) -> list[int]:
        """Return the native keys of the English `key` in the scheme called `name`."""
        scheme, inverse = self._get_inverse(name)
        is_unmapped = key not in scheme.english_ranges
        if key in inverse:
            is_in_scheme = 0 < key % CHAPTER <= scheme.last_verses.get(key // CHAPTER, 0)
            return sorted([*inverse[key], *[key] * (is_unmapped and is_in_scheme)])
        if is_unmapped or not key % CHAPTER:
            return [key]
        # The scheme lacks this verse and uses its number for another, so join the previous verse.
        return self._get_native_keys(key - 1)[-1:]

    def _build_inverse(self, name: str | None) -> tuple[Scheme, dict[int, list[int]]]:
        """Return the scheme called `name`, and its mapping from English keys to native keys."""
        scheme, inverse = load_standard_scheme(name) if name else self.scheme, defaultdict(list)
        for native_key, (first_key, last_key) in scheme.english_ranges.items():
            is_within_chapter = last_key // CHAPTER == first_key // CHAPTER
            is_in_scheme = native_key % CHAPTER <= scheme.last_verses.get(
                native_key // CHAPTER, CHAPTER
            )
            for key in (
                range(first_key, last_key + 1) if is_within_chapter else (first_key, last_key)
            ):
                if is_in_scheme and native_key // BOOK == key // BOOK:
                    inverse[key].append(native_key)
        return scheme, dict(inverse)
