"""Filtered queries of the lexicon, with example verses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import numpy as np
import pyarrow as pa

from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.query import open_query
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, get_choice
from verseweave.lexicon.name_lookup import NameLookup
from verseweave.names.key_terms import list_approved_terms
from verseweave.names.terms import find_rows_with_form
from verseweave.names.wildcards import compile_renderings
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans

STATUSES = {status: status for status in ("induced", "proposed", "approved", "rejected")}
_ORDER_BY_SORT_KEY = {"name": "", "confidence": "confidence,", "frequency": "frequency desc,"}
_QUERY = """
select name, edition, lexicon.language, form, rank, status,
    round(confidence::double, 3) as confidence, lexicon.occurrences,
    coalesce(found_names.occurrences, 0) as frequency, author
from (from lexicon where {named}) as lexicon
join editions using (edition) left join found_names using (collection, name)
where {conditions} order by {order} name, edition, rank, form limit ?
"""


@dataclass(frozen=True)
class LexiconFilter:
    """The filters of `Corpus.list_lexicon`. An empty or None field does not filter.

    The field names from `min_confidence` on are that method's public keyword parameters.
    """

    names: Sequence[str] = ()
    editions: Sequence[str] = ()
    statuses: Sequence[str] = ()
    min_confidence: float | None = None
    max_confidence: float | None = None
    min_frequency: int | None = None
    max_frequency: int | None = None
    passages: str | None = None
    best: bool = False
    sort: str = "name"
    limit: int | None = None
    examples: int = 0

    @property
    def has_row_filter(self) -> bool:
        """Whether any field other than `editions` can exclude a row."""
        bounds = self.min_confidence, self.max_confidence, self.min_frequency, self.max_frequency
        return bool(self.names or self.statuses or self.best) or any(
            value is not None for value in (*bounds, self.passages, self.limit)
        )


class LexiconQuery:
    """The lexicon's rows that match a `LexiconFilter`."""

    def __init__(self, snapshot: Snapshot, lexicon_filter: LexiconFilter) -> None:
        if min(lexicon_filter.limit or 0, lexicon_filter.examples) < 0:
            raise InputError("The limit and the number of examples cannot be negative.")
        for bound in (lexicon_filter.min_confidence, lexicon_filter.max_confidence):
            if bound is not None and not 0 <= bound <= 1:
                raise InputError(f"A confidence must be between 0 and 1; got {bound}.")
        self._snapshot, self._filter = snapshot, lexicon_filter
        lexicon_editions = {*snapshot.entries[Kind.FORMS], *snapshot.entries[Kind.DECISIONS]}
        self.editions = [*lexicon_filter.editions] or sorted(
            lexicon_editions & snapshot.editions.keys()
        )
        if not self.editions:
            raise InputError("There is no lexicon yet. Make one with `corpus lexicon build`.")
        self._edition_by_collection = {
            snapshot.get_edition(edition).collection: edition for edition in self.editions
        }
        self._get_mentions, self._load_verses = (
            cache(self._read_mentions),
            cache(snapshot.read_verses),
        )
        self._get_numbering = cache(partial(EditionNumbering, snapshot))

    def fetch_table(self) -> pa.Table:
        """Return the matching rows, with the columns of `NameForm` except `examples`."""
        lexicon_filter = self._filter
        statuses = [
            get_choice("status", status.lower(), STATUSES) for status in lexicon_filter.statuses
        ]
        conditions = {
            "name in (select unnest(?::text[]))": self._list_names_in_passages(),
            "list_contains(?, status)": statuses or None,
            "round(confidence::double, 3) >= ?": lexicon_filter.min_confidence,
            "round(confidence::double, 3) <= ?": lexicon_filter.max_confidence,
            "frequency >= ?": lexicon_filter.min_frequency,
            "frequency <= ?": lexicon_filter.max_frequency,
            "rank = ?": 1 if lexicon_filter.best else None,
        }
        active_conditions = {
            condition: value for condition, value in conditions.items() if value is not None
        }
        name_keys = self._resolve_name_keys()
        query = _QUERY.format(
            # One placeholder per name lets DuckDB apply this filter before it ranks the forms.
            named=f"name in ({', '.join('?' * len(name_keys))})" if name_keys else "true",
            conditions=" and ".join(active_conditions) or "true",
            order=get_choice("order", lexicon_filter.sort, _ORDER_BY_SORT_KEY),
        )
        parameters = [*name_keys, *active_conditions.values(), lexicon_filter.limit]
        with open_query(
            self._snapshot.filter_editions(set(self.editions)), query, parameters
        ) as result:
            return result.to_arrow_table()

    def _resolve_name_keys(self) -> list[str]:
        if not self._filter.names:
            return []
        name_lookups = [
            NameLookup(self._snapshot, collection) for collection in self._edition_by_collection
        ]
        return [
            key
            for name in self._filter.names
            for key in [
                key for name_lookup in name_lookups for key in name_lookup.find_matching_keys(name)
            ]
            or [key for name_lookup in name_lookups for key in name_lookup.find_keys_by_gloss(name)]
            or [name_lookups[0].resolve_key(name)]
        ]

    def _list_names_in_passages(self) -> list[str] | None:
        if self._filter.passages is None:
            return None
        return [
            name
            for collection in self._edition_by_collection
            for name in self._get_mentions(collection)[1]
        ]

    def _read_mentions(self, collection: str) -> tuple[str, dict[str, np.ndarray]]:
        """Return the pivot, and the keys of each name's or term's verses within the passages."""
        snapshot, passages = self._snapshot, self._filter.passages
        pivot, keys_by_name = "", {}
        if entry := snapshot.entries[Kind.NAMES].get(collection):
            for row in snapshot.read_table(entry, ["name", "pivot", "keys"]).to_pylist():
                pivot, keys_by_name[row["name"]] = row["pivot"], np.array(row["keys"], np.int64)
        for edition in snapshot.entries[Kind.DECISIONS].keys() & self.editions:
            if snapshot.get_edition(edition).collection == collection:
                for term in list_approved_terms(snapshot, edition):
                    keys_by_name[term.name] = np.union1d(
                        term.verse_keys, keys_by_name.get(term.name, term.verse_keys)
                    )
        if passages is not None and keys_by_name:
            edition = self._edition_by_collection[collection]
            distinct_keys = np.unique(np.concatenate(list(keys_by_name.values())))
            passage_selection = snapshot.parse_passages(
                edition, passages, native_files=len(self.editions) == 1
            )
            if passage_selection.includes_rest and len(self.editions) > 1:
                raise InputError(
                    "`rest` means the verses that one edition lacks. Give one --edition."
                )
            is_selected = Spans(distinct_keys, distinct_keys).mask_passages(
                passage_selection, seed=snapshot.read_spans(edition)
            )
            keys_by_name = {
                name: keys[is_selected[np.searchsorted(distinct_keys, keys)]]
                for name, keys in keys_by_name.items()
            }
        return pivot, {name: keys for name, keys in keys_by_name.items() if len(keys)}

    def find_examples(self, table: pa.Table) -> list[list[str]]:
        """Return each row's example verses: the edition's with the form, or else the pivot's."""
        example_count = self._filter.examples
        examples_by_row: list[list[str]] = [[] for _ in range(len(table))]
        if not example_count:
            return examples_by_row
        columns = table.select(["edition", "name", "form"]).to_pydict().values()
        previous_edition = None
        for edition, name, form, row_index in sorted(zip(*columns, range(len(table)), strict=True)):
            # Keep only one edition and the pivot in memory.
            if edition != previous_edition:
                self._load_verses.cache_clear()
                self._get_numbering.cache_clear()
                previous_edition, texts = (
                    edition,
                    pa.array(self._load_verses(edition).texts, pa.string()),
                )
            pivot, verse_keys_by_name = self._get_mentions(
                self._snapshot.get_edition(edition).collection
            )
            verse_keys = verse_keys_by_name.get(name)
            if verse_keys is None:
                verse_keys = self._load_verses(edition).keys[find_rows_with_form(texts, form)]
            examples_by_row[row_index] = list(
                islice(self._iterate_example_verses(edition, verse_keys, form), example_count)
            )
            if not examples_by_row[row_index] and pivot in self._snapshot.editions:
                pivot_examples = islice(
                    self._iterate_example_verses(pivot, verse_keys, ""), example_count
                )
                examples_by_row[row_index] = [f"{pivot} {verse}" for verse in pivot_examples]
        return examples_by_row

    def _iterate_example_verses(
        self, edition: str, verse_keys: np.ndarray, form: str
    ) -> Iterator[str]:
        verses = self._load_verses(edition)
        start_indices, end_indices = verses.find_overlap_bounds(Spans(verse_keys, verse_keys))
        pattern = compile_renderings((form,))
        for verse_index in np.unique(start_indices[end_indices > start_indices]).tolist():
            if not form or pattern.search(verses.texts[verse_index]):
                ref = self._get_numbering(edition).format_native_ref(verses.refs[verse_index])
                yield f"{ref} {verses.texts[verse_index]}"
