"""Detection of editions that copy a target's seed, by the overlap of letter n-grams."""

import random
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from verseweave.schemas.refs import CHAPTER
from verseweave.schemas.verses import Verses

NGRAM_LENGTH = 12
SAMPLE_VERSE_COUNT = 200
# docs/ranking.md has the measurements behind these thresholds.
MIN_COPY_OVERLAP = 0.65
MIN_COPY_DUPLICATE_SHARE = 0.25
MIN_DUPLICATE_VERSE_OVERLAP = 0.8
# In a very small seed, one list of names would otherwise make a related language a copy.
MIN_DUPLICATE_VERSE_COUNT = 3
# If a quarter of the verses are duplicates, this many random verses miss them all once in 100,000.
SCREENING_VERSE_COUNT = 40
# Less than the share that one short duplicate among `SCREENING_VERSE_COUNT` verses gives.
_MIN_SCREENING_OVERLAP = 0.005

# Modifier letters (Lm) and the saltillo are excluded, because they are spellings of the apostrophe.
_LETTER_CATEGORIES = {"Ll", "Lu", "Lo", "Mc", "Co"}
_SALTILLO = "\ua78c"
_HASH_MULTIPLIER = np.uint32(0x9E3779B1)
_FILTER_BITS = 22


@dataclass(frozen=True)
class SeedOverlap:
    """How much of a source's text in the seed's verses equals the seed's text."""

    ngram_share: float
    """The share of the source's n-grams that the same chapter of the seed has."""
    duplicate_share: float
    """The share of the source's n-grams that lie in duplicate verses."""
    duplicate_count: int

    @property
    def is_copy(self) -> bool:
        """True for a copy with small edits throughout, or with only some verses unchanged."""
        return self.ngram_share >= MIN_COPY_OVERLAP or (
            self.duplicate_share >= MIN_COPY_DUPLICATE_SHARE
            and self.duplicate_count >= MIN_DUPLICATE_VERSE_COUNT
        )

    def format_reason(self) -> str:
        return f"a copy of the target: {self.ngram_share:.0%} of its text in the seed is the same"


class CopyDetector:
    """An index of the seed's n-grams. It reads no other text of the target."""

    def __init__(self, seed: Verses) -> None:
        self._seed = seed
        self._seed_hashes = np.sort(hash_ngrams(seed)[0])
        # Most n-grams of most sources fail this filter, which saves their binary search.
        self._prefix_filter = np.zeros(1 << _FILTER_BITS, bool)
        self._prefix_filter[self._seed_hashes >> (32 - _FILTER_BITS)] = True

    def is_possible_copy(self, source: Verses) -> bool:
        """Screen `source`, whose verses all overlap the seed, faster than `measure_overlap`."""
        is_sampled = np.zeros(len(source), bool)
        is_sampled[
            random.Random(0).sample(range(len(source)), min(len(source), SCREENING_VERSE_COUNT))
        ] = True
        hashes = hash_ngrams(source.filter_rows(is_sampled))[0]
        return len(self._find_matches(hashes)) >= _MIN_SCREENING_OVERLAP * len(hashes)

    def _find_matches(self, hashes: NDArray[np.uint32]) -> NDArray[np.intp]:
        """Return the indices of the `hashes` that the seed has."""
        candidates = np.flatnonzero(self._prefix_filter.take(hashes >> (32 - _FILTER_BITS)))
        # Binary search is several times faster for sorted queries.
        candidates = candidates[np.argsort(hashes[candidates])]
        positions = np.searchsorted(self._seed_hashes, hashes[candidates])
        return candidates[self._seed_hashes.take(positions, mode="clip") == hashes[candidates]]

    def measure_overlap(self, source: Verses) -> SeedOverlap:
        """Compare an evenly spaced sample of the verses of `source` that overlap the seed."""
        is_in_seed = source.mask_overlapping(self._seed)
        seed_verses = source if is_in_seed.all() else source.filter_rows(is_in_seed)
        hashes, verse_indices = hash_ngrams(seed_verses.subsample_rows(SAMPLE_VERSE_COUNT))
        if not (len(hashes) and len(self._seed_hashes)):
            return SeedOverlap(0.0, 0.0, 0)
        matches = self._find_matches(hashes)
        boundaries = np.arange(verse_indices[-1] + 2, dtype=np.int32)
        ngram_counts = np.diff(np.searchsorted(verse_indices, boundaries))
        match_counts = np.bincount(verse_indices[matches], minlength=len(ngram_counts))
        verse_overlaps = match_counts / np.maximum(ngram_counts, 1)
        is_duplicate = verse_overlaps >= MIN_DUPLICATE_VERSE_OVERLAP
        return SeedOverlap(
            len(matches) / len(hashes),
            float(ngram_counts[is_duplicate].sum() / len(hashes)),
            int(is_duplicate.sum()),
        )


@cache
def _fold_character(code_point: int) -> str:
    """Return the case-folded letters into which a character decomposes. A newline is kept."""
    return "".join(
        character
        for character in unicodedata.normalize("NFKD", chr(code_point)).casefold()
        if character == "\n"
        or (unicodedata.category(character) in _LETTER_CATEGORIES and character != _SALTILLO)
    )


def _extract_letters(texts: Sequence[str]) -> list[str]:
    """Return the case-folded letters of each text. A stored verse contains no newline."""
    if not texts:
        return []
    code_points = np.frombuffer("\n".join(texts).encode("utf-32-le"), np.uint32).astype(np.intp)
    is_present = np.zeros(code_points.max(initial=0) + 1, bool)
    is_present[code_points] = True
    alphabet = np.flatnonzero(is_present)
    alphabet_indices = np.zeros(len(is_present), np.intp)
    alphabet_indices[alphabet] = np.arange(len(alphabet))
    # NumPy pads each character's letters with zeros, to the length of the longest.
    folded_alphabet = np.array(list(map(_fold_character, alphabet.tolist())), "<U")
    letters = folded_alphabet.take(alphabet_indices.take(code_points)).view("<u4")
    return letters.compress(letters != 0).tobytes().decode("utf-32-le").split("\n")


def hash_ngrams(verses: Verses) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    """Return the hash and the verse index of each letter n-gram.

    Case, diacritics, digits, punctuation and spaces are ignored. The hash includes the chapter and
    not the verse: bridges do not affect it, and chance matches do not grow with the seed's size.
    """
    # A verse shorter than NGRAM_LENGTH is padded to one n-gram.
    texts = [text and text.ljust(NGRAM_LENGTH) for text in _extract_letters(verses.texts)]
    code_points = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    verse_indices = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
    ngram_count = max(len(code_points) - NGRAM_LENGTH + 1, 0)
    first_indices = verse_indices[:ngram_count]
    chapters = (verses.keys // CHAPTER).astype(np.uint32)
    hashes = np.repeat(chapters * _HASH_MULTIPLIER, lengths)[:ngram_count]
    for offset in range(NGRAM_LENGTH):
        hashes += code_points[offset : offset + ngram_count]
        hashes *= _HASH_MULTIPLIER
    is_within_verse = first_indices == verse_indices[NGRAM_LENGTH - 1 :]
    return hashes[is_within_verse], first_indices[is_within_verse]
