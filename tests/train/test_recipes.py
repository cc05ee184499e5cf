"""Recipe files, and overrides of engine settings."""

from pathlib import Path

import pytest

from verseweave.adapters import ENGINES, find_engine
from verseweave.errors import InputError
from verseweave.train.recipe import RECIPES, read_recipe, resolve_engine_settings


def test_builtin_recipes_have_expected_stages():
    stages = {
        name: [(stage.config, stage.data) for stage in read_recipe(name).stages] for name in RECIPES
    }
    pretraining, complete, star = ("complete", "sources"), ("complete", "seed"), ("star", "seed")
    assert stages == {
        "ipml": [pretraining, complete, star],
        "pmlc": [pretraining, complete],
        "pmls": [pretraining, star],
        "mlc": [complete],
        "mls": [star],
        "aml": [("complete", "asymmetric")],
        "bootstrap": [("star", "drafts"), star],
        "plain": [star],
        "centred": [("centred", "seed")],
        "sister-transfer": [("centred", "sister"), ("centred", "seed")],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[stage]]\nconfig = "star"\ndata = "sede"', "'sede'. Choose one of"),
        ('[[stage]]\nconfig = "star"\ndata = "seed"\nlenght = 2', "'lenght'"),
        ('[[stage]]\nconfig = "star"\ndata = "seed"\nlength = 0', "above 0"),
        ('[[stage]]\nconfig = "star"\ndata = "sources"', "cannot have the config"),
        ('name = "all"', "'name'"),
        ('[[stage]]\nconfig = "star"', "in stage 1 needs the key data"),
        ("valid = 0.6", "valid in the recipe takes a fraction above 0 and up to 0.5, not 0.6"),
        ("stage = [1]", "expected a table in stage 1"),
        ("", "one or more"),
        ("[[stage]", "line 1"),
    ],
)
def test_invalid_recipe_error_names_cause(text, cause):
    Path("mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml: .*{cause}"):
        read_recipe("mine.toml")


@pytest.mark.parametrize("engine_name", ENGINES)
def test_setting_overrides_are_converted_and_validated(engine_name):
    engine = find_engine(engine_name)
    assert resolve_engine_settings(engine, "tiny", {"steps": "7"}).steps == 7
    with pytest.raises(InputError, match="Unknown setting 'stpes'"):
        resolve_engine_settings(engine, "tiny", {"stpes": 7})
    with pytest.raises(InputError, match="takes a value like"):
        resolve_engine_settings(engine, "tiny", {"steps": "many"})
