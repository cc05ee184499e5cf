"""Enforces lexicon constraints on a decoded verse: required names, approved and rejected forms."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from verseweave.draft.model.entities import MIN_REQUIRED_SUPPORT, EntityIndex, EntityMention
from verseweave.draft.model.phonetic_similarity import compute_bigram_dice
from verseweave.draft.model.phrase_matcher import PhraseMatcher, split_at_apostrophes
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.source_positions import SourceLayout
from verseweave.text.tokenise import fold_case, is_word

APPROVED_CONFIDENCE = 0.95
"""The confidence of a form that a person approved."""

_MIN_ALIGNED_FRACTION = 0.5
_MIN_REQUIRED_PROBABILITY = 0.5
"""A name that a minority of the sources has is inserted if the target is this likely to have it."""
_MIN_PERMITTED_PROBABILITY = 0.3
"""A decoded name that is less likely than this is deleted."""
_MIN_VARIANT_SIMILARITY = 0.5
_MIN_REPEATED_FRACTION = 0.3
_PREFIX_LENGTH = 3
"""Two source tokens of one name that share this many initial letters are forms of one word."""


class OutputUnit(NamedTuple):
    """One word, punctuation mark or whole name of a decoded verse."""

    text: str
    origin: str
    """`seed`, `approved`, `dictionary`, `built`, `borrowed`, or a `proposed` name."""
    relative_position: float
    """The relative source position that the unit is aligned to, from 0 to 1."""
    alignment: np.ndarray | None = None
    """[position]: the alignment weights of a word that the decoder generated."""
    confidence: float = 0.3
    alternatives: tuple[str, ...] = ()
    """Other translations of the aligned source tokens."""


def select_name_form(
    entity_index: EntityIndex, name: EntityMention, layout: SourceLayout, fallback_source: int
) -> OutputUnit:
    """Return the first permitted form of `name`: approved, seed, proposed, or a source's.

    A source's form is that of `fallback_source`, or else of the top source that has the name.
    """
    entity, positions = entity_index.entities[name.entity_id], name.positions
    sources, relative_position = layout.source_indices[positions], 0.5
    if positions:
        relative_position = float(
            np.average(layout.relative_positions[positions], weights=layout.weights[sources])
        )
    order = np.argsort(sources != fallback_source, kind="stable")
    for origin, forms, confidence in (
        ("approved", entity.approved_forms, APPROVED_CONFIDENCE),
        ("seed", entity.seed_forms, 0.8),
        ("proposed", [entity.proposed_form], 0.5),
        ("borrowed", [layout.tokens[positions[index]] for index in order], 0.3),
    ):
        for form in forms:
            if form and entity_index.is_permitted_form(name.entity_id, form):
                return OutputUnit(form, origin, relative_position, confidence=confidence)
    return OutputUnit("", "borrowed", relative_position)


def apply_name_constraints(
    seed_model: SeedModel,
    names: Sequence[EntityMention],
    best_forms: Sequence[OutputUnit],
    layout: SourceLayout,
    units: list[OutputUnit],
) -> None:
    """Edit `units` in place, so that each required name is present, permitted, cased and not
    doubled. `best_forms` has the result of `select_name_form` for each of `names`.

    Key terms are left to `apply_term_constraints`.
    """
    entity_index = seed_model.sources.entity_index
    name_forms = [
        (name, best_form)
        for name, best_form in zip(names, best_forms, strict=True)
        if not entity_index.entities[name.entity_id].is_term
    ]
    probabilities = {
        name.entity_id: 1.0
        if name.support >= MIN_REQUIRED_SUPPORT
        else seed_model.name_presence.predict_presence(name, layout.source_indices)
        for name in names
    }
    required_ids = {
        key for key, value in probabilities.items() if value >= _MIN_REQUIRED_PROBABILITY
    }
    likely_ids = {
        key for key, value in probabilities.items() if value >= _MIN_PERMITTED_PROBABILITY
    }
    for name, best_form in name_forms:
        _replace_forms(entity_index, name, best_form, units, required_ids - {name.entity_id})
    for name, best_form in name_forms:
        spans = _find_name_spans(entity_index.accepted_matcher, name.entity_id, units)
        if name.entity_id not in likely_ids:
            for span in spans:
                if not _has_other_meaning(entity_index, units[span], likely_ids):
                    del units[span]
        else:
            _restore_seed_case(entity_index, name, units, spans)
            spans += _adopt_variants(name, best_form, units, spans)
            if not _is_repeated_in_sources(name, layout):
                _remove_doubles(units, spans)
        is_present = spans or any(unit.text == best_form.text for unit in units)
        if not is_present and best_form.text and name.entity_id in required_ids:
            insert_unit(units, best_form)


def _replace_forms(
    entity_index: EntityIndex,
    name: EntityMention,
    best_form: OutputUnit,
    units: list[OutputUnit],
    other_name_ids: set[int],
) -> None:
    """Replace the rejected forms of `name`, and the unapproved ones if it has an approved form.

    `other_name_ids` are the verse's other required names, whose forms must be preserved.
    """
    approved_forms = entity_index.entities[name.entity_id].approved_forms
    for span in _find_name_spans(entity_index.rejected_matcher, name.entity_id, units):
        if _is_aligned_to_name(name, units[span]) or not _has_other_meaning(
            entity_index, units[span], other_name_ids
        ):
            units[span] = [best_form] if best_form.text else []
    spans = _find_name_spans(entity_index.accepted_matcher, name.entity_id, units)
    for span in spans if approved_forms else ():
        if _is_aligned_to_name(name, units[span]) or not _matches_other_name(
            entity_index, units[span], other_name_ids
        ):
            units[span] = [_select_approved_form(entity_index, approved_forms, units[span])]


def _restore_seed_case(
    entity_index: EntityIndex, name: EntityMention, units: list[OutputUnit], spans: Sequence[slice]
) -> None:
    """Give the decoder's lower-case words in `spans` the capitals of the name's seed forms.

    The truecaser cannot: it has no evidence on a name that only starts sentences in the seed, or
    that is also a common word.
    """
    cased_words = {
        fold_case(word): word
        for form in reversed(list(entity_index.entities[name.entity_id].seed_forms))
        for word in entity_index.tokeniser.split_tokens(form)
    }
    for span in spans:
        is_aligned = _is_aligned_to_name(name, units[span])
        units[span] = [
            unit._replace(text=cased_words.get(unit.text, unit.text))
            if is_aligned or not entity_index.is_common_word(unit.text)
            else unit
            for unit in units[span]
        ]


def _adopt_variants(
    name: EntityMention,
    best_form: OutputUnit,
    units: list[OutputUnit],
    known_spans: Sequence[slice],
) -> list[slice]:
    """Return the spans of the other words that spell `name`, after giving them its capital.

    They are its proposed form, and the inflections and transductions that the decoder built.
    An approved `best_form` replaces them.
    """
    known_indices = {index for span in known_spans for index in range(span.start, span.stop)}
    spans, folded_form = [], fold_case(best_form.text)
    for index, unit in enumerate(units):
        if index in known_indices or not folded_form:
            continue
        is_aligned = _is_aligned_to_name(name, [unit])
        if fold_case(unit.text) == folded_form and (is_aligned or unit.alignment is None):
            units[index] = unit._replace(text=best_form.text)
        elif (
            unit.origin == "built"
            and is_aligned
            and compute_bigram_dice(unit.text, folded_form) >= _MIN_VARIANT_SIMILARITY
        ):
            if best_form.origin == "approved":
                units[index] = best_form
            elif best_form.text[0].istitle():
                units[index] = unit._replace(text=unit.text.capitalize())
        else:
            continue
        spans.append(slice(index, index + 1))
    return spans


def _is_repeated_in_sources(name: EntityMention, layout: SourceLayout) -> bool:
    """Return whether many sources have `name` twice, as in "Martha, Martha"."""
    counts = Counter(
        (layout.source_indices[position], layout.tokens[position][:_PREFIX_LENGTH])
        for position in name.positions
    )
    sources = list({source for (source, _), count in counts.items() if count > 1})
    return bool(layout.weights[sources].sum() > _MIN_REPEATED_FRACTION * name.support)


def _remove_doubles(units: list[OutputUnit], spans: Sequence[slice]) -> None:
    """Of two `spans` with no word between them, delete the one with fewer characters."""
    sorted_spans = sorted(spans, key=lambda span: span.start)
    while len(sorted_spans) > 1:
        first, second = sorted_spans[-2], sorted_spans.pop()
        if not any(is_word(unit.text) for unit in units[first.stop : second.start]):
            longer_form = max(
                units[first], units[second], key=lambda form: sum(len(unit.text) for unit in form)
            )
            units[first.start : second.stop] = longer_form
            sorted_spans[-1] = slice(first.start, first.start + len(longer_form))


def _find_name_spans(
    matcher: PhraseMatcher, name_id: int, units: Sequence[OutputUnit]
) -> list[slice]:
    """Return the name's disjoint spans, last first, so that edits keep the others valid."""
    matches = [
        token_range
        for matched_id, token_range, _ in matcher.find_matches([unit.text for unit in units])
        if matched_id == name_id
    ]
    spans: list[slice] = []
    for token_range in sorted(
        matches, key=lambda token_range: (-token_range.stop, token_range.start)
    ):
        if not spans or token_range.stop <= spans[-1].start:
            spans.append(slice(token_range.start, token_range.stop))
    return spans


