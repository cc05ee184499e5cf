"""The `Corpus` methods that rank sources and export shards of them."""

from __future__ import annotations

from collections.abc import Sequence

from verseweave.api.catalog_mixin import CatalogMixin, Names, PathLike
from verseweave.schemas.licences import LicenceFilter
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import (
    Exported,
    Ranking,
)

DEFAULT_TOP = 10


class SourceMixin(CatalogMixin):
    """Ranking the sources of a target, and exporting training data."""

    def rank(
        self,
        target: str,
        *,
        seed: str | None = None,
        passages: str | None = None,
        licence: Names = None,
        method: str = "auto",
        top: int = DEFAULT_TOP,
        random_seed: int = 0,
    ) -> Ranking:
        """Rank every candidate source for a target, and store the ranking unless `at` is set.

        Args:
            target: The name of the target edition.
            seed: The passages of `target` to learn from, such as `LUK`. Default: all its verses.
            passages: Exclude the sources that lack these passages.
            licence: Use only sources whose licence allows `derivatives` or `commercial` use, or is
                of a type such as `cc-by-sa`. Default: any licence, or none.
            method: The ranking method: `auto`, `famd`, `famp`, `famo` or `affinity`.
            top: The number of sources to return.
            random_seed: The seed of every random choice.

        Returns:
            The `top` sources, and the reason for each excluded edition.

        Raises:
            InputError: `target` or `method` is unknown, the seed is empty, or `top` is less than 1.
        """
        from verseweave.runs.source_selection import SourceSelector

        selector = SourceSelector(
            context=self._context,
            snapshot=self._open_snapshot(),
            target=target,
            seed_passages=seed,
            random_seed=random_seed,
            licence_filter=LicenceFilter.parse(licence),
            method=method,
            top=top,
        )
        return selector.rank_sources(passages, store=self.at is None)

    def export(
        self,
        config: str = "star",
        *,
        target: str | None = None,
        seed: str | None = None,
        test: str | None = None,
        sources: Names = None,
        licence: Names = None,
        top: int = DEFAULT_TOP,
        method: str = "auto",
        asymmetric: bool = False,
        strict: bool | None = None,
        tags: str = "opt",
        tokenise: bool = False,
        names: bool = False,
        name_subset: str | None = None,
        valid: float = 0.05,
        random_seed: int = 0,
        keep_misaligned: bool = False,
        lower: bool = False,
        normalise: bool = False,
        bpe: int | None = None,
        max_words: int | None = None,
        max_ratio: float | None = None,
        mix: str | Sequence[str] = (),
        format: str = "text",
        out: PathLike = "shards",
        force: bool = False,
    ) -> Exported:
        """Write a shard: training, validation and test splits for a neural toolkit.

        Args:
            config: The translation directions: `star` (into the target), `centred` or `complete`.
            target: The target edition. Default: the one with the fewest verses.
            seed: The passages of `target` to learn from, such as `LUK`. Default: all its verses.
            test: The passages of the test split, such as `MRK`.
            sources: Editions, `family:NAME`, `genus:NAME` or `sparse:N`. Default: the top-ranked
                editions.
            licence: Use only sources whose licence allows `derivatives` or `commercial` use, or is
                of a type such as `cc-by-sa`. Default: any licence, or none.
            top: The number of top-ranked sources.
            method: The ranking method: `auto`, `famd`, `famp`, `famo` or `affinity`.
            asymmetric: Use the sources' whole text, and oversample the seed to its size.
            strict: With `asymmetric`, also withhold the sources' test verses from training.
                Default: only if `config` is `complete`, so that every direction has test data.
            tags: The language tags: `opt`, `family`, `genus`, `2xx` or `none`.
            tokenise: Split off punctuation, reversibly.
            names: Replace names with the placeholders `__NE0`, `__NE1` and so on.
            name_subset: Replace only these names: `all`, `once` or `approved`. Implies `names`.
            valid: The fraction of the seed for validation, from 0 to 0.5.
            random_seed: The seed of every random choice.
            keep_misaligned: Also use the verses that are detected as misaligned.
            lower: Convert the text to lower case.
            normalise: Normalise punctuation as Moses does.
            bpe: The size of a joint byte-pair encoding vocabulary to segment words with.
            max_words: Drop the pairs that have more words than this.
            max_ratio: Drop the pairs whose length ratio exceeds this.
            mix: Synthetic sets or collections to add to the training split.
            format: `text`, or `jsonl` or `parquet`, which come with a dataset card.
            out: The directory to write.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The shard's directory, editions and line counts.

        Raises:
            InputError: An edition is unknown, an option value is invalid, or `out` may not be
                overwritten.
        """
        from verseweave.pipelines.export import ExportRequest, export_shard
        from verseweave.shards.settings import ShardSettings

        settings = ShardSettings(
            config=config,
            seed=seed or "all",
            test=test,
            asymmetric=asymmetric,
            strict=asymmetric and config == "complete" if strict is None else strict,
            tags=tags,
            tokenise=tokenise,
            valid=valid,
            random_seed=random_seed,
            keep_misaligned=keep_misaligned,
            names=name_subset or ("all" if names else None),
            lower=lower,
            normalise=normalise,
            bpe=bpe,
            max_words=max_words,
            max_ratio=max_ratio,
            mix=[mix] if isinstance(mix, str) else list(mix),
        )
        request = ExportRequest(
            target=target,
            sources=parse_name_list(sources),
            licence_filter=LicenceFilter.parse(licence),
            top=top,
            method=method,
            settings=settings,
            format=format,
            output_directory=self._resolve_output(out, force),
        )
        return export_shard(self._context, self._open_snapshot(), request)
