"""The scorer's backward pass, checked against finite differences of a float64 forward pass."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from verseweave.draft.nn.examples import FeatureBatch, TrainingExamples
from verseweave.draft.nn.scorer import Scorer, ScorerWeights
from verseweave.draft.nn.source_attention import HEAD_COUNT

HYPOTHESIS_COUNT, CANDIDATE_COUNT, SOURCE_COUNT, EMBEDDING_COUNT = 4, 3, 3, 6
LABELS = np.array([[1, 0, 0], [0, 0.6, 0.4], [0, 0, 0], [0.5, 0, 0]], np.float32)
OFF_SHORTLIST_LOGIT = -3
EPSILON = 1e-6


def compute_reference_pools(weights: ScorerWeights, batch: FeatureBatch):
    hidden_weights, hidden_bias, output_weights, source_biases = weights.attention
    logits = np.maximum(batch.source_features @ hidden_weights + hidden_bias, 0) @ output_weights
    attention = softmax(logits + batch.source_features[:, :, :1] + source_biases, axis=1)
    geometric_means = np.einsum("hsg,hsc->hcg", attention[:, :, :2], batch.source_scores)
    mixtures = np.einsum("hsg,hsc->hcg", attention[:, :, 2:], np.exp(batch.source_scores))
    return np.concatenate([geometric_means, np.log(mixtures)], 2)


def compute_reference_logits(weights: ScorerWeights, batch: FeatureBatch):
    candidate_mean, candidate_scale = weights.candidate_normalisation
    context_mean, context_scale = weights.context_normalisation
    inputs = np.concatenate(
        [batch.candidate_features.transpose(1, 2, 0), compute_reference_pools(weights, batch)], 2
    )
    context_term = (batch.context_features - context_mean) * context_scale @ weights.context_weights
    context_term += weights.embeddings[batch.history_embedding_ids].sum(1) + weights.first_bias
    hidden = (inputs - candidate_mean) * candidate_scale @ weights.candidate_weights
    hidden += weights.embeddings[batch.candidate_embedding_ids].sum(2) + context_term[:, None]
    hidden = np.maximum(np.maximum(hidden, 0) @ weights.second_weights + weights.second_bias, 0)
    return hidden @ weights.output_weights + batch.candidate_features[0]


def compute_reference_loss(weights: ScorerWeights, batch: FeatureBatch):
    """The last class stands for all words off the shortlist."""
    logits = np.column_stack(
        [compute_reference_logits(weights, batch), np.full(len(LABELS), OFF_SHORTLIST_LOGIT)]
    )
    labels = np.column_stack([LABELS, 1 - LABELS.sum(1)])
    return np.sum(logsumexp(logits, axis=1) - (logits * labels).sum(1))


def build_scorer(rng, source_count=SOURCE_COUNT):
    shapes = [(5 + HEAD_COUNT, 7), (2, 7), 7, (7, 4), 4, 4, (EMBEDDING_COUNT, 7)]
    attention_shapes = [(2, 3), 3, (3, HEAD_COUNT), (source_count, HEAD_COUNT)]
    return Scorer(
        ScorerWeights(
            *(rng.normal(0.1, 0.4, shape) for shape in shapes),
            *(rng.uniform(0.5, 1.5, (2, feature_count)) for feature_count in (5 + HEAD_COUNT, 2)),
            *(rng.normal(0.1, 0.4, shape) for shape in attention_shapes),
        )
    )


def build_batch(rng):
    def draw_features(*shape):
        return rng.normal(size=shape).astype(np.float32)

    return FeatureBatch(
        candidate_features=draw_features(5, HYPOTHESIS_COUNT, CANDIDATE_COUNT),
        context_features=draw_features(HYPOTHESIS_COUNT, 2),
        source_scores=draw_features(HYPOTHESIS_COUNT, SOURCE_COUNT, CANDIDATE_COUNT),
        source_features=draw_features(HYPOTHESIS_COUNT, SOURCE_COUNT, 2),
        candidate_embedding_ids=rng.integers(
            EMBEDDING_COUNT, size=(HYPOTHESIS_COUNT, CANDIDATE_COUNT, 2)
        ),
        history_embedding_ids=rng.integers(EMBEDDING_COUNT, size=(HYPOTHESIS_COUNT, 3)),
    )


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    scorer, batch = build_scorer(rng), build_batch(rng)
    weights = ScorerWeights._make(array.astype(np.float64) for array in scorer.weights)
    assert scorer.compute_logits(batch) == pytest.approx(
        compute_reference_logits(weights, batch), abs=1e-5
    )
    gradients = ScorerWeights._make(np.full_like(array, np.nan) for array in scorer.weights)
    scorer.compute_gradients(batch, LABELS, gradients)
    for name, parameter, gradient in zip(ScorerWeights._fields, weights, gradients, strict=True):
        if name.endswith("normalisation"):
            continue
        expected = np.zeros_like(parameter)
        for index in np.ndindex(parameter.shape):
            for step in (EPSILON, -EPSILON):
                parameter[index] += step
                expected[index] += compute_reference_loss(weights, batch) / (2 * step)
                parameter[index] -= step
        assert np.abs(expected).max() > 0.002, name
        assert gradient == pytest.approx(expected, abs=1e-4), name


def test_padded_sources_do_not_change_logits():
    rng = np.random.default_rng(0)
    scorer, rows = build_scorer(rng, source_count=8), np.arange(HYPOTHESIS_COUNT)
    examples = TrainingExamples.from_parts([TrainingExamples.from_batch(build_batch(rng), LABELS)])
    assert scorer.compute_logits(examples.pad_sources(8).unpack_batch(rows)) == pytest.approx(
        scorer.compute_logits(examples.unpack_batch(rows)), abs=1e-4
    )
