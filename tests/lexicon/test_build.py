import re
from pathlib import Path

import pytest
from invented import NAMES, generate_edition, write_tsv

from verseweave.errors import InputError

GREEK = str.maketrans("abdeghiklmnoprstuz", "αβδεγχικλμνοπρστυζ")
HEBREW = str.maketrans("bdghklmnprstz", "בדגהכלמנפרסטז", "aeiou")
HAN = dict(zip(NAMES, "亚比 多热 加木 何山 基多 米库 拿比 西鹿 多巴 心利".split(), strict=True))  # noqa: SIM905


def respell_edition(language, transform_name, transform_verse=str):
    pattern = "|".join(NAMES)
    return {
        ref: transform_verse(
            re.sub(pattern, lambda match, ref=ref: transform_name(match[0], ref), text)
        )
        for ref, text in generate_edition(language).items()
    }


def query_forms(corpus, name, edition):
    query = "select form from lexicon where name = ? and edition = ? order by rank"
    return corpus.sql(query, [name, edition])["form"].to_pylist()


def query_names(corpus):
    return corpus.sql("select name from names order by name")["name"].to_pylist()


@pytest.fixture
def english_corpus(corpus):
    corpus.ingest(write_tsv("eng-a.tsv", generate_edition("eng")))
    return corpus


def test_build_detects_names_and_ignores_sentence_initial_words(english_corpus):
    build_result = english_corpus.build_lexicon()
    assert (build_result.pivot, build_result.editions, build_result.induced) == ("eng-a", 5, 50)
    assert query_names(english_corpus) == NAMES


def test_build_induces_inflected_forms_across_scripts(english_corpus):
    texts = {
        "fin-x": respell_edition(
            "fin", lambda name, ref: name + ("" if ref[-1] in "123" else "in")
        ),
        "ell-x": respell_edition("ell", lambda name, _: name.lower().translate(GREEK).title()),
        "heb-x": respell_edition(
            "heb", lambda name, _: name, lambda text: text.lower().translate(HEBREW)
        ),
        "cmn-x": respell_edition(
            "cmn",
            lambda name, _: HAN[name],
            lambda text: re.sub(
                r"[A-Za-z]+ ?| ",
                lambda word: chr(0x5000 + sum(word[0].strip().lower().encode())),
                text,
            ),
        ),
    }
    english_corpus.ingest([write_tsv(f"{name}.tsv", verses) for name, verses in texts.items()])
    english_corpus.build_lexicon()
    assert query_forms(english_corpus, "Kedor", "fin-x") == ["Kedor", "Kedorin"]
    assert query_forms(english_corpus, "Kedor", "ell-x") == ["Κεδορ"]
    assert query_forms(english_corpus, "Kedor", "heb-x") == ["כדר"]
    assert query_forms(english_corpus, "Kedor", "cmn-x")[0] == "基多"


def test_build_adds_unattested_citation_form_before_inflected_form(english_corpus):
    verses = respell_edition(
        "fin", lambda name, ref: name + ("" if name != "Kedor" and ref[-1] in "123" else "in")
    )
    english_corpus.ingest(write_tsv("fin-x.tsv", verses))
    english_corpus.build_lexicon()
    query = """
        select form, occurrences > 0 as is_attested from lexicon
        where name = 'Kedor' and edition = 'fin-x' order by rank
    """
    assert english_corpus.sql(query).to_pydict() == {
        "form": ["Kedor", "Kedorin"],
        "is_attested": [False, True],
    }


def test_build_merges_compound_confirmed_by_reference_editions(empty_corpus):
    form_by_language = {
        "eng": "Bet Semel",
        "aaa": "Betsemel",
        "bbb": "Bet-Semel",
        "ccc": "Bet Semel",
    }
    for language, form in form_by_language.items():
        replacements = {"Abim": form, "Zimri": "Zimri Kalon"}
        verses = respell_edition(
            language, lambda name, _, replacements=replacements: replacements.get(name, name)
        )
        write_tsv(f"in/{language}-x.tsv", verses)
    empty_corpus.ingest("in")
    empty_corpus.build_lexicon()
    assert set(query_names(empty_corpus)) - set(NAMES) == {"Bet Semel", "Kalon"}
    assert [
        query_forms(empty_corpus, "Bet Semel", f"{language}-x") for language in form_by_language
    ] == [[form] for form in form_by_language.values()]


def test_build_detects_singleton_name(corpus):
    for name, form in {"eng-a": "Palusim", "aaa-close": "Falusimo", "bbb-fair": "Palusi"}.items():
        verses = generate_edition(name[:3])
        verses["LUK 1:1"] = verses["LUK 1:1"].replace(" ", f" {form} ", 1)
        corpus.ingest(write_tsv(f"{name}.tsv", verses))
    corpus.build_lexicon()
    assert query_forms(corpus, "Palusim", "aaa-close") == ["Falusimo"]
    query = "select status from lexicon where name = 'Palusim' and edition = 'tgt-new'"
    assert corpus.sql(query)["status"].to_pylist() == ["proposed"]


def test_rebuild_processes_only_new_edition(english_corpus):
    english_corpus.build_lexicon()
    assert english_corpus.build_lexicon().rebuilt == 0
    lowercase_verses = {ref: text.lower() for ref, text in generate_edition("ddd").items()}
    english_corpus.ingest(write_tsv("ddd-x.tsv", lowercase_verses))
    assert english_corpus.build_lexicon().rebuilt == 1
    assert query_forms(english_corpus, "Kedor", "ddd-x") == ["kedor"]


def test_rebuild_preserves_keys_and_records_aliases(english_corpus):
    english_corpus.build_lexicon()
    respelled_verses = respell_edition("eng", lambda name, _: name.replace("Kedor", "Kedorr"))
    english_corpus.ingest(write_tsv("eng-a.tsv", respelled_verses))
    english_corpus.ingest(
        write_tsv("eng-b.tsv", respell_edition("eng", lambda name, _: f"{name}us"))
    )
    assert english_corpus.build_lexicon().pivot == "eng-a"
    assert query_names(english_corpus) == NAMES
    query = "select aliases from names where name = 'Kedor'"
    assert english_corpus.sql(query)["aliases"].to_pylist() == [["Kedorr", "Kedorus"]]
    english_corpus.build_lexicon(pivot="eng-b")
    assert query_names(english_corpus) == [f"{name}us" for name in NAMES]


def test_build_supports_non_bible_collection(corpus):
    Path("in").mkdir()
    for language in ("en", "fr"):
        Path(f"in/leaflet.{language}").write_text("\n".join(generate_edition(language).values()))
    corpus.ingest("in")
    assert corpus.build_lexicon(collection="leaflet").induced == 20


def test_build_without_capitals_raises_input_error(empty_corpus):
    empty_corpus.ingest(
        write_tsv("aaa-x.tsv", {ref: text.lower() for ref, text in generate_edition("aaa").items()})
    )
    with pytest.raises(InputError, match="lexicon import"):
        empty_corpus.build_lexicon()
