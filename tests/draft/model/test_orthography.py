"""Normalisation of target text to tokens, and detokenisation."""

import pytest

from verseweave.draft.model.orthography import Orthography, get_nesting_delta
from verseweave.text.tokenise import Tokeniser


@pytest.mark.parametrize(
    "text",
    [
        'Abner said, "Go home (now)!" Then we left.',
        "Il dit : « Où vas-tu ? » Puis il partit.",
        "¿Nen tabʼan? ¡Jatbʼi laj awichoch!",
        "他说：「回家吧。」我们就走了。",
        "เขาพูดว่า กลับบ้านเถอะ",
        "قال: «اذهب إلى البيت»، فذهبنا.",
    ],
)
def test_seed_verse_round_trips(text):
    orthography = Orthography([text] * 5, [None] * 5, Tokeniser.from_texts([text]))
    tokens = orthography.normalised_seed_tokens[0]
    assert tokens == [token.lower() for token in tokens]
    assert orthography.detokenise_verse(tokens, None)[0] == text


@pytest.mark.parametrize(
    "text",
    [
        'So: "Go."',
        "So: „Geh!“",
        "Så: »Gå!»",
        "Donc : « Va ! »",
        "So: »Geh!«",
        "说：「走。」",
        "A (b).",
    ],
)
def test_spacing_distinguishes_opening_from_closing_marks(text):
    (tokens,) = Orthography([text], [None], Tokeniser()).normalised_seed_tokens
    assert list(filter(None, map(get_nesting_delta, tokens))) == [1, -1]
