"""Build complete book files by merging hypotheses into the USFM that was ingested."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.numbering.vrs import VrsTable
from verseweave.pipelines.book_finishing import FinishBook
from verseweave.pipelines.book_verses import read_book_verses
from verseweave.pipelines.run_output import RunOutput
from verseweave.schemas.refs import BOOK, CHAPTER, format_ref, get_book_code
from verseweave.schemas.relations import HUMAN, MACHINE, Kind
from verseweave.schemas.verses import Spans
from verseweave.writers import usfm
from verseweave.writers.editing import BookEditor
from verseweave.writers.filling import add_remark, fill_book
from verseweave.writers.verses import Verse

_REMARK_PREFIX = "Machine-drafted verses: "
_EARLIER_REMARK = re.compile(rf"\r?\n\\rem {_REMARK_PREFIX}[^\r\n]*")
_ENCODING_LINE = re.compile(r"(?<=\\ide )[^\\\r\n]*")


@dataclass(frozen=True)
class BookFile:
    """A book's `content`, and the `verses` that it contains."""

    content: bytes
    verses: Sequence[Verse]
    is_drafts_only: bool = False
    """Whether human-translated verses were omitted, because their markup cannot be reproduced."""


@dataclass(frozen=True)
class _Difference:
    """A span in which the book's verses at `file_keys` do not have the text of `verses`."""

    file_keys: list[int]
    verses: list[Verse]

    @property
    def text(self) -> str:
        return " ".join(verse.text for verse in self.verses)


