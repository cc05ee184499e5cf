"""A shard as arrays of token ids, and its batches. OpenNMT's reader loops over tokens in Python."""

import re
from array import array
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from verseweave.adapters.engine import EngineError
from verseweave.adapters.opennmt.presets import OpenNmtSettings
from verseweave.adapters.opennmt.vocabulary import END_ID, PAD_ID, START_ID

LEADING_TAGS = re.compile(r"(?:(?:__(?!NE\d)|<2)\S+ )*")
_ENCODING_CHUNK_SIZE = 50_000


class Batch(NamedTuple):
    epoch: int
    rows: np.ndarray


class MicroBatch(NamedTuple):
    """`source` and `target` are token ids as [line, position, 1]. All arrays are int64."""

    source: np.ndarray
    target: np.ndarray
    source_lengths: np.ndarray


class EncodedFile:
    """Each line as two segments: its tags and its text. A repeated segment is encoded once."""

    def __init__(self, path: Path, tokeniser: Any) -> None:
        segment_indices: dict[str, int] = {}
        line_segments = array("i")
        with path.open(encoding="utf-8", newline="\n") as lines:
            for line in lines:
                tags_end = match.end() if (match := LEADING_TAGS.match(line)) else 0
                for segment in (line[:tags_end], line[tags_end:].rstrip("\r\n")):
                    line_segments.append(segment_indices.setdefault(segment, len(segment_indices)))
        # Index 0 of the concatenated ids is the padding token.
        segments, id_arrays, lengths = list(segment_indices), [np.array([PAD_ID], np.int32)], [1]
        for start in range(0, len(segments), _ENCODING_CHUNK_SIZE):
            id_lists = tokeniser.encode(segments[start : start + _ENCODING_CHUNK_SIZE])
            id_arrays.append(np.fromiter(chain.from_iterable(id_lists), np.int32))
            lengths += map(len, id_lists)
        self._ids, self._offsets = np.concatenate(id_arrays), np.cumsum(lengths)
        self._segment_lengths = np.array(lengths[1:], np.int32)
        self._line_segments = np.array(line_segments, np.int32).reshape(-1, 2)
        self.lengths = self._segment_lengths[self._line_segments].sum(axis=1)

    def gather_ids(self, rows: np.ndarray) -> np.ndarray:
        """Return the padded token ids of `rows`, as [line, position]."""
        tag_segments, text_segments = self._line_segments[rows, :1], self._line_segments[rows, 1:]
        lengths, tag_lengths = self.lengths[rows, None], self._segment_lengths[tag_segments]
        positions = np.arange(lengths.max())
        indices = positions + np.where(
            positions < tag_lengths,
            self._offsets[tag_segments],
            self._offsets[text_segments] - tag_lengths,
        )
        return self._ids[np.where(positions < lengths, indices, 0)]


class ParallelDataset:
    """The pairs of train.src and train.tgt. Batches include only those within `max_length`."""

    def __init__(self, directory: Path, tokeniser: Any, settings: OpenNmtSettings) -> None:
        self.source = EncodedFile(directory / "train.src", tokeniser)
        self.target, self.settings = EncodedFile(directory / "train.tgt", tokeniser), settings
        source_count, target_count = len(self.source.lengths), len(self.target.lengths)
        if source_count != target_count:
            raise EngineError(
                f"{directory}: {source_count} source lines for {target_count} targets."
            )
        self._widths = np.maximum(self.source.lengths, self.target.lengths + 2)
        self._rows = np.flatnonzero(
            (self.source.lengths > 0) & (self._widths <= settings.max_length)
        )
        summary = f"{len(self._rows):,} of {source_count:,} pairs are within max_length"
        if not len(self._rows) > 0.9 * source_count:
            raise EngineError(f"Only {summary}. Raise it, or vocabulary_size.")
        print(summary, flush=True)

    def compute_max_length_ratio(self) -> float:
        """Return the 99.9th percentile of target length divided by source length."""
        ratios = self.target.lengths[self._rows] / self.source.lengths[self._rows]
        return float(np.quantile(ratios, 0.999))

    def generate_batches(self, random_seed: int) -> Iterator[Batch]:
        """Yield batches of similar lengths in random order, without end."""
        size, counts_tokens = self.settings.batch_size, self.settings.batch_type == "tokens"
        for epoch in count(1):
            rng = np.random.default_rng([random_seed % 2**32, epoch])
            rows = rng.permutation(self._rows)
            rows = rows[np.argsort(-self._widths[rows].astype(np.int16), kind="stable")]
            offsets = [0]
            while (start := offsets[-1]) < len(rows):
                row_count = max(1, size // self._widths[rows[start]]) if counts_tokens else size
                offsets.append(start + row_count)
            for index in rng.permutation(len(offsets) - 1):
                yield Batch(epoch, rows[offsets[index] : offsets[index + 1]])

    def collate_rows(self, rows: np.ndarray, width_multiple: int = 1) -> MicroBatch:
        """Pad the source, and the decoder's part of the target, to a multiple of `width_multiple`.

        Lines are sorted by descending source length, as OpenNMT's LSTM encoder requires.
        """
        rows = rows[np.argsort(-self.source.lengths[rows], kind="stable")]
        source_ids, target_ids = self.source.gather_ids(rows), self.target.gather_ids(rows)
        source = _pad_columns(source_ids, 0, -source_ids.shape[1] % width_multiple)
        target = _pad_columns(target_ids, 1, 1 + -(target_ids.shape[1] + 1) % width_multiple)
        target[:, 0] = START_ID
        target[np.arange(len(rows)), self.target.lengths[rows] + 1] = END_ID
        return MicroBatch(
            source[..., None], target[..., None], self.source.lengths[rows].astype(np.int64)
        )


def _pad_columns(ids: np.ndarray, left_count: int, right_count: int) -> np.ndarray:
    return np.pad(ids.astype(np.int64), ((0, 0), (left_count, right_count)), constant_values=PAD_ID)
