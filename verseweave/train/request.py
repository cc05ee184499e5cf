"""The parameters of `corpus train`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from verseweave.catalog.output import OutputPath
from verseweave.schemas.licences import ANY_LICENCE, LicenceFilter
from verseweave.train.recipe import RecipeOverrides


@dataclass(frozen=True, kw_only=True)
class TrainRequest:
    """`Corpus.train` documents the parameter behind each field."""

    target: str
    seed_passages: str | None
    passages: str
    sources: Sequence[str]
    """The editions or sets that the user named. If it is empty, the sources are ranked."""
    source_count: int
    ranking_method: str
    recipe: str
    """The name of a built-in recipe, or the path of a recipe file."""
    recipe_overrides: RecipeOverrides
    engine: str
    preset: str | None
    setting_overrides: Mapping[str, object]
    """The values of `--set`, not yet converted to the types of the engine's settings."""
    parent_run: str | None
    run_name: str | None
    strict: bool
    keep_misaligned: bool
    random_seed: int
    job_directory: OutputPath | None
    """If it is set, the job is written there and is not run."""
    output_path: OutputPath | None
    licence_filter: LicenceFilter = ANY_LICENCE
