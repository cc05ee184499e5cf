"""The entry point of a worker process, which trains or translates on one of several GPUs."""

from typing import Any

from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.huggingface.decoding import translate_lines
from verseweave.adapters.huggingface.errors import convert_library_errors
from verseweave.adapters.huggingface.presets import HuggingFaceSettings
from verseweave.adapters.huggingface.training import HuggingFaceTrainer
from verseweave.adapters.training_loop import TrainingLoop
from verseweave.adapters.worker_channel import WorkerChannel


def main() -> None:
    WorkerChannel().serve_task(_run_task, name="The Hugging Face worker")


def _run_task(channel: WorkerChannel) -> Any:
    task = channel.task
    config = TrainingConfig.from_dict(task["config"], HuggingFaceSettings)
    with convert_library_errors(config.settings):
        channel.join_process_group(task["world_size"])
        if task["task"] == "train":
            loop = TrainingLoop(HuggingFaceTrainer(config), config, channel.report_metrics)
            return loop.train_stage(channel.stop_event.is_set)
        return translate_lines(
            config, task["lines"], channel.report_progress, is_fine_tuned=task["is_fine_tuned"]
        )
