"""The words of an edition's verses as arrays, in any script."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from verseweave.align.tokenised_text import TokenisedText
from verseweave.align.vocabulary import encode_strings
from verseweave.schemas.verses import Verses
from verseweave.text.scripts import is_unspaced
from verseweave.text.tokenise import fold_case, is_word

_MERGE_ROUNDS, _MIN_MERGE_COUNT, _MIN_MERGE_DICE = 3, 3, 0.1
_MIN_NAME_CAPITAL_RATIO = 0.8
_MAX_QUOTED_CHARACTERS = 80
_AFFIX_LENGTHS = (2, 3, 4)


@dataclass(frozen=True, kw_only=True, eq=False)
class Words:
    """The word tokens of `texts`, without punctuation. A form is a distinct lower-cased word."""

    texts: Sequence[str]
    is_evidence: np.ndarray
    """[verse]: whether the verse may be counted in the statistics that judge the others."""
    forms: list[str]
    is_name: np.ndarray
    """[form]: whether the form is capitalised inside sentences."""
    form_ids: np.ndarray
    """[token]: the index in `forms`."""
    rows: np.ndarray
    """[token]: the index in `texts`, in ascending order."""
    starts: np.ndarray
    """[token]: the character offset in the verse."""
    ends: np.ndarray

    @classmethod
    def from_texts(cls, texts: Sequence[str], is_evidence: np.ndarray | None = None) -> "Words":
        """Tokenise `texts`, whose whitespace is collapsed. A missing verse is an empty string."""
        keys = np.arange(len(texts))
        text = TokenisedText.from_verses(Verses(keys, keys, texts, texts))
        word_mask = np.array(list(map(is_word, text.side.words)), bool)[text.side.tokens]
        first_tokens = last_tokens = np.flatnonzero(word_mask)
        for _ in range(_MERGE_ROUNDS * is_unspaced(list(filter(None, texts)))):
            first_tokens, last_tokens = _merge_collocations(text, first_tokens, last_tokens)
        surfaces = text.slice_ranges(first_tokens, last_tokens)[0].dictionary_encode()
        surface_ids = surfaces.indices.to_numpy()
        forms, form_ids = encode_strings(map(fold_case, surfaces.dictionary.to_pylist()))
        form_ids = form_ids[surface_ids]
        is_capital = np.asarray(pc.match_substring_regex(surfaces.dictionary, r"^\PL?\p{Lu}"))
        is_medial = np.roll(word_mask, 1)[first_tokens] & (text.starts[first_tokens] > 0)
        medial_counts, capital_counts = (
            np.bincount(form_ids[mask], minlength=len(forms))
            for mask in (is_medial, is_medial & is_capital[surface_ids])
        )
        return cls(
            texts=texts,
            is_evidence=np.ones(len(texts), bool) if is_evidence is None else is_evidence,
            forms=forms,
            is_name=capital_counts > _MIN_NAME_CAPITAL_RATIO * medial_counts,
            form_ids=form_ids,
            rows=text.keys[first_tokens],
            starts=text.starts[first_tokens],
            ends=text.ends[last_tokens],
        )

    @cached_property
    def verse_starts(self) -> np.ndarray:
        """The index of each verse's first token, followed by the token count."""
        return np.searchsorted(self.rows, np.arange(len(self.texts) + 1))

    @cached_property
    def has_text(self) -> np.ndarray:
        return np.diff(self.verse_starts) > 0

    @cached_property
    def form_counts(self) -> np.ndarray:
        """[form]: its count in the evidence, or 1 if it occurs only in other verses."""
        form_ids = self.form_ids[self.is_evidence[self.rows]]
        return np.bincount(form_ids, minlength=len(self.forms)).clip(1)

    @cached_property
    def form_affixes(self) -> sparse.csr_array:
        """[form, affix]: 1 for the form itself, and for its short prefixes and suffixes."""
        forms = pa.array([f" {form} " for form in self.forms], pa.string())
        parts = [
            forms,
            *(pc.utf8_slice_codeunits(forms, 0, length + 1) for length in _AFFIX_LENGTHS),
            *(pc.utf8_slice_codeunits(forms, -length - 1) for length in _AFFIX_LENGTHS),
        ]
        affixes = pa.concat_arrays(parts).dictionary_encode()
        form_ids = np.tile(np.arange(len(forms)), len(parts))
        shape = len(forms), len(affixes.dictionary)
        return build_incidence(form_ids, affixes.indices.to_numpy(), shape)

    def list_tokens(self, row: int) -> range:
        return range(self.verse_starts[row], self.verse_starts[row + 1])

    def quote_tokens(self, first_token: int, last_token: int | None = None) -> str:
        """Return the text of an inclusive token range in quotation marks, shortened if long."""
        end = self.ends[first_token if last_token is None else last_token]
        return quote_text(self.texts[self.rows[first_token]][self.starts[first_token] : end])


def quote_text(text: str) -> str:
    if len(text) > _MAX_QUOTED_CHARACTERS:
        text = f"{text[: _MAX_QUOTED_CHARACTERS // 2]}…{text[-_MAX_QUOTED_CHARACTERS // 2 :]}"
    return f"“{text}”"


def build_incidence(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return the binary matrix that is 1 at each (row, column) pair."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def _merge_collocations(
    text: TokenisedText, first_tokens: np.ndarray, last_tokens: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Join adjacent token ranges of an unspaced script where their Dice coefficient peaks."""
    segments = text.slice_ranges(first_tokens, last_tokens)[0].dictionary_encode()
    ids = segments.indices.to_numpy().astype(np.int64)
    frequencies = np.bincount(ids)[ids]
    is_adjacent = (first_tokens[1:] == last_tokens[:-1] + 1) & ~text.has_space_before[
        first_tokens[1:]
    ]
    pair_ids = np.unique(ids[:-1] * len(ids) + ids[1:], return_inverse=True)[1]
    counts = np.bincount(pair_ids, is_adjacent)[pair_ids] * is_adjacent
    dice = 2 * counts * (counts >= _MIN_MERGE_COUNT) / (frequencies[:-1] + frequencies[1:])
    padded_dice = np.pad(dice, 1)
    is_joined = (dice >= _MIN_MERGE_DICE) & (dice > padded_dice[:-2]) & (dice >= padded_dice[2:])
    return first_tokens[np.r_[True, ~is_joined]], last_tokens[np.r_[~is_joined, True]]
