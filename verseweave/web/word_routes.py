"""The routes for a word's alternatives, and for applying a correction to other drafts."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from fastapi.responses import JSONResponse, Response
from pydantic import AfterValidator

from verseweave.review import propagation
from verseweave.review.chapters import Json
from verseweave.review.replacements import Replacement, detect_replacements
from verseweave.review.word_lookup import WordLookup
from verseweave.schemas.verses import MAX_VERSE_CHARACTERS
from verseweave.text.normalise import normalise_text
from verseweave.web.parameters import Author, BodyText, QueryList
from verseweave.web.review_service import ReviewService

_MAX_OFFERS = 5
_MAX_PREVIEW_VERSES = 200

VerseText = Annotated[str, Body(max_length=MAX_VERSE_CHARACTERS), AfterValidator(normalise_text)]
Phrase = Annotated[
    str,
    Body(pattern=r"^\P{Cc}*[\p{L}\p{N}]\P{Cc}*$", max_length=200),
    AfterValidator(normalise_text),
]


def create_router(service: ReviewService) -> APIRouter:
    router, lookup = APIRouter(), WordLookup()

    @router.get("/api/alternatives")
    def get_alternatives(
        run: str,
        id: str,
        word: Annotated[str, Query(min_length=1, max_length=200)],
        proposal: QueryList,
    ) -> Response:
        review = service.open_review(run)
        words = [word, *lookup.list_alternatives(review, id, word, proposal)]
        choices = [
            {"text": text, "examples": examples}
            for text, examples in zip(words, lookup.find_examples(review, words), strict=True)
        ]
        return JSONResponse({"word": choices[0], "alternatives": choices[1:]})

    _add_propagation_routes(router, service, lookup)
    return router


def _add_propagation_routes(router: APIRouter, service: ReviewService, lookup: WordLookup) -> None:
    def find_matches(run: str, replacement: Replacement) -> list[propagation.Match]:
        review = service.open_review(run)
        vocabulary = lookup.get_vocabulary(review)
        return propagation.find_matches(review.snapshot, run, replacement, vocabulary)

    @router.post("/api/propagation/offers")
    def list_offers(run: BodyText, draft: VerseText, text: VerseText) -> Response:
        vocabulary = lookup.get_vocabulary(service.open_review(run))
        offers = [
            replacement._asdict() | {"count": len(matches)}
            for replacement in detect_replacements(draft, text, vocabulary)[:_MAX_OFFERS]
            if (matches := find_matches(run, replacement))
        ]
        return JSONResponse(offers)

    @router.post("/api/propagation/preview")
    def preview_replacement(run: BodyText, old: Phrase, new: Phrase) -> Response:
        matches = find_matches(run, Replacement(old, new))
        matches.sort(key=lambda match: match.was_deselected)
        verses = list(map(_describe_match, matches[:_MAX_PREVIEW_VERSES]))
        return JSONResponse({"count": len(matches), "verses": verses})

    @router.post("/api/propagation/apply")
    def apply_replacement(
        run: BodyText,
        old: Phrase,
        new: Phrase,
        texts: Annotated[dict[str, str], Body()],
        deselected: Annotated[set[str], Body()],
        author: Author,
    ) -> Response:
        vocabulary = lookup.get_vocabulary(service.open_review(run))
        with service.write_as(author):
            result = propagation.apply_replacement(
                service.cache.get_snapshot(),
                run,
                Replacement(old, new),
                vocabulary,
                texts,
                deselected,
            )
        return JSONResponse(result._asdict())

    @router.post("/api/propagation/undo")
    def undo_replacement(
        run: BodyText, version: Annotated[int, Body()], author: Author
    ) -> Response:
        with service.write_as(author):
            review = service.open_review(run)
            result = propagation.undo_replacement(review.snapshot, review.target, version)
        return JSONResponse(result._asdict())

    @router.get("/api/propagation/history")
    def list_propagations(run: str) -> Response:
        review = service.open_review(run)
        return JSONResponse(
            [
                vars(version) | replacement._asdict()
                for version, replacement in propagation.list_propagations(
                    review.snapshot, review.target
                )
            ]
        )


def _describe_match(match: propagation.Match) -> Json:
    """`segments` has [unchanged text, old phrase, new phrase]: JavaScript's offsets differ."""
    offsets = [0, *(edit.end for edit in match.edits)]
    segments = [
        [match.text[offset : edit.start], match.text[edit.start : edit.end], edit.replacement]
        for offset, edit in zip(offsets, match.edits, strict=False)
    ]
    return {
        "id": match.verse_id,
        "ref": match.ref,
        "text": match.text,
        "segments": [*segments, [match.text[offsets[-1] :], "", ""]],
        "was_deselected": match.was_deselected,
    }
