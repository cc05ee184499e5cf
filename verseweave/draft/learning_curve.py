"""Draft quality as a function of seed size."""

from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import CHRF

from verseweave.draft.drafter import FAST_CONFIG, Drafter
from verseweave.progress import Progress
from verseweave.workers import Workers

_SEED_FRACTIONS = (0.125, 0.25, 0.5, 1)
_MIN_VERSES, _MAX_TEST_VERSES = 120, 150
_BLOCK_VERSES = 10
"""Verses are split in blocks of this many, since adjacent verses share much of their text."""


def compute_learning_curve(
    seed: Sequence[str], sources: Sequence[Sequence[str]], workers: Workers, progress: Progress
) -> list[tuple[int, float]]:
    """Return (seed size, chrF++) on one held-out set. A seed under `_MIN_VERSES` gives none."""
    sources = [texts for texts in sources if any(texts)][: FAST_CONFIG.candidate_count]
    verse_indices = np.array(
        [index for index in range(len(seed)) if any(texts[index] for texts in sources)], int
    )
    if len(verse_indices) < _MIN_VERSES:
        return []
    block_priorities = np.random.default_rng(0).random(len(seed) // _BLOCK_VERSES + 1)
    order = verse_indices[
        np.argsort(block_priorities[verse_indices // _BLOCK_VERSES], kind="stable")
    ]
    test_indices, train_indices = np.split(order, [min(len(order) // 8, _MAX_TEST_VERSES)])

    def select_verses(rows: np.ndarray) -> list[list[str]]:
        return [[texts[index] for index in sorted(rows)] for texts in [seed, *sources]]

    (references, *test_sources), curve = select_verses(test_indices), []
    for fraction in progress.track(
        _SEED_FRACTIONS, "Measuring the learning curve", len(_SEED_FRACTIONS)
    ):
        train_targets, *train_sources = select_verses(
            train_indices[: round(fraction * len(train_indices))]
        )
        drafter = Drafter.from_seed(
            train_targets, train_sources, config=FAST_CONFIG, workers=workers
        )
        drafts = [
            draft.text
            for draft in drafter.draft_verses(
                test_sources, search_config=FAST_CONFIG.search_config, workers=workers
            )
        ]
        score = CHRF(word_order=2, lowercase=True).corpus_score(drafts, [references]).score
        curve.append((len(train_targets), score))
    return curve
