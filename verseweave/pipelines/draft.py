"""`corpus draft`: from a request to a stored run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from verseweave.catalog.change import Change
from verseweave.catalog.manifest import Entry
from verseweave.catalog.output import OutputPath
from verseweave.catalog.runs import (
    RunRecord,
    put_run,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.drafter import DEFAULT_CONFIG, FAST_CONFIG
from verseweave.draft.inputs import VersePartition
from verseweave.draft.pipeline import DraftResult
from verseweave.errors import InputError
from verseweave.pipelines.draft_settings import DraftSettings, SyncSettings
from verseweave.pipelines.draft_steps import (
    build_draft_pipeline,
    build_run,
    report_fallback_source,
    report_seed_warnings,
    select_run_dictionaries,
)
from verseweave.pipelines.drafter_cache import DrafterCache
from verseweave.pipelines.expected_scores import estimate_book_chrf, estimate_book_chrf3
from verseweave.pipelines.per_source import draft_per_source
from verseweave.runs.context import Context
from verseweave.runs.fallback_source import check_fallback_source, select_fallback_source
from verseweave.runs.source_selection import SourceSelector
from verseweave.runs.storage import check_run_outputs, store_run
from verseweave.schemas.attributes import ResourceAttributes
from verseweave.schemas.licences import ANY_LICENCE, LicenceFilter
from verseweave.schemas.records import Draft
from verseweave.schemas.verses import NO_SPANS, Spans, Verses

_PER_SOURCE_TOP = 10


@dataclass(frozen=True, kw_only=True)
class DraftRequest:
    """The arguments of `Corpus.draft`."""

    target: str
    seed_passages: str | None
    passages: str
    sources: Sequence[str]
    run_name: str | None
    top: int | None = None
    method: str = "auto"
    random_seed: int = 0
    keep_misaligned: bool = False
    per_source: bool = False
    fast: bool = False
    dictionaries: Sequence[str] | None = None
    """None selects the dictionaries that were imported for the target's language."""
    fallback_source: str | None = None
    """None selects the default of `select_fallback_source`."""
    output_path: OutputPath | None = None
    licence_filter: LicenceFilter = ANY_LICENCE
    sync_settings: SyncSettings | None = None

    @property
    def candidate_count(self) -> int:
        """The number of top-ranked sources to consider: `top`, or its default for these options."""
        if self.top is not None:
            return self.top
        return (
            _PER_SOURCE_TOP
            if self.per_source
            else (FAST_CONFIG if self.fast else DEFAULT_CONFIG).candidate_count
        )


def run_draft(context: Context, snapshot: Snapshot, request: DraftRequest) -> Draft:
    """Compute the run that `request` describes, and store it."""
    run, put_extra_entries = _compute_draft(context, snapshot, request)
    return store_run(
        context,
        snapshot,
        run,
        message=_format_commit_message(request, run),
        output_path=request.output_path,
        before_commit=put_extra_entries,
    )


def prepare_draft_change(
    context: Context, snapshot: Snapshot, request: DraftRequest
) -> tuple[Change, str]:
    """Compute the run on a cluster worker. Return a change and a message for the coordinator.

    The caller must commit the change inside `with`, which deletes its staged files.
    """
    run, put_extra_entries = _compute_draft(context, snapshot, request)
    with Change(snapshot) as change:
        put_extra_entries(change)
        put_run(snapshot, change, run)
        return change.detach_staged_files(), _format_commit_message(request, run)


def _format_commit_message(request: DraftRequest, run: RunRecord) -> str:
    return f"Draft {request.passages} of {run.target} as {run.name}"


