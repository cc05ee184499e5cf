"""The count model: all indices and statistics that decoding reads."""

from functools import cache, cached_property

import numpy as np

from verseweave.draft.model.class_ngrams import ClassNgramModel
from verseweave.draft.model.entities import EntityIndex
from verseweave.draft.model.loanwords import LoanwordTransliterator
from verseweave.draft.model.morphology import Morphology
from verseweave.draft.model.name_presence import NamePresenceModel
from verseweave.draft.model.orthography import Orthography
from verseweave.draft.model.sources import SourceEnsemble
from verseweave.draft.model.state import SeedModelState, build_dictionary
from verseweave.draft.model.target import TargetSeed
from verseweave.draft.model.transduction import Transducer
from verseweave.draft.model.translation_index import TranslationIndex
from verseweave.draft.model.word_classes import AFFIX_COUNT, PREFIX_FACTOR, SUFFIX_FACTOR
from verseweave.draft.model.word_shapes import WordShapeModel
from verseweave.literals.masking import MASKS

_MAX_RELATIVES = 6
_MIN_COGNATE_RATIO = 0.025


class SeedModel:
    """Built deterministically from a `SeedModelState`, which is all that is stored or pickled."""

    def __init__(self, state: SeedModelState) -> None:
        self.state, self.word_classes = state, state.word_classes
        self.orthography = Orthography(
            state.seed, state.initial_capital_levels, state.target_tokeniser
        )
        self.target = target = TargetSeed.from_tokens(self.orthography.normalised_seed_tokens)
        self.mask_word_ids = {
            mask: target.word_ids[mask] for mask in MASKS if mask in target.word_ids
        }
        """The word id of each literal mask. A hypothesis may use only the masks in its sources."""
        translation_indices = [
            TranslationIndex(alignment, target) for alignment in state.alignments
        ]
        tokenisers = {
            source_index: state.source_tokenisers[source_index]
            for source_index in state.source_indices
        }
        entity_index = EntityIndex(state.entities, tokenisers, state.target_tokeniser, target)
        self.sources = SourceEnsemble(
            translation_indices,
            state.source_weights,
            entity_index,
            state.entity_ids_by_verse,
            target,
        )
        self.word_factors = self.word_classes.build_factor_table(target)
        self.get_factors = cache(self.word_classes.get_factors)
        self.class_ngrams = ClassNgramModel(target, self.word_factors)
        self.morphology = Morphology(target, translation_indices, self.word_classes)
        self.dictionary = build_dictionary(state)
        self.transliterator = LoanwordTransliterator(target, state.alignments)
        self.word_shapes = WordShapeModel(target)
        rare_words = target.words[2:][-max(len(target.words) // 2, 1) :]
        self.rare_word_length = sum(map(len, rare_words)) / len(rare_words)
        cognate_ratios = self.transliterator.cognate_ratios
        self.transducers = {
            source: Transducer(state.alignments[source].cognates, target.verse_count)
            for rank, source in enumerate(np.argsort(-cognate_ratios, kind="stable").tolist())
            if rank < _MAX_RELATIVES and cognate_ratios[source] >= _MIN_COGNATE_RATIO * (1 + rank)
        }
        """For the sources that share the most words with the target, by their rank."""
        has_affix = self.word_factors[:, [SUFFIX_FACTOR, PREFIX_FACTOR]].max(1) > 1
        affix_ids = self.word_factors[:, [SUFFIX_FACTOR, PREFIX_FACTOR]] + np.array(
            [0, AFFIX_COUNT], np.int32
        )
        self.affix_ids = np.ascontiguousarray(np.where(has_affix[:, None], affix_ids, -1))
        """[word, 2]: each word's suffix and prefix ids, in one id range, or -1 if it has
        neither."""
        affix_token_counts = np.repeat(target.frequencies[has_affix], 2)
        counts = np.bincount(affix_ids[has_affix].ravel(), affix_token_counts, 2 * AFFIX_COUNT) + 2
        self.inverse_affix_frequencies = (counts.sum() / 2 / counts).astype(np.float32)
        self.example_positions = np.zeros(len(target.words), np.int32)
        """For each word, one position at which it occurs in the seed."""
        self.example_positions[target.tokens] = np.arange(len(target.tokens))

    @cached_property
    def name_presence(self) -> NamePresenceModel:
        """Fitted at first use, because only the postprocessing of a draft needs it."""
        return NamePresenceModel(
            self.state, self.sources.entity_index, self.orthography.normalised_seed_tokens
        )

    def __reduce__(self) -> tuple[type, tuple[SeedModelState]]:
        return SeedModel, (self.state,)
