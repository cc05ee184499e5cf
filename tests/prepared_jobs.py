"""Reading the input files of a job directory."""

from pathlib import Path

from verseweave.adapters.job_main import MODELS_DIRECTORY, unpack_inputs
from verseweave.train.run_settings import TrainRunSettings


def unpack_job(corpus, directory="job"):
    """Unpack the job of the one prepared run of `corpus`, and return its stage directories."""
    [run] = [run for run in corpus.runs() if run.state == "prepared"]
    job = TrainRunSettings.from_json(run.settings).job
    unpack_inputs(models_directory := Path(directory, MODELS_DIRECTORY), job)
    return [models_directory / stage.directory_name for stage in job.stages]
