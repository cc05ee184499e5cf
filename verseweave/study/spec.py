"""Reading a study file: merging its layers of keys, and expanding each table into a grid of runs.

A run's keys come from `[defaults]`, its table, the `--quick` overrides and its case, and later
layers take precedence. A key whose value is a list of alternatives is an axis of the grid.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Any

from verseweave.errors import InputError, get_choice
from verseweave.study.schema import (
    DRAFTER,
    DRAFTER_KEYS,
    NEURAL_KEYS,
    STEP_SCHEMAS,
    PartialRun,
    PartialTable,
    RunSpec,
    Step,
    StudyFile,
    StudyKeys,
    TableOptions,
)
from verseweave.train.validation import validate_table

Layer = Mapping[str, Any]
"""A TOML table as it was parsed, before it is merged with others and validated as a run."""

_QUICK_DEFAULTS = {"fast": True, "preset": "tiny", "sample": 100}
_AXIS_KEYS = PartialRun.model_fields.keys() - {"split", "mix"}
_MAX_RUN_COUNT = 2000


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One point of a table's grid. `labels` has its case, and its value on each axis."""

    labels: dict[str, str]
    run: RunSpec

    @property
    def label(self) -> str:
        return ", ".join(self.labels.values()) or self.run.target


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str
    title: str
    cells: list[Cell]
    options: TableOptions

    @property
    def test_passages(self) -> dict[str, str]:
        """The test sets that are passages of each run's target, by label."""
        return {label: test for label, test in self.options.tests.items() if isinstance(test, str)}


@dataclass(frozen=True, kw_only=True)
class StudySpec:
    steps: list[Step]
    """The `[[prepare]]` steps, which run in this order before any table."""
    tables: list[Table]


def read_spec(path: Path, quick: bool) -> StudySpec:
    """Read a study file, with its `quick` overrides if `quick` is true, or raise `InputError`."""
    try:
        study_file = validate_table(
            StudyFile, tomllib.loads(path.read_text("utf-8-sig")), "at the top"
        )
        _check_layer(PartialRun, study_file.defaults, "in [defaults]")
        _check_layer(PartialRun, study_file.quick, "in [quick]")
        tables = [
            _parse_table(study_file, layer, number, quick)
            for number, layer in enumerate(study_file.table, 1)
        ]
        if not tables or len({table.name for table in tables}) < len(tables):
            raise InputError("needs one or more [[table]], each with a unique name.")
        return StudySpec(
            steps=[_parse_step(layer, quick) for layer in study_file.prepare], tables=tables
        )
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def select_tables(spec: StudySpec, names: Sequence[str]) -> list[Table]:
    """Return the tables with `names`, or all of them if `names` is empty."""
    tables = {table.name: table for table in spec.tables}
    return [get_choice("table", name, tables) for name in names] or spec.tables


def parse_run(layer: Layer, location: str, quick: bool = False) -> RunSpec:
    """Validate the merged keys of one run, and drop those of the other kind of engine."""
    partial_run = validate_table(PartialRun, layer, location)
    if partial_run.target is None:
        raise InputError(f"a run {location} has no target.")
    keys = {**layer, "engine": partial_run.engine}
    if parent := keys.pop("parent", None):
        inherited_keys = {key: keys[key] for key in ("engine", "preset") if key in keys}
        parent = _apply_quick(inherited_keys | parent, "parent", quick)
        keys["parent"] = parse_run(parent, f"of parent {location}")
    unused_keys = NEURAL_KEYS if partial_run.engine == DRAFTER else DRAFTER_KEYS
    return RunSpec(**{key: value for key, value in keys.items() if key not in unused_keys})


def _parse_step(layer: object, quick: bool) -> Step:
    keys = _apply_quick(layer, "a [[prepare]]", quick)
    return validate_table(
        get_choice("value of do", str(keys.get("do")), STEP_SCHEMAS),
        keys,
        f"in the step {keys['do']}",
    )


def _parse_table(study_file: StudyFile, layer: Layer, number: int, quick: bool) -> Table:
    label, location = f"table {number}", f"in table {number}"
    # The keys of both modes are checked, so that `--quick` reveals no new error.
    for is_quick in (False, True):
        _check_layer(PartialTable, _apply_quick(layer, label, is_quick), location)
    keys = _apply_quick(
        _merge_layers(study_file.defaults, layer), label, quick, _QUICK_DEFAULTS | study_file.quick
    )
    options = TableOptions(
        **{key: keys.pop(key) for key in TableOptions.model_fields & keys.keys()}
    )
    name = f"table-{number}" if options.name is None else options.name
    if not name.replace("-", "").replace("_", "").isalnum():
        raise InputError(f"name {location} is a file name, and takes letters, digits, - and _.")
    cells = []
    for case_label, case in (options.cases or {"": {}}).items():
        case = _apply_quick(case, f"the case {case_label!r}", quick)
        _check_layer(PartialRun, case, f"in the case {case_label!r}")
        cells += _expand_grid(
            _merge_layers(keys, case), {"case": case_label} if case_label else {}, location, quick
        )
    if len(cells) > _MAX_RUN_COUNT:
        raise InputError(f"{label} has more than {_MAX_RUN_COUNT:,} runs. Split it.")
    # Group the runs by target, since each is tested against the first run of its target.
    targets = list(dict.fromkeys(cell.run.target for cell in cells))
    cells.sort(key=lambda cell: targets.index(cell.run.target))
    return Table(
        name=name,
        title=name if options.title is None else options.title,
        cells=cells,
        options=options,
    )


def _expand_grid(layer: Layer, labels: dict[str, str], location: str, quick: bool) -> list[Cell]:
    """Return a cell for each combination of the axes, up to one more than `_MAX_RUN_COUNT`."""
    axes = {key: value for key, value in layer.items() if _is_axis(key, value)}
    points = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    return [
        Cell(
            labels=labels | {key: str(value) for key, value in point.items()},
            run=parse_run({**layer, **point}, location, quick),
        )
        for point in islice(points, _MAX_RUN_COUNT + 1)
    ]


def _check_layer(schema: type[StudyKeys], layer: Layer, location: str) -> None:
    """Validate each key of `layer` against `schema`: an axis, once for each of its values."""
    for key, value in layer.items():
        for alternative in value if _is_axis(key, value) and value else [value]:
            validate_table(schema, {key: alternative}, location)


def _is_axis(key: str, value: object) -> bool:
    return key in _AXIS_KEYS and isinstance(value, list)


def _merge_layers(*layers: Layer) -> dict[str, Any]:
    """Merge `layers`, of which later ones take precedence. `settings` is merged key by key."""
    keys: dict[str, Any] = {}
    for layer in layers:
        if isinstance(keys.get("settings"), dict) and isinstance(layer.get("settings"), dict):
            layer = {**layer, "settings": keys["settings"] | layer["settings"]}
        keys |= layer
    return keys


def _apply_quick(
    layer: object, label: str, quick: bool, overrides: Layer | None = None
) -> dict[str, Any]:
    """Remove the key `quick` of `layer`. In quick mode, merge `overrides` and then that key."""
    if not isinstance(layer, dict) or not isinstance(layer.get("quick", {}), dict):
        raise InputError(f"{label} and its quick must be tables.")
    keys = {key: value for key, value in layer.items() if key != "quick"}
    return _merge_layers(keys, overrides or {}, layer.get("quick", {})) if quick else keys
