"""A seeded random walk of two browsers over three verses.

Every input is a unique word. After each step, every unsaved text is in its field, and every other
verse equals the catalog's. At the end, every word is in a field or in a verse's History.
"""

import random
import threading
from collections import Counter
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from verse_page import click_button, expect_state, locate_field, locate_verse

from verseweave.web.server import Server

VERSE_NUMBERS = (1, 2, 3)
STATES = {"machine": "draft", "post-edited": "accepted"}
# Each verse's text and origin in the edition, its draft, and the author of its text.
CATALOG_QUERY = """
    with target as (from verses where edition = 'tgt-new' and book = 'MRK'),
    drafts as (from hypotheses where run = 'first' and source = 'combined')
    select key % 1000, coalesce(origin, 'machine'),
        if(origin != 'machine', target.text, coalesce(drafts.text, target.text)),
        (select arg_max(author, version) from verse_history history
         where history.edition = 'tgt-new' and history.key = target.key
            and history.text = target.text and history.origin = target.origin)
    from target full join drafts using (key) where key < 41001004
"""


class Walk:
    def __init__(self, browser, corpus, seed):
        self.corpus, self.rng, self.port = corpus, random.Random(seed), 0
        self.start_server()
        self.pages, self.errors, self.outcomes = {}, [], Counter()
        # These are keyed by author and verse number.
        self.unsaved_texts, self.discarded_texts, self.typed_words = {}, {}, {}
        for author in ("Ana", "Ben"):
            page = self.pages[author] = browser.new_page()
            page.on("pageerror", self.errors.append)
            page.route("**/api/complete", lambda route: route.fulfill(json={"completions": []}))
            page.goto(self.server.url)
            page.get_by_label("Your name").fill(author)
        self.check_pages()

    def start_server(self):
        self.server = Server(self.corpus, port=self.port)
        self.port = urlsplit(self.server.url).port
        self.thread = threading.Thread(target=self.server.run)
        self.thread.start()

    def stop_server(self):
        self.server.stop()
        self.thread.join()

    def close(self):
        for page in self.pages.values():
            page.context.close()
        self.stop_server()

    def run_step(self, action_name):
        author, number = self.rng.choice(list(self.pages)), self.rng.choice(VERSE_NUMBERS)
        if action_name in ("accept", "discard", "restart") and self.unsaved_texts:
            author, number = self.rng.choice(list(self.unsaved_texts))
        if action_name == "undo":
            accepted_verses = [
                (author, number) for number, verse in self.verses.items() if verse[0] != "machine"
            ]
            author, number = self.rng.choice(
                [*self.discarded_texts, *accepted_verses] or [(author, number)]
            )
        outcome = getattr(self, f"run_{action_name}")(self.pages[author], author, number)
        self.outcomes[outcome or action_name] += 1
        self.check_pages()

    def run_type(self, page, author, number):
        word = f"w{sum(map(len, self.typed_words.values()))}x"
        text = self.unsaved_texts.get((author, number), self.verses[number][1])
        locate_verse(page, number).press("Enter")
        page.keyboard.insert_text(f" {word}")
        self.unsaved_texts[author, number] = f"{text} {word}"
        self.typed_words.setdefault((author, number), []).append(word)
        self.discarded_texts.pop((author, number), None)

    def run_accept(self, page, author, number):
        text = self.unsaved_texts.get((author, number))
        if not text and self.verses[number][0] != "machine":
            return "skipped"
        is_conflict_shown = locate_verse(page, number).get_by_role("alert").is_visible()
        previous_verse = self.verses[number]
        with page.expect_response("**/api/accept") as response:
            click_button(page, number, "Accept")
        if response.value.status == 409:
            assert is_conflict_shown
            assert self.read_verses()[number] == previous_verse
            return "conflict"
        assert self.read_verses()[number] == ("post-edited", text or previous_verse[1], author)
        self.unsaved_texts.pop((author, number), None)
        self.forget_discarded_texts(number)
        return "overwrite" if is_conflict_shown else None

    def run_discard(self, page, author, number):
        if (author, number) not in self.unsaved_texts:
            return "skipped"
        keep_button = locate_verse(page, number).get_by_role("button", name="Keep th")
        if keep_button.is_visible():
            keep_button.click()
        else:
            click_button(page, number, "Discard")
        self.discarded_texts[author, number] = self.unsaved_texts.pop((author, number))
        return None

    def run_undo(self, page, author, number):
        if (author, number) in self.discarded_texts:
            click_button(page, number, "Restore my text")
            self.unsaved_texts[author, number] = self.discarded_texts.pop((author, number))
            return "undo discard"
        if (author, number) in self.unsaved_texts or self.verses[number][0] == "machine":
            return "skipped"
        with page.expect_response("**/api/verse/undo") as response:
            click_button(page, number, "Undo")
        assert response.value.ok, response.value.text()
        assert self.read_verses()[number] != self.verses[number]
        self.forget_discarded_texts(number)
        return "undo accept"

    def run_reload(self, page, author, number):
        page.reload()

    def run_redraft(self, page, author, number):
        """Type while the job runs."""
        with page.expect_response("**/api/redraft") as response:
            page.get_by_role("button", name="Redraft the rest").click()
        assert response.value.ok, response.value.text()
        self.run_type(page, author, number)
        while (job := page.request.get(f"{self.server.url}api/job").json())["state"] == "running":
            page.wait_for_timeout(100)
        assert job["state"] == "done", job
        expect(locate_field(page, number)).to_be_focused()

    def run_restart(self, page, author, number):
        """Type and try to accept while the server is down."""
        self.stop_server()
        self.run_type(page, author, number)
        click_button(page, number, "Accept")
        expect(locate_verse(page, number)).to_contain_text("no connection")
        self.start_server()

    def forget_discarded_texts(self, number):
        """Once a verse has changed, its discarded texts are in History alone."""
        for author in self.pages:
            self.discarded_texts.pop((author, number), None)

    def read_verses(self):
        rows = zip(*self.corpus.sql(CATALOG_QUERY).to_pydict().values(), strict=True)
        return {row[0]: row[1:] for row in sorted(rows)}

    def check_pages(self):
        self.verses = self.read_verses()
        assert tuple(self.verses) == VERSE_NUMBERS
        for author, page in self.pages.items():
            # A page that regains the focus polls at once, which saves waiting for its timer.
            page.evaluate("dispatchEvent(new Event('focus'))")
            page.wait_for_function(
                "version => document.querySelector('article')?.dataset.version >= version",
                arg=self.corpus.log()[0].version,
            )
            for number, (origin, text, verse_author) in self.verses.items():
                if unsaved_text := self.unsaved_texts.get((author, number)):
                    expect_state(page, number, "unsaved")
                    expect(locate_field(page, number)).to_have_value(unsaved_text)
                    continue
                expect_state(page, number, STATES[origin])
                expect(locate_verse(page, number).locator(".text")).to_have_text(text)
                if verse_author:
                    expect(locate_verse(page, number).locator(".head")).to_contain_text(
                        verse_author
                    )
        assert not self.errors

    def check_typed_words(self):
        for (author, number), words in self.typed_words.items():
            page = self.pages[author]
            click_button(page, number, "History")
            history = locate_verse(page, number).get_by_role("list", name="History").inner_text()
            reachable_words = f"{history} {self.unsaved_texts.get((author, number))}".split()
            assert set(words) <= set(reachable_words)


def run_walk(browser, corpus, seed, action_counts):
    walk = Walk(browser, corpus, seed)
    try:
        action_names = list(Counter(action_counts).elements())
        walk.rng.shuffle(action_names)
        for action_name in action_names:
            walk.run_step(action_name)
        walk.check_typed_words()
    finally:
        walk.close()
    print(f"seed {seed}: {dict(walk.outcomes)}")
    assert walk.outcomes["accept"]
    assert walk.outcomes["undo accept"] + walk.outcomes["undo discard"]


def test_short_walk_loses_no_text(browser, drafted_corpus):
    counts = {"type": 4, "accept": 3, "undo": 2, "discard": 1, "reload": 1, "redraft": 1}
    run_walk(browser, drafted_corpus, 0, counts | {"restart": 1})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 4))
def test_long_walk_loses_no_text(browser, drafted_corpus, seed):
    counts = {"type": 14, "accept": 12, "undo": 9, "discard": 4, "reload": 3, "redraft": 2}
    run_walk(browser, drafted_corpus, seed, counts | {"restart": 2})
