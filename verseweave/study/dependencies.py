"""Which `[[prepare]]` steps a study's tables depend on."""

from collections.abc import Sequence

from verseweave.schemas.names import parse_name_list
from verseweave.shards.mixing import parse_mix_name
from verseweave.study.runs import read_run_recipe
from verseweave.study.schema import DRAFTER, CollectionStep, RunSpec, Step
from verseweave.study.spec import Table
from verseweave.study.steps import parse_pivot_run

# The keys of a step that name the editions or dictionaries which it reads.
_STEP_INPUT_KEYS = {"editions", "edition", "via", "target", "source", "dictionary"}


def select_required_steps(steps: Sequence[Step], tables: Sequence[Table]) -> list[Step]:
    """Return, in order, the steps whose output is an input of `tables` or of a later such step."""
    input_names = {name for table in tables for name in _list_table_inputs(table)}
    required_steps: list[Step] = []
    for step in reversed(steps):
        if any(_is_step_output(step, name) for name in input_names):
            required_steps.insert(0, step)
            input_names.update(_list_step_inputs(step))
    return required_steps


def _is_step_output(step: Step, name: str) -> bool:
    # A collection's editions are named LANGUAGE-COLLECTION.
    return name == step.name or (
        isinstance(step, CollectionStep) and name.endswith(f"-{step.name}")
    )


def _list_table_inputs(table: Table) -> list[str]:
    tests = table.options.direction_tests
    return [
        *(name for cell in table.cells for name in _list_run_inputs(cell.run)),
        *(
            name
            for test in tests
            for name in parse_name_list(test.target) + parse_name_list(test.sources)
        ),
    ]


def _list_run_inputs(run: RunSpec | None) -> list[str]:
    """Return the editions, dictionaries and mixed-in data that `run` and its parents name."""
    if run is None:
        return []
    return [
        run.target,
        *parse_name_list(run.sources),
        *parse_name_list(run.dictionary),
        *map(parse_mix_name, [] if run.engine == DRAFTER else read_run_recipe(run).mix),
        *_list_run_inputs(run.parent),
    ]


def _list_step_inputs(step: Step) -> list[str]:
    values = step.model_dump(include=_STEP_INPUT_KEYS).values()
    return parse_name_list(",".join(values)) + _list_run_inputs(parse_pivot_run(step))
