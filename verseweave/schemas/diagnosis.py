"""The records that `Corpus.doctor` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Device:
    """`device` is `cpu`, `mps` or `cuda:N`. The CPU's `note` states why there is no GPU."""

    device: str
    name: str
    note: str | None = None


@dataclass(frozen=True)
class EngineStatus:
    """Whether a neural engine can run. If it cannot, `note` states the cause and the remedy."""

    engine: str
    can_run: bool
    note: str | None = None


@dataclass(frozen=True)
class TrainingCheck:
    """One engine's result on one device. The measurements are None if it did not finish."""

    engine: str
    device: str
    passed: bool
    precision: str | None = None
    decoder: str | None = None
    bleu: float | None = None
    cpu_agreement: float | None = None
    """The share of lines that a GPU and the CPU translate identically, with the same weights."""
    training_tokens_per_second: int | None = None
    decoding_tokens_per_second: int | None = None
    note: str | None = None
    """The cause of each failure and of each fallback."""


@dataclass(frozen=True)
class Diagnosis:
    """The result of `doctor`. A library that is not installed has the version None."""

    versions: dict[str, str | None]
    devices: list[Device]
    engines: list[EngineStatus]
    checks: list[TrainingCheck]

    @property
    def passed(self) -> bool:
        """Whether no training check failed."""
        return all(check.passed for check in self.checks)
