"""The ASGI application: every area's router, the shared routes, and the error responses."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from verseweave.errors import CatalogError, CorpusError
from verseweave.review.acceptance import VerseConflictError
from verseweave.web import (
    catalog_routes,
    completion_routes,
    job_routes,
    name_routes,
    rating_routes,
    suggestion_routes,
    verse_routes,
    word_routes,
)
from verseweave.web.auth import AuthMiddleware
from verseweave.web.parameters import QueryList
from verseweave.web.review_service import ReviewService

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(service: ReviewService, token: str | None) -> AuthMiddleware:
    # FastAPI's own pages load scripts from the network.
    app = FastAPI(openapi_url=None)
    app.add_exception_handler(CorpusError, _handle_error)
    app.add_exception_handler(RequestValidationError, _handle_error)
    _add_read_routes(app, service)
    app.include_router(catalog_routes.create_router(service))
    app.include_router(completion_routes.create_router(service))
    app.include_router(job_routes.create_router(service))
    app.include_router(name_routes.create_router(service))
    app.include_router(rating_routes.create_router(service))
    app.include_router(suggestion_routes.create_router(service))
    app.include_router(verse_routes.create_router(service))
    app.include_router(word_routes.create_router(service))
    # The Windows registry may map these suffixes to text/plain, which browsers reject.
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return AuthMiddleware(app, token)


def _handle_error(_: Request, error: Exception) -> Response:
    if isinstance(error, VerseConflictError):
        return JSONResponse({"error": str(error), "text": error.text, "author": error.author}, 409)
    if isinstance(error, RequestValidationError):
        first_error = error.errors()[0]
        return JSONResponse(
            {"error": f"Cannot use the {first_error['loc'][-1]}: {first_error['msg']}."}, 400
        )
    message = str(error).encode(errors="replace").decode()
    return JSONResponse({"error": message}, 500 if isinstance(error, CatalogError) else 400)


def _add_read_routes(app: FastAPI, service: ReviewService) -> None:
    @app.get("/api/overview")
    def get_overview() -> Response:
        return JSONResponse(service.get_overview())

    @app.get("/api/chapter")
    def get_chapter(run: str, source: QueryList, section: str = "") -> Response:
        return JSONResponse(service.get_chapter(run, section, source))

    @app.get("/api/links")
    def get_links(run: str, section: str, source: str) -> Response:
        return JSONResponse(service.get_links(run, section, source))

    @app.get("/api/progress")
    def get_progress(run: str, section: str = "") -> Response:
        return JSONResponse(service.get_progress(run, section))
