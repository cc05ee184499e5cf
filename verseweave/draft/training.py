"""Fine-tuning the scorer on the seed."""

import numpy as np

from verseweave.draft.decoding.batch import batch_by_length
from verseweave.draft.decoding.features import EMBEDDING_COUNT
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.nn import pretrained
from verseweave.draft.nn.examples import TrainingExamples
from verseweave.draft.nn.scorer import Scorer, TrainingConfig
from verseweave.draft.teacher_forcing import build_examples, build_masked_batch
from verseweave.progress import Progress
from verseweave.workers import Workers, map_parallel

MAX_HELD_OUT_VERSES, HELD_OUT_FRACTION = 48, 0.07
EPOCHS, BATCH_SIZE, MIN_UPDATES = 2, 64, 100
LEARNING_RATE, WEIGHT_DECAY = 0.0006, 0.02
EMBEDDING_LEARNING_RATE, EMBEDDING_WEIGHT_DECAY = 0.004, 1.5


def split_seed(
    seed_model: SeedModel, max_tokens: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of training verses, up to `max_tokens` in all, and of held-out verses."""
    verse_indices = rng.permutation(seed_model.sources.covered_verse_indices)
    held_out_count = min(MAX_HELD_OUT_VERSES, int(HELD_OUT_FRACTION * len(verse_indices)))
    held_out_indices, train_indices = np.split(verse_indices, [held_out_count])
    token_counts = np.diff(seed_model.target.starts)[train_indices].cumsum()
    return train_indices[token_counts <= max_tokens], held_out_indices


def train_scorer(
    seed_model: SeedModel,
    verse_indices: np.ndarray,
    rng: np.random.Generator,
    workers: Workers,
    progress: Progress,
) -> Scorer:
    """Fine-tune the pretrained scorer on the seed verses at `verse_indices`."""

    def build_group_examples(group: np.ndarray) -> TrainingExamples:
        references = [seed_model.orthography.normalised_seed_tokens[index] for index in group]
        return build_examples(build_masked_batch(seed_model, group, is_held_out=False), references)

    groups = batch_by_length(np.diff(seed_model.target.starts), verse_indices)
    parts = map_parallel(build_group_examples, groups, workers)
    examples = TrainingExamples.from_stream(
        progress.track(parts, "Rehearsing", len(groups)),
        int(np.diff(seed_model.target.starts)[verse_indices].sum()),
    )
    scorer = pretrained.load_pretrained_weights().scorer.copy_with_embeddings(EMBEDDING_COUNT)
    config = TrainingConfig(
        update_count=max(EPOCHS * len(examples.labels) // BATCH_SIZE, MIN_UPDATES),
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        weight_decay=WEIGHT_DECAY,
        embedding_learning_rate=EMBEDDING_LEARNING_RATE,
        embedding_weight_decay=EMBEDDING_WEIGHT_DECAY,
    )
    scorer.fit_weights(examples, config, rng, progress)
    return scorer
