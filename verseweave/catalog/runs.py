"""Store a run with its hypotheses, and load them again."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog.change import Change
from verseweave.catalog.files import extract_spans, extract_verses
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import MISSING_INPUT, Snapshot
from verseweave.catalog.versions import belongs_to_run
from verseweave.errors import InputError
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.attributes import JsonObject, RunAttributes, SharedRunSettings
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.relations import DECISION_KINDS, Kind
from verseweave.schemas.verses import NO_SPANS, Spans, Verses

COMBINED = "combined"


class HypothesisBatch(NamedTuple):
    """Hypotheses in key order, and the span of each."""

    spans: Spans
    hypotheses: Sequence[Hypothesis]


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """A run in any state, with its results.

    `skipped_verses` are the requested verses that have no hypothesis, with the reason as their
    text.
    """

    name: str
    kind: str
    engine: str
    target: str
    sources: Sequence[str]
    settings: JsonObject
    """The serialised settings, whose keys depend on `kind`."""
    libraries: Sequence[str]
    seed: Verses
    drafted_spans: Spans
    hypotheses: Sequence[Hypothesis]
    skipped_verses: Verses
    batches_by_source: Mapping[str, HypothesisBatch] = field(default_factory=dict)
    """Each source's hypotheses, if `hypotheses` were combined from them."""
    held_out_batches: Mapping[str, HypothesisBatch] = field(default_factory=dict)
    """Each source's hypotheses for seed verses that the run did not learn from."""
    state: str = "finished"
    initial_entry: Entry | None = None
    """The entry of the run, if it is already stored. Its inputs and version are then kept."""
    resource_inputs: Mapping[str, str | None] = field(default_factory=dict)
    """Its inputs other than editions and decisions, such as dictionaries."""

    @property
    def shared_settings(self) -> SharedRunSettings:
        return SharedRunSettings.from_json(self.settings)


def collect_run_inputs(snapshot: Snapshot, editions: Sequence[str]) -> dict[str, str | None]:
    """Map the entries of `editions`, and of their lexicon decisions, to their current files."""
    decision_ids = (Entry(kind, edition).id for kind in DECISION_KINDS for edition in editions)
    decision_files = {
        entry_id: snapshot.entries_by_id[entry_id].file
        if entry_id in snapshot.entries_by_id
        else MISSING_INPUT
        for entry_id in decision_ids
    }
    return snapshot.get_input_files(editions) | decision_files


def check_run_name(snapshot: Snapshot, name: str, target: str, kind: str) -> None:
    """Raise `InputError` if `name` is that of a rated import or of another target or kind."""
    if name not in snapshot.entries[Kind.RUN]:
        return
    old_run = snapshot.get_run_attributes(name)
    is_rated_import = kind == "import" and name in snapshot.entries[Kind.RATINGS]
    if (old_run.target, old_run.kind) != (target, kind) or is_rated_import:
        raise InputError(
            f"The name {name} is taken by the {'rated ' * is_rated_import}`{old_run.kind}` run of "
            f"{old_run.target}. Choose another with --run, or first run "
            f"`corpus remove --run {name}`."
        )


def put_run(snapshot: Snapshot, change: Change, run: RunRecord) -> None:
    """Add `run` to `change`, replacing any run of the same name and all of that run's entries."""
    check_run_name(snapshot, run.name, run.target, run.kind)
    initial_entry, editions = run.initial_entry, [run.target, *run.sources]
    inputs = (
        initial_entry.inputs
        if initial_entry
        else {**collect_run_inputs(snapshot, editions), **run.resource_inputs}
    )
    attributes = RunAttributes(
        kind=run.kind,
        target=run.target,
        engine=run.engine,
        state=run.state,
        catalog_version=RunAttributes.from_json(initial_entry.attributes).catalog_version
        if initial_entry
        else snapshot.version,
        sources=run.sources,
        settings=run.settings,
        libraries=_get_library_versions(["verseweave", *run.libraries]),
    ).to_json()
    role_tables = [
        _build_role_table(run.name, "seed", run.seed, run.seed.refs, None),
        _build_role_table(
            run.name,
            "drafted",
            run.drafted_spans,
            [hypothesis.ref for hypothesis in run.hypotheses],
            None,
        ),
        _build_role_table(
            run.name,
            "skipped",
            run.skipped_verses,
            run.skipped_verses.refs,
            run.skipped_verses.texts,
        ),
    ]
    change.drop_entries(lambda entry: belongs_to_run(entry, run.name))
    change.put_entry(
        change.prepare_entry(Kind.RUN, run.name, pa.concat_tables(role_tables), attributes, inputs)
    )
    combined_batches = (
        {COMBINED: HypothesisBatch(run.drafted_spans, run.hypotheses)} if run.hypotheses else {}
    )
    for kind, batches in [
        (Kind.HYPOTHESES, {**run.batches_by_source, **combined_batches}),
        (Kind.HELD_OUT, run.held_out_batches),
    ]:
        for source, batch in batches.items():
            table = _build_hypotheses_table(run.name, source, batch)
            change.put_entry(change.prepare_entry(kind, f"{run.name}, {source}", table, {}, inputs))
    if any(hypothesis.words for hypothesis in run.hypotheses):
        change.put_entry(
            change.prepare_entry(Kind.WORDS, run.name, _build_words_table(run), {}, inputs)
        )


