"""The text of planned lines. SQL shuffles only their ids, which takes a fifth of the memory."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.schemas.verses import Spans, Verses
from verseweave.shards.tagged import TaggedLines

SPLITS = ("train", "valid", "test")
_NO_NAMES = "{}\n"


class Row(NamedTuple):
    """One pair of a `LineBlock`."""

    ref: str
    direction: int
    source_line: str
    target_line: str
    name_line: str = _NO_NAMES


class LineBlock(NamedTuple):
    """Consecutive pairs of one split, as columns. Each line ends in a line feed, and has no tag."""

    split: str
    refs: pa.Array
    directions: np.ndarray
    """For each pair, `source index * edition count + target index`."""
    source_lines: pa.Array
    target_lines: pa.Array
    name_lines: pa.Array | None = None

    @classmethod
    def from_rows(cls, split: str, rows: Sequence[Row], *, has_names: bool) -> "LineBlock":
        refs, directions, source_lines, target_lines, name_lines = zip(*rows, strict=True)
        return cls(
            split,
            to_string_array(refs),
            np.array(directions),
            to_string_array(source_lines),
            to_string_array(target_lines),
            to_string_array(name_lines) if has_names else None,
        )

    def iterate_rows(self) -> Iterator[Row]:
        return map(
            Row,
            self.refs.to_pylist(),
            self.directions.tolist(),
            self.source_lines.to_pylist(),
            self.target_lines.to_pylist(),
            repeat(_NO_NAMES) if self.name_lines is None else self.name_lines.to_pylist(),
        )


class _RowRanges(NamedTuple):
    """For one side of each line, the start and the exclusive end of its rows in a `LinePool`."""

    starts: np.ndarray
    ends: np.ndarray


class LinePool:
    """The verses of all the editions in one Arrow column."""

    def __init__(self, edition_verses: Sequence[Verses], tagged_lines: TaggedLines | None) -> None:
        self._edition_count, self._tagged_lines = len(edition_verses), tagged_lines
        offsets = np.cumsum([0, *map(len, edition_verses)])[:-1]
        key_arrays = [keys for verses in edition_verses for keys in (verses.keys, verses.last_keys)]
        self._keys = np.unique(np.concatenate(key_arrays))
        # [edition, key]: the range of rows in which that edition has the key.
        ranges = [
            verses.find_overlap_bounds(Spans(self._keys, self._keys)) for verses in edition_verses
        ]
        self._row_starts, self._row_ends = np.transpose(ranges, (1, 0, 2)) + offsets[:, None]
        # The extra last row is the empty line for a test verse that the target does not have yet.
        self._lines = pa.concat_arrays(
            [
                *(
                    to_string_array([f"{text}\n" for text in verses.texts])
                    for verses in edition_verses
                ),
                to_string_array(["\n"]),
            ]
        )
        self._refs = pa.concat_arrays([to_string_array(verses.refs) for verses in edition_verses])

    def build_blocks(self, plan: pa.RecordBatch) -> list[LineBlock]:
        """Convert rows of `shard_plan`, sorted by split, to a block for each split."""
        split_indices, source_indices, target_indices, keys, last_keys = (
            column.to_numpy() for column in plan.columns
        )
        key_indices = np.searchsorted(self._keys, keys)
        last_key_indices, is_bridge = key_indices.copy(), keys != last_keys
        last_key_indices[is_bridge] = np.searchsorted(self._keys, last_keys[is_bridge])
        directions = source_indices.astype(np.int64) * self._edition_count + target_indices
        source_rows, target_rows = (
            _RowRanges(
                self._row_starts[edition_indices, key_indices],
                self._row_ends[edition_indices, last_key_indices],
            )
            for edition_indices in (source_indices, target_indices)
        )
        columns = [self._fetch_lines(source_rows), self._fetch_lines(target_rows)]
        if self._tagged_lines:
            columns = _tag_names(
                self._tagged_lines,
                columns,
                source_rows=source_rows,
                target_rows=target_rows,
                target_indices=target_indices,
                is_test=split_indices == SPLITS.index("test"),
            )
        columns = [self._refs.take(source_rows.starts), directions, *columns]
        splits, starts, counts = np.unique(split_indices, return_index=True, return_counts=True)
        return [
            LineBlock(SPLITS[split_index], *(column[start : start + count] for column in columns))
            for split_index, start, count in zip(splits, starts, counts, strict=True)
        ]

    def _fetch_lines(self, rows: _RowRanges) -> pa.Array:
        """Return a line for each range: its verses joined by spaces, or an empty line."""
        starts, ends = rows
        lines = self._lines.take(np.where(ends > starts, starts, len(self._lines) - 1))
        if (is_multi_verse := ends - starts > 1).any():
            joined_lines = [
                " ".join(line[:-1] for line in self._lines[start:end].to_pylist()) + "\n"
                for start, end in zip(starts[is_multi_verse], ends[is_multi_verse], strict=True)
            ]
            lines = pc.replace_with_mask(lines, is_multi_verse, to_string_array(joined_lines))
        return lines


def _tag_names(
    tagged_lines: TaggedLines,
    columns: list[pa.Array],
    *,
    source_rows: _RowRanges,
    target_rows: _RowRanges,
    target_indices: np.ndarray,
    is_test: np.ndarray,
) -> list[pa.Array]:
    """Replace the lines whose source has a name, and append the column of `.names`."""
    has_names = tagged_lines.has_names(source_rows.starts, source_rows.ends)
    columns = [*columns, pa.repeat(pa.scalar(_NO_NAMES, pa.large_string()), len(has_names))]
    if not has_names.any():
        return columns
    lines = map(
        tagged_lines.build_line,
        np.transpose(source_rows)[has_names].tolist(),
        np.transpose(target_rows)[has_names].tolist(),
        target_indices[has_names].tolist(),
        is_test[has_names].tolist(),
    )
    return [
        pc.replace_with_mask(column, has_names, to_string_array(texts))
        for column, texts in zip(columns, zip(*lines, strict=True), strict=True)
    ]


def to_string_array(texts: Sequence[str]) -> pa.Array:
    return pa.array(texts, pa.large_string())
