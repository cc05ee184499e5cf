"""`corpus redraft`: update a run's drafters with the current seed, and store a new run."""

from dataclasses import dataclass, replace
from functools import partial

from verseweave.catalog.output import OutputPath
from verseweave.catalog.runs import (
    read_run_spans,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, format_list
from verseweave.pipelines.draft_settings import DraftSettings, RedraftSettings, SyncSettings
from verseweave.pipelines.draft_steps import (
    build_draft_pipeline,
    build_run,
    report_fallback_source,
    report_seed_warnings,
    select_run_dictionaries,
)
from verseweave.pipelines.drafter_cache import check_has_drafter, load_drafters
from verseweave.pipelines.expected_scores import estimate_book_chrf, estimate_book_chrf3
from verseweave.runs.context import Context
from verseweave.runs.fallback_source import check_fallback_source
from verseweave.runs.source_selection import SourceSelector
from verseweave.runs.storage import check_run_outputs, store_run
from verseweave.schemas.passages import Passages
from verseweave.schemas.records import Draft
from verseweave.schemas.relations import DECISION_KINDS, Kind
from verseweave.schemas.verses import NO_SPANS, Spans, get_explicit_spans


@dataclass(frozen=True, kw_only=True)
class RedraftRequest:
    """The arguments of `Corpus.redraft`. Passages that are None default to those of `base_run`."""

    base_run: str
    seed_passages: str | None
    passages: str | None
    run_name: str | None
    output_path: OutputPath | None
    fallback_source: str | None = None
    sync_settings: SyncSettings | None = None
    """If set, the redraft reuses the verses of the `DecodingCache` of `base_run`."""
    clears_decoding_cache: bool = False


def run_redraft(context: Context, snapshot: Snapshot, request: RedraftRequest) -> Draft:
    """Update the drafters of `request.base_run` with the current seed, decode, and store a run."""
    base_run, attributes = request.base_run, snapshot.get_run_attributes(request.base_run)
    check_has_drafter(snapshot, base_run)
    target, settings = attributes.target, DraftSettings.from_json(attributes.settings)
    check_run_outputs(snapshot, request.run_name, request.output_path, target=target, kind="draft")
    changed_inputs = set(snapshot.list_changed_inputs(snapshot.get_entry(Kind.RUN, base_run)))
    if changed_sources := [
        source for source in attributes.sources if f"{Kind.EDITION}/{source}" in changed_inputs
    ]:
        raise InputError(
            f"{', '.join(changed_sources)} changed since {base_run}. Run `corpus draft` again."
        )
    sources = list(dict.fromkeys(filter(None, [*attributes.sources, request.fallback_source])))
    selector = SourceSelector(
        context=context,
        snapshot=snapshot,
        target=target,
        seed_passages=request.seed_passages or settings.seed_passages,
        random_seed=settings.random_seed,
        named_sources=sources,
    )
    base_seed, base_spans = read_run_spans(snapshot, base_run)
    has_excluded_verses = _check_redraft_seed(selector, request, base_seed)
    passages, requested_spans = _resolve_redraft_passages(selector, request, settings, base_spans)
    report_seed_warnings(selector, requested_spans)
    dictionaries = select_run_dictionaries(selector, settings.dictionaries, requested_spans)
    if request.fallback_source:
        check_fallback_source(selector, request.fallback_source, requested_spans)
    if fallback_source := request.fallback_source or settings.fallback_source:
        report_fallback_source(selector, fallback_source)
    cache = load_drafters(
        selector,
        base_run,
        requested_spans,
        fallback_source,
        has_excluded_verses=has_excluded_verses,
    )
    train_verses = selector.seed.filter_rows(
        ~selector.seed.mask_overlapping(cache.drafters[0].misaligned_spans.get(target, NO_SPANS))
    )
    # Drafters that have just been trained have the current lexicon decisions.
    has_same_decisions = not cache.entries or (
        (settings.redraft is None or settings.redraft.has_same_decisions)
        and not any(input_id.startswith(DECISION_KINDS) for input_id in changed_inputs)
    )
    if request.sync_settings:
        cache = cache.prepare_decoding_caches(
            is_valid=bool(settings.sync and settings.sync.text_digest)
            and not request.clears_decoding_cache
            and changed_inputs <= {f"{Kind.EDITION}/{target}"}
            and fallback_source == settings.fallback_source
        )
    result = build_draft_pipeline(
        selector,
        dictionaries,
        fallback_source,
        fast=settings.fast,
        is_sync=bool(request.sync_settings),
    ).redraft_verses(cache.drafters, train_verses, requested_spans, has_same_decisions)
    run = build_run(
        selector,
        result,
        run_name=request.run_name,
        sources=sources,
        passages=passages,
        requested_spans=requested_spans,
        dictionaries=dictionaries,
        settings=replace(
            settings,
            seed_passages=request.seed_passages or settings.seed_passages,
            passages=passages.text,
            decision_count=result.decision_count,
            dictionaries=[entry.name for entry in dictionaries],
            expected_chrf=estimate_book_chrf(result),
            expected_chrf3=estimate_book_chrf3(result),
            fallback_source=fallback_source,
            # The next sync keeps the options, and without a digest it decodes every verse again.
            sync=request.sync_settings
            or (settings.sync and replace(settings.sync, text_digest="")),
            redraft=RedraftSettings(base_run=base_run, has_same_decisions=has_same_decisions),
        ),
    )
    return store_run(
        context,
        snapshot,
        run,
        message=f"Redraft {base_run} as {run.name}",
        output_path=request.output_path,
        before_commit=partial(cache.put_entries, run_name=run.name),
    )


def _check_redraft_seed(
    selector: SourceSelector, request: RedraftRequest, base_seed: Spans
) -> bool:
    """Raise `InputError` if the seed excludes a verse that the base run was trained on.

    Verses that the target no longer has are no error. Return whether `request.seed_passages`
    excludes any of those, since the trained drafter would then leak them.
    """
    snapshot, target = selector.snapshot, selector.target
    seed_ranges = get_explicit_spans(
        snapshot.parse_passages(target, selector.seed_passages or "all")
    )
    excluded_spans = base_seed.filter_rows(
        ~base_seed.mask_overlapping(Spans.union([selector.seed, seed_ranges]))
    )
    if not excluded_spans:
        return False
    if refs := snapshot.read_verses(target, excluded_spans).refs:
        raise InputError(
            f"The seed lacks {len(refs):,} verses that {request.base_run} was trained on: "
            f"{format_list(refs, 5)}. Add them to --seed, or run `corpus draft` again."
        )
    return bool(request.seed_passages)


def _resolve_redraft_passages(
    selector: SourceSelector, request: RedraftRequest, settings: DraftSettings, base_spans: Spans
) -> tuple[Passages, Spans]:
    """Return the passages and the spans to draft."""
    snapshot, target, seed = selector.snapshot, selector.target, selector.seed
    passages = snapshot.parse_passages(target, request.passages or settings.passages)
    spans = selector.resolve_passages(
        passages if request.passages else snapshot.parse_passages(target, "all")
    )
    if not request.passages:
        passages = Passages(passages.text)
        spans = spans.filter_rows(
            spans.mask_overlapping(base_spans) & ~spans.mask_overlapping(seed)
        )
    if not spans:
        raise InputError(
            f"The seed now holds all that {request.base_run} drafted. Name --passages."
        )
    return passages, spans
