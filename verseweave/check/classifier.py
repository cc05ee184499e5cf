"""A network with one hidden layer, from candidates' features to the probability of each kind."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from verseweave.check.evidence import Candidates

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
"""Maps each group's name to its network. `scripts/fit_check_weights.py` writes it."""
MIN_SCORE = 0.52
"""In cross-validation over the tuning languages, about 4 in 100 clean verses reach this."""
MAX_DEVIATIONS = 6
"""Standardised features are clipped to this, so that the network does not extrapolate."""


@dataclass(frozen=True)
class CandidateGroup:
    """Kinds of error that compete to explain the same candidates, and share their features."""

    name: str
    candidates_by_kind: Mapping[str, Candidates]
    is_reference: np.ndarray | None = None
    """[candidate]: those on which the features are centred, or None for no centring."""

    @property
    def rows(self) -> np.ndarray:
        return next(iter(self.candidates_by_kind.values())).rows

    @property
    def features(self) -> dict[str, np.ndarray]:
        return {
            name: values
            for candidates in self.candidates_by_kind.values()
            for name, values in candidates.features.items()
        }

    @property
    def is_possible(self) -> np.ndarray:
        """[candidate, kind]"""
        return np.array([item.is_possible for item in self.candidates_by_kind.values()]).T

    def build_inputs(self, feature_names: Sequence[str]) -> np.ndarray:
        """Return the [candidate, feature] matrix that the network receives."""
        features = self.features
        inputs = np.array([features[name] for name in feature_names], float).T
        return inputs if self.is_reference is None else centre_features(inputs, self.is_reference)

    def predict_kinds(self) -> np.ndarray:
        """Return [candidate, kind] probabilities. What a row lacks of 1 is that of no error."""
        network = load_weights()[self.name]
        inputs = self.build_inputs(network["features"])
        return apply_network(network, inputs, self.is_possible)[:, 1:]


def centre_features(features: np.ndarray, is_reference: np.ndarray) -> np.ndarray:
    """Subtract from [candidate, feature] values their winsorised means in `is_reference`.

    A freer translation deviates more in every feature. Centring steadies the false-finding rate.
    """
    reference = features[is_reference]
    return features - reference.clip(*np.quantile(reference, [0.05, 0.95], axis=0)).mean(axis=0)


def apply_network(
    network: Mapping[str, Any], features: np.ndarray, is_possible: np.ndarray
) -> np.ndarray:
    """Return the probability of no error and of each kind, for [candidate, feature] values."""
    inputs = ((features - network["means"]) / network["scales"]).clip(
        -MAX_DEVIATIONS, MAX_DEVIATIONS
    )
    hidden = (inputs @ network["hidden_weights"] + network["hidden_biases"]).clip(0)
    logits = hidden @ network["output_weights"] + network["output_biases"]
    return compute_probabilities(logits, is_possible)


def compute_probabilities(logits: np.ndarray, is_possible: np.ndarray) -> np.ndarray:
    """Return the softmax of [candidate, kind] `logits`, with a first column for no error."""
    return softmax(np.pad(np.where(is_possible, logits, -np.inf), ((0, 0), (1, 0))), axis=1)


@cache
def load_weights() -> dict[str, dict[str, Any]]:
    return json.loads(WEIGHTS_PATH.read_text("utf-8"))
