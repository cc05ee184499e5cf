"""The verse editor in Chromium: undo, history, conflicts, tabs and marks."""

import pytest
from playwright.sync_api import expect
from verse_page import (
    click_button,
    expect_state,
    locate_field,
    locate_verse,
    read_human_verses,
    replace_verse_text,
)


def accept_text(page, number, text):
    replace_verse_text(page, number, text)
    click_button(page, number, "Accept")
    expect_state(page, number, "accepted")


def test_accept_shows_author_and_can_be_undone_step_by_step(open_page, drafted_corpus):
    drafted_corpus.accept("tgt-new", "MRK 1:1", "First.")
    page = open_page("Ana")
    verse = locate_verse(page, 1)
    accept_text(page, 1, "Second.")
    expect(verse.locator(".head")).to_contain_text("by Ana")
    page.keyboard.press("Control+z")
    expect(verse.locator(".text")).to_have_text("First.")
    expect(verse.locator(".head")).not_to_contain_text("Ana")
    page.reload()
    click_button(page, 1, "Undo")
    expect_state(page, 1, "draft")
    assert read_human_verses(drafted_corpus) == {}
    click_button(page, 1, "History")
    expect(verse.get_by_role("listitem")).to_contain_text(
        ["undone by Ana", "undone by Ana", "Second.", "First.", "machine draft"]
    )
    click_button(page, 1, "Redo")
    expect_state(page, 1, "accepted")
    click_button(page, 1, "History")
    click_button(page, 1, "Return to the draft")
    expect_state(page, 1, "draft")
    click_button(page, 1, "Restore its text")
    expect_state(page, 1, "accepted")
    assert read_human_verses(drafted_corpus) == {"MRK 1:1": "First."}


def test_double_key_press_accepts_one_verse_and_saving_is_shown(open_page, drafted_corpus):
    page, routes = open_page("Ana"), []
    page.route("**/api/accept", lambda route: routes.append(route), times=1)
    page.evaluate("() => { performance.now = () => window.nowMs ?? 0; }")
    locate_verse(page, 1).press("Control+Enter")
    expect_state(page, 1, "saving")
    page.keyboard.press("Control+Enter")
    routes[0].continue_()
    expect(locate_verse(page, 2)).to_be_focused()
    page.evaluate("window.nowMs = 250")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#status")).to_contain_text("Read MRK 1:2")
    assert list(read_human_verses(drafted_corpus)) == ["MRK 1:1"]
    page.evaluate("window.nowMs = 2000")
    page.keyboard.press("Control+Enter")
    expect_state(page, 2, "accepted")


def test_text_typed_during_save_stays_unsaved(open_page, drafted_corpus):
    page, routes = open_page("Ana"), []
    page.route("**/api/accept", lambda route: routes.append(route), times=1)
    replace_verse_text(page, 1, "Ka")
    page.keyboard.press("Control+Enter")
    page.keyboard.type(" mo")
    routes[0].continue_()
    expect_state(page, 1, "unsaved")
    assert read_human_verses(drafted_corpus) == {"MRK 1:1": "Ka"}
    page.keyboard.press("Control+Enter")
    expect_state(page, 1, "accepted")
    assert read_human_verses(drafted_corpus) == {"MRK 1:1": "Ka mo"}


def test_tabs_and_catalogs_keep_separate_text_and_discard_is_undone(open_page):
    first_page = open_page("Ana")
    replace_verse_text(first_page, 1, "First tab")
    with first_page.expect_popup() as popup:
        first_page.evaluate("open(location.href)")
    second_page = popup.value
    replace_verse_text(second_page, 1, "Second tab")
    click_button(second_page, 1, "Discard")
    expect_state(second_page, 1, "draft")
    click_button(second_page, 1, "Restore my text")
    for page, text in [(first_page, "First tab"), (second_page, "Second tab")]:
        page.reload()
        expect(locate_field(page, 1)).to_have_value(text)
    first_page.goto("about:blank")
    click_button(second_page, 1, "History")
    expect(locate_verse(second_page, 1)).to_contain_text("unsaved in another tab")

    def replace_catalog_id(route):
        route.fulfill(json=route.fetch().json() | {"catalog": "other"})

    second_page.route("**/api/overview*", replace_catalog_id)
    second_page.reload()
    expect_state(second_page, 1, "draft")


def test_conflict_after_revert_shows_draft_and_merged_text_is_accepted(open_page, drafted_corpus):
    version = drafted_corpus.accept("tgt-new", "MRK 1:1", "Theirs.")
    page = open_page("Ana")
    page.route("**/api/job*", lambda route: route.abort())
    conflict = locate_verse(page, 1).get_by_role("alert")
    (draft,) = drafted_corpus.sql("select text from hypotheses where ref = 'MRK 1:1' limit 1")[0]
    drafted_corpus.revert(version - 1)
    replace_verse_text(page, 1, "Mine.")
    click_button(page, 1, "Accept")
    expect(conflict).to_contain_text(f"returned to the draft:{draft}")
    click_button(page, 1, "Keep the draft")
    expect_state(page, 1, "draft")
    expect(locate_verse(page, 1).locator(".text")).to_have_text(str(draft))
    drafted_corpus.accept("tgt-new", "MRK 1:1", "Newer.")
    click_button(page, 1, "Restore my text")
    click_button(page, 1, "Accept")
    expect(conflict).to_contain_text("Newer.")
    expect(locate_field(page, 1)).to_have_value("Mine.")
    accept_text(page, 1, "Mine and newer.")
    assert read_human_verses(drafted_corpus) == {"MRK 1:1": "Mine and newer."}


