"""A project of translationStudio or BTT Writer: `manifest.json`, and chunks such as `01/04.txt`.

A project has one book. A chunk's directory is its chapter, and its name is its first verse.
"""

import html
import re
from collections.abc import Iterator
from typing import Any

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.bridges import MAX_INFERRED_VERSES, OMITTED_KEYS
from verseweave.ingest.readers.manifests import get_string, load_manifest, read_licence_file
from verseweave.ingest.readers.metadata import parse_language_code
from verseweave.ingest.readers.usfm import UsfmScanner
from verseweave.ingest.readers.usfm_verses import VerseBuilder
from verseweave.numbering.vrs import load_standard_table
from verseweave.schemas.books import BOOKS, find_exact_book_number
from verseweave.schemas.refs import CHAPTER, encode_verse_key
from verseweave.text.placeholders import WORD_CHARACTER

_MANIFEST_NAME = "manifest.json"
_MAX_CHAPTER = 151
_CHUNK_NAME = re.compile(r"[0-9]{1,3}\.txt")
_CHAPTER_DIRECTORY_NAME = re.compile(r"[0-9]{2,3}|front|back")
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})", re.MULTILINE)
_VERSE_MARKER = re.compile(r"\\[vV]\s*(\d{1,3})")
_CHAPTER_MARKER = re.compile(r"\\[cC](?![A-Za-z])\s*\d*")
_NON_VERSE_TEXT = re.compile(r"\\(?:m?s\d?|d|r|cl)\b[^\\\n]*|\\\w+\*?")
_USX_VERSE = re.compile(r'<verse\b[^<>]*?\bnumber="([^"<>]*)"[^<>]*>')
_USX_MARKUP = re.compile(r"<note\b(?:(?!<note\b).)*?</note>|</?(?:para|char)\b[^<>]*>", re.DOTALL)


def is_tstudio(file: InputFile, head_text: str) -> bool:
    """Return whether `file` is the manifest of a book's text, and not of stories or notes."""
    if file.name.lower() != _MANIFEST_NAME or '"target_language"' not in head_text:
        return False
    manifest = load_manifest(file)
    project_type = get_string(manifest, "type.id", "project.type") or "text"
    return project_type == "text" and bool(_find_book(manifest)) and any(_list_chapters(file))


def is_project_file(file: InputFile) -> bool:
    """Return whether `file` is a project's chunk, title or licence, or an archive's index."""
    name = file.name.lower()
    if file.is_explicit or file.suffix not in (".txt", ".md", ".json"):
        return False
    if name == _MANIFEST_NAME:
        return "target_translations" in _load_nearby_manifest(file, ".")
    if name == "license.md":
        return "target_language" in _load_nearby_manifest(file, ".")
    is_in_chapter = bool(_CHAPTER_DIRECTORY_NAME.fullmatch(file.directory.name))
    return is_in_chapter and "target_language" in _load_nearby_manifest(file, "..")


def read_tstudio(file: InputFile) -> Iterator[RawEdition]:
    manifest = load_manifest(file)
    if not (book := _find_book(manifest)):
        raise InputError(f"{file}: project.id is not a book code such as mrk.")
    language_tag = get_string(manifest, "target_language.id", "target_language.slug")
    resource = get_string(manifest, "resource.id", "resource_id") or "reg"
    licence_file = file.find_nearby_file("license.md")
    raw_edition = RawEdition(
        str(file),
        name=f"{language_tag or 'und'}-{resource}",
        language=parse_language_code(language_tag),
        licence=read_licence_file(licence_file) if licence_file else None,
    )
    builder = VerseBuilder(raw_edition, BOOKS[book - 1])
    builder.start_book(BOOKS[book - 1], 1)
    for chapter, chunk_files in _list_chapters(file):
        builder.start_chapter(str(chapter), 1)
        _read_chapter(builder, encode_verse_key(book, chapter, 0), chunk_files)
    raw_edition.path = str(file.path.parent)
    builder.finish_edition()
    yield raw_edition


def _load_nearby_manifest(file: InputFile, directory: str) -> dict[str, Any]:
    manifest_file = file.find_nearby_file(_MANIFEST_NAME, directory)
    try:
        return load_manifest(manifest_file) if manifest_file else {}
    except InputError:  # reported when the manifest itself is read
        return {}


