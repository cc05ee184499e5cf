"""Out-of-vocabulary words: morphological variants, loanwords and near-synonyms."""

import random

import pytest

from verseweave.draft.drafter import Drafter

RNG = random.Random()


@pytest.fixture(autouse=True)
def fixed_random_seed():
    RNG.seed(0)


def generate_words(count, letters):
    return [
        "".join(RNG.choice(letters) + RNG.choice("aeiou") for _ in range(3)) for _ in range(count)
    ]


def generate_meanings(count, meanings):
    return [[RNG.choice(meanings) for _ in range(RNG.randint(3, 6))] for _ in range(count)]


def render_verses(verse_meanings, render_word):
    return [" ".join(map(render_word, verse_meaning)) + "." for verse_meaning in verse_meanings]


def test_unseen_inflection_is_generated_from_seed_stem_and_suffix():
    stems, source_words = (
        generate_words(200, "ptkmnl"),
        [generate_words(200, "bdgrsv"), generate_words(200, "fhjzcw")],
    )
    suffixes, source_suffixes = ["", "ssa", "lle"], [["", "um", "orix"], ["", "ek", "ant"]]
    meanings = [(stem, case) for stem in range(200) for case in range(3)]
    held_out_meanings = [(stem, 1 + stem % 2) for stem in range(10)]
    seed = generate_meanings(
        300, [meaning for meaning in meanings if meaning not in held_out_meanings]
    )
    test_meanings = [[(20, 0), meaning, (30, 1)] for meaning in held_out_meanings]
    sources = [
        lambda meaning, index=index: (
            source_words[index][meaning[0]] + source_suffixes[index][meaning[1]]
        )
        for index in (0, 1)
    ]
    drafter = Drafter.from_seed(
        render_verses(seed, lambda meaning: stems[meaning[0]] + suffixes[meaning[1]]),
        [render_verses(seed, render_word) for render_word in sources],
    )
    drafts = drafter.draft_verses(
        [render_verses(test_meanings, render_word) for render_word in sources]
    )
    generated_forms = [
        [word.text for word in draft.words if word.origin == "built"] for draft in drafts
    ]
    expected = [[stems[stem] + suffixes[case]] for stem, case in held_out_meanings]
    assert (
        sum(
            actual_forms == expected_forms
            for actual_forms, expected_forms in zip(generated_forms, expected, strict=True)
        )
        >= 7
    )


def test_loanword_applies_sound_changes_from_cognates():
    source_words, sound_change = generate_words(400, "ptkmnls"), str.maketrans("pk", "fh")
    seed, test_meanings = (
        generate_meanings(150, range(380)),
        [[1, oov_index, 2] for oov_index in range(380, 400)],
    )
    drafter = Drafter.from_seed(
        render_verses(seed, lambda index: source_words[index].translate(sound_change)),
        [render_verses(seed, source_words.__getitem__)],
    )
    drafts = drafter.draft_verses([render_verses(test_meanings, source_words.__getitem__)])
    is_correct = [
        source_words[oov_index].translate(sound_change) in draft.unattested_words
        for oov_index, draft in enumerate(drafts, 380)
    ]
    assert sum(is_correct) >= 16


def test_full_text_yields_synonym_for_oov_stem():
    target, *sources = (
        generate_words(200, letters) for letters in ("ptk", "bdg", "mnl", "rsv", "fhj")
    )
    seed, non_seed_meanings = generate_meanings(400, range(200)), generate_meanings(900, range(200))
    rare_meaning = min(
        range(200),
        key=lambda index: abs(sum(verse_meaning.count(index) for verse_meaning in seed) - 6),
    )
    # Outside the seed, the first source uses a synonym for `rare_meaning`.
    non_seed_vocabularies = [
        ["zuzuzu" if index == rare_meaning else word for index, word in enumerate(sources[0])],
        *sources[1:],
    ]
    full_texts = [
        render_verses(non_seed_meanings, vocabulary.__getitem__)
        for vocabulary in non_seed_vocabularies
    ]
    state = Drafter.from_seed(
        render_verses(seed, target.__getitem__),
        [render_verses(seed, vocabulary.__getitem__) for vocabulary in sources],
        read_full_texts=lambda indices: [full_texts[index] for index in indices],
    ).seed_model.state
    assert state.synonyms[state.source_indices.index(0)]["zuzuz"][0][0] == target[rare_meaning]
