"""Recipes, which list the stages of training, and the resolution of an engine's settings."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from verseweave.adapters.engine import Engine, SettingsT
from verseweave.errors import InputError, get_choice
from verseweave.train.validation import TomlTable, validate_table

RECIPES = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
_INVALID_DATA_CONFIGS = [("sources", "star"), ("drafts", "complete"), ("drafts", "centred")]


class RecipeStage(TomlTable):
    """A `[[stage]]` table of a recipe file."""

    name: str
    config: Literal["star", "centred", "complete"]
    data: Literal["sources", "sister", "seed", "asymmetric", "drafts"]
    length: Annotated[int | float, Field(gt=0, le=1000)] = Field(
        default=1.0, description="a multiple of the setting steps, above 0 and up to 1000"
    )

    @property
    def excludes_target(self) -> bool:
        """Whether the stage trains on the sources alone, with one of them as a proxy target."""
        return self.data in ("sources", "sister")

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "config": self.config, "data": self.data, "length": self.length}


class _RecipeFile(TomlTable):
    """The top level of a recipe file. `_parse_stage` validates each element of `stage`."""

    stage: list[Any] = Field(default_factory=list, description="[[stage]] tables")
    names: Literal["all", "once", "approved", "none"] = "all"
    tags: Literal["opt", "family", "genus", "2xx"] = "opt"
    lower: bool = False
    valid: float = Field(default=0.05, gt=0, le=0.5, description="a fraction above 0 and up to 0.5")
    mix: Sequence[str] = Field(default=(), description="text, or a list of text")
    settings: dict[str, Any] = Field(default_factory=dict)

    @field_validator("mix", mode="before")
    @classmethod
    def _wrap_single_value(cls, mix: object) -> object:
        return [mix] if isinstance(mix, str) else mix


@dataclass(frozen=True, kw_only=True)
class RecipeOverrides:
    """Values that replace a recipe file's keys of the same names. None keeps the file's value."""

    tags: str | None = None
    names: str | None = None
    lower: bool | None = None
    valid: float | None = None
    mix: str | Sequence[str] | None = None

    def to_keys(self) -> dict[str, object]:
        keys = {
            "tags": self.tags,
            "names": self.names,
            "lower": self.lower,
            "valid": self.valid,
            "mix": self.mix,
        }
        return {key: value for key, value in keys.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    stages: list[RecipeStage]
    names: str
    """The subset of names to replace with tags: `all`, `once`, `approved` or `none`."""
    tags: str
    """The style of the direction tags."""
    setting_overrides: Mapping[str, Any]
    """The file's `[settings]`, whose keys depend on the engine that the recipe is used with."""
    lower: bool
    valid: float
    """The fraction of the seed that is held out for validation."""
    mix: list[str]

    def to_json(self) -> dict[str, Any]:
        """Return the form that a run's settings store."""
        return {
            "name": self.name,
            "stages": [stage.to_json() for stage in self.stages],
            "names": self.names,
            "tags": self.tags,
            "settings": dict(self.setting_overrides),
            "lower": self.lower,
            "valid": self.valid,
            "mix": self.mix,
        }

    @classmethod
    def from_json(cls, payload: Mapping[str, Any]) -> Self:
        return cls(
            name=payload["name"],
            stages=list(map(RecipeStage.model_validate, payload["stages"])),
            names=payload["names"],
            tags=payload["tags"],
            setting_overrides=payload["settings"],
            lower=payload["lower"],
            valid=payload["valid"],
            mix=payload["mix"],
        )


def read_recipe(name: str, overrides: RecipeOverrides | None = None) -> Recipe:
    """Read a built-in recipe by its name, or a user's recipe by the path of its `.toml` file."""
    path = (
        Path(name)
        if name.lower().endswith(".toml")
        else get_choice("recipe", name.lower(), RECIPES)
    )
    try:
        keys = tomllib.loads(path.read_text("utf-8-sig")) | (
            overrides.to_keys() if overrides else {}
        )
        recipe_file = validate_table(_RecipeFile, keys, "in the recipe")
        if not recipe_file.stage:
            raise InputError("needs one or more [[stage]] tables.")
        return Recipe(
            name=path.stem,
            stages=[
                _parse_stage(table, number) for number, table in enumerate(recipe_file.stage, 1)
            ],
            names=recipe_file.names,
            tags=recipe_file.tags,
            setting_overrides=recipe_file.settings,
            lower=recipe_file.lower,
            valid=recipe_file.valid,
            mix=list(recipe_file.mix),
        )
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _parse_stage(table: object, number: int) -> RecipeStage:
    if isinstance(table, dict):
        table = table | {"name": str(table.get("name", number))}
    stage = validate_table(RecipeStage, table, f"in stage {number}")
    if (stage.data, stage.config) in _INVALID_DATA_CONFIGS:
        raise InputError(f"a stage on {stage.data} cannot have the config {stage.config!r}.")
    return stage


def resolve_engine_settings(
    engine: Engine[SettingsT], preset: str | None, overrides: Mapping[str, object]
) -> SettingsT:
    """Apply `overrides` to `preset`, or to the engine's first preset, and validate the result."""
    values = get_choice("preset", preset or next(iter(engine.presets)), engine.presets).to_dict()
    for key, value in overrides.items():
        values[key] = _convert_setting(key, value, default=get_choice("setting", key, values))
    if (settings := engine.settings_class.from_dict(values)).steps < 1:
        raise InputError(f"Cannot train for {settings.steps} steps. Give 1 or more.")
    settings.validate()
    return settings


def _convert_setting(key: str, value: object, default: object) -> object:
    """Convert `value` to the type of `default`. Text, as from `--set`, is parsed as JSON."""
    if isinstance(default, str):
        return str(value)
    try:
        parsed_value = json.loads(value.lower()) if isinstance(value, str) else value
    except ValueError:
        parsed_value = None
    if isinstance(default, float) and type(parsed_value) is int:
        parsed_value = float(parsed_value)
    if type(parsed_value) is not type(default):
        raise InputError(
            f"The setting {key} takes a value like {json.dumps(default)}, not {value!r}."
        )
    return parsed_value
