"""A stored run's drafters, restored with the run's own seed, for work that stores no run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from verseweave.catalog.change import Change
from verseweave.catalog.resources import select_dictionaries
from verseweave.catalog.runs import load_run
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.drafter import Drafter
from verseweave.draft.inputs import DraftInputs
from verseweave.draft.pipeline import DraftPipeline
from verseweave.draft.serialisation import TrainedDrafter
from verseweave.errors import CatalogError
from verseweave.literals.protection import LiteralProtector
from verseweave.pipelines.draft_settings import DraftSettings
from verseweave.pipelines.drafter_cache import load_drafters
from verseweave.runs.context import Context
from verseweave.runs.source_selection import SourceSelector
from verseweave.schemas.relations import DECISION_KINDS, Kind
from verseweave.schemas.verses import NO_SPANS, Spans, Verses


class RunDrafters:
    """`run` has the target, the sources and the seed of the run."""

    def __init__(self, context: Context, snapshot: Snapshot, run_name: str) -> None:
        self._context, self._snapshot, self._run_name = context, snapshot, run_name
        self.run = load_run(snapshot, run_name)

    @property
    def settings(self) -> DraftSettings:
        return DraftSettings.from_json(self.run.settings)

    def build_selector(self, sources: Sequence[str]) -> SourceSelector:
        selector = SourceSelector(
            context=self._context,
            snapshot=self._snapshot,
            target=self.run.target,
            seed_passages=None,
            random_seed=self.settings.random_seed,
            named_sources=sources,
        )
        # The run's seed option may name a deleted file, or verses that were added after the run.
        selector.seed = self.run.seed
        return selector

    def load_drafters(self, *, updates_cache: bool) -> Sequence[TrainedDrafter]:
        """Read the cache. With `updates_cache`, one that had to be trained again is committed."""
        cache = load_drafters(self.build_selector(self.run.sources), self._run_name)
        if cache.outdated_run and updates_cache:
            # The drafters of a read-only catalog are still usable.
            with suppress(CatalogError), Change(self._snapshot) as change:
                cache.put_entries(change)
                change.commit(f"Train the drafter of {self._run_name} again")
        return cache.drafters

    def select_training_verses(self, drafter: TrainedDrafter) -> Verses:
        misaligned_spans = drafter.misaligned_spans.get(self.run.target, NO_SPANS)
        return self.run.seed.filter_rows(~self.run.seed.mask_overlapping(misaligned_spans))

    def restore_drafter(
        self, drafter: TrainedDrafter, spans: Spans, fallback_source: str | None = None
    ) -> Iterator[tuple[Drafter, LiteralProtector, DraftInputs]]:
        """Yield `drafter` with the current lexicon decisions, unless its sources lack `spans`."""
        target, settings = self.run.target, self.settings
        pipeline = DraftPipeline(
            snapshot=self._snapshot,
            target=target,
            random_seed=settings.random_seed,
            workers=self._context.workers,
            progress=self._context.progress,
            dictionaries=select_dictionaries(self._snapshot, target, settings.dictionaries),
            fallback_source=fallback_source,
        )
        return pipeline.restore_drafters(
            [drafter],
            self.select_training_verses(drafter),
            spans,
            reuse_entities=self._has_same_decisions(),
        )

    def _has_same_decisions(self) -> bool:
        entry, redraft = self._snapshot.get_entry(Kind.RUN, self._run_name), self.settings.redraft
        return (redraft is None or redraft.has_same_decisions) and not any(
            input_id.startswith(DECISION_KINDS)
            for input_id in self._snapshot.list_changed_inputs(entry)
        )
