"""Selection of each name's citation form, which may be unattested. See docs/lexicon.md."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import log, sqrt

import numpy as np
import regex

from verseweave.names.affixes import AffixModel, Analysis, Inflection
from verseweave.names.records import InducedForm, InductionResult, NameTable
from verseweave.text.tokenise import fold_case
from verseweave.transliteration.capitalisation import strip_lowercase_prefix
from verseweave.transliteration.character_similarity import (
    encode_romanised,
    get_default_log_odds,
    score_spellings,
)
from verseweave.transliteration.spelling_scorer import SpellingScorer

_MAX_FORMS_PER_NAME = 12
# The log probability of a form that no rule derives from the citation form.
_UNRELATED_LOG_PROBABILITY = -8.0
_ATTESTED_BONUS = 1.0
_FREQUENCY_WEIGHT = 6.0
_LENGTH_PENALTY = 1.0
# For an unattested form that ends in letters which its attested form does not have.
_REPLACEMENT_PENALTY = 1.5
# A name this close to the start of the pivot's verse is usually the subject, so its form there is
# the nominative.
_MAX_SUBJECT_POSITION = 0.09
_SUBJECT_WEIGHT = 4.0
_MIN_NOMINATIVE_RATIO, _MIN_NOMINATIVE_FORM_COUNT = 0.35, 10
# Where citation forms have over this share of the verses, a name with more verses than this has an
# attested one. Korean names have a particle in most verses, so their share is lower.
_MIN_CITATION_RATIO, _MAX_DERIVED_VERSE_COUNT = 0.35, 15
# If fewer of a name's verses are linked, its citation form may be in the others.
_MIN_LINKED_RATIO = 0.5
# An unattested form is rejected if its last letters occur often in names but rarely end one.
_ENDING_LENGTHS, _MIN_ENDING_OCCURRENCES, _MIN_ENDING_RATIO = (3, 4), 8, 0.04
_CONSISTENCY_WEIGHT, _CONSISTENCY_PSEUDO_COUNT, _MAX_CONSISTENCY_LENGTH = 2.0, 3.0, 3
_NOMINATIVE_BONUS = 3.0
# Accents that have no precomposed letter, such as Cyrillic stress marks, are often optional.
_ACCENT = regex.compile("[\u0300-\u036f]")
_LETTER_WITH_ACCENTS = regex.compile("[^\u0300-\u036f][\u0300-\u036f]*")


def rank_citation_forms(names: NameTable, induction: InductionResult) -> list[InducedForm]:
    """Return the induced forms, sorted by name, with each name's citation form first.

    An unattested citation form is added with a `verse_count` of 0. Terms keep their order.
    """
    is_subject = (names.relative_positions < _MAX_SUBJECT_POSITION) & (induction.form_indices >= 0)
    subject_counts = np.bincount(induction.form_indices[is_subject], minlength=len(induction.forms))
    forms_by_name: dict[int, list[InducedForm]] = {}
    paradigms: dict[int, _Paradigm] = {}
    is_term, is_demonym = names.is_term.tolist(), names.is_demonym.tolist()
    mention_counts = np.bincount(names.name_indices[induction.has_verse], minlength=len(names))
    for form, subject_count in zip(induction.forms, subject_counts.tolist(), strict=True):
        forms_by_name.setdefault(form.name_index, []).append(form)
        if not is_term[form.name_index] and (key := _normalise_form(form.form)):
            if form.name_index not in paradigms:
                paradigms[form.name_index] = _Paradigm(
                    key, is_demonym[form.name_index], mention_counts[form.name_index]
                )
            paradigms[form.name_index].add_form(key, form, subject_count)
    _select_citation_forms(names, paradigms)
    for name_index, paradigm in paradigms.items():
        forms = forms_by_name[name_index]
        citation_form = paradigm.build_citation_form(forms)
        forms_by_name[name_index] = [
            citation_form,
            *(form for form in forms if form.form != citation_form.form),
        ]
    return [form for name_forms in forms_by_name.values() for form in name_forms]


def _normalise_form(form: str) -> str:
    if form.isalpha() and (form.istitle() or form == form.lower()):
        return fold_case(form)
    return _ACCENT.sub("", fold_case(strip_lowercase_prefix(form)), concurrent=False)


class _Paradigm:
    """One name's attested forms, and the current estimate of its normalised citation form."""

    def __init__(self, citation_key: str, is_demonym: bool, mention_count: int) -> None:
        self.mention_count = mention_count
        self.citation_key, self.is_demonym = citation_key, is_demonym
        self.verse_counts: dict[str, int] = {}
        self.subject_counts: dict[str, int] = {}
        self._form_by_key: dict[str, InducedForm] = {}
        self._derivations: dict[str, tuple[str, Analysis]] = {}

    def add_form(self, key: str, form: InducedForm, subject_count: int) -> None:
        if len(self.verse_counts) < _MAX_FORMS_PER_NAME:
            self.verse_counts[key] = self.verse_counts.get(key, 0) + form.verse_count
            self._form_by_key.setdefault(key, form)
            if subject_count:
                self.subject_counts[key] = self.subject_counts.get(key, 0) + subject_count

    def score_subject_use(self, candidate: str) -> float:
        """Score how often the name is a subject in a form that contains `candidate`."""
        if not self.subject_counts:
            return 0.0
        subject_count = sum(count for key, count in self.subject_counts.items() if candidate in key)
        return _SUBJECT_WEIGHT * log(1 + subject_count)

    def generate_inflections(self) -> Iterator[Inflection]:
        total_count = sum(self.verse_counts.values())
        # The plural of a people's name is no evidence for an affix of other names.
        is_attested = self.citation_key in self.verse_counts and not self.is_demonym
        for key, verse_count in self.verse_counts.items():
            yield Inflection(self.citation_key, key, verse_count / total_count, is_attested)

    def score_candidates(self, model: AffixModel, nominative_ending: str) -> dict[str, float]:
        """Score each possible citation form by how well it explains the attested forms."""
        scores = dict.fromkeys(self.verse_counts, _ATTESTED_BONUS)
        self._derivations = {}
        for key, verse_count in self.verse_counts.items():
            form_score = _FREQUENCY_WEIGHT * (sqrt(verse_count) - 1) - _UNRELATED_LOG_PROBABILITY
            for analysis in model.analyse_form(key, _UNRELATED_LOG_PROBABILITY):
                candidate = analysis.citation_form
                if candidate not in scores:
                    if (
                        not analysis.is_reliable
                        or candidate + nominative_ending in self.verse_counts
                    ):
                        continue
                    scores[candidate] = 0 if candidate in key else -_REPLACEMENT_PENALTY
                    self._derivations[candidate] = (key, analysis)
                scores[candidate] += analysis.log_probability + form_score
        return scores

    def is_shared_stem(self, candidate: str) -> bool:
        """Return whether `candidate` is part of the citation form and of another attested form."""
        return candidate in self.citation_key and (
            sum(candidate in key for key in self.verse_counts) > 1
        )

    def build_citation_form(self, forms: Sequence[InducedForm]) -> InducedForm:
        """Return the citation form with the capitals and accents of the form that it comes from."""
        if self.citation_key in self._form_by_key:
            source_form = self._form_by_key[self.citation_key]
            # A people's prefix distinguishes it from its place or ancestor: Zulu amaJuda and Juda.
            text = source_form.form if self.is_demonym else strip_lowercase_prefix(source_form.form)
        else:
            key, analysis = self._derivations[self.citation_key]
            source_form = self._form_by_key[key]
            text = _apply_analysis(strip_lowercase_prefix(source_form.form), analysis)
        return next((form for form in forms if form.form == text), None) or replace(
            source_form, form=text, verse_count=0
        )


