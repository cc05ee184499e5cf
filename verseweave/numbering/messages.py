"""What ingest reports about an edition's numbering."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from verseweave.numbering.collisions import find_overlaps, has_verse
from verseweave.numbering.placement import KeyMapping
from verseweave.numbering.schemes import NUMBERED_TITLES, Scheme
from verseweave.schemas.refs import CHAPTER, format_chapter, format_ref, get_book_code
from verseweave.schemas.verses import Keys, Mask, Spans

_MAX_LISTED_ITEMS = 6


def describe_inference(verses: Spans, mapping: KeyMapping) -> list[str]:
    """Report the verses that moved in an edition that declares no scheme."""
    is_moved = _mask_differences(mapping, verses.keys, verses.last_keys)
    if not is_moved.any():
        return []
    return [
        f"numbering inferred as {_format_schemes(verses, mapping, is_moved)}. "
        f"{is_moved.sum():,} of its verses moved to their English numbers. "
        "Override this with --versification."
    ]


def describe_overruling(
    verses: Spans, mapping: KeyMapping, scheme: Scheme, keys: Keys, last_keys: Keys
) -> list[str]:
    """Report where `mapping` differs from `keys`, which the declared `scheme` gives."""
    is_different = _mask_differences(mapping, keys, last_keys)
    if not is_different.any():
        return []
    return [
        f"its declared versification is {scheme.name}, but the text is numbered as "
        f"{_format_schemes(verses, mapping, is_different)}. {is_different.sum():,} verses "
        "follow the text. Override this with --versification."
    ]


def describe_mismatch(
    verses: Spans, mapping: KeyMapping, scheme: Scheme, keys: Keys, last_keys: Keys
) -> list[str]:
    """Warn where `keys`, which the user's `scheme` gives, differ from the inferred `mapping`."""
    messages = []
    if (is_different := _mask_differences(mapping, keys, last_keys)).any():
        messages.append(
            f"warning: --versification {scheme.name} was applied, but does not fit "
            f"{is_different.sum():,} verses. --versification auto follows the text, which is "
            f"numbered as {_format_schemes(verses, mapping, is_different)}."
        )
    joined_pairs = [
        " with ".join(map(format_ref, pair))
        for pair in (verses.keys[list(rows)].tolist() for rows in find_overlaps(keys, last_keys))
        if not all(has_verse(scheme, key) for key in pair)
    ]
    if joined_pairs:
        messages.append(
            f"Verses that {scheme.name} lacks were joined to others: {_format_list(joined_pairs)}."
        )
    return messages


def describe_separations(verses: Spans, mapping: KeyMapping) -> list[str]:
    """Report the verses that were numbered after their chapter's end to keep them apart."""
    moves = [
        f"{format_ref(int(verses.keys[row]))} as {format_ref(int(mapping.keys[row]))}"
        for row in mapping.separated_rows
    ]
    if not moves:
        return []
    return [
        f"Stored apart, since another verse has the same English number: {_format_list(moves)}."
    ]


def _mask_differences(mapping: KeyMapping, keys: Keys, last_keys: Keys) -> Mask:
    return (mapping.keys != keys) | (mapping.last_keys != last_keys)


def _format_schemes(verses: Spans, mapping: KeyMapping, mask: Mask) -> str:
    """Format the schemes of the rows in `mask`, such as `org in PSA 13, JOL; eng in MAL`."""
    chapters_by_scheme: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for chapter in sorted(set((verses.keys[mask] // CHAPTER).tolist())):
        name = mapping.candidate_names.get(chapter) or mapping.base_name
        has_titles = name.startswith(NUMBERED_TITLES)
        label = "eng with titles as verse 1" if has_titles else name.partition("-")[0]
        chapters_by_scheme[label][get_book_code(chapter * CHAPTER)].append(chapter)
    return "; ".join(
        f"{label} in {_format_books(books)}" for label, books in chapters_by_scheme.items()
    )


def _format_books(chapters_by_book: Mapping[str, list[int]]) -> str:
    if len(chapters_by_book) > _MAX_LISTED_ITEMS:
        return f"{len(chapters_by_book)} books"
    return ", ".join(
        format_chapter(chapters[0] * CHAPTER) if len(chapters) == 1 else book
        for book, chapters in chapters_by_book.items()
    )


def _format_list(items: Iterable[str]) -> str:
    items = list(items)
    omitted_count = len(items) - _MAX_LISTED_ITEMS
    return ", ".join(items[:_MAX_LISTED_ITEMS]) + f", and {omitted_count:,} more" * (
        omitted_count > 0
    )
