"""Converting the exceptions of torch and transformers to `EngineError`."""

from collections.abc import Iterator
from contextlib import contextmanager

from verseweave.adapters.engine import EngineError, require_modules
from verseweave.adapters.huggingface.hub import suppress_library_output
from verseweave.adapters.huggingface.presets import HuggingFaceSettings
from verseweave.errors import CorpusError

MEMORY_REMEDY = "Try --preset lora, gradient_checkpointing=true, or a smaller model."


@contextmanager
def convert_library_errors(settings: HuggingFaceSettings) -> Iterator[None]:
    """Suppress the libraries' output, and raise `EngineError` if one of them fails."""
    require_modules(["torch", "transformers"])
    try:
        with suppress_library_output():
            yield
    except CorpusError:
        raise
    except Exception as error:  # the libraries share no base class, and some raise plain Exception
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, MemoryError) or any(
            phrase in cause for phrase in ("out of memory", "can't allocate memory")
        ):
            raise EngineError(
                f"{settings.model} ran out of memory. {MEMORY_REMEDY} {cause}"
            ) from error
        raise EngineError(f"{settings.model} failed. {cause}") from error