def has_drafts(snapshot: Snapshot, run: str) -> bool:
    return f"{run}, {COMBINED}" in snapshot.entries[Kind.HYPOTHESES]


def get_combined_entry(snapshot: Snapshot, run: str) -> Entry:
    """Return the entry of the final hypotheses of `run`, or raise `InputError`."""
    snapshot.get_entry(Kind.RUN, run)
    if not (entry := snapshot.entries[Kind.HYPOTHESES].get(f"{run}, {COMBINED}")):
        raise InputError(f"The run {run} has no hypotheses yet.")
    return entry


def list_drafter_entries(snapshot: Snapshot, run: str) -> list[Entry]:
    return [
        entry for entry in snapshot.entries[Kind.DRAFTER].values() if belongs_to_run(entry, run)
    ]


def _build_words_table(run: RunRecord) -> pa.Table:
    word_counts = [len(hypothesis.words) for hypothesis in run.hypotheses]
    verse_indices = np.repeat(np.arange(len(run.drafted_spans)), word_counts)
    words = [word for hypothesis in run.hypotheses for word in hypothesis.words]
    return build_arrow_table(
        Kind.WORDS,
        len(words),
        {
            "run": run.name,
            "ref": pa.array([hypothesis.ref for hypothesis in run.hypotheses]).take(verse_indices),
            "start": [word.start for word in words],
            "word": [word.text for word in words],
            "confidence": [word.confidence for word in words],
            "origin": [word.origin for word in words],
            "alternatives": [word.alternatives for word in words],
            "key": run.drafted_spans.keys[verse_indices],
        },
    )


def _build_hypotheses_table(run: str, source: str, batch: HypothesisBatch) -> pa.Table:
    return build_arrow_table(
        Kind.HYPOTHESES,
        len(batch.spans),
        {
            "run": run,
            "source": source,
            "ref": [hypothesis.ref for hypothesis in batch.hypotheses],
            "text": [hypothesis.text for hypothesis in batch.hypotheses],
            "confidence": [hypothesis.confidence for hypothesis in batch.hypotheses],
            "carried": [hypothesis.carried for hypothesis in batch.hypotheses],
            "key": batch.spans.keys,
            "last_key": batch.spans.last_keys,
        },
    )


def _get_library_versions(libraries: Sequence[str]) -> dict[str, str]:
    """Return the version of each installed library.

    A job may be prepared on a machine that lacks the engine's libraries, so those are omitted.
    """
    versions = {}
    for name in libraries:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def _build_role_table(run: str, role: str, spans: Spans, refs: object, reasons: object) -> pa.Table:
    return build_arrow_table(
        Kind.RUN,
        len(spans),
        {
            "run": run,
            "ref": refs,
            "role": role,
            "reason": reasons,
            "key": spans.keys,
            "last_key": spans.last_keys,
        },
    )


def load_run(snapshot: Snapshot, name: str) -> RunRecord:
    """Return a stored run without its hypotheses."""
    entry = snapshot.get_entry(Kind.RUN, name)
    attributes, table = RunAttributes.from_json(entry.attributes), snapshot.read_table(entry)
    return RunRecord(
        name=name,
        kind=attributes.kind,
        engine=attributes.engine,
        target=attributes.target,
        sources=attributes.sources,
        settings=attributes.settings,
        libraries=list(attributes.libraries),
        seed=snapshot.read_verses(
            attributes.target, filter_spans=read_run_spans(snapshot, name)[0]
        ),
        drafted_spans=NO_SPANS,
        hypotheses=[],
        skipped_verses=extract_verses(
            table.filter(pc.equal(table["role"], "skipped")), text_column="reason"
        ),
        state=attributes.state,
        initial_entry=entry,
    )


def read_run_spans(snapshot: Snapshot, run: str) -> tuple[Spans, Spans]:
    """Return the spans of the run's seed, and those that it was requested to translate."""
    table = snapshot.read_table(snapshot.get_entry(Kind.RUN, run))
    is_seed = pc.equal(table["role"], "seed").to_numpy()
    spans = extract_spans(table)
    return Spans.union([spans.filter_rows(is_seed)]), Spans.union([spans.filter_rows(~is_seed)])


def read_hypotheses(snapshot: Snapshot, run: str) -> dict[str, Verses]:
    """Return the run's hypotheses from each of its sources."""
    entries = get_entries_by_source(snapshot, run, Kind.HYPOTHESES)
    return {source: extract_verses(snapshot.read_table(entry)) for source, entry in entries.items()}


def get_entries_by_source(snapshot: Snapshot, run: str, kind: Kind) -> dict[str, Entry]:
    """Map each source of `run` to its entry of `kind`. `COMBINED` counts as a source."""
    return {
        name.partition(", ")[2]: entry
        for name, entry in snapshot.entries[kind].items()
        if belongs_to_run(entry, run)
    }
