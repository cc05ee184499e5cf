"""Storing a verse that a person has checked in its edition."""

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change, ConflictError, retry_on_conflict
from verseweave.catalog.conflicts import resolve_conflicts
from verseweave.catalog.edits import build_edition_table, put_verses
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.numbering.native import NativeKeyMapper
from verseweave.review.catalog_cache import CatalogCache
from verseweave.review.history import find_decision, read_history
from verseweave.schemas.refs import BOOK, FIRST_SEGMENT, format_ref
from verseweave.schemas.relations import EDITED, MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import MAX_VERSE_CHARACTERS, Spans
from verseweave.text.normalise import normalise_text
from verseweave.text.tokenise import is_word


class VerseConflictError(ConflictError):
    """The verse changed while it was edited. It now has `text`, by `author` if known."""

    def __init__(self, ref: str, text: str, author: str | None) -> None:
        super().__init__(f"{author or 'Someone'} has changed {ref} since. Nothing was stored.")
        self.text, self.author = text, author


def join_human_text(rows: list[dict]) -> str:
    return " ".join(row["text"] for row in rows if row["origin"] != MACHINE)


def build_conflict_error(
    snapshot: Snapshot, edition: str, span: tuple[int, int], ref: str, current_rows: list[dict]
) -> VerseConflictError:
    decision = find_decision(read_history(snapshot, edition, *span), current_rows)
    author = decision["author"] if decision else None
    return VerseConflictError(ref, join_human_text(current_rows), author)


def accept_verse(
    cache: CatalogCache,
    edition: str,
    span: tuple[int, int],
    ref: str,
    text: str,
    expected_text: str | None,
) -> int:
    """Store a verse, and return the version. The verse must still have `expected_text`, if set."""
    text = normalise_text(text)
    is_text = not any("\ud800" <= character <= "\udfff" or character < " " for character in text)
    if not (len(text) <= MAX_VERSE_CHARACTERS and is_text and is_word(text)):
        raise InputError(
            f"A verse needs a word, and at most {MAX_VERSE_CHARACTERS:,} readable characters."
        )
    message = f"Accept {ref} in {edition}"

    def commit_verse(snapshot: Snapshot) -> int:
        rows = cache.read_rows(snapshot.get_entry(Kind.EDITION, edition), *span).to_pylist()
        current_text = join_human_text(rows)
        if expected_text is not None and current_text not in (expected_text, text):
            raise build_conflict_error(snapshot, edition, span, ref, rows)
        with Change(snapshot) as change:
            resolve_conflicts(snapshot, change, edition, Spans(*np.array([span]).T))
            if current_text != text or any(row["origin"] == EDITED for row in rows):
                check_whole_bridges(edition, span, ref, rows)
                new_row = build_verse_row(cache, snapshot, edition, span, ref, text, POST_EDITED)
                put_verses(snapshot, change, edition, new_row, cache.read_file)
            return change.commit(message, refresh=False)

    return retry_on_conflict(cache.get_snapshot(), commit_verse)


def check_whole_bridges(edition: str, span: tuple[int, int], ref: str, rows: list[dict]) -> None:
    """Raise `InputError` if a human verse among `rows` extends beyond `span`."""
    for row in rows:
        if row["origin"] != MACHINE and (row["key"] < span[0] or row["last_key"] > span[1]):
            bridge = format_ref(row["key"], row["last_key"])
            raise InputError(f"{ref} is part of {bridge} in {edition}. Give the whole of that.")


def build_verse_row(
    cache: CatalogCache,
    snapshot: Snapshot,
    edition: str,
    span: tuple[int, int],
    ref: str,
    text: str,
    origin: str,
) -> pa.Table:
    """Return the row of `edition` for `text` at `span`, with the edition's own verse number."""
    entry, is_segment = snapshot.get_entry(Kind.EDITION, edition), span[0] >= FIRST_SEGMENT
    native_ref, old_rows = ref, cache.read_rows(entry, *span).to_pylist()
    if [(row["key"], row["last_key"]) for row in old_rows] == [span]:
        native_ref = old_rows[0]["native_ref"]
    elif not is_segment and (numbering := snapshot.get_edition_attributes(edition).numbering):
        book = span[0] // BOOK
        book_rows = cache.read_rows(entry, book * BOOK, (book + 1) * BOOK - 1)
        native_ref = format_ref(*NativeKeyMapper(numbering, book_rows).to_native(*span))
    return build_edition_table(
        edition,
        snapshot.get_edition_attributes(edition).language,
        Spans(*np.array([span]).T),
        pa.array([text]),
        pa.array([native_ref]),
        origin,
        ids=pa.array([ref]) if is_segment else None,
    )
