"""Lexicon building: detect a collection's names once, and then induce each edition's forms."""

from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from verseweave.catalog.change import Change
from verseweave.catalog.decisions import read_decisions
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.lexicon.forms import get_induced_count, get_proposed_count, induce_editions
from verseweave.names.detection import detect_names
from verseweave.names.matching import match_names
from verseweave.names.records import NameTable, create_empty_name_table
from verseweave.names.reference_editions import EditionCache
from verseweave.names.storage import load_names, serialise_name_attributes, serialise_names
from verseweave.names.term_lists import split_term_key
from verseweave.names.terms import append_terms
from verseweave.progress import Progress
from verseweave.schemas.records import BuiltLexicon
from verseweave.schemas.relations import Kind
from verseweave.workers import Workers

REFERENCE_EDITION_COUNT = 12


@dataclass(frozen=True)
class LexiconBuilder:
    """Builds the lexicon of the collection that `editions` belong to."""

    snapshot: Snapshot
    editions: list[str]
    pivot: str | None
    workers: Workers
    progress: Progress

    def build_lexicon(self) -> BuiltLexicon:
        """Store the entries that are missing or stale. Users' decisions are not modified."""
        with self.progress.working("Finding names"):
            names = self._append_user_terms(self._load_or_detect_names())
        if not names:
            raise InputError(
                f"Found no names in {self._collection!r}. Name detection needs an edition with "
                "capital letters. Add your own terms with `corpus lexicon import`."
            )
        with Change(self.snapshot) as change:
            names_entry = self._prepare_names_entry(change, names)
            change.put_entry(names_entry)
            forms_entries = induce_editions(
                snapshot=self.snapshot,
                change=change,
                names=names,
                names_entry=names_entry,
                editions=self.editions,
                workers=self.workers,
                progress=self.progress,
            )
            for entry in forms_entries:
                change.put_entry(entry)
            change.commit(f"Build the lexicon of {self._collection}")
        induced_counts = {entry.name: get_induced_count(entry) for entry in forms_entries}
        return BuiltLexicon(
            collection=self._collection,
            pivot=names.pivot,
            names=len(names),
            editions=sum(map(bool, induced_counts.values())),
            languages=len(
                {
                    self.snapshot.get_edition(edition).language
                    for edition, induced_count in induced_counts.items()
                    if induced_count
                }
            ),
            induced=sum(induced_counts.values()),
            proposed=sum(map(get_proposed_count, forms_entries)),
            rebuilt=sum(
                self.snapshot.entries_by_id.get(entry.id) != entry for entry in forms_entries
            ),
        )

    @property
    def _collection(self) -> str:
        return self.snapshot.get_edition(self.editions[0]).collection

    @cached_property
    def _edition_cache(self) -> EditionCache:
        return EditionCache(self.snapshot)

    @cached_property
    def _previous_names(self) -> NameTable | None:
        previous_names = load_names(self.snapshot, self._collection)
        return previous_names and previous_names.filter_rows(
            ~previous_names.is_term[previous_names.name_indices]
        )

    def _load_or_detect_names(self) -> NameTable:
        previous_names, edition_cache = self._previous_names, self._edition_cache
        candidates = edition_cache.sort_by_size(self.editions)
        previous_editions = (
            [edition for edition in previous_names.spellings if edition in self.editions]
            if previous_names
            else []
        )
        pivot = self.pivot or (
            previous_names.pivot
            if previous_names and previous_names.pivot in previous_editions
            else None
        )
        if self.pivot and not edition_cache.capitalises_names(self.pivot):
            raise InputError(f"{pivot} does not mark names by capitals. Choose another --pivot.")
        pivot = pivot or edition_cache.select_pivot(candidates, self.workers)
        if pivot is None:
            return create_empty_name_table(candidates[0])
        # The previous reference editions come first, so that a new edition does not invalidate the
        # other editions' forms.
        reference_editions = edition_cache.select_reference_editions(
            pivot, list(dict.fromkeys([*previous_editions, *candidates])), REFERENCE_EDITION_COUNT
        )
        entry = self.snapshot.entries[Kind.NAMES].get(self._collection)
        is_up_to_date = entry and entry.inputs == self.snapshot.get_input_files(
            [pivot, *reference_editions]
        )
        if previous_names and is_up_to_date and previous_names.pivot == pivot:
            return previous_names
        return self._detect_names(pivot, reference_editions)

    def _detect_names(self, pivot: str, reference_editions: list[str]) -> NameTable:
        previous_names, edition_cache = self._previous_names, self._edition_cache
        tokenised_editions = edition_cache.load_editions([pivot, *reference_editions], self.workers)
        names = detect_names(
            pivot, tokenised_editions.pop(pivot), tokenised_editions, self.workers
        ).names
        return self._restore_previous_keys(names, previous_names) if previous_names else names

    def _restore_previous_keys(self, names: NameTable, previous_names: NameTable) -> NameTable:
        """Give each respelled name its previous key.

        After a change of pivot, only the names that have a decision keep their keys.
        """
        missing_keys = set(previous_names.names) - set(names.names)
        if previous_names.pivot != names.pivot:
            missing_keys &= {
                decision.name for decision in read_decisions(self.snapshot, self.editions)
            }
        missing_indices = [
            index for index, name in enumerate(previous_names.names) if name in missing_keys
        ]
        keys, previous_keys = list(names.names), set(previous_names.names)
        for previous_index, new_index in match_names(
            previous_names, missing_indices, names
        ).items():
            keys[new_index] = (
                keys[new_index]
                if keys[new_index] in previous_keys
                else previous_names.names[previous_index]
            )
        return replace(names, names=keys)

    def _append_user_terms(self, names: NameTable) -> NameTable:
        detected_keys = set(names.names)
        terms: dict[str, list[tuple[str, str]]] = {}
        for name, edition, form, status in read_decisions(self.snapshot, self.editions):
            if status == "approved" and name not in detected_keys and not split_term_key(name)[1]:
                terms.setdefault(name, [(names.pivot, name)]).append((edition, form))
        return append_terms(names, terms, self._edition_cache.load_verses)

    def _prepare_names_entry(self, change: Change, names: NameTable) -> Entry:
        table: pa.Table = serialise_names(self._collection, names)
        return change.prepare_entry(
            Kind.NAMES,
            self._collection,
            table,
            serialise_name_attributes(names),
            self.snapshot.get_input_files(list(names.spellings)),
        )
