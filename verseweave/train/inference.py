"""Inference with a trained run: other passages, other directions, plain text, and pivoting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from verseweave.adapters import find_engine
from verseweave.adapters.engine import Translation
from verseweave.adapters.job import Job, is_done
from verseweave.adapters.runtime import capture_runtimes
from verseweave.catalog.models import MODELS
from verseweave.catalog.output import OutputPath
from verseweave.catalog.requested_verses import list_skipped_verses, resolve_requested_spans
from verseweave.catalog.runs import RunRecord, load_run
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, build_unknown_error
from verseweave.literals.enforcement import enforce_literals
from verseweave.literals.protection import LiteralProtector
from verseweave.names.tagger import NameTagger
from verseweave.runs.context import Context
from verseweave.runs.literals import build_protector
from verseweave.runs.name_tagging import build_name_tagger
from verseweave.runs.storage import check_run_outputs, store_run
from verseweave.schemas.records import Draft
from verseweave.schemas.refs import compute_stable_hash
from verseweave.schemas.verses import Spans, Verses
from verseweave.shards.queries import query_direction_tags
from verseweave.text.normalise import normalise_text
from verseweave.train.hypotheses import add_translations
from verseweave.train.leakage import find_training_verses
from verseweave.train.lines import (
    DRAFTED,
    InputLine,
    LineEncoder,
    decode_hypothesis,
    merge_line_spans,
)
from verseweave.train.masks import LineMasker
from verseweave.train.run_settings import TrainRunSettings, TranslateRunSettings, add_runtimes


@dataclass(frozen=True)
class TrainedModel:
    """The model of the finished neural run `run_name`."""

    context: Context
    snapshot: Snapshot
    run_name: str
    target_override: str | None = None
    """The edition to translate into, if it is not the run's target."""
    pivot: str | None = None
    """An edition to translate into first, and from there into the target."""

    @cached_property
    def run(self) -> RunRecord:
        run = load_run(self.snapshot, self.run_name)
        if run.kind == "draft":
            raise InputError(
                f"{self.run_name} is a run of `corpus draft`, so it has no neural model. Translate "
                f"passages with `corpus redraft {self.run_name} --passages`, or plain text with "
                f"`corpus translate {self.run_name} --source EDITION --text FILE`."
            )
        if run.kind != "train" or run.state != "finished":
            raise InputError(
                f"{self.run_name} is not a finished run of `corpus train`, so it has no model."
            )
        return run

    @property
    def target(self) -> str:
        return self.target_override or self.run.target

    @cached_property
    def _settings(self) -> TrainRunSettings:
        return TrainRunSettings.from_json(self.run.settings)

    @cached_property
    def job(self) -> Job:
        """The run's job, after checking that its weights exist and its engine can run."""
        job = self._settings.job
        if not is_done(self.snapshot.root / MODELS / job.stages[-1].directory_name):
            raise InputError(f"The model of {self.run_name} is not in the catalog. Train it again.")
        find_engine(job.engine).prepare_runtime(job.settings)
        return job

    def is_trained_direction(self, source: str) -> bool:
        """Tell whether any stage trained on the direction from `source` into the target."""
        run, target, source = (
            self.run,
            self._resolve_edition(self.target),
            self._resolve_edition(source),
        )
        for stage in self._settings.recipe.stages:
            centre = run.sources[0] if stage.data == "sister" else run.target
            is_in_config = {
                "star": target == centre,
                "centred": centre in (source, target),
                "complete": True,
            }[stage.config]
            if is_in_config and not (stage.excludes_target and run.target in (source, target)):
                return True
        return False

    def embed_words(self, words: Sequence[str]) -> Any:
        """Return the last stage's source embeddings of `words`, with shape [word, dimension]."""
        config = self.job.build_training_config(
            self.snapshot.root / MODELS, len(self.job.stages) - 1
        )
        return find_engine(self.job.engine).embed_words(config, words)

    def translate_texts(self, texts: Sequence[str], source: str) -> list[str]:
        """Translate lines in the language of the edition `source`. An empty line stays empty."""
        self._check_direction([source])
        texts = list(map(normalise_text, texts))
        target, source_texts = self._resolve_edition(self.target), list(filter(None, texts))
        seed = find_training_verses(self.snapshot, self.run, target)
        protector = build_protector(
            self.snapshot, target, seed, {self._resolve_edition(source): source_texts}
        )
        encoder = self._build_encoder(source, self._build_tagger(None), protector)
        lines = encoder.encode_texts(source_texts)
        hypotheses = map(decode_hypothesis, lines, self._translate_lines(lines) if lines else [])
        return [
            enforce_literals(protector, protector.plan_verse([text]), next(hypotheses)).text
            if text
            else ""
            for text in texts
        ]

    def translate_passages(
        self,
        passages: str,
        sources: Sequence[str],
        run_name: str | None = None,
        output_path: OutputPath | None = None,
    ) -> Draft:
        """Translate from each source, and store the hypotheses and their combination as a run."""
        snapshot, target = self.snapshot, self.target
        sources = sources or self._list_default_sources()
        self._check_direction(sources)
        request_hash = compute_stable_hash(repr([passages, sources, self.pivot]), 24)
        run_name = run_name or f"{self.run_name[:100]}-{target[:60]}-{request_hash:06x}"
        if run_name == self.run_name:
            raise InputError(
                f"The result cannot replace the run {run_name}. Give --run another name."
            )
        check_run_outputs(snapshot, run_name, output_path, target=target, kind="translate")
        spans_by_edition = {edition: snapshot.read_spans(edition) for edition in [target, *sources]}
        seed = find_training_verses(snapshot, self.run, target)
        selection = snapshot.parse_passages(target, passages)
        requested_spans = resolve_requested_spans(
            selection, spans_by_edition, target, seed, self.job.random_seed
        )
        lines = self._encode_verses(sources, spans_by_edition, requested_spans, seed)
        settings = TranslateRunSettings(
            model_run=self.run_name,
            passages=passages,
            pivot=self.pivot,
            language_known=find_engine(self.job.engine).is_pretrained_on(
                snapshot.get_edition(target).language, self.job.settings
            ),
        )
        with capture_runtimes() as runtimes:
            translations = self._translate_lines(lines)
        run = replace(
            self.run,
            name=run_name,
            kind="translate",
            target=target,
            sources=sources,
            settings=add_runtimes(settings.to_json(), [(None, runtime) for runtime in runtimes]),
            seed=seed,
            skipped_verses=list_skipped_verses(
                snapshot,
                list(spans_by_edition),
                selection,
                requested_spans,
                merge_line_spans(lines),
            ),
            initial_entry=None,
        )
        run = add_translations(snapshot, run, lines, translations, self.context.workers)
        return store_run(
            self.context,
            snapshot,
            run,
            message=f"Translate {passages} into {target} as {run_name}",
            output_path=output_path,
        )

    def _resolve_edition(self, edition: str) -> str:
        """Return `edition` or, if it is in another collection, the run's one in its language."""
        model_editions, editions = [self.run.target, *self.run.sources], self.snapshot.editions
        if edition in editions and edition not in self.snapshot.list_parallel_editions(
            self.run.target
        ):
            edition = next(
                (
                    name
                    for name in model_editions
                    if editions[name].language == editions[edition].language
                ),
                edition,
            )
        if edition not in model_editions:
            raise build_unknown_error(
                f"edition for the model of {self.run_name}", edition, model_editions
            )
        return edition

    def _check_direction(self, sources: Sequence[str]) -> None:
        """Reject an edition that the model lacks, and report a direction that it trained little."""
        for edition in filter(None, [*sources, self.target, self.pivot]):
            self._resolve_edition(edition)
        if self.target in (*sources, self.pivot):
            raise InputError(f"{self.target} cannot be translated into itself.")
        is_other_direction = self.pivot or self._resolve_edition(self.target) != self.run.target
        if self._settings.recipe.stages[-1].config == "star" and is_other_direction:
            self.context.progress.note(
                f"The last stage of {self.run_name} translated only into {self.run.target}. "
                "For other directions, a recipe such as pmlc does better."
            )

    def _list_default_sources(self) -> list[str]:
        """Return the run's sources or, in another collection, the editions in their languages."""
        editions, collection = (
            self.snapshot.editions,
            self.snapshot.list_parallel_editions(self.target),
        )
        if self.run.target in collection:
            return [name for name in self.run.sources if name not in (self.target, self.pivot)]
        languages = {editions[name].language for name in [self.run.target, *self.run.sources]}
        return [
            name
            for name in collection
            if name not in (self.target, self.pivot) and editions[name].language in languages
        ]

    def _build_tagger(self, requested_spans: Spans | None) -> NameTagger | None:
        if self._settings.recipe.names == "none":
            return None
        return build_name_tagger(
            self.context,
            self.snapshot,
            target=self.run.target,
            seed=self.run.seed,
            sources=self.run.sources,
            requested_spans=requested_spans,
            subset=self._settings.recipe.names,
        )

    def _build_encoder(
        self, source: str, tagger: NameTagger | None, protector: LiteralProtector
    ) -> LineEncoder:
        model_source, model_target = map(self._resolve_edition, (source, self.target))
        masker = LineMasker(protector, [model_target, model_source])
        return LineEncoder(
            tagger=tagger,
            masker=masker if self._settings.has_literal_tags else None,
            source=model_source,
            target=model_target,
            direction_tag=self._query_direction_tag(source, self.pivot or self.target),
            lower=self._settings.recipe.lower,
        )

    def _query_direction_tag(self, source: str, target: str) -> str:
        return query_direction_tags(self.snapshot, [source, target], self._settings.recipe.tags)[1]

    def _encode_verses(
        self,
        sources: Sequence[str],
        spans_by_edition: Mapping[str, Spans],
        requested_spans: Spans,
        seed: Verses,
    ) -> list[InputLine]:
        spans = Spans.union_finest(spans_by_edition[source] for source in sources)
        spans = spans.filter_rows(spans.mask_overlapping(requested_spans))
        tagger = self._build_tagger(requested_spans)
        lines = []
        for source in sources:
            verses = self.snapshot.read_verses(source, filter_spans=requested_spans)
            protector = build_protector(self.snapshot, self.target, seed, {source: verses.texts})
            encoder = self._build_encoder(source, tagger, protector)
            # The encoder names the training edition, which differs in another collection.
            lines += [
                replace(line, source=source)
                for line in encoder.encode_verses(verses, spans, DRAFTED)
            ]
        if not lines:
            raise InputError("None of the sources has a verse of the passages. Choose others.")
        return lines

    def _translate_lines(self, lines: Sequence[InputLine]) -> list[Translation]:
        """Translate `lines`. Tags pass through a pivot, so `tag_entries` still applies."""
        models_directory, progress = self.snapshot.root / MODELS, self.context.progress
        translations = self.job.translate_lines(
            models_directory, [line.text for line in lines], progress
        )
        if not self.pivot:
            return translations
        tag = self._query_direction_tag(self.pivot, self.target)
        pivot_lines = [tag + translation.text for translation in translations]
        return [
            Translation(
                final_translation.text, translation.confidence * final_translation.confidence
            )
            for translation, final_translation in zip(
                translations,
                self.job.translate_lines(models_directory, pivot_lines, progress),
                strict=True,
            )
        ]
