"""USFM 2 and 3, alone or as the books of a Paratext project."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from verseweave.fileio.inputs import InputFile
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.paratext import is_backup_file, load_project_settings
from verseweave.ingest.readers.usfm_verses import VerseBuilder, find_book_in_name
from verseweave.schemas.books import find_exact_book_number
from verseweave.text.usfm import DEFAULT_ATTRIBUTE_MARKERS, PARAGRAPH_ROLES, Role, classify_marker

USFM_SUFFIXES = (".usfm", ".sfm", ".ptx")
_FIRST_MARKER = re.compile(r"\s*\\(id|c|v)\s", re.IGNORECASE)
_BIDI_CONTROLS = "[\u200e\u200f\u061c\u202a-\u202e]*+"
_VERSE_NUMBER = rf"{_BIDI_CONTROLS}\d++(?:[a-z](?![^\W\d]))?{_BIDI_CONTROLS}"
_MARKER_NAME = r"z[\w-]*+|(?:[a-z]++|[A-Z]++(?![a-z]))[0-9]*+(?:-(?:[se]\b|[0-9]++))?"
_VERSE_MARKER = r"[vV](?![A-Za-z*])"
_TOKEN = re.compile(
    rf"\\(?:{_VERSE_MARKER}\s*+(?P<verse>(?:{_VERSE_NUMBER}(?:[-‐‑‒–—―,]{_VERSE_NUMBER})*+(?:\.(?=\s))?)?)"
    rf"|\+?(?P<name>{_MARKER_NAME})?(?:(?P<closes>\*)|\s*+))(?P<text>[^\\]*+)"
)
_CLOSING_MARKER = re.compile(rf"\\\+?({_MARKER_NAME})?\*")
_MARKER = re.compile(rf"\\\+?({_MARKER_NAME})(\*?)")
_ATTRIBUTES = re.compile(r'\|(?:\s*+[\w-]++\s*+=\s*+"[^"]*+")++')
_LINE_BREAK = re.compile(r"(?<!http:)(?<!https:)//")
_ONE_LINE_MARKERS = ("rem", "sts", "cp", "restore")
_BOUNDARY_MARKER = r"(?:[vc]|id)(?![a-z*])"


def is_usfm(file: InputFile, head_text: str) -> bool:
    has_usfm_format = file.suffix in USFM_SUFFIXES or bool(_FIRST_MARKER.match(head_text))
    return has_usfm_format and (file.is_explicit or not is_backup_file(file))


def detect_file_book(file: InputFile, head_text: str) -> int | None:
    id_match = re.search(r"\\id\s+(\w+)", head_text, re.IGNORECASE)
    return (id_match and find_exact_book_number(id_match[1])) or find_book_in_name(file.stem)


def read_usfm(file: InputFile) -> Iterator[RawEdition]:
    project = load_project_settings(file)
    raw_edition = project.make_raw_edition(file)
    text = raw_edition.usfm = project.decode_book(file, raw_edition).replace("\ufeff", "")
    # Aligned USFM puts each word on its own line, in headings too.
    builder = VerseBuilder(raw_edition, file.stem, has_line_headings="\\zaln-s" not in text)
    UsfmScanner(text, builder).scan_markers()
    yield builder.finish_edition()


@lru_cache(maxsize=256)
def _compile_span_end(name: str) -> re.Pattern[str]:
    """Compile a pattern for a span's closing marker (group 1), or a marker that implies it."""
    closing_pattern = "esbe" if name.lower() == "esb" else rf"\+?{name}\*"
    return re.compile(
        rf"\\(?:({closing_pattern})|{_BOUNDARY_MARKER}|\+?{name}(?![a-z]))", re.IGNORECASE
    )


