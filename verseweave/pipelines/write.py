"""`corpus write`: write a run's hypotheses as books, as a document, or into a Paratext project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from verseweave.catalog import export_log
from verseweave.catalog.output import OutputPath, write_files
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, get_choice
from verseweave.ingest.readers.vref import load_ebible_keys
from verseweave.numbering.request import parse_versification_option
from verseweave.numbering.schemes import ORIGINAL
from verseweave.pipelines.book_files import BookBuilder, BookFile
from verseweave.pipelines.book_finishing import BookOptions
from verseweave.pipelines.document_files import DOCUMENT_FILLERS, fill_document
from verseweave.pipelines.project_update import update_project
from verseweave.pipelines.reference_verses import omit_reference_verses
from verseweave.pipelines.run_output import RunOutput, list_export_rows
from verseweave.runs.context import Context
from verseweave.schemas.attributes import VersificationRequest
from verseweave.schemas.records import Written
from verseweave.schemas.relations import HUMAN
from verseweave.schemas.verses import Spans
from verseweave.text.spreadsheet import escape_formula, write_delimited, write_workbook
from verseweave.writers import documents, usfm
from verseweave.writers.usfm import BOOK_FORMATTERS
from verseweave.writers.verses import Verse, collect_verses

SUFFIXES = {
    "tsv": ".tsv",
    "csv": ".csv",
    "xlsx": ".xlsx",
    "vref": ".txt",
    "tmx": ".tmx",
    "po": ".po",
    "html": ".html",
}
_DRAFT_LIST_SUFFIX = ".drafts"
_MAX_REPORTED_REFS = 10


@dataclass(frozen=True, kw_only=True)
class WriteRequest:
    """The arguments of `Corpus.write`. Without `output_path`, the project is modified in place."""

    run_name: str
    output_path: OutputPath | None
    format: str | None
    project_directory: Path | None
    source: str | None
    versification: str | None
    book_options: BookOptions


def write_run(context: Context, snapshot: Snapshot, request: WriteRequest) -> Written:
    """Fill `request.project_directory` if it is set, and otherwise write `request.output_path`."""
    format = _select_format(request)
    versification = (
        parse_versification_option(request.versification) if request.versification else None
    )
    output = RunOutput(
        context=context,
        snapshot=snapshot,
        run=request.run_name,
        versification=VersificationRequest(ORIGINAL) if format == "vref" else versification,
        source=request.source,
        book_options=request.book_options,
        project_directory=request.project_directory,
    )
    writer = _RunWriter(output, format)
    if request.project_directory:
        return writer.fill_project(request.output_path)
    assert request.output_path
    if format in BOOK_FORMATTERS:
        return writer.write_books(request.output_path)
    return writer.write_document(request.output_path)


def _select_format(request: WriteRequest) -> str:
    """Return `request.format`, or else the format that the output's suffix implies."""
    if request.project_directory:
        if (request.format or "usfm").lower() != "usfm":
            raise InputError(f"A project holds USFM, not {request.format}. Leave out --format.")
        return "usfm"
    assert request.output_path
    formats_by_suffix = {suffix: name for name, suffix in SUFFIXES.items()}
    suffix = request.output_path.path.suffix.lower()
    format = (request.format or formats_by_suffix.get(suffix, "usfm")).lower()
    get_choice("format", format, dict.fromkeys([*BOOK_FORMATTERS, *SUFFIXES]))
    if format != "usfm" and (request.book_options.footnotes or request.book_options.mark_words):
        raise InputError(f"--footnotes and --mark-words are for USFM, not {format}.")
    return format


