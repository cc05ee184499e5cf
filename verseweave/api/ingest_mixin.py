"""The `Corpus` methods that download, ingest and audit editions."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from verseweave.api.catalog_mixin import CatalogMixin, Names, PathLike
from verseweave.api.tables import TableLike
from verseweave.schemas.licences import LicenceFilter
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import (
    Defect,
    Ingested,
    Translation,
)


class IngestMixin(CatalogMixin):
    """Adding editions and language metadata to a catalog."""

    def ingest(
        self,
        paths: PathLike | Iterable[PathLike] | TableLike,
        *,
        edition: str | None = None,
        language: str | None = None,
        collection: str | None = None,
        licence: str | None = None,
        format: str | None = None,
        encoding: str | None = None,
        versification: str | None = None,
        replace: bool = False,
        prefer: str | None = None,
        text_column: str | None = None,
        book_numbering: str | None = None,
    ) -> list[Ingested]:
        """Add or update editions in one version, creating the catalog if necessary.

        Args:
            paths: Files, directories or archives, or one table: an Arrow table, an object that
                converts to one, or an iterable of mappings or of `(ref, text)` or
                `(book, chapter, verse, text)` rows.
            edition: The name of the edition. Default: the file name without extensions, or the
                names in a table's columns.
            language: The language code. Default: from the file's metadata or an ISO 639 code in its
                name.
            collection: The collection of parallel texts. Default: `bible`.
            licence: The licence to store with the edition.
            format: The input format. Default: detected from the content.
            encoding: The text encoding of the input, if it is not UTF-8.
            versification: `eng`, `org`, `lxx`, `vul`, `rsc`, `rso`, a `.vrs` file, or `auto` to
                discard an earlier choice. Default: the earlier choice, else declared or inferred.
            replace: Also remove the chapters of an existing edition that the input lacks.
            prefer: `file` or `catalog`: which text to keep for a verse that changed in both.
            text_column: In a table, the header of the text column to store.
            book_numbering: In a table, `standard`, `paratext` or `nt`, in which Matthew is book 40,
                41 or 1.

        Returns:
            One result per input. An unreadable file has the status `failed` and raises no error.

        Raises:
            InputError: An option value is invalid, or `paths` is neither paths nor a table.
        """
        from verseweave.ingest.options import IngestOptions
        from verseweave.pipelines.ingest import ingest_source

        options = IngestOptions(
            edition=edition,
            language=language,
            collection=collection,
            licence=licence,
            format=format,
            encoding=encoding,
            versification=versification,
            replace=replace,
            prefer=prefer,
            text_column=text_column,
            book_numbering=book_numbering,
        )
        return ingest_source(
            self._open_or_create_snapshot, paths, options, self.workers, self.progress
        )

    def import_languages(self, path: PathLike, *, encoding: str | None = None) -> int:
        """Store language names, families and genera from a table.

        Args:
            path: A table with a column of language codes, and one of families or genera.
            encoding: The text encoding of the input, if it is not UTF-8.

        Returns:
            The number of languages in the table.

        Raises:
            InputError: The table is unreadable, lacks the columns, or contradicts itself.
        """
        from verseweave.pipelines.languages import import_language_table

        return import_language_table(
            self._context, self._open_or_create_snapshot(), Path(path), encoding=encoding
        )

    def audit(self, edition: str | None = None, *, fix: bool = False) -> list[Defect]:
        """Detect misaligned and corrupt verses, and store the findings unless `at` is set.

        Args:
            edition: The edition to audit. Default: all.
            fix: First commit the safe repairs as a new version.

        Returns:
            The defects, with the repaired ones first.

        Raises:
            InputError: `edition` is unknown, or the catalog has no edition.
        """
        from verseweave.pipelines.audit import run_audit

        snapshot = self._open_writable_snapshot() if fix else self._open_snapshot()
        return run_audit(self._context, snapshot, edition, fix=fix)

    def list_ebible(
        self,
        ids: Names = None,
        *,
        language: Names = None,
        family: Names = None,
        base_url: str | None = None,
        cache: PathLike | None = None,
    ) -> list[Translation]:
        """List the translations that `fetch_ebible` would download.

        Args:
            ids: eBible translation ids, such as `engwebp`.
            language: ISO 639 codes or English language names.
            family: Families or genera that the catalog knows.
            base_url: The URL of a mirror directory that contains the files.
            cache: The download cache directory. Default: `$CORPUS_CACHE`, else the user's cache
                directory.

        Returns:
            The matching translations or, without filters, all redistributable ones.

        Raises:
            InputError: An id, language or family is unknown.
            CorpusError: The list cannot be downloaded.
        """
        from verseweave.pipelines.fetch import EbibleRequest, list_ebible

        request = EbibleRequest(
            translation_ids=parse_name_list(ids),
            languages=parse_name_list(language),
            families=parse_name_list(family),
            base_url=base_url,
            cache_directory=cache,
        )
        return list_ebible(self._open_or_create_snapshot(), request, self.progress)

    def fetch_ebible(
        self,
        ids: Names = None,
        *,
        language: Names = None,
        family: Names = None,
        all: bool = False,
        licence: Names = None,
        base_url: str | None = None,
        cache: PathLike | None = None,
    ) -> list[Ingested]:
        """Download and ingest the redistributable eBible translations that match any filter.

        Args:
            ids: eBible translation ids, such as `engwebp`.
            language: ISO 639 codes or English language names.
            family: Families or genera that the catalog knows.
            all: Take every redistributable translation, in place of the filters above.
            licence: Store only translations whose licence allows `derivatives` or `commercial`
                use, or is of a type such as `cc-by-sa`. The others have the status `skipped`.
            base_url: The URL of a mirror directory that contains the files.
            cache: The download cache directory. Default: `$CORPUS_CACHE`, else the user's cache
                directory.

        Returns:
            The ingest results. A failed download has the status `failed` and raises no error.

        Raises:
            InputError: Neither a filter nor `all` is given, or both are, or an id, language,
                family or licence is unknown.
            CorpusError: The list of translations cannot be downloaded.
        """
        from verseweave.pipelines.fetch import EbibleRequest, fetch_ebible

        request = EbibleRequest(
            translation_ids=parse_name_list(ids),
            languages=parse_name_list(language),
            families=parse_name_list(family),
            base_url=base_url,
            cache_directory=cache,
            fetch_all=all,
            licence_filter=LicenceFilter.parse(licence),
        )
        return fetch_ebible(self._open_or_create_snapshot, request, self.progress)

    def fetch_glottolog(self, *, base_url: str | None = None, cache: PathLike | None = None) -> int:
        """Download and store language names, families and genera from Glottolog.

        Args:
            base_url: The URL of a mirror directory that contains the files.
            cache: The download cache directory. Default: `$CORPUS_CACHE`, else the user's cache
                directory.

        Returns:
            The number of languages.

        Raises:
            CorpusError: The download failed.
        """
        from verseweave.pipelines.fetch import fetch_glottolog

        return fetch_glottolog(
            self._open_or_create_snapshot(), self.progress, base_url=base_url, cache_directory=cache
        )
