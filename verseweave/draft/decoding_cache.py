"""Decoded verses that are kept between syncs, so that only the most outdated are decoded again."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import SeedModelState, TextsBySource, build_cached_tokeniser
from verseweave.draft.postprocess.detokenise import TokenHypothesis
from verseweave.draft.postprocess.name_constraints import OutputUnit
from verseweave.text.tokenise import is_word

EVICTIONS_PER_SEED_VERSE = 4
"""The number of verses that are decoded again for each new or changed verse of the seed."""
_EVIDENCE_SOURCE_COUNT = 4


class DecodedVerse(NamedTuple):
    """A verse before quotation marks are balanced, literals restored and corrections applied."""

    hypothesis: TokenHypothesis
    capital_level: int | None
    """See `compute_initial_capital_level`."""
    staleness: float = 0.0
    """The sum of `measure_new_evidence` over the changes of the seed since it was decoded."""


@dataclass
class DecodingCache:
    """The decoded verses of one drafter. It is valid until its lexicon or dictionaries change."""

    verses: dict[str, DecodedVerse] = field(default_factory=dict)
    """By the digest of the verse's source texts."""
    seed_digests: set[str] = field(default_factory=set)
    """The seed verses that `DecodedVerse.staleness` accounts for."""

    def evict_verses(self, seed_model: SeedModel, sources: TextsBySource) -> None:
        """Keep the verses of `sources` that the changes in the seed affect least."""
        state = seed_model.state
        seed_digests = [_compute_digest([text]) for text in state.seed]
        is_new = [digest not in self.seed_digests for digest in seed_digests]
        evidence = measure_new_evidence(state, is_new, sources) if self.verses else []
        self.seed_digests = set(seed_digests)
        self.verses = {
            key: verse._replace(staleness=verse.staleness + amount)
            for key, amount in zip(list_verse_keys(sources), evidence, strict=False)
            if (verse := self.verses.get(key)) and not _has_withdrawn_word(verse, seed_model)
        }
        for key in heapq.nlargest(
            EVICTIONS_PER_SEED_VERSE * sum(is_new),
            self.verses,
            lambda key: self.verses[key].staleness,
        ):
            del self.verses[key]

    def to_json(self) -> dict[str, Any]:
        return {
            "seed_digests": sorted(self.seed_digests),
            "verses": {
                key: [
                    [
                        (unit.text, unit.origin, float(unit.confidence), unit.alternatives)
                        for unit in hypothesis.units
                    ],
                    hypothesis.quality_features.tolist(),
                    capital_level,
                    staleness,
                ]
                for key, (hypothesis, capital_level, staleness) in self.verses.items()
            },
        }

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "DecodingCache":
        verses = {}
        for key, (rows, features, capital_level, staleness) in document["verses"].items():
            units = [
                OutputUnit(text, origin, 0.0, confidence=confidence, alternatives=tuple(forms))
                for text, origin, confidence, forms in rows
            ]
            hypothesis = TokenHypothesis(units, np.array(features))
            verses[key] = DecodedVerse(hypothesis, capital_level, staleness)
        return cls(verses, set(document["seed_digests"]))


def list_verse_keys(sources: TextsBySource) -> list[str]:
    """Return the key in `DecodingCache.verses` of each verse of `sources`."""
    return list(map(_compute_digest, zip(*sources, strict=True)))


def measure_new_evidence(
    state: SeedModelState, is_new: Sequence[bool], sources: TextsBySource
) -> list[float]:
    """Return how much the seed verses that `is_new` marks tell about each verse of `sources`.

    This is the mean, over the verse's source words and word pairs, of the squared fraction of their
    occurrences in the seed that are new.
    """
    sums, lengths = np.zeros((2, len(sources[0])))
    for alignment, source_index in zip(
        state.alignments[:_EVIDENCE_SOURCE_COUNT], state.source_indices, strict=False
    ):
        seed_terms = list(map(_list_terms, alignment.verses))
        counts = Counter(chain.from_iterable(seed_terms))
        new_counts = Counter(chain.from_iterable(compress(seed_terms, is_new)))
        weights = {term: (count / counts[term]) ** 2 for term, count in new_counts.items()}
        tokenise_text = build_cached_tokeniser(state.source_tokenisers[source_index])
        for index, text in enumerate(sources[source_index]):
            terms = _list_terms(tokenise_text(text))
            sums[index] += sum(weights.get(term, 0) for term in terms)
            lengths[index] += len(terms)
    return (sums / np.maximum(lengths, 1)).tolist()


def _list_terms(tokens: Sequence[str]) -> list[str | tuple[str, str]]:
    words = list(map(str.lower, tokens))
    return [*words, *pairwise(words)]


def _has_withdrawn_word(verse: DecodedVerse, seed_model: SeedModel) -> bool:
    """Tell whether `verse` took a word from the seed that the seed no longer has."""
    word_ids = seed_model.target.word_ids
    return any(
        unit.origin == "seed" and unit.text not in word_ids and is_word(unit.text)
        for unit in verse.hypothesis.units
    )


def _compute_digest(texts: Iterable[str]) -> str:
    return hashlib.blake2b("\n".join(texts).encode(), digest_size=8).hexdigest()
