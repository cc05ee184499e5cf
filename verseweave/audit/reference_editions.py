"""The editions that a text is compared with: their majority verse list and mean verse lengths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.schemas.refs import BOOK, CHAPTER, FIRST_SEGMENT, get_document_ids
from verseweave.schemas.verses import NO_SPANS, Keys, Mask, Spans
from verseweave.text.scripts import detect_script, is_unspaced

TypicalLengthLookup = Callable[[Keys], np.ndarray]
"""Returns the typical length of each key's verse, on any scale, or NaN if it does not exist."""

_MAX_CHAPTER_COUNT, _MAX_VERSE_NUMBER = 150, 176
_TYPICAL_LENGTH_WEIGHT = 3
_MAX_LOG_DEVIATION = 0.4
_SAMPLE_VERSE_COUNT = 50
_BIGRAM_SCRIPTS = ("Hani", "Jpan", "Yiii")


class HashedWords(NamedTuple):
    """The hashed words of verse `row` are `slots[starts[row] : starts[row + 1]]`."""

    starts: np.ndarray
    slots: np.ndarray


@dataclass(frozen=True, eq=False)
class EditionText:
    """An edition's verses, or some of them."""

    edition: str
    spans: Spans
    texts: pa.StringArray
    masked_spans: Spans = NO_SPANS
    """Verses that the edition has but whose text must not be read. They are not gaps."""

    @cached_property
    def lengths(self) -> np.ndarray:
        return pc.binary_length(self.texts).to_numpy().astype(np.float32)

    @cached_property
    def has_letters(self) -> Mask:
        return pc.match_substring_regex(self.texts, r"\pL").to_numpy(zero_copy_only=False)

    @cached_property
    def is_comparable(self) -> Mask:
        """Whether a row is a single verse with letters. Psalm titles vary too much to compare."""
        keys = self.spans.keys
        is_title = (keys % CHAPTER == 0) & (keys < FIRST_SEGMENT)
        return self.has_letters & (keys == self.spans.last_keys) & ~is_title

    def hash_verse_words(self) -> HashedWords:
        from verseweave.audit.kernels import hash_words

        sample = self.texts[:: max(1, len(self.texts) // _SAMPLE_VERSE_COUNT)].to_pylist()
        ngram_length = (
            0 if not is_unspaced(sample) else 2 if detect_script(sample) in _BIGRAM_SCRIPTS else 4
        )
        _, offsets, content = self.texts.buffers()
        row_offsets = np.frombuffer(offsets, np.int32)[self.texts.offset :][: len(self.texts) + 1]
        return HashedWords._make(
            hash_words(np.frombuffer(content, np.uint8), row_offsets, ngram_length)
        )


class ReferenceEditions:
    """The consensus of some editions. `keys` lists the verses that most of them number."""

    def __init__(
        self, editions: Sequence[EditionText], typical_lengths: TypicalLengthLookup | None
    ) -> None:
        self.editions = list(editions)
        keys_by_edition = [edition.spans.keys[edition.is_comparable] for edition in editions]
        typical_keys = _list_typical_keys(keys_by_edition, typical_lengths)
        self.keys = _select_majority_keys(
            [*keys_by_edition, *[typical_keys] * _TYPICAL_LENGTH_WEIGHT]
        )
        self.parts = get_document_ids(self.keys)
        log_lengths = np.full((len(editions) + 1, len(self.keys)), np.nan, np.float32)
        for edition_log_lengths, edition in zip(log_lengths, editions, strict=False):
            rows = self.find_rows(edition)
            edition_log_lengths[rows >= 0] = np.log(edition.lengths[rows[rows >= 0]])
        if typical_lengths and len(typical_keys):
            log_lengths[-1] = np.log(typical_lengths(self.keys))
        self._log_lengths, self._is_present = (
            _normalise_log_lengths(log_lengths),
            ~np.isnan(log_lengths),
        )
        self._log_lengths[-1] *= _TYPICAL_LENGTH_WEIGHT
        self._log_length_sums = self._log_lengths.sum(axis=0)
        self._edition_counts = (
            self._is_present[:-1].sum(axis=0) + _TYPICAL_LENGTH_WEIGHT * self._is_present[-1]
        )

    def find_rows(self, text: EditionText) -> np.ndarray:
        """Return the comparable row of `text` for each of `keys`, or -1."""
        if not len(text.spans):
            return np.full(len(self.keys), -1)
        rows = np.searchsorted(text.spans.keys, self.keys).clip(max=len(text.spans) - 1)
        return np.where((text.spans.keys[rows] == self.keys) & text.is_comparable[rows], rows, -1)

    def compute_expected_log_lengths(self, text: EditionText) -> np.ndarray:
        """Return each verse's mean log length in the editions other than `text`, or NaN."""
        total, count = self._log_length_sums, self._edition_counts
        if text in self.editions:
            edition_index = self.editions.index(text)
            total, count = (
                total - self._log_lengths[edition_index],
                count - self._is_present[edition_index],
            )
        return np.where(count > 0, total / np.maximum(count, 1), np.nan).astype(np.float32)

    def select_pivots(self, text: EditionText, count: int) -> list[EditionText]:
        """Return `count` other editions, by verses shared with `text` and closeness to the mean."""
        scores = self._similarities @ (self.find_rows(text) >= 0).astype(np.float32)
        ranked_editions = (
            self.editions[index]
            for index in np.argsort(-scores, kind="stable")
            if scores[index] > 0
        )
        return [edition for edition in ranked_editions if edition is not text][:count]

    @cached_property
    def _similarities(self) -> np.ndarray:
        distance = np.abs(
            self._log_lengths[:-1] - self._log_length_sums / np.maximum(self._edition_counts, 1)
        )
        return self._is_present[:-1] * (1 - distance).clip(0.1).astype(np.float32)


def compute_chapter_ids(keys: Keys) -> Keys:
    """Return an id for each key's chapter or, outside Scripture, for the stem of its id."""
    return np.where(keys < FIRST_SEGMENT, keys // CHAPTER, get_document_ids(keys))


def _list_typical_keys(
    keys_by_edition: Sequence[Keys], typical_lengths: TypicalLengthLookup | None
) -> Keys:
    """List the verses that have a typical length, in the books that any edition has."""
    if typical_lengths is None:
        return np.empty(0, np.int64)
    books = np.unique(np.concatenate([_count_unique(keys // BOOK)[0] for keys in keys_by_edition]))
    first_verse_keys = (
        books[:, None] * BOOK + np.arange(_MAX_CHAPTER_COUNT + 1) * CHAPTER + 1
    ).ravel()
    keys = (
        first_verse_keys[typical_lengths(first_verse_keys) > 0, None] + np.arange(_MAX_VERSE_NUMBER)
    ).ravel()
    return keys[typical_lengths(keys) > 0]


def _count_unique(sorted_keys: Keys) -> tuple[Keys, Keys]:
    starts = np.flatnonzero(np.diff(sorted_keys, prepend=-1))
    return sorted_keys[starts], np.diff(starts, append=len(sorted_keys))


def _select_majority_keys(keys_by_edition: Sequence[Keys]) -> Keys:
    """Return the keys whose edition count is at least half the maximum in their book."""
    keys, counts = _count_unique(np.sort(np.concatenate(keys_by_edition)))
    if not len(keys):
        return keys
    sizes = _count_unique(get_document_ids(keys))[1]
    max_counts = np.maximum.reduceat(counts, np.cumsum(sizes) - sizes)
    # Collections other than Scripture need not be fully parallel, so keep every segment.
    return keys[(2 * counts >= np.repeat(max_counts, sizes)) | (keys >= FIRST_SEGMENT)]


def _normalise_log_lengths(log_lengths: np.ndarray) -> np.ndarray:
    """Remove each edition's mean offset from [edition, key], and clip outliers. NaN becomes 0."""
    is_present = ~np.isnan(log_lengths)
    log_lengths, mean_log_lengths = (
        np.nan_to_num(log_lengths),
        np.zeros(log_lengths.shape[1], np.float32),
    )
    for _ in range(3):
        edition_offsets = ((log_lengths - mean_log_lengths) * is_present).sum(axis=1) / np.maximum(
            is_present.sum(axis=1), 1
        )
        log_lengths = (log_lengths - edition_offsets[:, None].astype(np.float32)) * is_present
        mean_log_lengths = log_lengths.sum(axis=0) / np.maximum(is_present.sum(axis=0), 1).astype(
            np.float32
        )
    return (
        log_lengths.clip(
            mean_log_lengths - _MAX_LOG_DEVIATION, mean_log_lengths + _MAX_LOG_DEVIATION
        )
        * is_present
    )
