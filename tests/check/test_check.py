"""`corpus check` on an invented language with one error of each kind."""

import json
import random
import shutil

import numpy as np
import pytest
from invented import NAMES, generate_meaning, generate_vocabulary, list_refs, write_tsv
from scipy import sparse

from verseweave import Corpus
from verseweave.check.kernel import VerseRegression
from verseweave.check.pipeline import find_suspects
from verseweave.check.sources import Source
from verseweave.check.statistics import find_runs, predict_held_out
from verseweave.errors import InputError

REFS = list_refs({"LUK": 20})
NUMBERS = {"eng": ["two", "five", "seven"], "tgt": ["wiwo", "fexu", "zohy"]}


def generate_verses(language):
    """Map references to word lists. A fifth of the verses are negated, and some have a number."""
    vocabulary, verses = generate_vocabulary(language), {}
    for index, ref in enumerate(REFS):
        words = [word if word in NAMES else vocabulary[word] for word in generate_meaning(ref)]
        if index % 5 == 0:
            words.insert(1, "not" if language == "eng" else f"{language}ne")
        if index % 7 == 0:
            words.append(NUMBERS.get(language, ["dwa", "pyat", "sem"])[index % 3])
        verses[ref] = words
    return verses


def join_words(verses):
    return {ref: " ".join(words) + "." for ref, words in verses.items()}


def plant_errors():
    """Return the target's verses, and the reference of each kind of error."""
    verses, vocabulary = generate_verses("tgt"), generate_vocabulary("tgt")
    plain_refs = [ref for ref in REFS if len(verses[ref]) >= 8 and set(verses[ref]) < {*vocabulary}]
    refs = dict(
        zip(["omission", "addition", "term", "spelling", "note"], plain_refs[::4], strict=False)
    )
    refs |= {"negation": REFS[100], "number": REFS[21]}
    refs["name"] = next(ref for ref in REFS[201:] if "Abim" in verses[ref])
    del verses[refs["omission"]][-4:]
    verses[refs["addition"]] += [w for w in vocabulary if w not in verses[refs["addition"]]][:6]
    verses[refs["term"]][2] = next(w for w in vocabulary if w not in verses[refs["term"]])
    word = verses[refs["spelling"]][2]
    verses[refs["spelling"]][2] = word[:3] + "q" + word[3:]
    verses[refs["note"]] += ["TODO", "<b>translate</b>"]
    verses[refs["negation"]].remove("tgtne")
    verses[refs["number"]][-1] = "zohy"
    verses[refs["name"]] = ["Zimri" if word == "Abim" else word for word in verses[refs["name"]]]
    return join_words(verses), refs


VERSES, ERROR_REFS = plant_errors()


def build_sources(row_count=None):
    return [
        Source(
            edition=language,
            language=language,
            texts=list(join_words(generate_verses(language)).values())[:row_count],
        )
        for language in ("eng", "aaa")
    ]


@pytest.fixture(scope="module")
def checked_catalog(tmp_path_factory):
    directory = tmp_path_factory.mktemp("checked")
    for language in ("eng", "aaa"):
        write_tsv(directory / f"bibles/{language}-one.tsv", join_words(generate_verses(language)))
    write_tsv(directory / "bibles/tgt-new.tsv", VERSES)
    corpus = Corpus(directory / "catalog", workers=1)
    corpus.ingest(directory / "bibles")
    return corpus.root, corpus.check("tgt-new")


@pytest.fixture
def findings(checked_catalog):
    return checked_catalog[1]


@pytest.fixture
def corpus(checked_catalog):
    return Corpus(shutil.copytree(checked_catalog[0], "catalog.corpus"), workers=1)


@pytest.mark.parametrize("kind", ERROR_REFS)
def test_error_is_found_with_its_kind(findings, kind):
    assert kind in [finding.kind for finding in findings if finding.ref == ERROR_REFS[kind]]


def test_clean_verses_have_no_findings(findings):
    assert {finding.ref for finding in findings} <= set(ERROR_REFS.values())


