"""Finds the names and key terms of a run's verses, and how the draft spells each of them.

A run induces its forms from its seed, so they may differ from those of the catalog's lexicon.
"""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from verseweave.catalog.decisions import read_generated_forms
from verseweave.catalog.files import extract_verses
from verseweave.catalog.runs import get_combined_entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.names.induction import induce_forms
from verseweave.names.key_terms import TermVerseFinder
from verseweave.names.records import create_empty_name_table
from verseweave.names.storage import load_names
from verseweave.names.term_lists import MAJOR_LIST, load_standard_terms, split_term_key
from verseweave.names.term_words import MIN_RELIABLE_PRECISION, WordIndex
from verseweave.names.wildcards import compile_renderings
from verseweave.names.words import WordSequence
from verseweave.schemas.refs import BOOK
from verseweave.schemas.verses import Keys, Spans, Verses
from verseweave.text.romanise import romanise
from verseweave.text.scripts import is_unspaced
from verseweave.text.tokenise import fold_case

_MIN_SIMILARITY = 0.6
"""The least difflib ratio between a carried word and a spelling of the name, both romanised."""
_MIN_TERM_COVERAGE = 0.5
"""The least fraction of a term's drafted verses that must have the words found for it."""


class Mention(NamedTuple):
    """One name or term in one drafted verse."""

    verse_index: int
    """The index in `DraftSpellings.drafts`."""
    spelling: str
    """As written in the draft, or "" if no word of the verse was matched."""


