"""Training on a pruned grid agrees with training on the full one."""

import numpy as np
import pytest
from invented import generate_edition

from verseweave.align import aligner, candidates
from verseweave.align.vocabulary import EncodedSide


@pytest.fixture
def sides(monkeypatch):
    """Two noisy editions, with an empty verse, an overlong one and one that spans many vectors."""
    monkeypatch.setattr(aligner, "MIN_PRUNED_CELLS", 0)
    # Both models get the same schedule, so that pruning is the only difference.
    diagonal_iterations = candidates.FULL_GRID_ITERATIONS + aligner._PRUNED_DIAGONAL_ITERATIONS
    monkeypatch.setattr(aligner, "_DIAGONAL_ITERATIONS", diagonal_iterations)
    monkeypatch.setattr(aligner, "_HMM_ITERATIONS", aligner._PRUNED_HMM_ITERATIONS)
    source, target = (
        [text.split() for text in generate_edition(language, noise=0.2).values()]
        for language in ("aaa", "bbb")
    )
    source[3], target[5], source[7], target[7] = [], target[5] * 200, source[7] * 9, target[7] * 8
    return EncodedSide.from_verses(source), EncodedSide.from_verses(target)


def map_links(alignment):
    links = zip(alignment.pair_index, alignment.source_index, alignment.target_index, strict=True)
    return dict(zip(links, alignment.probability.tolist(), strict=True))


def test_sparse_kernels_equal_dense_kernels_if_no_cell_is_pruned(sides, monkeypatch):
    monkeypatch.setattr(candidates, "_MIN_POSTERIOR_SUM", -1)
    expected, actual = aligner.align_sides(*sides), aligner.align_sides(*sides, prune=True)
    assert map_links(actual) == pytest.approx(map_links(expected), abs=1e-3)
    assert np.allclose(actual.jump_weights, expected.jump_weights, atol=1e-5)


def test_pruning_retains_the_selected_links(sides):
    expected, actual = (
        {link for link, probability in map_links(alignment).items() if probability > 0.5}
        for alignment in (aligner.align_sides(*sides), aligner.align_sides(*sides, prune=True))
    )
    assert len(expected ^ actual) < 0.03 * len(expected)
