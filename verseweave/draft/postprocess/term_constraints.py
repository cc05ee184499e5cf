"""Enforces key terms on a decoded verse: an approved rendering replaces the drafter's word."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import regex

from verseweave.draft.decoding.verse_context import VerseContext
from verseweave.draft.model.entities import Entity, EntityMention
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.target import UNKNOWN
from verseweave.draft.postprocess.name_constraints import (
    APPROVED_CONFIDENCE,
    OutputUnit,
    insert_unit,
)
from verseweave.names.wildcards import compile_renderings
from verseweave.text.tokenise import fold_case, is_word

_MIN_ALIGNED_FRACTION = 0.5
_MAX_CONTENT_WORD_FREQUENCY = 0.004
"""A word with a larger fraction of the seed's tokens is not replaced on its alignment alone."""
_MIN_STEM_LENGTH = 4
_MAX_SUFFIX_LENGTH = 4
_GUESSED_FORM_CONFIDENCE = 0.1
"""The confidence of a wildcard's expansion that the seed does not have."""


def apply_term_constraints(
    seed_model: SeedModel,
    context: VerseContext,
    best_forms: Sequence[OutputUnit],
    units: list[OutputUnit],
) -> None:
    """Edit `units` in place, so that each term of the verse has a rendering, and no more of them
    than the sources have. `best_forms` has `select_name_form` of each of `context.names`."""
    entities, mentions = seed_model.sources.entity_index.entities, context.names
    terms = [
        _TermEditor(seed_model, mention, best_form, context, units)
        for mention, best_form in zip(mentions, best_forms, strict=True)
        if entities[mention.entity_id].is_term
    ]
    if not terms:
        return
    protected_words = {
        word
        for mention, best_form in zip(mentions, best_forms, strict=True)
        if not (entity := entities[mention.entity_id]).is_term
        for form in (best_form.text, *entity.approved_forms, *entity.seed_forms)
        for word in fold_case(form).split()
    }
    # A longer rendering may contain a shorter one, which is then not inserted.
    for term in sorted(terms, key=lambda term: -len(term.best_form.text)):
        term.replace_other_words(protected_words, terms)
        term.remove_doubles(
            sum(
                other_term.occurrence_count
                for other_term in terms
                if term.pattern.search(other_term.best_form.text)
            )
        )
        term.require_rendering()


