"""The scorer: a multilayer perceptron (MLP) that gives each shortlisted word a logit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verseweave.draft.nn import source_attention
from verseweave.draft.nn.examples import FeatureBatch, TrainingExamples
from verseweave.draft.nn.optimiser import AdamW, flatten_arrays, view_like
from verseweave.draft.nn.softmax import compute_softmax_gradient
from verseweave.draft.nn.source_attention import HEAD_COUNT, AttentionWeights, SourcePooling
from verseweave.jit import kernel
from verseweave.progress import SILENT, Progress

_PROGRESS_STEPS = 20
_FLOAT32 = np.float32


class ScorerWeights(NamedTuple):
    """The network's arrays. Both feature matrices and the embeddings feed the first layer."""

    candidate_weights: np.ndarray
    """A row for each candidate feature, then one for each head of the source attention."""
    context_weights: np.ndarray
    first_bias: np.ndarray
    second_weights: np.ndarray
    second_bias: np.ndarray
    output_weights: np.ndarray
    embeddings: np.ndarray
    candidate_normalisation: np.ndarray
    """[2, feature]: each feature's mean and scale, which are not trained."""
    context_normalisation: np.ndarray
    attention_hidden_weights: np.ndarray
    attention_hidden_bias: np.ndarray
    attention_output_weights: np.ndarray
    attention_source_biases: np.ndarray

    @property
    def attention(self) -> AttentionWeights:
        return AttentionWeights._make(self[-len(AttentionWeights._fields) :])


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """The embeddings have their own learning rate and weight decay."""

    update_count: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.02
    embedding_learning_rate: float = 0.0
    embedding_weight_decay: float = 0.3


class _ForwardPass(NamedTuple):
    """Each matrix has a row for each candidate of each hypothesis."""

    logits: np.ndarray
    pooling: SourcePooling
    inputs: np.ndarray
    first_activations: np.ndarray
    second_activations: np.ndarray


