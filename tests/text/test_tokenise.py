import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verseweave.text.normalise import NFC_STABLE_RANGES, normalise_column, normalise_text
from verseweave.text.scripts import detect_script
from verseweave.text.tokenise import JOINER, Tokeniser, detokenise

UNICODE_TEXT = st.text(
    st.characters(codec="utf-8") | st.sampled_from(f" '’ˈ-.{JOINER}\u0301\u200d神ก")
)


@given(UNICODE_TEXT, st.sampled_from([Tokeniser(), Tokeniser("", "")]))
def test_detokenise_inverts_tokenise(text, tokeniser):
    text = normalise_text(text)
    tokens = tokeniser.tokenise(text)
    assert detokenise(tokens) == text
    assert detokenise(" ".join(tokens).split(" ") if tokens else []) == text


@given(st.lists(UNICODE_TEXT, max_size=5))
def test_column_normalisation_matches_scalar_normalisation(texts):
    assert normalise_column(texts).to_pylist() == [normalise_text(text) for text in texts]


def test_nfc_stable_characters_never_combine_or_decompose():
    all_characters = "".join(map(chr, range(0x10000)))
    stable_characters = set(re.findall(f"[{NFC_STABLE_RANGES}]", all_characters))
    combining_characters = {
        component
        for character in all_characters
        for component in unicodedata.normalize("NFD", character)[1:]
    }
    assert not stable_characters & combining_characters
    assert all(
        unicodedata.is_normalized("NFC", f"{character}\u0334") for character in stable_characters
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ri kʼo, jcˈajol.", ["Ri", "kʼo", ",", "jcˈajol", "."]),
        ("ma'an tzi' ’ab", ["ma'an", "tzi'", "’ab"]),
        ("किताब है।", ["किताब", "है", "।"]),
        ("می\u200cروم، نه", ["می\u200cروم", "،", "نه"]),
        ("山很高。", ["山", "很", "高", "。"]),
        ("ที่นี่", ["ที่", "นี่"]),
    ],
)
def test_tokeniser_keeps_glottal_stops_and_combining_marks(text, words):
    assert Tokeniser.from_texts([text]).split_tokens(text) == words


def test_tokeniser_splits_quotation_apostrophes():
    texts = ["She said, ‘Go home.’", "He said, ‘Stay,’ and called it ‘rest’ then."]
    assert Tokeniser.from_texts(texts).split_tokens("‘rest’ isn’t") == ["‘", "rest", "’", "isn’t"]


@pytest.mark.parametrize(
    ("text", "script"),
    [("дом", "Cyrl"), ("山に行きます", "Jpan"), ("山很高", "Hani"), ("12", "Zyyy")],
)
def test_detect_script_returns_iso_15924_code(text, script):
    assert detect_script([text]) == script
