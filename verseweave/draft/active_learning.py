"""Active learning: select the verses and words whose translation would help a draft most."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from verseweave.draft.model.associations import WordIndex, build_indicator_matrix
from verseweave.draft.model.contexts import (
    STEM,
    STEM_BIGRAM,
    STEM_LENGTH,
    TRIGRAM,
    WORD,
    SourceVerses,
)
from verseweave.draft.model.state import build_cached_tokeniser
from verseweave.text.tokenise import Tokeniser, fold_case, is_word

CONTEXT_WEIGHTS = {STEM: 1.0, WORD: 0.5, STEM_BIGRAM: 1.0, TRIGRAM: 0.5}
"""The weight of each context type in the coverage objective."""
COUNT_SMOOTHING = 1.0
"""A context that occurs n times in the seed counts as n / (n + COUNT_SMOOTHING) covered."""
VERSE_OVERHEAD_WORDS = 4
"""Added to each verse's word count as its cost, so that short verses are not always preferred."""

_MAX_SEED_VERSES, _MIN_REQUESTED_RATIO = 2, 2
_CANDIDATES_PER_QUESTION = 4
_SEED_COUNT_SCALE = 2.0
"""A word's translation is half known if the seed has the word in this many verses."""
_MIN_AGREEMENT = 0.1
"""Added to a word's mean association with the other sources, which measures its consistency."""
_ANSWER_COUNT = 4
"""The number of seed occurrences that an answer is worth."""


class SelectedGroup(NamedTuple):
    """A verse or chapter that `select_groups` selected."""

    group: int
    word_count: int
    gain: float
    """The increase in coverage, as a fraction of the total value of the requested contexts."""


def tokenise_verses(texts: Sequence[str]) -> SourceVerses:
    return SourceVerses.from_tokens(
        list(map(build_cached_tokeniser(Tokeniser.from_texts(texts[::10])), texts))
    )


def count_words(source: SourceVerses) -> np.ndarray:
    """Return the number of words in each verse, without punctuation."""
    word_mask = np.array(list(map(is_word, source.surface_forms)))[source.tokens]
    return np.bincount(source.verse_indices[word_mask], minlength=len(source.verses))


