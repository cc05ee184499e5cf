"""An edition's tokens with their offsets, computed once and reused for every pair."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.align.tokens import encode_tokens
from verseweave.align.vocabulary import EncodedSide
from verseweave.schemas.verses import Spans, Verses
from verseweave.text.tokenise import Tokeniser


@dataclass(frozen=True, kw_only=True)
class TokenisedText:
    """The tokens of the verses `spans`. Each array has one element per token of `side`."""

    spans: Spans
    side: EncodedSide
    keys: np.ndarray
    """The key of the stored verse that contains the token."""
    starts: np.ndarray
    """The token's character offset in that verse."""
    ends: np.ndarray
    has_space_before: np.ndarray
    content: bytes
    """The verses in UTF-8, each preceded by a space."""
    byte_starts: np.ndarray
    """The token's offset in `content`."""
    byte_ends: np.ndarray

    @classmethod
    def from_verses(cls, verses: Verses) -> "TokenisedText":
        """Tokenise stored `verses`, whose whitespace is collapsed."""
        surface_forms, surface_ids, has_space_before, verse_starts = encode_tokens(
            pa.array(verses.texts, pa.string()), Tokeniser.from_texts(verses.texts).split_tokens
        )
        lengths = pc.utf8_length(surface_forms).to_numpy()[surface_ids]
        byte_lengths = pc.binary_length(surface_forms).to_numpy()[surface_ids]
        text_ends = np.cumsum(lengths + has_space_before)
        byte_ends = np.cumsum(byte_lengths + has_space_before)
        token_counts = np.diff(verse_starts)
        ends = text_ends - np.repeat(np.r_[0, text_ends][verse_starts[:-1]] + 1, token_counts)
        return cls(
            spans=Spans(verses.keys, verses.last_keys),
            side=EncodedSide.from_surface_ids(surface_forms.to_pylist(), surface_ids, verse_starts),
            keys=np.repeat(verses.keys, token_counts),
            starts=(ends - lengths).astype(np.int32),
            ends=ends.astype(np.int32),
            has_space_before=has_space_before,
            content=" ".join(["", *filter(None, verses.texts)]).encode(),
            byte_starts=byte_ends - byte_lengths,
            byte_ends=byte_ends,
        )

    def select_spans(self, spans: Spans) -> "TokenisedText":
        """Return the tokens of `spans`. The verses that one span overlaps become one verse."""
        first_tokens, stop_tokens = (
            self.side.verse_starts[rows] for rows in self.spans.find_overlap_bounds(spans)
        )
        token_counts = stop_tokens - first_tokens
        verse_starts = np.r_[0, np.cumsum(token_counts)]
        indices = np.arange(verse_starts[-1]) + np.repeat(
            first_tokens - verse_starts[:-1], token_counts
        )
        return TokenisedText(
            spans=spans,
            side=replace(self.side, tokens=self.side.tokens[indices], verse_starts=verse_starts),
            keys=self.keys[indices],
            starts=self.starts[indices],
            ends=self.ends[indices],
            has_space_before=self.has_space_before[indices],
            content=self.content,
            byte_starts=self.byte_starts[indices],
            byte_ends=self.byte_ends[indices],
        )

    def slice_ranges(
        self, first_tokens: np.ndarray, last_tokens: np.ndarray
    ) -> tuple[pa.Array, pa.Array]:
        """Return the text of sorted, disjoint token ranges, and the text from each to the next."""
        offsets = np.r_[
            np.c_[self.byte_starts[first_tokens], self.byte_ends[last_tokens]].ravel(),
            len(self.content),
        ].astype(np.int32)
        pieces = pa.StringArray.from_buffers(
            len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(self.content)
        )
        even_indices = np.arange(0, len(pieces), 2)
        return pieces.take(even_indices), pieces.take(even_indices + 1)
