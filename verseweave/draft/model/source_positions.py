"""The concatenation of one verse's sources, in which one position identifies any source token."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from verseweave.draft.model.sources import EncodedSources


class SourceLayout(NamedTuple):
    """Each source contributes a start position, its tokens and an end position."""

    tokens: list[str]
    source_starts: np.ndarray
    source_indices: np.ndarray
    weights: np.ndarray
    """The source weights, normalised over the sources that have this verse."""

    @property
    def tokens_by_source(self) -> list[list[str]]:
        return [self.tokens[start + 1 : stop - 1] for start, stop in pairwise(self.source_starts)]

    @property
    def membership_matrix(self) -> np.ndarray:
        """[position, source]: 1 where the position belongs to the source."""
        return np.eye(len(self.weights), dtype=np.float32)[self.source_indices]

    @property
    def relative_positions(self) -> np.ndarray:
        """Each position's offset within its source, from 0 to 1."""
        starts = self.source_starts
        offsets = np.arange(starts[-1]) - starts[self.source_indices]
        return (offsets / (np.diff(starts) - 1)[self.source_indices]).astype(np.float32)


def build_source_layout(
    encoded_sources: EncodedSources, verse_index: int, weights: np.ndarray
) -> SourceLayout:
    tokens_by_source = [source.verses[verse_index] for source in encoded_sources.verses]
    lengths = np.array([len(tokens) + 2 for tokens in tokens_by_source])
    weights = weights * (lengths > 2)
    return SourceLayout(
        tokens=[token for tokens in tokens_by_source for token in ("", *tokens, "")],
        source_starts=np.append(0, lengths.cumsum()),
        source_indices=np.repeat(np.arange(len(tokens_by_source)), lengths),
        weights=weights / weights.sum(),
    )
