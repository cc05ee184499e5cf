"""Kang and Kudrolli's (2019) model: an LSTM encoder-decoder with character-based word vectors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from verseweave.adapters.charword.presets import PRESETS, CharWordConfig, CharWordSettings
from verseweave.adapters.charword.vocabulary import Vocabulary
from verseweave.adapters.devices import describe_runtime
from verseweave.adapters.engine import (
    MetricsCallback,
    ProgressCallback,
    Translation,
    require_modules,
)
from verseweave.adapters.files import read_lines
from verseweave.adapters.runtime import report_runtime


class CharWordEngine:
    settings_class = CharWordSettings
    presets: Mapping[str, CharWordSettings] = PRESETS
    libraries: Sequence[str] = ("torch",)
    vocabulary_settings: Sequence[str] = ("words",)
    has_target_vocabulary = True
    decoding_settings: Sequence[str] = ("beam",)

    def prepare_runtime(self, settings: CharWordSettings) -> None:
        require_modules(["torch", "sacrebleu"])

    def copy_dependencies(self, job_directory: Path, settings: CharWordSettings) -> None:
        """This engine has no files to copy."""

    def is_pretrained_on(self, language: str, settings: CharWordSettings) -> bool:
        return False

    def build_vocabulary(
        self, directory: Path, symbols: Sequence[str], settings: CharWordSettings, random_seed: int
    ) -> None:
        Vocabulary.from_text(
            lines=read_lines(directory / "text.txt"),
            target_lines=read_lines(directory / "answers.txt"),
            symbols=symbols,
            max_word_count=settings.words,
        ).write_json(directory)

    def train(self, config: CharWordConfig, report_metrics: MetricsCallback) -> None:
        from verseweave.adapters.charword.training import CharWordTrainer
        from verseweave.adapters.training_loop import TrainingLoop

        TrainingLoop(CharWordTrainer(config), config, report_metrics).train_stage()

    def translate_lines(
        self, config: CharWordConfig, lines: Sequence[str], report_progress: ProgressCallback
    ) -> list[Translation]:
        from verseweave.adapters.charword.decoding import translate_lines
        from verseweave.adapters.charword.network import load_best_model

        model = load_best_model(config.stage_directory, config.settings)
        report_runtime(describe_runtime(model.device, "float32", decoder="charword"))
        return translate_lines(model, lines, config.settings.beam, report_progress)

    def embed_words(self, config: CharWordConfig, words: Sequence[str]) -> Any:
        from verseweave.adapters.charword.network import load_best_model

        model = load_best_model(config.stage_directory, config.settings).eval()
        return model.source(model.encode_characters(words, "source")).detach().cpu().numpy()


ENGINE = CharWordEngine()
