"""A self-contained job directory, which can be copied to a machine with a GPU and back."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from verseweave.adapters import find_engine
from verseweave.adapters.job import DONE_FILE, Job, is_done
from verseweave.adapters.job_main import JOB_FILE, MODELS_DIRECTORY
from verseweave.adapters.library_versions import REQUIREMENTS_FILE
from verseweave.adapters.line_archive import pack_files
from verseweave.catalog.output import OutputPath
from verseweave.errors import InputError
from verseweave.shards.directory import MANIFEST
from verseweave.train.run_settings import TrainRunSettings

_BATCH_SCRIPT = "job.sbatch"
# The modules outside `adapters` that a job imports.
_BUNDLED_MODULES = (
    "__init__.py",
    "errors.py",
    "progress.py",
    "workers.py",
    "fileio/__init__.py",
    "fileio/temporary.py",
    "text/__init__.py",
    "text/scripts.py",
)
_LAUNCHER_SOURCE = '''"""Run or resume this job: python run.py"""

from pathlib import Path

from verseweave.adapters.job_main import main

if __name__ == "__main__":
    main(Path(__file__).resolve().parent)
'''


def check_job_directory(directory: OutputPath) -> None:
    """Raise `InputError` unless `directory` is new, empty, or a job with unmodified code."""
    (directory / JOB_FILE).check_location()
    is_job = (directory.path / JOB_FILE).exists()
    if not (is_job or directory.force) and not all(
        output.is_unmodified_output() for output in directory.list_files()
    ):
        raise InputError(
            f"{directory} already holds something else. Name a new directory for the job, or write "
            "into this one with --force."
        )
    code_files = (directory / "verseweave").list_files()
    root_files = [directory / name for name in (JOB_FILE, "run.py", REQUIREMENTS_FILE)]
    for output in [*root_files, *code_files]:
        if output.path.suffix != ".pyc":
            output.check_writable()


def omit_preserved_files(staged_directory: Path, destination: Path, job: Job) -> None:
    """Keep the batch script and finished stages of `destination`, by unstaging their new copies."""
    if (destination / _BATCH_SCRIPT).exists():
        (staged_directory / _BATCH_SCRIPT).unlink()
    for directory_name in job.directory_names:
        if is_done(destination / MODELS_DIRECTORY / directory_name):
            shutil.rmtree(staged_directory / MODELS_DIRECTORY / directory_name, ignore_errors=True)


def pack_job_inputs(models_directory: Path) -> None:
    """Move the input files of the unfinished model directories into the job's archive."""
    paths = [path for path in sorted(models_directory.glob("*/*")) if not is_done(path.parent)]
    # No engine reads the name dictionaries, and there is a distinct one for most pairs.
    for path in paths:
        if path.suffix == ".names":
            path.unlink()
    pack_files(
        models_directory, [path for path in paths if path.is_file() and path.name != MANIFEST]
    )


def write_job_directory(
    directory: Path, run_name: str, stored_settings: Mapping[str, Any], models_directory: Path
) -> None:
    """Write `job.json`, the code that runs it, and the job's finished models in `models_directory`.

    `stored_settings` is the run's settings as the catalog stores them.
    """
    job, package = TrainRunSettings.from_json(stored_settings).job, Path(__file__).parents[1]
    text = json.dumps({"run": run_name, "settings": stored_settings}, indent=2, ensure_ascii=False)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / JOB_FILE).write_text(text, encoding="utf-8")
    (directory / "run.py").write_text(_LAUNCHER_SOURCE, encoding="utf-8")
    shutil.copyfile(package / "train" / _BATCH_SCRIPT, directory / _BATCH_SCRIPT)
    shutil.copytree(
        package / "adapters",
        directory / "verseweave" / "adapters",
        ignore=shutil.ignore_patterns("__pycache__"),
        dirs_exist_ok=True,
    )
    for module_path in _BUNDLED_MODULES:
        (directory / "verseweave" / module_path).parent.mkdir(exist_ok=True)
        shutil.copyfile(package / module_path, directory / "verseweave" / module_path)
    find_engine(job.engine).copy_dependencies(directory, job.settings)
    copy_finished_models(job, models_directory, directory / MODELS_DIRECTORY)


def read_finished_job(directory: Path) -> tuple[str, Job]:
    """Return the run name and the job of `directory`. Raise `InputError` if it is unfinished."""
    try:
        payload = json.loads((directory / JOB_FILE).read_text("utf-8"))
        run_name, job = payload["run"], TrainRunSettings.from_json(payload["settings"]).job
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{directory} is not a directory that `corpus train --prepare` wrote."
        ) from None
    if not is_done(directory / MODELS_DIRECTORY / job.translation_directory_name):
        raise InputError(f"The job in {directory} has not finished. In it, run: python run.py")
    return run_name, job


def copy_finished_models(job: Job, source: Path, destination: Path) -> None:
    """Copy the job's directories that are finished in `source` and not in `destination`."""
    for name in job.directory_names:
        if is_done(source / name) and not is_done(destination / name):
            shutil.copytree(
                source / name,
                destination / name,
                ignore=shutil.ignore_patterns(DONE_FILE, "lock"),
                dirs_exist_ok=True,
            )
            # The marker is copied last, so that an interrupted copy does not count as finished.
            shutil.copyfile(source / name / DONE_FILE, destination / name / DONE_FILE)
