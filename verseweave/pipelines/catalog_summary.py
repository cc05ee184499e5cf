"""Summaries of a catalog for the review page: its runs, their curves, and each book's coverage."""

from dataclasses import dataclass
from functools import cache
from math import isfinite
from typing import NamedTuple

import numpy as np

from verseweave.catalog.manifest import read_entry_times
from verseweave.catalog.runs import COMBINED, has_drafts, read_run_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.span_index import read_spans_by_edition
from verseweave.catalog.versions import belongs_to_run
from verseweave.errors import format_list
from verseweave.ingest.readers.bridges import OMITTED_KEYS
from verseweave.numbering.schemes import ENGLISH, load_standard_scheme
from verseweave.progress import SILENT
from verseweave.runs.context import Context
from verseweave.schemas.books import BOOKS
from verseweave.schemas.records import Run
from verseweave.schemas.refs import BOOK, CHAPTER, FIRST_SEGMENT, get_book_code, parse_ref
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Mask, Spans

# Editions join a few verses to their neighbours without marking a bridge.
_MIN_WHOLE_SHARE = 0.99
# Many English editions number the last two as part of an adjacent verse.
_OPTIONAL_KEYS = [*OMITTED_KEYS, *(parse_ref(ref)[0] for ref in ("3JN 1:15", "REV 12:18"))]
_MAX_LISTED_BOOKS = 4
_METRIC_BY_CURVE_COLUMN = {"bleu": "Validation BLEU", "loss": "Loss"}


class Curve(NamedTuple):
    """The (step, value) points of one metric in one training stage."""

    stage: str
    metric: str
    points: list[tuple[int, float]]


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    """A run. `time` is when it was last stored, and `chrf` its widest stored chrF++ score."""

    run: str
    target: str
    engine: str
    state: str
    stale: bool
    time: str
    passages: str
    draft_count: int
    seed_count: int
    chrf: float | None
    curves: list[Curve]


class BookCoverage(NamedTuple):
    """`expected_count` is 0 for a book that the English versification lacks."""

    verse_count: int
    expected_count: int
    is_whole: bool


def summarise_runs(snapshot: Snapshot) -> list[RunSummary]:
    """Summarise every run, the most recently stored first."""
    times = read_entry_times(snapshot.root, Kind.RUN, snapshot.version)
    summaries = [_summarise_run(snapshot, run, times[run.run]) for run in snapshot.list_runs()]
    return sorted(summaries, key=lambda summary: summary.time)[::-1]


def _summarise_run(snapshot: Snapshot, run: Run, time: str) -> RunSummary:
    seed_spans, requested_spans = read_run_spans(snapshot, run.run)
    passages = snapshot.get_run_attributes(run.run).shared_settings.passages
    if passages in ("", "all", "rest", None):
        scripture_keys = requested_spans.keys[requested_spans.keys < FIRST_SEGMENT]
        books = list(map(get_book_code, np.unique(scripture_keys // BOOK * BOOK).tolist()))
        passages = format_list(books, _MAX_LISTED_BOOKS) or passages
    hypotheses = snapshot.entries[Kind.HYPOTHESES]
    return RunSummary(
        run=run.run,
        target=run.target,
        engine=run.engine,
        state=run.state,
        stale=run.stale,
        time=time,
        passages=passages,
        draft_count=hypotheses[f"{run.run}, {COMBINED}"].row_count
        if has_drafts(snapshot, run.run)
        else 0,
        seed_count=len(seed_spans),
        chrf=_read_stored_chrf(snapshot, run.run),
        curves=read_curves(snapshot, run.run),
    )


def _read_stored_chrf(snapshot: Snapshot, run: str) -> float | None:
    scores = [
        (row["verses"], row["score"])
        for entry in snapshot.entries[Kind.SCORES].values()
        if belongs_to_run(entry, run)
        for row in snapshot.read_table(entry).to_pylist()
        if (row["metric"], row["source"]) == ("chrf++-lc", COMBINED)
    ]
    return max(scores)[1] if scores else None


def read_curves(snapshot: Snapshot, run: str) -> list[Curve]:
    """Return the training curves of `run` that have two or more points."""
    entry = snapshot.entries[Kind.CURVES].get(run)
    rows = snapshot.read_table(entry).to_pylist() if entry else []
    curves = []
    for stage in dict.fromkeys(row["stage"] for row in rows):
        for column, metric in _METRIC_BY_CURVE_COLUMN.items():
            points = [
                (row["step"], row[column])
                for row in rows
                if row["stage"] == stage and row[column] is not None and isfinite(row[column])
            ]
            if len(points) > 1:
                curves.append(Curve(stage, metric, points))
    return curves


def compute_coverage(context: Context, snapshot: Snapshot) -> dict[str, dict[str, BookCoverage]]:
    """Map each Scripture edition to the coverage of each book in which it has checked verses."""
    editions = sorted(name for name, edition in snapshot.editions.items() if edition.versification)
    spans_by_edition = read_spans_by_edition(snapshot, editions, context.workers, SILENT)
    return {name: _compute_book_coverage(spans) for name, spans in spans_by_edition.items()}


def _compute_book_coverage(spans: Spans) -> dict[str, BookCoverage]:
    """A book is whole if it has every chapter, and `_MIN_WHOLE_SHARE` of its expected verses."""
    english_spans, is_optional = _load_english_verses()
    is_present = english_spans.mask_overlapping(spans)
    books, chapters = english_spans.keys // BOOK, english_spans.keys // CHAPTER
    verse_counts, expected_counts, absent_chapter_verse_counts = (
        np.bincount(books[mask], minlength=len(BOOKS) + 1).tolist()
        for mask in (
            is_present,
            is_present | ~is_optional,
            ~np.isin(chapters, chapters[is_present]),
        )
    )
    span_books, span_counts = np.unique(spans.keys // BOOK, return_counts=True)
    return {
        BOOKS[book - 1]: BookCoverage(
            verse_counts[book] or span_count,
            expected_counts[book],
            verse_counts[book] >= _MIN_WHOLE_SHARE * expected_counts[book] > 0
            and not absent_chapter_verse_counts[book],
        )
        for book, span_count in zip(span_books.tolist(), span_counts.tolist(), strict=True)
    }


@cache
def _load_english_verses() -> tuple[Spans, Mask]:
    """Return every verse of the English versification, and a mask of those that may be absent."""
    last_verses = sorted(load_standard_scheme(ENGLISH).last_verses.items())
    keys = np.concatenate(
        [chapter * CHAPTER + np.arange(1, last_verse + 1) for chapter, last_verse in last_verses]
    )
    return Spans(keys, keys), np.isin(keys, _OPTIONAL_KEYS)
