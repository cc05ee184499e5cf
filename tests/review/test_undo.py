"""Undoing a change to one verse, and returning a verse to its draft."""

import pytest

from verseweave.errors import InputError
from verseweave.review.acceptance import VerseConflictError
from verseweave.review.catalog_cache import CatalogCache
from verseweave.review.undo import VerseTimeline
from verseweave.schemas.refs import parse_ref

QUERY = "from verses where edition = 'tgt-new' order by key"


def open_timeline(corpus, ref):
    return VerseTimeline(
        cache=CatalogCache(corpus.root),
        run="first",
        edition="tgt-new",
        span=parse_ref(ref),
        ref=ref,
    )


@pytest.mark.parametrize("ref", ["LUK 1:2", "LUK 1:2-3"])
def test_undo_restores_translated_rows_and_keeps_accepted_text(drafted_corpus, ref):
    expected_table = drafted_corpus.sql(QUERY)
    version = drafted_corpus.accept("tgt-new", ref, "Ka.")
    timeline = open_timeline(drafted_corpus, ref)
    with pytest.raises(VerseConflictError):
        timeline.undo_change(version, "Another text.")
    timeline.undo_change(version, "Ka.")
    assert drafted_corpus.sql(QUERY) == expected_table
    assert len(drafted_corpus.sql("from verse_history where text = 'Ka.'")) == 1


def test_missing_version_or_draft_is_reported(drafted_corpus):
    version = drafted_corpus.accept("tgt-new", "LUK 1:2", "Ka.")
    drafted_corpus.gc(keep=1)
    timeline = open_timeline(drafted_corpus, "LUK 1:2")
    with pytest.raises(InputError, match="from its History"):
        timeline.undo_change(version, "Ka.")
    with pytest.raises(InputError, match="no draft of LUK 1:2"):
        timeline.withdraw_text("Ka.")
    assert drafted_corpus.log()[0].version == version


def test_draft_is_restored_after_redraft_has_dropped_it(drafted_corpus):
    timeline = open_timeline(drafted_corpus, "MRK 1:1")
    draft = timeline.find_draft()
    version = drafted_corpus.accept("tgt-new", "MRK 1:1", "Ka.")
    drafted_corpus.redraft("first", run="first")
    assert not drafted_corpus.sql("from hypotheses where ref = 'MRK 1:1'")
    timeline.undo_change(version, "Ka.")
    query = "select text, origin from verses where edition = 'tgt-new' and ref = 'MRK 1:1'"
    assert drafted_corpus.sql(query).to_pylist() == [{"text": draft, "origin": "machine"}]
