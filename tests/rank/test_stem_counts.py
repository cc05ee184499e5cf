"""The compiled stem counter agrees with the tokeniser, on which `count_stems` is built."""

import random

import numpy as np
import pytest
from scipy import sparse

from verseweave.align.stems import count_stems
from verseweave.rank.affinity import build_affinity_scorer
from verseweave.rank.stem_counts import count_stem_ids

SPACED_ALPHABETS = [
    "aAb   ",
    "aA1 '’`.,:",
    "aAİiıß \u0301\u00ad\u200d'·-^˥\ue000",
    "कि्ष ।אב׳־աԱ՞ ",
    "aB’’’’ .,",
]
FALLBACK_ALPHABETS = ["a 神爱", "กาเ่ a", "ΣΩσςω ", "a𐌰𐌱 "]


def generate_texts(alphabet, random_seed):
    rng = random.Random(random_seed)
    return [
        " ".join("".join(rng.choices(alphabet, k=rng.randrange(40))).split()) for _ in range(60)
    ]


@pytest.mark.parametrize("alphabet", SPACED_ALPHABETS + FALLBACK_ALPHABETS)
@pytest.mark.parametrize("random_seed", range(4))
def test_counts_equal_those_of_count_stems(alphabet, random_seed):
    texts = generate_texts(alphabet, random_seed)
    row_starts, stem_ids, counts, stem_count = count_stem_ids(texts)
    matrix = sparse.csr_array((counts, stem_ids, row_starts), shape=(len(texts), stem_count))
    expected_matrix = count_stems(texts)[1]
    assert sorted(matrix.T.toarray().tolist()) == sorted(expected_matrix.T.toarray().tolist())


def test_affinity_is_correlation_of_tf_idf_cosines():
    def compute_cosines(texts):
        counts = count_stems(texts)[1].toarray()
        idf = 1 + np.log((1 + len(texts)) / (1 + np.count_nonzero(counts, axis=0)))
        vectors = (counts > 0) * (1 + np.log(np.maximum(counts, 1))) * idf
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return (vectors @ vectors.T)[~np.eye(len(texts), dtype=bool)]

    seed = generate_texts("abc  ", 0)
    source = [text.replace("c", "b") for text in seed]
    expected_score = np.corrcoef(compute_cosines(seed), compute_cosines(source))[0, 1]
    assert build_affinity_scorer(seed)(source) == pytest.approx(expected_score, abs=1e-4)
