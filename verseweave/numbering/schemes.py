"""Versification schemes, each as the English keys of the verses that it numbers differently."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from verseweave.numbering.profile import list_titled_psalms
from verseweave.numbering.vrs import VrsTable, load_standard_table, parse_table
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import BOOK, CHAPTER
from verseweave.schemas.verses import Keys, Spans

ENGLISH = "eng"
ORIGINAL = "org"
CUSTOM = "custom"
# If several schemes fit a text equally, the earliest name in this order is used.
STANDARD = (ENGLISH, ORIGINAL, "vul", "rso", "rsc", "lxx")
# Inference also tries the ways in which editions commonly depart from a standard scheme.
_VARIANTS = {"org-variant": "org", "vul-variant": "vul"}
# English numbering, except that each Psalm's title is its verse 1.
NUMBERED_TITLES = "eng-titles"
# The same, except that verse 2 holds English verses 1 and 2, so that no later verse moves.
NUMBERED_TITLES_JOINED = "eng-titles-joined"
CANDIDATES = (*STANDARD, *_VARIANTS, NUMBERED_TITLES, NUMBERED_TITLES_JOINED)
# Original numbering in a file with one line per Original verse, where no chapter can be longer.
ORIGINAL_LINES = "org-lines"
_LONG_NAMES = {
    "eng": "english kjv kingjames nrsv",
    "org": "original hebrew masoretic mt",
    "vul": "vulgate vulg latin",
    "rso": "russianorthodox orthodox synodal russiansynodal",
    "rsc": "russianprotestant russiancanonical synodalprot",
    "lxx": "septuagint",
}
_FIRST_DEUTEROCANON_KEY = (BOOK_NUMBERS["REV"] + 1) * BOOK
_MIN_COMPLETE_TABLE_BOOKS = 27

EnglishRanges = dict[int, tuple[int, int]]


@dataclass(frozen=True)
class Scheme:
    """A versification.

    `last_verses` has the last verse of each chapter, by `key // CHAPTER`. `english_ranges` has the
    first and last English key of each native key that may differ from its English one.
    """

    name: str
    last_verses: dict[int, int]
    english_ranges: EnglishRanges

    @cached_property
    def _columns(self) -> Keys:
        rows = [
            (key, *key_range, key % CHAPTER >= self.last_verses.get(key // CHAPTER, CHAPTER))
            for key, key_range in sorted(self.english_ranges.items())
        ]
        return np.array([(0, 0, 0, False), *rows], np.int64).T.copy()

    def map_keys(self, keys: Keys) -> tuple[Keys, Keys]:
        """Return the first and last English key of single verses."""
        native_keys, english_keys, english_last_keys, ends_chapter = self._columns
        rows = np.searchsorted(native_keys, keys, side="right") - 1
        native_keys = native_keys[rows]
        # A verse beyond the end of a chapter that has moved maps to that chapter's last verse.
        is_past_end = (ends_chapter[rows] > 0) & (native_keys // CHAPTER == keys // CHAPTER)
        last_keys = np.where((native_keys == keys) | is_past_end, english_last_keys[rows], keys)
        return np.where(native_keys == keys, english_keys[rows], last_keys), last_keys

    def map_spans(self, verses: Spans) -> tuple[Keys, Keys]:
        """Like `map_keys`, for `verses` that may include bridges."""
        keys, last_keys = self.map_keys(verses.keys)
        for row in np.flatnonzero(verses.keys != verses.last_keys).tolist():
            english_keys, english_last_keys = self.map_keys(
                np.arange(verses.keys[row], verses.last_keys[row] + 1)
            )
            # A span covers every key between its ends, so omit verses mapped to a distant chapter.
            is_adjacent = abs(english_keys // CHAPTER - english_keys[0] // CHAPTER) <= 1
            keys[row], last_keys[row] = (
                english_keys[is_adjacent].min(),
                english_last_keys[is_adjacent].max(),
            )
        return keys, last_keys


def find_scheme_code(name: str) -> str | None:
    """Return the code of the standard scheme called `name`, ignoring case and separators."""
    normalised_name = re.sub(r"[\s_-]", "", name.lower())
    return next(
        (code for code, names in _LONG_NAMES.items() if normalised_name in [code, *names.split()]),
        None,
    )


@cache
def load_standard_scheme(name: str) -> Scheme:
    if name == ORIGINAL_LINES:
        return load_standard_scheme(ORIGINAL)
    if name == NUMBERED_TITLES:
        return _build_numbered_titles_scheme()
    if name == NUMBERED_TITLES_JOINED:
        return _build_joined_titles_scheme()
    if name in _VARIANTS:
        base = load_standard_scheme(_VARIANTS[name])
        last_verses, english_ranges = base.last_verses, base.english_ranges
    else:
        table = load_standard_table(name)
        keys = set() if name == ENGLISH else _find_mappable_keys(table)
        last_verses, english_ranges = table.last_verses, _compute_english_ranges(table, keys)
    corrections = _load_corrections().get(name, VrsTable())
    english_ranges = english_ranges | {
        key: (min(target_keys), max(target_keys))
        for key, target_keys in corrections.targets.items()
    }
    moved_ranges = {
        key: key_range for key, key_range in english_ranges.items() if key_range != (key, key)
    }
    return Scheme(name, last_verses | corrections.last_verses, moved_ranges)


def _build_numbered_titles_scheme() -> Scheme:
    english_scheme = load_standard_scheme(ENGLISH)
    last_verses = {
        chapter: english_scheme.last_verses[chapter] + 1 for chapter in list_titled_psalms()
    }
    mappings = {
        key + 1: (key, key)
        for chapter, verse_count in last_verses.items()
        for key in range(chapter * CHAPTER, chapter * CHAPTER + verse_count)
    }
    return Scheme(NUMBERED_TITLES, english_scheme.last_verses | last_verses, mappings)


def _build_joined_titles_scheme() -> Scheme:
    title_keys = [chapter * CHAPTER for chapter in list_titled_psalms()]
    mappings = {key + 1: (key, key) for key in title_keys}
    mappings |= {key + 2: (key + 1, key + 2) for key in title_keys}
    return Scheme(NUMBERED_TITLES_JOINED, load_standard_scheme(ENGLISH).last_verses, mappings)


def is_complete_table(table: VrsTable) -> bool:
    """Return whether `table` defines a scheme by itself, rather than amending another."""
    return len({chapter // CHAPTER for chapter in table.last_verses}) >= _MIN_COMPLETE_TABLE_BOOKS


def build_custom_scheme(text: str, base: str | None, origin: str) -> Scheme:
    """Build a scheme from the `.vrs` file `text`, as an amendment of the scheme `base`.

    Without `base`, a complete table stands alone and any other amends English. `origin` names the
    file in errors.
    """
    table = parse_table(text, origin)
    is_complete = is_complete_table(table)
    scheme = load_standard_scheme(base or (ORIGINAL if is_complete else ENGLISH))
    english_ranges = scheme.english_ranges | _compute_english_ranges(table, set(table.targets))
    if is_complete and scheme.name == ORIGINAL:
        english_chapters = _find_english_chapters(table)
        english_ranges = {
            key: key_range
            for key, key_range in english_ranges.items()
            if key // CHAPTER not in english_chapters
        }
    last_verses = {
        chapter: last_verse
        for chapter, last_verse in (scheme.last_verses | table.last_verses).items()
        if not table.is_past_end(chapter)
    }
    return Scheme(CUSTOM, last_verses, english_ranges)


def _find_english_chapters(table: VrsTable) -> set[int]:
    """Return the chapters that `table` defines as English does, as it does the next chapter."""
    english_table = load_standard_table(ENGLISH)
    differing_chapters = {
        key // CHAPTER
        for key in {*table.targets, *english_table.targets}
        if table.targets.get(key) != english_table.targets.get(key)
    }
    differing_chapters |= {
        chapter for chapter, _ in table.last_verses.items() ^ english_table.last_verses.items()
    }
    return (
        set(table.last_verses)
        - differing_chapters
        - {chapter - 1 for chapter in differing_chapters}
    )


def _find_mappable_keys(table: VrsTable) -> set[int]:
    """Return the keys that `table` maps, and its keys on which English and Original differ."""
    return set(table.targets) | {
        key
        for key in _build_original_to_english()
        if key % CHAPTER <= table.last_verses.get(key // CHAPTER, CHAPTER)
    }


def _compute_english_ranges(table: VrsTable, keys: set[int]) -> EnglishRanges:
    """Map each of `keys` through `table` to the Original scheme, and from there to English."""
    original_to_english = _build_original_to_english()
    english_ranges: EnglishRanges = {}
    keys_by_range: dict[tuple[int, int], list[int]] = defaultdict(list)
    for key in keys:
        targets = [
            english_key
            for original_key in table.targets.get(key, [key])
            for english_key in original_to_english.get(original_key, [original_key])
        ]
        first_key, last_key = min(targets), max(targets)
        if (
            key >= _FIRST_DEUTEROCANON_KEY
            and not key // BOOK == first_key // BOOK == last_key // BOOK
        ):
            first_key = last_key = key
        english_ranges[key] = (
            first_key,
            last_key if last_key // BOOK == first_key // BOOK else first_key,
        )
        if first_key != last_key:
            keys_by_range[first_key, last_key].append(key)
    # Verses that the scheme divides just as English does have not moved.
    for span, native_keys in keys_by_range.items():
        if span == (min(native_keys), max(native_keys)):
            english_ranges |= {key: (key, key) for key in native_keys}
    return english_ranges


@cache
def _build_original_to_english() -> dict[int, list[int]]:
    inverse: dict[int, list[int]] = {}
    for key, targets in (
        load_standard_table(ENGLISH).targets | _load_corrections()["pivot"].targets
    ).items():
        # A book outside the 66 keeps its name, so Susanna is not filed under Greek Daniel.
        if key < _FIRST_DEUTEROCANON_KEY or key // BOOK == BOOK_NUMBERS["S3Y"]:
            for target in targets:
                inverse.setdefault(target, []).append(key)
    return inverse


@cache
def _load_corrections() -> dict[str, VrsTable]:
    text = files(__package__).joinpath("corrections.txt").read_text("ascii")
    _, *parts = re.split(r"^\[(.+)\]$", text, flags=re.MULTILINE)
    sections: dict[str, str] = defaultdict(str)
    for names, lines in zip(parts[::2], parts[1::2], strict=True):
        for name in names.split():
            sections[name] += lines
    return {name: parse_table(lines, "corrections.txt") for name, lines in sections.items()}
