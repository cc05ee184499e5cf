"""Name recall and name precision. docs/scoring.md defines them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from verseweave.catalog.snapshot import Snapshot
from verseweave.names.detection import detect_names
from verseweave.names.induction import induce_forms
from verseweave.names.records import InducedForm
from verseweave.names.reference_editions import ENGLISH, EditionCache
from verseweave.names.words import MAX_NAME_LENGTH, WordSequence
from verseweave.schemas.refs import BOOK, CHAPTER, FIRST_SEGMENT
from verseweave.schemas.verses import Spans, Verses
from verseweave.text.romanise import romanise
from verseweave.text.tokenise import APOSTROPHES, fold_case

RECALL, PRECISION = "name-recall", "name-precision"
MIN_SPELLING_SIMILARITY = 0.7
"""The share of two spellings' letters that must match, in order, for them to be one name."""

_REFERENCE_EDITION_COUNT = 6
_MIN_PIVOT_COVERAGE = 0.9
_MIN_NAME_FRACTION = 0.5
# Approximate matching compares each unknown word with each name, which is quadratic in a verse.
_MAX_FUZZY_VERSE_WORDS = 500

Spelling = tuple[str, ...]


class Mention(NamedTuple):
    """A spelling in a verse, and the names that it can be a form of."""

    spelling: Spelling
    names: frozenset[str]


class _TokenisedVerse(NamedTuple):
    words: list[str]
    is_capitalised: list[bool]
    """Whether each word is capitalised and not sentence-initial."""


