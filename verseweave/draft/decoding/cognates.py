"""Candidate words that are transduced from the rare words of closely related sources."""

import numpy as np

from verseweave.draft.model.contexts import WORD
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.source_positions import SourceLayout
from verseweave.draft.model.sources import EncodedSources
from verseweave.text.tokenise import fold_case

MAX_WORDS = 32
"""The most transduced words that are added to one verse's candidate vocabulary."""

_MAX_SEED_COUNT = 2
"""A source word that the seed has more often than this is not transduced."""
_MIN_LETTERS = 4
_PROBABILITY_EXPONENT = 0.6
"""Flattens the transducer's probabilities, because a near miss is still useful."""


def transduce_rare_words(
    seed_model: SeedModel,
    encoded_sources: EncodedSources,
    verse_index: int,
    layout: SourceLayout,
    masked_verses: slice,
    fold: int,
) -> dict[str, np.ndarray]:
    """Return each form's translation weight at each source position, the likeliest form first."""
    weights_by_form: dict[str, np.ndarray] = {}
    priorities: dict[str, float] = {}
    for source, transducer in seed_model.transducers.items():
        start, stop = encoded_sources.verses[source].starts[verse_index : verse_index + 2]
        translation_index = seed_model.sources.translation_indices[source]
        seed_counts = translation_index.count_occurrences(
            encoded_sources.contexts[source][start : stop - 1, WORD], masked_verses
        )
        for offset in np.flatnonzero(seed_counts <= _MAX_SEED_COUNT).tolist():
            position = layout.source_starts[source] + 1 + offset
            if len(word := layout.tokens[position]) < _MIN_LETTERS:
                continue
            for form, probability in transducer.transduce_word(fold_case(word), fold).items():
                weight = probability**_PROBABILITY_EXPONENT / (1 + 2 * seed_counts[offset])
                if form not in weights_by_form:
                    weights_by_form[form] = np.zeros(len(layout.tokens), np.float32)
                weights_by_form[form][position] = weight
                priorities[form] = (
                    priorities.get(form, 0) + weight * translation_index.alignment.cognate_ratio
                )
    forms = sorted(priorities, key=priorities.__getitem__, reverse=True)
    return {form: weights_by_form[form] for form in forms}
