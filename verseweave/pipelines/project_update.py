"""Merge a run's verses into a Paratext project, for `corpus write --project` and `corpus sync`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from verseweave.catalog import export_log
from verseweave.catalog.output import OutputPath
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.pipelines.project_merge import ProjectMerger
from verseweave.pipelines.run_output import RunOutput, list_export_rows
from verseweave.schemas.records import VerseChange
from verseweave.writers.verses import Verse


@dataclass(frozen=True, kw_only=True)
class ProjectUpdate:
    """What `update_project` changed, or in a dry run would change."""

    files: Sequence[Path] = ()
    """The book files."""
    settings_files: Sequence[Path] = ()
    backups: Sequence[Path] = ()
    verses: Sequence[Verse] = ()
    """All the verses that were to be written."""
    written_verses: Sequence[Verse] = ()
    changes: Sequence[VerseChange] = ()
    reasons_by_ref: Mapping[str, str] = field(default_factory=dict)
    """Why each verse that differs from the project's was not written."""


def update_project(
    output: RunOutput,
    verses: Sequence[Verse],
    copy_path: OutputPath | None = None,
    dry_run: bool = False,
) -> ProjectUpdate:
    """Merge `verses`, in English numbering, into `output.project` or a copy at `copy_path`."""
    snapshot, target, project = output.snapshot, output.target, output.project
    assert project
    destination = copy_path or OutputPath(project.directory, snapshot.root)
    (destination / "book").check_location()
    if copy_path:
        _check_copy_path(copy_path, project.directory)
    verses = output.prepare_verses(verses, "usfm")
    finisher = output.build_finisher(verses)
    merger = ProjectMerger(
        snapshot, target, project.directory, output.numbering, finisher.format_text
    )
    files, written_verses = project.fill_books(verses, output.remark, finisher.finish_book, merger)
    settings_files = project.update_settings(written_verses)
    backups: list[Path] = []
    if not dry_run:
        # The drafts are logged first, so that none exists unlogged. The merge base is recorded
        # last: if it had text that a crash kept from the file, the file's old text would be
        # ingested as an edit.
        rows = list_export_rows(written_verses)
        export_log.record_drafts(snapshot, target, rows)
        finisher.record_drafts()
        backups = project.save_files(files | settings_files, copy_path)
        export_log.record_project_base(Snapshot.open(snapshot.root), target, destination.path, rows)
        output.report_conflicts()
    return ProjectUpdate(
        files=[destination.path / name for name in files],
        settings_files=[destination.path / name for name in settings_files],
        backups=backups,
        verses=verses,
        written_verses=written_verses,
        changes=merger.changes,
        reasons_by_ref=merger.reasons_by_ref,
    )


def _check_copy_path(copy_path: OutputPath, project_directory: Path) -> None:
    if copy_path.path.resolve().is_relative_to(project_directory.resolve()):
        raise InputError(f"The copy {copy_path} must be a new directory, outside the project.")
    for file_path in copy_path.list_files():
        file_path.check_writable()