class _TermEditor:
    """Edits the units of one verse for one term."""

    def __init__(
        self,
        seed_model: SeedModel,
        mention: EntityMention,
        best_form: OutputUnit,
        context: VerseContext,
        units: list[OutputUnit],
    ) -> None:
        self._context, layout = context, context.layout
        self._entity: Entity = seed_model.sources.entity_index.entities[mention.entity_id]
        self._target, self._units, self.best_form = seed_model.target, units, best_form
        self.pattern: regex.Pattern = compile_renderings(
            (*self._entity.renderings, *self._entity.approved_forms)
        )
        self._replaced_stems = tuple(
            word[: max(_MIN_STEM_LENGTH, len(word) - _MAX_SUFFIX_LENGTH)]
            for word in self._entity.substitutions
            if len(word) > _MIN_STEM_LENGTH
        )
        self._positions = positions = sorted(mention.positions)
        self._source_words = {fold_case(layout.tokens[position]) for position in positions}
        # Different words at most two positions apart are one occurrence, as in "Saint-Esprit".
        first_positions = [
            position
            for index, position in enumerate(positions)
            if not index
            or position - positions[index - 1] > 2
            or layout.tokens[position] == layout.tokens[positions[index - 1]]
        ]
        self._source_weight = float(
            layout.weights[np.unique(layout.source_indices[positions])].sum()
        )
        total_weight = layout.weights[layout.source_indices[first_positions]].sum()
        self.occurrence_count = int(total_weight / (self._source_weight + 1e-9) + 0.5)

    def find_spans(self) -> list[range]:
        """Return the indices of the units of each rendering."""
        ends = list(accumulate(len(unit.text) + 1 for unit in self._units))
        return [
            range(
                int(np.searchsorted(ends, match.start(), "right")),
                int(np.searchsorted(ends, match.end())) + 1,
            )
            for match in self.pattern.finditer(" ".join(unit.text for unit in self._units))
        ]

    def replace_other_words(
        self, protected_words: set[str], terms: Sequence["_TermEditor"]
    ) -> None:
        """Replace the term's unapproved translations, except names and renderings of `terms`."""
        rendering_indices = {
            index for term in terms for span in term.find_spans() for index in span
        }
        rejected_forms = set(map(fold_case, self._entity.rejected_forms))
        for index, unit in enumerate(self._units):
            word = fold_case(unit.text)
            is_protected = index in rendering_indices or word in protected_words
            if word in rejected_forms or (not is_protected and self._is_translation(unit)):
                self._units[index] = self.best_form._replace(
                    text=self._entity.substitutions.get(word, self.best_form.text),
                    relative_position=unit.relative_position,
                    confidence=min(unit.confidence, APPROVED_CONFIDENCE),
                )

    def _is_translation(self, unit: OutputUnit) -> bool:
        word = fold_case(unit.text)
        if word in self._entity.substitutions:
            return True
        if unit.origin == "built" and word.startswith(self._replaced_stems):
            return True
        if unit.origin == "borrowed":
            return word in self._source_words
        word_id, target = self._target.word_ids.get(word), self._target
        is_content_word = (
            word_id in (None, UNKNOWN)
            or target.frequencies[word_id] <= _MAX_CONTENT_WORD_FREQUENCY * len(target.tokens)
            or word in fold_case(self.best_form.text).split()
        )
        return is_word(word) and is_content_word and self._is_aligned(unit)

    def _is_aligned(self, unit: OutputUnit) -> bool:
        return unit.alignment is not None and bool(
            unit.alignment[self._positions].sum() > _MIN_ALIGNED_FRACTION * self._source_weight
        )

    def remove_doubles(self, max_count: int) -> None:
        """Delete the renderings in excess of `max_count` and of those of other source words."""
        units, spans = self._units, self.find_spans()
        max_count = max(max_count, 1) + round(self._count_other_translations())
        spans.sort(
            key=lambda span: (
                -sum(len(units[index].text.split()) for index in span),
                not any(self._is_aligned(units[index]) for index in span),
                -units[span.start].confidence,
            )
        )
        kept_indices = {index for span in spans[:max_count] for index in span}
        for index in sorted({index for span in spans for index in span} - kept_indices)[::-1]:
            del units[index]

    def _count_other_translations(self) -> float:
        """Return the expected number of renderings that translate other words than the term's."""
        context, layout = self._context, self._context.layout
        position_weights = layout.weights[layout.source_indices]
        position_weights[self._positions] = 0
        slots = [
            slot for slot, text in enumerate(context.slot_texts) if self.pattern.fullmatch(text)
        ]
        return float((context.translation_weights[slots] @ position_weights).sum())

    def require_rendering(self) -> None:
        """Insert a rendering if there is none, and give the others their approved capitals.

        Without a source word for the term, neither the rendering's position nor the word that it
        replaces is known, so nothing is inserted.
        """
        spans = self.find_spans()
        if not spans and self._positions:
            insert_unit(self._units, self.best_form)
        forms = {fold_case(form): form for form in reversed(self._entity.approved_forms)}
        for span in spans:
            text = " ".join(self._units[index].text for index in span)
            words = forms.get(text, "").split()
            for index, word in zip(span, words, strict=True) if len(words) == len(span) else ():
                unit = self._units[index]._replace(text=word, origin="approved")
                if self._is_guessed_form(word):
                    unit = unit._replace(confidence=min(unit.confidence, _GUESSED_FORM_CONFIDENCE))
                self._units[index] = unit

    def _is_guessed_form(self, word: str) -> bool:
        is_approved = any(word in rendering.split() for rendering in self._entity.renderings)
        return not is_approved and fold_case(word) not in self._target.word_ids
