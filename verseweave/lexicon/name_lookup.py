"""Resolution of a name, as a user typed it, to its key in the lexicon."""

import difflib
from collections.abc import Iterable
from functools import cached_property

from verseweave.catalog.decisions import read_decisions
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.names.term_lists import find_standard_term, split_term_key
from verseweave.schemas.refs import CHAPTER
from verseweave.schemas.relations import Kind
from verseweave.text.normalise import normalise_text
from verseweave.text.tokenise import fold_case

_LOOKUP_TRANSLATION = str.maketrans("’", "'", " -")


def _normalise_for_lookup(name: str) -> str:
    """Remove case, spaces and hyphens, so that `Beth-El`, `beth el` and `Bethel` are equal."""
    return fold_case(name).translate(_LOOKUP_TRANSLATION)


def _build_index(spellings: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    index: dict[str, set[str]] = {}
    for spelling, key in spellings:
        index.setdefault(_normalise_for_lookup(spelling), set()).add(key)
    return index


class NameLookup:
    """The name keys of one collection: detected names, key terms and user-defined terms."""

    def __init__(self, snapshot: Snapshot, collection: str) -> None:
        self._snapshot, self._collection = snapshot, collection
        self._entry = entry = snapshot.entries[Kind.NAMES].get(collection)
        editions = [
            record.edition
            for record in snapshot.editions.values()
            if record.collection == collection
        ]
        self._keys = set(snapshot.read_table(entry, ["name"])["name"].to_pylist() if entry else [])
        self._keys |= {decision.name for decision in read_decisions(snapshot, editions)}
        self._key_index: dict[str, set[str]] = {}
        self._term_index: dict[str, set[str]] = {}
        self.key_by_term_id: dict[str, str] = {}
        for key in sorted(self._keys):
            self.add_key(key)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def add_key(self, key: str) -> None:
        self._keys.add(key)
        self._key_index.setdefault(_normalise_for_lookup(key), set()).add(key)
        label, term_id = split_term_key(key)
        if term_id:
            self.key_by_term_id[term_id] = key
            for alias in (label, term_id):
                self._term_index.setdefault(_normalise_for_lookup(alias), set()).add(key)

    def find_keys_by_gloss(self, gloss: str) -> list[str]:
        """Return the keys of the standard terms that have `gloss` among their English glosses."""
        return [
            key
            for term_id, key in self.key_by_term_id.items()
            if (term := find_standard_term(term_id))
            and fold_case(gloss) in map(fold_case, term.glosses)
        ]

    def find_matching_keys(self, name: str) -> list[str]:
        """Return the keys that match `name`. Aliases are searched only if no key matches.

        The label of a key term, in its own letter case, takes precedence over a name in another.
        """
        if name in self._keys or (name := normalise_text(name)) in self._keys:
            return [name]
        term_keys = sorted(self._term_index.get(_normalise_for_lookup(name), ()))
        if name.islower() and (keys := [key for key in term_keys if name in split_term_key(key)]):
            return keys
        keys = sorted(
            self._key_index.get(_normalise_for_lookup(name))
            or self._alias_index.get(_normalise_for_lookup(name))
            or term_keys
        )
        return [key for key in keys if fold_case(key) == fold_case(name)] or keys

    def resolve_key(self, name: str, remedy: str = "") -> str:
        """Return the only key that matches `name`, or raise `InputError` listing similar keys."""
        keys = self.find_matching_keys(name)
        if len(keys) == 1:
            return keys[0]
        if keys:
            raise InputError(f"{name!r} may mean {' or '.join(keys)}. Give one of those.")
        if similar_keys := self.find_similar_keys(name, 0.5):
            hint = f" The nearest are: {', '.join(similar_keys)}."
        else:
            hint = "" if self._entry else " `corpus lexicon build` finds the text's names."
        raise InputError(f"Unknown name {name[:200]!r}.{hint} {remedy}".strip())

    def find_similar_keys(self, name: str, min_similarity: float) -> list[str]:
        index = self._alias_index | self._key_index
        close_spellings = difflib.get_close_matches(
            _normalise_for_lookup(name[:200]), index, 5, min_similarity
        )
        return list(
            dict.fromkeys(key for spelling in close_spellings for key in sorted(index[spelling]))
        )

    @cached_property
    def keys_by_chapter(self) -> dict[int, set[str]]:
        """The keys of the names in each chapter, indexed by `verse_key // CHAPTER`."""
        keys_by_chapter: dict[int, set[str]] = {}
        if self._entry:
            columns = self._snapshot.read_table(self._entry, ["name", "keys"]).to_pydict()
            for name, verse_keys in zip(*columns.values(), strict=True):
                for verse_key in verse_keys:
                    keys_by_chapter.setdefault(verse_key // CHAPTER, set()).add(name)
        return keys_by_chapter

    @cached_property
    def _alias_index(self) -> dict[str, set[str]]:
        if not self._entry:
            return {}
        from verseweave.catalog.query import open_query

        query = "select unnest(aliases), name from names where collection = ?"
        with open_query(self._snapshot, query, [self._collection]) as result:
            return _build_index(result.fetchall())
