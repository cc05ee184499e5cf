"""A source edition, encoded for comparison with the checked text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from verseweave.align.stems import STEM_LENGTH
from verseweave.align.vocabulary import encode_strings
from verseweave.check.words import Words, build_incidence
from verseweave.literals.number_words import load_parser

# Outside this range of capitalised tokens, a source has no case, or capitalises every noun.
_MIN_NAME_RATIO, _MAX_NAME_RATIO = 0.005, 0.12


@dataclass(frozen=True, kw_only=True, eq=False)
class Source:
    """One source's text of each checked verse, or "" where it lacks the verse."""

    edition: str
    language: str
    texts: Sequence[str]

    @cached_property
    def words(self) -> Words:
        return Words.from_texts(self.texts)

    @cached_property
    def form_stems(self) -> np.ndarray:
        """[form]: the stem id."""
        return encode_strings(form[:STEM_LENGTH] for form in self.words.forms)[1]

    @cached_property
    def token_stems(self) -> np.ndarray:
        return self.form_stems[self.words.form_ids]

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """[verse, stem]: 1 where the verse has the stem."""
        shape = len(self.texts), int(self.form_stems.max()) + 1
        return build_incidence(self.words.rows, self.token_stems, shape)

    @cached_property
    def capitalises_names(self) -> bool:
        name_ratio = self.words.is_name[self.words.form_ids].mean()
        return bool(_MIN_NAME_RATIO < name_ratio < _MAX_NAME_RATIO)

    @cached_property
    def is_number(self) -> np.ndarray | None:
        """[form]: whether it is a number above 1. None if the language has no word list."""
        if not (parser := load_parser(self.language)):
            return None
        return np.array(
            [form.isdecimal() or bool(parser.find_numbers(form)) for form in self.words.forms]
        )

    def compute_stem_ratios(self, form_mask: np.ndarray) -> np.ndarray:
        """Return, for each stem, the fraction of its tokens whose form is in `form_mask`."""
        counts = self.words.form_counts
        return np.bincount(self.form_stems, counts * form_mask) / np.bincount(
            self.form_stems, counts
        )
