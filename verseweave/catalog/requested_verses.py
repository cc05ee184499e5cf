"""Resolve the verses that a run is requested to translate, and list those that it skips."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.numbering.schemes import ENGLISH, load_standard_scheme
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.passages import FULL_RANGE, Passages
from verseweave.schemas.refs import BOOK, CHAPTER, FIRST_SEGMENT, format_ref
from verseweave.schemas.verses import NO_SPANS, Spans, Verses, get_explicit_spans


def drop_stray_verses(spans: Spans, exempt_spans: Spans = NO_SPANS) -> Spans:
    """Remove the verses that English numbering lacks, unless they overlap `exempt_spans`.

    Only the 66 books are checked: the numbering of the others varies too much between editions.
    """
    is_checked = spans.keys // BOOK <= BOOK_NUMBERS["REV"]
    if not is_checked.any():
        return spans
    last_verses = load_standard_scheme(ENGLISH).last_verses
    last_numbers = [last_verses.get(chapter, -1) for chapter in (spans.keys // CHAPTER).tolist()]
    verse_numbers = spans.keys % CHAPTER
    is_title = spans.last_keys % CHAPTER == 0
    is_stray = (verse_numbers > last_numbers) | (
        is_title & (spans.keys // BOOK != BOOK_NUMBERS["PSA"])
    )
    return spans.filter_rows(~(is_checked & is_stray) | spans.mask_overlapping(exempt_spans))


def _get_numbered_spans(passages: Passages) -> Spans:
    """Return the verses that `passages` request by number, not as part of a chapter or book."""
    ranges = []
    for key, last_key in passages.ranges:
        if key % CHAPTER:
            ranges.append((key, key))
        if last_key % CHAPTER != CHAPTER - 1 and (key, last_key) != FULL_RANGE:
            ranges.append((max(key, last_key // CHAPTER * CHAPTER), last_key))
    return get_explicit_spans(Passages(passages.text, tuple(ranges)))


def resolve_requested_spans(
    passages: Passages,
    spans_by_edition: Mapping[str, Spans],
    target: str,
    seed: Spans,
    random_seed: int,
) -> Spans:
    """Return the verses of `passages` that any edition in `spans_by_edition` has."""
    spans = Spans.union_finest(spans_by_edition.values())
    if passages.random_count and not passages.includes_rest:
        spans = drop_stray_verses(
            spans, Spans.union([spans_by_edition[target], get_explicit_spans(passages)])
        )
    # A random sample is for scoring, so it comes from verses with a reference if there are enough.
    is_scorable = spans.mask_overlapping(spans_by_edition[target]) & ~spans.mask_overlapping(seed)
    if 0 < passages.random_count <= is_scorable.sum() and not passages.includes_rest:
        spans = spans.filter_rows(
            is_scorable | spans.mask_overlapping(get_explicit_spans(passages))
        )
    requested_spans = spans.filter_rows(
        spans.mask_passages(passages, seed=seed, random_seed=random_seed)
    )
    if not requested_spans:
        hint = " The seed is all there is: name a smaller one with --seed." * passages.includes_rest
        raise InputError(f"No edition at hand has a verse in {passages.text!r}.{hint}")
    return requested_spans


def list_skipped_verses(
    snapshot: Snapshot,
    editions: Sequence[str],
    passages: Passages,
    requested_spans: Spans,
    drafted_spans: Spans,
) -> Verses:
    """List the requested verses that were not drafted, with the reason as their text.

    `editions` are the run's target and sources. A stray verse of any other edition counts as
    requested only if `passages` give its number.
    """
    undrafted_spans = requested_spans.filter_rows(~requested_spans.mask_overlapping(drafted_spans))
    if len(drop_stray_verses(undrafted_spans)) < len(undrafted_spans):
        exempt_spans = Spans.union(
            [_get_numbered_spans(passages), *map(snapshot.read_spans, editions)]
        )
        requested_spans, undrafted_spans = (
            drop_stray_verses(requested_spans, exempt_spans),
            drop_stray_verses(undrafted_spans, exempt_spans),
        )
    refs = snapshot.resolve_refs(undrafted_spans, snapshot.list_parallel_editions(editions[0]))
    rows = [
        (key, last_key, ref, "none of the sources has this verse")
        for key, last_key, ref in zip(
            undrafted_spans.keys.tolist(), undrafted_spans.last_keys.tolist(), refs, strict=True
        )
    ]
    explicit_spans = get_explicit_spans(passages)
    missing_spans = explicit_spans.filter_rows(~explicit_spans.mask_overlapping(requested_spans))
    for key, last_key in zip(
        missing_spans.keys.tolist(), missing_spans.last_keys.tolist(), strict=True
    ):
        if (key, last_key) != FULL_RANGE and key < FIRST_SEGMENT:
            first_key = key + CHAPTER * (key % BOOK == 0) + (key % CHAPTER == 0)
            rows.append(
                (key, last_key, format_ref(first_key), "none of the sources has this passage")
            )
    return build_sorted_verses(rows)


def build_sorted_verses(rows: Iterable[tuple[int, int, str, str]]) -> Verses:
    """Sort (key, last key, reference, text) rows into `Verses`."""
    keys, last_keys, refs, texts = list(zip(*sorted(rows), strict=True)) or [()] * 4
    return Verses(np.array(keys, np.int64), np.array(last_keys, np.int64), list(refs), list(texts))
