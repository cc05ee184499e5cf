"""Splitting a long token sequence into segments within `max_tokens`, instead of truncating it."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise

DecodeFunction = Callable[[Sequence[int]], str]
_SENTENCE_TERMINATORS = ".!?;:。！？；।॥؟۔።"


def count_segments(length: int, max_tokens: int) -> int:
    """Return the number of segments, with a margin for moving each boundary to punctuation."""
    return 1 if length <= max_tokens else math.ceil(1.5 * length / max_tokens)


def split_tokens(ids: list[int], segment_count: int, decode_ids: DecodeFunction) -> list[list[int]]:
    """Split `ids` into similar lengths, preferring sentence ends, then punctuation, then spaces."""
    mean_length = len(ids) / segment_count

    def find_boundary(centre: float) -> int:
        radius = mean_length / 4
        window = range(math.ceil(centre - radius), math.floor(centre + radius) + 1)
        return max(
            (index for index in window if 0 < index < len(ids)),
            key=lambda index: (_score_boundary(ids, index, decode_ids), -abs(index - centre)),
            default=round(centre),
        )

    boundaries = [find_boundary(mean_length * number) for number in range(1, segment_count)]
    return [ids[start:end] for start, end in pairwise([0, *boundaries, len(ids)])]


def _score_boundary(ids: list[int], index: int, decode_ids: DecodeFunction) -> int:
    """Return 3 for a sentence end before `index`, 2 for other punctuation, 1 for a space, or 0."""
    previous_character = decode_ids(ids[max(index - 3, 0) : index])[-1:]
    has_space = decode_ids(ids[index : index + 3])[:1] == " "
    # Punctuation inside a word is no boundary, but full-width punctuation takes no space.
    if previous_character and (
        has_space or unicodedata.east_asian_width(previous_character) in "WF"
    ):
        if previous_character in _SENTENCE_TERMINATORS:
            return 3
        if unicodedata.category(previous_character) in ("Po", "Pe", "Pf"):
            return 2
    return int(has_space)
