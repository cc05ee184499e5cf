"""The Hugging Face engine's settings and presets. docs/huggingface.md describes each setting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from verseweave.adapters.devices import DTYPE_NAMES
from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.settings import EngineSettings, check_choice, check_value
from verseweave.errors import InputError
from verseweave.workers import count_available_cores

_RANDOM_MODEL = "random"
"""The value of `model` that selects randomly initialised weights in NLLB's architecture."""
_EMBEDDINGS, _CROSS_ATTENTION = "embed_|shared|added_rows", "encoder_attn|EncDecAttention"
_MINIMUM_VALUES = {
    "batch_size": 1,
    "batch_tokens": 1,
    "valid_every": 1,
    "valid_lines": 1,
    "beam": 1,
    "patience": 1,
    "layers": 1,
    "heads": 1,
    "max_tokens": 8,
    "width": 4,
    "feed_forward": 1,
    "vocabulary": 1,
    "lora_rank": 0,
    "embedding_rows": 0,
}
_TOKENS_PER_LINE, _FLOPS_PER_CORE, _OVERHEAD_SECONDS_PER_LAYER = 45, 6e10, 0.01


@dataclass(frozen=True, kw_only=True)
class HuggingFaceSettings(EngineSettings):
    """The defaults are the values of a stored job that lacks the key, and are not a preset."""

    OPTIONAL_KEYS: ClassVar[Sequence[str]] = (
        *("schedule", "adam_beta2", "gradient_checkpointing", "normalise_punctuation", "key_terms"),
    )
    STORED_KEYS: ClassVar[Sequence[str]] = (
        *("model", "steps", "batch_size", "batch_tokens", "max_tokens", "learning_rate", "warmup"),
        *("label_smoothing", "lora_rank", "freeze", "precision", "valid_every", "valid_lines"),
        *("beam", "stopping", "patience", "generalisation_loss", "min_steps", "layers", "width"),
        *("heads", "feed_forward", "dropout", "vocabulary", "embedding_rows"),
        *OPTIONAL_KEYS,
    )
    FREEZE_PATTERNS: ClassVar[Mapping[str, str]] = {
        "embeddings": _EMBEDDINGS,
        "encoder": rf"\bencoder\.(?!{_EMBEDDINGS})",
        "decoder": rf"\bdecoder\.(?!{_EMBEDDINGS}|.*({_CROSS_ATTENTION}))",
        "attention": _CROSS_ATTENTION,
        "output": "lm_head",
    }

    model: str = "facebook/nllb-200-distilled-600M"
    steps: int = 8000
    batch_size: int = 64
    batch_tokens: int = 4096
    max_tokens: int = 200
    learning_rate: float = 1e-4
    warmup: float = 0.1
    schedule: str = "linear"
    adam_beta2: float = 0.98
    label_smoothing: float = 0.1
    gradient_checkpointing: bool = False
    normalise_punctuation: bool = False
    key_terms: bool = False
    lora_rank: int = 0
    precision: str = "auto"
    valid_every: int = 250
    valid_lines: int = 250
    beam: int = 4
    # The dimensions of a random model. These are NLLB-600M's.
    layers: int = 12
    width: int = 1024
    heads: int = 16
    feed_forward: int = 4096
    dropout: float = 0.1
    vocabulary: int = 8000
    embedding_rows: int = 256206

    @property
    def is_pretrained(self) -> bool:
        return self.model != _RANDOM_MODEL

    @property
    def trains_on_key_terms(self) -> bool:
        return self.key_terms

    def compute_learning_rate(self, step: int) -> float:
        """Return the rate of `step`, which counts from 1: linear warm-up, and then `schedule`."""
        warmup_steps = self.warmup * self.steps
        decay = min((self.steps + 1 - step) / (self.steps - warmup_steps), 1)
        if self.schedule == "cosine":
            decay = (1 - math.cos(math.pi * decay)) / 2
        return min(step / max(warmup_steps, 1), decay) * self.learning_rate

    @property
    def validation_interval(self) -> int:
        return self.valid_every

    @property
    def lines_per_step(self) -> int:
        return self.batch_size

    def estimate_cpu_seconds_per_step(self) -> float:
        """The settings' dimensions are used even for a pretrained model, to avoid loading it."""
        layer_size = self.width * (12 * self.width + 4 * self.feed_forward)
        embedding_size = max(self.embedding_rows, self.vocabulary) * self.width
        flops_per_token = (4 if self.lora_rank else 6) * (self.layers * layer_size + embedding_size)
        flop_count = self.batch_size * _TOKENS_PER_LINE * flops_per_token
        overhead_seconds = self.layers * _OVERHEAD_SECONDS_PER_LAYER
        return flop_count / (_FLOPS_PER_CORE * count_available_cores()) + overhead_seconds

    def validate(self) -> None:
        super().validate()
        check_choice("precision", self.precision, ["auto", *DTYPE_NAMES])
        check_choice("schedule", self.schedule, ["linear", "cosine"])
        if not self.model.strip():
            raise InputError("The setting model takes a model's name or directory, and is empty.")
        values = self.to_dict()
        for key, minimum in _MINIMUM_VALUES.items():
            check_value(key, values[key], values[key] >= minimum, f"{minimum} or more")
        for key in ("learning_rate", "warmup", "adam_beta2", "label_smoothing", "dropout"):
            check_value(key, values[key], 0 <= values[key] < 1, "from 0 to below 1")
        if self.width % self.heads:
            raise InputError(
                f"The width, {self.width}, must be a multiple of the {self.heads} heads."
            )


HuggingFaceConfig = TrainingConfig[HuggingFaceSettings]
_NLLB_600M = HuggingFaceSettings(normalise_punctuation=True, key_terms=True)
PRESETS = {
    # The defaults of silnlp's Seq2SeqConfig, at its commit 8182e570.
    "silnlp": replace(
        _NLLB_600M,
        model="facebook/nllb-200-distilled-1.3B",
        steps=5000,
        learning_rate=2e-4,
        warmup=0.2,
        schedule="cosine",
        adam_beta2=0.999,
        label_smoothing=0.2,
        gradient_checkpointing=True,
        valid_every=1000,
        stopping="none",
        beam=2,
        layers=24,
        feed_forward=8192,
    ),
    "nllb": _NLLB_600M,
    "lora": replace(_NLLB_600M, lora_rank=32, learning_rate=5e-4),
    "tiny": HuggingFaceSettings(
        model=_RANDOM_MODEL,
        steps=1000,
        batch_size=32,
        learning_rate=3e-3,
        valid_lines=50,
        beam=1,
        layers=2,
        width=64,
        heads=4,
        feed_forward=128,
        dropout=0.0,
        vocabulary=1000,
        embedding_rows=0,
    ),
}
