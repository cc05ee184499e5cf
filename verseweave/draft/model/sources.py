"""The ensemble of selected sources: their indices, weights, retriever and length model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from verseweave.draft.model.contexts import SourceVerses
from verseweave.draft.model.entities import EntityIndex
from verseweave.draft.model.lengths import LengthModel
from verseweave.draft.model.retrieval import TERM_CONTEXTS, VerseRetriever
from verseweave.draft.model.target import TargetSeed
from verseweave.draft.model.translation_index import TranslationIndex


@dataclass(frozen=True)
class EncodedSources:
    """Verses encoded for look-up. `verses` and `contexts` have one item per source."""

    verses: list[SourceVerses]
    contexts: list[np.ndarray]
    """[position, context type]: context ids in the source's `TranslationIndex`."""
    vectors: sparse.csr_array
    """[verse, term]: TF-IDF vectors for retrieval."""
    entity_ids_by_verse: Sequence[Sequence[int]]
    """For each verse, the entities known to be in it."""

    @cached_property
    def letter_counts(self) -> np.ndarray:
        """[source, verse]: the number of characters, without spaces."""
        return np.array([source.letter_counts for source in self.verses])

    @cached_property
    def lengths(self) -> np.ndarray:
        """[source, verse]: the number of tokens."""
        return np.array([np.diff(source.starts) - 1 for source in self.verses])


class SourceEnsemble:
    """The per-source models, with the retriever and the length models that combine them."""

    def __init__(
        self,
        translation_indices: Sequence[TranslationIndex],
        weights: np.ndarray,
        entity_index: EntityIndex,
        entity_ids_by_verse: Sequence[Sequence[int]],
        target: TargetSeed,
    ) -> None:
        """Sources are in descending order of `weights`."""
        self.translation_indices, self.weights, self.entity_index = (
            translation_indices,
            weights,
            entity_index,
        )
        self.length_ratios = np.array([source.length_ratio for source in translation_indices])
        self.retriever = VerseRetriever(
            [
                np.column_stack(list(map(source.compute_seed_contexts, TERM_CONTEXTS)))
                for source in translation_indices
            ],
            [source.seed.starts for source in translation_indices],
            [source.context_count for source in translation_indices],
            self.weights,
        )
        self._seed_entity_ids = entity_ids_by_verse
        seeds = [source.seed for source in translation_indices]
        seed_lengths = np.array([np.diff(seed.starts) - 1 for seed in seeds])
        self.covered_verse_indices = np.flatnonzero(seed_lengths.any(0))
        """The seed verses that at least one source has."""
        self.token_length_model = LengthModel(seed_lengths, np.diff(target.starts) - 1)
        self.letter_length_model = LengthModel(
            np.array([seed.letter_counts for seed in seeds]), target.letter_counts
        )

    def encode_seed_verses(self, verse_indices: Sequence[int]) -> EncodedSources:
        """Encode the source side of the seed verses at `verse_indices`."""
        verses, contexts = self._lookup_contexts(
            [
                [source.seed.verses[index] for index in verse_indices]
                for source in self.translation_indices
            ]
        )
        return EncodedSources(
            verses,
            contexts,
            self.retriever.seed_vectors[verse_indices],
            [self._seed_entity_ids[index] for index in verse_indices],
        )

    def encode_verses(
        self,
        tokens: Sequence[Sequence[Sequence[str]]],
        entity_ids_by_verse: Sequence[Sequence[int]],
    ) -> EncodedSources:
        """Encode new verses, whose `tokens` are [source][verse][token]."""
        verses, contexts = self._lookup_contexts(tokens)
        vectors = self.retriever.vectorise_verses(
            [source_contexts[:, TERM_CONTEXTS] for source_contexts in contexts],
            [source_verses.starts for source_verses in verses],
        )
        return EncodedSources(verses, contexts, vectors, entity_ids_by_verse)

    def _lookup_contexts(
        self, tokens: Sequence[Sequence[Sequence[str]]]
    ) -> tuple[list[SourceVerses], list[np.ndarray]]:
        verses = [SourceVerses.from_tokens(source) for source in tokens]
        return verses, [
            translation_index.lookup_contexts(source_verses)
            for translation_index, source_verses in zip(
                self.translation_indices, verses, strict=True
            )
        ]
