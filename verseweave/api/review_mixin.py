"""The `Corpus` methods that write drafts for review, and store corrected verses."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from verseweave.api.catalog_mixin import CatalogMixin, PathLike
from verseweave.errors import InputError
from verseweave.schemas.records import Acceptance, Written

if TYPE_CHECKING:
    from verseweave.pipelines.completion import CompleterCache


class ReviewMixin(CatalogMixin):
    def write(
        self,
        run: str,
        out: PathLike | None = None,
        *,
        format: str | None = None,
        project: PathLike | None = None,
        in_place: bool = False,
        source: str | None = None,
        versification: str | None = None,
        headings: bool = True,
        footnotes: bool = False,
        mark_words: bool = False,
        force: bool = False,
    ) -> Written:
        """Write a run's hypotheses to files, or into a Paratext project.

        Args:
            run: The run to write.
            out: The output file, or a directory for USFM and USX. With `project`, the directory of
                its copy.
            format: `usfm`, `usx`, `tsv`, `csv`, `xlsx`, `vref`, `tmx`, `po` or `html`. Default: by
                the extension of `out`, else `usfm`. For a target that was read from PO, CSV or TMX,
                that format gives the ingested file with the drafts added.
            project: The directory of the project to fill.
            in_place: Modify `project` itself instead of a copy.
            source: The edition that supplies the paragraphs, headings and notes, or the parallel
                text.
            versification: A scheme or a `.vrs` file. Default: the target's.
            headings: In USFM, draft the source's headings and introductions, and copy its
                cross-references.
            footnotes: In USFM, draft the source's footnotes.
            mark_words: In USFM, list each draft's doubtful and carried-over words in a footnote.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The files, the number of verses written, and the verses left out.

        Raises:
            InputError: `run` or `format` is unknown, neither or both of `out` and `in_place` are
                given, or a file may not be overwritten.
        """
        from verseweave.pipelines.book_finishing import BookOptions
        from verseweave.pipelines.write import WriteRequest, write_run

        if (out is None) != in_place or (in_place and not project):
            raise InputError("Give --out PATH, or else --project DIR with --in-place.")
        request = WriteRequest(
            run_name=run,
            output_path=None if out is None else self._resolve_output(out, force),
            format=format,
            project_directory=Path(project) if project else None,
            source=source,
            versification=versification,
            book_options=BookOptions(headings=headings, footnotes=footnotes, mark_words=mark_words),
        )
        return write_run(self._context, self._open_writable_snapshot(), request)

    def accept(self, edition: str, ref: str, text: str, *, was: str | None = None) -> int:
        """Store one verse that a person has reviewed.

        Args:
            edition: The edition to store the verse in.
            ref: The verse reference or, outside Scripture, the segment id.
            text: The reviewed text.
            was: The text that the reviewer started from, to detect a concurrent edit. Default: no
                check.

        Returns:
            The catalog version that has the verse.

        Raises:
            InputError: `edition` is unknown, `ref` is invalid or only part of a verse bridge, or
                `text` has no word or is too long.
            CatalogError: The stored text differs from `was`.
        """
        from verseweave.pipelines.accept import accept_reference

        return accept_reference(
            self._open_writable_snapshot(), edition=edition, ref=ref, text=text, expected_text=was
        )

    def complete_verse(self, run: str, ref: str, prefix: str) -> list[str]:
        """Continue a verse from what has been typed of it.

        The first call loads the run's drafter, which this object then keeps in memory.

        Args:
            run: A run of `draft`, `redraft` or `sync`.
            ref: The verse reference or, outside Scripture, the segment id.
            prefix: The start of the verse. It may be empty, or end inside a word.

        Returns:
            Up to three whole verse texts that begin with `prefix`, best first. There are none for
            a verse that the run was not asked to draft.

        Raises:
            InputError: `run` has no drafter, `ref` is invalid, or `prefix` is too long.
        """
        snapshot = self._open_snapshot()
        span = snapshot.parse_reference(snapshot.get_run_attributes(run).target, ref)
        completer = self._completers.load_completer(self._context, snapshot, run)
        return completer.complete_verse(snapshot, span, prefix)

    @cached_property
    def _completers(self) -> CompleterCache:
        from verseweave.pipelines.completion import CompleterCache

        return CompleterCache()

    def accept_passages(self, edition: str, passages: str) -> Acceptance:
        """Record that a person has checked the drafts in `passages`, so that they join the seed.

        Drafts that were written and not yet ingested are included. Corrections of them that are
        ingested later count as checked too.

        Args:
            edition: The edition that has the drafts.
            passages: The passages that were checked.

        Returns:
            The catalog version, and the numbers of edited and unedited drafts that were accepted.

        Raises:
            InputError: `edition` is unknown, or `passages` is invalid, has `rest` or `random:N`,
                or has no verse and no written draft.
        """
        from verseweave.pipelines.accept import accept_passages

        return accept_passages(
            self._open_writable_snapshot(),
            self._context.progress,
            edition=edition,
            passages=passages,
        )

    def report(
        self, name: str, out: PathLike = "report.html", *, curve: bool = True, force: bool = False
    ) -> Path:
        """Write an HTML report of a run: scores, sources, and names and numbers to check.

        Args:
            name: A run, or a target edition to select its latest run.
            out: The HTML file to write.
            curve: Measure the drafter's learning curve, which trains it several times.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The path of the report.

        Raises:
            InputError: `name` is unknown or has no hypotheses, or `out` may not be overwritten.
        """
        from verseweave.pipelines.report import write_report

        write_report(
            self._context,
            self._open_snapshot(),
            name,
            output_path=self._resolve_output(out, force),
            measure_curve=curve,
        )
        return Path(out)
