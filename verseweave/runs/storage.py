"""Store a run of any kind: its catalog entries, its `Draft` record and its optional TSV file."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verseweave.catalog.change import Change
from verseweave.catalog.conflicts import describe_conflicts, read_conflicts
from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.export_log import record_run_output
from verseweave.catalog.output import OutputPath
from verseweave.catalog.runs import RunRecord, check_run_name, put_run
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.runs.context import Context
from verseweave.schemas.names import check_name
from verseweave.schemas.records import Draft, Hypothesis
from verseweave.schemas.relations import MACHINE, Kind
from verseweave.schemas.verdicts import classify_books
from verseweave.schemas.verses import Spans
from verseweave.writers import documents
from verseweave.writers.verses import Verse, renumber_verses


def build_draft_record(run: RunRecord) -> Draft:
    """Convert `run` to the record that the API returns."""
    skip_reasons = dict(zip(run.skipped_verses.refs, run.skipped_verses.texts, strict=True))
    settings = run.shared_settings
    return Draft(
        run=run.name,
        target=run.target,
        sources=list(run.sources),
        hypotheses=list(run.hypotheses),
        skipped=skip_reasons,
        expected=settings.expected_chrf,
        expected_chrf3=settings.expected_chrf3,
        verdicts=classify_books(settings.expected_chrf3),
    )


def store_run(
    context: Context,
    snapshot: Snapshot,
    run: RunRecord,
    *,
    message: str,
    output_path: OutputPath | None = None,
    before_commit: Callable[[Change], None] = lambda change: None,
) -> Draft:
    """Commit `run`, and write `output_path`. `before_commit` can add entries to the version."""
    verses = _renumber_hypotheses(snapshot, run) if output_path else []
    with Change(snapshot) as change:
        before_commit(change)
        put_run(snapshot, change, run)
        if output_path:
            record_run_output(snapshot, change, _replace_hypotheses(run, verses), output_path.path)
        change.commit(message)
    if run.name in snapshot.entries[Kind.RUN] and not run.initial_entry:
        context.progress.note(
            f"This replaces the run {run.name}. The old one stays in version {snapshot.version}."
        )
    for note in describe_conflicts(run.target, read_conflicts(snapshot, run.target)):
        context.progress.note(note)
    if output_path:
        with output_path.write_file() as temporary_path:
            temporary_path.write_bytes(documents.render_tsv(verses))
    return build_draft_record(run)


def build_default_run_name(target: str, signature: str) -> str:
    """Return the name of a run for which the user gave none."""
    return f"{target[:100]}-{signature[:6]}"


def check_run_outputs(
    snapshot: Snapshot,
    run_name: str | None,
    output_path: OutputPath | None,
    *,
    target: str,
    kind: str,
) -> None:
    """Reject an invalid or taken `run_name`, or an invalid `output_path`, before any work."""
    if run_name is not None:
        check_name("a run", run_name)
        check_run_name(snapshot, run_name, target, kind)
    check_output_path(output_path)


def check_output_path(output_path: OutputPath | None) -> None:
    """Raise `InputError` if `output_path` is set and hypotheses cannot be written to it."""
    if output_path:
        output_path.check_writable()
        if output_path.path.suffix.lower() not in (".tsv", ".txt"):
            raise InputError(
                f"Cannot write a draft as {output_path.path.name}. End the name in .tsv."
            )


def _renumber_hypotheses(snapshot: Snapshot, run: RunRecord) -> list[Verse]:
    """Return the hypotheses of `run` in the target's versification, as `corpus write` does."""
    spans = zip(run.drafted_spans.keys.tolist(), run.drafted_spans.last_keys.tolist(), strict=True)
    verses = [
        Verse(*span, span, hypothesis.ref, hypothesis.text, MACHINE, hypothesis.confidence)
        for hypothesis, span in zip(run.hypotheses, spans, strict=True)
    ]
    return renumber_verses(verses, EditionNumbering(snapshot, run.target).to_native)


def _replace_hypotheses(run: RunRecord, verses: Sequence[Verse]) -> RunRecord:
    """Return `run` with `verses` as its hypotheses. Renumbering may have merged some verses."""
    verses = sorted(verses, key=lambda verse: verse.english_span)
    keys, last_keys = np.array([verse.english_span for verse in verses], np.int64).reshape(-1, 2).T
    hypotheses = [Hypothesis(verse.id, verse.text, verse.confidence, []) for verse in verses]
    return replace(run, drafted_spans=Spans(keys, last_keys), hypotheses=hypotheses)
