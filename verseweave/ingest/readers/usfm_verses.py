"""Build verses from the book, chapter, paragraph and text events of USFM, USX and USJ."""

import re
import unicodedata

from verseweave.errors import InputError
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.book_numbers import has_chapter
from verseweave.ingest.readers.metadata import NUMBERS_BY_LABEL, parse_chapter_number
from verseweave.schemas.books import BOOKS, find_exact_book_number
from verseweave.schemas.refs import (
    BOOK,
    CHAPTER,
    ONE_CHAPTER_BOOKS,
    format_chapter,
    format_ref,
    get_book_code,
    parse_verses,
)
from verseweave.text.normalise import normalise_text
from verseweave.text.usfm import (
    EXTRA_BOOKS,
    PARAGRAPH_ROLES,
    PERIPHERAL_BOOKS,
    Role,
    classify_marker,
)

MAX_WARNINGS = 100

_SEGMENT_LETTER = re.compile("[a-z]")
_NUMBERED_BOOK_CODE = re.compile(r"(?:\d\d|[A-C]\d)[-_ ]?([1-6A-Za-z][A-Za-z0-9]{2})")
_SENTENCE_END = re.compile(r"""[.,;:!?…。，：！？।॥؟،۔።፣፤։។။][\s"'’”»›」』]*$""")
_CLOSING_PUNCTUATION = re.compile(
    r"""[,.;:!?…)\]’”»›—。，、；：！？」』।॥؟،؛۔።፣፤։។။]|["']+[\s,.;:!?]"""
)
_OPENING_PUNCTUATION = re.compile(r"""(?:[(\[¿¡「『]|(?:^|\s)["'“‘«„]+)\s*$""")
# Enum attribute lookup is slow, and these are compared for every verse.
_BODY, _TITLE, _HEADING, _FRONT = Role.BODY, Role.PSALM_TITLE, Role.HEADING, Role.FRONT


def strip_number_prefix(stem: str) -> str:
    """Drop the two digits that put a book's file in order, as in `41-MRK`."""
    return re.sub(r"^\d\d[-_. ]*", "", stem)


def find_book_in_name(stem: str) -> int | None:
    """Return the book that a file is named for, as in `42MRKxyz`, `41-MRK`, `xyz_MRK` or `Mark`."""
    codes = [match[1] for match in _NUMBERED_BOOK_CODE.finditer(stem)]
    for candidates in [stem], [strip_number_prefix(stem)], codes, re.split(r"[\W_]+", stem):
        if books := set(filter(None, map(find_exact_book_number, candidates))):
            return books.pop() if len(books) == 1 else None
    return find_book_in_name(stem[:3]) if len(stem) > 3 and stem[:3] in BOOKS else None


def _is_line_break(text: str) -> bool:
    return "\n" in text and text.isspace()


def describe_extra_book(book: int) -> str:
    return f"skipped {BOOKS[book - 1]}: the books XXA to XXG hold extra material, not Scripture."


