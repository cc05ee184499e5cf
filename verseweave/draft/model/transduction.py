"""A character transducer from a related language's words to the target's.

Each source letter is rewritten as up to `_MAX_OUTPUT_LETTERS` target letters, by counts in nested
contexts of neighbouring letters. Wide contexts learn whole affixes, and narrow ones sound changes.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from verseweave.consensus.ngram_table import Spellings, encode_spellings, extend_key, find_index
from verseweave.jit import kernel
from verseweave.text.romanise import romanise

FOLD_COUNT = 4
"""A seed verse is transduced with counts that exclude the word pairs of its fold of the seed."""
FORM_COUNT = 3
MAX_LETTERS = 32

_CONTEXTS = np.array([(0, 0), (0, 1), (1, 1), (1, 2), (2, 2), (3, 3)])
"""The number of letters to the left and right. From the third on, the previous output counts."""
_MAX_OUTPUT_LETTERS = 3
_OPTION_COUNT = 12
_BEAM_SIZE = 8
_BACKOFF_COUNT = 2.0
_ALIGNMENT_ITERATIONS = 3


class Cognate(NamedTuple):
    source_word: str
    target_word: str
    verse_index: int
    """A seed verse in which the two are aligned."""


class _CountTable(NamedTuple):
    """An open-addressing hash table. `counts[index, fold]` excludes that fold; the last, none."""

    keys: np.ndarray
    counts: np.ndarray


class Transducer:
    """Trained on the `cognates` of one source, from a seed of `verse_count` verses."""

    def __init__(self, cognates: Sequence[Cognate], verse_count: int) -> None:
        cognates = [pair for pair in cognates if max(map(len, pair[:2])) < MAX_LETTERS]
        source_words = [pair.source_word for pair in cognates]
        target_words = [pair.target_word for pair in cognates]
        sources, targets = encode_spellings(source_words), encode_spellings(target_words)
        self._source_letters, source_ids = np.unique(sources.letters, return_inverse=True)
        output_ends = _align_letters(sources, targets, self._source_letters, source_ids)
        target_text = "".join(target_words)
        self._outputs, output_ids = np.unique(
            [target_text[start:end] for start, end in pairwise([0, *output_ends])] + [""],
            return_inverse=True,
        )
        counts = np.zeros((len(self._source_letters), len(self._outputs)))
        np.add.at(counts, (source_ids, output_ids[:-1]), 1)
        counts *= np.char.str_len(self._outputs) <= _MAX_OUTPUT_LETTERS
        self._options = np.argsort(-counts, axis=1, kind="stable")[:, :_OPTION_COUNT].copy()
        size = 1 << (3 * len(_CONTEXTS) * len(source_ids)).bit_length()
        self._table = _CountTable(
            np.zeros(size, np.uint64), np.zeros((size, FOLD_COUNT + 1), np.uint16)
        )
        folds = np.array([pair.verse_index for pair in cognates], int) * FOLD_COUNT // verse_count
        _count_rewrites(self._table, sources, output_ids, folds)
        self._letter_ids = {chr(letter): index for index, letter in enumerate(self._source_letters)}
        self.transduce_word = cache(self._transduce_word)

    def _transduce_word(self, word: str, fold: int) -> dict[str, float]:
        """Return the likeliest forms of `word` with their probabilities, without `fold`'s counts.

        `FOLD_COUNT` excludes no fold. A word with a letter that no cognate has gets no form.
        """
        if not 0 < len(word) < MAX_LETTERS or not self._letter_ids.keys() >= set(word):
            return {}
        paths, probabilities = np.zeros((2, _BEAM_SIZE, len(word)), np.int64), np.zeros(_BEAM_SIZE)
        options = self._options[[self._letter_ids[letter] for letter in word]]
        _search_rewrites(self._table, encode_spellings([word]), options, fold, paths, probabilities)
        forms: dict[str, float] = {}
        for outputs, probability in zip(
            self._outputs[paths[0]].tolist(), probabilities.tolist(), strict=True
        ):
            form = "".join(outputs)
            if form and probability and (form in forms or len(forms) < FORM_COUNT):
                forms[form] = forms.get(form, 0) + probability
        return forms


def _align_letters(
    sources: Spellings, targets: Spellings, source_letters: np.ndarray, source_ids: np.ndarray
) -> np.ndarray:
    """Return the end of each source letter's output in `targets.letters`, by Viterbi training."""
    target_letters, target_ids = np.unique(targets.letters, return_inverse=True)
    source_readings, target_readings = (
        np.array([romanise(chr(letter))[:1] or chr(letter) for letter in letters], str)
        for letters in (source_letters, target_letters)
    )
    prior = 0.02 + 3.0 * (source_readings[:, None] == target_readings)
    counts, output_ends = prior, np.zeros(len(source_ids), np.int64)
    for _ in range(_ALIGNMENT_ITERATIONS):
        scores = np.log(counts / np.sqrt(counts.sum(1, keepdims=True) * counts.sum(0)))
        counts = prior.copy()
        _align_pairs(
            sources.offsets, targets.offsets, source_ids, target_ids, scores, counts, output_ends
        )
    return output_ends


