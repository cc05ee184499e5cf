"""Actions and assertions on the verses of Mark 1, for the tests of the verse editor."""

from playwright.sync_api import expect


def locate_verse(page, number):
    return page.get_by_role("article", name=f"MRK 1:{number}", exact=True)


def locate_field(page, number):
    return locate_verse(page, number).get_by_role("textbox")


def click_button(page, number, name):
    locate_verse(page, number).get_by_role("button", name=name, exact=True).click()


def expect_state(page, number, state):
    expect(locate_verse(page, number).locator(".state")).to_have_text(state)


def replace_verse_text(page, number, text):
    locate_verse(page, number).press("Enter")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def read_human_verses(corpus):
    query = (
        "select ref, text from verses "
        "where edition = 'tgt-new' and book = 'MRK' and origin != 'machine'"
    )
    return dict(zip(*corpus.sql(query).to_pydict().values(), strict=True))
