"""Quotation marks and brackets pair up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verseweave.draft.model.orthography import Orthography, get_nesting_delta
from verseweave.draft.postprocess import quotes
from verseweave.draft.postprocess.name_constraints import OutputUnit
from verseweave.text.tokenise import Tokeniser

SEED = ["A said, “B said, ‘Go.’ We went.” (So.)", "A said, “Go.”"]
ORTHOGRAPHY = Orthography(SEED, [None] * 2, Tokeniser("", ""))


def balance_texts(*texts):
    verses = [
        [OutputUnit(unit, "seed", 0.0, confidence=0.8) for unit in ORTHOGRAPHY.tokenise_text(text)]
        for text in texts
    ]
    for levels in quotes.learn_mark_groups(ORTHOGRAPHY.normalised_seed_tokens):
        quotes.balance_marks(verses, levels)
    return [[unit.text for unit in units] for units in verses]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["A said, “Go.", "We went.”"], ["A said, “Go.", "We went.”"]),
        (["A said, “Go.", "We went."], ["A said, “Go.”", "We went."]),
        (["A said, “Go.’"], ["A said, “Go.”"]),
        (["“A said, “Go.” So.”"], ["“A said, ‘Go.’ So.”"]),
        (["We went.”"], ["“We went.”"]),
    ],
)
def test_balancing_uses_minimum_edits(texts, expected):
    assert balance_texts(*texts) == list(map(ORTHOGRAPHY.tokenise_text, expected))


@given(st.lists(st.lists(st.sampled_from(["“a", "b”", "‘c", "d’", "(e", "f)", "g"]), min_size=1)))
def test_balancing_closes_all_marks_and_preserves_words(verses):
    units = [unit for verse in balance_texts(*map(" ".join, verses)) for unit in verse]
    for opening_mark, closing_mark in ("“”", "‘’", "()"):
        depth = 0
        for unit in units:
            depth += (unit == f"{opening_mark} ") - (unit == closing_mark)
            assert depth >= 0
        assert depth == 0
    assert sum(not get_nesting_delta(unit) for unit in units) == sum(map(len, verses))
