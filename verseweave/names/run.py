"""The lexicon of one run.

The catalog's lexicon is induced from all of the target's text, so its forms would leak test data. A
run detects names and induces forms from its sources and seed, and reads only the users' decisions
from the catalog's lexicon.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from verseweave.catalog.decisions import Decision, read_decisions
from verseweave.catalog.snapshot import Snapshot
from verseweave.names.detection import detect_names
from verseweave.names.induction import induce_forms
from verseweave.names.matching import match_names
from verseweave.names.records import InductionResult, NameTable, create_empty_name_table
from verseweave.names.reference_editions import ENGLISH, EditionCache
from verseweave.names.storage import load_names
from verseweave.names.term_lists import find_terms_by_gloss, split_term_key
from verseweave.names.terms import append_terms
from verseweave.names.wildcards import strip_wildcards
from verseweave.names.words import WordSequence
from verseweave.schemas.language_codes import is_same_language
from verseweave.schemas.verses import Spans, Verses
from verseweave.text.copies import CopyDetector
from verseweave.text.tokenise import fold_case
from verseweave.transliteration.speller import propose_forms
from verseweave.workers import Workers, map_parallel

_REFERENCE_EDITION_COUNT = 6
# Relative to the source that has the most of the run's verses.
_MIN_PIVOT_COVERAGE = 0.9


class TargetForm(NamedTuple):
    form: str
    status: str
    """`approved`, `induced` from the seed, or `proposed`."""


@dataclass(frozen=True)
class RunLexicon:
    names: NameTable
    inductions: dict[str, InductionResult]
    """The induced forms of each source, and of the target's seed."""
    target_forms: list[list[TargetForm]]
    """For each name, the target's forms, best first, without rejected forms."""
    decision_count: int
    """The number of users' decisions that apply to these names. The run records it."""
    rejected_forms: list[list[str]]
    """For each name, the forms that must not be generated, even as a copy of a source's form."""
    term_keys: list[str]
    """The lexicon keys of the target's approved terms, as opposed to its names."""


def build_run_lexicon(
    snapshot: Snapshot,
    target: str,
    seed: Verses,
    sources: Sequence[str],
    span_filter: Spans | None,
    workers: Workers,
) -> RunLexicon:
    """Build the lexicon of the verses that overlap `span_filter` (None: all verses)."""
    edition_cache = EditionCache(snapshot, span_filter)
    decisions = read_decisions(snapshot, [target])
    names = _detect_run_names(edition_cache, target, seed, sources, workers)
    names, index_by_key = _resolve_decision_names(edition_cache, names, target, sources, decisions)
    seed_words = WordSequence.from_texts(seed.texts)
    source_inductions = map_parallel(
        lambda source: induce_forms(
            names,
            spans=edition_cache.load_edition(source).spans,
            words=edition_cache.load_edition(source).words,
            edition=source,
        ),
        sources,
        workers,
    )
    inductions = {
        **dict(zip(sources, source_inductions, strict=True)),
        target: induce_forms(names, seed, seed_words),
    }
    spellings = {names.pivot: names.spellings[names.pivot]} | {
        source: inductions[source].get_primary_forms(len(names)) for source in sources
    }
    forms_by_status = {
        status: [
            (index_by_key[decision.name], strip_wildcards(decision.form))
            for decision in decisions
            if decision.name in index_by_key and decision.status == status
        ]
        for status in ("approved", "rejected")
    }
    target_forms = _rank_target_forms(
        names=names,
        seed_induction=inductions[target],
        spellings=spellings,
        seed_words=seed_words,
        approved_forms=forms_by_status["approved"],
        rejected_forms=forms_by_status["rejected"],
    )
    rejected_forms: list[list[str]] = [[] for _ in names.names]
    for name_index, form in forms_by_status["rejected"]:
        rejected_forms[name_index].append(form)
    term_keys = _select_term_keys(names, index_by_key, decisions)
    used_keys = {*index_by_key, *term_keys}
    return RunLexicon(
        names=names,
        inductions=inductions,
        target_forms=target_forms,
        decision_count=sum(decision.name in used_keys for decision in decisions),
        rejected_forms=rejected_forms,
        term_keys=term_keys,
    )


def _select_term_keys(
    names: NameTable, index_by_key: Mapping[str, int], decisions: Sequence[Decision]
) -> list[str]:
    """Return the approved keys, except those of names, whether or not the run has these."""
    is_term = names.is_term
    return [
        key
        for key in sorted(
            {decision.name for decision in decisions if decision.status == "approved"}
        )
        if (
            is_term[index_by_key[key]]
            if key in index_by_key
            else not key[0].isupper() or split_term_key(key)[1] or find_terms_by_gloss(key)
        )
    ]