def _apply_analysis(form: str, analysis: Analysis) -> str:
    letters = _LETTER_WITH_ACCENTS.findall(form, concurrent=False)
    stem = letters[analysis.prefix_length : len(letters) - analysis.suffix_length]
    suffix = analysis.citation_form[len(analysis.prefix_replacement) + len(stem) :]
    text = "".join([analysis.prefix_replacement, *stem, suffix])
    if form.isupper():
        return text.upper()
    return text[0].title() + text[1:] if form[0].isupper() else text


def _select_citation_forms(names: NameTable, paradigms: Mapping[int, _Paradigm]) -> None:
    """Set each paradigm's `citation_key`, by two iterations of hard expectation maximisation.

    Only the pivot's spellings are compared, because a relative's may have the same inflection.
    """
    inflected_paradigms = {
        index: paradigm for index, paradigm in paradigms.items() if len(paradigm.verse_counts) > 1
    }
    if not inflected_paradigms:
        return
    nominative_ending = _find_nominative_ending(paradigms)
    _select_attested_forms(inflected_paradigms, names.letters[names.pivot], nominative_ending)
    scorer = SpellingScorer(
        names.spellings[names.pivot],
        [paradigm.citation_key for paradigm in paradigms.values()],
    )
    # A form that another form contains is the most reliable. The first iteration learns from those
    # alone, and only removes affixes, since they say nothing about names that have no bare form.
    stem_paradigms = {
        index: paradigm
        for index, paradigm in inflected_paradigms.items()
        if paradigm.is_shared_stem(paradigm.citation_key)
    }
    attested_text = "\n".join(
        ["", *(key for paradigm in paradigms.values() for key in paradigm.verse_counts), ""]
    )
    model = AffixModel(
        (
            inflection
            for inflection in _generate_inflections(stem_paradigms)
            if inflection.citation_form in inflection.form
        ),
        attested_text,
    )
    stem_scores = {
        index: {
            candidate: score
            for candidate, score in paradigm.score_candidates(model, nominative_ending).items()
            if candidate == paradigm.citation_key or paradigm.is_shared_stem(candidate)
        }
        for index, paradigm in inflected_paradigms.items()
    }
    for index, key in _select_best_candidates(scorer, stem_paradigms, stem_scores).items():
        paradigms[index].citation_key = key
    model = AffixModel(_generate_inflections(inflected_paradigms), attested_text)
    derivation_filter = _DerivationFilter(paradigms, attested_text)
    scores = {
        index: {
            candidate: score + paradigm.score_subject_use(candidate)
            for candidate, score in paradigm.score_candidates(model, nominative_ending).items()
            if candidate in paradigm.verse_counts
            or derivation_filter.accepts_candidate(paradigm, candidate)
        }
        for index, paradigm in paradigms.items()
    }
    best_candidates = _select_best_candidates(scorer, inflected_paradigms, scores)
    for index, key in _select_consistent_candidates(scores, best_candidates).items():
        paradigms[index].citation_key = key


