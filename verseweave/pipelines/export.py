"""`corpus export`: select the target, the test split and the sources, and write a shard."""

from collections.abc import Sequence
from dataclasses import dataclass

from verseweave.catalog.output import OutputPath
from verseweave.catalog.shard_passages import split_test_from_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, get_choice
from verseweave.rank import selection
from verseweave.runs.context import Context
from verseweave.runs.name_tagging import build_name_tagger
from verseweave.runs.source_selection import SourceSelector, check_licences
from verseweave.schemas.licences import ANY_LICENCE, LicenceFilter
from verseweave.schemas.names import BIBLE
from verseweave.schemas.passages import Passages
from verseweave.schemas.records import Exported
from verseweave.schemas.verses import NO_SPANS
from verseweave.shards.directory import check_shard_directory
from verseweave.shards.formats import FORMATS
from verseweave.shards.pipeline import Shard
from verseweave.shards.settings import ShardSettings


@dataclass(frozen=True, kw_only=True)
class ExportRequest:
    """The arguments of `Corpus.export`."""

    target: str | None
    sources: Sequence[str]
    top: int
    method: str
    settings: ShardSettings
    format: str
    output_directory: OutputPath
    licence_filter: LicenceFilter = ANY_LICENCE


def export_shard(context: Context, snapshot: Snapshot, request: ExportRequest) -> Exported:
    """Write a shard to `request.output_directory`, and return its line counts."""
    format_type = get_choice("format", request.format.lower(), FORMATS)
    check_shard_directory(request.output_directory, format_type)
    target, sources, settings = request.target, request.sources, request.settings
    if target is None:
        target = _select_target(snapshot, sources, request.licence_filter)
        scope = " in --sources" if sources else ""
        context.progress.note(f"The target is {target}, the edition with the fewest verses{scope}.")
        sources = [name for name in sources if name != target]
    passages = snapshot.parse_passages(target, settings.test) if settings.test else None

    def create_selector(held_out: Passages | None) -> SourceSelector:
        return SourceSelector(
            context=context,
            snapshot=snapshot,
            target=target,
            seed_passages=settings.seed,
            random_seed=settings.random_seed,
            named_sources=sources,
            licence_filter=request.licence_filter,
            method=request.method,
            top=request.top,
            held_out=held_out,
        )

    selector, test_spans = create_selector(passages), NO_SPANS
    if passages:
        test_spans, seed = split_test_from_seed(
            passages,
            selector.spans_by_edition,
            target,
            selector.seed,
            settings.seed,
            settings.random_seed,
        )
        if len(seed) < len(selector.seed):
            # A set such as family:NAME was ranked on a seed that included the random test verses.
            ranges = tuple(
                zip(test_spans.keys.tolist(), test_spans.last_keys.tolist(), strict=True)
            )
            selector = create_selector(Passages(passages.text, ranges))
    sources = selector.select_sources(test_spans)
    requested_spans = None if settings.asymmetric else test_spans
    misaligned_spans = (
        {} if settings.keep_misaligned else selector.find_misaligned_spans(sources, requested_spans)
    )
    tagger = (
        build_name_tagger(
            context,
            snapshot,
            target=target,
            seed=selector.seed,
            sources=sources,
            requested_spans=requested_spans,
            subset=settings.names,
        )
        if settings.names
        else None
    )
    shard = Shard(
        snapshot=snapshot,
        target=target,
        sources=sources,
        seed=selector.seed,
        test_spans=test_spans,
        misaligned_spans=misaligned_spans,
        settings=settings,
        tagger=tagger,
    )
    if test_spans and settings.config == "complete" and settings.asymmetric and not settings.strict:
        context.progress.note(
            f"--no-strict trains on the sources' test verses, so only the directions into "
            f"{target} have test lines."
        )
    return shard.write_files(
        request.output_directory, context.workers, context.progress, format_type
    )


def _select_target(
    snapshot: Snapshot, sources: Sequence[str], licence_filter: LicenceFilter
) -> str:
    """Return the edition with the fewest verses: of `sources`, or of the catalog if it is empty."""
    names = [name for name in sources if not selection.is_source_set(snapshot, name)]
    if len(set(sources)) == 1 and names:
        raise InputError(
            f"A shard needs two editions, and --sources has only {names[0]}. "
            "List another, or give --target."
        )
    check_licences(snapshot, names, licence_filter)
    if sources and not names:
        names = [
            member for name in sources for member in selection.list_related_editions(snapshot, name)
        ]
    editions = [snapshot.get_edition(name) for name in names or snapshot.editions]
    editions = [edition for edition in editions if licence_filter.allows(edition.licence)]
    if not editions:
        scope = f" under --licence {licence_filter.text}" if licence_filter.text else ""
        raise InputError(
            f"There is no edition to be the target{scope}. Ingest one, or name it with --target."
        )
    # Prefer Bible editions, even if the catalog has a smaller collection.
    return min(editions, key=lambda edition: (edition.collection != BIBLE, edition.verses)).edition
