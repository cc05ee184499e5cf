"""Back-off for rare and unseen forms: the head shared by the known words with the same stem."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from verseweave.backtranslate.links import LinkIndex

_MIN_STEM_LENGTH = 4
_MAX_WORD_LENGTH = 40
"""A longer token gets no back-off, whose cost is quadratic in the length."""
_PSEUDOCOUNT = 0.25


class StemMatch(NamedTuple):
    head_id: int
    probability: float
    coverage: float
    """The length of the shared substring, over that of the word."""


class StemIndex:
    """A stem is any substring, since languages inflect at either end or at both.

    An affix is a shared substring too, but its words do not agree on a head, so it scores low.
    """

    def __init__(self, links: LinkIndex) -> None:
        self._links, self._words = links, links.source.side.words
        self._target_stem_ids = links.target.side.stems[0].tolist()
        self._word_ids_by_ngram: dict[str, list[int]] = defaultdict(list)
        for word_id, word in enumerate(self._words):
            starts = range(len(word) - _MIN_STEM_LENGTH + 1)
            for ngram in {word[start : start + _MIN_STEM_LENGTH] for start in starts}:
                self._word_ids_by_ngram[ngram].append(word_id)
        self._get_heads = cache(self._list_heads)

    def find_match(self, word: str) -> StemMatch | None:
        """Return the best head that other words suggest for the lower-case `word`, if any."""
        matches = (
            self._score_stem(word_ids, stem_length / len(word))
            for stem_length, word_ids in self._iterate_stems(word)
        )
        return max(filter(None, matches), key=lambda match: match.probability, default=None)

    def _iterate_stems(self, word: str) -> Iterator[tuple[int, list[int]]]:
        """Yield the length of each maximal shared substring, and the other words that have it."""
        if len(word) > _MAX_WORD_LENGTH:
            return
        for start in range(len(word) - _MIN_STEM_LENGTH + 1):
            end = start + _MIN_STEM_LENGTH
            candidate_ids = self._word_ids_by_ngram.get(word[start:end], [])
            word_ids = [word_id for word_id in candidate_ids if self._words[word_id] != word]
            while word_ids:
                longer_stem = word[start : end + 1]
                longer_ids = [
                    word_id
                    for word_id in (word_ids if end < len(word) else [])
                    if longer_stem in self._words[word_id]
                ]
                if len(longer_ids) < len(word_ids):
                    yield end - start, word_ids
                word_ids, end = longer_ids, end + 1

    def _score_stem(self, word_ids: Sequence[int], coverage: float) -> StemMatch | None:
        """Average the words' head distributions. Inflections of one head count together."""
        head_totals: dict[int, float] = defaultdict(float)
        stem_totals: dict[int, float] = defaultdict(float)
        for word_id in word_ids:
            for head_id, probability in self._get_heads(word_id):
                head_totals[head_id] += probability
                stem_totals[self._target_stem_ids[head_id]] += probability
        if not head_totals:
            return None
        total, _, head_id = max(
            (stem_totals[self._target_stem_ids[head_id]], head_total, head_id)
            for head_id, head_total in head_totals.items()
        )
        pseudocount = _PSEUDOCOUNT + 1 / coverage - 1
        return StemMatch(head_id, total / (len(word_ids) + pseudocount), coverage)

    def _list_heads(self, word_id: int) -> list[tuple[int, float]]:
        """List the heads that have at least a tenth of the word's occurrences."""
        frequency = int(self._links.frequencies[word_id])
        return [
            (head_id, count / (frequency + _PSEUDOCOUNT))
            for head_id, count in self._links.get_head_counts(word_id).items()
            if 10 * count >= frequency
        ]
