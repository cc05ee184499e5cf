"""The search for a verse's translation: the consensus of samples from the model."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from verseweave.consensus import ngram_table
from verseweave.consensus.ngram_table import CHARACTER_ORDER, WORD_ORDER
from verseweave.consensus.search import Objective, search_consensus
from verseweave.draft.decoding.batch import VerseBatch
from verseweave.draft.decoding.sampling import (
    Samples,
    SamplingConfig,
    sample_translations,
)
from verseweave.draft.decoding.verse_context import VerseContext
from verseweave.draft.model.target import END, UNKNOWN
from verseweave.draft.nn.scorer import Scorer

_MIN_PROBABILITY = 0.02
_WORD_ORDER_WEIGHTS = np.array([0.3, 0.55, 0.9, 1.4])
"""BLEU gains more from a match of a longer n-gram, because it has fewer of them."""


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    """The sources of the expected n-gram counts, and the objective; see `Objective`."""

    sampling: SamplingConfig = field(default_factory=SamplingConfig)
    lexical_weight: float = 0.4
    """The share of the expected counts that comes straight from the sources' translations. The
    rest is from the samples, which lose a word whenever they take a wrong turn before it."""
    oov_weight: float = 0.3
    """The least factor of an out-of-vocabulary token's probability. It rarely matches."""
    word_weight: float = 2.0
    """The weight of word n-gram matches, relative to character n-gram matches."""
    length_ratio: float = 1.07
    """The target number of characters over the length model's. The search stops short of it."""
    token_ratio: float = 1.04
    """The same for the number of tokens."""
    sample_length_weight: float = 0.3
    """The share of the samples' mean length in the target length, beside the length model's."""
    length_sharpness: float = 10.0
    min_bigram_count: float = 0.012
    max_distortion: float = 0.25
    max_passes: int = 3


class SearchResult(NamedTuple):
    slots: np.ndarray
    """The translation, without `END`."""
    match_probabilities: np.ndarray
    """[token]: the probability that the reference has the token."""
    expected_precisions: np.ndarray
    """[order]: the expected fraction of the translation's n-grams that the reference has."""
    model_confidence: float


def search_translations(
    batch: VerseBatch, scorer: Scorer, config: SearchConfig
) -> list[SearchResult]:
    """Return a translation, of at least one token, for each verse of `batch`."""
    samples_by_verse = sample_translations(batch, scorer, config.sampling)
    return [
        find_consensus(context, samples, config)
        for context, samples in zip(batch.contexts, samples_by_verse, strict=True)
    ]


def find_consensus(context: VerseContext, samples: Samples, config: SearchConfig) -> SearchResult:
    spellings = context.word_shapes.spellings
    token_lengths = context.slot_statistics.letter_count.astype(np.float64)
    sample_weights = weigh_alternatives(samples, config)
    ngram_counts = CHARACTER_ORDER * token_lengths + WORD_ORDER
    table = ngram_table.create_table(
        int(ngram_counts[samples.alternatives[sample_weights > 0]].sum() + ngram_counts.sum())
    )
    ngram_table.add_expectations(
        table,
        spellings,
        samples.slots,
        samples.alternatives,
        sample_weights * np.float32(1 - config.lexical_weight),
    )
    lexical_counts = compute_lexical_counts(context)
    ngram_table.add_token_counts(table, spellings, lexical_counts * config.lexical_weight)
    sample_length = samples.position_weights @ token_lengths[samples.slots]
    target_length = context.expected_letter_count + config.sample_length_weight * (
        sample_length - context.expected_letter_count
    )
    objective = Objective(
        order_weights=np.append(
            config.word_weight * _WORD_ORDER_WEIGHTS, np.full(CHARACTER_ORDER, 1 / CHARACTER_ORDER)
        ),
        token_lengths=token_lengths,
        target_length=float(config.length_ratio * target_length),
        target_token_count=float(config.token_ratio * (context.expected_length - 1)),
        length_sharpness=config.length_sharpness,
        min_bigram_count=config.min_bigram_count,
        max_distortion=config.max_distortion,
    )
    slots, matches = search_consensus(
        table, spellings, objective, samples.slots, samples.offsets, config.max_passes
    )
    slots = slots[1:-1]
    sample_counts = np.bincount(
        samples.alternatives.ravel(), sample_weights.ravel(), len(token_lengths)
    )
    word_counts = sample_counts + config.lexical_weight * (lexical_counts - sample_counts)
    ngram_totals = np.repeat(
        [len(slots) + 1, max(token_lengths[slots].sum(), 1)], [WORD_ORDER, CHARACTER_ORDER]
    )
    return SearchResult(
        slots=slots,
        match_probabilities=np.tanh(word_counts[slots] / np.bincount(slots)[slots]),
        expected_precisions=matches / ngram_totals,
        model_confidence=samples.model_confidence,
    )


def weigh_alternatives(samples: Samples, config: SearchConfig) -> np.ndarray:
    """Return [position, alternative]: what each adds to the expected counts of its n-grams."""
    probabilities = samples.probabilities * (samples.probabilities > _MIN_PROBABILITY)
    weights = probabilities * (samples.position_weights / (probabilities.sum(1) + 1e-9))[:, None]
    is_oov = samples.alternatives == UNKNOWN
    weights[is_oov] *= np.maximum(config.oov_weight, probabilities[is_oov] ** 2)
    weights[samples.offsets[:-1]] = 0
    return weights.astype(np.float32)


def compute_lexical_counts(context: VerseContext) -> np.ndarray:
    """Return each slot's expected count by alignment and retrieval, within the verse's length."""
    statistics = context.slot_statistics
    counts = statistics.expected_count + np.maximum(statistics.ridge_count, 0)
    counts[[END, UNKNOWN]] = counts[context.slot_count :] = 0
    # Where the sources' words are unknown, the known ones must not make up the whole length.
    scale = min(context.expected_letter_count / (counts @ statistics.letter_count + 1e-6), 1)
    return (counts * scale).astype(np.float32)
