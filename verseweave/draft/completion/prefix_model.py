"""The drafter's next-token distribution after any sequence of tokens, for one verse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from verseweave.draft.decoding import attention
from verseweave.draft.decoding.batch import BeamState, VerseBatch
from verseweave.draft.decoding.features import extract_features
from verseweave.draft.decoding.phrases import PhraseTable
from verseweave.draft.decoding.slots import SLOT_COUNT
from verseweave.draft.nn.scorer import Scorer
from verseweave.draft.nn.softmax import compute_log_softmax
from verseweave.draft.teacher_forcing import encode_references, follow_references

_MAX_CACHED_PREFIXES = 600


@dataclass
class _PrefixNode:
    """A node of the trie of prefixes."""

    beam: BeamState
    children: dict[str, "_PrefixNode"] = field(default_factory=dict)
    probabilities: np.ndarray | None = None


class PrefixModel:
    """Runs the drafter along token prefixes. States are cached, so a keystroke costs one step."""

    def __init__(self, batch: VerseBatch, scorer: Scorer, masks: Mapping[str, str]) -> None:
        """`batch` has one verse, and `masks` maps each of its literals to that literal's mask."""
        self._batch, self._scorer, self._masks = batch, scorer, masks
        self._phrase_table = PhraseTable(batch)
        self._root, self._node_count = _PrefixNode(attention.initialise_beam(batch)), 0
        layout = batch.contexts[0].layout
        self._position_weights = layout.weights[layout.source_indices]

    def predict_slots(self, tokens: Sequence[str]) -> np.ndarray:
        """Return [slot]: the probability that the slot's word follows `tokens`."""
        node = self._find_node(tokens)
        if node.probabilities is None:
            shortlist = extract_features(self._batch, self._phrase_table, node.beam, SLOT_COUNT - 1)
            logits = self._scorer.compute_logits(shortlist.features) - 1e4 * ~shortlist.is_allowed
            node.probabilities = np.zeros(SLOT_COUNT, np.float32)
            node.probabilities[shortlist.slots[0]] = np.exp(compute_log_softmax(logits)[0])
        return node.probabilities

    def align_tokens(self, tokens: Sequence[str]) -> np.ndarray:
        """Return [token, position]: each token's alignment, weighted by source."""
        alignments = [
            self._find_node(tokens[: index + 1]).beam.alignment[0] for index in range(len(tokens))
        ]
        return np.reshape(alignments, (-1, len(self._position_weights))) * self._position_weights

    def compute_coverage(self, tokens: Sequence[str]) -> np.ndarray:
        """Return [position]: how much of each source token `tokens` translate, from 0 to 1."""
        coverage = self._find_node(tokens).beam.coverage[0]
        return np.minimum(coverage / np.maximum(self._batch.fertility[0], 0.3), 1)

    def _find_node(self, tokens: Sequence[str]) -> _PrefixNode:
        if self._node_count > _MAX_CACHED_PREFIXES:
            self._root.children, self._node_count = {}, 0
        node = self._root
        for token in tokens:
            if token not in node.children:
                references = encode_references(self._batch, [[self._masks.get(token, token)]])
                beam = follow_references(self._batch, node.beam, references, 0)
                node.children[token] = _PrefixNode(beam)
                self._node_count += 1
            node = node.children[token]
        return node
