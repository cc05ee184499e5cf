"""A system's weight relative to the drafter, estimated without references.

See docs/combining.md for the method. All amounts of text are in characters.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from verseweave.catalog.runs import HypothesisBatch
from verseweave.consensus.evidence import EvidenceBySpan, VerseEvidence
from verseweave.text.tokenise import Tokeniser

_MAX_VERSES = 500
_PARITY_SUPPORT = 0.9
"""The relative support of a system that would get the drafter's weight.

It is above `_MAX_SUPPORT`, because a hypothesis counts each of its n-grams as certain, and so
displaces the drafter's fractional counts unless it has about half their weight or less."""
_MAX_SUPPORT = 0.69
"""Support above this indicates shared errors, not a better system."""
_SUPPORT_EXPONENT = 2.5
_NOVELTY_COEFFICIENT = 100.0
_MIN_ATTESTED_TRIGRAM_FRACTION = 0.75
_MIN_LENGTH_RATIO = 0.85
"""Text that a hypothesis lacks of this fraction of the expected length counts as unsupported."""
_MIN_WEIGHT, _MAX_WEIGHT = 0.01, 6.0


def estimate_relative_weight(
    batch: HypothesisBatch,
    evidence_by_span: EvidenceBySpan,
    seed_texts: Sequence[str],
    tokeniser: Tokeniser,
) -> float:
    """Return the weight of the system that wrote `batch`, where the drafter's is 1."""
    spans = zip(batch.spans.keys.tolist(), batch.spans.last_keys.tolist(), strict=True)
    verses = [
        (hypothesis.text, evidence_by_span[span])
        for span, hypothesis in zip(spans, batch.hypotheses, strict=True)
        if span in evidence_by_span
    ]
    if not verses:
        return 1.0
    vocabulary = _SeedVocabulary(seed_texts, tokeniser)
    verses = verses[:: -(-len(verses) // _MAX_VERSES)]
    measurements = [vocabulary.measure_verse(text, evidence) for text, evidence in verses]
    length, supported_length, novel_length, sample_length, supported_sample_length = np.sum(
        measurements, 0
    )
    expected_novelty = vocabulary.hapax_fraction + np.mean(
        [evidence.unknown_fraction for _, evidence in verses]
    )
    # The drafter cannot judge a novel word. Those beyond the expected amount count as unsupported.
    novelty = min(novel_length / length, expected_novelty, 0.9)
    support = supported_length / (length * (1 - novelty))
    relative_support = support * sample_length / max(supported_sample_length, 1)
    weight = (min(relative_support, _MAX_SUPPORT) / _PARITY_SUPPORT) ** _SUPPORT_EXPONENT
    weight *= np.exp(_NOVELTY_COEFFICIENT * novelty**4)
    return float(np.clip(weight, _MIN_WEIGHT, _MAX_WEIGHT))


class _SeedVocabulary:
    """The seed's tokens and their letter trigrams."""

    def __init__(self, seed_texts: Sequence[str], tokeniser: Tokeniser) -> None:
        self._tokeniser = tokeniser
        self._counts = Counter(tokeniser.split_lowercase(" ".join(seed_texts)))
        self._trigrams = {trigram for token in self._counts for trigram in _list_trigrams(token)}
        hapax_length = sum(len(token) for token, count in self._counts.items() if count == 1)
        self.hapax_fraction = hapax_length / sum(map(len, self._counts.elements()))
        """The Good-Turing estimate of the fraction of new text that is in unseen words."""

    def measure_verse(self, text: str, evidence: VerseEvidence) -> list[float]:
        """Return three lengths for `text`, and two for the mean sample.

        They are the total length, that of the tokens that the samples support, and for `text`,
        that of its novel tokens: those with a plausible spelling that the drafter cannot write.
        """
        slot_counts = np.bincount(
            evidence.alternative_slots.ravel(), evidence.alternative_weights.ravel()
        )
        expected_counts = dict(zip(evidence.vocabulary, slot_counts.tolist(), strict=False))

        def measure_support(tokens: Sequence[str]) -> tuple[int, float]:
            return sum(map(len, tokens)), sum(
                len(token) * min(count, expected_counts.get(token, 0))
                for token, count in Counter(tokens).items()
            )

        tokens = self._tokeniser.split_lowercase(text)
        length, supported_length = measure_support(tokens)
        novel_tokens = filter(self._is_plausible_unseen, set(tokens) - set(evidence.vocabulary))
        sample_lengths = [
            measure_support(self._tokeniser.split_lowercase(sample_text))
            for sample_text in evidence.sample_texts or [""]
        ]
        return [
            max(length, _MIN_LENGTH_RATIO * evidence.expected_letter_count),
            supported_length,
            sum(map(len, novel_tokens)),
            *np.mean(sample_lengths, 0),
        ]

    def _is_plausible_unseen(self, token: str) -> bool:
        attested_count = sum(trigram in self._trigrams for trigram in _list_trigrams(token))
        is_plausible = attested_count >= _MIN_ATTESTED_TRIGRAM_FRACTION * len(token)
        return is_plausible and token not in self._counts


def _list_trigrams(token: str) -> list[str]:
    padded_token = f" {token} "
    return [padded_token[start : start + 3] for start in range(len(token))]
