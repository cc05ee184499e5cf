import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def dev(monkeypatch):
    specification = importlib.util.spec_from_file_location("dev", ROOT / "dev.py")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    monkeypatch.setattr(module, "SCRIPTS", Path(sys.executable).parent)
    return module


def build_command(code):
    return [Path(sys.executable).name, "-S", "-c", code]


def test_every_failure_is_reported(dev, monkeypatch, capfd):
    linters = [build_command(f"print({code} * 111); exit_code = 1 / {code - 1}") for code in (1, 2)]
    linters.append(build_command("raise SystemExit(3 * 111)"))
    monkeypatch.setattr(dev, "LINTERS", linters)
    monkeypatch.setattr(dev, "PYTEST", build_command("print(4 * 111); raise SystemExit(1)"))
    monkeypatch.setattr(dev, "install_extras", lambda extras: None)
    with pytest.raises(SystemExit) as error:
        dev.main(["test"])
    assert error.value.code.count("Failed:") == 3
    assert re.findall(r"^\d+", capfd.readouterr().out, re.MULTILINE) == ["444", "111"]


def test_pip_runs_again_only_after_a_failure_or_a_changed_requirement(dev, monkeypatch, tmp_path):
    for name in ("pyproject.toml", "constraints.txt", "pip"):
        (tmp_path / name).touch()
    for name in ("ROOT", "VENV", "SCRIPTS"):
        monkeypatch.setattr(dev, name, tmp_path)
    exit_codes = [1, 0, 0]
    monkeypatch.setattr(
        dev, "run_command", lambda command: subprocess.CompletedProcess(command, exit_codes.pop(0))
    )
    with pytest.raises(SystemExit, match="pip could not install"):
        dev.install_extras("demo")
    dev.install_extras("demo")
    dev.install_extras("demo")
    assert exit_codes == [0]
    (tmp_path / "constraints.txt").write_text("numpy==2.0")
    dev.install_extras("demo")
    assert exit_codes == []


@pytest.mark.parametrize("path", ["README.md", ".ci/run", ".github/workflows/test.yml"])
def test_ci_runs_the_documented_test_command(path):
    assert "python dev.py test" in (ROOT / path).read_text(encoding="utf-8")


def test_checkout_with_autocrlf_keeps_lf_in_shell_scripts(tmp_path):
    (tmp_path / ".gitattributes").write_bytes((ROOT / ".gitattributes").read_bytes())
    (tmp_path / "job.sbatch").write_bytes(b"#!/bin/sh\ntrue\n")
    for arguments in (["init"], ["add", "job.sbatch"], ["checkout-index", "-a", "--prefix=copy/"]):
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=tmp_path, check=True)
    assert (tmp_path / "copy" / "job.sbatch").read_bytes() == b"#!/bin/sh\ntrue\n"
