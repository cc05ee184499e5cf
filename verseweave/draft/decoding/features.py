"""Shortlisting of next-word candidates, and feature extraction for the scorer.

To add a feature, add a line to `_list_candidate_features` or `_list_context_features`: the scorer
takes its input sizes and scales from the training examples.
"""

from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding import attention, ngrams
from verseweave.draft.decoding.batch import BeamState, VerseBatch
from verseweave.draft.decoding.lexical_scores import (
    LexicalScores,
    compute_lexical_scores,
    compute_shortlist_scores,
)
from verseweave.draft.decoding.phrases import PhraseTable
from verseweave.draft.decoding.slot_statistics import SlotStatistics
from verseweave.draft.decoding.slots import SLOT_COUNT
from verseweave.draft.model.target import END, UNKNOWN
from verseweave.draft.model.word_classes import FACTOR_SIZES
from verseweave.draft.nn.examples import ABSENT_LOG_WEIGHT, FeatureBatch
from verseweave.jit import kernel

SHORTLIST_SIZE = 24
_FLOAT32 = np.float32
_EMBEDDING_OFFSETS = np.cumsum([0, *np.tile(FACTOR_SIZES, 3)])
EMBEDDING_COUNT = int(_EMBEDDING_OFFSETS[-1])
"""One embedding per factor value in each role: candidate, last word, and the word before."""


class Shortlist(NamedTuple):
    """Each hypothesis's next-word candidates. Arrays are [hypothesis, candidate] unless noted."""

    slots: np.ndarray
    is_allowed: np.ndarray
    features: FeatureBatch


class _RawFeatures(NamedTuple):
    """Feature values before scaling, as [..., hypothesis, candidate]."""

    slots: np.ndarray
    word_ids: np.ndarray
    heuristic_scores: np.ndarray
    class_log_odds: np.ndarray
    is_generated: np.ndarray
    is_oov_name: np.ndarray
    name_support: np.ndarray
    missing_name_support: np.ndarray
    slot_statistics: SlotStatistics
    lexical_scores: LexicalScores
    mean_source_scores: np.ndarray
    related_scores: np.ndarray
    """The lexical score of similar words, and their count in the hypothesis."""
    ngram_counts: ngrams.NgramCounts
    bigram: np.ndarray
    trigram: np.ndarray
    phrase_scores: np.ndarray
    phrase_totals: np.ndarray
    repeat_counts: np.ndarray


