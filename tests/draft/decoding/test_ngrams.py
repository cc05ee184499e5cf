"""The seed n-gram counts of the next word, against a direct count."""

from collections import Counter

import numpy as np
from invented import generate_edition

from verseweave.draft.decoding.ngrams import MAX_HISTORY, count_continuations
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import fit_seed_state
from verseweave.draft.model.target import UNKNOWN
from verseweave.draft.teacher_forcing import build_masked_batch, encode_references, generate_beams
from verseweave.progress import SILENT


def count_directly(target, masked_verses, history):
    tokens = target.tokens.tolist()
    return Counter(
        tokens[position]
        for position in range(len(history), len(tokens))
        if tokens[position - len(history) : position] == history
        and not masked_verses.start <= target.verse_indices[position] < masked_verses.stop
    )


def test_counts_are_those_of_the_unmasked_seed_whether_cached_or_not():
    seed, source = (list(generate_edition(language).values()) for language in ("tgt", "aaa"))
    model = SeedModel(
        fit_seed_state(
            seed, [source], entities=[], entity_ids_by_verse=(), workers=1, progress=SILENT
        )
    )
    batch = build_masked_batch(model, np.array([7]), is_held_out=True)
    (context,) = batch.contexts
    references = encode_references(batch, [model.orthography.normalised_seed_tokens[7]])
    slots = np.flatnonzero(context.word_ids > UNKNOWN)
    beams = list(generate_beams(batch, references))
    for beam in beams * 2:
        counts, word_ids = count_continuations(batch, beam).raw_counts, beam.word_ids[0].tolist()
        for length in range(1, min(MAX_HISTORY, len(word_ids)) + 1):
            expected = count_directly(model.target, context.masked_verses, word_ids[-length:])
            assert counts[length - 1, 0, slots].tolist() == [
                expected[word_id] for word_id in context.word_ids[slots]
            ]
    assert batch.is_bigram_summed.any()
