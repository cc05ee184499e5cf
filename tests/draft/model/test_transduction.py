"""The transducer, on a generated pair of related languages."""

import random

import pytest

from verseweave.draft.model.transduction import FOLD_COUNT, Cognate, Transducer

SYLLABLES = [consonant + vowel for consonant in "bdklmnprt" for vowel in "aeiou"]
STEMS = sorted({"".join(random.Random(seed).sample(SYLLABLES, 3)) for seed in range(300)})


def apply_changes(word):
    """The target has `f` for `p`, `ch` for `k` before `i`, and its own verb suffix."""
    return word.replace("p", "f").replace("ki", "chi").removesuffix("ile") + "ag"


@pytest.fixture(scope="module")
def transducer():
    words = [stem + "ile" for stem in STEMS[::2]]
    cognates = [Cognate(word, apply_changes(word), index) for index, word in enumerate(words)]
    return Transducer([*cognates, Cognate("sosozo", "susuzu", 0)], len(words))


def get_best_form(transducer, word, fold=FOLD_COUNT):
    forms = transducer.transduce_word(word, fold)
    return max(forms, key=forms.get, default=None)


def test_unseen_words_get_sound_changes_and_target_suffix(transducer):
    words = [stem + "ile" for stem in STEMS[1::2]]
    match_count = sum(get_best_form(transducer, word) == apply_changes(word) for word in words)
    assert match_count >= 0.9 * len(words)


def test_pair_is_not_evidence_in_its_own_fold(transducer):
    assert get_best_form(transducer, "sosozo") == "susuzu"
    assert get_best_form(transducer, "sosozo", fold=0) is None


@pytest.mark.parametrize("word", ["", "παρουσία", "ba" * 20])
def test_unspellable_word_gets_no_form(transducer, word):
    assert transducer.transduce_word(word, FOLD_COUNT) == {}
