"""Added phrases: a span that the sources do not predict, and that fits its neighbours badly."""

from collections.abc import Iterator

import numpy as np

from verseweave.check.evidence import Candidates
from verseweave.check.model import VerseModel
from verseweave.check.omissions import describe_length, find_adjacent_maximum
from verseweave.check.statistics import (
    compute_held_out_means,
    find_maxima,
    find_runs,
    standardise_values,
)

_MIN_SPAN_LENGTH, _MAX_SPAN_LENGTH = 3, 10
_MIN_SCALE = 0.25
_LIFT_WEIGHT, _BIGRAM_WEIGHT, _DONOR_WEIGHT = 0.6, 0.7, 0.25
# Charged for each token of an unsupported run, so that words without evidence do not extend it.
_TOKEN_COST = 0.05
# Added to the scores, since `find_maxima` ignores values that are not positive.
_SCORE_OFFSET = 8


def find_additions(model: VerseModel) -> Candidates:
    words, verse_count = model.words, model.verse_count
    runs = find_runs(words.rows, (-model.token_log_lifts).clip(-2, 2) - _TOKEN_COST, verse_count)
    excess = model.length_scores.clip(0)
    span_groups = list(_measure_spans(model))
    spans = {name: np.concatenate([item[name] for item in span_groups]) for name in span_groups[0]}
    first_tokens, lengths = spans.pop("first_token"), spans["length"]
    scores = (
        _SCORE_OFFSET
        + spans["length_gain"]
        - _LIFT_WEIGHT * spans["lift"]
        + _BIGRAM_WEIGHT * (spans["joined_bigram"] - spans["edge_bigrams"])
    )
    copy_scores = spans["is_repeated"] * (
        scores + _DONOR_WEIGHT * spans["donor_lift"] + spans["improbability"]
    )
    best_span, best_copy = (
        find_maxima(words.rows[first_tokens], values, verse_count)
        for values in (scores, copy_scores)
    )
    features = {
        "excess": excess,
        "log_excess": np.log(model.lengths / model.expected_lengths).clip(0, 1.5),
        "moved_in": np.minimum(excess, find_adjacent_maximum(-model.length_scores)),
        "unsupported_run": np.sqrt(runs.sums),
        "unsupported_score": standardise_values(np.sqrt(runs.sums), _MIN_SCALE).clip(0, 8),
    }
    for prefix, best in (("span", best_span), ("copy", best_copy)):
        features[prefix] = best.values.clip(max=40)
        features[f"{prefix}_score"] = standardise_values(best.values, 2).clip(-3, 8)
        for name, values in spans.items():
            features[f"{prefix}_{name}"] = np.append(values, 0)[best.indices]

    def describe_addition(row: int) -> str:
        best = best_copy if best_copy.values[row] >= best_span.values[row] else best_span
        first_token = first_tokens[best.indices[row]]
        phrase = words.quote_tokens(first_token, first_token + lengths[best.indices[row]] - 1)
        return f"{phrase} matches nothing in the sources. {describe_length(model, row)}"

    return Candidates(
        rows=np.arange(verse_count),
        features=features,
        is_possible=best_span.values > 0,
        describe=describe_addition,
    )


def _measure_spans(model: VerseModel) -> Iterator[dict[str, np.ndarray]]:
    """Yield, for each span length, the measures of every span of that many tokens."""
    words, bigrams = model.words, model.bigrams
    lift_totals = np.r_[0, np.cumsum(model.token_log_lifts.clip(-3, 3))]
    # A bigram's probability is its second word's frequency times its likelihood ratio.
    frequencies = words.form_counts[words.form_ids] / words.form_counts.sum()
    surprisal_totals = np.r_[0, np.cumsum((-np.log(frequencies) - bigrams.left_scores).clip(0))]
    first_tokens, ngram_ids = np.arange(len(words.rows)), words.form_ids.astype(np.int64)
    for length in range(2, _MAX_SPAN_LENGTH + 1):
        fits = first_tokens + length <= words.verse_starts[words.rows[first_tokens] + 1]
        first_tokens = first_tokens[fits]
        last_tokens, rows = first_tokens + length - 1, words.rows[first_tokens]
        keys = ngram_ids[fits] * len(words.forms) + words.form_ids[last_tokens]
        ngram_ids = np.unique(keys, return_inverse=True)[1]
        if length < _MIN_SPAN_LENGTH:
            continue
        is_evidence = words.is_evidence[rows]
        other_counts = np.bincount(ngram_ids, is_evidence)[ngram_ids] - is_evidence
        lifts = lift_totals[last_tokens + 1] - lift_totals[first_tokens]
        remaining_lengths = (
            model.lengths[rows] - words.ends[last_tokens] + words.starts[first_tokens]
        )
        remaining_scores = (
            np.sqrt(remaining_lengths) - np.sqrt(model.expected_lengths[rows])
        ) / model.length_scale
        surprisals = surprisal_totals[last_tokens + 1] - surprisal_totals[first_tokens + 1]
        yield {
            "first_token": first_tokens,
            "length": np.full(len(rows), length),
            "lift": lifts,
            "length_gain": _compute_length_surprisal(model.length_scores[rows])
            - _compute_length_surprisal(remaining_scores),
            "edge_bigrams": bigrams.left_scores[first_tokens] + bigrams.right_scores[last_tokens],
            "joined_bigram": bigrams.score_pairs(
                bigrams.left_forms[first_tokens], bigrams.right_forms[last_tokens]
            ),
            "is_repeated": other_counts > 0,
            "other_count": np.log1p(other_counts),
            "donor_lift": compute_held_out_means(ngram_ids, lifts, is_evidence, 0, 1e-6),
            "improbability": np.sqrt(surprisals) - np.log1p(other_counts),
        }


def _compute_length_surprisal(scores: np.ndarray) -> np.ndarray:
    """Return the surprisal of z-scores under Student's t with 7 degrees of freedom."""
    return 4 * np.log1p(scores**2 / 7)
