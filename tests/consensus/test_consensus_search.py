"""The consensus search on small pools, where the best sequence is known."""

import numpy as np
import pytest

from verseweave.consensus import ngram_table
from verseweave.consensus.search import Objective, search_consensus

WORD_WEIGHTS = np.array([1.0] * 4 + [0.0] * 6)
CHARACTER_WEIGHTS = np.array([0.0] * 4 + [1.0] * 6)


def search_texts(texts, order_weights, target_length, target_token_count):
    """Return the consensus of equally weighted `texts`, and its expected matches by order."""
    words = ["", *sorted({word for text in texts for word in text.split()})]
    sequences = [[0, *map(words.index, text.split()), 0] for text in texts]
    pool = np.concatenate(sequences)
    spellings, table = ngram_table.encode_spellings(words), ngram_table.create_table(4000)
    weights = np.full((len(pool), 1), 1 / len(texts), np.float32)
    ngram_table.add_expectations(table, spellings, pool, pool.reshape(-1, 1).copy(), weights)
    objective = Objective(
        order_weights=order_weights,
        token_lengths=np.array([float(len(word)) for word in words]),
        target_length=float(target_length),
        target_token_count=float(target_token_count),
        length_sharpness=20.0,
        min_bigram_count=0.0,
        max_distortion=0.25,
    )
    offsets = np.cumsum([0, *map(len, sequences)])
    ids, matches = search_consensus(table, spellings, objective, pool, offsets, 3)
    return " ".join(words[index] for index in ids[1:-1]), matches


@pytest.mark.parametrize("order_weights", [WORD_WEIGHTS, CHARACTER_WEIGHTS])
def test_each_sequence_has_one_error_and_the_consensus_has_none(order_weights):
    texts = [
        "xxx two six ten red tan big",
        "one two six yyy red tan big",
        "one two six ten red tan zzz",
    ]
    assert search_texts(texts, order_weights, 21, 7)[0] == "one two six ten red tan big"


def test_the_matches_of_a_unanimous_pool_are_nearly_its_ngram_counts():
    _, matches = search_texts(["ab cd efg"] * 2, WORD_WEIGHTS, 7, 3)
    # Word n-grams include the final boundary, and all but unigrams the initial one.
    ngram_counts = np.array([4, 4, 3, 2, 7, 6, 5, 4, 3, 2])
    assert matches / ngram_counts == pytest.approx(0.5 + 0.5 / 1.35, abs=1e-4)


@pytest.mark.parametrize(
    ("target_token_count", "expected"),
    [(4, "alpha bravo charlie delta"), (8, "alpha bravo , , charlie delta")],
)
def test_short_tokens_count_against_the_token_target(target_token_count, expected):
    texts = ["alpha bravo charlie delta", "alpha bravo , , charlie delta"]
    assert search_texts(texts, WORD_WEIGHTS, 100, target_token_count)[0] == expected
