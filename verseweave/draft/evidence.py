"""The drafter's predictions for verses, by which system combination judges other hypotheses."""

import numpy as np
from threadpoolctl import threadpool_limits

from verseweave.consensus.evidence import VerseEvidence
from verseweave.draft.decoding.batch import VerseBatch
from verseweave.draft.decoding.batching import map_batches, tokenise_verses
from verseweave.draft.decoding.sampling import Samples, sample_translations
from verseweave.draft.decoding.search import (
    SearchConfig,
    compute_lexical_counts,
    weigh_alternatives,
)
from verseweave.draft.decoding.verse_context import VerseContext
from verseweave.draft.drafter import Drafter
from verseweave.draft.model.entities import MIN_REQUIRED_SUPPORT
from verseweave.draft.model.orthography import compute_initial_capital_level
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import EntityIdsByVerse, TextsBySource
from verseweave.workers import Workers


def sample_evidence(
    drafter: Drafter,
    sources: TextsBySource,
    entity_ids_by_verse: EntityIdsByVerse,
    config: SearchConfig,
    workers: Workers,
) -> dict[int, VerseEvidence]:
    """Sample the verses of `sources`, and return their evidence by verse index.

    A verse has no evidence if the drafter's selected sources lack it, or if it is so long that it
    is drafted in segments.
    """
    model = drafter.seed_model
    segments = {
        verse_index: verse.segments[0]
        for verse_index, verse in enumerate(tokenise_verses(model, sources))
        if len(verse.segments) == 1
    }

    def sample_batch(batch: VerseBatch) -> list[VerseEvidence]:
        samples_by_verse = sample_translations(batch, drafter.scorer, config.sampling)
        return [
            _build_evidence(model, context, samples, config)
            for context, samples in zip(batch.contexts, samples_by_verse, strict=True)
        ]

    entity_ids = [entity_ids_by_verse[verse_index] for verse_index in segments]
    with threadpool_limits(1):
        evidence = map_batches(sample_batch, model, list(segments.values()), entity_ids, workers)
        return dict(zip(segments, evidence, strict=True))


def _build_evidence(
    model: SeedModel, context: VerseContext, samples: Samples, config: SearchConfig
) -> VerseEvidence:
    capital_level = compute_initial_capital_level(context.layout.tokens_by_source)
    sample_tokens = (
        [token for slot in slots.tolist() if (token := context.slot_texts[slot])]
        for slots in np.split(samples.slots, samples.offsets[1:-1])
    )
    entities = [
        model.state.entities[name.entity_id]
        for name in context.names
        if name.support >= MIN_REQUIRED_SUPPORT
    ]
    layout = context.layout
    return VerseEvidence(
        vocabulary=[text.rstrip() for text in context.slot_texts],
        # The evidence of a whole Bible is in memory at once, so its arrays have narrow types.
        sample_slots=samples.slots.astype(np.int16),
        alternative_slots=samples.alternatives.astype(np.int16),
        alternative_weights=weigh_alternatives(samples, config).astype(np.float16),
        sample_texts=[
            model.orthography.detokenise_verse(tokens, capital_level)[0]
            for tokens in sample_tokens
            if tokens
        ],
        lexical_counts=compute_lexical_counts(context),
        lexical_weight=config.lexical_weight,
        expected_letter_count=context.expected_letter_count,
        unknown_fraction=float(
            np.average(context.oov_weights, weights=layout.weights[layout.source_indices])
        ),
        forbidden_forms=[
            form
            for entity in entities
            for form in (
                *entity.rejected_forms,
                *(entity.seed_forms if entity.approved_forms else ()),
            )
            if form not in entity.approved_forms
        ],
    )
