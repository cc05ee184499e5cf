"""The record of outputs, and what a killed writer leaves."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from invented import write_tsv

from verseweave import Corpus
from verseweave.catalog.output import OutputPath
from verseweave.errors import InputError
from verseweave.fileio import temporary

SHARD = {"target": "tgt-new", "sources": "aaa-close", "seed": "LUK", "test": "MRK"}
EXPORT_SCRIPT = f"""
import sys
from verseweave import Corpus
from verseweave.fileio import temporary
from verseweave.shards.pipeline import Shard

if sys.argv[1] == "named":
    temporary._open_unnamed_file = lambda directory: None
Shard._build_manifest = lambda *arguments: (print(flush=True), sys.stdin.read())
Corpus(workers=1).export(**{SHARD})
"""
DIRECTORY_SCRIPT = """
import sys
from pathlib import Path
from verseweave.catalog.output import OutputPath

with OutputPath(Path("out/copy"), Path("catalog.corpus").resolve()).write_directory() as directory:
    (directory / "a.txt").write_text("partial")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(params=["unnamed", "named"])
def temporary_file_kind(request, monkeypatch):
    """Run with O_TMPFILE, and without it as on Windows and macOS."""
    if request.param == "named":
        monkeypatch.setattr("verseweave.fileio.temporary._open_unnamed_file", lambda _: None)
    elif not hasattr(os, "O_TMPFILE"):
        pytest.skip("O_TMPFILE is specific to Linux")
    return request.param


def write_text(corpus, name, text):
    with OutputPath(Path(name), corpus.root).write_file() as temporary_path:
        temporary_path.write_text(text)


def read_directory(name):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(name).iterdir()}


def kill_when_paused(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        line = process.stdout.readline()
        process.kill()
    assert line.isspace()


def test_killed_export_leaves_no_partial_file(corpus, temporary_file_kind):
    corpus.export(**SHARD)
    expected = read_directory("shards")
    kill_when_paused(EXPORT_SCRIPT, temporary_file_kind)
    assert read_directory("shards").items() >= expected.items()
    assert (read_directory("shards") == expected) == (temporary_file_kind == "unnamed")
    corpus.export(**SHARD)
    assert read_directory("shards") == expected


@pytest.mark.skipif(os.name != "posix", reason="Windows stages a directory beside its destination")
def test_killed_directory_write_leaves_no_partial_file(corpus):
    kill_when_paused(DIRECTORY_SCRIPT)
    assert read_directory("out") == {}
    assert read_directory(corpus.root / "staging") != {}
    with OutputPath(Path("out/copy"), corpus.root).write_directory() as directory:
        (directory / "a.txt").write_text("whole")
    assert read_directory("out/copy") == {"a.txt": b"whole"}
    assert read_directory(corpus.root / "staging") == {}


@pytest.mark.parametrize("is_published", [False, True])
def test_write_succeeds_after_interrupted_rename(corpus, is_published):
    publish_file = temporary._publish_file

    def interrupt_publishing(*paths):
        if is_published:
            publish_file(*paths)
        raise KeyboardInterrupt

    write_text(corpus, "a.txt", "first")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(temporary, "_publish_file", interrupt_publishing)
        with pytest.raises(KeyboardInterrupt):
            write_text(corpus, "a.txt", "second")
    write_text(corpus, "a.txt", "third")
    assert Path("a.txt").read_text() == "third"


@pytest.mark.usefixtures("temporary_file_kind")
def test_write_preserves_concurrently_edited_file(corpus):
    write_text(corpus, "out/a.txt", "first")
    output = OutputPath(Path("out/a.txt"), corpus.root)
    with pytest.raises(InputError, match="--force"), output.write_file():
        output.path.write_text("edited")
    assert read_directory("out") == {"a.txt": b"edited"}


@pytest.mark.usefixtures("temporary_file_kind")
def test_concurrent_writes_leave_one_recorded_output(corpus):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: write_text(corpus, "out/a.txt", str(index) * 99), range(40)))
    assert list(read_directory("out")) == ["a.txt"]
    assert OutputPath(Path("out/a.txt"), corpus.root).is_unmodified_output()


