"""The `Corpus` methods for experiments: dictionaries, synthetic pairs, ratings and analyses."""

from __future__ import annotations

from pathlib import Path

from verseweave.api.catalog_mixin import CatalogMixin, Names, PathLike
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import Aid, Direction, Overlap, Rated
from verseweave.schemas.relations import Kind


class StudyMixin(CatalogMixin):
    def _list_resources(self, kind: Kind) -> list[Aid]:
        from verseweave.catalog.resources import describe_resource

        return list(map(describe_resource, self._open_snapshot().entries[kind].values()))

    def dictionaries(self) -> list[Aid]:
        """List the stored dictionaries.

        Returns:
            One record per dictionary.

        Raises:
            CatalogError: The catalog is missing or cannot be read.
        """
        return self._list_resources(Kind.DICTIONARY)

    def synthetic_sets(self) -> list[Aid]:
        """List the stored sets of synthetic pairs.

        Returns:
            One record per set.

        Raises:
            CatalogError: The catalog is missing or cannot be read.
        """
        return self._list_resources(Kind.PAIRS)

    def import_dictionary(
        self,
        path: PathLike,
        *,
        name: str | None = None,
        language: str | None = None,
        gloss_language: str | None = None,
        encoding: str | None = None,
    ) -> Aid:
        """Store a bilingual dictionary, or update the one of the same name.

        Args:
            path: A LIFT, CSV, TSV or XLSX file.
            name: The name of the dictionary. Default: the stem of `path`.
            language: The language code of the headwords, if the file does not give it.
            gloss_language: The language code of the glosses, if the file does not give it.
            encoding: The text encoding of the input, if it is not UTF-8.

        Returns:
            The stored dictionary.

        Raises:
            InputError: The file has no readable entry, a language is not specified, or `name`
                belongs to a different dictionary.
        """
        from verseweave.pipelines.dictionaries import DictionaryImportRequest, import_dictionary

        request = DictionaryImportRequest(
            path=Path(path),
            name=name,
            language=language,
            gloss_language=gloss_language,
            encoding=encoding,
        )
        return import_dictionary(self._context, self._open_or_create_snapshot(), request)

    def induce_dictionary(
        self,
        target: str,
        source: str,
        *,
        passages: str,
        entries: int = 2000,
        name: str | None = None,
    ) -> Aid:
        """Induce a dictionary from word alignments, to simulate a real one in experiments.

        Args:
            target: The name of the target edition.
            source: The edition that supplies the glosses.
            passages: The passages to align. The dictionary cannot be used to draft them.
            entries: The maximum number of entries.
            name: The name of the dictionary. Default: derived from the two language codes.

        Returns:
            The stored dictionary.

        Raises:
            InputError: An edition is unknown, or no entry could be induced.
        """
        from verseweave.pipelines.dictionaries import DictionaryInductionRequest, induce_dictionary

        request = DictionaryInductionRequest(
            target=target, source=source, passages=passages, max_entries=entries, name=name
        )
        return induce_dictionary(self._context, self._open_writable_snapshot(), request)

    def augment_dictionary(self, dictionary: str, *, name: str) -> Aid:
        """Store a dictionary's entries as synthetic pairs.

        Args:
            dictionary: The name of a stored dictionary.
            name: The name of the synthetic set, for use in `mix`.

        Returns:
            The stored synthetic set.

        Raises:
            InputError: `dictionary` is unknown, or `name` is invalid.
        """
        from verseweave.pipelines.augment import store_dictionary_pairs

        return store_dictionary_pairs(self._open_writable_snapshot(), dictionary, set_name=name)

    def augment_pivot(
        self,
        edition: str,
        *,
        via: str,
        model: str,
        name: str,
        into: str | None = None,
        passages: str = "all",
    ) -> Aid:
        """Store synthetic pairs of `edition` and a machine translation of `via`.

        Args:
            edition: The edition whose text is kept.
            via: The edition whose text is translated.
            model: A draft run, a trained run or a pretrained model.
            name: The name of the synthetic set, for use in `mix`.
            into: The language to translate into; required for a pretrained model. Default: that of
                the run's target.
            passages: The passages of `edition` to use.

        Returns:
            The stored synthetic set.

        Raises:
            InputError: `via` is not another edition of the same collection, `model` cannot
                translate it, or no pair results.
        """
        from verseweave.pipelines.augment import PivotRequest, store_pivot_pairs

        request = PivotRequest(
            edition=edition,
            pivot_edition=via,
            model=model,
            output_language=into,
            passages=passages,
            set_name=name,
        )
        return store_pivot_pairs(self._context, self._open_writable_snapshot(), request)

    def augment_substitute(
        self,
        target: str,
        *,
        source: str,
        dictionary: str,
        name: str,
        seed: str | None = None,
        top: int = 3,
        ignore: int = 0,
        filtering: bool = False,
        less_repeat: bool = False,
        replace: bool = False,
        steps: int = 2000,
        size: int = 256,
        random_seed: int = 0,
    ) -> Aid:
        """Store synthetic pairs made by substituting words on both sides of the seed.

        Args:
            target: The name of the target edition.
            source: An edition in the language of the glosses.
            dictionary: The stored dictionary that translates the substituted words.
            name: The name of the synthetic set, for use in `mix`.
            seed: The passages of `target` to learn from, such as `LUK`. Default: all its verses.
            top: The number of candidates from each language model.
            ignore: The number of most frequent words to exclude from the candidates.
            filtering: Propose only dictionary words that the seed lacks.
            less_repeat: Apply `filtering`, and generate one pair per verse.
            replace: Train on the new pairs instead of their originals.
            steps: The number of training steps of the language models.
            size: The hidden size of the language models.
            random_seed: The seed of every random choice.

        Returns:
            The stored synthetic set.

        Raises:
            InputError: `dictionary` does not match the two languages, a number is out of range, or
                no pair results.
            CorpusError: PyTorch is not installed.
        """
        from verseweave.augment.substitution import SubstitutionVariant
        from verseweave.pipelines.augment import SubstitutionRequest, store_substitution_pairs

        request = SubstitutionRequest(
            target=target,
            source=source,
            seed_passages=seed,
            dictionary=dictionary,
            variant=SubstitutionVariant(
                top=top, ignore=ignore, filtering=filtering, less_repeat=less_repeat
            ),
            replaces_originals=replace,
            step_count=steps,
            hidden_size=size,
            random_seed=random_seed,
            set_name=name,
        )
        return store_substitution_pairs(self._context, self._open_writable_snapshot(), request)

    def export_ratings(
        self,
        runs: Names,
        out: PathLike,
        *,
        source: str | None = None,
        sample: int = 100,
        random_seed: int = 0,
        force: bool = False,
    ) -> int:
        """Write a blinded sample of the runs' hypotheses for human evaluation.

        Args:
            runs: Runs of one target.
            out: The `.xlsx`, `.csv` or `.tsv` file to write.
            source: The edition that raters read. Default: the first source.
            sample: The number of verses.
            random_seed: The seed of every random choice.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The number of rows.

        Raises:
            InputError: A run is unknown, or `out` has another extension or may not be overwritten.
        """
        from verseweave.pipelines.rating_files import RatingExportRequest, export_ratings

        request = RatingExportRequest(
            run_names=parse_name_list(runs),
            output_path=self._resolve_output(out, force),
            source=source,
            sample_size=sample,
            random_seed=random_seed,
        )
        return export_ratings(self._open_snapshot(), request)

    def import_ratings(
        self, path: PathLike, *, rater: str | None = None, encoding: str | None = None
    ) -> list[Rated]:
        """Store the answers in a sheet from `export_ratings`.

        Args:
            path: The completed sheet.
            rater: The rater of the rows that name none. Default: the current user.
            encoding: The text encoding of the input, if it is not UTF-8.

        Returns:
            The rating summary of each run in the sheet.

        Raises:
            InputError: The file is unreadable, has an invalid answer, or has no rated row.
        """
        from verseweave.pipelines.rating_files import import_ratings

        return import_ratings(
            self._context,
            self._open_writable_snapshot(),
            Path(path),
            rater=rater,
            encoding=encoding,
        )

    def ratings(self, runs: Names = None) -> list[Rated]:
        """Summarise the stored human ratings.

        Args:
            runs: The runs to summarise. Default: all.

        Returns:
            One summary per rated run.

        Raises:
            InputError: A run is unknown.
        """
        from verseweave.review.ratings import summarise_ratings

        return summarise_ratings(self._open_snapshot(), parse_name_list(runs))

    def overlap(
        self, editions: Names, *, seed: str, passages: str = "rest", random_seed: int = 0
    ) -> list[Overlap]:
        """Measure the vocabulary overlap of a training set and a test set.

        Args:
            editions: The editions to measure.
            seed: The passages of the training set.
            passages: The passages of the test set.
            random_seed: The seed of every random choice.

        Returns:
            One record per edition.

        Raises:
            InputError: An edition is unknown, or has no word in `passages`.
        """
        from verseweave.pipelines.analysis import measure_edition_overlap

        snapshot = self._open_snapshot()
        return [
            measure_edition_overlap(
                snapshot, edition, seed_passages=seed, passages=passages, random_seed=random_seed
            )
            for edition in parse_name_list(editions)
        ]

    def directions(
        self, run: str, *, passages: str | None = None, pivot: str | None = None
    ) -> list[Direction]:
        """Translate and score every direction between a trained run's editions.

        The translations are stored as runs.

        Args:
            run: A finished run of `train`.
            passages: The passages to translate. Default: the run's.
            pivot: Also translate through this edition.

        Returns:
            One record per source and target, and another for the route through `pivot`.

        Raises:
            InputError: `run` is not a finished run of `train`, or `pivot` is unknown.
        """
        from verseweave.pipelines.analysis import score_directions

        return score_directions(
            self._context, self._open_writable_snapshot(), run, passages=passages, pivot=pivot
        )

    def plot_embeddings(
        self, run: str, out: PathLike, *, words: int = 150, force: bool = False
    ) -> int:
        """Write a t-SNE plot of a trained run's word embeddings.

        Args:
            run: A finished run of `train`.
            out: The `.png`, `.svg` or `.pdf` file to write.
            words: The number of most frequent words of each language.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The number of words plotted.

        Raises:
            InputError: `run` is not a finished run of `train`, `words` is less than 5, or `out` has
                another extension or may not be overwritten.
        """
        from verseweave.pipelines.analysis import plot_embeddings

        return plot_embeddings(
            self._context,
            self._open_snapshot(),
            run,
            output_path=self._resolve_output(out, force),
            word_count=words,
        )
