"""One edition's verses beyond the end of a chapter do not widen a passage for other editions."""

import pytest
from invented import generate_edition, write_tsv

from verseweave.catalog.requested_verses import list_skipped_verses, resolve_requested_spans
from verseweave.schemas.passages import Passages
from verseweave.schemas.verses import NO_SPANS

# MRK 2 has 28 verses. The other editions end at verse 20.
STRAY_REFS = [f"MRK 2:{verse}" for verse in range(29, 44)]


@pytest.fixture
def corpus_with_strays(corpus):
    verses = generate_edition("zzz", noise=0.9) | dict.fromkeys(
        ["MRK 2:21", *STRAY_REFS], "Kapa tu."
    )
    corpus.ingest(write_tsv("zzz-stray.tsv", verses), versification="eng")
    return corpus


def list_skipped_refs(corpus, passages, editions):
    """Return the refs reported as skipped by a run that drafts what `aaa-close` has."""
    snapshot, selection = corpus._open_snapshot(), Passages.parse(passages)
    spans_by_edition = {name: snapshot.read_spans(name) for name in snapshot.editions}
    requested_spans = resolve_requested_spans(selection, spans_by_edition, "tgt-new", NO_SPANS, 0)
    drafted_spans = spans_by_edition["aaa-close"]
    return list_skipped_verses(snapshot, editions, selection, requested_spans, drafted_spans).refs


def test_draft_omits_stray_verses_from_skipped_refs(corpus_with_strays):
    corpus_with_strays.draft(
        "tgt-new", seed="LUK 1-2", passages="MRK 2", top=1, fast=True, run="first"
    )
    skipped_refs = corpus_with_strays.sql("select ref from run_verses where reason is not null")
    assert skipped_refs["ref"].to_pylist() == ["MRK 2:21"]


def test_stray_verses_do_not_affect_source_coverage(corpus_with_strays):
    assert corpus_with_strays.rank("tgt-new", seed="LUK", passages="MRK 2").passed_over == {}
    ranking = corpus_with_strays.rank("tgt-new", seed="LUK", passages="MRK 2:30-40")
    assert [ranked_source.source for ranked_source in ranking.sources] == ["zzz-stray"]


@pytest.mark.parametrize(
    ("passages", "target", "expected"),
    [
        ("MRK", "tgt-new", []),
        ("all", "tgt-new", []),
        ("MRK 2:20-30", "tgt-new", STRAY_REFS[:2]),
        ("MRK,MRK 2:35", "tgt-new", ["MRK 2:35"]),
        ("MRK", "zzz-stray", STRAY_REFS),
    ],
)
def test_stray_verse_is_reported_if_explicit_or_in_target(
    corpus_with_strays, passages, target, expected
):
    skipped_refs = list_skipped_refs(corpus_with_strays, passages, [target, "aaa-close"])
    assert skipped_refs == ["MRK 2:21", *expected]


def test_random_sample_excludes_stray_verses(corpus_with_strays):
    snapshot = corpus_with_strays._open_snapshot()
    spans_by_edition = {name: snapshot.read_spans(name) for name in snapshot.editions}
    sample = resolve_requested_spans(
        Passages.parse("random:999"), spans_by_edition, "tgt-new", NO_SPANS, 0
    )
    assert len(sample) == 201
