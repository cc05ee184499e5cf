"""The Python API. Every `corpus` command has a twin on `Corpus`."""

from verseweave.api.corpus import Corpus

__all__ = ["Corpus"]
