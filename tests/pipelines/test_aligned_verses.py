"""`corpus show --alignment`, as records, in the terminal and as HTML."""

from pathlib import Path

import pytest
from invented import generate_edition, write_tsv
from lxml import html
from typer.testing import CliRunner

from verseweave.cli.app import app
from verseweave.errors import InputError


def test_links_are_shown_from_either_side(corpus):
    with pytest.raises(InputError, match="corpus align aaa-close tgt-new"):
        corpus.show_alignment("MRK 1:1", "aaa-close", "tgt-new")
    corpus.align("aaa-close", "tgt-new", seed="LUK")
    (forward,) = corpus.show_alignment("LUK 1:1", "aaa-close")
    (backward,) = corpus.show_alignment("LUK 1:1", "tgt-new")
    assert forward.source_tokens == [*generate_edition("aaa")["LUK 1:1"][:-1].split(), "."]
    assert forward.links == [(index, index) for index in range(len(forward.source_tokens))]
    assert (backward.target_tokens, backward.links) == (forward.source_tokens, forward.links)
    with pytest.raises(InputError, match="wider --seed"):
        corpus.show_alignment("MRK 1:1", "aaa-close")


def test_terminal_and_page_draw_every_link_and_escape_text(corpus):
    verses = generate_edition("ddd")
    verses["LUK 1:1"] += " <b>"
    corpus.ingest(write_tsv("ddd-new.tsv", verses))
    corpus.align("aaa-close", "ddd-new")
    (verse,) = corpus.show_alignment("LUK 1:1", "aaa-close", out="verse.html")
    page = html.fromstring(Path("verse.html").read_bytes())
    assert page.xpath("//li//text()") == [*verse.source_tokens, *verse.target_tokens]
    assert len(page.xpath("//line")) == len(verse.links) > 4
    result = CliRunner().invoke(app, ["show", "LUK", "1:1", "--alignment", "aaa-close"])
    source_line, _, target_line = result.stdout.splitlines()[2:5]
    assert source_line.index(verse.source_tokens[1]) == target_line.index(
        f"{verse.target_tokens[1]}(2)"
    )
    assert "Unlinked in ddd-new:" in result.stdout
