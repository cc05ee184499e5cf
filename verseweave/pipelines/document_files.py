"""`corpus write` for a text that was read from PO, CSV or TMX: fill the file that was ingested."""

from collections.abc import Sequence
from dataclasses import dataclass

from verseweave.catalog.conflicts import read_conflicts
from verseweave.catalog.documents import read_documents, read_written_drafts
from verseweave.catalog.snapshot import Snapshot
from verseweave.progress import Progress
from verseweave.schemas.relations import MACHINE, Kind
from verseweave.writers.delimited import fill_csv, list_unmarked_drafts
from verseweave.writers.po import fill_po
from verseweave.writers.segments import Segment, SegmentSelector
from verseweave.writers.tmx import fill_tmx
from verseweave.writers.verses import Verse

DOCUMENT_FILLERS = {"po": fill_po, "csv": fill_csv, "tmx": fill_tmx}


@dataclass(frozen=True, kw_only=True)
class DocumentFile:
    content: bytes
    verses: list[Verse]
    """All of the edition's text in `content`, which is the base of the merge on its ingest."""
    written_verses: list[Verse]
    """Those of the run's verses that `content` has."""
    unmarked_draft_ids: list[str] | None
    """The ids of the drafts in `content`, or None if its format marks them."""


def fill_document(
    snapshot: Snapshot,
    progress: Progress,
    *,
    edition: str,
    format: str,
    file_name: str,
    verses: Sequence[Verse],
) -> DocumentFile | None:
    """Put `verses` into the file of `format` that `edition` was read from, if there is one.

    Of several files, the one called `file_name` is used, or else the one with most of `verses`.
    """
    documents = [pair for pair in read_documents(snapshot, edition) if pair[0].format == format]
    if not documents:
        return None
    verses_by_key = {verse.key: verse for verse in verses}
    document, layout = max(
        reversed(documents),
        key=lambda pair: (
            pair[0].name == file_name,
            sum(key in verses_by_key for key in pair[0].keys),
            len(pair[0].keys),
        ),
    )
    if len(documents) > 1:
        names = ", ".join(pair[0].name for pair in documents)
        progress.note(
            f"{edition} was read from {names}. This is {document.name}. "
            "To write another, give --out that file name."
        )
    document_keys = {key for pair in documents for key in pair[0].keys}
    selector = _build_selector(snapshot, edition, verses, document_keys)
    content, segments = DOCUMENT_FILLERS[format](document, layout, selector)
    segments_by_key = {segment.key: segment for segment in segments if segment.text}
    return DocumentFile(
        content=content,
        verses=[
            Verse(key, key, (key, key), "", text, origin, None)
            for key, text, origin in segments_by_key.values()
        ],
        written_verses=[
            verse
            for verse in verses
            if verse.key in segments_by_key and segments_by_key[verse.key].text == verse.text
        ],
        unmarked_draft_ids=list_unmarked_drafts(content, document, layout, segments)
        if format == "csv"
        else None,
    )


def _build_selector(
    snapshot: Snapshot, edition: str, verses: Sequence[Verse], document_keys: set[int]
) -> SegmentSelector:
    rows = snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition)).to_pylist()
    stored_segments = [Segment(row["key"], row["text"], row["origin"]) for row in rows]
    candidates = {verse.key: Segment(verse.key, verse.text, verse.origin) for verse in verses}
    # A verse that --seed held out as a test is still a person's translation.
    candidates |= {segment.key: segment for segment in stored_segments if segment.origin != MACHINE}
    return SegmentSelector(
        candidates=candidates,
        earlier_drafts=read_written_drafts(snapshot, edition)
        | {(segment.key, segment.text) for segment in stored_segments if segment.origin == MACHINE},
        conflict_keys=set(read_conflicts(snapshot, edition)["key"].to_pylist()),
        missing_ids={verse.key: verse.id for verse in verses if verse.key not in document_keys},
    )
