"""A shard's seed and test verses, resolved in one way for `corpus export` and the SQL macros."""

import re
from collections.abc import Mapping, Sequence

from verseweave.catalog.requested_verses import resolve_requested_spans
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.passages import Passages, quote_segment_id
from verseweave.schemas.refs import compute_segment_key
from verseweave.schemas.verses import NO_SPANS, Spans, Verses, get_explicit_spans

_FILE_ITEM = re.compile(r"(?:^|[,;])\s*@")


def split_test_from_seed(
    test: Passages,
    spans_by_edition: Mapping[str, Spans],
    target: str,
    seed: Verses,
    seed_text: str,
    random_seed: int,
) -> tuple[Spans, Verses]:
    """Return the test verses, and the verses of `seed` that do not overlap them."""
    # Where the seed is everything, a random test set can only be taken out of it.
    excluded_spans = NO_SPANS if seed_text == "all" and not test.includes_rest else seed
    test_spans = resolve_requested_spans(
        test, spans_by_edition, target, excluded_spans, random_seed
    )
    return test_spans, seed.filter_rows(~seed.mask_overlapping(test_spans))


def list_refs(snapshot: Snapshot, editions: Sequence[str], spans: Spans) -> list[str]:
    """Return the distinct `ref` of every verse of `editions` that overlaps `spans`."""
    if not spans:
        return []
    return sorted(
        {ref for name in editions for ref in snapshot.read_verses(name, filter_spans=spans).refs}
    )


def resolve_macro_passages(
    snapshot: Snapshot,
    editions: Sequence[str],
    seed_items: Sequence[str] | None,
    test_items: Sequence[str] | None,
    random_seed: int,
    *,
    allow_files: bool,
) -> tuple[list[str], list[str]]:
    """Return the refs of a macro's `seed` and `test`. `editions` are the target and the sources."""
    target = editions[0]
    spans_by_edition = {name: snapshot.read_spans(name) for name in editions}
    all_spans = Spans.union(spans_by_edition.values())

    def check_item(item: str | None) -> str:
        if item is None:
            raise InputError("A passage in seed or test is null.")
        is_segment_list = snapshot.get_edition(target).versification is None and set(item) & set(
            ",;"
        )
        if is_segment_list and compute_segment_key(item) in all_spans.keys:
            item = quote_segment_id(item)
        if not allow_files and _FILE_ITEM.search(item):
            raise InputError("SQL here can read the catalog, and no other file.")
        spans = get_explicit_spans(snapshot.parse_passages(target, item))
        if spans and not spans.mask_overlapping(all_spans).any():
            raise InputError(f"Neither the target nor a source has a verse in {item!r}.")
        return item

    seed_text = "all" if seed_items is None else ",".join(map(check_item, seed_items))
    if not seed_text:
        raise InputError("seed is an empty list. Omit it to use all of the target's verses.")
    test_text = ",".join(map(check_item, test_items or ()))
    test = snapshot.parse_passages(target, test_text) if test_text else None
    seed = read_seed(snapshot, target, seed_text, held_out=test, random_seed=random_seed)
    test_spans = NO_SPANS
    if test:
        test_spans, seed = split_test_from_seed(
            test, spans_by_edition, target, seed, seed_text, random_seed
        )
    return list(seed.refs), list_refs(snapshot, editions, test_spans)
