"""The routes for accepting a verse, undoing that, and reading its history."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import JSONResponse, Response

from verseweave.review.acceptance import VerseConflictError, accept_verse
from verseweave.review.undo import VerseTimeline
from verseweave.web.parameters import Author, BodyText
from verseweave.web.review_service import ReviewService

CatalogVersion = Annotated[int, Body(embed=True, ge=1)]


def create_router(service: ReviewService) -> APIRouter:
    router = APIRouter()

    @router.get("/api/verse/history")
    def get_history(run: str, id: str) -> Response:
        timeline = _open_timeline(service, run, id)
        return JSONResponse({"entries": timeline.list_entries(), "draft": timeline.find_draft()})

    @router.post("/api/accept")
    def post_accept(
        run: BodyText, id: BodyText, text: BodyText, was: BodyText, author: Author
    ) -> Response:
        def commit(verse: VerseTimeline) -> int:
            return accept_verse(service.cache, verse.edition, verse.span, verse.ref, text, was)

        return _change_verse(service, run, id, author, commit)

    @router.post("/api/verse/undo")
    def post_undo(
        run: BodyText, id: BodyText, version: CatalogVersion, was: BodyText, author: Author
    ) -> Response:
        return _change_verse(
            service, run, id, author, lambda verse: verse.undo_change(version, was)
        )

    @router.post("/api/verse/withdraw")
    def post_withdraw(run: BodyText, id: BodyText, was: BodyText, author: Author) -> Response:
        return _change_verse(service, run, id, author, lambda verse: verse.withdraw_text(was))

    return router


def _open_timeline(service: ReviewService, run: str, verse_id: str) -> VerseTimeline:
    review = service.open_review(run)
    ref = review.read_verse(verse_id)["ref"]
    key, last_key = map(int, verse_id.split("-"))
    return VerseTimeline(
        cache=service.cache, run=run, edition=review.target, span=(key, last_key), ref=ref
    )


def _change_verse(
    service: ReviewService,
    run: str,
    verse_id: str,
    author: str,
    commit: Callable[[VerseTimeline], int],
) -> Response:
    """Call `commit` as `author`, and respond with the verse's new state.

    `committed_version` is the version to undo, or None if nothing changed. A conflict has status
    409, and the verse's current state as `verse`.
    """
    timeline = _open_timeline(service, run, verse_id)
    try:
        with service.write_as(author):
            previous_version = service.cache.get_snapshot().version
            version = commit(timeline)
    except VerseConflictError as error:
        verse = service.open_review(run).read_verse(verse_id)
        return JSONResponse({"error": str(error), "verse": verse}, 409)
    verse = service.open_review(run).read_verse(verse_id)
    return JSONResponse(
        verse | {"committed_version": version if version > previous_version else None}
    )
