"""Omitted phrases: runs of source words without a counterpart, and the verse's length."""

import numpy as np

from verseweave.check.evidence import Candidates, list_display_associations
from verseweave.check.model import VerseModel
from verseweave.check.statistics import find_maxima, standardise_values

_MIN_SCALE = 0.25
_DECISIVE_SHORTNESS = 3
_OMITTED_FRACTION = 0.35


def find_omissions(model: VerseModel) -> Candidates:
    rows, missing = np.arange(model.verse_count), model.missing_stems
    gap_sums = np.array([association.gaps.sums for association in model.associations])
    gaps = np.sqrt((gap_sums * model.source_weights).sum(axis=0))
    shortness = (-model.length_scores).clip(0)
    missing_totals = np.bincount(missing.row, missing.data * (missing.data > 0.5), len(rows))
    is_present = model.probabilities * model.stems.incidence
    recalls = (is_present.sum(axis=1) + 1) / (model.probabilities.sum(axis=1) + 1)
    # The log-likelihood ratio of the stems, if each had been deleted with this probability.
    missing_ratios = np.log1p(_OMITTED_FRACTION * np.expm1(missing.data))
    present_ratios = np.log1p(-_OMITTED_FRACTION) * is_present.sign().sum(axis=1)
    log_ratios = np.bincount(missing.row, missing_ratios, len(rows)) + present_ratios
    words, bigrams = model.words, model.bigrams
    word_roots = np.sqrt(np.diff(words.verse_starts))
    source_roots = np.sqrt([np.diff(source.words.verse_starts) for source in model.sources])
    word_residuals = word_roots - model.predict_sizes(source_roots, word_roots)
    source_lengths = np.array([list(map(len, source.texts)) for source in model.sources])
    ratios = np.log(model.lengths / source_lengths.clip(1))
    ratios = np.where(source_lengths > 0, ratios, np.nan)
    ratios -= np.nanmedian(ratios, axis=1, keepdims=True)

    def describe_omission(row: int) -> str:
        associations = list_display_associations(model, row)
        mean_gap = np.mean([association.gaps.sums[row] for association in associations])
        association = next(item for item in associations if item.gaps.sums[row] >= 0.5 * mean_gap)
        phrase = association.source.words.quote_tokens(
            association.gaps.first_tokens[row], association.gaps.last_tokens[row]
        )
        return (
            f"Nothing seems to render {phrase} ({association.source.edition}). "
            f"{describe_length(model, row)}"
        )

    return Candidates(
        rows=rows,
        features={
            "shortness": shortness,
            "length_scale": np.full(len(rows), model.length_scale),
            "word_count_score": standardise_values(word_residuals, 0.15).clip(-7, 7),
            "min_length_ratio": np.nanmin(ratios, axis=0).clip(-1, 1),
            "max_length_ratio": np.nanmax(ratios, axis=0).clip(-1, 1),
            "deletion_ratio": log_ratios.clip(-15, 15),
            "min_gap": np.sqrt(np.where(model.source_weights > 0, gap_sums, np.inf).min(axis=0)),
            "worst_bigram": find_maxima(words.rows, -bigrams.left_scores, len(rows)).values,
            "first_bigram": bigrams.left_scores[words.verse_starts[:-1]],
            "last_bigram": bigrams.right_scores[words.verse_starts[1:] - 1],
            "log_shortness": np.log(model.expected_lengths / model.lengths).clip(0, 1.5),
            "moved_out": np.minimum(shortness, find_adjacent_maximum(model.length_scores)),
            "log_expected_length": np.log(model.expected_lengths / model.lengths.mean()),
            "gap": gaps,
            "gap_score": standardise_values(gaps, _MIN_SCALE).clip(0, 8),
            "missing_total": np.sqrt(missing_totals),
            "recall_score": standardise_values(recalls, 0.05).clip(-6, 3),
        },
        is_possible=gaps > 0,
        describe=describe_omission,
        is_decisive=(shortness >= _DECISIVE_SHORTNESS) & (gaps > 0),
    )


def find_adjacent_maximum(values: np.ndarray) -> np.ndarray:
    """Return the higher of the two neighbours' values, or 0. Translators move words across."""
    padded_values = np.pad(values, 1)
    return np.maximum(padded_values[:-2], padded_values[2:]).clip(0)


def describe_length(model: VerseModel, row: int) -> str:
    return (
        f"The verse has {model.lengths[row]:.0f} characters, where about "
        f"{model.expected_lengths[row]:.0f} are expected."
    )
