"""Omitted words, doubled names and the case of names, with a real drafter and forced hypotheses."""

import numpy as np
import pytest
from invented import NAMES, generate_edition, generate_meaning, generate_vocabulary

from verseweave.draft.decoding.batch import VerseBatch
from verseweave.draft.decoding.search import SearchResult
from verseweave.draft.decoding.verse_context import build_verse_context
from verseweave.draft.model.entities import Entity
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import fit_seed_state
from verseweave.draft.postprocess.oov import OovResolver
from verseweave.progress import SILENT

LANGUAGES = ("aaa", "bbb", "ccc")
RARE_WORDS = {"aaa": "mulamula", "bbb": "sirosiro", "ccc": "dekadeka", "tgt": "gogotuti"}
NEW_WORDS = ("bakobako", "renirenu", "tumatuma")
TARGET_WORDS = generate_vocabulary("tgt")


def fit_model(fallback_index=1, pronoun_languages=()):
    """Three seed verses have `RARE_WORDS`. `pronoun_languages` lack every other name."""
    refs, texts = list(generate_edition("tgt")), {}
    for language, rare_word in RARE_WORDS.items():
        verses = list(generate_edition(language).values())
        verses[:3] = [text.replace(" ", f" {rare_word} ", 1) for text in verses[:3]]
        for name in NAMES if language in pronoun_languages else ():
            verses[::2] = [text.replace(f" {name}", "") for text in verses[::2]]
        texts[language] = verses
    entities = [
        Entity([{name: 1.0}] * 3, {name: sum(name in text for text in texts["tgt"])})
        for name in NAMES
    ]
    state = fit_seed_state(
        texts["tgt"],
        [texts[language] for language in LANGUAGES],
        entities=entities,
        entity_ids_by_verse=[
            [index for index, name in enumerate(NAMES) if name in generate_meaning(ref)]
            for ref in refs
        ],
        fallback_index=fallback_index,
        workers=1,
        progress=SILENT,
    )
    return SeedModel(state)


@pytest.fixture(scope="module")
def model():
    return fit_model()


def resolve_hypothesis(model, middle_texts, decoded_words):
    """Put each source's `middle_texts` between known words, and force `decoded_words` there.

    Return the (text, origin) of the other units.
    """
    tokens = [
        [[] if text is None else [words[0], words[1], *text.split(), words[2], words[3]]]
        for words, text in zip(map(generate_vocabulary, LANGUAGES), middle_texts, strict=True)
    ]
    context = build_verse_context(model, model.sources.encode_verses(tokens, [[]]), 0)
    words = [*TARGET_WORDS[:2], *decoded_words, *TARGET_WORDS[2:4]]
    slots = np.array([context.slot_texts.index(word) for word in words])
    result = SearchResult(slots, np.ones(len(slots)), np.zeros(10), 1.0)
    (units,) = OovResolver(model).resolve_batch(VerseBatch(model, [context]), [result])
    assert [unit.text for unit in units[:2] + units[-1:]] == [*words[:2], words[-1]]
    return [(unit.text, unit.origin) for unit in units if unit.text not in TARGET_WORDS[:4]]


@pytest.mark.parametrize("decoded_words", [[], ["gogotuti"]])
def test_dropped_word_is_translated_once(model, decoded_words):
    source_words = [RARE_WORDS[language] for language in LANGUAGES]
    assert resolve_hypothesis(model, source_words, decoded_words) == [("gogotuti", "seed")]


@pytest.mark.parametrize("fallback_index", [0, 2])
def test_unknown_word_is_carried_from_fallback_source(fallback_index):
    units = resolve_hypothesis(fit_model(fallback_index), NEW_WORDS, [])
    assert units == [(NEW_WORDS[fallback_index], "borrowed")]


def test_word_of_one_source_is_not_carried(model):
    assert resolve_hypothesis(model, ["", NEW_WORDS[1], ""], []) == []


def test_omission_is_marked_if_fallback_source_lacks_verse(model):
    assert resolve_hypothesis(model, [NEW_WORDS[0], None, NEW_WORDS[2]], []) == [("…", "borrowed")]


def test_noun_capitalised_by_one_source_is_carried_in_lower_case(model):
    source_words = [NEW_WORDS[0], NEW_WORDS[1].title(), NEW_WORDS[2]]
    assert resolve_hypothesis(model, source_words, []) == [(NEW_WORDS[1], "borrowed")]


@pytest.mark.parametrize(("source_text", "expected_count"), [("Abim", 1), ("Abim Abim", 2)])
def test_name_is_capitalised_and_doubled_only_as_in_sources(model, source_text, expected_count):
    units = resolve_hypothesis(model, [source_text] * 3, ["abim", "abim"])
    assert units == [("Abim", "seed")] * expected_count


def test_minority_name_is_inserted_only_if_seed_follows_that_source(model):
    source_texts = ["Abim", "", ""]
    explicit_model = fit_model(pronoun_languages=("bbb", "ccc"))
    assert resolve_hypothesis(explicit_model, source_texts, []) == [("Abim", "seed")]
    assert resolve_hypothesis(model, source_texts, ["abim"]) == []
