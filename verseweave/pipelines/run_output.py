"""What every writer of a run needs: its verses in the output's numbering, layout and markup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from verseweave.catalog.conflicts import describe_conflicts, read_conflicts
from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.merge_bases import WrittenVerse
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.pipelines.book_finishing import BookFinisher, BookOptions
from verseweave.pipelines.paratext_project import ParatextProjectWriter
from verseweave.pipelines.project_metadata import ProjectMetadata, read_project_metadata
from verseweave.runs.context import Context
from verseweave.schemas.attributes import VersificationRequest
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import BOOK
from verseweave.writers import layout, usfm
from verseweave.writers.filling import REMARK_TEMPLATE
from verseweave.writers.usfm import BOOK_FORMATTERS
from verseweave.writers.verses import Verse, renumber_verses


@dataclass(kw_only=True)
class RunOutput:
    """One output of `run`. `source` supplies the paragraph layout and the parallel text."""

    context: Context
    snapshot: Snapshot
    run: str
    versification: VersificationRequest | None = None
    source: str | None = None
    book_options: BookOptions = field(default_factory=BookOptions)
    project_directory: Path | None = None

    def __post_init__(self) -> None:
        attributes = self.snapshot.get_run_attributes(self.run)
        self.target = attributes.target
        self.sources = [name for name in attributes.sources if name in self.snapshot.editions]
        self.edition = self.snapshot.get_edition(self.target)
        self.remark = REMARK_TEMPLATE.format(self.run)
        self.short_name = re.sub("[^A-Z0-9]", "", self.target.upper())[:8] or "DRAFT"
        if self.source:
            self.snapshot.get_edition(self.source)

    @cached_property
    def project(self) -> ParatextProjectWriter | None:
        directory = self.project_directory
        return ParatextProjectWriter(directory, self.short_name) if directory else None

    @cached_property
    def numbering(self) -> EditionNumbering:
        project_numbering = self.project.numbering if self.project else None
        return EditionNumbering(self.snapshot, self.target, self.versification, project_numbering)

    def prepare_verses(self, verses: Sequence[Verse], format: str) -> list[Verse]:
        """Return `verses` sanitised for `format`, and in the output's versification."""
        escape_markup = usfm.escape_markup if format == "usfm" else str
        verses = [
            replace(verse, text=escape_markup(usfm.replace_invalid_characters(verse.text)))
            for verse in verses
        ]
        if self.edition.versification is None:
            if format in (*BOOK_FORMATTERS, "vref"):
                raise InputError(f"{format} is for Scripture. Write po, csv, xlsx, tmx or html.")
            return verses
        if format in (*BOOK_FORMATTERS, "html"):
            verses = self._apply_layout(verses)
        self._report_unstated_numbering(verses[0].key // BOOK)
        return renumber_verses(verses, self.numbering.to_native)

    def build_finisher(self, verses: Sequence[Verse]) -> BookFinisher:
        project = self.project
        return BookFinisher(
            context=self.context,
            snapshot=self.snapshot,
            run=self.run,
            verses=verses,
            sources=[self.source] if self.source else self.sources,
            numbering=self.numbering,
            options=self.book_options,
            metadata=read_project_metadata(project.directory) if project else ProjectMetadata(),
            project_books=project.read_book_texts() if project else None,
        )

    def report_conflicts(self) -> None:
        for note in describe_conflicts(self.target, read_conflicts(self.snapshot, self.target)):
            self.context.progress.note(note)

    def _report_unstated_numbering(self, first_book: int) -> None:
        mapper = self.numbering.native_mapper
        first_translated_book = self.snapshot.read_spans(self.target).keys[0] // BOOK
        if not mapper.is_stated and first_book < BOOK_NUMBERS["MAT"] <= first_translated_book:
            self.context.progress.note(
                f"The Old Testament is numbered as {mapper.scheme.name}, since "
                f"{self.target} does not show its numbering yet. Choose another with "
                "--versification."
            )

    def _apply_layout(self, verses: list[Verse]) -> list[Verse]:
        if self.source:
            layout.check_layout(self.snapshot, self.source)
        collection_editions = self.snapshot.list_parallel_editions(self.target)
        layout_candidates = (
            [self.source]
            if self.source
            else list(dict.fromkeys([*self.sources, *collection_editions]))
        )
        with self.context.progress.working("Placing paragraphs"):
            verses, layout_editions = layout.project_layout(
                self.snapshot, self.target, verses, layout_candidates, self.context.workers
            )
        self.context.progress.note(
            f"Paragraphs follow {', '.join(layout_editions)}."
            if layout_editions
            else "No edition has paragraphs for these books, so the text is plain."
        )
        return verses


def list_export_rows(verses: Sequence[Verse]) -> list[WrittenVerse]:
    return [(verse.text, verse.origin, *verse.english_span) for verse in verses]
