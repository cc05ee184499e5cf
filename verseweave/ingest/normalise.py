"""Normalise one file's verses: sort them, merge duplicates and drop the empty ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.errors import InputError
from verseweave.ingest.raw import Marker, RawEdition
from verseweave.schemas.verses import MAX_VERSE_CHARACTERS, Keys, Spans
from verseweave.text.normalise import normalise_column
from verseweave.text.placeholders import WORD_CHARACTER

_MAX_LISTED_EMPTY_VERSES = 1000


@dataclass(frozen=True)
class MarkerColumns:
    """A list of `Marker` tuples as parallel arrays."""

    row_indices: Keys
    positions: Keys
    names: np.ndarray
    texts: np.ndarray

    def __len__(self) -> int:
        return len(self.row_indices)

    @staticmethod
    def from_markers(markers: Sequence[Marker]) -> "MarkerColumns":
        row_indices, positions, names, texts = zip(*markers, strict=True) if markers else [()] * 4
        return MarkerColumns(
            np.array(row_indices, np.int64),
            np.array(positions, np.int64),
            np.array(names, object),
            np.array(texts, object),
        )


@dataclass(frozen=True)
class VerseRows(Spans):
    """Verses as parallel arrays. Only segments have `ids`. `markers` indexes these rows."""

    texts: pa.Array
    ids: pa.Array | None
    markers: MarkerColumns


def normalise_verses(raw_edition: RawEdition) -> VerseRows:
    """Return the sorted, normalised verses of `raw_edition`, in the file's own numbering.

    Add a warning to `raw_edition` for each verse that is dropped or joined. Raise `InputError` if
    it has errors, or a verse exceeds `MAX_VERSE_CHARACTERS`.
    """
    raw_edition.raise_errors()
    try:
        texts = normalise_column(raw_edition.texts)
    except UnicodeError as error:
        raise InputError(f"{raw_edition.path}: holds text that is not Unicode: {error}.") from None
    # The byte length is an upper bound on the character count, and is already known.
    long_rows = np.flatnonzero(pc.binary_length(texts).to_numpy() > MAX_VERSE_CHARACTERS).tolist()
    for row in (row for row in long_rows if len(texts[row].as_py()) > MAX_VERSE_CHARACTERS):
        raw_edition.add_error(
            raw_edition.line_numbers[row],
            f"the verse is over the limit of {MAX_VERSE_CHARACTERS:,} characters.",
        )
    raw_edition.raise_errors()
    keys, last_keys = (
        np.array(raw_edition.keys, np.int64),
        np.array(raw_edition.last_keys, np.int64),
    )
    ids = pa.array(raw_edition.ids, pa.string()) if raw_edition.ids else None
    rows = VerseRows(keys, last_keys, texts, ids, MarkerColumns.from_markers(raw_edition.markers))
    row_indices = _find_rows_with_words(raw_edition, texts)
    row_indices = row_indices[np.argsort(keys[row_indices], kind="stable")]
    if (keys[row_indices][1:] <= last_keys[row_indices][:-1]).any():
        row_indices = _drop_duplicate_rows(raw_edition, texts, row_indices)
    return merge_overlapping_rows(rows, row_indices)[0]


def _find_rows_with_words(raw_edition: RawEdition, texts: pa.Array) -> np.ndarray:
    # Test the first character: Arrow takes longer to compile the pattern than to read a book file.
    has_word = pc.utf8_is_alnum(pc.utf8_slice_codeunits(texts, 0, 1)).to_numpy(zero_copy_only=False)
    unchecked_rows = np.flatnonzero(~has_word)
    has_word[unchecked_rows] = [
        bool(WORD_CHARACTER.search(text)) for text in texts.take(unchecked_rows).to_pylist()
    ]
    if empty_rows := np.flatnonzero(~has_word).tolist():
        locations = [
            f"{raw_edition.get_ref(row)} (line {raw_edition.line_numbers[row]})"
            for row in empty_rows[:_MAX_LISTED_EMPTY_VERSES]
        ]
        remainder = f", and {len(empty_rows) - len(locations):,} more" * (
            len(empty_rows) > len(locations)
        )
        raw_edition.warnings.append(
            f"{raw_edition.path}: {len(empty_rows):,} absent, being empty or only punctuation: "
            f"{', '.join(locations)}{remainder}."
        )
    return np.flatnonzero(has_word)


def _drop_duplicate_rows(
    raw_edition: RawEdition, texts: pa.Array, row_indices: np.ndarray
) -> np.ndarray:
    """Return `row_indices` without exact duplicates, and warn of each repeated verse."""
    verse_texts: set[str] = set()
    retained_rows, max_last_key = [], -1
    for row, text in zip(row_indices.tolist(), texts.take(row_indices).to_pylist(), strict=True):
        if raw_edition.keys[row] > max_last_key:
            verse_texts = set()
        elif text in verse_texts or raw_edition.keys[row] not in raw_edition.subdivided_keys:
            outcome = (
                "with the same text, kept once"
                if text in verse_texts
                else "and its texts are joined"
            )
            raw_edition.add_warning(
                raw_edition.line_numbers[row],
                f"{raw_edition.get_ref(row)} occurs again, {outcome}.",
            )
        if text not in verse_texts:
            retained_rows.append(row)
            max_last_key = max(max_last_key, raw_edition.last_keys[row])
        verse_texts.add(text)
    return np.array(retained_rows, np.int64)


def merge_overlapping_rows(
    rows: VerseRows, row_indices: np.ndarray
) -> tuple[VerseRows, np.ndarray]:
    """Sort the rows at `row_indices` by key, and join overlapping ones in the order given.

    Return the new rows, and the index among them of each of `row_indices`.
    """
    if (
        np.array_equal(row_indices, np.arange(len(rows)))
        and (rows.keys[1:] > rows.last_keys[:-1]).all()
    ):
        return rows, row_indices
    spans = Spans.merge_ranges(rows.keys[row_indices], rows.last_keys[row_indices])
    output_indices = np.searchsorted(spans.keys, rows.keys[row_indices], side="right") - 1
    order = row_indices[np.argsort(output_indices, kind="stable")]
    group_offsets = np.searchsorted(np.sort(output_indices), np.arange(len(spans) + 1))
    texts = rows.texts.take(order)
    markers = _reindex_markers(rows, order, texts, group_offsets) if rows.markers else rows.markers
    if len(spans) < len(row_indices):
        texts = pc.binary_join(pa.ListArray.from_arrays(group_offsets.astype(np.int32), texts), " ")
    ids = None if rows.ids is None else rows.ids.take(order[group_offsets[:-1]])
    return VerseRows(spans.keys, spans.last_keys, texts, ids, markers), output_indices


def _reindex_markers(
    rows: VerseRows, order: np.ndarray, texts: pa.Array, group_offsets: np.ndarray
) -> MarkerColumns:
    """Return the markers of `rows` after reordering by `order` and joining at `group_offsets`."""
    output_indices = np.repeat(np.arange(len(group_offsets) - 1), np.diff(group_offsets))
    new_rows, offsets = np.full(len(rows), -1), np.zeros(len(rows), np.int64)
    new_rows[order] = output_indices
    if len(group_offsets) <= len(order):  # some rows are joined
        character_counts = (
            pc.utf8_length(texts).to_numpy() - pc.count_substring(texts, " ").to_numpy()
        )
        preceding_counts = np.cumsum(character_counts) - character_counts
        offsets[order] = preceding_counts - preceding_counts[group_offsets[output_indices]]
    old_markers = rows.markers
    marker_rows, positions = (
        new_rows[old_markers.row_indices],
        old_markers.positions + offsets[old_markers.row_indices],
    )
    marker_order = np.lexsort((positions, marker_rows))[np.count_nonzero(marker_rows < 0) :]
    return MarkerColumns(
        marker_rows[marker_order],
        positions[marker_order],
        old_markers.names[marker_order],
        old_markers.texts[marker_order],
    )
