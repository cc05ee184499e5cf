"""Masks: the single tokens that an engine sees in place of literals."""

import re
from collections.abc import Iterator, Sequence

from verseweave.literals.detection import Literal
from verseweave.literals.editing import Edit, pad_literal, replace_spans

# Cuneiform numerals are words to the tokeniser, have no case, and are never transliterated.
MASKS = "".join(map(chr, range(0x12400, 0x1246F)))
MASK_PATTERN = re.compile(f"[{MASKS[0]}-{MASKS[-1]}]")


def mask_literals(text: str, literals: Sequence[Literal], expected: Sequence[Literal]) -> str:
    """Replace each of `literals` that equals `expected[index]` with `MASKS[index]`."""
    unmatched_by_index = dict(enumerate(expected[: len(MASKS)]))
    edits = []
    for literal in literals:
        index = next(
            (index for index in unmatched_by_index if unmatched_by_index[index].key == literal.key),
            None,
        )
        if index is not None:
            span = literal if unmatched_by_index.pop(index).unit else literal.drop_unit()
            edits.append(Edit(span.start, span.end, MASKS[index]))
    return replace_spans(text, edits)


def list_restorations(text: str, forms: Sequence[str]) -> Iterator[Edit]:
    """Yield the edits that replace `MASKS[index]` with `forms[index]`, and delete other masks."""
    for match in MASK_PATTERN.finditer(text):
        index = MASKS.index(match[0])
        form = forms[index] if index < len(forms) else ""
        yield Edit(match.start(), match.end(), pad_literal(text, match.start(), match.end(), form))