def test_detail_quotes_evidence(findings):
    details = {finding.kind: finding.detail for finding in findings}
    assert "“Abim” is missing: eng-one has “Abim”" in details["name"]
    assert "“zohy” elsewhere renders “seven”" in details["number"]
    assert "“TODO”" in details["note"]


def test_finding_goes_stale_only_with_its_verse(corpus, findings):
    corpus.accept("tgt-new", ERROR_REFS["note"], "Ka ki.")
    rows = corpus.sql("select ref, stale from checks").to_pylist()
    assert len(rows) == len(findings)
    assert {row["ref"] for row in rows if row["stale"]} == {ERROR_REFS["note"]}
    report = corpus.report("tgt-new").read_text("utf-8")
    assert "Abim" in report
    assert "TODO" not in report


def test_check_of_passage_keeps_other_findings(corpus, findings):
    ref = ERROR_REFS["note"]
    corpus.accept("tgt-new", ref, join_words(generate_verses("tgt"))[ref])
    assert corpus.check("tgt-new", passages=ref) == []
    assert corpus.sql("select ref from checks")["ref"].to_pylist() == [
        finding.ref for finding in findings if finding.ref != ref
    ]
    with pytest.raises(InputError, match="no human text"):
        corpus.check("tgt-new", passages="ACT")


def test_command_finds_errors_in_reingested_file(corpus, run_command):
    """Shortened verses, changed terms, a dropped negator, a changed number and a note."""
    verses, vocabulary = generate_verses("tgt"), generate_vocabulary("tgt")
    long_refs = [ref for ref in REFS[30:90] if len(verses[ref]) >= 8]
    term_refs = [ref for ref in REFS[200:] if vocabulary[3] in verses[ref]][:3]
    expected = dict.fromkeys(long_refs[:4], "omission") | dict.fromkeys(term_refs, "term")
    expected |= {REFS[105]: "negation", REFS[110]: "negation", REFS[21]: "number", REFS[3]: "note"}
    for ref in long_refs[:4]:
        del verses[ref][4:]
    for ref in term_refs:
        verses[ref][verses[ref].index(vocabulary[3])] = "wuwuwu"
    verses[REFS[105]].remove("tgtne")
    verses[REFS[110]].remove("tgtne")
    verses[REFS[21]][-1] = "zohy"
    verses[REFS[3]] = ["TODO", "translate"]
    corpus.ingest(write_tsv("tgt-new.tsv", join_words(verses)))
    rows = json.loads(run_command("check", "tgt-new", "--json").stdout)
    assert list(rows[0]) == ["ref", "kind", "detail", "score"]
    assert {row["ref"] for row in rows} == set(expected)
    assert {(row["ref"], row["kind"]) for row in rows} >= set(expected.items())


def test_approved_rendering_is_required_in_verses_of_its_term(corpus):
    source_word, rendering = (generate_vocabulary(language)[0] for language in ("eng", "tgt"))
    term_refs = [ref for ref in REFS if 0 in generate_meaning(ref)]
    corpus.set_name(source_word, "tgt-new", "wuwu", new=True)
    corpus.accept("tgt-new", term_refs[0], VERSES[term_refs[0]].replace(rendering, "wuwu"))
    findings = corpus.check("tgt-new")
    assert [item.ref for item in findings if "approved" in item.detail] == term_refs[1:]
    assert f"is in 1 of that term's {len(term_refs) - 1} other verses" in " ".join(
        item.detail for item in findings
    )


