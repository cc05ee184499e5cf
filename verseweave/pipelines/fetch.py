"""`corpus fetch`: download and store eBible translations and Glottolog's language families."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.ingest.fetch import ebible, glottolog
from verseweave.ingest.fetch.download import CachedDownloader, FetchError
from verseweave.ingest.languages import infer_macrolanguage_families, store_languages
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.pipeline import ingest_paths
from verseweave.progress import SILENT, Progress
from verseweave.schemas.licences import ANY_LICENCE, LicenceFilter, identify_licence
from verseweave.schemas.names import PathLike
from verseweave.schemas.records import Ingested, Translation
from verseweave.schemas.relations import Kind

_INGESTED_KINDS = (Kind.EDITION, Kind.MARKERS, Kind.USFM)


@dataclass(frozen=True, kw_only=True)
class EbibleRequest:
    """The arguments of `Corpus.list_ebible` and `Corpus.fetch_ebible`."""

    translation_ids: Sequence[str]
    languages: Sequence[str]
    families: Sequence[str]
    base_url: str | None
    cache_directory: PathLike | None
    fetch_all: bool = False
    licence_filter: LicenceFilter = ANY_LICENCE

    @property
    def has_filters(self) -> bool:
        return bool(self.translation_ids or self.languages or self.families)


def list_ebible(
    snapshot: Snapshot, request: EbibleRequest, progress: Progress
) -> list[Translation]:
    """Return the translations that match `request`; without filters, all redistributable ones."""
    with CachedDownloader(
        request.base_url or ebible.URL, request.cache_directory, progress
    ) as mirror:
        return _select_translations(snapshot, mirror, request, progress)


def _select_translations(
    snapshot: Snapshot, mirror: CachedDownloader, request: EbibleRequest, progress: Progress
) -> list[Translation]:
    with progress.working("Listing translations"):
        translations = ebible.list_translations(mirror)
    if not request.has_filters:
        return [translation for translation in translations if translation.redistributable]
    return ebible.select_translations(
        translations,
        request.translation_ids,
        request.languages,
        request.families,
        snapshot.language_metadata,
        progress,
    )


def fetch_ebible(
    open_snapshot: Callable[[], Snapshot], request: EbibleRequest, progress: Progress
) -> list[Ingested]:
    """Commit each translation separately, so that an interruption keeps the earlier ones."""
    if request.fetch_all and request.has_filters:
        raise InputError("--all takes every translation, so give no id, --language or --family.")
    if not (request.fetch_all or request.has_filters):
        raise InputError(
            "Name translations by id, --language or --family, or give --all. --list shows them."
        )
    with CachedDownloader(
        request.base_url or ebible.URL, request.cache_directory, progress
    ) as mirror:
        translations = _select_translations(open_snapshot(), mirror, request, progress)
        return [
            result
            for translation in progress.track(translations, "Fetching", len(translations))
            for result in _fetch_translation(
                open_snapshot, mirror, translation, request.licence_filter
            )
        ]


def _fetch_translation(
    open_snapshot: Callable[[], Snapshot],
    mirror: CachedDownloader,
    translation: Translation,
    licence_filter: LicenceFilter,
) -> list[Ingested]:
    try:
        path, licence = ebible.download_translation(mirror, translation)
        if not licence_filter.allows(licence):
            cause = (
                f"{translation.id}: excluded by --licence {licence_filter.text}, with "
                f"{identify_licence(licence) or 'no known licence'}."
            )
            return [Ingested(translation.id, None, "skipped", messages=[cause])]
        options = IngestOptions(
            edition=translation.edition, language=translation.language, licence=licence
        )
        results = _ingest_unless_current(open_snapshot, path, options)
    except (FetchError, InputError) as error:
        return [Ingested(translation.id, None, "failed", messages=[str(error)])]
    hint = f"Give options with `corpus ingest {path} --edition {translation.edition}`."
    results = [
        replace(result, messages=[*result.messages, hint])
        if result.status == "failed" and "--replace" in " ".join(result.messages)
        else result
        for result in results
    ]
    # Each archive also contains a copyright page, a style sheet and signatures.
    return [
        replace(result, path=translation.id) for result in results if result.status != "skipped"
    ]


def _ingest_unless_current(
    open_snapshot: Callable[[], Snapshot], path: Path, options: IngestOptions
) -> list[Ingested]:
    """Ingest the archive at `path`, unless the edition is as an ingest of that archive left it.

    A fingerprint of both is cached beside the archive, so a resumed fetch parses nothing twice.
    """
    snapshot, fingerprint_path = open_snapshot(), path.with_name(f"{path.name}.ingested")
    with suppress(OSError):
        if fingerprint_path.read_bytes() == _compute_fingerprint(snapshot, path, options):
            edition = snapshot.get_edition(str(options.edition))
            return [Ingested(str(path), edition.edition, "unchanged", edition.verses)]
    results = ingest_paths(snapshot, [path], options, None, SILENT)
    if all(result.status != "failed" for result in results):
        with suppress(OSError):
            fingerprint_path.write_bytes(_compute_fingerprint(open_snapshot(), path, options))
    return results


def _compute_fingerprint(snapshot: Snapshot, path: Path, options: IngestOptions) -> bytes:
    entries = [snapshot.entries[kind].get(str(options.edition)) for kind in _INGESTED_KINDS]
    state = repr((version("verseweave"), options, entries))
    return hashlib.sha256(state.encode() + path.read_bytes()).digest()


def fetch_glottolog(
    snapshot: Snapshot,
    progress: Progress,
    *,
    base_url: str | None,
    cache_directory: PathLike | None,
) -> int:
    """Store the languages that Glottolog lists, and return their count."""
    with (
        CachedDownloader(base_url or glottolog.URL, cache_directory, progress) as mirror,
        progress.working("Fetching"),
    ):
        languages = glottolog.fetch_families(mirror)
    store_languages(
        snapshot, languages | infer_macrolanguage_families(languages), "Glottolog (CC BY 4.0)"
    )
    return len(languages)
