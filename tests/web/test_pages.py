"""The Next, Rate and Catalog pages, and the report's verdict."""

import json
from datetime import UTC, datetime

import pytest
from invented import NAMES, generate_edition, write_tsv
from lxml import html
from playwright.sync_api import expect

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.numbering.schemes import ENGLISH, load_standard_scheme
from verseweave.pipelines.catalog_summary import compute_coverage
from verseweave.review.ratings import list_comparable_runs
from verseweave.schemas.refs import CHAPTER, format_ref
from verseweave.web.rating_routes import build_rating_sample, rate_draft
from verseweave.web.review_service import ReviewService
from verseweave.web.suggestion_routes import list_suggestions


def import_drafts(corpus, run, refs):
    drafts = {ref: text for ref, text in generate_edition("other").items() if ref in refs}
    corpus.import_hypotheses(write_tsv(f"{run}.tsv", drafts), target="tgt-new", seed="LUK", run=run)


def list_mark_refs(chapter, last_verse=20):
    return [f"MRK {chapter}:{verse}" for verse in range(1, last_verse + 1)]


def draft_from_small_seed(corpus, passages):
    options = {"sources": "aaa-close", "run": "first", "fast": True}
    corpus.draft("tgt-new", seed="LUK 1-2", passages=passages, **options)


def test_next_and_report_follow_a_small_seed(corpus):
    draft_from_small_seed(corpus, "MRK")
    service = ReviewService(corpus)
    result = list_suggestions(service, "first", 500, True, False)
    assert (result["seedCount"], result["heldOutCount"]) == (40, 160)
    assert {row["item"] for row in result["suggestions"] if row["gain"]} == {"MRK 1", "MRK 2"}
    report = html.fromstring(corpus.report("first", curve=False).read_bytes())
    assert report.xpath("string(//h1/following-sibling::*[1])").startswith(
        "Do not rely on this draft. A seed of 40 verses is too small"
    )
    assert report.xpath("//tr[td='MRK']/td/text()")[2] == "seed too small"


def test_next_reports_translated_books_without_an_error(drafted_corpus):
    verses = generate_edition("tgt") | generate_edition("other", {"MRK": 2})
    drafted_corpus.ingest(write_tsv("tgt-new.tsv", verses))
    result = list_suggestions(ReviewService(drafted_corpus), "first", 500, True, False)
    assert (result["isComplete"], result["suggestions"]) == (True, [])


def test_suggest_omits_an_approved_name_in_the_spelling_of_the_source(corpus):
    source = generate_edition("ddd")
    for name in NAMES:
        source = {ref: text.replace(name, f"{name}os") for ref, text in source.items()}
    corpus.ingest(write_tsv("ddd-suffix.tsv", source))
    corpus.build_lexicon(pivot="aaa-close")

    def list_names():
        suggestions = corpus.suggest("tgt-new", seed="none", sources="ddd-suffix")
        return {suggestion.item for suggestion in suggestions if suggestion.kind == "name"}

    names = list_names()
    corpus.set_name("Tobar", "tgt-new", "Tobaru")
    assert names - list_names() == {"Tobaros"}


def test_runs_are_paired_by_their_verses_and_the_sample_names_no_run(drafted_corpus):
    import_drafts(drafted_corpus, "second", list_mark_refs(1) + list_mark_refs(2, 10))
    import_drafts(drafted_corpus, "third", list_mark_refs(2, 3))
    assert list_comparable_runs(Snapshot.open(drafted_corpus.root), "first") == ["first", "second"]
    drafted_corpus.remove("third")
    service = ReviewService(drafted_corpus)
    sample = build_rating_sample(service, "first", "Ana")
    assert sample == build_rating_sample(service, "second", "Ana")
    refs = [item["ref"] for item in sample["items"]]
    assert (len(refs), len(set(refs))) == (60, 30)
    assert "first" not in json.dumps(sample)
    assert "second" not in json.dumps(sample)
    drafted_corpus.remove("second")
    drafted_corpus.remove("first")
    with pytest.raises(InputError, match=r"not saved: .* run was removed"):
        rate_draft(service, sample["items"][0]["item"], [True] * 3, "Ana")


