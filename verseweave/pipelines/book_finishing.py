"""Finishing a USFM book after its verses are written: conventions, titles, headings and notes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, field
from functools import cached_property

import pyarrow.compute as pc

from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.runs import get_combined_entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.pipelines import ancillary_text
from verseweave.pipelines.ancillary_text import AncillaryDrafter, EditionMarkup, LogRow, TextKind
from verseweave.pipelines.project_metadata import ProjectMetadata
from verseweave.runs.context import Context
from verseweave.schemas.books import get_english_name
from verseweave.schemas.records import LOW_CONFIDENCE
from verseweave.schemas.refs import BOOK, CHAPTER, get_book_code
from verseweave.schemas.relations import MACHINE, Kind
from verseweave.text.tokenise import is_word
from verseweave.writers import headings, titles, word_notes
from verseweave.writers.conventions import TextConventions
from verseweave.writers.headings import Paragraph
from verseweave.writers.slots import BookIndex, Line, Replacement, Slot, apply_replacements
from verseweave.writers.titles import BookName
from verseweave.writers.verses import Verse

_MAX_DOUBTFUL_WORDS = 5
"""Per verse. In a poor draft most words are doubtful, and a list of them all would not help."""

FinishBook = Callable[[str, str, Sequence[Verse]], str]
"""The type of `BookFinisher.finish_book`."""


@dataclass(frozen=True, kw_only=True)
class BookOptions:
    """What a USFM book gets besides verses and titles. See `Corpus.write`."""

    headings: bool = True
    footnotes: bool = False
    mark_words: bool = False


@dataclass(kw_only=True)
class BookFinisher:
    """Finishes the books into which some of `verses`, from `run`, are written.

    `sources` supply headings and notes. The conventions are those of `project_books`, or else of
    the USFM that was ingested. Call `record_drafts` before saving the books.
    """

    context: Context
    snapshot: Snapshot
    run: str
    verses: Sequence[Verse]
    sources: Sequence[str]
    numbering: EditionNumbering
    options: BookOptions
    metadata: ProjectMetadata = field(default_factory=ProjectMetadata)
    project_books: Iterator[str] | None = None

    def __post_init__(self) -> None:
        attributes = self.snapshot.get_run_attributes(self.run)
        self._target = EditionMarkup(self.snapshot, attributes.target)
        self._has_drafter = attributes.kind == "draft"
        if self.options.footnotes and not self._has_drafter:
            raise InputError(
                f"The run {self.run} cannot draft footnotes. Name a run of `corpus draft` or "
                "`corpus redraft`, or leave out --footnotes."
            )
        self._draft_log = ancillary_text.read_draft_log(self.snapshot, attributes.target)
        self._new_log_rows: set[LogRow] = set()
        self._unnamed_books: list[str] = []

    def finish_book(self, original_text: str, text: str, verses: Sequence[Verse]) -> str:
        """Return `text` finished. It is `original_text` with `verses` inserted or replaced.

        Headings and notes are added only to verses that were empty, so a deleted one stays deleted.
        """
        if not verses:
            return text
        book_key = verses[0].key // BOOK * BOOK
        book, original_book = BookIndex(text, book_key), BookIndex(original_text, book_key)
        old_keys = {key for slot in original_book.slots if slot.has_words for key in slot.keys}
        # A chapter with empty heading markers shows where the team wants its headings.
        outlined_chapters = {
            slot.keys[0] // CHAPTER
            for slot in book.slots
            if not all(line.has_words for line in headings.list_section_headings(slot))
        }
        replacements = [] if old_keys else list(self._add_titles(book, original_book))
        if any(verse.origin == MACHINE for verse in verses):
            replacements += self._draft_introduction(book, is_new=not old_keys)
        for verse in verses:
            slots, is_new = book.find_text_slots(verse), verse.key not in old_keys
            for slot in slots:
                replacements += word_notes.remove_word_notes(book, slot)
                replacements += [(start, end, text[start:end]) for start, end in slot.text_runs]
            if slots and verse.origin == MACHINE:
                is_outlined = verse.key // CHAPTER in outlined_chapters
                replacements += self._draft_headings(book, slots[0], verse, is_new, is_outlined)
                replacements += self._add_notes(slots, verse, is_new)
        format_text = self._conventions.format_usfm
        return apply_replacements(
            text, [(start, end, format_text(new_text)) for start, end, new_text in replacements]
        )

    def format_text(self, text: str) -> str:
        """Return `text` with the project's Unicode normalisation and no-break spaces."""
        return self._conventions.format_usfm(text)

    def record_drafts(self) -> None:
        """Log the drafted headings and notes as machine text, and report the guessed titles."""
        ancillary_text.extend_draft_log(self.snapshot, self._target.edition, self._new_log_rows)
        if self._unnamed_books:
            self.context.progress.note(
                f"Check the titles of {', '.join(self._unnamed_books)}: the team has no names for "
                "these books, so they are drafted, copied from a source or in English."
            )

    @cached_property
    def _conventions(self) -> TextConventions:
        books = self.project_books or self._target.books.values()
        return TextConventions(books, self.metadata.normalisation_form)

    @cached_property
    def _book_names(self) -> dict[int, BookName]:
        return self._target.book_names | self.metadata.book_names

    @cached_property
    def _drafter(self) -> AncillaryDrafter:
        kinds = [TextKind.FOOTNOTE] * self.options.footnotes
        if self.options.headings:
            kinds.append(TextKind.CROSS_REFERENCE)
            kinds += [TextKind.TITLE, TextKind.INTRODUCTION, TextKind.HEADING] * self._has_drafter
        keys = {
            key
            for verse in self.verses
            if verse.origin == MACHINE
            for key in [verse.key // BOOK * BOOK, *_list_english_keys(verse)]
        }
        return AncillaryDrafter(
            context=self.context,
            snapshot=self.snapshot,
            run=self.run,
            sources=self.sources,
            kinds=kinds,
            keys=keys,
            target=self._target,
            target_names=self._book_names,
            target_numbering=self.numbering,
            verse_separator=self.metadata.verse_separator,
        )

    def _add_titles(self, book: BookIndex, original_book: BookIndex) -> Iterator[Replacement]:
        number, title_lines = book.book_key // BOOK, titles.list_title_lines(book)
        if title_lines and all(line.has_words for line in title_lines):
            return
        if not (name := self._book_names.get(number) or titles.read_book_name(book)):
            if original_book.slots and not title_lines:
                return  # the team made this book without titles, and there is no name to give it
            drafts: dict[str, str] = dict(*self._drafter.draft_items(TextKind.TITLE, book.book_key))
            name = BookName(
                short_name=drafts.get("toc2") or get_english_name(number),
                long_name=drafts.get("toc1", ""),
            )
            self._log_drafts(book.book_key, list(filter(None, astuple(name))) if drafts else [])
            self._unnamed_books.append(get_book_code(book.book_key))
        yield from titles.add_titles(book, name)

    def _draft_introduction(self, book: BookIndex, is_new: bool) -> Iterator[Replacement]:
        kind, key = TextKind.INTRODUCTION, book.book_key
        if lines := headings.list_introduction_lines(book):
            yield from self._update_lines(book, lines, kind, key, is_new)
        elif (
            is_new
            and any(line.marker == "id" for line in book.header_lines)
            and (drafts := self._draft_paragraphs(kind, key))
        ):
            yield headings.insert_introduction(book, drafts)

    def _draft_headings(
        self, book: BookIndex, slot: Slot, verse: Verse, is_new: bool, is_outlined: bool
    ) -> Iterator[Replacement]:
        kind = TextKind.HEADING
        keys = [key for key in _list_english_keys(verse) if self._drafter.has_items(kind, key)]
        if not keys:
            return
        if lines := headings.list_section_headings(slot):
            yield from self._update_lines(book, lines, kind, keys[0], is_new)
        elif is_new and not is_outlined and (drafts := self._draft_paragraphs(kind, keys[0])):
            yield headings.insert_headings(book, slot, drafts)

    def _update_lines(
        self, book: BookIndex, lines: Sequence[Line], kind: TextKind, key: int, is_new: bool
    ) -> Iterator[Replacement]:
        """Replace those of `lines` that are unedited drafts, or are empty in new text."""

        def is_replaceable(line: Line) -> bool:
            content = line.get_content(book.text)
            if not line.has_words:
                return is_new and "\\" not in content
            return (key, ancillary_text.format_log_text(content)) in self._draft_log

        if any(map(is_replaceable, lines)):
            drafts = [draft for item in self._drafter.draft_items(kind, key) for draft in item]
            replacements = list(headings.update_lines(lines, drafts, is_replaceable))
            self._log_drafts(key, [new_text for _, _, new_text in replacements])
            yield from replacements

    def _draft_paragraphs(self, kind: TextKind, key: int) -> list[Paragraph]:
        drafts = [draft for item in self._drafter.draft_items(kind, key) for draft in item]
        self._log_drafts(key, [text for _, text in drafts])
        return drafts

    def _add_notes(
        self, slots: Sequence[Slot], verse: Verse, is_new: bool
    ) -> Iterator[Replacement]:
        start, end = slots[0].text_runs[0][0], slots[-1].text_runs[-1][1]
        if is_new and not any(slot.notes for slot in slots):
            yield start, start, self._draft_notes(TextKind.CROSS_REFERENCE, verse)
            yield end, end, self._draft_notes(TextKind.FOOTNOTE, verse)
        if self.options.mark_words:
            doubtful_words, carried_words = (
                dict.fromkeys(
                    word
                    for key in _list_english_keys(verse)
                    for phrase in words_by_key.get(key, ())
                    for word in phrase.split()
                    if is_word(word)
                )
                for words_by_key in self._flagged_words
            )
            doubtful_only = [word for word in doubtful_words if word not in carried_words]
            note = word_notes.format_word_note(
                doubtful_only[:_MAX_DOUBTFUL_WORDS], list(carried_words)
            )
            yield end, end, note

    def _draft_notes(self, kind: TextKind, verse: Verse) -> str:
        marker, opening = ("f", "f + \\fr") if kind is TextKind.FOOTNOTE else ("x", "x - \\xo")
        origin = f"{verse.key // CHAPTER % CHAPTER}{self.metadata.verse_separator}{verse.label}"
        notes = []
        for key in _list_english_keys(verse):
            for parts in self._drafter.draft_items(kind, key):
                content = " ".join(f"\\{part_marker} {text}" for part_marker, text in parts)
                notes.append(f"\\{opening} {origin} {content}\\{marker}*")
                self._log_drafts(key, notes[-1:])
        return "".join(notes)

    def _log_drafts(self, key: int, texts: Sequence[str]) -> None:
        self._new_log_rows.update((key, ancillary_text.format_log_text(text)) for text in texts)

    @cached_property
    def _flagged_words(self) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
        """The run's doubtful words, worst first, and its carried words, by English verse key."""
        doubtful_words = defaultdict(list)
        if entry := self.snapshot.entries[Kind.WORDS].get(self.run):
            words = self.snapshot.read_table(entry, ["key", "word", "confidence"])
            words = words.filter(pc.field("confidence") < LOW_CONFIDENCE).sort_by("confidence")
            for row in words.to_pylist():
                doubtful_words[row["key"]].append(row["word"])
        entry = get_combined_entry(self.snapshot, self.run)
        rows = self.snapshot.read_table(entry, ["key", "carried"]).to_pylist()
        return doubtful_words, {row["key"]: row["carried"] or [] for row in rows}


def _list_english_keys(verse: Verse) -> range:
    return range(verse.english_span[0], verse.english_span[1] + 1)
