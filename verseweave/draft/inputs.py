"""Loading the drafter's inputs from the catalog: the source texts and the named entities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.entity_loading import build_entity_list
from verseweave.draft.model.entities import EntityList
from verseweave.errors import InputError
from verseweave.names.run import build_run_lexicon
from verseweave.progress import Progress
from verseweave.schemas.verses import NO_SPANS, Spans, Verses
from verseweave.workers import Workers


@dataclass(frozen=True)
class VersePartition:
    """Verses that are drafted from the same `sources`, which are in rank order."""

    spans: Spans
    sources: Sequence[str]

    def add_source(self, source: str | None) -> "VersePartition":
        """Return a copy that ends with `source`, unless that is None or is a source already."""
        if source is None or source in self.sources:
            return self
        return VersePartition(self.spans, [*self.sources, source])


@dataclass(frozen=True)
class SourceTexts:
    """One source's raw text for the seed verses and the requested ones; "" where it has none."""

    seed_texts: Sequence[str]
    requested_texts: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class DraftInputs:
    """The drafter's inputs for one `VersePartition`."""

    spans: Spans
    """The verses to draft."""
    refs: Sequence[str]
    source_names: Sequence[str]
    sources: list[SourceTexts]
    entity_list: EntityList
    decision_count: int
    """The number of lexicon decisions that were used."""


def read_sources(
    snapshot: Snapshot,
    seed: Spans,
    partition: VersePartition,
    misaligned_spans: Mapping[str, Spans],
) -> tuple[Spans, list[SourceTexts]]:
    """Return the verses of `partition` that any of its sources has, and each source's texts."""
    relevant_spans = Spans.union([seed, partition.spans])
    editions = {
        name: snapshot.read_verses(name, filter_spans=relevant_spans) for name in partition.sources
    }
    spans = Spans.union_finest(editions.values())
    spans = spans.filter_rows(spans.mask_overlapping(partition.spans))
    sources = _select_source_texts(editions, misaligned_spans, seed, spans)
    _check_seed_overlap(dict(zip(editions, sources, strict=True)))
    return spans, sources


def read_parallel_texts(snapshot: Snapshot, sources: Sequence[str]) -> list[list[str]]:
    """Return the full text of `sources` as parallel lists, [source][verse]."""
    editions = [snapshot.read_verses(name) for name in sources]
    spans = Spans.union_finest(editions)
    return [verses.get_texts(spans) for verses in editions]


def load_draft_inputs(
    snapshot: Snapshot,
    *,
    target: str,
    seed: Verses,
    partition: VersePartition,
    misaligned: Mapping[str, Spans],
    workers: Workers,
    progress: Progress,
) -> DraftInputs | None:
    """Read the source texts and detect names. Return None if no source has a requested verse."""
    spans, sources = read_sources(snapshot, seed, partition, misaligned)
    if not spans:
        return None
    relevant_spans = Spans.union([seed, partition.spans])
    with progress.working("Finding names"):
        run_entities = build_run_lexicon(
            snapshot, target, seed, partition.sources, relevant_spans, workers
        )
    entity_list = build_entity_list(snapshot, run_entities, target, partition.sources, seed, spans)
    return DraftInputs(
        spans=spans,
        refs=snapshot.resolve_refs(spans, partition.sources),
        source_names=partition.sources,
        sources=sources,
        entity_list=entity_list,
        decision_count=run_entities.decision_count,
    )


def _select_source_texts(
    editions: Mapping[str, Verses], misaligned_spans: Mapping[str, Spans], seed: Spans, spans: Spans
) -> list[SourceTexts]:
    """Blank the misaligned verses, except for a requested verse that no aligned source has."""
    aligned_editions = [
        verses.filter_rows(~verses.mask_overlapping(misaligned_spans.get(name, NO_SPANS)))
        for name, verses in editions.items()
    ]
    requested_texts = [verses.get_texts(spans) for verses in aligned_editions]
    coverage_mask = [any(texts) for texts in zip(*requested_texts, strict=True)]
    return [
        SourceTexts(
            aligned_verses.get_texts(seed),
            [
                text if is_covered else fallback_text
                for text, fallback_text, is_covered in zip(
                    texts, all_verses.get_texts(spans), coverage_mask, strict=True
                )
            ],
        )
        for aligned_verses, all_verses, texts in zip(
            aligned_editions, editions.values(), requested_texts, strict=True
        )
    ]


def _check_seed_overlap(sources: Mapping[str, SourceTexts]) -> None:
    if disjoint_sources := [name for name, texts in sources.items() if not any(texts.seed_texts)]:
        raise InputError(
            f"Cannot train on {', '.join(disjoint_sources)}: no verse of the seed is present and "
            "correctly aligned there. Change --sources or --seed."
        )
