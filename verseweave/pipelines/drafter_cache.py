"""The cache of a run's trained drafters, which are trained again when it cannot be used."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from verseweave.catalog.change import Change
from verseweave.catalog.manifest import Entry
from verseweave.catalog.resources import select_dictionaries
from verseweave.catalog.runs import list_drafter_entries, read_run_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.versions import belongs_to_run
from verseweave.draft.decoding_cache import DecodingCache
from verseweave.draft.drafter import DEFAULT_CONFIG, FAST_CONFIG
from verseweave.draft.fingerprint import compute_fingerprint
from verseweave.draft.inputs import VersePartition
from verseweave.draft.pipeline import DraftPipeline
from verseweave.draft.serialisation import TrainedDrafter, deserialise_drafter, serialise_drafter
from verseweave.errors import CatalogError, InputError
from verseweave.pipelines.draft_settings import DraftSettings
from verseweave.runs.source_selection import SourceSelector
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import BOOK
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import NO_SPANS, Spans


@dataclass(frozen=True, kw_only=True)
class DrafterCache:
    """The trained drafters of a run, one for each partition of its verses."""

    drafters: Sequence[TrainedDrafter]
    entries: Sequence[Entry] = ()
    """The catalog entries that hold `drafters`. Empty if they have just been trained."""
    outdated_run: str | None = None
    """The run whose unusable cache `drafters` replace. None if they were trained on a larger seed
    than that run's, which would leak into a later redraft from its own seed."""

    def prepare_decoding_caches(self, *, is_valid: bool) -> "DrafterCache":
        """Return a copy whose decoding caches will be stored. They are empty unless `is_valid`."""
        drafters = [
            drafter
            if is_valid and drafter.decoding_cache
            else replace(drafter, decoding_cache=DecodingCache())
            for drafter in self.drafters
        ]
        return DrafterCache(drafters=drafters)

    def put_entries(self, change: Change, run_name: str | None = None) -> None:
        """Add the drafters to `change`, as the cache of `run_name` and of `outdated_run`."""
        entries = self.entries or [
            change.prepare_entry(
                Kind.DRAFTER, "", serialise_drafter(drafter), {"fingerprint": compute_fingerprint()}
            )
            for drafter in self.drafters
        ]
        names = list(filter(None, [run_name, self.outdated_run]))
        change.drop_entries(
            lambda entry: (
                entry.kind == Kind.DRAFTER and any(belongs_to_run(entry, name) for name in names)
            )
        )
        for name in names:
            for index, entry in enumerate(entries):
                change.put_entry(replace(entry, name=f"{name}, {index}"))


def check_has_drafter(snapshot: Snapshot, run_name: str) -> None:
    if not list_drafter_entries(snapshot, run_name):
        raise InputError(f"The run {run_name} has no drafter. Name a plain run of `corpus draft`.")


def load_drafters(
    selector: SourceSelector,
    run_name: str,
    requested_spans: Spans = NO_SPANS,
    fallback_source: str | None = None,
    *,
    has_excluded_verses: bool = False,
) -> DrafterCache:
    """Read the drafters of `run_name`, or train them again if the cache is outdated or unreadable.

    `selector` has the run's sources and the current seed. New drafters cover the run's verses and
    `requested_spans`. The caller stores them with `DrafterCache.put_entries`. They are also trained
    again if `fallback_source` is given and they do not attend to it, or if `has_excluded_verses`:
    they were trained on verses that the seed's passages now exclude.
    """
    snapshot, entries = selector.snapshot, list_drafter_entries(selector.snapshot, run_name)
    settings = DraftSettings.from_json(snapshot.get_run_attributes(run_name).settings)
    fallback_source = fallback_source or settings.fallback_source
    reason = "was trained by another version of verseweave"
    if has_excluded_verses:
        reason = "was trained on removed verses that are outside --seed"
    elif all(entry.attributes.get("fingerprint") == compute_fingerprint() for entry in entries):
        try:
            drafters = [deserialise_drafter(snapshot.read_table(entry)) for entry in entries]
            if all(_has_selected_source(drafter, fallback_source) for drafter in drafters):
                return DrafterCache(drafters=drafters, entries=entries)
            reason = f"does not use {fallback_source}"
        except CatalogError:
            reason = "has a missing or damaged file"
    selector.context.progress.note(
        f"The cached drafter of the run {run_name} {reason}. "
        "Training it again from the run's settings and sources, and the current seed."
    )
    run_seed, run_requested_spans = read_run_spans(snapshot, run_name)
    drafters = train_drafters(
        selector,
        replace(settings, fallback_source=fallback_source),
        Spans.union([run_requested_spans, requested_spans]),
    )
    is_replacement = (
        drafters
        and not has_excluded_verses
        and fallback_source == settings.fallback_source
        and selector.seed.mask_overlapping(run_seed).all()
    )
    return DrafterCache(drafters=drafters, outdated_run=run_name if is_replacement else None)


def _has_selected_source(drafter: TrainedDrafter, source: str | None) -> bool:
    return source is None or source in (
        drafter.sources[index] for index in drafter.state.source_indices
    )


def train_drafters(
    selector: SourceSelector, settings: DraftSettings, spans: Spans
) -> list[TrainedDrafter]:
    """Train drafters for `spans` on the seed and the named sources of `selector`."""
    snapshot, target, seed = selector.snapshot, selector.target, selector.seed
    config = FAST_CONFIG if settings.fast else DEFAULT_CONFIG
    misaligned = (
        {}
        if settings.keep_misaligned
        else selector.find_misaligned_spans(selector.named_sources, spans)
    )
    partitions = (
        _partition_verses(selector, spans)
        if len(selector.named_sources) > config.source_count
        else [VersePartition(spans, selector.named_sources)]
    )
    return DraftPipeline(
        snapshot=snapshot,
        target=target,
        random_seed=selector.random_seed,
        workers=selector.context.workers,
        progress=selector.context.progress,
        config=config,
        dictionaries=select_dictionaries(snapshot, target, settings.dictionaries),
        fallback_source=settings.fallback_source,
    ).train_drafters(
        seed.filter_rows(~seed.mask_overlapping(misaligned.get(target, NO_SPANS))),
        [partition.add_source(settings.fallback_source) for partition in partitions],
        misaligned,
    )


def _partition_verses(selector: SourceSelector, spans: Spans) -> list[VersePartition]:
    """Group the books of `spans` by testament and by the first source that has them.

    A run records only the union of its partitions' sources. One drafter for all of them would keep
    the best sources for the seed, which may lack a whole testament.
    """

    def list_sources(verses: Spans) -> tuple[str, ...]:
        return tuple(
            name
            for name in selector.named_sources
            if verses.mask_overlapping(selector.spans_by_edition[name]).any()
        )

    books_by_group, books = defaultdict(list), spans.keys // BOOK
    for book in np.unique(books).tolist():
        first_source = list_sources(spans.filter_rows(books == book))[:1]
        books_by_group[book < BOOK_NUMBERS["MAT"], first_source].append(book)
    books_by_sources: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for group in books_by_group.values():
        books_by_sources[list_sources(spans.filter_rows(np.isin(books, group)))] += group
    return [
        VersePartition(spans.filter_rows(np.isin(books, group)), sources)
        for sources, group in books_by_sources.items()
        if sources
    ]
