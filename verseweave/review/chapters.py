"""A run's chapters as JSON for the review page, with the sources' text and word alignments."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from verseweave.align.aligner import align_words
from verseweave.catalog.files import extract_spans
from verseweave.catalog.runs import get_combined_entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, get_choice
from verseweave.review.acceptance import join_human_text
from verseweave.review.catalog_cache import CatalogCache
from verseweave.review.history import describe_decision, read_history
from verseweave.schemas.records import LOW_CONFIDENCE
from verseweave.schemas.refs import (
    CHAPTER,
    FIRST_SEGMENT,
    format_chapter,
    format_ref,
    get_book_code,
    get_document_ids,
)
from verseweave.schemas.relations import EDITED, MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import Spans
from verseweave.text.tokenise import Tokeniser, fold_case

Json = dict[str, Any]

_SEGMENTS_PER_PAGE = 30
_MAX_ALIGNMENT_VERSES = 1200
_MIN_LINK_PROBABILITY = 0.3
_split_words = Tokeniser().split_with_spaces


@dataclass
class RunReview:
    """One run in one version. A verse's `id` is a string: segment keys overflow JavaScript."""

    cache: CatalogCache
    snapshot: Snapshot
    run: str

    def __post_init__(self) -> None:
        self._drafts_entry = get_combined_entry(self.snapshot, self.run)
        self.run_attributes = self.snapshot.get_run_attributes(self.run)
        self.target: str = self.run_attributes.target
        self._target_entry = self.snapshot.get_entry(Kind.EDITION, self.target)

    @property
    def sources(self) -> list[str]:
        """List the run's sources that still exist, or else the largest other edition."""
        editions = self.snapshot.editions
        other_editions = (
            name
            for name in self.snapshot.list_parallel_editions(self.target)
            if name != self.target
        )
        run_sources = [name for name in self.run_attributes.sources if name in editions]
        return run_sources or sorted(other_editions, key=lambda name: -editions[name].verses)[:1]

    @cached_property
    def sections(self) -> dict[str, tuple[int, int]]:
        """Map each chapter of the run's books, or each page of segments, to its range of keys."""
        draft_chapters, target_chapters = (
            self.cache.list_chapters(self._drafts_entry),
            self.cache.list_chapters(self._target_entry),
        )
        if self.run_attributes.shared_settings.redrafts:
            draft_chapters = np.append(
                draft_chapters, self.cache.list_chapters(self._target_entry, POST_EDITED)
            )
        keys = np.concatenate(
            [
                draft_chapters,
                target_chapters[
                    np.isin(
                        get_document_ids(target_chapters),
                        np.unique(get_document_ids(draft_chapters)),
                    )
                ],
            ]
        )
        return _build_sections(tuple(np.unique(keys).tolist()))

    @property
    def books(self) -> str:
        first_keys = (
            first_key for first_key, _ in self.sections.values() if first_key < FIRST_SEGMENT
        )
        return ",".join(dict.fromkeys(map(get_book_code, first_keys))) or "all"

    def read_chapter(self, section: str, sources: Sequence[str]) -> list[Json]:
        return self._read_verses(get_choice("chapter", section, self.sections), sources)

    def read_verse(self, verse_id: str) -> Json:
        for verse in self._read_verses(parse_verse_id(verse_id), []):
            if verse["id"] == verse_id:
                return verse
        raise InputError("The verses of this chapter are now divided otherwise. Reload the page.")

    def _read_verses(self, key_range: tuple[int, int], sources: Sequence[str]) -> list[Json]:
        tables = [
            self.cache.read_rows(entry, *key_range)
            for entry in (self._drafts_entry, self._target_entry)
        ]
        blocks = Spans.union(map(extract_spans, tables))
        # A bridge that runs into the next chapter is shown in its first.
        blocks = blocks.filter_rows(blocks.keys >= key_range[0])
        entries = [self.snapshot.get_entry(Kind.EDITION, source) for source in sources]
        source_range = key_range[0], int(blocks.last_keys.max(initial=key_range[1]))
        tables += [self.cache.read_rows(entry, *source_range) for entry in entries]
        columns = [_group_rows_by_block(table, blocks) for table in tables]
        low_confidence_words, verses = self._read_low_confidence_words(*key_range), []
        history = read_history(self.snapshot, self.target, *source_range)
        spans = zip(blocks.keys.tolist(), blocks.last_keys.tolist(), strict=True)
        for (key, last_key), drafts, target_rows, *source_rows in zip(spans, *columns, strict=True):
            draft, text = (
                " ".join(row["text"] for row in drafts or target_rows),
                join_human_text(target_rows),
            )
            is_single_draft = len(drafts) == 1 and not text
            origins = [row["origin"] for row in target_rows if row["origin"] != MACHINE]
            has_marks = len(drafts) == 1 and origins in ([], [EDITED])
            marked_words = low_confidence_words[key] if has_marks else []
            if has_marks and text:
                marked_words = _relocate_words(marked_words, draft, text)
            words = _merge_word_tokens(_split_words(text or draft), marked_words)
            verses.append(
                {
                    "id": f"{key}-{last_key}",
                    "ref": (drafts or target_rows)[0]["ref"]
                    if key == last_key
                    else format_ref(key, last_key),
                    "origin": EDITED if EDITED in origins else next(iter(origins), MACHINE),
                    "was": text,
                    "version": self.snapshot.version,
                    **describe_decision(history, (key, last_key), target_rows),
                    "draft": draft if drafts and draft != text else "",
                    "confidence": drafts[0]["confidence"] if is_single_draft else None,
                    "words": words,
                    "marks": _build_marks(words, marked_words, drafts[0]["carried"])
                    if has_marks
                    else {},
                    "sources": [
                        _split_words(" ".join(row["text"] for row in rows)) for rows in source_rows
                    ],
                }
            )
        return verses

    def _read_low_confidence_words(self, first_key: int, last_key: int) -> dict[int, list[Json]]:
        words_by_key: dict[int, list[Json]] = defaultdict(list)
        if entry := self.snapshot.entries[Kind.WORDS].get(self.run):
            table = self.cache.read_file(str(entry.file))
            start, stop = table["key"].to_numpy().searchsorted([first_key, last_key + 1])
            table = table.slice(start, stop - start).drop_columns(["run", "ref"])
            for row in table.filter(table["confidence"].to_numpy() < LOW_CONFIDENCE).to_pylist():
                words_by_key[row["key"]].append(row)
        return words_by_key

    def compute_links(self, section: str, source: str) -> dict[str, list[list[int]]]:
        """Return each verse's links, as pairs of a source and a target word index."""
        verses = self.read_chapter(section, [source])
        seed = self.snapshot.read_verses(self.target).subsample_rows(_MAX_ALIGNMENT_VERSES)
        source_texts = self.snapshot.read_verses(source, filter_spans=seed).get_texts(seed)
        pairs = [(verse["sources"][0], verse["words"]) for verse in verses]
        pairs += [
            (_split_words(source_text), _split_words(target_text))
            for source_text, target_text in zip(source_texts, seed.texts, strict=True)
            if source_text
        ]
        sides = [
            [[fold_case(word.strip()) for word in pair[side]] for pair in pairs] for side in (0, 1)
        ]
        links = align_words(sides[0], sides[1])
        is_shown = (links.probability > _MIN_LINK_PROBABILITY) & (links.pair_index < len(verses))
        index_pairs = np.column_stack([links.source_index, links.target_index])[is_shown]
        return {
            verse["id"]: index_pairs[links.pair_index[is_shown] == verse_index].tolist()
            for verse_index, verse in enumerate(verses)
        }