def extract_features(
    batch: VerseBatch,
    phrase_table: PhraseTable,
    beam: BeamState,
    shortlist_size: int = SHORTLIST_SIZE,
) -> Shortlist:
    """Shortlist each hypothesis's next words by a heuristic, and extract their features."""
    attention_state = attention.compute_attention(batch, beam)
    ngram_counts = ngrams.count_continuations(batch, beam)
    repeat_counts = ngrams.count_repeats(beam)
    phrase_scores = phrase_table.score_continuations(beam, attention_state)
    bigram, trigram = _compute_ngram_probabilities(
        ngram_counts, batch.slot_statistics.frequency[beam.verse_indices]
    )
    remaining_count = batch.slot_statistics.expected_count[beam.verse_indices] - repeat_counts[0]
    is_exhausted_name = (
        batch.is_oov_name[beam.verse_indices] & (repeat_counts[0] > 0) & (remaining_count < 0.5)
    )
    is_allowed = batch.is_assigned[beam.verse_indices] & ~is_exhausted_name
    slot_scores = compute_shortlist_scores(batch, beam, attention_state)
    heuristic_scores = slot_scores + 0.3 * trigram + 0.01 * np.maximum(remaining_count, 0)
    heuristic_scores += (
        0.3 * np.maximum(ngram_counts.ridge_counts[0], 0)
        + phrase_scores[0]
        + 0.5 * phrase_scores[3]
    )
    heuristic_scores *= is_allowed
    # The sampler controls the length, so it must be able to end a verse at any step.
    priorities = -heuristic_scores
    priorities[:, END] = -np.inf
    slots = np.ascontiguousarray(
        np.argpartition(priorities, shortlist_size, axis=1)[:, :shortlist_size]
    )
    hypothesis_indices = slots + SLOT_COUNT * np.arange(len(beam))[:, None]
    verse_indices = slots + SLOT_COUNT * beam.verse_indices[:, None]

    def gather_shortlist(
        table: np.ndarray, flat_indices: np.ndarray = hypothesis_indices
    ) -> np.ndarray:
        return table.reshape(*table.shape[:-2], -1).take(flat_indices, axis=-1)

    name_support = gather_shortlist(batch.name_support, verse_indices)
    generated_names = batch.slot_to_name[beam.verse_indices[:, None], beam.slots]
    missing_name_support = name_support * (
        gather_shortlist(batch.slot_to_name, verse_indices)[:, :, None] != generated_names[:, None]
    ).all(2)
    word_factors = gather_shortlist(batch.word_factors, verse_indices)
    lexical_scores = compute_lexical_scores(batch, beam, attention_state, slots)
    source_weights = batch.source_weights[beam.verse_indices]
    source_scores = _compute_log(lexical_scores.by_source, 1e-3)
    related_scores = np.empty((2, *slots.shape), _FLOAT32)
    _sum_related_scores(
        beam.verse_indices, slots, batch.similarities, slot_scores, repeat_counts[0], related_scores
    )
    raw_features = _RawFeatures(
        slots=slots,
        word_ids=gather_shortlist(batch.word_ids, verse_indices),
        heuristic_scores=gather_shortlist(heuristic_scores),
        class_log_odds=batch.seed_model.class_ngrams.score_candidates(
            batch.masked_verses[beam.verse_indices], beam.word_factors, word_factors
        ),
        is_generated=gather_shortlist(batch.is_generated, verse_indices),
        is_oov_name=gather_shortlist(batch.is_oov_name, verse_indices),
        name_support=name_support,
        missing_name_support=missing_name_support,
        slot_statistics=SlotStatistics._make(
            gather_shortlist(table, verse_indices) for table in batch.slot_statistics
        ),
        lexical_scores=lexical_scores,
        mean_source_scores=(source_weights[:, None] @ source_scores)[:, 0],
        related_scores=related_scores,
        ngram_counts=ngrams.NgramCounts(
            gather_shortlist(ngram_counts.raw_counts),
            gather_shortlist(ngram_counts.ridge_counts),
            gather_shortlist(ngram_counts.neighbour_counts),
            ngram_counts.history_counts,
        ),
        bigram=gather_shortlist(bigram),
        trigram=gather_shortlist(trigram),
        phrase_scores=gather_shortlist(phrase_scores),
        phrase_totals=phrase_scores.sum(2),
        repeat_counts=gather_shortlist(repeat_counts),
    )
    features = FeatureBatch(
        candidate_features=np.array(
            _list_candidate_features(batch, raw_features, attention_state), _FLOAT32
        ),
        context_features=np.array(
            _list_context_features(batch, beam, raw_features, attention_state), _FLOAT32
        ).T,
        source_scores=source_scores,
        source_features=_compute_source_features(batch, beam, lexical_scores, attention_state),
        candidate_embedding_ids=word_factors.transpose(1, 2, 0) + _EMBEDDING_OFFSETS[:4],
        history_embedding_ids=beam.word_factors.reshape(len(beam), -1) + _EMBEDDING_OFFSETS[4:-1],
    )
    return Shortlist(
        slots=slots,
        is_allowed=gather_shortlist(is_allowed),
        features=features,
    )


