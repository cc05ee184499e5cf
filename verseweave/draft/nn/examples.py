"""The scorer's input, and its compact form for training."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from verseweave.jit import kernel

ABSENT_LOG_WEIGHT = -30
"""The first source feature of a source that lacks the verse."""

_FIXED_POINT_SCALE = 1024
_FLOAT32 = np.float32


class FeatureBatch(NamedTuple):
    """The network's input for one decoding step of several hypotheses."""

    candidate_features: np.ndarray
    """[feature, hypothesis, candidate]"""
    context_features: np.ndarray
    """[hypothesis, feature]: the features that all candidates of a hypothesis share."""
    source_scores: np.ndarray
    """[hypothesis, source, candidate]: each source's log-probability of the candidate."""
    source_features: np.ndarray
    """[hypothesis, source, feature]. The first is the log of the source's weight."""
    candidate_embedding_ids: np.ndarray
    """[hypothesis, candidate, factor]: the rows of `embeddings` for each candidate."""
    history_embedding_ids: np.ndarray
    """[hypothesis, factor]: the rows for the last two tokens."""


class TrainingExamples(NamedTuple):
    """The fields of `FeatureBatch` in 16-bit fixed point, with the example as the first axis."""

    candidate_features: np.ndarray
    context_features: np.ndarray
    source_scores: np.ndarray
    source_features: np.ndarray
    candidate_embedding_ids: np.ndarray
    history_embedding_ids: np.ndarray
    labels: np.ndarray
    """[example, candidate]: the distribution of the next token."""

    @classmethod
    def from_batch(cls, features: FeatureBatch, labels: np.ndarray) -> "TrainingExamples":
        return cls(
            candidate_features=_quantise_values(features.candidate_features).swapaxes(0, 1),
            context_features=_quantise_values(features.context_features),
            source_scores=_quantise_values(features.source_scores),
            source_features=_quantise_values(features.source_features),
            candidate_embedding_ids=features.candidate_embedding_ids.astype(np.int16),
            history_embedding_ids=features.history_embedding_ids.astype(np.int16),
            labels=labels.astype(_FLOAT32),
        )

    @classmethod
    def from_parts(cls, parts: Sequence["TrainingExamples"]) -> "TrainingExamples":
        return cls.from_stream(parts, sum(len(part.labels) for part in parts))

    @classmethod
    def from_stream(
        cls, parts: Iterable["TrainingExamples"], example_count: int
    ) -> "TrainingExamples":
        """Concatenate `parts`, which have `example_count` examples, without holding them all."""
        arrays: list[np.ndarray] = []
        start = 0
        for part in parts:
            arrays = arrays or [
                np.empty((example_count, *array.shape[1:]), array.dtype) for array in part
            ]
            stop = start + len(part.labels)
            for array, values in zip(arrays, part, strict=True):
                array[start:stop] = values
            start = stop
        return cls._make(array[:start] for array in arrays)

    def pad_sources(self, source_count: int) -> "TrainingExamples":
        """Append absent sources, so that examples with different source counts can be joined."""
        padding = (0, 0), (0, source_count - self.source_scores.shape[1]), (0, 0)
        source_features = np.pad(self.source_features, padding)
        source_features[:, self.source_scores.shape[1] :, 0] = (
            ABSENT_LOG_WEIGHT * _FIXED_POINT_SCALE
        )
        return self._replace(
            source_scores=np.pad(self.source_scores, padding), source_features=source_features
        )

    def unpack_batch(self, example_indices: np.ndarray) -> FeatureBatch:
        """Return the network's input for the examples at `example_indices`."""
        _, feature_count, shortlist_size = self.candidate_features.shape
        candidate_features = np.empty(
            (feature_count, len(example_indices), shortlist_size), _FLOAT32
        )
        scale = _FLOAT32(1 / _FIXED_POINT_SCALE)
        _unpack_features(self.candidate_features, example_indices, scale, candidate_features)
        return FeatureBatch(
            candidate_features=candidate_features,
            context_features=self.context_features[example_indices] * scale,
            source_scores=self.source_scores[example_indices] * scale,
            source_features=self.source_features[example_indices] * scale,
            candidate_embedding_ids=self.candidate_embedding_ids[example_indices],
            history_embedding_ids=self.history_embedding_ids[example_indices],
        )


def _quantise_values(values: np.ndarray) -> np.ndarray:
    return (values.clip(-31, 31) * _FIXED_POINT_SCALE).astype(np.int16)


@kernel
def _unpack_features(
    quantised_features: np.ndarray,
    example_indices: np.ndarray,
    scale: np.float32,
    output: np.ndarray,
) -> None:
    for hypothesis in range(len(example_indices)):
        example = quantised_features[example_indices[hypothesis]]
        for feature in range(len(output)):
            for candidate in range(output.shape[2]):
                output[feature, hypothesis, candidate] = (
                    _FLOAT32(example[feature, candidate]) * scale
                )
