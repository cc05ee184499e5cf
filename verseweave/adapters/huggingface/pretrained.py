"""Translating with a pretrained model, without fine-tuning."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from verseweave.adapters.engine import ProgressCallback, TrainingConfig
from verseweave.adapters.files import write_lines
from verseweave.adapters.huggingface import ENGINE
from verseweave.adapters.huggingface.presets import HuggingFaceSettings


def translate_with_pretrained(
    model: str, tags: str, texts: Sequence[str], report_progress: ProgressCallback
) -> list[str]:
    """`tags` is the prefix of a shard's source line, which names the two languages."""
    ENGINE.prepare_runtime(settings := HuggingFaceSettings(model=model, normalise_punctuation=True))
    with tempfile.TemporaryDirectory() as directory_name:
        write_lines((directory := Path(directory_name)) / "text.txt", [])
        ENGINE.build_vocabulary(directory, tags.split(), settings, random_seed=0)
        config = TrainingConfig(
            stage_directory=directory,
            vocabulary_directory=directory,
            settings=settings,
            random_seed=0,
        )
        lines = [f"{tags}{text}" for text in texts]
        translations = ENGINE.translate_lines(config, lines, report_progress, is_fine_tuned=False)
    return [translation.text for translation in translations]
