"""The OpenNMT engine's settings and presets. docs/opennmt.md describes each setting."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from verseweave.adapters.devices import DTYPE_NAMES
from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.settings import EngineSettings, check_choice, check_value
from verseweave.errors import InputError
from verseweave.workers import count_available_cores

MAX_POSITIONS = 5000
"""The length of OpenNMT's table of positional encodings."""
MEMORY_REMEDY = "Try --set accumulate=4."
_CHOICES = {
    "architecture": ("transformer", "lstm"),
    "batch_type": ("tokens", "sents"),
    "optim": ("adam", "sgd", "adagrad", "adadelta"),
    "schedule": ("noam", "linear", "plateau"),
    "precision": ("auto", *DTYPE_NAMES),
    "decoder": ("auto", "ctranslate2", "opennmt"),
}
_POSITIVE_KEYS = (
    *("layers", "hidden_size", "heads", "transformer_ff", "vocabulary_size", "batch_size"),
    *("accumulate", "learning_rate", "learning_rate_decay", "validations", "valid_lines"),
    *("patience", "beam"),
)
_PROBABILITY_KEYS = ("dropout", "attention_dropout", "label_smoothing")
_TOKENS_PER_LINE, _TOKENS_PER_SHORT_LINE = 45, 16
_FLOPS_PER_CORE = 35e9


