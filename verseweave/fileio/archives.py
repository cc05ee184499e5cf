"""Expand paths into input files. Archives are read in memory and never extracted to disk."""

import io
import os
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from lzma import LZMAError
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from verseweave.errors import InputError
from verseweave.fileio.inputs import MAX_FILE_BYTES, InputFile, list_directory, open_binary
from verseweave.schemas.names import MANIFEST

MAX_ARCHIVE_BYTES = 2 << 30
MAX_MEMBERS = 50_000
MAX_NESTING = 3

_ZIP_SUFFIXES = (".zip", ".tstudio", ".burrito")
_TAR_SUFFIXES = (".tar", ".tgz", ".tbz2", ".txz")
# zipfile raises RuntimeError for an encrypted member, and NotImplementedError, its subclass, for an
# unsupported compression method.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    LZMAError,
    EOFError,
    OSError,
)
_ARCHIVE_ERRORS = (*_CORRUPTION_ERRORS, RuntimeError, ValueError)

Opener = Callable[[], IO[bytes]]


@dataclass
class ExtractionLimit:
    """The bytes and members that `archive`, with its nested archives, may still expand to."""

    archive: InputFile
    remaining_bytes: int = MAX_ARCHIVE_BYTES
    remaining_members: int = MAX_MEMBERS

    def consume_bytes(self, byte_count: int) -> None:
        """Count one member of `byte_count` bytes, and raise `InputError` if a limit is exceeded."""
        self.remaining_bytes, self.remaining_members = (
            self.remaining_bytes - byte_count,
            self.remaining_members - 1,
        )
        if self.remaining_bytes < 0 or self.remaining_members < 0 or byte_count > MAX_FILE_BYTES:
            raise InputError(
                f"{self.archive}: expands past the limit of {MAX_ARCHIVE_BYTES >> 30} GB in "
                f"{MAX_MEMBERS:,} files of {MAX_FILE_BYTES >> 20} MB each."
            )


def find_inputs(
    paths: Sequence[Path], encoding: str | None = None, collection: str | None = None
) -> tuple[list[InputFile], dict[str, str]]:
    """Return the files under `paths`, and an error by path for each unreadable archive.

    Files are deduplicated by real path, and their order is deterministic.
    """
    inputs_by_real_path: dict[str, InputFile] = {}
    listing = cache(list_directory)  # all books of a project look up the same metadata files
    projects: dict[PurePath, object] = {}
    for path in paths:
        for file in _walk_files(path) if path.is_dir() else [path]:
            opener = partial(open_binary, file)
            disk_input = InputFile(
                file,
                opener,
                is_explicit=file == path,
                encoding=encoding,
                collection=collection,
                directory_lister=listing,
                project_cache=projects,
            )
            inputs_by_real_path.setdefault(os.path.realpath(file), disk_input)
    inputs, archive_errors = [], {}
    for disk_input in inputs_by_real_path.values():
        try:
            inputs += list(_expand_archive(disk_input, ExtractionLimit(disk_input), 0))
        except InputError as error:
            archive_errors[str(disk_input)] = str(error)
    return inputs, archive_errors


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _walk_files(directory: Path) -> Iterator[Path]:
    for parent, subdirectories, file_names in os.walk(directory):
        if MANIFEST in file_names:  # skip a catalog stored among its inputs
            subdirectories.clear()
            continue
        subdirectories[:] = sorted(name for name in subdirectories if not _is_hidden(name))
        paths = (Path(parent, name) for name in sorted(file_names) if not _is_hidden(name))
        yield from filter(Path.is_file, paths)


def _expand_archive(
    file: InputFile, extraction_limit: ExtractionLimit, depth: int
) -> Iterator[InputFile]:
    """Yield the members of `file` recursively if it is an archive, and otherwise `file` itself."""
    if file.suffix not in (*_ZIP_SUFFIXES, *_TAR_SUFFIXES):
        yield file
        return
    if depth == MAX_NESTING:
        raise InputError(f"{file}: archives are nested past the limit of {MAX_NESTING}.")
    openers_by_directory: dict[PurePath, dict[str, Opener]] = defaultdict(dict)
    iter_members = _iter_zip_members if file.suffix in _ZIP_SUFFIXES else _iter_tar_members
    try:
        for name, opener in iter_members(file, extraction_limit):
            parts = PurePosixPath(name.replace("\\", "/").lstrip("/")).parts
            parts = tuple(part for part in parts if part != "..")
            if parts and not any(map(_is_hidden, parts)):
                openers_by_directory[file.path.joinpath(*parts[:-1])][parts[-1]] = opener
    except _ARCHIVE_ERRORS as error:
        raise InputError(f"{file}: cannot be read as an archive: {error}.") from error
    # `Input.list_nearby_files` passes normalised paths, but the archive's path may contain `..`.
    listings = {
        PurePath(os.path.normpath(directory)): openers
        for directory, openers in openers_by_directory.items()
    }
    member_template = replace(
        file, is_explicit=False, directory_lister=lambda directory: listings.get(directory, {})
    )
    for directory, openers in sorted(openers_by_directory.items()):
        for name, opener in sorted(openers.items()):
            yield from _expand_archive(
                replace(member_template, path=directory / name, opener=opener),
                extraction_limit,
                depth + 1,
            )


def _iter_zip_members(
    file: InputFile, extraction_limit: ExtractionLimit
) -> Iterator[tuple[str, Opener]]:
    archive = zipfile.ZipFile(io.BytesIO(file.read_bytes(MAX_ARCHIVE_BYTES)))

    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return archive.open(member)
        except _ARCHIVE_ERRORS as error:
            raise OSError(error) from error

    for member in archive.infolist():
        # zipfile never returns more than `file_size` bytes, so the header can be trusted.
        extraction_limit.consume_bytes(member.file_size)
        if not member.is_dir():
            yield member.filename, partial(open_member, member)


def _iter_tar_members(
    file: InputFile, extraction_limit: ExtractionLimit
) -> Iterator[tuple[str, Opener]]:
    with file.open_stream() as stream, tarfile.open(fileobj=stream, mode="r|*") as archive:
        for member in archive:
            extraction_limit.consume_bytes(member.size)
            if member.isfile() and (content := archive.extractfile(member)):
                # A tar stream cannot be rewound, so each member is buffered, compressed at level 1.
                compressed = zlib.compress(content.read(), 1)
                yield member.name, partial(_open_compressed, compressed)


def _open_compressed(compressed: bytes) -> IO[bytes]:
    return io.BytesIO(zlib.decompress(compressed))
