"""Planning a job from a recipe: its directory signatures, its vocabulary text and its shards."""

import hashlib
import json
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from verseweave.adapters import find_engine
from verseweave.adapters.files import write_lines
from verseweave.adapters.job import Job, Stage, is_done
from verseweave.adapters.settings import EngineSettings
from verseweave.catalog.output import OutputPath
from verseweave.errors import InputError
from verseweave.names.masking import MAX_TAGS, NAME_TAG_FORMAT, MaskedVerse
from verseweave.names.tagger import NameTagger
from verseweave.runs.literals import build_protector
from verseweave.runs.name_tagging import build_name_tagger
from verseweave.runs.source_selection import SourceSelector
from verseweave.schemas.verses import NO_SPANS, Spans
from verseweave.shards.mixing import check_mix_leakage
from verseweave.shards.pipeline import Shard
from verseweave.shards.settings import ShardSettings
from verseweave.text.tokenise import fold_case
from verseweave.train.leakage import select_pretraining_test_spans, select_proxy_target
from verseweave.train.lines import DRAFTED, HELD_OUT, InputLine, LineEncoder, save_lines
from verseweave.train.masks import LineMasker
from verseweave.train.recipe import Recipe, RecipeStage
from verseweave.train.synthetic_pairs import SYNTHETIC_TAG, add_drafter_pairs
from verseweave.train.term_pairs import TermPair, append_term_pairs, list_term_pairs

# With a tenth held out for testing, this gives the 80/10/10 split of Zhou and Waibel (2021).
_PRETRAINING_VALID_FRACTION = 1 / 9
_MAX_VOCABULARY_LINES_PER_EDITION = 8000
_MIN_SEED_VERSES = 20


