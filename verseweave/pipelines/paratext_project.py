"""An existing Paratext project, or a directory of USFM books, into which hypotheses are written."""

import codecs
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from verseweave.catalog.output import OutputPath
from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile, make_file_input
from verseweave.ingest.readers.paratext import is_backup_file, load_project_settings
from verseweave.ingest.readers.usfm import detect_file_book, is_usfm, read_usfm
from verseweave.numbering.vrs import parse_table
from verseweave.pipelines.book_finishing import FinishBook
from verseweave.pipelines.project_files import BACKUP_DIRECTORY, read_if_exists, replace_files
from verseweave.pipelines.project_merge import ProjectMerger
from verseweave.pipelines.project_metadata import update_books_present
from verseweave.schemas.attributes import VersificationRequest
from verseweave.schemas.refs import BOOK, get_book_code
from verseweave.schemas.relations import MACHINE
from verseweave.schemas.verses import Spans
from verseweave.text.placeholders import WORD_CHARACTER
from verseweave.writers import usfm
from verseweave.writers.filling import add_remark, fill_book
from verseweave.writers.verses import Verse

_ENCODINGS_BY_BOM = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le"}
_ENCODINGS_BY_BOM |= {codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass
class ParatextProjectWriter:
    """The settings and book files in `directory`. `short_name` names any new book file."""

    directory: Path
    short_name: str

    def __post_init__(self) -> None:
        if not self.directory.is_dir():
            raise InputError(f"{self.directory} is not a directory. Name the project's directory.")
        self._settings = load_project_settings(make_file_input(self.directory / "book"))
        self._custom_versification = parse_table(
            self._settings.custom_versification or "", "custom.vrs"
        )
        self._original_contents: dict[str, bytes | None] = {}
        self._books: dict[int, list[InputFile]] = {}
        for file in map(make_file_input, sorted(filter(Path.is_file, self.directory.iterdir()))):
            with file.open_stream() as stream:
                head = stream.read(4096).replace(b"\0", b"").decode("ascii", "ignore")
            if (
                is_usfm(file, head)
                and not is_backup_file(file)
                and (book := detect_file_book(file, head))
            ):
                self._books.setdefault(book, []).append(file)
        if not (self._books or self._settings.settings_path):
            raise InputError(f"{self.directory} has neither Settings.xml nor any USFM book.")

    @property
    def numbering(self) -> VersificationRequest:
        return VersificationRequest(
            self._settings.versification, self._settings.custom_versification
        )

    @property
    def book_paths(self) -> list[Path]:
        return [Path(file.path) for files in self._books.values() for file in files]

    def read_book_texts(self) -> Iterator[str]:
        """Yield the USFM of each book, as a sample of the project's conventions."""
        for file, *_ in self._books.values():
            content = file.read_bytes()
            yield content.decode(self._detect_encoding(file, content), "replace")

    def update_settings(self, written_verses: Sequence[Verse]) -> dict[str, bytes]:
        """Return `Settings.xml` by name, if it must change to list the books of these verses."""
        books = {verse.key // BOOK for verse in written_verses}
        return update_books_present(self.directory, self._books, books)

    def fill_books(
        self, verses: Sequence[Verse], remark: str, finish_book: FinishBook, merger: ProjectMerger
    ) -> tuple[dict[str, bytes], list[Verse]]:
        """Return the new content of each modified file, and the verses that were written."""
        files, inserted_verses = {}, []
        for book, book_verses in usfm.group_by_book(verses).items():
            book_files = self._books.get(book, [])
            if len(book_files) > 1:
                raise InputError(
                    f"{book_files[0]} and {book_files[1]} are both {get_book_code(book * BOOK)}."
                )
            name, content, book_insertions = self._fill_book(
                book_files[0] if book_files else None, book_verses, remark, finish_book, merger
            )
            if book_insertions:
                files[name] = content
                inserted_verses += book_insertions
        return files, inserted_verses

    def _fill_book(
        self,
        file: InputFile | None,
        verses: list[Verse],
        remark: str,
        finish_book: FinishBook,
        merger: ProjectMerger,
    ) -> tuple[str, bytes, list[Verse]]:
        key, content, translated_ranges = (
            verses[0].key,
            file.read_bytes() if file else b"",
            np.empty((0, 2), int),
        )
        encoding = self._detect_encoding(file, content)
        if file:
            raw_edition = next(read_usfm(file))
            raw_edition.raise_errors()
            rows = zip(raw_edition.keys, raw_edition.last_keys, raw_edition.texts, strict=True)
            translated_ranges = np.array(
                [row[:2] for row in rows if WORD_CHARACTER.search(row[2])], int
            ).reshape(-1, 2)
        naming_scheme = self._settings.file_name_parts or ("", "41MAT", f"{self.short_name}.SFM")
        name = file.name if file else usfm.format_file_name(key // BOOK, *naming_scheme)
        if Path(name).name != name or (not file and (self.directory / name).exists()):
            raise InputError(f"Cannot write {get_book_code(key)} to {self.directory / name}.")
        self._original_contents[name] = content if file else None
        try:
            text = content.decode(encoding) if file else f"\\id {get_book_code(key)}\r\n"
            book = merger.merge_book(text, verses)
            filled_text = book.text
            inserted_verses: list[Verse] = []
            if book.missing_verses:
                filled_text, inserted_verses = fill_book(
                    filled_text,
                    Spans.merge_ranges(*translated_ranges.T),
                    book.missing_verses,
                    remark,
                    self._custom_versification,
                )
                merger.record_insertions(book.missing_verses, inserted_verses)
            # A corrected verse is not finished, since that would reformat a person's words.
            if new_drafts := [verse for verse in book.replaced_verses if verse.origin == MACHINE]:
                filled_text = add_remark(filled_text, remark)
            finished_text = finish_book(text, filled_text, [*new_drafts, *inserted_verses])
            return name, finished_text.encode(encoding), [*book.replaced_verses, *inserted_verses]
        except UnicodeError as error:
            raise InputError(
                f"{self.directory / name}: its encoding, {encoding}, cannot hold the draft: "
                f"{error}. Convert the project to UTF-8."
            ) from None

    def _detect_encoding(self, file: InputFile | None, content: bytes) -> str:
        """Return the codec with which ingest would decode `content`."""
        if bom_encodings := [
            name for bom, name in _ENCODINGS_BY_BOM.items() if content.startswith(bom)
        ]:
            return bom_encodings[0]
        is_utf8 = not content.isascii() and content.decode(errors="ignore").encode() == content
        return (
            "utf-8" if is_utf8 else self._settings.get_declared_encoding(str(file), content[:4096])
        )

    def save_files(self, files: Mapping[str, bytes], copy_path: OutputPath | None) -> list[Path]:
        """Write `files` to an atomic copy of the project at `copy_path`, or else in place.

        Return the backups of the files that were replaced in place.
        """
        if not copy_path:
            current_contents = {name: read_if_exists(self.directory / name) for name in files}
            return replace_files(self.directory, files, current_contents | self._original_contents)
        for output_path in [] if copy_path.force else copy_path.list_files():
            name = output_path.path.relative_to(copy_path.path).as_posix()
            if name not in files and not (self.directory / name).exists():
                raise InputError(
                    f"{output_path} exists, and would not be part of this copy. Name a new "
                    "directory, or write beside it with --force."
                )
        with copy_path.write_directory() as directory:
            shutil.copytree(
                self.directory,
                directory,
                copy_function=shutil.copyfile,
                dirs_exist_ok=True,
                ignore=shutil.ignore_patterns(BACKUP_DIRECTORY),
            )
            directory.chmod(directory.stat().st_mode | 0o200)
            for name, content in files.items():
                (directory / name).write_bytes(content)
        return []
