"""Projecting a source's paragraph and poetry markers onto a draft, through word alignments."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from verseweave.align.aligner import align_words
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.refs import BOOK, CHAPTER
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans
from verseweave.text.tokenise import Tokeniser, fold_case, is_word
from verseweave.text.usfm import Role, classify_marker
from verseweave.workers import Workers
from verseweave.writers.verses import Break, Verse

# Table rows need cells, and s5 only marks one publisher's chunks.
_EXCLUDED_MARKERS = ("tr", "s5")
_PUNCTUATION_BONUS, _UNLINKED_PENALTY, _POSITION_PENALTY = 1.2, 0.5, 2.0
_MAX_ALIGNMENT_VERSES = 1500
_TOKENISER = Tokeniser()


def project_layout(
    snapshot: Snapshot,
    target: str,
    verses: Sequence[Verse],
    sources: Sequence[str],
    workers: Workers,
) -> tuple[list[Verse], list[str]]:
    """Add breaks from the first of `sources` with paragraphs in each book. List those used too."""
    output_verses, remaining_books, used_sources = (
        list(verses),
        {verse.key // BOOK for verse in verses},
        [],
    )
    for source in (name for name in sources if name in snapshot.entries[Kind.MARKERS]):
        markers = _read_markers(snapshot, source) if remaining_books else {}
        # A \p at the start of a chapter is no evidence of paragraphs.
        books = remaining_books & {key // BOOK for key in markers if key % CHAPTER > 1}
        if rows := [index for index, verse in enumerate(verses) if verse.key // BOOK in books]:
            breaks_by_verse = _project_breaks(
                snapshot, source, target, [verses[index] for index in rows], markers, workers
            )
            for index, breaks in zip(rows, breaks_by_verse, strict=True):
                output_verses[index] = replace(verses[index], breaks=breaks)
            remaining_books -= books
            used_sources.append(source)
    return output_verses, used_sources


def check_layout(snapshot: Snapshot, source: str) -> None:
    if snapshot.get_edition(source).edition not in snapshot.entries[Kind.MARKERS]:
        raise InputError(
            f"{source} has no paragraphs. Name an edition read from USFM, USX or OSIS."
        )


def _read_markers(snapshot: Snapshot, source: str) -> dict[int, list[Break]]:
    table = snapshot.read_table(
        snapshot.get_entry(Kind.MARKERS, source), ["key", "position", "marker"]
    )
    markers: dict[int, list[Break]] = defaultdict(list)
    for key, position, marker in zip(*table.to_pydict().values(), strict=True):
        if classify_marker(marker) is Role.BODY and marker not in _EXCLUDED_MARKERS:
            markers[key].append((position, marker))
    return dict(markers)


def _project_breaks(
    snapshot: Snapshot,
    source: str,
    target: str,
    verses: Sequence[Verse],
    markers: dict[int, list[Break]],
    workers: Workers,
) -> list[list[Break]]:
    source_verses, seed = snapshot.read_verses(source), snapshot.read_verses(target)
    source_texts = source_verses.get_texts(
        Spans(*np.array([verse.english_span for verse in verses]).T)
    )
    source_breaks = [markers.get(verse.key, []) for verse in verses]
    breaks = [[marker for marker in verse_part if not marker[0]] for verse_part in source_breaks]
    inner_indices = [
        index
        for index, verse_part in enumerate(source_breaks)
        if source_texts[index] and len(verse_part) > len(breaks[index])
    ]
    if not inner_indices:
        return breaks
    seed = seed.subsample_rows(_MAX_ALIGNMENT_VERSES)
    pairs = [(source_texts[index], verses[index].text) for index in inner_indices]
    pairs += [
        pair for pair in zip(source_verses.get_texts(seed), seed.texts, strict=True) if pair[0]
    ]
    sides = (
        [list(map(fold_case, _TOKENISER.split_tokens(pair[side]))) for pair in pairs]
        for side in (0, 1)
    )
    links = align_words(next(sides), next(sides), workers)
    starts = np.searchsorted(links.pair_index, np.arange(len(inner_indices) + 1))
    for pair_index, index in enumerate(inner_indices):
        verse_part = slice(starts[pair_index], starts[pair_index + 1])
        link_arrays = (
            links.source_index[verse_part],
            links.target_index[verse_part],
            links.probability[verse_part],
        )
        breaks[index] += _project_inner_breaks(
            source_texts[index], verses[index].text, source_breaks[index], *link_arrays
        )
    return breaks


def _project_inner_breaks(
    source: str,
    text: str,
    markers: Sequence[Break],
    source_indices: np.ndarray,
    target_indices: np.ndarray,
    probabilities: np.ndarray,
) -> list[Break]:
    """Put each marker at the space that the least link probability crosses, in source order."""
    source_offsets = np.cumsum([len(word) for word in _TOKENISER.split_tokens(source)])
    words = _TOKENISER.split_with_spaces(text)
    ends = np.cumsum([len(word) for word in words])
    boundaries = np.flatnonzero([word.endswith(" ") for word in words[:-1]]) + 1
    # A word with no counterpart, such as "and", belongs to the line that follows.
    unlinked_mass = (
        1 - np.bincount(target_indices, probabilities, len(words)).clip(0, 1)[boundaries - 1]
    )
    ends_in_word = np.array([is_word(words[boundary - 1]) for boundary in boundaries], bool)
    bonus = np.where(ends_in_word, -_UNLINKED_PENALTY * unlinked_mass, _PUNCTUATION_BONUS)
    breaks: list[Break] = []
    for position, group in groupby(markers, lambda source_break: source_break[0]):
        if 0 < position < source_offsets[-1] and len(boundaries):
            is_before = source_offsets[source_indices] <= position
            crossing_mass = (is_before != (target_indices < boundaries[:, None])) @ probabilities
            position_error = abs(ends[boundaries - 1] / len(text) - position / source_offsets[-1])
            best_index = int(np.argmax(bonus - crossing_mass - _POSITION_PENALTY * position_error))
            breaks += [(int(ends[boundaries[best_index] - 1]), marker) for _, marker in group]
            boundaries, bonus = boundaries[best_index + 1 :], bonus[best_index + 1 :]
    return breaks
