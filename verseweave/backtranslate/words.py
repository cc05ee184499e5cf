"""The gloss of one source word: a head that is chosen in context, and its modifiers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from verseweave.backtranslate.links import LinkIndex
from verseweave.backtranslate.modifiers import ModifierModel
from verseweave.backtranslate.stems import StemIndex
from verseweave.text.tokenise import fold_case, is_word

_MAX_RARE_FREQUENCY = 4
"""Up to this frequency, a word's counts are interpolated with those of its stem."""
_STEM_WEIGHT = 1.0
_MIN_LINK_COUNT = 0.5
_MIN_RELATIVE_PROBABILITY = 0.2
"""A head below this fraction of the best one is alignment noise, which no context may select."""
_MAX_CHANCE_PROBABILITY, _MIN_LIFT = 0.25, 1.4
_MAX_CANDIDATES = 4
_CONTEXT_PSEUDOCOUNT = 8.0


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A possible gloss of a word."""

    head_id: int
    gloss: str
    probability: float
    link_count: float
    """The expected number of links to this head. It is 0 if only the stem suggests it."""
    stem_coverage: float
    """The share of the word that is in the stem that suggests this head, or 0."""
    is_name: bool


class WordModel:
    """Ranks the glosses of a word. A context can only reorder the word's usual glosses."""

    def __init__(self, links: LinkIndex) -> None:
        self._links = links
        self._stems, self._modifiers = StemIndex(links), ModifierModel(links)
        self._get_candidates = cache(self._list_candidates)
        self._get_context_counts = cache(self._count_context_heads)

    def format_words(self, target_ids: Iterable[int]) -> str:
        return " ".join(self._links.target.surface_forms[word_id] for word_id in target_ids)

    def rank_candidates(self, word: str, left_token: str, right_token: str) -> list[Candidate]:
        """Return the glosses of `word`, best first. A neighbour is "" at the edge of the verse."""
        word = fold_case(word)
        candidates = self._get_candidates(word)
        word_ids = self._links.source.word_ids
        # Context must not exchange one name for another, or a pronoun for a name.
        if len(candidates) < 2 or candidates[0].is_name or word not in word_ids:
            return candidates
        scores = [_CONTEXT_PSEUDOCOUNT * candidate.probability for candidate in candidates]
        for offset, token in ((-1, left_token), (1, right_token)):
            neighbour_id = word_ids.get(fold_case(token))
            if neighbour_id is not None and is_word(token):
                counts = self._get_context_counts(word, offset, neighbour_id)
                for index, candidate in enumerate(candidates):
                    scores[index] += 0 if candidate.is_name else counts[index]
        return [candidates[index] for index in np.argsort(np.negative(scores), kind="stable")]

    def _count_context_heads(self, word: str, offset: int, neighbour_id: int) -> list[float]:
        """Count each candidate of `word` where `neighbour_id` is at `offset` from it."""
        links = self._links
        indices = links.get_occurrences(links.source.word_ids[word])
        indices = indices[links.source.get_neighbour_ids(indices, offset) == neighbour_id]
        head_ids, weights = links.head_ids[indices], links.head_weights[indices]
        return [
            float(weights[head_ids == candidate.head_id].sum())
            for candidate in self._get_candidates(word)
        ]

    def _list_candidates(self, word: str) -> list[Candidate]:
        links = self._links
        word_id = links.source.word_ids.get(word)
        frequency = 0 if word_id is None else int(links.frequencies[word_id])
        link_counts = {} if word_id is None else links.get_head_counts(word_id)
        is_rare = frequency <= _MAX_RARE_FREQUENCY
        if is_rare and max(link_counts.values(), default=0) < _MIN_LINK_COUNT:
            frequency, link_counts = 0, {}  # a word that was never linked is like an unseen one
        counts = dict(link_counts)
        if match := self._stems.find_match(word) if is_rare else None:
            counts[match.head_id] = counts.get(match.head_id, 0) + _STEM_WEIGHT * match.probability
        # The inflections of one head are one candidate, in the most frequent form.
        head_ids_by_stem: dict[int, list[int]] = defaultdict(list)
        for head_id in sorted(counts, key=lambda head_id: -counts[head_id]):
            head_ids_by_stem[links.target.side.stems[0][head_id]].append(head_id)
        probabilities = {
            head_ids[0]: sum(counts[head_id] for head_id in head_ids) / (frequency + _STEM_WEIGHT)
            for head_ids in head_ids_by_stem.values()
        }
        best_ids = sorted(probabilities, key=lambda head_id: -probabilities[head_id])
        if word_id is not None and not is_rare:
            # The aligner links a word that has no counterpart to any frequent word that is free.
            best_ids = [
                head_id
                for head_id in best_ids[: 2 * _MAX_CANDIDATES]
                if probabilities[head_id] >= _MAX_CHANCE_PROBABILITY
                or links.compute_lift(word_id, head_id) >= _MIN_LIFT
            ]
        if word_id is not None and links.source.is_name[word_id]:
            # Where the published edition often has a pronoun, the name is still the literal gloss.
            best_ids = [
                head_id
                for head_id in best_ids
                if links.target.is_name[head_id]
                and 2 * probabilities[head_id] >= probabilities[best_ids[0]]
            ] or best_ids
        return [
            Candidate(
                head_id=head_id,
                gloss=self.format_words(self._modifiers.expand_head(word, head_id)),
                probability=probabilities[head_id],
                link_count=sum(
                    link_counts.get(form_id, 0)
                    for form_id in head_ids_by_stem[links.target.side.stems[0][head_id]]
                ),
                stem_coverage=match.coverage if match and match.head_id == head_id else 0,
                is_name=bool(links.target.is_name[head_id]),
            )
            for head_id in best_ids[:_MAX_CANDIDATES]
            if probabilities[head_id] >= _MIN_RELATIVE_PROBABILITY * probabilities[best_ids[0]]
        ]
