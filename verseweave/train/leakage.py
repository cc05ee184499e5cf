"""Which verses a neural model may have been trained on, so that it is never scored on them."""

from collections.abc import Sequence

from verseweave.catalog.runs import RunRecord, load_run, read_run_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.passages import Passages
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans, Verses
from verseweave.shards.mixing import MixComponent
from verseweave.train.recipe import RecipeStage
from verseweave.train.run_settings import TrainRunSettings

_PRETRAINING_TEST_FRACTION = 0.1


def select_pretraining_test_spans(spans: Spans, random_seed: int) -> Spans:
    """Return the random tenth of `spans` that a stage without the target holds out for testing."""
    return spans.filter_rows(
        spans.mask_passages(
            Passages("", random_count=int(_PRETRAINING_TEST_FRACTION * len(spans))),
            random_seed=random_seed,
        )
    )


def select_proxy_target(snapshot: Snapshot, sources: Sequence[str], stage: RecipeStage) -> str:
    """Return the source that is the shard's target in a stage without the real target."""
    if stage.data == "sister":
        return sources[0]
    return max(sources, key=lambda source: len(snapshot.read_spans(source)))


def find_training_verses(snapshot: Snapshot, run: RunRecord, edition: str) -> Verses:
    """Return the verses of `edition` that `run` or its parent may have used in training."""
    verses, settings = snapshot.read_verses(edition), TrainRunSettings.from_json(run.settings)
    if edition not in snapshot.list_parallel_editions(run.target):
        mixed_spans = Spans.union(
            MixComponent.parse(snapshot, run.target, text).read_spans(snapshot, edition)
            for text in settings.recipe.mix
        )
        return verses.filter_rows(verses.mask_overlapping(mixed_spans))
    is_trained = verses.mask_overlapping(run.seed) & (edition in (run.target, *run.sources))
    if edition in run.sources:
        for stage in settings.recipe.stages:
            if stage.excludes_target:
                spans = snapshot.read_spans(select_proxy_target(snapshot, run.sources, stage))
                is_trained |= ~verses.mask_overlapping(
                    select_pretraining_test_spans(spans, settings.random_seed)
                )
            is_trained |= stage.data == "asymmetric"
        if settings.strict:
            _, requested_spans = read_run_spans(snapshot, run.name)
            is_trained &= verses.mask_overlapping(run.seed) | ~verses.mask_overlapping(
                requested_spans
            )
    if settings.parent_run in snapshot.entries[Kind.RUN] and edition != run.target:
        parent_run = load_run(snapshot, settings.parent_run)
        is_trained |= verses.mask_overlapping(find_training_verses(snapshot, parent_run, edition))
    return verses.filter_rows(is_trained)
