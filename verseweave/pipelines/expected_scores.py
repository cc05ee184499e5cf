"""Each drafted book's expected corpus-level scores, from those of its verses."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from verseweave.draft.pipeline import DraftResult
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.refs import FIRST_SEGMENT


def estimate_book_chrf(result: DraftResult) -> dict[str, float]:
    return _average_by_book(result, lambda hypothesis: hypothesis.confidence)


def estimate_book_chrf3(result: DraftResult) -> dict[str, float]:
    return _average_by_book(result, lambda hypothesis: hypothesis.expected_chrf3)


def _average_by_book(
    result: DraftResult, get_score: Callable[[Hypothesis], float | None]
) -> dict[str, float]:
    """Return each book's mean score, from 0 to 100, weighted by length in characters."""
    rows_by_book: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for key, hypothesis in zip(result.spans.keys.tolist(), result.hypotheses, strict=True):
        book = hypothesis.ref.split()[0] if key < FIRST_SEGMENT else "all"
        rows_by_book[book].append((get_score(hypothesis) or 0, len(hypothesis.text)))
    book_scores = {}
    for book, rows in rows_by_book.items():
        scores, lengths = np.transpose(rows)
        book_scores[book] = round(100 * float(np.average(scores, weights=lengths)), 1)
    return book_scores
