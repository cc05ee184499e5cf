"""The shared training loop's validation metric and prefetching."""

import threading
from itertools import count
from pathlib import Path

import pytest
import torch

from verseweave.adapters import find_engine
from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.files import write_lines
from verseweave.adapters.training_loop import TrainingLoop, TrainingState, compute_bleu
from verseweave.score.metrics import build_metrics


@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [
        ("In the beginning, God made the sky.", "In the beginning, God created the sky."),
        ("起初，神造了天地。", "起初，神创造天地。"),
        ("ในปฐมกาลพระเจ้าสร้างฟ้า", "ในปฐมกาลพระเจ้าทรงสร้างฟ้า"),
    ],
)
def test_validation_bleu_matches_score_command(hypothesis, reference):
    expected = build_metrics([reference])["bleu"].corpus_score([hypothesis], [[reference]]).score
    assert 20 < compute_bleu([hypothesis], [reference]) == pytest.approx(expected)


class RecordingTrainer:
    """Each batch is its step number, and is prepared as that number and the preparing thread."""

    checkpoint_name, device, dtype = "last.pt", torch.device("meta"), torch.float32

    def __init__(self):
        self.batches = []

    def generate_batches(self):
        return count(1)

    def prepare_batch(self, batch):
        return batch, threading.get_ident()

    def train_batch(self, batch, step):
        self.batches.append(batch)
        return torch.ones(())

    def translate_greedily(self, sources, references):
        return list(sources)

    def update_schedule(self, scores):
        pass

    def save_best_weights(self):
        pass

    def build_checkpoint(self, state):
        return state.to_dict()

    def restore_checkpoint(self, checkpoint):
        return TrainingState.from_dict(checkpoint)


def test_prefetching_thread_yields_each_batch_once_across_resumption():
    for name in ("valid.src", "valid.tgt"):
        write_lines(Path(name), ["a b"])
    settings, trainer = find_engine("charword").presets["tiny"], RecordingTrainer()
    config = TrainingConfig(
        stage_directory=Path(), vocabulary_directory=Path(), settings=settings, random_seed=0
    )
    TrainingLoop(trainer, config, print).train_stage(lambda: len(trainer.batches) == 5)
    assert len(trainer.batches) == 5
    TrainingLoop(trainer, config, print).train_stage()
    steps, thread_ids = zip(*trainer.batches, strict=True)
    assert list(steps) == list(range(1, settings.steps + 1))
    assert threading.get_ident() not in thread_ids
