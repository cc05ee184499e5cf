"""Redrafting from a corrected seed, and the word confidences and expected score of a run."""

import json
from pathlib import Path

import pytest
from invented import generate_edition, generate_meaning, generate_vocabulary, write_tsv
from sacrebleu.metrics import CHRF

from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.serialisation import deserialise_drafter
from verseweave.errors import InputError
from verseweave.pipelines import drafter_cache

DRAFT_OPTIONS = {"seed": "LUK", "passages": "MRK", "sources": "aaa-close,bbb-fair", "run": "first"}
MARK_REFS = [f"MRK 1:{verse}" for verse in range(1, 21)]


def insert_word(corpus, name, word, refs):
    verses = generate_edition(name[:3])
    verses |= {ref: verses[ref].replace(" ", f" {word} ", 1) for ref in refs}
    corpus.ingest(write_tsv(f"{name}.tsv", verses))


def test_redraft_with_unchanged_seed_equals_draft(corpus):
    first_run = corpus.draft("tgt-new", **DRAFT_OPTIONS)
    assert corpus.redraft("first", run="second").hypotheses == first_run.hypotheses
    corpus.remove("first")
    corpus.gc(keep=1)
    redraft = corpus.redraft("second", passages="MRK 2").hypotheses
    assert [hypothesis.text for hypothesis in redraft] == [
        hypothesis.text for hypothesis in first_run.hypotheses[20:]
    ]


@pytest.mark.parametrize(
    ("source_word", "target_word"), [("mlakmlak", "gogotuti"), ("Kelubim", "Kelupimu")]
)
def test_redraft_uses_corrected_word(corpus, source_word, target_word):
    for source in ("aaa-close", "bbb-fair"):
        insert_word(corpus, source, source_word, MARK_REFS[:6])
    assert target_word not in corpus.draft("tgt-new", **DRAFT_OPTIONS).hypotheses[5].text
    insert_word(corpus, "tgt-new", target_word, MARK_REFS[:3])
    redraft = corpus.redraft("first", seed="LUK,MRK 1:1-3")
    assert [hypothesis.ref for hypothesis in redraft.hypotheses[:3]] == MARK_REFS[3:6]
    assert all(
        target_word in hypothesis.text and not hypothesis.carried
        for hypothesis in redraft.hypotheses[:3]
    )


def test_redraft_drops_word_replaced_throughout_seed(corpus):
    old_word = generate_vocabulary("tgt")[7]
    corpus.draft("tgt-new", **DRAFT_OPTIONS)
    verses = {
        ref: text.replace(old_word, "gogotuti") for ref, text in generate_edition("tgt").items()
    }
    verses = {ref: text.replace(old_word.title(), "Gogotuti") for ref, text in verses.items()}
    corpus.ingest(write_tsv("tgt-new.tsv", verses))
    hypotheses = corpus.redraft("first").hypotheses
    assert not any(old_word in hypothesis.text.lower() for hypothesis in hypotheses)
    relevant_texts = [
        hypothesis.text.lower()
        for hypothesis in hypotheses
        if 7 in generate_meaning(hypothesis.ref)
    ]
    assert sum("gogotuti" in text for text in relevant_texts) >= 0.8 * len(relevant_texts) > 0


def test_redraft_applies_new_decision_and_passages(corpus):
    corpus.build_lexicon()
    corpus.draft("tgt-new", **DRAFT_OPTIONS | {"passages": "MRK 1"})
    corpus.set_name("Hoshan", "tgt-new", "Osanu")
    corpus.redraft("first", run="second")
    hypotheses = corpus.redraft("second", passages="MRK").hypotheses
    assert ["Osanu" in hypothesis.text for hypothesis in hypotheses] == [
        "Hoshan" in generate_meaning(hypothesis.ref) for hypothesis in hypotheses
    ]


