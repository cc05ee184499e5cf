"""Putting drafts into the empty verses of a USFM book, and changing nothing else."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import groupby

from verseweave.numbering.vrs import VrsTable
from verseweave.schemas.refs import BOOK, CHAPTER
from verseweave.schemas.verses import Spans
from verseweave.writers.poetry import split_into_lines
from verseweave.writers.slots import BookIndex, Replacement, Slot, apply_replacements
from verseweave.writers.usfm import escape_markup, render_usfm_chapters
from verseweave.writers.verses import Verse

_BOOK_HEADER = re.compile(r"\\id\b[^\\\r\n]*(?:\s*\\(?:usfm|ide)\b[^\\\r\n]*)*", re.IGNORECASE)
REMARK_TEMPLATE = "Machine draft by verseweave, from the run {}. A translator must check it."
_REMARK_LINE = re.compile(
    r"\\rem " + r"[^\\\r\n]+".join(map(re.escape, REMARK_TEMPLATE.split("{}")))
)
# Brackets without words mark a verse that is omitted on purpose, so they are not a placeholder.
_BRACKET = re.compile(r"[\[\]()⟦⟧]")


def fill_book(
    text: str, occupied_spans: Spans, drafts: Sequence[Verse], remark: str, custom_table: VrsTable
) -> tuple[str, list[Verse]]:
    """Return the book with `drafts` inserted outside `occupied_spans`, and the inserted drafts.

    Drafts that ingest will read as one verse are returned as one. A verse number that a chapter
    lacks may be left out on purpose, so it is not added. Nor does a new chapter get one that the
    project's `custom_table` excludes.
    """
    book = BookIndex(text, drafts[0].key // BOOK * BOOK)
    occupied_keys = {
        key
        for span in zip(occupied_spans.keys, occupied_spans.last_keys, strict=True)
        for key in _expand_keys(*span)
    }
    drafts_by_key = {
        key: verse for verse in drafts for key in _expand_keys(verse.key, verse.last_key)
    }
    replacements: list[Replacement] = []
    inserted_verses: list[Verse] = []
    for slots in _group_slots(book.slots, drafts_by_key):
        if _is_fillable(text, slots, drafts_by_key, occupied_keys):
            assignments = list(_assign_drafts(slots, drafts_by_key))
            for slot, verse in assignments:
                replacements += _fill_slot(text, slot, verse)
            inserted_verses += _merge_overlapping_slots(assignments)
    existing_chapters = {
        key // CHAPTER for key in [*occupied_keys, *(slot.keys[0] for slot in book.slots)]
    }
    new_chapter_verses = [
        verse
        for verse in drafts
        if verse.key // CHAPTER not in existing_chapters
        and not any(map(custom_table.is_excluded, _expand_keys(verse.key, verse.last_key)))
    ]
    inserted_verses += new_chapter_verses
    replacements += _format_new_chapters(book, new_chapter_verses)
    filled_text = apply_replacements(text, replacements)
    return add_remark(filled_text, remark) if inserted_verses else filled_text, inserted_verses


def add_remark(text: str, remark: str) -> str:
    """Return the book with `remark` after its identification, or in place of an earlier run's."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if (line := f"\\rem {escape_markup(remark)}") in text or not (
        header_match := _BOOK_HEADER.search(text)
    ):
        return text
    if earlier_remark := _REMARK_LINE.search(text):
        return text[: earlier_remark.start()] + line + text[earlier_remark.end() :]
    return text[: header_match.end()] + newline + line + text[header_match.end() :]


def _group_slots(slots: Sequence[Slot], drafts_by_key: Mapping[int, Verse]) -> list[list[Slot]]:
    """Group the slots that overlap, or that a bridged draft connects."""
    groups: list[list[Slot]] = []
    last_key = -1
    for slot in sorted(slots, key=lambda slot: slot.keys[0]):
        if slot.keys[0] > last_key:
            groups.append([])
        groups[-1].append(slot)
        draft = drafts_by_key.get(slot.keys[-1])
        last_key = max(last_key, draft.last_key if draft else slot.keys[-1])
    return groups


def _is_fillable(
    text: str, slots: Sequence[Slot], drafts_by_key: Mapping[int, Verse], occupied_keys: set[int]
) -> bool:
    """Tell whether `slots` are empty, and whether drafts cover exactly their verse numbers."""
    keys = sorted({key for slot in slots for key in slot.keys})
    return (
        all(key in drafts_by_key and key not in occupied_keys for key in keys)
        and keys == list(_expand_keys(drafts_by_key[keys[0]].key, drafts_by_key[keys[-1]].last_key))
        and not any(slot.has_words for slot in slots)
        and not any(_BRACKET.search(text, *run) for slot in slots for run in slot.text_runs)
    )


def _assign_drafts(
    slots: Sequence[Slot], drafts_by_key: Mapping[int, Verse]
) -> Iterator[tuple[Slot, Verse | None]]:
    """Assign each draft to the first of `slots` that has its first verse number."""
    assigned_keys: set[int] = set()
    for slot in slots:
        keys = [key for key in slot.keys if key not in assigned_keys]
        assigned_keys.update(keys)
        drafts = [drafts_by_key[key] for key in keys if drafts_by_key[key].key == key]
        yield slot, reduce(Verse.merge_with, drafts) if drafts else None


def _merge_overlapping_slots(assignments: Sequence[tuple[Slot, Verse | None]]) -> list[Verse]:
    """Join the drafts of slots such as `12-13a` and `13b-14`, as ingest joins their texts."""
    verses: list[Verse] = []
    last_key = -1
    for slot, verse in assignments:
        if verse:
            verses.append(verses.pop().merge_with(verse) if slot.keys[0] <= last_key else verse)
            last_key = max(last_key, slot.keys[-1])
    return verses


def _fill_slot(text: str, slot: Slot, verse: Verse | None) -> Iterator[Replacement]:
    """Distribute `verse` over the lines that have placeholders, or else over all lines."""
    lines = [line for line in slot.lines if line.text_runs] or slot.lines
    line_texts = split_into_lines(verse, len(lines)) if verse else []
    for index, line in enumerate(lines):
        placeholders = line.text_runs
        if index < len(line_texts):
            if placeholders:
                yield *placeholders[0], line_texts[index]
            else:
                yield line.content_start, line.content_start, f" {line_texts[index]}"
            placeholders = placeholders[1:]
        yield from ((start, end, "") for start, end in placeholders)


def _format_new_chapters(book: BookIndex, verses: Sequence[Verse]) -> Iterator[Replacement]:
    for chapter, chapter_verses in groupby(verses, lambda verse: verse.key // CHAPTER):
        lines = render_usfm_chapters(list(chapter_verses))
        if chapter in book.chapter_offsets:  # the book already has the \c marker
            lines = lines[lines.index("\n", 1) :]
        end = min(
            (
                offset
                for other_chapter, offset in book.chapter_offsets.items()
                if other_chapter > chapter
            ),
            default=len(book.text),
        )
        end = len(book.text[:end].rstrip())
        yield end, end, lines.replace("\n", book.newline)


def _expand_keys(first_key: int, last_key: int) -> range:
    return range(first_key, last_key + 1)
