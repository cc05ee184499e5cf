"""What an installation needs on each platform."""

import getpass
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from verseweave.catalog.authors import get_current_author

ROOT = Path(__file__).parent.parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def select_specifiers(lines, environment):
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    return [
        (requirement.name.lower(), requirement.specifier)
        for requirement in requirements
        if not requirement.marker or requirement.marker.evaluate(environment)
    ]


@pytest.mark.parametrize(
    ("platform", "machine"),
    [("darwin", "x86_64"), ("darwin", "arm64"), ("linux", "x86_64"), ("win32", "AMD64")],
)
def test_only_intel_macs_get_older_numba_and_no_torch(platform, machine):
    environment = {"sys_platform": platform, "platform_machine": machine}
    is_intel_mac = (platform, machine) == ("darwin", "x86_64")
    project = PYPROJECT["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    requirements = select_specifiers(project["dependencies"] + extras, environment)
    constraints = select_specifiers(
        (ROOT / "constraints.txt").read_text().splitlines(), environment
    )
    versions = {name: next(iter(specifier)).version for name, specifier in constraints}
    assert len(versions) == len(constraints)
    assert all(versions[name] in specifier for name, specifier in requirements if name in versions)
    assert ((versions["numba"], versions["llvmlite"]) == ("0.62.1", "0.45.1")) == is_intel_mac
    torch_packages = {"torch", "peft", "sentence-transformers"}
    assert torch_packages & dict(requirements).keys() == (set() if is_intel_mac else torch_packages)


def test_package_data_patterns_match_every_data_file():
    package = ROOT / "verseweave"
    patterns = PYPROJECT["tool"]["setuptools"]["package-data"]["verseweave"]
    packaged_paths = {path for pattern in patterns for path in package.glob(pattern)}
    data_paths = {
        path
        for path in package.rglob("[!.]*")
        if path.is_file() and path.suffix != ".py" and "__pycache__" not in path.parts
    }
    assert data_paths == packaged_paths


def test_author_is_unknown_on_windows_without_a_user_name(monkeypatch):
    def import_pwd():
        raise ModuleNotFoundError("No module named 'pwd'")

    monkeypatch.delenv("CORPUS_AUTHOR", raising=False)
    monkeypatch.setattr(getpass, "getuser", import_pwd)
    assert get_current_author() == "unknown"
