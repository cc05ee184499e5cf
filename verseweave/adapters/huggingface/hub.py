"""Locating a pretrained model: in a job directory, in a user's directory, or on the hub."""

import hashlib
import logging
import shutil
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from verseweave.adapters.engine import EngineError

# In a job directory, this package is a sibling of the copied models.
_JOB_DIRECTORY = Path(__file__).parents[3]
_METADATA_PATTERNS = ["*.json", "*.model", "*.spm", "*.txt"]
_WEIGHT_PATTERNS = ["model*.safetensors", "pytorch_model*.bin"]


def locate_model(model: str, *, include_weights: bool = True) -> Path:
    """Return the directory of `model`, downloading it if it is not a local directory."""
    for directory in (_get_copy_path(model, _JOB_DIRECTORY), Path(model).expanduser()):
        if (directory / "config.json").is_file():
            return directory
    if Path(model).expanduser().exists():
        raise EngineError(f"{model} is not a model directory: it has no config.json.")
    try:
        return _download_model(model, include_weights)
    except Exception as error:  # the hub client does not wrap the errors of its HTTP library
        cause = error.__cause__ or error
        raise EngineError(
            f"The model {model} is not a local directory, and cannot be downloaded: "
            f"{' '.join(str(cause).split())}\n"
            "Check its name and the network, or name a copy with --set model=DIRECTORY."
        ) from error


def _download_model(model: str, include_weights: bool) -> Path:
    from huggingface_hub import snapshot_download

    # Many models publish their weights in both formats, so stop at the first that exists.
    for patterns in [[pattern] for pattern in _WEIGHT_PATTERNS] if include_weights else [[]]:
        with suppress_library_output():
            directory = Path(
                snapshot_download(
                    model, allow_patterns=[*_METADATA_PATTERNS, *patterns], ignore_patterns="*/*"
                )
            )
        if any(any(directory.glob(pattern)) for pattern in _WEIGHT_PATTERNS):
            break
    return directory


def copy_model(model: str, job_directory: Path) -> None:
    """Copy `model` into `job_directory`. If it is unavailable, the job locates it when it runs."""
    try:
        source = locate_model(model)
    except EngineError:
        return
    destination = _get_copy_path(model, job_directory)
    destination.mkdir(parents=True, exist_ok=True)
    weight_patterns = [pattern for pattern in _WEIGHT_PATTERNS if any(source.glob(pattern))][:1]
    paths = {
        path for pattern in [*_METADATA_PATTERNS, *weight_patterns] for path in source.glob(pattern)
    }
    # config.json marks the copy as complete, so it is copied last.
    for path in sorted(paths, key=lambda path: path.name == "config.json"):
        shutil.copyfile(path, destination / path.name)


def _get_copy_path(model: str, job_directory: Path) -> Path:
    return job_directory / "pretrained" / hashlib.sha256(model.encode()).hexdigest()[:16]


@contextmanager
def suppress_library_output() -> Iterator[None]:
    """Disable the libraries' warnings and progress bars, which would corrupt our progress bar."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.WARNING)
        if find_spec("transformers"):
            from transformers.utils import logging as transformers_logging

            if transformers_logging.is_progress_bar_enabled():
                stack.callback(transformers_logging.enable_progress_bar)
                transformers_logging.disable_progress_bar()
        yield
