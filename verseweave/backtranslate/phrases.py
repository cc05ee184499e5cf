"""Fixed expressions: source n-grams that are translated as a unit."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from verseweave.backtranslate.links import NO_INDEX, LinkIndex

MAX_PHRASE_LENGTH = 3
_MAX_TRANSLATION_LENGTH = 4
_MIN_COUNT = 3
_MIN_PROBABILITY = 0.45
_MIN_COHESION = 0.25
"""The phrase's least share of the occurrences of a word that has no link in it."""
_MIN_HEAD_WEIGHT = 0.4
_MAX_SAMPLE_SIZE = 40


class PhraseMatch(NamedTuple):
    target_ids: tuple[int, ...]
    probability: float


def find_phrase(links: LinkIndex, word_ids: tuple[int, ...]) -> PhraseMatch | None:
    """Return the usual translation of the consecutive source words `word_ids`, if they have one.

    Each word must be linked into that translation or be typical of the phrase. Otherwise the
    phrase would hide a free word, such as a negation, that the published edition rephrases.
    """
    frequencies = links.frequencies[list(word_ids)]
    rarest_offset = int(frequencies.argmin())
    indices = links.get_occurrences(word_ids[rarest_offset])
    for offset, word_id in enumerate(word_ids):
        indices = indices[
            links.source.get_neighbour_ids(indices, offset - rarest_offset) == word_id
        ]
    if len(indices) < max(_MIN_COUNT, _MIN_COHESION * frequencies.min()):
        return None
    starts = indices[:: len(indices) // _MAX_SAMPLE_SIZE + 1] - rarest_offset
    token_indices = starts[:, None] + np.arange(len(word_ids))
    link_rates = (links.head_weights[token_indices] >= _MIN_HEAD_WEIGHT).mean(axis=0)
    if ((link_rates < 0.5) & (len(indices) < _MIN_COHESION * frequencies)).any():
        return None
    translations = Counter(
        filter(None, (_extract_translation(links, row) for row in token_indices))
    )
    for target_ids, count in translations.most_common(1):
        probability = count / (len(starts) + 1)
        if count >= _MIN_COUNT and probability >= _MIN_PROBABILITY:
            return PhraseMatch(target_ids, probability)
    return None


def _extract_translation(links: LinkIndex, token_indices: np.ndarray) -> tuple[int, ...]:
    """Return the target words between the tokens' heads, unless one is linked to another token."""
    is_linked = links.head_weights[token_indices] >= _MIN_HEAD_WEIGHT
    head_indices = links.head_indices[token_indices[is_linked]].tolist()
    if not head_indices or max(head_indices) - min(head_indices) >= _MAX_TRANSLATION_LENGTH:
        return ()
    span = slice(min(head_indices), max(head_indices) + 1)
    target_ids = links.target.side.tokens[span]
    is_consistent = set(links.source_indices[span].tolist()) <= {NO_INDEX, *token_indices.tolist()}
    return (
        tuple(target_ids.tolist())
        if is_consistent and links.target.is_word[target_ids].all()
        else ()
    )
