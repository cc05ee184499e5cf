"""Predicts whether the target has a name in a verse, from the sources that have it there.

Some translations name a person where most sources have a pronoun, and others never do.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from verseweave.draft.model.entities import MIN_REQUIRED_SUPPORT, EntityIndex, EntityMention
from verseweave.draft.model.state import SeedModelState

_MAX_SAMPLE_VERSES = 1200
_MIN_SEED_VERSES = 3
"""A rarer name is no evidence, because it has a seed form only if the target has it."""
_SUPPORT_SLOPE = 8.0
_L2_PENALTY = 10.0


class NamePresenceModel:
    """Logistic regression on the mentioning sources, regularised towards their weighted vote."""

    def __init__(
        self, state: SeedModelState, entity_index: EntityIndex, target_verses: list[list[str]]
    ) -> None:
        """`target_verses` has the tokens of each verse of `state.seed`."""
        self._source_count = len(state.alignments)
        rows, labels = [], []
        for verse in range(0, len(target_verses), len(target_verses) // _MAX_SAMPLE_VERSES + 1):
            tokens_by_source = [alignment.verses[verse] for alignment in state.alignments]
            lengths = np.array([len(tokens) for tokens in tokens_by_source])
            if not (weights := state.source_weights * (lengths > 0)).any():
                continue
            source_indices = np.repeat(np.arange(self._source_count), lengths + 2)
            matches = entity_index.accepted_matcher.find_matches(target_verses[verse])
            present_ids = {entity_id for entity_id, _, _ in matches}
            for name in entity_index.find_mentions(
                tokens_by_source, state.entity_ids_by_verse[verse], weights / weights.sum()
            ):
                entity = entity_index.entities[name.entity_id]
                if not entity.is_term and sum(entity.seed_forms.values()) >= _MIN_SEED_VERSES:
                    rows.append(self._extract_features(name, source_indices))
                    labels.append(name.entity_id in present_ids)
        features = np.array(rows).reshape(-1, self._source_count + 2)
        self._coefficients = _fit_coefficients(features, np.array(labels, np.float64))

    def predict_presence(self, name: EntityMention, source_indices: np.ndarray) -> float:
        """Return the probability that the target has `name`. `source_indices` is [position]."""
        return float(expit(self._extract_features(name, source_indices) @ self._coefficients))

    def _extract_features(self, name: EntityMention, source_indices: np.ndarray) -> np.ndarray:
        """Return the logit of the vote, a constant, and 1 for each source that has `name`."""
        has_name = np.bincount(source_indices[name.positions], minlength=self._source_count) > 0
        return np.append([_SUPPORT_SLOPE * (name.support - MIN_REQUIRED_SUPPORT), 1], has_name)


def _fit_coefficients(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Fit all coefficients except the first, which is 1."""

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features[:, 0] + features[:, 1:] @ coefficients
        loss = np.logaddexp(0, logits).sum() - labels @ logits
        gradient = (expit(logits) - labels) @ features[:, 1:] + _L2_PENALTY * coefficients
        return loss + _L2_PENALTY / 2 * coefficients @ coefficients, gradient

    initial_coefficients = np.zeros(features.shape[1] - 1)
    return np.append(1, minimize(compute_loss, initial_coefficients, jac=True).x)