def _compute_ngram_probabilities(
    ngram_counts: ngrams.NgramCounts, unigram: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return bigram (absolute discounting) and trigram (Dirichlet-smoothed) probabilities."""
    bigram_counts, history_counts = (
        ngram_counts.raw_counts[0],
        ngram_counts.history_counts[:, :, None],
    )
    discounted_counts = np.maximum(bigram_counts - 0.7, 0)
    backoff_mass = history_counts[0] + 1 - discounted_counts.sum(1, keepdims=True)
    bigram = (discounted_counts + unigram * np.maximum(backoff_mass, 1)) / (history_counts[0] + 1)
    return bigram, (ngram_counts.raw_counts[1] + 3 * bigram) / (history_counts[1] + 3)


def _list_candidate_features(
    batch: VerseBatch, raw_features: _RawFeatures, attention_state: attention.AttentionState
) -> list[np.ndarray]:
    """Return a [hypothesis, candidate] array per feature, in the pretrained weights' order."""
    lexical_scores, statistics, ngram_counts, generated_count = (
        raw_features.lexical_scores,
        raw_features.slot_statistics,
        raw_features.ngram_counts,
        raw_features.repeat_counts[0],
    )
    position_offset = statistics.relative_position - attention_state.relative_position[:, None]
    return [
        _compute_log(raw_features.heuristic_scores, 1e-5),
        lexical_scores.next_head,
        _compute_log(lexical_scores.next_head, 1e-4),
        _compute_log(lexical_scores.prior_head, 1e-4),
        _compute_log(lexical_scores.uncovered_head, 1e-2),
        _compute_log(lexical_scores.previous_head, 1e-3),
        _compute_log(lexical_scores.first_uncovered_head, 1e-3),
        _compute_log(lexical_scores.precedes_next, 1e-3),
        _compute_log(lexical_scores.precedes_first_uncovered, 1e-3),
        raw_features.mean_source_scores,
        _compute_log(lexical_scores.by_source.max(1), 1e-3),
        _compute_log(raw_features.related_scores[0], 1e-3),
        np.minimum(raw_features.related_scores[1], 2),
        _clip_magnitude(
            statistics.expected_count
            + statistics.related_count
            - generated_count
            - raw_features.related_scores[1],
            2,
        ),
        _compute_log(statistics.related_count, 1e-2),
        _compute_log(statistics.cognate_count, 1e-3),
        _compute_log(statistics.letter_count / batch.seed_model.rare_word_length, 0.2),
        statistics.mean_plausibility * raw_features.is_generated,
        statistics.min_plausibility * raw_features.is_generated,
        _compute_log(statistics.expected_count, 1e-2),
        statistics.mean_log_count,
        _compute_log(statistics.ridge_count, 0.02),
        _compute_log(statistics.neighbour_count, 0.01),
        _compute_log(statistics.frequency, 1e-5),
        _compute_log(statistics.direct_count, 1e-3),
        _compute_log(statistics.variant_count, 1e-3),
        _compute_log(statistics.suffix_odds, 0.05),
        _compute_log(statistics.prefix_odds, 0.05),
        *raw_features.class_log_odds,
        raw_features.is_generated,
        _clip_magnitude(statistics.expected_count - generated_count, 2),
        _clip_magnitude(statistics.ridge_count - generated_count, 2),
        position_offset,
        np.abs(position_offset),
        raw_features.slots == END,
        raw_features.slots == UNKNOWN,
        raw_features.is_oov_name,
        raw_features.name_support,
        raw_features.missing_name_support,
        batch.target.is_word[raw_features.word_ids],
        batch.target.nesting_deltas[raw_features.word_ids],
        raw_features.trigram,
        _compute_log(raw_features.bigram, 1e-6),
        _compute_log(raw_features.trigram, 1e-6),
        *_compute_log(ngram_counts.raw_counts, 1),
        *_compute_log(ngram_counts.ridge_counts, 0.02),
        *_compute_log(ngram_counts.neighbour_counts, 0.01),
        *_compute_log(raw_features.phrase_scores, 2e-4),
        *(raw_features.phrase_scores / (raw_features.phrase_totals[:, :, None] + _FLOAT32(2e-3)))[
            [0, 3]
        ],
        *np.minimum(raw_features.repeat_counts, 2),
    ]


def _list_context_features(
    batch: VerseBatch,
    beam: BeamState,
    raw_features: _RawFeatures,
    attention_state: attention.AttentionState,
) -> list[np.ndarray]:
    """Return a [hypothesis] array per feature, in the pretrained weights' order."""
    prefix_length, expected_length, last_word_ids = (
        beam.word_ids.shape[1],
        batch.expected_length[beam.verse_indices],
        beam.word_ids[:, -1],
    )
    letter_progress = beam.letter_counts / batch.expected_letter_counts[beam.verse_indices]
    depth_changes = batch.target.nesting_deltas[beam.word_ids]
    return [
        attention_state.relative_position,
        attention_state.covered_fraction,
        _compute_log(attention_state.uncovered_count, 0.5),
        np.minimum(prefix_length / expected_length, 2),
        _clip_magnitude((expected_length - prefix_length) / 6, 1),
        batch.max_similarity[beam.verse_indices],
        batch.target.is_word[last_word_ids],
        last_word_ids == UNKNOWN,
        last_word_ids == END,
        _compute_log(batch.target.frequencies[last_word_ids].astype(_FLOAT32), 3),
        _clip_magnitude(depth_changes.sum(1), 2),
        raw_features.lexical_scores.next_head.max(1),
        raw_features.mean_source_scores.max(1),
        np.minimum(letter_progress, 2),
        _clip_magnitude(letter_progress - attention_state.covered_fraction, 1),
        _clip_magnitude((1 - letter_progress) * expected_length / 6, 1),
        np.full(len(beam), np.log(len(batch.target.tokens))),
        np.full(len(beam), np.sqrt(batch.seed_model.transliterator.cognate_ratios.max())),
        _compute_log(attention_state.skipped_count, 0.3),
        attention_state.next_oov_weight,
        np.log(np.square(batch.source_weights).sum(1))[beam.verse_indices],
        batch.source_weights[beam.verse_indices].max(1),
        *_compute_log(raw_features.ngram_counts.history_counts, 1),
        *_compute_log(raw_features.phrase_totals, 1e-3),
    ]


def _compute_source_features(
    batch: VerseBatch,
    beam: BeamState,
    lexical_scores: LexicalScores,
    attention_state: attention.AttentionState,
) -> np.ndarray:
    """Return [hypothesis, source, feature], the input of the attention over the sources."""
    weights, summaries = batch.source_weights[beam.verse_indices], attention_state.source_summaries
    root_scores = np.sqrt(lexical_scores.by_source)
    columns = [
        np.where(
            weights > 0, _compute_log(weights / weights.max(1)[:, None], 1e-4), ABSENT_LOG_WEIGHT
        ),
        *np.moveaxis(beam.recent_likelihoods, 2, 0),
        4 * (summaries[:, :, 0] - attention_state.covered_fraction[:, None]),
        _compute_log(summaries[:, :, 1], 0.5),
        3 * np.sqrt(summaries[:, :, 2]),
        3 * (root_scores @ np.sqrt(lexical_scores.next_head)[:, :, None])[:, :, 0],
        3 * np.sqrt(np.einsum("ijk,ijk->ij", *[lexical_scores.by_source] * 2)),
        np.broadcast_to(4 * batch.seed_model.transliterator.cognate_ratios, weights.shape),
    ]
    return np.stack(columns, axis=2, dtype=_FLOAT32)


@kernel
def _sum_related_scores(
    verses: np.ndarray,
    shortlist: np.ndarray,
    similarities: np.ndarray,
    slot_scores: np.ndarray,
    slot_counts: np.ndarray,
    related_scores: np.ndarray,
) -> None:
    for hypothesis in range(len(verses)):
        for candidate in range(shortlist.shape[1]):
            row, score, count = shortlist[hypothesis, candidate], _FLOAT32(0), _FLOAT32(0)
            for slot in range(slot_scores.shape[1]):
                similarity = similarities[verses[hypothesis], row, slot]
                score += similarity * slot_scores[hypothesis, slot]
                count += similarity * slot_counts[hypothesis, slot]
            related_scores[0, hypothesis, candidate] = score
            related_scores[1, hypothesis, candidate] = count


def _compute_log(values: np.ndarray, floor: float) -> np.ndarray:
    return np.log(np.maximum(values, 0) + floor)


def _clip_magnitude(values: np.ndarray, limit: int) -> np.ndarray:
    return np.minimum(np.maximum(values, -limit), limit)