def _select_consistent_candidates(
    scores: Mapping[int, dict[str, float]], best_candidates: Mapping[int, str]
) -> dict[int, str]:
    """Select again, preferring the endings that the other names' `best_candidates` have.

    This removes a suffix that resembles the end of one name in the pivot, as in Korean 고린도에.
    """
    lengths = range(1, _MAX_CONSISTENCY_LENGTH + 1)
    candidate_counts = Counter(
        [key[-length:] for keys in scores.values() for key in keys for length in lengths]
    )
    best_counts = Counter([key[-length:] for key in best_candidates.values() for length in lengths])

    def score_candidate(index: int, key: str) -> float:
        probability, is_best = 0.5, key == best_candidates[index]
        for length in lengths:
            probability = (
                best_counts.get(key[-length:], 0)
                - is_best
                + _CONSISTENCY_PSEUDO_COUNT * probability
            ) / (candidate_counts[key[-length:]] - 1 + _CONSISTENCY_PSEUDO_COUNT)
        return scores[index][key] + _CONSISTENCY_WEIGHT * log(probability)

    return {
        index: max(keys, key=partial(score_candidate, index)) if len(keys) > 1 else next(iter(keys))
        for index, keys in scores.items()
    }


class _DerivationFilter:
    """Rejects the unattested citation forms that the edition's attested forms contradict."""

    def __init__(self, paradigms: Mapping[int, _Paradigm], attested_text: str) -> None:
        self._attested_text = attested_text
        self._primary_text = "\n".join(
            next(iter(paradigm.verse_counts)) for paradigm in paradigms.values()
        )
        self._is_ending: dict[str, bool] = {}
        citation_ratios = [
            paradigm.verse_counts.get(paradigm.citation_key, 0)
            / sum(paradigm.verse_counts.values())
            for paradigm in paradigms.values()
            if len(paradigm.verse_counts) > 1
        ]
        self._citation_ratio = sum(citation_ratios) / len(citation_ratios)

    def accepts_candidate(self, paradigm: _Paradigm, candidate: str) -> bool:
        if not all(self._can_end_name(candidate[-length:]) for length in _ENDING_LENGTHS):
            return False
        if paradigm.is_demonym:
            # Without its affix, a people's name is often that of its place or ancestor.
            return (
                self._citation_ratio < _MIN_CITATION_RATIO
                and f"\n{candidate}\n" not in self._attested_text
                and any(key[0] == candidate[0] for key in paradigm.verse_counts)
            )
        verse_count = sum(paradigm.verse_counts.values())
        return (
            self._citation_ratio < _MIN_CITATION_RATIO
            or verse_count <= _MAX_DERIVED_VERSE_COUNT
            or verse_count < _MIN_LINKED_RATIO * paradigm.mention_count
        )

    def _can_end_name(self, ending: str) -> bool:
        if ending not in self._is_ending:
            count = self._primary_text.count(ending)
            self._is_ending[ending] = (
                count < _MIN_ENDING_OCCURRENCES
                or self._attested_text.count(f"{ending}\n") > _MIN_ENDING_RATIO * count
            )
        return self._is_ending[ending]


