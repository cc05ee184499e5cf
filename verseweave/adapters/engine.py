"""The interface between the training pipeline and an engine.

A source line is `__opt_src_xx __opt_tgt_yy text`, optionally with more tags before the text. The
text is not tokenised, and names are masked as `__NE0`, `__NE1` and so on. Every tag is one of the
vocabulary's `symbols`.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from verseweave.adapters.settings import EngineSettings
from verseweave.errors import CorpusError

SettingsT = TypeVar("SettingsT", bound=EngineSettings)
_CURVE_FILE = "curve.jsonl"


class EngineError(CorpusError):
    """An engine is not installed, or it failed. The message states the cause."""


@dataclass(frozen=True, kw_only=True)
class TrainingMetrics:
    """One point of a learning curve. `bleu` is set only at a validation."""

    step: int
    seconds: float
    loss: float | None = None
    bleu: float | None = None

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> "TrainingMetrics":
        return cls(step=row["step"], seconds=row["seconds"], loss=row["loss"], bleu=row["bleu"])

    def to_dict(self) -> dict[str, float | None]:
        """Return a row of curve.jsonl and of the relation `curves`."""
        return {"step": self.step, "seconds": self.seconds, "loss": self.loss, "bleu": self.bleu}


class Translation(NamedTuple):
    text: str
    confidence: float
    """The geometric mean of the token probabilities, from 0 to 1."""


MetricsCallback = Callable[[TrainingMetrics], None]
ProgressCallback = Callable[[int], None]
"""Receives the number of lines translated so far."""


@dataclass(frozen=True, kw_only=True)
class TrainingConfig(Generic[SettingsT]):
    """The directories, settings and random seed of one training stage."""

    stage_directory: Path
    """Contains train.src, train.tgt, valid.src and valid.tgt, and receives the checkpoints."""
    vocabulary_directory: Path
    parent_directory: Path | None = None
    """The directory of the stage whose best weights initialise this one."""
    settings: SettingsT
    random_seed: int

    @classmethod
    def from_dict(
        cls, values: Mapping[str, Any], settings_class: type[SettingsT]
    ) -> "TrainingConfig[SettingsT]":
        return cls(
            stage_directory=Path(values["stage_directory"]),
            vocabulary_directory=Path(values["vocabulary_directory"]),
            parent_directory=values["parent_directory"] and Path(values["parent_directory"]),
            settings=settings_class.from_dict(values["settings"]),
            random_seed=values["random_seed"],
        )

    def to_dict(self) -> dict[str, Any]:
        """Serialise for a worker process."""
        return {
            "stage_directory": str(self.stage_directory),
            "vocabulary_directory": str(self.vocabulary_directory),
            "parent_directory": self.parent_directory and str(self.parent_directory),
            "settings": self.settings.to_dict(),
            "random_seed": self.random_seed,
        }


class Engine(Protocol[SettingsT]):
    settings_class: type[SettingsT]
    presets: Mapping[str, SettingsT]
    """The first is the default."""
    libraries: Sequence[str]
    """The distributions whose versions a run records."""
    vocabulary_settings: Sequence[str]
    """The keys of the settings that `build_vocabulary` reads."""
    has_target_vocabulary: bool
    """Whether the vocabulary depends on which languages are targets in training."""
    decoding_settings: Sequence[str]
    """The keys of the settings that do not affect the weights, and so force no retraining."""

    def prepare_runtime(self, settings: SettingsT) -> None:
        """Prepare to run on this machine, or raise an `EngineError` that states the remedy."""

    def copy_dependencies(self, job_directory: Path, settings: SettingsT) -> None:
        """Copy what an offline machine needs into `job_directory`, which will be on `sys.path`."""

    def is_pretrained_on(self, language: str, settings: SettingsT) -> bool:
        """Return whether the model was pretrained on `language`, and so perhaps on its Bible."""

    def build_vocabulary(
        self, directory: Path, symbols: Sequence[str], settings: SettingsT, random_seed: int
    ) -> None:
        """Learn a vocabulary in `directory` that covers every character of its text.txt.

        Each of `symbols` is one token. answers.txt has the lines of the target languages.
        """

    def train(self, config: TrainingConfig[SettingsT], report_metrics: MetricsCallback) -> None:
        """Train or resume a stage, and save the weights that have the best validation BLEU."""

    def translate_lines(
        self,
        config: TrainingConfig[SettingsT],
        lines: Sequence[str],
        report_progress: ProgressCallback,
    ) -> list[Translation]:
        """Translate each of `lines` with a finished stage's best weights."""

    def embed_words(self, config: TrainingConfig[SettingsT], words: Sequence[str]) -> Any:
        """Return a finished stage's source embeddings of `words`, as [word, dimension]."""


def require_modules(modules: Iterable[str], extra: str = "train") -> None:
    """Raise `EngineError`, naming the `extra` to install, if any of `modules` is missing."""
    if missing_modules := [name for name in modules if not find_spec(name)]:
        raise EngineError(
            f"This needs {', '.join(missing_modules)}. "
            f'In the checkout, run: pip install -c constraints.txt ".[{extra}]"'
        )


def read_curve(stage_directory: Path) -> list[TrainingMetrics]:
    """Return a stage's learning curve, without the points that a resumed run superseded."""
    curve: list[TrainingMetrics] = []
    path = stage_directory / _CURVE_FILE
    # A crash may have truncated a line, and the next row then continues that line.
    for line in path.read_text("utf-8").splitlines() if path.exists() else []:
        if line.endswith("}"):
            metrics = TrainingMetrics.from_dict(json.loads(line[line.rindex("{") :]))
            while curve and curve[-1].step > metrics.step:
                curve.pop()
            curve.append(metrics)
    return curve


def append_metrics(stage_directory: Path, metrics: TrainingMetrics) -> None:
    with (stage_directory / _CURVE_FILE).open("a", encoding="utf-8") as file:
        file.write(json.dumps(metrics.to_dict()) + "\n")
