"""An edition's approved key terms, each with its verses and its rendering patterns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from verseweave.catalog.decisions import (
    APPROVED,
    REJECTED,
    list_approved_forms,
    read_decisions,
    read_form_decisions,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.term_verses import read_term_verses
from verseweave.names.reference_editions import ENGLISH
from verseweave.names.term_lists import (
    MAJOR_LIST,
    find_standard_term,
    find_terms_by_gloss,
    load_standard_terms,
    split_term_key,
)
from verseweave.names.wildcards import compile_renderings, strip_wildcards
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Keys
from verseweave.text.tokenise import fold_case

_MAX_ENGLISH_EDITIONS = 3
"""The number of English editions, other than sources, that are searched for a user-defined term."""
_SENTENCE_START = regex.compile(r"(?:^|[.!?:“‘\"«])\W*$")


@dataclass(frozen=True)
class KeyTerm:
    name: str
    """The lexicon key: `church [ἐκκλησία]`, or the spelling of a user-defined term."""
    verse_keys: Keys
    """The sorted keys of the verses that have the term."""
    renderings: tuple[str, ...]
    """The approved renderings, best first, with their wildcards."""
    rejected_forms: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return split_term_key(self.name)[0]

    @property
    def has_id(self) -> bool:
        """Whether the term is from a Paratext list, so that its label is an English gloss."""
        return split_term_key(self.name)[1] is not None

    @property
    def pattern(self) -> regex.Pattern:
        """Finds any of `renderings` in a verse."""
        return compile_renderings(self.renderings)

    def list_glosses(self) -> list[str]:
        """Return all the English glosses of a major term, or the label of any other term."""
        term_id = split_term_key(self.name)[1]
        term = load_standard_terms(MAJOR_LIST).get(term_id) if term_id else None
        return term.glosses if term else [self.label]


def list_approved_terms(
    snapshot: Snapshot,
    edition: str,
    sources: Sequence[str] = (),
    term_keys: Collection[str] | None = None,
) -> list[KeyTerm]:
    """Return the terms that have an approved rendering in `edition`, and at least one verse.

    A user-defined term is searched for in `sources` and in English editions. `term_keys` selects
    lexicon keys, and defaults to all but those of the detected names.
    """
    decisions_by_key = read_form_decisions(snapshot, edition)
    if term_keys is None:
        term_keys = decisions_by_key.keys() - _read_name_keys(snapshot, edition)
    finder, terms = TermVerseFinder(snapshot, edition, sources), []
    for key in sorted(term_keys):
        decisions = decisions_by_key[key]
        renderings = tuple(filter(strip_wildcards, list_approved_forms(decisions)))
        if renderings and len(verse_keys := finder.find_verses(key)):
            rejected_forms = (form for form in decisions if decisions[form].status == REJECTED)
            terms.append(KeyTerm(key, verse_keys, renderings, tuple(rejected_forms)))
    return terms


def _read_name_keys(snapshot: Snapshot, edition: str) -> set[str]:
    entry = snapshot.entries[Kind.NAMES].get(snapshot.get_edition(edition).collection)
    rows = snapshot.read_table(entry, ["name", "is_term"]).to_pylist() if entry else []
    return {row["name"] for row in rows if not row["is_term"]}


class TermVerseFinder:
    """Finds the verses of an edition's imported, standard and user-defined terms."""

    def __init__(self, snapshot: Snapshot, edition: str, sources: Sequence[str]) -> None:
        self._snapshot, self._edition, self._sources = snapshot, edition, sources
        self._imported_verses = read_term_verses(snapshot, edition)
        self._load_texts = cache(self._read_texts)

    def find_verses(self, key: str) -> Keys:
        if key in self._imported_verses:
            return np.array(self._imported_verses[key], np.int64)
        label, term_id = split_term_key(key)
        if term_id and (term := find_standard_term(term_id)):
            return term.compute_verse_keys()
        key_arrays = [term.compute_verse_keys() for term in find_terms_by_gloss(label)]
        # An English gloss can be an unrelated word of another language, as `sin` is in Spanish.
        editions = [*self._english_editions, *(() if key_arrays else self._sources)]
        searches = [*self._source_forms.get(key, ()), *((name, label) for name in editions)]
        matches = (self._search_edition(edition, form) for edition, form in searches)
        key_arrays.append(next(filter(len, matches), np.empty(0, np.int64)))
        return np.unique(np.concatenate(key_arrays))

    @cached_property
    def _english_editions(self) -> list[str]:
        def is_english(name: str) -> bool:
            return name != self._edition and self._snapshot.get_edition(name).language == ENGLISH

        other_editions = [
            name
            for name in self._snapshot.list_parallel_editions(self._edition)
            if is_english(name) and name not in self._sources
        ]
        return [*filter(is_english, self._sources), *other_editions[:_MAX_ENGLISH_EDITIONS]]

    @cached_property
    def _source_forms(self) -> dict[str, list[tuple[str, str]]]:
        forms_by_key: dict[str, list[tuple[str, str]]] = {}
        for name, edition, form, status in read_decisions(self._snapshot, self._sources):
            if status == APPROVED:
                forms_by_key.setdefault(name, []).append((edition, form))
        return forms_by_key

    def _read_texts(self, edition: str) -> tuple[Keys, pa.Array]:
        verses = self._snapshot.read_verses(edition)
        return verses.keys, pa.array(verses.texts, pa.string())

    def _search_edition(self, edition: str, form: str) -> Keys:
        """Return the verses with `form` or, in English, its plural.

        If a lower-case `form` occurs as such, its capitalised matches inside a sentence are names.
        """
        verse_keys, texts = self._load_texts(edition)
        is_english = self._snapshot.get_edition(edition).language == ENGLISH
        pattern = compile_renderings((form, f"{form}s", f"{form}es") if is_english else (form,))
        substring = max(regex.split(r"[*\s]", form), key=len)
        rows = pc.indices_nonzero(pc.match_substring(texts, substring, ignore_case=True))
        matches = [
            (row, match)
            for row, text in zip(rows.to_pylist(), texts.take(rows).to_pylist(), strict=True)
            for match in pattern.finditer(text)
        ]
        common_word_rows = [
            row
            for row, match in matches
            if form != fold_case(form)
            or match[0] == fold_case(match[0])
            or _SENTENCE_START.search(match.string[: match.start()])
        ]
        return verse_keys[np.array(common_word_rows or [row for row, _ in matches], np.int64)]
