"""The steps that `corpus draft` and `corpus redraft` share."""

from collections.abc import Sequence

from verseweave.catalog.copies import check_not_induced_from_copy
from verseweave.catalog.manifest import Entry
from verseweave.catalog.requested_verses import list_skipped_verses
from verseweave.catalog.resources import check_no_induction_overlap, select_dictionaries
from verseweave.catalog.runs import (
    RunRecord,
    collect_run_inputs,
)
from verseweave.catalog.seeds import read_edited_drafts
from verseweave.draft.drafter import DEFAULT_CONFIG, FAST_CONFIG
from verseweave.draft.pipeline import LIBRARIES, DraftPipeline, DraftResult
from verseweave.pipelines.draft_settings import DraftSettings
from verseweave.runs.source_selection import SourceSelector
from verseweave.runs.storage import build_default_run_name
from verseweave.schemas.attributes import ResourceAttributes
from verseweave.schemas.passages import Passages
from verseweave.schemas.verdicts import describe_small_seed
from verseweave.schemas.verses import Spans


def report_fallback_source(selector: SourceSelector, name: str) -> None:
    selector.context.progress.note(
        f"Words that cannot be translated are carried from {name}. "
        "--fallback-source selects another edition."
    )


def build_draft_pipeline(
    selector: SourceSelector,
    dictionaries: Sequence[Entry],
    fallback_source: str | None,
    *,
    fast: bool,
    is_sync: bool,
) -> DraftPipeline:
    return DraftPipeline(
        snapshot=selector.snapshot,
        target=selector.target,
        random_seed=selector.random_seed,
        workers=selector.context.workers,
        progress=selector.context.progress,
        config=FAST_CONFIG if fast else DEFAULT_CONFIG,
        dictionaries=dictionaries,
        fallback_source=fallback_source,
        caches_decoding=is_sync,
        edited_drafts=read_edited_drafts(
            selector.snapshot, selector.target, selector.seed_passages
        ),
    )


def select_run_dictionaries(
    selector: SourceSelector, names: Sequence[str] | None, requested_spans: Spans
) -> list[Entry]:
    """Return the dictionaries `names`, or if that is None, the imported ones of the target.

    An induced dictionary contains target text from outside the seed, so it must be named.
    """
    entries = [
        entry
        for entry in select_dictionaries(selector.snapshot, selector.target, names)
        if names is not None or ResourceAttributes.from_json(entry.attributes).induced_from is None
    ]
    check_no_induction_overlap(entries, selector.target, requested_spans)
    check_not_induced_from_copy(selector.snapshot, entries, selector.target, selector.seed)
    if entries:
        selector.context.progress.note(
            f"Using the dictionary {', '.join(entry.name for entry in entries)}."
        )
    return entries


def report_seed_warnings(selector: SourceSelector, requested_spans: Spans) -> None:
    """Report a note if the seed overlaps `requested_spans`, and another if it is too small."""
    if overlap_count := requested_spans.mask_overlapping(selector.seed).sum():
        selector.context.progress.note(
            f"{overlap_count:,} of the verses to draft are in the seed, and cannot be scored. "
            "Name a smaller --seed to test on them."
        )
    if warning := describe_small_seed(len(selector.seed)):
        selector.context.progress.note(warning)


def build_run(
    selector: SourceSelector,
    result: DraftResult,
    *,
    run_name: str | None,
    sources: Sequence[str],
    passages: Passages,
    requested_spans: Spans,
    dictionaries: Sequence[Entry],
    settings: DraftSettings,
) -> RunRecord:
    snapshot, editions = selector.snapshot, [selector.target, *sources]
    signature = selector.seed.compute_signature(
        requested_spans.compute_signature(),
        settings.to_json(),
        collect_run_inputs(snapshot, editions),
    )
    return RunRecord(
        name=run_name or build_default_run_name(selector.target, signature),
        kind="draft",
        engine="drafter",
        target=selector.target,
        sources=sources,
        settings=settings.to_json(),
        libraries=LIBRARIES,
        seed=selector.seed,
        drafted_spans=result.spans,
        hypotheses=result.hypotheses,
        skipped_verses=list_skipped_verses(
            snapshot, editions, passages, requested_spans, result.spans
        ),
        resource_inputs={entry.id: entry.file for entry in dictionaries},
    )
