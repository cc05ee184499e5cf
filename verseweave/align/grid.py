"""The grid of possible links in each verse pair, with a word-pair id for each cell."""

from dataclasses import dataclass

import numpy as np

from verseweave.align.vocabulary import EncodedSide
from verseweave.jit import kernel


@dataclass(frozen=True)
class WordPairs:
    """The distinct (source id, target id) pairs of a sequence of items, sorted by source id."""

    pair_ids: np.ndarray
    """For each item, the index of its pair in `source` and `target`."""
    source: np.ndarray
    target: np.ndarray


@dataclass(frozen=True)
class AlignmentGrid:
    """A verse pair has a row of cells for each source token, and a column for each target token."""

    cell_starts: np.ndarray
    """The offset of each verse pair's first cell, followed by the total number of cells."""
    word_pairs: WordPairs
    """The word pairs. Their items are the cells."""
    stem_pairs: list[WordPairs]
    """The stem pairs, for prefixes and for suffixes. Their items are the word pairs."""

    @classmethod
    def from_sides(
        cls,
        source: EncodedSide,
        target: EncodedSide,
        verse_pair_mask: np.ndarray,
        row_order: np.ndarray | slice = slice(None),
    ) -> "AlignmentGrid":
        """Build the grid. Verse pairs for which `verse_pair_mask` is false get no cells.

        `word_pairs` lists the rows of the source tokens in `row_order`, by default text order.
        """
        row_counts, column_counts = (
            np.diff(source.verse_starts),
            np.diff(target.verse_starts) * verse_pair_mask,
        )
        word_pairs = _build_word_pairs(
            source_ids=source.tokens[row_order],
            target_starts=np.repeat(target.verse_starts[:-1], row_counts)[row_order],
            row_widths=np.repeat(column_counts, row_counts)[row_order],
            target_ids=target.tokens,
        )
        pair_counts = np.bincount(word_pairs.source, minlength=len(source.words))
        pair_starts = np.cumsum(pair_counts) - pair_counts
        stem_pairs = [
            _build_word_pairs(
                source_stems, pair_starts, pair_counts, target_stems[word_pairs.target]
            )
            for source_stems, target_stems in zip(source.stems, target.stems, strict=True)
        ]
        return cls(
            np.concatenate([[0], np.cumsum(row_counts * column_counts)]), word_pairs, stem_pairs
        )


def _build_word_pairs(
    source_ids: np.ndarray,
    target_starts: np.ndarray,
    row_widths: np.ndarray,
    target_ids: np.ndarray,
) -> WordPairs:
    """Index the distinct pairs in a ragged array.

    Row r pairs `source_ids[r]` with the `row_widths[r]` target ids from `target_starts[r]`.
    """
    # Allocate for the worst case: pages that are never written use no physical memory.
    pair_ids, pair_sources, pair_targets = (np.empty(row_widths.sum(), np.int32) for _ in range(3))
    last_pair_by_target = np.full(target_ids.max(initial=0) + 1, -1, np.int32)
    row_order, row_offsets = (
        np.argsort(source_ids, kind="stable"),
        np.cumsum(row_widths) - row_widths,
    )
    pair_count = _assign_pair_ids(
        row_order=row_order,
        source_ids=source_ids,
        target_starts=target_starts,
        row_widths=row_widths,
        row_offsets=row_offsets,
        target_ids=target_ids,
        last_pair_by_target=last_pair_by_target,
        pair_ids=pair_ids,
        pair_sources=pair_sources,
        pair_targets=pair_targets,
    )
    return WordPairs(pair_ids, pair_sources[:pair_count].copy(), pair_targets[:pair_count].copy())


@kernel
def _assign_pair_ids(
    row_order: np.ndarray,
    source_ids: np.ndarray,
    target_starts: np.ndarray,
    row_widths: np.ndarray,
    row_offsets: np.ndarray,
    target_ids: np.ndarray,
    last_pair_by_target: np.ndarray,
    pair_ids: np.ndarray,
    pair_sources: np.ndarray,
    pair_targets: np.ndarray,
) -> int:
    # Rows are visited grouped by source id, so no hash table is needed: a target's last pair
    # belongs to the current source if its id is at least `first_pair_id`.
    pair_count, first_pair_id, source_id = 0, 0, -1
    for row in row_order:
        if source_ids[row] != source_id:
            source_id, first_pair_id = source_ids[row], pair_count
        target_start, row_offset = np.uint64(target_starts[row]), np.uint64(row_offsets[row])
        for column in range(np.uint64(row_widths[row])):
            target_id = target_ids[target_start + column]
            pair_id = last_pair_by_target[np.uint32(target_id)]
            # A branch on `is_new` is unpredictable, so the next free pair is always written.
            is_new = pair_id < first_pair_id
            pair_id += (pair_count - pair_id) * is_new
            pair_sources[np.uint32(pair_count)] = source_id
            pair_targets[np.uint32(pair_count)] = target_id
            last_pair_by_target[np.uint32(target_id)] = pair_ids[row_offset + column] = pair_id
            pair_count += is_new
    return pair_count
