"""Linked characters of a script without spaces are extended to whole words."""

import numpy as np
import pytest

from verseweave.align.segmentation import find_segments, match_words
from verseweave.align.tokenised_text import TokenisedText
from verseweave.schemas.verses import Verses

NAME_PARTNER, OTHER_PARTNER = 0, 1


@pytest.mark.parametrize(("other_context_count", "expected"), [(0, "安得烈"), (4, "得烈")])
def test_stray_link_splits_a_word_only_if_the_neighbour_varies(other_context_count, expected):
    # 安 is too frequent elsewhere to be a collocation with 得.
    texts = ["安得烈"] * 10 + ["得烈"] * other_context_count + ["安，得，" + "的，" * 60] * 30
    keys = np.arange(len(texts)) + 40_001_001
    text = TokenisedText.from_verses(Verses(keys, keys, [""] * len(texts), texts))
    verse_starts = text.side.verse_starts
    name_tokens = verse_starts[1 : 11 + other_context_count] - 1
    stray_tokens = np.r_[verse_starts[:4], verse_starts[-31:-1]]
    segments = find_segments(
        text,
        match_words(text, r"\pL"),
        np.r_[name_tokens, stray_tokens],
        np.repeat([NAME_PARTNER, OTHER_PARTNER], [len(name_tokens), len(stray_tokens)]),
    )
    assert segments.texts.to_pylist()[:10] == [expected] * 4 + ["安得烈"] * 6
