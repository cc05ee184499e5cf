"""Running a prepared job: the vocabulary, the stages and the translation, each unless finished.

`models_directory` has one subdirectory for each of those, named by the signature of its inputs.
"""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from verseweave.adapters import find_engine
from verseweave.adapters.devices import get_gpu_names
from verseweave.adapters.engine import (
    EngineError,
    TrainingConfig,
    TrainingMetrics,
    Translation,
    append_metrics,
)
from verseweave.adapters.files import count_lines, read_lines
from verseweave.adapters.runtime import Runtime, capture_runtimes, read_runtime, write_runtime
from verseweave.adapters.settings import EngineSettings
from verseweave.fileio.temporary import delete_abandoned, write_atomically
from verseweave.progress import Progress

DONE_FILE = "done.json"
_TRANSLATIONS_FILE = "translations.json"


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    directory_name: str
    steps: int

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Stage":
        return cls(name=values["name"], directory_name=values["folder"], steps=values["steps"])

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "folder": self.directory_name, "steps": self.steps}


@dataclass(frozen=True, kw_only=True)
class Job:
    engine: str
    settings: EngineSettings
    random_seed: int
    symbols: list[str]
    vocabulary: str
    """The name of the vocabulary's directory."""
    stages: list[Stage]
    translation_directory_name: str
    """The name of the directory that has the lines to translate, as test.src, and their results."""
    parent: str | None = None
    """The directory name of another run's last stage, which initialises the first stage."""

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Job":
        """Deserialise the result of `to_dict`."""
        return cls(
            engine=values["engine"],
            settings=find_engine(values["engine"]).settings_class.from_dict(values["settings"]),
            random_seed=values["random_seed"],
            symbols=values["symbols"],
            vocabulary=values["vocabulary"],
            stages=[Stage.from_dict(stage) for stage in values["stages"]],
            translation_directory_name=values["folder"],
            parent=values.get("parent"),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the schema that is stored in a run's settings and in job.json."""
        return {
            "engine": self.engine,
            "settings": self.settings.to_dict(),
            "random_seed": self.random_seed,
            "symbols": self.symbols,
            "vocabulary": self.vocabulary,
            "stages": [stage.to_dict() for stage in self.stages],
            "folder": self.translation_directory_name,
            "parent": self.parent,
        }

    @property
    def directory_names(self) -> list[str]:
        """The names of all model directories that the job reads or writes."""
        names = [
            self.vocabulary,
            *(stage.directory_name for stage in self.stages),
            self.translation_directory_name,
        ]
        return [self.parent, *names] if self.parent else names

    def build_training_config(
        self, models_directory: Path, stage_index: int
    ) -> TrainingConfig[Any]:
        stage = self.stages[stage_index]
        parent_name = self.stages[stage_index - 1].directory_name if stage_index else self.parent
        return TrainingConfig(
            stage_directory=models_directory / stage.directory_name,
            vocabulary_directory=models_directory / self.vocabulary,
            parent_directory=models_directory / parent_name if parent_name else None,
            settings=replace(self.settings, steps=stage.steps),
            random_seed=self.random_seed,
        )

    def build_vocabulary(self, models_directory: Path, progress: Progress) -> None:
        if not is_done(directory := models_directory / self.vocabulary):
            with progress.working("Building the vocabulary"):
                find_engine(self.engine).build_vocabulary(
                    directory, self.symbols, self.settings, self.random_seed
                )
            _mark_done(directory, {})

    def run_stages(self, models_directory: Path, progress: Progress) -> None:
        self.build_vocabulary(models_directory, progress)
        for index, stage in enumerate(self.stages):
            if is_done(models_directory / stage.directory_name):
                progress.note(f"Stage {stage.name} is already trained, and is reused.")
            else:
                self._train_stage(
                    self.build_training_config(models_directory, index), stage.name, progress
                )
        if not is_done(directory := models_directory / self.translation_directory_name):
            start_time, lines = time.perf_counter(), read_lines(directory / "test.src")
            with _record_runtime(directory):
                translations = self.translate_lines(models_directory, lines, progress)
            text = json.dumps(translations, ensure_ascii=False)
            (directory / _TRANSLATIONS_FILE).write_text(text, encoding="utf-8")
            _mark_done(directory, {"seconds": time.perf_counter() - start_time})

    def _train_stage(self, config: TrainingConfig[Any], name: str, progress: Progress) -> None:
        directory, start_time, bleu_label = config.stage_directory, time.perf_counter(), ""
        for split in ("train", "valid"):
            _check_line_counts(directory / split)
        delete_abandoned(directory)
        with progress.meter(f"Training {name}", config.settings.steps) as update_meter:

            def report_metrics(metrics: TrainingMetrics) -> None:
                nonlocal bleu_label
                append_metrics(directory, metrics)
                if metrics.bleu is not None:
                    bleu_label = f"  BLEU {metrics.bleu:.1f}"
                update_meter(metrics.step, f"loss {metrics.loss:.2f}{bleu_label}")

            with _record_runtime(directory), _announce_runtime(f"Training {name}", progress):
                find_engine(self.engine).train(config, report_metrics)
        _mark_done(
            directory, {"seconds": time.perf_counter() - start_time, "gpus": get_gpu_names()}
        )
        # The shards can be exported again, and may be a hundred times the size of the catalog.
        for suffix in ("src", "tgt", "refs", "names"):
            (directory / f"train.{suffix}").unlink(missing_ok=True)

    def translate_lines(
        self, models_directory: Path, lines: Sequence[str], progress: Progress
    ) -> list[Translation]:
        """Translate `lines` with the last stage."""
        config = self.build_training_config(models_directory, len(self.stages) - 1)
        with (
            progress.meter("Translating", len(lines)) as update_meter,
            _announce_runtime("Translating", progress),
        ):
            translations = find_engine(self.engine).translate_lines(
                config, lines, lambda line_count: update_meter(line_count, "")
            )
        if len(translations) != len(lines):
            raise EngineError(
                f"{self.engine} gave {len(translations):,} translations for {len(lines):,} lines."
            )
        return translations

    def read_runtimes(self, models_directory: Path) -> list[tuple[str | None, Runtime]]:
        """Return each started stage's name and runtime, then None and the translation's runtime."""
        directory_names = [
            *((stage.name, stage.directory_name) for stage in self.stages),
            (None, self.translation_directory_name),
        ]
        return [
            (stage_name, runtime)
            for stage_name, directory_name in directory_names
            if (runtime := read_runtime(models_directory / directory_name))
        ]

    def read_translations(self, models_directory: Path) -> list[Translation]:
        """Read the finished job's translations of test.src."""
        rows = json.loads(
            (models_directory / self.translation_directory_name / _TRANSLATIONS_FILE).read_text(
                "utf-8"
            )
        )
        return [Translation(text, confidence) for text, confidence in rows]


def _record_runtime(directory: Path) -> AbstractContextManager[object]:
    return capture_runtimes(lambda runtime: write_runtime(directory, runtime))


def _announce_runtime(activity: str, progress: Progress) -> AbstractContextManager[object]:
    return capture_runtimes(lambda runtime: progress.note(runtime.format_note(activity)))


def _check_line_counts(path_prefix: Path) -> None:
    source_count = count_lines(path_prefix.with_suffix(".src"))
    target_count = count_lines(path_prefix.with_suffix(".tgt"))
    if source_count != target_count or not source_count:
        raise EngineError(
            f"{path_prefix}.src has {source_count:,} lines and {path_prefix.name}.tgt has "
            f"{target_count:,}; expected equal, non-zero counts."
        )


def is_done(directory: Path) -> bool:
    return (directory / DONE_FILE).exists()


def _mark_done(directory: Path, metadata: dict[str, Any]) -> None:
    with write_atomically(directory / DONE_FILE) as temporary_path:
        temporary_path.write_text(json.dumps(metadata), encoding="utf-8")
