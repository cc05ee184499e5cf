"""The settings that the catalog stores with a neural run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from verseweave.adapters.job import Job
from verseweave.adapters.runtime import Runtime
from verseweave.train.recipe import Recipe


def add_runtimes(
    settings: Mapping[str, Any], runtimes: Iterable[tuple[str | None, Runtime]]
) -> dict[str, Any]:
    """Return a run's stored `settings` with `runtimes`. The translation's stage name is None."""
    rows = [{"stage": stage_name, **runtime.to_dict()} for stage_name, runtime in runtimes]
    return {**settings, "runtimes": rows}


@dataclass(frozen=True, kw_only=True)
class TrainRunSettings:
    """The settings of a run of `corpus train`."""

    seed_passages: str
    passages: str
    random_seed: int
    recipe: Recipe
    strict: bool
    has_literal_tags: bool
    """Whether literals were tagged in training. It is false for models of catalog format 1."""
    parent_run: str | None
    misaligned_count: int
    """The number of verses, in all the editions, that were excluded as misaligned."""
    decision_count: int
    """The number of lexicon decisions that were used to tag names."""
    language_known: bool
    """Whether the model was pretrained on the target language."""
    job: Job

    def to_json(self) -> dict[str, Any]:
        return {
            "seed": self.seed_passages,
            "passages": self.passages,
            "random_seed": self.random_seed,
            "recipe": self.recipe.to_json(),
            "strict": self.strict,
            "literal_masks": self.has_literal_tags,
            "parent": self.parent_run,
            "misaligned": self.misaligned_count,
            "decisions": self.decision_count,
            "language_known": self.language_known,
            # `gc` reads this key to find the model directories that are in use.
            "models": self.job.directory_names,
            "job": self.job.to_dict(),
        }

    @classmethod
    def from_json(cls, payload: Mapping[str, Any]) -> Self:
        return cls(
            seed_passages=payload["seed"],
            passages=payload["passages"],
            random_seed=payload["random_seed"],
            recipe=Recipe.from_json(payload["recipe"]),
            strict=payload["strict"],
            has_literal_tags=payload.get("literal_masks", False),
            parent_run=payload["parent"],
            misaligned_count=payload["misaligned"],
            decision_count=payload["decisions"],
            language_known=payload["language_known"],
            job=Job.from_dict(payload["job"]),
        )


@dataclass(frozen=True, kw_only=True)
class TranslateRunSettings:
    """The settings of a run of `corpus translate`."""

    model_run: str
    passages: str
    pivot: str | None
    language_known: bool

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model_run,
            "passages": self.passages,
            "pivot": self.pivot,
            "language_known": self.language_known,
        }
