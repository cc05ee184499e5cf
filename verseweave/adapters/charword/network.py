"""A character CNN with a highway layer, an attentional LSTM, and a character decoder.

The attribute names of the modules are the keys of stored checkpoints, and must not change.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

from verseweave.adapters.charword.presets import CharWordSettings
from verseweave.adapters.charword.vocabulary import (
    END_ID,
    PAD_ID,
    SPECIAL_TOKENS,
    UNKNOWN_ID,
    Vocabulary,
)
from verseweave.adapters.checkpoints import Checkpoint, load_checkpoint
from verseweave.adapters.devices import select_device
from verseweave.adapters.transfers import copy_to_device, pad_rows

BEST_WEIGHTS_FILE = "best.pt"
_KERNEL_SIZE = 5
# For each module with one row per token, the key of the vocabulary that indexes those rows.
_VOCABULARY_KEYS = {
    "source.characters": "source_characters",
    "target.characters": "target_characters",
    "speller.characters": "target_characters",
    "speller.output": "target_characters",
    "output": "words",
}


class CharacterDecoder(nn.Module):
    """Generates an out-of-vocabulary word, character by character."""

    def __init__(self, character_count: int, settings: CharWordSettings) -> None:
        super().__init__()
        self.characters = nn.Embedding(character_count, settings.character_size, PAD_ID)
        self.lstm = nn.LSTM(settings.character_size, settings.hidden_size, batch_first=True)
        self.output = nn.Linear(settings.hidden_size, character_count)

    def forward(self, character_ids: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Any]:
        hidden_states, state = self.lstm(self.characters(character_ids), state)
        return self.output(hidden_states), state


class CharacterCnn(nn.Module):
    """Computes a word's embedding from its characters."""

    def __init__(self, character_count: int, settings: CharWordSettings) -> None:
        super().__init__()
        size = settings.hidden_size
        self.characters = nn.Embedding(character_count, settings.character_size, PAD_ID)
        self.filters = nn.Conv1d(settings.character_size, size, _KERNEL_SIZE, padding="same")
        self.highway = nn.Linear(size, 2 * size)
        self.mean, self.variance = nn.Buffer(torch.zeros(size)), nn.Buffer(torch.ones(size))

    def forward(self, character_ids: Tensor) -> Tensor:
        """Map [word, character] to [word, hidden_size]. Padding does not affect the result."""
        activations = self.filters(self.characters(character_ids).transpose(1, 2)).relu()
        pooled_features = (activations * (character_ids != PAD_ID)[:, None]).amax(2)
        projection, gate = self.highway(pooled_features).chunk(2, dim=1)
        vectors = torch.lerp(pooled_features, projection.relu(), gate.sigmoid())
        # Max-pooled vectors are nearly identical, and attention fails to train unless normalised.
        is_training = self.training and self.highway.weight.requires_grad and len(vectors) > 1
        return functional.batch_norm(vectors, self.mean, self.variance, training=is_training)


class EncoderOutput(NamedTuple):
    """The encoded sources. Each tensor is [line, word, ...]."""

    states: Tensor
    keys: Tensor
    is_padding: Tensor


class DecoderState(NamedTuple):
    hidden: Tensor
    cell: Tensor
    attentional: Tensor
    """The previous step's output, for input feeding (Luong et al. 2015)."""


