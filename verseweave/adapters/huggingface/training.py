"""The Hugging Face engine's implementation of `training_loop.Trainer`."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

import torch

from verseweave.adapters.checkpoints import Checkpoint
from verseweave.adapters.devices import enable_autocast
from verseweave.adapters.distributed import GradientAccumulator, select_shard
from verseweave.adapters.files import read_parallel_lines
from verseweave.adapters.freezing import select_frozen_parameters
from verseweave.adapters.huggingface import network
from verseweave.adapters.huggingface.batches import (
    DeviceContext,
    EncodedPair,
    compute_losses,
    group_by_length,
)
from verseweave.adapters.huggingface.decoding import Translator
from verseweave.adapters.huggingface.presets import HuggingFaceConfig
from verseweave.adapters.huggingface.punctuation import (
    PunctuationRestorer,
    load_restorers,
    save_restorers,
)
from verseweave.adapters.huggingface.splitting import count_segments, split_tokens
from verseweave.adapters.huggingface.vocabulary import Vocabulary, parse_target_language
from verseweave.adapters.training_loop import TrainingState, generate_epochs

_MAX_GRADIENT_NORM = 1.0
_MAX_RESTORER_LINES = 8000


class HuggingFaceTrainer:
    checkpoint_name = "checkpoint.pt"

    def __init__(self, config: HuggingFaceConfig) -> None:
        self.config, self.settings = config, config.settings
        self.vocabulary = Vocabulary.from_directory(config.vocabulary_directory)
        self.context = DeviceContext(self.settings)
        self.device, self.dtype = self.context.device, self.context.dtype
        self.model = network.build_model(config, self.vocabulary, config.parent_directory)
        self.model.to(self.device)
        if self.settings.gradient_checkpointing:
            # The reentrant variant fails with DistributedDataParallel's find_unused_parameters.
            self.model.gradient_checkpointing_enable({"use_reentrant": False})
        self.restorers = _learn_restorers(config) if self.vocabulary.normalises_punctuation else {}
        is_trained = config.parent_directory or self.settings.is_pretrained
        frozen_parameters = (
            select_frozen_parameters(self.model, self.settings) if is_trained else set()
        )
        # Frozen parameters keep requires_grad, which selects the weights that a stage stores.
        self.parameters = [
            parameter
            for parameter in network.get_trainable_parameters(self.model).values()
            if parameter not in frozen_parameters
        ]
        self.optimiser = torch.optim.AdamW(
            self.parameters, betas=(0.9, self.settings.adam_beta2), weight_decay=0.0, fused=True
        )
        self.scaler = scaler = torch.GradScaler(
            self.device.type, enabled=self.dtype == torch.float16
        )
        # A reference to self would make a cycle, which keeps GPU memory into the next stage.
        self.accumulator = GradientAccumulator(
            self.model, backward=lambda loss: scaler.scale(loss).backward()
        )

    def generate_batches(self) -> Iterator[list[tuple[str, str]]]:
        pairs = chain.from_iterable(epoch_pairs for epoch_pairs, _ in generate_epochs(self.config))
        while True:
            yield list(islice(pairs, self.settings.batch_size))

    def prepare_batch(self, batch: list[tuple[str, str]]) -> list[EncodedPair]:
        return list(self._encode_pairs(batch))

    def train_batch(self, batch: list[EncodedPair], step: int) -> torch.Tensor:
        if not self.model.training:
            self.model.train()
        loss = self.context.retry_on_oom(partial(self._compute_gradients, batch))
        self.optimiser.param_groups[0]["lr"] = self.settings.compute_learning_rate(step)
        self.scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.parameters, _MAX_GRADIENT_NORM)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return loss

    def _encode_pairs(self, batch: list[tuple[str, str]]) -> Iterator[EncodedPair]:
        """Both sides of a pair above `max_tokens` are split into the same number of segments."""
        vocabulary, max_tokens = self.vocabulary, self.settings.max_tokens
        for source_line, target_line in batch:
            source = vocabulary.encode_source(source_line)
            sides = source.text_ids, vocabulary.encode_text(target_line)
            segment_count = count_segments(max(map(len, sides)), max_tokens)
            segments = (split_tokens(ids, segment_count, vocabulary.decode_ids) for ids in sides)
            for source_ids, target_ids in zip(*segments, strict=True):
                segment = source._replace(text_ids=source_ids)
                yield EncodedPair.from_source(self.model, segment, target_ids)

    def _compute_gradients(self, pairs: list[EncodedPair]) -> torch.Tensor:
        token_count, shard = sum(len(pair.target) for pair in pairs), select_shard(pairs)

        def compute_loss(indices: list[int]) -> torch.Tensor:
            micro_batch, smoothing = [shard[i] for i in indices], self.settings.label_smoothing
            with enable_autocast(self.device, self.dtype):
                return compute_losses(self.model, micro_batch, smoothing).sum() / token_count

        self.model.zero_grad()
        return self.accumulator.accumulate_gradients(
            compute_loss,
            list(group_by_length([pair.length for pair in shard], self.context.batch_tokens)),
            defer_sync=True,
        )

    def translate_greedily(self, sources: Sequence[str], references: Sequence[str]) -> list[str]:
        # Free the gradients' memory for decoding.
        self.model.zero_grad()
        translator = Translator(
            model=self.model,
            vocabulary=self.vocabulary,
            restorers=self.restorers,
            context=self.context,
            max_tokens=self.settings.max_tokens,
            beam_size=1,
        )
        return [translation.text for translation in translator.translate_lines(sources)]

    def update_schedule(self, scores: Sequence[float]) -> None:
        """The learning rate depends on the step alone."""

    def save_best_weights(self) -> None:
        if self.restorers:
            save_restorers(self.restorers, self.config.stage_directory)
        network.save_best_weights(self.model, self.config.stage_directory)

    def build_checkpoint(self, state: TrainingState) -> Checkpoint:
        return {
            **state.to_dict(),
            "weights": network.get_trainable_parameters(self.model),
            "optimiser": self.optimiser.state_dict(),
            "scaler": self.scaler.state_dict(),
        }

    def restore_checkpoint(self, checkpoint: Checkpoint) -> TrainingState:
        network.set_weights(self.model, checkpoint["weights"])
        self.optimiser.load_state_dict(checkpoint["optimiser"])
        if checkpoint["scaler"]:
            self.scaler.load_state_dict(checkpoint["scaler"])
        return TrainingState.from_dict(checkpoint)


def _learn_restorers(config: HuggingFaceConfig) -> dict[str, PunctuationRestorer]:
    """Learn from each target language's training lines, and inherit the parent's other ones."""
    lines_by_language: dict[str, dict[str, None]] = {}
    for source, target in zip(*read_parallel_lines(config.stage_directory, "train"), strict=True):
        lines_by_language.setdefault(parse_target_language(source), {})[target] = None
    return load_restorers(config.parent_directory) | {
        language: PunctuationRestorer.from_lines(islice(lines, _MAX_RESTORER_LINES))
        for language, lines in lines_by_language.items()
    }
