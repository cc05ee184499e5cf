"""Glosses of a small artificial language, whose correct translations are known."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from invented import generate_vocabulary

from verseweave.backtranslate.glosser import Glosser
from verseweave.backtranslate.links import expand_negations

NOUNS = dict(zip(generate_vocabulary("noun")[:20], generate_vocabulary("nomen"), strict=False))
VERBS = dict(zip(generate_vocabulary("verb")[:30], generate_vocabulary("verbum"), strict=False))
NOUN, VERB = next(iter(NOUNS)), next(iter(VERBS))
EXPRESSIONS = {
    "Petero": "Peter",
    "Yohana": "John",
    "hui xo": "river bank",
    "zez xo": "money lender",
    "wuq fyf": "gospel",
    "wuq": "good",
    "fyf": "word",
}


@pytest.fixture(scope="module")
def glosser():
    """The prefix `qwy` negates a verb, and `VERB` never has it in the training verses."""
    rng, pairs = random.Random(0), []
    for _ in range(600):
        verb = rng.choice(list(VERBS))
        is_negated = verb != VERB and rng.random() < 0.3
        parts = [
            rng.choice(list(NOUNS.items())),
            (f"qwy{verb}", f"not {VERBS[verb]}") if is_negated else (verb, VERBS[verb]),
            rng.choice(list(EXPRESSIONS.items())),
            rng.choice(list(NOUNS.items())),
        ]
        if rng.random() < 0.3:
            parts.insert(rng.choice([1, 4]), ("jej", ""))
        pairs.append([" ".join(filter(None, side)) + "." for side in zip(*parts, strict=True)])
    return Glosser(*zip(*pairs, strict=True), "eng")


def list_glosses(glosser, text):
    return [(gloss.gloss, gloss.kind) for gloss in glosser.gloss_verse(text)]


def test_known_words_are_glossed_in_the_order_of_the_verse(glosser):
    assert list_glosses(glosser, f"Yohana {VERB} {NOUN} {NOUN}.") == [
        ("John", "word"),
        (VERBS[VERB], "word"),
        (NOUNS[NOUN], "word"),
        (NOUNS[NOUN], "word"),
    ]


def test_context_selects_the_sense(glosser):
    assert glosser.gloss_verse("hui xo")[-1].gloss == "bank"
    assert glosser.gloss_verse("zez xo")[-1].gloss == "lender"


def test_a_fixed_expression_has_one_gloss_and_lists_its_parts(glosser):
    (gloss,) = glosser.gloss_verse("wuq fyf.")
    assert (gloss.text, gloss.gloss, gloss.kind) == ("wuq fyf", "gospel", "phrase")
    assert len(gloss.alternatives[0].split()) >= 2
    assert len(glosser.gloss_verse("wuq, fyf")) == 2
    assert list_glosses(glosser, f"wuq {NOUN}")[0] == ("good", "word")


def test_a_negative_affix_is_glossed_in_known_and_unseen_forms(glosser):
    other_verb = list(VERBS)[1]
    assert glosser.gloss_verse(other_verb)[0].gloss == VERBS[other_verb]
    assert glosser.gloss_verse(f"qwy{other_verb}")[0].gloss == f"not {VERBS[other_verb]}"
    assert list_glosses(glosser, f"qwy{VERB}") == [(f"~not {VERBS[VERB]}", "stem")]


def test_unknown_words_names_and_numbers_are_copied(glosser):
    assert list_glosses(glosser, "Cvcvc vvccv Zebedayo 3,000 ٤٢ jej") == [
        ("[Cvcvc]", "unknown"),
        ("[vvccv]", "unknown"),
        ("[Zebedayo]", "name"),
        ("3,000", "number"),
        ("٤٢", "number"),
        ("·", "particle"),
    ]


def test_a_misspelled_name_is_not_replaced_by_the_correct_one(glosser):
    assert list_glosses(glosser, f"{NOUN} Peteru")[1] == ("[Peteru: ~Peter]", "name")


def test_a_name_is_not_guessed_from_a_short_substring(glosser):
    assert list_glosses(glosser, f"{NOUN} Kapetera")[1] == ("[Kapetera]", "name")


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"«»,.-' 1٢恩ש\u0301", "wuq", " fyf", " Petero", " xo"])))
def test_the_glosses_cover_every_character_of_the_verse(glosser, parts):
    text = " ".join("".join([*parts, " xo"]).split())
    covered_text = "".join(gloss.add_punctuation(gloss.text) for gloss in glosser.gloss_verse(text))
    assert covered_text.replace(" ", "") == text.replace(" ", "")


def test_english_negations_are_expanded():
    assert expand_negations("I didn’t, won't and cannot.") == "I did not, will not and can not."
