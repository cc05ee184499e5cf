"""The draft stage: train a drafter on a catalog's texts, and translate the requested verses."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from verseweave.catalog.manifest import Entry
from verseweave.catalog.propagation_log import read_kept_phrases
from verseweave.catalog.replaced_drafts import read_replaced_drafts
from verseweave.catalog.resources import list_glosses
from verseweave.catalog.seeds import EditedDrafts
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.corrections.application import Corrector, ParallelVerses
from verseweave.draft.decoding_cache import DecodingCache
from verseweave.draft.drafter import DEFAULT_CONFIG, Drafter, DrafterConfig
from verseweave.draft.inputs import (
    DraftInputs,
    VersePartition,
    load_draft_inputs,
    read_parallel_texts,
    read_sources,
)
from verseweave.draft.literals import draft_with_literals
from verseweave.draft.model.entities import EntityList
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import TextsBySource, replace_glosses, update_seed_state
from verseweave.draft.serialisation import TrainedDrafter
from verseweave.errors import InputError
from verseweave.literals.protection import EditionSample, LiteralProtector
from verseweave.memory import release_free_memory
from verseweave.progress import Progress
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.refs import BOOK, CHAPTER, FIRST_SEGMENT
from verseweave.schemas.verses import Spans, Verses
from verseweave.workers import Workers

LIBRARIES = ("numba", "numpy", "regex", "scipy")
"""The libraries whose versions are recorded with a run."""

HypothesesBySpan = dict[tuple[int, int], Hypothesis]
"""Hypotheses by their first and last verse key."""


class DraftResult(NamedTuple):
    """The drafted verses and their hypotheses, in verse order."""

    spans: Spans
    hypotheses: list[Hypothesis]
    decision_count: int
    """The number of lexicon decisions that were used."""
    trained_drafters: Sequence[TrainedDrafter] = ()
    """One drafter for each partition. Only `draft_partitions` fills this."""


@dataclass(frozen=True, kw_only=True)
class DraftPipeline:
    """Trains and runs drafters for the edition `target`.

    In the methods, `misaligned` maps an edition to the verses of it that must not be trained on.
    """

    snapshot: Snapshot
    target: str
    random_seed: int
    workers: Workers
    progress: Progress
    config: DrafterConfig = DEFAULT_CONFIG
    dictionaries: Sequence[Entry] = ()
    fallback_source: str | None = None
    """The source from which untranslatable words are carried. Every partition must have it. None
    means that of a restored drafter, and otherwise the highest-weighted source."""
    edited_drafts: EditedDrafts | None = None
    """Drafts outside the seed, from which only the words that a person changed are learned."""
    caches_decoding: bool = False
    """Whether each drafter reads and fills its `TrainedDrafter.decoding_cache`."""

    def draft_partitions(
        self, seed: Verses, partitions: Sequence[VersePartition], misaligned: Mapping[str, Spans]
    ) -> DraftResult:
        """Train a drafter for each of `partitions`, and translate that partition with it."""
        hypotheses: HypothesesBySpan = {}
        trained_drafters = []
        for partition in partitions:
            if not (inputs := self._load_inputs(seed, partition, misaligned)):
                continue
            protector = self._build_protector(seed, partition, inputs)
            drafter = self._train_drafter(partition, protector, inputs)
            cache = DecodingCache() if self.caches_decoding else None
            hypotheses |= self._translate_verses(drafter, protector, inputs, seed, cache)
            trained_drafter = _export_drafter(drafter, partition, inputs, misaligned)
            trained_drafters.append(replace(trained_drafter, decoding_cache=cache))
            # Free the indices before those of the next partition are built.
            del drafter, protector, inputs
            gc.collect()
            release_free_memory()
        result = _build_result(hypotheses, [drafter.decision_count for drafter in trained_drafters])
        return result._replace(trained_drafters=trained_drafters)

    def train_drafters(
        self, seed: Verses, partitions: Sequence[VersePartition], misaligned: Mapping[str, Spans]
    ) -> list[TrainedDrafter]:
        """Return the drafters that `draft_partitions` would train, without translating anything."""
        return [
            _export_drafter(
                self._train_drafter(
                    partition, self._build_protector(seed, partition, inputs), inputs
                ),
                partition,
                inputs,
                misaligned,
            )
            for partition in partitions
            if (inputs := self._load_inputs(seed, partition, misaligned))
        ]

    def redraft_verses(
        self,
        trained_drafters: Sequence[TrainedDrafter],
        seed: Verses,
        requested_spans: Spans,
        reuse_entities: bool,
    ) -> DraftResult:
        """Translate `requested_spans` with the drafters of `restore_drafters`."""
        hypotheses: HypothesesBySpan = {}
        decision_counts = []
        caches_by_sources = {
            tuple(drafter.sources): drafter.decoding_cache
            for drafter in trained_drafters
            if self.caches_decoding
        }
        for drafter, protector, inputs in self.restore_drafters(
            trained_drafters, seed, requested_spans, reuse_entities
        ):
            cache = caches_by_sources.get(tuple(inputs.source_names))
            hypotheses |= self._translate_verses(drafter, protector, inputs, seed, cache)
            decision_counts.append(inputs.decision_count)
        return _build_result(hypotheses, decision_counts)

    def restore_drafters(
        self,
        trained_drafters: Sequence[TrainedDrafter],
        seed: Verses,
        requested_spans: Spans,
        reuse_entities: bool,
    ) -> Iterator[tuple[Drafter, LiteralProtector, DraftInputs]]:
        """Update `trained_drafters` with the changes in `seed`, and yield each with its inputs.

        A verse outside every drafter's partition goes to the first drafter whose sources have it.
        With `reuse_entities`, name detection is skipped unless there is such a verse.
        """
        known_spans = Spans.union(drafter.spans for drafter in trained_drafters)
        new_spans = requested_spans.filter_rows(~requested_spans.mask_overlapping(known_spans))
        for trained_drafter in trained_drafters:
            old_spans = requested_spans.filter_rows(
                requested_spans.mask_overlapping(trained_drafter.spans)
            )
            partition = VersePartition(Spans.union([old_spans, new_spans]), trained_drafter.sources)
            has_same_entities = reuse_entities and not new_spans
            inputs = (
                self._load_cached_inputs(trained_drafter, seed, partition)
                if has_same_entities
                else self._load_inputs(seed, partition, trained_drafter.misaligned_spans)
            )
            if not inputs:
                continue
            with self.progress.working("Learning from the changes"):
                state = replace_glosses(
                    replace(trained_drafter.state, entities=list(inputs.entity_list.entities)),
                    self._load_glosses(trained_drafter.sources),
                    partial(self._read_full_texts, trained_drafter.sources),
                )
                if self.fallback_source:
                    state = replace(state, fallback_index=self._get_fallback_index(partition))
                protector = self._build_protector(seed, partition, inputs)
                seed_texts, source_texts = protector.mask_seed()
                entity_ids = inputs.entity_list.seed_entity_ids
                if not has_same_entities:
                    # The stored ids are indices into the entity list that was just replaced.
                    ids_by_text = dict(zip(seed_texts, entity_ids, strict=True))
                    retained_ids = [list(ids_by_text.get(text, ())) for text in state.seed]
                    state = replace(state, entity_ids_by_verse=retained_ids)
                seed_model = SeedModel(
                    update_seed_state(state, seed_texts, source_texts, entity_ids)
                )
            drafter = Drafter(seed_model, trained_drafter.scorer, trained_drafter.calibration)
            yield drafter, protector, inputs
            new_spans = new_spans.filter_rows(~new_spans.mask_overlapping(inputs.spans))

    def _train_drafter(
        self, partition: VersePartition, protector: LiteralProtector, inputs: DraftInputs
    ) -> Drafter:
        return Drafter.from_seed(
            *protector.mask_seed(),
            entities=inputs.entity_list.entities,
            entity_ids_by_verse=inputs.entity_list.seed_entity_ids,
            read_full_texts=partial(self._read_full_texts, partition.sources),
            glosses=self._load_glosses(partition.sources),
            fallback_index=self._get_fallback_index(partition),
            config=self.config,
            random_seed=self.random_seed,
            workers=self.workers,
            progress=self.progress,
        )

    def _get_fallback_index(self, partition: VersePartition) -> int | None:
        return partition.sources.index(self.fallback_source) if self.fallback_source else None

    def _build_protector(
        self, seed: Verses, partition: VersePartition, inputs: DraftInputs
    ) -> LiteralProtector:
        sources = [
            EditionSample(
                self.snapshot.get_edition(name).language, texts.seed_texts, texts.requested_texts
            )
            for name, texts in zip(partition.sources, inputs.sources, strict=True)
        ]
        target = EditionSample(self.snapshot.get_edition(self.target).language, seed.texts)
        return LiteralProtector(target, sources)

    def _read_full_texts(self, sources: Sequence[str], indices: Sequence[int]) -> TextsBySource:
        return read_parallel_texts(self.snapshot, [sources[index] for index in indices])

    def _load_glosses(self, sources: Sequence[str]) -> list[list[tuple[str, str]]]:
        return [
            list_glosses(self.snapshot, self.dictionaries, self.snapshot.get_edition(name).language)
            for name in sources
        ]

    def _load_inputs(
        self, seed: Verses, partition: VersePartition, misaligned: Mapping[str, Spans]
    ) -> DraftInputs | None:
        return load_draft_inputs(
            self.snapshot,
            target=self.target,
            seed=seed,
            partition=partition,
            misaligned=misaligned,
            workers=self.workers,
            progress=self.progress,
        )

    def _load_cached_inputs(
        self, drafter: TrainedDrafter, seed: Verses, partition: VersePartition
    ) -> DraftInputs | None:
        """Read the source texts, and reuse the entities that `drafter` detected."""
        if not partition.spans:
            return None
        spans, sources = read_sources(self.snapshot, seed, partition, drafter.misaligned_spans)

        def list_entity_ids(verses: Spans) -> list[list[int]]:
            return [
                [entity_id for row in drafter.entity_ids_by_verse[start:stop] for entity_id in row]
                for start, stop in zip(*drafter.spans.find_overlap_bounds(verses), strict=True)
            ]

        return DraftInputs(
            spans=spans,
            refs=self.snapshot.resolve_refs(spans, partition.sources),
            source_names=partition.sources,
            sources=sources,
            entity_list=EntityList(
                drafter.state.entities, list_entity_ids(seed), list_entity_ids(spans)
            ),
            decision_count=drafter.decision_count,
        )

    def _translate_verses(
        self,
        drafter: Drafter,
        protector: LiteralProtector,
        inputs: DraftInputs,
        seed: Verses,
        cache: DecodingCache | None,
    ) -> HypothesesBySpan:
        hypotheses = draft_with_literals(
            drafter,
            protector,
            [source.requested_texts for source in inputs.sources],
            entity_ids_by_verse=inputs.entity_list.requested_entity_ids,
            is_continuation=_mark_continuations(inputs.spans),
            search_config=self.config.search_config,
            workers=self.workers,
            progress=self.progress,
            cache=cache,
        )
        hypotheses = self._apply_corrections(
            hypotheses, seed, inputs, drafter.seed_model.state.source_indices
        )
        spans = zip(inputs.spans.keys.tolist(), inputs.spans.last_keys.tolist(), strict=True)
        return {
            span: replace(hypothesis, ref=ref)
            for span, ref, hypothesis in zip(spans, inputs.refs, hypotheses, strict=True)
            if hypothesis.text
        }

    def _apply_corrections(
        self,
        hypotheses: list[Hypothesis],
        seed: Verses,
        inputs: DraftInputs,
        source_indices: Sequence[int],
    ) -> list[Hypothesis]:
        """Repeat the substitutions that reviewers made in `seed` and in `edited_drafts`."""
        sources = [inputs.sources[index] for index in source_indices]
        drafts = read_replaced_drafts(self.snapshot, self.target, seed)
        is_edited = seed.mask_overlapping(drafts)
        draft_texts, edited_texts = list(drafts.texts), list(compress(seed.texts, is_edited))
        source_texts = [list(compress(source.seed_texts, is_edited)) for source in sources]
        checked_count = len(draft_texts)
        edited_drafts, unedited_drafts = self.edited_drafts or (None, None)
        if edited_drafts and (
            drafts := read_replaced_drafts(self.snapshot, self.target, edited_drafts)
        ):
            draft_texts += drafts.texts
            edited_texts += edited_drafts.get_texts(drafts)
            for texts, index in zip(source_texts, source_indices, strict=True):
                source_verses = self.snapshot.read_verses(inputs.source_names[index], drafts)
                texts.extend(source_verses.get_texts(drafts))
        if not draft_texts:
            return hypotheses
        kept_phrases = read_kept_phrases(self.snapshot, self.target)
        corrector = Corrector(
            draft_texts,
            ParallelVerses(edited_texts, source_texts),
            ParallelVerses(seed.texts, [source.seed_texts for source in sources]),
            unchecked_count=len(draft_texts) - checked_count,
            unedited_drafts=[
                *(unedited_drafts.texts if unedited_drafts else ()),
                *chain.from_iterable(kept_phrases.values()),
            ],
        )
        requested_texts = zip(*(source.requested_texts for source in sources), strict=True)
        phrases = (kept_phrases.get(key, ()) for key in inputs.spans.keys.tolist())
        return list(map(corrector.correct_hypothesis, hypotheses, requested_texts, phrases))


def _export_drafter(
    drafter: Drafter,
    partition: VersePartition,
    inputs: DraftInputs,
    misaligned: Mapping[str, Spans],
) -> TrainedDrafter:
    return TrainedDrafter(
        state=drafter.seed_model.state,
        scorer=drafter.scorer,
        calibration=drafter.calibration,
        sources=list(partition.sources),
        spans=inputs.spans,
        entity_ids_by_verse=[
            list(entity_ids) for entity_ids in inputs.entity_list.requested_entity_ids
        ],
        misaligned_spans=misaligned,
        decision_count=inputs.decision_count,
    )


def _mark_continuations(spans: Spans) -> list[bool]:
    """Return whether each span directly follows the previous one, so that a quotation can continue.

    A quotation can cross verses and chapters within a book, but not segments outside Scripture.
    """
    keys, previous_keys = spans.keys[1:], spans.last_keys[:-1]
    is_next_chapter = (keys // CHAPTER == previous_keys // CHAPTER + 1) & (keys % CHAPTER <= 1)
    is_next = (keys - previous_keys <= 2) | (
        is_next_chapter & (keys // BOOK == previous_keys // BOOK)
    )
    return [False, *(is_next & (keys < FIRST_SEGMENT)).tolist()]


def _build_result(hypotheses: HypothesesBySpan, decision_counts: Iterable[int]) -> DraftResult:
    if not hypotheses:
        raise InputError("None of the sources has a verse of the passages. Choose other sources.")
    sorted_spans = sorted(hypotheses)
    keys, last_keys = np.array(sorted_spans, np.int64).T
    return DraftResult(
        spans=Spans(keys, last_keys),
        hypotheses=[hypotheses[span] for span in sorted_spans],
        decision_count=max(decision_counts),
    )
