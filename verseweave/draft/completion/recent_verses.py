"""A cache model of the verses accepted since the drafter was trained, which updates at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from verseweave.draft.completion.vocabulary import has_literal
from verseweave.draft.model.seed_model import SeedModel
from verseweave.text.tokenise import fold_case

_SOURCE_COUNT = 4
_MAX_SOURCE_WORD_COUNT = 150
"""A source word in more verses than this says little, and would be slow to look up."""
_MAX_ASSOCIATED_WORDS = 150
_CONTEXT_LENGTHS = 1, 2, 3

SourceWord = tuple[int, str]
"""A source's rank, and a lower-cased token."""


class RecentVerses:
    """Counts of target n-grams, and of the target words in the verses of each source word."""

    def __init__(self, seed_model: SeedModel) -> None:
        self._target = seed_model.target
        verses = zip(*(alignment.verses for alignment in seed_model.state.alignments), strict=True)
        self._source_counts = Counter(word for verse in verses for word in _list_words(verse))
        self._target_counts = Counter[str]()
        self._cooccurrences: dict[SourceWord, Counter[str]] = defaultdict(Counter)
        self._successors: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)

    def add_verse(self, tokens: Sequence[str], tokens_by_source: Sequence[Sequence[str]]) -> None:
        """Count a verse. `tokens_by_source` has the drafter's selected sources, by rank."""
        words = [token for token in dict.fromkeys(tokens) if not has_literal(token)]
        self._target_counts.update(words)
        for source_word in _list_words(tokens_by_source):
            self._source_counts[source_word] += 1
            if self._source_counts[source_word] <= _MAX_SOURCE_WORD_COUNT:
                self._cooccurrences[source_word].update(words)
        for index, token in enumerate(tokens):
            for length in _CONTEXT_LENGTHS:
                if length <= index and not has_literal(token):
                    self._successors[tuple(tokens[index - length : index])][token] += 1

    def list_words(self) -> Iterable[str]:
        return self._target_counts.keys()

    def associate_words(self, tokens_by_source: Sequence[Sequence[str]]) -> dict[str, float]:
        """Return the words that co-occur best with a verse's source words, with scores up to 1."""
        scores_by_source: list[dict[str, float]] = [{} for _ in range(_SOURCE_COUNT)]
        for source_word in _list_words(tokens_by_source):
            scores, source_count = (
                scores_by_source[source_word[0]],
                self._source_counts[source_word],
            )
            if source_count <= _MAX_SOURCE_WORD_COUNT:
                for word, count in self._cooccurrences.get(source_word, {}).items():
                    score = count**2 / ((source_count + 1) * self._count_word(word))
                    scores[word] = max(score, scores.get(word, 0))
        mean_scores: dict[str, float] = defaultdict(float)
        for scores in scores_by_source:
            for word, score in scores.items():
                mean_scores[word] += score / min(len(tokens_by_source), _SOURCE_COUNT)
        return dict(sorted(mean_scores.items(), key=lambda item: -item[1])[:_MAX_ASSOCIATED_WORDS])

    def list_successors(self, tokens: Sequence[str]) -> list[Counter[str]]:
        """Return the counts of what followed the last token, the last two and the last three."""
        contexts = (tuple(tokens[-length:]) for length in _CONTEXT_LENGTHS if length <= len(tokens))
        return [self._successors[context] for context in contexts if context in self._successors]

    def _count_word(self, word: str) -> int:
        word_id = self._target.word_ids.get(word)
        return self._target_counts[word] + (
            int(self._target.frequencies[word_id]) if word_id else 0
        )


def _list_words(tokens_by_source: Sequence[Sequence[str]]) -> list[SourceWord]:
    return [
        (rank, word)
        for rank, tokens in enumerate(tokens_by_source[:_SOURCE_COUNT])
        for word in dict.fromkeys(map(fold_case, tokens))
    ]
