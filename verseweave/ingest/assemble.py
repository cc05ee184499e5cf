"""Combine the files of one edition into one sequence of verses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from verseweave.catalog.edits import format_refs
from verseweave.ingest.normalise import MarkerColumns, VerseRows, merge_overlapping_rows
from verseweave.ingest.raw import RawEdition
from verseweave.schemas.refs import CHAPTER, format_chapter, format_ref
from verseweave.schemas.verses import Keys


@dataclass(frozen=True)
class EditionPart:
    """The verses that one file contributes to an edition, as read and as normalised."""

    raw_edition: RawEdition
    rows: VerseRows

    @property
    def unit_keys(self) -> Keys:
        """Each row's unit: its chapter or segment. Files that share a unit must agree on it."""
        return self.rows.keys if self.raw_edition.ids else self.rows.keys // CHAPTER

    def get_unit_texts(self, unit_keys: Keys) -> dict[int, list[str]]:
        """Map each of `unit_keys` that occurs in this part to the texts of its rows."""
        texts_by_unit: dict[int, list[str]] = {}
        row_indices = np.flatnonzero(np.isin(self.unit_keys, unit_keys))
        texts = self.rows.texts.take(row_indices).to_pylist()
        for unit, text in zip(self.unit_keys[row_indices].tolist(), texts, strict=True):
            texts_by_unit.setdefault(unit, []).append(text)
        return texts_by_unit


def find_part_conflicts(parts: Sequence[EditionPart]) -> dict[int, str]:
    """Return an error message by index for each part that contradicts another part or itself."""
    errors_by_part: dict[int, str] = {}
    first_occurrences: dict[int, tuple[int, list[str]]] = {}
    distinct_units = [
        keys[np.diff(keys, prepend=-1) != 0] for keys in (part.unit_keys for part in parts)
    ]
    units, part_counts = np.unique(np.concatenate(distinct_units), return_counts=True)
    shared_units = units[part_counts > 1]
    for index, part in enumerate(parts if len(shared_units) else []):
        for unit, texts in part.get_unit_texts(shared_units).items():
            first_index, first_texts = first_occurrences.setdefault(unit, (index, texts))
            if first_texts != texts and not (
                index in errors_by_part and first_index in errors_by_part
            ):
                if part.raw_edition.ids:
                    unit_label = part.raw_edition.ids[part.raw_edition.keys.index(unit)]
                else:
                    unit_label = format_chapter(unit * CHAPTER)
                message = (
                    f"{parts[first_index].raw_edition.path} and {part.raw_edition.path} both hold "
                    f"{unit_label}, with different text. Correct its reference in one of them, or "
                    "ingest them separately."
                )
                errors_by_part = {first_index: message, index: message} | errors_by_part
    for index, part in enumerate(parts):
        if cause := part.raw_edition.book_contradiction:
            errors_by_part[index] = (
                f"{errors_by_part[index]}\n{cause}" if index in errors_by_part else cause
            )
    return errors_by_part


def join_parts(parts: Sequence[EditionPart]) -> VerseRows:
    """Concatenate `parts`, which must not conflict, keeping one copy of each shared verse."""
    if len(parts) == 1:
        return parts[0].rows
    part_rows = sorted((part.rows for part in parts), key=lambda rows: rows.keys[:1].tolist())
    row_offsets = np.cumsum([0, *map(len, part_rows)]).tolist()
    keys = np.concatenate([rows.keys for rows in part_rows])
    part_markers = [rows.markers for rows in part_rows]
    concatenated_rows = VerseRows(
        keys,
        np.concatenate([rows.last_keys for rows in part_rows]),
        pa.concat_arrays([rows.texts for rows in part_rows]),
        None if part_rows[0].ids is None else pa.concat_arrays([rows.ids for rows in part_rows]),
        MarkerColumns(
            np.concatenate(
                [
                    markers.row_indices + offset
                    for markers, offset in zip(part_markers, row_offsets, strict=False)
                ]
            ),
            np.concatenate([markers.positions for markers in part_markers]),
            np.concatenate([markers.names for markers in part_markers]),
            np.concatenate([markers.texts for markers in part_markers]),
        ),
    )
    return merge_overlapping_rows(concatenated_rows, np.unique(keys, return_index=True)[1])[0]


def renumber_verses(
    native_rows: VerseRows, keys: Keys, last_keys: Keys
) -> tuple[VerseRows, pa.Array]:
    """Return `native_rows` moved to `keys` and `last_keys`, and each row's native reference."""
    renumbered_rows, output_indices = merge_overlapping_rows(
        replace(native_rows, keys=keys, last_keys=last_keys), np.arange(len(native_rows))
    )
    first_native_keys, last_native_keys = (
        np.full(len(renumbered_rows), np.iinfo(np.int64).max),
        np.zeros(len(renumbered_rows), np.int64),
    )
    np.minimum.at(first_native_keys, output_indices, native_rows.keys)
    np.maximum.at(last_native_keys, output_indices, native_rows.last_keys)
    refs = format_refs(first_native_keys)
    if bridge_rows := np.flatnonzero(first_native_keys != last_native_keys).tolist():
        ref_list = refs.to_pylist()
        for row in bridge_rows:
            ref_list[row] = format_ref(int(first_native_keys[row]), int(last_native_keys[row]))
        refs = pa.array(ref_list, pa.string())
    return renumbered_rows, refs
