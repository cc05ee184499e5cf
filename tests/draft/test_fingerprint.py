"""The fingerprint of the code and weights on which a trained drafter depends."""

import shutil
from pathlib import Path

import pytest

from verseweave.draft.fingerprint import PACKAGE_DIRECTORY, compute_fingerprint


@pytest.fixture
def package_copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return Path(shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "copy", ignore=ignore))


def test_fingerprint_ignores_location_and_line_endings(package_copy):
    for path in package_copy.rglob("*.py"):
        path.write_text(path.read_text("utf-8"), "utf-8", newline="\r\n")
    assert compute_fingerprint(package_copy) == compute_fingerprint()


@pytest.mark.parametrize(
    "name", ["draft/nn/pretrained.npz", "draft/nn/scorer.py", "text/tokenise.py"]
)
def test_fingerprint_depends_on_code_and_weights(package_copy, name):
    (package_copy / name).write_bytes((package_copy / name).read_bytes() + b"#")
    assert compute_fingerprint(package_copy) != compute_fingerprint()
