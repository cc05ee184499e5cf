"""Word alignment of one source with the seed, and the cognates that it reveals."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from verseweave.align.aligner import align_sides
from verseweave.align.spelling import compute_lcs_ratio
from verseweave.align.vocabulary import EncodedSide, encode_strings
from verseweave.draft.model.transduction import Cognate

MIN_LINK_WEIGHT = 0.1
_SURE_LINK_WEIGHT = 0.35
_MIN_COGNATE_LETTERS = 4
_MIN_COGNATE_SIMILARITY, _CLOSE_COGNATE_SIMILARITY = 0.4, 0.55
_MAX_COGNATES = 5000
_MAX_PRIOR_COUNT = 3

TokensByVerse = Sequence[Sequence[str]]


class Links(NamedTuple):
    """Weighted alignment links, as parallel arrays. Token indices are relative to the verse."""

    verse_index: np.ndarray
    source_index: np.ndarray
    target_index: np.ndarray
    weight: np.ndarray


class SourceAlignment(NamedTuple):
    """One source's tokens for each seed verse, and their alignment with the target's."""

    verses: TokensByVerse
    links: Links
    jump_weights: np.ndarray
    """The aligner's hidden Markov model weights for short jumps, then its weight for any longer
    jump."""
    cognates: list[Cognate]
    """Aligned word pairs with similar spelling, rarest first."""
    cognate_ratio: float
    """The fraction of the source's rare words whose aligned target word has a similar spelling."""


def align_source(
    source_verses: TokensByVerse, target_verses: TokensByVerse, target_side: EncodedSide
) -> SourceAlignment:
    """Align two lists of verses. `target_side` encodes `target_verses`, once for all sources."""
    source_side = EncodedSide.from_verses(source_verses)
    links, jump_weights = _compute_links(source_side, target_side)
    sure_links = Links(*(column[links.weight > _SURE_LINK_WEIGHT] for column in links))
    positions = (
        source_side.verse_starts[sure_links.verse_index] + sure_links.source_index,
        target_side.verse_starts[sure_links.verse_index] + sure_links.target_index,
    )
    cases = _encode_case(source_verses)[positions[0]], _encode_case(target_verses)[positions[1]]
    is_name = (np.maximum(*cases) > 0) & (np.minimum(*cases) >= 0)
    source_tokens, target_tokens = (
        source_side.tokens[positions[0]],
        target_side.tokens[positions[1]],
    )
    link_indices = np.flatnonzero(
        ~is_name & (source_side.letters[source_tokens, _MIN_COGNATE_LETTERS - 1] > 0)
    )
    pair_keys = source_tokens.astype(np.int64) * len(target_side.words) + target_tokens
    link_indices = link_indices[np.unique(pair_keys[link_indices], return_index=True)[1]]
    source_word_ids, target_word_ids = source_tokens[link_indices], target_tokens[link_indices]
    similarities, source_frequencies = (
        np.empty(len(source_word_ids), np.float32),
        source_side.frequencies[source_word_ids],
    )
    compute_lcs_ratio(
        source_side.letters, target_side.letters, source_word_ids, target_word_ids, similarities
    )
    cognate_indices = np.flatnonzero(similarities >= _MIN_COGNATE_SIMILARITY)
    cognate_indices = cognate_indices[
        np.argsort(source_frequencies[cognate_indices], kind="stable")
    ][:_MAX_COGNATES]
    cognates = [
        Cognate(
            source_side.words[source_word_ids[index]],
            target_side.words[target_word_ids[index]],
            int(sure_links.verse_index[link_indices[index]]),
        )
        for index in cognate_indices
    ]
    cognate_ratio = np.sum(
        (similarities >= _CLOSE_COGNATE_SIMILARITY) & (source_frequencies <= 2)
    ) / (np.sum(source_frequencies <= 2) + 10)
    return SourceAlignment(source_verses, links, jump_weights, cognates, float(cognate_ratio))


def update_alignment(
    alignment: SourceAlignment,
    old_target_verses: TokensByVerse,
    retained_indices: np.ndarray,
    new_source_verses: TokensByVerse,
    new_target_verses: TokensByVerse,
) -> SourceAlignment:
    """Keep the links of the verses at `retained_indices`, and align and append the new verses.

    The new verses are too few to train an aligner on, so earlier sure links between their words are
    added as one-word sentence pairs.
    """
    prior_pairs: list[tuple[str, str]] = []
    if new_source_verses:
        source_words, target_words = set(chain(*new_source_verses)), set(chain(*new_target_verses))
        verse_index, source_index, target_index, weight = alignment.links
        sure_columns = (
            column[weight > _SURE_LINK_WEIGHT].tolist()
            for column in (verse_index, source_index, target_index)
        )
        pair_counts = Counter(
            (source_word, target_word)
            for index, source_position, target_position in zip(*sure_columns, strict=True)
            if (source_word := alignment.verses[index][source_position]) in source_words
            and (target_word := old_target_verses[index][target_position]) in target_words
        )
        prior_pairs = [
            pair for pair, count in pair_counts.items() for _ in range(min(count, _MAX_PRIOR_COUNT))
        ]
    new_links, _ = _compute_links(
        EncodedSide.from_verses(
            [*new_source_verses, *([source_word] for source_word, _ in prior_pairs)]
        ),
        EncodedSide.from_verses(
            [*new_target_verses, *([source_word] for _, source_word in prior_pairs)]
        ),
    )
    new_indices = np.full(len(alignment.verses), -1, np.int32)
    new_indices[retained_indices] = np.arange(len(retained_indices))
    retained_links = alignment.links._replace(verse_index=new_indices[alignment.links.verse_index])
    new_links = new_links._replace(
        verse_index=np.where(
            new_links.verse_index < len(new_source_verses),
            new_links.verse_index + len(retained_indices),
            -1,
        )
    )
    all_links = Links(*map(np.concatenate, zip(retained_links, new_links, strict=True)))
    return alignment._replace(
        verses=[*(alignment.verses[index] for index in retained_indices), *new_source_verses],
        links=Links(*(column[all_links.verse_index >= 0] for column in all_links)),
    )


def _compute_links(source: EncodedSide, target: EncodedSide) -> tuple[Links, np.ndarray]:
    """Return the links, weighted by the posteriors of both directions, and the jump weights."""
    alignment = align_sides(source, target, workers=1, prune=True)
    weights = (
        alignment.forward_posterior * (0.6 + 0.2 * alignment.backward_posterior)
        + 0.2 * alignment.backward_posterior
    )
    columns = alignment.pair_index, alignment.source_index, alignment.target_index, weights
    links = Links(*(column[weights > MIN_LINK_WEIGHT] for column in columns))
    return links, np.append(alignment.jump_weights, np.float32(alignment.long_jump_weight))


def _encode_case(verses: TokensByVerse) -> np.ndarray:
    """Return for each token 1 if it is capitalised, -1 if it is lower case, and otherwise 0."""
    surface_forms, tokens = encode_strings(chain.from_iterable(verses))
    return np.array([form.istitle() - form.islower() for form in surface_forms], np.int8)[tokens]
