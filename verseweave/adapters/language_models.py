"""Forward and backward LSTM language models, which propose substitutes for a word in context."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from verseweave.adapters.devices import select_device
from verseweave.progress import Progress

_VOCABULARY_SIZE = 12_000
_START_ID, _UNKNOWN_ID, _IGNORE_INDEX = 0, 1, -100
_BATCH_SIZE, _MAX_LENGTH = 32, 80


class _LstmLanguageModel(nn.Module):
    def __init__(self, vocabulary_size: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(vocabulary_size, hidden_size)
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTM(hidden_size, hidden_size, batch_first=True)
        self.output = nn.Linear(hidden_size, vocabulary_size)

    def forward(self, lines: Sequence[list[int]]) -> tuple[Tensor, Tensor]:
        """Return logits [token, vocabulary] and labels [token] for the concatenated `lines`."""
        rows = [torch.tensor(line, device=self.output.weight.device) for line in lines]
        labels = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=_IGNORE_INDEX)
        input_ids = functional.pad(labels[:, :-1].clamp(min=_START_ID), (1, 0), value=_START_ID)
        states, _ = self.lstm(self.dropout(self.embeddings(input_ids)))
        is_token = labels != _IGNORE_INDEX
        return self.output(self.dropout(states[is_token])), labels[is_token]


class LanguageModels:
    """Trains both directions on `text`. `words` has two special ids, then words by frequency."""

    def __init__(
        self,
        text: Sequence[Sequence[str]],
        steps: int,
        size: int,
        random_seed: int,
        progress: Progress,
    ) -> None:
        counts = Counter(word for line in text for word in line)
        self.words = ["", "", *(word for word, _ in counts.most_common(_VOCABULARY_SIZE))]
        self._word_ids = {word: index for index, word in enumerate(self.words)}
        lines = [self._encode_line(line)[:_MAX_LENGTH] for line in text if line]
        torch.manual_seed(random_seed)
        device, rng = select_device(allow_mps=False), random.Random(random_seed)
        # The paper uses a dropout of 0.5 at size 256. A smaller model underfits at that rate.
        self._models = nn.ModuleList(
            _LstmLanguageModel(len(self.words), size, 0.5 * min(size / 256, 1)) for _ in range(2)
        ).to(device)
        optimiser = torch.optim.Adam(self._models.parameters(), lr=0.005)
        for _ in progress.track(range(steps), "Training language models", steps):
            batch = rng.choices(lines, k=_BATCH_SIZE)
            optimiser.zero_grad()
            for model, direction in zip(self._models, (1, -1), strict=True):
                functional.cross_entropy(*model([line[::direction] for line in batch])).backward()
            optimiser.step()

    def _encode_line(self, line: Sequence[str]) -> list[int]:
        return [self._word_ids.get(word, _UNKNOWN_ID) for word in line]

    def predict_probabilities(self, lines: Sequence[Sequence[str]]) -> Iterator[np.ndarray]:
        """Yield probabilities [direction, position, word] for each of the non-empty `lines`."""
        forward_model, backward_model = self._models.eval()
        for line in map(self._encode_line, lines):
            with torch.no_grad():
                logits = forward_model([line])[0], backward_model([line[::-1]])[0].flip(0)
            yield torch.stack(logits).softmax(2).cpu().numpy()
