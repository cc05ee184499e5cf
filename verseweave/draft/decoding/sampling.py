"""Ancestral sampling of translations, stratified, with control of their length in characters.

Samples with the same prefix share one hypothesis, so a verse that the model is sure of is cheap.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding import attention
from verseweave.draft.decoding.batch import BeamState, VerseBatch
from verseweave.draft.decoding.features import SHORTLIST_SIZE, Shortlist, extract_features
from verseweave.draft.decoding.headwords import compute_entry_rewards
from verseweave.draft.decoding.phrases import PhraseTable
from verseweave.draft.model.target import END, UNKNOWN
from verseweave.draft.nn.scorer import Scorer
from verseweave.draft.nn.softmax import compute_log_softmax

ALTERNATIVE_COUNT = 6
_GOLDEN_RATIO = 0.6180339887


@dataclass(frozen=True, kw_only=True)
class SamplingConfig:
    """The number of samples, and the terms that are added to a candidate's logit."""

    sample_count: int = 12
    shortlist_size: int = SHORTLIST_SIZE
    temperature: float = 0.7
    """It applies to the draws. The alternatives keep their own probabilities."""
    oov_penalty: float = 2.0
    letter_reward: float = 0.3
    """Times the word's length over the mean length. The model prefers short, frequent words."""
    end_penalty: float = 12.0
    """For ending the verse, times the fraction of its expected length that is missing."""


class Samples(NamedTuple):
    """One verse's distinct samples, concatenated. Each starts and ends with `END`."""

    slots: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    """[sample]: its share of the draws."""
    alternatives: np.ndarray
    """[position, alternative]: the likeliest slots after the same prefix."""
    probabilities: np.ndarray
    """[position, alternative]"""
    model_confidence: float
    """The model's mean probability of its best candidate, before temperature and rewards."""

    @property
    def position_weights(self) -> np.ndarray:
        """[position]: the weight of its sample."""
        return np.repeat(self.weights, np.diff(self.offsets))


def sample_translations(batch: VerseBatch, scorer: Scorer, config: SamplingConfig) -> list[Samples]:
    """Return the samples of each verse of `batch`. They depend on no random state."""
    phrase_table, beam = PhraseTable(batch), attention.initialise_beam(batch)
    draw_counts = np.full(len(batch), config.sample_count)
    phases = np.full(len(batch), 0.5)
    histories = np.zeros((len(batch), 0), np.int32)
    alternatives, probabilities, row_count = [], [], 0
    finished_samples: list[list[tuple[np.ndarray, np.ndarray, int]]] = [[] for _ in batch.contexts]
    confidence_sums = np.zeros((2, len(batch)))
    while len(beam):
        shortlist = extract_features(batch, phrase_table, beam, config.shortlist_size)
        log_probabilities = compute_log_softmax(scorer.compute_logits(shortlist.features))
        for sums, values in zip(
            confidence_sums, (np.exp(log_probabilities.max(1)), 1), strict=True
        ):
            sums += np.bincount(beam.verse_indices, values * draw_counts, len(batch))
        scores = log_probabilities + _compute_rewards(batch, beam, shortlist, config)
        order = np.argsort(-scores, axis=1, kind="stable")
        slots, scores = (np.take_along_axis(table, order, 1) for table in (shortlist.slots, scores))
        scores = np.maximum(scores - scores[:, :1], -25)
        distribution = np.exp(scores / config.temperature)
        distribution /= distribution.sum(1, keepdims=True)
        alternatives.append(slots[:, :ALTERNATIVE_COUNT])
        probabilities.append(np.exp(scores[:, :ALTERNATIVE_COUNT]) / np.exp(scores).sum(1)[:, None])

        # Systematic resampling divides a hypothesis's draws among its candidates.
        cumulative_counts = np.floor(
            distribution.cumsum(1) * draw_counts[:, None] + phases[:, None]
        )
        child_counts = np.diff(np.minimum(cumulative_counts, draw_counts[:, None]), prepend=0)
        parents, ranks = np.nonzero(child_counts)
        next_slots, draw_counts = slots[parents, ranks], child_counts[parents, ranks]
        phases = 0.001 + 0.998 * ((phases[parents] + _GOLDEN_RATIO * (1 + next_slots)) % 1)
        histories = np.column_stack([histories[parents], row_count + parents])
        row_count += len(beam)
        for child in np.flatnonzero(next_slots == END).tolist():
            finished_samples[beam.verse_indices[parents[child]]].append(
                (np.append(beam.slots[parents[child]], END), histories[child], draw_counts[child])
            )
        is_active = next_slots != END
        parents, next_slots, draw_counts, phases, histories = (
            array[is_active] for array in (parents, next_slots, draw_counts, phases, histories)
        )
        next_word_ids = batch.word_ids[beam.verse_indices[parents], next_slots]
        beam = attention.extend_beam(batch, beam, parents, next_slots, next_word_ids)
    all_alternatives, all_probabilities = np.vstack(alternatives), np.vstack(probabilities)
    samples_by_verse = []
    for samples, confidence in zip(
        finished_samples, confidence_sums[0] / confidence_sums[1], strict=True
    ):
        sequences, row_lists, counts = zip(*samples, strict=True)
        # The initial `END` has no distribution, so any row will do for it.
        rows = np.concatenate([np.append(0, rows) for rows in row_lists])
        samples_by_verse.append(
            Samples(
                slots=np.concatenate(sequences).astype(np.int64),
                offsets=np.cumsum([0, *map(len, sequences)]),
                weights=np.array(counts) / sum(counts),
                alternatives=all_alternatives[rows],
                probabilities=all_probabilities[rows],
                model_confidence=float(confidence),
            )
        )
    return samples_by_verse


def _compute_rewards(
    batch: VerseBatch, beam: BeamState, shortlist: Shortlist, config: SamplingConfig
) -> np.ndarray:
    """Return [hypothesis, candidate]: rewards less penalties."""
    verses, is_end = beam.verse_indices, shortlist.slots == END
    progress = beam.letter_counts / batch.expected_letter_counts[verses]
    is_overlong = (progress > 1.5) | (beam.slots.shape[1] > 2 * batch.expected_length[verses] + 5)
    end_rewards = config.end_penalty * (progress - 1) + 100 * is_overlong
    end_rewards -= 200 * (beam.slots.shape[1] == 1)
    rewards = is_end * end_rewards[:, None] - config.oov_penalty * (shortlist.slots == UNKNOWN)
    lengths = batch.slot_statistics.letter_count[verses[:, None], shortlist.slots]
    mean_lengths = batch.expected_letter_counts[verses] / batch.expected_length[verses]
    rewards += config.letter_reward * np.minimum(lengths / mean_lengths[:, None], 3)
    entry_slots = [context.entry_slots for context in batch.contexts]
    rewards += compute_entry_rewards(entry_slots, verses, beam.slots, shortlist.slots)
    return rewards - 1000 * ~shortlist.is_allowed