@pytest.mark.usefixtures("temporary_file_kind")
def test_file_mode_follows_umask_or_replaced_file(corpus):
    Path("plain.txt").touch()
    write_text(corpus, "a.txt", "first")
    assert Path("a.txt").stat().st_mode == Path("plain.txt").stat().st_mode
    Path("a.txt").chmod(0o600)
    expected_mode = Path("a.txt").stat().st_mode
    write_text(corpus, "a.txt", "second")
    assert Path("a.txt").stat().st_mode == expected_mode


def test_output_record_is_unversioned(corpus):
    corpus.ingest(write_tsv("eng-x.tsv", {"MRK 1:1": "One."}))
    Corpus(corpus.root, at=1).save_sql("select 1", "a.csv")
    assert corpus.log()[0].version == 2
    corpus.revert(1)
    corpus.gc(keep=1)
    corpus.save_sql("select 2 as n", "a.csv")
    assert Path("a.csv").read_text() == "n\n2\n"


def test_overwrite_requires_catalog_or_user_record(corpus, monkeypatch):
    def use_state_directory(name):
        monkeypatch.setattr("platformdirs.user_state_path", lambda *_, **__: Path(name).absolute())

    use_state_directory("first-user")
    write_text(corpus, "a.txt", "first")
    use_state_directory("second-user")
    write_text(corpus, "a.txt", "second")
    # A file in place of the directory makes the catalog's record unwritable, even for root.
    shutil.rmtree(corpus.root / "outputs")
    (corpus.root / "outputs").touch()
    write_text(corpus, "a.txt", "third")
    write_text(corpus, "a.txt", "fourth")
    use_state_directory("third-user")
    with pytest.raises(InputError, match="--force"):
        write_text(corpus, "a.txt", "fifth")


def test_write_rejects_copy_of_output(corpus):
    write_text(corpus, "a.txt", "first")
    shutil.copyfile("a.txt", "backup.txt")
    with pytest.raises(InputError, match="--force"):
        write_text(corpus, "backup.txt", "second")


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_force_rejects_special_file(corpus):
    os.mkfifo("pipe.csv")
    with pytest.raises(InputError, match="not a regular file"):
        corpus.save_sql("select 1", "pipe.csv", force=True)


def test_export_deletes_only_unmodified_stale_files(corpus):
    write_text(corpus, "shards/train.names", "{}\n")
    Path("shards/valid.names").write_text("A person's list.\n")
    with pytest.raises(InputError, match=r"valid\.names"):
        corpus.export(**SHARD)
    Path("shards/valid.names").rename("shards/notes.txt")
    corpus.export(**SHARD)
    assert {"train.names", "notes.txt"} & read_directory("shards").keys() == {"notes.txt"}


@pytest.mark.parametrize("edited_name", [None, "train.src", "manifest.json"])
def test_export_overwrites_legacy_shard_unless_edited(corpus, edited_name):
    corpus.export(**SHARD)
    shutil.copytree("shards", "old")
    manifest = json.loads(Path("old/manifest.json").read_text("utf-8"))
    del manifest["files"]
    Path("old/manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    for path in Path("old").iterdir():
        os.utime(path, (1e9, 1e9))
    if not edited_name:
        corpus.export(**SHARD, out="old")
        assert read_directory("old") == read_directory("shards")
        return
    path = Path("old", edited_name)
    path.write_bytes(path.read_bytes().replace(b"tgt", b"TGT"))
    with pytest.raises(InputError, match=edited_name):
        corpus.export(**SHARD, out="old")


def test_write_rejects_directory_of_different_project(corpus):
    corpus.import_hypotheses(
        write_tsv("drafts.tsv", {"MRK 3:1": "One."}), target="tgt-new", seed="LUK", run="r"
    )
    for name in ("first", "second"):
        Path(name).mkdir()
        Path(name, f"{name}.SFM").write_text("\\id MRK\n\\c 3\n\\p\n\\v 1\n\\v 2 Two.\n")
    corpus.write("r", "copy", project="first")
    with pytest.raises(InputError, match=r"first\.SFM exists"):
        corpus.write("r", "copy", project="second")
    assert list(read_directory("copy")) == ["first.SFM"]


def test_gc_deletes_orphaned_staging_directory(corpus):
    kill_when_paused(DIRECTORY_SCRIPT)
    corpus.gc(keep=1)
    assert read_directory(corpus.root / "staging") == {}
