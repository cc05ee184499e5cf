"""Transliteration of carried words into the target's alphabet."""

import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from verseweave.draft.model.source_alignment import SourceAlignment
from verseweave.draft.model.target import TargetSeed
from verseweave.text.romanise import romanise
from verseweave.text.tokenise import fold_case, is_word
from verseweave.transliteration.alphabet import Alphabet, encode_source_forms, encode_with_units
from verseweave.transliteration.character_model import (
    build_transducer_ensemble,
    fit_character_model,
)
from verseweave.transliteration.speller import Transliterator, compute_unigram_probabilities

_ALPHABET_SAMPLE_SIZE = 3000

OMISSION_MARK = "…"
"""Replaces a word none of whose letters can be written in the target's alphabet."""


class LoanwordTransliterator:
    """Replaces only words with letters that the seed lacks, so that the others stay readable."""

    def __init__(self, target: TargetSeed, alignments: Sequence[SourceAlignment]) -> None:
        self._words = [word for word in target.words if is_word(word)]
        self._letters = frozenset(fold_case("".join(self._words)))
        self.cognate_ratios = np.array([alignment.cognate_ratio for alignment in alignments])
        self.is_spellable = cache(self._is_spellable)

    def _is_spellable(self, word: str) -> bool:
        return all(letter in self._letters or not _is_letter(letter) for letter in fold_case(word))

    @cached_property
    def _speller(self) -> Transliterator:
        sample = self._words[:: len(self._words) // _ALPHABET_SAMPLE_SIZE + 1]
        return Transliterator(Alphabet(sample, self._words), end_bonus=0.0)

    def transliterate_words(self, words: Sequence[str]) -> list[str]:
        """Rewrite those of `words` that have letters outside the target's alphabet."""
        foreign_words = [word for word in dict.fromkeys(words) if not self.is_spellable(word)]
        if not foreign_words:
            return list(words)
        folded_words, alphabet = list(map(fold_case, foreign_words)), self._speller.alphabet
        units, rows = encode_source_forms(list(filter(is_word, folded_words)))
        character_model = fit_character_model(
            units,
            rows[:0],
            alphabet.units,
            alphabet.encode_forms([]),
            compute_unigram_probabilities(alphabet.name_trigrams),
        )
        ensemble = build_transducer_ensemble(
            [character_model], np.array([encode_with_units(units, folded_words)])
        )
        results = self._speller.transliterate_forms(ensemble, np.zeros(1), [folded_words])
        replacements = {
            word: self._finalise_form(form, word)
            for word, (form, _) in zip(foreign_words, results, strict=True)
        }
        return [replacements.get(word, word) for word in words]

    def _finalise_form(self, form: str, source_word: str) -> str:
        """Copy the capital of `source_word`. An empty `form` falls back to its spellable
        letters."""
        for fallback in (fold_case(source_word), romanise(source_word)):
            form = form or "".join(filter(self.is_spellable, fallback))
        form = form or OMISSION_MARK
        return form.capitalize() if source_word[0].istitle() else form


def _is_letter(letter: str) -> bool:
    return letter.isalpha() or unicodedata.category(letter)[0] == "M"
