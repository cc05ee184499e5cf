"""Drafting the text around verses from a source: titles, introductions, headings and notes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import regex

from verseweave.catalog.change import Change, retry_on_conflict
from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.snapshot import Snapshot
from verseweave.runs.context import Context
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.records import LOW_CONFIDENCE, Hypothesis
from verseweave.schemas.refs import BOOK
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans
from verseweave.text.normalise import normalise_text
from verseweave.writers import headings, usfm
from verseweave.writers.cross_references import ReferenceConverter
from verseweave.writers.headings import Paragraph
from verseweave.writers.slots import BookIndex
from verseweave.writers.titles import BookName, read_book_name
from verseweave.writers.word_notes import WORD_NOTE

_REFERENCE_MARKERS = ("r", "mr", "sr", "xt")
_NOTE = re.compile(r"\\(f|x)\s+[^\s\\]*(.*)\\\1\*", re.DOTALL)
_NOTE_PART = re.compile(r"\\(f[rtqklpv]|fqa|x[otkq]|xta)\s")
_NESTED_REFERENCE = re.compile(r"\\\+?xt\s([^\\]*)\\\+?xt\*")
_CHARACTER_MARKUP = re.compile(r"\|[^\\]*(?=\\)|\\\+?[a-z0-9-]*(?:\*|\s?)")
_OUTLINE_ENTRY = regex.compile(r"((?:\d{1,2}[.)] )*)(.*?)( (?:\p{Pd} )?\(?\d+[:.]\d[\d\p{P} ]*)?")
_SENTENCE_BOUNDARY = regex.compile(r"(?<=\p{Sentence_Terminal}\p{P}*) (?![\d\p{Ll}])")


class TextKind(Enum):
    TITLE = auto()
    INTRODUCTION = auto()
    HEADING = auto()
    CROSS_REFERENCE = auto()
    FOOTNOTE = auto()


Item = Sequence[Paragraph]
"""The paragraphs of one heading or introduction, or the parts of one note."""
ItemsByKey = dict[int, list[Item]]
"""By English verse key. A title or an introduction has the key of its book."""
LogRow = tuple[int, str]
"""A key as in `ItemsByKey`, and the result of `format_log_text`."""


def format_log_text(text: str) -> str:
    """Return `text` as the log of drafts has it. The backslash keeps it from equalling a verse."""
    return "\\" + normalise_text(text.replace("~", " "))


def read_draft_log(snapshot: Snapshot, edition: str) -> set[LogRow]:
    """Return the machine text that has been written around the verses of `edition`."""
    if not (entry := snapshot.entries[Kind.WRITTEN].get(_format_log_name(edition))):
        return set()
    columns = snapshot.read_table(entry, ["key", "text"]).to_pydict()
    return set(zip(columns["key"], columns["text"], strict=True))


def extend_draft_log(snapshot: Snapshot, edition: str, new_rows: set[LogRow]) -> None:
    def commit_rows(latest_snapshot: Snapshot) -> None:
        rows = sorted(read_draft_log(latest_snapshot, edition) | new_rows)
        table = pa.Table.from_pylist(
            [{"text": text, "key": key, "last_key": key} for key, text in rows],
            get_arrow_schema(Kind.WRITTEN),
        )
        attributes = {"collection": latest_snapshot.get_edition(edition).collection}
        with Change(latest_snapshot) as change:
            name = _format_log_name(edition)
            change.put_entry(change.prepare_entry(Kind.WRITTEN, name, table, attributes))
            change.commit(f"Write headings and notes of {edition}")

    if not new_rows <= read_draft_log(snapshot, edition):
        retry_on_conflict(snapshot, commit_rows)


def _format_log_name(edition: str) -> str:
    return f"{edition}, ancillary text"


class EditionMarkup:
    """Reads the text around the verses of `edition`, except what was drafted for it."""

    def __init__(self, snapshot: Snapshot, edition: str) -> None:
        self._snapshot, self.edition = snapshot, edition
        self._get_index = cache(lambda book: BookIndex(self.books.get(book, ""), book * BOOK))

    @cached_property
    def numbering(self) -> EditionNumbering:
        return EditionNumbering(self._snapshot, self.edition)

    @cached_property
    def books(self) -> dict[int, str]:
        """The USFM that was ingested, by book number."""
        rows_by_book = defaultdict(list)
        for row in self._read_rows(Kind.USFM):
            rows_by_book[row["key"] // BOOK].append(row)
        return {
            book: "\n".join(
                [max((row["header"] for row in rows), key=len), *(row["text"] for row in rows)]
            )
            for book, rows in rows_by_book.items()
        }

    @cached_property
    def book_names(self) -> dict[int, BookName]:
        """The names in the books' headers, except those that were drafted."""
        names = {
            book: read_book_name(BookIndex(text.partition("\\c ")[0], book * BOOK))
            for book, text in self.books.items()
        }
        return {
            book: name
            for book, name in names.items()
            if name and not self._is_draft(book * BOOK, name.short_name)
        }

    @cached_property
    def section_headings(self) -> dict[int, str]:
        """The text of each `\\s` heading that is the only one before its verse, by English key."""
        texts_by_key = {
            key: [text for marker, text in paragraphs if marker in ("s", "s1")]
            for key, paragraphs in self._headings_by_key.items()
        }
        return {key: texts[0] for key, texts in texts_by_key.items() if len(texts) == 1}

    def read_items(self, kind: TextKind, book: int) -> ItemsByKey:
        if kind is TextKind.HEADING:
            return {
                key: [paragraphs]
                for key, paragraphs in self._headings_by_key.items()
                if key // BOOK == book
            }
        if kind in (TextKind.CROSS_REFERENCE, TextKind.FOOTNOTE):
            return self._read_notes("f" if kind is TextKind.FOOTNOTE else "x", book)
        if kind is TextKind.TITLE:
            titles = self.book_names.get(book, BookName()).get_titles()
            texts = [(marker, titles[marker]) for marker in ("toc2", "toc1")]
        else:
            index = self._get_index(book)
            texts = [
                (line.marker, line.get_content(index.text))
                for line in headings.list_introduction_lines(index)
            ]
        paragraphs = [
            (marker, plain_text)
            for marker, text in texts
            if (plain_text := _strip_markup(text)) and not self._is_draft(book * BOOK, text)
        ]
        return {book * BOOK: [paragraphs]} if paragraphs else {}

    def convert_to_english(self, key: int) -> int:
        keys = np.array([key])
        return int(self.numbering.to_english(Spans(keys, keys))[0][0])

    @cached_property
    def _draft_log(self) -> set[LogRow]:
        return read_draft_log(self._snapshot, self.edition)

    def _is_draft(self, key: int, text: str) -> bool:
        return (key, format_log_text(text)) in self._draft_log

    def _read_rows(self, kind: Kind) -> list[dict]:
        entry = self._snapshot.entries[kind].get(self.edition)
        return self._snapshot.read_table(entry).to_pylist() if entry else []

    @cached_property
    def _headings_by_key(self) -> dict[int, list[Paragraph]]:
        paragraphs_by_key = defaultdict(list)
        for row in self._read_rows(Kind.MARKERS):
            if (
                any(map(str.isalnum, row["text"] or ""))
                and not row["position"]
                and row["marker"].rstrip("0123456789") in headings.HEADING_FAMILIES
                and not self._is_draft(row["key"], row["text"])
            ):
                paragraphs_by_key[row["key"]].append((row["marker"], row["text"]))
        return paragraphs_by_key

    def _read_notes(self, marker: str, book: int) -> ItemsByKey:
        index, notes_by_key = self._get_index(book), defaultdict[int, list[Item]](list)
        for slot in index.slots:
            for start, end in slot.notes:
                match = _NOTE.fullmatch(index.text, start, end)
                if match and match[1] == marker and not WORD_NOTE.fullmatch(match[0]):
                    key = self.convert_to_english(slot.keys[0])
                    parts = list(_split_note(marker, match[2]))
                    if parts and not self._is_draft(key, match[0]):
                        notes_by_key[key].append(parts)
        return notes_by_key


