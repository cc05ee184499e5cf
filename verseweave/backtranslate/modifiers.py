"""The target words that a source word expresses besides its head: "they", "will", "not"."""

from collections import defaultdict
from functools import cache

import numpy as np
from scipy import sparse

from verseweave.backtranslate.links import NO_INDEX, LinkIndex

_OFFSETS = (-3, -2, -1, 1, 2)
"""The positions of a modifier, relative to the head."""
_MIN_HEAD_WEIGHT = 0.3
_MIN_USUAL_RATE = 0.15
_MIN_PROBABILITY = 0.55
_MIN_PREDICTED_PROBABILITY = 0.33
"""The threshold if an affix predicts the modifier: translations rephrase half of its uses."""
_AFFIX_WEIGHT = 1.5
"""The number of occurrences that the estimate from a word's affixes counts for."""
_MAX_AFFIX_LENGTH, _MIN_STEM_LENGTH = 6, 3
_AFFIX_PSEUDOCOUNT = 4
_MIN_AFFIX_RATE, _MIN_AFFIX_LIFT = 0.2, 4


def _list_affixes(word: str) -> list[str]:
    lengths = range(1, min(_MAX_AFFIX_LENGTH, len(word) - _MIN_STEM_LENGTH) + 1)
    return [affix for length in lengths for affix in (f"{word[:length]}-", f"-{word[-length:]}")]


