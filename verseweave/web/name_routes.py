"""The routes for listing and deciding a run's names and key terms."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel

from verseweave.catalog.decisions import DecidedForms
from verseweave.lexicon.editor import DecisionConflictError
from verseweave.schemas.relations import Kind
from verseweave.web.name_rows import NameRows, SpellingsCache
from verseweave.web.parameters import Author, BodyText
from verseweave.web.review_service import ReviewService

_MAX_ROWS = 100


class FormLists(BaseModel):
    approved: tuple[str, ...]
    rejected: tuple[str, ...]

    def to_decided_forms(self) -> DecidedForms:
        return DecidedForms(self.approved, self.rejected)


def create_router(service: ReviewService) -> APIRouter:
    router, spellings_cache = APIRouter(), SpellingsCache()

    def open_rows(run: str) -> NameRows:
        return NameRows(service.open_review(run), spellings_cache)

    @router.get("/api/names")
    def get_names(
        run: str,
        search: str = "",
        status: Literal["", "rejected", "undecided", "approved"] = "",
        kind: Literal["", "names", "terms"] = "",
        scope: Literal["", "lexicon"] = "",
    ) -> Response:
        """List the keys of all matches, so that decisions do not shift the pages of rows."""
        rows = open_rows(run)
        if rows.review.target not in rows.review.snapshot.entries[Kind.FORMS]:
            return JSONResponse({"built": False})
        names = [
            name
            for name in rows.listing.list_names()
            if (name.mentions or scope or search)
            and kind in ("", "terms" if name.is_term else "names")
            and (not search or name.matches_query(search))
        ]
        return JSONResponse(
            {
                "built": True,
                "counts": Counter(name.status for name in names),
                "keys": [name.key for name in names if status in ("", name.status)],
            }
        )

    @router.get("/api/name-rows")
    def get_name_rows(run: str, key: Annotated[list[str], Query(max_length=_MAX_ROWS)]) -> Response:
        rows = open_rows(run)
        return JSONResponse([rows.build_row(name) for name in key if name in rows.listing])

    @router.post("/api/name")
    def post_name(
        run: BodyText,
        key: BodyText,
        forms: Annotated[FormLists, Body()],
        expected: Annotated[FormLists, Body()],
        author: Author,
    ) -> Response:
        """Replace the decisions `expected` by `forms`. A conflict also returns the current row."""
        rows = open_rows(run)
        name, target = rows.listing.get_name(key), rows.review.target
        try:
            with service.write_as(author), service.corpus.edit_lexicon() as editor:
                editor.compare_and_set(
                    name.key, target, expected.to_decided_forms(), forms.to_decided_forms()
                )
        except DecisionConflictError as error:
            return JSONResponse({"error": str(error), "row": open_rows(run).build_row(key)}, 409)
        return JSONResponse(open_rows(run).build_row(key))

    return router
