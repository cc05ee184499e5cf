"""Stages of the Hugging Face engine with a small random model."""

from dataclasses import replace
from pathlib import Path

from invented import generate_edition

from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.files import write_lines
from verseweave.adapters.huggingface import ENGINE
from verseweave.adapters.huggingface.network import BEST_WEIGHTS_FILE

TAGS = "__opt_src_aaa __opt_tgt_tgt "
SOURCES, TARGETS = (list(generate_edition(language).values()) for language in ("aaa", "tgt"))
OVERRIDES = {
    "steps": 6,
    "batch_size": 8,
    "layers": 1,
    "width": 32,
    "dropout": 0.1,
    "valid_every": 2,
}
TRAIN_OPTIONS = {"seed": "LUK", "passages": "MRK 1:1-4", "sources": "aaa-close", "recipe": "mls"}


def create_stage(name, sources=SOURCES, targets=TARGETS, **overrides):
    directory, settings = Path(name), replace(ENGINE.presets["tiny"], **OVERRIDES | overrides)
    directory.mkdir()
    write_lines(directory / "text.txt", [*sources, *targets])
    for split, line_count in [("train", None), ("valid", 2)]:
        write_lines(directory / f"{split}.src", [TAGS + line for line in sources[:line_count]])
        write_lines(directory / f"{split}.tgt", targets[:line_count])
    ENGINE.build_vocabulary(directory, [*TAGS.split(), "__NE0"], settings, 0)
    return TrainingConfig(
        stage_directory=directory, vocabulary_directory=directory, settings=settings, random_seed=0
    )


def train_stage(config):
    curve = []
    ENGINE.train(config, curve.append)
    return curve


def read_best_weights(config):
    return (config.stage_directory / BEST_WEIGHTS_FILE).read_bytes()


def translate_lines(config, lines):
    return ENGINE.translate_lines(config, [TAGS + line for line in lines], lambda line_count: None)
