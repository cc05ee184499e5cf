"""`corpus combine`: reduce the hypotheses of several runs to one for each verse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from verseweave.catalog.output import OutputPath
from verseweave.catalog.runs import (
    COMBINED,
    RunRecord,
    list_drafter_entries,
    load_run,
    read_run_spans,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.combine.pipeline import (
    LIBRARIES,
    read_batches,
    select_most_central,
)
from verseweave.combine.weights import SystemOutputs
from verseweave.errors import InputError, build_unknown_error
from verseweave.runs.combination import combine_systems
from verseweave.runs.context import Context
from verseweave.runs.literals import LiteralEnforcer
from verseweave.runs.storage import build_default_run_name, check_run_outputs, store_run
from verseweave.schemas.records import Draft
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans, Verses

if TYPE_CHECKING:
    from verseweave.pipelines.drafter_cache import DrafterCache

CONSENSUS, CENTRAL = METHODS = ("consensus", "central")


@dataclass(frozen=True, kw_only=True)
class CombineRequest:
    """The arguments of `Corpus.combine`."""

    input_runs: Sequence[str]
    method: str
    run_weights: Sequence[float]
    """One weight per input run. If empty, the weights are estimated."""
    run_name: str | None
    output_path: OutputPath | None


def combine_runs(context: Context, snapshot: Snapshot, request: CombineRequest) -> Draft:
    """Combine the hypotheses of `request.input_runs`, and store the result as a run."""
    _check_request(request)
    names = request.input_runs
    runs = _load_input_runs(snapshot, names)
    target = runs[0].target
    check_run_outputs(
        snapshot, request.run_name, request.output_path, target=target, kind="combine"
    )
    seeds, requested_spans = zip(*(read_run_spans(snapshot, name) for name in names), strict=True)
    seed = snapshot.read_verses(target, filter_spans=Spans.union(seeds))
    passages = ", ".join(dict.fromkeys(run.shared_settings.passages for run in runs))
    settings: dict[str, object] = {"runs": list(names), "passages": passages}
    if any(run.shared_settings.language_known for run in runs):
        settings["language_known"] = True
    sources = list(dict.fromkeys(source for run in runs for source in run.sources))
    enforcer = LiteralEnforcer(snapshot, target, seed, sources, Spans.union(requested_spans))
    cache = None
    if request.method == CENTRAL:
        with context.progress.working("Combining"):
            batch = enforcer.enforce_batch(select_most_central(snapshot, names))
    else:
        systems = _load_system_outputs(
            context, snapshot, runs, estimate_weights=not request.run_weights
        )
        systems, cache = _add_drafter_evidence(context, snapshot, runs, systems)
        with context.progress.working("Combining"):
            batch, weights = combine_systems(
                enforcer, systems, seed, context.workers, request.run_weights
            )
        settings["weights"] = dict(zip(names, weights, strict=True))
        if len(runs) > 1:
            weight_labels = (
                f"{name} {sum(source_weights.values()):.2f}"
                for name, source_weights in zip(names, weights, strict=True)
            )
            context.progress.note(f"Weights: {', '.join(weight_labels)}.")
    run_name = request.run_name or build_default_run_name(
        target, seed.compute_signature(Spans.union(requested_spans).compute_signature(), settings)
    )
    run = RunRecord(
        name=run_name,
        kind="combine",
        engine=request.method,
        target=target,
        sources=sources,
        settings=settings,
        libraries=LIBRARIES,
        seed=seed,
        drafted_spans=batch.spans,
        hypotheses=batch.hypotheses,
        skipped_verses=_merge_skipped_verses(runs, batch.spans),
    )
    return store_run(
        context,
        snapshot,
        run,
        message=f"Combine {', '.join(names)} as {run_name}",
        output_path=request.output_path,
        before_commit=cache.put_entries if cache and cache.outdated_run else lambda change: None,
    )


def _check_request(request: CombineRequest) -> None:
    names, weights = request.input_runs, request.run_weights
    if request.method not in METHODS:
        raise build_unknown_error("method", request.method, METHODS)
    if not names:
        raise InputError("Name one or more runs to combine.")
    if request.run_name in names:
        raise InputError(
            f"The combination would replace its input {request.run_name}. Name another --run."
        )
    if weights and request.method != CONSENSUS:
        raise InputError(
            f"The method {request.method} weights all hypotheses equally. Leave out --weights."
        )
    if weights and (
        len(weights) != len(names) or not all(0 < weight < math.inf for weight in weights)
    ):
        raise InputError(f"Give --weights a number above 0 for each of the {len(names)} runs.")


def _load_input_runs(snapshot: Snapshot, names: Sequence[str]) -> list[RunRecord]:
    """Load the runs `names`, which must be finished, not stale, and of one target."""
    for entry in (snapshot.get_entry(Kind.RUN, name) for name in names):
        if (state := snapshot.get_run_attributes(entry.name).state) != "finished":
            raise InputError(f"The run {entry.name} is {state}, and has no hypotheses yet.")
        if changed_inputs := snapshot.list_changed_inputs(entry):
            raise InputError(
                f"The run {entry.name} is stale: {', '.join(changed_inputs)} changed after it was "
                "created. Run it again."
            )
    runs = [load_run(snapshot, name) for name in names]
    if len(targets := sorted({run.target for run in runs})) > 1:
        raise InputError(f"Name runs of one target, not of {', '.join(targets)}.")
    return runs


def _load_system_outputs(
    context: Context, snapshot: Snapshot, runs: Sequence[RunRecord], *, estimate_weights: bool
) -> list[SystemOutputs]:
    """Read each run's hypotheses and held-out hypotheses.

    A plain draft run trains on its whole seed and stores no held-out hypotheses. They are
    generated here, but only if `estimate_weights` is set and another run has some to compare with.
    """
    systems = [
        SystemOutputs(
            read_batches(snapshot, run.name, Kind.HYPOTHESES),
            read_batches(snapshot, run.name, Kind.HELD_OUT),
            is_trusted=run.kind == "draft",
        )
        for run in runs
    ]
    held_out_spans = [
        Spans.union(batch.spans for batch in system.held_out.values()) for system in systems
    ]
    if not estimate_weights or not any(held_out_spans):
        return systems
    from verseweave.runs.held_out import redraft_held_out

    return [
        replace(
            system,
            held_out={
                COMBINED: redraft_held_out(context, snapshot, run, max(held_out_spans, key=len))
            },
        )
        if run.kind == "draft" and list(system.by_source) == [COMBINED]
        else system
        for run, system in zip(runs, systems, strict=True)
    ]


def _add_drafter_evidence(
    context: Context, snapshot: Snapshot, runs: Sequence[RunRecord], systems: list[SystemOutputs]
) -> tuple[list[SystemOutputs], "DrafterCache | None"]:
    """Sample the verses that other runs also have, from the first run with a cached drafter.

    Also return that run's drafters, which the caller stores if they were trained again.
    """
    run_index = next(
        (index for index, run in enumerate(runs) if list_drafter_entries(snapshot, run.name)), None
    )
    if run_index is None or len(runs) == 1:
        return systems, None
    from verseweave.pipelines.drafter_evidence import sample_run

    draft_system = systems[run_index]
    other_spans = Spans.union(
        batch.spans
        for system in systems
        if system is not draft_system
        for batch in system.by_source.values()
    )
    spans = draft_system.by_source[COMBINED].spans
    if not (spans := spans.filter_rows(spans.mask_overlapping(other_spans))):
        return systems, None
    evidence, cache = sample_run(context, snapshot, runs[run_index], spans)
    return [
        replace(system, evidence=evidence) if system is draft_system else system
        for system in systems
    ], cache


def _merge_skipped_verses(runs: Sequence[RunRecord], drafted_spans: Spans) -> Verses:
    """Return the runs' skipped verses outside `drafted_spans`, with the first run's reason."""
    skipped_by_run = [
        run.skipped_verses.filter_rows(~run.skipped_verses.mask_overlapping(drafted_spans))
        for run in runs
    ]
    spans = Spans.union(skipped_by_run)
    rows: dict[int, tuple[str, str]] = {}
    for verses in skipped_by_run:
        indices = spans.find_overlap_bounds(verses)[0].tolist()
        rows = dict(zip(indices, zip(verses.refs, verses.texts, strict=True), strict=True)) | rows
    refs, reasons = ([rows[index][column] for index in range(len(spans))] for column in (0, 1))
    return Verses(spans.keys, spans.last_keys, refs, reasons)
