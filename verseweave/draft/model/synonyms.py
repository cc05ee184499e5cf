"""Near-synonyms for out-of-vocabulary source stems, mined from the sources' full text.

Where one source has a stem that the seed lacks, other sources often have a known one. A target word
is a near-synonym if, across the verses with that stem, the other sources predict it and the rest of
this source does not.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from verseweave.align.stems import STEM_LENGTH, count_stems
from verseweave.draft.model.target import TargetSeed
from verseweave.draft.model.translation_index import TranslationIndex
from verseweave.text.tokenise import fold_case
from verseweave.workers import Workers, map_parallel

MIN_VERSES = 2
MIN_SCORE = 0.05
MAX_SYNONYMS = 2
_STOP_WORD_COUNT = 60
_MIN_LIFT = 5

Synonyms = dict[str, list[tuple[str, float]]]
"""For each source stem, its target words with their scores."""


def find_synonyms(
    target: TargetSeed,
    translation_indices: Sequence[TranslationIndex],
    full_texts: Sequence[Sequence[str]],
    workers: Workers,
) -> list[Synonyms]:
    """Return the synonyms of each source in `full_texts`, which has the first few in parallel."""
    stem_tables = list(map_parallel(count_stems, full_texts, workers))
    translation_tables = [
        _build_translation_table(target, translation_index, stems)
        for translation_index, (stems, _) in zip(translation_indices, stem_tables, strict=False)
    ]
    target_bags = [
        (counts @ table).minimum(1)
        for (_, counts), (table, _) in zip(stem_tables, translation_tables, strict=True)
    ]
    is_present = np.array([list(map(bool, texts)) for texts in full_texts])
    consensus_bag = sparse.diags_array(1 / np.maximum(is_present.sum(0), 2)) @ sum(
        target_bags[1:], target_bags[0]
    )
    synonyms_by_source = []
    for (stems, counts), (_, is_in_seed), target_bag in zip(
        stem_tables, translation_tables, target_bags, strict=True
    ):
        residuals = (consensus_bag - target_bag).maximum(0)
        verse_counts = (counts > 0).sum(axis=0)
        oov_stems = np.flatnonzero(~is_in_seed & (verse_counts >= MIN_VERSES))
        cooccurrences = ((counts[:, oov_stems] > 0).T @ residuals).tocoo()
        scores = cooccurrences.data / (verse_counts[oov_stems][cooccurrences.row] + 2)
        significant_indices = np.flatnonzero(
            scores > MIN_SCORE + _MIN_LIFT * residuals.mean(axis=0)[cooccurrences.col]
        )
        synonyms: Synonyms = {}
        for index in significant_indices[
            np.argsort(-scores[significant_indices], kind="stable")
        ].tolist():
            if (
                len(
                    stem_synonyms := synonyms.setdefault(
                        stems[oov_stems[cooccurrences.row[index]]], []
                    )
                )
                < MAX_SYNONYMS
            ):
                stem_synonyms.append(
                    (target.words[cooccurrences.col[index]], round(float(scores[index]), 3))
                )
        synonyms_by_source.append(synonyms)
    return synonyms_by_source


def _build_translation_table(
    target: TargetSeed, translation_index: TranslationIndex, stems: Sequence[str]
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return P(word | stem) as [stem, word], without stop words, and which stems the seed has."""
    stem_ids = {stem: index for index, stem in enumerate(stems)}
    rows = np.array(
        [
            stem_ids.get(fold_case(word)[:STEM_LENGTH], -1)
            for word in translation_index.seed.surface_forms
        ]
    )
    rows, word_ids = rows[translation_index.seed.tokens], translation_index.aligned_word_ids
    seed_counts = np.bincount(rows[rows >= 0], minlength=len(stems))
    positions = np.flatnonzero(
        (rows >= 0) & (word_ids > _STOP_WORD_COUNT) & target.is_word[word_ids]
    )
    shape = len(stems), len(target.words)
    table = sparse.csr_array(
        (1 / (seed_counts[rows[positions]] + 0.5), (rows[positions], word_ids[positions])), shape
    )
    return table.multiply(table > 0.1).tocsr(), seed_counts > 0