def _compute_signature(*parts: object) -> str:
    """Hash the JSON form of `parts`. It names a model directory, so a change forces retraining."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    """Derives a run's `Job`, and writes the files that the job reads."""

    selector: SourceSelector
    sources: list[str]
    requested_spans: Spans
    misaligned_spans: Mapping[str, Spans]
    recipe: Recipe
    engine_name: str
    settings: EngineSettings
    strict: bool
    parent_stage: str | None
    """The directory name of another run's stage, whose weights initialise the first stage."""

    def __post_init__(self) -> None:
        if len(self.selector.seed) < _MIN_SEED_VERSES:
            raise InputError(f"Training needs a seed of at least {_MIN_SEED_VERSES} verses.")
        if len(self.sources) < 2 and any(stage.excludes_target for stage in self.recipe.stages):
            raise InputError(
                f"The recipe {self.recipe.name} pretrains between sources, and needs two or more. "
                "Add one, or use --recipe mls."
            )
        if self.recipe.tags == "2xx" and self.engine_name == "huggingface":
            raise InputError("A pretrained model has its own language codes. Give --tags opt.")

    @cached_property
    def tagger(self) -> NameTagger | None:
        if self.recipe.names == "none":
            return None
        return build_name_tagger(
            self.selector.context,
            self.selector.snapshot,
            target=self.selector.target,
            seed=self.selector.seed,
            sources=self.sources,
            requested_spans=None,
            subset=self.recipe.names,
        )

    @cached_property
    def _masker(self) -> LineMasker:
        snapshot, target = self.selector.snapshot, self.selector.target
        source_texts = {
            source: snapshot.read_verses(source, filter_spans=self.requested_spans).texts
            for source in self.sources
        }
        protector = build_protector(snapshot, target, self.selector.seed, source_texts)
        return LineMasker(protector, [target, *self.sources])

    @cached_property
    def _star_shard(self) -> Shard:
        """The star shard on the seed, from which each stage's shard is derived."""
        selector, spans = self.selector, self.requested_spans
        settings = ShardSettings(
            config="star",
            seed=selector.seed_passages or "all",
            test=None,
            asymmetric=False,
            strict=True,
            tags=self.recipe.tags,
            tokenise=False,
            valid=self.recipe.valid,
            random_seed=selector.random_seed,
            keep_misaligned=not self.misaligned_spans,
            names=self.recipe.names,
            lower=self.recipe.lower,
            mix=self.recipe.mix,
        )
        return Shard(
            snapshot=selector.snapshot,
            target=selector.target,
            sources=self.sources,
            seed=selector.seed,
            test_spans=spans.filter_rows(~spans.mask_overlapping(selector.seed))
            if self.strict
            else NO_SPANS,
            misaligned_spans=self.misaligned_spans,
            settings=settings,
            tagger=self.tagger,
        )

    @cached_property
    def term_pairs(self) -> list[TermPair]:
        """The key terms that each stage with the target trains on."""
        return list_term_pairs(self._star_shard) if self.settings.trains_on_key_terms else []

    @cached_property
    def input_lines(self) -> list[InputLine]:
        """The lines to translate: from each source, the requested and the validation verses.

        The validation verses determine the sources' weights in the combination.
        """
        shard, spans_by_edition = self._star_shard, self.selector.spans_by_edition
        valid_spans = shard.query_valid_spans()
        spans = Spans.union_finest(spans_by_edition[source] for source in self.sources)
        spans = spans.filter_rows(spans.mask_overlapping(self.requested_spans))
        aligned_spans = {
            source: spans_by_edition[source].filter_rows(
                ~spans_by_edition[source].mask_overlapping(
                    self.misaligned_spans.get(source, NO_SPANS)
                )
            )
            for source in self.sources
        }
        # A verse that is misaligned in every source is translated from all of them.
        is_uncovered = ~spans.mask_overlapping(Spans.union(aligned_spans.values()))
        lines = []
        for source, direction_tag in zip(self.sources, shard.tags_into_target, strict=True):
            encoder = LineEncoder(
                tagger=self.tagger,
                masker=self._masker,
                source=source,
                target=shard.target,
                direction_tag=direction_tag,
                lower=self.recipe.lower,
            )
            verses = shard.snapshot.read_verses(
                source, filter_spans=Spans.union([spans, valid_spans])
            )
            lines += encoder.encode_verses(
                verses,
                spans.filter_rows(spans.mask_overlapping(aligned_spans[source]) | is_uncovered),
                DRAFTED,
            )
            lines += encoder.encode_verses(verses, valid_spans, HELD_OUT)
        if not any(line.role == DRAFTED for line in lines):
            raise InputError("None of the sources has a verse of the passages. Choose others.")
        return lines

    @cached_property
    def job(self) -> Job:
        """The job. Each directory's signature covers its inputs and the previous signature."""
        engine, values = find_engine(self.engine_name), self.settings.to_signature_dict()
        tags = sorted({tag for prefix in self._star_shard.direction_tags for tag in prefix.split()})
        symbols = [*tags, SYNTHETIC_TAG, *map(NAME_TAG_FORMAT.format, range(MAX_TAGS))]
        vocabulary_signature = _compute_signature(
            self._serialise_data_inputs(),
            self.engine_name,
            symbols,
            {key: values[key] for key in engine.vocabulary_settings if key in values},
            engine.has_target_vocabulary and self._translates_into_sources,
        )
        signature = _compute_signature(vocabulary_signature, self.parent_stage)
        training_values = {
            key: value
            for key, value in values.items()
            if key not in (*engine.decoding_settings, "steps")
        }
        stages = []
        for stage in self.recipe.stages:
            step_count = math.ceil(stage.length * self.settings.steps)
            passages_signature = (
                self.requested_spans.compute_signature()
                if self.strict or stage.data == "drafts"
                else None
            )
            signature = _compute_signature(
                signature, stage.config, stage.data, step_count, training_values, passages_signature
            )
            stages.append(Stage(name=stage.name, directory_name=signature, steps=step_count))
        return Job(
            engine=self.engine_name,
            settings=self.settings,
            random_seed=self.selector.random_seed,
            symbols=symbols,
            vocabulary=vocabulary_signature,
            stages=stages,
            translation_directory_name=_compute_signature(
                signature, values, [line.to_json() for line in self.input_lines]
            ),
            parent=self.parent_stage,
        )

    @property
    def _translates_into_sources(self) -> bool:
        return any(stage.config != "star" or stage.data == "sister" for stage in self.recipe.stages)

    @cached_property
    def mix_inputs(self) -> dict[str, str | None]:
        """The file of each catalog entry that the recipe's `mix` reads, by entry id."""
        snapshot, components = self.selector.snapshot, self._star_shard.mix_components
        check_mix_leakage(snapshot, components, self.selector.target, self.requested_spans)
        return {
            entry_id: file
            for component in components
            for entry_id, file in component.get_inputs(snapshot).items()
        }

    def _serialise_data_inputs(self) -> list[object]:
        """Return, as JSON, all that the shards depend on. Of the target, that is only the seed."""
        selector = self.selector
        return [
            version("verseweave"),
            [
                {
                    "decimal_separator": conventions.syntax.decimal_separator,
                    "groups_with_spaces": conventions.syntax.groups_with_spaces,
                    "letter_digits": conventions.syntax.letter_digits,
                }
                for conventions in self._masker.protector.source_conventions
            ],
            selector.seed.compute_signature(selector.seed.texts, selector.random_seed),
            list(selector.snapshot.get_input_files(self.sources).items()),
            {
                edition: spans.compute_signature()
                for edition, spans in self.misaligned_spans.items()
            },
            _serialise_lexicon(self.tagger, self.recipe.names) if self.tagger else None,
            [self.recipe.lower, self.recipe.valid, self.recipe.mix, self.mix_inputs],
            *self.term_pairs,
        ]

    def write_vocabulary_text(self, models_directory: Path) -> None:
        """Write the text that the vocabulary is learned from, unless the vocabulary is built."""
        if not is_done(directory := models_directory / self.job.vocabulary):
            directory.mkdir(parents=True, exist_ok=True)
            for file_name, lines in zip(
                (("text.txt", "answers.txt")), self._sample_vocabulary_text(), strict=True
            ):
                write_lines(directory / file_name, lines)

    def write_job_files(self, models_directory: Path) -> None:
        """Write the vocabulary text, the shard of each unfinished stage, and the input lines."""
        context = self.selector.context
        self.write_vocabulary_text(models_directory)
        for recipe_stage, stage in zip(self.recipe.stages, self.job.stages, strict=True):
            if not is_done(directory := models_directory / stage.directory_name):
                # Write only the lines that the stage will read: the sources' complete graph would
                # take a gigabyte.
                line_count = stage.steps * self.settings.lines_per_step
                shard = replace(
                    self._build_stage_shard(recipe_stage),
                    line_limits=(line_count, self.settings.valid_lines),
                )
                shard.write_files(
                    OutputPath.create_unrecorded(directory), context.workers, context.progress
                )
                self._masker.tag_shard(directory)
                if recipe_stage.data == "drafts":
                    add_drafter_pairs(
                        self.selector,
                        shard,
                        masker=self._masker,
                        requested_spans=self.requested_spans,
                        directory=directory,
                        pair_count=line_count,
                    )
                if self.term_pairs and not recipe_stage.excludes_target:
                    append_term_pairs(directory, self.term_pairs)
        save_lines(models_directory / self.job.translation_directory_name, self.input_lines)

    def _build_stage_shard(self, stage: RecipeStage) -> Shard:
        shard = self._star_shard
        settings = replace(
            shard.settings, config=stage.config, asymmetric=stage.data == "asymmetric"
        )
        if not stage.excludes_target:
            return replace(shard, settings=settings)
        proxy_target = select_proxy_target(shard.snapshot, self.sources, stage)
        proxy_test_spans = select_pretraining_test_spans(
            self.selector.spans_by_edition[proxy_target], settings.random_seed
        )
        test_spans = Spans.union([proxy_test_spans, shard.test_spans])
        verses = shard.snapshot.read_verses(proxy_target)
        return replace(
            shard,
            target=proxy_target,
            sources=[source for source in self.sources if source != proxy_target],
            seed=verses.filter_rows(~verses.mask_overlapping(test_spans)),
            test_spans=test_spans,
            settings=replace(settings, asymmetric=True, valid=_PRETRAINING_VALID_FRACTION, mix=()),
        )

    def _sample_vocabulary_text(self) -> tuple[list[str], list[str]]:
        """Return the lines to learn the vocabulary from, and all the lines of the output languages.

        The first list has equally many lines from the seed and from each source, and then a line
        for each character, so that the vocabulary covers all of them.
        """
        selector, rng = self.selector, random.Random(self.selector.random_seed)
        editions = {source: selector.snapshot.read_verses(source) for source in self.sources}
        editions[selector.target] = selector.seed
        sample_size = min(_MAX_VOCABULARY_LINES_PER_EDITION, max(map(len, editions.values())))
        apply_case = fold_case if self.recipe.lower else str
        complete_shard = replace(
            self._star_shard, settings=replace(self._star_shard.settings, config="complete")
        )
        mixed_pairs = [
            pair
            for component in complete_shard.mix_components
            for pair in complete_shard.list_mixed_pairs(component)
        ]
        target_language = selector.snapshot.get_edition(selector.target).language
        output_lines = [
            apply_case(pair.target_text)
            for pair in mixed_pairs
            if self._translates_into_sources or pair.target_language == target_language
        ]
        mixed_lines = sorted({apply_case(pair.target_text) for pair in mixed_pairs})
        characters = set("".join([*mixed_lines, *(pair.target_line for pair in self.term_pairs)]))
        lines = rng.sample(mixed_lines, min(sample_size, len(mixed_lines)))
        for edition, verses in editions.items():
            characters |= set(apply_case("".join(verses.texts))) | set("".join(verses.texts))
            masked_verses = (
                self.tagger.mask_edition(edition, verses)
                if self.tagger
                else [MaskedVerse((text,)) for text in verses.texts]
            )
            texts = [
                verse.map_text(apply_case).format_tagged_text(verse.tag_order)
                for verse in masked_verses
            ]
            lines += rng.sample(texts * math.ceil(sample_size / len(texts)), sample_size)
            output_lines += (
                texts if self._translates_into_sources or edition == selector.target else []
            )
        return [*lines, *sorted(characters - {" "})], output_lines


def _serialise_lexicon(tagger: NameTagger, name_subset: str) -> list[object]:
    """Return, as JSON, the names and forms that determine how `tagger` tags the shards."""
    lexicon = tagger.lexicon
    return [
        name_subset,
        [lexicon.names.name_indices.tolist(), lexicon.names.verse_keys.tolist()],
        [
            [(form.name_index, form.form) for form in induction.forms]
            for induction in lexicon.inductions.values()
        ],
        lexicon.target_forms,
    ]
