"""The charword engine's settings and presets. docs/charword.md describes each setting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.settings import EngineSettings, check_choice, check_value
from verseweave.workers import count_available_cores

DIMENSION_KEYS = ("hidden_size", "character_size")
"""The keys of the settings that must be equal in a parent run and its child."""
_POSITIVE_KEYS = (
    *("hidden_size", "character_size", "words", "batch_size", "learning_rate", "validations"),
    *("valid_lines", "beam", "decay_patience", "patience"),
)
_WORDS_PER_LINE, _FLOPS_PER_CORE = 28, 1.5e10


@dataclass(frozen=True, kw_only=True)
class CharWordSettings(EngineSettings):
    """The defaults are from Kang and Kudrolli (2019), 4.2 and 4.3: 30 epochs of 7,135 verses."""

    STORED_KEYS: ClassVar[Sequence[str]] = (
        *("hidden_size", "character_size", "words", "dropout", "steps", "batch_size"),
        *("learning_rate", "learning_rate_decay", "decay_patience", "validations", "valid_lines"),
        *("stopping", "patience", "generalisation_loss", "min_steps", "freeze"),
        *("source_vocabulary", "target_vocabulary", "beam"),
    )
    FREEZE_PATTERNS: ClassVar[Mapping[str, str]] = {
        "source-characters": r"^source\.characters\.",
        "source-embeddings": r"^source\.",
        "target-embeddings": r"^target\.",
        "target-characters": r"^speller\.characters\.",
        "character-decoder": r"^speller\.(lstm|output)\.",
        "encoder": r"^(encoder|bridge)\.",
        "decoder": r"^decoder\.",
        "attention": r"^(keys|mixer)\.",
        "output": r"^output\.",
    }

    hidden_size: int = 256
    character_size: int = 50
    words: int = 50_000
    dropout: float = 0.3
    steps: int = 6700
    batch_size: int = 32
    learning_rate: float = 0.001
    learning_rate_decay: float = 0.5
    decay_patience: int = 5
    validations: int = 30
    valid_lines: int = 400
    patience: int = 25
    source_vocabulary: str = "replace"
    target_vocabulary: str = "replace"
    beam: int = 5

    @property
    def validation_interval(self) -> int:
        return math.ceil(self.steps / self.validations)

    @property
    def lines_per_step(self) -> int:
        return self.batch_size

    def estimate_cpu_seconds_per_step(self) -> float:
        parameter_count = 60 * self.hidden_size**2 + self.hidden_size * min(self.words, 8000)
        flop_count = 6 * parameter_count * _WORDS_PER_LINE * self.batch_size
        return 0.05 + flop_count / (_FLOPS_PER_CORE * count_available_cores())

    def validate(self) -> None:
        super().validate()
        values = self.to_dict()
        for key in _POSITIVE_KEYS:
            check_value(key, values[key], values[key] > 0, "more than 0")
        check_value("dropout", self.dropout, 0 <= self.dropout < 1, "from 0 to below 1")
        for key in ("source_vocabulary", "target_vocabulary"):
            check_choice(key, values[key], ("keep", "replace"))


CharWordConfig = TrainingConfig[CharWordSettings]
PRESETS = {
    "paper": CharWordSettings(),
    "tiny": CharWordSettings(
        hidden_size=64,
        character_size=16,
        words=2000,
        dropout=0.0,
        steps=600,
        learning_rate=0.005,
        validations=3,
        valid_lines=50,
        beam=2,
    ),
}
