"""Alternatives and the propagation of a correction, in Chromium."""

import re

from playwright.sync_api import expect
from verse_page import click_button, expect_state, locate_field, locate_verse, replace_verse_text


def read_texts(corpus, query):
    return dict(zip(*corpus.sql(query).to_pydict().values(), strict=True))


def test_propagation_changes_only_the_selected_drafts_and_is_undone(open_page, drafted_corpus):
    corpus = drafted_corpus
    drafts = read_texts(corpus, "select ref, text from hypotheses where ref like 'MRK 1:%'")
    words_by_number = {int(ref[6:]): text.split()[1:-1] for ref, text in drafts.items()}
    word, numbers = max(
        (
            (word, [number for number, words in words_by_number.items() if word in words])
            for words in words_by_number.values()
            for word in words
        ),
        key=lambda pair: len(pair[1]),
    )
    corrected, unsaved, deselected, accepted, replaced = numbers[:5]
    page = open_page("Ana")
    replace_verse_text(page, unsaved, "Typed.")
    replace_verse_text(page, corrected, drafts[f"MRK 1:{corrected}"].replace(word, "zuzu"))
    click_button(page, corrected, "Accept")
    click_button(page, corrected, "Preview")
    verse = locate_verse(page, corrected)
    expect(verse.get_by_label(re.compile(rf"MRK 1:{unsaved}\D"))).to_be_disabled()
    verse.get_by_label(re.compile(rf"MRK 1:{deselected}\D")).uncheck()
    corpus.accept("tgt-new", f"MRK 1:{accepted}", f"Checked {word}.")
    verse.get_by_role("button", name="Replace in").click()
    expect(verse).to_contain_text("1 verse had changed meanwhile")
    expect_state(page, replaced, "edited")
    expect(locate_verse(page, replaced)).to_contain_text("zuzu")
    expect(locate_field(page, unsaved)).to_have_value("Typed.")
    query = "select ref, text from verses where origin = 'edited'"
    edited_texts = read_texts(corpus, query)
    assert edited_texts[f"MRK 1:{replaced}"] == drafts[f"MRK 1:{replaced}"].replace(word, "zuzu")
    assert edited_texts.keys().isdisjoint(f"MRK 1:{number}" for number in numbers[:4])

    page.reload()
    page.get_by_text("Words replaced in several drafts").click()
    expect(page.locator(".propagations")).to_contain_text("replaced by Ana")
    page.get_by_role("button", name="Undo the replacement").click()
    expect_state(page, replaced, "draft")
    expect(locate_verse(page, accepted)).to_contain_text(f"Checked {word}.")
    assert read_texts(corpus, query) == {}
