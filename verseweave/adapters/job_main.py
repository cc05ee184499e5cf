"""The entry point of a job directory on another machine: `python run.py`."""

import json
import sys
from pathlib import Path

from verseweave.adapters import find_engine
from verseweave.adapters.job import Job, is_done
from verseweave.adapters.library_versions import (
    SHARED_LIBRARIES,
    check_library_versions,
    describe_versions,
)
from verseweave.adapters.line_archive import unpack_files
from verseweave.errors import CorpusError
from verseweave.progress import PrintedProgress

JOB_FILE = "job.json"
MODELS_DIRECTORY = "models"


def main(job_directory: Path) -> None:
    """Run or resume the job. `corpus train --collect` then imports its results."""
    job = Job.from_dict(
        json.loads((job_directory / JOB_FILE).read_text("utf-8"))["settings"]["job"]
    )
    engine = find_engine(job.engine)
    versions = describe_versions(job_directory, [*engine.libraries, *SHARED_LIBRARIES])
    print(f"Libraries: {versions}.", file=sys.stderr, flush=True)
    try:
        check_library_versions(engine.libraries)
        engine.prepare_runtime(job.settings)
        unpack_inputs(job_directory / MODELS_DIRECTORY, job)
        job.run_stages(
            job_directory / MODELS_DIRECTORY,
            PrintedProgress(lambda text: print(text, file=sys.stderr, flush=True)),
        )
    except CorpusError as error:
        sys.exit(f"Error: {error}")
    print(f"Done. Copy {job_directory} back, and run: corpus train --collect {job_directory.name}")


def unpack_inputs(models_directory: Path, job: Job) -> None:
    """Restore the input files of the job's unfinished directories from its archive."""
    unpack_files(
        models_directory,
        [name for name in job.directory_names if not is_done(models_directory / name)],
    )
