"""Read bilingual dictionaries from tables and from LIFT (Lexicon Interchange Format)."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from verseweave.errors import InputError
from verseweave.fileio.cells import Row
from verseweave.fileio.delimited import find_column, normalise_header
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.tabular import check_unused_columns, read_tables_with_header
from verseweave.fileio.xml import Element, find_root_tag, parse_xml
from verseweave.ingest.readers.metadata import parse_language_code
from verseweave.schemas.false_codes import NOT_CODES
from verseweave.text.normalise import normalise_text
from verseweave.text.placeholders import describe_placeholder

_HEADWORD_HEADERS = ("word", "headword", "lexeme", "lemma", "entry", "form")
_GLOSS_HEADERS = ("gloss", "translation", "meaning", "definition")
_NON_LANGUAGE_HEADERS = (
    "pos",
    "id",
    "no",
    "ipa",
    "tag",
    "num",
    "sem",
    "dom",
    "alt",
    "var",
    "ex",
    "ps",
    *NOT_CODES,
)
# A comma or semicolon separates glosses, except inside brackets, which may be nested once.
_BRACKETED_TEXT = r"[(\[（](?:[^()\[\]（）]++|[(\[（][^()\[\]（）]*+[)\]）])*+[)\]）]"
_GLOSS_TEXT = re.compile(rf"(?:{_BRACKETED_TEXT}|[^;,])++")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Sense(NamedTuple):
    """One headword with one gloss. A language is None if the file does not declare it."""

    language: str | None
    word: str
    gloss_language: str | None
    gloss: str


_Entry = tuple[str, list[Sense]]
"""An entry's location, as `path:line`, and its senses."""


class _Header(NamedTuple):
    line_number: int
    word_column: int
    gloss_languages: dict[int, str | None]
    """The language of each gloss column, by column index."""


def read_dictionary(
    file: InputFile,
    language: str | None,
    report_warning: Callable[[str], None] = lambda message: None,
) -> tuple[list[Sense], list[str]]:
    """Return the distinct senses, and the location of each skipped entry.

    An entry is skipped if it has no sense or contains a control character. `language` is the
    language of the headwords. `report_warning` receives a message for each sheet, column and cell
    of a table that is not stored.
    """
    is_lift = not file.is_workbook and find_root_tag(file.read_head())
    senses: list[Sense] = []
    skipped_locations = []
    entries = (
        _read_lift_entries(file, language)
        if is_lift
        else _read_table_entries(file, language, report_warning)
    )
    for location, entry_senses in entries:
        if entry_senses and not any(
            _CONTROL_CHARACTER.search(sense.word + sense.gloss) for sense in entry_senses
        ):
            senses += entry_senses
        else:
            skipped_locations.append(location)
    return list(dict.fromkeys(senses)), skipped_locations


def _parse_senses(
    language: str | None, word: str, gloss_language: str | None, text: str
) -> list[Sense]:
    glosses = filter(None, map(normalise_text, _GLOSS_TEXT.findall(text))) if word.strip() else ()
    return [Sense(language, normalise_text(word), gloss_language, gloss) for gloss in glosses]


def _read_lift_entries(file: InputFile, language: str | None) -> Iterator[_Entry]:
    if (root := parse_xml(file)).tag != "lift":
        raise InputError(
            f"{file}: is XML, but not LIFT. In FieldWorks, export the lexicon as LIFT."
        )
    for entry in root.iterfind("entry"):
        forms = [*entry.iterfind("citation/form"), *entry.iterfind("lexical-unit/form")]
        # These writing systems contain a phonetic transcription or an audio file name.
        forms = [form for form in forms if not re.search("fonipa|Zxxx", form.get("lang", ""))]
        preferred_forms = [
            form for form in forms if parse_language_code(form.get("lang")) == language
        ] or forms
        morph_type = entry.find("trait[@name='morph-type']")
        if entry.get("dateDeleted") or (
            morph_type is not None and morph_type.get("value", "").endswith("fix")
        ):
            continue
        senses = [
            sense
            for form in preferred_forms[:1]
            for sense_element in entry.iter("sense", "subsense")
            for gloss_language, gloss in _read_lift_glosses(sense_element)
            for sense in _parse_senses(
                language or parse_language_code(form.get("lang")),
                _get_lift_text(form),
                gloss_language,
                gloss,
            )
        ]
        yield f"{file}:{entry.sourceline}", senses


def _read_lift_glosses(sense: Element) -> Iterator[tuple[str | None, str]]:
    """Yield (language, text) for each gloss, and for the definition in a language without one."""
    gloss_languages = set()
    for gloss in sense.iterfind("gloss"):
        if text := _get_lift_text(gloss).strip():
            gloss_languages.add(language := parse_language_code(gloss.get("lang")))
            # FieldWorks joins the words of one gloss with `.` or `_`.
            yield language, re.sub(r"(?<=\w)[._](?=\w)", " ", text)
    for form in sense.iterfind("definition/form"):
        if (language := parse_language_code(form.get("lang"))) not in gloss_languages:
            yield language, _get_lift_text(form).strip().removesuffix(".")


def _get_lift_text(element: Element) -> str:
    return "".join(part for text in element.iterfind("text") for part in text.itertext())


def _read_table_entries(
    file: InputFile, language: str | None, report_warning: Callable[[str], None]
) -> Iterator[_Entry]:
    required_columns = (
        "a column called word, and one called gloss or by a language's code, such as spa"
    )
    tables = read_tables_with_header(
        file,
        partial(_find_header, language),
        required_columns,
        lambda location, cause: report_warning(f"{location}: {cause}"),
    )
    for location, header, rows in tables:
        used_columns = (header.word_column, *header.gloss_languages)
        if message := check_unused_columns(rows, header.line_number, used_columns):
            report_warning(f"{location}: {message}")
        for line_number, cells in rows:
            if line_number <= header.line_number:
                continue
            cells += [""] * (max(used_columns) + 1 - len(cells))
            for column in used_columns:
                if cause := describe_placeholder(cells[column]):
                    report_warning(f"{location}:{line_number}: a cell is not stored: {cause}.")
                    cells[column] = ""
            senses = [
                sense
                for column, gloss_language in header.gloss_languages.items()
                for sense in _parse_senses(
                    language, cells[header.word_column], gloss_language, cells[column]
                )
            ]
            yield f"{location}:{line_number}", senses


def _find_header(language: str | None, rows: list[Row]) -> _Header | None:
    for line_number, cells in rows:
        column_languages = list(map(_parse_header_language, cells))
        word_column = find_column(cells, _HEADWORD_HEADERS)
        if word_column is None and language and language in column_languages:
            word_column = column_languages.index(language)
        gloss_languages = {
            column: column_language
            for column, column_language in enumerate(column_languages)
            if column != word_column
            and (column_language or normalise_header(cells[column]) in _GLOSS_HEADERS)
        }
        if word_column is not None and gloss_languages:
            return _Header(line_number, word_column, gloss_languages)
    return None


def _parse_header_language(header: str) -> str | None:
    """Return the language code in a header such as `spa`, `es` or `gloss (es)`, or None."""
    words = [word for word in re.findall(r"[^\W_]+", header.lower()) if word not in _GLOSS_HEADERS]
    return (
        parse_language_code(*words)
        if len(words) == 1 and words[0] not in _NON_LANGUAGE_HEADERS
        else None
    )
