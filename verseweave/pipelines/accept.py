"""`corpus accept`, which marks passages as checked, and `Corpus.accept`, which stores one verse."""

from functools import partial

from verseweave.catalog.change import refresh_client_file, retry_on_conflict
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import format_list
from verseweave.progress import Progress
from verseweave.review import acceptance
from verseweave.review.catalog_cache import CatalogCache
from verseweave.review.passage_acceptance import commit_acceptance
from verseweave.schemas.records import Acceptance
from verseweave.schemas.refs import FIRST_SEGMENT, format_ref


def accept_passages(
    snapshot: Snapshot, progress: Progress, *, edition: str, passages: str
) -> Acceptance:
    """Record that a person has checked `passages`, and report the drafts that are left out."""
    selection = snapshot.parse_passages(edition, passages)
    result = retry_on_conflict(
        snapshot, partial(commit_acceptance, edition=edition, passages=selection)
    )
    if result.unedited:
        progress.note(
            "If a project or file has newer corrections of these verses, sync or ingest it before "
            "the next draft. They then replace the drafts, and count as checked."
        )
    if result.left_out:
        progress.note(
            f"Not accepted: {format_list(result.left_out)}. Each has an unresolved conflict (see "
            "`conflicts` in SQL), or is a bridge that extends beyond --passages."
        )
    return result


def accept_reference(
    snapshot: Snapshot, *, edition: str, ref: str, text: str, expected_text: str | None
) -> int:
    """Store `text` at `ref`, a verse reference or a segment id, and return the catalog version."""
    span = snapshot.parse_reference(edition, ref)
    canonical_ref = format_ref(*span) if span[0] < FIRST_SEGMENT else ref
    version = acceptance.accept_verse(
        CatalogCache(snapshot.root), edition, span, canonical_ref, text, expected_text
    )
    refresh_client_file(snapshot.root)
    return version
