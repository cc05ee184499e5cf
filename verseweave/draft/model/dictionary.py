"""A bilingual dictionary, whose entries are looked up in the tokens of every source.

A gloss is in the language of a few sources at most. The other sources' words for it are those that
share its verses in the sources' full text.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from verseweave.draft.model.associations import WordIndex, build_indicator_matrix, list_ngrams
from verseweave.text.tokenise import Tokeniser, fold_case

_INFLECTED_SCORE = 0.7
"""The score of a token that matches a gloss except for its suffix."""
_ROOT_LETTERS, _MAX_SUFFIX_LETTERS = 4, 3
_MAX_VERSE_FRACTION = 0.25
"""A gloss in more of the verses than this is a function word, and gets no associations."""

Glosses = Sequence[Sequence[str]]
"""Pairs of a gloss in one source's language and a target headword."""
GlossAssociations = dict[str, list[tuple[int, float]]]
"""For each character n-gram of one source, the ids of the entries that it predicts, with scores."""


class DictionaryEntry(NamedTuple):
    """A gloss and all of its headwords, lower-cased."""

    gloss: str
    headwords: tuple[str, ...]


class _GlossMatcher:
    """Finds the glosses of one source's language in that source's tokens."""

    def __init__(self, glosses: dict[int, str], tokeniser: Tokeniser) -> None:
        self.tokens_by_entry = {
            entry_id: tokens
            for entry_id, gloss in glosses.items()
            if (tokens := tokeniser.split_lowercase(gloss))
        }
        self._entry_ids_by_root: dict[str, list[int]] = defaultdict(list)
        for entry_id, tokens in self.tokens_by_entry.items():
            self._entry_ids_by_root[tokens[0][:_ROOT_LETTERS]].append(entry_id)
        self.match_token = cache(self._match_token)

    def _match_token(self, token: str) -> dict[int, float]:
        """Return the score of each entry whose gloss `token` can start."""
        entry_ids = self._entry_ids_by_root.get(token[:_ROOT_LETTERS], [])
        glosses = [(entry_id, self.tokens_by_entry[entry_id]) for entry_id in entry_ids]
        exact_scores = {entry_id: 1.0 for entry_id, tokens in glosses if tokens[0] == token}
        if any(tokens == [token] for _, tokens in glosses):
            return exact_scores
        return exact_scores | {
            entry_id: _INFLECTED_SCORE
            for entry_id, (word, *other_words) in glosses
            if not other_words and token.startswith(word[: max(_ROOT_LETTERS, len(word) - 2)])
            if abs(len(token) - len(word)) <= _MAX_SUFFIX_LETTERS
        }

    def find_glosses(self, tokens: list[str]) -> Iterator[tuple[int, int, float]]:
        """Yield the index, entry id and score of each gloss in the lower-cased `tokens`."""
        for index, token in enumerate(tokens):
            for entry_id, score in self.match_token(token).items():
                other_words = self.tokens_by_entry[entry_id][1:]
                if tokens[index + 1 : index + 1 + len(other_words)] == other_words:
                    yield index, entry_id, score

    def find_verses(self, word_index: WordIndex, entry_count: int) -> sparse.csr_array:
        """Return [entry, verse]: 1 where the verse has every word of the entry's gloss."""
        word_ids = {word: word_id for word_id, word in enumerate(word_index.words)}
        required_counts = np.ones(entry_count)
        cells = [
            (entry_id, word_id)
            for word, word_id in word_ids.items()
            for entry_id in self.match_token(word)
        ]
        for entry_id, tokens in self.tokens_by_entry.items():
            required_counts[entry_id] = len(set(tokens))
            cells += [(entry_id, word_ids[token]) for token in tokens[1:] if token in word_ids]
        rows, columns = np.array(cells, np.int64).reshape(-1, 2).T
        entry_words = build_indicator_matrix(rows, columns, (entry_count, len(word_ids)))
        counts = (entry_words @ word_index.verse_words.T).tocoo()
        is_complete = counts.data >= required_counts[counts.row]
        return build_indicator_matrix(
            counts.row[is_complete], counts.col[is_complete], counts.shape
        )


