"""An inverted index from source contexts to their seed occurrences and aligned target tokens."""

from typing import NamedTuple

import numpy as np

from verseweave.draft.model.contexts import (
    BACKOFF_LEVELS,
    INFLECTION_CONTEXTS,
    SMOOTHING_COUNTS,
    SourceVerses,
)
from verseweave.draft.model.source_alignment import Links, SourceAlignment
from verseweave.draft.model.target import END, TargetSeed
from verseweave.errors import InputError
from verseweave.jit import kernel

MAX_AFFIX_SAMPLES = 24
NEIGHBOUR_BOOST = 8.0
_MIN_BACKOFF_MASS = 0.02
_MAX_LINKS = 4
_SURE_LINK_WEIGHT = 0.35
_AFFIX_SMOOTHING_COUNT = 4.0
_POSITION_BITS = np.uint64(22)
"""The number of low bits of a context key that hold its position during sorting."""
_TYPE_SHIFT = np.uint64(60)


class TranslationEvidence(NamedTuple):
    """Parallel arrays: a source position, the seed position of a translation, and its weight."""

    position: np.ndarray
    seed_position: np.ndarray
    weight: np.ndarray


class TranslationIndex:
    """One source's seed verses, aligned with the target's and indexed by context."""

    def __init__(self, alignment: SourceAlignment, target: TargetSeed) -> None:
        self.alignment, self.seed = alignment, SourceVerses.from_tokens(alignment.verses)
        if self.seed.starts[-1] >> int(_POSITION_BITS):
            raise InputError("The seed is too large to draft from: give at most 4 million words.")
        self._verse_indices = self.seed.verse_indices
        self.has_verse = np.diff(self.seed.starts) > 1
        self._index_links(alignment.links, target)
        positions = np.flatnonzero(self.has_verse[self._verse_indices] & (self._verse_indices >= 0))
        self._index_contexts(positions)
        self.length_ratio = np.diff(target.starts)[self.has_verse].sum() / len(positions)
        """The number of target tokens per source token."""

    def _index_contexts(self, positions: np.ndarray) -> None:
        keys = _pack_keys(self.seed.compute_context_keys()[:, positions])
        packed_keys = np.sort((keys | positions.astype(np.uint64)).ravel())
        sorted_keys = packed_keys >> _POSITION_BITS << _POSITION_BITS
        is_first = np.append(True, sorted_keys[1:] != sorted_keys[:-1])
        self._occurrences, self._keys = (
            (packed_keys - sorted_keys).astype(np.int32),
            sorted_keys[is_first],
        )
        # One extra context, with no occurrences, represents every unseen context.
        self._occurrence_offsets = np.append(
            np.flatnonzero(is_first), [len(packed_keys), len(packed_keys)]
        ).astype(np.int32)

    def compute_seed_contexts(self, context_type: int) -> np.ndarray:
        """Return the context id of type `context_type` at each seed position."""
        type_keys = np.array([context_type, context_type + 1], np.uint64) << _TYPE_SHIFT
        first_id, stop_id = np.searchsorted(self._keys, type_keys)
        offsets = self._occurrence_offsets[first_id : stop_id + 1]
        context_ids = np.full(self.seed.starts[-1], self.context_count, np.int32)
        context_ids[self._occurrences[offsets[0] : offsets[-1]]] = np.repeat(
            np.arange(first_id, stop_id, dtype=np.int32), np.diff(offsets)
        )
        return context_ids

    def _index_links(self, links: Links, target: TargetSeed) -> None:
        next_verse_indices = np.flatnonzero(self.has_verse) + 1
        # Link the end of each source verse to the end of the target verse.
        source_positions = np.append(
            self.seed.starts[links.verse_index] + links.source_index,
            self.seed.starts[next_verse_indices] - 1,
        )
        target_positions = np.append(
            target.starts[links.verse_index] + links.target_index,
            target.starts[next_verse_indices] - 1,
        )
        weights = np.append(links.weight, np.ones(len(next_verse_indices)))
        order = np.argsort(source_positions - weights / 2, kind="stable")
        counts = np.bincount(source_positions, minlength=self.seed.starts[-1])
        self._link_offsets = np.append(0, counts.cumsum()).astype(np.int32)
        self._link_targets = target_positions[order].astype(np.int32)
        self._link_weights = weights[order].astype(np.float32)
        best_links = np.minimum(self._link_offsets[:-1], len(order) - 1)
        is_sure = (counts > 0) & (self._link_weights[best_links] > _SURE_LINK_WEIGHT)
        self.aligned_word_ids = np.where(
            is_sure, target.tokens[self._link_targets[best_links]], END
        )
        """The word id of each position's strongest link, or `END` if it has no sure link."""

    @property
    def context_count(self) -> int:
        """The number of contexts in the seed, which is also the id of any unseen context."""
        return len(self._keys)

    def lookup_contexts(self, verses: SourceVerses) -> np.ndarray:
        """Return the context ids of `verses`, as [position, context type]."""
        keys = _pack_keys(verses.compute_context_keys())
        unique_keys, inverse_indices = np.unique(keys.T.ravel(), return_inverse=True)
        insertion_indices = np.minimum(
            np.searchsorted(self._keys, unique_keys), len(self._keys) - 1
        )
        context_ids = np.where(
            self._keys[insertion_indices] == unique_keys, insertion_indices, len(self._keys)
        ).astype(np.int32)
        return context_ids[inverse_indices].reshape(-1, len(keys))

    def count_occurrences(self, context_ids: np.ndarray, masked_verses: slice) -> np.ndarray:
        """Return the seed count of each context outside `masked_verses`."""
        counts = np.empty(len(context_ids), np.int64)
        masked_positions = self.seed.starts[[masked_verses.start, masked_verses.stop]]
        _count_unmasked(
            context_ids.copy(),
            self._occurrences,
            self._occurrence_offsets,
            masked_positions,
            counts,
        )
        return counts

    def score_affixes(
        self,
        contexts: np.ndarray,
        seed_weights: np.ndarray,
        affix_ids: np.ndarray,
        inverse_frequencies: np.ndarray,
        output: np.ndarray,
    ) -> None:
        """Fill `output`, [position, affix], with P(affix | source inflection) / P(affix).

        `affix_ids` is [word, 2], and negative for a word with no affix.
        """
        _accumulate_affix_ratios(
            contexts, INFLECTION_CONTEXTS, MAX_AFFIX_SAMPLES, _AFFIX_SMOOTHING_COUNT,
            seed_weights, self._occurrences,
            self._occurrence_offsets, self._verse_indices, self.aligned_word_ids, affix_ids,
            inverse_frequencies, output,
        )  # fmt: skip

    def lookup_translations(
        self,
        contexts: np.ndarray,
        seed_weights: np.ndarray,
        position_offset: int,
        max_occurrences: int,
    ) -> tuple[TranslationEvidence, np.ndarray]:
        """Return the translation evidence for one verse's `contexts`, and each token's OOV weight.

        The out-of-vocabulary (OOV) weight is the back-off mass that no context took, from 0 to 1.
        `seed_weights` has a weight for each seed verse. Positions start at `position_offset`.
        A context with over `max_occurrences` is sampled, in proportion to its back-off mass, so
        that the cost of a verse does not grow with the seed.
        """
        capacity = len(contexts) * len(BACKOFF_LEVELS) * max_occurrences * _MAX_LINKS
        evidence = TranslationEvidence(
            np.empty(capacity, np.int32),
            np.empty(capacity, np.int32),
            np.empty(capacity, np.float32),
        )
        oov_weights = np.empty(len(contexts), np.float32)
        count = _collect_evidence(
            contexts, position_offset, BACKOFF_LEVELS, SMOOTHING_COUNTS, max_occurrences,
            seed_weights,
            self._occurrences, self._occurrence_offsets, self._verse_indices,
            self._link_offsets, self._link_targets, self._link_weights, *evidence, oov_weights,
        )  # fmt: skip
        return TranslationEvidence(*(column[:count] for column in evidence)), oov_weights


