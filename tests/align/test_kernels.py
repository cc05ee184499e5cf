"""The Numba kernels against brute-force reference implementations."""

import itertools
import random
from functools import cache

import numpy as np
import pytest

from verseweave.align.hmm import JUMP_BAND_WIDTH, MAX_JUMP, compute_hmm_posteriors
from verseweave.align.spelling import compute_lcs_ratio
from verseweave.align.vocabulary import EncodedSide


def enumerate_posteriors(emissions, null_weights, jump_weights):
    """Return posteriors and jump counts by summing over all alignments. Position 0 is null."""
    token_count, position_count = emissions.shape

    def get_jump_weight(start, end):
        return jump_weights[JUMP_BAND_WIDTH] + (
            jump_weights[MAX_JUMP + end - start] if abs(end - start) <= MAX_JUMP else 0
        )

    posteriors, jump_counts, total_probability = (
        np.zeros((token_count, position_count + 1)),
        np.zeros(JUMP_BAND_WIDTH + 1),
        0.0,
    )
    for alignment in itertools.product(range(position_count + 1), repeat=token_count):
        probability = np.prod(
            [
                emissions[token_index, position - 1] if position else null_weights[token_index]
                for token_index, position in enumerate(alignment)
            ]
        )
        path_jump_counts = np.zeros(JUMP_BAND_WIDTH + 1)
        for start, end in itertools.pairwise([0, *filter(None, alignment), position_count + 1]):
            probability *= get_jump_weight(start, end) / sum(
                get_jump_weight(start, position) for position in range(1, position_count + 2)
            )
            path_jump_counts[JUMP_BAND_WIDTH] += jump_weights[JUMP_BAND_WIDTH] / get_jump_weight(
                start, end
            )
            if abs(end - start) <= MAX_JUMP:
                path_jump_counts[MAX_JUMP + end - start] += jump_weights[
                    MAX_JUMP + end - start
                ] / get_jump_weight(start, end)
        posteriors[range(token_count), alignment] += probability
        jump_counts += probability * path_jump_counts
        total_probability += probability
    return posteriors[:, 1:] / total_probability, jump_counts / total_probability


@pytest.mark.parametrize(
    ("token_count", "position_count"), [(1, 1), (4, 2), (3, 6), (3, 7), (3, 11), (2, 24)]
)
def test_forward_backward_matches_exhaustive_enumeration(token_count, position_count):
    rng = np.random.default_rng(position_count)
    emissions, null_weights, jump_weights = (
        rng.random(shape, np.float32)
        for shape in ((token_count, position_count), token_count, JUMP_BAND_WIDTH + 1)
    )
    expected, expected_counts = enumerate_posteriors(emissions, null_weights, jump_weights)
    jump_counts = np.zeros(JUMP_BAND_WIDTH + 1)
    compute_hmm_posteriors(emissions, null_weights, jump_weights, jump_counts)
    np.testing.assert_allclose(emissions, expected, atol=1e-5)
    np.testing.assert_allclose(jump_counts, expected_counts, atol=1e-5)


@cache
def compute_lcs_length(first_word, second_word):
    if not first_word or not second_word:
        return 0
    if first_word[0] == second_word[0]:
        return 1 + compute_lcs_length(first_word[1:], second_word[1:])
    return max(
        compute_lcs_length(first_word[1:], second_word),
        compute_lcs_length(first_word, second_word[1:]),
    )


def test_lcs_ratio_matches_recursive_definition():
    rng = random.Random(0)
    side = EncodedSide.from_verses(
        [["".join(rng.choices("abc1", k=length)) for length in range(25)]]
    )
    source_ids, target_ids = np.indices((25, 25), np.int32).reshape(2, -1)
    lcs_ratios = np.empty(len(source_ids), np.float32)
    compute_lcs_ratio(side.letters, side.letters, source_ids, target_ids, lcs_ratios)
    expected = [
        compute_lcs_length(first_word, second_word) / (max(len(first_word), len(second_word)) + 1)
        for first_word in side.words
        for second_word in side.words
    ]
    np.testing.assert_allclose(lcs_ratios, expected, atol=1e-6)
