"""Check that the dependencies resolve to wheels on each supported platform and Python version.

Runs `pip install --dry-run --only-binary :all:` for each target. pip evaluates environment markers
for the host and not for --platform, so its marker environment is overridden with the target's.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON_VERSIONS = ["3.11", "3.12", "3.13"]
# Pure-Python packages that publish only a source distribution. Their wheels are built first.
SOURCE_ONLY_PACKAGES = ["pysword"]
MARKER_NAMES = ["os_name", "sys_platform", "platform_system", "platform_machine"]
MARKER_VALUES = {
    "windows-x64": ["nt", "win32", "Windows", "AMD64"],
    "macos-arm64": ["posix", "darwin", "Darwin", "arm64"],
    "macos-x86-64": ["posix", "darwin", "Darwin", "x86_64"],
    "linux-x86-64": ["posix", "linux", "Linux", "x86_64"],
}
PLATFORM_TAGS = {
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_14_0_arm64"],
    "macos-x86-64": ["macosx_14_0_x86_64"],
    "linux-x86-64": [
        *(f"manylinux_2_{minor}_x86_64" for minor in range(28, 16, -1)),
        "manylinux2014_x86_64",
    ],
}
PIP_WITH_MARKERS = """
import json, runpy, sys
from pip._vendor.packaging import markers
environment = {**markers.default_environment(), **json.loads(sys.argv.pop(1))}
markers.default_environment = environment.copy
runpy.run_module("pip", run_name="__main__")
"""


def read_requirements(extras: list[str]) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = [project["optional-dependencies"][extra] for extra in extras]
    return list(itertools.chain(project["dependencies"], *groups))


def resolve_wheels(platform: str, python_version: str, arguments: list[str]) -> dict[str, str]:
    """Return each resolved package's version. Raise `CalledProcessError` if resolution fails."""
    markers = dict(zip(MARKER_NAMES, MARKER_VALUES[platform], strict=True))
    markers |= {"python_version": python_version, "python_full_version": f"{python_version}.9"}
    command = [
        *(sys.executable, "-c", PIP_WITH_MARKERS, json.dumps(markers)),
        *("install", "--dry-run", "--quiet", "--ignore-installed", "--report=-"),
        *("--only-binary=:all:", f"--python-version={python_version}"),
        *(f"--platform={tag}" for tag in PLATFORM_TAGS[platform]),
    ]
    result = subprocess.run(command + arguments, capture_output=True, encoding="utf-8", check=True)
    packages = [package["metadata"] for package in json.loads(result.stdout)["install"]]
    return {package["name"].lower(): package["version"] for package in packages}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platforms", nargs="+", choices=PLATFORM_TAGS, default=[*PLATFORM_TAGS])
    parser.add_argument("--python-versions", nargs="+", default=PYTHON_VERSIONS)
    parser.add_argument("--extras", nargs="+", default=[])
    parser.add_argument("--unpinned", action="store_true", help="ignore constraints.txt")
    options = parser.parse_args()
    constraints = [] if options.unpinned else [f"--constraint={ROOT / 'constraints.txt'}"]
    failure_count = 0
    with tempfile.TemporaryDirectory() as directory:
        build_command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", directory]
        subprocess.run([*build_command, *constraints, *SOURCE_ONLY_PACKAGES], check=True)
        print("Built from source:", *(path.name for path in Path(directory).iterdir()))
        arguments = [f"--find-links={directory}", f"--target={directory}", *constraints]
        arguments += read_requirements(options.extras)
        for version, platform in itertools.product(options.python_versions, options.platforms):
            try:
                packages = resolve_wheels(platform, version, arguments)
                summary = f"{len(packages)} wheels, numba {packages['numba']}"
            except subprocess.CalledProcessError as error:
                failure_count += 1
                summary = f"FAILED\n{error.stderr}"
            print(f"{platform}, Python {version}: {summary}", flush=True)
    sys.exit(failure_count)


if __name__ == "__main__":
    main()
