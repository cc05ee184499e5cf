"""`corpus hypotheses import`: store an external system's output as a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from verseweave.catalog.runs import COMBINED, HypothesisBatch, RunRecord
from verseweave.catalog.seeds import NO_SEED, read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.ingest.options import IngestOptions
from verseweave.pipelines.hypothesis_files import HypothesisReader
from verseweave.runs.combination import combine_batches
from verseweave.runs.context import Context
from verseweave.runs.storage import build_default_run_name, store_run
from verseweave.schemas.names import check_name
from verseweave.schemas.records import Draft, Hypothesis
from verseweave.schemas.refs import BOOK, FIRST_SEGMENT, get_book_code
from verseweave.schemas.verses import NO_SPANS, Spans, Verses


@dataclass(frozen=True, kw_only=True)
class HypothesisImportRequest:
    """The arguments of `Corpus.import_hypotheses`."""

    path: Path
    target: str
    seed_passages: str
    refs_path: Path | None
    held_out_path: Path | None
    run_name: str | None
    random_seed: int
    options: IngestOptions


def import_hypotheses(
    context: Context, snapshot: Snapshot, request: HypothesisImportRequest
) -> Draft:
    """Store the hypotheses in `request.path` as a run, combining them if it has several sources."""
    path, target = request.path, request.target
    snapshot.get_edition(target)
    reader = HypothesisReader(
        snapshot=snapshot, target=target, options=request.options, progress=context.progress
    )
    seed = Verses(NO_SPANS.keys, NO_SPANS.last_keys, [], [])
    if request.seed_passages.strip().lower() != NO_SEED:
        seed = read_seed(snapshot, target, request.seed_passages, random_seed=request.random_seed)
    systems = reader.read_hypotheses(path, request.refs_path)
    if not (by_source := _build_batches(systems)):
        raise InputError(f"{path}: holds no hypotheses.")
    held_out = (
        _read_held_out(reader, request.held_out_path, by_source, seed)
        if request.held_out_path
        else {}
    )
    spans, hypotheses = combine_batches(
        snapshot, seed, by_source=by_source, held_out=held_out, workers=context.workers
    )
    run_name = check_name(
        "a run",
        request.run_name or build_default_run_name(target, seed.compute_signature(hypotheses)),
    )
    sources = [source for source in systems if source in snapshot.editions and source != target]
    if len(by_source) == 1 and not sources:
        by_source, held_out = {}, dict(zip([COMBINED], held_out.values(), strict=False))
    run = RunRecord(
        name=run_name,
        kind="import",
        engine="external",
        target=target,
        sources=sources,
        settings={
            "seed": request.seed_passages,
            "passages": _describe_books(spans),
            "file": path.name,
        },
        libraries=(),
        seed=seed,
        drafted_spans=spans,
        hypotheses=hypotheses,
        skipped_verses=_collect_empty_verses(systems, spans),
        batches_by_source=by_source,
        held_out_batches=held_out,
    )
    return store_run(context, snapshot, run, message=f"Import {path.name} as {run_name}")


def _build_batches(systems: Mapping[str, Verses]) -> dict[str, HypothesisBatch]:
    batches = {}
    for source, verses in systems.items():
        if non_empty_verses := verses.filter_rows(np.array(list(map(bool, verses.texts)), bool)):
            rows = zip(non_empty_verses.refs, non_empty_verses.texts, strict=True)
            batches[source] = HypothesisBatch(
                non_empty_verses, [Hypothesis(ref, text, None, []) for ref, text in rows]
            )
    return batches


def _read_held_out(
    reader: HypothesisReader, path: Path, by_source: Mapping[str, HypothesisBatch], seed: Verses
) -> dict[str, HypothesisBatch]:
    held_out_batches = _build_batches(reader.read_hypotheses(path, None))
    if len(held_out_batches) == len(by_source) == 1:
        held_out_batches = dict(zip(by_source, held_out_batches.values(), strict=True))
    if not held_out_batches.keys() & by_source.keys():
        raise InputError(f"{path}: has none of the sources {', '.join(by_source)}.")
    if not all(batch.spans.mask_overlapping(seed).all() for batch in held_out_batches.values()):
        raise InputError(f"{path}: held-out verses must lie in the seed. Add them to --seed.")
    return held_out_batches


def _collect_empty_verses(systems: Mapping[str, Verses], drafted_spans: Spans) -> Verses:
    empty_by_source = [
        verses.filter_rows(~verses.mask_overlapping(drafted_spans)) for verses in systems.values()
    ]
    spans = Spans.union(empty_by_source)
    refs = {
        key: ref
        for verses in empty_by_source
        for key, ref in zip(verses.keys.tolist(), verses.refs, strict=True)
    }
    reasons = ["the system's translation is empty"] * len(spans)
    return Verses(spans.keys, spans.last_keys, [refs[key] for key in spans.keys.tolist()], reasons)


def _describe_books(spans: Spans) -> str:
    """Return the label of `spans` in the table of scores, which lists up to three books."""
    books = [
        get_book_code(book * BOOK)
        for book in np.unique(spans.keys[spans.keys < FIRST_SEGMENT] // BOOK).tolist()
    ]
    return f"imported {', '.join(books)}" if 0 < len(books) <= 3 else "imported"
