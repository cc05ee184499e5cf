"""Report references that exist in no versification, such as `MRK 45:900`."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from verseweave.errors import InputError
from verseweave.ingest.assemble import EditionPart
from verseweave.ingest.normalise import merge_overlapping_rows
from verseweave.numbering.schemes import CANDIDATES, load_standard_scheme
from verseweave.numbering.vrs import parse_table
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import BOOK, CHAPTER, format_chapter, format_ref
from verseweave.schemas.verses import Keys

# Up to this many verses of a book in nonexistent chapters are dropped as typing errors. A larger
# number suggests an unknown versification, and the verses are stored.
_MAX_MISTYPED_VERSES = 2
_QUOTED_CHARACTERS = 40


def check_references(
    parts: Sequence[EditionPart], custom_tables: Iterable[str | None]
) -> list[EditionPart]:
    """Warn of each chapter with a verse that no scheme has, and remove the mistyped ones.

    `custom_tables` are the texts of the `.vrs` files that apply. Raise `InputError` if no verse
    remains.
    """
    max_verses = _get_standard_max_verses().copy()
    for text in set(filter(None, custom_tables)):
        table = parse_table(text, "the .vrs file")
        _update_max_verses(max_verses, table.last_verses, table.targets)
    checked_parts = [
        part if part.raw_edition.ids else _check_part(part, max_verses) for part in parts
    ]
    if not any(part.rows for part in checked_parts):
        raise InputError(
            "\n".join(warning for part in parts for warning in part.raw_edition.warnings)
        )
    return [part for part in checked_parts if part.rows]


@cache
def _get_standard_max_verses() -> Keys:
    """Return each chapter's highest verse in any scheme, by `key // CHAPTER`, or -1 if none."""
    max_verses = np.full((max(BOOK_NUMBERS.values()) + 1) * CHAPTER, -1, np.int64)
    for scheme in map(load_standard_scheme, CANDIDATES):
        _update_max_verses(max_verses, scheme.last_verses, scheme.english_ranges)
    return max_verses


def _update_max_verses(
    max_verses: Keys, last_verses: dict[int, int], mapped_keys: Iterable[int]
) -> None:
    end_keys = [chapter * CHAPTER + verse for chapter, verse in last_verses.items()]
    chapters, verses = np.divmod(np.array([*end_keys, *mapped_keys], np.int64), CHAPTER)
    np.maximum.at(max_verses, chapters, verses)


def _check_part(part: EditionPart, max_verses: Keys) -> EditionPart:
    raw_edition, rows = part.raw_edition, part.rows
    verse_limits = max_verses[rows.last_keys // CHAPTER]
    is_unknown = rows.last_keys % CHAPTER > verse_limits
    if not is_unknown.any():
        return part
    books = rows.keys // BOOK
    # Chapter counts after Revelation vary too much for an unknown chapter to imply an error.
    is_removed = (verse_limits < 0) & (books <= BOOK_NUMBERS["REV"])
    is_removed &= np.bincount(books, is_removed)[books] <= _MAX_MISTYPED_VERSES
    line_numbers = dict(
        zip(reversed(raw_edition.keys), reversed(raw_edition.line_numbers), strict=True)
    )
    for row in np.flatnonzero(is_removed).tolist():
        key, text = int(rows.keys[row]), rows.texts[row].as_py()[:_QUOTED_CHARACTERS]
        raw_edition.add_warning(
            line_numbers[key],
            f"{format_ref(key)} is not stored, since no versification has {format_chapter(key)}. "
            f"Correct the reference of {text!r}.",
        )
    stored_rows = np.flatnonzero(is_unknown & ~is_removed)
    chapters = rows.last_keys[stored_rows] // CHAPTER
    for index, verse_count in zip(*np.unique(chapters, True, return_counts=True)[1:], strict=True):
        row = stored_rows[index]
        key, last_key = int(rows.keys[row]), int(rows.last_keys[row])
        chapter = format_chapter(last_key)
        cause = (
            f"has {chapter}"
            if verse_limits[row] < 0
            else f"has {chapter} past verse {verse_limits[row]}"
        )
        remainder = f", with {verse_count - 1} more of its verses" * bool(verse_count > 1)
        raw_edition.add_warning(
            line_numbers[key],
            f"no versification {cause}. {format_ref(key, last_key)} is stored{remainder}.",
        )
    return EditionPart(raw_edition, merge_overlapping_rows(rows, np.flatnonzero(~is_removed))[0])
