"""Which text each segment of an ingested file gets: its own, a person's newer one, or a draft."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from verseweave.errors import InputError
from verseweave.schemas.documents import Document
from verseweave.schemas.relations import HUMAN, MACHINE
from verseweave.text.normalise import normalise_text


class Segment(NamedTuple):
    """A segment's normalised text, which is empty if it is untranslated."""

    key: int
    text: str
    origin: str


class FilledDocument(NamedTuple):
    content: bytes
    segments: list[Segment]
    """The edition's segments in `content`, changed or not."""


@dataclass(frozen=True, kw_only=True)
class SegmentSelector:
    """Selects the text of each segment. A draft never replaces a person's text."""

    candidates: Mapping[int, Segment]
    """By key: the catalog's human or post-edited text, or else the run's draft."""
    earlier_drafts: Collection[tuple[int, str]]
    """The key and text of each draft that the file may hold from an earlier `corpus write`."""
    conflict_keys: Collection[int]
    missing_ids: Mapping[int, str]
    """The id, by key, of each segment of the run that none of the edition's documents has."""

    def build_segment(self, key: int, raw_text: str) -> Segment:
        """Return the file's `raw_text` for `key`, with its origin."""
        text, candidate = normalise_text(raw_text), self.candidates.get(key)
        if candidate and candidate.text == text and candidate.origin != MACHINE:
            return candidate
        return Segment(key, text, MACHINE if (key, text) in self.earlier_drafts else HUMAN)

    def select_segments(self, file_segments: Sequence[Segment]) -> list[Segment]:
        """Return the segment to write in place of each of `file_segments`."""
        # Ingest joins the texts of a repeated id, so the catalog's text replaces none of them.
        text_counts = Counter(segment.key for segment in file_segments if segment.text)
        selected_segments = []
        for segment in file_segments:
            candidate = self.candidates.get(segment.key, segment)
            is_locked = text_counts[segment.key] > 1 or segment.key in self.conflict_keys
            is_human = bool(segment.text) and segment.origin != MACHINE
            is_kept = is_locked or (is_human and candidate.origin == MACHINE)
            selected_segments.append(segment if is_kept else candidate)
        return selected_segments


def encode_document(document: Document, text: str) -> bytes:
    """Encode `text` as `document` was, or raise `InputError` for a character outside that codec."""
    try:
        return text.encode(document.encoding or "utf-8")
    except UnicodeEncodeError as error:
        raise InputError(
            f"{document.name} is in {document.encoding}, which cannot hold the character "
            f"{text[error.start]!r}. Save it as UTF-8, ingest it, and write again."
        ) from None
