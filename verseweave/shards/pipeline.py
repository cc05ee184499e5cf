"""Exporting a shard: run the SQL macro that plans its lines, and write their text."""

import json
import math
import random
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain, groupby, islice, permutations
from pathlib import Path
from typing import TYPE_CHECKING

from verseweave.catalog.copies import check_not_induced_from_copy
from verseweave.catalog.output import OutputPath
from verseweave.catalog.query import open_query
from verseweave.catalog.shard_passages import list_refs
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.names.masking import MaskedVerse
from verseweave.progress import Progress
from verseweave.schemas.records import Exported
from verseweave.schemas.verses import NO_SPANS, Spans, Verses
from verseweave.shards import queries
from verseweave.shards.card import render_dataset_card
from verseweave.shards.directory import DATASET_CARD, MANIFEST, write_shard_files
from verseweave.shards.formats import ShardFormat, TableFormat, TextFormat
from verseweave.shards.lines import SPLITS, LineBlock, LinePool, Row
from verseweave.shards.mixing import (
    MixComponent,
    SentencePair,
    check_mix_leakage,
    find_replaced_pairs,
    list_synthetic_sets,
)
from verseweave.shards.postprocess import (
    interleave_rows,
    is_within_length_limits,
    oversample_rows,
)
from verseweave.shards.preprocess import (
    TextTransform,
    build_normaliser,
    build_segmenter,
    compose_transforms,
    train_bpe_model,
)
from verseweave.shards.settings import ShardSettings
from verseweave.shards.tagged import TaggedLines
from verseweave.workers import Workers, map_parallel

if TYPE_CHECKING:
    from verseweave.names.tagger import NameTagger

_BATCH_SIZE = 16_384


