"""Draft a closed text into a low-resource language from many parallel translations."""

TYPE_CHECKING = False  # importing `typing` would slow `corpus --help`
if TYPE_CHECKING:
    from verseweave.api import Corpus

__all__ = ["Corpus"]


def __getattr__(name: str) -> object:
    if name == "Corpus":
        from verseweave.api import Corpus

        return Corpus
    raise AttributeError(f"module 'verseweave' has no attribute {name!r}")