def test_marks_stay_while_several_words_are_replaced(open_page):
    page = open_page("Ana")

    def add_marks(route):
        chapter, mark = route.fetch().json(), {"kind": "doubtful", "others": []}
        words = ["Ka ", "mo ", "ti ", "mo", "."]
        chapter["verses"][0] |= {"words": words, "marks": dict.fromkeys("123", mark)}
        route.fulfill(json=chapter)

    alternatives = {"word": {"examples": []}, "alternatives": [{"text": "lumi", "examples": []}]}
    page.route("**/api/chapter?*", add_marks)
    page.route("**/api/alternatives?*", lambda route: route.fulfill(json=alternatives))
    page.reload()
    marks = locate_verse(page, 1).locator(".mirror .doubtful")
    locate_verse(page, 1).get_by_role("button", name="mo", exact=True).first.click()
    click_button(page, 1, "lumi")
    expect(marks).to_have_text(["ti", "mo"])
    page.keyboard.type(" na")
    page.reload()
    locate_field(page, 1).press("ControlOrMeta+Home")
    click_button(page, 1, "Next marked word")
    expect(locate_verse(page, 1).locator(".panel b")).to_have_text("ti")
    page.keyboard.press("Alt+ArrowDown")
    expect(locate_verse(page, 1).locator(".panel b")).to_have_text("mo")
    click_button(page, 1, "lumi")
    expect(locate_field(page, 1)).to_have_value("Ka lumi na ti lumi.")
    expect(marks).to_have_text(["ti"])
    page.keyboard.press("ControlOrMeta+z")
    expect(marks).to_have_text(["ti", "mo"])


@pytest.fixture
def completion_page(open_page):
    """A page whose requests for a non-empty prefix are held in `routes` until they are answered."""
    page, routes = open_page("Ana"), []

    def handle_route(route):
        if route.request.post_data_json["prefix"]:
            routes.append(route)
        else:
            route.fulfill(json={"completions": ["Kamo tilu, na 约旦河很长。"]})

    page.route("**/api/complete", handle_route)
    locate_verse(page, 1).press("Shift+Enter")
    expect(page.locator(".ghost")).to_have_text("Kamo tilu, na 约旦河很长。")
    return page, routes


def test_completion_is_taken_by_word_or_whole_without_requests(completion_page):
    page, routes = completion_page
    field = locate_field(page, 1)
    page.keyboard.type("Ka")
    for expected in ["Kamo ", "Kamo tilu", "Kamo tilu, "]:
        page.keyboard.press("Tab")
        expect(field).to_have_value(expected)
    page.get_by_role("group", name="Completion").get_by_role("button").first.click()
    page.keyboard.press("Tab")
    assert field.input_value() in ("Kamo tilu, na 约旦", "Kamo tilu, na 约旦河")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(field).not_to_be_focused()
    field.press("Backspace")
    page.keyboard.press("Shift+Enter")
    expect(field).to_have_value("Kamo tilu, na 约旦河很长。")
    assert not routes


def test_completion_waits_for_composition_and_drops_stale_response(completion_page, drafted_corpus):
    page, routes = completion_page
    ghost, session = page.locator(".ghost"), page.context.new_cdp_session(page)
    session.send("Input.imeSetComposition", {"text": "zh", "selectionStart": 2, "selectionEnd": 2})
    expect(ghost).to_have_text("")
    with page.expect_request("**/api/complete"):
        session.send("Input.insertText", {"text": "中"})
    page.keyboard.type("x")
    with page.expect_request("**/api/complete"):
        routes[0].fulfill(json={"completions": ["中 stale"]})
    expect(ghost).to_have_text("")
    assert [route.request.post_data_json["prefix"] for route in routes] == ["中", "中x"]
    routes[1].fulfill(json={"completions": ["中xy"]})
    expect(ghost).to_have_text("y")
    page.keyboard.press("Control+Enter")
    expect_state(page, 1, "accepted")
    assert read_human_verses(drafted_corpus) == {"MRK 1:1": "中x"}


def test_drafter_completes_half_typed_word(open_page):
    page = open_page("Ana")
    first_word = locate_verse(page, 2).locator(".text").inner_text().split()[0]
    replace_verse_text(page, 2, first_word[:-2])
    expect(page.locator(".ghost")).to_contain_text(first_word[-2:])
    page.keyboard.press("Tab")
    expect(locate_field(page, 2)).to_have_value(f"{first_word} ")
