"""Selection of the pivot, whose capitals indicate names, and of the reference editions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from verseweave.catalog.snapshot import Snapshot
from verseweave.names.detection import TokenisedEdition, detect_names
from verseweave.names.words import WordSequence
from verseweave.schemas.names import UNDETERMINED
from verseweave.schemas.refs import compute_stable_hash
from verseweave.schemas.verses import Spans, Verses
from verseweave.workers import Workers, map_parallel

ENGLISH = "eng"

# This excludes German, which capitalises every noun, or a fifth of its words.
_MAX_MID_SENTENCE_CAPITAL_RATE = 0.14
_SAMPLE_VERSE_COUNT = 400
# Sampled verses are truncated, so that one very long verse cannot outweigh the others.
_SAMPLE_VERSE_CHARACTERS = 500
_MIN_PIVOT_SIZE_RATIO = 0.2
# Each round compares the remaining pivots on about this many verses, and keeps this many of them.
_PIVOT_TRIAL_ROUNDS = ((1200, 5), (8000, 1))
_PIVOT_TRIAL_EDITION_COUNT = 3


@dataclass
class EditionCache:
    """A read cache of editions, limited to the verses that overlap `span_filter` if it is set."""

    snapshot: Snapshot
    span_filter: Spans | None = None
    _verses: dict[str, Verses] = field(default_factory=dict)
    _editions: dict[str, TokenisedEdition] = field(default_factory=dict)

    def load_verses(self, edition: str) -> Verses:
        if edition not in self._verses:
            self._verses[edition] = self.snapshot.read_verses(
                edition, filter_spans=self.span_filter
            )
        return self._verses[edition]

    def load_edition(self, edition: str) -> TokenisedEdition:
        if edition not in self._editions:
            self._editions[edition] = _tokenise_edition(self.load_verses(edition))
        return self._editions[edition]

    def load_editions(
        self, editions: Sequence[str], workers: Workers
    ) -> dict[str, TokenisedEdition]:
        return dict(zip(editions, map_parallel(self.load_edition, editions, workers), strict=True))

    def sort_by_size(self, editions: Iterable[str]) -> list[str]:
        """Sort `editions` by descending size in five buckets, and by hash within a bucket.

        An exact sort would always select the editions with the longest canon.
        """
        verse_counts = {edition: self.snapshot.get_edition(edition).verses for edition in editions}
        max_verse_count = max(verse_counts.values(), default=1)
        return sorted(
            verse_counts,
            key=lambda edition: (
                -round(4 * verse_counts[edition] / max_verse_count),
                compute_stable_hash(edition),
            ),
        )

    def capitalises_names(self, edition: str) -> bool:
        """Return whether `edition` is cased and capitalises names but not all nouns."""
        texts = self.load_verses(edition).texts
        sample = texts[:: len(texts) // _SAMPLE_VERSE_COUNT + 1]
        words = WordSequence.from_texts([text[:_SAMPLE_VERSE_CHARACTERS] for text in sample])
        mid_sentence_capital_count = (words.has_capital & ~words.is_sentence_start).sum()
        return words.is_cased and mid_sentence_capital_count <= max(
            _MAX_MID_SENTENCE_CAPITAL_RATE * len(words.tokens), 50
        )

    def select_reference_editions(
        self, pivot: str, candidates: Sequence[str], max_count: int
    ) -> list[str]:
        """Return the first `max_count` candidates that capitalise names, one per language.

        Editions in the pivot's language are returned only if there are no others.
        """
        edition_by_language: dict[str, str] = {}
        pivot_language = self._get_language(pivot)
        for edition in candidates:
            language = self._get_language(edition)
            if (
                len(edition_by_language) < max_count
                and language not in (pivot_language, *edition_by_language)
                and self.capitalises_names(edition)
            ):
                edition_by_language[language] = edition
        fallback_editions = (
            edition
            for edition in candidates
            if edition != pivot and self.capitalises_names(edition)
        )
        return list(edition_by_language.values()) or list(fallback_editions)[:max_count]

    def _get_language(self, edition: str) -> str:
        language = self.snapshot.get_edition(edition).language
        return edition if language == UNDETERMINED else language

    def select_pivot(self, candidates: Sequence[str], workers: Workers) -> str | None:
        """Return the pivot with the highest agreement score on a sample of verses, or None.

        The English editions are compared or, if none qualifies, the first three `candidates` that
        capitalise names.
        """
        verse_counts = {
            edition: self.snapshot.get_edition(edition).verses for edition in candidates
        }
        # Only the pivot's names are detected, so it must not be much smaller than other editions.
        min_verse_count = _MIN_PIVOT_SIZE_RATIO * max(verse_counts.values(), default=0)
        english_editions = [
            edition
            for edition in candidates
            if self._get_language(edition) == ENGLISH and verse_counts[edition] >= min_verse_count
        ]
        pivot_candidates = list(filter(self.capitalises_names, english_editions)) or list(
            islice(filter(self.capitalises_names, candidates), 3)
        )
        if len(pivot_candidates) < 2:
            return next(iter(pivot_candidates), None)
        other_editions = [
            edition for edition in candidates if edition not in pivot_candidates
        ] or candidates
        reference_editions = self.select_reference_editions(
            pivot_candidates[0], other_editions, _PIVOT_TRIAL_EDITION_COUNT
        )
        verse_count = len(self.load_verses(pivot_candidates[0]))
        for sample_size, retained_count in _PIVOT_TRIAL_ROUNDS:
            if len(pivot_candidates) > retained_count:
                pivot_candidates = self._rank_pivots(
                    pivot_candidates, reference_editions, verse_count // sample_size + 1, workers
                )[:retained_count]
        return pivot_candidates[0]

    def _rank_pivots(
        self, pivots: list[str], reference_editions: list[str], sample_stride: int, workers: Workers
    ) -> list[str]:
        """Sort `pivots` by descending agreement score on one verse in `sample_stride`."""

        def sample_edition(edition: str) -> TokenisedEdition:
            verses = self.load_verses(edition)
            return _tokenise_edition(verses.filter_rows(verses.keys % sample_stride == 0))

        samples = {edition: sample_edition(edition) for edition in reference_editions}
        agreements = map_parallel(
            lambda pivot: detect_names(pivot, sample_edition(pivot), samples).agreement,
            pivots,
            workers,
        )
        return [pivots[index] for index in np.argsort(-np.array(list(agreements)), kind="stable")]


def _tokenise_edition(verses: Verses) -> TokenisedEdition:
    return TokenisedEdition(
        Spans(verses.keys, verses.last_keys), WordSequence.from_texts(verses.texts)
    )
