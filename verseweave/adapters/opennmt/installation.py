"""Locating OpenNMT-py, or installing it without the old torch version that it pins."""

import hashlib
import io
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

from verseweave.adapters.engine import EngineError, require_modules

VERSION = "3.5.1"
PYTHON_VARIABLE, CACHE_VARIABLE = "CORPUS_OPENNMT_PYTHON", "CORPUS_OPENNMT_CACHE"
WHEEL_VARIABLE = "CORPUS_OPENNMT_WHEEL"
WHEEL_SHA256 = "7bb129ee38968530e21c7fa9bc220726b3cfb9a307b6d1ec209bbc7251a65c97"
_DIRECTORY_NAME = f"opennmt-py-{VERSION}"
_OFFLINE_REMEDY = (
    f"On any machine with a network, run `pip download --no-deps OpenNMT-py=={VERSION}`, and set "
    f"{WHEEL_VARIABLE} to the path of a copy of that .whl file."
)


def get_external_python() -> str | None:
    """Return the interpreter that the user named for the workers, if any."""
    return os.environ.get(PYTHON_VARIABLE) or None


def check_dependencies() -> None:
    if get_external_python():
        require_modules(["sentencepiece"])
    else:
        require_modules(["torch", "sentencepiece", "yaml", "sacrebleu"])
        if not (_get_library_directory() / "configargparse.py").exists():
            require_modules(["configargparse"])


def _get_library_directory() -> Path:
    if (job_copy := Path(__file__).parents[3] / _DIRECTORY_NAME).is_dir():
        return job_copy
    if not (cache_root := os.environ.get(CACHE_VARIABLE)):
        from platformdirs import user_cache_dir

        cache_root = user_cache_dir("verseweave")
    return Path(cache_root).absolute() / _DIRECTORY_NAME


def is_installed() -> bool:
    return _get_library_directory().is_dir()


def locate_library() -> Path:
    """Return the directory that contains `onmt`: the job directory's copy, or the cached one."""
    if not (directory := _get_library_directory()).is_dir():
        try:
            _install_library(directory)
        except OSError as error:
            raise EngineError(
                f"Cannot install OpenNMT-py: {error}. Name another directory in {CACHE_VARIABLE}."
            ) from None
    return directory


def _install_library(directory: Path) -> None:
    """Install with one atomic rename, which is safe against crashes and concurrent installs."""
    wheel_path = os.environ.get(WHEEL_VARIABLE)
    # Logging prints a warning on stderr by default, so a caller with no `Progress` also sees it.
    logging.getLogger(__name__).warning(
        "Installing OpenNMT-py %s from %s into %s. Its SHA-256 must be %s.",
        VERSION,
        wheel_path or "pip's package index",
        directory,
        WHEEL_SHA256,
    )
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix="partial-", dir=directory.parent
    ) as temporary_directory:
        staging_path = Path(temporary_directory) / _DIRECTORY_NAME
        if wheel_path:
            _extract_wheel(Path(wheel_path).expanduser(), staging_path)
        else:
            _install_with_pip(staging_path)
        try:
            staging_path.rename(directory)
        except OSError:
            if not directory.is_dir():
                raise


def _extract_wheel(wheel_path: Path, destination: Path) -> None:
    try:
        content = wheel_path.read_bytes()
    except OSError as error:
        raise EngineError(
            f"Cannot read {WHEEL_VARIABLE}={wheel_path}: {error.strerror}. {_OFFLINE_REMEDY}"
        ) from None
    if (digest := hashlib.sha256(content).hexdigest()) != WHEEL_SHA256:
        raise EngineError(
            f"{wheel_path} has the SHA-256 {digest}; expected {WHEEL_SHA256}. {_OFFLINE_REMEDY}"
        )
    with zipfile.ZipFile(io.BytesIO(content)) as wheel:
        wheel.extractall(destination)


def _install_with_pip(destination: Path) -> None:
    # pip accepts a hash only in a requirements file.
    requirements_path = destination.with_name("requirements.txt")
    requirements_path.write_text(f"OpenNMT-py=={VERSION} --hash=sha256:{WHEEL_SHA256}\n", "utf-8")
    command = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-input", "--quiet"]
    command += ["--only-binary", ":all:", "--require-hashes", "-r", str(requirements_path)]
    result = subprocess.run(
        [*command, "--target", str(destination)],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        raise EngineError(
            f"pip could not install OpenNMT-py {VERSION}:\n{result.stderr.strip()[-600:]}\n"
            f"{_OFFLINE_REMEDY}"
        )


def copy_library(job_directory: Path) -> None:
    require_modules(["configargparse"])
    ignore_names = shutil.ignore_patterns("__pycache__", "tests")
    shutil.copytree(
        locate_library(), job_directory / _DIRECTORY_NAME, ignore=ignore_names, dirs_exist_ok=True
    )
    if (spec := find_spec("configargparse")) and spec.origin:
        shutil.copyfile(spec.origin, job_directory / _DIRECTORY_NAME / "configargparse.py")