def _pack_keys(keys: np.ndarray) -> np.ndarray:
    """Clear the low bits of `keys` for a position, and put the context type in the top four."""
    rows = np.arange(len(keys), dtype=np.uint64)[:, None] << _TYPE_SHIFT
    return keys >> (_POSITION_BITS + np.uint64(4)) << _POSITION_BITS | rows


@kernel
def _count_unmasked(
    context_ids: np.ndarray,
    occurrences: np.ndarray,
    occurrence_offsets: np.ndarray,
    masked_positions: np.ndarray,
    counts: np.ndarray,
) -> None:
    for index in range(len(counts)):
        context_id = context_ids[index]
        start, stop = occurrence_offsets[context_id], occurrence_offsets[context_id + 1]
        counts[index] = stop - start
        for occurrence in range(start, stop):
            counts[index] -= masked_positions[0] <= occurrences[occurrence] < masked_positions[1]


@kernel
def _accumulate_affix_ratios(
    contexts: np.ndarray,
    context_types: np.ndarray,
    max_samples: int,
    smoothing_count: float,
    seed_weights: np.ndarray,
    occurrences: np.ndarray,
    occurrence_offsets: np.ndarray,
    verse_indices: np.ndarray,
    aligned_word_ids: np.ndarray,
    affix_ids: np.ndarray,
    inverse_frequencies: np.ndarray,
    output: np.ndarray,
) -> None:
    for position in range(len(contexts)):
        total = np.float32(smoothing_count)
        for context_type in context_types:
            start = occurrence_offsets[contexts[position, context_type]]
            occurrence_count = occurrence_offsets[contexts[position, context_type] + 1] - start
            sample_count = min(occurrence_count, max_samples)
            stride = occurrence_count / max(sample_count, 1)
            for sample in range(sample_count):
                occurrence = occurrences[start + int(sample * stride)]
                word_id = aligned_word_ids[occurrence]
                if affix_ids[word_id, 0] >= 0 and seed_weights[verse_indices[occurrence]] > 0:
                    output[position, affix_ids[word_id, 0]] += 1
                    output[position, affix_ids[word_id, 1]] += 1
                    total += 1
        scale, floor = 1 / total, np.float32(smoothing_count) / total
        for affix in range(output.shape[1]):
            output[position, affix] = (
                output[position, affix] * inverse_frequencies[affix] * scale + floor
            )


