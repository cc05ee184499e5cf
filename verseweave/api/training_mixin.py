"""The `Corpus` methods that train neural models and translate with them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from verseweave.api.catalog_mixin import CatalogMixin, Names, PathLike
from verseweave.errors import InputError
from verseweave.schemas.licences import LicenceFilter
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import Draft


class TrainingMixin(CatalogMixin):
    def train(
        self,
        target: str,
        *,
        seed: str | None = None,
        passages: str = "rest",
        sources: Names = None,
        licence: Names = None,
        top: int = 10,
        method: str = "auto",
        recipe: PathLike = "ipml",
        engine: str = "opennmt",
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        tags: str | None = None,
        names: str | None = None,
        lower: bool | None = None,
        valid: float | None = None,
        mix: str | Sequence[str] | None = None,
        parent: str | None = None,
        run: str | None = None,
        strict: bool = False,
        keep_misaligned: bool = False,
        random_seed: int = 0,
        prepare: PathLike | None = None,
        out: PathLike | None = None,
        force: bool = False,
    ) -> Draft:
        """Train a neural model by a recipe, translate `passages`, and store the run.

        Finished stages are reused, and the same call resumes an interrupted run.

        Args:
            target: The name of the target edition.
            seed: The passages of `target` to train on, such as `LUK`. Default: all its verses.
            passages: The passages to translate. `rest` is everything outside the seed.
            sources: Editions, `family:NAME`, `genus:NAME` or `sparse:N`. Default: the top-ranked
                editions.
            licence: Use only sources whose licence allows `derivatives` or `commercial` use, or is
                of a type such as `cc-by-sa`. Default: any licence, or none.
            top: The number of top-ranked sources to use.
            method: The ranking method: `auto`, `famd`, `famp`, `famo` or `affinity`.
            recipe: The name of a built-in recipe, or the path of a `.toml` recipe file.
            engine: `opennmt`, `huggingface` or `charword`.
            preset: A named set of the engine's settings. Default: the engine's first preset.
            settings: Engine settings by key, which override the preset and the recipe.
            tags: The style of the direction tags: `opt`, `family`, `genus` or `2xx`. Default: the
                recipe's.
            names: The names to replace with tags: `all`, `once`, `approved` or `none`. Default: the
                recipe's.
            lower: Convert the text to lower case. Default: the recipe's.
            valid: The fraction of the seed for validation, above 0 and up to 0.5. Default: the
                recipe's.
            mix: Synthetic sets or other collections to add to the training data, each as
                `NAME[:PASSAGES][*FACTOR]`. Default: the recipe's.
            parent: A finished `charword` run whose weights initialise the first stage.
            run: The name of the new run. Default: derived from the target and the inputs.
            strict: Also exclude the sources' versions of `passages` from training.
            keep_misaligned: Also use the verses that are detected as misaligned.
            random_seed: The seed of every random choice.
            prepare: Do not train, but write a job directory here, to run elsewhere and `collect`.
            out: Also write the hypotheses to this `.tsv` file, as `ref<TAB>text` lines.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The new run, with a hypothesis or a reason for every requested verse. With `prepare`,
            it has no hypotheses yet.

        Raises:
            InputError: An edition, recipe, engine, preset or setting is unknown or invalid, the
                seed has fewer than 20 verses, no source has the passages, `parent` is unsuitable,
                or an output may not be overwritten.
            EngineError: The engine's libraries are missing, or training failed.
        """
        from verseweave.train.pipeline import train_model
        from verseweave.train.recipe import RecipeOverrides
        from verseweave.train.request import TrainRequest

        request = TrainRequest(
            target=target,
            seed_passages=seed,
            passages=passages,
            sources=parse_name_list(sources),
            licence_filter=LicenceFilter.parse(licence),
            source_count=top,
            ranking_method=method,
            recipe=str(recipe),
            recipe_overrides=RecipeOverrides(
                tags=tags, names=names, lower=lower, valid=valid, mix=mix
            ),
            engine=engine,
            preset=preset,
            setting_overrides=settings or {},
            parent_run=parent,
            run_name=run,
            strict=strict,
            keep_misaligned=keep_misaligned,
            random_seed=random_seed,
            job_directory=self._resolve_optional_output(prepare, force),
            output_path=self._resolve_optional_output(out, force),
        )
        return train_model(self._context, self._open_writable_snapshot(), request)

    def collect(
        self, folder: PathLike, *, out: PathLike | None = None, force: bool = False
    ) -> Draft:
        """Store the results and models of a job directory that has finished running.

        Args:
            folder: The directory that `train` wrote as `prepare`.
            out: Also write the hypotheses to this `.tsv` file, as `ref<TAB>text` lines.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The finished run.

        Raises:
            InputError: `folder` is not a job directory, its job has not finished, the catalog's
                run of that name is missing or is another job, or `out` may not be overwritten.
        """
        from verseweave.train.pipeline import collect_job

        return collect_job(
            self._context,
            self._open_writable_snapshot(),
            Path(folder),
            self._resolve_optional_output(out, force),
        )

    def translate(
        self,
        model: str,
        *,
        passages: str = "rest",
        sources: Names = None,
        target: str | None = None,
        pivot: str | None = None,
        run: str | None = None,
        out: PathLike | None = None,
        force: bool = False,
    ) -> Draft:
        """Translate passages with a trained model, and store the result as a new run.

        Args:
            model: The name of a finished run of `train`.
            passages: The passages to translate. `rest` is the verses of the target that the model
                was not trained on.
            sources: The editions to translate from. Default: the model's sources.
            target: The edition to translate into. Default: the model's target.
            pivot: An edition to translate into first, and from there into the target.
            run: The name of the new run. Default: derived from the model and the arguments.
            out: Also write the hypotheses to this `.tsv` file, as `ref<TAB>text` lines.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The new run, with a hypothesis or a reason for every requested verse.

        Raises:
            InputError: `model` has no trained model, the model was not trained on an edition, no
                source has the passages, `run` equals `model`, or `out` may not be overwritten.
            EngineError: The engine's libraries are missing, or decoding failed.
        """
        from verseweave.train.inference import TrainedModel

        return TrainedModel(
            self._context,
            self._open_writable_snapshot(),
            model,
            target_override=target,
            pivot=pivot,
        ).translate_passages(
            passages, parse_name_list(sources), run, self._resolve_optional_output(out, force)
        )

    def translate_text(
        self,
        model: str,
        lines: Sequence[str],
        source: str,
        *,
        target: str | None = None,
        pivot: str | None = None,
    ) -> list[str]:
        """Translate lines of plain text with a run's model. No translation is stored.

        Args:
            model: The name of a finished run of `draft`, `redraft` or `train`.
            lines: The text to translate, one sentence or verse in each line.
            source: An edition that is in the language of `lines`. A neural model must have been
                trained on it.
            target: For a neural model, the edition whose language to translate into. Default: the
                model's target.
            pivot: For a neural model, an edition to translate into first, and from there into the
                target.

        Returns:
            The translation of each line. An empty line stays empty.

        Raises:
            InputError: `model` has no trained model, the model was not trained on an edition,
                `source` or `pivot` equals the target, or a drafter is given `target` or `pivot`.
            EngineError: The engine's libraries are missing, or decoding failed.
        """
        if isinstance(lines, str):
            raise InputError("lines is one string. Pass a list of strings.")
        snapshot = self._open_snapshot()
        attributes = snapshot.get_run_attributes(model)
        if attributes.kind == "draft":
            from verseweave.pipelines.text_translation import translate_texts

            if pivot or target not in (None, attributes.target):
                raise InputError(
                    f"The drafter of {model} translates only into {attributes.target}. "
                    "Leave out --target and --pivot."
                )
            hypotheses = translate_texts(
                self._context, snapshot, model, lines, source, updates_cache=self.at is None
            )
            return [hypothesis.text for hypothesis in hypotheses]
        from verseweave.train.inference import TrainedModel

        return TrainedModel(
            self._context, snapshot, model, target_override=target, pivot=pivot
        ).translate_texts(lines, source)
