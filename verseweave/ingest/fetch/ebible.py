"""List, select and download eBible.org's translations."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from verseweave.errors import InputError, build_unknown_error, format_list
from verseweave.fileio.archives import find_inputs
from verseweave.ingest.fetch.download import CachedDownloader, FetchError
from verseweave.ingest.fetch.table import fetch_table
from verseweave.ingest.languages import list_member_languages
from verseweave.ingest.readers.metadata import normalise_licence, parse_language_code
from verseweave.progress import Progress
from verseweave.schemas.licences import format_rights
from verseweave.schemas.records import Translation

URL = "https://ebible.org/Scriptures"

_REQUIRED_COLUMNS = (
    "languageCode",
    "translationId",
    "Redistributable",
    "downloadable",
    "Copyright",
)
# An id is used in a file name, so it is restricted to safe characters.
_TRANSLATION_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
_CREATIVE_COMMONS_LINK = re.compile(rb"creativecommons\.org/[a-z]+/[a-z-]+/\d\.\d")


def list_translations(downloader: CachedDownloader) -> list[Translation]:
    rows = fetch_table(downloader, "translations.csv", _REQUIRED_COLUMNS)
    return [
        _parse_translation(row)
        for row in rows
        if _TRANSLATION_ID.fullmatch(row["translationId"].strip())
    ]


def _parse_translation(row: dict[str, str]) -> Translation:
    identifier, language = row["translationId"].strip(), row["languageCode"].strip().lower()
    verse_counts = (row.get(f"{section}verses", "").strip() for section in ("OT", "NT", "DC"))
    return Translation(
        id=identifier,
        edition=identifier if identifier.startswith(f"{language}-") else f"{language}-{identifier}",
        language=language,
        language_name=row.get("languageNameInEnglish", "").strip(),
        title=row.get("title", "").strip(),
        verses=sum(int(count) for count in verse_counts if count.isdecimal()),
        redistributable=all(
            row[column].strip().lower() == "true" for column in ("Redistributable", "downloadable")
        ),
        copyright=normalise_licence(row["Copyright"]),
    )


def select_translations(
    translations: Sequence[Translation],
    ids: Sequence[str],
    languages: Sequence[str],
    families: Sequence[str],
    language_attributes: Mapping[str, Mapping[str, str]],
    progress: Progress,
) -> list[Translation]:
    """Return the redistributable translations that have any of the ids, languages or families."""
    matches_by_filter = {
        f"The translation {name}": _filter_by_id(translations, name) for name in ids
    }
    matches_by_filter |= {
        f"The language {name}": _filter_by_language(translations, name) for name in languages
    }
    matches_by_filter |= {
        f"The family {name}": _filter_by_family(translations, name, language_attributes)
        for name in families
    }
    translations_by_id = {
        translation.id: translation
        for matches in matches_by_filter.values()
        for translation in matches
    }
    errors = [
        f"{filter_label} has no text that eBible.org marks as redistributable and downloadable."
        for filter_label, matches in matches_by_filter.items()
        if not any(translation.redistributable for translation in matches)
    ]
    if errors:
        raise InputError(" ".join(errors))
    if restricted_ids := [
        translation.id
        for translation in translations_by_id.values()
        if not translation.redistributable
    ]:
        progress.note(f"Passed over, as not redistributable: {format_list(restricted_ids)}.")
    return [
        translation for translation in translations_by_id.values() if translation.redistributable
    ]


def _filter_by_id(translations: Sequence[Translation], name: str) -> list[Translation]:
    matches = [
        translation for translation in translations if name.lower() == translation.id.lower()
    ]
    matches = matches or [
        translation for translation in translations if name.lower() == translation.edition.lower()
    ]
    if not matches:
        raise build_unknown_error(
            "eBible id", name, [translation.id for translation in translations]
        )
    return matches


def _filter_by_language(translations: Sequence[Translation], name: str) -> list[Translation]:
    code = parse_language_code(name) if len(name) <= 3 else None
    language_codes = {name.lower(), code, *(list_member_languages(code) if code else [])}
    matches = [
        translation for translation in translations if translation.language in language_codes
    ]
    matches = matches or [
        translation
        for translation in translations
        if translation.language_name.lower() == name.lower()
    ]
    if not matches:
        valid_names = {
            translation.language_name if len(name) > 3 else translation.language
            for translation in translations
        }
        raise build_unknown_error("eBible language", name, valid_names)
    return matches


def _filter_by_family(
    translations: Sequence[Translation],
    name: str,
    language_attributes: Mapping[str, Mapping[str, str]],
) -> list[Translation]:
    codes_by_group: dict[str, set[str]] = {}
    for code, attributes in language_attributes.items():
        for group in filter(None, (attributes.get("family"), attributes.get("genus"))):
            codes_by_group.setdefault(group.lower(), set()).add(code)
    if not codes_by_group:
        raise InputError("The catalog knows no families. Run `corpus fetch glottolog` first.")
    if name.lower() not in codes_by_group:
        raise build_unknown_error("family or genus", name, codes_by_group)
    return [
        translation
        for translation in translations
        if translation.language in codes_by_group[name.lower()]
    ]


def download_translation(
    downloader: CachedDownloader, translation: Translation
) -> tuple[Path, str | None]:
    """Return the path of the USFM archive, and its licence and copyright statement."""
    name = f"{translation.id}_usfm.zip"
    path = downloader.fetch_file(name)
    try:
        files, archive_errors = find_inputs([path])
        if archive_errors:
            raise InputError(*archive_errors.values())
        # Reading every member verifies the archive's checksums.
        copyright_pages = [
            content for file in files if (content := file.read_bytes()) and file.name == "copr.htm"
        ]
    except InputError as error:
        downloader.evict_file(name)
        raise FetchError(f"The download is damaged, and was discarded. {error}") from None
    links = _CREATIVE_COMMONS_LINK.findall(b"".join(copyright_pages))
    return path, format_rights(map(bytes.decode, links), translation.copyright)
