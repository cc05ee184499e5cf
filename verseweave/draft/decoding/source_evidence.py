"""Looks up the aligned seed translations of each source token of a verse."""

import numpy as np

from verseweave.align.stems import STEM_LENGTH
from verseweave.draft.model.retrieval import RetrievalWeights
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.source_positions import SourceLayout
from verseweave.draft.model.sources import EncodedSources
from verseweave.draft.model.translation_index import NEIGHBOUR_BOOST, TranslationEvidence
from verseweave.draft.model.word_classes import AFFIX_COUNT
from verseweave.text.tokenise import fold_case

SYNONYM_WEIGHT = 2.0
_TOP_SOURCE_COUNT = 8
"""Only these sources predict affixes. The others also take fewer samples of a frequent context."""
_MAX_OCCURRENCES, _MAX_OCCURRENCES_OF_OTHER_SOURCES = 32, 14


def collect_evidence(
    seed_model: SeedModel,
    encoded_sources: EncodedSources,
    verse_index: int,
    layout: SourceLayout,
    retrieval_weights: RetrievalWeights,
    masked_verses: slice,
) -> tuple[TranslationEvidence, np.ndarray, np.ndarray]:
    """Return the evidence rows, the out-of-vocabulary (OOV) weights and the affix odds.

    The last two are [position] and [position of a top source, affix].
    """
    seed_weights = 1 + NEIGHBOUR_BOOST * retrieval_weights.neighbour_weights
    seed_weights[masked_verses] = 0
    evidence_parts, oov_weights = [], np.zeros(len(layout.tokens), np.float32)
    present_sources = np.flatnonzero(layout.weights)
    last_top_source = present_sources[:_TOP_SOURCE_COUNT][-1]
    affix_odds = np.zeros((layout.source_starts[last_top_source + 1], 2 * AFFIX_COUNT), np.float32)
    for source in present_sources.tolist():
        is_top_source = source <= last_top_source
        starts, first_position = (
            encoded_sources.verses[source].starts,
            layout.source_starts[source] + 1,
        )
        contexts = encoded_sources.contexts[source][starts[verse_index] : starts[verse_index + 1]]
        translation_index = seed_model.sources.translation_indices[source]
        evidence, source_oov_weights = translation_index.lookup_translations(
            contexts,
            seed_weights,
            first_position,
            _MAX_OCCURRENCES if is_top_source else _MAX_OCCURRENCES_OF_OTHER_SOURCES,
        )
        if is_top_source:
            translation_index.score_affixes(
                contexts,
                seed_weights,
                seed_model.affix_ids,
                seed_model.inverse_affix_frequencies,
                affix_odds[first_position:],
            )
        oov_weights[first_position : first_position + len(source_oov_weights) - 1] = (
            source_oov_weights[:-1]
        )
        evidence_parts.append(evidence)
        if source < len(seed_model.state.synonyms):
            evidence_parts.append(
                _collect_synonym_evidence(
                    seed_model=seed_model,
                    source=source,
                    tokens=layout.tokens,
                    oov_weights=source_oov_weights[:-1],
                    first_position=first_position,
                )
            )
    return (
        TranslationEvidence._make(map(np.concatenate, zip(*evidence_parts, strict=True))),
        oov_weights,
        affix_odds,
    )


def _collect_synonym_evidence(
    seed_model: SeedModel,
    source: int,
    tokens: list[str],
    oov_weights: np.ndarray,
    first_position: int,
) -> TranslationEvidence:
    """Return evidence rows that translate a source's OOV tokens as their near-synonyms."""
    synonyms, word_ids = seed_model.state.synonyms[source], seed_model.target.word_ids
    rows = [
        (
            first_position + offset,
            seed_model.example_positions[word_ids[word]],
            min(SYNONYM_WEIGHT * probability, 0.5) * oov_weights[offset],
        )
        for offset in np.flatnonzero(oov_weights > 0.5).tolist()
        for word, probability in synonyms.get(
            fold_case(tokens[first_position + offset])[:STEM_LENGTH], ()
        )
        if word in word_ids
    ]
    positions, seed_positions, weights = np.array(rows).reshape(-1, 3).T
    return TranslationEvidence(
        positions.astype(np.int32), seed_positions.astype(np.int32), weights.astype(np.float32)
    )
