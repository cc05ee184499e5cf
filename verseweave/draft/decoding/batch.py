"""Verse contexts and beam hypotheses as batched arrays, so that one step decodes many verses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding.slot_statistics import SlotStatistics
from verseweave.draft.decoding.slots import FIRST_NAME_SLOT, SLOT_COUNT
from verseweave.draft.decoding.verse_context import VerseContext
from verseweave.draft.model.chunking import MAX_TOKENS
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.sources import SourceEnsemble
from verseweave.jit import kernel

_MAX_BATCH_TEXTS = 480
"""The limit on verses times sources. A larger batch has less Python overhead and uses more memory.
"""
_TOP_TRANSLATION_COUNT, _MIN_TRANSLATION_WEIGHT = 12, 0.004


class TopTranslations(NamedTuple):
    """The likeliest translations of each source token, as [verse, position, translation]."""

    slots: np.ndarray
    weights: np.ndarray


class VerseBatch:
    """The arrays of `VerseContext`, stacked by verse, with positions zero-padded."""

    def __init__(self, seed_model: SeedModel, contexts: Sequence[VerseContext]) -> None:
        self.seed_model, self.target, self.contexts = seed_model, seed_model.target, contexts
        self.source_starts = np.array([context.layout.source_starts for context in contexts])
        self.source_weights = np.array([context.layout.weights for context in contexts])
        self.jump_weights = _build_jump_weights(seed_model.sources)
        self.masked_verses = np.array(
            [(context.masked_verses.start, context.masked_verses.stop) for context in contexts]
        )
        self.expected_length = np.array(
            [context.expected_length for context in contexts], np.float32
        )
        self.expected_letter_counts = np.array(
            [context.expected_letter_count for context in contexts], np.float32
        )
        self.similarities = np.array([context.similarities for context in contexts])
        self.max_similarity = np.array(
            [context.retrieval_weights.max_similarity for context in contexts], np.float32
        )
        self.neighbour_weights = np.array(
            [context.retrieval_weights.neighbour_weights for context in contexts]
        )
        self.ridge_weights = np.array(
            [context.retrieval_weights.ridge_weights for context in contexts]
        )
        self.word_ids = np.array([context.word_ids for context in contexts])
        self.word_to_slot = np.array([context.word_to_slot for context in contexts])
        self.word_factors = (
            np.array([context.word_factors for context in contexts]).transpose(2, 0, 1).copy()
        )
        """[factor, verse, slot]"""
        slots = np.arange(SLOT_COUNT)
        self.is_generated = np.zeros(self.word_ids.shape, bool)
        for row, context in zip(self.is_generated, contexts, strict=True):
            row[list(context.generated_forms)] = True
        self.is_assigned = slots < np.array([[context.slot_count] for context in contexts])
        self.is_oov_name = (slots >= FIRST_NAME_SLOT) & (
            slots < [[FIRST_NAME_SLOT + len(context.oov_names)] for context in contexts]
        )
        self.slot_to_name = np.array([context.slot_to_name for context in contexts])
        self.name_support = np.array(
            [
                np.array([*(name.support for name in context.names), 0])[context.slot_to_name]
                for context in contexts
            ],
            np.float32,
        )
        self.slot_statistics = SlotStatistics._make(
            np.array([context.slot_statistics for context in contexts], np.float32)
            .swapaxes(0, 1)
            .copy()
        )
        self.translation_weights = _pad_and_stack(
            [context.translation_weights for context in contexts]
        )
        self.weights_by_position = _index_by_position(contexts, self.translation_weights.shape[2])
        self.predecessor_weights = _pad_and_stack(
            [context.predecessor_weights for context in contexts]
        )
        self.oov_weights = _pad_and_stack([context.oov_weights for context in contexts])
        self.relative_positions = _pad_and_stack(
            [context.layout.relative_positions for context in contexts]
        )
        self.fertility = _pad_and_stack(
            [context.translation_weights.sum(0) for context in contexts]
        )
        self.bigram_sums = np.empty((len(contexts), SLOT_COUNT, SLOT_COUNT + 1, 4), np.float32)
        """The cache of `count_continuations`, by verse and last slot, where `is_bigram_summed`."""
        self.is_bigram_summed = np.zeros((len(contexts), SLOT_COUNT), bool)

    def __len__(self) -> int:
        return len(self.contexts)


@dataclass(frozen=True, kw_only=True)
class BeamState:
    """Partial hypotheses of equal length. The first axis of every array is the hypothesis."""

    verse_indices: np.ndarray
    """The index in the batch of each hypothesis's verse, in ascending order."""
    slots: np.ndarray
    """[hypothesis, step]: the generated slots, after an initial `END`."""
    word_ids: np.ndarray
    """The same as word ids. A seed word that has no slot is `UNKNOWN` in `slots` only."""
    word_factors: np.ndarray
    """[hypothesis, 2, factor]: the factors of the last word and of the one before it."""
    alignment: np.ndarray
    """[hypothesis, position]: for each source, the posterior of the last word's position."""
    alignment_prior: np.ndarray
    """[hypothesis, position]: for each source, the prior of the next word's position."""
    coverage: np.ndarray
    """[hypothesis, position]: how much of each source token has been translated."""
    recent_likelihoods: np.ndarray
    """[hypothesis, source, rate]: moving averages of each source's log-likelihood of the words,
    less the mean of all sources."""
    letter_counts: np.ndarray
    """[hypothesis]: the length in characters."""

    def __len__(self) -> int:
        return len(self.verse_indices)

    def select_hypotheses(self, indices: np.ndarray) -> "BeamState":
        """Return copies of the hypotheses at `indices`."""
        return BeamState(
            verse_indices=self.verse_indices[indices],
            slots=self.slots[indices],
            word_ids=self.word_ids[indices],
            word_factors=self.word_factors[indices],
            alignment=self.alignment[indices],
            alignment_prior=self.alignment_prior[indices],
            coverage=self.coverage[indices],
            recent_likelihoods=self.recent_likelihoods[indices],
            letter_counts=self.letter_counts[indices],
        )


