"""Bag-of-stems vectors of texts. A stem is the first `STEM_LENGTH` characters of a token."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from verseweave.align.tokens import encode_tokens
from verseweave.text.tokenise import Tokeniser, fold_tokens

STEM_LENGTH = 5


def count_stems(texts: Sequence[str]) -> tuple[list[str], sparse.csr_array]:
    """Return the distinct stems and a sparse count matrix of shape [text, stem]."""
    split_text = Tokeniser.from_texts(texts[::10]).split_tokens
    surface_forms, token_ids, _, text_starts = encode_tokens(
        pa.array(texts, pa.string()), split_text
    )
    lowercase_forms = pa.array(fold_tokens(surface_forms.to_pylist()), pa.string())
    stems = pc.utf8_slice_codeunits(lowercase_forms, 0, STEM_LENGTH).dictionary_encode()
    csr_arrays = (
        np.ones(len(token_ids), np.float32),
        stems.indices.to_numpy()[token_ids],
        text_starts,
    )
    count_matrix = sparse.csr_array(csr_arrays, shape=(len(texts), len(stems.dictionary)))
    count_matrix.sum_duplicates()
    return stems.dictionary.to_pylist(), count_matrix
