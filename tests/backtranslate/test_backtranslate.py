"""`corpus backtranslate` shows what the team wrote, and never the published text."""

import json
from pathlib import Path

import pytest
from invented import generate_edition, generate_vocabulary, write_tsv
from lxml import html
from typer.testing import CliRunner

from verseweave.cli.app import app
from verseweave.errors import InputError

TEAM, PUBLISHED = generate_edition("tgt"), generate_edition("aaa")
NOISE = {ref: f"‘QQ {text.upper()}!’" for ref, text in generate_edition("zzz").items()}


def select_verses(verses, prefix):
    return {ref: text for ref, text in verses.items() if ref.startswith(prefix)}


def backtranslate(corpus, passages="MRK", **options):
    return corpus.backtranslate("tgt-new", "aaa-close", passages=passages, **options)


def replace_verses(corpus, edition, verses):
    (result,) = corpus.ingest(write_tsv(f"{edition}.tsv", verses), replace=True)
    assert result.status == "changed"


def test_a_word_for_word_translation_is_recovered(corpus):
    literals = {verse.ref: verse.literal.lower() for verse in backtranslate(corpus)}
    assert literals == {ref: text.lower() for ref, text in select_verses(PUBLISHED, "MRK").items()}


def test_the_teams_errors_are_rendered(corpus):
    team_words, published_words = generate_vocabulary("tgt"), generate_vocabulary("aaa")
    text = f"{team_words[3]} Kedor, 12 {team_words[7]} TODO xyxyx."
    replace_verses(corpus, "tgt-new", TEAM | {"MRK 1:1": text})
    (verse,) = backtranslate(corpus, "MRK 1:1")
    assert verse.literal == f"{published_words[3]} Kedor, 12 {published_words[7]} [TODO] [xyxyx]."


def test_a_misspelling_is_shown_beside_the_usual_form(corpus):
    word, translation = next(
        pair
        for pair in zip(generate_vocabulary("tgt"), generate_vocabulary("aaa"), strict=True)
        if len(pair[0]) > 3
    )
    variant = f"{word[:2]}ŋ{word[2:]}"
    replace_verses(corpus, "tgt-new", TEAM | {"MRK 1:1": f"{variant}."})
    (verse,) = backtranslate(corpus, "MRK 1:1")
    assert verse.literal == f"[{variant} ≈ {word}: {translation}]."


def test_output_does_not_depend_on_the_published_text_of_the_passages(corpus):
    def collect_outputs():
        records = [backtranslate(corpus, out=name) for name in ("a.html", "a.tsv")]
        return records, Path("a.html").read_bytes(), Path("a.tsv").read_bytes()

    expected = collect_outputs()
    replace_verses(corpus, "aaa-close", PUBLISHED | select_verses(NOISE, "MRK"))
    assert collect_outputs() == expected
    replace_verses(corpus, "aaa-close", select_verses(PUBLISHED, "LUK"))
    assert collect_outputs() == expected


def test_a_published_bridge_into_the_passages_is_not_learned_from(corpus):
    published = {ref: text for ref, text in PUBLISHED.items() if ref not in ("MRK 1:1", "MRK 1:2")}
    results = []
    for verses in (PUBLISHED, NOISE):
        bridge = {"MRK 1:1-2": f"{verses['MRK 1:1']} {verses['MRK 1:2']}"}
        replace_verses(corpus, "aaa-close", bridge | published)
        results.append(backtranslate(corpus, "MRK 1:2"))
    assert results[0] == results[1]


@pytest.mark.parametrize(("team_prefix", "noise_prefix"), [("", "LUK 3:"), ("LUK 3:", "LUK 3:20")])
def test_a_whole_edition_is_rendered_in_folds(corpus, team_prefix, noise_prefix):
    team_verses = select_verses(TEAM, team_prefix)
    if team_prefix:
        replace_verses(corpus, "tgt-new", team_verses)
    expected = {verse.ref: verse for verse in backtranslate(corpus, "all")}
    assert list(expected) == list(team_verses)
    assert all(any(gloss.probability for gloss in verse.glosses) for verse in expected.values())
    replace_verses(corpus, "aaa-close", PUBLISHED | select_verses(NOISE, noise_prefix))
    verses = {verse.ref: verse for verse in backtranslate(corpus, "all")}
    assert select_verses(verses, noise_prefix) == select_verses(expected, noise_prefix)


def test_the_page_escapes_text_and_follows_its_direction(corpus):
    hebrew = {ord("a") + index: 0x5D0 + index for index in range(26)}
    verses = {ref: text.lower().translate(hebrew) for ref, text in TEAM.items()}
    markup = "=<script>x</script> <img src=x>\x01"
    replace_verses(corpus, "tgt-new", verses | {"MRK 1:1": markup, "MRK 1:2": "…"})
    backtranslate(corpus, out="a.html")
    page = html.parse("a.html")
    assert not page.xpath("//script | //img | //link | //*[@src or @href]")
    assert "script" in page.xpath("string(//section[1]/ol)")
    assert set(page.xpath("//ol/@dir")) == {"rtl"}
    assert set(page.xpath("//p[@class='literal']/@dir")) == {"ltr"}
    backtranslate(corpus, out="a.tsv")
    assert Path("a.tsv").read_text("utf-8").split("\n")[1].startswith("MRK 1:1\thuman\t'=<script>")


def test_an_unedited_draft_is_labelled(corpus):
    replace_verses(corpus, "tgt-new", select_verses(TEAM, "LUK"))
    drafts = write_tsv("drafts.tsv", select_verses(TEAM, "MRK"))
    corpus.import_hypotheses(drafts, target="tgt-new", seed="LUK", run="r")
    corpus.write("r", "out/tgt-new.tsv")
    corpus.ingest("out/tgt-new.tsv")
    verses = backtranslate(corpus, "MRK 1:1,LUK 1:1", out="a.html")
    assert [verse.origin for verse in verses] == ["machine", "human"]
    assert Path("a.html").read_text("utf-8").count("unedited machine draft") == 1


def test_the_command_prints_json_and_stores_nothing(corpus):
    arguments = ["backtranslate", "tgt-new", "--into", "aaa-close", "--passages", "MRK 1:1"]
    (row,) = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert (row["ref"], row["text"]) == ("MRK 1:1", TEAM["MRK 1:1"])
    assert row["glosses"][0]["kind"] == "word"
    assert row["literal"] in CliRunner().invoke(app, arguments).stdout
    assert len(corpus.log()) == 1


@pytest.mark.parametrize(
    ("into", "options", "message"),
    [
        ("tgt-new", {}, "into itself"),
        ("aaa-clsoe", {}, "aaa-close"),
        ("aaa-close", {"passages": "ROM"}, "no verse in 'ROM'"),
        ("aaa-close", {"out": "a.pdf"}, r"\.html or \.tsv"),
    ],
)
def test_an_invalid_request_is_refused(corpus, into, options, message):
    with pytest.raises(InputError, match=message):
        corpus.backtranslate("tgt-new", into, **options)


def test_editions_with_no_common_verse_are_refused(corpus):
    corpus.ingest(write_tsv("ddd-other.tsv", {"ROM 1:1": "Ka mo."}))
    with pytest.raises(InputError, match="no verse in common"):
        corpus.backtranslate("tgt-new", "ddd-other")
