"""The dictionary entries that a verse's sources call for, and their weights in decoding."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from verseweave.draft.model.dictionary import Dictionary
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.source_positions import SourceLayout
from verseweave.draft.model.target import UNKNOWN
from verseweave.text.tokenise import fold_case

MAX_WORDS = 12
"""The most dictionary words that are added to one verse's candidate vocabulary."""

_MIN_CONFIDENCE = 0.25
_SUPPORT_RANGE = 0.15, 0.5
"""Over this range of support, an entry's confidence rises from 0 to 1."""
_GLOSS_CONFIDENCE = 0.5
"""The least confidence of an entry whose gloss itself is in the verse."""
_SEED_COUNT_SCALE = 3.0
"""An entry has half its weight if the seed has its gloss this often."""
_RELIABLE_SCORE = 0.3
_POSITION_BANDWIDTH = 0.15
_DISPLACED_FRACTION = 0.3
"""The fraction of a source token's other translation weights that a certain entry removes."""
_CONFIDENCE_SLOPE, _NEUTRAL_CONFIDENCE = 3.0, 0.9
_REPEAT_PENALTY = 6.0
_MAX_REWARDED_SEED_COUNT = 10


class EntryMention(NamedTuple):
    """A dictionary entry that the sources of one verse call for."""

    headwords: tuple[str, ...]
    confidence: float
    occurrence_count: int
    position_weights: np.ndarray
    """[position]: the probability that the source token translates to one of `headwords`."""


class EntrySlots(NamedTuple):
    """A verse's mentions, and for each slot the index of the one that it is a form of, or -1."""

    mentions: Sequence[EntryMention]
    slot_to_mention: np.ndarray
    is_rewarded: np.ndarray
    """[slot]: whether the slot is such a form, and too rare in the seed for the scorer to judge."""


def find_mentions(
    dictionary: Dictionary, layout: SourceLayout, oov_weights: np.ndarray
) -> list[EntryMention]:
    """Return the entries that the verse calls for, in descending order of confidence."""
    scores_by_entry: dict[int, np.ndarray] = defaultdict(
        lambda: np.zeros((2, len(layout.tokens)), np.float32)
    )
    for source, (start, stop) in enumerate(pairwise(layout.source_starts.tolist())):
        tokens = list(map(fold_case, layout.tokens[start + 1 : stop - 1]))
        for row, find_matches in enumerate((dictionary.find_glosses, dictionary.find_associations)):
            for index, entry_id, score in find_matches(source, tokens):
                scores_by_entry[entry_id][row, start + 1 + index] = score
    mentions = []
    for entry_id, (gloss_scores, scores) in sorted(scores_by_entry.items()):
        # Support is the sources' score for this verse, as a fraction of the highest possible.
        support = (layout.weights @ np.maximum.reduceat(scores, layout.source_starts[:-1])) / (
            layout.weights @ dictionary.best_scores[:, entry_id] + 0.05
        )
        confidence = max(
            float(np.interp(support, _SUPPORT_RANGE, (0, 1))),
            _GLOSS_CONFIDENCE * float(gloss_scores.max()),
        )
        confidence /= 1 + float(dictionary.seed_counts[entry_id] / _SEED_COUNT_SCALE) ** 2
        if confidence >= _MIN_CONFIDENCE:
            count, weights = _locate_entry(layout, gloss_scores, scores, oov_weights)
            headwords = dictionary.entries[entry_id].headwords
            mentions.append(EntryMention(headwords, confidence, count, confidence * weights))
    return _resolve_overlaps(mentions, layout.weights[layout.source_indices])


def _locate_entry(
    layout: SourceLayout, gloss_scores: np.ndarray, scores: np.ndarray, oov_weights: np.ndarray
) -> tuple[int, np.ndarray]:
    """Return an entry's number of occurrences, and its weight at each position.

    In a source with no matching token, the weight goes to the out-of-vocabulary tokens at a similar
    relative position.
    """
    starts, sources = layout.source_starts[:-1], layout.source_indices
    scores = np.maximum(scores, gloss_scores)
    best_scores = np.maximum.reduceat(scores, starts)
    weights = (scores / (best_scores[sources] + 1e-9)) ** 4
    reliabilities = np.minimum(best_scores / _RELIABLE_SCORE, 1)
    counts = np.add.reduceat(weights > 0.99, starts, dtype=int)
    count = max(int(np.average(counts, weights=layout.weights * best_scores + 1e-9) + 0.4), 1)
    weights *= (reliabilities * count / np.maximum(np.add.reduceat(weights, starts), count))[
        sources
    ]
    centre = np.average(layout.relative_positions, weights=weights)
    proximity = oov_weights / (
        1 + ((layout.relative_positions - centre) / _POSITION_BANDWIDTH) ** 2
    )
    proximity *= ((1 - reliabilities) / (np.add.reduceat(proximity, starts) + 0.3))[sources]
    return count, np.minimum(weights + proximity, 1).astype(np.float32)


