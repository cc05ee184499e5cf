"""Recover bridges in formats that cannot mark them, and leave the later verses empty or absent."""

from statistics import median

from verseweave.ingest.raw import RawEdition
from verseweave.schemas.refs import CHAPTER, format_ref, parse_ref
from verseweave.text.placeholders import WORD_CHARACTER

OMITTED_KEYS = frozenset(
    parse_ref(ref)[0]
    for ref in (
        *("MAT 12:47", "MAT 17:21", "MAT 18:11", "MAT 21:44", "MAT 23:14", "MRK 7:16", "MRK 9:44"),
        *("MRK 9:46", "MRK 11:26", "MRK 15:28", "LUK 17:36", "LUK 23:17", "JHN 5:4", "ACT 8:37"),
        *("ACT 15:34", "ACT 24:7", "ACT 28:29", "ROM 16:24"),
    )
)
"""The verses that translations of a critical Greek text omit. Their absence implies no bridge."""

MAX_INFERRED_VERSES = 6
"""A longer bridge is less likely than an untranslated passage."""

_MIN_GAP_COUNT = 5
# The median length of the verses before a gap, over that of all verses. Near 1 if text was lost.
_MIN_LENGTH_RATIO = 1.3
_MAX_LISTED_BRIDGES = 5


def infer_bridges(raw_edition: RawEdition) -> None:
    """Extend each verse over the empty or absent verses that follow it in its chapter.

    Do so only if such verses are long enough, across the file, to contain the missing text.
    """
    keys, last_keys, texts = raw_edition.keys, raw_edition.last_keys, raw_edition.texts
    rows = [row for row, text in enumerate(texts) if WORD_CHARACTER.search(text)]
    gap_ends = {}
    for row, next_row in zip(rows, [*rows[1:], len(keys)], strict=False):
        chapter = keys[row] // CHAPTER
        if next_row < len(keys) and keys[next_row] // CHAPTER == chapter:
            gap_end = keys[next_row] - 1
        else:
            gap_end = max(key for key in last_keys[row:next_row] if key // CHAPTER == chapter)
        if last_keys[row] < gap_end < keys[row] + MAX_INFERRED_VERSES and OMITTED_KEYS.isdisjoint(
            range(last_keys[row] + 1, gap_end + 1)
        ):
            gap_ends[row] = gap_end
    if len(gap_ends) >= _MIN_GAP_COUNT and median(
        len(texts[row]) for row in gap_ends
    ) >= _MIN_LENGTH_RATIO * median(len(texts[row]) for row in rows):
        for row, gap_end in gap_ends.items():
            last_keys[row] = gap_end
        examples = [
            format_ref(keys[row], last_keys[row]) for row in list(gap_ends)[:_MAX_LISTED_BRIDGES]
        ]
        raw_edition.warnings.append(
            f"{raw_edition.path}: {len(gap_ends):,} verses are read as bridges over the empty or "
            f"absent verses after them, such as {', '.join(examples)}."
        )
    _remove_bridged_rows(raw_edition, set(rows))


def _remove_bridged_rows(raw_edition: RawEdition, text_rows: set[int]) -> None:
    """Remove each row that is not in `text_rows` and lies inside the bridge before it."""
    retained_rows, span = [], range(0)
    for row, key in enumerate(raw_edition.keys):
        if row in text_rows:
            span = range(key, raw_edition.last_keys[row] + 1)
        elif key in span:
            continue
        retained_rows.append(row)
    raw_edition.texts = [raw_edition.texts[row] for row in retained_rows]
    for column in (raw_edition.keys, raw_edition.last_keys, raw_edition.line_numbers):
        column[:] = [column[row] for row in retained_rows]