def test_edited_drafts_are_checked_but_are_not_evidence(corpus):
    """An error that is repeated in many edited drafts would otherwise be its own evidence."""
    vocabulary = generate_vocabulary("tgt")
    refs = list_refs({"MRK": 3})
    meanings = {ref: [*(w for w in generate_meaning(ref) if w != 0), 0] for ref in refs}

    def generate_book(language):
        words = generate_vocabulary(language)
        return join_words(
            {ref: [w if w in NAMES else words[w] for w in meanings[ref]] for ref in refs}
        )

    for language in ("eng", "aaa"):
        verses = generate_book(language) | join_words(generate_verses(language))
        corpus.ingest(write_tsv(f"{language}-one.tsv", verses))
    drafts = generate_book("tgt")
    corpus.import_hypotheses(write_tsv("system.tsv", drafts), target="tgt-new", seed="LUK", run="r")
    corpus.write("r", "drafts.tsv")
    edits = {ref: text.replace(vocabulary[0], "wuwuwu") for ref, text in drafts.items()}
    corpus.ingest(write_tsv("drafts.tsv", edits | VERSES), edition="tgt-new")
    findings = corpus.check("tgt-new", passages="MRK")
    assert [item.ref for item in findings] == refs
    assert all(item.detail.startswith(f"“{vocabulary[0]}” is missing") for item in findings)


def test_shortened_verse_is_found_in_unspaced_script():
    characters = random.Random(0).sample(range(0x4E00, 0x9000), 300)
    words = sorted({word for words in generate_verses("tgt").values() for word in words})
    spellings = {w: chr(characters[i]) + chr(characters[-i - 1]) for i, w in enumerate(words)}
    verses = generate_verses("tgt")
    del verses[ERROR_REFS["omission"]][-4:]
    texts = ["".join(map(spellings.get, words)) + "。" for words in verses.values()]
    suspects = find_suspects(texts, "cmn", build_sources())
    assert [REFS[suspect.row] for suspect in suspects] == [ERROR_REFS["omission"]]


def test_digits_and_marks_need_no_statistics():
    source = Source(edition="eng", language="eng", texts=["Forty days.", "12 men.", "", "Go."])
    suspects = find_suspects(["Ka ٤٠.", "Ka 21.", "???", "Todo ko."], "tgt", [source])
    assert [(suspect.row, suspect.kind) for suspect in suspects] == [(1, "number"), (2, "note")]


def test_short_text_with_wordless_verse_is_checked():
    texts = ["???", *list(join_words(generate_verses("tgt")).values())[1:25]]
    assert find_suspects(texts, "tgt", build_sources(25))[0].kind == "note"


def test_runs_do_not_cross_verses():
    runs = find_runs(np.array([0, 0, 0, 0, 2, 2, 3]), np.array([1, -2, 3, 1, 2, -1, -1.0]), 4)
    assert np.array(runs).T.tolist() == [[4, 2, 3], [0, -1, -1], [2, 4, 4], [0, -1, -1]]


def test_held_out_prediction_ignores_own_target():
    rng = np.random.default_rng(0)
    features, targets = rng.random((30, 3)), rng.random(30)
    expected = predict_held_out(features, targets, np.ones(30, bool), 1)[0]
    targets[0] += 100
    assert predict_held_out(features, targets, np.ones(30, bool), 1)[0] == pytest.approx(expected)


def test_kernel_prediction_ignores_own_value_and_non_evidence():
    rng = np.random.default_rng(0)
    features = sparse.csr_array((rng.random((30, 40)) < 0.2).astype(np.float32))
    regression, values = VerseRegression(features, np.arange(30) < 25), rng.random(30)
    expected = regression.predict_values(values)
    values[[0, 29]] += 100
    predictions = regression.predict_values(values)
    assert predictions[0] == pytest.approx(expected[0])
    assert predictions[29] != pytest.approx(expected[29])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("texts", [["Ka."] * 25, ["Ka ki.", "Ko."] * 12 + ["Ka ki ko ku."]])
def test_degenerate_text_and_source_outside_evidence_are_checked(texts):
    source = Source(edition="bbb", language="eng", texts=[""] * 24 + ["Not here."])
    suspects = find_suspects(texts, "tgt", [source, *build_sources(25)], np.arange(25) < 24)
    assert all(0.5 <= suspect.score <= 1 for suspect in suspects)
