"""The options of a shard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from verseweave.errors import InputError, build_unknown_error

CONFIGS = ("star", "centred", "complete")
TAG_STYLES = ("opt", "family", "genus", "2xx", "none")


@dataclass(frozen=True, kw_only=True)
class ShardSettings:
    """The fields are named after the options of `corpus export`: see docs/shards.md."""

    config: str
    seed: str
    test: str | None
    asymmetric: bool
    strict: bool
    tags: str
    tokenise: bool
    valid: float
    random_seed: int
    keep_misaligned: bool
    names: str | None
    """The subset of names to replace with tags, or None to leave names as text."""
    lower: bool = False
    normalise: bool = False
    bpe: int | None = None
    max_words: int | None = None
    max_ratio: float | None = None
    mix: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.config not in CONFIGS:
            raise build_unknown_error("config", self.config, CONFIGS)
        if self.tags not in TAG_STYLES:
            raise build_unknown_error("tags", self.tags, TAG_STYLES)
        if not 0 <= self.valid <= 0.5:
            raise InputError(f"--valid is a fraction of the seed from 0 to 0.5, not {self.valid}.")
        if any(
            limit is not None and limit < 1 for limit in (self.bpe, self.max_words, self.max_ratio)
        ):
            raise InputError("--bpe, --max-words and --max-ratio must be 1 or more.")

    def to_json(self) -> dict[str, Any]:
        """Return the settings as `manifest.json` stores them."""
        return {
            "config": self.config,
            "seed": self.seed,
            "test": self.test,
            "asymmetric": self.asymmetric,
            "strict": self.strict,
            "tags": self.tags,
            "tokenise": self.tokenise,
            "valid": self.valid,
            "random_seed": self.random_seed,
            "keep_misaligned": self.keep_misaligned,
            "names": self.names,
            "lower": self.lower,
            "normalise": self.normalise,
            "bpe": self.bpe,
            "max_words": self.max_words,
            "max_ratio": self.max_ratio,
            "mix": list(self.mix),
        }
