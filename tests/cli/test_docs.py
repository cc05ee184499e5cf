"""The demo and the docs' examples, run as a newcomer would."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from verseweave import Corpus
from verseweave.catalog.output import OutputPath
from verseweave.cli.app import app
from verseweave.pipelines.demo import write_bibles

DOCS = Path(__file__).parents[2] / "docs"


def find_code_blocks(page, language):
    return re.findall(rf"```({language})\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def parse_commands(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["corpus"]]


@pytest.fixture(scope="module")
def bibles(tmp_path_factory):
    return write_bibles(OutputPath.create_unrecorded(tmp_path_factory.mktemp("bibles")))[0].parent


def run_tutorial(name, bibles):
    """Run the tutorial's code blocks in this process. Return each command's last output."""
    shutil.copytree(bibles, "demo/bibles")
    namespace, outputs = {}, {}
    for language, block in find_code_blocks(DOCS / f"tutorial-{name}.md", "sh|python"):
        if language == "python":
            exec(block, namespace)
            continue
        for words in parse_commands(block):
            result = CliRunner().invoke(app, words, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            assert result.output, words
            outputs[words[0]] = result.output
    return outputs


@pytest.mark.slow
def test_research_tutorial_runs(bibles):
    run_tutorial("research", bibles)
    assert Corpus().runs()


def test_team_tutorial_learns_from_accepted_chapter(bibles):
    outputs = run_tutorial("team", bibles)
    query = "select distinct chapter, origin from verses where edition = 'wyc' and book = 'MRK'"
    origins = Corpus().sql(f"{query} order by chapter")["origin"].to_pylist()
    assert origins == ["post-edited", "machine"]
    assert "Wrote WYC" in outputs["sync"]
    assert "bigynnyng" in Path("for-consultant.html").read_text("utf-8")


def test_sql_recipes_return_rows():
    corpus = Corpus(shutil.copytree(DOCS.parent / "tests/catalog/stored/format-1", "catalog"))
    corpus.align("aaa-one", "tgt-new")
    (_, block), _ = find_code_blocks(DOCS / "sql.md", "sql")  # test_renderings.py runs the second
    assert all(corpus.sql(query) for query in block.split(";\n\n"))


def test_documented_options_exist():
    root_command = typer.main.get_command(app)
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for words in (
            words for _, block in find_code_blocks(page, "sh") for words in parse_commands(block)
        ):
            command = root_command
            while words and words[0] in getattr(command, "commands", {}):
                command = command.commands[words.pop(0)]
            option_names = {name for parameter in command.params for name in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= option_names, (page, words)


def test_all_commands_and_options_are_documented():
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))

    def find_undocumented(command, path):
        options = (
            name for parameter in command.params for name in parameter.opts[:1] if name[:2] == "--"
        )
        yield from (name for name in [path, *options] if name not in text)
        for name, child in getattr(command, "commands", {}).items():
            yield from find_undocumented(child, f"{path} {name}")

    assert list(find_undocumented(typer.main.get_command(app), "corpus")) == []


@pytest.mark.slow
def test_demo_drafts_and_scores_mark(run_command):
    output = run_command("demo").stdout
    assert "$ corpus draft enm-wycliffe --seed LUK" in output
    # The file has Wycliffe's Vulgate numbering, in which MRK 4:40 and 4:41 are one verse.
    assert len(Path("demo/mark.tsv").read_text("utf-8").splitlines()) == 677
    query = "select score from scores where metric = 'bleu-lc'"
    (row,) = json.loads(
        run_command("sql", query, "--json", "--catalog", "demo/catalog.corpus").stdout
    )
    assert row["score"] > 25
