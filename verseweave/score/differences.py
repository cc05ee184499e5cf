"""Compares the final hypotheses of two runs, verse by verse."""

from collections.abc import Sequence

from verseweave.catalog.files import extract_verses
from verseweave.catalog.runs import get_combined_entry, read_run_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.progress import Progress
from verseweave.schemas.records import RunDifference
from verseweave.schemas.verses import Spans, Verses
from verseweave.score.metrics import build_sentence_metrics, compute_text_distance
from verseweave.score.pipeline import (
    get_common_target,
    join_span_texts,
    list_language_known_runs,
    read_post_edited_spans,
)


def compare_runs(
    snapshot: Snapshot, runs: tuple[str, str], passages: str | None, progress: Progress
) -> list[RunDifference]:
    """Return the verses whose hypotheses differ, in key order."""
    target = get_common_target(snapshot, runs, progress)
    systems = [
        extract_verses(snapshot.read_table(get_combined_entry(snapshot, run))) for run in runs
    ]
    seeds, requests = zip(*(read_run_spans(snapshot, run) for run in runs), strict=True)
    seed, target_verses = Spans.union(seeds), snapshot.read_verses(target)
    spans = Spans.union([target_verses, *systems])
    is_selected = spans.mask_overlapping(requests[0]) & spans.mask_overlapping(requests[1])
    if passages:
        is_selected &= spans.mask_passages(snapshot.parse_passages(target, passages), seed=seed)
    spans = spans.filter_rows(is_selected & spans.mask_overlapping(Spans.union(systems)))
    if not spans:
        scope = f" in {passages!r}" if passages else ""
        raise InputError(f"The runs {runs[0]} and {runs[1]} have no verse in common{scope}.")

    # `get_texts` gives "" for a span of which any verse is missing or excluded.
    excluded_spans = Spans.union([seed, read_post_edited_spans(snapshot, target)])
    references = target_verses.filter_rows(
        ~target_verses.mask_overlapping(excluded_spans)
    ).get_texts(spans)
    if any(references):
        list_language_known_runs(snapshot, runs, progress)
    chrf, bleu = build_sentence_metrics(list(filter(None, references)))
    rows = zip(
        _list_refs(spans, [*systems, target_verses]),
        *(join_span_texts(verses, spans) for verses in systems),
        references,
        strict=True,
    )
    differences = []
    for ref, first_text, second_text, reference in progress.track(rows, "Comparing", len(spans)):
        if first_text == second_text:
            continue
        first_chrf, second_chrf, first_bleu, second_bleu = (
            metric.sentence_score(text, [reference]).score if reference else None
            for metric in (chrf, bleu)
            for text in (first_text, second_text)
        )
        differences.append(
            RunDifference(
                ref=ref,
                difference=None
                if first_chrf is None or second_chrf is None
                else second_chrf - first_chrf,
                distance=compute_text_distance(first_text, second_text),
                first_run=runs[0],
                first_text=first_text,
                first_chrf=first_chrf,
                first_bleu=first_bleu,
                second_run=runs[1],
                second_text=second_text,
                second_chrf=second_chrf,
                second_bleu=second_bleu,
                reference=reference or None,
            )
        )
    progress.note(f"{len(differences):,} of {len(spans):,} shared verses differ.")
    return differences


def _list_refs(spans: Spans, verse_sets: Sequence[Verses]) -> list[str]:
    """Return the reference of each span's first verse, which one of `verse_sets` has."""
    refs_by_key = {
        key: ref
        for verses in verse_sets
        for key, ref in zip(verses.keys.tolist(), verses.refs, strict=True)
    }
    return [refs_by_key[key] for key in spans.keys.tolist()]
