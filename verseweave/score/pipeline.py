"""Scores runs against the target's text outside their seeds, and stores the scores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change, retry_on_conflict
from verseweave.catalog.files import extract_spans
from verseweave.catalog.runs import read_hypotheses, read_run_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.progress import Progress
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.records import Score
from verseweave.schemas.refs import BOOK, FIRST_SEGMENT, get_book_code
from verseweave.schemas.relations import EDITED, FILE_COLUMNS, POST_EDITED, Kind
from verseweave.schemas.verses import Spans, Verses
from verseweave.score.metrics import (
    BootstrapEstimate,
    build_metrics,
    compute_corpus_score,
    compute_percentage,
    compute_verse_statistics,
)
from verseweave.score.names import RECALL, NameCounter

_CHUNK_VERSE_COUNT = 250


class _MetricStatistics(NamedTuple):
    """One metric's statistics for each verse, and the function from their sum to a score."""

    statistics: np.ndarray
    score_function: Callable[[np.ndarray], float]
    signature: str


def score_runs(
    snapshot: Snapshot,
    runs: Sequence[str],
    passages: str | None,
    progress: Progress,
    similarity: str | None = None,
) -> list[Score]:
    """Score every run on the same verses, with a paired test of each against the first."""
    target = get_common_target(snapshot, runs, progress)
    language_known_runs = list_language_known_runs(snapshot, runs, progress)
    systems = {
        (run, source): verses
        for run in runs
        for source, verses in read_hypotheses(snapshot, run).items()
    }
    label, references = _select_references(
        snapshot=snapshot,
        target=target,
        runs=runs,
        passages=passages,
        systems=list(systems.values()),
        progress=progress,
    )
    with progress.working("Finding names"):
        seeds = [read_run_spans(snapshot, run)[0] for run in runs]
        name_counter = NameCounter.from_snapshot(
            snapshot, target, Spans.union([references, *seeds])
        )
    selections = dict(_iterate_selections(label, references))
    baselines: dict[tuple[str, str, bytes], BootstrapEstimate] = {}
    scores = []
    for (run, source), verses in systems.items():
        hypotheses = join_span_texts(verses, references)
        is_missing = np.array([not text for text in hypotheses])
        statistics_by_metric = _compute_metric_statistics(
            hypotheses=hypotheses,
            references=references,
            name_counter=name_counter,
            label=f"Scoring {run}",
            progress=progress,
        )
        if similarity:
            statistics_by_metric["similarity"] = _compute_similarity_statistics(
                similarity, hypotheses, references, progress
            )
        # A collection may not be fully parallel, so score a source only on the verses it has.
        is_in_source = references.mask_overlapping(
            snapshot.read_spans(source) if source in snapshot.editions else references
        )
        for selection, verse_mask in (
            (name, mask & is_in_source) for name, mask in selections.items()
        ):
            for name, (statistics, score_function, signature) in (
                statistics_by_metric.items() if verse_mask.any() else ()
            ):
                estimate = BootstrapEstimate.from_statistics(score_function, statistics[verse_mask])
                baseline = baselines.setdefault((selection, name, verse_mask.tobytes()), estimate)
                p_value = None if baseline is estimate else estimate.compute_p_value(baseline)
                lower_bound, upper_bound = estimate.interval
                scores.append(
                    Score(
                        run=run,
                        source=source,
                        passages=selection,
                        metric=name,
                        score=estimate.score,
                        low=lower_bound,
                        high=upper_bound,
                        verses=int(verse_mask.sum()),
                        missing=int(is_missing[verse_mask].sum()),
                        signature=signature,
                        p_value=p_value,
                        language_known=run in language_known_runs,
                    )
                )
    return scores


