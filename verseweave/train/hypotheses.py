"""Completing a run with a model's translations from each source, and with their combination."""

from collections.abc import Sequence
from dataclasses import replace

from verseweave.adapters.engine import Translation
from verseweave.catalog.requested_verses import build_sorted_verses
from verseweave.catalog.runs import RunRecord
from verseweave.catalog.snapshot import Snapshot
from verseweave.runs.combination import combine_batches
from verseweave.runs.literals import LiteralEnforcer
from verseweave.schemas.verses import Spans
from verseweave.train.lines import DRAFTED, HELD_OUT, InputLine, group_hypotheses
from verseweave.workers import Workers


def add_translations(
    snapshot: Snapshot,
    run: RunRecord,
    lines: Sequence[InputLine],
    translations: Sequence[Translation],
    workers: Workers,
) -> RunRecord:
    """Return `run` as finished, with the hypotheses of `translations`, which parallel `lines`."""
    batches = group_hypotheses(lines, translations, DRAFTED)
    held_out_batches = group_hypotheses(lines, translations, HELD_OUT)
    spans = Spans.union(batch.spans for batch in batches.values())
    enforcer = LiteralEnforcer(snapshot, run.target, run.seed, list(batches), spans)
    batches = {source: enforcer.enforce_batch(batch, source) for source, batch in batches.items()}
    drafted_spans, hypotheses = combine_batches(
        snapshot,
        run.seed,
        by_source=batches,
        held_out=held_out_batches,
        workers=workers,
        target=run.target,
    )
    drafted_keys, skip_reasons = set(drafted_spans.keys.tolist()), run.skipped_verses
    skipped_rows = {
        (line.key, line.last_key, line.ref, "the model's translation is empty")
        for line in lines
        if line.role == DRAFTED and line.key not in drafted_keys
    }
    skipped_rows.update(
        zip(
            skip_reasons.keys.tolist(),
            skip_reasons.last_keys.tolist(),
            skip_reasons.refs,
            skip_reasons.texts,
            strict=True,
        )
    )
    return replace(
        run,
        drafted_spans=drafted_spans,
        hypotheses=hypotheses,
        skipped_verses=build_sorted_verses(skipped_rows),
        batches_by_source=batches,
        held_out_batches=held_out_batches,
        state="finished",
    )
