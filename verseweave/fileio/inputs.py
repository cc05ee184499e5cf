"""An input file, on disk or in an archive, with decompression and decoding."""

import bz2
import codecs
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any

import pyarrow as pa

from verseweave.errors import InputError

MAX_FILE_BYTES = 256 << 20
HEAD_BYTES = 1 << 16

_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    # Arrow's gzip releases the GIL for large chunks; the standard library's contends for it.
    ".gz": partial(pa.CompressedInputStream, compression="gzip"),
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(pa.CompressedInputStream, compression="zstd"),
}
_FORMAT_EXTENSIONS = re.compile(
    r"(\.(tsv|csv|txt|tab|xml|ces|osis|usfx|zefania|u?sfm|ptx|usx|usj|jsonl?|ndjson|xls[xm]|parquet"
    r"|tmx|po|noia|tstudio|burrito|zip|tar|tgz|tbz2|txz))+$",
    re.IGNORECASE,
)
# UTF-32 comes first because its little-endian byte-order mark begins with that of UTF-16.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


DirectoryLister = Callable[[PurePath], Mapping[str, Callable[[], IO[bytes]]]]
"""Given a directory, returns a mapping from each file name to a function that opens the file."""


def list_directory(directory: PurePath) -> dict[str, Callable[[], IO[bytes]]]:
    paths = sorted(Path(directory).iterdir()) if Path(directory).is_dir() else []
    return {path.name: partial(open_binary, path) for path in paths if path.is_file()}


def open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


@dataclass(frozen=True)
class InputFile:
    """A file to read. `is_explicit` is true if the user gave its path, and not its directory's.

    `encoding`, `collection`, `text_column` and `book_numbering` are the user's options, or None.
    All files of one ingest share `project_cache`, so each directory's settings are parsed once.
    """

    path: PurePath
    opener: Callable[[], IO[bytes]]
    _: KW_ONLY
    is_explicit: bool = False
    encoding: str | None = None
    collection: str | None = None
    directory_lister: DirectoryLister = list_directory
    project_cache: dict[PurePath, Any] = field(default_factory=dict, compare=False, repr=False)
    text_column: str | None = None
    book_numbering: str | None = None

    def __str__(self) -> str:
        return str(self.path)

    @cached_property
    def name(self) -> str:
        """The file name without its compression extension."""
        return self.path.stem if self.path.suffix.lower() in _DECOMPRESSORS else self.path.name

    @cached_property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def is_workbook(self) -> bool:
        return self.suffix in (".xlsx", ".xlsm")

    @property
    def stem(self) -> str:
        """`name` without the extensions of known formats. Any other extension is kept."""
        return _FORMAT_EXTENSIONS.sub("", self.name).replace(",", "-").strip()

    @cached_property
    def directory(self) -> PurePath:
        return PurePath(os.path.abspath(self.path.parent))  # noqa: PTH100

    def list_nearby_files(
        self, directory: str = ".", prefix: str = "", suffix: str = ""
    ) -> list["InputFile"]:
        """List the files of `directory` whose lower-case name has `prefix` and `suffix`.

        `directory` is relative to this file's directory: `.`, `..` or `mods.d`.
        """
        path = PurePath(os.path.normpath(self.path.parent / directory))
        try:
            openers = self.directory_lister(path)
        except PermissionError:
            openers = {}
        names = [name for name in openers if name.lower().startswith(prefix)]
        names = [name for name in names if name.lower().endswith(suffix)]
        return [
            replace(self, path=path / name, opener=openers[name], is_explicit=False)
            for name in names
        ]

    def find_nearby_file(self, name: str, directory: str = ".") -> "InputFile | None":
        """Return the file `name` in `directory`, ignoring case and any compression extension."""
        lowercase_name = name.lower()
        candidates = self.list_nearby_files(directory, lowercase_name)
        return next(
            (candidate for candidate in candidates if candidate.name.lower() == lowercase_name),
            None,
        )

    @contextmanager
    def open_stream(self) -> Iterator[IO[bytes]]:
        decompress = _DECOMPRESSORS.get(self.path.suffix.lower())
        try:
            with (
                self.opener() as raw_stream,
                decompress(raw_stream) if decompress else raw_stream as stream,
            ):
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self}: cannot be read: {cause}.") from error

    def read_bytes(self, max_bytes: int = MAX_FILE_BYTES) -> bytes:
        """Return the decompressed content. Raise `InputError` if it exceeds `max_bytes`."""
        buffer = io.BytesIO()
        with self.open_stream() as stream:
            while chunk := stream.read(1 << 22):
                buffer.write(chunk)
                if buffer.tell() > max_bytes:
                    raise InputError(f"{self}: holds more than the limit of {max_bytes >> 20} MB.")
        return buffer.getvalue()

    def read_head(self) -> str:
        """Return the first `HEAD_BYTES`, decoded with replacement, for format detection."""
        with self.open_stream() as stream:
            content = stream.read(HEAD_BYTES)
        return _normalise_newlines(content.decode(self.select_encoding(content), errors="replace"))

    def read_text(self, universal_newlines: bool = True) -> str:
        """Return the decoded text. `universal_newlines` converts CRLF and CR to LF."""
        content = self.read_bytes()
        encoding = self.select_encoding(content)
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError as error:
            line_number = content.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self}:{line_number}: not valid {encoding.removesuffix('-sig')} text. "
                "Name the file's encoding with --encoding, such as --encoding cp1252."
            ) from None
        return _normalise_newlines(text) if universal_newlines else text

    def select_encoding(self, content: bytes) -> str:
        """Return the codec of `content`: by its byte-order mark, or `encoding`, or UTF-8."""
        bom_encodings = (
            name for mark, name in BYTE_ORDER_MARKS.items() if content.startswith(mark)
        )
        return next(bom_encodings, self.encoding or "utf-8")


def _normalise_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_encoding(encoding: str | None) -> None:
    try:
        b" ".decode(encoding or "utf-8", errors="replace")
    except (LookupError, ValueError):
        raise InputError(
            f"Unknown encoding {encoding!r}. Use one such as cp1252 or utf-16."
        ) from None


def make_file_input(path: Path, encoding: str | None = None) -> InputFile:
    return InputFile(path, partial(open_binary, path), is_explicit=True, encoding=encoding)
