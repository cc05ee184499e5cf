"""The consensus of several hypotheses for each verse, with the sources' literals enforced."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from verseweave.catalog.runs import HypothesisBatch
from verseweave.catalog.snapshot import Snapshot
from verseweave.combine.pipeline import compute_weighted_consensus
from verseweave.combine.weights import SystemOutputs
from verseweave.runs.literals import LiteralEnforcer
from verseweave.schemas.verses import Spans, Verses
from verseweave.workers import Workers


def combine_batches(
    snapshot: Snapshot,
    seed: Verses,
    *,
    by_source: Mapping[str, HypothesisBatch],
    held_out: Mapping[str, HypothesisBatch],
    workers: Workers,
    target: str | None = None,
) -> HypothesisBatch:
    """Return the weighted consensus of `by_source`, for every verse that has a hypothesis.

    If `target` is set, the result must contain the literals of the editions named in `by_source`.
    """
    systems = [SystemOutputs(by_source, held_out)]
    if not target:
        return compute_weighted_consensus(systems, seed, workers)[0]
    spans = Spans.union(batch.spans for batch in by_source.values())
    enforcer = LiteralEnforcer(snapshot, target, seed, list(by_source), spans)
    return combine_systems(enforcer, systems, seed, workers)[0]


def combine_systems(
    enforcer: LiteralEnforcer,
    systems: Sequence[SystemOutputs],
    seed: Verses,
    workers: Workers,
    run_weights: Sequence[float] = (),
) -> tuple[HypothesisBatch, list[dict[str, float]]]:
    """Call `compute_weighted_consensus`, preferring hypotheses with the sources' literals."""
    exact_batches = enforcer.drop_inexact([system.by_source for system in systems])
    systems = [
        replace(system, by_source=by_source)
        for system, by_source in zip(systems, exact_batches, strict=True)
    ]
    batch, weights = compute_weighted_consensus(systems, seed, workers, run_weights)
    return enforcer.enforce_batch(batch), weights
