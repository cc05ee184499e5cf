"""The probability of each stem in each verse, given the sources and all other verses."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import logit

from verseweave.check.association import Association, associate_stems
from verseweave.check.bigrams import BigramModel
from verseweave.check.kernel import VerseRegression
from verseweave.check.sources import Source
from verseweave.check.statistics import (
    Maxima,
    compute_held_out_means,
    estimate_deviation,
    find_maxima,
    get_elements,
    mask_rows,
    predict_held_out,
    predict_logistic,
)
from verseweave.check.stems import induce_stems
from verseweave.check.words import Words

_MIN_CANDIDATE_CORRELATION = 0.1
_SOURCE_WEIGHT_EXPONENT = 4
_MAX_PROBABILITY = 0.998
_MIN_CLASS_RATIO = 0.5
_MIN_LENGTH_SCALE = 0.4
_LENGTH_PENALTY = 30.0
_MAX_RESIDUAL_DEVIATIONS, _CORRECTION_WEIGHT = 2, 0.7


class VerseModel:
    """Compares `words` with `sources`, best first. Each verse must be in at least one source.

    Attributes:
        probabilities: [verse, stem], for the stems that the sources suggest in the verse.
        source_weights: [source, verse]; each verse's weights sum to 1.
    """

    def __init__(self, words: Words, sources: Sequence[Source]) -> None:
        self.words, self.sources, self.verse_count = words, sources, len(words.texts)
        self.evidence_count = int(words.is_evidence.sum())
        self.stems = induce_stems(words, sources)
        self.token_stems = self.stems.form_stems[words.form_ids]
        self.associations = [associate_stems(source, self.stems) for source in sources]
        self.source_weights = self._compute_source_weights()
        self.regression = VerseRegression(self._stack_sources(), words.is_evidence)
        self.bigrams = BigramModel(words, self.stems.form_stems)
        self.probabilities = self._predict_stems()

    def _compute_source_weights(self) -> np.ndarray:
        """Weight each source by how strongly it supports the stems that the verses have."""
        has_text = np.array([source.words.has_text for source in self.sources])
        supports = np.array(
            [self.stems.verse_counts @ item.partners.values + 1 for item in self.associations]
        )
        weights = has_text * (supports / supports.max())[:, None] ** _SOURCE_WEIGHT_EXPONENT
        return weights / weights.sum(axis=0)

    def _stack_sources(self) -> sparse.csr_array:
        """Return the [verse, stem] incidence of all sources side by side, scaled by weight."""
        scales = np.sqrt(self.source_weights.mean(axis=1)).tolist()
        blocks = [item.incidence * scale for item, scale in zip(self.sources, scales, strict=True)]
        return sparse.hstack(blocks, format="csr")

    def _average_sources(
        self, get_matrix: Callable[[Association], sparse.csr_array]
    ) -> sparse.csr_array:
        """Return the weighted mean of a [verse, stem] matrix, as one sparse product."""
        identity_blocks = [
            sparse.diags_array(weights.astype(np.float32)) for weights in self.source_weights
        ]
        matrices = sparse.vstack(list(map(get_matrix, self.associations)), format="csr")
        return sparse.hstack(identity_blocks, format="csr") @ matrices

    def _predict_stems(self) -> sparse.csr_array:
        """Calibrate the mean association scores on this edition, by logistic regression."""
        incidence = self.stems.incidence
        scores = self._average_sources(lambda association: association.correlations).tocoo()
        is_candidate = scores.data >= _MIN_CANDIDATE_CORRELATION
        rows, stem_ids, phi = (
            values[is_candidate] for values in (scores.row, scores.col, scores.data)
        )
        precisions = get_elements(
            self._average_sources(lambda association: association.precisions), rows, stem_ids
        )
        is_present = get_elements(incidence, rows, stem_ids).astype(float)
        is_evidence = self.words.is_evidence[rows]
        other_counts = self.stems.verse_counts[stem_ids] - is_present * is_evidence
        # The stem's typical score where it occurs, and its rate in verses of a similar score.
        typical_phi = compute_held_out_means(stem_ids, phi, is_evidence & (is_present > 0), 0.3)
        bands = stem_ids * 3 + np.digitize(phi / self._find_max_phi(stem_ids, phi), [0.4, 0.7])
        band_rates = compute_held_out_means(
            bands, is_present, is_evidence, precisions.clip(0.02, 0.9), 3
        )
        is_adjacent = self.mask_nearby(rows, stem_ids, 1)
        log_counts = np.log1p(other_counts)
        estimates = self.regression.predict_elements(incidence, rows, stem_ids).clip(0, 1.2)
        typical_estimates = compute_held_out_means(
            stem_ids, estimates, is_evidence & (is_present > 0), 0.2
        )
        features = np.c_[
            estimates,
            np.log(estimates + 0.02),
            estimates * log_counts,
            (estimates / typical_estimates).clip(max=1.5),
            typical_estimates,
            phi,
            np.log(phi),
            precisions,
            np.sqrt(precisions),
            logit(band_rates),
            logit(band_rates) * precisions,
            np.log(phi / typical_phi).clip(-2, 0.3),
            typical_phi,
            log_counts,
            log_counts * phi,
            logit((other_counts + 0.5) / (self.evidence_count + 1)) * precisions,
            is_adjacent,
            is_adjacent * precisions,
            np.log(self.expected_lengths[rows] / self.expected_lengths.mean()),
        ]
        probabilities = predict_logistic(features, is_present, is_evidence).clip(
            1e-4, _MAX_PROBABILITY
        )
        return sparse.csr_array((probabilities, (rows, stem_ids)), incidence.shape)

    def _find_max_phi(self, stem_ids: np.ndarray, phi: np.ndarray) -> np.ndarray:
        return find_maxima(stem_ids, phi, len(self.stems.verse_counts)).values[stem_ids]

    def mask_nearby(self, rows: np.ndarray, stem_ids: np.ndarray, distance: int) -> np.ndarray:
        """Mask the (row, stem) pairs whose stem is in another verse within `distance` rows."""
        is_nearby = np.zeros(len(rows), bool)
        for offset in (*range(-distance, 0), *range(1, distance + 1)):
            other_rows = (rows + offset).clip(0, self.verse_count - 1)
            is_nearby |= (get_elements(self.stems.evidence, other_rows, stem_ids) > 0) & (
                other_rows != rows
            )
        return is_nearby

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array(list(map(len, self.words.texts)), float)

    @cached_property
    def expected_lengths(self) -> np.ndarray:
        """[verse]: the length in characters that the sources' lengths predict."""
        source_lengths = [list(map(len, source.texts)) for source in self.sources]
        return self.predict_sizes(np.sqrt(source_lengths), np.sqrt(self.lengths)).clip(1) ** 2

    def predict_sizes(
        self, source_sizes: np.ndarray, sizes: np.ndarray, penalty: float = _LENGTH_PENALTY
    ) -> np.ndarray:
        """Predict a count of each verse from its [source, verse] counterparts and its words."""
        has_text, is_evidence = self.source_weights > 0, self.words.is_evidence
        ratios = (has_text @ (sizes * is_evidence)) / (source_sizes @ is_evidence).clip(1)
        source_sizes = source_sizes * ratios[:, None]
        means = (source_sizes * self.source_weights).sum(axis=0)
        features = np.where(has_text, source_sizes, means).T
        predictions = predict_held_out(features, sizes, is_evidence, penalty)
        # Some source words have a longer rendering than others.
        residuals = sizes - predictions
        limit = _MAX_RESIDUAL_DEVIATIONS * residuals[is_evidence].std()
        corrections = self.regression.predict_values(residuals.clip(-limit, limit))
        return predictions + _CORRECTION_WEIGHT * corrections

    @cached_property
    def length_scale(self) -> float:
        """The standard deviation of the square root of a verse's length."""
        residuals = np.sqrt(self.lengths) - np.sqrt(self.expected_lengths)
        return estimate_deviation(residuals[self.words.is_evidence], _MIN_LENGTH_SCALE)

    @cached_property
    def stem_forms(self) -> np.ndarray:
        """[stem]: the id of its most frequent form."""
        stems = self.stems
        return find_maxima(stems.form_stems, self.words.form_counts, len(stems.verse_counts))[1]

    @cached_property
    def length_scores(self) -> np.ndarray:
        """[verse]: the z-score of the length. The square root makes its variance constant."""
        residuals = np.sqrt(self.lengths) - np.sqrt(self.expected_lengths)
        return (residuals / self.length_scale).clip(-7, 7)

    def compute_log_lifts(self, rows: np.ndarray, stem_ids: np.ndarray) -> np.ndarray:
        """Return log P(stem | this verse's sources) / P(stem) for each (row, stem) pair."""
        incidence, probabilities = self.stems.evidence, self.probabilities
        is_present = get_elements(incidence, rows, stem_ids)
        other_counts = self.stems.verse_counts[stem_ids] - is_present
        candidates = mask_rows(probabilities.sign(), self.words.is_evidence)
        # Where the sources do not suggest a stem, use its rate in the other such verses.
        unsuggested_counts = self.stems.verse_counts - (candidates * incidence).sum(axis=0)
        unsuggested_rates = ((unsuggested_counts[stem_ids] - is_present).clip(0) + 0.5) / (
            self.evidence_count - candidates.sum(axis=0)[stem_ids] + 1
        )
        suggested_rates = get_elements(probabilities, rows, stem_ids)
        rates = np.where(suggested_rates > 0, suggested_rates, unsuggested_rates)
        return np.log(rates * (self.evidence_count + 1) / (other_counts + 0.5))

    @cached_property
    def token_log_lifts(self) -> np.ndarray:
        return self.compute_log_lifts(self.words.rows, self.token_stems)

    @cached_property
    def missing_stems(self) -> sparse.coo_array:
        """[verse, stem]: the surprisal, in nats, of each suggested stem that the verse lacks."""
        missing = (self.probabilities - self.probabilities * self.stems.incidence).tocoo()
        missing.data = -np.log1p(-missing.data)
        return missing

    def find_missing_stems(self, stem_weights: np.ndarray) -> Maxima:
        """Return each verse's highest surprisal times `stem_weights`, and that stem's id."""
        missing = self.missing_stems
        values, indices = find_maxima(
            missing.row, missing.data * stem_weights[missing.col], self.verse_count
        )
        return Maxima(values, np.append(missing.col, -1)[indices])

    def find_unexpected_tokens(self, token_weights: np.ndarray) -> Maxima:
        """Return each verse's token that the sources make least likely, times `token_weights`."""
        return find_maxima(self.words.rows, -self.token_log_lifts * token_weights, self.verse_count)

    @cached_property
    def stem_correlations(self) -> np.ndarray:
        """[stem]: the mean over sources of its best phi coefficient. Content words score high."""
        return self.source_weights.mean(axis=1) @ [
            association.partners.values for association in self.associations
        ]

    def _classify_stems(self, get_form_mask: Callable[[Source], np.ndarray | None]) -> np.ndarray:
        """Mask the stems whose best source stems are mostly in each source's form mask."""
        votes, totals = np.zeros((2, len(self.stems.verse_counts)))
        for association in self.associations:
            if (form_mask := get_form_mask(association.source)) is not None:
                phi, source_stems = association.partners
                votes += phi * association.source.compute_stem_ratios(form_mask)[source_stems]
                totals += np.maximum(phi, 0.3)
        return votes > _MIN_CLASS_RATIO * totals

    @cached_property
    def is_name_stem(self) -> np.ndarray:
        return self._classify_stems(
            lambda source: source.words.is_name if source.capitalises_names else None
        )

    @cached_property
    def is_number_stem(self) -> np.ndarray:
        return self._classify_stems(lambda source: source.is_number)
