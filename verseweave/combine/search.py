"""The two consensus searches of a verse: among hypotheses alone, and with a drafter's samples."""

from collections.abc import Sequence

import numpy as np

from verseweave.combine.encoding import TokenEncoder
from verseweave.consensus.evidence import VerseEvidence
from verseweave.consensus.ngram_table import (
    BOUNDARY_ID,
    CHARACTER_ORDER,
    ORDER_COUNT,
    WORD_ORDER,
    NgramTable,
    Spellings,
    add_expectations,
    add_token_counts,
    create_table,
    encode_spellings,
)
from verseweave.consensus.search import Objective, search_consensus
from verseweave.text.tokenise import Tokeniser

_LENGTH_RATIO = 1.04
"""With evidence, the target length over the expected length. The search ends below its target."""
_WORD_ORDER_WEIGHTS = (np.arange(ORDER_COUNT) < WORD_ORDER).astype(np.float64)
_MIXED_ORDER_WEIGHTS = np.array([0.06, 0.16, 0.24, 0.24, *[1 / CHARACTER_ORDER] * CHARACTER_ORDER])
_HYPOTHESIS_LENGTH_SHARE = 0.7
"""The hypotheses' share in the expected length. The rest is predicted from the sources."""
_MAX_LENGTH_DEVIATION = 0.3
_REPETITION_WEIGHT = 0.2
_MIN_UNSUPPORTED_WEIGHT = 0.15


def search_hypotheses(
    encoder: TokenEncoder, texts: Sequence[str], weights: np.ndarray
) -> tuple[list[str], float]:
    """Return the surface forms of the consensus of `texts`, and its agreement from 0 to 1.

    `weights` sum to 1. Only word n-grams are counted, which is several times as fast.
    """
    pool = encoder.encode_texts(texts)
    token_count, lengths = len(encoder.tokens), np.diff(pool.offsets)
    spellings = Spellings(np.zeros(0, np.uint32), np.zeros(token_count + 1, np.int64))
    table = create_table(WORD_ORDER * len(pool.ids))
    _count_sequences(table, spellings, pool.ids, np.repeat(weights, lengths))
    order = np.argsort(lengths)
    median_length = lengths[order[np.searchsorted(weights[order].cumsum(), 0.5)]]
    target_length = float(weights @ np.minimum(lengths, 1.5 * median_length))
    objective = Objective(
        order_weights=_WORD_ORDER_WEIGHTS,
        token_lengths=np.ones(token_count),
        target_length=target_length,
        target_token_count=max(target_length - 2, 1.0),
        length_sharpness=10.0,
        min_bigram_count=0.0,
        max_distortion=0.1,
    )
    ids, matches = search_consensus(table, spellings, objective, pool.ids, pool.offsets, 1)
    ngram_count = np.maximum(len(ids) - np.array([1, 1, 2, 3]), 0).sum()
    return pool.get_surface_forms(ids), min(float(matches.sum() / ngram_count), 1.0)


