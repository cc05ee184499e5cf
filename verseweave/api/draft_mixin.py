"""The `Corpus` methods that draft with the CPU drafter, and score runs."""

from __future__ import annotations

from verseweave.api.catalog_mixin import CatalogMixin, Names, PathLike
from verseweave.schemas.licences import LicenceFilter
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import (
    Draft,
    RunDifference,
    Score,
    Suggestion,
)


class DraftMixin(CatalogMixin):
    """Drafting passages, selecting what to translate next, and scoring drafts."""

    def draft(
        self,
        target: str,
        *,
        seed: str | None = None,
        passages: str = "rest",
        sources: Names = None,
        licence: Names = None,
        top: int | None = None,
        method: str = "auto",
        run: str | None = None,
        random_seed: int = 0,
        keep_misaligned: bool = False,
        per_source: bool = False,
        fast: bool = False,
        dictionary: Names = None,
        fallback_source: str | None = None,
        out: PathLike | None = None,
        force: bool = False,
    ) -> Draft:
        """Train the drafter on the seed, draft `passages`, and store the run.

        Args:
            target: The name of the target edition.
            seed: The passages of `target` to learn from, such as `LUK`. Default: all its verses.
            passages: The passages to draft. `rest` is everything outside the seed.
            sources: Editions, `family:NAME`, `genus:NAME` or `sparse:N`. Default: the top-ranked
                editions.
            licence: Use only sources whose licence allows `derivatives` or `commercial` use, or is
                of a type such as `cc-by-sa`. Default: any licence, or none.
            top: The number of top-ranked sources to consider. Default: 32, or 8 with `fast`, or 10
                with `per_source`.
            method: The ranking method: `auto`, `famd`, `famp`, `famo` or `affinity`.
            run: The name of the new run. Default: derived from the target and the inputs.
            random_seed: The seed of every random choice.
            keep_misaligned: Also use the verses that are detected as misaligned.
            per_source: Draft from each source separately, and combine the hypotheses.
            fast: Use fewer sources and fewer samples.
            dictionary: The dictionaries to use, or `none`. Default: those imported for the target's
                language.
            fallback_source: The edition that the team reads, from which words that cannot be
                translated are carried. Default: a close relative, or else an English edition. With
                `sources`, or with no English edition, the top source.
            out: Also write the hypotheses to this `.tsv` file, as `ref<TAB>text` lines.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The new run, with a hypothesis or a reason for every requested verse.

        Raises:
            InputError: An edition or dictionary is unknown, the seed is empty, no source has the
                passages, `fallback_source` is in the target's language or lacks the passages, `run`
                belongs to a run of another target or kind, or `out` may not be overwritten.
        """
        from verseweave.pipelines.draft import DraftRequest, run_draft

        request = DraftRequest(
            target=target,
            seed_passages=seed,
            passages=passages,
            sources=parse_name_list(sources),
            licence_filter=LicenceFilter.parse(licence),
            top=top,
            method=method,
            run_name=run,
            random_seed=random_seed,
            keep_misaligned=keep_misaligned,
            per_source=per_source,
            fast=fast,
            dictionaries=None if dictionary is None else parse_name_list(dictionary),
            fallback_source=fallback_source,
            output_path=self._resolve_optional_output(out, force),
        )
        return run_draft(self._context, self._open_writable_snapshot(), request)

    def redraft(
        self,
        earlier: str,
        *,
        seed: str | None = None,
        passages: str | None = None,
        fallback_source: str | None = None,
        run: str | None = None,
        out: PathLike | None = None,
        force: bool = False,
    ) -> Draft:
        """Update an earlier run's drafter with new seed verses, draft again, and store the run.

        Args:
            earlier: A run of `draft` without `per_source`, or of `redraft`.
            seed: The passages to learn from, which must include the earlier seed. Default: as for
                `earlier`.
            passages: The passages to draft. Default: those of `earlier` outside the seed.
            fallback_source: The edition from which words that cannot be translated are carried.
                Default: as for `earlier`. The drafter is trained again if it does not use it.
            run: The name of the new run. Default: derived from the target and the inputs.
            out: Also write the hypotheses to this `.tsv` file, as `ref<TAB>text` lines.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The new run.

        Raises:
            InputError: `earlier` has no drafter, one of its sources has changed, the seed has lost
                verses, or no verse is left to draft.
        """
        from verseweave.pipelines.redraft import RedraftRequest, run_redraft

        request = RedraftRequest(
            base_run=earlier,
            fallback_source=fallback_source,
            seed_passages=seed,
            passages=passages,
            run_name=run,
            output_path=self._resolve_optional_output(out, force),
        )
        return run_redraft(self._context, self._open_writable_snapshot(), request)

    def suggest(
        self,
        target: str,
        *,
        seed: str | None = None,
        passages: str = "rest",
        among: str | None = None,
        sources: Names = None,
        licence: Names = None,
        words: int = 2000,
        chapters: bool = False,
        top: int = 20,
        out: PathLike | None = None,
        force: bool = False,
    ) -> list[Suggestion]:
        """Select the verses whose translation would improve a draft of `passages` most.

        Args:
            target: The name of the target edition.
            seed: The passages that are translated already, or `none`. Default: all verses of
                `target`.
            passages: The passages to be drafted later.
            among: The passages to select from. Default: `passages`.
            sources: Editions, `family:NAME`, `genus:NAME` or `sparse:N`. Default: the top-ranked
                editions.
            licence: Use only sources whose licence allows `derivatives` or `commercial` use, or is
                of a type such as `cc-by-sa`. Default: any licence, or none.
            words: The budget, in words of the first source.
            chapters: Select whole chapters.
            top: The number of names, and of words, to list.
            out: Also write the selected passages to this file, for use as `@FILE`.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            Verses or chapters in the order of selection, then the most frequent names and words
                that the seed lacks.

        Raises:
            InputError: `target` is unknown, `words` or `top` is out of range, or the passages have
                no verse outside the seed.
        """
        from verseweave.pipelines.suggest import SuggestRequest, build_suggestions

        request = SuggestRequest(
            target=target,
            seed_passages=seed,
            passages=passages,
            candidate_passages=among,
            sources=parse_name_list(sources),
            licence_filter=LicenceFilter.parse(licence),
            word_budget=words,
            by_chapter=chapters,
            top=top,
            output_path=self._resolve_optional_output(out, force),
        )
        return build_suggestions(self._context, self._open_snapshot(), request)

    def score(
        self, runs: Names, *, passages: str | None = None, similarity: str | None = None
    ) -> list[Score]:
        """Score runs against the target's text, and store the scores unless `at` is set.

        Args:
            runs: The runs to score on the same verses. Each is tested for significance against the
                first.
            passages: The passages to score. Default: those that the runs were asked to draft.
            similarity: Also compare sentence embeddings, with this model or `default`.

        Returns:
            One score per run, source, passage selection and metric, with its confidence interval.

        Raises:
            InputError: A run is unknown, the runs have different targets, or the passages have no
                reference translation or overlap the seed.
        """
        from verseweave.pipelines.score import evaluate_runs

        return evaluate_runs(
            self._context,
            self._open_snapshot(),
            parse_name_list(runs),
            passages=passages,
            similarity_model=similarity,
        )

    def diff_runs(self, runs: Names, *, passages: str | None = None) -> list[RunDifference]:
        """Compare two runs verse by verse.

        Args:
            runs: Two runs of one target.
            passages: Compare only these. Default: all that both runs were asked to draft.

        Returns:
            The verses that differ: those with a reference by their absolute difference in chrF++,
                and then the others by the distance between the two texts, largest first.

        Raises:
            InputError: `runs` are not two known runs of one target, or have no verse in common.
        """
        from verseweave.pipelines.run_diff import diff_runs

        return diff_runs(
            self._context, self._open_snapshot(), parse_name_list(runs), passages=passages
        )