def build_context_matrix(
    source: SourceVerses, is_requested: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return a binary [verse, context] matrix, and each context's value to the requested verses."""
    keys, blocks, context_values = source.compute_context_keys(), [], []
    positions = np.flatnonzero(source.tokens > 0)
    verse_indices = source.verse_indices[positions]
    for context_type, context_weight in CONTEXT_WEIGHTS.items():
        unique_keys, columns = np.unique(keys[context_type, positions], return_inverse=True)
        shape = len(source.verses), len(unique_keys)
        block = sparse.csr_array(
            (np.ones(len(positions), np.float32), (verse_indices, columns)), shape
        )
        block.data[:] = 1
        requested_counts = is_requested @ block
        relevant_columns = np.flatnonzero((requested_counts > 0) & (block.sum(axis=0) > 1))
        blocks.append(block[:, relevant_columns])
        # Subtract the selected verse's own occurrence, which will not need drafting.
        context_values.append(
            context_weight * np.maximum(requested_counts[relevant_columns] - 1, 0.3)
        )
    return sparse.hstack(blocks, format="csr"), np.concatenate(context_values)


def select_groups(
    contexts: sparse.csr_array,
    context_values: np.ndarray,
    is_seed: np.ndarray,
    groups: np.ndarray,
    word_counts: np.ndarray,
    word_budget: int,
) -> Iterator[SelectedGroup]:
    """Yield groups greedily, by coverage gain per word, until `word_budget` is spent.

    `contexts` and `context_values` come from `build_context_matrix`. `groups` has the group (verse
    or chapter) of each verse, or -1 for a verse that must not be selected.
    """
    candidate_verses = np.flatnonzero(groups >= 0)
    shape = groups.max() + 1, len(groups)
    membership_matrix = sparse.csr_array(
        (np.ones(len(candidate_verses), np.float32), (groups[candidate_verses], candidate_verses)),
        shape,
    )
    group_contexts, group_word_counts, costs = (
        membership_matrix @ contexts,
        membership_matrix @ word_counts,
        membership_matrix @ (word_counts + VERSE_OVERHEAD_WORDS),
    )
    smoothed_counts, total_value = is_seed @ contexts + COUNT_SMOOTHING, context_values.sum() + 1e-9

    def compute_gain(group: int) -> float:
        cells = slice(*group_contexts.indptr[group : group + 2])
        columns, previous_counts = (
            group_contexts.indices[cells],
            smoothed_counts[group_contexts.indices[cells]],
        )
        return float(
            context_values[columns]
            @ (
                COUNT_SMOOTHING / previous_counts
                - COUNT_SMOOTHING / (previous_counts + group_contexts.data[cells])
            )
        )

    # Lazy greedy selection: the objective is submodular, so a queued gain is an upper bound.
    queue = [
        (-compute_gain(group) / costs[group], group)
        for group in np.flatnonzero(group_word_counts).tolist()
    ]
    heapq.heapify(queue)
    while queue:
        _, group = heapq.heappop(queue)
        if group_word_counts[group] > word_budget:
            continue
        gain_per_word = compute_gain(group) / costs[group]
        if queue and -gain_per_word > queue[0][0]:
            heapq.heappush(queue, (-gain_per_word, group))
            continue
        cells = slice(*group_contexts.indptr[group : group + 2])
        smoothed_counts[group_contexts.indices[cells]] += group_contexts.data[cells]
        word_budget -= int(group_word_counts[group])
        yield SelectedGroup(
            group, int(group_word_counts[group]), float(gain_per_word * costs[group] / total_value)
        )


class OovWord(NamedTuple):
    """A source word that is out of vocabulary (OOV), or nearly, with its occurrences in the
    requested verses."""

    word: str
    is_name: bool
    verse_count: int
    first_verse_index: int
    seed_verse_count: int


def list_oov_words(
    source: SourceVerses, is_seed: np.ndarray, is_requested: np.ndarray
) -> Iterator[OovWord]:
    """Yield the source words that the seed lacks, in descending order of requested verse count.

    A word other than a name may be in a few seed verses, if far more requested verses have it.
    """
    surface_forms, verse_counts, first_verse_indices = (
        set(source.surface_forms),
        Counter[str](),
        dict[str, int](),
    )

    def compute_key(word: str) -> str:
        return (
            word
            if word[0].istitle() and fold_case(word) not in surface_forms
            else fold_case(word)[:STEM_LENGTH]
        )

    keys = {
        word: compute_key(word)
        for word in source.surface_forms
        if len(word) > 1 and word[0].isalpha()
    }
    seed_counts = Counter(
        word_key
        for verse_index in np.flatnonzero(is_seed).tolist()
        for word_key in set(map(keys.get, source.verses[verse_index]))
    )
    forms: dict[str, Counter[str]] = {}
    for verse_index in np.flatnonzero(is_requested).tolist():
        oov_words = {
            keys[word]: word
            for word in source.verses[verse_index]
            if word in keys and seed_counts[keys[word]] <= _MAX_SEED_VERSES
        }
        for word_key, word in oov_words.items():
            verse_counts[word_key] += 1
            first_verse_indices.setdefault(word_key, verse_index)
            forms.setdefault(word_key, Counter())[word] += 1
    for word_key, count in verse_counts.most_common():
        is_name, seed_count = word_key != fold_case(word_key), seed_counts[word_key]
        if not seed_count or (not is_name and count > _MIN_REQUESTED_RATIO * seed_count):
            word = forms[word_key].most_common(1)[0][0]
            yield OovWord(word, is_name, count, first_verse_indices[word_key], seed_count)


def select_questions(
    candidates: Sequence[OovWord],
    texts_by_source: Sequence[Sequence[str]],
    is_seed: np.ndarray,
    count: int,
) -> list[OovWord]:
    """Return the `count` words of `candidates` whose translations would help a draft most.

    `candidates` come from `list_oov_words` for the first of `texts_by_source`. A word is worth less
    if another source's word for it is in the seed, or is covered by an earlier question.
    """
    candidates = candidates[: _CANDIDATES_PER_QUESTION * count]
    if not candidates:
        return []
    word_index, *other_indices = (
        WordIndex.from_texts(texts, Tokeniser.from_texts(texts[::10])) for texts in texts_by_source
    )
    rows_by_stem = {
        fold_case(candidate.word)[:STEM_LENGTH]: row for row, candidate in enumerate(candidates)
    }
    rows = np.array([rows_by_stem.get(word[:STEM_LENGTH], -1) for word in word_index.words])
    shape = len(candidates), len(rows)
    verse_sets = (
        build_indicator_matrix(rows[rows >= 0], np.flatnonzero(rows >= 0), shape)
        @ word_index.verse_words.T
    ).minimum(1)
    score_tables = [index.score_ngrams(verse_sets, word_index.has_verse) for index in other_indices]
    ngram_counts = [is_seed @ index.verse_words @ index.word_ngrams for index in other_indices]
    best_scores = [scores.max(axis=1).toarray().ravel() for scores in score_tables]
    agreements = _MIN_AGREEMENT + sum(best_scores, np.zeros(len(candidates))) / len(texts_by_source)

    def compute_gain(row: int) -> float:
        seed_counts = [candidates[row].seed_verse_count]
        for scores, counts in zip(score_tables, ngram_counts, strict=True):
            cells = slice(*scores.indptr[row : row + 2])
            if cells.stop > cells.start:
                seed_counts.append(counts[scores.indices[cells][scores.data[cells].argmax()]])
        uncertainty = np.mean(1 / (1 + np.array(seed_counts) / _SEED_COUNT_SCALE))
        return float(candidates[row].verse_count * uncertainty * agreements[row])

    queue = sorted((-compute_gain(row), row) for row in range(len(candidates)))
    questions: list[OovWord] = []
    while queue and len(questions) < count:
        _, row = heapq.heappop(queue)
        if queue and (entry := (-compute_gain(row), row)) > queue[0]:
            heapq.heappush(queue, entry)
            continue
        questions.append(candidates[row])
        for scores, counts in zip(score_tables, ngram_counts, strict=True):
            counts[scores.indices[slice(*scores.indptr[row : row + 2])]] += _ANSWER_COUNT
    return questions
