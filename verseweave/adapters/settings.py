"""The settings that all engines share, and the serialiser of every engine's settings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from verseweave.errors import InputError, build_unknown_error, get_choice

STOPPING_RULES = ("patience", "generalisation-loss", "none")


@dataclass(frozen=True, kw_only=True)
class EarlyStopping:
    """Early stopping on validation BLEU. `patience` counts validations without improvement."""

    stopping: str = "patience"
    patience: int = 5
    generalisation_loss: float = 0.1
    min_steps: int = 0

    def should_stop(self, scores: Sequence[float], step: int) -> bool:
        """Return whether to stop, given the stage's validation `scores` in chronological order."""
        best_score = max(scores)
        # Early checkpoints all score 0, which is not a plateau.
        if step < self.min_steps or self.stopping == "none" or best_score <= 0:
            return False
        if self.stopping == "patience":
            return len(scores) - 1 - scores.index(best_score) >= self.patience
        # Prechelt's generalisation loss, adapted to BLEU by Zhou, Sperber and Waibel (2018).
        return 100 * (1 - scores[-1] / best_score) > self.generalisation_loss


@dataclass(frozen=True, kw_only=True)
class EngineSettings(EarlyStopping):
    """Base class of the engines' settings. Each field is a public key of `--set KEY=VALUE`."""

    STORED_KEYS: ClassVar[Sequence[str]]
    """The keys of job.json, in order. They are hashed into model directory names, so adding or
    renaming one forces retraining."""
    OPTIONAL_KEYS: ClassVar[Sequence[str]] = ()
    """Those of `STORED_KEYS` that are hashed only if they differ from their field's default."""
    FREEZE_PATTERNS: ClassVar[Mapping[str, str]]
    """For each part that `freeze` accepts, a regular expression for its parameter names."""

    steps: int
    valid_lines: int
    beam: int
    freeze: str = ""

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Deserialise the result of `to_dict`. A missing key takes its default."""
        return cls(**{key: values[key] for key in cls.STORED_KEYS if key in values})

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.STORED_KEYS}

    def to_signature_dict(self) -> dict[str, Any]:
        """Return the values that are hashed into model directory names."""
        return {
            key: value
            for key, value in self.to_dict().items()
            if key not in self.OPTIONAL_KEYS or value != getattr(type(self), key)
        }

    @property
    def trains_on_key_terms(self) -> bool:
        """Whether the target's approved key terms are added to the training pairs."""
        return False

    @property
    def validation_interval(self) -> int:
        """The number of steps between validations."""
        raise NotImplementedError

    @property
    def lines_per_step(self) -> int:
        """An upper estimate of the sentence pairs in one step."""
        raise NotImplementedError

    def estimate_cpu_seconds_per_step(self) -> float:
        """Estimate a step's duration on this machine's CPU from the model's dimensions."""
        raise NotImplementedError

    def parse_freeze_patterns(self) -> list[str]:
        """Return the regular expression of each part that `freeze` names."""
        part_names = self.freeze.replace(",", " ").split()
        return [get_choice("part to freeze", name, self.FREEZE_PATTERNS) for name in part_names]

    def validate(self) -> None:
        """Raise `InputError` for an invalid value or combination. Needs no neural framework."""
        check_choice("stopping rule", self.stopping, STOPPING_RULES)
        self.parse_freeze_patterns()


def check_choice(label: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise build_unknown_error(label, value, choices)


def check_value(key: str, value: object, is_valid: bool, requirement: str) -> None:
    if not is_valid:
        raise InputError(f"The setting {key} must be {requirement}, not {value}.")