class DraftSpellings:
    """The mentions in the drafts of `run`. They do not depend on the decisions in `snapshot`."""

    def __init__(self, snapshot: Snapshot, run: str) -> None:
        self._snapshot, run_attributes = snapshot, snapshot.get_run_attributes(run)
        self.target = run_attributes.target
        self.sources = [name for name in run_attributes.sources if name in snapshot.editions]
        table = snapshot.read_table(get_combined_entry(snapshot, run))
        self.drafts, self._carried_words = extract_verses(table), table["carried"].to_pylist()
        collection = snapshot.get_edition(self.target).collection
        self._names = load_names(snapshot, collection) or create_empty_name_table(self.target)
        self._name_indices = {
            key: index
            for index, key in enumerate(
                self._names.names[: len(self._names) - self._names.term_count]
            )
        }
        self.pivot = self._names.pivot
        self._term_finder = TermVerseFinder(snapshot, self.target, self.sources)
        self._read_forms = cache(partial(read_generated_forms, snapshot))
        self._get_links = cache(self._link_verses)
        self.find_mentions = cache(self._find_mentions)

    def is_name(self, key: str) -> bool:
        """Return whether `key` is a detected name, as opposed to a term."""
        return key in self._name_indices

    @property
    def lexicon_keys(self) -> list[str]:
        """The keys of the catalog's lexicon, whether or not the drafts have them."""
        return self._names.names

    @cached_property
    def major_term_keys(self) -> list[str]:
        """The keys of the major Biblical terms, except names, that the drafted verses have."""
        if not self._snapshot.get_edition(self.target).versification:
            return []
        books = set((self.drafts.keys // BOOK).tolist())
        return [
            term.key
            for term in load_standard_terms(MAJOR_LIST).values()
            if not term.is_name
            and any(reference // BOOK in books for reference in term.references)
            and (self._find_verse_indices(term.compute_verse_keys()) >= 0).any()
        ]

    def get_lexicon_forms(self, key: str) -> dict[str, str]:
        """Map the target's forms of `key` to `induced` or `proposed`, best first."""
        return self._read_forms(self.target).get(key, {})

    def list_source_spellings(self, key: str) -> list[str]:
        """List the spellings of `key` in the pivot, its reference editions and the sources."""
        spellings = [split_term_key(key)[0]]
        if self.is_name(key):
            spellings += [
                forms[self._name_indices[key]] for forms in self._names.spellings.values()
            ]
        for source in self.sources:
            forms = self._read_forms(source).get(key, {})
            spellings += [form for form, status in forms.items() if status == "induced"]
        return list(dict.fromkeys(filter(None, spellings)))

    def is_attested(self, key: str, spelling: str) -> bool:
        """Return whether the target's checked verses have `spelling` for the name `key`."""
        return any(
            fold_case(form) == fold_case(spelling) for form in self._attested_forms.get(key, ())
        )

    def _find_mentions(self, key: str, decided_forms: tuple[str, ...]) -> list[Mention]:
        """List the mentions of `key`. Any of `decided_forms` in a draft is a match."""
        mentions = []
        for verse_index, linked_forms in self._get_links(key).items():
            text = self.drafts.texts[verse_index]
            # An approved phrase has priority over a link to one of its words.
            matches = (
                compile_renderings(forms).search(text)
                for forms in (decided_forms, linked_forms, tuple(self.get_lexicon_forms(key)))
                if forms
            )
            match = next(filter(None, matches), None)
            spelling = match[0] if match else self._match_carried_word(key, verse_index)
            mentions.append(Mention(verse_index, spelling))
        return mentions

    def _link_verses(self, key: str) -> dict[int, tuple[str, ...]]:
        """Map the index of each draft that has `key` to the forms that are linked to it there."""
        return self._link_name(key) if self.is_name(key) else self._link_term(key)

    def _link_name(self, key: str) -> dict[int, tuple[str, ...]]:
        name_index, names = self._name_indices[key], self._names
        start, stop = names.name_indices.searchsorted([name_index, name_index + 1])
        verse_indices = self._find_verse_indices(names.verse_keys[start:stop]).tolist()
        links = zip(verse_indices, self._linked_forms[start:stop], strict=True)
        forms_by_verse = {verse_index: form for verse_index, form in links if verse_index >= 0}
        # A name that the target paraphrases may be linked to a similar one, as Jews is to Jesus.
        valid_forms = {
            form
            for form, count in Counter(filter(None, forms_by_verse.values())).items()
            if 2 * count >= len(forms_by_verse)
            or self.is_attested(key, form)
            or not any(form in forms for forms in self._attested_forms.values())
        }
        return {
            verse_index: (form,) if form in valid_forms else ()
            for verse_index, form in forms_by_verse.items()
        }

    def _link_term(self, key: str) -> dict[int, tuple[str, ...]]:
        verse_keys = self._term_finder.find_verses(key)
        verse_indices = sorted(set(self._find_verse_indices(verse_keys).tolist()) - {-1})
        texts, label = [self.drafts.texts[index] for index in verse_indices], split_term_key(key)[0]
        for index in self._word_indices if texts else ():
            rows = index.find_rows(verse_keys)
            words = tuple(index.find_term_words(rows, label, min_precision=MIN_RELIABLE_PRECISION))
            match_count = sum(bool(compile_renderings(words).search(text)) for text in texts)
            if match_count >= _MIN_TERM_COVERAGE * len(texts):
                return dict.fromkeys(verse_indices, words)
        return dict.fromkeys(verse_indices, ())

    def _find_verse_indices(self, verse_keys: Keys) -> np.ndarray:
        """Return the index of the draft that covers each of `verse_keys`, or -1."""
        starts, stops = self.drafts.find_overlap_bounds(Spans(verse_keys, verse_keys))
        return np.where(stops > starts, starts, -1)

    def _match_carried_word(self, key: str, verse_index: int) -> str:
        """Return the verse's guessed or copied word that is most like a source's spelling."""
        if not (self.is_name(key) and self._carried_words[verse_index]):
            return ""
        similarity, word = max(
            (SequenceMatcher(None, romanise(word), romanise(spelling)).ratio(), word)
            for word in self._carried_words[verse_index]
            for spelling in (*self.list_source_spellings(key), *self.get_lexicon_forms(key))
        )
        return word if similarity >= _MIN_SIMILARITY else ""

    @cached_property
    def _merged_verses(self) -> Verses:
        """The drafts, and the target's checked verses outside them."""
        verses = self._snapshot.read_verses(self.target)
        return _merge_verses(
            [self.drafts, verses.filter_rows(~verses.mask_overlapping(self.drafts))]
        )

    @cached_property
    def _word_indices(self) -> list[WordIndex]:
        """The texts in which to find a term's words: the checked verses, then with the drafts."""
        verses = self._merged_verses
        # In a script without spaces, the tokens are syllables, which are not renderings.
        if is_unspaced(verses.texts):
            return []
        checked_verses = verses.filter_rows(~verses.mask_overlapping(self.drafts))
        return [WordIndex(part) for part in (checked_verses, verses) if len(part)]

    @cached_property
    def _linked_forms(self) -> list[str]:
        """For each mention in the `NameTable`, its form in `_merged_verses`, or ""."""
        verses = self._merged_verses
        induction = induce_forms(
            self._names, verses, WordSequence.from_texts(verses.texts), self.target
        )
        forms = [*(form.form for form in induction.forms), ""]
        return [forms[index] for index in induction.form_indices.tolist()]

    @cached_property
    def _attested_forms(self) -> dict[str, set[str]]:
        forms_by_key = {
            key: {form for form, status in forms.items() if status == "induced"}
            for key, forms in self._read_forms(self.target).items()
        }
        # The lexicon may be older than some of the checked verses.
        for index in np.flatnonzero(self._find_verse_indices(self._names.verse_keys) < 0).tolist():
            if form := self._linked_forms[index]:
                key = self._names.names[self._names.name_indices[index]]
                forms_by_key.setdefault(key, set()).add(form)
        return forms_by_key


def _merge_verses(parts: Sequence[Verses]) -> Verses:
    """Return the disjoint `parts` as one sequence, in key order."""
    keys = np.concatenate([part.keys for part in parts])
    refs = [ref for part in parts for ref in part.refs]
    texts = [text for part in parts for text in part.texts]
    order = keys.argsort()
    return Verses(
        keys[order],
        np.concatenate([part.last_keys for part in parts])[order],
        [refs[index] for index in order],
        [texts[index] for index in order],
    )
