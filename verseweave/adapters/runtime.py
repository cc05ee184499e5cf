"""Reporting the device, precision and decoder that an engine actually uses.

The code that holds the model calls `report_runtime`. A worker process forwards the report to its
parent, so a caller of `capture_runtimes` receives it wherever the engine runs.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from pathlib import Path

from verseweave.fileio.temporary import write_atomically

_RUNTIME_FILE = "runtime.json"


@dataclass(frozen=True, kw_only=True)
class Runtime:
    """How a stage was trained, or how lines were translated. The field names are stored."""

    device: str
    """`cpu`, `mps` or `cuda`."""
    gpus: list[str]
    """The name of each GPU in use."""
    precision: str
    decoder: str | None = None
    """None in training."""
    fallback_reasons: list[str]
    """One sentence for each faster device or decoder that is not in use."""

    def to_dict(self) -> dict[str, object]:
        return asdict(self)

    def format_note(self, activity: str) -> str:
        """Return a note such as `Translating on cpu in int8, with the decoder ctranslate2.`"""
        gpu_label = f" ({', '.join(self.gpus)})" if self.gpus else ""
        decoder_label = f", with the decoder {self.decoder}" if self.decoder else ""
        summary = f"{activity} on {self.device}{gpu_label} in {self.precision}{decoder_label}."
        return " ".join([summary, *self.fallback_reasons])


RuntimeCallback = Callable[[Runtime], None]
_CALLBACKS: ContextVar[tuple[RuntimeCallback, ...]] = ContextVar("runtime_callbacks", default=())


def report_runtime(runtime: Runtime) -> None:
    for callback in _CALLBACKS.get():
        callback(runtime)


@contextmanager
def capture_runtimes(callback: RuntimeCallback = lambda runtime: None) -> Iterator[list[Runtime]]:
    """Pass each report of this thread to `callback`, and append it to the yielded list."""
    runtimes: list[Runtime] = []
    token = _CALLBACKS.set((*_CALLBACKS.get(), runtimes.append, callback))
    try:
        yield runtimes
    finally:
        _CALLBACKS.reset(token)


def write_runtime(directory: Path, runtime: Runtime) -> None:
    with write_atomically(directory / _RUNTIME_FILE) as temporary_path:
        temporary_path.write_text(json.dumps(runtime.to_dict()), encoding="utf-8")


def read_runtime(directory: Path) -> Runtime | None:
    """Return None if the work in `directory` has not started, or is of catalog format 1."""
    path = directory / _RUNTIME_FILE
    return Runtime(**json.loads(path.read_text("utf-8"))) if path.exists() else None