def test_redraft_rejects_smaller_seed_missing_drafter_and_changed_source(corpus):
    corpus.draft("tgt-new", **DRAFT_OPTIONS)
    with pytest.raises(InputError, match="lacks 20 verses"):
        corpus.redraft("first", seed="LUK 2-8")
    corpus.combine("first", run="mixed")
    with pytest.raises(InputError, match="has no drafter"):
        corpus.redraft("mixed")
    insert_word(corpus, "aaa-close", "mlak", MARK_REFS)
    with pytest.raises(InputError, match="aaa-close changed"):
        corpus.redraft("first")


@pytest.mark.slow
def test_expected_chrf_tracks_measured_chrf(corpus):
    scores_by_source, verdicts = {}, []
    for source in ("aaa-close", "ccc-loose"):
        draft = corpus.draft("tgt-new", **DRAFT_OPTIONS | {"sources": source})
        expected = draft.expected["MRK"]
        rows = corpus.sql("""
            select h.text as hypothesis, v.text as reference from hypotheses h
            join verses v using (ref) where run = 'first' and edition = 'tgt-new'
        """).to_pydict()
        chrf3 = CHRF(beta=3).corpus_score(rows["hypothesis"], [rows["reference"]]).score
        assert draft.expected_chrf3["MRK"] == pytest.approx(chrf3, abs=15)
        corpus.report("first", out=f"{source}.html", curve=False)
        report = Path(f"{source}.html").read_text()
        verdicts.append((draft.verdicts["MRK"], "Usable (" in report))
        actual = next(
            result.score for result in corpus.score("first") if result.metric == "chrf++-lc"
        )
        scores_by_source[source] = expected, actual
    assert all(abs(expected - actual) < 15 for expected, actual in scores_by_source.values())
    assert scores_by_source["aaa-close"][0] > scores_by_source["ccc-loose"][0] + 20
    # The loose source's measured chrF3 is within a point of the threshold of "doubtful".
    assert verdicts[0] == ("usable", True)
    assert verdicts[1] in [("doubtful", False), ("poor", False)]


@pytest.mark.slow
def test_cli_drafts_redrafts_and_fills_draft_words(corpus, run_command):
    options = ["--seed", "LUK 1-3", "--passages", "MRK 1", "--sources", "ccc-loose", "--fast"]
    draft_process = run_command("draft", "tgt-new", *options, "--run", "first")
    assert "too small for a usable draft" in draft_process.stderr
    assert "expected_chrf++" in draft_process.stdout
    assert "expected_chrf3  verdict" in draft_process.stdout
    assert "(expected chrF3" in draft_process.stderr
    (redraft,) = json.loads(
        run_command("redraft", "first", "--seed", "LUK", "--run", "r", "--json").stdout
    )
    assert (redraft["verses"], list(redraft["expected_chrf"])) == (20, ["MRK"])
    assert list(redraft["expected_chrf3"]) == list(redraft["verdicts"]) == ["MRK"]
    (counts,) = corpus.sql("""
        select count(*) filter (substr(text, start + 1, length(word)) != word) as misplaced,
            count(*) filter (len(alternatives) > 0 and w.confidence < 0.5) as helped,
            count(*) filter (len(alternatives) > 0 and w.confidence > 0.5) as needless
        from draft_words w join hypotheses using (run, ref)
    """).to_pylist()
    assert counts["helped"] > counts["misplaced"] == counts["needless"] == 0


def test_names_that_are_detected_again_replace_the_stored_entity_ids(drafted_corpus, monkeypatch):
    def deserialise_with_invalid_ids(table):
        drafter = deserialise_drafter(table)
        drafter.state.entity_ids_by_verse[:] = [[10_000]] * len(drafter.state.seed)
        return drafter

    monkeypatch.setattr(drafter_cache, "deserialise_drafter", deserialise_with_invalid_ids)
    drafted_corpus.set_name("Abim", "tgt-new", "Abimu", new=True)
    states = []
    monkeypatch.setattr(
        "verseweave.draft.pipeline.SeedModel",
        lambda state: states.append(state) or SeedModel(state),
    )
    drafted_corpus.redraft("first", run="second")
    (state,) = states
    entity_ids = {entity_id for row in state.entity_ids_by_verse for entity_id in row}
    assert entity_ids
    assert max(entity_ids) < len(state.entities)