def parse_verse_id(verse_id: str) -> tuple[int, int]:
    """Return the first and the last key of a verse's `id`."""
    keys = re.fullmatch(r"(\d{1,19})-(\d{1,19})", verse_id)
    if not (keys and int(keys[1]) <= int(keys[2]) < 1 << 63):
        raise InputError("The verse id is not two keys. Reload the page.")
    return int(keys[1]), int(keys[2])


@lru_cache(maxsize=8)
def _build_sections(keys: tuple[int, ...]) -> dict[str, tuple[int, int]]:
    if keys[0] < FIRST_SEGMENT:
        return {format_chapter(key): (key, key + CHAPTER - 1) for key in keys}
    pages = (
        keys[index : index + _SEGMENTS_PER_PAGE]
        for index in range(0, len(keys), _SEGMENTS_PER_PAGE)
    )
    return {f"Page {index}": (page[0], page[-1]) for index, page in enumerate(pages, 1)}


def _group_rows_by_block(table: pa.Table, blocks: Spans) -> list[list[Json]]:
    column_names = {"ref", "text", "origin", "confidence", "carried"}
    rows = table.select([name for name in table.column_names if name in column_names]).to_pylist()
    starts, ends = extract_spans(table).find_overlap_bounds(blocks)
    return [rows[start:end] for start, end in zip(starts, ends, strict=True)]


def _relocate_words(draft_words: list[Json], draft: str, text: str) -> list[Json]:
    """Return the `draft_words` that an edit of `draft` left in `text`, with their offsets there."""
    old_tokens, new_tokens = _split_words(draft), _split_words(text)
    old_starts, new_starts = (
        list(accumulate(map(len, tokens), initial=0)) for tokens in (old_tokens, new_tokens)
    )
    matcher = SequenceMatcher(
        a=list(map(str.strip, old_tokens)), b=list(map(str.strip, new_tokens)), autojunk=False
    )
    starts = {
        old_starts[old_index + offset]: new_starts[new_index + offset]
        for old_index, new_index, length in matcher.get_matching_blocks()
        for offset in range(length)
    }
    return [
        row | {"start": starts[row["start"]]}
        for row in draft_words
        if row["start"] in starts and text.startswith(row["word"], starts[row["start"]])
    ]


def _merge_word_tokens(words: list[str], low_confidence_words: list[Json]) -> list[str]:
    """Merge the tokens of each low-confidence word: a script without spaces has several."""
    text = "".join(words)
    inner_offsets = {
        offset
        for row in low_confidence_words
        for offset in range(row["start"] + 1, row["start"] + len(row["word"]))
    }
    boundaries = [
        offset for offset in accumulate(map(len, words), initial=0) if offset not in inner_offsets
    ]
    return [text[start:end] for start, end in pairwise(boundaries)]


def _build_marks(
    words: list[str], low_confidence_words: list[Json], carried: list[str] | None
) -> dict[int, Json]:
    marks: dict[int, Json] = {
        index: {"kind": "carried", "others": []}
        for index, word in enumerate(words if carried else ())
        if word.strip() in (carried or ())
    }
    ends = list(accumulate(map(len, words)))
    for row in low_confidence_words:
        mark = marks.setdefault(bisect_right(ends, row["start"]), {"kind": "doubtful"})
        mark |= {"others": row["alternatives"], "origin": row["origin"]}
        mark["confidence"] = round(row["confidence"], 2)
    return marks