def _find_book(manifest: dict[str, Any]) -> int | None:
    return find_exact_book_number(get_string(manifest, "project.id", "project_id", "slug"))


def _list_chapters(manifest_file: InputFile) -> Iterator[tuple[int, list[InputFile]]]:
    """Yield each chapter that has chunks, with those in order. Psalms have three-digit names."""
    for chapter in range(1, _MAX_CHAPTER + 1):
        chunk_files = [
            chunk_file
            for directory in dict.fromkeys([f"{chapter:02}", f"{chapter:03}"])
            for chunk_file in manifest_file.list_nearby_files(directory)
            if _CHUNK_NAME.fullmatch(chunk_file.name)
        ]
        if chunk_files:
            # Some versions save the last chunk of a chapter as `00.txt`.
            yield chapter, sorted(chunk_files, key=lambda file: int(file.stem) or CHAPTER)


def _read_chapter(builder: VerseBuilder, chapter_key: int, chunk_files: list[InputFile]) -> None:
    raw_edition = builder.raw_edition
    verse_count = load_standard_table("eng").last_verses.get(chapter_key // CHAPTER, 0)
    next_verses = [*(int(chunk_file.stem) for chunk_file in chunk_files[1:]), verse_count + 1]
    for chunk_file, next_verse in zip(chunk_files, next_verses, strict=True):
        raw_edition.path = str(chunk_file)
        text = chunk_file.read_text().replace("\ufeff", "")
        if match := _CONFLICT_MARKER.search(text):
            raw_edition.add_error(
                text.count("\n", 0, match.start()) + 1,
                "has an unresolved merge conflict. Resolve it in translationStudio.",
            )
            continue
        if "<verse" in text:  # early versions saved chunks as USX
            text = html.unescape(_USX_MARKUP.sub("", _USX_VERSE.sub(r"\\v \1 ", text)))
        text = _mark_first_verse(builder, text, range(int(chunk_file.stem), next_verse))
        UsfmScanner(_join_leading_markers(text, chapter_key), builder).scan_markers()
        builder.fragments.append(" ")


def _mark_first_verse(builder: VerseBuilder, text: str, verses: range) -> str:
    """Return a chunk's `text` without `\\c`, and with a `\\v` before all of its verse text.

    `verses` runs from the number in the chunk's name to the next chunk that exists.
    """
    marker = _VERSE_MARKER.search(text)
    offset = marker.start() if marker else len(text)
    prefix, body = text[:offset], _CHAPTER_MARKER.sub(" ", text[offset:])
    *headers, prefix = _CHAPTER_MARKER.split(prefix)
    if "\\id" not in (header := " ".join(headers)):
        prefix = f"{header} {prefix}"
    if not WORD_CHARACTER.search(_NON_VERSE_TEXT.sub("", prefix)):
        return prefix + body
    if not verses.start or (marker and int(marker[1]) <= verses.start):
        builder.report_dropped_text(1, "text comes before the chunk's first verse.", prefix)
        return body
    last_verse = int(marker[1]) - 1 if marker else verses.stop - 1
    if not marker and not 0 < len(verses) <= MAX_INFERRED_VERSES:
        last_verse = verses.start
        builder.add_warning(1, f"has no verse marker, and is stored as verse {verses.start}.")
    return f"\\v {verses.start}-{last_verse} {prefix} {body}"


def _join_leading_markers(text: str, chapter_key: int) -> str:
    """Rewrite an initial `\\v 1 \\v 2` as `\\v 1-2`: markers stay there until they are placed."""
    first_marker = last_marker = _VERSE_MARKER.search(text)
    if not (first_marker and last_marker) or chapter_key + int(first_marker[1]) in OMITTED_KEYS:
        return text
    for marker in _VERSE_MARKER.finditer(text, first_marker.end()):
        if text[last_marker.end() : marker.start()].strip() or int(marker[1]) < int(last_marker[1]):
            break
        last_marker = marker
    suffix = text[last_marker.end() :]
    if last_marker is first_marker or suffix.startswith("-"):
        return text
    return f"{text[: first_marker.end()]}-{last_marker[1]} {suffix}"