def _resolve_overlaps(
    mentions: list[EntryMention], source_weights: np.ndarray
) -> list[EntryMention]:
    """Give each source token to the strongest of the mentions that claim it."""
    mentions.sort(key=lambda mention: -(mention.position_weights @ source_weights))
    remaining_weights, resolved_mentions = np.ones(len(source_weights), np.float32), []
    for mention in mentions:
        weights = np.minimum(mention.position_weights, remaining_weights)
        fraction = weights @ source_weights / (mention.position_weights @ source_weights + 1e-9)
        if (confidence := float(mention.confidence * fraction)) >= _MIN_CONFIDENCE:
            remaining_weights -= weights
            resolved_mentions.append(
                mention._replace(confidence=confidence, position_weights=weights)
            )
    return sorted(resolved_mentions, key=lambda mention: -mention.confidence)[:MAX_WORDS]


def displace_translations(
    mentions: Sequence[EntryMention],
    is_non_name: np.ndarray,
    translation_weights: np.ndarray,
    oov_weights: np.ndarray,
) -> dict[str, np.ndarray]:
    """Reduce both arrays of weights at the positions of `mentions`, except those of names.

    Return each headword's translation weight at each position.
    """
    weights_by_headword: dict[str, np.ndarray] = {}
    for mention in mentions:
        translation_weights[is_non_name] *= 1 - _DISPLACED_FRACTION * mention.position_weights
        oov_weights *= 1 - mention.position_weights
        for headword in mention.headwords:
            weights = mention.position_weights / len(mention.headwords)
            weights_by_headword[headword] = weights + weights_by_headword.get(headword, 0)
    return weights_by_headword


def assign_entry_slots(
    mentions: Sequence[EntryMention], seed_model: SeedModel, slot_texts: Sequence[str]
) -> EntrySlots:
    """Mark the slots that hold a headword of `mentions` or one of its inflected forms."""
    indexed_headwords = [
        (headword, index)
        for index, mention in enumerate(mentions)
        for headword in mention.headwords
    ][::-1]
    indices_by_form = {
        form: index
        for headword, index in indexed_headwords
        for form in seed_model.morphology.get_word_variants(headword).forms
    } | dict(indexed_headwords)
    slot_to_mention = np.array([indices_by_form.get(text, -1) for text in slot_texts])
    is_rewarded, target = slot_to_mention >= 0, seed_model.target
    for slot in np.flatnonzero(is_rewarded).tolist():
        seed_count = target.frequencies[target.word_ids.get(slot_texts[slot], UNKNOWN)]
        is_rewarded[slot] = seed_count <= _MAX_REWARDED_SEED_COUNT
    return EntrySlots(mentions, slot_to_mention, is_rewarded)


def compute_entry_rewards(
    entry_slots: Sequence[EntrySlots],
    verse_indices: np.ndarray,
    prefix_slots: np.ndarray,
    candidate_slots: np.ndarray,
) -> np.ndarray | float:
    """Return [hypothesis, candidate]: the term that is added to the logit of an entry's form.

    The scorer is trained without a dictionary, so it would use a doubtful entry, and repeat it.
    """
    if not any(slots.mentions for slots in entry_slots):
        return 0.0
    confidences, counts = np.zeros((2, len(entry_slots), MAX_WORDS + 1))
    for verse, slots in enumerate(entry_slots):
        for index, mention in enumerate(slots.mentions):
            confidences[verse, index] = mention.confidence
            counts[verse, index] = mention.occurrence_count
    slot_to_mention = np.array([slots.slot_to_mention for slots in entry_slots])
    is_rewarded = np.array([slots.is_rewarded for slots in entry_slots])
    verses = verse_indices[:, None]
    candidates = slot_to_mention[verses, candidate_slots]
    generated_counts = (
        candidates[:, :, None] == slot_to_mention[verses, prefix_slots][:, None]
    ).sum(2)
    is_exhausted = generated_counts >= counts[verses, candidates]
    confidences = confidences[verses, candidates]
    rewards = (
        _CONFIDENCE_SLOPE * (confidences - _NEUTRAL_CONFIDENCE) - _REPEAT_PENALTY * is_exhausted
    )
    return rewards * is_rewarded[verses, candidate_slots]
