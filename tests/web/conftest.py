import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from verseweave.web.server import Server

CHROMIUM_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=60_000)


@pytest.fixture
def start_server(drafted_corpus):
    servers = []

    def start_server(**options):
        server = Server(drafted_corpus, port=0, **options)
        servers.append((server, threading.Thread(target=server.run)))
        servers[-1][1].start()
        return server.url

    yield start_server
    for server, thread in servers:
        server.stop()
        thread.join()


@pytest.fixture(scope="session")
def browser():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Install Chromium, or name it in $CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def open_page(browser, start_server):
    """Open the page as a person with a browser of their own."""
    url, pages, errors = start_server(token="t" * 16), [], []

    def open_page(name, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", errors.append)
        page.on(
            "request",
            lambda request: request.url.startswith(url.split("#")[0]) or errors.append(request.url),
        )
        page.goto(url)
        page.get_by_label("Your name").fill(name)
        expect(page.locator("article")).to_have_count(20)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert not errors
