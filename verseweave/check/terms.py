"""Key terms: a rendering that the rest of the text uses consistently is missing."""

import numpy as np

from verseweave.check.evidence import Candidates, describe_missing_stem, describe_unexpected_token
from verseweave.check.model import VerseModel
from verseweave.check.replacements import compute_replacement_features

TERM = "term"
_MIN_SURPRISAL = 0.2
_MIN_CORRELATION = 0.5
_MIN_QUOTED_SURPRISAL = 1.5


def find_inconsistent_terms(model: VerseModel) -> Candidates:
    is_term = ~model.is_name_stem & ~model.is_number_stem
    # A function word has no consistent counterpart in the sources, so it gets a low weight.
    weights = is_term * model.stem_correlations
    missing = model.find_missing_stems(weights)
    unexpected = model.find_unexpected_tokens(weights[model.token_stems])
    rows, is_any_token = np.arange(model.verse_count), np.ones(len(model.token_stems), bool)
    is_unique = model.stems.verse_counts[model.token_stems] <= 2

    def describe_term(row: int) -> str:
        detail = describe_missing_stem(model, row, missing.indices[row])
        if unexpected.values[row] >= _MIN_QUOTED_SURPRISAL:
            detail += f" {describe_unexpected_token(model, unexpected.indices[row])}"
        return detail

    return Candidates(
        rows=rows,
        features={
            **compute_replacement_features(model, "word", np.ones(len(weights)), is_any_token),
            **compute_replacement_features(model, "term", weights > _MIN_CORRELATION, is_any_token),
            "missing_term_correlation": weights[missing.indices] * (missing.indices >= 0),
            "missing_term_count": np.log1p(model.stems.verse_counts[missing.indices]),
            "missing_term_is_adjacent": model.mask_nearby(rows, missing.indices.clip(0), 1),
            "missing_term": missing.values,
            "missing_term_root": np.sqrt(missing.values),
            "missing_word": model.find_missing_stems(is_term).values,
            "unexpected_term": unexpected.values,
            "replaced_term": np.sqrt(missing.values * unexpected.values),
            "rare_words": np.bincount(model.words.rows, is_unique, model.verse_count) > 0,
        },
        is_possible=missing.values >= _MIN_SURPRISAL,
        describe=describe_term,
    )
