"""The `Corpus` methods that import hypotheses and combine runs."""

from collections.abc import Sequence
from pathlib import Path

from verseweave.api.catalog_mixin import CatalogMixin, Names, PathLike
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import Draft


class CombinationMixin(CatalogMixin):
    def combine(
        self,
        runs: Names,
        *,
        method: str = "consensus",
        weights: Sequence[float] = (),
        run: str | None = None,
        out: PathLike | None = None,
        force: bool = False,
    ) -> Draft:
        """Combine the hypotheses of several runs or sources, and store the result as a run.

        Args:
            runs: Finished runs of one target.
            method: `consensus`, or `central` for Zhou and Waibel's method.
            weights: One positive weight per run, for `consensus`. Default: estimated on held-out
                verses, or by the drafter of a draft among `runs`.
            run: The name of the new run. Default: derived from the target and the inputs.
            out: Also write the hypotheses to this `.tsv` file, as `ref<TAB>text` lines.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The new run, with one hypothesis per verse.

        Raises:
            InputError: A run is unknown, unfinished or stale; the runs have different targets; or
                `method` or `weights` is invalid.
        """
        from verseweave.pipelines.combination import CombineRequest, combine_runs

        request = CombineRequest(
            input_runs=parse_name_list(runs),
            method=method,
            run_weights=list(weights),
            run_name=run,
            output_path=self._resolve_optional_output(out, force),
        )
        return combine_runs(self._context, self._open_writable_snapshot(), request)

    def import_hypotheses(
        self,
        path: PathLike,
        *,
        target: str,
        seed: str,
        refs: PathLike | None = None,
        held_out: PathLike | None = None,
        run: str | None = None,
        format: str | None = None,
        encoding: str | None = None,
        versification: str | None = None,
        text_column: str | None = None,
        book_numbering: str | None = None,
        random_seed: int = 0,
    ) -> Draft:
        """Store an external system's output as a run.

        Args:
            path: A table of verses, or plain lines parallel to an exported shard.
            target: The name of the target edition.
            seed: The passages of `target` that the system was trained on, or `none`.
            refs: For plain lines, the shard's `.refs` file. Default: `path` with that extension.
            held_out: The system's output for seed verses that it was not trained on, which
                `combine` uses to weight it.
            run: The name of the new run. Default: derived from the target and the inputs.
            format: The input format, as for `ingest`. Default: detected from the content.
            encoding: The text encoding of the input, if it is not UTF-8.
            versification: The versification of the file. Default: the target's.
            text_column: In a table, the header of the text column to store.
            book_numbering: In a table, `standard`, `paratext` or `nt`, in which Matthew is book 40,
                41 or 1.
            random_seed: The seed of every random choice.

        Returns:
            The new run.

        Raises:
            InputError: A file is unreadable or has no hypotheses, its line count differs from that
                of `refs`, or a held-out verse is outside `seed`.
        """
        from verseweave.ingest.options import IngestOptions
        from verseweave.pipelines.hypothesis_import import (
            HypothesisImportRequest,
            import_hypotheses,
        )

        request = HypothesisImportRequest(
            path=Path(path),
            target=target,
            seed_passages=seed,
            refs_path=Path(refs) if refs else None,
            held_out_path=Path(held_out) if held_out else None,
            run_name=run,
            random_seed=random_seed,
            options=IngestOptions(
                format=format,
                encoding=encoding,
                versification=versification,
                text_column=text_column,
                book_numbering=book_numbering,
            ),
        )
        return import_hypotheses(self._context, self._open_writable_snapshot(), request)
