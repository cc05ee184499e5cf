"""The records that `Corpus.backtranslate` returns."""

from dataclasses import dataclass
from enum import StrEnum


class GlossKind(StrEnum):
    """The evidence for a gloss, which also determines its mark."""

    WORD = "word"
    PHRASE = "phrase"
    UNCERTAIN = "uncertain"
    STEM = "stem"
    NAME = "name"
    VARIANT = "variant"
    NUMBER = "number"
    PARTICLE = "particle"
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class Gloss:
    """A word or fixed phrase of the team's verse, and its translation."""

    text: str
    gloss: str
    """The translation, with the mark of its `kind`: `?went`, `~went`, `[xbˈec]` or `·`."""
    kind: GlossKind
    probability: float | None
    """The smoothed share of the occurrences that are translated so. None if nothing is shown."""
    alternatives: list[str]
    """The word's other glosses or, for a phrase, the glosses of its words."""
    leading_punctuation: str
    trailing_punctuation: str

    def add_punctuation(self, text: str) -> str:
        """Return `text` with the punctuation that surrounds this word in the verse."""
        return f"{self.leading_punctuation}{text}{self.trailing_punctuation}"


@dataclass(frozen=True, kw_only=True)
class BacktranslatedVerse:
    """One verse of the team's edition, with its literal rendering and interlinear gloss."""

    ref: str
    native_ref: str
    """The reference in the edition's numbering, which the output files use."""
    origin: str
    text: str
    literal: str
    """The glosses in the order of `text`, with its punctuation."""
    glosses: list[Gloss]
