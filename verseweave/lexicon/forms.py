"""Each edition's forms of the names: induced from its text, or else proposed by transliteration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog.change import Change
from verseweave.catalog.files import extract_spans
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.names.citation import rank_citation_forms
from verseweave.names.induction import induce_forms
from verseweave.names.records import NameTable
from verseweave.names.words import WordSequence
from verseweave.progress import Progress
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.relations import Kind
from verseweave.transliteration.alphabet import sample_words
from verseweave.transliteration.relatives import SpellingIndex
from verseweave.transliteration.speller import propose_forms
from verseweave.workers import Workers, map_distributed

_MIN_LARGE_JOB_VERSES = 500_000

# The stored format of an edition's entry: its attribute keys, and the columns of a form's row.
_INDUCED_COUNT_ATTRIBUTE = "names"
_PROPOSED_COUNT_ATTRIBUTE = "proposed"
_METHOD_ATTRIBUTE = "method"
_METHOD_VERSION = 3
"""A build replaces the entries that have another version, even if their inputs are unchanged."""
_FORM_COLUMNS = ("name", "form", "status", "confidence", "occurrences")


def get_induced_count(entry: Entry) -> int:
    """Return the number of names that have an induced form in an edition's `entry`."""
    return entry.attributes[_INDUCED_COUNT_ATTRIBUTE]


def get_proposed_count(entry: Entry) -> int:
    """Return the number of names that have a proposed form in an edition's `entry`."""
    return entry.attributes[_PROPOSED_COUNT_ATTRIBUTE]


def induce_editions(
    snapshot: Snapshot,
    change: Change,
    names: NameTable,
    names_entry: Entry,
    editions: Sequence[str],
    workers: Workers,
    progress: Progress,
) -> list[Entry]:
    """Return each edition's entry, rebuilding only those whose text or names have changed."""
    job = _InductionJob(snapshot, names, names_entry)
    entries = {edition: entry for edition in editions if (entry := job.get_current_entry(edition))}
    stale_editions = [edition for edition in editions if edition not in entries]
    if not stale_editions:
        return list(entries.values())
    is_large_job = (
        sum(snapshot.get_edition(edition).verses for edition in stale_editions)
        >= _MIN_LARGE_JOB_VERSES
    )
    inductions = list(
        progress.track(
            map_distributed(job.induce_edition, stale_editions, workers, is_large_job),
            "Inducing forms",
            len(stale_editions),
        )
    )
    citation_forms = {
        edition: job.get_citation_forms(snapshot.read_table(entry, ["name", "form", "status"]))
        for edition, entry in entries.items()
    } | {induction.edition: job.get_citation_forms(induction.rows) for induction in inductions}
    spelling_index = SpellingIndex(dict(sorted(citation_forms.items())))
    new_entries = change.map_in_workers(
        lambda worker_change, induction: job.build_entry(worker_change, induction, spelling_index),
        inductions,
        workers,
        is_large_job,
    )
    return [*entries.values(), *progress.track(new_entries, "Proposing forms", len(inductions))]


class _EditionInduction(NamedTuple):
    edition: str
    rows: pa.Table
    """The induced forms, with each name's citation form before its other forms."""
    word_sample: pa.Array


@dataclass(frozen=True)
class _InductionJob:
    snapshot: Snapshot
    names: NameTable
    names_entry: Entry

    def get_current_entry(self, edition: str) -> Entry | None:
        """Return the edition's stored entry, unless it is missing or stale."""
        entry = self.snapshot.entries[Kind.FORMS].get(edition)
        is_current = (
            entry
            and entry.inputs == self._get_inputs(edition)
            and entry.attributes.get(_METHOD_ATTRIBUTE) == _METHOD_VERSION
        )
        return entry if is_current else None

    def _get_inputs(self, edition: str) -> dict[str, str | None]:
        return self.snapshot.get_input_files([edition]) | {
            self.names_entry.id: self.names_entry.file
        }

    def induce_edition(self, edition: str) -> _EditionInduction:
        verses = self.snapshot.read_human_rows(edition, ["text"])
        words = WordSequence.from_texts(verses["text"].combine_chunks())
        induction = induce_forms(self.names, extract_spans(verses), words, edition)
        rows = [
            (
                self.names.names[form.name_index],
                form.form,
                "induced",
                form.confidence,
                form.verse_count,
            )
            for form in rank_citation_forms(self.names, induction)
        ]
        return _EditionInduction(
            edition,
            self._build_table(edition, rows, first_preference=0),
            pa.array(sample_words(words.surface_forms), pa.string()),
        )

    def get_citation_forms(self, rows: pa.Table) -> pa.Array:
        """Return each name's first induced form in `rows`, or "" if it has none."""
        rows = rows.filter(pc.equal(rows["status"], "induced"))
        row_indices = pc.index_in(pa.array(self.names.names), rows["name"].combine_chunks())
        return rows["form"].combine_chunks().take(row_indices).fill_null("")

    def build_entry(
        self, change: Change, induction: _EditionInduction, spelling_index: SpellingIndex
    ) -> Entry:
        """Stage the edition's induced forms, and a proposed form of every other name."""
        edition, names = induction.edition, self.names
        citation_forms = self.get_citation_forms(induction.rows).to_pylist()
        missing_indices = [
            name_index
            for name_index in np.flatnonzero(~names.is_term).tolist()
            if not citation_forms[name_index]
        ]
        spellings = spelling_index.select_sources(edition, citation_forms, missing_indices)
        if edition != names.pivot:  # Only the pivot is certain to have every name.
            spellings[names.pivot] = names.spellings[names.pivot]
        proposals = propose_forms(
            spellings,
            [[form] if form else [] for form in citation_forms],
            induction.word_sample.to_pylist(),
            missing_indices,
        )
        proposed_rows = [
            (names.names[name_index], form, "proposed", confidence, 0)
            for name_index, (form, confidence) in zip(missing_indices, proposals, strict=True)
            if form
        ]
        table = pa.concat_tables(
            [induction.rows, self._build_table(edition, proposed_rows, len(induction.rows))]
        )
        attributes = {
            _INDUCED_COUNT_ATTRIBUTE: sum(map(bool, citation_forms)),
            _PROPOSED_COUNT_ATTRIBUTE: len(proposed_rows),
            _METHOD_ATTRIBUTE: _METHOD_VERSION,
        }
        return change.prepare_entry(
            Kind.FORMS, edition, table, attributes, self._get_inputs(edition)
        )

    def _build_table(
        self, edition: str, rows: Sequence[tuple[str, str, str, float, int]], first_preference: int
    ) -> pa.Table:
        columns: dict[str, object] = {
            column: [row[column_index] for row in rows]
            for column_index, column in enumerate(_FORM_COLUMNS)
        }
        columns |= {
            "edition": edition,
            "language": self.snapshot.get_edition(edition).language,
            "preference": first_preference + np.arange(len(rows)),
        }
        return build_arrow_table(Kind.FORMS, len(rows), columns)
