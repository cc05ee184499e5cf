"""The Aionian Bible's `.noia` files: `# key: value` headers, then a tab-separated row per verse."""

import re
from collections.abc import Iterator

from verseweave.errors import InputError
from verseweave.fileio.delimited import split_cells
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.bridges import infer_bridges
from verseweave.ingest.readers.language_names import set_inferred_language
from verseweave.ingest.readers.metadata import normalise_licence, parse_language_code
from verseweave.ingest.readers.table_layout import parse_reference_cells

_COLUMN_HEADER = "INDEX\tBOOK\tCHAPTER\tVERSE\tTEXT"
_COLUMNS_MESSAGE = "expected INDEX, BOOK, CHAPTER, VERSE and TEXT, separated by tabs."
# An eBible.org identifier begins with the ISO 639-3 code, as in `cmncbs`.
_EBIBLE_LANGUAGE = re.compile(r"ebible\.org/\S*\bid=([a-z]{3})", re.IGNORECASE)


def is_noia(file: InputFile, head_text: str) -> bool:
    has_header = head_text.startswith("#") and f"\n{_COLUMN_HEADER}\n#" in head_text
    return file.suffix == ".noia" or has_header


def read_noia(file: InputFile) -> Iterator[RawEdition]:
    # The publisher converts every translation to the numbering of the King James Version.
    raw_edition = RawEdition(str(file), versification="eng")
    headers: dict[str, str] = {}
    for line_number, cells in split_cells(file.read_text(), "\t", str(file)).to_rows():
        line = " ".join(" ".join(cells).split())
        if line.startswith("#"):
            name, _, value = line[1:].partition(":")
            headers.setdefault(name.strip().lower(), value.strip())
        elif line.upper().startswith("INDEX "):
            if line.upper().split() != _COLUMN_HEADER.split():
                raise InputError(f"{file}:{line_number}: {_COLUMNS_MESSAGE}")
        elif line:
            try:
                raw_edition.add_verse(*_parse_row(cells), line_number)
            except InputError as error:
                raw_edition.add_error(line_number, error)
    infer_bridges(raw_edition)
    # The other copyright headers cover the file's format, and not the translation.
    raw_edition.licence = normalise_licence(
        headers.get("bible copyright text"), headers.get("bible copyright")
    )
    if match := _EBIBLE_LANGUAGE.search(headers.get("bible source link", "")):
        raw_edition.language = parse_language_code(match[1])
    elif language_name := headers.get("bible language english") or headers.get("bible language"):
        set_inferred_language(raw_edition, language_name)
    yield raw_edition


def _parse_row(cells: list[str]) -> tuple[int, int, str]:
    """Return the first key, last key and text. BOOK is ignored, since its codes are not USFM's."""
    if len(cells) < 4:
        raise InputError(_COLUMNS_MESSAGE)
    return *parse_reference_cells(cells[0], cells[2], cells[3]), " ".join(cells[4:])
