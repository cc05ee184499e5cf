"""The repair and flagging of one hypothesis, given its sources and a seed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leaflets import count_errors, generate_segments

from verseweave.literals.enforcement import enforce_literals
from verseweave.literals.protection import EditionSample, LiteralProtector
from verseweave.schemas.records import Hypothesis


def build_protector(source_count, seed=(), languages=("eng", "por")):
    """`seed` holds (source text, target text) pairs, which every source shares."""
    source = EditionSample(languages[0], [source_text for source_text, _ in seed])
    target = EditionSample(languages[1], [target_text for _, target_text in seed])
    return LiteralProtector(target, [source] * source_count)


def enforce_on_text(text, source_texts, **options):
    protector = build_protector(len(source_texts), **options)
    plan = protector.plan_verse(source_texts)
    return enforce_literals(protector, plan, Hypothesis("v", text, 0.9, []))


def is_flagged(hypothesis):
    flagged_words = [word.text for word in hypothesis.words if word.origin == "unverified"]
    assert bool(flagged_words) == (hypothesis.confidence == 0.1)
    assert set(flagged_words) <= set(hypothesis.carried)
    return bool(flagged_words)


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("Give 750 mg.", "Dê 500 750 mg.", "Dê 750 mg."),
        ("Give 2.5 mg.", "Dê 2, 5 mg.", "Dê 2,5 mg."),
        ("Give 1,000 mg.", "Dê 1,000 mg.", "Dê 1000 mg."),
        ("Give 1,000 mg.", "Dê 500 mg 1 000.", "Dê 1000 mg."),
        ("Give 5 ml.", "Dê 5 mg.", "Dê 5 ml."),
        ("Take 1/2 tablet.", "Tome 1 2 comprimido.", "Tome 1/2 comprimido."),
        ("Take 2 every 6 hours.", "Tome 2 a cada 2 horas.", "Tome 2 a cada 6 horas."),
        ("Boil the water.", "Ferva (5) a água 500 mg.", "Ferva a água."),
        ("Visit www.a.org.", "Visite.", "Visite www.a.org."),
    ],
)
def test_wrong_literals_are_repaired_and_flagged(source, text, expected):
    hypothesis = enforce_on_text(text, [source])
    assert (hypothesis.text, is_flagged(hypothesis)) == (expected, True)


def test_consensus_keeps_repaired_literal_flag():
    protector, consensus = build_protector(1), Hypothesis("v", "Dê 5 ml.", 0.4, ["5 ml"])
    assert is_flagged(enforce_literals(protector, protector.plan_verse(["Give 5 ml."]), consensus))


def test_correct_hypothesis_is_unchanged():
    hypothesis = enforce_on_text("Dê 2,5 mg a {name}.", ["Give {name} 2.5 mg."])
    assert hypothesis == Hypothesis("v", "Dê 2,5 mg a {name}.", 0.9, [])


@given(
    st.sampled_from(generate_segments(90, is_seed=False)),
    st.lists(st.sampled_from(["Dê", "água", ",", "2", "500 mg", "1,5", "%d", "www.b.org", "000"])),
)
def test_enforcement_yields_exact_source_literals(segment, tokens):
    hypothesis = enforce_on_text(" ".join(["Tome", *tokens]), [segment.texts["eng"]])
    assert not count_errors(hypothesis.text, segment)
    assert all(hypothesis.text.startswith(word.text, word.start) for word in hypothesis.words)


def test_conflicting_sources_resolve_to_one_source():
    sources = ["300 cubits by 50", "300 cubits by 50", "135 metres by 22"]
    protector = build_protector(3)
    assert list(map(bool, protector.mask_sources(protector.plan_verse(sources)))) == [1, 1, 0]
    assert enforce_on_text("300 côvados por 22", sources).text == "300 côvados por 50"
    assert enforce_on_text("135 metros por 22", sources).text == "135 metros por 22"


def test_minority_source_digits_are_not_required():
    hypothesis = enforce_on_text("Os doze.", ["The 12.", "The twelve.", "The twelve."])
    assert (hypothesis.text, is_flagged(hypothesis)) == ("Os doze.", False)


def test_number_spelled_in_seed_is_not_converted_to_digits():
    seed = [("The 12 came.", "Os doze vieram."), ("He has 12.", "Tem doze.")]
    assert not is_flagged(enforce_on_text("Viu os doze.", ["He saw the 12."], seed=seed))
    assert is_flagged(enforce_on_text("Viu os dez.", ["He saw the 12."], seed=seed))


def test_digits_are_allowed_for_spelled_number():
    assert enforce_on_text("Os doze (12).", ["The twelve."]).text == "Os doze (12)."
    assert enforce_on_text("Os doze (40).", ["The twelve."]).text == "Os doze."


def test_unit_translated_in_seed_stays_translated():
    options = {"seed": [("Give 5 mg.", "Дайте 5 мг.")], "languages": ("eng", "rus")}
    assert enforce_on_text("Дайте 750 мг.", ["Give 750 mg."], **options).text == "Дайте 750 мг."
    assert enforce_on_text("Дайте 7 ml мг.", ["Give 7 ml."], **options).text == "Дайте 7 ml."


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("zes en veertig duizend en vijfhonderd", "six thousand and five hundred", True),
        ("zes en veertig duizend en vijfhonderd", "forty-six thousand five hundred", False),
        ("de vijfde dag", "the fifteenth day", True),
        ("de vijfde dag", "the day", True),
        ("de vijfde dag", "the fifth day", False),
        ("een dag", "a day", False),
    ],
)
def test_spelled_number_mismatch_is_flagged(source, text, expected):
    hypothesis = enforce_on_text(text, [source], languages=("nld", "eng"))
    assert (hypothesis.text, is_flagged(hypothesis)) == (text, expected)


def test_number_words_are_learned_from_seed_without_parser():
    seed = [("seven men", "saba watu"), ("seven days", "saba siku"), ("men", "watu")]
    options = {"seed": [*seed, ("days", "siku")] * 2, "languages": ("eng", "und")}
    assert not is_flagged(enforce_on_text("saba mikate", ["seven loaves"], **options))
    assert is_flagged(enforce_on_text("watu", ["seven men"], **options))
    assert is_flagged(enforce_on_text("saba watu", ["seventy men"], **options))


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("Press <b>Save</b> now.", "Prima </b> Guardar <b> já.", "Prima <b>Guardar</b> já."),
        ("Press <b>Save</b>.", "Prima <b> Guardar </b> já.", "Prima <b>Guardar</b> já."),
        ("<em>Not found</em>", "Não <em> existe </em> aqui", "<em>Não existe aqui</em>"),
        ('<a href="%(url)s">Help</a>', "Ajuda", '<a href="%(url)s">Ajuda</a>'),
        ("One.<br>Two.", "Um. <br> Dois.", "Um.<br>Dois."),
        ("Boil it.", "Ferva <b>já</b>.", "Ferva já."),
        ("He said <<come>>.", "Disse <<vem>>.", "Disse <<vem>>."),
    ],
)
def test_tags_have_the_order_and_spacing_of_the_source(source, text, expected):
    hypothesis = enforce_on_text(text, [source])
    assert hypothesis.text == expected
    assert all(expected.startswith(word.text, word.start) for word in hypothesis.words)
