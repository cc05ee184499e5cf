"""Long jobs go to local processes, which give the same bytes and never outlive their parent."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus, processes
from verseweave.draft import drafter
from verseweave.errors import CorpusError
from verseweave.ingest import pipeline
from verseweave.lexicon import forms
from verseweave.workers import map_distributed

SCRIPT_WITHOUT_MAIN_GUARD = """
import time
from verseweave.workers import map_distributed

for _ in map_distributed(time.sleep, [0, 600, 600], 2, long=True):
    print("begun", flush=True)
"""


@pytest.mark.slow
def test_process_output_is_identical(monkeypatch):
    for module, limit in [(drafter, "_CHUNK_VERSES"), (pipeline, "_MIN_BATCHES_FOR_PROCESSES")]:
        monkeypatch.setattr(module, limit, 4)
    monkeypatch.setattr(forms, "_MIN_LARGE_JOB_VERSES", 4)
    pools, original_function = [], processes.start_pool
    monkeypatch.setattr(
        processes,
        "start_pool",
        lambda *arguments: pools.append(arguments) or original_function(*arguments),
    )
    for name in ("tgt", "aaa", "bbb", "ccc"):
        write_tsv(f"bibles/{name}-x.tsv", generate_edition(name))
    entry_files = []
    for corpus in (Corpus("one", workers=1), Corpus("two", workers=2)):
        corpus.ingest("bibles")
        corpus.draft("tgt-x", seed="LUK", passages="MRK", fast=True)
        corpus.build_lexicon()
        entry_files.append(
            {name: entry.file for name, entry in corpus._open_snapshot().entries_by_id.items()}
        )
    assert entry_files[0] == entry_files[1]
    assert len(pools) == 4  # Ingest, drafting, induction and proposals.


def test_worker_exit_raises_error():
    with pytest.raises(CorpusError, match="A worker died"):
        list(map_distributed(os._exit, [1, 1], 2, long=True))


def test_workers_exit_with_killed_parent():
    Path("script.py").write_text(SCRIPT_WITHOUT_MAIN_GUARD)
    with subprocess.Popen([sys.executable, "script.py"], stdout=subprocess.PIPE) as script:
        assert script.stdout.readline() == b"begun\n"
        script.kill()
        # The workers have the pipe too, so it closes only when all have ended.
        assert script.communicate(timeout=30)[0] == b""
