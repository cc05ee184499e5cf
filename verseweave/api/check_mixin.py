"""The `Corpus` method that checks human text."""

from __future__ import annotations

from verseweave.api.catalog_mixin import CatalogMixin, Names
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import CheckFinding


class CheckMixin(CatalogMixin):
    """Finding likely errors in an edition."""

    def check(
        self, edition: str, *, passages: str | None = None, sources: Names = None
    ) -> list[CheckFinding]:
        """Find likely errors in human text, and store them in `checks` unless `at` is set.

        Args:
            edition: The edition to check.
            passages: The passages to report on, such as `ACT 1-2`. Default: all. The rest of the
                edition still serves as evidence.
            sources: Editions, `family:NAME`, `genus:NAME` or `sparse:N` to compare with. Default:
                the top-ranked editions, and some in major languages.

        Returns:
            The findings in verse order.

        Raises:
            InputError: An edition is unknown, `passages` has no human text, or there is no source.
        """
        from verseweave.pipelines.check import CheckRequest, run_check

        request = CheckRequest(edition=edition, passages=passages, sources=parse_name_list(sources))
        return run_check(self._context, self._open_snapshot(), request)
