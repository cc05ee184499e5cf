"""The two system combination methods, and reading the runs that they combine."""

from collections.abc import Sequence

import pyarrow as pa

from verseweave.catalog.files import extract_spans
from verseweave.catalog.query import open_query
from verseweave.catalog.runs import COMBINED, HypothesisBatch, get_entries_by_source
from verseweave.catalog.snapshot import Snapshot
from verseweave.combine.clusters import WeightedBatch
from verseweave.combine.consensus import compute_consensus
from verseweave.combine.weights import HeldOutScorer, SystemOutputs
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Verses
from verseweave.text.tokenise import Tokeniser
from verseweave.workers import Workers

LIBRARIES = ("duckdb", "numba", "numpy", "regex", "sacrebleu")


def select_most_central(snapshot: Snapshot, runs: Sequence[str]) -> HypothesisBatch:
    """Select each verse's most central hypothesis (Zhou and Waibel 2021, section 3.5).

    The method is implemented in `sql/combination.sql`.
    """
    with open_query(snapshot, "from most_central(?) order by key", [list(runs)]) as result:
        return _convert_to_batch(result.to_arrow_table())


def compute_weighted_consensus(
    systems: Sequence[SystemOutputs],
    seed: Verses,
    workers: Workers,
    run_weights: Sequence[float] = (),
) -> tuple[HypothesisBatch, list[dict[str, float]]]:
    """Return the consensus, and the weight of each source of each system.

    `run_weights` has one weight per system. If it is empty, they are estimated.
    """
    scorer = HeldOutScorer(seed, Tokeniser.from_texts(seed.texts))
    weights_within_runs = list(map(scorer.compute_source_weights, systems))
    effective_run_weights = run_weights or scorer.compute_run_weights(systems, weights_within_runs)
    weights = [
        {
            source: weight * run_weight / sum(effective_run_weights)
            for source, weight in source_weights.items()
        }
        for source_weights, run_weight in zip(
            weights_within_runs, effective_run_weights, strict=True
        )
    ]
    weighted_batches = [
        WeightedBatch(source_weights[source], batch, system.evidence)
        for system, source_weights in zip(systems, weights, strict=True)
        for source, batch in sorted(system.by_source.items())
    ]
    return compute_consensus(weighted_batches, scorer.tokeniser, workers), weights


def read_batches(snapshot: Snapshot, run: str, kind: Kind) -> dict[str, HypothesisBatch]:
    """Return a run's hypotheses by source. `COMBINED` is included only if it is the only one."""
    entries = get_entries_by_source(snapshot, run, kind)
    if len(entries) > 1:
        entries.pop(COMBINED, None)
    return {
        source: _convert_to_batch(snapshot.read_table(entry)) for source, entry in entries.items()
    }


def _convert_to_batch(table: pa.Table) -> HypothesisBatch:
    rows = zip(
        *(table[name].to_pylist() for name in ("ref", "text", "confidence", "carried")), strict=True
    )
    return HypothesisBatch(
        extract_spans(table),
        [
            Hypothesis(ref, text, confidence, carried_words)
            for ref, text, confidence, carried_words in rows
        ],
    )
