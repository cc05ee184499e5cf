"""Detecting a corrected word, and replacing it in other texts."""

import numpy as np
import pytest

from verseweave.literals.editing import replace_spans
from verseweave.review.alternatives import AlternativeRanker
from verseweave.review.replacements import detect_replacements, list_edits
from verseweave.review.vocabulary import Vocabulary
from verseweave.schemas.verses import Verses


def build_vocabulary(*texts):
    keys = np.arange(len(texts))
    return Vocabulary(Verses(keys, keys, list(map(str, keys)), list(texts)))


@pytest.mark.parametrize(
    ("seed", "draft", "text", "other_draft", "expected"),
    [
        (
            "",
            "a cat sat",
            "a dog sat",
            "Cat, CAT; cats, bobcat, cat.",
            "Dog, DOG; cats, bobcat, dog.",
        ),
        ("", "Cat sat", "Dog sat", "a cat. Cat", "a dog. Dog"),
        ("to Peter", "Rock sat", "Peter sat", "a rock", "a Peter"),
        ("", "to Cephas", "to him", "Cephas saw Cephas", "Him saw him"),
        ("", "the god sat", "the God sat", "a god", "a God"),
        ("", "a cat sat", "a dog sat", "cat-like cat's cat", "cat-like cat's dog"),
        ("k'a 'ut", "ri 'ut ka", "ri 'ib ka", "'Ut ut k'ut", "'Ib ut k'ut"),
        ("", "a cat sat", "a wild cat sat", "a cat", "a cat"),
        ("", "a cat sat", "a big dog sat", "Cat ran", "Big dog ran"),
        ("", "cat and dog", "dog and cat", "a cat, a dog", "a cat, a dog"),
        ("", "he ran, and sat", "he ran. And sat", "x and y", "x and y"),
        ("İsa", "bir ev var", "bir iş var", "Ev yok", "İş yok"),
        ("", "वह घर गया", "वह गाँव गया", "घरों में घर।", "घरों में गाँव।"),
        ("", "في بيت كبير", "في دار كبير", "البيت بيت، بيتُ", "البيت دار، بيتُ"),
        ("门徒来。门徒去。门口", "他门徒说", "他学徒说", "门徒在门口", "学徒在门口"),
        ("门徒来。门徒去。", "开门吧", "开窗吧", "门徒关门", "门徒关窗"),
    ],
)
def test_replacement_respects_case_and_word_boundaries(seed, draft, text, other_draft, expected):
    vocabulary = build_vocabulary(seed)
    for replacement in detect_replacements(draft, text, vocabulary):
        other_draft = replace_spans(other_draft, list_edits(other_draft, replacement, vocabulary))
    assert other_draft == expected


def test_alternatives_are_attested_whole_words():
    vocabulary = build_vocabulary("the dog ran, 12 … x9", "a well-fed cat saw Rex and Rox")
    sources = [["el perro corre", "un gato"]]
    ranker = AlternativeRanker(vocabulary, sources, ["hound"], rejected_words=["Rox"])
    assert set(ranker.words) == {
        *("the", "dog", "ran", "a", "well-fed", "cat", "saw", "rex", "and", "hound")
    }
    alternatives = ranker.rank_alternatives("Perro ran", 0, "Perro", ["dogg", "dog"], ["perro"])
    assert alternatives[0] == "Dog"
    assert "Dogg" not in alternatives