class ModifierModel:
    """A modifier recurs near the head, in its clause, and translates no other source token.

    It depends on the source word and its affixes, never on the context: the context would restore
    a negation that the team's verse has lost.
    """

    def __init__(self, links: LinkIndex) -> None:
        self._links = links
        self._modifier_ids = self._collect_modifiers()
        token_indices, columns = np.nonzero(self._modifier_ids != NO_INDEX)
        modifier_ids = self._modifier_ids[token_indices, columns]
        word_ids, words = links.source.side.tokens[token_indices], links.source.side.words
        target_size = len(links.target.side.words)
        self._mean_offsets = np.bincount(
            modifier_ids, np.take(_OFFSETS, columns), target_size
        ) / np.bincount(modifier_ids, minlength=target_size).clip(1)
        linked_counts = np.bincount(
            links.source.side.tokens, links.head_weights >= _MIN_HEAD_WEIGHT
        )
        self._rates = sparse.csr_array(
            (1 / linked_counts[word_ids], (word_ids, modifier_ids)), shape=(len(words), target_size)
        )
        self._rate_totals, self._word_count = (
            self._rates.sum(axis=0),
            np.count_nonzero(linked_counts),
        )
        self._word_ids_by_affix: dict[str, list[int]] = defaultdict(list)
        for word_id in np.flatnonzero(linked_counts).tolist():
            for affix in _list_affixes(words[word_id]):
                self._word_ids_by_affix[affix].append(word_id)
        self._get_affix_rates = cache(self._compute_affix_rates)

    def _collect_modifiers(self) -> np.ndarray:
        """Return the candidates' word ids, or `NO_INDEX`, with shape [source token, offset]."""
        links, target = self._links, self._links.target
        modifier_ids = np.full((len(links.head_indices), len(_OFFSETS)), NO_INDEX)
        token_indices = np.flatnonzero(links.head_weights >= _MIN_HEAD_WEIGHT)
        head_indices, head_ids = links.head_indices[token_indices], links.head_ids[token_indices]
        clause_indices = np.cumsum(~target.is_word[target.side.tokens])
        explaining_indices = self._find_explaining_tokens()
        for column, offset in enumerate(_OFFSETS):
            word_ids = target.get_neighbour_ids(head_indices, offset)
            indices = (head_indices + offset).clip(0, len(clause_indices) - 1)
            source_indices = explaining_indices[indices]
            is_modifier = (
                (word_ids != head_ids)
                & target.is_word[word_ids]
                & (~target.is_name[word_ids] | target.is_name[head_ids])
                & (clause_indices[indices] == clause_indices[head_indices])
                & ((source_indices == NO_INDEX) | (source_indices == token_indices))
                & (modifier_ids[token_indices] != word_ids[:, None]).all(axis=1)
            )
            modifier_ids[token_indices[is_modifier], column] = word_ids[is_modifier]
        return modifier_ids

    def _find_explaining_tokens(self) -> np.ndarray:
        """Return each target token's source token, if their link is usual for the source word.

        The aligner favours one-to-one links, so it gives a modifier to any free source token.
        """
        links = self._links
        source_indices = links.source_indices.copy()
        target_indices = np.flatnonzero(source_indices != NO_INDEX)
        word_ids = links.source.side.tokens[source_indices[target_indices]].astype(np.int64)
        pair_ids = (
            word_ids * len(links.target.side.words) + links.target.side.tokens[target_indices]
        )
        _, pair_indices, pair_counts = np.unique(pair_ids, return_inverse=True, return_counts=True)
        other_counts = pair_counts[pair_indices] - 1
        is_unusual = other_counts < _MIN_USUAL_RATE * links.frequencies[word_ids]
        source_indices[target_indices[is_unusual]] = NO_INDEX
        return source_indices

    def _compute_affix_rates(self, affix: str) -> dict[int, float]:
        """Map each modifier that `affix` predicts to its mean rate over the words with `affix`."""
        word_ids = self._word_ids_by_affix.get(affix, [])
        if len(word_ids) < _AFFIX_PSEUDOCOUNT:
            return {}
        totals = self._rates[word_ids].sum(axis=0)
        rates = totals / (len(word_ids) + _AFFIX_PSEUDOCOUNT)
        other_rates = (self._rate_totals - totals) / max(self._word_count - len(word_ids), 1)
        is_predicted = (rates >= _MIN_AFFIX_RATE) & (rates >= _MIN_AFFIX_LIFT * other_rates)
        modifier_ids = np.flatnonzero(is_predicted & ~self._links.target.is_name)
        return dict(zip(modifier_ids.tolist(), rates[modifier_ids].tolist(), strict=True))

    def expand_head(self, word: str, head_id: int) -> list[int]:
        """Return `head_id` and the modifiers of the lower-case `word`, in the target's order."""
        links, counts = self._links, defaultdict[int, float](float)
        for affix in _list_affixes(word):
            for modifier_id, rate in self._get_affix_rates(affix).items():
                counts[modifier_id] = max(counts[modifier_id], _AFFIX_WEIGHT * rate)
        predicted_ids = {
            modifier_id
            for modifier_id, count in counts.items()
            if count >= _AFFIX_WEIGHT * _MIN_PREDICTED_PROBABILITY
        }
        word_id = links.source.word_ids.get(word)
        indices = np.empty(0, int) if word_id is None else links.get_occurrences(word_id)
        indices = indices[links.head_weights[indices] >= _MIN_HEAD_WEIGHT]
        rows = self._modifier_ids[indices]
        modifier_ids, observed_counts = np.unique(rows[rows != NO_INDEX], return_counts=True)
        for modifier_id, count in zip(modifier_ids.tolist(), observed_counts.tolist(), strict=True):
            counts[modifier_id] += count
        offsets = {head_id: 0.0}
        for modifier_id, count in counts.items():
            threshold = (
                _MIN_PREDICTED_PROBABILITY if modifier_id in predicted_ids else _MIN_PROBABILITY
            )
            if modifier_id != head_id and count >= threshold * (len(rows) + _AFFIX_WEIGHT):
                observed_offsets = np.take(_OFFSETS, np.nonzero(rows == modifier_id)[1])
                offsets[modifier_id] = float(
                    observed_offsets.mean()
                    if len(observed_offsets)
                    else self._mean_offsets[modifier_id]
                )
        return sorted(offsets, key=offsets.__getitem__)
