"""Unsupervised stemming of the checked text, whose language may inflect at either end."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from verseweave.align.vocabulary import encode_strings
from verseweave.check.sources import Source
from verseweave.check.statistics import find_maxima, mask_rows
from verseweave.check.words import Words, build_incidence

_STEM_LENGTHS = (4, 5, 6)
_STEMMING_SOURCE_COUNT = 3
_WHOLE_WORD_BONUS = 0.05
_MAX_FORM_LENGTH = 40


@dataclass(frozen=True, kw_only=True, eq=False)
class Stems:
    """The stems of the checked text. A stem is a whole word or a substring of several."""

    form_stems: np.ndarray
    """[form]: the stem id."""
    incidence: sparse.csr_array
    """[verse, stem]: 1 where a word of the verse contains the stem."""
    form_incidence: sparse.csr_array
    """[form, stem]: 1 where the form contains the stem."""
    is_evidence: np.ndarray
    """[verse]"""

    @cached_property
    def evidence(self) -> sparse.csr_array:
        """`incidence`, with zeros in the verses that are not evidence."""
        return mask_rows(self.incidence, self.is_evidence)

    @cached_property
    def verse_counts(self) -> np.ndarray:
        return self.evidence.sum(axis=0)


def index_substrings(
    words: Words, list_substrings: Callable[[str], Iterable[str]]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the binary matrices [form, substring] and [verse, substring].

    `list_substrings` receives each form between two spaces, which mark its boundaries.
    """
    substrings_by_form = [list(list_substrings(f" {form} ")) for form in words.forms]
    substrings, columns = encode_strings(
        substring for form_substrings in substrings_by_form for substring in form_substrings
    )
    form_ids = np.repeat(np.arange(len(words.forms)), list(map(len, substrings_by_form)))
    form_substrings = build_incidence(form_ids, columns, (len(words.forms), len(substrings)))
    verse_forms = build_incidence(words.rows, words.form_ids, (len(words.texts), len(words.forms)))
    return form_substrings, (verse_forms @ form_substrings).sign()


def induce_stems(words: Words, sources: Sequence[Source]) -> Stems:
    """Give each form the substring that has the highest Dice coefficient with a source stem."""
    form_substrings, verse_substrings = index_substrings(words, _list_stem_candidates)
    substring_verses = mask_rows(verse_substrings, words.is_evidence).T.tocsr()
    verse_counts = substring_verses.sum(axis=1)
    repeated_ids = np.flatnonzero(verse_counts > 2)
    scores = np.zeros(len(verse_counts))
    for source in sources[:_STEMMING_SOURCE_COUNT]:
        counts = (substring_verses[repeated_ids] @ source.incidence).tocoo()
        is_repeated = counts.data > 2
        substring_ids = repeated_ids[counts.row[is_repeated]]
        source_counts = words.is_evidence @ source.incidence
        totals = verse_counts[substring_ids] + source_counts[counts.col[is_repeated]]
        dice = 2 * (counts.data[is_repeated] - 1) / totals
        scores += find_maxima(substring_ids, dice, len(scores)).values
    scores /= len(sources[:_STEMMING_SOURCE_COUNT])
    pairs = form_substrings.tocoo()
    # Only the whole word, with both boundaries, is in no other form and is listed first.
    is_whole_word = np.zeros(len(scores), bool)
    is_whole_word[_find_first_substrings(form_substrings)] = True
    scores += _WHOLE_WORD_BONUS * is_whole_word
    best_pairs = find_maxima(pairs.row, scores[pairs.col], len(words.forms)).indices
    stem_substrings, form_stems = np.unique(pairs.col[best_pairs], return_inverse=True)
    return Stems(
        form_stems=form_stems,
        incidence=verse_substrings[:, stem_substrings],
        form_incidence=form_substrings[:, stem_substrings],
        is_evidence=words.is_evidence,
    )


def _find_first_substrings(form_substrings: sparse.csr_array) -> np.ndarray:
    """Return the id of each form's first substring, which follows all ids of earlier forms."""
    last_ids = np.maximum.accumulate(form_substrings.indices[form_substrings.indptr[1:] - 1])
    return np.r_[0, last_ids[:-1] + 1]


def _list_stem_candidates(padded_form: str) -> Iterable[str]:
    yield padded_form
    if len(padded_form) <= _MAX_FORM_LENGTH and not padded_form.strip().isdecimal():
        for length in _STEM_LENGTHS:
            for start in range(len(padded_form) - length + 1):
                yield padded_form[start : start + length]
