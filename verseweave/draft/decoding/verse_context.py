"""The context of one verse: its candidate words, and their translation weights.

A slot is an index into this per-verse vocabulary. A position is an index into the verse's source
tokens, all sources concatenated. A word id is an index into the seed's vocabulary.
"""

from dataclasses import dataclass

import numpy as np

from verseweave.draft.decoding import cognates, headwords
from verseweave.draft.decoding.inflection import add_variants
from verseweave.draft.decoding.slot_statistics import SlotStatistics, compute_slot_statistics
from verseweave.draft.decoding.slots import (
    FIRST_NAME_SLOT,
    SLOT_COUNT,
    add_name_translations,
    add_proposed_words,
    assign_slots,
    select_vocabulary,
)
from verseweave.draft.decoding.source_evidence import collect_evidence
from verseweave.draft.model.entities import EntityMention
from verseweave.draft.model.retrieval import RetrievalWeights
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.source_positions import SourceLayout, build_source_layout
from verseweave.draft.model.sources import EncodedSources
from verseweave.draft.model.target import UNKNOWN
from verseweave.draft.model.transduction import FOLD_COUNT
from verseweave.draft.model.translation_index import TranslationEvidence
from verseweave.draft.model.word_shapes import WordShapes
from verseweave.jit import kernel

OOV_TRANSLATION_WEIGHT = 0.7
MIN_PHRASE_WEIGHT = 0.01
AGREEMENT_SHARPNESS = 4.0
"""A source's weight is multiplied by exp(this * its cosine agreement with the other sources)."""


@dataclass(frozen=True)
class VerseContext:
    """One verse's candidate vocabulary and precomputed scores."""

    layout: SourceLayout
    masked_verses: slice
    """The seed verses that are excluded from every statistic, for leave-out training."""
    expected_length: float
    """The expected number of target tokens, including `END`."""
    expected_letter_count: float
    retrieval_weights: RetrievalWeights
    oov_weights: np.ndarray
    """[position]: the degree to which the source word is unknown to the seed, from 0 to 1."""
    names: list[EntityMention]
    oov_names: list[EntityMention]
    """The names that are not in the seed's vocabulary. Each has its own slot."""
    slot_to_name: np.ndarray
    """[slot]: the index in `names` of the name that the slot is a form of, or -1."""
    word_ids: np.ndarray
    """[slot]: the word id. It is `UNKNOWN` for an OOV name, a generated form or an unused slot."""
    generated_forms: dict[int, str]
    """The text, by slot, of morphological variants and dictionary words that the seed lacks."""
    dictionary_slots: set[int]
    """The keys of `generated_forms` that came from a dictionary."""
    entry_slots: headwords.EntrySlots
    word_factors: np.ndarray
    """[slot, factor]: the word's identity, suffix, prefix and cluster; see `WordClasses`."""
    slot_count: int
    word_to_slot: np.ndarray
    """[word id]: the word's slot, or -1."""
    word_counts: np.ndarray
    """[word id]: the word's count in the seed, without `masked_verses`."""
    translation_weights: np.ndarray
    """[slot, position]: the expected count of the slot's word as the source word's translation."""
    predecessor_weights: np.ndarray
    """[slot, position]: the same for the target word just before that translation."""
    slot_texts: list[str]
    """[slot]: the normalised token, or "" for `END`, `UNKNOWN` and an unused slot."""
    word_shapes: WordShapes
    similarities: np.ndarray
    """[slot, slot]: how likely two different words are to be forms of one stem, from 0 to 1."""
    evidence: TranslationEvidence
    slot_statistics: SlotStatistics


