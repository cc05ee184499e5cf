"""Build .venv and run a task in it. Needs only the standard library, on any operating system."""

from __future__ import annotations

import argparse
import hashlib
import os
import subprocess
import sys
import venv
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")

TEST_EXTRAS = "demo,train,study,cluster,dev"
TASK_EXTRAS = {
    "demo": "demo",
    "lint": TEST_EXTRAS,
    "test": TEST_EXTRAS,
    "test-slow": f"{TEST_EXTRAS},dev-slow",
}
LINTERS = [
    ["ruff", "check", "."],
    ["ruff", "format", "--check", "."],
    ["mypy"],
    ["lint-imports", "--no-logo"],
    ["mkdocs", "build", "--strict", "--quiet"],
]
PYTEST = ["pytest", "-q", "--numprocesses", "auto", "--maxprocesses", "4", "--dist", "worksteal"]

Command = Sequence[str]


def run_command(command: Command, *, capture: bool = False) -> subprocess.CompletedProcess[str]:
    """Run a program of .venv in the repository root."""
    # The tests read and write their fixtures as UTF-8, which is not the default on Windows.
    environment = os.environ | {"PYTHONUTF8": "1"}
    # With this variable set, every process would compile the libraries to bytecode again.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.run(
        [SCRIPTS / command[0], *command[1:]],
        cwd=ROOT,
        env=environment,
        stdout=subprocess.PIPE if capture else None,
        stderr=subprocess.STDOUT if capture else None,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def install_extras(extras: str) -> None:
    """Install the project with `extras`, unless the same requirements are already installed."""
    requirements = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")
    )
    stamp_path = VENV / f".installed-{extras}"
    digest = hashlib.sha256(requirements).digest()
    if stamp_path.exists() and stamp_path.read_bytes() == digest:
        return
    print(f"Installing .[{extras}] in {VENV}", flush=True)
    if not any(SCRIPTS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = ["python", "-m", "pip", "install", "--quiet", "--no-compile"]
    options = ["--disable-pip-version-check", "-c", "constraints.txt", "-e", f".[{extras}]"]
    if exit_code := run_command([*pip, *options]).returncode:
        sys.exit(f"pip could not install .[{extras}] (exit code {exit_code}).")
    stamp_path.write_bytes(digest)


def run_concurrently(foreground: Command | None, background: Sequence[Command]) -> list[Command]:
    """Run every command to completion, and return those that failed.

    The output of `foreground` is streamed. That of a failed `background` command follows it.
    """
    failed_commands = []
    with ThreadPoolExecutor() as executor:
        futures = [executor.submit(run_command, command, capture=True) for command in background]
        if foreground and run_command(foreground).returncode:
            failed_commands.append(foreground)
        for command, future in zip(background, futures, strict=True):
            if (result := future.result()).returncode:
                print(f"\n$ {' '.join(command)}\n{result.stdout}", flush=True)
                failed_commands.append(command)
    return failed_commands


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASK_EXTRAS)
    parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, help="passed to pytest or to `corpus demo`"
    )
    options = parser.parse_args(argv)
    if options.task == "lint" and options.arguments:
        parser.error(f"lint takes no arguments, got {' '.join(options.arguments)}")
    if sys.version_info < (3, 11):  # noqa: UP036
        parser.error(f"Python 3.11 or later is required, got {sys.version.split()[0]}")
    install_extras(TASK_EXTRAS[options.task])
    foreground, background = {
        "demo": (["corpus", "demo", *options.arguments], []),
        "lint": (None, LINTERS),
        "test": ([*PYTEST, "-m", "not slow", *options.arguments], LINTERS),
        "test-slow": ([*PYTEST, "-m", "slow", *options.arguments], []),
    }[options.task]
    if failed_commands := run_concurrently(foreground, background):
        sys.exit("\n".join(f"Failed: {' '.join(command)}" for command in failed_commands))
    if background:
        print(f"All {len(background)} linters passed.")


if __name__ == "__main__":
    main()
