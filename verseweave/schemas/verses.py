"""Verses in memory: selection, and pairing of editions whose bridges differ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from verseweave.schemas.passages import Passages
from verseweave.schemas.refs import CHAPTER, compute_stable_hash

MAX_VERSE_CHARACTERS = 100_000

Keys = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Spans:
    """Inclusive ranges of keys, in order and without overlap. Most hold a single verse."""

    keys: Keys
    last_keys: Keys

    def __len__(self) -> int:
        return len(self.keys)

    @staticmethod
    def merge_ranges(keys: Keys, last_keys: Keys) -> "Spans":
        """Sort the ranges, and join those that overlap."""
        order = np.argsort(keys, kind="stable")
        keys, max_last_keys = keys[order], np.maximum.accumulate(last_keys[order])
        is_start = np.ones(len(keys), bool)
        is_start[1:] = keys[1:] > max_last_keys[:-1]
        return Spans(keys[is_start], max_last_keys[np.roll(is_start, -1)])

    @staticmethod
    def union(parts: Iterable["Spans"]) -> "Spans":
        """Return the smallest spans that split no bridge of any part."""
        parts = [NO_SPANS, *parts]
        return Spans.merge_ranges(
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.last_keys for part in parts]),
        )

    @staticmethod
    def union_finest(parts: Iterable["Spans"]) -> "Spans":
        """Return every verse of `parts`, keeping a bridge only if its verses do not all occur
        singly.
        """
        parts = [NO_SPANS, *parts]
        single_spans = NO_SPANS
        for part in parts:  # incrementally, since few editions add a verse
            single_keys = part.keys[part.keys == part.last_keys]
            nearest_keys = np.append(single_spans.keys, -1)[
                np.searchsorted(single_spans.keys, single_keys)
            ]
            if len(new_keys := single_keys[single_keys != nearest_keys]):
                keys = np.union1d(single_spans.keys, new_keys)
                single_spans = Spans(keys, keys)
        bridges = [part.filter_rows(part.keys != part.last_keys) for part in parts]
        return Spans.union(
            [
                single_spans,
                *(part.filter_rows(~part.mask_contained(single_spans)) for part in bridges if part),
            ]
        )

    def filter_rows(self, mask: Mask) -> "Spans":
        """Return the spans at which `mask` is true."""
        return Spans(self.keys[mask], self.last_keys[mask])

    def compute_signature(self, *settings: object) -> str:
        """Return a 12-digit hash of these spans and the `repr` of `settings`."""
        return format(
            compute_stable_hash(repr([self.keys.tolist(), self.last_keys.tolist(), settings]), 48),
            "012x",
        )

    def mask_overlapping(self, other: "Spans") -> Mask:
        """Mask the spans that share at least one verse with `other`."""
        starts, stops = other.find_overlap_bounds(self)
        return stops > starts

    def mask_contained(self, other: "Spans") -> Mask:
        """Mask the spans of which `other` has every verse."""
        if not len(other):
            return np.zeros(len(self), bool)
        starts, stops = other.find_overlap_bounds(self)
        first_rows, last_rows = np.minimum(starts, len(other) - 1), np.maximum(stops - 1, 0)
        return (
            (stops > starts)
            & (other.keys[first_rows] <= self.keys)
            & (other.last_keys[last_rows] >= self.last_keys)
            & other._mask_contiguous(first_rows, last_rows)
        )

    def find_overlap_bounds(self, spans: "Spans") -> tuple[Keys, Keys]:
        """For each of `spans`, return the start and stop index of the rows that it overlaps."""
        return (
            np.searchsorted(self.last_keys, spans.keys),
            np.searchsorted(self.keys, spans.last_keys, side="right"),
        )

    def _mask_contiguous(self, first_rows: Keys, last_rows: Keys) -> Mask:
        """Mask the inclusive row ranges, `first_rows` to `last_rows`, that skip no verse."""
        keys, previous_keys = self.keys[1:], self.last_keys[:-1]
        is_consecutive = (keys == previous_keys + 1) | (
            (keys // CHAPTER == previous_keys // CHAPTER + 1) & (keys % CHAPTER <= 1)
        )
        gap_counts = np.concatenate([[0], np.cumsum(~is_consecutive)])
        return gap_counts[first_rows] == gap_counts[last_rows]

    def mask_passages(
        self, passages: Passages, *, seed: "Spans | None" = None, random_seed: int = 0
    ) -> Mask:
        """Mask the spans that overlap `passages`. `rest` and `random:N` exclude `seed`."""
        is_selected = self.mask_overlapping(get_explicit_spans(passages))
        is_outside_seed = ~self.mask_overlapping(seed or NO_SPANS)
        if passages.includes_rest:
            is_selected |= is_outside_seed
        if passages.random_count:
            rows = np.flatnonzero(is_outside_seed & ~is_selected)
            hashes = [
                compute_stable_hash(f"{random_seed} {key}") for key in self.keys[rows].tolist()
            ]
            is_selected[rows[np.argsort(hashes)[: passages.random_count]]] = True
        return is_selected


NO_SPANS = Spans(np.empty(0, np.int64), np.empty(0, np.int64))


def get_explicit_spans(passages: Passages) -> Spans:
    """Return the ranges that `passages` list explicitly, without `rest` and `random:N`."""
    keys, last_keys = np.array(passages.ranges, np.int64).reshape(-1, 2).T
    return Spans.merge_ranges(keys, last_keys)


@dataclass(frozen=True)
class Verses(Spans):
    """One edition's verses. A bridge is one row, whose `ref` names its first verse."""

    refs: Sequence[str]
    texts: Sequence[str]

    def filter_rows(self, mask: Mask) -> "Verses":
        rows = np.flatnonzero(mask).tolist()
        refs, texts = [self.refs[row] for row in rows], [self.texts[row] for row in rows]
        return Verses(self.keys[mask], self.last_keys[mask], refs, texts)

    def subsample_rows(self, max_count: int) -> "Verses":
        """Return at most `max_count` verses, evenly spaced."""
        return self.filter_rows(np.arange(len(self)) % (len(self) // max_count + 1) == 0)

    def get_texts(self, spans: Spans) -> list[str]:
        """Return the text of each span, or "" where these verses do not cover it exactly.

        Verses are joined to fill a span. A missing verse, or a bridge that extends past the span,
        would pair texts that are not parallel.
        """
        if not len(self):
            return [""] * len(spans)
        if np.array_equal(self.keys, spans.keys) and np.array_equal(
            self.last_keys, spans.last_keys
        ):
            return list(self.texts)
        starts, stops = self.find_overlap_bounds(spans)
        has_same_bounds = (self.keys[np.minimum(starts, len(self) - 1)] == spans.keys) & (
            self.last_keys[stops - 1] == spans.last_keys
        )
        is_single_row = has_same_bounds & (stops - starts == 1)
        padded_texts = [*self.texts, ""]
        texts = [padded_texts[row] for row in np.where(is_single_row, starts, -1).tolist()]
        if (is_joined := has_same_bounds & (stops - starts > 1)).any():
            for index in np.flatnonzero(is_joined & spans.mask_contained(self)).tolist():
                texts[index] = " ".join(self.texts[starts[index] : stops[index]])
        return texts

    def get_refs(self, spans: Spans) -> list[str]:
        """Return the reference of the first verse that each span overlaps."""
        return [self.refs[row] for row in self.find_overlap_bounds(spans)[0].tolist()]


def pair_verses(first_verses: Verses, second_verses: Verses) -> tuple[Verses, Verses]:
    """Return the text that both editions have, each side merged to the other's bridges."""
    spans = Spans.union([first_verses, second_verses])
    first_texts, second_texts = first_verses.get_texts(spans), second_verses.get_texts(spans)
    has_both = np.array(
        [
            bool(first_text and second_text)
            for first_text, second_text in zip(first_texts, second_texts, strict=True)
        ],
        bool,
    )
    shared_spans, rows = spans.filter_rows(has_both), np.flatnonzero(has_both).tolist()
    refs = first_verses.get_refs(shared_spans)
    return (
        Verses(shared_spans.keys, shared_spans.last_keys, refs, [first_texts[row] for row in rows]),
        Verses(
            shared_spans.keys, shared_spans.last_keys, refs, [second_texts[row] for row in rows]
        ),
    )
