"""The training loop of all engines: seeding, reporting, validation, early stopping, checkpoints.

A step's batch and dropout masks depend only on the random seed and the step number, so a resumed
stage gives the same weights as an uninterrupted one. With several processes, all run this loop, and
rank 0 reports and writes files.
"""

import math
import random
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, Protocol

import torch
from sacrebleu.metrics import BLEU

from verseweave.adapters.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from verseweave.adapters.devices import describe_runtime
from verseweave.adapters.distributed import get_rank, get_world_size, map_shards
from verseweave.adapters.engine import EngineError, MetricsCallback, TrainingConfig, TrainingMetrics
from verseweave.adapters.files import read_parallel_lines
from verseweave.adapters.runtime import report_runtime
from verseweave.text.scripts import detect_script, is_unspaced

_REPORT_INTERVAL_SECONDS = 2.0
_MIN_CHECKPOINT_INTERVAL_SECONDS = 60.0
_MAX_CHECKPOINT_TIME_RATIO = 0.01
"""The fraction of the training time that checkpoints between validations may take."""


@dataclass(kw_only=True)
class TrainingState:
    """The loop's part of a checkpoint. `scores` has the BLEU of each validation so far."""

    step: int = 0
    seconds: float = 0.0
    scores: list[float] = field(default_factory=list)

    @classmethod
    def from_dict(cls, checkpoint: Checkpoint) -> "TrainingState":
        return cls(
            step=checkpoint["step"], seconds=checkpoint["seconds"], scores=checkpoint["scores"]
        )

    def to_dict(self) -> Checkpoint:
        return {"step": self.step, "scores": self.scores, "seconds": self.seconds}


class Trainer(Protocol):
    """An engine's model, optimiser and data for one stage."""

    checkpoint_name: str
    """The file in the stage directory that an unfinished stage resumes from."""
    device: torch.device
    dtype: torch.dtype

    def generate_batches(self) -> Iterator[Any]:
        """Yield the batches of steps 1, 2, 3 and so on, deterministically and without end."""

    def prepare_batch(self, batch: Any) -> Any:
        """Return the argument of `train_batch`. This runs in a thread, during the previous step.

        It must not use the device or torch's random generator.
        """

    def train_batch(self, batch: Any, step: int) -> torch.Tensor:
        """Take one optimiser step, and return the loss per token without a device sync."""

    def translate_greedily(self, sources: Sequence[str], references: Sequence[str]) -> list[str]:
        """Translate validation `sources`. All `references` are given, to bound the length."""

    def update_schedule(self, scores: Sequence[float]) -> None:
        """Adjust the learning rate after a validation, whose BLEU is the last of `scores`."""

    def save_best_weights(self) -> None:
        """Write the current weights as the stage's result."""

    def build_checkpoint(self, state: TrainingState) -> Checkpoint:
        """Return the weights, the optimiser's state and `state`, under the engine's stored keys."""

    def restore_checkpoint(self, checkpoint: Checkpoint) -> TrainingState:
        """Invert `build_checkpoint`."""


