"""Checkpoint files in torch's format."""

from pathlib import Path
from typing import Any

import torch

from verseweave.adapters.engine import EngineError
from verseweave.fileio.temporary import write_atomically

Checkpoint = dict[str, Any]


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    # Given a path instead of a file, torch would write the temporary name into the archive.
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        torch.save(checkpoint, file)


def load_checkpoint(path: Path) -> Checkpoint:
    if not path.exists():
        raise EngineError(f"{path} is missing. Train that stage again.")
    return torch.load(path, map_location="cpu")
