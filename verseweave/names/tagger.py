"""Name tagging: exact look-up of forms in a text, and then approximate matching."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from verseweave.names.masking import MaskedVerse
from verseweave.names.records import InducedForm
from verseweave.names.run import RunLexicon
from verseweave.names.words import MAX_NAME_LENGTH, NO_CONNECTOR, WordSequence
from verseweave.schemas.verses import Spans, Verses
from verseweave.text.tokenise import fold_case

NAME_SUBSETS = ("all", "once", "approved")

_MIN_CONFIDENCE = 0.7
_MIN_PRECISION = 0.3
_MIN_FUZZY_LETTERS = 5


@dataclass(frozen=True)
class NameTagger:
    """Masks the names of a run's lexicon in the text of its sources and target.

    `subset` selects "all" names, those that occur in one verse ("once"), or those with an
    "approved" form.
    """

    lexicon: RunLexicon
    target: str
    subset: str = "all"
    _masked_by_edition: dict[str, list[MaskedVerse]] = field(default_factory=dict)

    @cached_property
    def _subset_mask(self) -> Sequence[bool]:
        if self.subset == "once":
            return (np.bincount(self.lexicon.names.name_indices) == 1).tolist()
        return [
            self.subset == "all"
            or any(target_form.status == "approved" for target_form in target_forms)
            for target_forms in self.lexicon.target_forms
        ]

    def mask_texts(
        self, edition: str, texts: Sequence[str], spans: Spans | None
    ) -> list[MaskedVerse]:
        """Split each text at its names. `spans` gives the texts' verses, to predict their names."""
        forms = [
            form
            for form in self.lexicon.inductions[edition].forms
            if self._subset_mask[form.name_index]
        ]
        if edition == self.target:
            forms = self._apply_decisions(forms)
        expected_names: list[set[int]] | None = None
        if spans is not None:
            names, expected_names = self.lexicon.names, [set() for _ in texts]
            verse_indices, end_indices = spans.find_overlap_bounds(
                Spans(names.verse_keys, names.verse_keys)
            )
            for verse_index, name_index in zip(
                verse_indices[end_indices > verse_indices].tolist(),
                names.name_indices[end_indices > verse_indices].tolist(),
                strict=True,
            ):
                expected_names[verse_index].add(name_index)
        return _MentionMatcher(
            forms, texts, WordSequence.from_texts(texts), expected_names
        ).mask_texts()

    def mask_edition(self, edition: str, verses: Verses) -> list[MaskedVerse]:
        """Mask all of a source's verses. The result is cached for the other shards."""
        if edition not in self._masked_by_edition:
            self._masked_by_edition[edition] = self.mask_texts(edition, verses.texts, verses)
        return self._masked_by_edition[edition]

    def _apply_decisions(self, forms: list[InducedForm]) -> list[InducedForm]:
        """Return the target's approved and proposed forms, and `forms` without rejected ones."""
        allowed_forms = {
            (name_index, fold_case(target_form.form))
            for name_index, target_forms in enumerate(self.lexicon.target_forms)
            for target_form in target_forms
        }
        non_induced_forms = [
            InducedForm(
                name_index=name_index,
                form=target_form.form,
                verse_count=0,
                confidence=float(target_form.status == "approved"),
                capitalisation_rate=1.0,
                spelling_log_odds=0.0,
                precision=1.0,
            )
            for name_index, target_forms in enumerate(self.lexicon.target_forms)
            for target_form in target_forms
            if target_form.status != "induced" and self._subset_mask[name_index]
        ]
        return [
            *non_induced_forms,
            *(form for form in forms if (form.name_index, fold_case(form.form)) in allowed_forms),
        ]

    def get_primary_forms(self, edition: str) -> list[str]:
        """Return the form that replaces each name's tag, or "" if `edition` has no form."""
        if edition == self.target:
            return [
                target_forms[0].form if target_forms else ""
                for target_forms in self.lexicon.target_forms
            ]
        return self.lexicon.inductions[edition].get_primary_forms(len(self.lexicon.names))


def _generate_deletion_variants(word: str) -> set[str]:
    """Return `word` and its one-character deletions. Words one edit apart share a variant."""
    if len(word) > MAX_NAME_LENGTH:  # the variants take memory quadratic in the length
        return {word}
    return {word, *(word[:index] + word[index + 1 :] for index in range(len(word)))}


