"""In any order of operations by two writers, no human text is lost and no draft becomes human."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.catalog.authors import use_author
from verseweave.catalog.change import ConflictError
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.relations import MACHINE, Kind

EXAMPLE_COUNT = int(os.environ.get("VERSEWEAVE_TEST_EXAMPLES", "15"))
TARGET = "tgt-new"
SEED = generate_edition("tgt", {"LUK": 3})
WRITERS = st.sampled_from(["ana", "ben"])
FILES = st.sampled_from(["team.tsv", "drafts.tsv"])
REFS = st.sampled_from(["MRK 1:1", "MRK 1:2", "LUK 1:1"])
PREFERENCES = st.sampled_from([None, None, "file", "catalog"])


def read_tsv(path):
    return dict(line.split("\t") for line in path.read_text("utf-8").splitlines())


def read_column(snapshot, kind, column):
    entries = snapshot.entries[kind].values()
    return {value for entry in entries for value in snapshot.read_table(entry)[column].to_pylist()}


class TwoWriterStateMachine(RuleBasedStateMachine):
    """Each writer has a copy of the team's file, and a file that drafts are written to."""

    def __init__(self, template):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp(dir="."))
        self.corpus = Corpus(shutil.copytree(template, self.directory / "catalog"))
        for writer in ("ana", "ben"):
            write_tsv(self.directory / writer / "team.tsv", SEED)
        self.text_numbers = count()
        self.typed_texts, self.acknowledged_texts = set(), set(SEED.values())
        self.draft_texts = read_column(Snapshot.open(template), Kind.HYPOTHESES, "text")

    def type_text(self):
        text = f"Typed {next(self.text_numbers)}."
        self.typed_texts.add(text)
        return text

    @rule(writer=WRITERS, name=FILES, ref=REFS)
    def edit_file(self, writer, name, ref):
        if (path := self.directory / writer / name).exists():
            write_tsv(path, read_tsv(path) | {ref: self.type_text()})

    @rule(writer=WRITERS, name=FILES, prefer=PREFERENCES)
    def ingest(self, writer, name, prefer):
        if (path := self.directory / writer / name).exists():
            with use_author(writer):
                (result,) = self.corpus.ingest(path, edition=TARGET, prefer=prefer)
            if result.status != "failed":
                self.acknowledged_texts |= self.typed_texts & set(read_tsv(path).values())

    @rule(writer=WRITERS, name=FILES, ref=REFS, prefer=PREFERENCES)
    def edit_and_ingest(self, writer, name, ref, prefer):
        self.edit_file(writer, name, ref)
        self.ingest(writer, name, prefer)

    @rule(writer=WRITERS, ref=REFS)
    def accept(self, writer, ref):
        with use_author(writer):
            self.corpus.accept(TARGET, ref, text := self.type_text())
        self.acknowledged_texts.add(text)

    @rule(writer=WRITERS)
    def write(self, writer):
        with suppress(InputError):  # the writer has edited the file
            self.corpus.write("first", self.directory / writer / "drafts.tsv")

    @rule()
    def redraft(self):
        with suppress(InputError):  # a verse of the run's seed has been removed
            draft = self.corpus.redraft("first", run="first")
            self.draft_texts |= {hypothesis.text for hypothesis in draft.hypotheses}

    @rule(distance=st.integers(1, 4))
    def revert(self, distance):
        versions = [row.version for row in self.corpus.log() if row.readable and row.version > 1]
        with suppress(ConflictError):
            self.corpus.revert(versions[min(distance, len(versions) - 1)])

    @rule()
    def collect_garbage(self):
        self.corpus.gc(keep=1)

    @rule(name=FILES, ref=REFS, second=st.sampled_from(["accept", "ingest", "write", "revert"]))
    def run_concurrently(self, name, ref, second):
        operations = {
            "accept": partial(self.accept, "ben", ref),
            "ingest": partial(self.edit_and_ingest, "ben", name, ref, None),
            "write": partial(self.write, "ben"),
            "revert": partial(self.revert, 1),
        }
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(operations[second])
            self.edit_and_ingest("ana", name, ref, None)
        future.result()

    @invariant()
    def check_texts(self):
        """Read the tables directly, since defining SQL views at each step is slow."""
        snapshot = Snapshot.open(self.corpus.root)
        rows = snapshot.read_table(snapshot.get_entry(Kind.EDITION, TARGET)).to_pylist()
        human_texts = {row["text"] for row in rows if row["origin"] != MACHINE}
        history_texts = read_column(snapshot, Kind.HISTORY, "text")
        conflict_texts = read_column(snapshot, Kind.CONFLICTS, "file_text")
        assert not self.acknowledged_texts - human_texts - history_texts - conflict_texts
        assert not self.draft_texts & human_texts


def test_random_operation_sequences_preserve_human_text(empty_corpus, monkeypatch):
    # No step reads catalog.duckdb, and rewriting it is most of a commit's time.
    for module in ("change", "garbage"):
        monkeypatch.setattr(f"verseweave.catalog.{module}.refresh_client_file", lambda root: None)
    source = write_tsv("aaa-close.tsv", generate_edition("aaa", {"MRK": 1, "LUK": 3}))
    empty_corpus.ingest([write_tsv("tgt-new.tsv", SEED), source])
    empty_corpus.draft(TARGET, passages="MRK 1:1-3", sources="aaa-close", run="first", fast=True)
    run_state_machine_as_test(
        partial(TwoWriterStateMachine, empty_corpus.root),
        settings=settings(
            max_examples=EXAMPLE_COUNT,
            stateful_step_count=15,
            suppress_health_check=list(HealthCheck),
        ),
    )