class VerseBuilder:
    """Fills a `RawEdition`. A reader appends text to `fragments`, and calls a method at each
    marker.

    A verse ends at the next verse, chapter or book, so USX's end milestones are ignored.
    `has_line_headings` is true if each heading is on one line, as in USFM without alignments.
    """

    def __init__(self, raw_edition: RawEdition, stem: str, has_line_headings: bool = False) -> None:
        self.raw_edition = raw_edition
        self._has_line_headings = has_line_headings
        self._id_lines: list[int] = []
        self.fragments: list[str] = []
        self._file_stem = stem
        self._book: int | None = None
        self._is_peripheral = False
        self._book_start_row = 0
        self._chapter_key = 0
        self._line_number = 1
        self._role = _FRONT
        # A marker is pending until the next text shows whether it is in this verse or the next.
        self._pending_markers: list[tuple[str, str | None]] = []
        # The open verse's text, one run per paragraph. `_character_count` is the number of
        # non-whitespace characters in the first `_counted_run_count` runs.
        self._text_runs: list[str] | None = None
        self._character_count = self._counted_run_count = 0
        self._in_title = self._is_subdivided = False
        self._warning_count = 0
        self._unknown_markers: set[str] = set()

    def start_book(self, code: str, line_number: int) -> None:
        self._end_book()
        self._book = find_exact_book_number(code) or find_book_in_name(self._file_stem)
        self._id_lines.append(line_number)
        self._classify_book(line_number)
        if self._book and code and not find_exact_book_number(code):
            inferred_code = BOOKS[self._book - 1]
            self.add_warning(
                line_number,
                f"unknown book {code[:40]!r}, read as {inferred_code} from the file's name.",
            )

    def start_chapter(self, label: str, line_number: int) -> None:
        self._end_chapter()
        self._role, self._line_number = _BODY, line_number
        if book := self._require_book(line_number):
            try:
                self._chapter_key = book * BOOK + parse_chapter_number(label) * CHAPTER
            except InputError as error:
                self.raw_edition.add_error(line_number, error)
                self._chapter_key = book * BOOK

    def start_verse(self, label: str, line_number: int) -> None:
        text_runs, number = self._text_runs, NUMBERS_BY_LABEL.get(label)
        if text_runs is None or not number or self._role is not _BODY or self._is_subdivided:
            self._start_irregular_verse(label, line_number)
            return
        # Fast path for the common case: a plain verse number after another verse, in body text.
        if self.fragments:
            if text := "".join(self.fragments).strip():
                if self._pending_markers:
                    self._attach_markers()
                text_runs.append(text)
            self.fragments.clear()
        self._in_title = False
        key = self._chapter_key + number
        self._open_verse(key, key, line_number)

    def _start_irregular_verse(self, label: str, line_number: int) -> None:
        if self.fragments:
            self._flush_text()
        self._in_title = self._role is _TITLE
        if not self._in_title:
            self._role = _BODY
        if not self._chapter_key and not self._start_implicit_chapter(line_number):
            return
        try:
            first_key, last_key = parse_verses(label)
        except InputError as error:
            self.raw_edition.add_error(line_number, f"{self.describe_location()}: {error}")
            return
        first_key, last_key = self._chapter_key + first_key, self._chapter_key + last_key
        was_subdivided = self._is_subdivided
        self._is_subdivided = not label.isdigit() and bool(_SEGMENT_LETTER.search(label))
        if (
            (was_subdivided or self._is_subdivided)
            and self._text_runs
            and first_key == self.raw_edition.last_keys[-1]
        ):
            self.raw_edition.last_keys[-1] = last_key
        else:
            self._open_verse(first_key, last_key, line_number)

    def start_paragraph(self, marker: str, line_number: int) -> None:
        if self.fragments:
            self._flush_text()
        role = classify_marker(marker)
        if role is not _BODY and role not in PARAGRAPH_ROLES:
            self.report_unknown_marker(marker, line_number)
            role = _BODY
        self._role, self._line_number = role, line_number
        if role is not _FRONT:
            self._pending_markers.append((marker, None))

    def join_across_milestone(self, following_text: str) -> str:
        """Remove the line breaks around a milestone that separate a word from its punctuation.

        Return what remains of `following_text`, the text directly after the milestone.
        """
        fragments = self.fragments
        while fragments and not fragments[-1]:
            fragments.pop()
        if _CLOSING_PUNCTUATION.match(following_text):
            while fragments and (not fragments[-1] or _is_line_break(fragments[-1])):
                fragments.pop()
        elif fragments and _OPENING_PUNCTUATION.search(
            "".join(fragment[-20:] for fragment in fragments[-8:])
        ):
            if "\n" in fragments[-1][len(fragments[-1].rstrip()) :]:
                fragments[-1] = fragments[-1].rstrip()
            return "" if _is_line_break(following_text) else following_text
        return following_text

    def finish_edition(self) -> RawEdition:
        self._end_book()
        self._check_id_against_name()
        if self._warning_count > MAX_WARNINGS:
            unreported_count = self._warning_count - MAX_WARNINGS
            self.raw_edition.warnings.append(
                f"{self.raw_edition.path}: and {unreported_count:,} more faults of markup."
            )
        return self.raw_edition

    def describe_location(self) -> str:
        """Return the current verse or chapter reference, for messages."""
        if self._text_runs is not None:
            return format_ref(self.raw_edition.keys[-1])
        return format_chapter(self._chapter_key) if self._chapter_key else "before any chapter"

    def add_warning(self, line_number: int, cause: str) -> None:
        self._warning_count += 1
        if self._warning_count <= MAX_WARNINGS:
            self.raw_edition.add_warning(line_number, cause)

    def report_dropped_text(self, line_number: int, cause: str, text: str) -> None:
        """Warn that `text` is not stored because of malformed markup."""
        if self._chapter_key:
            excerpt = normalise_text(text[:60]) + "…" * (len(text) > 60)
            self.add_warning(
                line_number,
                f"{self.describe_location()}: {cause}" + f' Left out: "{excerpt}"' * bool(excerpt),
            )

    def report_unknown_marker(self, marker: str, line_number: int) -> None:
        if self._chapter_key and marker not in self._unknown_markers:
            self._unknown_markers.add(marker)
            self.add_warning(
                line_number,
                f"{self.describe_location()}: unknown marker \\{marker[:40]}. Its text is kept.",
            )

    def _require_book(self, line_number: int) -> int | None:
        if self._book is None:
            self._book = find_book_in_name(self._file_stem)
            if self._book is None:
                raise InputError(
                    f"{self.raw_edition.path}:{line_number}: neither the file nor its name gives "
                    "a known book. Begin it with the book's code, as in \\id MRK."
                )
            self._classify_book(line_number)
        return None if self._is_peripheral else self._book

    def _classify_book(self, line_number: int) -> None:
        self._is_peripheral = bool(self._book and BOOKS[self._book - 1] in PERIPHERAL_BOOKS)
        if self._book and BOOKS[self._book - 1] in EXTRA_BOOKS:
            self.add_warning(line_number, describe_extra_book(self._book))

    def _check_id_against_name(self) -> None:
        """Report a one-book file that is named for another book than its `\\id` gives."""
        if len(self._id_lines) != 1 or not self.raw_edition.keys or not self._book:
            return
        named_book = find_book_in_name(self._file_stem)
        if named_book is None or named_book == self._book:
            return
        last_key = max(self.raw_edition.keys)
        id_code, named_code = get_book_code(last_key), BOOKS[named_book - 1]
        last_chapter = last_key % BOOK // CHAPTER
        cause = f"the file is named for {named_code}, but has \\id {id_code}"
        if has_chapter(named_book, last_chapter) and not has_chapter(self._book, last_chapter):
            self.raw_edition.book_contradiction = (
                f"{self.raw_edition.path}:{self._id_lines[0]}: {cause}, and {id_code} has no "
                f"chapter {last_chapter}. Correct the \\id line."
            )
        self.add_warning(self._id_lines[0], f"{cause}. It is read as {id_code}.")

    def _start_implicit_chapter(self, line_number: int) -> bool:
        book = self._require_book(line_number)
        if book:
            self._chapter_key = book * BOOK + CHAPTER
            if BOOKS[book - 1] not in ONE_CHAPTER_BOOKS:
                self.raw_edition.add_error(
                    line_number, "a verse comes before any chapter. Put \\c and its number."
                )
        return bool(book)

    def _flush_text(self) -> None:
        """Move the text since the last marker into the open verse or the pending heading."""
        text = "".join(self.fragments).strip()
        self.fragments.clear()
        role, text_runs = self._role, self._text_runs
        if not text or role is _FRONT:
            return
        if role is _HEADING and "\n" in text and self._has_line_headings and self._chapter_key:
            self._split_multiline_heading(text)
        elif role is _HEADING or (
            role is _TITLE and text_runs and self._pending_markers and not self._in_title
        ):
            self._pending_markers[-1] = self._pending_markers[-1][0], normalise_text(text)
        elif text_runs is not None:
            if self._pending_markers:
                self._attach_markers()
            text_runs.append(text)
        elif role is _TITLE and self._chapter_key:
            self._open_verse(self._chapter_key, self._chapter_key, self._line_number).append(text)
            self._in_title = True
        elif self._chapter_key:
            self.report_dropped_text(
                self._line_number, "text comes before the chapter's first verse.", text
            )
        else:
            self._pending_markers = [
                pending_marker
                for pending_marker in self._pending_markers[-20:]
                if pending_marker[1]
            ]

    def _split_multiline_heading(self, text: str) -> None:
        """Treat the second line as verse text if a verse is open and the line ends a sentence."""
        heading, _, remaining_text = text.partition("\n")
        marker, remaining_text = self._pending_markers[-1][0], remaining_text.strip()
        is_verse_text = self._text_runs is not None and _SENTENCE_END.search(remaining_text[-40:])
        self.add_warning(
            self._line_number + 1,
            f"{self.describe_location()}: no paragraph marker follows the heading "
            f"\\{marker}. Read as "
            f"{'verse text' if is_verse_text else 'part of the heading'}: "
            f'"{normalise_text(remaining_text[:60])}"',
        )
        self._pending_markers[-1] = marker, normalise_text(heading if is_verse_text else text)
        if is_verse_text and self._text_runs is not None:
            self._pending_markers.append(("p", None))
            self._attach_markers()
            self._text_runs.append(remaining_text)

    def _open_verse(self, key: int, last_key: int, line_number: int) -> list[str]:
        raw_edition = self.raw_edition
        if self._text_runs is not None:
            raw_edition.texts[-1] = " ".join(self._text_runs)
        raw_edition.keys.append(key)
        raw_edition.last_keys.append(last_key)
        raw_edition.texts.append("")
        raw_edition.line_numbers.append(line_number)
        self._text_runs, self._character_count, self._counted_run_count = [], 0, 0
        if self._pending_markers:
            row = len(raw_edition.keys) - 1
            for marker, text in self._pending_markers:
                raw_edition.markers.append((row, 0, marker, text))
            self._pending_markers.clear()
        return self._text_runs

    def _attach_markers(self) -> None:
        """Record the pending markers at the current end of the open verse."""
        row, text_runs = len(self.raw_edition.keys) - 1, self._text_runs or []
        for marker, text in self._pending_markers:
            for text_run in text_runs[self._counted_run_count :]:
                self._character_count += len(
                    "".join(unicodedata.normalize("NFC", text_run).split())
                )
            self._counted_run_count = len(text_runs)
            # A title between two verses is a heading, as in Psalm 119. Elsewhere it is text.
            if text and classify_marker(marker) is _TITLE:
                text_runs.append(text)
                text = None
            self.raw_edition.markers.append((row, self._character_count, marker, text))
        self._pending_markers.clear()

    def _end_chapter(self, is_last_chapter: bool = False) -> None:
        self._flush_text()
        if self._text_runs is not None:
            if is_last_chapter or any(
                text and classify_marker(marker) is _TITLE for marker, text in self._pending_markers
            ):
                self._attach_markers()
            self.raw_edition.texts[-1] = " ".join(self._text_runs)
        self._text_runs = None

    def _end_book(self) -> None:
        self._end_chapter(is_last_chapter=True)
        raw_edition, start_row = self.raw_edition, self._book_start_row
        # Paratext creates books with verse numbers and no text. Warn once, not once per verse.
        if len(raw_edition.keys) > start_row and not any(raw_edition.texts[start_row:]):
            self.add_warning(
                raw_edition.line_numbers[start_row],
                f"{raw_edition.get_ref(start_row)[:3]} has verse numbers but no text yet.",
            )
            del (
                raw_edition.keys[start_row:],
                raw_edition.last_keys[start_row:],
                raw_edition.texts[start_row:],
                raw_edition.line_numbers[start_row:],
            )
            while raw_edition.markers and raw_edition.markers[-1][0] >= start_row:
                raw_edition.markers.pop()
        self._book_start_row, self._chapter_key, self._role = len(raw_edition.keys), 0, _FRONT
        self._pending_markers.clear()
