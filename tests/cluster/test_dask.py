"""A real scheduler and real workers on loopback give the bytes that one process does."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.draft import drafter
from verseweave.errors import CorpusError
from verseweave.progress import Progress

STUDY = """[[table]]
target = "tgt-new"
seed = "LUK"
passages = "MRK"
fast = true
sources = ["aaa-close", "bbb-fair", "absent"]
"""


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **options)
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def list_entry_files(corpus):
    return {name: entry.file for name, entry in corpus._open_snapshot().entries_by_id.items()}


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


class WorkerKillingProgress(Progress):
    """Kills a worker when the first result of each of these jobs has come."""

    def __init__(self, client, *labels):
        self.client, self.labels = client, list(labels)

    def track(self, items, label, total=None):
        for item in items:
            if label in self.labels:
                self.labels.remove(label)
                self.client.wait_for_workers(2)
                os.kill(min(self.client.run(os.getpid).values()), signal.SIGKILL)
            yield item


@pytest.mark.slow
def test_cluster_output_is_identical_despite_worker_loss(client, monkeypatch):
    monkeypatch.setattr(drafter, "_CHUNK_VERSES", 3)
    for index in range(14):
        write_tsv(f"bibles/{'abcdefghijklmn'[index] * 3}-x.tsv", generate_edition(index, noise=0.1))
    shutil.make_archive("more", "zip", write_tsv("in/tgt-new.tsv", generate_edition("tgt")).parent)
    killer = WorkerKillingProgress(client, "Ingesting", "Drafting")
    local_corpus = Corpus("alone", workers=1)
    cluster_corpus = Corpus("shared", scheduler=client.scheduler.address, progress=killer)
    jobs = [
        lambda corpus: corpus.ingest(["bibles", "more.zip"]),
        lambda corpus: corpus.draft("tgt-new", seed="LUK", passages="MRK", fast=True),
        lambda corpus: corpus.rank("aaa-x", seed="LUK", method="famd"),
        lambda corpus: corpus.align("aaa-x", "tgt-new"),
        lambda corpus: corpus.build_lexicon(),
    ]
    for job in jobs:
        client.wait_for_workers(2)
        initial_task_count, pending_kill_count = count_executed_tasks(client), len(killer.labels)
        for corpus in (local_corpus, cluster_corpus):
            job(corpus)
        assert list_entry_files(cluster_corpus) == list_entry_files(local_corpus)
        assert (
            len(killer.labels) < pending_kill_count
            or count_executed_tasks(client) > initial_task_count
        )
    assert not killer.labels
    assert not cluster_corpus.verify()


@pytest.mark.slow
def test_study_runs_on_workers_and_commits_on_coordinator(client, corpus, run_command):
    Path("s.toml").write_text(STUDY)
    local_corpus = Corpus(shutil.copytree(corpus.root, "alone"))
    (expected,) = local_corpus.study("s.toml", out="one")
    initial_task_count = count_executed_tasks(client)
    result = run_command("study", "s.toml", "--scheduler", client.scheduler.address, status=1)
    assert count_executed_tasks(client) >= initial_task_count + 3
    assert "Unknown edition 'absent'" in result.stderr
    assert expected.rows[0][1] in result.stdout
    assert list_entry_files(corpus) == list_entry_files(local_corpus)
    assert not list((corpus.root / "staging").iterdir())


def test_invalid_scheduler_address_raises_error(corpus):
    with pytest.raises(CorpusError, match="Cannot reach the Dask scheduler"):
        Corpus(corpus.root, scheduler="nothing://").rank("tgt-new", seed="LUK")