class Dictionary:
    """The entries for the selected sources. Every argument has one item for each of those."""

    def __init__(
        self,
        glosses: Sequence[Glosses],
        tokenisers: Sequence[Tokeniser],
        seed_tokens: Sequence[Sequence[Sequence[str]]],
        associations: Sequence[GlossAssociations],
    ) -> None:
        self._tokenisers, self._associations = tokenisers, associations
        entries_by_source = list(map(_group_headwords, glosses))
        self.entries = sorted({entry for entries in entries_by_source for entry in entries})
        entry_ids = {entry: entry_id for entry_id, entry in enumerate(self.entries)}
        self._matchers = {
            source: _GlossMatcher(
                {entry_ids[entry]: entry.gloss for entry in entries}, tokenisers[source]
            )
            for source, entries in enumerate(entries_by_source)
            if entries
        }
        counts = np.zeros((len(glosses), len(self.entries)))
        for source, matcher in self._matchers.items():
            for tokens in seed_tokens[source]:
                for _, entry_id, score in matcher.find_glosses(list(map(fold_case, tokens))):
                    counts[source, entry_id] += score
        self.seed_counts = counts.max(0)
        """[entry]: the count of its gloss in the source side of the seed."""
        self.best_scores = np.zeros((len(glosses), len(self.entries)), np.float32)
        """[source, entry]: the highest score that a token of the source can have."""
        for source_scores, source_associations in zip(self.best_scores, associations, strict=False):
            for scored_entries in source_associations.values():
                for entry_id, score in scored_entries:
                    source_scores[entry_id] = max(source_scores[entry_id], score)
        self._get_associated_entries = cache(self._find_associated_entries)

    def compute_associations(self, full_texts: Sequence[Sequence[str]]) -> list[GlossAssociations]:
        """Return each source's associations, from the sources' parallel `full_texts`."""

        def build_index(source: int) -> WordIndex:
            return WordIndex.from_texts(full_texts[source], self._tokenisers[source])

        verse_sets = sparse.csr_array((len(self.entries), len(full_texts[0])), dtype=np.float32)
        scope = np.zeros(len(full_texts[0]), bool)
        for source, matcher in self._matchers.items():
            word_index = build_index(source)
            verse_sets = verse_sets.maximum(matcher.find_verses(word_index, len(self.entries)))
            scope |= word_index.has_verse
        is_content_word = verse_sets.sum(axis=1) < _MAX_VERSE_FRACTION * scope.sum()
        verse_sets = sparse.diags_array(is_content_word.astype(np.float32)) @ verse_sets
        associations = []
        for word_index in map(build_index, range(len(full_texts))):
            scores = word_index.score_ngrams(verse_sets, scope).tocoo()
            associations.append(source_associations := GlossAssociations())
            for entry_id, ngram_id, score in zip(
                scores.row.tolist(), scores.col.tolist(), scores.data.tolist(), strict=True
            ):
                source_associations.setdefault(word_index.ngrams[ngram_id], []).append(
                    (entry_id, round(score, 2))
                )
        return associations

    def _find_associated_entries(self, source: int, token: str) -> dict[int, float]:
        scored_entries = (
            scored_entry
            for ngram in list_ngrams(token)
            for scored_entry in self._associations[source].get(ngram, ())
        )
        return dict(sorted(scored_entries, key=lambda scored_entry: scored_entry[1]))

    def find_glosses(self, source: int, tokens: list[str]) -> Iterable[tuple[int, int, float]]:
        """Return the index, entry id and score of each gloss in the lower-cased `tokens`."""
        return self._matchers[source].find_glosses(tokens) if source in self._matchers else ()

    def find_associations(self, source: int, tokens: list[str]) -> Iterator[tuple[int, int, float]]:
        """Yield the same for each of `tokens` that is associated with a gloss."""
        for index, token in enumerate(tokens if self._associations else ()):
            for entry_id, score in self._get_associated_entries(source, token).items():
                yield index, entry_id, score


def _group_headwords(glosses: Glosses) -> list[DictionaryEntry]:
    headwords_by_gloss = defaultdict(set)
    for gloss, headword in glosses:
        headwords_by_gloss[fold_case(gloss)].add(fold_case(headword))
    return [
        DictionaryEntry(gloss, tuple(sorted(headwords)))
        for gloss, headwords in headwords_by_gloss.items()
    ]
