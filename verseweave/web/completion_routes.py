"""The route that completes a verse as it is typed."""

import threading
from collections.abc import Hashable

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CorpusError
from verseweave.pipelines.completion import compute_signature
from verseweave.review.chapters import Json, parse_verse_id
from verseweave.web.parameters import BodyText
from verseweave.web.review_service import ReviewService


def create_router(service: ReviewService) -> APIRouter:
    router, completion_service = APIRouter(), CompletionService(service)

    @router.post("/api/complete")
    def post_complete(run: BodyText, id: BodyText, prefix: BodyText) -> Response:
        return JSONResponse(completion_service.complete_verse(run, id, prefix))

    return router


class CompletionService:
    """Never waits for a drafter to load. Meanwhile it uses the run's earlier one, if any."""

    def __init__(self, service: ReviewService) -> None:
        self._corpus, self._cache = service.corpus, service.cache
        self._loader: threading.Thread | None = None
        self._errors: dict[Hashable, CorpusError] = {}
        self._lock = threading.Lock()

    def complete_verse(self, run: str, verse_id: str, prefix: str) -> Json:
        snapshot, span = self._cache.get_snapshot(), parse_verse_id(verse_id)
        signature = compute_signature(snapshot, run)
        if error := self._errors.get(signature):
            raise error
        completer = self._corpus._completers.get_completer(run)
        if not completer or completer.signature != signature:
            self._start_loading(snapshot, run, signature)
        if not completer:
            return {"completions": [], "loading": True}
        return {"completions": completer.complete_verse(snapshot, span, prefix, count=1)}

    def _start_loading(self, snapshot: Snapshot, run: str, signature: Hashable) -> None:
        def load_completer() -> None:
            try:
                self._corpus._completers.load_completer(self._corpus._context, snapshot, run)
            except CorpusError as error:
                self._errors[signature] = error

        with self._lock:
            if not (self._loader and self._loader.is_alive()):
                # A thread inherits `daemon` from the request's, and a daemon can abort the exit.
                self._loader = threading.Thread(target=load_completer, daemon=False)
                self._loader.start()