@dataclass(frozen=True)
class NameCounter:
    """Counts names, with target forms induced independently of any run's sources or decisions."""

    signature: str
    forms: dict[Spelling, frozenset[str]]
    vocabulary: frozenset[str]

    @classmethod
    def from_snapshot(
        cls, snapshot: Snapshot, target: str, scored_spans: Spans
    ) -> "NameCounter | None":
        """Induce forms from the books of `scored_spans`. Return None if no pivot edition exists."""
        books = np.unique(scored_spans.keys // BOOK) * BOOK
        is_scripture = scored_spans.keys[0] < FIRST_SEGMENT
        edition_cache = EditionCache(
            snapshot, Spans(books, books + (BOOK - 1)) if is_scripture else None
        )
        editions = edition_cache.sort_by_size(snapshot.list_parallel_editions(target))
        pivot = _select_pivot(edition_cache, target, editions)
        if pivot is None:
            return None
        reference_editions = {
            edition: edition_cache.load_edition(edition)
            for edition in edition_cache.select_reference_editions(
                pivot, editions, _REFERENCE_EDITION_COUNT
            )
        }
        names = detect_names(pivot, edition_cache.load_edition(pivot), reference_editions).names
        spans, words = edition_cache.load_edition(target)
        forms = induce_forms(names, spans, words, target).forms
        target_words = WordSequence.from_texts(snapshot.read_verses(target).texts)
        return cls(
            f"pivot:{pivot}|close:{MIN_SPELLING_SIMILARITY}",
            _index_name_forms(forms, names.names, words),
            frozenset(map(_normalise_word, target_words.surface_forms)),
        )

    def compute_statistics(
        self, hypotheses: Sequence[str], references: Verses
    ) -> dict[str, np.ndarray]:
        """Return, for each metric, [verse, 2]: the counts of matched names and of all names."""
        reference_verses = _tokenise_verses(references.texts)
        mentions_by_verse = [
            set(self._find_exact_mentions(verse.words)) for verse in reference_verses
        ]
        chapters = (references.keys // CHAPTER).tolist()
        mentions_by_chapter: dict[int, dict[str, Mention]] = defaultdict(dict)
        for chapter, verse, mentions in zip(
            chapters, reference_verses, mentions_by_verse, strict=True
        ):
            if len(verse.words) <= _MAX_FUZZY_VERSE_WORDS:
                for mention in sorted(mentions, key=lambda mention: mention.spelling):
                    mentions_by_chapter[chapter][_romanise_spelling(mention.spelling)] = mention
        recall, precision = [], []
        for verse, chapter, reference_mentions in zip(
            _tokenise_verses(hypotheses), chapters, mentions_by_verse, strict=True
        ):
            hypothesis_mentions = {
                *self._find_exact_mentions(verse.words),
                *self._find_fuzzy_mentions(verse, mentions_by_chapter[chapter]),
            }
            recall.append(_count_matched_names(reference_mentions, hypothesis_mentions))
            precision.append(_count_matched_names(hypothesis_mentions, reference_mentions))
        return {RECALL: np.array(recall, np.float64), PRECISION: np.array(precision, np.float64)}

    def _find_exact_mentions(self, words: Sequence[str]) -> Iterator[Mention]:
        start = 0
        while start < len(words):
            ngrams = (
                tuple(words[start:end]) for end in range(min(start + 7, len(words)), start, -1)
            )
            spelling = next((ngram for ngram in ngrams if ngram in self.forms), ())
            if spelling:
                yield Mention(spelling, self.forms[spelling])
            start += len(spelling) or 1

    def _find_fuzzy_mentions(
        self, verse: _TokenisedVerse, chapter_mentions: dict[str, Mention]
    ) -> Iterator[Mention]:
        """Match each out-of-vocabulary word to the most similar name in its chapter."""
        for word, is_capitalised in zip(verse.words, verse.is_capitalised, strict=True):
            if word not in self.vocabulary:
                close_matches = []
                if len(verse.words) <= _MAX_FUZZY_VERSE_WORDS and len(word) <= MAX_NAME_LENGTH:
                    close_matches = get_close_matches(
                        _romanise_spelling([word]), chapter_mentions, 1, MIN_SPELLING_SIMILARITY
                    )
                if close_matches or is_capitalised:
                    yield Mention(
                        (word,),
                        chapter_mentions[close_matches[0]].names if close_matches else frozenset(),
                    )


def _select_pivot(edition_cache: EditionCache, target: str, editions: Sequence[str]) -> str | None:
    """Prefer English, whose names are not inflected, and then the largest edition."""
    min_verse_count = _MIN_PIVOT_COVERAGE * len(edition_cache.load_verses(target))
    sorted_editions = sorted(
        editions,
        key=lambda edition: edition_cache.snapshot.get_edition(edition).language not in ENGLISH,
    )
    eligible_editions = (
        edition
        for edition in sorted_editions
        if len(edition_cache.load_verses(edition)) >= min_verse_count
        and edition_cache.capitalises_names(edition)
    )
    return next(eligible_editions, None)


def _index_name_forms(
    forms: Sequence[InducedForm], names: Sequence[str], words: WordSequence
) -> dict[Spelling, frozenset[str]]:
    """Keep the forms that are names wherever they occur, and not ordinary words as well."""
    names_by_spelling: dict[Spelling, set[str]] = defaultdict(set)
    name_fractions: dict[Spelling, float] = defaultdict(float)
    name_set = set(names)
    for form, verse in zip(
        forms, _tokenise_verses([_trim_lower_case_words(form.form) for form in forms]), strict=True
    ):
        name = names[form.name_index]
        # Pharisee and Pharisees are one name.
        names_by_spelling[tuple(verse.words)].add(name[:-1] if name[:-1] in name_set else name)
        name_fractions[tuple(verse.words)] += form.precision
    folded_words, tokens = words.lowercase_encoding
    capital_counts = np.bincount(tokens, words.has_capital, len(folded_words))
    capitalised_mask = capital_counts > 0.9 * np.bincount(tokens, minlength=len(folded_words))
    proper_nouns = {
        _normalise_word(word)
        for word, is_capitalised in zip(folded_words, capitalised_mask, strict=True)
        if is_capitalised
    }
    return {
        spelling: frozenset(spelling_names)
        for spelling, spelling_names in names_by_spelling.items()
        if name_fractions[spelling] >= _MIN_NAME_FRACTION
        and (not words.is_cased or proper_nouns.intersection(spelling))
    }


def _trim_lower_case_words(form: str) -> str:
    """Drop the lower-case words that were induced along with a capitalised name."""
    words = form.split()
    capital_indices = [index for index, word in enumerate(words) if word != fold_case(word)]
    return (
        " ".join(words[capital_indices[0] : capital_indices[-1] + 1]) if capital_indices else form
    )


def _count_matched_names(
    mentions: Iterable[Mention], other_mentions: Iterable[Mention]
) -> tuple[int, int]:
    """Return how many distinct names of `mentions` are in `other_mentions`, and their total."""
    other_names = frozenset().union(*(mention.names for mention in other_mentions))
    is_matched_by_name = {
        mention.names or mention.spelling: bool(mention.names & other_names) for mention in mentions
    }
    return sum(is_matched_by_name.values()), len(is_matched_by_name)


def _tokenise_verses(texts: Sequence[str]) -> list[_TokenisedVerse]:
    words = WordSequence.from_texts(texts)
    normalised_words = list(map(_normalise_word, words.surface_forms))
    tokens = [normalised_words[token] for token in words.tokens.tolist()]
    is_capitalised = (words.has_capital & ~words.is_sentence_start).tolist()
    return [
        _TokenisedVerse(tokens[start:end], is_capitalised[start:end])
        for start, end in pairwise(words.verse_starts.tolist())
    ]


def _normalise_word(word: str) -> str:
    return fold_case(word).strip(APOSTROPHES)


def _romanise_spelling(spelling: Sequence[str]) -> str:
    return romanise("".join(spelling))
