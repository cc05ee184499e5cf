"""Sampling a finished run's verses again from its cached drafters, for system combination."""

from collections import defaultdict
from dataclasses import replace

import pyarrow.compute as pc

from verseweave.catalog.resources import select_dictionaries
from verseweave.catalog.runs import RunRecord
from verseweave.catalog.snapshot import Snapshot
from verseweave.consensus.evidence import EvidenceBySpan
from verseweave.draft.drafter import DEFAULT_CONFIG
from verseweave.draft.evidence import sample_evidence
from verseweave.draft.pipeline import DraftPipeline
from verseweave.pipelines.draft_settings import DraftSettings
from verseweave.pipelines.drafter_cache import DrafterCache, load_drafters
from verseweave.runs.context import Context
from verseweave.runs.source_selection import SourceSelector
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import NO_SPANS, Spans

_SUPPLIED_ORIGINS = ("approved", "dictionary", "corrected")


def sample_run(
    context: Context, snapshot: Snapshot, run: RunRecord, spans: Spans
) -> tuple[EvidenceBySpan, DrafterCache]:
    """Return the evidence of the draft `run` for `spans`, and the drafters that it came from."""
    settings = DraftSettings.from_json(run.settings)
    selector = SourceSelector(
        context=context,
        snapshot=snapshot,
        target=run.target,
        seed_passages=None,
        random_seed=settings.random_seed,
        named_sources=run.sources,
    )
    # The run's seed option may name a deleted file, or verses that were added after the run.
    selector.seed = run.seed
    cache = load_drafters(selector, run.name)
    misaligned_spans = cache.drafters[0].misaligned_spans.get(run.target, NO_SPANS)
    restored_drafters = DraftPipeline(
        snapshot=snapshot,
        target=run.target,
        random_seed=settings.random_seed,
        workers=context.workers,
        progress=context.progress,
        dictionaries=select_dictionaries(snapshot, run.target, settings.dictionaries),
    ).restore_drafters(
        cache.drafters,
        run.seed.filter_rows(~run.seed.mask_overlapping(misaligned_spans)),
        spans,
        reuse_entities=settings.redraft is None or settings.redraft.has_same_decisions,
    )
    evidence_by_span, required_forms = {}, _read_supplied_words(snapshot, run.name)
    for drafter, _, inputs in restored_drafters:
        with context.progress.working(f"Sampling the drafter of {run.name}"):
            evidence_by_index = sample_evidence(
                drafter,
                [source.requested_texts for source in inputs.sources],
                inputs.entity_list.requested_entity_ids,
                DEFAULT_CONFIG.search_config,
                context.workers,
            )
        keys, last_keys = inputs.spans.keys.tolist(), inputs.spans.last_keys.tolist()
        for index, evidence in evidence_by_index.items():
            evidence_by_span[keys[index], last_keys[index]] = replace(
                evidence, required_forms=required_forms[keys[index]]
            )
    return evidence_by_span, cache


def _read_supplied_words(snapshot: Snapshot, run_name: str) -> defaultdict[int, list[str]]:
    """Return the words of the run that came from people, by verse key."""
    words_by_key = defaultdict(list)
    if entry := snapshot.entries[Kind.WORDS].get(run_name):
        table = snapshot.read_table(entry).filter(pc.field("origin").isin(_SUPPLIED_ORIGINS))
        for key, word in zip(table["key"].to_pylist(), table["word"].to_pylist(), strict=True):
            words_by_key[key].append(word)
    return words_by_key
