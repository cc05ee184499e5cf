"""Background jobs, progress, the stored position and the Team page, in Chromium."""

import re
import threading
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv
from playwright.sync_api import expect
from verse_page import locate_verse, replace_verse_text

from verseweave import Corpus
from verseweave.errors import InputError


def read_drafts(corpus):
    rows = corpus.sql("select ref, text from hypotheses where run = 'first'").to_pylist()
    return {row["ref"]: row["text"] for row in rows}


@pytest.fixture
def redraft_gate(monkeypatch):
    """Block the real redraft until the event is set."""
    gate, redraft = threading.Event(), Corpus.redraft

    def redraft_after_gate(*arguments, **options):
        assert gate.wait(60)
        return redraft(*arguments, **options)

    monkeypatch.setattr(Corpus, "redraft", redraft_after_gate)
    yield gate
    gate.set()


def test_redraft_survives_reload_keeps_focus_and_marks_changes(
    open_page, drafted_corpus, redraft_gate
):
    drafted_corpus.accept("tgt-new", "MRK 1:5", "Kalomi.")
    drafted_corpus.build_lexicon()
    drafted_corpus.set_name("Tobar", "tgt-new", "Tobarsa")
    page, old_drafts = open_page("Ana"), read_drafts(drafted_corpus)
    page.get_by_role("button", name="Redraft the rest").click()
    expect(page.locator("#job")).to_contain_text("Redrafting")
    page.reload()
    expect(page.locator("#job")).to_contain_text(re.compile(r"Redrafting, \d+ s \(Ana\)"))
    drafted_corpus.accept("tgt-new", "MRK 1:6", "Accepted meanwhile.")
    replace_verse_text(page, 2, "Before ")
    redraft_gate.set()
    expect(page.get_by_role("status")).to_have_text("Redrafting is done.")
    changed_verse, new_drafts = page.locator("article:has(.redrafted)"), read_drafts(drafted_corpus)
    assert [ref for ref, text in new_drafts.items() if text != old_drafts[ref]] == ["MRK 1:8"]
    expect(page.locator("#job")).to_contain_text("It changed 1 verse.")
    expect(changed_verse.locator(".text")).to_contain_text("Tobarsa")
    page.keyboard.type("after.")
    expect(locate_verse(page, 2).get_by_role("textbox")).to_have_value("Before after.")
    expect(locate_verse(page, 6)).to_contain_text("Accepted meanwhile.")
    page.reload()
    expect(changed_verse).to_have_accessible_name("MRK 1:8")
    expect(changed_verse.locator(".redrafted")).to_contain_text(old_drafts["MRK 1:8"])
    assert "MRK 1:5" not in new_drafts


def test_page_reopens_at_last_verse_and_shows_progress(open_page, drafted_corpus):
    page = open_page("Ana")
    root_url = page.url.partition("#")[0]
    page.get_by_role("link", name="Review").focus()
    page.keyboard.press("ArrowDown")
    expect(locate_verse(page, 1)).to_be_focused()
    locate_verse(page, 1).get_by_role("button", name="Accept").click()
    expect(page.get_by_text("1 of 20 verses done")).to_be_visible()
    replace_verse_text(page, 3, "Ka")
    page.get_by_role("button", name="Continue with MRK 2").click()
    expect(page.get_by_text("Unsaved text in:")).to_contain_text("MRK 1")
    page.get_by_role("article", name="MRK 2:7").focus()
    page.goto(root_url)
    expect(page.get_by_role("article", name="MRK 2:7")).to_be_focused()
    page.get_by_role("link", name="Team").click()
    expect(page.get_by_role("link", name="MRK 1 ")).to_contain_text("1 of 201 unsaved")
    expect(page.get_by_text("The draft of MRK is probably")).to_contain_text("usable: revising")


def test_findings_are_shown_until_their_verse_changes(open_page, drafted_corpus):
    drafted_corpus.accept("tgt-new", "MRK 1:1", "Ka TODO lomi.")
    page = open_page("Ana")
    page.get_by_role("link", name="Team").click()
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.get_by_role("link", name="MRK 1 ")).to_contain_text("finding")
    page.get_by_role("link", name="MRK 1 ").click()
    findings = locate_verse(page, 1).locator(".finding")
    expect(findings.filter(has_text="“TODO” looks like a note")).to_be_visible()
    replace_verse_text(page, 1, "Ka lomi.")
    page.keyboard.press("Control+Enter")
    expect(findings).to_have_count(0)


def test_catalog_without_run_can_draft_and_sync(browser, start_server, drafted_corpus):
    luke = "".join(
        (f"\\c {ref[4:-2]}\n\\p\n" if ref.endswith(":1") else "")
        + f"\\v {ref.split(':')[1]} {text}\n"
        for ref, text in generate_edition("tgt").items()
        if ref.startswith(("LUK 1:", "LUK 2:"))
    )
    (project := Path("tgt-team")).mkdir()
    (project / "LUK.usfm").write_text(f"\\id LUK\n{luke}", "utf-8")
    drafted_corpus.remove(runs="first")
    drafted_corpus.remove("tgt-new")
    verses = generate_edition("ddd", {"LUK": 2})
    drafted_corpus.ingest(write_tsv("ddd-new.tsv", verses))
    with browser.new_context() as context:
        (page := context.new_page()).goto(start_server(project=project))
        page.get_by_label("Your name").fill("Ana")
        draft_form = page.get_by_role("form", name="Start a draft")
        draft_form.get_by_label("Passages").fill("MRK 1:1-2")
        draft_form.get_by_label("Quicker").check()
        draft_form.get_by_role("button", name="Draft").click()
        expect(page.get_by_role("article")).to_have_count(2)
        assert [run.target for run in drafted_corpus.runs()] == ["ddd-new"]
        page.get_by_role("link", name="Team").click()
        sync_form = page.get_by_role("form", name="Sync with tgt-team")
        sync_form.get_by_label("Passages").fill("MRK 1:1-3")
        sync_form.get_by_role("button", name="Sync").click()
        expect(page.locator("#job")).to_contain_text("The project got 3 new drafts")
        page.get_by_role("link", name="Open the draft").click()
        expect(page.get_by_role("article")).to_have_count(3)
    assert any("\\id MRK" in path.read_text("utf-8") for path in project.glob("*MRK*"))


def test_errors_are_readable_and_status_clears(open_page, monkeypatch):
    def fail_redraft(*_, **__):
        raise InputError("A source changed.")

    monkeypatch.setattr(Corpus, "redraft", fail_redraft)
    page = open_page("???", viewport={"width": 320, "height": 500})
    page.clock.install()
    page.get_by_role("button", name="Redraft the rest").click()
    status = page.get_by_role("status")
    expect(status).to_contain_text("Your name needs a letter or a digit")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    main_box = page.get_by_role("main").bounding_box()
    assert main_box["y"] + main_box["height"] <= status.bounding_box()["y"] + 1
    page.clock.fast_forward(15_000)
    expect(status).to_be_empty(timeout=2000)
    page.get_by_label("Your name").fill("Ana")
    page.get_by_role("button", name="Redraft the rest").click()
    expect(page.locator("#job")).to_contain_text("Redrafting failed. A source changed.")
    page.reload()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#job")).to_be_empty()
