"""The verdict on a drafted book, from its expected chrF3 and the thresholds that silnlp uses."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

USABLE_CHRF3, DOUBTFUL_CHRF3 = 53, 44.5
MIN_USABLE_SEED_VERSES = 100


class _Band(NamedTuple):
    min_chrf3: float
    score_range: str
    advice: str


_BAND_BY_VERDICT = {
    "usable": _Band(
        USABLE_CHRF3,
        f"of {USABLE_CHRF3} or more",
        "revising the draft is likely to be quicker than translating without it.",
    ),
    "doubtful": _Band(
        DOUBTFUL_CHRF3,
        f"from {DOUBTFUL_CHRF3} to {USABLE_CHRF3}",
        "many verses will need rewriting. Revise one chapter before relying on the draft.",
    ),
    "poor": _Band(
        -inf,
        f"below {DOUBTFUL_CHRF3}",
        "most verses will need rewriting. Use the draft only to suggest words and names, and "
        "draft again with a larger seed.",
    ),
}


def classify_books(expected_chrf3: Mapping[str, float]) -> dict[str, str]:
    """Return each book's verdict: `usable`, `doubtful` or `poor`."""
    return {
        book: next(verdict for verdict, band in _BAND_BY_VERDICT.items() if score >= band.min_chrf3)
        for book, score in expected_chrf3.items()
    }


def describe_small_seed(verse_count: int) -> str | None:
    """Return a warning if a seed of `verse_count` verses is too small, and otherwise None."""
    if verse_count >= MIN_USABLE_SEED_VERSES:
        return None
    return (
        f"A seed of {verse_count:,} verses is too small for a usable draft, which takes "
        f"{MIN_USABLE_SEED_VERSES} at the least. `corpus suggest` says which to translate next."
    )


def describe_verdicts(verdicts: Mapping[str, str]) -> Iterator[str]:
    """Yield an explanation of each verdict that occurs, from the best to the worst."""
    for verdict, band in _BAND_BY_VERDICT.items():
        if verdict in verdicts.values():
            yield f"{verdict.capitalize()} (expected chrF3 {band.score_range}): {band.advice}"


def get_advice(verdict: str) -> str:
    """Return what `verdict` means for a translator, as a clause with no score in it."""
    return _BAND_BY_VERDICT[verdict].advice
