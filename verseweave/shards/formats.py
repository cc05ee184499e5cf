"""The file formats of a shard: line-aligned text, JSON Lines and Parquet."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.schemas.records import Edition
from verseweave.shards.lines import LineBlock, to_string_array

BlockWriter = Callable[[Sequence[pa.Array]], None]
"""Appends the result of `encode_block` to the files of one split."""

_TEXT_COLUMNS = ("source_text", "target_text", "tagged_source_text")
_DIRECTION_COLUMNS = ("source_edition", "target_edition", "source_language", "target_language")


@dataclass(frozen=True, kw_only=True)
class ShardFormat(ABC):
    """Encodes blocks of lines, which is thread-safe, and writes them."""

    editions: Sequence[Edition]
    direction_tags: Sequence[str]
    """The tag prefix of each direction, at `source index * len(editions) + target index`."""
    has_names: bool

    SUFFIXES: ClassVar[tuple[str, ...]]
    """The extension of every file that a split can have."""

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The extension of every file that a split of this shard has."""
        return self.SUFFIXES

    @abstractmethod
    def encode_block(self, block: LineBlock) -> list[pa.Array]:
        """Return the arrays that the writer of `open_writer` takes."""

    def open_writer(self, paths: Sequence[Path]) -> AbstractContextManager[BlockWriter]:
        """Open `paths`, one for each of `suffixes`."""
        return _open_byte_writer(paths)

    @cached_property
    def _tags(self) -> pa.Array:
        return to_string_array(self.direction_tags)


class TextFormat(ShardFormat):
    """A file for each field, with one line for each pair."""

    SUFFIXES = ("src", "tgt", "refs", "names")

    @property
    def suffixes(self) -> tuple[str, ...]:
        return self.SUFFIXES if self.has_names else self.SUFFIXES[:-1]

    def encode_block(self, block: LineBlock) -> list[pa.Array]:
        return [
            _concatenate_strings(self._tags.take(block.directions), block.source_lines),
            block.target_lines,
            _concatenate_strings(block.refs, self._ref_suffixes.take(block.directions)),
            *([block.name_lines] if self.has_names else []),
        ]

    @cached_property
    def _ref_suffixes(self) -> pa.Array:
        return to_string_array(
            [
                f"\t{source.edition}\t{target.edition}\n"
                for source, target in product(self.editions, repeat=2)
            ]
        )


class TableFormat(ShardFormat):
    """One file for each split, with a row of strings for each pair."""

    @property
    def column_names(self) -> list[str]:
        return ["ref", *_DIRECTION_COLUMNS, *_TEXT_COLUMNS, *(["names"] if self.has_names else [])]

    def _build_columns(
        self, block: LineBlock, escape: Callable[[pa.Array], pa.Array] = lambda column: column
    ) -> list[pa.Array]:
        """Return the values of `column_names`, with `escape` applied."""
        source_texts, target_texts, *name_dictionaries = (
            escape(pc.ascii_rtrim(lines, "\n"))
            for lines in (block.source_lines, block.target_lines, block.name_lines)
            if lines is not None
        )
        return [
            escape(block.refs),
            *(escape(values.take(block.directions)) for values in self._direction_values),
            source_texts,
            target_texts,
            _concatenate_strings(escape(self._tags.take(block.directions)), source_texts),
            *name_dictionaries,
        ]

    @cached_property
    def _direction_values(self) -> list[pa.Array]:
        """For each of `_DIRECTION_COLUMNS`, its value in every direction."""
        rows = [
            (source.edition, target.edition, source.language, target.language)
            for source, target in product(self.editions, repeat=2)
        ]
        return [to_string_array(values) for values in zip(*rows, strict=True)]


class JsonLinesFormat(TableFormat):
    SUFFIXES = ("jsonl",)

    def encode_block(self, block: LineBlock) -> list[pa.Array]:
        parts: list[pa.Array | str] = []
        columns = self._build_columns(block, _escape_json_strings)
        for name, column in zip(self.column_names, columns, strict=True):
            parts += [f'", "{name}": "' if parts else f'{{"{name}": "', column]
        return [_concatenate_strings(*parts, '"}\n')]


class ParquetFormat(TableFormat):
    SUFFIXES = ("parquet",)

    def encode_block(self, block: LineBlock) -> list[pa.Array]:
        return [column.cast(pa.string()) for column in self._build_columns(block)]

    @contextmanager
    def open_writer(self, paths: Sequence[Path]) -> Iterator[BlockWriter]:
        import pyarrow.parquet as pq

        schema = pa.schema([(name, pa.string()) for name in self.column_names])
        key_columns = ["ref", *_DIRECTION_COLUMNS]
        with (
            paths[0].open("wb") as file,
            pq.ParquetWriter(
                file,
                schema,
                compression="zstd",
                use_dictionary=key_columns,
                write_statistics=key_columns,
            ) as writer,
        ):
            yield lambda columns: writer.write_batch(pa.record_batch(columns, schema=schema))


FORMATS: dict[str, type[ShardFormat]] = {
    "text": TextFormat,
    "jsonl": JsonLinesFormat,
    "parquet": ParquetFormat,
}


@contextmanager
def _open_byte_writer(paths: Sequence[Path]) -> Iterator[BlockWriter]:
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in paths]

        def write_columns(columns: Sequence[pa.Array]) -> None:
            for file, column in zip(files, columns, strict=True):
                file.write(_get_data_buffer(column))

        yield write_columns


def _escape_json_strings(column: pa.Array) -> pa.Array:
    """Return each string as JSON, without the enclosing quotation marks."""
    escaped_column = pc.replace_substring(pc.replace_substring(column, "\\", "\\\\"), '"', '\\"')
    # Control characters are rare, so they are found in the bytes, which is faster than a regex.
    if (np.frombuffer(_get_data_buffer(column), np.uint8) < ord(" ")).any():
        has_control = pc.match_substring_regex(column, r"[\x00-\x1f]")
        texts = column.filter(has_control).to_pylist()
        escaped_texts = [json.dumps(text, ensure_ascii=False)[1:-1] for text in texts]
        return pc.replace_with_mask(escaped_column, has_control, to_string_array(escaped_texts))
    return escaped_column


def _concatenate_strings(*parts: pa.Array | str) -> pa.Array:
    """Concatenate `parts` row by row. A `str` is repeated in every row."""
    return pc.binary_join_element_wise(
        *(
            pa.scalar(part, pa.large_string()) if isinstance(part, str) else part
            for part in (*parts, "")
        )
    )


def _get_data_buffer(column: pa.Array) -> pa.Buffer:
    """Return the strings of `column` as one buffer, without a copy: Arrow stores them so."""
    _, offsets, content = column.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[column.offset, column.offset + len(column)]]
    return content[start:end]
