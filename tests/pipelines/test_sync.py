"""`corpus sync` with the real drafter, and the recognition of a project."""

import json
import re
import shutil
from pathlib import Path

import pytest
from invented import generate_edition
from typer.testing import CliRunner

from verseweave import Corpus
from verseweave.cli.app import app
from verseweave.errors import InputError

REFERENCE = generate_edition("tgt")
SETTINGS = """<ScriptureText><Name>USP</Name><Guid>{}</Guid><Versification>4</Versification>
<LanguageIsoCode>tgt:::</LanguageIsoCode>
<Naming PrePart="" PostPart="USP.SFM" BookNameForm="41MAT"/></ScriptureText>"""
RENDERINGS = """<TermRenderingsList><TermRendering Id="Ἀβραάμ" Guess="false">
<Renderings>{}</Renderings></TermRendering></TermRenderingsList>"""


def create_project(name="USP", guid="1a2b"):
    (directory := Path(name)).mkdir(parents=True)
    (directory / "Settings.xml").write_text(SETTINGS.format(guid))
    luke = "".join(
        (f"\\c {ref[4:-2]}\n\\p\n" if ref.endswith(":1") else "")
        + f"\\v {ref.split(':')[1]} {text}\n"
        for ref, text in REFERENCE.items()
        if ref.startswith("LUK")
    )
    (directory / "43LUKUSP.SFM").write_text(f"\\id LUK\n{luke}")
    return directory


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def list_project_editions(corpus):
    return [edition.edition for edition in corpus.editions() if "usp" in edition.edition.lower()]


def test_sync_drafts_redrafts_and_then_changes_nothing(corpus):
    corpus = Corpus(corpus.root, workers=1)
    directory = create_project()
    (directory / "TermRenderings.xml").write_text(RENDERINGS.format("Abaram"), "utf-8")
    mark, luke = directory / "42MRKUSP.SFM", directory / "43LUKUSP.SFM"
    passages = "MRK 1:1-6"
    result = corpus.sync(directory, passages=passages, sources="aaa-close", fast=True)
    assert (result.edition, result.drafted, result.added) == ("usp", True, 6)
    assert result.term_edits == 1
    assert str(mark) in result.files

    files, log = read_files(directory), corpus.log()
    output = CliRunner().invoke(app, ["sync", "USP", "--passages", passages, "--json"]).stdout
    (row,) = json.loads(output)
    assert (row["drafted"], row["files"], row["term_edits"]) == (False, [], 0)
    assert (read_files(directory), corpus.log()) == (files, log)

    mark.write_bytes(re.sub(rb"(\\v 1 )[^\r\n]*", rb"\1Ours.", mark.read_bytes()))
    luke.write_bytes(luke.read_bytes().replace(REFERENCE["LUK 2:2"].encode(), b""))
    corpus.accept("usp", "MRK 1:2", "Accepted.")
    corpus.accept("usp", "LUK 1:1", "Revised.")
    (directory / "TermRenderings.xml").write_text(RENDERINGS.format("Aburam"), "utf-8")
    passages, files, log = "MRK 1:1-7", read_files(directory), corpus.log()
    preview = corpus.sync(directory, passages=passages, dry_run=True)
    assert (read_files(directory), corpus.log()) == (files, log)

    result = corpus.sync(directory, passages=passages)
    assert (result.changes, result.accepted) == (preview.changes, 2)
    assert {Path(path).read_bytes() for path in result.backups} == {files[mark], files[luke]}
    assert luke.read_bytes() == files[luke].replace(REFERENCE["LUK 1:1"].encode(), b"Revised.")
    assert "\\v 1 Ours.\n\\v 2 Accepted.\n" in mark.read_text("utf-8")
    assert result.term_edits
    (run,) = corpus.runs()
    assert (run.settings["redrafts"], run.settings["passages"]) == ("usp-sync", "MRK 1:3-7")
    assert not corpus.sync(directory, passages=passages).drafted
    assert corpus.sync(directory, passages=passages, redraft_all=True).drafted


def test_sync_stops_if_too_many_verses_are_removed(corpus):
    directory = create_project()
    corpus.ingest(directory)
    luke = directory / "43LUKUSP.SFM"
    luke.write_text(re.sub(r"\\v 1\d .*\n", "", luke.read_text()))
    files = read_files(directory)
    with pytest.raises(InputError, match="would remove 80 human verses from USP"):
        corpus.sync(directory, passages="MRK")
    assert read_files(directory) == files


def test_ingest_recognises_project_by_guid(empty_corpus):
    empty_corpus.ingest(create_project(), edition="usp-team")
    shutil.move("USP", "moved")
    assert empty_corpus.ingest("moved")[0].status == "unchanged"
    assert list_project_editions(empty_corpus) == ["usp-team"]
    (result,) = empty_corpus.ingest(create_project("other/usp-team", guid="3c4d"))
    assert result.status == "failed"
    assert "another Guid" in result.messages[0]
    empty_corpus.ingest("moved", edition="usp-copy")
    assert "ingested as usp-copy" in empty_corpus.ingest("moved")[0].messages[0]


def test_ingest_recognises_project_without_guid_by_path(empty_corpus):
    directory = create_project(guid="")
    (directory / "TermRenderings.xml").write_text(RENDERINGS.format("Abaram"), "utf-8")
    empty_corpus.ingest(directory, edition="usp-team")
    messages = [message for result in empty_corpus.ingest(directory) for message in result.messages]
    assert list_project_editions(empty_corpus) == ["usp-team"]
    assert any("`corpus sync`" in message for message in messages)


def test_redraft_keeps_the_options_of_the_sync(corpus):
    corpus.sync(create_project(), passages="MRK 1:1-2", sources="aaa-close", fast=True)
    corpus.redraft("usp-sync", run="usp-sync")
    assert corpus.runs()[-1].settings["sync"]["sources"] == ["aaa-close"]
