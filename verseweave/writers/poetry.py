"""Splitting a draft over the poetry lines that its empty verse already has."""

from itertools import pairwise

import regex

from verseweave.writers.verses import Verse

# A space, except one that separates spaced punctuation from its word, as in French.
_BOUNDARY = regex.compile(r"(?<![«‹(\[¿¡]) (?![»›)\]:;!?]+(?:\W|$))")
_CLAUSE_END = regex.compile(r"\p{Terminal_Punctuation}\p{P}*$")
# In units of the verse's length: how far a line break moves to reach such a boundary.
_PROJECTED_BREAK_BONUS, _PUNCTUATION_BONUS = 0.4, 0.25


def split_into_lines(verse: Verse, line_count: int) -> list[str]:
    """Split the text of `verse` at spaces into `line_count` lines, or fewer if it lacks spaces.

    The verse's projected breaks are used if their number is right. Otherwise the lines are of
    similar length, and end at a projected break or at punctuation where one is near.
    """
    text = verse.text
    if line_count == 1:
        return [text]
    offsets = [match.end() for match in _BOUNDARY.finditer(text)]
    projected_offsets = {offset for offset, _ in verse.breaks}.intersection(offsets)
    if len(projected_offsets) == line_count - 1:
        offsets = sorted(projected_offsets)
    line_count = min(line_count, len(offsets) + 1)
    bonuses = {
        offset: _PROJECTED_BREAK_BONUS * (offset in projected_offsets)
        + _PUNCTUATION_BONUS * bool(_CLAUSE_END.search(text[max(offset - 5, 0) : offset - 1]))
        for offset in offsets
    }
    starts = [0]
    for remaining_count in range(line_count, 1, -1):
        even_offset = starts[-1] + (len(text) - starts[-1]) / remaining_count
        # Each later line needs a boundary too.
        candidates = offsets[: len(offsets) - remaining_count + 2]
        scores = [bonuses[offset] - abs(offset - even_offset) / len(text) for offset in candidates]
        best_index = scores.index(max(scores))
        starts.append(offsets[best_index])
        offsets = offsets[best_index + 1 :]
    return [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]
