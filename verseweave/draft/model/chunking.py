"""Segmentation of overlong verses into parts that can be decoded."""

from collections.abc import Sequence

import numpy as np

from verseweave.text.tokenise import is_word

TokensBySource = Sequence[Sequence[str]]
"""The tokens of one verse in each source."""

MAX_TOKENS = 250
"""The longest verse that is used for training, or decoded as one segment."""

_SEGMENT_TOKENS = 60
_MAX_BOUNDARY_SHIFT = 8
"""The most tokens by which a segment boundary moves, to follow a punctuation mark."""


def segment_verse(
    tokens_by_source: TokensBySource, length_ratios: np.ndarray
) -> list[TokensBySource]:
    """Return the verse's segments: usually one, and none if no source has the verse.

    A source that is far longer than the median is dropped, since it must contain other text.
    `length_ratios` has each source's target/source length ratio.
    """
    token_counts = np.array([len(tokens) for tokens in tokens_by_source])
    if not token_counts.any():
        return []
    predicted_lengths = token_counts * length_ratios
    median_length = np.sort(predicted_lengths[token_counts > 0])[
        (np.count_nonzero(token_counts) - 1) // 2
    ]
    inlier_mask = predicted_lengths <= 3 * median_length + 60
    tokens_by_source = [
        tokens if is_inlier else []
        for tokens, is_inlier in zip(tokens_by_source, inlier_mask, strict=True)
    ]
    max_token_count = token_counts[inlier_mask].max()
    if max_token_count <= MAX_TOKENS:
        return [tokens_by_source]
    segment_count = int(max_token_count // _SEGMENT_TOKENS)
    return list(
        zip(*(_split_tokens(tokens, segment_count) for tokens in tokens_by_source), strict=True)
    )


def _split_tokens(tokens: Sequence[str], segment_count: int) -> list[Sequence[str]]:
    boundaries = [0]
    for segment_index in range(1, segment_count):
        uniform_boundary = segment_index * len(tokens) // segment_count
        window = range(
            max(uniform_boundary - _MAX_BOUNDARY_SHIFT, boundaries[-1] + 1),
            min(uniform_boundary + _MAX_BOUNDARY_SHIFT, len(tokens)),
        )
        punctuation_boundaries = [index for index in window if not is_word(tokens[index - 1])]
        boundaries.append(
            min(
                punctuation_boundaries,
                key=lambda index: abs(index - uniform_boundary),
                default=max(uniform_boundary, boundaries[-1]),
            )
        )
    return [
        tokens[start:stop]
        for start, stop in zip(boundaries, [*boundaries[1:], len(tokens)], strict=True)
    ]
