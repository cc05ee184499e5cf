"""The calibration of expected scores on held-out verses."""

import numpy as np
import pytest
from sacrebleu.metrics import CHRF

from verseweave.draft.nn.pretrained import load_pretrained_weights
from verseweave.draft.postprocess.confidence import QUALITY_FEATURE_COUNT, QualityExamples


def build_examples(texts, references):
    features = np.zeros((len(texts), QUALITY_FEATURE_COUNT))
    return QualityExamples.from_hypotheses(features, texts, references)


def test_weighted_verse_scores_approximate_corpus_chrf3():
    references = ["a short verse", "a much longer verse, which has many more characters " * 3]
    texts = [references[0], references[1].upper()]
    examples = build_examples(texts, references)
    corpus_score = CHRF(beta=3).corpus_score(texts, [references]).score / 100
    assert examples.verse_weights @ examples.scores[:, 1] == pytest.approx(corpus_score, abs=0.03)


def test_bias_follows_held_out_scores_and_grows_with_their_count():
    weights, reference = load_pretrained_weights().quality_weights, "the reference text"

    def estimate_biases(text, verse_count):
        examples = build_examples([text] * verse_count, [reference] * verse_count)
        return examples.estimate_biases(weights)

    assert estimate_biases(reference, 0).tolist() == [0, 0]
    small_gap, large_gap = (
        estimate_biases(reference, count) - estimate_biases("xyz", count) for count in (3, 48)
    )
    assert (small_gap > 0).all()
    assert (large_gap > 2 * small_gap).all()
