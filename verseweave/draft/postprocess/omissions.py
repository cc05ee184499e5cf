"""Finds the content words that most sources have and a decoded verse has not translated."""

from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding.slots import FIRST_NAME_SLOT
from verseweave.draft.decoding.verse_context import VerseContext
from verseweave.draft.model.contexts import WORD, SourceVerses
from verseweave.draft.model.entities import MIN_REQUIRED_SUPPORT
from verseweave.draft.model.phonetic_similarity import compute_bigram_dice
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import SeedModelState
from verseweave.draft.postprocess.dictionary_constraints import MIN_REQUIRED_CONFIDENCE
from verseweave.text.tokenise import is_word

MIN_TRANSLATION_SUPPORT = 0.3
"""A seed word is inserted if the sources' uncovered tokens give it this translation weight."""

MIN_CARRY_SUPPORT = 0.8
"""A word is carried if sources of this total weight have an uncovered content word near it."""

_MAX_COVERAGE = 0.4
_MIN_UNKNOWN_WEIGHT = 0.7
_MAX_DECODED_WEIGHT = 0.25
_MAX_CONTENT_FREQUENCY = 0.003
"""A target word with a higher relative frequency in the seed is treated as a function word."""
_MAX_SOURCE_FREQUENCY = 0.0003
"""The same limit for a word to carry. It is lower, because carried words are rarely correct."""
_MIN_CONTENT_WEIGHT = 0.5
_MIN_FALLBACK_CONTENT_WEIGHT = 0.85
_MAX_DISTANCE = 0.2
"""The most by which the relative positions of one word differ between sources."""
_MIN_EXPECTED_COUNT = 0.1
_MAX_SIMILARITY = 0.4
"""A word that is more similar than this to a word of the verse is another form of that word."""
_MIN_ALIGNMENT_WEIGHT = 0.01
_MIN_NAME_SIMILARITY = 0.4


class DroppedTranslation(NamedTuple):
    """A word of the verse's vocabulary that the sources call for and the search left out."""

    slot: int
    relative_position: float
    support: float
    """Its translation weight from the uncovered tokens, averaged over the sources."""


class UntranslatedWord(NamedTuple):
    """A word of the sources that has no agreed translation."""

    fallback_position: int | None
    """Its position in the fallback source, or None if that source lacks the verse."""
    relative_position: float
    support: float
    """The total weight of the sources that have it."""
    is_proper_noun: bool


def get_fallback_rank(state: SeedModelState) -> int:
    """Return the index in `state.source_indices` of the source from which words are carried."""
    return 0 if state.fallback_index is None else state.source_indices.index(state.fallback_index)


