"""The charword engine's implementation of `training_loop.Trainer`."""

from collections.abc import Iterator, Sequence

import torch

from verseweave.adapters.charword.decoding import translate_lines
from verseweave.adapters.charword.network import BEST_WEIGHTS_FILE, CharWordModel, load_best_model
from verseweave.adapters.charword.presets import CharWordConfig
from verseweave.adapters.charword.vocabulary import Vocabulary, tokenise_line
from verseweave.adapters.checkpoints import Checkpoint, save_checkpoint
from verseweave.adapters.devices import select_device
from verseweave.adapters.freezing import select_frozen_parameters
from verseweave.adapters.training_loop import TrainingState, generate_epochs

_BATCHES_PER_BUCKET = 16
_MAX_GRADIENT_NORM = 5.0


class CharWordTrainer:
    checkpoint_name = "last.pt"
    dtype = torch.float32

    def __init__(self, config: CharWordConfig) -> None:
        self.config, self.settings = config, config.settings
        self.device = select_device(allow_mps=False)
        torch.manual_seed(config.random_seed)
        self.model = self._build_model().to(self.device)
        self.parameters = [weights for weights in self.model.parameters() if weights.requires_grad]
        self.optimiser = torch.optim.Adam(self.parameters, self.settings.learning_rate, fused=True)

    def _build_model(self) -> CharWordModel:
        settings, vocabulary = self.settings, Vocabulary.read_json(self.config.vocabulary_directory)
        if not self.config.parent_directory:
            return CharWordModel(vocabulary, settings)
        parent = load_best_model(self.config.parent_directory, settings)
        vocabulary = vocabulary.merge_parent(
            parent.vocabulary,
            keep_source=settings.source_vocabulary == "keep",
            keep_target=settings.target_vocabulary == "keep",
        )
        (model := CharWordModel(vocabulary, settings)).copy_parent_weights(parent)
        for parameter in select_frozen_parameters(model, settings):
            parameter.requires_grad = False
        return model

    def generate_batches(self) -> Iterator[list[tuple[str, str]]]:
        """Pairs are bucketed by target length, since a batch costs as much as its longest pair."""
        size, bucket_size = self.settings.batch_size, self.settings.batch_size * _BATCHES_PER_BUCKET
        for pairs, rng in generate_epochs(self.config):
            for offset in range(0, len(pairs), bucket_size):
                bucket = sorted(pairs[offset : offset + bucket_size], key=lambda pair: len(pair[1]))
                batches = [bucket[start : start + size] for start in range(0, len(bucket), size)]
                yield from rng.sample(batches, len(batches))

    def prepare_batch(self, batch: list[tuple[str, str]]) -> list[list[list[str]]]:
        """Return the tokenised sources and the tokenised targets."""
        return [list(map(tokenise_line, lines)) for lines in zip(*batch, strict=True)]

    def train_batch(self, batch: list[list[list[str]]], step: int) -> torch.Tensor:
        self.optimiser.zero_grad()
        loss = self.model.train().compute_loss(*batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, _MAX_GRADIENT_NORM)
        self.optimiser.step()
        return loss.detach()

    def translate_greedily(self, sources: Sequence[str], references: Sequence[str]) -> list[str]:
        return [result.text for result in translate_lines(self.model, sources, beam_size=1)]

    def update_schedule(self, scores: Sequence[float]) -> None:
        plateau_length = scores[::-1].index(max(scores))
        if plateau_length and plateau_length % self.settings.decay_patience == 0:
            self.optimiser.param_groups[0]["lr"] *= self.settings.learning_rate_decay

    def save_best_weights(self) -> None:
        save_checkpoint(self.model.to_checkpoint(), self.config.stage_directory / BEST_WEIGHTS_FILE)

    def build_checkpoint(self, state: TrainingState) -> Checkpoint:
        return {
            **state.to_dict(),
            "optimiser": self.optimiser.state_dict(),
            **self.model.to_checkpoint(),
        }

    def restore_checkpoint(self, checkpoint: Checkpoint) -> TrainingState:
        self.model.load_state_dict(checkpoint["model"])
        self.optimiser.load_state_dict(checkpoint["optimiser"])
        return TrainingState.from_dict(checkpoint)
