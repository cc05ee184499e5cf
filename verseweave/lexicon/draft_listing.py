"""The names and key terms of one run with their decisions, in order of urgency."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex

from verseweave.catalog.decisions import (
    APPROVED,
    REJECTED,
    DecidedForms,
    DecisionChange,
    FormDecisions,
    read_decision_history,
    read_form_decisions,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.term_verses import read_term_verses
from verseweave.errors import InputError
from verseweave.lexicon.draft_spellings import DraftSpellings, Mention
from verseweave.names.term_lists import find_standard_term, split_term_key
from verseweave.names.wildcards import compile_renderings
from verseweave.text.romanise import romanise
from verseweave.text.tokenise import fold_case

UNDECIDED = "undecided"

# Accents, vowel points, punctuation, spaces, and the modifier letters that resemble apostrophes.
_IGNORED_CHARACTERS = regex.compile(r"[^\p{L}\p{N}\p{Mc}]|[ʼʻʹˈꞌ]")


@dataclass
class DraftName:
    """One name or key term, in one run."""

    key: str
    spellings: DraftSpellings
    decisions: FormDecisions
    history: list[DecisionChange]
    """Newest first."""

    @cached_property
    def forms(self) -> DecidedForms:
        return DecidedForms.from_decisions(self.decisions)

    @property
    def is_term(self) -> bool:
        return not self.spellings.is_name(self.key)

    @property
    def status(self) -> str:
        """`approved` if any form is, else `rejected` if any form is, else `undecided`."""
        return APPROVED if self.forms.approved else REJECTED if self.forms.rejected else UNDECIDED

    @cached_property
    def mentions(self) -> list[Mention]:
        # The draft may have used a decision that has been withdrawn since.
        past_forms = (form for change in self.history for form in change.previous_forms.approved)
        return self.spellings.find_mentions(self.key, tuple(sorted({*self.decisions, *past_forms})))

    @cached_property
    def spelling_counts(self) -> dict[str, int]:
        """The number of drafted verses with each spelling, commonest first.

        Spellings that differ only in case are counted under the commonest of them.
        """
        spellings = Counter(mention.spelling for mention in self.mentions if mention.spelling)
        # A term's capital is usually that of a sentence.
        candidates = sorted(
            spellings, key=lambda form: (self.is_term and not form.islower(), -spellings[form])
        )
        cased_spellings = {fold_case(form): form for form in reversed(candidates)}
        counts = Counter(cased_spellings[fold_case(form)] for form in spellings.elements())
        return dict(counts.most_common())

    def is_guess(self, spelling: str) -> bool:
        """Return whether the draft's `spelling` of this name is in no checked verse."""
        return not self.is_term and not self.spellings.is_attested(self.key, spelling)

    @property
    def outdated_count(self) -> int:
        """The number of drafted verses whose spelling the decisions exclude."""
        approved_pattern, rejected_pattern = map(compile_renderings, self.forms)
        return sum(
            count
            for spelling, count in self.spelling_counts.items()
            if not approved_pattern.search(spelling)
            and (self.forms.approved or rejected_pattern.fullmatch(spelling))
        )

    def compute_sort_key(self) -> tuple:
        """Return a key that sorts the most urgent first, in the order of docs/review-names.md."""
        guess_count = unmatched_count = 0
        if self.status == UNDECIDED and not self.is_term:
            counts = self.spelling_counts
            guess_count = sum(counts[spelling] for spelling in counts if self.is_guess(spelling))
            unmatched_count = len(self.mentions) - sum(counts.values())
        return (
            not self.mentions,
            [REJECTED, UNDECIDED, APPROVED].index(self.status),
            self.is_term,
            -guess_count,
            -unmatched_count,
            -len(self.mentions),
            fold_case(self.key),
        )

    def matches_query(self, query: str) -> bool:
        """Return whether `query` is part of any spelling, whatever its case, accents or script."""
        term_id = split_term_key(self.key)[1]
        term = find_standard_term(term_id) if term_id else None
        spellings = (
            self.key,
            *(term.glosses if term else ()),
            *self.decisions,
            *self.spelling_counts,
            *self.spellings.get_lexicon_forms(self.key),
            *self.spellings.list_source_spellings(self.key),
        )
        folded_query = _fold_spelling(query)[0]
        return any(folded_query in text for form in spellings for text in _fold_spelling(form))


@lru_cache(maxsize=1 << 17)
def _fold_spelling(spelling: str) -> tuple[str, str]:
    """Return `spelling` without case or accents, in its own script and romanised."""
    letters = unicodedata.normalize("NFKD", spelling.casefold())
    return _IGNORED_CHARACTERS.sub("", letters), romanise(spelling)


class DraftListing:
    """Joins `spellings` with the decisions of `snapshot`."""

    def __init__(self, snapshot: Snapshot, spellings: DraftSpellings) -> None:
        self._snapshot, self._spellings = snapshot, spellings
        self._decisions = read_form_decisions(snapshot, spellings.target)
        self._history = read_decision_history(snapshot, spellings.target)

    @cached_property
    def _keys(self) -> set[str]:
        spellings = self._spellings
        imported_keys = read_term_verses(self._snapshot, spellings.target)
        keys = {*spellings.lexicon_keys, *self._decisions, *self._history, *imported_keys}
        # A project may gloss a term differently, and a user-defined term replaces those it spells.
        term_ids = {split_term_key(key)[1] for key in keys}
        user_terms = {key for key in self._decisions if not spellings.is_name(key)}
        return keys | {
            key
            for key in spellings.major_term_keys
            for label, term_id in [split_term_key(key)]
            if term_id not in term_ids and label not in user_terms
        }

    def __contains__(self, key: str) -> bool:
        return key in self._decisions or key in self._keys

    def get_name(self, key: str) -> DraftName:
        """Return the name or term `key`, or raise `InputError`."""
        if key not in self:
            raise InputError(f"The lexicon has no name or term {key[:200]!r}. Reload the page.")
        return DraftName(
            key, self._spellings, self._decisions.get(key, {}), self._history.get(key, [])
        )

    def list_names(self) -> list[DraftName]:
        """List the drafts' names and terms, most urgent first, and then the rest of the lexicon."""
        return sorted(map(self.get_name, sorted(self._keys)), key=DraftName.compute_sort_key)

    def list_rejected_names(self) -> list[DraftName]:
        """List the drafts' names and terms that have a rejected form and no approved one."""
        names = (name for name in map(self.get_name, self._decisions) if name.status == REJECTED)
        return sorted((name for name in names if name.mentions), key=DraftName.compute_sort_key)
