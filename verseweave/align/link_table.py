"""The stored rows of one aligned pair of editions."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from verseweave.align.aligner import WordAlignment
from verseweave.align.segmentation import find_segments, match_words
from verseweave.align.tokenised_text import TokenisedText
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.relations import Kind

_SIDES = ("source", "target")


def build_link_table(
    editions: tuple[str, str],
    texts: tuple[TokenisedText, TokenisedText],
    refs: Sequence[str],
    alignment: WordAlignment,
) -> pa.Table:
    """Return a row for each selected link. `editions` and `texts` are (source, target) tuples."""
    pair_indices = alignment.pair_index[alignment.is_selected]
    indices = [
        values[alignment.is_selected] for values in (alignment.source_index, alignment.target_index)
    ]
    tokens = [texts[side].side.verse_starts[pair_indices] + indices[side] for side in (0, 1)]
    word_ids = [texts[side].side.tokens[tokens[side]] for side in (0, 1)]
    word_masks = [match_words(text, r"[\pL\pN]") for text in texts]
    # A link to punctuation is part of no rendering, so its segment columns are null.
    is_word_link = word_masks[0][tokens[0]] & word_masks[1][tokens[1]]
    segment_rows = pa.array(np.cumsum(is_word_link) - 1, mask=~is_word_link)
    columns = {
        "ref": pa.array(refs, pa.string()).take(pair_indices),
        "key": texts[0].spans.keys[pair_indices],
        "probability": alignment.probability[alignment.is_selected],
    }
    for side, (name, text) in enumerate(zip(_SIDES, texts, strict=True)):
        segments = find_segments(
            text, word_masks[side], tokens[side][is_word_link], word_ids[1 - side][is_word_link]
        )
        columns |= {
            name: editions[side],
            f"{name}_index": indices[side],
            f"{name}_word": pa.array(text.side.words, pa.string()).take(word_ids[side]),
            f"{name}_key": text.keys[tokens[side]],
            f"{name}_start": text.starts[tokens[side]],
            f"{name}_end": text.ends[tokens[side]],
            f"{name}_segment_index": pa.array(segments.indices, pa.int16()).take(segment_rows),
            f"{name}_segment": segments.texts.take(segment_rows),
            f"{name}_separator": segments.separators.take(segment_rows),
        }
    return build_arrow_table(Kind.ALIGNMENT, len(pair_indices), columns)
