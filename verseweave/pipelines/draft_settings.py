"""The schema of a draft run's stored settings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class RedraftSettings:
    """The settings that only a run of `corpus redraft` has."""

    base_run: str
    """The run whose drafter was reused."""
    has_same_decisions: bool
    """Whether the lexicon decisions are those that the drafter was trained with."""


@dataclass(frozen=True, kw_only=True)
class SyncSettings:
    """The options with which `corpus sync` requested a run, and the text that it then had."""

    sources: list[str] = field(default_factory=list)
    """The named sources. Empty if they were selected by ranking."""
    licence: str = ""
    fallback_source: str | None = None
    dictionaries: list[str] = field(default_factory=list)
    """All the dictionaries of the target's language."""
    text_digest: str = ""
    """A digest of the target's verses other than drafts."""


@dataclass(frozen=True, kw_only=True)
class DraftSettings:
    """The settings of a run of kind `draft`, except its sources, which every run stores."""

    keep_misaligned: bool
    per_source: bool
    fast: bool
    misaligned_count: int
    """The number of misaligned verses that were excluded, over all editions."""
    seed_passages: str
    passages: str
    random_seed: int
    decision_count: int
    """The number of lexicon decisions that were used."""
    dictionaries: Sequence[str]
    expected_chrf: Mapping[str, float]
    """The drafter's estimate of each book's chrF++."""
    expected_chrf3: Mapping[str, float]
    fallback_source: str | None = None
    """The edition from which untranslatable words are carried. A per-source run has none."""
    redraft: RedraftSettings | None = None
    sync: SyncSettings | None = None

    @classmethod
    def from_json(cls, payload: Mapping[str, Any]) -> Self:
        return cls(
            keep_misaligned=payload["keep_misaligned"],
            per_source=payload["per_source"],
            fast=payload["fast"],
            misaligned_count=payload["misaligned"],
            seed_passages=payload["seed"],
            passages=payload["passages"],
            random_seed=payload["random_seed"],
            decision_count=payload["decisions"],
            dictionaries=payload["dictionaries"],
            expected_chrf=payload["expected_chrf"],
            expected_chrf3=payload.get("expected_chrf3", {}),
            fallback_source=payload.get("fallback_source"),
            sync=SyncSettings(**payload["sync"]) if "sync" in payload else None,
            redraft=RedraftSettings(
                base_run=payload["redrafts"], has_same_decisions=payload["same_names"]
            )
            if payload.get("redrafts")
            else None,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Its `repr`, including key order, determines default run names."""
        return {
            "keep_misaligned": self.keep_misaligned,
            "per_source": self.per_source,
            "fast": self.fast,
            "misaligned": self.misaligned_count,
            "seed": self.seed_passages,
            "passages": self.passages,
            "random_seed": self.random_seed,
            "decisions": self.decision_count,
            "dictionaries": list(self.dictionaries),
            "expected_chrf": dict(self.expected_chrf),
            "expected_chrf3": dict(self.expected_chrf3),
            **({"fallback_source": self.fallback_source} if self.fallback_source else {}),
            **({"sync": asdict(self.sync)} if self.sync else {}),
            **(
                {"redrafts": self.redraft.base_run, "same_names": self.redraft.has_same_decisions}
                if self.redraft
                else {}
            ),
        }
