"""The versions of an engine's libraries: stating them, and refusing those with known faults."""

import re
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from verseweave.adapters.engine import EngineError

REQUIREMENTS_FILE = "requirements.txt"
SHARED_LIBRARIES = ("sacrebleu",)
"""The distributions that a job of any engine needs."""
# For each distribution, the first correct release and the fault of the earlier ones.
_MINIMUM_VERSIONS = {
    "torch": ("2.6", "can run code from a checkpoint that it loads (CVE-2025-32434)"),
    "transformers": ("5.4", "does not load the tied embeddings of NLLB correctly"),
}


def get_installed_versions(libraries: Iterable[str]) -> dict[str, str]:
    """Return the version of each installed one of `libraries`, without a label such as `+cpu`."""
    versions = {}
    for name in libraries:
        with suppress(PackageNotFoundError):
            versions[name] = version(name).partition("+")[0]
    return versions


def check_library_versions(libraries: Iterable[str]) -> None:
    """Raise `EngineError` if the installed version of any of `libraries` has a known fault."""
    for name, installed in get_installed_versions(libraries).items():
        if name in _MINIMUM_VERSIONS:
            minimum, fault = _MINIMUM_VERSIONS[name]
            if _parse_release(installed) < _parse_release(minimum):
                raise EngineError(
                    f'{name} {installed} {fault}. Run: pip install "{name}>={minimum}"'
                )


def _parse_release(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)[:2]]


def write_requirements(job_directory: Path, libraries: Iterable[str]) -> None:
    """Pin each of `libraries` to its installed version, or else to its minimum, if it has one."""
    lines = ["# The libraries of this job, as installed on the machine that prepared it."]
    for name in libraries:
        if installed := get_installed_versions([name]):
            lines.append(f"{name}=={installed[name]}")
        else:
            minimum = _MINIMUM_VERSIONS.get(name)
            lines.append(f"{name}>={minimum[0]}" if minimum else name)
    (job_directory / REQUIREMENTS_FILE).write_text("\n".join(lines) + "\n", "utf-8", newline="\n")


def describe_versions(job_directory: Path, libraries: Iterable[str]) -> str:
    """List the installed versions, each with the job's pinned version if that differs."""
    path = job_directory / REQUIREMENTS_FILE
    pins = dict(re.findall(r"(\S+)==(\S+)", path.read_text("utf-8"))) if path.exists() else {}
    return ", ".join(
        f"{name} {installed}"
        + (f" (prepared with {pins[name]})" if pins.get(name, installed) != installed else "")
        for name, installed in get_installed_versions(libraries).items()
    )