def _is_aligned_to_name(name: EntityMention, units: Sequence[OutputUnit]) -> bool:
    return any(
        unit.alignment is not None
        and unit.alignment[name.positions].sum() > _MIN_ALIGNED_FRACTION * name.support
        for unit in units
    )


def _matches_other_name(
    entity_index: EntityIndex, units: Sequence[OutputUnit], other_name_ids: set[int]
) -> bool:
    return any(
        name_id in other_name_ids
        for name_id, _, _ in entity_index.accepted_matcher.find_matches(
            [unit.text for unit in units]
        )
    )


def _has_other_meaning(
    entity_index: EntityIndex, units: Sequence[OutputUnit], other_name_ids: set[int]
) -> bool:
    """Return whether a form is also another name of the verse, or a common word."""
    return _matches_other_name(entity_index, units, other_name_ids) or (
        len(units) == 1 and entity_index.is_common_word(units[0].text)
    )


def _select_approved_form(
    entity_index: EntityIndex, forms: Sequence[str], units: Sequence[OutputUnit]
) -> OutputUnit:
    """Return the approved form that `units` already spell, or else the first of `forms`."""
    surface_parts = [part for unit in units for part in split_at_apostrophes(unit.text)]
    for form in forms:
        if surface_parts == [
            part
            for word in entity_index.tokeniser.split_tokens(form)
            for part in split_at_apostrophes(word)
        ]:
            return OutputUnit(
                form, "approved", units[0].relative_position, confidence=APPROVED_CONFIDENCE
            )
        if len(units) == 1 and fold_case(form) in surface_parts:
            text = units[0].text.replace(fold_case(form), form, 1)
            return OutputUnit(
                text, "approved", units[0].relative_position, confidence=APPROVED_CONFIDENCE
            )
    return OutputUnit(
        forms[0], "approved", units[0].relative_position, confidence=APPROVED_CONFIDENCE
    )


def insert_unit(units: list[OutputUnit], unit: OutputUnit) -> None:
    """Insert `unit` with the fewest inversions of source order, before any final punctuation."""
    last_word_index = max(
        (index for index, other_unit in enumerate(units) if is_word(other_unit.text)), default=-1
    )
    order_signs = [
        1 if other_unit.relative_position < unit.relative_position else -1
        for other_unit in units[: last_word_index + 1]
    ]
    units.insert(int(np.argmax(np.cumsum([0, *order_signs]))), unit)
