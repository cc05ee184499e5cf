"""Literals are found whole, and keep their value in another edition's format."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verseweave.literals.conventions import learn_conventions
from verseweave.literals.number_words import load_parser


def convert_literals(text, source_language, target_texts, target_language=""):
    target = learn_conventions(target_texts, target_language)
    literals = learn_conventions([text], source_language).find_literals(text)
    return list(map(target.format_literal, literals))


@pytest.mark.parametrize(
    "literal",
    [
        *("750 mg", "2.5 mg/kg", "1/2", "1 1/2", "1½", "2-3", "2.5–3.5 ml", "-5 °C", "10%"),
        *("$1,234.50", "10:30 pm", "12/03/2024", "2024-03-12", "1.2.3", "B12", "COVID-19"),
        *("0800-123-456", "+44 20 7946 0958", "(555) 123-4567", "555 123 4567", "800 123 456"),
        *("www.health.org", "https://a.org/x_(y)?q=1&z=%20", "who.int/ab", "a.b@c.co.uk"),
        *("%s", "%1$s", "%(count)d", "%.2f", "{name}", "{0}", "{}", "{{name}}", "${name}"),
    ],
)
def test_literal_is_detected_as_one_span(literal):
    for text in (f"See {literal}.", f"{literal}, then", f"It (or {literal}) is"):
        assert convert_literals(text, "eng", ["1,000.5"], "eng") == [literal]


@pytest.mark.parametrize(
    ("text", "source_language", "target_texts", "target_language", "expected"),
    [
        ("1,000 mg", "eng", [], "por", ["1000 mg"]),
        ("1,000 mg", "eng", ["2.000 mg"], "", ["1.000 mg"]),
        ("1.000 mg", "spa", ["12 000"], "fra", ["1 000 mg"]),
        ("1 234,5", "fra", ["2,000"], "", ["1,234.5"]),
        ("2.5 mg", "eng", ["0,5mg"], "", ["2,5mg"]),
        ("1.125 g", "eng", [], "deu", ["1,125 g"]),
        ("1,125 g", "deu", [], "", ["1.1250 g"]),
        ("0.5 or 1.125", "", [], "por", ["0,5", "1,125"]),
        ("in 2024", "eng", ["2,000"], "eng", ["2024"]),
        ("Take 2 500 mg tablets", "eng", [], "eng", ["2", "500 mg"]),
        ("144,000", "eng", ["१,२०,०००"], "hin", ["१,४४,०००"]),
        ("٢٫٥", "arb", [], "por", ["2,5"]),
        ("12 at www.a1.org", "eng", ["٣"], "", ["١٢", "www.a1.org"]),
        ("服用2片", "cmn", [], "", ["2"]),
        ("po7o " * 5 + "7ees 7", "", [], "", ["7"]),
        ("He said.Come", "eng", [], "", []),
    ],
)
def test_number_is_converted_to_target_format(
    text, source_language, target_texts, target_language, expected
):
    assert convert_literals(text, source_language, target_texts, target_language) == expected


@given(st.integers(0, 10**8), st.integers(1, 999), st.integers(0, 3))
def test_decimal_conversion_preserves_value(integer, fraction, digit_count):
    text = f"{integer:,}" + f".{fraction:03}"[: digit_count + bool(digit_count)]
    [converted_text] = convert_literals(text, "eng", ["1.000"], "por")
    assert float(converted_text.replace(".", "").replace(",", ".")) == float(text.replace(",", ""))


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("eng", "forty-six thousand five hundred, a fifth day", [46500, 5]),
        ("eng", "threescore and ten; two and two; one of them", [70, 2, 2]),
        ("eng", "four seventy thousand", [4, 70000]),
        ("nld", "zes en veertig duizend en vijfhonderd", [46500]),
        ("deu", "sechsundvierzigtausend fünfhundert, fünfter, einen", [46500, 5]),
        ("dan", "seks og fyrretyve Tusinde", [46000]),
        ("swe", "fyrtiosex tusen fem hundra", [46500]),
        ("fra", "quatre-vingt-dix-neuf, cinq cents", [99, 500]),
        ("spa", "ciento cuarenta y cuatro mil", [144000]),
        ("por", "duzentos e setenta e seis", [276]),
        ("ita", "centocinquantatre", [153]),
    ],
)
def test_number_words_are_parsed(language, text, expected):
    assert [int(number.key) for number in load_parser(language).find_numbers(text)] == expected
