"""A run's progress by chapter, its books' verdicts, and the notes that go beside its verses."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from verseweave.catalog.files import extract_spans, read_parquet
from verseweave.catalog.manifest import Entry
from verseweave.catalog.runs import get_combined_entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.review.chapters import Json, RunReview
from verseweave.schemas.refs import FIRST_SEGMENT, get_book_code
from verseweave.schemas.relations import CHECKED_ORIGINS, MACHINE, Kind
from verseweave.schemas.verdicts import classify_books, get_advice
from verseweave.schemas.verses import Keys, Spans


class RunProgress:
    """Everything is derived from the catalog, so it survives a reload and a server restart."""

    def __init__(self, review: RunReview) -> None:
        self._review, self._cache, self._snapshot = review, review.cache, review.snapshot
        self._first_keys, self._last_keys = np.array(list(review.sections.values())).T
        self._drafts_entry = get_combined_entry(review.snapshot, review.run)
        self._target_rows = self._read_rows(review.snapshot.get_entry(Kind.EDITION, review.target))

    def list_chapters(self) -> list[Json]:
        """Count each section's verses: all, `checked` by a person, `changed`, and its findings."""
        target_spans = extract_spans(self._target_rows)
        blocks = Spans.union([extract_spans(self._read_rows(self._drafts_entry)), target_spans])
        is_checked = np.isin(np.array(self._target_rows["origin"]), CHECKED_ORIGINS)
        is_edited = ~is_checked & self._is_human
        is_done = blocks.mask_overlapping(target_spans.filter_rows(is_checked))
        is_done &= ~blocks.mask_overlapping(target_spans.filter_rows(is_edited))
        counts_by_name = {
            "verses": self._count_by_section(blocks.keys),
            "checked": self._count_by_section(blocks.keys[is_done]),
            "changed": self._count_by_section(np.array(list(self.previous_drafts), np.int64)),
            "findings": self._count_by_section(
                np.array([finding["key"] for finding in self.findings], np.int64)
            ),
        }
        return [
            {
                "section": section,
                "book": get_book_code(first_key) if first_key < FIRST_SEGMENT else "all",
                "keys": [str(first_key), str(last_key)],
                **{name: counts[index] for name, counts in counts_by_name.items()},
            }
            for index, (section, (first_key, last_key)) in enumerate(self._review.sections.items())
        ]

    def find_unfinished_section(self) -> str:
        """Return the first section that has an unchecked verse, or else the first section."""
        chapters = self.list_chapters()
        unfinished = (chapter for chapter in chapters if chapter["checked"] < chapter["verses"])
        return str(next(unfinished, chapters[0])["section"])

    def describe_books(self) -> dict[str, Json]:
        """Map each book to its verdict, if the run has an estimate of its quality."""
        verdicts = classify_books(self._review.run_attributes.shared_settings.expected_chrf3)
        return {
            book: {"verdict": verdict, "advice": get_advice(verdict)}
            for book, verdict in verdicts.items()
        }

    def collect_notes(self, section: str) -> dict[str, list[Json]]:
        """Map each key of `section` to its findings, and to its draft before the last redraft."""
        first_key, last_key = self._review.sections.get(section, (0, -1))
        notes = defaultdict(list)
        for key, text in self.previous_drafts.items():
            if first_key <= key <= last_key:
                notes[str(key)].append({"previous": text})
        for finding in self.findings:
            if first_key <= finding["key"] <= last_key:
                notes[str(finding["key"])].append(
                    {"kind": finding["kind"], "detail": finding["detail"]}
                )
        return notes

    @cached_property
    def findings(self) -> list[Json]:
        """List the findings of `corpus check` in the run's sections, unless their verse changed."""
        if not (entry := self._snapshot.entries[Kind.CHECKS].get(self._review.target)):
            return []
        table = self._cache.read_file(str(entry.file))
        rows = self._target_rows.filter(np.isin(self._target_rows["key"], table["key"]))
        texts = _map_texts_by_key(rows)
        return [
            finding
            for finding in table.to_pylist()
            if texts.get(finding["key"]) == finding["text"] and self._has_key(finding["key"])
        ]

    @cached_property
    def previous_drafts(self) -> dict[int, str]:
        """Map the key of each draft that the last redraft changed to its previous text."""
        attributes = self._review.run_attributes
        if not (base_run := attributes.shared_settings.redrafts):
            return {}
        texts = _diff_drafts(
            self._snapshot.root, attributes.catalog_version, base_run, str(self._drafts_entry.file)
        )
        human_spans = extract_spans(self._target_rows).filter_rows(self._is_human)
        keys = np.array(list(texts), np.int64)
        return {
            key: texts[key]
            for key in keys[~Spans(keys, keys).mask_overlapping(human_spans)].tolist()
        }

    @cached_property
    def _is_human(self) -> np.ndarray:
        return np.array(self._target_rows["origin"]) != MACHINE

    def _read_rows(self, entry: Entry) -> pa.Table:
        return self._cache.read_rows(entry, int(self._first_keys[0]), int(self._last_keys[-1]))

    def _has_key(self, key: int) -> bool:
        index = bisect_left(self._last_keys, key)
        return index < len(self._last_keys) and self._first_keys[index] <= key

    def _count_by_section(self, keys: Keys) -> list[int]:
        keys = np.sort(keys)
        counts = keys.searchsorted(self._last_keys, "right") - keys.searchsorted(self._first_keys)
        return np.asarray(counts).tolist()


@lru_cache(maxsize=8)
def _diff_drafts(root: Path, version: int, base_run: str, drafts_file: str) -> dict[int, str]:
    """Return the drafts of `base_run` in `version` that differ from those in `drafts_file`."""
    try:
        snapshot = Snapshot.open(root, version)
        old_texts = _map_texts_by_key(snapshot.read_table(get_combined_entry(snapshot, base_run)))
    except InputError:  # `corpus gc` has removed the version.
        return {}
    new_texts = _map_texts_by_key(read_parquet(root, drafts_file))
    return {key: text for key, text in old_texts.items() if new_texts.get(key, text) != text}


def _map_texts_by_key(table: pa.Table) -> dict[int, str]:
    return dict(zip(table["key"].to_pylist(), table["text"].to_pylist(), strict=True))
