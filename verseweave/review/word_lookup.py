"""Looks up a draft word's alternatives and examples, with indices cached between requests."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

from verseweave.catalog.decisions import APPROVED, read_decisions
from verseweave.catalog.resources import select_dictionaries
from verseweave.catalog.snapshot import Snapshot
from verseweave.names.terms import find_rows_with_form
from verseweave.review.alternatives import AlternativeRanker
from verseweave.review.chapters import RunReview
from verseweave.review.vocabulary import Vocabulary
from verseweave.schemas.records import SUPERSEDED
from verseweave.schemas.relations import Kind

_MAX_SOURCES = 4
_MAX_EXAMPLES = 1

Value = TypeVar("Value")


class WordLookup:
    """Keeps the last vocabulary and the last ranker. Its methods are thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._cache: dict[str, tuple[Hashable, Any]] = {}

    def get_vocabulary(self, review: RunReview) -> Vocabulary:
        snapshot, target = review.snapshot, review.target
        return self._get_or_compute(
            "vocabulary",
            snapshot.get_entry(Kind.EDITION, target).file,
            lambda: Vocabulary(snapshot.read_verses(target)),
        )

    def get_ranker(self, review: RunReview) -> AlternativeRanker:
        sources = review.sources[:_MAX_SOURCES]
        return self._get_or_compute(
            "ranker",
            (review.snapshot.version, review.target, *sources),
            partial(
                _build_ranker, review.snapshot, review.target, sources, self.get_vocabulary(review)
            ),
        )

    def list_alternatives(
        self, review: RunReview, verse_id: str, word: str, proposals: Sequence[str]
    ) -> list[str]:
        """Rank alternatives for the first marked `word` of a verse, or else for its first."""
        verse = review.read_verse(verse_id)
        words, text = verse["words"], "".join(verse["words"])
        indices = [index for index in sorted(verse["marks"]) if words[index].strip() == word]
        start = len("".join(words[: indices[0]])) if indices else max(text.find(word), 0)
        alternatives = self.get_ranker(review).rank_alternatives(
            text, start, word, proposals, read_source_texts(review, verse_id)
        )
        mark = verse["marks"][indices[0]] if indices else {}
        corrections = mark["others"] if mark.get("origin") == SUPERSEDED else []
        return list(dict.fromkeys([*corrections, *alternatives]))

    def find_examples(self, review: RunReview, words: Sequence[str]) -> list[list[tuple[str, str]]]:
        """Return the ref and text of the shortest checked verses that have each of `words`."""
        verses = self.get_vocabulary(review).verses
        texts, examples = pa.array(verses.texts, pa.string()), []
        for word in words:
            rows = find_rows_with_form(texts, word).tolist()
            rows.sort(key=lambda row: len(verses.texts[row]))
            examples.append([(verses.refs[row], verses.texts[row]) for row in rows[:_MAX_EXAMPLES]])
        return examples

    def _get_or_compute(self, name: str, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if name not in self._cache or self._cache[name][0] != key:
                self._cache[name] = key, compute()
            return self._cache[name][1]


def read_source_texts(review: RunReview, verse_id: str) -> list[str]:
    """Return a verse's text in each source that the ranker uses."""
    key, last_key = map(int, verse_id.split("-"))
    entries = (review.snapshot.get_entry(Kind.EDITION, name) for name in review.sources)
    return [
        " ".join(review.cache.read_rows(entry, key, last_key)["text"].to_pylist())
        for entry in list(entries)[:_MAX_SOURCES]
    ]


def _build_ranker(
    snapshot: Snapshot, target: str, sources: Sequence[str], vocabulary: Vocabulary
) -> AlternativeRanker:
    spans = vocabulary.verses
    decisions = [
        decision for decision in read_decisions(snapshot, [target]) if "*" not in decision.form
    ]
    approved_forms = [decision.form for decision in decisions if decision.status == APPROVED]
    headwords = [
        headword
        for entry in select_dictionaries(snapshot, target, None)
        for headword in snapshot.read_table(entry)["word"].to_pylist()
        # A dictionary writes an affix or a bound stem with a hyphen.
        if headword == headword.strip("-")
    ]
    return AlternativeRanker(
        vocabulary,
        [snapshot.read_verses(source, spans).get_texts(spans) for source in sources],
        supplied_words=headwords + approved_forms,
        rejected_words={decision.form for decision in decisions}.difference(approved_forms),
    )
