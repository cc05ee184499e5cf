"""`corpus show --alignment`: the stored links of some verses, with the tokens that they join."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from verseweave.catalog.alignments import AlignedPair, list_usable_pairs
from verseweave.catalog.output import OutputPath
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.runs.context import Context
from verseweave.schemas.records import AlignedVerse
from verseweave.schemas.refs import format_ref
from verseweave.schemas.verses import Spans, Verses
from verseweave.text.tokenise import Tokeniser
from verseweave.workers import map_parallel

TokenLocation = tuple[int, int, int]
"""A token's verse key, start offset and end offset."""
_TOKENISER = Tokeniser()


def show_aligned_verses(
    context: Context,
    snapshot: Snapshot,
    *,
    passages: str,
    source: str,
    editions: Sequence[str],
    output: OutputPath | None,
) -> list[AlignedVerse]:
    """Return the links between `source` and `editions` in `passages`, and draw them in `output`."""
    if output:
        if output.path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Cannot tell the format of {output}. End it in .html.")
        output.check_writable()
    selection = snapshot.parse_passages(source, passages)
    pairs = _select_pairs(snapshot, source, editions)
    source_verses = snapshot.read_verses(source)
    source_verses = source_verses.filter_rows(source_verses.mask_passages(selection))
    results = map_parallel(partial(_read_pair, snapshot, source_verses), pairs, context.workers)
    rows = [row for rows in context.progress.track(results, "Reading", len(pairs)) for row in rows]
    if not rows:
        raise InputError(
            f"No verse of {passages!r} has links from {source}. Align it with a wider --seed."
        )
    verses = [verse for _, verse in sorted(rows, key=lambda row: row[0])]
    if output:
        from verseweave.writers.alignment_page import render_alignment_page

        with output.write_file() as temporary_path:
            temporary_path.write_bytes(render_alignment_page(f"{passages}, {source}", verses))
    return verses


def _select_pairs(snapshot: Snapshot, source: str, editions: Sequence[str]) -> list[AlignedPair]:
    pairs = {pair.target: pair for pair in list_usable_pairs(snapshot) if pair.source == source}
    targets = [snapshot.get_edition(name).edition for name in editions if name != source]
    missing_targets = ",".join(target for target in targets if target not in pairs)
    if missing_targets or not pairs:
        raise InputError(
            f"{source} has no up-to-date alignment with {missing_targets or 'any edition'}. "
            f"Run `corpus align {source} {missing_targets or 'all'}`."
        )
    return [pairs[target] for target in targets or sorted(pairs)]


def _read_pair(
    snapshot: Snapshot, source_verses: Verses, pair: AlignedPair
) -> list[tuple[int, AlignedVerse]]:
    """Return each of `source_verses` that has links in `pair`, with its key."""
    sides = ("target", "source") if pair.is_reversed else ("source", "target")
    names = [f"{side}_{field}" for side in sides for field in ("key", "start", "end")]
    table = snapshot.read_table(pair.entry, names)
    table = table.filter(np.isin(table[names[0]].to_numpy(), source_verses.keys))
    links_by_key: dict[int, list[tuple[TokenLocation, TokenLocation]]] = {}
    for row in zip(*(table[name].to_pylist() for name in names), strict=True):
        links_by_key.setdefault(row[0], []).append((row[:3], row[3:]))
    if not links_by_key:
        return []
    target_verses = snapshot.read_verses(
        pair.target, Spans(source_verses.keys, source_verses.last_keys)
    )
    target_starts, target_stops = target_verses.find_overlap_bounds(source_verses)
    rows = []
    for index, key in enumerate(source_verses.keys.tolist()):
        target_rows = slice(target_starts[index], target_stops[index])
        target_keys = target_verses.keys[target_rows].tolist()
        if not (links := [link for link in links_by_key.get(key, []) if link[1][0] in target_keys]):
            continue
        source_tokens, source_indices = _split_verses(
            [(key, source_verses.texts[index])], [link[0] for link in links]
        )
        target_tokens, target_indices = _split_verses(
            zip(target_keys, target_verses.texts[target_rows], strict=True),
            [link[1] for link in links],
        )
        last_key = int(source_verses.last_keys[index])
        verse = AlignedVerse(
            ref=source_verses.refs[index] if key == last_key else format_ref(key, last_key),
            source=pair.source,
            target=pair.target,
            source_tokens=source_tokens,
            target_tokens=target_tokens,
            links=sorted(zip(source_indices, target_indices, strict=True)),
        )
        rows.append((key, verse))
    return rows


def _split_verses(
    verses: Iterable[tuple[int, str]], locations: Sequence[TokenLocation]
) -> tuple[list[str], list[int]]:
    """Tokenise (key, text) `verses` around `locations`. Return the tokens and each one's index."""
    tokens: list[str] = []
    index_by_location = {}
    for key, text in verses:
        offset = 0
        for _, start, end in sorted({location for location in locations if location[0] == key}):
            tokens += _TOKENISER.split_tokens(text[offset:start])
            index_by_location[key, start, end] = len(tokens)
            tokens.append(text[start:end])
            offset = end
        tokens += _TOKENISER.split_tokens(text[offset:])
    return tokens, [index_by_location[location] for location in locations]