def build_verse_context(
    seed_model: SeedModel,
    encoded_sources: EncodedSources,
    verse_index: int,
    masked_verses: slice = slice(0, 0),
    transducer_fold: int = FOLD_COUNT,
) -> VerseContext:
    """Build the context of one verse of `encoded_sources`. At least one source must have it.

    For a seed verse, `masked_verses` and `transducer_fold` exclude it from the statistics.
    """
    target, sources = seed_model.target, seed_model.sources
    layout = build_source_layout(encoded_sources, verse_index, sources.weights)
    retrieval_weights = sources.retriever.compute_weights(
        encoded_sources.vectors, verse_index, masked_verses
    )
    evidence, oov_weights, affix_odds = collect_evidence(
        seed_model=seed_model,
        encoded_sources=encoded_sources,
        verse_index=verse_index,
        layout=layout,
        retrieval_weights=retrieval_weights,
        masked_verses=masked_verses,
    )
    entity_index, source_tokens = (
        sources.entity_index,
        [source.verses[verse_index] for source in encoded_sources.verses],
    )
    names = entity_index.find_mentions(
        source_tokens, encoded_sources.entity_ids_by_verse[verse_index], layout.weights
    )

    vocabulary_size = len(target.words)
    word_counts = target.frequencies - np.bincount(
        target.get_verse_tokens(masked_verses.start, masked_verses.stop), minlength=vocabulary_size
    )
    counts = np.zeros((3, vocabulary_size), np.float32)
    _count_words(
        positions=evidence.position,
        seed_positions=evidence.seed_position,
        weights=evidence.weight,
        position_weights=layout.weights[layout.source_indices],
        ridge_weights=retrieval_weights.ridge_weights,
        neighbour_weights=retrieval_weights.neighbour_weights,
        tokens=target.tokens,
        starts=target.starts,
        counts=counts,
    )
    frequency, is_banned = (
        word_counts / len(target.tokens),
        entity_index.mask_forbidden_words(names),
    )
    if absent_masks := seed_model.mask_word_ids.keys() - layout.tokens:
        is_banned[[seed_model.mask_word_ids[mask] for mask in absent_masks]] = True
    word_scores = counts[0] + 0.5 * np.maximum(counts[1], 0) + 0.3 * counts[2] + 6 * frequency
    oov_names, word_ids = select_vocabulary(
        entity_index=entity_index,
        names=names,
        word_scores=word_scores,
        word_counts=word_counts,
        is_banned=is_banned,
    )
    slots = assign_slots(word_ids, FIRST_NAME_SLOT + len(oov_names), word_counts, is_banned)

    translation_weights, predecessor_weights = np.zeros(
        (2, SLOT_COUNT, len(oov_weights)), np.float32
    )
    _accumulate_translation_weights(
        positions=evidence.position,
        seed_positions=evidence.seed_position,
        weights=evidence.weight,
        tokens=target.tokens,
        word_to_slot=slots.word_to_slot,
        translation_weights=translation_weights,
        predecessor_weights=predecessor_weights,
    )
    translation_weights[UNKNOWN] = OOV_TRANSLATION_WEIGHT * oov_weights
    slot_to_name = add_name_translations(
        entity_index=entity_index,
        names=names,
        oov_names=oov_names,
        word_to_slot=slots.word_to_slot,
        word_counts=word_counts,
        translation_weights=translation_weights,
    )
    name_forms = [entity_index.get_unseen_form(name.entity_id) for name in oov_names]
    layout = _reweight_sources(layout, translation_weights, frequency[slots.word_ids])
    position_weights = layout.weights[layout.source_indices]
    # Training ignores the dictionary, so that the scorer stays valid when it changes.
    mentions = (
        headwords.find_mentions(seed_model.dictionary, layout, oov_weights)
        if seed_model.dictionary.entries and masked_verses.start == masked_verses.stop
        else []
    )
    headword_weights = headwords.displace_translations(
        mentions, slot_to_name < 0, translation_weights, oov_weights
    )
    slots, dictionary_slots = add_proposed_words(
        seed_model, headword_weights, headwords.MAX_WORDS, slots, translation_weights
    )
    counts_before_cognates = translation_weights @ position_weights
    cognate_weights = cognates.transduce_rare_words(
        seed_model, encoded_sources, verse_index, layout, masked_verses, transducer_fold
    )
    for form in {*dictionary_slots.values(), *name_forms} & cognate_weights.keys():
        del cognate_weights[form]
    slots, cognate_slots = add_proposed_words(
        seed_model, cognate_weights, cognates.MAX_WORDS, slots, translation_weights
    )
    cognate_count = translation_weights @ position_weights - counts_before_cognates
    variants = add_variants(
        seed_model=seed_model,
        slots=slots,
        is_non_name=slot_to_name < 0,
        translation_weights=translation_weights,
        predecessor_weights=predecessor_weights,
        position_weights=position_weights,
        affix_odds=affix_odds,
        proposed_forms=dictionary_slots | cognate_slots,
        headwords=dictionary_slots,
    )

    frequency[UNKNOWN] = np.count_nonzero(word_counts == 1) / len(target.tokens)
    frequency = frequency[slots.word_ids]
    generated_forms = variants.generated_forms
    slot_texts = [target.words[word_id] for word_id in slots.word_ids.tolist()]
    for slot, form in (*enumerate(name_forms, FIRST_NAME_SLOT), *generated_forms.items()):
        slot_texts[slot] = form
    word_shapes = seed_model.word_shapes.describe_words(slot_texts)
    similarities = np.maximum(word_shapes.vectors @ word_shapes.vectors.T - 0.25, 0) / 0.75
    np.fill_diagonal(similarities, 0)
    frequency[list(generated_forms)] = 0
    phrase_rows = np.flatnonzero(evidence.weight > MIN_PHRASE_WEIGHT)
    return VerseContext(
        layout=layout,
        masked_verses=masked_verses,
        expected_length=1
        + sources.token_length_model.predict_length(encoded_sources.lengths[:, verse_index]),
        expected_letter_count=sources.letter_length_model.predict_length(
            encoded_sources.letter_counts[:, verse_index]
        ),
        retrieval_weights=retrieval_weights,
        oov_weights=oov_weights,
        names=names,
        oov_names=oov_names,
        slot_to_name=slot_to_name,
        word_ids=slots.word_ids,
        generated_forms=generated_forms,
        dictionary_slots=set(dictionary_slots),
        entry_slots=headwords.assign_entry_slots(mentions, seed_model, slot_texts),
        word_factors=variants.word_factors,
        slot_count=variants.slot_count,
        word_to_slot=slots.word_to_slot,
        word_counts=word_counts,
        translation_weights=translation_weights,
        predecessor_weights=predecessor_weights,
        slot_texts=slot_texts,
        word_shapes=word_shapes,
        similarities=similarities,
        evidence=TranslationEvidence._make(column[phrase_rows] for column in evidence),
        slot_statistics=compute_slot_statistics(
            layout=layout,
            translation_weights=translation_weights,
            ridge_count=counts[1, slots.word_ids],
            neighbour_count=counts[2, slots.word_ids],
            frequency=frequency,
            variants=variants,
            cognate_count=cognate_count,
            word_shapes=word_shapes,
            similarities=similarities,
            rare_word_length=seed_model.rare_word_length,
        ),
    )