def _compute_metric_statistics(
    hypotheses: Sequence[str],
    references: Verses,
    name_counter: NameCounter | None,
    label: str,
    progress: Progress,
) -> dict[str, _MetricStatistics]:
    metrics = build_metrics(references.texts)
    chunks_by_metric: dict[str, list[np.ndarray]] = {name: [] for name in metrics}
    starts = range(0, len(references), _CHUNK_VERSE_COUNT)
    for start in progress.track(starts, label, len(starts)):
        chunk = slice(start, start + _CHUNK_VERSE_COUNT)
        for name, metric in metrics.items():
            chunks_by_metric[name].append(
                compute_verse_statistics(metric, hypotheses[chunk], references.texts[chunk])
            )
    statistics_by_metric = {
        name: _MetricStatistics(
            np.concatenate(chunks_by_metric[name]),
            partial(compute_corpus_score, metric),
            str(metric.get_signature()),
        )
        for name, metric in metrics.items()
    }
    if (
        name_counter
        and (counts := name_counter.compute_statistics(hypotheses, references))[RECALL].any()
    ):
        statistics_by_metric |= {
            name: _MetricStatistics(statistics, compute_percentage, name_counter.signature)
            for name, statistics in counts.items()
        }
    return statistics_by_metric


def _compute_similarity_statistics(
    model: str, hypotheses: Sequence[str], references: Verses, progress: Progress
) -> _MetricStatistics:
    from verseweave.adapters.similarity import DEFAULT_MODEL, compute_cosine_similarities

    model = DEFAULT_MODEL if model == "default" else model
    with progress.working("Comparing meanings"):
        similarities = compute_cosine_similarities(model, hypotheses, references.texts)
    return _MetricStatistics(
        np.column_stack([similarities, np.ones(len(similarities))]),
        compute_percentage,
        f"mean cosine|{model}",
    )


def get_common_target(snapshot: Snapshot, runs: Sequence[str], progress: Progress) -> str:
    entries = [snapshot.get_entry(Kind.RUN, run) for run in runs]
    targets = {snapshot.get_run_attributes(run).target for run in runs}
    if len(targets) != 1:
        raise InputError(
            f"Name one or more runs of one target, not of {', '.join(sorted(targets)) or 'none'}."
        )
    for entry in entries:
        if changed_inputs := snapshot.list_changed_inputs(entry):
            progress.note(
                f"Run {entry.name} is stale: {', '.join(changed_inputs)} changed after it was "
                "made. It is scored against the present text."
            )
    return targets.pop()


def list_language_known_runs(
    snapshot: Snapshot, runs: Sequence[str], progress: Progress
) -> list[str]:
    language_known_runs = [
        run for run in runs if snapshot.get_run_attributes(run).shared_settings.language_known
    ]
    for run in language_known_runs:
        progress.note(
            f"Run {run} began from a model that already knows the language, and has probably seen "
            "its Bible. Its scores overstate what a new language would get."
        )
    return language_known_runs


def _select_references(
    snapshot: Snapshot,
    target: str,
    runs: Sequence[str],
    passages: str | None,
    systems: Sequence[Verses],
    progress: Progress,
) -> tuple[str, Verses]:
    """Return a label for the verses to score, and the target's text of them."""
    target_verses = snapshot.read_verses(target)
    spans = Spans.union([target_verses, *systems])
    seeds, requests = zip(*(read_run_spans(snapshot, run) for run in runs), strict=True)
    seed = Spans.union(seeds)
    if passages:
        label, selection_mask = (
            passages,
            spans.mask_passages(snapshot.parse_passages(target, passages), seed=seed),
        )
    else:
        request_masks = np.array([spans.mask_overlapping(request) for request in requests])
        label = snapshot.get_run_attributes(runs[0]).shared_settings.passages
        selection_mask = np.logical_and.reduce(request_masks)
        if (request_masks != selection_mask).any():
            label = f"shared by {' and '.join(runs)}"
    post_edited_spans = read_post_edited_spans(snapshot, target)
    selection_mask &= spans.mask_overlapping(Spans.union([target_verses, post_edited_spans]))
    if (
        is_post_edited := selection_mask
        & spans.mask_overlapping(post_edited_spans)
        & ~spans.mask_overlapping(seed)
    ).any():
        progress.note(f"Left out {is_post_edited.sum():,} verses that began as drafts.")
        selection_mask &= ~is_post_edited
    if not selection_mask.any():
        raise InputError(f"{target} has no text to score against in the passages {label!r}.")
    is_in_seed = selection_mask & spans.mask_overlapping(seed)
    if (is_in_seed == selection_mask).all() or (passages and is_in_seed.any()):
        raise InputError(
            f"{is_in_seed.sum():,} verses of {label!r} are in the seed, and scoring a run on "
            "its own seed is refused. Draft with a --seed that leaves them out, "
            "or score other --passages."
        )
    if is_in_seed.any():
        progress.note(f"Left out {is_in_seed.sum():,} verses that are in the seed.")
        label = f"{label} less the seed"
    spans = spans.filter_rows(selection_mask & ~is_in_seed)
    return label, Verses(
        spans.keys,
        spans.last_keys,
        target_verses.get_refs(spans),
        join_span_texts(target_verses, spans),
    )


