"""Accepted verses: versions, conflicts, and the small files that hold them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from invented import generate_edition, list_refs, write_tsv
from lxml import html

from verseweave import Corpus
from verseweave.catalog import edits
from verseweave.errors import InputError
from verseweave.review.acceptance import VerseConflictError

pytestmark = pytest.mark.client_file

QUERY = "select ref, text from verses where edition = 'tgt-new'"


def read_texts(corpus):
    """Both ways of reading an edition must agree."""
    sql_rows = list(zip(*corpus.sql(QUERY).to_pydict().values(), strict=True))
    show_rows = [
        (verse.ref.partition("-")[0], verse.text) for verse in corpus.show("all", "tgt-new")
    ]
    assert sql_rows == show_rows
    assert next(
        record.verses for record in corpus.editions() if record.edition == "tgt-new"
    ) == len(show_rows)
    return dict(show_rows)


def test_accepted_verses_persist_through_gc_and_ingest(corpus, monkeypatch):
    monkeypatch.setattr(edits, "_MAX_OVERLAY_ROWS", 3)
    expected = generate_edition("tgt")
    for index, ref in enumerate(["MRK 1:1", "JHN 1:1", "MRK 1:1", "LUK 2:2", "MRK 2:9", "JHN 1:2"]):
        assert corpus.accept("tgt-new", ref, f" Text  {index}") == index + 2
        expected[ref] = f"Text {index}"
        assert read_texts(corpus) == expected
    assert [(record.ref, record.after) for record in corpus.diff(6, 7)] == [("JHN 1:2", "Text 5")]
    assert read_texts(Corpus(corpus.root, at=2))["MRK 1:1"] == "Text 0"
    corpus.gc(keep=1)
    assert not corpus.verify()
    with duckdb.connect(corpus.root / "catalog.duckdb", read_only=True) as client:
        assert dict(client.sql(QUERY).fetchall()) == expected
    assert corpus.ingest(write_tsv("tgt-new.tsv", generate_edition("tgt")))[0].status == "unchanged"
    corpus.ingest(write_tsv("tgt-new.tsv", generate_edition("tgt") | {"LUK 1:1": "Revised."}))
    assert read_texts(corpus) == expected | {"LUK 1:1": "Revised."}


def test_accepted_bridge_replaces_verses_and_cannot_be_split(corpus):
    corpus.accept("tgt-new", "MRK 1:2-3", "Both.")
    assert "MRK 1:3" not in read_texts(corpus)
    with pytest.raises(InputError, match="part of MRK 1:2-3"):
        corpus.accept("tgt-new", "MRK 1:3", "One.")


def test_concurrent_accepts_conflict_only_on_same_verse(corpus):
    def accept_edit(edit):
        try:
            return corpus.accept("tgt-new", edit[0], edit[1], was=generate_edition("tgt")[edit[0]])
        except VerseConflictError as error:
            return error.text

    edits = [("MRK 1:1", "A"), ("MRK 1:1", "B"), *((ref, "C") for ref in list_refs()[1:5])]
    with ThreadPoolExecutor(6) as pool:
        first_result, second_result, *_ = pool.map(accept_edit, edits)
    current_texts = read_texts(corpus)
    assert current_texts["MRK 1:1"] == (
        second_result if isinstance(first_result, int) else first_result
    )
    assert [current_texts[ref] for ref in list_refs()[1:5]] == ["C"] * 4
    assert len(corpus.log()) == 6


@pytest.mark.parametrize("text", ["", " …", "a\0", "a\ud800", "a" * 100_001], ids=range(5))
def test_invalid_text_is_rejected(corpus, text):
    with pytest.raises(InputError, match="needs a word"):
        corpus.accept("tgt-new", "MRK 1:1", text)


@pytest.mark.slow
def test_report_is_self_contained_and_complete(corpus, run_command):
    corpus.ingest(
        write_tsv("aaa-close.tsv", generate_edition("aaa")), licence="<script>CC0</script>"
    )
    corpus.draft("tgt-new", seed="LUK", passages="MRK", run="first", fast=True)
    run_command("report", "tgt-new", "--out", "r.html")
    page = html.fromstring(Path("r.html").read_bytes())
    assert page.xpath("//h2/text()") == [
        *("Quality", "Learning curve", "Sources", "Names to check", "Sample verses", "All runs")
    ]
    assert not page.xpath("//script | //*[@src or @href]")
    assert page.xpath("//tr[td='aaa-close']/td/text()")[-1] == "<script>CC0</script>"
    assert "by affinity" in page.xpath("string(//tr[td='aaa-close'])")
    bleu = next(record.score for record in corpus.score("first") if record.metric == "bleu-lc")
    assert page.xpath("//tr[td='MRK']/td/text()")[5] == f"{bleu:.1f}"
    assert len(page.xpath("//circle")) == 4


def test_report_excludes_post_edited_references_and_lists_removed_source(drafted_corpus):
    def read_report_row(label):
        page = html.fromstring(drafted_corpus.report("first", curve=False).read_bytes())
        return page.xpath(f"//tr[td='{label}']/td/text()")

    luke = read_texts(drafted_corpus)
    (draft,) = drafted_corpus.sql("select text from hypotheses where ref = 'MRK 1:1'")[
        "text"
    ].to_pylist()
    drafted_corpus.accept("tgt-new", "MRK 1:1", draft)
    assert len(read_report_row("MRK")) == 5
    drafted_corpus.ingest(write_tsv("tgt-new.tsv", luke | {"MRK 1:2": "Xx yy zz ww."}))
    assert float(read_report_row("MRK")[5]) < 10
    drafted_corpus.remove("aaa-close")
    assert "no longer in the catalog" in read_report_row("aaa-close")
