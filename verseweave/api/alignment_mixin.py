"""The `Corpus` methods that align editions and show their links."""

from __future__ import annotations

from collections.abc import Iterable
from typing import overload

from verseweave.api.catalog_mixin import CatalogMixin, Names
from verseweave.schemas.names import PathLike, parse_name_list
from verseweave.schemas.records import Aligned, AlignedVerse


class AlignmentMixin(CatalogMixin):
    """Word alignment of the editions of a catalog."""

    @overload
    def align(
        self, source: str, target: list[str], *, seed: str | None = None
    ) -> list[Aligned]: ...

    @overload
    def align(
        self, source: str, target: str | Iterable[str], *, seed: str | None = None
    ) -> Aligned | list[Aligned]: ...

    def align(
        self, source: str, target: str | Iterable[str], *, seed: str | None = None
    ) -> Aligned | list[Aligned]:
        """Compute the word alignments of one edition with others, and store them in one version.

        Pairs that are up to date, or that an interrupted call finished, are not computed again.

        Args:
            source: The name of the source edition.
            target: Editions, `all`, `family:NAME` or `genus:NAME`.
            seed: The passages of each target to learn from, such as `LUK`. Default: all its verses.

        Returns:
            The numbers of aligned verses and of links: one record if `target` is a string that
            names one edition, and otherwise a list with a record for each aligned target.

        Raises:
            InputError: An edition is unknown, or a named target has no verse in common with
                `source`.
        """
        from verseweave.pipelines.alignment import align_with_targets

        snapshot = self._open_writable_snapshot()
        records = align_with_targets(self._context, snapshot, source, parse_name_list(target), seed)
        return records[0] if isinstance(target, str) and target in snapshot.editions else records

    def show_alignment(
        self,
        passages: str,
        source: str,
        editions: Names = None,
        *,
        out: PathLike | None = None,
        force: bool = False,
    ) -> list[AlignedVerse]:
        """Read the stored word links of some verses, and optionally draw them as HTML.

        Args:
            passages: The verses to read, such as `MRK 1:16`.
            source: The edition on one side of every link. Either side of a stored pair will do.
            editions: The editions on the other side. Default: all that are aligned with `source`.
            out: An `.html` file to write.
            force: Overwrite a file that is not unmodified output of verseweave.

        Returns:
            One record per verse of `source` and edition that has links in that verse.

        Raises:
            InputError: An edition is unknown or has no up-to-date alignment with `source`, no
                verse of `passages` is aligned, or `out` may not be written.
        """
        from verseweave.pipelines.aligned_verses import show_aligned_verses

        return show_aligned_verses(
            self._context,
            self._open_snapshot(),
            passages=passages,
            source=source,
            editions=parse_name_list(editions),
            output=self._resolve_optional_output(out, force),
        )
