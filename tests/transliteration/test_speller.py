import random
import unicodedata

import pytest
import regex

from verseweave.transliteration.speller import propose_forms


def generate_names(name_count, random_seed=0):
    rng = random.Random(random_seed)
    syllables = [consonant + vowel for consonant in "bdklmnprst" for vowel in "aeiou"]
    return ["".join(rng.choices(syllables, k=rng.randint(2, 4))).title() for _ in range(name_count)]


def propose_unknown_forms(sources, known_forms, words=()):
    """Return proposals for the names whose indices follow those of `known_forms`."""
    name_count = len(sources[0])
    forms = [
        [known_form] if isinstance(known_form, str) else known_form for known_form in known_forms
    ]
    spellings = {f"source{index}": source for index, source in enumerate(sources)}
    padded_forms = forms + [[]] * (name_count - len(forms))
    return propose_forms(spellings, padded_forms, list(words), range(len(forms), name_count))


def propose_spellings(sources, known_forms, words=()):
    return [form for form, _ in propose_unknown_forms(sources, known_forms, words)]


NAMES = generate_names(130)
CYRILLIC = str.maketrans("bdklmnprstaeiouBDKLMNPRST", "бдклмнпрстаеиоуБДКЛМНПРСТ")


@pytest.mark.parametrize(
    "rule",
    [
        lambda name: name.translate(CYRILLIC),
        lambda name: (
            name.lower().replace("ke", "que").replace("ki", "qui").replace("k", "c").title()
        ),
        lambda name: name.replace("l", "r").replace("L", "R") + "s",
    ],
    ids=["another script", "by the next letter", "an ending on every name"],
)
def test_speller_learns_rewrite_rules(rule):
    forms = list(map(rule, NAMES))
    is_correct = [
        proposed_form == expected_form
        for proposed_form, expected_form in zip(
            propose_spellings([NAMES], forms[:100]), forms[100:], strict=True
        )
    ]
    assert sum(is_correct) >= 28


def test_ensemble_combines_complementary_sources():
    source_without_r = [name.replace("r", "l").replace("R", "L") for name in NAMES]
    source_without_u = [name.replace("u", "o") for name in NAMES]
    assert propose_spellings([source_without_r, source_without_u], NAMES[:100]) == NAMES[100:]


def test_speller_ignores_unrelated_source_and_noisy_forms():
    known_forms = generate_names(8, random_seed=1) + NAMES[8:100]
    assert (
        propose_spellings([generate_names(130, random_seed=2), NAMES], known_forms) == NAMES[100:]
    )


def test_speller_prefers_base_form():
    known_forms = [
        [name + "nin", name] if index % 3 == 0 else [name + "nin"] if index % 3 == 1 else [name]
        for index, name in enumerate(NAMES[:100])
    ]
    assert propose_spellings([NAMES], known_forms) == NAMES[100:]


def test_missing_spelling_falls_back_to_next_source_or_empty_form():
    primary_source = [*NAMES[:100], "", ""]
    fallback_source = [name.translate(CYRILLIC) for name in NAMES[:101]] + [""]
    fallback_proposal, empty_proposal = propose_unknown_forms(
        [primary_source, fallback_source], NAMES[:100]
    )
    assert fallback_proposal[0] == NAMES[100] and 0.5 < fallback_proposal[1] <= 1
    assert empty_proposal == ("", 0.0)


def test_confidence_is_lower_when_sources_disagree():
    unanimous_proposal, conflicting_proposal = propose_unknown_forms(
        [[*NAMES[:100], "Bataru", "Bataru"], [*NAMES[:100], "Bataru", "Midosel"]], NAMES[:100]
    )
    assert unanimous_proposal[1] > conflicting_proposal[1]


def test_speller_uses_romanisation_prior_without_training_names():
    words = ["Слово", "было", "там", "рука", "небо", "дом", "лист", ","]
    assert propose_spellings([["Damaris", "Ruben"]], [], words) == ["Дамарис", "Рубен"]


@pytest.mark.parametrize(
    ("example", "expected"), [("Bet-Sur", "Bet-Ramo"), ("Bet-sur", "Bet-ramo")]
)
def test_capitalisation_after_hyphen_matches_target(example, expected):
    source = [*NAMES[:100], "Bet-Sur", "Bet-Ramo"]
    assert propose_spellings([source], [*NAMES[:100], example]) == [expected]


def test_capitalisation_uses_turkish_dotted_i():
    assert propose_spellings([["Isa", "Ila"]], ["İsa"], ["ile", "ala", "Işık"]) == ["İla"]


def test_chinese_prefers_source_character_in_target_alphabet():
    source = ["马利亚", "拿但", "雅拿", "玛但"]
    assert propose_spellings([source], source[:2], "马利亚拿但雅") == ["雅拿", "马但"]


@pytest.mark.parametrize(
    "words",
    [
        "किताब मित्र सुन्दर राम दिन बोलो नमक पेड़ लोग",
        "사람 나라 바다 마리 도시 구두 미소 로마",
        "他 们 马 利 亚 拿 但 西 巴 罗 得",
        "アダム マリヤ シモン ローマ ペテロ",
        "λόγος και του μέρα νους πίστις δε βίος σύ",
        "ሰላም ቤት ልጅ መሬት ዳቦ ኩራ",
        "Ka tangata whenua mo ringa pō e-hoa 12",
    ],
)
def test_proposals_are_well_formed_in_target_alphabet(words):
    malformed_forms = ["Xq-Zh", "-", "\u0301a", "Ṣ̌ ' Wy", "मार्था", "約翰", "A" * 200]
    forms = propose_spellings([NAMES + malformed_forms], [], words.split())
    assert all(forms[: len(NAMES)])
    assert forms == propose_spellings([NAMES + malformed_forms], [], words.split())
    for form in forms:
        assert set(form.lower()) <= set(words.lower())
        assert form == unicodedata.normalize("NFC", form)
        assert not regex.search(r"(^|[ -])[\p{M}ー -]|[ -]$|ς\w|σ\b|\d|[ािुेो]\p{M}", form)


@pytest.mark.parametrize(
    ("spellings", "words"), [({}, ["a"]), ({"a": ["Ana"]}, []), ({"a": [""]}, ["a"])]
)
def test_empty_input_returns_empty_form(spellings, words):
    assert propose_forms(spellings, [[]], words, [0]) == [("", 0.0)]
