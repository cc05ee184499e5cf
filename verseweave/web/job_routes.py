"""The routes that start background jobs: draft, redraft, check, sync and the lexicon."""

from typing import TYPE_CHECKING

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from verseweave.catalog.export_log import mask_human_overrides
from verseweave.errors import InputError
from verseweave.review.chapters import Json, RunReview
from verseweave.review.passages import format_passages
from verseweave.schemas.records import Synced
from verseweave.schemas.relations import Kind
from verseweave.web.jobs import JobResult
from verseweave.web.parameters import Author, BodyFlag, BodyPassages, BodyText
from verseweave.web.review_service import ReviewService

if TYPE_CHECKING:
    from verseweave.api.corpus import Corpus


def create_router(service: ReviewService) -> APIRouter:
    router = APIRouter()

    @router.get("/api/job")
    def get_job() -> Response:
        """Every page polls this, so it also has the version that reveals other people's changes."""
        version = service.cache.get_snapshot().version
        return JSONResponse(service.jobs.get_status() | {"catalog_version": version})

    @router.post("/api/draft")
    def post_draft(
        target: BodyText, passages: BodyPassages, fast: BodyFlag, author: Author
    ) -> Response:
        return JSONResponse(start_draft(service, target, passages, fast, author))

    @router.post("/api/redraft")
    def post_redraft(run: BodyText, author: Author) -> Response:
        return JSONResponse(start_redraft(service, run, author))

    @router.post("/api/check")
    def post_check(run: BodyText, author: Author) -> Response:
        return JSONResponse(start_check(service, run, author))

    @router.post("/api/sync")
    def post_sync(passages: BodyPassages, preview: BodyFlag, author: Author) -> Response:
        return JSONResponse(start_sync(service, passages, preview, author))

    @router.post("/api/lexicon")
    def post_lexicon(run: BodyText, author: Author) -> Response:
        return JSONResponse(start_lexicon_build(service, run, author))

    return router


def start_draft(
    service: ReviewService, target: str, passages: str, fast: bool, author: str
) -> Json:
    service.cache.get_snapshot().parse_passages(target, passages)

    def draft_passages(corpus: "Corpus") -> JobResult:
        draft = corpus.draft(target, passages=passages, fast=fast)
        return JobResult(
            message=f"It drafted {_format_count(len(draft.hypotheses), 'verse')}.",
            details=[f"{ref} was skipped: {reason}" for ref, reason in draft.skipped.items()],
            run=draft.run,
        )

    return service.jobs.start_job("Drafting", author, draft_passages)


def start_redraft(service: ReviewService, run: str, author: str) -> Json:
    """Draft the run's other verses again, under its name, with every accepted verse."""
    seed = _format_redraft_seed(service.open_review(run))

    def redraft_run(corpus: "Corpus") -> JobResult:
        corpus.redraft(run, seed=seed, run=run)
        changed_count = len(service.open_progress(run).previous_drafts)
        return JobResult(message=f"It changed {_format_count(changed_count, 'verse')}.", run=run)

    return service.jobs.start_job("Redrafting", author, redraft_run)


def _format_redraft_seed(review: RunReview) -> str:
    if review.run_attributes.shared_settings.seed == "all":
        return "all"
    rows = review.snapshot.read_table(review.snapshot.get_entry(Kind.EDITION, review.target))
    return format_passages(rows, mask_human_overrides(review.snapshot, review.run, rows))


def start_check(service: ReviewService, run: str, author: str) -> Json:
    """Check all of the human text of the run's target."""
    target = service.open_review(run).target

    def check_target(corpus: "Corpus") -> JobResult:
        findings = corpus.check(target)
        run_count = len(service.open_progress(run).findings)
        return JobResult(
            message=f"It found {_format_count(len(findings), 'likely error')} in {target}, "
            f"{run_count:,} of them in the books of this run.",
            details=[
                f"{finding.ref}: {finding.detail}"
                for finding in sorted(findings, key=lambda finding: -finding.score)
            ],
        )

    return service.jobs.start_job("Checking", author, check_target)


def start_sync(service: ReviewService, passages: str, preview: bool, author: str) -> Json:
    """Sync with the directory of `--project`. No request can name another."""
    if not (directory := service.project_directory):
        raise InputError("There is no project. Start the server with `corpus serve --project DIR`.")

    def sync_project(corpus: "Corpus") -> JobResult:
        result = corpus.sync(directory, passages=passages, dry_run=preview)
        return _describe_sync(result, preview)

    label = "Previewing the sync" if preview else "Syncing"
    return service.jobs.start_job(label, author, sync_project)


def _describe_sync(result: Synced, preview: bool) -> JobResult:
    message = (
        f"The project {'would get' if preview else 'got'} "
        f"{_format_count(result.added, 'new draft')}, "
        f"{_format_count(result.refreshed, 'updated draft')} and "
        f"{_format_count(result.accepted, 'accepted verse')}."
    )
    if result.left_out:
        message += f" Left out: {_format_count(len(result.left_out), 'verse')}."
    return JobResult(
        message=message,
        details=[f"{ref} is left out: {reason}" for ref, reason in result.left_out.items()],
        run=None if preview else result.run,
    )


def start_lexicon_build(service: ReviewService, run: str, author: str) -> Json:
    review = service.open_review(run)
    collection = review.snapshot.get_edition(review.target).collection

    def build_lexicon(corpus: "Corpus") -> JobResult:
        corpus.build_lexicon(collection=collection)
        return JobResult()

    return service.jobs.start_job("Finding names", author, build_lexicon)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
