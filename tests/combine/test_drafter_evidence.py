"""Combining a draft with other systems, which the drafter's cached model judges."""

import random

import numpy as np
import pytest
from invented import generate_edition, generate_meaning, write_tsv

from verseweave.catalog.runs import HypothesisBatch
from verseweave.combine.clusters import WeightedBatch
from verseweave.combine.consensus import compute_consensus
from verseweave.combine.reliability import estimate_relative_weight
from verseweave.consensus.evidence import VerseEvidence
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.verses import Spans
from verseweave.text.tokenise import Tokeniser

MARK_VERSES = {ref: text for ref, text in generate_edition("tgt").items() if ref.startswith("MRK")}
SPAN = (1, 1)


def build_batch(text):
    return HypothesisBatch(Spans(*np.array([SPAN]).T), [Hypothesis("MRK 1:1", text, None, [])])


def build_evidence(samples, **fields):
    """Return the evidence of a model that draws each of `samples` equally often."""
    sequences = [["", *Tokeniser().split_lowercase(text), ""] for text in samples]
    tokens = [token for sequence in sequences for token in sequence]
    vocabulary = list(dict.fromkeys(tokens))
    slots = np.array([vocabulary.index(token) for token in tokens])
    defaults = {"unknown_fraction": 0.0, "forbidden_forms": ()}
    evidence = VerseEvidence(
        vocabulary=vocabulary,
        sample_slots=slots,
        alternative_slots=slots[:, None],
        alternative_weights=np.full((len(slots), 1), 1 / len(samples)),
        sample_texts=samples,
        lexical_counts=np.zeros(len(vocabulary)),
        lexical_weight=0.0,
        expected_letter_count=len("".join(tokens)) / len(samples),
        **defaults | fields,
    )
    return {SPAN: evidence}


def combine_texts(samples, other_text, other_weight, **fields):
    batches = [
        WeightedBatch(1.0, build_batch(samples[0]), build_evidence(samples, **fields)),
        WeightedBatch(other_weight, build_batch(other_text)),
    ]
    return compute_consensus(batches, Tokeniser(), 1).hypotheses[0].text


def test_other_system_decides_between_samples():
    samples = [f"He went to the {noun} and ate bread." for noun in ("river", "house")]
    assert combine_texts(samples, "Then she walked to the house today.", 0.5) == samples[1]


def test_unseen_word_keeps_its_spelling_case_and_spacing():
    nouns = ("river", "house", "field", "market", "temple", "garden")
    samples = [f"He went to {noun}, and ate bread there." for noun in nouns]
    text = combine_texts(samples, "She ran to McAdoo, and ate figs.", 1.3)
    assert text == "He went to McAdoo, and ate bread there."


@pytest.mark.parametrize("fields", [{"required_forms": ["Osanu"]}, {"forbidden_forms": ["Hoshan"]}])
def test_name_decisions_override_stronger_system(fields):
    samples, other_text = ["Then Osanu went to the river."], "Then Hoshan went to the house."
    assert combine_texts(samples, other_text, 5.0) == other_text
    assert "Osanu" in combine_texts(samples, other_text, 5.0, **fields)


def test_draft_literals_override_stronger_system():
    samples = ["He gave 1,250 coins to the king."]
    assert "1,250" in combine_texts(samples, "He gave 77 coins to the queen.", 5.0)


def test_weight_depends_on_support_repetition_and_unseen_words():
    seed = ["kalamitu noresa pidoku salaren tumika"] * 2
    samples = ["kalamitu noresa pidoku salaren"]

    def estimate_weight(text, unknown_fraction=0.0):
        evidence = build_evidence(samples, unknown_fraction=unknown_fraction)
        return estimate_relative_weight(build_batch(text), evidence, seed, Tokeniser())

    assert estimate_weight(samples[0]) == pytest.approx(0.5, abs=0.05)
    for weak_text in ("tumika tumika tumika noresa", "noresa noresa noresa noresa", "noresa"):
        assert estimate_weight(weak_text) < 0.2
    plausible_text = "kalaren salamitu pidoku noresa"
    assert estimate_weight(plausible_text, 0.5) > 2 > 1 > estimate_weight(plausible_text)
    assert estimate_weight("xqzwvyj jjhhffcc pidoku noresa", 0.5) < 1


def test_combine_weights_imports_and_keeps_approved_name(corpus):
    corpus.build_lexicon()
    corpus.set_name("Hoshan", "tgt-new", "Osanu")
    corpus.draft("tgt-new", seed="LUK", passages="MRK", sources="aaa-close", run="draft", fast=True)
    shuffled_texts = random.Random(0).sample(list(MARK_VERSES.values()), len(MARK_VERSES))
    systems = {"good": MARK_VERSES, "bad": dict(zip(MARK_VERSES, shuffled_texts, strict=True))}
    for run, verses in systems.items():
        corpus.import_hypotheses(
            write_tsv(f"{run}.tsv", verses), target="tgt-new", seed="LUK", run=run
        )
    corpus.combine(["bad", "draft", "good"], run="estimated")
    weights = corpus._open_snapshot().get_run_attributes("estimated").settings["weights"]
    assert weights["good"]["combined"] > 5 * weights["bad"]["combined"]
    hypotheses = corpus.combine(["draft", "good"], weights=[1, 9]).hypotheses
    assert any("Hoshan" in text for text in MARK_VERSES.values())
    for hypothesis in hypotheses:
        if "Hoshan" in generate_meaning(hypothesis.ref):
            assert "Osanu" in hypothesis.text
        else:
            assert hypothesis.text == MARK_VERSES[hypothesis.ref]
