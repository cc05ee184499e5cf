"""Train the drafter's pretrained weights, `verseweave/draft/nn/pretrained.npz`.

Run it after any change to the drafter's features. CATALOG has the editions of docs/scale.md, of
which only the openly licensed ones are read.
"""

import argparse
import pickle
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pretraining_data import TASKS, Task, TaskData, load_task_data
from threadpoolctl import threadpool_limits

from verseweave.draft import teacher_forcing, training
from verseweave.draft.decoding.batch import VerseBatch, batch_by_length
from verseweave.draft.decoding.verse_context import build_verse_context
from verseweave.draft.drafter import DEFAULT_CONFIG, FAST_CONFIG, Drafter
from verseweave.draft.model.chunking import MAX_TOKENS
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import build_cached_tokeniser, fit_seed_state
from verseweave.draft.nn import pretrained
from verseweave.draft.nn.examples import TrainingExamples
from verseweave.draft.nn.scorer import Scorer, TrainingConfig
from verseweave.draft.postprocess.confidence import Calibration, QualityExamples
from verseweave.draft.source_weights import fit_source_weights
from verseweave.progress import SILENT
from verseweave.workers import count_available_cores

WIDTHS, EPOCHS, BATCH_SIZE, LEARNING_RATE = (128, 48), 4, 96, 0.004
VERSE_PENALTY, CALIBRATION_PENALTY = 0.004, 0.01
CALIBRATION_PRIOR = np.array([0, 0.7, 0])
"""The calibration weights are regularised towards transferring 70% of the held-out residual."""


class QualityTask(NamedTuple):
    held_out: QualityExamples
    """Verses of the seed."""
    requested: QualityExamples
    """Verses of other books."""


def load_seed_model(options: argparse.Namespace, task: Task) -> tuple[TaskData, SeedModel]:
    task_data = load_task_data(options.catalog, options.cache_directory, task)
    if not (path := options.cache_directory / f"{task.target}.state").exists():
        state = fit_seed_state(
            task_data.seed,
            [source.seed_texts for source in task_data.inputs.sources],
            entities=task_data.inputs.entity_list.entities,
            entity_ids_by_verse=task_data.inputs.entity_list.seed_entity_ids,
            workers=1,
            progress=SILENT,
        )
        path.write_bytes(pickle.dumps(fit_source_weights(state, task.source_count, 1)))
    return task_data, SeedModel(pickle.loads(path.read_bytes()))


def generate_batches(
    task_data: TaskData, seed_model: SeedModel, stride: int = 1
) -> Iterator[tuple[VerseBatch, list[str]]]:
    """Yield batches of every `stride`-th verse of the task, with their references."""
    state, inputs = seed_model.state, task_data.inputs
    tokens = [
        list(
            map(
                build_cached_tokeniser(state.source_tokenisers[index]),
                inputs.sources[index].requested_texts,
            )
        )
        for index in state.source_indices
    ]
    source_lengths = np.array([max(map(len, verse)) for verse in zip(*tokens, strict=True)])
    lengths = np.array(
        [len(seed_model.orthography.tokenise_text(text)) for text in task_data.references]
    )
    verse_indices = np.flatnonzero(
        (source_lengths > 0)
        & (lengths > 0)
        & (np.maximum(source_lengths, lengths) < MAX_TOKENS / 2)
    )
    encoded_sources = seed_model.sources.encode_verses(
        tokens, inputs.entity_list.requested_entity_ids
    )
    for group in batch_by_length(lengths, verse_indices[::stride]):
        contexts = [build_verse_context(seed_model, encoded_sources, index) for index in group]
        yield VerseBatch(seed_model, contexts), [task_data.references[index] for index in group]


def build_scorer_examples(options: argparse.Namespace, task: Task) -> TrainingExamples:
    task_data, seed_model = load_seed_model(options, task)
    parts = [
        teacher_forcing.build_examples(
            batch, list(map(seed_model.orthography.tokenise_text, references))
        )
        for batch, references in generate_batches(task_data, seed_model)
    ]
    return TrainingExamples.from_parts(parts).pad_sources(max(task.source_count for task in TASKS))