def _generate_inflections(paradigms: Mapping[int, _Paradigm]) -> Iterator[Inflection]:
    for paradigm in paradigms.values():
        yield from paradigm.generate_inflections()


def _find_nominative_ending(paradigms: Mapping[int, _Paradigm]) -> str:
    """Return the last letter of many forms that are used as subjects, such as Latvian s, or ""."""
    letter_counts = Counter(
        key[-1] for paradigm in paradigms.values() for key in paradigm.subject_counts
    )
    min_count = max(_MIN_NOMINATIVE_RATIO * letter_counts.total(), _MIN_NOMINATIVE_FORM_COUNT)
    return next((letter for letter, count in letter_counts.most_common(1) if count > min_count), "")


def _select_best_candidates(
    scorer: SpellingScorer,
    training_paradigms: Mapping[int, _Paradigm],
    scores: Mapping[int, dict[str, float]],
) -> dict[int, str]:
    """Add spelling scores to `scores[name][candidate]`, and return each name's best candidate."""
    examples = [(index, paradigm.citation_key) for index, paradigm in training_paradigms.items()]
    queries = [
        (index, candidate)
        for index, candidate_scores in scores.items()
        if len(candidate_scores) > 1
        for candidate in candidate_scores
    ]
    for (index, candidate), log_odds in zip(
        queries, scorer.score_forms(examples, queries).tolist(), strict=True
    ):
        scores[index][candidate] += log_odds - _LENGTH_PENALTY * len(candidate)
    return {index: max(scores[index], key=scores[index].__getitem__) for index in scores}


def _select_attested_forms(
    paradigms: Mapping[int, _Paradigm], pivot_letters: np.ndarray, nominative_ending: str
) -> None:
    """Initialise each `citation_key` to an attested form that is frequent and like the pivot's."""
    queries = [
        (index, key) for index, paradigm in paradigms.items() for key in paradigm.verse_counts
    ]
    log_odds = score_spellings(
        pivot_letters,
        np.array([name_index for name_index, _ in queries]),
        encode_romanised([key for _, key in queries]),
        get_default_log_odds(),
    )
    best_scores: dict[int, float] = {}
    for (name_index, key), spelling_score in zip(
        queries, np.nan_to_num(log_odds).clip(-2).tolist(), strict=True
    ):
        paradigm = paradigms[name_index]
        pooled_count = sum(count for form, count in paradigm.verse_counts.items() if key in form)
        score = spelling_score + log(pooled_count) + paradigm.score_subject_use(key)
        score += _NOMINATIVE_BONUS * (key[-1] == nominative_ending)
        if score > best_scores.get(name_index, -np.inf):
            best_scores[name_index], paradigm.citation_key = score, key
