"""The `Corpus` method that synchronises a Paratext project with the catalog."""

from __future__ import annotations

from pathlib import Path

from verseweave.api.catalog_mixin import CatalogMixin, Names, PathLike
from verseweave.schemas.licences import LicenceFilter
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import Synced


class SyncMixin(CatalogMixin):
    """Ingesting a project, drafting and writing back, as one operation."""

    def sync(
        self,
        project: PathLike,
        *,
        passages: str,
        dry_run: bool = False,
        edition: str | None = None,
        language: str | None = None,
        prefer: str | None = None,
        sources: Names = None,
        licence: Names = None,
        fast: bool | None = None,
        fallback_source: str | None = None,
        redraft_all: bool = False,
        headings: bool = True,
        footnotes: bool = False,
        mark_words: bool = False,
    ) -> Synced:
        """Ingest a project's text and key terms, draft or redraft, and write back in place.

        Args:
            project: The directory of a Paratext project, or of USFM books.
            passages: The passages to draft. Verses that people wrote are not drafted.
            dry_run: Report the changes, but change neither the project nor the catalog.
            edition: The project's edition. Default: the one that it was ingested as, or else the
                directory's name in lower case.
            language: The language code. Default: from the project's settings.
            prefer: `file` or `catalog`: which text to keep for a verse that changed in both.
            sources: Editions, `family:NAME`, `genus:NAME` or `sparse:N`. Default: as in the last
                sync, or else the top-ranked editions.
            licence: Use only sources whose licence allows `derivatives` or `commercial` use, or is
                of a type such as `cc-by-sa`. Default: as in the last sync, or else any.
            fast: Use fewer sources and fewer samples. Default: as in the last sync, or else not.
            fallback_source: The edition from which words that cannot be translated are carried.
                Default: as in the last sync, or else as for `draft`.
            redraft_all: Decode every untouched draft again, not only the most outdated ones.
            headings: Also draft headings and introductions, and copy cross-references.
            footnotes: Also draft a source's footnotes.
            mark_words: List each draft's doubtful and carried-over words in a footnote.

        Returns:
            The changed files and verses, the backups, and the verses that were left out.

        Raises:
            InputError: A book is unreadable or would remove too many verses, the project's edition
                is ambiguous, no source has the passages, or a file was saved during the write.
        """
        from verseweave.pipelines.book_finishing import BookOptions
        from verseweave.pipelines.sync import SyncRequest, sync_project
        from verseweave.pipelines.sync_draft import SyncDraftOptions

        request = SyncRequest(
            project_directory=Path(project),
            passages=passages,
            edition=edition,
            language=language,
            prefer=prefer,
            draft_options=SyncDraftOptions(
                sources=None if sources is None else parse_name_list(sources),
                licence=None if licence is None else LicenceFilter.parse(licence).text,
                fast=fast,
                fallback_source=fallback_source,
                redraft_all=redraft_all,
            ),
            book_options=BookOptions(headings=headings, footnotes=footnotes, mark_words=mark_words),
            dry_run=dry_run,
        )
        return sync_project(self._context, self._open_writable_snapshot(), request)
