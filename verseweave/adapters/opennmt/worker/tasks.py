"""The entry point of an OpenNMT worker, which dispatches on the name of its task."""

from typing import Any

from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.opennmt.presets import MEMORY_REMEDY, OpenNmtSettings
from verseweave.adapters.opennmt.worker.shims import import_opennmt
from verseweave.adapters.worker_channel import WorkerChannel


def main() -> None:
    WorkerChannel().serve_task(_run_task, name="OpenNMT", memory_remedy=MEMORY_REMEDY)


def _run_task(channel: WorkerChannel) -> Any:
    import_opennmt()
    from verseweave.adapters.opennmt.worker import decoding, models, options, training
    from verseweave.adapters.training_loop import TrainingLoop

    if (task := channel.task)["task"] == "check":
        options.parse_training_options(settings := OpenNmtSettings.from_dict(task["settings"]))
        options.parse_decoding_options(settings)
        return None
    config = TrainingConfig.from_dict(task["config"], OpenNmtSettings)
    if task["task"] == "train":
        channel.join_process_group(models.count_processes(config.settings))
        loop = TrainingLoop(training.OpenNmtTrainer(config), config, channel.report_metrics)
        return loop.train_stage(channel.stop_event.is_set)
    if task["task"] == "embed":
        return decoding.embed_words(config, task["lines"])
    return decoding.translate_lines(
        config,
        task["lines"],
        channel.temporary_directory,
        channel.report_progress,
        task["crash_reason"],
    )