def batch_by_length(
    lengths: np.ndarray, verses: np.ndarray, source_count: int = 20
) -> list[np.ndarray]:
    """Split the indices `verses` into batches of similar length, which finish decoding together."""
    sorted_verses = verses[np.argsort(lengths[verses], kind="stable")]
    batch_size = _MAX_BATCH_TEXTS // max(source_count, 6)
    return [
        sorted_verses[start : start + batch_size]
        for start in range(0, len(sorted_verses), batch_size)
    ]


def _index_by_position(contexts: Sequence[VerseContext], width: int) -> TopTranslations:
    shape = len(contexts), width, _TOP_TRANSLATION_COUNT
    top_translations = TopTranslations(np.zeros(shape, np.uint8), np.zeros(shape, np.float32))
    for context, slots, weights in zip(contexts, *top_translations, strict=True):
        _select_top_translations(context.translation_weights, slots, weights)
    return top_translations


@kernel
def _select_top_translations(table: np.ndarray, slots: np.ndarray, weights: np.ndarray) -> None:
    """Insertion sort of each column of `table`, with the smallest weight first."""
    for slot in range(table.shape[0]):
        for position in range(table.shape[1]):
            weight = table[slot, position]
            if weight > _MIN_TRANSLATION_WEIGHT and weight > weights[position, 0]:
                index = 0
                while index + 1 < weights.shape[1] and weights[position, index + 1] < weight:
                    weights[position, index] = weights[position, index + 1]
                    slots[position, index] = slots[position, index + 1]
                    index += 1
                weights[position, index], slots[position, index] = weight, slot


def _build_jump_weights(sources: SourceEnsemble) -> np.ndarray:
    """Return [source, centre + d]: the transition weight of an alignment jump of d positions."""
    rows = []
    for translation_index in sources.translation_indices:
        short_jumps, long_jump = (
            translation_index.alignment.jump_weights[:-1],
            translation_index.alignment.jump_weights[-1],
        )
        rows.append(
            np.pad(short_jumps, MAX_TOKENS + 1 - len(short_jumps) // 2, constant_values=long_jump)
        )
    return np.array(rows, np.float32) + np.float32(1e-5)


def _pad_and_stack(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Stack `tables`, zero-padding the last axis to the greatest length."""
    width = max(table.shape[-1] for table in tables)
    padded_tables = np.zeros((len(tables), *tables[0].shape[:-1], width), np.float32)
    for row, table in zip(padded_tables, tables, strict=True):
        row[..., : table.shape[-1]] = table
    return padded_tables