@kernel
def _collect_evidence(
    contexts: np.ndarray,
    position_offset: int,
    backoff_levels: np.ndarray,
    smoothing_counts: np.ndarray,
    max_samples: int,
    seed_weights: np.ndarray,
    occurrences: np.ndarray,
    occurrence_offsets: np.ndarray,
    verse_indices: np.ndarray,
    link_offsets: np.ndarray,
    link_targets: np.ndarray,
    link_weights: np.ndarray,
    positions: np.ndarray,
    seed_positions: np.ndarray,
    weights: np.ndarray,
    oov_weights: np.ndarray,
) -> int:
    count = 0
    for position in range(len(contexts)):
        remaining_mass, backoff_mass = 1.0, 1.0
        for context_type in range(len(backoff_levels)):
            if (
                context_type == 0
                or backoff_levels[context_type] != backoff_levels[context_type - 1]
            ):
                level_size = 0
                for level in backoff_levels:
                    level_size += level == backoff_levels[context_type]
                backoff_mass = remaining_mass / level_size
            if backoff_mass < _MIN_BACKOFF_MASS:
                break
            start = occurrence_offsets[contexts[position, context_type]]
            occurrence_count = occurrence_offsets[contexts[position, context_type] + 1] - start
            sample_count = min(occurrence_count, 1 + int((max_samples - 1) * backoff_mass))
            stride, total = occurrence_count / max(sample_count, 1), 0.0
            for sample in range(sample_count):
                total += seed_weights[verse_indices[occurrences[start + int(sample * stride)]]]
            sample_weight = (
                backoff_mass * stride / (total * stride + smoothing_counts[context_type])
            )
            remaining_mass -= sample_weight * total
            for sample in range(sample_count):
                occurrence = occurrences[start + int(sample * stride)]
                weight = sample_weight * seed_weights[verse_indices[occurrence]]
                if weight > 0:
                    first_link = link_offsets[occurrence]
                    for link_index in range(
                        first_link, min(link_offsets[occurrence + 1], first_link + _MAX_LINKS)
                    ):
                        positions[count], seed_positions[count] = (
                            position_offset + position,
                            link_targets[link_index],
                        )
                        weights[count] = weight * link_weights[link_index]
                        count += 1
        oov_weights[position] = max(remaining_mass, 0.0)
    return count
