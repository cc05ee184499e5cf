import random

import numpy as np
import pytest

from verseweave.names.citation import rank_citation_forms
from verseweave.names.records import InducedForm, InductionResult, NameTable

CYRILLIC = str.maketrans("bdklmnprstaeiouBDKLMNPRST", "бдклмнпрстаеиоуБДКЛМНПРСТ")


def generate_names(name_count):
    rng = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdklmnprst" for vowel in "aeiou"]
    return ["".join(rng.choices(syllables, k=3)).title() for _ in range(name_count)]


def rank_forms(pivot_names, verse_counts_by_name, term_count=0, reference_forms=None):
    """Return each name's (form, verse count) pairs, in ranked order."""
    indices = np.arange(len(pivot_names))
    spellings = {"eng-a": pivot_names, "spa-a": reference_forms or pivot_names}
    names = NameTable(pivot_names, spellings, indices, indices, indices, term_count)
    forms = [
        InducedForm(name_index, form, verse_count, 0.9, 1.0, 9.0, 1.0)
        for name_index, verse_counts in enumerate(verse_counts_by_name)
        for form, verse_count in verse_counts.items()
    ]
    ranked_forms = [[] for _ in pivot_names]
    for form in rank_citation_forms(names, InductionResult(forms, indices >= 0, indices * 0 - 1)):
        ranked_forms[form.name_index].append((form.form, form.verse_count))
    return ranked_forms


NAMES = generate_names(40)


@pytest.mark.parametrize(
    ("spell", "inflect"),
    [
        (str, lambda form: form + "ssa"),
        (str.lower, lambda form: "wa" + form),
        (str, lambda form: "Wa" + form.lower()),
        (str, lambda form: "ngu-" + form),
        (lambda name: name + "s", lambda form: form[:-1] + "ksen"),
        (lambda name: name.translate(CYRILLIC), lambda form: form + "ові"),
    ],
    ids=["suffix", "prefix", "capitalised prefix", "lower-case prefix", "replacement", "Cyrillic"],
)
def test_citation_form_is_first_whether_attested_or_not(spell, inflect):
    forms = list(map(spell, NAMES))
    verse_counts = [{inflect(form): 5, form: 2} for form in forms[:-1]] + [{inflect(forms[-1]): 1}]
    ranked_forms = rank_forms([name + "s" * forms[0].endswith("s") for name in NAMES], verse_counts)
    assert ranked_forms[0] == [(forms[0], 2), (inflect(forms[0]), 5)]
    assert ranked_forms[-1] == [(forms[-1], 0), (inflect(forms[-1]), 1)]


def test_ending_that_belongs_to_name_is_kept():
    verse_counts = [{name + "ka": 5, name: 2} for name in NAMES] + [{"Rebeka": 1}]
    assert rank_forms([*NAMES, "Rebeka"], verse_counts)[-1] == [("Rebeka", 1)]


def test_ending_of_every_name_is_kept():
    ranked_forms = rank_forms(NAMES, [{name + "s": 3} for name in NAMES])
    assert ranked_forms == [[(name + "s", 3)] for name in NAMES]


def test_stress_mark_does_not_hide_stem():
    forms = [name.translate(CYRILLIC) for name in NAMES]
    verse_counts = [{form + "ві": 5, form: 2} for form in forms] + [{"Ме\u0301лоніві": 1}]
    assert rank_forms([*NAMES, "Meloni"], verse_counts)[-1][0] == ("Ме\u0301лоні", 0)


def test_term_keeps_its_forms():
    verse_counts = [{name + "ssa": 5, name: 2} for name in NAMES[:-1]] + [{NAMES[-1] + "ssa": 1}]
    assert rank_forms(NAMES, verse_counts, term_count=1)[-1] == [(NAMES[-1] + "ssa", 1)]


def test_frequent_name_is_not_cut_to_unattested_stem():
    verse_counts = [{name[:-1]: 9, name[:-1] + "a": 3, name[:-1] + "om": 2} for name in NAMES]
    verse_counts.append({"Pavlo": 90, "Pavla": 40, "Pavlom": 20})
    ranked_forms = rank_forms([*(name[:-1] for name in NAMES), "Paul"], verse_counts)
    assert ranked_forms[-1][0] == ("Pavlo", 90)


def test_demonym_keeps_its_prefix():
    verse_counts = [{"Wa" + name.lower(): 5, name: 5} for name in NAMES] + [{"Walawi": 2}]
    pivot_names = [*NAMES, "Lawi"]
    assert rank_forms(pivot_names, verse_counts)[-1][0] == ("Lawi", 0)
    ranked_forms = rank_forms(pivot_names, verse_counts, reference_forms=[*NAMES, "levitas"])
    assert ranked_forms[-1] == [("Walawi", 2)]


def test_frequent_name_with_one_form_is_kept():
    verse_counts = [{name[:-1]: 9, name[:-1] + "o": 5} for name in NAMES] + [{"Pablo": 150}]
    ranked_forms = rank_forms([*(name[:-1] for name in NAMES), "Paul"], verse_counts)
    assert ranked_forms[-1] == [("Pablo", 150)]


def test_few_spelling_variants_do_not_make_affix():
    names = generate_names(80)
    verse_counts = [{name: 3, name + "s": 1} for name in names[:2]]
    verse_counts += [{name + "s": 1} for name in names[2:]]
    assert rank_forms(names, verse_counts)[2:] == [[(name + "s", 1)] for name in names[2:]]
