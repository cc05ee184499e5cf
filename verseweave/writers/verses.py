"""The verses to write: a run's drafts and the human verses that override them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from verseweave.catalog.export_log import mask_human_overrides
from verseweave.catalog.files import extract_spans
from verseweave.catalog.runs import get_combined_entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.refs import CHAPTER, FIRST_SEGMENT, format_ref, get_document_ids
from verseweave.schemas.relations import EDITED, MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import Spans
from verseweave.text.normalise import normalise_text

Break = tuple[int, str]
"""An offset in a verse's text, and the paragraph or poetry marker at that offset."""


@dataclass(frozen=True)
class Verse:
    """`key` and `last_key` are in the target's numbering, and `english_span` in the catalog's."""

    key: int
    last_key: int
    english_span: tuple[int, int]
    id: str
    text: str
    origin: str
    confidence: float | None
    breaks: Sequence[Break] = ()

    @property
    def ref(self) -> str:
        return self.id if self.key >= FIRST_SEGMENT else format_ref(self.key, self.last_key)

    @property
    def label(self) -> str:
        """The verse number or range that follows `\\v` in USFM."""
        return "-".join(str(key % CHAPTER) for key in dict.fromkeys([self.key, self.last_key]))

    def merge_with(self, other: "Verse") -> "Verse":
        """Append `other`. The result's origin is `machine` if either part's is."""
        english_keys, text_offset = self.english_span + other.english_span, len(self.text) + 1
        return replace(
            self,
            last_key=max(self.last_key, other.last_key),
            english_span=(min(english_keys), max(english_keys)),
            text=f"{self.text} {other.text}",
            origin=MACHINE if other.origin == MACHINE else self.origin,
            breaks=[
                *self.breaks,
                *((text_offset + offset, marker) for offset, marker in other.breaks),
            ],
        )


def collect_verses(
    snapshot: Snapshot, run: str, include_whole_books: bool
) -> tuple[list[Verse], list[str]]:
    """Return the run's drafts, each replaced by the target's human verse if that overrides it.

    `include_whole_books` adds the other verses of those books. The second result has the refs
    left without text because a human verse covers only part of a drafted bridge.
    """
    drafts = snapshot.read_table(get_combined_entry(snapshot, run))
    attributes = snapshot.get_run_attributes(run)
    target_rows = snapshot.read_table(snapshot.get_entry(Kind.EDITION, attributes.target))
    is_edited, books = (
        np.isin(np.array(target_rows["origin"]), [EDITED, POST_EDITED]),
        get_document_ids(target_rows["key"].to_numpy()),
    )
    is_in_scope = np.isin(books, get_document_ids(drafts["key"].to_numpy()))
    if attributes.shared_settings.redrafts:  # it has no draft in a book that was accepted whole
        is_in_scope |= np.isin(books, books[is_edited])
    overrides_draft = is_edited | (
        mask_human_overrides(snapshot, run, target_rows)
        & extract_spans(target_rows).mask_overlapping(extract_spans(drafts))
    )
    target_rows, human_rows = (
        target_rows.filter(is_in_scope),
        target_rows.filter(is_in_scope & overrides_draft),
    )
    is_replaced = extract_spans(drafts).mask_overlapping(extract_spans(human_rows))
    replaced_spans, drafts = (
        extract_spans(drafts).filter_rows(is_replaced),
        drafts.filter(~is_replaced),
    )
    if include_whole_books:
        human_rows = target_rows.filter(
            ~extract_spans(target_rows).mask_overlapping(extract_spans(drafts))
        )
    verses = convert_rows([*drafts.to_pylist(), *human_rows.to_pylist()])
    return verses, _list_uncovered_refs(replaced_spans, extract_spans(human_rows))


def convert_rows(rows: Sequence[dict]) -> list[Verse]:
    """Return the rows of hypotheses or of an edition that have text, sorted by English key."""
    verses = [
        Verse(
            *(row["key"], row["last_key"], (row["key"], row["last_key"]), row["ref"]),
            *(normalise_text(row["text"]), row.get("origin", MACHINE), row.get("confidence")),
        )
        for row in rows
    ]
    return sorted((verse for verse in verses if verse.text), key=lambda verse: verse.key)


def _list_uncovered_refs(bridges: Spans, covered_spans: Spans) -> list[str]:
    ranges = zip(bridges.keys.tolist(), bridges.last_keys.tolist(), strict=True)
    all_keys = [
        key
        for first_key, last_key in ranges
        if first_key // CHAPTER == last_key // CHAPTER
        for key in range(first_key, last_key + 1)
    ]
    keys = np.array(all_keys, np.int64)
    return list(map(format_ref, keys[~Spans(keys, keys).mask_overlapping(covered_spans)].tolist()))


def renumber_verses(
    verses: Sequence[Verse], map_keys: Callable[[int, int], tuple[int, int]]
) -> list[Verse]:
    """Apply `map_keys` to each verse's span, and merge the verses that then overlap."""
    numbered_verses = [(map_keys(*verse.english_span), verse) for verse in verses]
    output_verses: list[Verse] = []
    for (key, last_key), verse in sorted(numbered_verses, key=lambda item: item[0][0]):
        renumbered_verse = replace(verse, key=key, last_key=last_key)
        is_shared = output_verses and key <= output_verses[-1].last_key
        output_verses.append(
            output_verses.pop().merge_with(renumbered_verse) if is_shared else renumbered_verse
        )
    return output_verses