def build_quality_task(options: argparse.Namespace, task: Task) -> QualityTask:
    (task_data, seed_model), rng = load_seed_model(options, task), np.random.default_rng(0)
    train_indices, held_out_indices = training.split_seed(
        seed_model, FAST_CONFIG.max_training_tokens, rng
    )
    scorer = training.train_scorer(seed_model, train_indices, rng, 1, SILENT)
    drafter = Drafter(seed_model, scorer, Calibration())
    held_out_batches = (
        (
            teacher_forcing.build_masked_batch(seed_model, group, is_held_out=True),
            [seed_model.state.seed[index] for index in group],
        )
        for group in batch_by_length(np.diff(seed_model.target.starts), held_out_indices)
    )
    return QualityTask(
        build_quality_examples(drafter, held_out_batches),
        build_quality_examples(drafter, generate_batches(task_data, seed_model, stride=5)),
    )


def build_quality_examples(
    drafter: Drafter, batches: Iterable[tuple[VerseBatch, list[str]]]
) -> QualityExamples:
    features, texts, references = [], [], []
    for batch, batch_references in batches:
        references += batch_references
        for hypothesis in drafter.decode_batch(batch, DEFAULT_CONFIG.search_config):
            tokens = [token.text for token in hypothesis.units]
            texts.append(drafter.seed_model.orthography.detokenise_verse(tokens, None)[0])
            features.append(hypothesis.quality_features)
    return QualityExamples.from_hypotheses(features, texts, references)


def map_tasks(function, options: argparse.Namespace, tasks: Sequence[Task]) -> list:
    with ProcessPoolExecutor(options.workers, initializer=partial(threadpool_limits, 1)) as pool:
        return list(pool.map(partial(function, options), tasks))


def train_scorer(examples: TrainingExamples) -> Scorer:
    print(f"Training on {len(examples.labels):,} examples", flush=True)
    rng = np.random.default_rng(0)
    scorer = Scorer.from_random_weights(examples, WIDTHS, rng)
    config = TrainingConfig(
        update_count=EPOCHS * len(examples.labels) // BATCH_SIZE,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
    )
    with threadpool_limits(1):
        scorer.fit_weights(examples, config, rng)
    return scorer


def solve_ridge(inputs: np.ndarray, outputs: np.ndarray, penalty: float) -> np.ndarray:
    return np.linalg.solve(inputs.T @ inputs + penalty * np.eye(len(inputs.T)), inputs.T @ outputs)


def fit_quality_weights(tasks: Sequence[QualityTask]) -> np.ndarray:
    """Regress verse scores on their features, then task residuals on the held-out verses."""
    features, scores, verse_weights = map(
        np.concatenate, zip(*(task.requested for task in tasks), strict=True)
    )
    scales = np.sqrt(verse_weights)[:, None]
    weights = solve_ridge(scales * features, scales * scores, VERSE_PENALTY)
    residuals = np.array([task.requested.compute_mean_residuals(weights) for task in tasks])
    predictors = np.array([task.held_out.extract_calibration_features(weights) for task in tasks])
    calibration_weights = [
        CALIBRATION_PRIOR
        + solve_ridge(inputs, outputs - inputs @ CALIBRATION_PRIOR, CALIBRATION_PENALTY)
        for inputs, outputs in zip(np.moveaxis(predictors, 2, 0), residuals.T, strict=True)
    ]
    return np.vstack([weights, np.transpose(calibration_weights)])


def print_cross_validation(tasks: Sequence[QualityTask]) -> None:
    """Print the error of each task's expected scores, with weights fitted to the other tasks."""
    errors = []
    for index, (held_out, requested) in enumerate(tasks):
        weights = fit_quality_weights([*tasks[:index], *tasks[index + 1 :]])
        errors.append(held_out.estimate_biases(weights) - requested.compute_mean_residuals(weights))
    for metric, values in zip(("chrF++", "chrF3"), 100 * np.abs(errors).T, strict=True):
        print(
            f"Expected {metric}: mean absolute error {values.mean():.1f}, "
            f"within 3 in {np.count_nonzero(values <= 3)} of {len(values)} tasks"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("cache_directory", type=Path, help="a directory for intermediate results")
    parser.add_argument("--steps", default="scorer,quality")
    parser.add_argument("--workers", type=int, default=count_available_cores())
    options = parser.parse_args()
    options.cache_directory.mkdir(exist_ok=True)
    for step in options.steps.split(","):
        if step == "scorer":
            examples = TrainingExamples.from_parts(map_tasks(build_scorer_examples, options, TASKS))
            weights = pretrained.PretrainedWeights(train_scorer(examples), np.zeros(0))
        else:
            tasks = map_tasks(build_quality_task, options, TASKS[::3])
            print_cross_validation(tasks)
            weights = pretrained.load_pretrained_weights()._replace(
                quality_weights=fit_quality_weights(tasks)
            )
        weights.save_weights()
        pretrained.load_pretrained_weights.cache_clear()


if __name__ == "__main__":
    main()