@dataclass(frozen=True)
class _MentionMatcher:
    forms: Sequence[InducedForm]
    texts: Sequence[str]
    words: WordSequence
    expected_names: list[set[int]] | None

    @cached_property
    def _forms_by_first_word(self) -> dict[str, list[tuple[int, InducedForm]]]:
        """(token count, form) entries by folded first word, by descending length and count."""
        form_words = WordSequence.from_texts([form.form for form in self.forms])
        form_index = defaultdict(list)
        for form, start, token_count in zip(
            self.forms,
            form_words.verse_starts.tolist(),
            np.diff(form_words.verse_starts).tolist(),
            strict=False,
        ):
            if token_count:
                form_index[fold_case(form_words.surface_forms[form_words.tokens[start]])].append(
                    (token_count, form)
                )
        return {
            word: sorted(entries, key=lambda entry: (-entry[0], -entry[1].verse_count))
            for word, entries in form_index.items()
        }

    @cached_property
    def _forms_by_deletion_variant(self) -> dict[str, list[InducedForm]]:
        form_index = defaultdict(list)
        for form in self.forms:
            if len(form.form) >= _MIN_FUZZY_LETTERS and form.confidence > _MIN_CONFIDENCE:
                for variant in _generate_deletion_variants(fold_case(form.form)):
                    form_index[variant].append(form)
        return form_index

    @cached_property
    def _lowercase_words(self) -> frozenset[str]:
        return frozenset(filter(str.islower, self.words.surface_forms))

    def mask_texts(self) -> list[MaskedVerse]:
        words, masked_verses = self.words, [MaskedVerse((text,)) for text in self.texts]
        is_candidate = np.array(
            [self._is_name_candidate(word) for word in words.surface_forms], bool
        )
        candidate_indices = np.flatnonzero(is_candidate[words.tokens])
        verse_indices, group_starts = np.unique(
            words.verse_indices[candidate_indices], return_index=True
        )
        for verse_index, token_indices in zip(
            verse_indices.tolist(), np.split(candidate_indices, group_starts[1:]), strict=False
        ):
            masked_verses[verse_index] = self._split_at_mentions(
                verse_index, list(self._find_mentions(verse_index, token_indices.tolist()))
            )
        return masked_verses

    def _is_name_candidate(self, word: str) -> bool:
        if fold_case(word) in self._forms_by_first_word:
            return True
        is_proper = word != fold_case(word) and fold_case(word) not in self._lowercase_words
        return is_proper and not self._forms_by_deletion_variant.keys().isdisjoint(
            _generate_deletion_variants(fold_case(word))
        )

    def _find_mentions(
        self, verse_index: int, token_indices: list[int]
    ) -> Iterator[tuple[int, int, int]]:
        """Yield the first token index, the token count and the name index of each mention."""
        words, previous_end = self.words, 0
        expected_names = set() if self.expected_names is None else self.expected_names[verse_index]
        mid_sentence_words = {
            words.tokens[token_index]
            for token_index in token_indices
            if not words.is_sentence_start[token_index]
        }
        for token_index in token_indices:
            word = fold_case(words.surface_forms[words.tokens[token_index]])
            is_common = word in self._lowercase_words
            # Skip a sentence-initial common word that is also capitalised mid-sentence, as in "Mark
            # my words, Mark".
            if token_index < previous_end or (
                is_common
                and words.is_sentence_start[token_index]
                and words.tokens[token_index] in mid_sentence_words
            ):
                continue
            indexed_forms = self._forms_by_first_word.get(word, [])
            matches = [
                (token_count, form)
                for token_count, form in indexed_forms
                if self._matches_form(token_index, token_count, form)
            ]
            if not indexed_forms:
                fuzzy_matches = (
                    form
                    for variant in sorted(_generate_deletion_variants(word))
                    for form in self._forms_by_deletion_variant.get(variant, [])
                )
                matches = [
                    (1, form)
                    for form in fuzzy_matches
                    if self.expected_names is None or form.name_index in expected_names
                ]
            is_ambiguous = is_common and words.is_cased and words.is_sentence_start[token_index]
            accepted_matches = [
                match for match in matches if match[1].name_index in expected_names
            ] or [
                (token_count, form)
                for token_count, form in matches
                if form.confidence > _MIN_CONFIDENCE
                and form.precision > _MIN_PRECISION
                and not is_ambiguous
            ]
            if accepted_matches:
                previous_end = token_index + accepted_matches[0][0]
                yield token_index, accepted_matches[0][0], accepted_matches[0][1].name_index

    def _matches_form(self, token_index: int, token_count: int, form: InducedForm) -> bool:
        words = self.words
        if token_count > 1 and (
            token_index + token_count > len(words.tokens)
            or NO_CONNECTOR in words.connectors[token_index + 1 : token_index + token_count]
        ):
            return False
        text = words.get_ngram_text(token_index, token_count)
        return text == form.form or (fold_case(text) == fold_case(form.form) and not text.islower())

    def _split_at_mentions(
        self, verse_index: int, mentions: list[tuple[int, int, int]]
    ) -> MaskedVerse:
        words, text = self.words, self.texts[verse_index]
        segments, name_indices, forms = [], [], []
        token_index, offset, segment_start = words.verse_starts[verse_index], 0, 0
        for first_token, token_count, name_index in mentions:
            for word in map(
                words.surface_forms.__getitem__, words.tokens[token_index:first_token].tolist()
            ):
                offset = text.index(word, offset) + len(word)
            form = words.get_ngram_text(first_token, token_count)
            start = text.index(form, offset)
            token_index, offset = first_token + token_count, start + len(form)
            # A digit after the name would be parsed as part of the tag's number.
            if not text[offset : offset + 1].isdigit():
                segments.append(text[segment_start:start])
                name_indices.append(name_index)
                forms.append(form)
                segment_start = offset
        return MaskedVerse((*segments, text[segment_start:]), tuple(name_indices), tuple(forms))
