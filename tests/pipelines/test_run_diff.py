"""`corpus diff --runs`."""

import json
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv
from sacrebleu import sentence_bleu, sentence_chrf
from typer.testing import CliRunner

from verseweave.cli.app import app
from verseweave.errors import InputError

REFERENCES = generate_edition("tgt")


def import_run(corpus, run, verses, seed="LUK 1"):
    corpus.import_hypotheses(write_tsv(f"{run}.tsv", verses), target="tgt-new", seed=seed, run=run)


def test_diff_orders_verses_by_absolute_score_difference(corpus):
    verses = {ref: REFERENCES[ref] for ref in ("MRK 1:1", "MRK 1:2", "MRK 1:3", "MRK 1:4")}
    import_run(corpus, "a", verses | {"MRK 1:1": f"{verses['MRK 1:1']} zu", "MRK 1:5": "Extra."})
    import_run(corpus, "b", verses | {"MRK 1:2": verses["MRK 1:2"][:20], "MRK 1:3": "\x1b[2J"})
    differences = corpus.diff_runs("a,b")
    assert [verse.ref for verse in differences] == ["MRK 1:3", "MRK 1:2", "MRK 1:1"]
    assert differences[0].difference < differences[1].difference < 0 < differences[2].difference
    verse = differences[1]
    assert (verse.reference, verse.first_chrf) == (verses["MRK 1:2"], 100)
    arguments = verse.second_text, [verse.reference]
    assert verse.second_chrf == pytest.approx(sentence_chrf(*arguments, word_order=2).score)
    assert verse.second_bleu == pytest.approx(sentence_bleu(*arguments).score)
    (swapped_verse,) = corpus.diff_runs(["b", "a"], passages="MRK 1:2")
    assert swapped_verse.difference == -verse.difference
    assert swapped_verse.distance == pytest.approx(verse.distance)

    output = CliRunner().invoke(app, ["diff", "--runs", "a,b", "--json"]).stdout
    assert json.loads(output) == [vars(verse) for verse in differences]
    lines = CliRunner().invoke(app, ["diff", "--runs", "a,b"]).stdout.splitlines()
    assert len(lines) == 2 + 3 * 3
    assert lines[3].endswith("\\x1b[2J") and lines[4].endswith(verses["MRK 1:3"])
    for arguments in ([], ["1", "--runs", "a,b"], ["1", "--passages", "MRK"]):
        assert isinstance(CliRunner().invoke(app, ["diff", *arguments]).exception, InputError)


def test_diff_never_scores_against_seed_verse_or_draft(corpus):
    refs = ["MAT 1:1", "MAT 1:2", "MRK 1:1", "LUK 1:1", "LUK 2:1"]
    import_run(corpus, "a", dict.fromkeys(refs, "Kala mina sopa."))
    second_texts = ["Kala mina sopu.", "Zuzu.", "Kala mina sopa ka.", "Kala mina.", "Kala."]
    import_run(corpus, "b", dict(zip(refs, second_texts, strict=True)), seed="LUK 2")
    corpus.accept("tgt-new", "MAT 1:1", "Kala mina sopa.")
    assert corpus.show("MAT 1:1")
    scored_verse, *unscored_verses = corpus.diff_runs("a,b")
    assert (scored_verse.ref, scored_verse.reference) == ("MRK 1:1", REFERENCES["MRK 1:1"])
    assert [verse.ref for verse in unscored_verses] == ["MAT 1:2", "LUK 2:1", "LUK 1:1", "MAT 1:1"]
    for verse in unscored_verses:
        assert {verse.reference, verse.difference, verse.first_chrf, verse.second_bleu} == {None}


def test_diff_joins_bridges_and_counts_missing_hypothesis_as_empty(corpus):
    import_run(corpus, "a", {"MRK 1:1-2": "Ka la.", "MRK 1:3": "Mi."})
    write_tsv("b.refs", {f"MRK 1:{verse}": "aaa-close\ttgt-new" for verse in (1, 2, 3)})
    Path("b.txt").write_text("Ka.\nLa.\n\n")
    corpus.import_hypotheses("b.txt", target="tgt-new", seed="LUK", run="b")
    verses = {verse.ref: verse for verse in corpus.diff_runs("a,b")}
    assert verses["MRK 1:1"].second_text == "Ka. La."
    assert verses["MRK 1:1"].reference == f"{REFERENCES['MRK 1:1']} {REFERENCES['MRK 1:2']}"
    assert (verses["MRK 1:3"].second_text, verses["MRK 1:3"].distance) == ("", 100)
    for runs, message in {"a": "two different", "a,a": "two different", "a,c": "Unknown"}.items():
        with pytest.raises(InputError, match=message):
            corpus.diff_runs(runs)
    with pytest.raises(InputError, match="no verse in common"):
        corpus.diff_runs("a,b", passages="LUK")