class Scorer:
    """Two ReLU hidden layers. `weights` are views of one flat float32 array."""

    def __init__(self, weights: ScorerWeights) -> None:
        self._flat_weights = flatten_arrays(weights)
        self.weights = ScorerWeights._make(view_like(self._flat_weights, weights))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Scorer":
        return cls(ScorerWeights._make(arrays[key] for key in ScorerWeights._fields))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.weights._asdict()

    @classmethod
    def from_random_weights(
        cls, examples: TrainingExamples, widths: tuple[int, int], rng: np.random.Generator
    ) -> "Scorer":
        """`widths` has the sizes of the hidden layers. `examples` set the input scaling."""

        def draw_weights(*shape: int) -> np.ndarray:
            return rng.normal(size=shape) / np.sqrt(max(shape[0], 100))

        first_width, second_width = widths
        sample = examples.unpack_batch(rng.integers(len(examples.labels), size=4000))
        attention = AttentionWeights(
            draw_weights(sample.source_features.shape[2], source_attention.HIDDEN_SIZE),
            np.zeros(source_attention.HIDDEN_SIZE),
            draw_weights(source_attention.HIDDEN_SIZE, HEAD_COUNT),
            np.zeros((source_attention.MAX_SOURCES, HEAD_COUNT)),
        )
        inputs = _join_inputs(sample, SourcePooling(attention, sample))
        candidate_normalisation, context_normalisation = (
            np.array([matrix.mean(0), 1 / np.maximum(matrix.std(0), 0.3)])
            for matrix in (inputs, sample.context_features)
        )
        return cls(
            ScorerWeights(
                draw_weights(inputs.shape[1], first_width),
                draw_weights(sample.context_features.shape[1], first_width),
                np.zeros(first_width),
                draw_weights(first_width, second_width),
                np.zeros(second_width),
                draw_weights(second_width),
                np.zeros((0, first_width)),
                candidate_normalisation,
                context_normalisation,
                *attention,
            )
        )

    def copy_with_embeddings(self, embedding_count: int) -> "Scorer":
        """Return a copy with zeroed embeddings, to be trained for one target language."""
        embeddings = np.zeros((embedding_count, len(self.weights.first_bias)))
        return Scorer(self.weights._replace(embeddings=embeddings))

    def _view_weights(self, flat_array: np.ndarray) -> ScorerWeights:
        return ScorerWeights._make(view_like(flat_array, self.weights))

    def compute_logits(self, features: FeatureBatch) -> np.ndarray:
        """Return [hypothesis, candidate]."""
        return self._run_forward_pass(features).logits

    def _run_forward_pass(self, features: FeatureBatch) -> _ForwardPass:
        weights, pooling = self.weights, SourcePooling(self.weights.attention, features)
        mean, scale = weights.candidate_normalisation
        scaled_weights = weights.candidate_weights * scale[:, None]
        context_term = (
            self._normalise_context(features) @ weights.context_weights
            + weights.first_bias
            - mean @ scaled_weights
        )
        inputs = _join_inputs(features, pooling)
        first_activations = inputs @ scaled_weights
        candidate_ids, history_ids = self._get_embedding_ids(features)
        _activate_first_layer(
            first_activations, context_term, weights.embeddings, candidate_ids, history_ids
        )
        second_activations = first_activations @ weights.second_weights
        _apply_bias_relu(second_activations, weights.second_bias)
        # The output is a residual on the first feature, the log heuristic score.
        heuristic_logits = features.candidate_features[0]
        residuals = (second_activations @ weights.output_weights).reshape(heuristic_logits.shape)
        return _ForwardPass(
            heuristic_logits + residuals, pooling, inputs, first_activations, second_activations
        )

    def _normalise_context(self, features: FeatureBatch) -> np.ndarray:
        mean, scale = self.weights.context_normalisation
        return (features.context_features - mean) * scale

    def _get_embedding_ids(self, features: FeatureBatch) -> list[np.ndarray]:
        """Return the candidate and history ids, with no columns if there are no embeddings."""
        factor_slice = slice(None if len(self.weights.embeddings) else 0)
        return [
            np.ascontiguousarray(ids[..., factor_slice], np.int16)
            for ids in (features.candidate_embedding_ids, features.history_embedding_ids)
        ]

    def compute_gradients(
        self, features: FeatureBatch, labels: np.ndarray, gradients: ScorerWeights
    ) -> None:
        """Backpropagate the cross-entropy, summed over the batch, into `gradients`."""
        weights = self.weights
        logits, pooling, inputs, first_activations, second_activations = self._run_forward_pass(
            features
        )
        logit_gradient = compute_softmax_gradient(logits, labels).ravel()
        gradients.output_weights[:] = logit_gradient @ second_activations
        gradients.second_bias[:], gradients.embeddings[:] = 0, 0
        _backpropagate_second_layer(
            second_activations, logit_gradient, weights.output_weights, gradients.second_bias
        )
        gradients.second_weights[:] = first_activations.T @ second_activations
        hidden_gradient = second_activations @ weights.second_weights.T
        context_gradient = np.zeros((len(labels), first_activations.shape[1]), _FLOAT32)
        candidate_ids, history_ids = self._get_embedding_ids(features)
        _backpropagate_first_layer(
            hidden_gradient,
            first_activations,
            candidate_ids,
            history_ids,
            context_gradient,
            gradients.embeddings,
        )
        gradients.first_bias[:] = context_gradient.sum(0)
        mean, scale = weights.candidate_normalisation[:, :, None]
        gradients.candidate_weights[:] = (
            inputs.T @ hidden_gradient - mean * gradients.first_bias
        ) * scale
        gradients.context_weights[:] = self._normalise_context(features).T @ context_gradient
        pooled_gradient = (weights.candidate_weights * scale)[-HEAD_COUNT:] @ hidden_gradient.T
        pooling.backpropagate(pooled_gradient.reshape(-1, *logits.shape), gradients.attention)

    def fit_weights(
        self,
        examples: TrainingExamples,
        config: TrainingConfig,
        rng: np.random.Generator,
        progress: Progress = SILENT,
    ) -> None:
        """Train in place."""
        optimiser = AdamW(
            self._flat_weights, config.update_count, config.learning_rate, config.weight_decay
        )
        gradients = self._view_weights(optimiser.gradient)
        self._view_weights(optimiser.weight_decays).embeddings[:] = config.embedding_weight_decay
        learning_rates = self._view_weights(optimiser.learning_rates)
        learning_rates.embeddings[:] = config.embedding_learning_rate
        learning_rates.candidate_normalisation[:] = learning_rates.context_normalisation[:] = 0
        minibatches = _generate_minibatches(len(examples.labels), config.batch_size, rng)
        update_ranges = np.array_split(np.arange(config.update_count), _PROGRESS_STEPS)
        for update_range in progress.track(update_ranges, "Training", _PROGRESS_STEPS):
            for _, example_indices in zip(update_range, minibatches, strict=False):
                self.compute_gradients(
                    examples.unpack_batch(example_indices),
                    examples.labels[example_indices],
                    gradients,
                )
                optimiser.apply_gradient()


