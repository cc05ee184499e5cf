"""Batch tokenisation, mostly in Arrow kernels, which release the global interpreter lock."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A Unicode noncharacter that delimits the chunks which are tokenised in one call.
_CHUNK_DELIMITER = "\uffff"
# These ranges contain no unspaced script, so an alphabetic chunk in them is one token.
_SPACED_SCRIPT_WORD = r"^[\x{41}-\x{dff}\x{10a0}-\x{16ff}\x{1d00}-\x{1fff}]+$"
_TRAILING_PUNCTUATION = ",.;:!?"


class EncodedTokens(NamedTuple):
    surface_forms: pa.StringArray
    """The distinct tokens, in order of appearance."""
    tokens: np.ndarray
    """Each token's index in `surface_forms`, for all verses concatenated."""
    has_space_before: np.ndarray
    """Whether a space, or the start of the verse, comes before each token."""
    verse_starts: np.ndarray
    """The offset of each verse in `tokens`, followed by the total number of tokens."""


def encode_tokens(texts: pa.Array, split_text: Callable[[str], list[str]]) -> EncodedTokens:
    """Tokenise and dictionary-encode `texts`.

    No token contains a space, so `split_text` runs once per distinct space-separated chunk.
    """
    verse_chunks = pc.split_pattern(texts, " ")
    chunks = verse_chunks.flatten().dictionary_encode()
    chunk_tokens, token_counts = _tokenise_chunks(chunks.dictionary, split_text)
    encoded_tokens, chunk_ids = chunk_tokens.dictionary_encode(), chunks.indices.to_numpy()
    occurrence_sizes = token_counts[chunk_ids]
    chunk_offsets = np.r_[0, np.cumsum(occurrence_sizes)]
    offsets_in_chunk = np.arange(chunk_offsets[-1]) - np.repeat(
        chunk_offsets[:-1], occurrence_sizes
    )
    token_indices = (
        np.repeat((np.cumsum(token_counts) - token_counts)[chunk_ids], occurrence_sizes)
        + offsets_in_chunk
    )
    token_ids = encoded_tokens.indices.to_numpy()[token_indices]
    return EncodedTokens(
        encoded_tokens.dictionary,
        token_ids,
        offsets_in_chunk == 0,
        chunk_offsets[verse_chunks.offsets.to_numpy()],
    )


def _tokenise_chunks(
    chunks: pa.Array, split_text: Callable[[str], list[str]]
) -> tuple[pa.Array, np.ndarray]:
    """Return the concatenated tokens of `chunks`, and each chunk's token count.

    Most chunks are one word with at most one trailing punctuation mark, and skip `split_text`.
    """
    words, chunk_count = pc.utf8_rtrim(chunks, _TRAILING_PUNCTUATION), len(chunks)
    punctuation_counts = np.asarray(pc.subtract(pc.binary_length(chunks), pc.binary_length(words)))
    is_word = pc.and_(pc.utf8_is_alpha(words), pc.match_substring_regex(words, _SPACED_SCRIPT_WORD))
    needs_tokeniser = ~np.asarray(is_word) | (punctuation_counts > 1)
    complex_chunks = pc.replace_substring(
        chunks.filter(needs_tokeniser), _CHUNK_DELIMITER, "\ufffd"
    ).to_pylist()
    complex_tokens = pa.array(
        split_text(f" {_CHUNK_DELIMITER} ".join(["", *complex_chunks, ""])), pa.string()
    )
    is_delimiter, token_counts = (
        np.asarray(pc.equal(complex_tokens, _CHUNK_DELIMITER)),
        1 + punctuation_counts.astype(np.int64),
    )
    token_counts[needs_tokeniser] = np.diff(np.flatnonzero(is_delimiter)) - 1
    chunk_indices = np.repeat(np.arange(chunk_count), token_counts)
    token_indices = chunk_indices + chunk_count * (np.diff(chunk_indices, prepend=-1) == 0)
    token_indices[needs_tokeniser[chunk_indices]] = 2 * chunk_count + np.flatnonzero(~is_delimiter)
    token_pool = pa.concat_arrays([words, pc.utf8_slice_codeunits(chunks, -1), complex_tokens])
    return token_pool.take(token_indices), token_counts