class CharWordModel(nn.Module):
    def __init__(self, vocabulary: Vocabulary, settings: CharWordSettings) -> None:
        super().__init__()
        self.vocabulary, size = vocabulary, settings.hidden_size
        self.source = CharacterCnn(len(vocabulary.source_characters), settings)
        self.target = CharacterCnn(len(vocabulary.target_characters), settings)
        self.encoder = nn.LSTM(size, size, batch_first=True, bidirectional=True)
        self.bridge = nn.Linear(2 * size, 2 * size)
        self.decoder = nn.LSTMCell(2 * size, size)
        self.keys = nn.Linear(2 * size, size, bias=False)
        self.mixer = nn.Linear(3 * size, size, bias=False)
        self.output = nn.Linear(size, len(vocabulary.words))
        self.speller = CharacterDecoder(len(vocabulary.target_characters), settings)
        self.dropout = nn.Dropout(settings.dropout)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def _pad_rows(self, rows: Sequence[list[int]]) -> Tensor:
        return pad_rows(rows, PAD_ID, self.device)

    def _select_positions(self, values: Tensor, lengths: Sequence[int]) -> Tensor:
        """Concatenate the first `lengths[line]` positions of each line of `values`.

        The indices are computed on the host, because indexing by a mask waits for the device.
        """
        mask = torch.arange(values.size(1)) < torch.tensor(lengths)[:, None]
        indices = copy_to_device(mask.flatten().nonzero()[:, 0], self.device)
        return values.flatten(0, 1).index_select(0, indices)

    def encode_characters(self, words: Sequence[str], side: str) -> Tensor:
        """Return character ids as [word, character]. `side` is source or target."""
        return self._pad_rows([self.vocabulary.encode_word(word, side) for word in words])

    def embed_lines(self, lines: Sequence[Sequence[str]], side: str) -> Tensor:
        """Return [line, word, hidden_size]. The CNN runs once for each distinct word."""
        words = list(dict.fromkeys(word for line in lines for word in line))
        word_indices = {word: index for index, word in enumerate(words)}
        cnn = self.source if side == "source" else self.target
        vectors = cnn(self.encode_characters(words, side))
        rows = self._pad_rows([[word_indices[word] for word in line] for line in lines])
        return self.dropout(functional.embedding(rows, vectors))

    def encode_sources(self, lines: Sequence[Sequence[str]]) -> tuple[EncoderOutput, DecoderState]:
        lengths = torch.tensor(list(map(len, lines)))
        # With enforce_sorted=False, torch would copy the permutation synchronously, both ways.
        sorted_lengths, host_order = lengths.sort(descending=True)
        order = copy_to_device(host_order, self.device)
        inverse_order = copy_to_device(host_order.argsort(), self.device)
        embeddings = self.embed_lines(lines, "source").index_select(0, order)
        packed_states, (final_hidden, _) = self.encoder(
            rnn.pack_padded_sequence(embeddings, sorted_lengths, batch_first=True)
        )
        states = rnn.pad_packed_sequence(packed_states, batch_first=True)[0]
        states = states.index_select(0, inverse_order)
        final_hidden = final_hidden.index_select(1, inverse_order)
        is_padding = copy_to_device(torch.arange(states.size(1)) >= lengths[:, None], self.device)
        hidden, cell = self.bridge(torch.cat(list(final_hidden), dim=1)).chunk(2, dim=1)
        return (
            EncoderOutput(states, self.keys(states), is_padding),
            DecoderState(hidden, cell, 0 * cell),
        )

    def decode_step(
        self, embeddings: Tensor, state: DecoderState, encoder_output: EncoderOutput
    ) -> DecoderState:
        hidden, cell = self.decoder(torch.cat([embeddings, state.attentional], dim=1), state[:2])
        # Without scaling, attention saturates early on a tag or a full stop.
        scores = (encoder_output.keys * hidden[:, None]).sum(2) / hidden.size(1) ** 0.5
        scores = scores.masked_fill(encoder_output.is_padding, -torch.inf)
        context = (scores.softmax(1)[:, :, None] * encoder_output.states).sum(1)
        attentional = self.mixer(torch.cat([context, hidden], dim=1)).tanh()
        return DecoderState(hidden, cell, self.dropout(attentional))

    def compute_loss(self, sources: Sequence[list[str]], targets: Sequence[list[str]]) -> Tensor:
        """Return the word-level plus the character-level cross-entropy, per target word."""
        encoder_output, state = self.encode_sources(sources)
        step_outputs, decoder_inputs = [], [[SPECIAL_TOKENS[PAD_ID], *line] for line in targets]
        for embeddings in self.embed_lines(decoder_inputs, "target").unbind(1):
            state = self.decode_step(embeddings, state, encoder_output)
            step_outputs.append(state.attentional)
        word_ids, outputs = self.vocabulary.token_ids["words"], torch.stack(step_outputs, dim=1)
        labels = self._pad_rows(
            [[*(word_ids.get(word, UNKNOWN_ID) for word in line), END_ID] for line in targets]
        )
        label_counts = [len(line) + 1 for line in targets]
        loss = functional.cross_entropy(
            self.output(self._select_positions(outputs, label_counts)),
            self._select_positions(labels, label_counts),
            reduction="sum",
        )
        if target_words := [word for line in targets for word in line]:
            character_ids = self.encode_characters(target_words, "target")
            word_states = self._select_positions(outputs, list(map(len, targets)))
            logits, _ = self.speller(character_ids[:, :-1], (word_states[None], word_states[None]))
            loss = loss + functional.cross_entropy(
                logits.flatten(0, 1),
                character_ids[:, 1:].flatten(),
                ignore_index=PAD_ID,
                reduction="sum",
            )
        return loss / (len(target_words) + len(targets))

    def to_checkpoint(self) -> Checkpoint:
        return {"vocabulary": self.vocabulary.to_dict(), "model": self.state_dict()}

    def copy_parent_weights(self, parent: "CharWordModel") -> None:
        """Copy the weights of `parent`, except those indexed by a vocabulary that was replaced."""
        state_dict, tokens = self.state_dict(), self.vocabulary.to_dict()
        parent_tokens = parent.vocabulary.to_dict()
        for name, weights in parent.state_dict().items():
            key = _VOCABULARY_KEYS.get(name.rpartition(".")[0])
            if not key or tokens[key][: len(parent_tokens[key])] == parent_tokens[key]:
                state_dict[name][: len(weights)] = weights


def load_best_model(stage_directory: Path, settings: CharWordSettings) -> CharWordModel:
    checkpoint = load_checkpoint(stage_directory / BEST_WEIGHTS_FILE)
    model = CharWordModel(Vocabulary.from_dict(checkpoint["vocabulary"]), settings)
    model.load_state_dict(checkpoint["model"])
    return model.to(select_device(allow_mps=False))
