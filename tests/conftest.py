import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from hypothesis import settings
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.catalog import client_file

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

MISSING_TORCH_ERROR = re.compile(
    r"(No module named '|This needs )(torch|peft|sentence_transformers)\b"
)


def skip_if_torch_is_missing(report):
    """Report a failure caused by the absence of torch, as on an Intel Mac, as a skip."""
    if report.failed and not find_spec("torch") and MISSING_TORCH_ERROR.search(report.longreprtext):
        report.outcome = "skipped"
        report.longrepr = (report.fspath, 0, "Skipped: torch is not installed")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skip_if_torch_is_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skip_if_torch_is_missing((yield))


@pytest.fixture(autouse=True)
def skip_client_file(request, monkeypatch):
    """Writing catalog.duckdb is most of a small commit's time, and few tests open that file."""
    if not request.node.get_closest_marker("client_file"):
        monkeypatch.setattr(client_file, "write_client_file", lambda snapshot, path: path.touch())


@pytest.fixture(autouse=True, scope="session")
def isolate_state_directory(tmp_path_factory):
    """Keep the record of outputs out of the user's state directory."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def isolate_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CORPUS_CATALOG", raising=False)


@pytest.fixture
def empty_corpus(tmp_path):
    """A corpus whose catalog does not exist yet."""
    return Corpus(tmp_path / "catalog.corpus")


@pytest.fixture(scope="session")
def filled_catalog(tmp_path_factory):
    directory = tmp_path_factory.mktemp("filled")
    for name, noise in {"tgt-new": 0, "aaa-close": 0, "bbb-fair": 0.1, "ccc-loose": 0.6}.items():
        write_tsv(directory / "bibles" / f"{name}.tsv", generate_edition(name[:3], noise=noise))
    Corpus(directory / "catalog.corpus").ingest(directory / "bibles")
    return directory / "catalog.corpus"


@pytest.fixture
def corpus(filled_catalog, tmp_path):
    """Mark and Luke in `tgt-new` and in three sources, at version 1."""
    return Corpus(shutil.copytree(filled_catalog, tmp_path / "catalog.corpus"))


@pytest.fixture
def run_command():
    """Run the real command in the test's folder, where `corpus` and `empty` keep their catalog."""

    def run_command(*arguments, status=0):
        command = [sys.executable, "-m", "verseweave", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run_command


@pytest.fixture(scope="session")
def drafted_catalog(filled_catalog, tmp_path_factory):
    directory = tmp_path_factory.mktemp("drafted")
    corpus = Corpus(shutil.copytree(filled_catalog, directory / "catalog"))
    luke = {ref: text for ref, text in generate_edition("tgt").items() if ref.startswith("LUK")}
    source = generate_edition("aaa") | {
        "MRK 1:5": "<script>window.ran = 1</script> <img src=x> zuzuzu."
    }
    corpus.ingest(
        [
            write_tsv(directory / "tgt-new.tsv", luke),
            write_tsv(directory / "aaa-close.tsv", source),
        ],
        replace=True,
    )
    corpus.draft("tgt-new", passages="MRK", sources="aaa-close", run="first", fast=True)
    return corpus.root


@pytest.fixture
def drafted_corpus(drafted_catalog, tmp_path):
    """The target has Luke alone, and the run `first` has drafted Mark."""
    return Corpus(shutil.copytree(drafted_catalog, tmp_path / "catalog.corpus"))