class BookBuilder:
    """Builds the books of `output.target` without losing any markup that it was ingested with.

    `reference_books` are those from which `omit_reference_verses` removed the human verses.
    """

    def __init__(
        self, output: RunOutput, finish_book: FinishBook, reference_books: set[int]
    ) -> None:
        snapshot, target = output.snapshot, output.target
        self._finish_book, self._reference_books = finish_book, reference_books
        self._progress, self._remark = output.context.progress, output.remark
        # The numbering of the stored USFM, which --versification does not change.
        self._numbering = (
            EditionNumbering(snapshot, target) if output.versification else output.numbering
        )
        self._translated_books = set((snapshot.read_spans(target).keys // BOOK).tolist())
        entry = snapshot.entries[Kind.USFM].get(target)
        self._stored_chapters = snapshot.read_table(entry).to_pylist() if entry else []
        entry = snapshot.entries[Kind.MARKERS].get(target)
        marker_keys = set(snapshot.read_table(entry, ["key"])["key"].to_pylist() if entry else [])
        self._chapters_without_usfm = {
            self._numbering.to_native(key, key)[0] // CHAPTER for key in marker_keys
        } - {row["key"] // CHAPTER for row in self._stored_chapters}

    def build_book(self, format: str, verses: Sequence[Verse]) -> BookFile:
        """Return the file of one book's `verses`, which are in the numbering being written."""
        if verses[0].key // BOOK in self._reference_books:
            book_file = BookFile(self._render_book(format, verses), verses, is_drafts_only=True)
        else:
            book_file = self._build_whole_book(format, verses)
        return _list_drafts_in_remark(book_file) if format == "usfm" else book_file

    def _build_whole_book(self, format: str, verses: Sequence[Verse]) -> BookFile:
        """Return the book with all `verses`, or only the drafts if it would lose markup."""
        book = verses[0].key // BOOK
        drafts = [verse for verse in verses if verse.origin == MACHINE]
        chapters = [row for row in self._stored_chapters if row["key"] // BOOK == book]
        lacks_usfm = any(chapter // CHAPTER == book for chapter in self._chapters_without_usfm)
        is_held_out = book in self._translated_books and len(drafts) == len(verses)
        if is_held_out or not (chapters or lacks_usfm):
            return BookFile(self._render_book(format, verses), verses)
        is_reproducible = format == "usfm" and not lacks_usfm
        # With --versification, the stored text may not have the numbers that are being written.
        is_reproducible &= all(
            self._numbering.to_native(*verse.english_span)[0] == verse.key for verse in verses
        )
        if is_reproducible and (
            merged_book := self._merge_verses(_join_chapters(book, chapters), verses)
        ):
            return merged_book
        self._progress.note(
            f"{get_book_code(book * BOOK)} is written without the team's verses, whose markup "
            "cannot be reproduced. For a whole book, ingest its USFM and write USFM in the same "
            "numbering, or use --project."
        )
        return BookFile(self._render_book(format, drafts) if drafts else b"", drafts, True)

    def _render_book(self, format: str, verses: Sequence[Verse]) -> bytes:
        content = usfm.BOOK_FORMATTERS[format](verses, self._remark)
        if format != "usfm":
            return content
        return self._finish_book("", content.decode(), verses).encode()

    def _merge_verses(self, text: str, verses: Sequence[Verse]) -> BookFile | None:
        """Merge `verses` into the USFM `text`. Return None if that is not possible."""
        book_key = verses[0].key // BOOK * BOOK
        file_spans, file_texts = read_book_verses(text, book_key)
        editor, new_verses = BookEditor(text, book_key), []
        changed_keys: set[int] = set()
        known_texts = set(file_texts)
        file_chapters = set((file_spans.keys // CHAPTER).tolist())
        for difference in self._find_differences(file_spans, file_texts, verses):
            # Renumbered by `audit --fix`: notes would stay with the wrong verse.
            if any(
                verse.origin == HUMAN
                and verse.text in known_texts
                and verse.key // CHAPTER in file_chapters
                for verse in difference.verses
            ):
                return None
            changed_keys.update(verse.key for verse in difference.verses)
            if difference.file_keys:
                editor.replace_verses(difference.file_keys, difference.text)
            else:
                new_verses += difference.verses
        remaining_verses = editor.insert_verses(new_verses)
        merged_text = editor.get_text()
        if remaining_verses:
            merged_text, _ = fill_book(
                merged_text, file_spans, remaining_verses, self._remark, VrsTable()
            )
        if any(verse.origin == MACHINE for verse in verses):
            merged_text = add_remark(merged_text, self._remark)
        changed_verses = [verse for verse in verses if verse.key in changed_keys]
        merged_text = self._finish_book(text, merged_text, changed_verses)
        # Parse the result again to verify it. Only hypotheses that have no position may be absent.
        absent_keys = set()
        for difference in self._find_differences(*read_book_verses(merged_text, book_key), verses):
            if difference.file_keys or any(verse.origin != MACHINE for verse in difference.verses):
                return None
            absent_keys |= {verse.key for verse in difference.verses}
        inserted_verses = [verse for verse in verses if verse.key not in absent_keys]
        return BookFile(merged_text.encode(), inserted_verses)

    def _find_differences(
        self, file_spans: Spans, file_texts: Sequence[str], verses: Sequence[Verse]
    ) -> Iterator[_Difference]:
        """Compare in English keys, in which the catalog has joined some of the file's verses."""
        file_keys, file_last_keys = self._numbering.to_english(file_spans)
        keys, last_keys = (
            np.array([verse.english_span[end] for verse in verses]) for end in (0, 1)
        )
        spans = Spans.merge_ranges(np.r_[keys, file_keys], np.r_[last_keys, file_last_keys])
        groups: list[tuple[list[int], list[Verse]]] = [([], []) for _ in range(len(spans))]
        for row, index in enumerate(np.searchsorted(spans.last_keys, file_keys).tolist()):
            groups[index][0].append(row)
        indices = np.searchsorted(spans.last_keys, keys).tolist()
        for verse, index in zip(verses, indices, strict=True):
            groups[index][1].append(verse)
        for rows, group_verses in groups:
            difference = _Difference(file_spans.keys[rows].tolist(), group_verses)
            if group_verses and difference.text != " ".join(file_texts[row] for row in rows):
                yield difference


def _list_drafts_in_remark(book_file: BookFile) -> BookFile:
    """Name the drafts of a USFM book in a remark, if most of its verses are people's."""
    text = _EARLIER_REMARK.sub("", book_file.content.decode())
    draft_count = sum(verse.origin == MACHINE for verse in book_file.verses)
    if 0 < 2 * draft_count < len(book_file.verses):
        text = add_remark(text, f"{_REMARK_PREFIX}{_format_draft_ranges(book_file.verses)}.")
    return replace(book_file, content=text.encode())


def _format_draft_ranges(verses: Sequence[Verse]) -> str:
    groups = groupby(verses, lambda verse: verse.origin == MACHINE)
    ranges = (list(group) for is_draft, group in groups if is_draft)
    return ", ".join(format_ref(drafts[0].key, drafts[-1].last_key) for drafts in ranges)


def _join_chapters(book: int, chapters: Sequence[dict]) -> str:
    """Join stored chapters under the longest of their headers, which has any introduction."""
    header = max((row["header"] for row in chapters), key=len)
    if "\\id " not in header.lower():
        header = f"\\id {get_book_code(book * BOOK)}\n{header}"
    parts = [_ENCODING_LINE.sub("UTF-8", header), *(row["text"] for row in chapters)]
    return "".join(part if part[-1].isspace() else f"{part}\n" for part in parts if part)