@dataclass(frozen=True, kw_only=True)
class Shard:
    """What to export. Of the target's text, only `seed` and `test_spans` are ever read."""

    snapshot: Snapshot
    target: str
    sources: Sequence[str]
    seed: Verses
    test_spans: Spans
    misaligned_spans: Mapping[str, Spans]
    """The verses to exclude from every split, by edition."""
    settings: ShardSettings
    tagger: "NameTagger | None" = None
    line_limits: tuple[int, int] | None = None
    """The maximum line counts of `train` and `valid`, sampled at random. `test` is then empty."""

    @property
    def editions(self) -> list[str]:
        return [self.target, *self.sources]

    @cached_property
    def direction_tags(self) -> list[str]:
        """The line prefix of each direction, at `source index * len(editions) + target index`."""
        return queries.query_direction_tags(self.snapshot, self.editions, self.settings.tags)

    @property
    def tags_into_target(self) -> list[str]:
        """For each source, the prefix of its lines into the target."""
        return self.direction_tags[len(self.editions) :: len(self.editions)]

    @cached_property
    def mix_components(self) -> list[MixComponent]:
        """The parsed `settings.mix`, checked against leakage of the test verses."""
        snapshot, target = self.snapshot, self.target
        components = [MixComponent.parse(snapshot, target, text) for text in self.settings.mix]
        check_mix_leakage(snapshot, components, target, self.test_spans)
        check_not_induced_from_copy(
            snapshot, list_synthetic_sets(snapshot, components), target, self.seed
        )
        return components

    def write_files(
        self,
        directory: OutputPath,
        workers: Workers,
        progress: Progress,
        format_type: type[ShardFormat] = TextFormat,
    ) -> Exported:
        """Write the shard's files. They replace an earlier export only when all are complete."""
        with progress.working("Reading the editions"):
            pool, components = self._build_line_pool(), self.mix_components
        shard_format = format_type(
            editions=list(map(self.snapshot.get_edition, self.editions)),
            direction_tags=self.direction_tags,
            has_names=self.tagger is not None,
        )
        suffixes = shard_format.suffixes
        file_names = [f"{split}.{suffix}" for split in SPLITS for suffix in suffixes]
        if isinstance(shard_format, TableFormat):
            file_names.append(DATASET_CARD)
        with write_shard_files(directory, format_type, file_names) as temporary_paths:
            paths = {
                split: [temporary_paths[f"{split}.{suffix}"] for suffix in suffixes]
                for split in SPLITS
            }
            with (
                progress.working("Writing shards"),
                closing(self._iterate_blocks(pool, components, workers, progress)) as blocks,
            ):
                line_counts = _write_blocks(blocks, shard_format, paths, workers)
            if not line_counts["train"]:
                raise InputError(f"No source has a verse of the seed of {self.target} to train on.")
            if isinstance(shard_format, TableFormat):
                temporary_paths[DATASET_CARD].write_text(
                    self._build_card(shard_format, line_counts), encoding="utf-8", newline="\n"
                )
            temporary_paths[MANIFEST].write_text(
                self._build_manifest(line_counts, file_names), encoding="utf-8", newline="\n"
            )
        return Exported(
            str(directory),
            self.target,
            list(self.sources),
            train=line_counts["train"],
            valid=line_counts["valid"],
            test=line_counts["test"],
        )

    def query_valid_spans(self) -> Spans:
        """Return the seed verses that the plan holds out for validation."""
        with open_query(self.snapshot, queries.VALID_SPANS, self._build_parameters()) as result:
            table = result.to_arrow_table()
        return Spans.merge_ranges(table["key"].to_numpy(), table["last_key"].to_numpy())

    def list_mixed_pairs(self, component: MixComponent) -> list[SentencePair]:
        """Return the pairs of `component` in the shard's directions, or raise `InputError`."""
        languages = [self.snapshot.get_edition(name).language for name in self.editions]
        directions = {(source, languages[0]) for source in languages[1:]}
        if self.settings.config != "star":
            directions |= {(target, source) for source, target in directions}
        if self.settings.config == "complete":
            directions |= set(permutations(languages, 2))
        held_out_spans = Spans.union([self.query_valid_spans(), self.test_spans])
        train_spans = self.seed.filter_rows(~self.seed.mask_overlapping(held_out_spans))
        pairs = list(component.iterate_pairs(self.snapshot, self.target, directions, train_spans))
        if not pairs:
            raise InputError(
                f"{component.name} has no pair that this shard may use, in its languages."
            )
        return pairs

    def _iterate_blocks(
        self,
        pool: LinePool,
        components: Sequence[MixComponent],
        workers: Workers,
        progress: Progress,
    ) -> Generator[LineBlock, None, None]:
        """Yield the lines of every split, mixed with the pairs of `components` and filtered."""
        settings, rng = self.settings, random.Random(self.settings.random_seed)
        planned_count = self._planned_line_count if components else 0
        if self.line_limits:
            planned_count = min(planned_count, self.line_limits[0])
        extra_rows = [
            row
            for component in components
            for row in self._build_mixed_rows(component, planned_count, rng)
        ]
        has_length_limits = bool(settings.max_words or settings.max_ratio)
        limits = dict(zip(("train_lines", "valid_lines"), self.line_limits or (), strict=False))
        query = queries.LIMITED_PLAN if limits else queries.PLAN
        with open_query(self.snapshot, query, self._build_parameters() | limits) as plan:
            planned_blocks = chain.from_iterable(
                map_parallel(pool.build_blocks, plan.to_arrow_reader(_BATCH_SIZE), workers)
            )
            if extra_rows and not planned_count:
                mixed_rows = interleave_rows(iter(()), 0, extra_rows, rng)
                yield from self._filter_rows("train", mixed_rows, components, progress)
            for split, blocks in groupby(planned_blocks, lambda block: block.split):
                is_mixed = split == "train" and bool(components)
                if is_mixed or (has_length_limits and split != "test"):
                    rows = (row for block in blocks for row in block.iterate_rows())
                    yield from self._filter_rows(
                        split,
                        interleave_rows(rows, planned_count, extra_rows, rng) if is_mixed else rows,
                        components if is_mixed else [],
                        progress,
                    )
                else:
                    yield from blocks

    def _filter_rows(
        self,
        split: str,
        rows: Iterator[Row],
        components: Sequence[MixComponent],
        progress: Progress,
    ) -> Iterator[LineBlock]:
        """Yield the rows that pass the length filters and that `components` do not replace."""
        settings = self.settings
        languages = [self.snapshot.get_edition(name).language for name in self.editions]
        replaced_pairs = find_replaced_pairs(self.snapshot, components, self.target)

        def keep_row(row: Row) -> bool:
            edition_indices = divmod(row.direction, len(languages))
            is_replaced = 0 in edition_indices and any(
                (row.ref, languages[index]) in replaced_pairs for index in edition_indices
            )
            return not is_replaced and is_within_length_limits(
                row.source_line, row.target_line, settings.max_words, settings.max_ratio
            )

        dropped_count = 0
        while batch := list(islice(rows, _BATCH_SIZE)):
            kept_rows = list(filter(keep_row, batch))
            dropped_count += len(batch) - len(kept_rows)
            if kept_rows:
                yield LineBlock.from_rows(split, kept_rows, has_names=self.tagger is not None)
        if dropped_count:
            progress.note(f"{dropped_count:,} lines of {split} were filtered out or replaced.")

    def _build_mixed_rows(
        self, component: MixComponent, line_count: int, rng: random.Random
    ) -> list[Row]:
        """Return the oversampled rows of `component`, for a `train` split of `line_count` lines."""
        languages = [self.snapshot.get_edition(name).language for name in self.editions]
        rows: list[Row] = []
        for pair in self.list_mixed_pairs(component):
            source_index = languages.index(pair.source_language)
            target_index = languages.index(pair.target_language)
            rows.append(
                Row(
                    ref=pair.origin,
                    direction=source_index * len(self.editions) + target_index,
                    source_line=f"{self._transforms[source_index](pair.source_text)}\n",
                    target_line=f"{self._transforms[target_index](pair.target_text)}\n",
                )
            )
        if component.repeat_factor is None:
            return oversample_rows(rows, line_count, rng)
        # With `line_limits`, the mixture keeps the proportions that the full shard would have.
        fraction = line_count / max(self._planned_line_count, 1) if self.line_limits else 1
        return oversample_rows(rows, math.ceil(component.repeat_factor * len(rows) * fraction), rng)

    @cached_property
    def _planned_line_count(self) -> int:
        """The line count of `train` before `line_limits`, mixing and filtering."""
        with open_query(
            self.snapshot, queries.TRAIN_LINE_COUNT, self._build_parameters()
        ) as result:
            return result.fetchall()[0][0]

    @cached_property
    def _edition_verses(self) -> list[Verses]:
        return [
            self.snapshot.read_verses(
                self.target, filter_spans=Spans.union([self.seed, self.test_spans])
            ),
            *map(self.snapshot.read_verses, self.sources),
        ]

    @cached_property
    def _transforms(self) -> list[TextTransform]:
        """The preprocessing of each edition's text."""
        settings, samples = self.settings, [self.seed, *self._edition_verses[1:]]
        normalise = build_normaliser(normalise=settings.normalise, lower=settings.lower)
        if not (settings.tokenise or settings.bpe):
            return [normalise] * len(samples)
        held_out_spans = (
            Spans.union([self.query_valid_spans(), self.test_spans]) if settings.bpe else NO_SPANS
        )
        train_texts = (
            normalise(text)
            for verses in samples
            for text in verses.filter_rows(~verses.mask_overlapping(held_out_spans)).texts
        )
        bpe_model = train_bpe_model(list(train_texts), settings.bpe) if settings.bpe else None
        return [
            compose_transforms([normalise, build_segmenter(verses.texts, bpe_model)])
            for verses in samples
        ]

    @property
    def _has_transforms(self) -> bool:
        settings = self.settings
        return bool(settings.tokenise or settings.bpe or settings.lower or settings.normalise)

    def _build_line_pool(self) -> LinePool:
        edition_verses, transforms = self._edition_verses, self._transforms
        tagged_lines = self._build_tagged_lines(self.tagger) if self.tagger else None
        if self._has_transforms:
            edition_verses = [
                replace(verses, texts=list(map(transform, verses.texts)))
                for verses, transform in zip(edition_verses, transforms, strict=True)
            ]
        return LinePool(edition_verses, tagged_lines)

    def _build_tagged_lines(self, tagger: "NameTagger") -> TaggedLines:
        # The tagger must not see the target's test verses, which would leak into the seed's tags.
        target_verses, *source_verses = self._edition_verses
        is_seed = ~target_verses.mask_overlapping(self.test_spans)
        seed = target_verses.filter_rows(is_seed)
        masked_seed = iter(tagger.mask_texts(self.target, seed.texts, seed))
        masked_target = [
            next(masked_seed) if is_seed_verse else MaskedVerse((text,))
            for is_seed_verse, text in zip(is_seed, target_verses.texts, strict=True)
        ]
        masked_editions = [masked_target, *map(tagger.mask_edition, self.sources, source_verses)]
        return TaggedLines(
            verses=[
                verse.map_text(transform) if self._has_transforms else verse
                for verses, transform in zip(masked_editions, self._transforms, strict=True)
                for verse in verses
            ],
            name_keys=tagger.lexicon.names.names,
            default_forms=list(map(tagger.get_primary_forms, self.editions)),
        )

    @cached_property
    def _excluded_refs(self) -> list[str]:
        return [
            f"{edition} {ref}"
            for edition, spans in self.misaligned_spans.items()
            for ref in self.snapshot.resolve_refs(spans, [edition])
        ]

    def _build_parameters(self) -> dict[str, object]:
        """Return the values to bind to the plan macro in `queries`."""
        settings = self.settings
        return {
            "config": settings.config,
            "target": self.target,
            "sources": list(self.sources),
            "seed": list(self.seed.refs),
            "test": list_refs(self.snapshot, self.editions, self.test_spans),
            "asymmetric": settings.asymmetric,
            "strict": settings.strict,
            "valid": settings.valid,
            "random_seed": settings.random_seed,
            "left_out": self._excluded_refs,
        }

    def _build_card(self, shard_format: TableFormat, line_counts: Mapping[str, int]) -> str:
        languages = {edition.language for edition in shard_format.editions}
        components = self.mix_components
        collections = {
            component.name for component in components if not component.get_entry(self.snapshot)
        }
        return render_dataset_card(
            shard_format=shard_format,
            settings=self.settings,
            line_counts=line_counts,
            mixed_editions=[
                edition
                for edition in self.snapshot.editions.values()
                if edition.collection in collections and edition.language in languages
            ],
            synthetic_sets=[entry.name for entry in list_synthetic_sets(self.snapshot, components)],
        )

    def _build_manifest(self, line_counts: dict[str, int], file_names: list[str]) -> str:
        manifest = {
            "target": self.target,
            "sources": list(self.sources),
            **self.settings.to_json(),
            "decisions_used": self.tagger.lexicon.decision_count if self.tagger else 0,
            "lines": line_counts,
            "files": file_names,
            "misaligned": len(self._excluded_refs),
            "catalog_version": self.snapshot.version,
            "inputs": self.snapshot.get_input_files(self.editions),
            "verseweave": version("verseweave"),
            "left_out": self._excluded_refs,
        }
        return json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"


def _write_blocks(
    blocks: Iterable[LineBlock],
    shard_format: ShardFormat,
    paths: Mapping[str, Sequence[Path]],
    workers: Workers,
) -> dict[str, int]:
    """Write each split's `paths`, and return its line count."""
    line_counts = dict.fromkeys(SPLITS, 0)
    with ExitStack() as stack:
        writers = {
            split: stack.enter_context(shard_format.open_writer(paths[split])) for split in SPLITS
        }
        for split, columns in map_parallel(
            lambda block: (block.split, shard_format.encode_block(block)), blocks, workers
        ):
            line_counts[split] += len(columns[0])
            writers[split](columns)
    return line_counts
