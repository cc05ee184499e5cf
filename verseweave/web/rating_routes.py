"""The routes for rating drafts."""

from collections.abc import Sequence

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from verseweave.review import ratings
from verseweave.review.chapters import Json
from verseweave.text.normalise import normalise_text
from verseweave.web.parameters import Author, BodyFlag, BodyText
from verseweave.web.review_service import ReviewService

_RATING_SAMPLE_SIZE = 100


def create_router(service: ReviewService) -> APIRouter:
    router = APIRouter()

    @router.get("/api/rating/sample")
    def get_sample(run: str, rater: str) -> Response:
        return JSONResponse(build_rating_sample(service, run, normalise_text(rater)))

    @router.get("/api/rating/summary")
    def get_summary(run: str) -> Response:
        return JSONResponse(build_rating_summary(service, run))

    @router.post("/api/rate")
    def post_rate(
        item: BodyText, names: BodyFlag, places: BodyFlag, meaning: BodyFlag, author: Author
    ) -> None:
        rate_draft(service, item, [names, places, meaning], author)

    return router


def build_rating_sample(service: ReviewService, run: str, rater: str) -> Json:
    """Sample the drafts of `run` and of comparable runs, with the answers of `rater`.

    The result names no run, and does not depend on which of those runs `run` is.
    """
    snapshot = service.open_review(run).snapshot
    compared_runs = ratings.list_comparable_runs(snapshot, run)
    answers_by_item = ratings.read_rater_answers(snapshot, compared_runs, rater)
    source = next(iter(service.open_review(compared_runs[0]).sources), None)
    rows = ratings.sample_drafts(snapshot, compared_runs, source, _RATING_SAMPLE_SIZE, 0)
    items = [
        dict(zip(ratings.HEADER, row[:4], strict=False), answers=answers_by_item.get(row[0]))
        for row in rows
    ]
    return {"items": items, "source": source, "runCount": len(compared_runs)}


def build_rating_summary(service: ReviewService, run: str) -> Json:
    """Summarise all raters' ratings of `run` and of comparable runs."""
    snapshot = service.cache.get_snapshot()
    runs = ratings.list_comparable_runs(snapshot, run)
    return {
        "current": list(map(vars, ratings.summarise_ratings(snapshot, runs))),
        "superseded": list(map(vars, ratings.summarise_superseded_ratings(snapshot, runs))),
    }


def rate_draft(service: ReviewService, item: str, answers: Sequence[bool], rater: str) -> None:
    answer = ratings.Answer("The rating is not saved", item, list(map(str, answers)), rater)
    with service.write_as(rater):
        ratings.store_ratings(service.cache.get_snapshot(), [answer], "Rate a verse")
