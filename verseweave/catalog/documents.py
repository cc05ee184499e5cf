"""Read the PO, CSV and TMX files that an edition was ingested from, and the drafts put in them."""

from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.documents import Document, DocumentLayout
from verseweave.schemas.relations import Kind


def read_documents(snapshot: Snapshot, edition: str) -> list[tuple[Document, DocumentLayout]]:
    """Return the documents of `edition`, oldest first."""
    if not (entry := snapshot.entries[Kind.DOCUMENTS].get(edition)):
        return []
    rows = snapshot.read_table(entry).to_pylist()
    return [
        (
            Document(
                name=description["name"],
                format=description["format"],
                encoding=description["encoding"],
                content=row["content"],
                keys=row["keys"],
            ),
            DocumentLayout(**description["layout"]),
        )
        for description, row in zip(entry.attributes["documents"], rows, strict=True)
    ]


def read_written_drafts(snapshot: Snapshot, edition: str) -> set[tuple[int, str]]:
    """Return the key and text of each draft of `edition` that `corpus write` has written."""
    if not (entry := snapshot.entries[Kind.WRITTEN].get(edition)):
        return set()
    table = snapshot.read_table(entry, ["key", "text"])
    return set(zip(table["key"].to_pylist(), table["text"].to_pylist(), strict=True))