def read_post_edited_spans(snapshot: Snapshot, edition: str) -> Spans:
    """Return the verses that began as drafts, and so cannot be references."""
    table = snapshot.read_table(
        snapshot.get_entry(Kind.EDITION, edition), ["key", "last_key", "origin"]
    )
    return extract_spans(table.filter(np.isin(np.array(table["origin"]), [EDITED, POST_EDITED])))


def join_span_texts(verses: Verses, spans: Spans) -> list[str]:
    """Join the texts that overlap each span. A span with none gets an empty string."""
    return [
        " ".join(verses.texts[start:end])
        for start, end in zip(*verses.find_overlap_bounds(spans), strict=True)
    ]


def _iterate_selections(label: str, references: Verses) -> Iterator[tuple[str, np.ndarray]]:
    """Yield a label and a verse mask for all `references`, then for each book if several."""
    yield label, np.ones(len(references), bool)
    books = references.keys // BOOK
    if references.keys[0] < FIRST_SEGMENT and books[0] != books[-1]:
        for book in np.unique(books).tolist():
            yield get_book_code(book * BOOK), books == book


def store_scores(snapshot: Snapshot, scores: Sequence[Score]) -> None:
    """Store each run's scores, keeping its current scores on other passages."""
    retry_on_conflict(
        snapshot, lambda latest_snapshot: _commit_scores(snapshot, latest_snapshot, scores)
    )


def _commit_scores(snapshot: Snapshot, latest_snapshot: Snapshot, scores: Sequence[Score]) -> None:
    """Merge `scores`, which were computed on `snapshot`, with those of `latest_snapshot`."""
    runs = list(dict.fromkeys(score.run for score in scores))
    with Change(latest_snapshot) as change:
        change.expect_unchanged(lambda entry: entry.kind == Kind.SCORES and entry.name in runs)
        for run in runs:
            rows = [
                {column: getattr(score, column) for column in FILE_COLUMNS[Kind.SCORES]}
                for score in scores
                if score.run == run
            ]
            stored_entry, entry = (
                latest_snapshot.entries[Kind.SCORES].get(run),
                snapshot.get_entry(Kind.RUN, run),
            )
            # Scores become stale when the run does, or when the reference edition changes.
            inputs = {**entry.inputs, entry.id: entry.file}
            reference = snapshot.get_entry(
                Kind.EDITION, snapshot.get_run_attributes(run).target
            ).file
            if (
                stored_entry
                and stored_entry.inputs == inputs
                and stored_entry.attributes["reference"] == reference
            ):
                rescored_passages = {row["passages"] for row in rows}
                rows += [
                    row
                    for row in snapshot.read_table(stored_entry).to_pylist()
                    if row["passages"] not in rescored_passages
                ]
            table = pa.Table.from_pylist(rows, get_arrow_schema(Kind.SCORES))
            table = table.sort_by(
                [(name, "ascending") for name in ("passages", "source", "metric")]
            )
            change.put_entry(
                change.prepare_entry(Kind.SCORES, run, table, {"reference": reference}, inputs)
            )
        change.commit(f"Score {', '.join(runs)}")
