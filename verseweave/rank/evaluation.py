"""Reading and scoring candidate sources: in a large collection, first on a small sample."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from verseweave.catalog.files import extract_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.progress import Progress
from verseweave.rank.methods import (
    DEFAULT_METHOD,
    MAX_SAMPLE_VERSES,
    METHODS,
    Scorer,
    select_sample_indices,
)
from verseweave.schemas.verses import Verses
from verseweave.text.copies import CopyDetector
from verseweave.workers import Workers, map_distributed

# Relative to the source with the most seed verses, so that a sparse collection still has sources.
MIN_SEED_COVERAGE = 0.8
SCREENING_SAMPLE_VERSES = 320
SHORTLIST_SIZE = 96
# Relative to the longest source. A whole Bible qualifies beside one with the deuterocanon.
_MIN_LONG_SOURCE_SHARE = 0.7
# Screening saves time only if it leaves out most sources, and most of the seed.
MIN_SCREENED_SOURCES = 400
MIN_SCREENED_SEED_VERSES = 2 * SCREENING_SAMPLE_VERSES
# The source counts from which worker processes are faster than threads, despite start-up time.
_PROCESS_THRESHOLD_AFFINITY, _PROCESS_THRESHOLD_ALIGNMENT = 3000, 100


class _SourceResult(NamedTuple):
    verse_count: int
    """The number of the sample's verses that the source has."""
    score: float
    copy_reason: str | None = None


class SourceEvaluator:
    """Scores sources for `seed` by `method`, which is a key of `METHODS`."""

    def __init__(
        self, snapshot: Snapshot, seed: Verses, method: str, workers: Workers, progress: Progress
    ) -> None:
        self._snapshot, self._seed, self._method = snapshot, seed, method
        self._workers, self._progress = workers, progress
        self._copy_detector = CopyDetector(seed)

    def evaluate_sources(self, names: Sequence[str]) -> tuple[dict[str, float], dict[str, str]]:
        """Return the score of each usable source, and the reason why each other one is not."""
        is_screened = (
            self._method == DEFAULT_METHOD
            and len(names) >= MIN_SCREENED_SOURCES
            and len(self._seed) >= MIN_SCREENED_SEED_VERSES
        )
        sample_size = SCREENING_SAMPLE_VERSES if is_screened else MAX_SAMPLE_VERSES
        results = self._score_sources(names, sample_size, "Ranking sources")
        scores, passed_over = _separate_unusable_sources(results)
        if not (is_screened and scores):
            return scores, passed_over
        final_results = self._score_sources(
            self._select_shortlist(scores), MAX_SAMPLE_VERSES, "Ranking the best sources"
        )
        final_scores, final_passed_over = _separate_unusable_sources(final_results)
        # The shift puts the estimates on the scale of the shortlist's scores.
        differences = [score - scores[name] for name, score in final_scores.items()]
        shift = sum(differences) / max(len(differences), 1)
        estimates = {
            name: max(-1.0, min(score + shift, 1.0))
            for name, score in scores.items()
            if name not in final_results
        }
        return estimates | final_scores, passed_over | final_passed_over

    def _select_shortlist(self, scores: Mapping[str, float]) -> list[str]:
        """Return the best sources, and the best long ones, which have books that others lack."""
        names = sorted(scores, key=lambda name: (-scores[name], name))
        verse_counts = {name: self._snapshot.get_edition(name).verses for name in names}
        min_verse_count = _MIN_LONG_SOURCE_SHARE * max(verse_counts.values())
        long_names = [name for name in names if verse_counts[name] >= min_verse_count]
        return sorted({*names[:SHORTLIST_SIZE], *long_names[: SHORTLIST_SIZE // 2]})

    def _score_sources(
        self, names: Sequence[str], sample_size: int, description: str
    ) -> dict[str, _SourceResult]:
        sample_indices = select_sample_indices(self._seed.texts, sample_size)
        sample = self._seed.filter_rows(np.isin(np.arange(len(self._seed)), sample_indices))
        scorer = METHODS[self._method](sample.texts)
        use_processes = len(names) >= (
            _PROCESS_THRESHOLD_AFFINITY
            if self._method == DEFAULT_METHOD
            else _PROCESS_THRESHOLD_ALIGNMENT
        )
        score_source = partial(_score_source, self._snapshot, sample, scorer, self._copy_detector)
        results = map_distributed(score_source, names, self._workers, use_processes)
        tracked_results = self._progress.track(results, description, len(names))
        return dict(zip(names, tracked_results, strict=True))


def _score_source(
    snapshot: Snapshot, sample: Verses, scorer: Scorer, copy_detector: CopyDetector, source: str
) -> _SourceResult:
    table = snapshot.read_human_rows(source, ["text"], sample)
    spans, refs = extract_spans(table), [""] * len(table)  # No score needs the references.
    verses = Verses(spans.keys, spans.last_keys, refs, table["text"].to_pylist())
    if (
        copy_detector.is_possible_copy(verses)
        and (overlap := copy_detector.measure_overlap(verses)).is_copy
    ):
        return _SourceResult(0, 0.0, overlap.format_reason())
    texts = verses.get_texts(sample)
    verse_count = sum(map(bool, texts))
    return _SourceResult(verse_count, float(scorer(texts)) if verse_count else 0.0)


def _separate_unusable_sources(
    results: Mapping[str, _SourceResult],
) -> tuple[dict[str, float], dict[str, str]]:
    """Return the scores of the usable sources, and the reason for each copy or incomplete one."""
    max_verse_count = max(result.verse_count for result in results.values())
    min_verse_count = max(1, MIN_SEED_COVERAGE * max_verse_count)
    scores, passed_over = {}, {}
    for name, (verse_count, score, copy_reason) in results.items():
        if copy_reason:
            passed_over[name] = copy_reason
        elif verse_count < min_verse_count:
            passed_over[name] = f"{'too few' if verse_count else 'none'} of the seed's verses"
        else:
            scores[name] = score
    return scores, passed_over
