"""The inflected forms of a term's approved renderings, according to the target's seed."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.names.key_terms import KeyTerm
from verseweave.names.term_words import MIN_RELIABLE_PRECISION, WordIndex, find_common_prefix
from verseweave.names.wildcards import compile_renderings, strip_wildcards
from verseweave.schemas.verses import Verses
from verseweave.text.tokenise import fold_case

_MIN_STEM_LENGTH = 4
_MAX_SUFFIX_LENGTH = 3
_MIN_REPLACED_VERSES = 3
"""A word in fewer of a term's seed verses may be a collocate, and must not be replaced."""


class TermForms(NamedTuple):
    forms: list[str]
    """The forms that a draft may use, best first, without wildcards."""
    substitutions: dict[str, str]
    """Each other seed word for the term, with the form that replaces it."""


class TermInflector:
    def __init__(self, seed: Verses) -> None:
        self._index, self._texts = WordIndex(seed), pa.array(seed.texts, pa.string())

    def inflect_term(self, term: KeyTerm) -> TermForms:
        rows, seed_texts = self._index.find_rows(term.verse_keys), self._index.verses.texts
        term_texts = [seed_texts[row] for row in rows.tolist()]
        rejected_forms = set(map(fold_case, term.rejected_forms))
        forms = [
            form
            for rendering in term.renderings
            for form in self._expand_rendering(rendering, term_texts)
            if fold_case(form) not in rejected_forms
        ]
        pattern = compile_renderings((*term.renderings, *forms))
        lacks_rendering = np.array([not pattern.search(text) for text in term_texts], bool)
        seed_words = [
            word
            for phrase in self._index.find_term_words(
                rows[lacks_rendering],
                term.label,
                min_precision=MIN_RELIABLE_PRECISION,
                min_verse_count=_MIN_REPLACED_VERSES,
            )
            for word in phrase.split()
        ]
        substitutions = self._transfer_suffixes(term.renderings[0], seed_words)
        forms = forms or list(substitutions.values()) or [self._complete_stem(term.renderings[0])]
        return TermForms(
            list(dict.fromkeys(forms)), dict.fromkeys(seed_words, forms[0]) | substitutions
        )

    def _expand_rendering(self, rendering: str, term_texts: Sequence[str]) -> list[str]:
        """Return the seed's forms of `rendering`, preferring those in the term's verses."""
        if "*" not in rendering:
            if len(rendering) < _MIN_STEM_LENGTH or " " in rendering:
                return [rendering]
            suffixed_forms = [
                rendering + form[len(rendering) :]
                for form in _list_matches(f"{rendering}*", term_texts)
                if len(form) <= len(rendering) + _MAX_SUFFIX_LENGTH
            ]
            # If the seed has only a longer form, the team has corrected a spelling.
            return [rendering, *(suffixed_forms if rendering in suffixed_forms else ())]
        if "*" in rendering.split() or "**" in rendering.split():
            # The words in a gap belong to one seed verse, and must not be copied to another.
            rendering = " ".join(word for word in rendering.split() if word.strip("*"))
            return self._expand_rendering(rendering, term_texts)
        if forms := _list_matches(rendering, term_texts):
            return forms
        substring = max(rendering.replace("*", " ").split(), key=len)
        has_substring = pc.match_substring(self._texts, substring, ignore_case=True)
        return _list_matches(rendering, self._texts.filter(has_substring).to_pylist())

    def _transfer_suffixes(self, rendering: str, seed_words: Sequence[str]) -> dict[str, str]:
        """For a `rendering` such as `stem*`, give the stem the suffix of each of `seed_words`.

        The suffixes are the shortest that make only letter trigrams that the seed has.
        """
        stem = rendering.removesuffix("*")
        if stem == rendering or "*" in stem or " " in stem or not seed_words:
            return {}
        words = [word for word in seed_words if word.startswith(seed_words[0][:_MIN_STEM_LENGTH])]
        prefix_length = len(find_common_prefix(words))
        for offset in range(prefix_length, max(prefix_length - _MAX_SUFFIX_LENGTH - 1, 1), -1):
            if all(self._is_attested_junction(stem, word[offset:]) for word in words):
                return {word: stem + word[offset:] for word in words}
        return {}

    def _complete_stem(self, rendering: str) -> str:
        """Remove the wildcards, and give `stem*` the commonest continuation of its last letters.

        The continuation is empty if the seed's words usually end with those letters.
        """
        stem = strip_wildcards(rendering)
        for length in (3, 2) if rendering.endswith("*") else ():
            stem_end = fold_case(stem[-length:])
            suffix_counts = Counter(
                suffix
                for word in self._index.words
                if stem_end in word
                and len(suffix := word.rpartition(stem_end)[2]) <= _MAX_SUFFIX_LENGTH
            )
            for suffix, _ in suffix_counts.most_common(1):
                return stem + suffix
        return stem

    def _is_attested_junction(self, stem: str, suffix: str) -> bool:
        junction = fold_case(stem[-2:]) + f"{suffix} "[:2]
        return all(
            junction[index : index + 3] in self._trigrams for index in range(len(junction) - 2)
        )

    @cached_property
    def _trigrams(self) -> set[str]:
        return {
            f"{word} "[index : index + 3]
            for word in self._index.words
            for index in range(len(word) - 1)
        }


def _list_matches(rendering: str, texts: Sequence[str]) -> list[str]:
    """Return the matches, commonest first, and in lower case if `rendering` is."""
    pattern, is_lower_case = compile_renderings((rendering,)), rendering == fold_case(rendering)
    counts = Counter(
        fold_case(form) if is_lower_case else form
        for text in texts
        for form in pattern.findall(text)
    )
    return [form for form, _ in counts.most_common()]
