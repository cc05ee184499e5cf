"""Scores for where a name starts and ends, in a script that has no spaces between words."""

import numpy as np

from verseweave.names.linking import EditionNgrams
from verseweave.names.words import EMPTY_CONNECTOR, WordSequence

_PSEUDO_COUNT = 1.0
_OUTSIDE_WEIGHT = 0.5
_MIN_JOINED_TOKEN_RATIO = 0.2


def score_boundaries(
    words: WordSequence,
    ngrams: EditionNgrams,
    links: np.ndarray,
    examples: np.ndarray,
    queries: np.ndarray,
) -> np.ndarray:
    """Return a log score for whether each n-gram in `queries` is exactly a name.

    All three arrays hold n-gram indices. `links` has the confident links, and `examples` one of
    them for each name. The examples show which syllables occur inside names, and which next to
    them, such as Mandarin 的.
    """
    is_joined = np.r_[words.connectors == EMPTY_CONNECTOR, False]
    if not len(examples) or is_joined.mean() < _MIN_JOINED_TOKEN_RATIO:
        return np.zeros(len(queries))
    tokens, vocabulary_size = ngrams.tokens, len(ngrams.letters)
    starts = ngrams.first_tokens[examples]
    ends = starts + ngrams.lengths[examples]
    is_inside = np.cumsum(
        np.bincount(starts, minlength=len(is_joined)) - np.bincount(ends, minlength=len(is_joined))
    )[:-1].astype(bool)
    inside_counts = np.bincount(tokens[is_inside], minlength=vocabulary_size) + _PSEUDO_COUNT
    # For each token, the probability that it belongs to a name if it is at that end of the name.
    first_probabilities, last_probabilities = (
        (
            inside_counts
            / (inside_counts + np.bincount(neighbours, minlength=vocabulary_size) + _PSEUDO_COUNT)
        )
        for neighbours in (tokens[starts[is_joined[starts]] - 1], tokens[ends[is_joined[ends]]])
    )
    inside_scores = np.log(np.maximum(first_probabilities, last_probabilities))
    inside_totals = np.r_[0, np.cumsum(inside_scores[tokens])]
    start_scores = is_joined * np.r_[0, np.log1p(-first_probabilities)[tokens]]
    end_scores = is_joined * np.r_[np.log1p(-last_probabilities)[tokens], 0]
    # A name may start where another ends, and end where another starts.
    start_scores[ngrams.first_tokens[links] + ngrams.lengths[links]] = 0
    end_scores[ngrams.first_tokens[links]] = 0
    starts = ngrams.first_tokens[queries]
    ends = starts + ngrams.lengths[queries]
    return (
        inside_totals[ends]
        - inside_totals[starts]
        + (np.log(first_probabilities) - inside_scores)[tokens[starts]]
        + (np.log(last_probabilities) - inside_scores)[tokens[ends - 1]]
        + _OUTSIDE_WEIGHT * (start_scores[starts] + end_scores[ends])
    )
