"""What the review page is given, through redrafts and changes to the catalog."""

from invented import generate_edition, write_tsv

from verseweave.review.chapters import _merge_word_tokens
from verseweave.text.tokenise import Tokeniser
from verseweave.web.job_routes import start_redraft
from verseweave.web.rating_routes import build_rating_sample
from verseweave.web.review_service import ReviewService
from verseweave.web.suggestion_routes import list_suggestions


def redraft_and_wait(service):
    start_redraft(service, "r", "Ana")
    service.jobs.wait_for_job()
    assert service.jobs.get_status()["state"] == "done"


def test_fully_accepted_book_stays_listed_after_redraft(drafted_corpus):
    source = generate_edition("aaa", {"MRK": 1, "LUK": 8, "JUD": 1})
    drafted_corpus.ingest(write_tsv("aaa-close.tsv", source))
    passages = "MRK 1:1-3,JUD 1:1"
    drafted_corpus.draft(
        "tgt-new", seed="LUK", passages=passages, sources="aaa-close", run="r", fast=True
    )
    service = ReviewService(drafted_corpus)
    for ref in ("JUD 1:1", "MRK 1:1"):
        drafted_corpus.accept("tgt-new", ref, "Ka.")
        redraft_and_wait(service)
    assert service.get_chapter("r", "", [])["sections"] == ["MRK 1", "JUD 1"]
    assert drafted_corpus.write("r", "a.tsv").verses == 4


def test_run_with_removed_sources_falls_back_to_another_edition(drafted_corpus):
    drafted_corpus.remove("aaa-close")
    service = ReviewService(drafted_corpus)
    (source,) = service.get_overview()["runs"][0]["sources"]
    source_texts = {verse.ref: verse.text for verse in drafted_corpus.show("MRK", source)}
    assert {
        row["ref"]: row["source"] for row in build_rating_sample(service, "first", "Ana")["items"]
    } == source_texts
    assert list_suggestions(service, "first", 500, True, False)["suggestions"]


def test_collection_without_chapters_has_suggestions(corpus):
    source = {f"s{index}": text for index, text in enumerate(generate_edition("aaa").values(), 1)}
    seed = dict(zip(list(source)[:150], generate_edition("tgt").values(), strict=False))
    files = [write_tsv("aaa-l.tsv", source), write_tsv("tgt-l.tsv", seed)]
    corpus.ingest(files, collection="leaflet")
    corpus.draft("tgt-l", run="r", fast=True)
    assert list_suggestions(ReviewService(corpus), "r", 500, True, False)["suggestions"]


def test_multi_token_word_gets_one_mark():
    words = Tokeniser().split_with_spaces("到约旦河。")
    assert _merge_word_tokens(words, [{"start": 1, "word": "约旦"}]) == ["到", "约旦", "河", "。"]
