"""Every engine's drafts have the literals of their sources, on a generated leaflet."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from leaflets import SOURCES, TARGET, Segment, count_errors, find_errors, ingest_leaflet
from prepared_jobs import unpack_job

from verseweave import Corpus
from verseweave.web.review_service import ReviewService

TRAINING = {"sources": SOURCES, "engine": "charword", "recipe": "plain", "preset": "tiny"}


@pytest.fixture(scope="module")
def drafted_leaflet(tmp_path_factory):
    directory = tmp_path_factory.mktemp("leaflet")
    corpus = Corpus(directory / "catalog.corpus", workers=1)
    segments = ingest_leaflet(corpus, directory, seed_count=60, test_count=27)
    return corpus.root, segments, corpus.draft(TARGET, sources=SOURCES, fast=True, run="first")


@pytest.fixture
def leaflet(drafted_leaflet, tmp_path):
    root, segments, _ = drafted_leaflet
    return Corpus(shutil.copytree(root, tmp_path / "leaflet.corpus"), workers=1), segments


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dê 1.000 mg.", {}),
        ("Dê 1000 mg.", {}),
        ("Dê 1,000 mg.", {"missing": 1, "invented": 1}),
        ("Dê 21.000 mg.", {"missing": 1, "invented": 1}),
        ("Dê 500 mg de 1000 mg.", {"invented": 1}),
        ("Dê.", {"missing": 1}),
    ],
)
def test_checker_detects_wrong_literals(text, expected):
    assert count_errors(text, Segment({}, ["1.000 mg"])) == Counter(expected)


def test_drafter_emits_unseen_literals_in_target_order(drafted_leaflet):
    _, segments, draft = drafted_leaflet
    assert find_errors(draft.hypotheses, segments) == {}
    for hypothesis in draft.hypotheses[:6]:
        expected = segments[hypothesis.ref].texts["por"]
        assert hypothesis.text.replace(".", "").lower() == expected.replace(".", "").lower()
    for hypothesis in draft.hypotheses:
        assert all(hypothesis.text.startswith(word.text, word.start) for word in hypothesis.words)
        assert not any(
            "\U00012400" <= form < "\U00012470"
            for word in hypothesis.words
            for form in word.alternatives
        )


def test_spelled_number_mismatch_is_flagged_in_report_and_review(empty_corpus):
    rows = [("Take two tablets.", "Tome dois comprimidos."), ("Boil the water.", "Ferva a água.")]
    rows = [*rows * 15, ("Take nine tablets.", ""), ("Take two tablets.", "")]
    lines = (f"s{index},{source},{target}\n" for index, (source, target) in enumerate(rows))
    Path("leaflet.csv").write_text("id,eng,por\n" + "".join(lines), encoding="utf-8")
    empty_corpus.ingest("leaflet.csv", collection="leaflet")
    flagged_hypothesis, correct_hypothesis = empty_corpus.draft(
        TARGET, sources="eng-leaflet", fast=True, run="words"
    ).hypotheses
    assert flagged_hypothesis.confidence <= 0.1 < correct_hypothesis.confidence
    assert (bool(flagged_hypothesis.carried), correct_hypothesis.carried) == (True, [])
    report = empty_corpus.report("words", curve=False).read_text("utf-8")
    assert "s30" in report.partition("Numbers to check")[2].partition("Names to check")[0]
    review_service = ReviewService(empty_corpus)
    verses = review_service.get_chapter(
        "words", review_service.get_chapter("words", "", [])["sections"][-1], []
    )["verses"]
    [marks] = [verse["marks"] for verse in verses if verse["ref"] == "s30"]
    assert "unverified" in [mark.get("origin") for mark in marks.values()]


@pytest.mark.slow
def test_redraft_and_per_source_draft_preserve_literals(leaflet):
    corpus, segments = leaflet
    assert find_errors(corpus.redraft("first", run="second").hypotheses, segments) == {}
    draft = corpus.draft(TARGET, sources=SOURCES, fast=True, per_source=True)
    assert find_errors(draft.hypotheses, segments) == {}


@pytest.mark.parametrize("method", ["consensus", "central"])
def test_combine_rejects_majority_with_wrong_literals(leaflet, method):
    corpus, segments = leaflet
    Path("wrong.txt").write_text("Tome 77777 mg.\n" * len(segments))
    Path("wrong.refs").write_text("".join(f"{ref}\teng-leaflet\t{TARGET}\n" for ref in segments))
    for name in ("wrong", "copy"):
        corpus.import_hypotheses("wrong.txt", target=TARGET, seed="none", run=name)
    combined_draft = corpus.combine(["first", "wrong", "copy"], method=method)
    assert find_errors(combined_draft.hypotheses, segments) == {}


@pytest.mark.slow
def test_undertrained_model_preserves_literals(leaflet):
    corpus, segments = leaflet
    settings = {"steps": 16, "valid_lines": 4, "beam": 1}
    draft = corpus.train(TARGET, run="model", settings=settings, **TRAINING)
    assert find_errors(draft.hypotheses, segments) == {}
    assert find_errors(corpus.translate("model").hypotheses, segments) == {}
    [text] = corpus.translate_text("model", ["Give 1,250.5 ml."], "eng-leaflet")
    assert not count_errors(text, Segment({}, ["1.250,5 ml"]))


def test_training_lines_mask_literals_with_tags(leaflet):
    corpus, _ = leaflet
    corpus.train(TARGET, prepare="job", **TRAINING)
    path = unpack_job(corpus)[0] / "train"
    sides = (path.with_suffix(side).read_text("utf-8").splitlines() for side in (".src", ".tgt"))
    pairs = {(source.split(" ", 2)[2], target) for source, target in zip(*sides, strict=True)}
    assert len(pairs) == 6 * len(SOURCES)
    expected = (
        "Take __NE0 tablets every __NE1 hours.",
        "A cada __NE1 horas, tome __NE0 comprimidos.",
    )
    assert expected in pairs
