"""Import language names, families and genera from a table with a column of language codes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from verseweave.catalog.change import Change, retry_on_conflict
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import ALL_LANGUAGES, Snapshot
from verseweave.errors import InputError
from verseweave.fileio.cells import Row
from verseweave.fileio.delimited import find_column
from verseweave.fileio.inputs import check_encoding, make_file_input
from verseweave.fileio.tabular import check_unused_columns, read_tables_with_header
from verseweave.ingest.readers.metadata import normalise_language
from verseweave.schemas.relations import Kind
from verseweave.text.normalise import normalise_text
from verseweave.text.placeholders import describe_placeholder

_CODE_HEADERS = (
    "iso6393",
    "iso639p3code",
    "iso639",
    "isocode",
    "iso",
    "languagecode",
    "code",
    "language",
)
_ATTRIBUTE_HEADERS = {
    "name": ("languagename", "name", "language"),
    "family": ("family",),
    "genus": ("genus",),
}

LanguageAttributes = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class _Header:
    line_number: int
    width: int
    code_column: int
    attribute_columns: dict[str, int]


def _find_header(rows: list[Row]) -> _Header | None:
    for line_number, cells in rows:
        code_column = find_column(cells, _CODE_HEADERS)
        columns = {
            attribute: find_column(cells, header_names)
            for attribute, header_names in _ATTRIBUTE_HEADERS.items()
        }
        attribute_columns = {
            attribute: column
            for attribute, column in columns.items()
            if column is not None and column != code_column
        }
        if code_column is not None and attribute_columns.keys() & {"family", "genus"}:
            return _Header(
                line_number=line_number,
                width=len(cells),
                code_column=code_column,
                attribute_columns=attribute_columns,
            )
    return None


def read_languages(
    path: Path, encoding: str | None, report_warning: Callable[[str], None] = lambda message: None
) -> dict[str, LanguageAttributes]:
    """Map each language code in a table to its name, family and genus, where given.

    `report_warning` receives a message for each sheet, column and cell that is not stored.
    """
    check_encoding(encoding)
    tables = read_tables_with_header(
        make_file_input(path, encoding=encoding),
        _find_header,
        "a language code (iso639_3, code or language) and a family or genus column",
        lambda location, cause: report_warning(f"{location}: {cause}"),
    )
    languages: dict[str, LanguageAttributes] = {}
    for location, header, rows in tables:
        if message := check_unused_columns(
            rows, header.line_number, [header.code_column, *header.attribute_columns.values()]
        ):
            report_warning(f"{location}: {message}")
        for line_number, row in (row for row in rows if row[0] > header.line_number):
            cells = [*map(normalise_text, row), *[""] * header.width]
            for attribute, column in header.attribute_columns.items():
                if cause := describe_placeholder(cells[column]):
                    report_warning(
                        f"{location}:{line_number}: the {attribute} is not stored: {cause}."
                    )
                    cells[column] = ""
            try:
                _add_row(languages, header, cells)
            except InputError as error:
                raise InputError(f"{location}:{line_number}: {error}") from None
    if not languages:
        raise InputError(f"{path}: has no rows under its header.")
    _unify_case(languages)
    return languages


def _unify_case(languages: dict[str, LanguageAttributes]) -> None:
    """Replace each family and genus with its first spelling, since they are compared as strings."""
    spellings: dict[tuple[str, str], str] = {}
    for attributes in languages.values():
        for rank in attributes.keys() & {"family", "genus"}:
            value = attributes[rank]
            attributes[rank] = spellings.setdefault((rank, value.casefold()), value)


def _add_row(languages: dict[str, LanguageAttributes], header: _Header, cells: list[str]) -> None:
    if any(cells[header.width :]):
        raise InputError(
            "has more cells than the header. Put quotes around a cell that contains the separator."
        )
    code = normalise_language(cells[header.code_column])
    attributes = languages.setdefault(code, {})
    for attribute, column in header.attribute_columns.items():
        value = cells[column]
        # A language may have several names, but only one family and one genus.
        if (
            value
            and attributes.setdefault(attribute, value).lower() != value.lower()
            and attribute != "name"
        ):
            raise InputError(
                f"{code} has the {attribute} {value!r} here, and {attributes[attribute]!r} above."
            )


def list_member_languages(code: str) -> list[str]:
    """List the individual languages of a macrolanguage: `swc` and `swh` for `swa`."""
    from iso639 import Lang, is_language

    return [member.pt3 for member in Lang(code).individuals()] if is_language(code, "pt3") else []


def infer_macrolanguage_families(
    languages: Mapping[str, Mapping[str, str]],
) -> dict[str, LanguageAttributes]:
    """Return attributes for the macrolanguages and member languages that have no family.

    A macrolanguage takes the family and genus that most of its classified members have. A member
    takes those of a classified macrolanguage.
    """
    from iso639 import iter_langs

    inferred_languages = {}
    for macrolanguage in iter_langs():
        if not (members := macrolanguage.individuals()):
            continue
        if groups := _get_groups(languages, macrolanguage.pt3):
            recipients = [member for member in members if not _get_groups(languages, member.pt3)]
        else:
            member_groups = (_get_groups(languages, member.pt3) for member in members)
            groups = _find_majority_groups(list(filter(None, member_groups)))
            recipients = [macrolanguage] if groups else []
        for language in recipients:
            name = language.name.removesuffix(" (macrolanguage)")
            inferred_languages[language.pt3] = {
                "name": name,
                **groups,
                **languages.get(language.pt3, {}),
            }
    return inferred_languages


def _get_groups(languages: Mapping[str, Mapping[str, str]], code: str) -> LanguageAttributes:
    """Return the family and genus of `code`, as far as `languages` has them."""
    return {rank: group for rank, group in languages.get(code, {}).items() if rank != "name"}


def _find_majority_groups(member_groups: list[LanguageAttributes]) -> LanguageAttributes:
    """Return the family and genus that more than half of `member_groups` have."""
    counts = Counter(item for groups in member_groups for item in groups.items())
    return dict(item for item, count in counts.items() if 2 * count > len(member_groups))


def store_languages(
    snapshot: Snapshot, languages: dict[str, LanguageAttributes], origin: str
) -> None:
    """Merge `languages` into the catalog. `origin` names their source in the commit message."""

    def commit_languages(latest_snapshot: Snapshot) -> None:
        merged_languages = dict(latest_snapshot.language_metadata)
        for code, attributes in languages.items():
            merged_languages[code] = {**merged_languages.get(code, {}), **attributes}
        merged_languages |= infer_macrolanguage_families(merged_languages)
        with Change(latest_snapshot) as change:
            # One entry for all: every command reads every entry, and Glottolog has 8,000 languages.
            change.put_entry(Entry(Kind.LANGUAGE, ALL_LANGUAGES, attributes=merged_languages))
            change.commit(f"Import languages from {origin}")

    retry_on_conflict(snapshot, commit_languages)
