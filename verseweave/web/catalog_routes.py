"""The routes for querying and summarising the catalog."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Body
from fastapi.responses import JSONResponse, Response

from verseweave.catalog.query import run_sandboxed_query
from verseweave.catalog.snapshot import Snapshot
from verseweave.pipelines.catalog_summary import compute_coverage, summarise_runs
from verseweave.review.chapters import Json
from verseweave.schemas.relations import Kind
from verseweave.web.parameters import BodyText
from verseweave.web.review_service import ReviewService

MAX_SQL_ROWS, SQL_TIMEOUT_SECONDS = 1000, 5.0


def create_router(service: ReviewService) -> APIRouter:
    router = APIRouter()

    @router.post("/api/sql")
    def post_sql(
        query: BodyText, parameters: Annotated[list[str], Body(default_factory=list)]
    ) -> Response:
        return JSONResponse(run_sql(service, query, parameters))

    @router.get("/api/catalog/runs")
    def get_runs() -> Response:
        return JSONResponse(list(map(vars, summarise_runs(service.cache.get_snapshot()))))

    @router.get("/api/catalog/coverage")
    def get_coverage() -> Response:
        return JSONResponse(compute_coverage(service.corpus._context, service.cache.get_snapshot()))

    @router.get("/api/catalog/audits")
    def get_audits() -> Response:
        return JSONResponse(count_audits(service.cache.get_snapshot()))

    return router


def count_audits(snapshot: Snapshot) -> Json:
    """Count the editions whose stored audit is current, and those that have changed since."""
    entries = snapshot.entries[Kind.FINDINGS].values()
    stale_count = sum(bool(snapshot.list_changed_inputs(entry)) for entry in entries)
    return {"current": len(entries) - stale_count, "stale": stale_count}


def run_sql(service: ReviewService, query: str, parameters: Sequence[Any]) -> Json:
    columns, rows = run_sandboxed_query(
        service.cache.get_snapshot(),
        query,
        parameters or None,
        MAX_SQL_ROWS + 1,
        SQL_TIMEOUT_SECONDS,
    )
    return {"columns": columns, "rows": rows[:MAX_SQL_ROWS], "more": len(rows) > MAX_SQL_ROWS}
