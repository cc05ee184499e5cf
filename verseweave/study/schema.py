"""The keys of a study file, as pydantic models.

Run names and cache keys are hashes of `to_json`, so a field's name is also a stored key. A key that
the file omits is None here, is left out of `to_json`, and takes the default of the `Corpus` method.
"""

from typing import Annotated, Any, Final

from pydantic import Field, field_validator

from verseweave.train.validation import TomlTable, validate_table

DRAFTER: Final = "drafter"
DRAFTER_KEYS = {"fast", "dictionary"}
NEURAL_KEYS = {
    "recipe",
    "preset",
    "settings",
    "tags",
    "names",
    "lower",
    "valid",
    "strict",
    "mix",
    "parent",
}

# An integer stays an integer, since 1 and 1.0 give different run names.
PositiveNumber = Annotated[int | float, Field(gt=0)]


class StudyKeys(TomlTable):
    """A table of a study file."""

    def to_json(self) -> dict[str, Any]:
        """Return the keys that the file sets, with their values."""
        return self.model_dump(exclude_unset=True)


class StudyFile(StudyKeys):
    """The top level. Its tables are validated separately, since they are merged and expanded."""

    title: str | None = None
    defaults: dict[str, Any] = Field(default_factory=dict)
    quick: dict[str, Any] = Field(default_factory=dict)
    prepare: list[Any] = Field(default_factory=list)
    table: list[Any] = Field(default_factory=list)


class _RunKeys(StudyKeys):
    """The keys that have the same type before and after a table is expanded into runs."""

    engine: str = DRAFTER
    seed: str | None = None
    passages: str | None = None
    sources: str | None = None
    top: int | None = None
    method: str | None = None
    random_seed: int | None = None
    split: list[PositiveNumber] | None = Field(
        default=None, description="three percentages that sum to 100, such as [75, 15, 10]"
    )
    fraction: Annotated[PositiveNumber, Field(le=1)] | None = Field(
        default=None, description="a number above 0 and up to 1"
    )
    sample: int | None = Field(default=None, ge=0, description="a whole number, 0 or more")

    fast: bool | None = None
    dictionary: str | None = None

    recipe: str | None = None
    preset: str | None = None
    settings: dict[str, Any] | None = None
    """Overrides of the engine's settings, which the engine validates."""
    tags: str | None = None
    names: str | None = None
    lower: bool | None = None
    valid: float | None = None
    strict: bool | None = None
    mix: list[str] | None = Field(default=None, description="a list of text")

    @field_validator("split")
    @classmethod
    def _check_split(cls, split: list[float]) -> list[float]:
        if len(split) != 3 or sum(split) != 100:
            raise ValueError("expected three percentages that sum to 100")
        return split


class PartialRun(_RunKeys):
    """The run keys of `[defaults]`, `[quick]`, a table or a case, before they are merged."""

    target: str | None = None
    parent: dict[str, Any] | None = None


class RunSpec(_RunKeys):
    """One run, with only the keys that apply to its kind of engine."""

    target: str
    parent: "RunSpec | None" = None


class DirectionTest(StudyKeys):
    """A test set in another translation direction. Its keys are those of `Corpus.translate`."""

    passages: str | None = None
    target: str | None = None
    sources: str | None = None


class TableOptions(StudyKeys):
    """The keys of a `[[table]]` that describe the table rather than its runs."""

    name: str | None = None
    title: str | None = None
    cases: dict[str, Any] = Field(default_factory=dict)
    tests: dict[str, str | DirectionTest] = Field(default_factory=dict)
    """Test sets by label. A string is passages of each run's target."""
    curve: bool = False
    per_source: bool = False
    overlap: bool = False
    similarity: str | None = None
    directions: bool = False
    pivot: str | None = None
    embeddings: bool = False

    @field_validator("tests", mode="before")
    @classmethod
    def _parse_tests(cls, tests: object) -> object:
        if not isinstance(tests, dict):
            return tests
        return {
            label: test
            if isinstance(test, str)
            else validate_table(DirectionTest, test, f"in the test {label!r}")
            for label, test in tests.items()
        }

    @property
    def direction_tests(self) -> list[DirectionTest]:
        return [test for test in self.tests.values() if isinstance(test, DirectionTest)]


class PartialTable(PartialRun, TableOptions):
    """All the keys that a `[[table]]` may have, except `quick`."""


class Step(StudyKeys):
    """A `[[prepare]]` step. The keys other than `do` are keywords of the function that it calls."""

    do: str
    name: str


class CollectionStep(Step):
    editions: str
    passages: str


class InduceDictionaryStep(Step):
    target: str
    source: str
    passages: str
    entries: int | None = None


class AugmentDictionaryStep(Step):
    dictionary: str


class AugmentPivotStep(Step):
    edition: str
    via: str
    model: str | dict[str, Any] = Field(description="a model's name or a table of run keys")
    into: str | None = None
    passages: str | None = None


class AugmentSubstituteStep(Step):
    target: str
    source: str
    dictionary: str
    seed: str | None = None
    top: int | None = None
    ignore: int | None = None
    filtering: bool | None = None
    less_repeat: bool | None = None
    replace: bool | None = None
    steps: int | None = None
    size: int | None = None
    random_seed: int | None = None


STEP_SCHEMAS: dict[str, type[Step]] = {
    "collection": CollectionStep,
    "induce-dictionary": InduceDictionaryStep,
    "augment-dictionary": AugmentDictionaryStep,
    "augment-pivot": AugmentPivotStep,
    "augment-substitute": AugmentSubstituteStep,
}
