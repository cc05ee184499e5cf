"""The metadata table of the eBible corpus: each translation's language, script and licence."""

import re
from dataclasses import dataclass

from verseweave.fileio.cells import Row
from verseweave.fileio.delimited import find_column, normalise_header
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.tabular import read_tables_with_header
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import parse_language_code
from verseweave.schemas.licences import format_rights
from verseweave.text.scripts import detect_script, is_written_in

TABLE_NAME = "ebible_status.csv"
_REQUIRED_COLUMNS = ("translationId", "languageCode")
_COLUMNS = (
    *_REQUIRED_COLUMNS,
    "script",
    "Copyright",
    "licence_Licence_Type",
    "licence_Licence_Version",
    "licence_CC_Licence_Link",
)


@dataclass(frozen=True, kw_only=True)
class TranslationMetadata:
    """One row of the table. `script_name` is free text, such as `Devanagari (Nagari)`."""

    language: str | None
    script_name: str
    licence: str | None


def find_translation_metadata(file: InputFile) -> TranslationMetadata | None:
    """Return the row for `file` from the table beside it or in `../metadata`, if there is one."""
    table_file = file.find_nearby_file(TABLE_NAME, "../metadata") or file.find_nearby_file(
        TABLE_NAME
    )
    if table_file is None:
        return None
    if table_file.path not in file.project_cache:
        file.project_cache[table_file.path] = _read_table(table_file)
    return file.project_cache[table_file.path].get(_normalise_stem(file.stem))


def apply_metadata(raw_edition: RawEdition, metadata: TranslationMetadata) -> None:
    """Set the language and licence, and warn if the text is not in the table's script."""
    raw_edition.language, raw_edition.licence = metadata.language, metadata.licence
    script_name = re.split(r"\W", metadata.script_name)[0]
    if script_name and raw_edition.texts and is_written_in(raw_edition.texts, script_name) is False:
        raw_edition.warnings.append(
            f"{raw_edition.path}: its script is stored as {detect_script(raw_edition.texts)}, "
            f"which the text uses. {TABLE_NAME} gives {script_name}."
        )


def _normalise_stem(stem: str) -> str:
    return stem.lower().replace("_", "-")


def _find_header(rows: list[Row]) -> tuple[int, dict[str, int]] | None:
    """Return the header's line number, and the index of each of `_COLUMNS` that it has."""
    for line_number, cells in rows:
        indices = {
            name: index
            for name in _COLUMNS
            if (index := find_column(cells, [normalise_header(name)])) is not None
        }
        if indices.keys() >= set(_REQUIRED_COLUMNS):
            return line_number, indices
    return None


def _read_table(file: InputFile) -> dict[str, TranslationMetadata]:
    """Map both forms of a file's stem, `ID` and `LANGUAGE-ID`, to the translation's metadata."""
    metadata_by_stem = {}
    tables = read_tables_with_header(file, _find_header, " and ".join(_REQUIRED_COLUMNS))
    for _, (header_line, indices), rows in tables:
        for cells in (cells for line_number, cells in rows if line_number > header_line):
            row = dict.fromkeys(_COLUMNS, "") | {
                name: cells[index].strip() for name, index in indices.items() if index < len(cells)
            }
            if not (identifier := row["translationId"]):
                continue
            # A spreadsheet saves the version 4.0 as 4 or 4,0.
            version = re.sub(r"^(\d)(?:[.,]0*)?$", r"\1.0", row["licence_Licence_Version"])
            licence_name = f"{row['licence_Licence_Type']} {version.replace(',', '.')}"
            metadata = TranslationMetadata(
                language=parse_language_code(row["languageCode"]),
                script_name=row["script"],
                licence=format_rights(
                    [row["licence_CC_Licence_Link"], licence_name], row["Copyright"]
                ),
            )
            metadata_by_stem[_normalise_stem(identifier)] = metadata
            metadata_by_stem.setdefault(
                _normalise_stem(f"{row['languageCode']}-{identifier}"), metadata
            )
    return metadata_by_stem