def _compute_draft(
    context: Context, snapshot: Snapshot, request: DraftRequest
) -> tuple[RunRecord, Callable[[Change], None]]:
    """Select sources, train the drafter on the seed, and decode the passages.

    Return the run, and a function that adds its ranking and its trained drafters to a change.
    """
    selector = SourceSelector(
        context=context,
        snapshot=snapshot,
        target=request.target,
        seed_passages=request.seed_passages,
        random_seed=request.random_seed,
        named_sources=request.sources,
        licence_filter=request.licence_filter,
        method=request.method,
        top=request.candidate_count,
    )
    target, seed = request.target, selector.seed
    check_run_outputs(snapshot, request.run_name, request.output_path, target=target, kind="draft")
    passages = snapshot.parse_passages(target, request.passages)
    requested_spans = selector.resolve_passages(passages)
    report_seed_warnings(selector, requested_spans)
    dictionaries = select_run_dictionaries(selector, request.dictionaries, requested_spans)
    partitions = [
        _add_gloss_sources(selector, VersePartition(spans, sources), dictionaries)
        for spans, sources in selector.partition_spans(requested_spans)
    ]
    fallback_source = _resolve_fallback_source(selector, request, partitions, requested_spans)
    partitions = [partition.add_source(fallback_source) for partition in partitions]
    sources = _list_sources(partitions)
    misaligned_spans = (
        {} if request.keep_misaligned else selector.find_misaligned_spans(sources, requested_spans)
    )
    train_verses = seed.filter_rows(~seed.mask_overlapping(misaligned_spans.get(target, NO_SPANS)))
    pipeline = build_draft_pipeline(
        selector,
        dictionaries,
        fallback_source,
        fast=request.fast,
        is_sync=bool(request.sync_settings),
    )

    def draft_partitions(verses: Verses, verse_partitions: Sequence[VersePartition]) -> DraftResult:
        return pipeline.draft_partitions(verses, verse_partitions, misaligned_spans)

    result, by_source, held_out = (
        draft_per_source(selector, train_verses, partitions, draft_partitions)
        if request.per_source
        else (draft_partitions(train_verses, partitions), {}, {})
    )
    run = build_run(
        selector,
        result,
        run_name=request.run_name,
        sources=sources,
        passages=passages,
        requested_spans=requested_spans,
        dictionaries=dictionaries,
        settings=DraftSettings(
            keep_misaligned=request.keep_misaligned,
            per_source=request.per_source,
            fast=request.fast,
            sync=request.sync_settings,
            misaligned_count=sum(map(len, misaligned_spans.values())),
            seed_passages=request.seed_passages or "all",
            passages=passages.text,
            random_seed=request.random_seed,
            decision_count=result.decision_count,
            dictionaries=[entry.name for entry in dictionaries],
            fallback_source=fallback_source,
            expected_chrf={} if request.per_source else estimate_book_chrf(result),
            expected_chrf3={} if request.per_source else estimate_book_chrf3(result),
        ),
    )

    def store_ranking_and_drafters(change: Change) -> None:
        selector.store_ranking(change)
        DrafterCache(drafters=result.trained_drafters).put_entries(change, run.name)

    return replace(
        run, batches_by_source=by_source, held_out_batches=held_out
    ), store_ranking_and_drafters


def _list_sources(partitions: Sequence[VersePartition]) -> list[str]:
    return list(dict.fromkeys(name for partition in partitions for name in partition.sources))


def _resolve_fallback_source(
    selector: SourceSelector,
    request: DraftRequest,
    partitions: Sequence[VersePartition],
    requested_spans: Spans,
) -> str | None:
    """Check or select the fallback source, and report it. A per-source run has none."""
    if request.per_source:
        if request.fallback_source:
            raise InputError(
                "--per-source drafts from each source alone, so it takes no --fallback-source."
            )
        return None
    if request.fallback_source:
        check_fallback_source(selector, request.fallback_source, requested_spans)
    name = request.fallback_source or select_fallback_source(
        selector, _list_sources(partitions), requested_spans
    )
    report_fallback_source(selector, name)
    return name


def _add_gloss_sources(
    selector: SourceSelector, partition: VersePartition, dictionaries: Sequence[Entry]
) -> VersePartition:
    """Add a source for each dictionary whose gloss languages `partition` has no source in."""
    sources = list(partition.sources)
    for entry in dictionaries:
        languages = ResourceAttributes.from_json(entry.attributes).from_languages
        if not any(
            selector.snapshot.get_edition(source).language in languages for source in sources
        ):
            candidates = [
                source
                for language in languages
                for source in selector.find_source_in_language(language, partition.spans)
            ]
            sources += candidates[:1]
            if not candidates:
                selector.context.progress.note(
                    f"{entry.name} cannot help, with no source in {' or '.join(languages)}."
                )
    return VersePartition(partition.spans, sources)