@dataclass(frozen=True, kw_only=True)
class OpenNmtSettings(EngineSettings):
    """The defaults are from Zhou and Waibel (2021), 3.1.1, with about 100 million parameters."""

    OPTIONAL_KEYS: ClassVar[Sequence[str]] = ("compile",)
    STORED_KEYS: ClassVar[Sequence[str]] = (
        *("architecture", "layers", "hidden_size", "word_vec_size", "heads", "transformer_ff"),
        *("share_embeddings", "vocabulary_size", "dropout", "attention_dropout", "label_smoothing"),
        *("steps", "batch_size", "batch_type", "accumulate", "max_length", "optim", "schedule"),
        *("learning_rate", "warmup_steps", "learning_rate_decay", "start_decay_epoch"),
        *("max_grad_norm", "validations", "valid_gap", "valid_lines", "stopping", "patience"),
        *("generalisation_loss", "min_steps", "precision", "processes", "freeze", "options"),
        *("beam", "decoder", "decoding_options", *OPTIONAL_KEYS),
    )
    FREEZE_PATTERNS: ClassVar[Mapping[str, str]] = {
        "source-embeddings": r"^encoder\.embeddings\.",
        "target-embeddings": r"^decoder\.embeddings\.",
        "encoder": r"^encoder\.(?!embeddings)",
        "decoder": r"^decoder\.(?!embeddings|attn\.|.*context_attn)",
        "attention": r"^decoder\.(attn\.|.*context_attn)",
        "output": r"^generator\.",
    }

    architecture: str = "transformer"
    layers: int = 6
    hidden_size: int = 512
    word_vec_size: int = 0
    heads: int = 8
    transformer_ff: int = 2048
    share_embeddings: bool = False
    vocabulary_size: int = 32000
    dropout: float = 0.1
    attention_dropout: float = 0.1
    label_smoothing: float = 0.1
    steps: int = 190_000
    batch_size: int = 6000
    batch_type: str = "tokens"
    accumulate: int = 1
    max_length: int = 512
    optim: str = "adam"
    schedule: str = "noam"
    learning_rate: float = 2.5
    warmup_steps: int = 8000
    learning_rate_decay: float = 0.7
    start_decay_epoch: int = 9
    max_grad_norm: float = 0.0
    validations: int = 40
    valid_gap: int = 100
    valid_lines: int = 1000
    precision: str = "auto"
    compile: bool = False
    processes: int = 0
    options: str = ""
    beam: int = 5
    decoder: str = "auto"
    decoding_options: str = ""

    @property
    def is_transformer(self) -> bool:
        return self.architecture == "transformer"

    @property
    def effective_warmup_steps(self) -> int:
        """`warmup_steps`, capped at a fifth of the stage."""
        return max(1, min(self.warmup_steps, self.steps // 5))

    @property
    def validation_interval(self) -> int:
        return max(math.ceil(self.steps / self.validations), self.valid_gap)

    @property
    def lines_per_step(self) -> int:
        units_per_line = _TOKENS_PER_SHORT_LINE if self.batch_type == "tokens" else 1
        return max(1, self.batch_size // units_per_line)

    def estimate_cpu_seconds_per_step(self) -> float:
        """Assume six floating-point operations for each parameter and token."""
        size = self.hidden_size
        layer_size = size * (
            12 * size + 4 * self.transformer_ff if self.is_transformer else 18 * size
        )
        parameter_count = self.layers * layer_size + size * self.vocabulary_size
        token_count = self.batch_size * (1 if self.batch_type == "tokens" else _TOKENS_PER_LINE)
        return (
            6 * parameter_count * token_count / (_FLOPS_PER_CORE * count_available_cores() ** 0.8)
        )

    def validate(self) -> None:
        super().validate()
        for key, value in self.to_dict().items():
            if key in _CHOICES:
                check_choice(key, value, _CHOICES[key])
            elif key in _POSITIVE_KEYS:
                check_value(key, value, value > 0, "more than 0")
            elif not isinstance(value, str):
                check_value(key, value, value >= 0, "0 or more")
                check_value(key, value, key not in _PROBABILITY_KEYS or value < 1, "less than 1")
            elif key in ("options", "decoding_options"):
                try:
                    shlex.split(value)
                except ValueError as error:
                    raise InputError(f"Cannot read the setting {key}: {error}.") from None
        if not 16 <= self.max_length < MAX_POSITIONS:
            raise InputError(f"The setting max_length must be from 16 to {MAX_POSITIONS - 1}.")
        self._validate_combinations()

    def _validate_combinations(self) -> None:
        size = self.hidden_size
        if self.is_transformer and (size % self.heads or size % 2):
            raise InputError(f"hidden_size ({size}) must be even, and a multiple of heads.")
        if (self.is_transformer or self.share_embeddings) and self.word_vec_size not in (0, size):
            raise InputError("In this model word_vec_size must equal hidden_size. Set it to 0.")
        if self.compile and not self.is_transformer:
            raise InputError("torch.compile does not support architecture=lstm. Set compile=false.")
        if self.decoder == "ctranslate2" and (not self.is_transformer or self.decoding_options):
            raise InputError(
                "CTranslate2 decodes only transformers, with no decoding_options. Set decoder=auto."
            )


OpenNmtConfig = TrainingConfig[OpenNmtSettings]
# Zhou, Sperber and Waibel (2018), section 5.1.
_LSTM = OpenNmtSettings(
    architecture="lstm",
    layers=4,
    hidden_size=1000,
    word_vec_size=600,
    dropout=0.3,
    attention_dropout=0.0,
    label_smoothing=0.0,
    steps=400_000,
    batch_size=64,
    batch_type="sents",
    optim="sgd",
    schedule="plateau",
    learning_rate=0.8,
    max_grad_norm=5.0,
    validations=13,
    stopping="generalisation-loss",
)
_SMALL = OpenNmtSettings(
    layers=4,
    share_embeddings=True,
    vocabulary_size=12000,
    dropout=0.2,
    steps=20_000,
    batch_size=12000,
    schedule="linear",
    learning_rate=0.001,
    warmup_steps=1000,
    max_grad_norm=1.0,
    validations=20,
    valid_lines=500,
)
PRESETS = {
    "paper": OpenNmtSettings(),
    "lstm-multilingual": _LSTM,
    "lstm-single": replace(
        _LSTM,
        layers=2,
        hidden_size=500,
        word_vec_size=500,
        vocabulary_size=8000,
        learning_rate=1.0,
        steps=50_000,
    ),
    "small": _SMALL,
    "tiny": replace(
        _SMALL,
        layers=2,
        hidden_size=64,
        heads=4,
        transformer_ff=256,
        vocabulary_size=2000,
        dropout=0.0,
        attention_dropout=0.0,
        steps=1200,
        batch_size=800,
        learning_rate=0.005,
        warmup_steps=100,
        validations=4,
        valid_gap=0,
        valid_lines=100,
    ),
}
