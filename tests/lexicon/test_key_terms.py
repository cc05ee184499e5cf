"""Key terms: import, export, proposals and use in drafts."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest
from invented import generate_edition, generate_meaning, generate_vocabulary, list_refs, write_tsv
from lxml import etree

from verseweave.catalog.authors import PROJECT_AUTHOR, use_author
from verseweave.catalog.snapshot import Snapshot
from verseweave.names.key_terms import KeyTerm, list_approved_terms
from verseweave.names.term_forms import TermInflector
from verseweave.names.term_lists import find_standard_term
from verseweave.names.term_words import WordIndex
from verseweave.names.wildcards import compile_renderings
from verseweave.schemas.refs import format_ref, parse_ref
from verseweave.schemas.verses import Verses

TARGET = "tgt-new"
CHURCH = "church [ἐκκλησία]"


def import_renderings(corpus, renderings):
    body = "".join(
        f'<TermRendering Id="{term_id}"><Renderings>{text}</Renderings></TermRendering>'
        for term_id, text in renderings.items()
    )
    Path("TermRenderings.xml").write_text(
        f"<TermRenderingsList>{body}</TermRenderingsList>", "utf-8"
    )
    edits = corpus.import_lexicon("TermRenderings.xml", edition=TARGET)
    return [(edit.name, edit.form, edit.outcome) for edit in edits]


def export_renderings(corpus):
    corpus.export_lexicon("out.xml", edition=TARGET)
    return {
        element.get("Id"): (element.findtext("Renderings"), element.get("Guess"))
        for element in etree.parse("out.xml").getroot()
    }


def list_terms(corpus):
    return {term.name: term for term in list_approved_terms(Snapshot.open(corpus.root), TARGET)}


@pytest.mark.parametrize(
    ("rendering", "text", "expected"),
    [
        ("igreja*", "As Igrejas, a igreja.", ["Igrejas", "igreja"]),
        ("graça", "desgraça e graças", []),
        ("*batiz*", "rebatizar", ["rebatizar"]),
        ("reino * deus", "reino de Deus; reino que é de Deus", ["reino de Deus"]),
        ("reino ** deus", "reino que é de Deus", ["reino que é de Deus"]),
        ("tzij*", "tzijb'al, tzija'", ["tzijb'al", "tzija'"]),
        ("église", "l'église", ["église"]),
        ("a.b (c", "axb (c", []),
        ("教会*", "在教会里", ["教会"]),
        ("*", "anything", []),
    ],
)
def test_rendering_pattern_matches(rendering, text, expected):
    assert compile_renderings((rendering,)).findall(text) == expected


def test_standard_term_round_trips_with_verses_and_wildcards(corpus):
    renderings = {unicodedata.normalize("NFD", "ἐκκλησία"): "igreja* (local)||povo"}
    assert import_renderings(corpus, renderings) == [
        (CHURCH, "igreja*", "approved"),
        (CHURCH, "povo", "approved"),
    ]
    term = list_terms(corpus)[CHURCH]
    assert term.renderings == ("igreja*", "povo")
    assert parse_ref("MAT 16:18")[0] in term.verse_keys
    assert [row.name for row in corpus.list_lexicon("church", best=True)] == [CHURCH]
    version_count = len(corpus.log())
    assert import_renderings(corpus, renderings) == []
    assert len(corpus.log()) == version_count
    assert export_renderings(corpus)["ἐκκλησία"] == ("igreja*||povo", "false")


def test_project_import_withdraws_only_its_deleted_renderings(corpus):
    with use_author(PROJECT_AUTHOR):
        import_renderings(corpus, {"ἐκκλησία": "igreja", "χάρις": "graça", "βαπτίζω": "batiz*"})
    corpus.set_name("sin", TARGET, "pecado", new=True)
    import_renderings(corpus, {})
    assert len(list_terms(corpus)) == 4
    with use_author(PROJECT_AUTHOR):
        import_renderings(corpus, {"χάρις": "graça", "βαπτίζω": ""})
    assert {term.renderings for term in list_terms(corpus).values()} == {("graça",), ("pecado",)}


def test_passage_filter_selects_terms_by_their_verses(corpus):
    import_renderings(corpus, {"ἐκκλησία": "igreja*", "βαπτίζω": "batiz*"})
    assert [row.name for row in corpus.list_lexicon(passages="MAT 16")] == [CHURCH]


def test_term_is_listed_by_any_gloss(corpus):
    import_renderings(corpus, {"ἀπόστολος": "apóstolo*"})
    assert [row.name for row in corpus.list_lexicon("apostle")] == ["messenger [ἀπόστολος]"]


def test_references_are_mapped_from_original_versification():
    term = find_standard_term("ἐκκλησία")._replace(references=[39003019])
    assert list(map(format_ref, term.compute_verse_keys().tolist())) == ["MAL 4:1"]


def test_term_is_not_confused_with_name(corpus):
    corpus.set_name("Ain", TARGET, "Ayini", new=True)
    import_renderings(corpus, {"עַיִן": "matoli"})
    assert [row.form for row in corpus.list_lexicon("Ain")] == ["Ayini"]
    corpus.set_name("sin", TARGET, "pecado", new=True)
    renderings = export_renderings(corpus)
    assert renderings["ἁμαρτία"] == ("pecado", "false")
    assert not any(find_standard_term(term_id).glosses == ["Sin"] for term_id in renderings)
    assert all(unicodedata.is_normalized("NFC", term_id) for term_id in renderings)
    assert corpus.import_lexicon("out.xml", edition=TARGET) == []


def test_user_defined_term_has_list_verses_and_plurals_but_not_names(corpus):
    verses = {"MRK 1:1": "Their sins.", "MRK 1:2": "The desert of Sin.", "MRK 1:3": "Sin rules."}
    corpus.ingest(write_tsv("eng-test.tsv", verses))
    corpus.set_name("sin", TARGET, "pecado", new=True)
    corpus.set_name("Holy Spirit", TARGET, "Espírito Santo", new=True)
    terms = list_terms(corpus)
    assert [parse_ref(ref)[0] in terms["sin"].verse_keys for ref in verses] == [True, False, True]
    assert parse_ref("ACT 1:8")[0] in terms["Holy Spirit"].verse_keys


def test_export_proposes_rendering_for_undecided_term(corpus):
    term_refs = set(map(format_ref, find_standard_term("βαπτίζω").compute_verse_keys().tolist()))
    verses = {
        ref: f"{text} Mergulha." if ref in term_refs else text
        for ref, text in generate_edition("tgt").items()
    }
    corpus.ingest(write_tsv("tgt-new.tsv", verses), replace=True)
    assert export_renderings(corpus)["βαπτίζω"] == ("mergulha", "true")


def test_term_words_are_inflections_and_synonyms_but_not_collocates():
    texts = ["raised dead", "raises dead", "raising dead", "raiser dead", "raise dead"] * 2
    texts += ["raised", "raises", "awake", "awake", "awake", "dead", "dead", *["speak"] * 400]
    keys = np.arange(len(texts))
    index = WordIndex(Verses(keys, keys, [""] * len(texts), texts))
    expected = {"raise", "raised", "raiser", "raises", "raising", "awake"}
    assert set(index.find_term_words(np.arange(15), "term")) == expected


def test_stem_takes_suffixes_of_seed_words():
    texts = ["ele batizados", "ele batizados", "ele batizados", "ele batizar"]
    texts += ["ele olhar", "ele molhados", *["ele fala"] * 100]
    keys = np.arange(len(texts))
    inflector = TermInflector(Verses(keys, keys, [""] * len(texts), texts))
    forms = inflector.inflect_term(KeyTerm("baptize", keys[:4], ("mergulh*",)))
    assert forms.substitutions == {"batizados": "mergulhados", "batizar": "mergulhar"}
    forms = inflector.inflect_term(KeyTerm("baptize", keys[:4], ("batiz*",)))
    assert forms == (["batizados", "batizar"], {})


def write_project_terms(term_ids, refs):
    """List each term in those of `refs` whose meaning has the word with its id as index."""
    terms = "".join(
        f'<Term Id="{term_id}"><Gloss>thing</Gloss><References>'
        + "".join(
            f"<Verse>{parse_ref(ref)[0]:09}00002</Verse>"
            for ref in refs
            if int(term_id) in generate_meaning(ref)
        )
        + "</References></Term>"
        for term_id in term_ids
    )
    Path("ProjectBiblicalTerms.xml").write_text(f"<List>{terms}</List>")


def test_draft_uses_renderings_in_place_of_seed_words(corpus):
    renderings = {"7": "xoxo*", "9": "Xa Xu"}
    write_project_terms(renderings, list_refs())
    import_renderings(corpus, renderings)
    hypotheses = corpus.draft(
        TARGET, seed="LUK", passages="MRK", sources="aaa-close,bbb-fair", fast=True, run="first"
    ).hypotheses
    for word_index, form in ((7, "xoxo"), (9, "xa xu")):
        expected = [int(word_index in generate_meaning(verse.ref)) for verse in hypotheses]
        assert any(expected)
        assert [verse.text.lower().count(form) for verse in hypotheses] == expected
        seed_word = generate_vocabulary("tgt")[word_index]
        assert not any(seed_word in verse.text.lower() for verse in hypotheses)
    assert not any("*" in verse.text for verse in hypotheses)

    # The term now has one verse, which is too little to identify its word in the sources.
    refs = [next(verse.ref for verse in hypotheses if 7 in generate_meaning(verse.ref))]
    write_project_terms(["7"], refs)
    assert import_renderings(corpus, {"7": "xoxo*"}) == []
    assert not any("xoxo" in verse.text.lower() for verse in corpus.redraft("first").hypotheses)