def _generate_minibatches(
    example_count: int, batch_size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(
            rng.permutation(example_count), max(example_count // batch_size, 1)
        )


def _join_inputs(features: FeatureBatch, pooling: SourcePooling) -> np.ndarray:
    inputs = np.concatenate([features.candidate_features, pooling.pooled_scores])
    return inputs.reshape(len(inputs), -1).T


@kernel
def _activate_first_layer(
    first_activations: np.ndarray,
    context_term: np.ndarray,
    embeddings: np.ndarray,
    candidate_ids: np.ndarray,
    history_ids: np.ndarray,
) -> None:
    """Add the embeddings and `context_term` to `first_activations`, and apply ReLU in place."""
    hypothesis_count, shortlist_size, factor_count = candidate_ids.shape
    for hypothesis in range(hypothesis_count):
        for row in history_ids[hypothesis]:
            for unit in range(first_activations.shape[1]):
                context_term[hypothesis, unit] += embeddings[row, unit]
        for candidate in range(shortlist_size):
            index = hypothesis * shortlist_size + candidate
            for factor in range(factor_count):
                row = candidate_ids[hypothesis, candidate, factor]
                for unit in range(first_activations.shape[1]):
                    first_activations[index, unit] += embeddings[row, unit]
            for unit in range(first_activations.shape[1]):
                first_activations[index, unit] = max(
                    first_activations[index, unit] + context_term[hypothesis, unit], _FLOAT32(0)
                )


@kernel
def _apply_bias_relu(activations: np.ndarray, bias: np.ndarray) -> None:
    for row in range(len(activations)):
        for unit in range(len(bias)):
            activations[row, unit] = max(activations[row, unit] + bias[unit], _FLOAT32(0))


@kernel
def _backpropagate_second_layer(
    second_activations: np.ndarray,
    logit_gradient: np.ndarray,
    output_weights: np.ndarray,
    bias_gradient: np.ndarray,
) -> None:
    """Overwrite `second_activations` with the gradient before ReLU, and add to `bias_gradient`."""
    for row in range(len(second_activations)):
        for unit in range(len(bias_gradient)):
            is_active = _FLOAT32(second_activations[row, unit] > 0)
            second_activations[row, unit] = logit_gradient[row] * output_weights[unit] * is_active
            bias_gradient[unit] += second_activations[row, unit]


@kernel
def _backpropagate_first_layer(
    hidden_gradient: np.ndarray,
    first_activations: np.ndarray,
    candidate_ids: np.ndarray,
    history_ids: np.ndarray,
    context_gradient: np.ndarray,
    embedding_gradient: np.ndarray,
) -> None:
    """Pass `hidden_gradient` through ReLU in place, and add it to the last two arguments."""
    hypothesis_count, shortlist_size, factor_count = candidate_ids.shape
    for hypothesis in range(hypothesis_count):
        for candidate in range(shortlist_size):
            index = hypothesis * shortlist_size + candidate
            for unit in range(first_activations.shape[1]):
                unit_gradient = hidden_gradient[index, unit] * _FLOAT32(
                    first_activations[index, unit] > 0
                )
                hidden_gradient[index, unit] = unit_gradient
                context_gradient[hypothesis, unit] += unit_gradient
            for factor in range(factor_count):
                row = candidate_ids[hypothesis, candidate, factor]
                for unit in range(first_activations.shape[1]):
                    embedding_gradient[row, unit] += hidden_gradient[index, unit]
        for row in history_ids[hypothesis]:
            for unit in range(first_activations.shape[1]):
                embedding_gradient[row, unit] += context_gradient[hypothesis, unit]
