import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest
from invented import write_tsv

from verseweave import cli


@pytest.mark.slow
def test_main_workflow_runs_end_to_end(corpus, run_command):
    def run_json(*arguments):
        return json.loads(run_command(*arguments, "--json").stdout)

    assert run_json("rank", "tgt-new", "--seed", "LUK")[0]["source"] == "aaa-close"
    assert run_json("align", "aaa-close", "tgt-new")[0]["verses"] == 200
    query = "select distinct target_word from alignments where source_word = 'kedor'"
    assert run_json("sql", query) == [{"target_word": "kedor"}]
    assert (
        run_json("export", "--target", "tgt-new", "--seed", "LUK", "--test", "MRK")[0]["test"]
        == 120
    )
    run_command(
        "draft", "tgt-new", "--seed", "LUK", "--passages", "MRK", "--run", "a", "--out", "a.tsv"
    )
    assert Path("a.tsv").read_text().startswith("MRK 1:1\t")
    assert run_json("score", "a")[0]["score"] > 80
    assert run_json("runs")[0]["settings"]["seed"] == "LUK"
    assert run_json("runs", "--at", "1") == []
    assert (
        len(run_json("show", "MRK", "1:1"))
        == len(run_json("editions"))
        == len(run_json("languages"))
        == 4
    )
    assert [row["version"] for row in run_json("log")] == [5, 4, 3, 2, 1]


def test_errors_exit_with_message(corpus, run_command):
    assert "tgt-new" in run_command("rank", "tgt-nwe", status=1).stderr
    assert "The relations are" in run_command("sql", "from versez", status=1).stderr
    assert "gone.tsv" in run_command("ingest", "gone.tsv", status=1).stderr


def test_control_characters_are_escaped(empty_corpus, run_command):
    empty_corpus.ingest(write_tsv("eng-a.tsv", {"MRK 1:1": "a\x1b[2J [bold]b"}))
    assert "a\\x1b[2J [bold]b" in run_command("show", "MRK 1:1").stdout


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "verseweave", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " typer\n" in imports
    assert not [name for name in ("duckdb", "pyarrow", "numpy", "sqlmodel") if name in imports]


def test_every_option_has_an_explicit_name():
    calls = [
        node
        for path in Path(cli.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "typer.Option"
    ]
    assert calls
    assert [ast.unparse(call) for call in calls if not call.args] == []
