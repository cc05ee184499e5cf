"""Leave-one-out co-occurrence statistics between one source's stems and the checked text's."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from verseweave.check.sources import Source
from verseweave.check.statistics import (
    Maxima,
    Runs,
    compute_held_out_means,
    find_maxima,
    find_runs,
    get_elements,
)
from verseweave.check.stems import Stems

_MIN_CORRELATION = 0.2
_COUNT_DISCOUNT = 0.5
# The p-norm over a verse's source stems approximates their maximum with a matrix product.
_NORM_ORDER = 4
_MIN_RENDERING_CORRELATION, _MIN_RELATIVE_CORRELATION = 0.25, 0.5
# The rest of a verse covers an omitted word by chance at least this often.
_MIN_CHANCE_COVERAGE = 0.15


@dataclass(frozen=True, kw_only=True, eq=False)
class Association:
    """What `source` predicts for each verse, from the counts of all other verses."""

    source: Source
    correlations: sparse.csr_array
    """[verse, target stem]: the highest phi coefficient with a source stem of the verse."""
    precisions: sparse.csr_array
    """[verse, target stem]: the highest P(target stem | source stem)."""
    partners: Maxima
    """[target stem]: its highest phi coefficient, and the source stem that has it."""
    gaps: Runs
    """[verse]: the source tokens with the highest log-likelihood ratio of being untranslated."""


def associate_stems(source: Source, stems: Stems) -> Association:
    """Count the verses that each pair of stems shares, and hide each verse from its own counts."""
    source_incidence, has_text = source.incidence, source.words.has_text & stems.is_evidence
    verse_count = int(has_text.sum())
    source_totals = has_text.astype(np.float32) @ source_incidence
    target_totals = has_text.astype(np.float32) @ stems.incidence
    pairs = (source_incidence.T.tocsr() @ stems.evidence).tocoo()
    # A cheap upper bound of phi discards most pairs.
    is_plausible = (source_totals[pairs.row] > 1) & (
        pairs.data**2
        > _MIN_CORRELATION**2 * (source_totals[pairs.row] - 1) * target_totals[pairs.col]
    )
    source_ids, target_ids, counts = (
        values[is_plausible] for values in (pairs.row, pairs.col, pairs.data)
    )
    source_counts = source_totals[source_ids] - 1

    def build_matrix(values: np.ndarray, mask: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values[mask], (source_ids[mask], target_ids[mask])), pairs.shape)

    # Index 0 is for a verse that is not in a pair's count, and index 1 for one that is.
    correlations = [
        _compute_phi(
            counts - hidden, source_counts, target_totals[target_ids] - hidden, verse_count
        )
        for hidden in (0, 1)
    ]
    precisions = [(counts - hidden) / (source_counts + 1) for hidden in (0, 1)]

    def predict_stems(values: list[np.ndarray]) -> sparse.csr_array:
        if_absent, if_present = (
            source_incidence @ build_matrix(pair_values**_NORM_ORDER, phi >= _MIN_CORRELATION)
            for pair_values, phi in zip(values, correlations, strict=True)
        )
        norms = if_absent - if_absent * stems.evidence + if_present * stems.evidence
        norms.data = np.sqrt(np.sqrt(norms.data))
        return norms

    phi = correlations[1]
    best_phi = find_maxima(source_ids, phi, len(source_totals)).values[source_ids]
    renderings = build_matrix(
        np.ones(len(phi), np.float32),
        phi >= np.maximum(_MIN_RENDERING_CORRELATION, _MIN_RELATIVE_CORRELATION * best_phi),
    )
    partner_phi, partner_pairs = find_maxima(target_ids, phi, len(target_totals))
    return Association(
        source=source,
        correlations=predict_stems(correlations),
        precisions=predict_stems(precisions),
        partners=Maxima(partner_phi, np.append(source_ids, -1)[partner_pairs]),
        gaps=_find_gaps(source, stems, renderings),
    )


def _compute_phi(
    counts: np.ndarray, source_counts: np.ndarray, target_counts: np.ndarray, verse_count: int
) -> np.ndarray:
    """Return the phi coefficient of 2x2 tables, discounted so that one shared verse is weak."""
    source_variances, target_variances = (
        totals * (1 - totals / verse_count) + 0.5 for totals in (source_counts, target_counts)
    )
    covariances = counts - _COUNT_DISCOUNT - source_counts * target_counts / verse_count
    return covariances / np.sqrt(source_variances * target_variances)


def _find_gaps(source: Source, stems: Stems, renderings: sparse.csr_array) -> Runs:
    """Find each verse's run of source tokens that are translated elsewhere but not here."""
    rows, token_stems = source.words.rows, source.token_stems
    is_covered = get_elements(stems.incidence @ renderings.T.tocsr(), rows, token_stems) > 0
    verse_count = len(source.texts)
    miss_rates = np.exp(renderings @ np.log1p(-stems.verse_counts / (stems.is_evidence.sum() + 1)))
    chance_rates = (1 - (1 - _MIN_CHANCE_COVERAGE) * miss_rates)[token_stems].clip(max=0.97)
    rates = compute_held_out_means(token_stems, is_covered, stems.is_evidence[rows], chance_rates)
    rates = rates.clip(chance_rates, 0.97)
    log_ratios = np.log(
        np.where(is_covered, chance_rates / rates, (1 - chance_rates) / (1 - rates))
    )
    return find_runs(rows, log_ratios, verse_count)