class _RunWriter:
    """Collects the verses of `output.run`, writes them in `format`, and reports any omitted."""

    def __init__(self, output: RunOutput, format: str) -> None:
        self._output, self._format = output, format
        self._snapshot, self._progress = output.snapshot, output.context.progress
        self._verses, self._partial_bridge_refs = collect_verses(
            output.snapshot, output.run, format in BOOK_FORMATTERS and not output.project_directory
        )

    def fill_project(self, copy_path: OutputPath | None) -> Written:
        update = update_project(self._output, self._verses, copy_path)
        if update.backups:
            self._progress.note(f"The previous files are in {update.backups[0].parent}.")
        reason = "have that text or a person's work in the project, or no verse number there"
        return self._build_result(list(update.files), update.verses, update.written_verses, reason)

    def write_document(self, output_path: OutputPath) -> Written:
        output_path.check_writable()
        verses, _ = self._prepare_verses()
        if result := self._write_ingested_document(verses, output_path):
            return result
        with output_path.write_file() as temporary_path:
            written_verses = self._render_document(verses, temporary_path)
            self._record_export({output_path.path: written_verses})
        return self._build_result(
            [output_path.path], verses, written_verses, "have no line in eBible's list"
        )

    def _write_ingested_document(
        self, verses: list[Verse], output_path: OutputPath
    ) -> Written | None:
        """Fill the target's ingested file. Return None if a new file is to be rendered instead."""
        output, format = self._output, self._format
        if format not in DOCUMENT_FILLERS or (output.source and format != "po"):
            return None
        file = fill_document(
            self._snapshot,
            self._progress,
            edition=output.target,
            format=format,
            file_name=output_path.path.name,
            verses=verses,
        )
        if not file:
            if format == "po":
                raise InputError(
                    f"The catalog has no PO file of {output.target} to fill. If it was read from "
                    "one, ingest that file again. Otherwise write csv, xlsx or tmx."
                )
            return None
        contents_by_path = {output_path: file.content}
        if file.unmarked_draft_ids is not None:
            list_path = replace(output_path, path=Path(f"{output_path.path}{_DRAFT_LIST_SUFFIX}"))
            list_path.check_writable()
            heading = f"Machine drafts of {output.target} in {output_path.path.name}, by id:"
            lines = [heading, *map(escape_formula, file.unmarked_draft_ids), ""]
            contents_by_path[list_path] = "\n".join(lines).encode()
            self._progress.note(
                f"{output_path} has no column named origin, so {list_path} lists its drafts."
            )
        with write_files(list(contents_by_path)) as temporary_paths:
            for path, content in zip(temporary_paths, contents_by_path.values(), strict=True):
                path.write_bytes(content)
            self._record_export({output_path.path: file.verses})
        reason = "have a person's text in the file, or no entry there"
        return self._build_result([output_path.path], verses, file.written_verses, reason)

    def write_books(self, output_path: OutputPath) -> Written:
        output, format = self._output, self._format
        if output_path.path.suffix.lower() in (".usfm", ".sfm", ".usx"):
            raise InputError(
                f"Each book gets a file of its own. Name a directory, not {output_path.path.name}."
            )
        naming_scheme = (
            ("41MAT", f"{output.short_name}.SFM") if format == "usfm" else ("MAT", ".usx")
        )
        (output_path / "book").check_location()
        if not output_path.force and (output_path.path / "Settings.xml").exists():
            raise InputError(
                f"{output_path / 'Settings.xml'} exists, so {output_path} may hold people's work. "
                f"Name a new directory, fill the empty verses with --project {output_path}, or "
                "replace its books with --force."
            )
        verses, reference_books = self._prepare_verses()
        finisher = output.build_finisher(verses)
        builder = BookBuilder(output, finisher.finish_book, reference_books)
        books: dict[OutputPath, BookFile] = {}
        for book, book_verses in usfm.group_by_book(verses).items():
            book_file = builder.build_book(format, book_verses)
            name = Path(usfm.format_file_name(book, "", *naming_scheme))
            if book_file.is_drafts_only:
                name = name.with_stem(f"{name.stem}-drafts-only")
            if book_file.verses:
                books[output_path / name] = book_file
        for file_path in books:
            file_path.check_writable()
        if books:
            self._record_export({file_path.path: file.verses for file_path, file in books.items()})
            finisher.record_drafts()
            with write_files(list(books)) as temporary_paths:
                for path, book_file in zip(temporary_paths, books.values(), strict=True):
                    path.write_bytes(book_file.content)
        written_verses = [verse for book_file in books.values() for verse in book_file.verses]
        reason = (
            "have markup that cannot be reproduced, or no verse number of their own in the book"
        )
        return self._build_result(
            [file_path.path for file_path in books], verses, written_verses, reason
        )

    def _prepare_verses(self) -> tuple[list[Verse], set[int]]:
        """Return the verses to write, and the books whose human verses are omitted."""
        run, target = self._output.run, self._output.target
        verses, reference_books = omit_reference_verses(self._snapshot, run, self._verses)
        advice = "To render a team's text for a consultant, use `corpus backtranslate`."
        if reference_books:
            self._progress.note(
                f"{run} drafted verses that {target} already has, so the drafts are "
                f"written without the other verses of {target}. {advice}"
            )
        elif all(verse.origin == HUMAN for verse in verses):
            self._progress.note(
                f"No draft is written: {target} has its own text for every verse of "
                f"{run}, and the output holds that text. {advice}"
            )
        return self._output.prepare_verses(verses, self._format), reference_books

    def _render_document(self, verses: list[Verse], path: Path) -> list[Verse]:
        """Write `verses` to the single file `path`, and return those that `format` can hold."""
        output, format = self._output, self._format
        language = output.edition.language
        if format == "vref":
            content, verses = documents.render_vref(verses, load_ebible_keys())
        elif format == "tsv":
            content = documents.render_tsv(verses)
        elif format == "html":
            content = documents.render_html(verses, output.target, language, output.remark)
        elif not (source := output.source or next(iter(output.sources), None)):
            raise InputError("Name the edition to set beside the draft with --source.")
        else:
            spans = Spans(*np.array([verse.english_span for verse in verses]).T)
            source_texts = list(
                map(
                    usfm.replace_invalid_characters,
                    self._snapshot.read_verses(source).get_texts(spans),
                )
            )
            if format in ("csv", "xlsx"):
                header = "ref", "text", "source", "origin", "confidence"
                rows = [
                    (
                        verse.ref,
                        verse.text,
                        text,
                        verse.origin,
                        verse.confidence and round(verse.confidence, 2),
                    )
                    for verse, text in zip(verses, source_texts, strict=True)
                ]
                if format == "csv":
                    write_delimited(path, [header, *rows], ",")
                else:
                    write_workbook(path, [header, *rows], "draft", {"B": 70, "C": 70})
                return verses
            languages = self._snapshot.get_edition(source).language, language
            content = documents.render_tmx(verses, source_texts, languages, output.remark)
        path.write_bytes(content)
        return verses

    def _record_export(self, verses_by_path: Mapping[Path, Sequence[Verse]]) -> None:
        """Log the drafts and the merge base of each path. No file may hold an unlogged draft."""
        rows_by_path = {path: list_export_rows(verses) for path, verses in verses_by_path.items()}
        latest_snapshot = Snapshot.open(self._snapshot.root)
        export_log.record_files(latest_snapshot, self._output.target, rows_by_path)
        self._output.report_conflicts()

    def _build_result(
        self,
        files: list[Path],
        verses: Sequence[Verse],
        written_verses: Sequence[Verse],
        reason: str,
    ) -> Written:
        keys = {key for verse in written_verses for key in range(verse.key, verse.last_key + 1)}
        omitted_refs = [verse.ref for verse in verses if verse.key not in keys]
        self._report_omitted_verses(omitted_refs, reason)
        self._report_omitted_verses(
            self._partial_bridge_refs, "were drafted in a bridge that a person has since begun"
        )
        return Written(
            list(map(str, files)),
            len(verses) - len(omitted_refs),
            omitted_refs + self._partial_bridge_refs,
        )

    def _report_omitted_verses(self, refs: Sequence[str], reason: str) -> None:
        if refs:
            ref_summary = ", ".join(refs[:_MAX_REPORTED_REFS]) + ", …" * (
                len(refs) > _MAX_REPORTED_REFS
            )
            self._progress.note(f"Left out {len(refs):,} verses, which {reason}: {ref_summary}.")
