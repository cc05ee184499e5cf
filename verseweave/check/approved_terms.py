"""Key terms whose renderings the team has approved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from verseweave.check.evidence import Suspect
from verseweave.check.terms import TERM
from verseweave.check.words import quote_text

_MIN_SCORE, _MAX_SCORE = 0.5, 0.95


@dataclass(frozen=True, kw_only=True)
class ApprovedTerm:
    label: str
    renderings: Sequence[str]
    pattern: regex.Pattern
    """Finds any of `renderings` in a verse."""
    rows: list[int]
    """The indices of the checked verses that have the term."""


def find_missing_renderings(
    texts: Sequence[str], terms: Sequence[ApprovedTerm], is_evidence: np.ndarray
) -> Iterator[Suspect]:
    """Yield each verse of a term that has none of its renderings, scored by how unusual that is."""
    for term in terms:
        missing_rows = [row for row in term.rows if not term.pattern.search(texts[row])]
        evidence_count = int(is_evidence[term.rows].sum())
        rendered_count = evidence_count - int(is_evidence[missing_rows].sum())
        for row in missing_rows:
            other_count = evidence_count - int(is_evidence[row])
            ratio = rendered_count / (other_count + 1)
            yield Suspect(
                row=row,
                kind=TERM,
                detail=f"{' or '.join(map(quote_text, term.renderings))} is missing: it is "
                f"approved for {quote_text(term.label)}, and is in {rendered_count} of that "
                f"term's {other_count} other verses.",
                score=round(_MIN_SCORE + (_MAX_SCORE - _MIN_SCORE) * ratio, 3),
            )
