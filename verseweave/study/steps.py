"""A study's `[[prepare]]` steps, which make collections, dictionaries and synthetic pairs."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from verseweave.adapters.files import write_lines
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans
from verseweave.study.protocol import StudyCorpus, open_snapshot
from verseweave.study.runs import RunExecutor
from verseweave.study.schema import (
    AugmentPivotStep,
    CollectionStep,
    InduceDictionaryStep,
    RunSpec,
    Step,
)
from verseweave.study.spec import parse_run


def parse_pivot_run(step: Step) -> RunSpec | None:
    """Return the run that `step` translates with, if its `model` is a table of run keys."""
    if isinstance(step, AugmentPivotStep) and isinstance(step.model, dict):
        return parse_run(step.model, "of model")
    return None


def run_step(executor: RunExecutor, step: Step) -> None:
    corpus, arguments = executor.corpus, step.model_dump(exclude_unset=True, exclude={"do"})
    functions: dict[str, Callable[..., object]] = {
        "collection": partial(_copy_collection, corpus),
        "induce-dictionary": corpus.induce_dictionary,
        "augment-dictionary": corpus.augment_dictionary,
        "augment-pivot": corpus.augment_pivot,
        "augment-substitute": corpus.augment_substitute,
    }
    if pivot_run := parse_pivot_run(step):
        arguments["model"] = executor.ensure_run(pivot_run, {})
    functions[step.do](**arguments)


def list_step_outputs(snapshot: Snapshot, step: Step) -> list[Entry]:
    """Return the catalog entries that have the step's name and are not stale."""
    if isinstance(step, CollectionStep):
        return [
            snapshot.get_entry(Kind.EDITION, name)
            for name, edition in snapshot.editions.items()
            if edition.collection == step.name
        ]
    kind = Kind.DICTIONARY if isinstance(step, InduceDictionaryStep) else Kind.PAIRS
    entry = snapshot.entries[kind].get(step.name)
    return [entry] if entry and not snapshot.list_changed_inputs(entry) else []


def _copy_collection(corpus: StudyCorpus, *, name: str, editions: str, passages: str) -> None:
    """Copy `passages` of `editions` into the collection `name`, to simulate another domain."""
    snapshot, edition_names = open_snapshot(corpus), parse_name_list(editions)
    verses_by_language = {
        snapshot.get_edition(edition).language: snapshot.read_verses(edition)
        for edition in edition_names
    }
    spans = Spans.union(verses_by_language.values())
    spans = spans.filter_rows(
        spans.mask_passages(snapshot.parse_passages(edition_names[0], passages))
    )
    rows = list(
        filter(
            all,
            zip(*[verses.get_texts(spans) for verses in verses_by_language.values()], strict=True),
        )
    )
    with tempfile.TemporaryDirectory() as directory:
        for index, language in enumerate(verses_by_language):
            write_lines(Path(directory, f"{name}.{language}"), [row[index] for row in rows])
        results = corpus.ingest(directory, format="moses")
    if failures := [result for result in results if result.status == "failed"]:
        raise InputError(" ".join(failures[0].messages))
