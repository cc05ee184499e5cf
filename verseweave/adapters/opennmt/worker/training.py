"""The OpenNMT engine's implementation of `training_loop.Trainer`, with OpenNMT's optimiser."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from onmt.utils.optimizers import Optimizer

from verseweave.adapters.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from verseweave.adapters.devices import enable_autocast
from verseweave.adapters.distributed import GradientAccumulator, select_shard
from verseweave.adapters.engine import EngineError
from verseweave.adapters.freezing import select_frozen_parameters
from verseweave.adapters.opennmt.presets import OpenNmtConfig
from verseweave.adapters.opennmt.vocabulary import PAD_ID, load_tokeniser
from verseweave.adapters.opennmt.worker import decoding, models
from verseweave.adapters.opennmt.worker.batches import Batch, MicroBatch, ParallelDataset
from verseweave.adapters.opennmt.worker.options import parse_training_options
from verseweave.adapters.training_loop import TrainingState
from verseweave.adapters.transfers import copy_to_device, get_width_multiple


class PreparedBatch(NamedTuple):
    """`micro_batches` is this process's part of the batch, and the counts cover all processes."""

    epoch: int
    line_count: int
    token_count: int
    micro_batches: list[MicroBatch]


class OpenNmtTrainer:
    checkpoint_name = "last.pt"

    def __init__(self, config: OpenNmtConfig) -> None:
        self.config, self.settings = config, config.settings
        self.device = models.configure_device(self.settings)
        self.dtype = models.select_dtype(self.device, self.settings)
        print(f"Training on {self.device} in {self.dtype}", flush=True)
        self.tokeniser = load_tokeniser(config.vocabulary_directory)
        self.dataset = ParallelDataset(config.stage_directory, self.tokeniser, self.settings)
        self.max_length_ratio = self.dataset.compute_max_length_ratio()
        self.options = parse_training_options(self.settings)
        self.vocabulary = models.serialise_vocabulary(self.tokeniser)
        torch.manual_seed(config.random_seed % 2**32)
        self.model = models.build_model(self.options, self.vocabulary, self.device)
        models.patch_for_speed(self.model, self.options)
        if config.parent_directory:
            for parameter in select_frozen_parameters(self.model, self.settings):
                parameter.requires_grad = False
            self._restore_model(load_checkpoint(config.parent_directory / models.BEST_WEIGHTS_FILE))
        self.optimiser = self._build_optimiser()
        self.accumulator = GradientAccumulator(self.model, self.optimiser.backward)
        self.epoch, self.decay_count = 0, 0
        is_transformer = self.options.encoder_type == self.options.decoder_type == "transformer"
        self.width_multiple = get_width_multiple(self.device) if is_transformer else 1
        self.compute_tensor_loss = (
            torch.compile(self._compute_tensor_loss, dynamic=True)
            if self.settings.compile
            else self._compute_tensor_loss
        )

    def _build_optimiser(self) -> Any:
        # OpenNMT creates a gradient scaler if model_dtype is fp16.
        self.options.model_dtype = "fp16" if self.dtype == torch.float16 else "fp32"
        optimiser = Optimizer.from_opt(self.model, self.options)
        self.options.model_dtype = "fp32"
        if self.options.optim == "adam" and (
            self.device.type == "cuda" or torch.__version__ >= "2.4"
        ):
            (group,) = optimiser._optimizer.param_groups
            optimiser._optimizer = torch.optim.Adam(
                group["params"], group["lr"], group["betas"], group["eps"], fused=True
            )
        if self.settings.schedule != "noam":
            optimiser._learning_rate_decay_fn = self._compute_rate_factor
        return optimiser

    def _compute_rate_factor(self, step: int) -> float:
        if self.settings.schedule == "plateau":
            return self.settings.learning_rate_decay**self.decay_count
        warmup_steps, end_step = self.settings.effective_warmup_steps, self.settings.steps + 1
        return min(step / warmup_steps, (end_step - step) / (end_step - warmup_steps))

    def generate_batches(self) -> Iterator[Batch]:
        return self.dataset.generate_batches(self.config.random_seed)

    def prepare_batch(self, batch: Batch) -> PreparedBatch:
        epoch, rows = batch
        row_groups = filter(len, np.array_split(select_shard(rows), self.settings.accumulate))
        return PreparedBatch(
            epoch=epoch,
            line_count=len(rows),
            token_count=int(self.dataset.target.lengths[rows].sum()) + len(rows),
            micro_batches=[
                self.dataset.collate_rows(group, self.width_multiple) for group in row_groups
            ],
        )

    def train_batch(self, batch: PreparedBatch, step: int) -> torch.Tensor:
        """The gradient does not depend on how processes and micro-batches divide `batch`."""
        self.epoch, line_count, token_count, micro_batches = batch
        normaliser = token_count if self.options.normalization == "tokens" else line_count
        self.optimiser.zero_grad()
        loss = self.accumulator.accumulate_gradients(
            lambda micro_batch: self._compute_loss(micro_batch) / normaliser, micro_batches
        )
        self.optimiser.step()
        return loss * (normaliser / token_count)

    def _compute_loss(self, micro_batch: MicroBatch) -> torch.Tensor:
        source, target, source_lengths = map(torch.from_numpy, micro_batch)
        if not models.takes_host_lengths(self.model):
            source_lengths = copy_to_device(source_lengths, self.device)
        return self.compute_tensor_loss(
            copy_to_device(source, self.device), copy_to_device(target, self.device), source_lengths
        )

    def _compute_tensor_loss(
        self, source: torch.Tensor, target: torch.Tensor, source_lengths: torch.Tensor
    ) -> torch.Tensor:
        with enable_autocast(self.device, self.dtype):
            states, _ = self.model(source, target, source_lengths)
            logits = self.model.generator(states.flatten(0, 1))
        return torch.nn.functional.cross_entropy(
            logits.float(),
            target[:, 1:].flatten(),
            ignore_index=PAD_ID,
            reduction="sum",
            label_smoothing=self.options.label_smoothing,
        )

    def translate_greedily(self, sources: Sequence[str], references: Sequence[str]) -> list[str]:
        settings = replace(self.settings, beam=1, decoding_options="")
        self.model.eval()
        translations = decoding.decode_lines(
            decoding.OpenNmtDecoder(self.model, self.options, self.vocabulary, settings),
            sources,
            tokeniser=self.tokeniser,
            max_source_length=settings.max_length,
            max_length_ratio=self.max_length_ratio,
            # The longest reference plus 5 tokens: early checkpoints often emit no EOS.
            max_output_length=max(map(len, self.tokeniser.encode(references))) + 5,
        )
        self.model.train()
        return [translation.text for translation in translations]

    def update_schedule(self, scores: Sequence[float]) -> None:
        previous_best = max(scores[:-1], default=0.0)
        if 0 < previous_best >= scores[-1] or self.epoch > self.settings.start_decay_epoch:
            self.decay_count += 1

    def _serialise_model(self) -> Checkpoint:
        checkpoint = models.serialise_model(self.model, self.options, self.vocabulary)
        return checkpoint | {"stretch": self.max_length_ratio}

    def _restore_model(self, checkpoint: Checkpoint) -> None:
        if checkpoint["vocab"] != self.vocabulary:
            raise EngineError("The earlier weights were trained with another vocabulary.")
        models.restore_weights(self.model, checkpoint)
        self.max_length_ratio = max(self.max_length_ratio, checkpoint["stretch"])

    def save_best_weights(self) -> None:
        path = self.config.stage_directory / models.BEST_WEIGHTS_FILE
        save_checkpoint(self._serialise_model(), path)

    def build_checkpoint(self, state: TrainingState) -> Checkpoint:
        return self._serialise_model() | {
            "optim": self.optimiser.state_dict(),
            "progress": [state.step, state.seconds, state.scores, self.decay_count],
        }

    def restore_checkpoint(self, checkpoint: Checkpoint) -> TrainingState:
        self._restore_model(checkpoint)
        self.optimiser.load_state_dict(checkpoint["optim"])
        step, seconds, scores, self.decay_count = checkpoint["progress"]
        return TrainingState(step=step, seconds=seconds, scores=scores)
