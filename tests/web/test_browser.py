"""The review page in Chromium."""

from playwright.sync_api import expect


def locate_verse(page, number):
    return page.get_by_role("article", name=f"MRK 1:{number}", exact=True)


def replace_verse_text(page, number, text):
    locate_verse(page, number).focus()
    page.keyboard.press("Enter")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def read_accepted_verses(corpus):
    query = "select ref, text from verses where origin = 'post-edited'"
    return dict(zip(*corpus.sql(query).to_pydict().values(), strict=True))


def test_pending_edit_persists_across_reload_and_offline(open_page, drafted_corpus):
    page, text = open_page("Ana"), "<script>window.ran = 1</script> ka."
    replace_verse_text(page, 1, text)
    page.reload()
    field = locate_verse(page, 1).get_by_role("textbox")
    expect(field).to_have_value(text)
    page.context.set_offline(True)
    field.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("no connection")
    page.context.set_offline(False)
    field.press("Control+Enter")
    expect(locate_verse(page, 2)).to_be_focused()
    locate_verse(page, 2).get_by_role("button", name="Accept").click()
    expect(locate_verse(page, 3)).to_be_focused()
    page.reload()
    expect(locate_verse(page, 1).locator(".text")).to_have_text(text)
    expect(locate_verse(page, 5).locator(".source")).to_contain_text(
        "<script>window.ran = 1</script>"
    )
    assert page.evaluate("window.ran") is None
    assert page.locator("main script, main img").count() == 0
    assert read_accepted_verses(drafted_corpus)["MRK 1:1"] == text
    assert (drafted_corpus.log()[0].author, len(read_accepted_verses(drafted_corpus))) == ("Ana", 2)


def test_second_editor_sees_conflict_after_reload(open_page, drafted_corpus):
    ana, ben = open_page("Ana"), open_page("Ben")
    replace_verse_text(ana, 1, "Hers.")
    replace_verse_text(ben, 1, "His.")
    ana.keyboard.press("Control+Enter")
    expect(locate_verse(ana, 1)).to_contain_text("accepted")
    ben.reload()
    locate_verse(ben, 1).get_by_role("button", name="Accept").click()
    expect(ben.get_by_role("alert")).to_contain_text("Ana has changed this verse to:Hers.")
    expect(locate_verse(ben, 1).get_by_role("textbox")).to_have_value("His.")
    assert read_accepted_verses(drafted_corpus) == {"MRK 1:1": "Hers."}
    ben.get_by_role("button", name="Replace with mine").click()
    expect(locate_verse(ben, 1)).to_contain_text("accepted")
    assert read_accepted_verses(drafted_corpus) == {"MRK 1:1": "His."}


def test_each_tab_accepts_its_displayed_text(open_page, drafted_corpus):
    first_page = open_page("Ana")
    with first_page.expect_popup() as popup:
        first_page.evaluate("open(location.href)")
    second_page, draft = popup.value, locate_verse(first_page, 1).locator(".text").inner_text()
    expect(second_page.locator("article")).to_have_count(20)
    replace_verse_text(first_page, 1, "Half typ")
    locate_verse(second_page, 1).get_by_role("button", name="Accept").click()
    expect(locate_verse(second_page, 1)).to_contain_text("accepted")
    assert read_accepted_verses(drafted_corpus) == {"MRK 1:1": draft}
    first_page.reload()
    expect(locate_verse(first_page, 1).get_by_role("textbox")).to_have_value("Half typ")


def test_key_repeat_accepts_once_and_slow_response_keeps_focus(open_page, drafted_corpus):
    page, pending_routes = open_page("Ana"), []
    page.route("**/api/accept", lambda route: pending_routes.append(route))
    locate_verse(page, 1).focus()
    with page.expect_request("**/api/accept"):
        for key in ("Control", "Enter", "Enter", "Enter"):
            page.keyboard.down(key)
    page.keyboard.up("Enter")
    page.keyboard.up("Control")
    replace_verse_text(page, 4, "Ka")
    (request,) = pending_routes
    request.continue_()
    expect(locate_verse(page, 1)).to_contain_text("accepted")
    expect(locate_verse(page, 4).get_by_role("textbox")).to_be_focused()


