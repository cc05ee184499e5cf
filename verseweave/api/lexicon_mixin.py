"""The `Corpus` methods that build, list, edit, import and export the lexicon of names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from verseweave.api.catalog_mixin import CatalogMixin, Names, PathLike
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import BuiltLexicon, NameEdit, NameForm

if TYPE_CHECKING:
    from verseweave.lexicon.editor import LexiconEditor
    from verseweave.lexicon.listing import LexiconFilter


class LexiconFilters(TypedDict, total=False):
    """The options of `corpus lexicon list` and `export`."""

    edition: Names
    status: Names
    min_confidence: float | None
    max_confidence: float | None
    min_frequency: int | None
    max_frequency: int | None
    passages: str | None
    best: bool
    sort: str
    limit: int | None
    examples: int


def _build_selection(
    names: Names,
    *,
    edition: Names = None,
    status: Names = None,
    min_confidence: float | None = None,
    max_confidence: float | None = None,
    min_frequency: int | None = None,
    max_frequency: int | None = None,
    passages: str | None = None,
    best: bool = False,
    sort: str = "name",
    limit: int | None = None,
    examples: int = 0,
) -> LexiconFilter:
    """Convert the public filter keywords to a request. An unknown keyword raises `TypeError`."""
    from verseweave.lexicon.listing import LexiconFilter

    return LexiconFilter(
        names=parse_name_list(names),
        editions=parse_name_list(edition),
        statuses=parse_name_list(status),
        min_confidence=min_confidence,
        max_confidence=max_confidence,
        min_frequency=min_frequency,
        max_frequency=max_frequency,
        passages=passages,
        best=best,
        sort=sort,
        limit=limit,
        examples=examples,
    )


class LexiconMixin(CatalogMixin):
    def build_lexicon(
        self, *, pivot: str | None = None, collection: str | None = None
    ) -> BuiltLexicon:
        """Detect a collection's names, and induce their forms in every edition.

        Only the editions that changed since the last build are processed again.

        Args:
            pivot: The edition whose spellings are the keys. Default: an English one.
            collection: The collection. Default: the pivot's, else the only one, else `bible`.

        Returns:
            Counts of the names, editions and forms.

        Raises:
            InputError: `pivot` or `collection` is unknown, or `pivot` is in another collection.
        """
        from verseweave.pipelines.lexicon import build_lexicon

        return build_lexicon(
            self._context, self._open_writable_snapshot(), collection=collection, pivot=pivot
        )

    def list_lexicon(
        self, names: Names = None, **filters: Unpack[LexiconFilters]
    ) -> list[NameForm]:
        """List the forms of names.

        Args:
            names: Keys or aliases of names, in any letter case. Default: all.
            **filters: `edition` and `status` (`induced`, `proposed`, `approved` or `rejected`)
                select rows by value. `min_confidence` and `max_confidence` range from 0 to 1.
                `min_frequency` and `max_frequency` count the verses that have the name. `passages`
                selects the names that occur in them, and `best` only the form in use. `sort` is
                `name`, `confidence` (lowest first) or `frequency` (highest first). `limit` is the
                maximum number of rows, and `examples` that of example verses per form.

        Returns:
            One record per name, edition and form.

        Raises:
            InputError: A name or edition is unknown, or a filter value is invalid.
        """
        from verseweave.pipelines.lexicon import list_name_forms

        return list_name_forms(
            self._open_snapshot(), _build_selection(names, **filters), self.progress
        )

    def export_lexicon(
        self,
        out: PathLike,
        names: Names = None,
        *,
        format: str | None = None,
        force: bool = False,
        **filters: Unpack[LexiconFilters],
    ) -> int:
        """Write the forms that `list_lexicon` selects to a file.

        Args:
            out: The `.csv`, `.tsv`, `.xlsx` or `.xml` file to write.
            names: Keys or aliases of names, in any letter case. Default: all.
            format: `csv`, `tsv`, `xlsx`, `matrix` or `paratext`. Default: by the extension of
                `out`.
            force: Overwrite files that are not unmodified output of verseweave.
            **filters: As for `list_lexicon`.

        Returns:
            The number of rows or, for `matrix` and `paratext`, of names.

        Raises:
            InputError: The format is unknown, `out` may not be overwritten, or `paratext` is
                requested for several editions.
        """
        from verseweave.pipelines.lexicon_files import LexiconExportRequest, export_lexicon_file

        request = LexiconExportRequest(
            output_path=self._resolve_output(out, force),
            format=format,
            selection=_build_selection(names, **filters),
        )
        return export_lexicon_file(self._open_snapshot(), request, self.progress)

    def import_lexicon(
        self,
        path: PathLike,
        *,
        edition: str | None = None,
        encoding: str | None = None,
        overwrite: bool = False,
    ) -> list[NameEdit]:
        """Store the decisions in a file as one version.

        Args:
            path: A table, or Paratext's `TermRenderings.xml`.
            edition: The edition of the forms for which the file names none.
            encoding: The text encoding of the input, if it is not UTF-8.
            overwrite: Resolve conflicts with the catalog in favour of the file.

        Returns:
            The edits, including conflicts and skipped rows.

        Raises:
            InputError: The file is unreadable, or `edition` is unknown or is needed and missing.
        """
        from verseweave.pipelines.lexicon_files import LexiconImportRequest, import_lexicon_file

        request = LexiconImportRequest(
            path=Path(path), edition=edition, encoding=encoding, overwrite=overwrite
        )
        return import_lexicon_file(self._open_writable_snapshot(), request, self.progress)

    @contextmanager
    def edit_lexicon(self, message: str | None = None) -> Iterator[LexiconEditor]:
        """Batch edits in a context manager. They become one version if the block succeeds.

        Args:
            message: The commit message. Default: derived from the edits.

        Yields:
            An editor whose methods `set`, `approve`, `reject` and `reset` take the arguments of
                `set_name`, `approve_name`, `reject_name` and `reset_name`.

        Raises:
            InputError: An edit in the block is invalid.
            CatalogError: Another writer changed an edited name during the block.
        """
        from verseweave.lexicon.editor import LexiconEditor

        editor = LexiconEditor(self._open_writable_snapshot(), self.progress)
        yield editor
        editor.commit(message)

    def set_name(
        self, name: str, edition: str, forms: str | Iterable[str], *, new: bool = False
    ) -> list[NameEdit]:
        """Replace the approved forms of a name.

        Args:
            name: The key or an alias of the name, in any letter case.
            edition: The edition that the decision applies to.
            forms: The forms to approve, the preferred one first.
            new: Add `name` to the lexicon as a user-defined term.

        Returns:
            The edits that were stored.

        Raises:
            InputError: `name` or `edition` is unknown, or a form is invalid.
        """
        with self.edit_lexicon() as editor:
            editor.set(name, edition, forms, new=new)
        return editor.edits

    def approve_name(self, name: str, edition: str, form: str | None = None) -> list[NameEdit]:
        """Approve a form, ranked after any forms that are already approved.

        Args:
            name: The key or an alias of the name, in any letter case.
            edition: The edition that the decision applies to.
            form: The form to approve. Default: the form in use.

        Returns:
            The edits that were stored.

        Raises:
            InputError: `name` or `edition` is unknown, or there is no form to approve.
        """
        with self.edit_lexicon() as editor:
            editor.approve(name, edition, form)
        return editor.edits

    def reject_name(self, name: str, edition: str, form: str | None = None) -> list[NameEdit]:
        """Reject a form, so that drafts never use it for this name.

        Args:
            name: The key or an alias of the name, in any letter case.
            edition: The edition that the decision applies to.
            form: The form to reject. Default: the form in use.

        Returns:
            The edits that were stored.

        Raises:
            InputError: `name` or `edition` is unknown, or there is no form to reject.
        """
        with self.edit_lexicon() as editor:
            editor.reject(name, edition, form)
        return editor.edits

    def reset_name(self, name: str, edition: str, form: str | None = None) -> list[NameEdit]:
        """Delete the decisions on a name.

        Args:
            name: The key or an alias of the name, in any letter case.
            edition: The edition that the decision applies to.
            form: The form whose decision is deleted. Default: all forms in `edition`.

        Returns:
            The edits that were stored.

        Raises:
            InputError: `name` or `edition` is unknown.
        """
        with self.edit_lexicon() as editor:
            editor.reset(name, edition, form)
        return editor.edits
