"""`corpus sync`: ingest a Paratext project and its key terms, draft, and write back in place."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from verseweave.catalog.authors import PROJECT_AUTHOR, use_author
from verseweave.catalog.files import extract_spans, mask_shared_rows
from verseweave.catalog.output import OutputPath
from verseweave.catalog.propagation_log import mask_propagated_rows
from verseweave.catalog.scratch import copy_catalog_temporarily
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, format_list
from verseweave.fileio.inputs import make_file_input
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.pipeline import ingest_paths
from verseweave.ingest.projects import compute_project_id, find_project_edition
from verseweave.ingest.readers.paratext import TERM_RENDERINGS_FILE
from verseweave.pipelines.book_finishing import BookOptions
from verseweave.pipelines.lexicon_files import LexiconImportRequest, import_lexicon_file
from verseweave.pipelines.paratext_project import ParatextProjectWriter
from verseweave.pipelines.project_merge import ACCEPTED, ADDED, REFRESHED, read_project_base
from verseweave.pipelines.project_update import ProjectUpdate, update_project
from verseweave.pipelines.run_output import RunOutput
from verseweave.pipelines.sync_draft import SyncDrafter, SyncDraftOptions
from verseweave.runs.context import Context
from verseweave.schemas.passages import Passages
from verseweave.schemas.records import Ingested, Synced
from verseweave.schemas.relations import MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import Spans
from verseweave.writers.verses import Verse, collect_verses, convert_rows


@dataclass(frozen=True, kw_only=True)
class SyncRequest:
    """The arguments of `Corpus.sync`."""

    project_directory: Path
    passages: str
    edition: str | None
    language: str | None
    prefer: str | None
    draft_options: SyncDraftOptions
    book_options: BookOptions
    dry_run: bool


def sync_project(context: Context, snapshot: Snapshot, request: SyncRequest) -> Synced:
    """Run the sync. A dry run commits to a temporary copy of the catalog, and saves no file."""
    Passages.parse(request.passages)
    OutputPath(request.project_directory / "book", snapshot.root).check_location()
    if not request.dry_run:
        return _ProjectSync(context, request).run_steps()
    with copy_catalog_temporarily(snapshot.root) as root:
        return _ProjectSync(replace(context, root=root), request).run_steps()


class _ProjectSync:
    """The steps of one sync. Each opens the latest version, since the previous one may commit."""

    def __init__(self, context: Context, request: SyncRequest) -> None:
        self._context, self._request = context, request
        self._directory = request.project_directory
        book_paths = self._list_book_paths()
        if not book_paths:
            raise InputError(f"{self._directory} has no USFM book to learn from.")
        self._book_file = make_file_input(book_paths[0])
        self._project_id = compute_project_id(self._book_file)
        self._edition = request.edition or self._find_edition()

    def run_steps(self) -> Synced:
        context, request = self._context, self._request
        for message in self._ingest_text(request.prefer).messages:
            context.progress.note(message)
        term_count = self._import_terms()
        drafter = SyncDrafter(
            context, self._open_snapshot(), self._edition, request.passages, request.draft_options
        )
        has_drafted = drafter.update_run()
        update = self._write_verses(drafter.run_name, drafter.passage_spans)
        if update.files and not request.dry_run:
            # The edition then has the drafts, so they can be accepted without another ingest.
            try:
                self._ingest_text(prefer=None)
            except InputError as error:
                context.progress.note(f"The project was written, but not ingested again: {error}")
        counts = Counter(change.change for change in update.changes)
        return Synced(
            edition=self._edition,
            run=drafter.run_name,
            drafted=has_drafted,
            term_edits=term_count,
            added=counts[ADDED],
            refreshed=counts[REFRESHED],
            accepted=counts[ACCEPTED],
            files=list(map(str, [*update.files, *update.settings_files])),
            backups=list(map(str, update.backups)),
            changes=list(update.changes),
            left_out=dict(update.reasons_by_ref),
        )

    def _open_snapshot(self) -> Snapshot:
        return Snapshot.open(self._context.root)

    def _list_book_paths(self) -> list[Path]:
        return ParatextProjectWriter(self._directory, "").book_paths

    def _find_edition(self) -> str:
        """Return the project's edition. A new one has the directory's name, in lower case."""
        snapshot, name = self._open_snapshot(), self._book_file.directory.name.replace(",", "-")
        default_name = name if name in snapshot.editions else name.lower().strip()
        return find_project_edition(snapshot, self._project_id, default_name)

    def _ingest_text(self, prefer: str | None) -> Ingested:
        """Ingest the books. Raise `InputError` if any fails, since its edits would be unknown."""
        options = IngestOptions(
            edition=self._edition,
            language=self._request.language,
            prefer=prefer,
            project_id=self._project_id,
        )
        # Without settings, ingest would also read the directory's other files into the edition.
        has_settings = self._book_file.find_nearby_file("settings.xml")
        paths = [self._directory] if has_settings else self._list_book_paths()
        results = ingest_paths(
            self._open_snapshot(), paths, options, self._context.workers, self._context.progress
        )
        if failures := [result for result in results if result.status == "failed"]:
            lines = [message for result in failures for message in result.messages]
            remedy = "Correct this, or use `corpus ingest` for its options, and sync again."
            raise InputError("\n".join([*lines, remedy]))
        return next(result for result in results if result.edition)

    def _import_terms(self) -> int:
        """Import the project's renderings, if it has any. Return the number of changed forms."""
        if not (file := self._book_file.find_nearby_file(TERM_RENDERINGS_FILE.lower())):
            return 0
        request = LexiconImportRequest(
            path=Path(file.path), edition=self._edition, encoding=None, overwrite=False
        )
        with use_author(PROJECT_AUTHOR):
            edits = import_lexicon_file(self._open_snapshot(), request, self._context.progress)
        unapplied_edits = [edit for edit in edits if edit.outcome in ("conflict", "skipped")]
        if unapplied_edits:
            names = list(dict.fromkeys(edit.name for edit in unapplied_edits))
            self._context.progress.note(
                f"The renderings of {format_list(names, 5)} were not imported. `corpus lexicon "
                f'import "{file}" --edition {self._edition}` gives the reasons, and with '
                "--overwrite replaces the catalog's decisions."
            )
        return len(edits) - len(unapplied_edits)

    def _write_verses(self, run_name: str, passage_spans: Spans) -> ProjectUpdate:
        snapshot = self._open_snapshot()
        if not (verses := self._select_verses(snapshot, run_name, passage_spans)):
            return ProjectUpdate()
        output = RunOutput(
            context=self._context,
            snapshot=snapshot,
            run=run_name,
            book_options=self._request.book_options,
            project_directory=self._directory,
        )
        return update_project(output, verses, dry_run=self._request.dry_run)

    def _select_verses(self, snapshot: Snapshot, run_name: str, spans: Spans) -> list[Verse]:
        """Return the drafts and people's verses in `spans`, and the page's changes anywhere."""
        rows = snapshot.read_table(snapshot.get_entry(Kind.EDITION, self._edition))
        origins, row_spans = np.array(rows["origin"]), extract_spans(rows)
        base = read_project_base(snapshot, self._edition, self._directory)
        is_pending = (origins == POST_EDITED) | mask_propagated_rows(snapshot, self._edition, rows)
        is_pending &= ~mask_shared_rows(rows, base)
        is_selected = (origins != MACHINE) & (is_pending | row_spans.mask_overlapping(spans))
        human_spans = row_spans.filter_rows(origins != MACHINE)
        drafts = [
            verse
            for verse in collect_verses(snapshot, run_name, include_whole_books=False)[0]
            if verse.origin == MACHINE
        ]
        ranges = np.array([verse.english_span for verse in drafts], np.int64).reshape(-1, 2)
        draft_spans = Spans(*ranges.T)
        is_needed = draft_spans.mask_overlapping(spans) & ~draft_spans.mask_overlapping(human_spans)
        verses = [drafts[index] for index in np.flatnonzero(is_needed).tolist()]
        verses += convert_rows(rows.filter(is_selected).to_pylist())
        return sorted(verses, key=lambda verse: verse.key)