def _reweight_sources(
    layout: SourceLayout, translation_weights: np.ndarray, frequency: np.ndarray
) -> SourceLayout:
    """Down-weight the sources that disagree with the rest: free translations, misaligned verses."""
    idf = np.minimum(-np.log(frequency + 1e-4), 7).astype(np.float32)
    source_vectors = np.sqrt(translation_weights @ layout.membership_matrix) * idf[:, None]
    source_vectors /= np.linalg.norm(source_vectors, axis=0) + 1e-6
    weights = layout.weights * np.exp(
        AGREEMENT_SHARPNESS * (source_vectors @ layout.weights) @ source_vectors
    )
    return layout._replace(weights=weights / weights.sum())


@kernel
def _count_words(
    positions: np.ndarray,
    seed_positions: np.ndarray,
    weights: np.ndarray,
    position_weights: np.ndarray,
    ridge_weights: np.ndarray,
    neighbour_weights: np.ndarray,
    tokens: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill `counts[0:3, word id]` with the aligned, ridge and nearest-neighbour counts."""
    for index in range(len(weights)):
        counts[0, tokens[seed_positions[index]]] += (
            weights[index] * position_weights[positions[index]]
        )
    for verse in range(len(neighbour_weights)):
        if neighbour_weights[verse] > 0:
            for index in range(starts[verse], starts[verse + 1]):
                counts[1, tokens[index]] += ridge_weights[verse]
                counts[2, tokens[index]] += neighbour_weights[verse]


@kernel
def _accumulate_translation_weights(
    positions: np.ndarray,
    seed_positions: np.ndarray,
    weights: np.ndarray,
    tokens: np.ndarray,
    word_to_slot: np.ndarray,
    translation_weights: np.ndarray,
    predecessor_weights: np.ndarray,
) -> None:
    """Sum the evidence rows into `translation_weights` and `predecessor_weights`."""
    for row in range(len(weights)):
        slot, previous_slot = (
            word_to_slot[tokens[seed_positions[row]]],
            word_to_slot[tokens[seed_positions[row] - 1]],
        )
        if slot >= 0:
            translation_weights[slot, positions[row]] += weights[row]
        if previous_slot >= 0:
            predecessor_weights[previous_slot, positions[row]] += weights[row]
