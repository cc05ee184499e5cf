"""Detect each file's format, and group the files that may belong to one edition."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers import READERS, Reader, is_auxiliary_file
from verseweave.ingest.readers.ebible_metadata import find_translation_metadata
from verseweave.ingest.readers.paratext import TERM_RENDERINGS_FILE, find_project_directory
from verseweave.ingest.readers.usfm import USFM_SUFFIXES, detect_file_book
from verseweave.ingest.readers.usfm_verses import (
    describe_extra_book,
    find_book_in_name,
    strip_number_prefix,
)
from verseweave.ingest.readers.vref import is_blank
from verseweave.schemas.books import BOOKS, find_exact_book_number
from verseweave.schemas.names import parse_language_prefix
from verseweave.schemas.records import Ingested
from verseweave.schemas.refs import BOOK
from verseweave.text.usfm import EXTRA_BOOKS

# Directory names such as `usfm` or `release`. The edition is named after an ancestor instead.
_GENERIC_DIRECTORY_NAME = re.compile(
    r"(usfm|usx|usj|sfm|books?|release|text)([-_]?\d)?|[on]t", re.IGNORECASE
)
# The share of its verses that makes a file a book file. No book exceeds a fifth of a Testament.
_MIN_BOOK_SHARE = 0.25


@dataclass
class Batch:
    """Files that are read together. For book files, `name` is that of their directory."""

    name: str | None
    files: list[tuple[InputFile, Reader]] = field(default_factory=list)

    def get_edition_name(self, file: InputFile) -> str:
        return (
            self.name if self.name and (len(self.files) > 1 or not file.is_explicit) else file.stem
        )


def find_batches(
    inputs: Iterable[InputFile], options: IngestOptions
) -> tuple[list[Batch], list[Ingested]]:
    """Return the batches, and a skipped or failed result for the files that have no reader."""
    files = [
        replace(file, text_column=options.text_column, book_numbering=options.book_numbering)
        for file in inputs
    ]
    project_directories = _find_project_directories(files)
    batches: dict[object, Batch] = {}
    unread_results = []
    support_files_by_project: dict[PurePath, list[str]] = {}
    for file in files:
        if is_auxiliary_file(file):
            continue
        project = _find_owning_project(file, project_directories)
        try:
            reader = _select_reader(file, project, options)
            skip_cause = _find_skip_cause(file, reader)
            has_metadata = reader is READERS["vref"] and bool(find_translation_metadata(file))
        except InputError as error:
            unread_results.append(Ingested(str(file), None, "failed", messages=[str(error)]))
            continue
        if skip_cause:
            unread_results.append(
                Ingested(str(file), None, "skipped", 0, [f"{file}: {skip_cause}"])
            )
        elif reader:
            # A translation that a table lists is an edition, even if it is named like a book.
            batch_key, name, reader = (
                (file.path, None, reader) if has_metadata else _assign_batch(file, reader, options)
            )
            batch = batches.setdefault(options.edition or batch_key, Batch(name))
            batch.files.append((file, reader))
        elif project:
            support_files_by_project.setdefault(project, []).append(
                file.path.relative_to(project).as_posix()
            )
        elif not file.is_explicit and (project := find_project_directory(file)):
            support_files_by_project.setdefault(project, []).append(file.name)
        elif file.is_explicit:
            cause = f"{file}: not in a known format. Name one with --format: {', '.join(READERS)}."
            unread_results.append(Ingested(str(file), None, "failed", 0, [cause]))
        else:
            unread_results.append(Ingested(str(file), None, "skipped"))
    for project, names in support_files_by_project.items():
        cause = f"{project}: skipped the project's other files: {', '.join(names)}."
        messages = [cause]
        if TERM_RENDERINGS_FILE.lower() in map(str.lower, names):
            messages.append(
                f"{project}: `corpus sync` or `corpus lexicon import` reads the key terms in "
                f"{TERM_RENDERINGS_FILE}."
            )
        unread_results.append(Ingested(str(project), None, "skipped", 0, messages))
    return list(batches.values()), unread_results


def _find_project_directories(files: Iterable[InputFile]) -> set[PurePath]:
    """Return the directories among the inputs that hold both USFM books and Paratext settings."""
    book_files = {
        file.path.parent: file
        for file in files
        if not file.is_explicit and file.suffix in USFM_SUFFIXES
    }
    return {
        directory
        for directory, file in book_files.items()
        if find_project_directory(file) == directory
    }


def _find_owning_project(file: InputFile, project_directories: set[PurePath]) -> PurePath | None:
    """Return the innermost project directory that holds `file`, unless the user named the file."""
    if file.is_explicit or not project_directories:
        return None
    return next(
        (ancestor for ancestor in file.path.parents if ancestor in project_directories), None
    )


def _find_skip_cause(file: InputFile, reader: Reader | None) -> str | None:
    """Return why a file that has a reader is skipped, or None to read it."""
    if reader is READERS["usfm"] and (extra_book := _find_extra_book(file)):
        return describe_extra_book(extra_book)
    if reader is READERS["vref"] and not file.is_explicit and is_blank(file):
        return "skipped, since every line is empty."
    return None


def _find_extra_book(file: InputFile) -> int | None:
    """Return the book of a file that is both named and marked as one of XXA to XXG."""
    book = find_book_in_name(file.stem)
    is_extra = book and BOOKS[book - 1] in EXTRA_BOOKS and not file.is_explicit
    return book if is_extra and detect_file_book(file, file.read_head()) == book else None


def _select_reader(
    file: InputFile, project: PurePath | None, options: IngestOptions
) -> Reader | None:
    """Return the reader for `file`, or None to skip it.

    Inside `project`, only book files are read: its subdirectories contain copies and layouts.
    """
    if project and project != file.path.parent:
        return None
    if options.format:
        return READERS[options.format.lower()]
    head_text = file.read_head()
    readers = (reader for reader in READERS.values() if reader.has_book_files or not project)
    return next((reader for reader in readers if reader.matches_format(file, head_text)), None)


def _assign_batch(
    file: InputFile, reader: Reader, options: IngestOptions
) -> tuple[object, str | None, Reader]:
    """Return the key and the name of the file's batch, and the reader to use for it."""
    if reader.get_group_key:
        return reader.get_group_key(file), None, reader
    is_vref = reader is READERS["vref"]
    book = None if reader.has_book_files else find_exact_book_number(strip_number_prefix(file.stem))
    # `heb.txt` may be the book of Hebrews or a Hebrew Bible, so its verses are checked.
    may_be_code = bool(book and re.fullmatch("[a-z]{3}", file.stem))
    if reader.has_book_files or (book and (not may_be_code or _is_book_file(file, reader, book))):
        directory = file.directory
        while _GENERIC_DIRECTORY_NAME.fullmatch(directory.name) and directory.parent.name:
            directory = directory.parent
        # The key includes the reader, so a project cannot conflict with its export in another
        # format.
        return (directory, reader), replace(file, path=directory).stem, reader
    if (is_vref or may_be_code) and not options.edition:
        language = parse_language_prefix(file.stem, is_code_expected=True)
        reader = replace(reader, read_editions=partial(_read_with_language, reader, language))
    return file.path, None, reader


def _is_book_file(file: InputFile, reader: Reader, book: int) -> bool:
    """Return whether `book` has `_MIN_BOOK_SHARE` of the verses, or `file` is unreadable."""
    try:
        books = [
            key // BOOK for raw_edition in reader.read_editions(file) for key in raw_edition.keys
        ]
    except InputError:
        return True
    return books.count(book) >= _MIN_BOOK_SHARE * len(books)


def _read_with_language(
    reader: Reader, language: str | None, file: InputFile
) -> Iterator[RawEdition]:
    """Read `file`, using `language` for each edition that declares no name and no language."""
    for raw_edition in reader.read_editions(file):
        if not raw_edition.name:
            raw_edition.language = raw_edition.language or language
        yield raw_edition
