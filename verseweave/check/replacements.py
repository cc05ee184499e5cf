"""A noisy-channel score of one word of a verse having replaced a stem that the sources predict."""

import numpy as np

from verseweave.check.model import VerseModel
from verseweave.check.statistics import find_maxima

_MIN_SURPRISAL = 0.15
# Each verse's tokens are compared with this many missing stems.
_MISSING_STEM_COUNT = 3
_BIGRAM_WEIGHT = 0.6
# Added to the scores, since `find_maxima` ignores values that are not positive.
_SCORE_OFFSET = 6


def compute_replacement_features(
    model: VerseModel, prefix: str, stem_mask: np.ndarray, token_mask: np.ndarray
) -> dict[str, np.ndarray]:
    """Describe each verse's likeliest replacement of a stem in `stem_mask` by a masked token."""
    words, bigrams, missing = model.words, model.bigrams, model.missing_stems
    surprisals = missing.data * stem_mask[missing.col] * (missing.data >= _MIN_SURPRISAL)
    token_arrays, pair_arrays = [], []
    for _ in range(_MISSING_STEM_COUNT):
        best_pairs = find_maxima(missing.row, surprisals, model.verse_count).indices
        surprisals[best_pairs[best_pairs >= 0]] = 0
        token_arrays.append(np.flatnonzero(token_mask & (best_pairs[words.rows] >= 0)))
        pair_arrays.append(best_pairs[words.rows[token_arrays[-1]]])
    tokens, pairs = np.concatenate(token_arrays), np.concatenate(pair_arrays)
    stem_ids = missing.col[pairs]
    log_odds, lifts = np.log(np.expm1(missing.data[pairs])), model.token_log_lifts[tokens]
    expected_fits = bigrams.score_replacements(tokens, model.stem_forms[stem_ids])
    actual_fits = (bigrams.left_scores + bigrams.right_scores)[tokens]
    scores = log_odds - lifts + _BIGRAM_WEIGHT * (expected_fits - actual_fits)
    best = find_maxima(words.rows[tokens], scores + _SCORE_OFFSET, model.verse_count)
    components = {
        "log_odds": log_odds + _SCORE_OFFSET,
        "lift": lifts,
        "expected_fit": expected_fits,
        "actual_fit": actual_fits,
        "expected_correlation": model.stem_correlations[stem_ids],
        "actual_correlation": model.stem_correlations[model.token_stems[tokens]],
        "expected_count": np.log1p(model.stems.verse_counts[stem_ids]),
        "actual_count": np.log(words.form_counts[words.form_ids[tokens]]),
    }
    return {f"{prefix}_replacement": best.values} | {
        f"{prefix}_replacement_{name}": np.append(values, 0)[best.indices]
        for name, values in components.items()
    }
