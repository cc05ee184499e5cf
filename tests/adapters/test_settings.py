"""The settings classes of all engines, and the early stopping rules."""

from dataclasses import fields

import pytest

from verseweave.adapters import ENGINES, find_engine
from verseweave.adapters.settings import EarlyStopping


@pytest.mark.parametrize("engine_name", ENGINES)
def test_presets_are_valid_and_serialise_every_field_with_its_type(engine_name):
    engine = find_engine(engine_name)
    expected_types = {field.name: field.type for field in fields(engine.settings_class)}
    for preset in engine.presets.values():
        preset.validate()
        assert {key: type(value) for key, value in preset.to_dict().items()} == expected_types


@pytest.mark.parametrize(
    ("scores", "overrides", "expected"),
    [
        ([10, 12, 11, 12], {"patience": 2}, True),
        ([10, 12, 11, 13], {"patience": 2}, False),
        ([10, 12, 11, 12], {"patience": 2, "min_steps": 200}, False),
        ([0, 0, 0, 0], {"patience": 2}, False),
        ([20, 19.99], {"stopping": "generalisation-loss"}, False),
        ([20, 19.97], {"stopping": "generalisation-loss"}, True),
    ],
)
def test_early_stopping(scores, overrides, expected):
    assert EarlyStopping(**overrides).should_stop(scores, step=100) == expected
