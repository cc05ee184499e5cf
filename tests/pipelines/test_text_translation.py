"""Translating free text with the drafter of a run."""

from pathlib import Path

import pytest
from invented import generate_edition, generate_vocabulary, write_tsv
from typer.testing import CliRunner

from verseweave.cli.app import app
from verseweave.errors import InputError


def build_sentence(language, word_indices=(3, 17, 8, 25, 40)):
    vocabulary = generate_vocabulary(language)
    return " ".join(vocabulary[index] for index in word_indices).capitalize()


def test_command_translates_each_line_and_keeps_literals(drafted_corpus):
    sentence, expected = build_sentence("aaa"), build_sentence("tgt")
    lines = [f"{sentence}.", "", sentence, "* * *", f"{sentence} 250 mg www.example.org %(name)s."]
    Path("lines.txt").write_text("\r\n".join(lines), encoding="utf-8")
    history = drafted_corpus.log()
    arguments = ["translate", "first", "--source", "aaa-close", "--text", "lines.txt"]
    result = CliRunner().invoke(app, [*arguments, "--catalog", str(drafted_corpus.root)])
    *translations, with_literals = result.stdout.splitlines()
    assert translations == [f"{expected}.", "", expected, "* * *"]
    for literal in ("250 mg", "www.example.org", "%(name)s"):
        assert with_literals.count(literal) == 1
    assert drafted_corpus.log() == history


def test_name_approved_after_the_run_applies_outside_its_passages(drafted_corpus):
    for name in ("aaa-close", "bbb-fair", "ccc-loose"):
        verses = generate_edition(name[:3], {"JHN": 1})
        for ref in list(verses)[:6]:
            verses[ref] = verses[ref].replace(" ", " Vashti ", 1)
        drafted_corpus.ingest(write_tsv(f"{name}.tsv", verses))
    drafted_corpus.build_lexicon()
    drafted_corpus.approve_name("Vashti", "tgt-new", "Wasiti")
    line = build_sentence("aaa").replace(" ", " Vashti ", 1)
    [translation] = drafted_corpus.translate_text("first", [line], "aaa-close")
    assert translation == build_sentence("tgt").replace(" ", " Wasiti ", 1)


def test_source_that_the_drafter_lacks_is_learnt(drafted_corpus):
    translations = drafted_corpus.translate_text("first", [build_sentence("bbb")], "bbb-fair")
    assert translations == [build_sentence("tgt")]


def test_unusable_arguments_are_refused(drafted_corpus):
    Path("leaflet.csv").write_text("id,eng,por\ns1,Boil the water.,Ferva a água.\n", "utf-8")
    drafted_corpus.ingest("leaflet.csv", collection="leaflet")
    for source, options, message in [
        ("tgt-new", {}, "into itself"),
        ("aaa-clos", {}, "Unknown edition"),
        ("eng-leaflet", {}, "no source in the language of eng-leaflet.*aaa-close"),
        ("aaa-close", {"target": "bbb-fair"}, "only into tgt-new"),
    ]:
        with pytest.raises(InputError, match=message):
            drafted_corpus.translate_text("first", ["Ka."], source, **options)
    with pytest.raises(InputError, match="corpus redraft first --passages"):
        drafted_corpus.translate("first", passages="MRK")
