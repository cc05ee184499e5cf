"""The `Corpus` method that back-translates a team's text."""

from __future__ import annotations

from verseweave.api.catalog_mixin import CatalogMixin
from verseweave.schemas.glosses import BacktranslatedVerse
from verseweave.schemas.names import PathLike


class BacktranslationMixin(CatalogMixin):
    """Interlinear glosses and literal renderings for a consultant."""

    def backtranslate(
        self,
        edition: str,
        into: str,
        *,
        passages: str = "all",
        out: PathLike | None = None,
        force: bool = False,
    ) -> list[BacktranslatedVerse]:
        """Render an edition's verses word for word, errors included. Nothing is stored.

        No verse is rendered by a model that has seen the text of that verse in `into`.

        Args:
            edition: The team's edition.
            into: An edition in the consultant's language, whose other verses supply the glosses.
            passages: The verses to render, such as `ACT 1-2`.
            out: An `.html` or `.tsv` file to write.
            force: Overwrite a file that is not unmodified output of verseweave.

        Returns:
            One record for each verse that `edition` has in `passages`.

        Raises:
            InputError: An edition is unknown, `edition` has no verse in `passages`, the editions
                have no other verse in common, or `out` may not be written.
        """
        from verseweave.pipelines.backtranslation import (
            BacktranslationRequest,
            backtranslate_passages,
        )

        request = BacktranslationRequest(
            edition=edition,
            into=into,
            passages=passages,
            output_path=self._resolve_optional_output(out, force),
        )
        return backtranslate_passages(self._context, self._open_snapshot(), request)
