"""Recognise a Paratext project from one ingest to the next, whatever its edition is called."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from verseweave.catalog.merge_bases import hash_path
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, format_list
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.batches import Batch
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.readers import READERS
from verseweave.ingest.readers.paratext import load_project_settings
from verseweave.schemas.relations import Kind

_GUID_PREFIX, _PATH_PREFIX = "guid:", "path:"


def compute_project_id(book_file: InputFile) -> str:
    """Return a digest of the project's `Guid` and `Name`, or without a `Guid`, of its path."""
    if identity := load_project_settings(book_file).identity:
        return _GUID_PREFIX + hashlib.sha256(identity.encode()).hexdigest()[:16]
    return _PATH_PREFIX + hash_path(Path(book_file.directory))


def resolve_project_options(
    snapshot: Snapshot, batch: Batch, options: IngestOptions
) -> IngestOptions:
    """Return `options` with the edition and the id of the project whose books are `batch`.

    A book file that is named alone is not the project, and keeps its default edition.
    """
    file, reader = batch.files[0]
    is_single_book = file.is_explicit and len(batch.files) == 1
    if options.project_id or reader is not READERS["usfm"] or is_single_book:
        return options
    settings = None
    with suppress(InputError):  # reading the books reports this error
        settings = load_project_settings(file)
    if not settings:
        return options
    project_id = compute_project_id(file)
    default_name = settings.edition_name or batch.get_edition_name(file)
    name = options.edition or find_project_edition(snapshot, project_id, default_name)
    # A path is not stored for an edition that is named after it, since the name finds it.
    is_stored = settings.settings_path and (settings.identity or name != default_name)
    return replace(
        options,
        edition=options.edition if name == default_name else name,
        project_id=project_id if is_stored else None,
    )


def _is_path_id(project_id: str) -> bool:
    return project_id.startswith(_PATH_PREFIX)


def find_project_edition(snapshot: Snapshot, project_id: str, default_name: str) -> str:
    """Return the edition into which the project was ingested before, or else `default_name`.

    Raise `InputError` if several editions have it, or if `default_name` has another project.
    """
    ids_by_edition = {
        name: entry.attributes.get("project_ids", ())
        for name, entry in snapshot.entries[Kind.EDITION].items()
    }
    editions = [name for name, ids in ids_by_edition.items() if project_id in ids]
    if default_name in editions:
        return default_name
    if len(editions) > 1:
        raise InputError(
            f"The project {default_name} was ingested as {format_list(editions)}. "
            "Name one with --edition."
        )
    if editions:
        return editions[0]
    if not _is_path_id(project_id) and not all(
        map(_is_path_id, ids_by_edition.get(default_name, ()))
    ):
        raise InputError(
            f"The edition {default_name} holds a Paratext project with another Guid or Name. "
            f"Name a new edition with --edition, or give --edition {default_name} to update it."
        )
    return default_name