def test_hover_highlights_alignment_and_carried_word_is_marked(open_page):
    page = open_page("Ana")
    locate_verse(page, 2).locator(".text span").nth(2).hover()
    expect(locate_verse(page, 2).locator(".source p span").nth(2)).to_have_class("lit")
    expect(locate_verse(page, 2).locator(".lit")).to_have_count(2)
    locate_verse(page, 5).locator(".carried").first.press("Enter")
    expect(locate_verse(page, 5).locator(".panel")).to_contain_text("No translated verse has it.")


def test_redraft_uses_approved_name_and_accepted_verse(open_page, drafted_corpus):
    page = open_page("Ana")
    locate_verse(page, 1).get_by_role("button", name="Accept").click()
    expect(locate_verse(page, 1)).to_contain_text("accepted")
    page.get_by_role("link", name="Names").click()
    page.get_by_role("button", name="Find the names").click()
    field = page.get_by_label("Form of Tobar")
    field.fill("Tobarsa")
    field.press("Enter")
    expect(page.get_by_role("article", name="Tobar")).to_contain_text("approved")
    assert drafted_corpus.list_lexicon("Tobar", edition="tgt-new", best=True)[0].author == "Ana"
    page.get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Redraft the rest").click()
    expect(page.get_by_role("status")).to_have_text("Redrafting is done.")
    expect(locate_verse(page, 1)).to_contain_text("accepted")
    role = drafted_corpus.sql("select role from run_verses where ref = 'MRK 1:1'")[
        "role"
    ].to_pylist()
    assert role == ["seed"]
    assert drafted_corpus.sql("from hypotheses where text like '%Tobarsa%'")


def test_pages_work_in_360_px_viewport(open_page, drafted_corpus):
    page = open_page("Ana", viewport={"width": 360, "height": 700})

    def open_tab(name):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("link", name=name).click()

    open_tab("Next")
    expect(page.get_by_role("cell", name="MRK 1", exact=True)).to_be_visible()
    open_tab("Rate")
    for index, answer in enumerate(["No", "Yes", "Yes"]):
        page.get_by_role("group").nth(index).get_by_label(answer).check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("rated 1 of 40")).to_be_visible()
    assert drafted_corpus.ratings()[0].almost_accurate == 100
    open_tab("Catalog")
    expect(page.get_by_title("tgt-new LUK: 160 of")).to_be_visible()
    page.get_by_role("textbox", name="SQL").fill("select '<b>' || count(*) from editions")
    page.get_by_role("button", name="Run the query").click()
    expect(page.get_by_role("cell", name="<b>4")).to_be_visible()
    open_tab("Review")


# Each glyph is about 1.2 em wide, twice the width of common system fonts.
WIDE_FONT_SCRIPT = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("* { font-family: monospace !important; letter-spacing: 0.6em !important }");
    document.adoptedStyleSheets = [sheet];
}"""


def test_pages_fit_320_px_viewport_with_wide_font(open_page, drafted_corpus):
    drafted_corpus.build_lexicon()
    page = open_page("Ana", viewport={"width": 320, "height": 700})
    link = page.get_by_role("link", name="Catalog")
    normal_width = link.bounding_box()["width"]
    page.evaluate(WIDE_FONT_SCRIPT)
    assert link.bounding_box()["width"] > 1.5 * normal_width
    page_widths = {}

    def measure_page(name, last_element):
        expect(last_element.first).to_be_visible()
        page_widths[name] = page.evaluate("document.documentElement.scrollWidth")

    locate_verse(page, 5).get_by_role("button", name="zuzuzu").click()
    measure_page("Alternatives", page.locator(".panel > *"))
    replace_verse_text(page, 2, "ka" * 100)
    measure_page("Editor", locate_verse(page, 2).get_by_role("textbox"))
    for name, last_element in {
        "Names": page.get_by_role("button", name="Approve"),
        "Team": page.get_by_role("button", name="Draft"),
        "Next": page.get_by_role("cell", name="MRK 1", exact=True),
        "Rate": page.get_by_role("button", name="Save"),
        "Catalog": page.get_by_title("tgt-new LUK: 160 of"),
    }.items():
        page.get_by_role("link", name=name).click()
        measure_page(name, last_element)
    assert page_widths == dict.fromkeys(page_widths, 320)
