"""Store an edition's USFM source by chapter, so that written books keep its markup."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from verseweave.catalog.files import mask_shared_rows
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.update import EditionUpdate
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.books import find_exact_book_number
from verseweave.schemas.refs import BOOK, CHAPTER, encode_verse_key, parse_ref
from verseweave.schemas.relations import MACHINE, Kind

_BOOK_MARKER = re.compile(r"\\id\s+(\w+)", re.IGNORECASE)
_CHAPTER_MARKER = re.compile(r"\\c\s*(\d{1,3})", re.IGNORECASE)


def add_usfm_entry(
    update: EditionUpdate,
    *,
    file_verses: pa.Table,
    merged_verses: pa.Table,
    last_ingested_verses: pa.Table | None,
) -> None:
    """Store the input's USFM, merged with the stored chapters if `update` is partial."""
    stored_usfm, table = update.read_stored_table(Kind.USFM), _build_usfm_table(update.files)
    if stored_usfm is not None and last_ingested_verses is not None and update.is_partial:
        # The human verses that the merge retained, because the input is older or lacks them.
        is_retained = mask_shared_rows(merged_verses, last_ingested_verses) & ~mask_shared_rows(
            merged_verses, file_verses
        )
        retained_verses = merged_verses.filter(
            is_retained & (np.array(merged_verses["origin"]) != MACHINE)
        )
        table = _merge_usfm_tables(stored_usfm, table, update.files, retained_verses)
    if len(table) or stored_usfm is not None:
        update.add_entry(Kind.USFM, table, stored_usfm)


def _build_usfm_table(files: Iterable[RawEdition]) -> pa.Table:
    """Return a row per chapter, keyed in the file's numbering.

    A file's first chapter also has the `header`: identification, titles and introduction.
    """
    rows = {
        row["key"]: row
        for file in files
        if file.usfm
        for book, text in _split_books(file.usfm, {key // BOOK for key in file.keys})
        for row in _split_chapters(book, text)
    }
    return pa.Table.from_pylist([rows[key] for key in sorted(rows)], get_arrow_schema(Kind.USFM))


def _merge_usfm_tables(
    stored_usfm: pa.Table,
    new_usfm: pa.Table,
    files: Iterable[RawEdition],
    retained_verses: pa.Table,
) -> pa.Table:
    """Replace the chapters of `stored_usfm` that `files` have with markup, using `new_usfm`.

    A chapter is kept if it has any of `retained_verses`, whose markup is only in `stored_usfm`.
    """
    stored_chapters, new_chapters = (
        table["key"].to_numpy() // CHAPTER for table in (stored_usfm, new_usfm)
    )
    replaced_chapters = set(new_chapters.tolist())
    for file in files:
        if file.markers:
            replaced_chapters |= {key // CHAPTER for key in file.keys}
    retained_chapters = {
        parse_ref(ref.partition("-")[0])[0] // CHAPTER
        for ref in retained_verses["native_ref"].drop_null().to_pylist()
        if replaced_chapters
    }
    stored_usfm = stored_usfm.filter(
        ~np.isin(stored_chapters, list(replaced_chapters - retained_chapters))
    )
    new_usfm = new_usfm.filter(~np.isin(new_usfm["key"].to_numpy(), stored_usfm["key"].to_numpy()))
    return pa.concat_tables([stored_usfm, new_usfm]).sort_by("key")


def _split_books(text: str, books_with_verses: set[int]) -> Iterator[tuple[int, str]]:
    markers = list(_BOOK_MARKER.finditer(text))
    if len(books_with_verses) == 1 and len({marker[1].upper() for marker in markers}) < 2:
        # The reader may have taken the book from the file name.
        yield min(books_with_verses), text
        return
    end_offsets = [*(marker.start() for marker in markers[1:]), len(text)]
    for marker, end in zip(markers, end_offsets, strict=False):
        if book := find_exact_book_number(marker[1]):
            yield book, text[marker.start() : end]


def _split_chapters(book: int, text: str) -> Iterator[dict]:
    markers = list(_CHAPTER_MARKER.finditer(text))
    if not markers:
        yield {"key": encode_verse_key(book, 1, 0), "header": text, "text": ""}
        return
    chapters: dict[int, str] = {}
    end_offsets = [*(marker.start() for marker in markers[1:]), len(text)]
    for marker, end in zip(markers, end_offsets, strict=True):
        chapters[int(marker[1])] = chapters.get(int(marker[1]), "") + text[marker.start() : end]
    header = text[: markers[0].start()]
    for chapter, chapter_text in chapters.items():
        yield {"key": encode_verse_key(book, chapter, 0), "header": header, "text": chapter_text}
        header = ""
