"""OpenNMT-py as an engine. It runs in separate processes, whose code is in `worker`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from verseweave.adapters.engine import (
    MetricsCallback,
    ProgressCallback,
    TrainingMetrics,
    Translation,
)
from verseweave.adapters.opennmt import installation
from verseweave.adapters.opennmt.presets import (
    MEMORY_REMEDY,
    PRESETS,
    OpenNmtConfig,
    OpenNmtSettings,
)
from verseweave.adapters.opennmt.vocabulary import train_tokeniser
from verseweave.adapters.worker_group import WorkerCrashError, WorkerProgram


class OpenNmtEngine:
    settings_class = OpenNmtSettings
    presets: Mapping[str, OpenNmtSettings] = PRESETS
    libraries: Sequence[str] = ("torch", "sentencepiece", "ctranslate2")
    vocabulary_settings: Sequence[str] = ("vocabulary_size",)
    has_target_vocabulary = False
    decoding_settings: Sequence[str] = ("beam", "decoder", "decoding_options")

    def prepare_runtime(self, settings: OpenNmtSettings) -> None:
        installation.check_dependencies()
        program = build_worker_program()  # installs OpenNMT-py on first use
        if settings.options or settings.decoding_options or installation.get_external_python():
            program.run_task({"task": "check", "settings": settings.to_dict()})

    def copy_dependencies(self, job_directory: Path, settings: OpenNmtSettings) -> None:
        installation.copy_library(job_directory)

    def is_pretrained_on(self, language: str, settings: OpenNmtSettings) -> bool:
        return False

    def build_vocabulary(
        self, directory: Path, symbols: Sequence[str], settings: OpenNmtSettings, random_seed: int
    ) -> None:
        train_tokeniser(directory, symbols, settings.vocabulary_size)

    def train(self, config: OpenNmtConfig, report_metrics: MetricsCallback) -> None:
        build_worker_program().run_task(
            {"task": "train", "config": config.to_dict()},
            lambda message: report_metrics(TrainingMetrics.from_dict(message)),
            log_path=config.stage_directory / "opennmt.log",
        )

    def translate_lines(
        self, config: OpenNmtConfig, lines: Sequence[str], report_progress: ProgressCallback
    ) -> list[Translation]:
        if not lines:
            return []

        def run_translation(crash_reason: str | None) -> Any:
            return build_worker_program().run_task(
                {
                    "task": "translate",
                    "config": config.to_dict(),
                    "lines": list(lines),
                    "crash_reason": crash_reason,
                },
                lambda message: report_progress(message["line_count"]),
            )

        try:
            rows = run_translation(None)
        except WorkerCrashError as error:
            # A CTranslate2 built for another CUDA version can crash its process.
            if config.settings.decoder != "auto":
                raise
            rows = run_translation(" ".join(str(error).split()))
        return [Translation(text, confidence) for text, confidence in rows]

    def embed_words(self, config: OpenNmtConfig, words: Sequence[str]) -> Any:
        return build_worker_program().run_task(
            {"task": "embed", "config": config.to_dict(), "lines": list(words)}
        )


def build_worker_program() -> WorkerProgram:
    """Return the command for launcher.py, in this Python or the one that the user named."""
    external_python = installation.get_external_python()
    return WorkerProgram(
        name="OpenNMT",
        command=[
            external_python or sys.executable,
            str(Path(__file__).with_name("launcher.py")),
            "" if external_python else str(installation.locate_library()),
        ],
        memory_remedy=MEMORY_REMEDY,
        launch_remedy=f"{installation.PYTHON_VARIABLE} must name a Python program, or be unset.",
    )


ENGINE = OpenNmtEngine()
