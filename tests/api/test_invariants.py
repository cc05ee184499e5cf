"""End-to-end invariants: no leakage, no silently dropped verse, and deterministic output."""

from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.errors import InputError

DRAFT_OPTIONS = {"seed": "LUK", "passages": "MRK"}


def collect_seed_outputs(corpus):
    """Return the draft, shard files, rankings and alignments that are derived from the seed."""
    corpus.draft("tgt-new", **DRAFT_OPTIONS, out="draft.tsv")
    corpus.export("complete", target="tgt-new", seed="LUK", asymmetric=True, tokenise=True)
    corpus.align("aaa-close", "tgt-new", seed="LUK")
    return (
        [path.read_bytes() for path in [Path("draft.tsv"), *sorted(Path("shards").glob("*[cts]"))]],
        [corpus.rank("tgt-new", seed="LUK", method=method) for method in ("auto", "famd", "famp")],
        corpus.sql("from alignments").to_pylist(),
    )


def test_outputs_ignore_target_text_outside_seed(corpus):
    expected = collect_seed_outputs(corpus)
    corrupted_verses = {
        ref: f"‘QQ {text.upper()}!’" for ref, text in generate_edition("zzz", {"MRK": 2}).items()
    }
    corpus.ingest(write_tsv("tgt-new.tsv", generate_edition("tgt") | corrupted_verses))
    assert collect_seed_outputs(corpus) == expected


def test_misalignment_filter_ignores_target_text_outside_seed(corpus):
    def shift_chapter(verses, chapter):
        refs = [ref for ref in verses if ref.startswith(f"{chapter}:")]
        return verses | dict(zip(refs, map(verses.get, refs[1:] + refs[:1]), strict=True))

    # The target's MRK 1 first matches the shifted source, and then the correct sources.
    corpus.ingest(write_tsv("aaa-close.tsv", shift_chapter(generate_edition("aaa"), "MRK 1")))
    results = []
    for verses in (shift_chapter(generate_edition("tgt"), "MRK 1"), generate_edition("tgt")):
        corpus.ingest(write_tsv("tgt-new.tsv", shift_chapter(verses, "LUK 2")))
        corpus.audit()
        results.append(collect_seed_outputs(corpus))
        assert corpus.runs()[-1].settings["misaligned"] >= 30
    assert results[0] == results[1]


def test_outputs_are_independent_of_worker_count(corpus):
    expected = collect_seed_outputs(Corpus(corpus.root, workers=1))
    corpus.revert(1)
    assert collect_seed_outputs(Corpus(corpus.root, workers=3)) == expected


def test_draft_returns_hypothesis_or_skip_reason_per_verse(corpus):
    source = generate_edition("aaa") | {"MRK 1:2": "Xuvuxu."}
    del source["MRK 1:1"]
    corpus.ingest(write_tsv("aaa-close.tsv", source))
    draft = corpus.draft("tgt-new", seed="LUK", passages="MRK 1,ROM", sources="aaa-close")
    assert [hypothesis.ref for hypothesis in draft.hypotheses] == [
        f"MRK 1:{verse}" for verse in range(2, 21)
    ]
    assert list(draft.skipped) == ["MRK 1:1", "ROM 1:1"]
    assert corpus.sql("select ref from run_verses where reason is not null").num_rows == 2


def test_draft_copies_and_flags_oov_word(corpus):
    verse_text = generate_edition("aaa")["MRK 1:2"].replace(" ", " Kelubim ", 1)
    corpus.ingest(write_tsv("aaa-close.tsv", generate_edition("aaa") | {"MRK 1:2": verse_text}))
    draft = corpus.draft("tgt-new", seed="LUK", passages="MRK 1:2", sources="aaa-close")
    assert "Kelubim" in draft.hypotheses[0].text
    assert [word.lower() for word in draft.hypotheses[0].carried] == ["kelubim"]


def test_score_rejects_seed_verses(corpus):
    corpus.draft("tgt-new", passages="MRK 1", run="seen")
    with pytest.raises(InputError, match="own seed"):
        corpus.score("seen")


def test_draft_uses_lexicon_decisions_but_not_induced_forms(corpus):
    def draft_with_spelling(spelling):
        """Insert the name Kelubim only in Mark, as `spelling` in the target, and draft."""
        for name in ("tgt-new", "aaa-close", "bbb-fair"):
            verses, form = generate_edition(name[:3]), spelling if name == "tgt-new" else "Kelubim"
            for ref in ("MRK 1:2", "MRK 1:3", "MRK 1:4"):
                verses[ref] = verses[ref].replace(" ", f" {form} ", 1)
            corpus.ingest(write_tsv(f"{name}.tsv", verses))
        corpus.build_lexicon()
        assert corpus.list_lexicon("Kelubim", edition="tgt-new")[0].form == spelling
        return corpus.draft(
            "tgt-new", **DRAFT_OPTIONS, sources="aaa-close,bbb-fair", run="r"
        ).hypotheses

    baseline_hypotheses = draft_with_spelling("Kelubimu")
    assert draft_with_spelling("Kelubima") == baseline_hypotheses
    assert baseline_hypotheses[1].carried
    corpus.set_name("Hoshan", "tgt-new", "Osanu")
    corpus.reject_name("Gamul", "tgt-new", "Gamul")
    curated_hypotheses = draft_with_spelling("Kelubimu")
    assert draft_with_spelling("Kelubima") == curated_hypotheses
    for name in ("Hoshan", "Gamul"):
        assert any(name in hypothesis.text for hypothesis in baseline_hypotheses)
        assert not any(
            name in hypothesis.text.rstrip(".").split() for hypothesis in curated_hypotheses
        )
    assert ["Osanu" in hypothesis.text for hypothesis in curated_hypotheses] == [
        "Hoshan" in hypothesis.text for hypothesis in baseline_hypotheses
    ]
    assert (corpus.runs()[0].settings["decisions"], corpus.runs()[0].stale) == (2, False)
    corpus.set_name("Hoshan", "tgt-new", "Hosanu")
    assert corpus.runs()[0].stale


def test_first_lexicon_decision_marks_run_stale(corpus):
    corpus.build_lexicon()
    corpus.draft("tgt-new", seed="LUK", passages="MRK 1:1", sources="aaa-close")
    assert not corpus.runs()[0].stale
    corpus.set_name("Kedor", "tgt-new", "Kidur")
    assert corpus.runs()[0].stale
