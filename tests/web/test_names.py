"""The Names page in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

from verseweave import Corpus
from verseweave.catalog.authors import use_author

TARGET = "tgt-new"


@pytest.fixture(scope="module")
def lexicon_catalog(drafted_catalog, tmp_path_factory):
    corpus = Corpus(shutil.copytree(drafted_catalog, tmp_path_factory.mktemp("names") / "catalog"))
    corpus.build_lexicon()
    return corpus.root


@pytest.fixture
def drafted_corpus(lexicon_catalog, tmp_path):
    return Corpus(shutil.copytree(lexicon_catalog, tmp_path / "catalog.corpus"))


@pytest.fixture
def open_names(open_page):
    def open_names(author):
        page = open_page(author)
        page.get_by_role("link", name="Names").click()
        expect(locate_name(page)).to_be_visible()
        return page

    return open_names


def locate_name(page, key="Tobar"):
    return page.get_by_role("article", name=key, exact=True)


def click_button(page, label):
    locate_name(page).get_by_role("button", name=label, exact=True).click()


def expect_state(page, state):
    expect(locate_name(page)).to_have_attribute("data-state", state)


def read_decisions(corpus):
    rows = corpus.sql("from decisions order by preference").to_pylist()
    return [(row["form"], row["status"], row["author"]) for row in rows]


def test_rejection_ignores_typed_text_and_keeps_name_listed(open_names, drafted_corpus):
    page, pending_routes = open_names("Ana"), []
    field = locate_name(page).get_by_role("textbox")
    field.fill("Tóbarsa")
    click_button(page, "Reject Tobar")
    expect(locate_name(page)).to_contain_text("rejected by Ana")
    assert read_decisions(drafted_corpus) == [("Tobar", "rejected", "Ana")]
    page.reload()
    expect(field).to_have_value("Tóbarsa")
    expect_state(page, "unsaved")
    click_button(page, "Discard")
    expect_state(page, "rejected")
    click_button(page, "Undo discard")
    page.context.set_offline(True)
    field.press("Enter")
    expect(locate_name(page).get_by_role("alert")).to_contain_text("Not saved.")
    expect_state(page, "unsaved")
    page.context.set_offline(False)
    page.route("**/api/name", lambda route: pending_routes.append(route), times=1)
    with page.expect_request("**/api/name"):
        field.press("Enter")
    field.press("Enter")
    expect_state(page, "saving")
    pending_routes[0].continue_()
    expect_state(page, "approved")
    expect(locate_name(page)).to_contain_text("The draft does not follow this")
    page.get_by_role("searchbox").fill("TOBÂRS")
    expect(page.get_by_role("article")).to_have_count(1)
    click_button(page, "Undo")
    expect_state(page, "rejected")
    page.get_by_role("searchbox").fill("")
    expect(page.get_by_role("article").nth(1)).to_be_visible()
    expect(page.get_by_role("article").first).to_have_accessible_name("Tobar")
    assert read_decisions(drafted_corpus) == [("Tobar", "rejected", "Ana")]


def test_stale_approval_conflicts_and_keeps_other_approved_forms(open_names, drafted_corpus):
    page = open_names("Ana")
    locate_name(page).get_by_role("textbox").fill("Tubar")
    with use_author("Ben"):
        drafted_corpus.set_name("Tobar", TARGET, ["Tovar", "Tovare"])
    colleague_decisions = read_decisions(drafted_corpus)
    for label in ("Approve Tobar", "Approve"):
        click_button(page, label)
        expect(locate_name(page).get_by_role("alert")).to_contain_text(
            "Ben has changed this to: approved Tovar, Tovare"
        )
        assert read_decisions(drafted_corpus) == colleague_decisions
        if label != "Approve":
            page.reload()
    click_button(page, "Approve Tubar anyway")
    expect_state(page, "approved")
    assert read_decisions(drafted_corpus) == [("Tubar", "approved", "Ana"), *colleague_decisions]
    locate_name(page).get_by_text("History").click()
    states = locate_name(page).get_by_role("listitem")
    expect(states).to_contain_text(["Ana, ", "Ben, ", "no decision"])
    states.last.get_by_role("button", name="Restore").click()
    expect_state(page, "undecided")
    assert read_decisions(drafted_corpus) == []


def test_all_rows_are_reachable_and_a_key_term_can_be_approved(open_names, drafted_corpus):
    page, key = open_names("Ana"), "baptize [βαπτίζω]"
    page.get_by_label("Kind").select_option("terms")
    expect(locate_name(page)).to_have_count(0)
    total_count = int(page.get_by_role("button", name="All").inner_text().split()[1])
    assert total_count > 30
    for shown_count in range(30, total_count, 30):
        expect(page.get_by_role("article")).to_have_count(shown_count)
        page.get_by_role("button", name="Show more").click()
    expect(page.get_by_role("article")).to_have_count(total_count)
    page.get_by_label(f"Form of {key}").fill("bautiz*")
    page.keyboard.press("Enter")
    expect(locate_name(page, key)).to_have_attribute("data-state", "approved")
    assert [row.form for row in drafted_corpus.list_lexicon("baptize")] == ["bautiz*"]
