"""User-defined terms, appended to a `NameTable` with the verses in which their forms occur."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.names.records import NameTable
from verseweave.schemas.verses import Verses
from verseweave.text.scripts import is_unspaced

TermForms = Sequence[tuple[str, str]]
"""(edition, form) pairs, in the order in which to search for them."""

_WORD_BOUNDARY = r"[^\pL\pM\pN]"


def find_rows_with_form(texts: pa.Array, form: str) -> np.ndarray:
    """Return the indices of the `texts` that contain `form` as a whole word, ignoring case."""
    escaped_form = "".join(f"\\x{{{ord(letter):x}}}" for letter in form)
    row_indices = pc.indices_nonzero(pc.match_substring(texts, form, ignore_case=True))
    if len(row_indices) and not is_unspaced([form]):
        pattern = f"(^|{_WORD_BOUNDARY}){escaped_form}($|{_WORD_BOUNDARY})"
        row_indices = row_indices.filter(
            pc.match_substring_regex(texts.take(row_indices), pattern, ignore_case=True)
        )
    return row_indices.to_numpy().astype(np.int64)


def append_terms(
    names: NameTable, terms: Mapping[str, TermForms], load_verses: Callable[[str], Verses]
) -> NameTable:
    """Append each term that occurs in the text. Its first matching form gives its mentions."""
    texts_by_edition: dict[str, pa.Array] = {}
    term_matches: dict[str, tuple[str, np.ndarray]] = {}
    for term, forms in sorted(terms.items()):
        for edition, form in forms:
            if edition not in texts_by_edition:
                texts_by_edition[edition] = pa.array(load_verses(edition).texts, pa.string())
            if len(row_indices := find_rows_with_form(texts_by_edition[edition], form)):
                term_matches[term] = form, load_verses(edition).keys[row_indices]
                break
    mention_counts = [len(verse_keys) for _, verse_keys in term_matches.values()]
    spellings = {
        edition: [
            *forms,
            *(form if edition == names.pivot else "" for form, _ in term_matches.values()),
        ]
        for edition, forms in names.spellings.items()
    }
    return NameTable(
        names=[*names.names, *term_matches],
        spellings=spellings,
        name_indices=np.r_[
            names.name_indices,
            np.repeat(np.arange(len(term_matches), dtype=np.int32) + len(names), mention_counts),
        ],
        verse_keys=np.concatenate(
            [names.verse_keys, *(verse_keys for _, verse_keys in term_matches.values())]
        ),
        relative_positions=np.r_[
            names.relative_positions, np.full(sum(mention_counts), 0.5, np.float32)
        ],
        term_count=names.term_count + len(term_matches),
    )