def _split_note(marker: str, content: str) -> Iterator[Paragraph]:
    """Yield the parts of a note, except its origin and verse numbers."""
    content = _NESTED_REFERENCE.sub(rf"\\xt \1\\{marker}t ", content)
    pieces = [f"{marker}t", *_NOTE_PART.split(content)]
    for part_marker, text in zip(pieces[::2], map(_strip_markup, pieces[1::2]), strict=True):
        if text and part_marker not in ("fr", "xo", "fv"):
            yield part_marker, text


def _strip_markup(text: str) -> str:
    """Return the words of `text`, without its notes and character markers."""
    text = re.sub(r"\\(f|x)\s.*?\\\1\*", "", text, flags=re.DOTALL)
    return normalise_text(_CHARACTER_MARKUP.sub("", text).replace("~", " "))


@dataclass(kw_only=True)
class AncillaryDrafter:
    """Drafts the items of `kinds` that the first of `sources` to have any in a book has at `keys`.

    Nothing is translated until a translation is needed. Each source's items are then translated
    in one batch, since loading the drafter takes longer than most batches.
    """

    context: Context
    snapshot: Snapshot
    run: str
    sources: Sequence[str]
    kinds: Sequence[TextKind]
    keys: set[int]
    target: EditionMarkup
    target_names: Mapping[int, BookName]
    target_numbering: EditionNumbering
    verse_separator: str

    def __post_init__(self) -> None:
        self._get_translations = cache(self._translate_source)
        self._get_heading_memory = cache(self._build_heading_memory)
        self._get_converter = cache(self._build_converter)

    def draft_items(self, kind: TextKind, key: int) -> list[Item]:
        """Return the drafts at `key`, with their text escaped for USFM."""
        source, items = self._source_items.get((kind, key), (None, []))
        if not source:
            return []
        drafts = (
            [
                (marker, draft)
                for marker, text in item
                if (draft := self._draft_text(source, kind, marker, text, key // BOOK))
            ]
            for item in items
        )
        return list(filter(None, drafts))

    def has_items(self, kind: TextKind, key: int) -> bool:
        return (kind, key) in self._source_items

    @cached_property
    def _source_items(self) -> dict[tuple[TextKind, int], tuple[EditionMarkup, list[Item]]]:
        sources = [EditionMarkup(self.snapshot, name) for name in self.sources]
        source_items = {}
        for book in sorted({key // BOOK for key in self.keys}):
            for kind in self.kinds:
                for source in sources:
                    if items_by_key := source.read_items(kind, book):
                        for key in sorted(self.keys.intersection(items_by_key)):
                            source_items[kind, key] = source, items_by_key[key]
                        break
        return source_items

    def _draft_text(
        self, source: EditionMarkup, kind: TextKind, marker: str, text: str, book: int
    ) -> str:
        if kind is TextKind.HEADING and text in self._get_heading_memory(source):
            text = self._get_heading_memory(source)[text]
        elif _is_translated(kind, marker):
            translations = self._get_translations(source)
            prefix, sentences, suffix = _split_sentences(marker, text)
            hypotheses = [translations[sentence] for sentence in sentences]
            # A wrong title misnames the book on every page, whereas the source's identifies it.
            if kind is not TextKind.TITLE or all(map(_is_confident, hypotheses)):
                text = prefix + " ".join(hypothesis.text for hypothesis in hypotheses) + suffix
        elif marker in _REFERENCE_MARKERS:
            text = self._get_converter(source).convert_references(text, book, marker == "xt")
        else:
            return ""  # a keyword or quotation of a cross-reference, in the source's language
        return usfm.escape_markup(usfm.replace_invalid_characters(normalise_text(text)))

    def _build_heading_memory(self, source: EditionMarkup) -> dict[str, str]:
        """Map a heading of `source` to the team's at the same verse, for parallel passages."""
        return {
            source.section_headings[key]: text
            for key, text in self.target.section_headings.items()
            if key in source.section_headings and key not in self.keys
        }

    def _translate_source(self, source: EditionMarkup) -> dict[str, Hypothesis]:
        from verseweave.pipelines.text_translation import translate_texts

        sentences = [
            sentence
            for (kind, _), (item_source, items) in self._source_items.items()
            for item in (items if item_source is source else ())
            for marker, text in item
            if _is_translated(kind, marker)
            for sentence in _split_sentences(marker, text)[1]
        ]
        self.context.progress.note(f"The text around the verses is drafted from {source.edition}.")
        hypotheses = translate_texts(
            self.context, self.snapshot, self.run, sentences, source.edition
        )
        return dict(zip(sentences, hypotheses, strict=True))

    def _build_converter(self, source: EditionMarkup) -> ReferenceConverter:
        def convert_key(key: int) -> int:
            english_key = source.convert_to_english(key)
            return self.target_numbering.to_native(english_key, english_key)[0]

        return ReferenceConverter(
            source.book_names, self.target_names, convert_key, self.verse_separator
        )


def _split_sentences(marker: str, text: str) -> tuple[str, list[str], str]:
    """Return the sentences of `text`, between an outline entry's number and its reference."""
    match = _OUTLINE_ENTRY.fullmatch(text) if marker.rstrip("1234") == "io" else None
    prefix, body, suffix = match.groups("") if match else ("", text, "")
    return prefix, _SENTENCE_BOUNDARY.split(body), suffix


def _is_confident(hypothesis: Hypothesis) -> bool:
    return all(word.confidence >= LOW_CONFIDENCE for word in hypothesis.words)


def _is_translated(kind: TextKind, marker: str) -> bool:
    return kind is not TextKind.CROSS_REFERENCE and marker not in _REFERENCE_MARKERS