def test_rating_survives_a_redraft_and_has_skip_back_and_summary(open_page, drafted_corpus):
    page = open_page("Ana")
    page.get_by_role("link", name="Rate").click()
    heading = page.locator(".rating h2")
    expect(page.get_by_text("not blind")).to_be_visible()

    def click_button(name):
        page.get_by_role("button", name=name, exact=True).click()

    def save_answers(*answers):
        for index, answer in enumerate(answers):
            page.get_by_role("group").nth(index).get_by_label(answer).check()
        click_button("Save")

    skipped_ref = heading.inner_text()
    click_button("Skip")
    expect(heading).not_to_have_text(skipped_ref)
    ref, draft = heading.inner_text(), page.locator(".rating .text").inner_text()
    drafted_corpus.accept("tgt-new", ref, "Ka.")
    drafted_corpus.redraft("first", run="first")
    save_answers("Yes", "Yes", "No")
    expect(page.get_by_text("rated 1 of 40")).to_be_visible()
    click_button("Back")
    expect(heading).to_have_text(f"{ref} rated")
    expect(page.get_by_role("group").nth(2).get_by_label("No")).to_be_checked()
    save_answers("No", "Yes", "Yes")
    expect(heading).not_to_contain_text("rated")
    assert drafted_corpus.sql("select ref, text, rater, verdict from ratings").to_pylist() == [
        {"ref": ref, "text": draft, "rater": "Ana", "verdict": "almost accurate"}
    ]
    save_answers("Yes", "Yes", "Yes")
    expect(page.get_by_text("rated 2 of 40")).to_be_visible()
    click_button("Summary")
    current_cells, superseded_cells = (
        page.locator(".rating table").nth(index).locator("td") for index in (0, 1)
    )
    expect(current_cells).to_have_text(["first", "1", "1", "100%", "0%", "0%"])
    expect(superseded_cells).to_have_text(["first", "1", "1", "0%", "100%", "0%"])
    assert drafted_corpus.ratings()[0].superseded == 1


def test_summary_is_not_fetched_during_blind_rating_without_consent(open_page, drafted_corpus):
    page, request_urls = open_page("Ana"), []
    import_drafts(drafted_corpus, "second", list_mark_refs(1))
    page.on("request", lambda request: request_urls.append(request.url))
    page.get_by_role("link", name="Rate").click()
    page.get_by_role("button", name="Summary").click()
    expect(page.get_by_text("You have not finished")).to_be_visible()
    assert not any("rating/summary" in url for url in request_urls)
    page.get_by_role("button", name="Show the results").click()
    expect(page.locator("[data-label=Run]")).to_have_text(["first", "second"])


def test_catalog_shows_partial_books_rankings_passages_and_dates(open_page, drafted_corpus):
    drafted_corpus.rank("bbb-fair")
    page = open_page("Ana", timezone_id="UTC")
    page.get_by_role("link", name="Catalog").click()
    expect(page.get_by_title("tgt-new LUK: 160 of 1149 verses")).to_have_class("part")
    expect(page.locator("[data-label=Passages]")).to_have_text("MRK")
    (time,) = (
        datetime.fromisoformat(version.time).astimezone(UTC)
        for version in drafted_corpus.log()
        if "first" in version.message
    )
    expect(page.locator("[data-label=Date]")).to_contain_text(f"{time:%Y, %H:%M}")
    page.get_by_text("Rankings").click()
    expect(page.locator("[data-label='Best sources']")).to_contain_text("aaa-close (")


def test_book_is_whole_only_with_every_chapter(empty_corpus):
    refs = [
        format_ref(chapter * CHAPTER + verse)
        for chapter, last_verse in load_standard_scheme(ENGLISH).last_verses.items()
        for verse in range(1, last_verse + 1)
        if format_ref(chapter * CHAPTER).startswith("LUK")
    ]
    excluded_prefixes = {"aaa-whole": ("LUK 17:36", "LUK 23:17"), "bbb-part": ("LUK 23", "LUK 24")}
    for name, prefixes in excluded_prefixes.items():
        verses = {ref: f"Ka {name} {ref}." for ref in refs if not ref.startswith(prefixes)}
        empty_corpus.ingest(write_tsv(f"{name}.tsv", verses), versification="eng")
    assert compute_coverage(empty_corpus._context, Snapshot.open(empty_corpus.root)) == {
        "aaa-whole": {"LUK": (1149, 1149, True)},
        "bbb-part": {"LUK": (1042, 1150, False)},
    }