@kernel
def _align_pairs(
    source_offsets: np.ndarray,
    target_offsets: np.ndarray,
    source_ids: np.ndarray,
    target_ids: np.ndarray,
    substitution_scores: np.ndarray,
    counts: np.ndarray,
    output_ends: np.ndarray,
) -> None:
    """Align by edit distance. An inserted letter joins the output of the letter before it."""
    gap_score, scores = -2.5, np.empty((MAX_LETTERS + 1, MAX_LETTERS + 1))
    for pair in range(len(source_offsets) - 1):
        source_start, target_start = source_offsets[pair] - 1, target_offsets[pair] - 1
        row_count = source_offsets[pair + 1] - source_start
        column_count = target_offsets[pair + 1] - target_start
        for i in range(row_count):
            for j in range(column_count):
                scores[i, j] = gap_score * (i + j)
                if i > 0 and j > 0:
                    score = substitution_scores[
                        source_ids[source_start + i], target_ids[target_start + j]
                    ]
                    gap = max(scores[i - 1, j], scores[i, j - 1]) + gap_score
                    scores[i, j] = max(scores[i - 1, j - 1] + score, gap)
        j = column_count - 1
        for i in range(row_count - 1, 0, -1):
            output_ends[source_start + i] = target_start + j + 1
            while j > 0 and scores[i, j] < scores[i, j - 1] + gap_score + 1e-9:
                j -= 1
            if j > 0 and scores[i, j] > scores[i - 1, j] + gap_score + 1e-9:
                counts[source_ids[source_start + i], target_ids[target_start + j]] += 1
                j -= 1


@kernel
def _hash_context(
    words: Spellings, word: int, position: int, level: int, previous_output: int
) -> np.uint64:
    first = words.offsets[word]
    key = extend_key(np.uint64(level + 1), previous_output if level > 1 else 0)
    for index in range(position - _CONTEXTS[level, 0], position + _CONTEXTS[level, 1] + 1):
        is_inside = 0 <= index < words.offsets[word + 1] - first
        key = extend_key(key, int(words.letters[first + index]) if is_inside else 0)
    return key


@kernel
def _count_rewrites(
    table: _CountTable, sources: Spellings, output_ids: np.ndarray, folds: np.ndarray
) -> None:
    for word in range(len(folds)):
        for letter in range(sources.offsets[word], sources.offsets[word + 1]):
            position = letter - sources.offsets[word]
            previous_output = output_ids[letter - 1] if position else -1
            for level in range(len(_CONTEXTS)):
                context_key = _hash_context(sources, word, position, level, previous_output)
                for key in (context_key, extend_key(context_key, output_ids[letter])):
                    index = find_index(table.keys, key)
                    table.keys[index] = key
                    for fold in range(table.counts.shape[1]):
                        table.counts[index, fold] += fold != folds[word]


@kernel
def _search_rewrites(
    table: _CountTable,
    words: Spellings,
    options: np.ndarray,
    fold: int,
    paths: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Beam search. Fill `paths[0, hypothesis, letter]` with output ids; `paths[1]` is a buffer."""
    probabilities[0], scores = 1, np.empty((len(probabilities), options.shape[1]))
    for position in range(len(options)):
        for parent in range(len(scores)):
            previous_output = paths[0, parent, position - 1] if position else -1
            for option in range(scores.shape[1]):
                scores[parent, option] = 0
            for level in range(len(_CONTEXTS) * (probabilities[parent] > 0)):
                key = _hash_context(words, 0, position, level, previous_output)
                total = table.counts[find_index(table.keys, key), fold]
                for option in range(scores.shape[1] * (total > 0)):
                    index = find_index(table.keys, extend_key(key, options[position, option]))
                    scores[parent, option] = (
                        probabilities[parent] * table.counts[index, fold]
                        + _BACKOFF_COUNT * scores[parent, option]
                    ) / (total + _BACKOFF_COUNT)
            for letter in range(position):
                paths[1, parent, letter] = paths[0, parent, letter]
        flat_scores = scores.reshape(-1)
        for child in range(len(probabilities)):
            best = 0
            for index in range(len(flat_scores)):
                best = index if flat_scores[index] > flat_scores[best] else best
            probabilities[child], flat_scores[best] = flat_scores[best], 0
            for letter in range(position):
                paths[0, child, letter] = paths[1, best // scores.shape[1], letter]
            paths[0, child, position] = options[position, best % scores.shape[1]]
