"""Conversion of a run's detected names and approved terms to the drafter's `EntityList`."""

from collections.abc import Sequence

import numpy as np

from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.model.entities import Entity, EntityList
from verseweave.draft.model.phonetic_similarity import compute_bigram_dice
from verseweave.names.key_terms import KeyTerm, list_approved_terms
from verseweave.names.records import NameTable
from verseweave.names.reference_editions import ENGLISH
from verseweave.names.run import RunLexicon
from verseweave.names.term_forms import TermInflector
from verseweave.names.term_words import WordIndex
from verseweave.names.wildcards import strip_wildcards
from verseweave.schemas.refs import BOOK, FIRST_SEGMENT
from verseweave.schemas.verses import Spans, Verses

_MIN_TRANSLATED_VERSES = 2
"""A name that has no target form in this many seed verses is treated as an ordinary word."""
_MIN_COGNATE_LENGTH = 4
_MIN_COGNATE_SIMILARITY = 0.6


def build_entity_list(
    snapshot: Snapshot,
    run_entities: RunLexicon,
    target: str,
    sources: Sequence[str],
    seed: Verses,
    requested_spans: Spans,
) -> EntityList:
    """Collect the forms of each name and term, and the names and terms in each verse."""
    names, target_forms = run_entities.names, run_entities.inductions[target]
    source_forms: list[list[dict[str, float]]] = [[{} for _ in sources] for _ in names.names]
    for source_index, source in enumerate(sources):
        for form in run_entities.inductions[source].forms:
            source_forms[form.name_index][source_index][form.form] = form.precision
    seed_forms: list[dict[str, int]] = [{} for _ in names.names]
    for form in target_forms.forms:
        seed_forms[form.name_index][form.form] = form.verse_count
    seed_verse_counts = np.bincount(
        names.name_indices[target_forms.has_verse], minlength=len(names)
    )
    entities: list[Entity] = []
    entity_ids: dict[int, int] = {}
    for name_index, (choices, is_term) in enumerate(
        zip(run_entities.target_forms, names.is_term, strict=True)
    ):
        approved_forms = [form for form, status in choices if status == "approved"]
        proposed_form = next((form for form, status in choices if status == "proposed"), "")
        rejected_forms = run_entities.rejected_forms[name_index]
        if not is_term and (
            approved_forms
            or rejected_forms
            or seed_forms[name_index]
            or seed_verse_counts[name_index] < _MIN_TRANSLATED_VERSES
        ):
            entity_ids[name_index] = len(entities)
            entities.append(
                Entity(
                    source_forms[name_index],
                    seed_forms[name_index],
                    approved_forms,
                    rejected_forms,
                    proposed_form,
                )
            )
    requested_entity_ids = _list_entity_ids(names, entity_ids, requested_spans)
    # Seed verses list no terms, so that training does not depend on the approved renderings.
    for entity, verse_indices in _build_term_entities(
        snapshot, run_entities.term_keys, target, sources, seed, requested_spans
    ):
        for verse_index in verse_indices:
            requested_entity_ids[verse_index].append(len(entities))
        entities.append(entity)
    return EntityList(entities, _list_entity_ids(names, entity_ids, seed), requested_entity_ids)


def _build_term_entities(
    snapshot: Snapshot,
    term_keys: Sequence[str],
    target: str,
    sources: Sequence[str],
    seed: Verses,
    requested_spans: Spans,
) -> list[tuple[Entity, list[int]]]:
    """Return each term that `requested_spans` have, with the indices of its verses in them."""
    terms, verse_indices = [], []
    for term in list_approved_terms(snapshot, target, sources, term_keys):
        has_term = requested_spans.mask_overlapping(Spans(term.verse_keys, term.verse_keys))
        if has_term.any():
            terms.append(term)
            verse_indices.append(np.flatnonzero(has_term).tolist())
    if not terms:
        return []
    books = np.unique(np.concatenate([term.verse_keys for term in terms]) // BOOK)
    source_forms: list[list[dict[str, float]]] = [[] for _ in terms]
    for source in sources:
        verses = snapshot.read_verses(source)
        index = WordIndex(
            verses.filter_rows(np.isin(verses.keys // BOOK, books) | (verses.keys >= FIRST_SEGMENT))
        )
        is_english = snapshot.get_edition(source).language == ENGLISH
        for term, forms in zip(terms, source_forms, strict=True):
            rows = index.find_rows(term.verse_keys)
            phrases = index.find_term_words(
                rows, term.label, uses_gloss=is_english or not term.has_id
            ) or _find_cognates(index.list_associated_words(rows), term)
            # With a precision of 0, a word matches only in the verses that list the term.
            forms.append({word: 0.0 for phrase in phrases for word in phrase.split()})
    inflector, entities = TermInflector(seed), []
    for term, forms in zip(terms, source_forms, strict=True):
        approved_forms, substitutions = inflector.inflect_term(term)
        entities.append(
            Entity(
                source_forms=forms,
                seed_forms=dict.fromkeys(substitutions, 1),
                approved_forms=approved_forms,
                rejected_forms=list(term.rejected_forms),
                is_term=True,
                renderings=list(term.renderings),
                substitutions=substitutions,
            )
        )
    return list(zip(entities, verse_indices, strict=True))


def _find_cognates(words: Sequence[str], term: KeyTerm) -> list[str]:
    """Return those of `words` that are spelled like a gloss or a rendering of `term`."""
    spellings = [
        word
        for text in (*term.list_glosses(), *term.renderings)
        for word in strip_wildcards(text).lower().split()
        if len(word) >= _MIN_COGNATE_LENGTH
    ]
    return [
        word
        for word in words
        if any(compute_bigram_dice(word, other) >= _MIN_COGNATE_SIMILARITY for other in spellings)
    ]


def _list_entity_ids(names: NameTable, entity_ids: dict[int, int], spans: Spans) -> list[list[int]]:
    """Return the entities of each of `spans`. `entity_ids` maps an index in `names` to an id."""
    entity_ids_by_verse: list[list[int]] = [[] for _ in range(len(spans))]
    starts, stops = spans.find_overlap_bounds(Spans(names.verse_keys, names.verse_keys))
    is_covered = stops > starts
    for name_index, verse_index in zip(
        names.name_indices[is_covered].tolist(), starts[is_covered].tolist(), strict=True
    ):
        if name_index in entity_ids:
            entity_ids_by_verse[verse_index].append(entity_ids[name_index])
    return entity_ids_by_verse
