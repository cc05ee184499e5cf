"""Running the model along reference translations, to get training examples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from verseweave.draft.decoding import attention
from verseweave.draft.decoding.batch import BeamState, VerseBatch
from verseweave.draft.decoding.features import extract_features
from verseweave.draft.decoding.phrases import PhraseTable
from verseweave.draft.decoding.slots import FIRST_NAME_SLOT, SLOT_COUNT
from verseweave.draft.decoding.verse_context import VerseContext, build_verse_context
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.target import END, UNKNOWN
from verseweave.draft.model.transduction import FOLD_COUNT
from verseweave.draft.nn.examples import TrainingExamples

MASKED_FRACTIONS = 0.0, 0.03, 0.0, 0.15
"""The fraction of the seed that is masked on each side of a training verse, by its index in a
cycle. Adjacent verses share vocabulary with it, which the seed will not do with a new book."""

HELD_OUT_MASKED_FRACTION = 0.03

NEAR_MISS_SIMILARITIES = 0.3, 0.65
"""If the reference token is not shortlisted, the most similar candidate takes its place in the
label: not at all at the first cosine, and wholly at the second. So the model learns to prefer
another form of the right stem to an unrelated word."""


class EncodedReferences(NamedTuple):
    """Each array is [verse, step], padded with `END`."""

    slots: np.ndarray
    """The token's slot; `UNKNOWN` if the seed lacks the word, and -1 if it just has no slot."""
    word_ids: np.ndarray
    similarities: np.ndarray
    """[verse, step, slot]: the cosine of the token with each slot's word."""


def build_masked_batch(
    seed_model: SeedModel, verse_indices: np.ndarray, is_held_out: bool
) -> VerseBatch:
    """Build a batch of seed verses, each excluded from the statistics that predict it."""
    verse_count, contexts = seed_model.target.verse_count, []
    encoded_sources = seed_model.sources.encode_seed_verses(verse_indices.tolist())
    for row, verse_index in enumerate(verse_indices.tolist()):
        fraction = MASKED_FRACTIONS[verse_index % len(MASKED_FRACTIONS)]
        margin = int((HELD_OUT_MASKED_FRACTION if is_held_out else fraction) * verse_count)
        masked_verses = slice(
            max(verse_index - margin, 0), min(verse_index + margin + 1, verse_count)
        )
        fold = verse_index * FOLD_COUNT // verse_count
        contexts.append(build_verse_context(seed_model, encoded_sources, row, masked_verses, fold))
    return VerseBatch(seed_model, contexts)


def encode_references(batch: VerseBatch, references: Sequence[Sequence[str]]) -> EncodedReferences:
    shape = len(batch), max(map(len, references)) + 1
    slots, word_ids, similarities = encoded_references = EncodedReferences(
        np.full(shape, END), np.full(shape, END), np.zeros((*shape, SLOT_COUNT), np.float32)
    )
    for verse, (context, tokens) in enumerate(zip(batch.contexts, references, strict=True)):
        vectors = batch.seed_model.word_shapes.describe_words(tokens).vectors
        similarities[verse, : len(tokens)] = vectors @ context.word_shapes.vectors.T
        for step, token in enumerate(tokens):
            word_id = batch.target.word_ids.get(token, UNKNOWN)
            if context.word_counts[word_id]:
                slots[verse, step], word_ids[verse, step] = context.word_to_slot[word_id], word_id
            else:
                slots[verse, step] = _find_oov_slot(batch, context, token)
                word_ids[verse, step] = UNKNOWN
    return encoded_references


def _find_oov_slot(batch: VerseBatch, context: VerseContext, token: str) -> int:
    for slot, mention in enumerate(context.oov_names, FIRST_NAME_SLOT):
        if batch.seed_model.sources.entity_index.is_entity_token(token, mention.entity_id):
            return slot
    return next((slot for slot, form in context.generated_forms.items() if form == token), UNKNOWN)


def generate_beams(batch: VerseBatch, references: EncodedReferences) -> Iterator[BeamState]:
    """Yield the state after each prefix."""
    beam = attention.initialise_beam(batch)
    for step in range(references.slots.shape[1]):
        yield beam
        beam = follow_references(batch, beam, references, step)


def follow_references(
    batch: VerseBatch, beam: BeamState, references: EncodedReferences, step: int
) -> BeamState:
    """Append the tokens at `step`. A token with no slot is read as its near miss, if any."""
    active_indices = np.flatnonzero(references.slots[beam.verse_indices, step] != END)
    verses = beam.verse_indices[active_indices]
    slots, word_ids, similarities = (table[verses, step] for table in references)
    is_near_miss = _is_missing(slots) & (similarities.max(1) > np.mean(NEAR_MISS_SIMILARITIES))
    slots = np.where(is_near_miss, similarities.argmax(1), np.where(slots < 0, UNKNOWN, slots))
    word_ids = np.where(is_near_miss, batch.word_ids[verses, slots], word_ids)
    return attention.extend_beam(batch, beam, active_indices, slots, word_ids)


def _is_missing(slots: np.ndarray) -> np.ndarray:
    return (slots < 0) | (slots == UNKNOWN)


def build_examples(batch: VerseBatch, references: Sequence[Sequence[str]]) -> TrainingExamples:
    """Return an example for each token of `references`, and for the end of each verse."""
    parts = []
    phrase_table, encoded_references = PhraseTable(batch), encode_references(batch, references)
    min_similarity, max_similarity = NEAR_MISS_SIMILARITIES
    for step, beam in enumerate(generate_beams(batch, encoded_references)):
        shortlist, verses = extract_features(batch, phrase_table, beam), beam.verse_indices
        slots = encoded_references.slots[verses, step]
        labels = (shortlist.slots == slots[:, None]).astype(np.float32)
        similarities = encoded_references.similarities[verses[:, None], step, shortlist.slots]
        near_miss_weights = np.clip(
            (similarities.max(1) - min_similarity) / (max_similarity - min_similarity), 0, 1
        ) * (_is_missing(slots) | ~labels.any(1))
        labels *= 1 - near_miss_weights[:, None]
        labels[np.arange(len(beam)), similarities.argmax(1)] += near_miss_weights
        parts.append(TrainingExamples.from_batch(shortlist.features, labels))
    return TrainingExamples.from_parts(parts)
