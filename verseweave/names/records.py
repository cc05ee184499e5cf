"""Data classes for the detected names and for one edition's induced forms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verseweave.transliteration.character_similarity import encode_romanised

_MIN_LOWERCASE_RATIO = 0.15


@dataclass(frozen=True)
class NameTable:
    """Names and their mentions. A mention is one name in one verse, and one array element."""

    names: list[str]
    spellings: dict[str, list[str]]
    """For the pivot and then each reference edition, its primary form of each name, or ""."""
    name_indices: np.ndarray
    """Each mention's index in `names`. Mentions are sorted by this, and then by verse key."""
    verse_keys: np.ndarray
    relative_positions: np.ndarray
    """Each mention's position in the pivot's verse, from 0 to 1."""
    term_count: int = 0
    """The number of user-defined terms, which are at the end of `names`."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def pivot(self) -> str:
        return next(iter(self.spellings))

    def filter_rows(self, mention_mask: np.ndarray) -> "NameTable":
        """Return the mentions in `mention_mask`, without the names that have no mention left."""
        retained_indices, name_indices = np.unique(
            self.name_indices[mention_mask], return_inverse=True
        )
        spellings = {
            edition: [forms[name_index] for name_index in retained_indices]
            for edition, forms in self.spellings.items()
        }
        names = [self.names[name_index] for name_index in retained_indices]
        term_count = int(self.is_term[retained_indices].sum())
        return NameTable(
            names=names,
            spellings=spellings,
            name_indices=name_indices.astype(np.int32),
            verse_keys=self.verse_keys[mention_mask],
            relative_positions=self.relative_positions[mention_mask],
            term_count=term_count,
        )

    @property
    def is_term(self) -> np.ndarray:
        return np.arange(len(self)) >= len(self) - self.term_count

    @cached_property
    def letters(self) -> dict[str, np.ndarray]:
        return {edition: encode_romanised(forms) for edition, forms in self.spellings.items()}

    @cached_property
    def is_demonym(self) -> np.ndarray:
        """For each name, whether many reference editions write it in lower case, as in levitas."""
        return np.array(
            [
                sum(map(str.islower, forms)) > _MIN_LOWERCASE_RATIO * sum(map(bool, forms))
                for forms in zip(*self.spellings.values(), strict=True)
            ],
            bool,
        )

    @cached_property
    def is_multiword(self) -> np.ndarray:
        """For each name, whether the pivot or two editions write it with a space or a hyphen."""
        forms_by_name = zip(*self.spellings.values(), strict=True)
        multiword_counts = [
            sum(" " in form or "-" in form for form in name_forms) for name_forms in forms_by_name
        ]
        pivot_forms = self.spellings[self.pivot]
        return np.array(
            [
                edition_count > 1 or " " in pivot_form or "-" in pivot_form
                for edition_count, pivot_form in zip(multiword_counts, pivot_forms, strict=True)
            ],
            bool,
        )


def create_empty_name_table(pivot: str) -> NameTable:
    return NameTable(
        names=[],
        spellings={pivot: []},
        name_indices=np.empty(0, np.int32),
        verse_keys=np.empty(0, np.int64),
        relative_positions=np.empty(0, np.float32),
    )


@dataclass(slots=True)
class InducedForm:
    """One surface form of a name in one edition."""

    name_index: int
    form: str
    verse_count: int
    """The number of verses in which the form is linked to the name."""
    confidence: float
    capitalisation_rate: float
    """The fraction of the form's occurrences with a capital that is not due to sentence position.
    """
    spelling_log_odds: float
    """The log-odds, from spelling alone, that this is a form of the name."""
    precision: float
    """The fraction of the verses that contain the form in which it is linked to this name."""


@dataclass(frozen=True)
class InductionResult:
    """An edition's forms, sorted by name. Each name's first form is its primary form."""

    forms: list[InducedForm]
    has_verse: np.ndarray
    """For each mention in the `NameTable`, whether the edition has its verse."""
    form_indices: np.ndarray
    """For each mention in the `NameTable`, the index in `forms` of its linked form, or -1."""

    def group_forms_by_name(self, name_count: int) -> list[list[str]]:
        """Return the forms of each of `name_count` names, with the primary form first."""
        forms: list[list[str]] = [[] for _ in range(name_count)]
        for form in self.forms:
            forms[form.name_index].append(form.form)
        return forms

    def get_primary_forms(self, name_count: int) -> list[str]:
        """Return the primary form of each of `name_count` names, or "" if it has no form."""
        return [forms[0] if forms else "" for forms in self.group_forms_by_name(name_count)]
