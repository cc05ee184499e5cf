"""Screenshot every screen of the review page, and audit it for overflow and with axe-core.

Each screen is taken at 320 and 1,280 px, light and dark, for each run. The catalog is copied first.
Install axe-core with `npm install axe-core`, and fonts for the targets' scripts.
"""

import argparse
import itertools
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

from verseweave import Corpus
from verseweave.web.server import Server

WIDTHS, COLOUR_SCHEMES, HEIGHT = (320, 1280), ("light", "dark"), 900
AXE_SCRIPT = """async () => (await axe.run({ resultTypes: ["violations"] })).violations.map(
    ({ impact, id, nodes }) => [impact, id, nodes.length, String(nodes[0].target)])"""
FAILING_IMPACTS = ("serious", "critical")


@contextmanager
def serve_catalog_copy(catalog: Path) -> Iterator[str]:
    """Yield the URL of a server on a copy of `catalog`, with a small project to sync."""
    with tempfile.TemporaryDirectory() as directory:
        (project := Path(directory, "TEAM")).mkdir()
        (project / "LUK.usfm").write_text("\\id LUK\n\\c 1\n\\p\n\\v 1\n")
        corpus = Corpus(shutil.copytree(catalog, Path(directory, "catalog")), workers=1)
        server = Server(corpus, port=0, project=project)
        (thread := threading.Thread(target=server.run)).start()
        try:
            yield server.url
        finally:
            server.stop()
            thread.join()


def wait_until_rendered(page: Page) -> None:
    expect(page.get_by_role("main")).to_have_attribute("aria-busy", "false")
    expect(page.get_by_text("Reading…").filter(visible=True)).to_have_count(0)


def accept_as_colleague(page: Page, ref: str) -> None:
    with page.context.browser.new_context() as context:
        (other_page := context.new_page()).goto(page.url)
        other_page.get_by_label("Your name").fill("Ben")
        verse = other_page.get_by_role("article", name=ref, exact=True)
        verse.get_by_role("button", name="Accept").click()
        expect(verse).to_have_attribute("data-state", "accepted")


def visit_review_states(page: Page) -> Iterator[str]:
    """Yield the name of each state of the Review page while it is shown."""
    yield "review"
    verse = page.get_by_role("article").filter(has=page.locator(".doubtful, .carried")).first
    verse = page.get_by_role("article", name=verse.get_attribute("aria-label"), exact=True)
    verse.locator(".doubtful, .carried").first.click()
    expect(verse.get_by_role("button", name="Close")).to_be_visible()
    yield "alternatives"
    verse.get_by_role("button", name="Close").click()
    verse.get_by_role("button", name="Edit").click()
    page.keyboard.press("Backspace")
    yield "editing"
    accept_as_colleague(page, verse.get_attribute("aria-label"))
    page.keyboard.press("Control+Enter")
    expect(verse.get_by_role("button", name="Replace with mine")).to_be_visible()
    yield "conflict"
    verse.get_by_role("button", name="Replace with mine").click()
    expect(verse).to_have_attribute("data-state", "accepted")
    verse.get_by_role("button", name="History").click()
    expect(verse.get_by_role("button", name="Close")).to_be_visible()
    yield "history"


def visit_screens(page: Page, url: str, run: str) -> Iterator[str]:
    """Yield the name of each screen of `run` while it is shown."""
    page.goto(f"{url}#run={run}")
    page.get_by_label("Your name").fill("Ana")
    wait_until_rendered(page)
    yield from visit_review_states(page)
    for name in ("Names", "Team", "Next", "Rate", "Catalog"):
        link = page.get_by_role("navigation", name="Pages").get_by_role("link", name=name)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        wait_until_rendered(page)
        if name == "Team":
            page.get_by_role("button", name="Check", exact=True).click()
            page.locator("#job").get_by_text("Details").click(timeout=120_000)
        yield name.lower()
        if name == "Team":
            page.get_by_role("button", name="Dismiss").click()
        if name == "Rate":
            page.get_by_role("button", name="Summary").click()
            expect(page.get_by_role("button", name="Skip")).to_be_hidden()
            yield "ratings"


def audit_screen(page: Page, name: str, axe_source: str, output_directory: Path) -> Iterator[bool]:
    """Screenshot each variant of the screen, print its faults, and yield whether it passes."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(axe_source)
    for width, scheme in itertools.product(WIDTHS, COLOUR_SCHEMES):
        page.set_viewport_size({"width": width, "height": HEIGHT})
        page.emulate_media(color_scheme=scheme)
        page.evaluate("document.activeElement.closest('article')?.scrollIntoView({block: 'end'})")
        page.screenshot(path=output_directory / f"{name}-{width}-{scheme}.png")
        overflow = page.evaluate("document.documentElement.scrollWidth") - width
        violations = page.evaluate(AXE_SCRIPT)
        if overflow > 0 or violations:
            print(f"{name}-{width}-{scheme}: {overflow} px of overflow", *violations, flush=True)
        yield overflow <= 0 and not any(impact in FAILING_IMPACTS for impact, *_ in violations)


def audit_run(browser: Browser, url: str, run: str, options: argparse.Namespace) -> Iterator[bool]:
    axe_source = options.axe.read_text("utf-8")
    with browser.new_context() as context:
        page = context.new_page()
        for screen in visit_screens(page, url, run):
            yield from audit_screen(page, f"{run}-{screen}", axe_source, options.out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("runs", nargs="+", help="runs of `corpus draft`")
    parser.add_argument("--axe", type=Path, required=True, help="the path of axe.min.js")
    parser.add_argument("--out", type=Path, default=Path("screens"), help="for the screenshots")
    parser.add_argument("--chromium", default=shutil.which("chromium"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    expect.set_options(timeout=120_000)
    with serve_catalog_copy(options.catalog) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=options.chromium)
        results = [
            is_passed for run in options.runs for is_passed in audit_run(browser, url, run, options)
        ]
    print(f"{sum(results)} of {len(results)} have no overflow and no serious violation.")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
