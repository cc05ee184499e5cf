"""Fine-tuning NLLB, or any sequence-to-sequence model, with Hugging Face transformers.

With at most one GPU, the engine runs in this process. With more, it starts a worker for each GPU.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from verseweave.adapters.devices import get_gpu_names
from verseweave.adapters.engine import (
    MetricsCallback,
    ProgressCallback,
    TrainingMetrics,
    Translation,
    require_modules,
)
from verseweave.adapters.huggingface import hub
from verseweave.adapters.huggingface.errors import MEMORY_REMEDY, convert_library_errors
from verseweave.adapters.huggingface.languages import find_nllb_code
from verseweave.adapters.huggingface.presets import PRESETS, HuggingFaceConfig, HuggingFaceSettings
from verseweave.adapters.library_versions import check_library_versions
from verseweave.adapters.worker_group import Message, WorkerProgram

# A job directory's copy of the package is not installed, so its parent goes on sys.path.
_WORKER_SCRIPT = (
    "import sys; sys.path.insert(0, sys.argv[1]); "
    "from verseweave.adapters.huggingface.worker import main; main()"
)
_WORKER_PROGRAM = WorkerProgram(
    name="The Hugging Face worker",
    command=[sys.executable, "-P", "-c", _WORKER_SCRIPT, str(Path(__file__).parents[3])],
    memory_remedy=MEMORY_REMEDY,
)


class HuggingFaceEngine:
    settings_class = HuggingFaceSettings
    presets: Mapping[str, HuggingFaceSettings] = PRESETS
    libraries: Sequence[str] = ("torch", "transformers", "tokenizers", "peft", "sacremoses")
    vocabulary_settings: Sequence[str] = (
        "model",
        "vocabulary",
        "embedding_rows",
        "normalise_punctuation",
    )
    has_target_vocabulary = False
    decoding_settings: Sequence[str] = ("beam",)

    def prepare_runtime(self, settings: HuggingFaceSettings) -> None:
        require_modules(
            ["torch", "transformers", "sacrebleu"]
            + ["peft"] * bool(settings.lora_rank)
            + ["sacremoses"] * settings.normalise_punctuation
        )
        check_library_versions(self.libraries)
        if settings.is_pretrained:
            hub.locate_model(settings.model, include_weights=False)

    def copy_dependencies(self, job_directory: Path, settings: HuggingFaceSettings) -> None:
        if settings.is_pretrained:
            hub.copy_model(settings.model, job_directory)

    def is_pretrained_on(self, language: str, settings: HuggingFaceSettings) -> bool:
        """NLLB's language list is used for every model, since few publish their own."""
        return settings.is_pretrained and find_nllb_code(language) is not None

    def build_vocabulary(
        self,
        directory: Path,
        symbols: Sequence[str],
        settings: HuggingFaceSettings,
        random_seed: int,
    ) -> None:
        with convert_library_errors(settings):
            from verseweave.adapters.huggingface.vocabulary import build_vocabulary

            build_vocabulary(directory, symbols, settings)

    def train(self, config: HuggingFaceConfig, report_metrics: MetricsCallback) -> None:
        with convert_library_errors(config.settings):
            from verseweave.adapters.huggingface.training import HuggingFaceTrainer
            from verseweave.adapters.training_loop import TrainingLoop

            if len(get_gpu_names()) > 1:
                _run_in_workers(
                    {"task": "train", "config": config.to_dict()},
                    lambda message: report_metrics(TrainingMetrics.from_dict(message)),
                )
            else:
                TrainingLoop(HuggingFaceTrainer(config), config, report_metrics).train_stage()

    def translate_lines(
        self,
        config: HuggingFaceConfig,
        lines: Sequence[str],
        report_progress: ProgressCallback,
        *,
        is_fine_tuned: bool = True,
    ) -> list[Translation]:
        with convert_library_errors(config.settings):
            from verseweave.adapters.huggingface.decoding import translate_lines

            if len(get_gpu_names()) <= 1:
                return translate_lines(config, lines, report_progress, is_fine_tuned=is_fine_tuned)
            rows = _run_in_workers(
                {
                    "task": "translate",
                    "config": config.to_dict(),
                    "lines": list(lines),
                    "is_fine_tuned": is_fine_tuned,
                },
                lambda message: report_progress(message["line_count"]),
            )
            return [Translation(text, confidence) for text, confidence in rows]

    def embed_words(self, config: HuggingFaceConfig, words: Sequence[str]) -> Any:
        with convert_library_errors(config.settings):
            from verseweave.adapters.huggingface.decoding import embed_words

            return embed_words(config, words)


def _run_in_workers(task: Message, handle_message: Callable[[Message], None]) -> Any:
    return _WORKER_PROGRAM.run_task({**task, "world_size": len(get_gpu_names())}, handle_message)


ENGINE = HuggingFaceEngine()
