"""The routes for what to translate next."""

import numpy as np
from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from verseweave.catalog.export_log import mask_human_overrides
from verseweave.catalog.seeds import NO_SEED
from verseweave.review.chapters import Json, RunReview
from verseweave.review.passages import format_passages
from verseweave.schemas.relations import CHECKED_ORIGINS, Kind
from verseweave.web.review_service import ReviewService


def create_router(service: ReviewService) -> APIRouter:
    router = APIRouter()

    @router.get("/api/next")
    def get_next(run: str, words: int, chapters: bool, everything: bool) -> Response:
        return JSONResponse(list_suggestions(service, run, words, chapters, everything))

    return router


def list_suggestions(
    service: ReviewService, run: str, words: int, chapters: bool, covers_all_books: bool
) -> Json:
    """Suggest what to add to the verses that a redraft of `run` would learn from."""
    from verseweave.pipelines.suggest import NoRemainingVersesError

    review = service.open_review(run)
    seed, seed_count, held_out_count = _resolve_seed(review)
    counts = {"seedCount": seed_count, "heldOutCount": held_out_count}
    try:
        suggestions = service.corpus.suggest(
            review.target,
            seed=seed,
            passages="rest" if covers_all_books else review.books,
            sources=review.sources[:4],
            words=words,
            chapters=chapters and review.books != "all",
        )
    except NoRemainingVersesError:
        return counts | {"suggestions": [], "isComplete": True}
    return counts | {"suggestions": list(map(vars, suggestions)), "isComplete": False}


def _resolve_seed(review: RunReview) -> tuple[str | None, int, int]:
    """Return the seed's passages, its size, and the number of translated verses outside it."""
    table = review.snapshot.read_table(review.snapshot.get_entry(Kind.EDITION, review.target))
    is_checked = np.isin(np.array(table["origin"]), CHECKED_ORIGINS)
    is_seed = is_checked & mask_human_overrides(review.snapshot, review.run, table)
    seed_count, held_out_count = int(is_seed.sum()), int((is_checked & ~is_seed).sum())
    if not seed_count:
        return NO_SEED, 0, held_out_count
    return format_passages(table, is_seed) if held_out_count else None, seed_count, held_out_count