class TrainingLoop:
    def __init__(
        self, trainer: Trainer, config: TrainingConfig[Any], report_metrics: MetricsCallback
    ) -> None:
        self._trainer, self._config, self._report_metrics = trainer, config, report_metrics
        report_runtime(
            describe_runtime(trainer.device, trainer.dtype, device_count=get_world_size())
        )
        self._checkpoint_path = path = config.stage_directory / trainer.checkpoint_name
        self._state = (
            trainer.restore_checkpoint(load_checkpoint(path)) if path.exists() else TrainingState()
        )
        self._start_time = time.perf_counter() - self._state.seconds
        self._report_deadline = self._state.seconds
        self._checkpoint_deadline = self._state.seconds + _MIN_CHECKPOINT_INTERVAL_SECONDS
        self._unreported_losses: list[torch.Tensor] = []
        # A Hugging Face tokeniser has state, so validation and prefetching must not overlap.
        self._tokeniser_lock = threading.Lock()

    def train_stage(self, is_interrupted: Callable[[], bool] = lambda: False) -> None:
        """Train to the last step or an early stop. If `is_interrupted`, checkpoint and return."""
        with closing(self._prefetch_batches()) as batches:
            self._train_batches(batches, is_interrupted)

    def _prefetch_batches(self) -> Generator[Any, None, None]:
        """Yield the prepared batches of the remaining steps. A GPU's are prepared a step early."""
        batches = islice(
            self._trainer.generate_batches(), self._state.step, self._config.settings.steps
        )
        prepared_batches = map(self._trainer.prepare_batch, batches)
        if self._trainer.device.type == "cpu":
            # The step occupies every core, so a thread would only compete with it.
            yield from prepared_batches
            return

        def prepare_next_batch() -> Any:
            with self._tokeniser_lock:
                return next(prepared_batches, None)

        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(prepare_next_batch)
            while (batch := future.result()) is not None:
                future = pool.submit(prepare_next_batch)
                yield batch

    def _train_batches(self, batches: Iterator[Any], is_interrupted: Callable[[], bool]) -> None:
        state, settings = self._state, self._config.settings
        for batch in batches:
            state.step += 1
            self._seed_step()
            self._unreported_losses.append(self._trainer.train_batch(batch, state.step))
            is_last_step, should_pause = state.step == settings.steps, is_interrupted()
            should_validate = is_last_step or state.step % settings.validation_interval == 0
            elapsed_seconds = time.perf_counter() - self._start_time
            should_save = should_validate or should_pause
            should_save |= elapsed_seconds >= self._checkpoint_deadline
            if not should_save and elapsed_seconds < self._report_deadline:
                continue
            # The loss is checked first, so that diverged weights never replace a checkpoint.
            loss = self._pop_mean_loss()
            bleu = self._validate_model() if should_validate else None
            is_finished = is_last_step or (
                should_validate and settings.should_stop(state.scores, state.step)
            )
            self._record_progress(loss, bleu, should_save=should_save and not is_finished)
            if is_finished:
                break
            if should_pause:
                return
        if get_rank() == 0:
            self._checkpoint_path.unlink(missing_ok=True)

    def _seed_step(self) -> None:
        offset, device = self._state.step * get_world_size(), self._trainer.device
        seed = (self._config.random_seed * 1_000_003 + offset) % 2**32 + get_rank()
        # torch.manual_seed seeds every backend, which is too slow to do at each step.
        torch.default_generator.manual_seed(seed)
        if device.type in ("cuda", "mps"):
            getattr(torch, device.type).manual_seed(seed)

    def _pop_mean_loss(self) -> float:
        """Return the mean loss since the last report, or raise `EngineError` if it diverged."""
        losses, self._unreported_losses = torch.stack(self._unreported_losses), []
        if self._trainer.dtype == torch.float16:
            # An occasional overflow is normal in fp16: the gradient scaler skips that step.
            losses = losses[losses.isfinite()]
        if not math.isfinite(loss := losses.mean().item()):
            is_mixed_precision = self._trainer.dtype != torch.float32
            raise EngineError(
                f"The loss became {loss} by step {self._state.step:,}. "
                f"Lower learning_rate{', or set precision=fp32' if is_mixed_precision else ''}."
            )
        return loss

    def _validate_model(self) -> float:
        """Return the validation BLEU, and save the weights unless an earlier score was higher."""
        sources, references = read_parallel_lines(self._config.stage_directory, "valid")
        with self._tokeniser_lock:
            hypotheses = map_shards(
                lambda shard: self._trainer.translate_greedily(shard, references), sources
            )
        self._state.scores.append(bleu := compute_bleu(hypotheses, references))
        self._trainer.update_schedule(self._state.scores)
        if get_rank() == 0 and bleu == max(self._state.scores):
            self._trainer.save_best_weights()
        return bleu

    def _record_progress(self, loss: float, bleu: float | None, *, should_save: bool) -> None:
        state = self._state
        state.seconds = time.perf_counter() - self._start_time
        self._report_deadline = state.seconds + _REPORT_INTERVAL_SECONDS
        if should_save:
            if get_rank() == 0:
                save_checkpoint(self._trainer.build_checkpoint(state), self._checkpoint_path)
            save_seconds = time.perf_counter() - self._start_time - state.seconds
            self._checkpoint_deadline = state.seconds + max(
                _MIN_CHECKPOINT_INTERVAL_SECONDS, save_seconds / _MAX_CHECKPOINT_TIME_RATIO
            )
        if get_rank() == 0:
            self._report_metrics(
                TrainingMetrics(step=state.step, seconds=state.seconds, loss=loss, bleu=bleu)
            )


def compute_bleu(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    """Return sacreBLEU's corpus score, with the tokeniser that `corpus score` would select."""
    tokeniser = "13a"
    if is_unspaced(references):
        tokeniser = "zh" if detect_script(references) == "Hani" else "char"
    metric = BLEU(tokenize=tokeniser, force=True, effective_order=True)
    return metric.corpus_score(hypotheses, [references]).score


def generate_epochs(
    config: TrainingConfig[Any],
) -> Iterator[tuple[list[tuple[str, str]], random.Random]]:
    """Yield each epoch's shuffled (source, target) lines, and the generator that shuffled them."""
    pairs = list(zip(*read_parallel_lines(config.stage_directory, "train"), strict=True))
    for epoch in count():
        (rng := random.Random(f"{config.random_seed} {epoch}")).shuffle(pairs)
        yield pairs, rng
