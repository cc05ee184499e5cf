import pytest
from invented import generate_edition, write_tsv
from sacrebleu.metrics import BLEU, CHRF

from verseweave.score.metrics import build_metrics


def test_scores_match_sacrebleu_with_missing_verse_as_empty(corpus):
    source = generate_edition("bbb", noise=0.2)
    del source["MRK 1:5"]
    corpus.ingest(write_tsv("bbb-fair.tsv", source), replace=True)
    draft = corpus.draft("tgt-new", seed="LUK", passages="MRK", sources="bbb-fair", run="r")
    references, texts = (
        generate_edition("tgt", {"MRK": 2}),
        {hypothesis.ref: hypothesis.text for hypothesis in draft.hypotheses},
    )
    hypotheses = [texts.get(ref, "") for ref in references]
    scores = {score.metric: score for score in corpus.score("r")}
    for name, metric in {"bleu": BLEU(), "chrf++-lc": CHRF(word_order=2, lowercase=True)}.items():
        score = scores[name]
        assert score.score == pytest.approx(
            metric.corpus_score(hypotheses, [list(references.values())]).score
        )
        assert score.signature == str(metric.get_signature())
        assert 20 < score.low < score.score < score.high
        assert (score.verses, score.missing) == (40, 1)
    assert len(corpus.sql("from scores where run = 'r'")) == 6


def test_scores_have_paired_test_and_book_breakdown(corpus):
    draft_options = {"seed": "LUK 1-6", "passages": "rest"}
    for run, source in {"good": "aaa-close", "same": "aaa-close", "poor": "ccc-loose"}.items():
        corpus.draft("tgt-new", **draft_options, sources=source, run=run)
    scores = [score for score in corpus.score("good,same,poor") if score.metric == "bleu"]
    assert [score.passages for score in scores[:3]] == ["rest", "MRK", "LUK"]
    baseline_score, identical_score, noisy_score = scores[::3]
    assert baseline_score.score > 80 > noisy_score.score
    assert (baseline_score.p_value, identical_score.p_value) == (None, 1.0)
    assert noisy_score.p_value < 0.01


@pytest.mark.parametrize(("text", "name"), [("山很高", "zh"), ("ที่นี่", "char"), ("a b", "13a")])
def test_bleu_tokeniser_matches_script(text, name):
    assert build_metrics([text])["bleu"].tokenizer_signature == name