def _detect_run_names(
    edition_cache: EditionCache, target: str, seed: Verses, sources: Sequence[str], workers: Workers
) -> NameTable:
    """Detect names with one of `sources` as the pivot or, if none qualifies, another edition."""
    snapshot, language = edition_cache.snapshot, edition_cache.snapshot.get_edition(target).language
    other_editions = [
        edition
        for edition in edition_cache.sort_by_size(snapshot.list_parallel_editions(target))
        if edition != target
        and not is_same_language(snapshot.get_edition(edition).language, language)
    ]
    copy_detector = CopyDetector(seed)
    # A copy of the target would leak its spellings. Only selected editions are read and checked.
    while detection_editions := _select_detection_editions(edition_cache, sources, other_editions):
        copies = {
            edition
            for edition in detection_editions
            if edition not in sources
            and copy_detector.measure_overlap(edition_cache.load_verses(edition)).is_copy
        }
        if not copies:
            pivot, reference_editions = (
                detection_editions[0],
                edition_cache.load_editions(detection_editions[1:], workers),
            )
            full_pivot_words = (
                WordSequence.from_texts(snapshot.read_verses(pivot).texts)
                if edition_cache.span_filter
                else None
            )
            return detect_names(
                pivot,
                edition_cache.load_edition(pivot),
                reference_editions,
                workers,
                full_pivot_words,
            ).names
        other_editions = [edition for edition in other_editions if edition not in copies]
    return create_empty_name_table(sources[0])


def _select_detection_editions(
    edition_cache: EditionCache, sources: Sequence[str], other_editions: Sequence[str]
) -> list[str]:
    """Return the pivot and then its reference editions, or [] if no edition can be the pivot."""
    # The sources come last, because closely related languages also share ordinary loanwords.
    candidates = list(dict.fromkeys([*other_editions, *sources]))
    min_verse_count = _MIN_PIVOT_COVERAGE * max(
        len(edition_cache.load_verses(edition)) for edition in sources
    )
    sorted_sources = sorted(
        sources, key=lambda edition: edition_cache.snapshot.get_edition(edition).language != ENGLISH
    )
    for pivot in [*sorted_sources, *other_editions]:
        if len(
            edition_cache.load_verses(pivot)
        ) >= min_verse_count and edition_cache.capitalises_names(pivot):
            return [
                pivot,
                *edition_cache.select_reference_editions(
                    pivot, candidates, _REFERENCE_EDITION_COUNT
                ),
            ]
    return []


def _resolve_decision_names(
    edition_cache: EditionCache,
    names: NameTable,
    target: str,
    sources: Sequence[str],
    decisions: Sequence[Decision],
) -> tuple[NameTable, dict[str, int]]:
    """Return `names` with the users' terms appended, and the name index of each decision's key."""
    decision_keys = {
        decision.name for decision in decisions if not split_term_key(decision.name)[1]
    }
    index_by_key = {}
    if decision_keys and (
        catalog_names := load_names(
            edition_cache.snapshot, edition_cache.snapshot.get_edition(target).collection
        )
    ):
        catalog_indices = [
            name_index
            for name_index, key in enumerate(catalog_names.names)
            if key in decision_keys and not catalog_names.is_term[name_index]
        ]
        index_by_key = {
            catalog_names.names[catalog_index]: name_index
            for catalog_index, name_index in match_names(
                catalog_names, catalog_indices, names
            ).items()
        }
    index_by_spelling = {
        fold_case(form): name_index
        for forms in reversed(names.spellings.values())
        for name_index, form in enumerate(forms)
    }
    index_by_key |= {
        key: index_by_spelling[fold_case(key)]
        for key in decision_keys - index_by_key.keys()
        if fold_case(key) in index_by_spelling and not key.islower()
    }
    term_keys = (decision_keys - index_by_key.keys()) & {
        decision.name for decision in decisions if decision.status == "approved"
    }
    terms: dict[str, list[tuple[str, str]]] = {key: [] for key in term_keys}
    for name, edition, form, status in read_decisions(edition_cache.snapshot, sources):
        if name in terms and status == "approved":
            terms[name].append((edition, form))
    for key, forms in terms.items():
        forms += [(edition, key) for edition in dict.fromkeys([names.pivot, *sources])]
    extended_names = append_terms(names, terms, edition_cache.load_verses)
    return extended_names, index_by_key | {
        key: name_index
        for name_index, key in enumerate(extended_names.names)
        if name_index >= len(names)
    }


def _rank_target_forms(
    names: NameTable,
    seed_induction: InductionResult,
    spellings: Mapping[str, Sequence[str]],
    seed_words: WordSequence,
    approved_forms: Sequence[tuple[int, str]],
    rejected_forms: Sequence[tuple[int, str]],
) -> list[list[TargetForm]]:
    """Return each name's approved forms and then its seed forms, or else one proposed form."""
    target_forms: list[list[TargetForm]] = [[] for _ in names.names]
    excluded_forms = {(name_index, fold_case(form)) for name_index, form in rejected_forms}

    def add_form(name_index: int, form: str, status: str) -> None:
        if form and (status == "approved" or (name_index, fold_case(form)) not in excluded_forms):
            target_forms[name_index].append(TargetForm(form, status))
            excluded_forms.add((name_index, fold_case(form)))

    for name_index, form in approved_forms:
        add_form(name_index, form, "approved")
    for induced_form in seed_induction.forms:
        add_form(induced_form.name_index, induced_form.form, "induced")
    known_forms = [[target_form.form for target_form in name_forms] for name_forms in target_forms]
    missing_indices = [name_index for name_index, forms in enumerate(known_forms) if not forms]
    for name_index, (form, _) in zip(
        missing_indices,
        propose_forms(spellings, known_forms, seed_words.surface_forms, missing_indices),
        strict=True,
    ):
        add_form(name_index, form, "proposed")
    return target_forms