class OmissionFinder:
    """Tracks the untranslated content words of one verse's sources. Each is returned once."""

    def __init__(
        self,
        seed_model: SeedModel,
        context: VerseContext,
        decoded_slots: np.ndarray,
        coverage: np.ndarray,
    ) -> None:
        """`coverage` is [position]: the degree to which `decoded_slots` translate each token."""
        fallback_source = get_fallback_rank(seed_model.state)
        self._context, layout = context, context.layout
        self._relative_positions = layout.relative_positions
        self._has_fallback = layout.weights[fallback_source] > 0
        # Without the fallback source, the top source shows where a word is missing.
        anchor_source = fallback_source if self._has_fallback else int(layout.weights.argmax())
        self._is_anchor = layout.source_indices == anchor_source
        self._anchor_index = seed_model.sources.translation_indices[anchor_source]
        self._is_content_slot = (
            np.fromiter(map(is_word, context.slot_texts), bool)
            & (context.slot_statistics.frequency < _MAX_CONTENT_FREQUENCY)
            & (context.slot_to_name < 0)
        )
        self._is_content_slot[: FIRST_NAME_SLOT + len(context.oov_names)] = False
        self._is_pending = np.fromiter(map(is_word, layout.tokens), bool)
        for name in context.names:
            self._is_pending[name.positions] &= name.support < MIN_REQUIRED_SUPPORT
        # `apply_dictionary_constraints` inserts the required entries.
        for mention in context.entry_slots.mentions:
            if mention.confidence >= MIN_REQUIRED_CONFIDENCE:
                self._is_pending &= mention.position_weights == 0
        self._is_decoded = context.similarities[decoded_slots].max(0, initial=0) > _MAX_SIMILARITY
        self._is_decoded[decoded_slots] = True
        # Coverage misses a translation that is far from its source token's position.
        decoded_weights = (self._is_decoded & self._is_content_slot) @ context.translation_weights
        # It also lets any rare target word cover an unknown source token.
        is_unknown = context.oov_weights > _MIN_UNKNOWN_WEIGHT
        self._is_uncovered = ((coverage < _MAX_COVERAGE) | is_unknown) & (
            decoded_weights < _MAX_DECODED_WEIGHT
        )
        self._content_weights = (
            context.oov_weights + self._is_content_slot @ context.translation_weights
        )

    def resolve_unknown_token(self, alignment: np.ndarray) -> UntranslatedWord | None:
        """Return the word that a decoded `UNKNOWN` stands for, given its weights by position."""
        scores = alignment * self._context.oov_weights * self._is_pending
        positions = self._select_position_per_source(scores, _MIN_ALIGNMENT_WEIGHT)
        self._is_pending[positions] = False
        anchors = positions[self._is_anchor[positions]]
        return self._build_carried_word(int(anchors[0]), positions) if len(anchors) else None

    def find_dropped_translations(self) -> list[DroppedTranslation]:
        """Return the seed's translations on which the uncovered tokens of the sources agree."""
        context, layout = self._context, self._context.layout
        is_candidate = self._is_content_slot & (
            context.slot_statistics.expected_count > _MIN_EXPECTED_COUNT
        )
        slots = np.flatnonzero(is_candidate & ~self._is_decoded)
        weights = context.translation_weights[slots] * self._is_uncovered
        omissions = []
        while len(slots):
            weights *= self._is_pending
            supports = np.maximum.reduceat(weights, layout.source_starts[:-1], 1) @ layout.weights
            if supports[row := supports.argmax()] < MIN_TRANSLATION_SUPPORT:
                break
            positions = self._select_position_per_source(weights[row], _MIN_ALIGNMENT_WEIGHT)
            self._is_pending[positions] = False
            relative_position = np.average(
                self._relative_positions[positions],
                weights=weights[row, positions] * layout.weights[layout.source_indices[positions]],
            )
            omissions.append(
                DroppedTranslation(int(slots[row]), float(relative_position), float(supports[row]))
            )
            weights[row] = weights[context.similarities[slots[row], slots] > _MAX_SIMILARITY] = 0
        return omissions

    def find_untranslated_words(self) -> list[UntranslatedWord]:
        """Return the fallback source's uncovered content words that most sources also have."""
        is_omitted = self._is_uncovered & (self._content_weights > _MIN_CONTENT_WEIGHT)
        anchors = np.flatnonzero(
            is_omitted
            & self._is_anchor
            & self._is_pending
            & (self._content_weights > _MIN_FALLBACK_CONTENT_WEIGHT)
        )
        anchors = anchors[self._compute_seed_frequencies(anchors) < _MAX_SOURCE_FREQUENCY]
        omissions = []
        # The least known word comes first, and takes the other sources' tokens near it.
        for anchor in anchors[np.argsort(-self._context.oov_weights[anchors], kind="stable")]:
            distances = np.abs(self._relative_positions - self._relative_positions[anchor])
            positions = self._select_position_per_source(
                (_MAX_DISTANCE - distances) * is_omitted * self._is_pending, 0
            )
            omission = self._build_carried_word(int(anchor), positions)
            if omission.support >= MIN_CARRY_SUPPORT:
                self._is_pending[positions] = False
                omissions.append(omission)
        return omissions

    def _compute_seed_frequencies(self, anchors: np.ndarray) -> np.ndarray:
        """Return each anchor's relative frequency in its source's seed verses, 0 for a hapax."""
        index, tokens = self._anchor_index, self._context.layout.tokens
        verse = SourceVerses.from_tokens([[tokens[position] for position in anchors]])
        context_ids = index.lookup_contexts(verse)[verse.starts[0] : verse.starts[1] - 1, WORD]
        counts = index.count_occurrences(context_ids, self._context.masked_verses)
        return np.maximum(counts - 1, 0) / index.seed.starts[-1]

    def _build_carried_word(self, anchor: int, positions: np.ndarray) -> UntranslatedWord:
        layout = self._context.layout
        weights = layout.weights[layout.source_indices[positions]]
        return UntranslatedWord(
            fallback_position=anchor if self._has_fallback else None,
            relative_position=float(weights @ self._relative_positions[positions] / weights.sum()),
            support=float(weights.sum()),
            is_proper_noun=self._is_proper_noun(anchor),
        )

    def _is_proper_noun(self, anchor: int) -> bool:
        """Return whether the token is in a name, or most sources capitalise a similar word."""
        layout, word = self._context.layout, self._context.layout.tokens[anchor]
        if word.islower():
            return False
        if any(anchor in name.positions for name in self._context.names):
            return True
        sources = {
            source
            for source, token in zip(layout.source_indices.tolist(), layout.tokens, strict=True)
            if not token.islower() and compute_bigram_dice(word, token) >= _MIN_NAME_SIMILARITY
        }
        return bool(layout.weights[list(sources)].sum() >= MIN_REQUIRED_SUPPORT)

    def _select_position_per_source(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """Return each source's highest-scoring position, if its score exceeds `threshold`."""
        layout = self._context.layout
        positions = np.lexsort((-scores, layout.source_indices))[layout.source_starts[:-1]]
        return positions[scores[positions] > threshold]