class UsfmScanner:
    """Scans USFM in linear time: no search passes the next marker of the same kind."""

    def __init__(self, text: str, builder: VerseBuilder) -> None:
        self.text = text
        self.builder = builder
        self._line_number, self._counted_offset = 1, 0

    def scan_markers(self) -> None:
        text, builder, append_fragment = self.text, self.builder, self.builder.fragments.append
        character_role, body_role = Role.CHARACTER, Role.BODY
        token = _TOKEN.search(text)
        while token:
            verse_label, name, closing_asterisk, text_run = token.groups()
            end = token.end()
            if verse_label is not None:
                builder.start_verse(
                    verse_label or text_run[:40].partition(" ")[0], self._get_line_number(token)
                )
            elif closing_asterisk:
                if not name or name.endswith(("-s", "-e")):
                    text_run = builder.join_across_milestone(text_run)
                elif classify_marker(name) is Role.NOTE:
                    cause = (
                        f"{builder.describe_location()}: \\{name}* closes nothing. "
                        "Note text may be left."
                    )
                    builder.add_warning(self._get_line_number(token), cause)
            elif not name:
                text_run = self._handle_backslash(token)
            elif (role := classify_marker(name)) is body_role:
                builder.start_paragraph(name.lower(), self._get_line_number(token))
            elif role is not character_role:
                start = self._handle_marker(name, role, token)
                end = text.find("\\", start) % (len(text) + 1)
                text_run = text[start:end]
            if "|" in text_run:
                text_run = self._strip_attributes(text_run, end)
            if "//" in text_run:
                text_run = _LINE_BREAK.sub(" ", text_run)
            append_fragment(text_run.replace("~", " "))
            token = _TOKEN.match(text, end)

    def _get_line_number(self, token: re.Match[str]) -> int:
        start = token.start()
        self._line_number += self.text.count("\n", self._counted_offset, start)
        self._counted_offset = start
        return self._line_number

    def _handle_backslash(self, token: re.Match[str]) -> str:
        """Handle a backslash that starts no marker: it escapes `~`, `|` and `/`, or is literal
        text.
        """
        text_run = token[0][1:]
        if text_run.startswith(("~", "|", "/")):
            self.builder.fragments.append(text_run[0])
            return text_run[1:]
        return token[0]

    def _handle_marker(self, name: str, role: Role, token: re.Match[str]) -> int:
        """Pass a marker to the builder, and return the offset at which text resumes."""
        builder, line_number, start = (
            self.builder,
            self._get_line_number(token),
            token.start("text"),
        )
        if role in PARAGRAPH_ROLES:
            builder.start_paragraph(name.lower(), line_number)
            if name in _ONE_LINE_MARKERS and (
                trailing_text := token["text"].partition("\n")[2].strip()
            ):
                builder.report_dropped_text(
                    line_number + 1, f"no marker ends the \\{name} before this line.", trailing_text
                )
        elif role is Role.CELL:
            builder.fragments.append(" ")
        elif role is Role.UNKNOWN:
            self._handle_unknown_marker(name, token, line_number)
        elif role in (Role.BOOK, Role.CHAPTER, Role.VERSE):
            # In `\c2`, the tokeniser includes the number in the marker's name.
            attached_number = name.lstrip("cCvV") if role is not Role.BOOK else ""
            label = attached_number or (token["text"].split(maxsplit=1) or [""])[0]
            handlers = {Role.BOOK: builder.start_book, Role.CHAPTER: builder.start_chapter}
            handlers.get(role, builder.start_verse)(label, line_number)
            return start if attached_number else start + len(label)
        else:
            return self._skip_span(name, role, start, line_number)
        return start

    def _handle_unknown_marker(self, name: str, token: re.Match[str], line_number: int) -> None:
        is_span = name in self._closed_marker_names or self.text.startswith("\\*", token.end())
        if not is_span and self.text[token.start() - 1] == "\n":
            self.builder.start_paragraph(name, line_number)
        elif not (is_span and name.startswith("z")):
            self.builder.report_unknown_marker(name, line_number)

    @cached_property
    def _closed_marker_names(self) -> set[str]:
        return set(_CLOSING_MARKER.findall(self.text))

    def _skip_span(self, name: str, role: Role, start: int, line_number: int) -> int:
        """Return the end offset of a span that is not verse text, such as a note."""
        text = self.text
        end_match = _compile_span_end(name.rstrip("0123456789-")).search(text, start)
        max_end = end_match.start() if end_match else len(text)
        if end_match and end_match[1]:
            end, cause = end_match.end(), None
        else:
            end = (
                max_end
                if role is Role.SIDEBAR
                else self._find_unclosed_span_end(role, start, max_end)
            )
            cause = f"\\{name} is not closed."
        if role is Role.NOTE_PART:
            cause = f"\\{name} is outside a note."
        if cause:
            self.builder.report_dropped_text(line_number, cause, text[start:end])
        return end

    def _find_unclosed_span_end(self, role: Role, start: int, max_end: int) -> int:
        """End a note at the next paragraph or note, and any other span at the next marker."""
        for marker in _MARKER.finditer(self.text, start, max_end):
            marker_role = classify_marker(marker[1])
            if role is not Role.NOTE or marker_role is Role.NOTE or marker_role in PARAGRAPH_ROLES:
                return marker.end() if marker[2] else marker.start()
        return max_end

    def _strip_attributes(self, text_run: str, end: int) -> str:
        closing_match = _CLOSING_MARKER.match(self.text, end)
        if closing_match and (
            not closing_match[1] or closing_match[1] in DEFAULT_ATTRIBUTE_MARKERS
        ):
            return text_run.partition("|")[0]
        return _ATTRIBUTES.sub("", text_run)