def search_with_evidence(
    tokeniser: Tokeniser,
    texts: Sequence[str],
    weights: np.ndarray,
    evidence: VerseEvidence,
    draft_text_share: float,
) -> list[str]:
    """Return the surface forms of the consensus of `texts` and the samples in `evidence`.

    `texts[0]` is the draft, and `weights[0]` the weight of the drafter. The draft has
    `draft_text_share` of that weight, and the samples have the rest.
    """
    encoder = TokenEncoder(tokeniser)
    pool = encoder.encode_texts([*texts, *evidence.sample_texts])
    slot_ids = np.array([BOUNDARY_ID, *encoder.encode_tokens(evidence.vocabulary[1:])])
    spellings = encode_spellings(encoder.tokens)
    token_lengths = np.diff(spellings.offsets).astype(np.float64)
    draft_ids, *sequences = np.split(pool.ids, pool.offsets[1:])[: len(texts)]
    position_weights = list(map(_discount_repetitions, sequences))
    lengths = np.array(
        [token_lengths[draft_ids].sum()]
        + [token_lengths[ids] @ row for ids, row in zip(sequences, position_weights, strict=True)]
    )
    length_ratios = np.maximum(lengths, 1) / evidence.expected_letter_count
    # An overlong hypothesis must not get more influence from its extra n-grams.
    weights = weights * np.append(1, np.minimum(1.1 / length_ratios[1:], 1))
    weights /= weights.sum()

    alternative_ids = slot_ids[evidence.alternative_slots]
    counted_ids = np.concatenate(
        [alternative_ids[evidence.alternative_weights > 0], slot_ids, pool.ids]
    )
    table = create_table(int((CHARACTER_ORDER * token_lengths[counted_ids] + WORD_ORDER).sum()))
    lexical_share = (1 - draft_text_share) * evidence.lexical_weight
    sample_weights = evidence.alternative_weights.astype(np.float32) * (
        1 - draft_text_share - lexical_share
    )
    add_expectations(
        table, spellings, slot_ids[evidence.sample_slots], alternative_ids, sample_weights
    )
    lexical_counts = np.bincount(slot_ids, lexical_share * evidence.lexical_counts)
    add_token_counts(table, spellings, lexical_counts.astype(np.float32))
    _count_sequences(table, spellings, draft_ids, np.full(len(draft_ids), draft_text_share))
    drafter_counts = table.expected_counts.copy()
    table.expected_counts[:] = 0
    for ids, row, weight in zip(sequences, position_weights, weights[1:], strict=True):
        _count_sequences(table, spellings, ids, weight * row)
    table.expected_counts[:] = _merge_counts(drafter_counts, table.expected_counts, weights[0])

    deviations = np.clip(length_ratios - 1, -_MAX_LENGTH_DEVIATION, _MAX_LENGTH_DEVIATION)
    length_ratio = _LENGTH_RATIO * (1 + _HYPOTHESIS_LENGTH_SHARE * float(weights @ deviations))
    target_length = length_ratio * evidence.expected_letter_count
    pool_lengths = token_lengths[pool.ids[pool.ids != BOUNDARY_ID]]
    mean_token_length = (float(pool_lengths.sum()) + 1) / (len(pool_lengths) + 1)
    objective = Objective(
        order_weights=_MIXED_ORDER_WEIGHTS,
        token_lengths=token_lengths,
        target_length=target_length,
        target_token_count=target_length / mean_token_length,
        length_sharpness=20.0,
        min_bigram_count=0.01,
        max_distortion=0.4,
    )
    ids, _ = search_consensus(table, spellings, objective, pool.ids, pool.offsets, 3)
    return pool.get_surface_forms(ids)


def _count_sequences(
    table: NgramTable, spellings: Spellings, ids: np.ndarray, position_weights: np.ndarray
) -> None:
    weights = position_weights.astype(np.float32).reshape(-1, 1)
    add_expectations(table, spellings, ids, ids.reshape(-1, 1).copy(), weights)


def _discount_repetitions(ids: np.ndarray) -> np.ndarray:
    """Return a weight for each position, which is low if it ends a repeated word 4-gram."""
    weights, tokens = np.ones(len(ids)), ids.tolist()
    first_positions: dict[tuple[int, ...], int] = {}
    for position in range(WORD_ORDER - 1, len(tokens)):
        ngram = tuple(tokens[position + 1 - WORD_ORDER : position + 1])
        if first_positions.setdefault(ngram, position) != position:
            weights[position] = _REPETITION_WEIGHT
    return weights


def _merge_counts(
    drafter_counts: np.ndarray, weighted_other_counts: np.ndarray, drafter_weight: float
) -> np.ndarray:
    """Return the expected counts from the drafter's and the other systems' counts.

    An n-gram that both predict is in the reference more often than a weighted mean implies. So
    another system's n-gram counts in full only if the drafter supports it, or has little weight.
    """
    base_weight = (
        _MIN_UNSUPPORTED_WEIGHT + (1 - _MIN_UNSUPPORTED_WEIGHT) * (1 - drafter_weight) ** 2
    )
    support = np.sqrt(np.minimum(drafter_counts, 1))
    return drafter_weight * drafter_counts + weighted_other_counts * (
        base_weight + (1 - base_weight) * support
    )
