"""The multi-source drafter: training on a seed, and translation. See docs/drafter.md."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, compress

import numpy as np
from threadpoolctl import threadpool_limits

from verseweave.draft.decoding.batch import VerseBatch, batch_by_length
from verseweave.draft.decoding.batching import map_batches, tokenise_verses
from verseweave.draft.decoding.sampling import SamplingConfig
from verseweave.draft.decoding.search import SearchConfig, search_translations
from verseweave.draft.decoding_cache import DecodedVerse, DecodingCache, list_verse_keys
from verseweave.draft.model.chunking import TokensBySource
from verseweave.draft.model.dictionary import Glosses
from verseweave.draft.model.entities import Entity
from verseweave.draft.model.orthography import compute_initial_capital_level
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import (
    EntityIdsByVerse,
    TextsBySource,
    check_verse_counts,
    replace_glosses,
)
from verseweave.draft.model.synonyms import find_synonyms
from verseweave.draft.nn import pretrained
from verseweave.draft.nn.scorer import Scorer
from verseweave.draft.postprocess import confidence, quotes
from verseweave.draft.postprocess.confidence import Calibration, QualityExamples
from verseweave.draft.postprocess.detokenise import DraftedVerse, TokenHypothesis, detokenise_verse
from verseweave.draft.postprocess.dictionary_constraints import apply_dictionary_constraints
from verseweave.draft.postprocess.name_constraints import OutputUnit
from verseweave.draft.postprocess.oov import OovResolver
from verseweave.draft.source_weights import fit_selected_state
from verseweave.draft.teacher_forcing import build_masked_batch
from verseweave.draft.training import split_seed, train_scorer
from verseweave.errors import InputError
from verseweave.memory import release_free_memory
from verseweave.progress import SILENT, Progress
from verseweave.text.tokenise import is_word
from verseweave.workers import Workers, map_distributed, map_parallel

_CHUNK_VERSES = 1024
_MAX_THREADED_CHUNKS = 3
"""A job with more chunks than this is distributed over processes."""


@dataclass(frozen=True, kw_only=True)
class DrafterConfig:
    """The size limits of a drafter, which trade quality against time."""

    candidate_count: int
    """The number of top-ranked sources that are aligned with the seed."""
    source_count: int
    """The number of those that are kept for decoding."""
    full_text_source_count: int
    """The number of kept sources whose full text is searched for near-synonyms."""
    max_training_tokens: int
    """The most seed tokens that the scorer is fine-tuned on. The count model uses all of them."""
    search_config: SearchConfig


DEFAULT_CONFIG = DrafterConfig(
    candidate_count=32,
    source_count=24,
    full_text_source_count=6,
    max_training_tokens=40_000,
    search_config=SearchConfig(),
)
FAST_CONFIG = DrafterConfig(
    candidate_count=8,
    source_count=5,
    full_text_source_count=0,
    max_training_tokens=10_000,
    search_config=SearchConfig(
        sampling=SamplingConfig(sample_count=5, shortlist_size=12, temperature=0.5)
    ),
)


@dataclass(frozen=True)
class Drafter:
    """A trained translation model: count model, fine-tuned scorer and confidence calibration."""

    seed_model: SeedModel
    scorer: Scorer
    calibration: Calibration

    @classmethod
    def from_seed(
        cls,
        seed: Sequence[str],
        sources: TextsBySource,
        *,
        entities: Sequence[Entity] = (),
        entity_ids_by_verse: EntityIdsByVerse = (),
        read_full_texts: Callable[[Sequence[int]], TextsBySource] | None = None,
        glosses: Sequence[Glosses] = (),
        fallback_index: int | None = None,
        config: DrafterConfig = DEFAULT_CONFIG,
        random_seed: int = 0,
        workers: Workers = None,
        progress: Progress = SILENT,
    ) -> "Drafter":
        """Train on `seed`, the target's raw verses, and `sources`, each source's text for them.

        `entity_ids_by_verse` has the indices in `entities` of the names known to be in each seed
        verse. `read_full_texts` takes indices in `sources`, and returns all the verses of those
        sources in parallel. `glosses` has each source's dictionary entries. Untranslatable words
        are carried from `sources[fallback_index]`, by default the highest-weighted source.
        """
        rng = np.random.default_rng(random_seed)
        # More BLAS threads would compete with the workers, and could change the rounding of sums.
        with threadpool_limits(1):
            state = fit_selected_state(
                seed,
                sources,
                entities=entities,
                entity_ids_by_verse=entity_ids_by_verse,
                glosses=glosses,
                fallback_index=fallback_index,
                source_count=config.source_count,
                workers=workers,
                progress=progress,
            )
            release_free_memory()
            with progress.working("Indexing the seed"):
                model = SeedModel(replace_glosses(state, glosses, read_full_texts))
            if (
                read_full_texts
                and len(indices := model.state.source_indices[: config.full_text_source_count]) > 2
            ):
                with progress.working("Reading the sources' whole text"):
                    synonyms = find_synonyms(
                        model.target,
                        model.sources.translation_indices,
                        read_full_texts(indices),
                        workers,
                    )
                model.state = replace(model.state, synonyms=synonyms)
            release_free_memory()
            train_indices, held_out_indices = split_seed(model, config.max_training_tokens, rng)
            scorer = train_scorer(model, train_indices, rng, workers, progress)
            with progress.working("Testing on held-out verses"):
                return cls(model, scorer, Calibration())._calibrate_confidence(
                    held_out_indices, config.search_config, workers
                )

    def _calibrate_confidence(
        self, held_out_indices: np.ndarray, search_config: SearchConfig, workers: Workers
    ) -> "Drafter":
        """Translate held-out seed verses, and return a copy with its calibration fitted to them."""
        state, references = self.seed_model.state, self.seed_model.orthography.seed_tokens
        groups = batch_by_length(np.diff(self.seed_model.target.starts), held_out_indices)
        batches = map_parallel(
            lambda group: self.decode_batch(
                build_masked_batch(self.seed_model, group, is_held_out=True),
                search_config,
            ),
            groups,
            workers,
        )
        hypotheses = {
            verse_index: hypothesis
            for group, batch in zip(groups, batches, strict=True)
            for verse_index, hypothesis in zip(group.tolist(), batch, strict=True)
        }
        examples = QualityExamples.from_hypotheses(
            [hypothesis.quality_features for hypothesis in hypotheses.values()],
            [
                self.detokenise_hypothesis(hypothesis, state.initial_capital_levels[index]).text
                for index, hypothesis in hypotheses.items()
            ],
            [state.seed[index] for index in hypotheses],
        )
        calibration = confidence.fit_calibration(
            [hypothesis.units for hypothesis in hypotheses.values()],
            [references[verse_index] for verse_index in hypotheses],
            examples.estimate_biases(pretrained.load_pretrained_weights().quality_weights),
        )
        return replace(self, calibration=calibration)

    def decode_batch(self, batch: VerseBatch, search_config: SearchConfig) -> list[TokenHypothesis]:
        """Translate `batch`, and resolve the names and out-of-vocabulary tokens."""
        results = search_translations(batch, self.scorer, search_config)
        tokens_by_verse = OovResolver(self.seed_model).resolve_batch(batch, results)
        tokens_by_verse = [
            apply_dictionary_constraints(context, result.slots, tokens)
            for context, result, tokens in zip(
                batch.contexts, results, tokens_by_verse, strict=True
            )
        ]
        return [
            TokenHypothesis(tokens, confidence.extract_quality_features(context, result, tokens))
            for context, result, tokens in zip(
                batch.contexts, results, tokens_by_verse, strict=True
            )
        ]

    def detokenise_hypothesis(
        self, hypothesis: TokenHypothesis, capital_level: int | None
    ) -> DraftedVerse:
        """Return `hypothesis` as cased and spaced text, with its confidence."""
        if not hypothesis.units:
            return DraftedVerse("", 0.0)
        expected_scores = confidence.estimate_scores(
            hypothesis.quality_features, pretrained.load_pretrained_weights().quality_weights
        )
        return detokenise_verse(
            self.seed_model.orthography,
            self.calibration,
            hypothesis.units,
            capital_level,
            expected_scores,
        )

    def draft_verses(
        self,
        sources: TextsBySource,
        *,
        entity_ids_by_verse: EntityIdsByVerse = (),
        is_continuation: Sequence[bool] = (),
        search_config: SearchConfig = DEFAULT_CONFIG.search_config,
        workers: Workers = None,
        progress: Progress = SILENT,
        cache: DecodingCache | None = None,
    ) -> list[DraftedVerse]:
        """Translate verses from their raw text in `sources`, which are ordered as in training.

        `is_continuation` marks the verses that directly follow the previous one, so that a
        quotation can span both. A verse that no source has gets an empty text. The result does not
        depend on `workers`. `cache` supplies the verses that it does not evict, and gets the rest.
        """
        if len(sources) != (source_count := len(self.seed_model.state.source_tokenisers)):
            raise InputError(
                f"The drafter was trained on {source_count} sources, but got {len(sources)}."
            )
        check_verse_counts(sources, "requested")
        verse_count = len(sources[0])
        drafts: list[DraftedVerse] = []
        passage: list[DecodedVerse] = []
        with threadpool_limits(1):
            entity_ids = entity_ids_by_verse or [()] * verse_count
            verses = (
                self._decode_uncached_verses(cache, sources, entity_ids, search_config, workers)
                if cache
                else self._decode_verses(sources, entity_ids, search_config, workers)
            )
            for next_index, verse in enumerate(progress.track(verses, "Drafting", verse_count), 1):
                passage.append(verse)
                if next_index >= len(is_continuation) or not is_continuation[next_index]:
                    drafts += self._detokenise_passage(passage)
                    passage = []
        return drafts

    @cached_property
    def _quote_families(self) -> list[list[quotes.MarkPair]]:
        return quotes.learn_mark_groups(self.seed_model.orthography.normalised_seed_tokens)

    def _detokenise_passage(self, verses: Sequence[DecodedVerse]) -> list[DraftedVerse]:
        """Balance the quotation marks and brackets of consecutive verses, and detokenise them."""
        tokens_by_verse = [
            hypothesis.units
            for hypothesis, *_ in verses
            if any(is_word(token.text) for token in hypothesis.units)
        ]
        for quote_levels in self._quote_families:
            quotes.balance_marks(tokens_by_verse, quote_levels)
        return [
            self.detokenise_hypothesis(hypothesis, capital_level)
            for hypothesis, capital_level, _ in verses
        ]

    def _decode_uncached_verses(
        self,
        cache: DecodingCache,
        sources: TextsBySource,
        entity_ids: EntityIdsByVerse,
        search_config: SearchConfig,
        workers: Workers,
    ) -> Iterator[DecodedVerse]:
        """Yield every verse, and decode only those that `cache` lacks after its eviction."""
        cache.evict_verses(self.seed_model, sources)
        keys = list_verse_keys(sources)
        is_missing = [key not in cache.verses for key in keys]
        new_verses = self._decode_verses(
            [list(compress(texts, is_missing)) for texts in sources],
            list(compress(entity_ids, is_missing)),
            search_config,
            workers,
        )
        for key, is_decoded in zip(keys, is_missing, strict=True):
            if is_decoded:
                cache.verses[key] = next(new_verses)
            # The units are copied, since their quotation marks are balanced in place.
            hypothesis, capital_level, _ = cache.verses[key]
            yield DecodedVerse(hypothesis._replace(units=list(hypothesis.units)), capital_level)

    def _decode_verses(
        self,
        sources: TextsBySource,
        entity_ids: EntityIdsByVerse,
        search_config: SearchConfig,
        workers: Workers,
    ) -> Iterator[DecodedVerse]:
        starts = range(0, len(entity_ids), _CHUNK_VERSES)
        chunks = (
            ([texts[rows] for texts in sources], entity_ids[rows])
            for rows in (slice(start, start + _CHUNK_VERSES) for start in starts)
        )
        # Threads share the batches of one chunk, whereas each process decodes whole chunks.
        if workers == 1 or len(starts) <= _MAX_THREADED_CHUNKS:
            return chain.from_iterable(
                self._decode_chunk(chunk, search_config, workers) for chunk in chunks
            )
        decode_chunk = partial(self._decode_chunk, search_config=search_config, workers=1)
        return chain.from_iterable(
            map_distributed(lambda chunk: list(decode_chunk(chunk)), chunks, workers, long=True)
        )

    def _decode_chunk(
        self,
        chunk: tuple[TextsBySource, EntityIdsByVerse],
        search_config: SearchConfig,
        workers: Workers,
    ) -> Iterator[DecodedVerse]:
        """Decode source texts with their entity ids. An overlong verse is decoded in segments."""
        sources, entity_ids_by_verse = chunk
        verses = tokenise_verses(self.seed_model, sources)
        # The entities known to be in a verse are assigned to its first segment.
        entity_ids_by_segment = [
            () if segment_index else entity_ids
            for entity_ids, verse in zip(entity_ids_by_verse, verses, strict=True)
            for segment_index in range(len(verse.segments))
        ]
        hypotheses = map_batches(
            partial(self.decode_batch, search_config=search_config),
            self.seed_model,
            [segment for verse in verses for segment in verse.segments],
            entity_ids_by_segment,
            workers,
        )
        for source_tokens, segments in verses:
            parts = [next(hypotheses) for _ in segments] or [
                self._transliterate_verse(source_tokens)
            ]
            tokens = [token for part in parts for token in part.units]
            yield DecodedVerse(
                TokenHypothesis(tokens, np.mean([part.quality_features for part in parts], 0)),
                compute_initial_capital_level(source_tokens),
            )

    def _transliterate_verse(self, verse: TokensBySource) -> TokenHypothesis:
        """Copy a verse that no selected source has from another source, in the target's script."""
        words = self.seed_model.transliterator.transliterate_words(next(filter(None, verse), []))
        tokens = [OutputUnit(word, "borrowed", 0.0, confidence=0.0) for word in words]
        return TokenHypothesis(tokens, np.zeros(confidence.QUALITY_FEATURE_COUNT))
