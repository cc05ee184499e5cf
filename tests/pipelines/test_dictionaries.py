"""Importing and inducing dictionaries, and drafting with them."""

from pathlib import Path

import pytest
from invented import generate_edition, generate_vocabulary, write_tsv

from verseweave.errors import InputError

LIFT = """<?xml version="1.0" encoding="UTF-8"?>
<lift version="0.13">
  <header><ranges/></header>
  <entry id="a">
    <lexical-unit>
      <form lang="tgt-fonipa"><text>ɡoɡo</text></form><form lang="tgt"><text>gogo</text></form>
    </lexical-unit>
    <sense>
      <gloss lang="es"><text>casa.grande</text></gloss>
      <subsense><gloss lang="en"><text>home; <span>hut</span></text></gloss></subsense>
    </sense>
    <etymology><gloss lang="en"><text>cave</text></gloss></etymology>
  </entry>
  <entry id="b" dateDeleted="2020-01-01"><lexical-unit><form lang="tgt"><text>old</text></form>
    </lexical-unit><sense><gloss lang="en"><text>gone</text></gloss></sense></entry>
  <entry id="c"><lexical-unit><form lang="tgt"><text>ta</text></form></lexical-unit>
    <trait name="morph-type" value="suffix"/><sense><gloss lang="en"><text>PL</text></gloss>
    </sense></entry>
  <entry id="d"><lexical-unit><form lang="tgt"><text>bare</text></form></lexical-unit></entry>
</lift>"""
EXPECTED_SENSES = [("gogo", "eng", "home"), ("gogo", "eng", "hut"), ("gogo", "spa", "casa grande")]
DRAFT_OPTIONS = {"seed": "LUK", "passages": "MRK 1", "sources": "aaa-close,bbb-fair"}


def query_senses(corpus):
    rows = corpus.sql("select word, gloss_language, gloss from dictionaries order by all")
    return list(zip(*rows.to_pydict().values(), strict=True))


def test_lift_import_stores_senses_and_reports_empty_entry(corpus, run_command):
    Path("words.lift").write_text(LIFT, "utf-8")
    assert "words.lift:19" in run_command("dictionary", "import", "words.lift").stderr
    assert query_senses(corpus) == EXPECTED_SENSES
    assert [(dictionary.name, dictionary.language) for dictionary in corpus.dictionaries()] == [
        ("words", "tgt")
    ]
    corpus.remove("words")
    assert query_senses(corpus) == []


@pytest.mark.parametrize(
    "text",
    [
        'word,spa,eng\ngogo,casa grande,"home, hut"\n',
        "Our words\n\nPOS;Gloss (es);EN;Headword\nn; casa  grande ;home,hut;gogo\n;;;\n",
        "tgt\tes\ten\r\ngogo\tcasa grande\thome;hut\r\n",
    ],
)
def test_table_import_accepts_format_variants(corpus, text):
    Path("words.csv").write_text(text, "utf-8")
    corpus.import_dictionary("words.csv", language="tgt")
    assert query_senses(corpus) == EXPECTED_SENSES


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("word,gloss\na,b\n", {"language": "tgt"}, "--gloss-language"),
        ("word,spa\na,b\n", {}, "--language"),
        ("a,b\nc,d\n", {}, "header row"),
    ],
)
def test_table_import_rejects_missing_metadata(corpus, text, options, message):
    Path("words.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        corpus.import_dictionary("words.csv", **options)


def test_draft_uses_and_records_dictionary(corpus):
    for name, word in {"aaa-close": "mlakmlak", "bbb-fair": "vrekvrek"}.items():
        verses = generate_edition(name[:3])
        verses["MRK 1:2"] = verses["MRK 1:2"].replace(" ", f" {word} ", 1)
        corpus.ingest(write_tsv(f"{name}.tsv", verses))
    Path("words.csv").write_text("word,aaa\ngogotuti,mlakmlak\n")
    corpus.import_dictionary("words.csv", language="tgt")
    hypothesis = corpus.draft("tgt-new", **DRAFT_OPTIONS, run="r").hypotheses[1]
    assert (hypothesis.words[1].text, hypothesis.words[1].origin, hypothesis.carried) == (
        "gogotuti",
        "dictionary",
        [],
    )
    assert corpus.redraft("r", run="again").hypotheses[1].text == hypothesis.text
    assert corpus.runs()[0].settings["dictionaries"] == ["words"]
    assert (
        "gogotuti"
        not in corpus.draft("tgt-new", **DRAFT_OPTIONS, dictionary="none").hypotheses[1].text
    )


def test_induced_dictionary_is_correct_and_rejects_leakage(corpus):
    corpus.induce_dictionary("tgt-new", "aaa-close", passages="MRK,LUK 1-4", entries=30, name="d")
    expected_translations = dict(
        zip(generate_vocabulary("aaa"), generate_vocabulary("tgt"), strict=True)
    )
    assert [expected_translations[gloss] == word for word, _, gloss in query_senses(corpus)] == [
        True
    ] * 30
    with pytest.raises(InputError, match="induced from 20 of the requested verses"):
        corpus.draft("tgt-new", **DRAFT_OPTIONS, dictionary="d")
    corpus.draft("tgt-new", **DRAFT_OPTIONS)
    assert corpus.runs()[0].settings["dictionaries"] == []


def test_entry_applies_where_only_other_sources_call_for_it(corpus):
    refs = ["MRK 1:2", "MRK 1:5", "MRK 2:1", "MRK 2:2", "MRK 2:3", "MRK 1:7"]
    words = {"aaa-close": "mlakmlak", "bbb-fair": "vrekvrek", "ccc-loose": "zhuzhu"}
    for name, word in words.items():
        verses = generate_edition(name[:3])
        for ref in refs[:-1] if name == "aaa-close" else refs:
            verses[ref] = verses[ref].replace(" ", f" {word} ", 1)
        corpus.ingest(write_tsv(f"{name}.tsv", verses))
    Path("words.csv").write_text("word,aaa\ngogo tuti,mlakmlak\n")
    corpus.import_dictionary("words.csv", language="tgt")
    draft = corpus.draft("tgt-new", **DRAFT_OPTIONS | {"sources": list(words)})
    assert {
        verse.ref: [word.text for word in verse.words if word.origin == "dictionary"]
        for verse in draft.hypotheses
        if "gogo" in verse.text.lower()
    } == {ref: ["gogo", "tuti"] for ref in ("MRK 1:2", "MRK 1:5", "MRK 1:7")}
