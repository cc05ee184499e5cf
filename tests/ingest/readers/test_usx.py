"""Behaviour specific to USX and USJ. test_usfm.py covers what they share with USFM."""

import json
from pathlib import Path

import pytest
from reading import read_bytes

from verseweave.errors import InputError

USX_TEMPLATE = '<usx><book code="JUD"/><para style="p"><verse number="1"/>{}</para></usx>'


def build_usj(*content):
    header_nodes = [{"type": "book", "code": "JUD"}, {"type": "verse", "number": 1}]
    return json.dumps({"type": "USJ", "content": [*header_nodes, *content]}).encode()


def make_word(text):
    return {"type": "char", "marker": "w", "content": [text]}


def test_end_milestones_indentation_and_namespace_are_ignored():
    verse_markup = (
        '<char style="w">A</char>\n <ms style="k-e"/>, b<optbreak/>c<verse eid="JUD 1:1"/>'
    )
    content = USX_TEMPLATE.format(verse_markup).replace("<usx>", '<usx xmlns="urn:example">')
    assert read_bytes("usx", content.encode()) == [{"JUD 1:1": "A, b c"}]


def test_external_entity_is_not_resolved():
    Path("private.txt").write_text("Private.")
    declaration = f'<!DOCTYPE usx [<!ENTITY e SYSTEM "{Path("private.txt").resolve().as_uri()}">]>'
    with pytest.raises(InputError, match="not valid XML"):
        read_bytes("usx", (declaration + USX_TEMPLATE.format("&e;")).encode())


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([make_word("A"), make_word("b"), ", ", make_word("c")], "A b, c"),
        ([make_word("A"), make_word("b"), " ", make_word("c")], "Ab c"),
        ([make_word("山"), make_word("川")], "山川"),
    ],
)
def test_tagged_words_are_separated_only_if_document_lacks_spaces(content, text):
    assert read_bytes("usj", build_usj(*content)) == [{"JUD 1:1": text}]


@pytest.mark.parametrize(
    ("format", "content", "cause"),
    [
        ("usx", b"<html/>", "not USX"),
        (
            "usx",
            USX_TEMPLATE.format("<char>" * 5000 + "</char>" * 5000).encode(),
            "nested past the limit",
        ),
        ("usj", b"[]", "not USJ"),
        ("usj", b'{"content":\n[', ":2: not valid JSON"),
        ("usj", build_usj(None), "JUD 1:1: content is neither"),
        ("usj", b'{"type":"char","content":[' * 300 + b"]}" * 300, "nested past the limit"),
        ("usj", b"[" * 100_000, "nested past the limit"),
    ],
    ids=range(7),
)
def test_malformed_document_is_rejected(format, content, cause):
    with pytest.raises(InputError, match=cause):
        read_bytes(format, content)
