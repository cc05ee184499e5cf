"""Fit `verseweave/check/weights.json` on errors planted in the benchmark's tuning editions.

Run it after changing a feature in `verseweave/check/`.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np

from verseweave.catalog.snapshot import Snapshot
from verseweave.check.classifier import (
    MAX_DEVIATIONS,
    WEIGHTS_PATH,
    compute_probabilities,
)
from verseweave.check.pipeline import find_candidates, mask_comparable, select_rows

sys.path.append(str(Path(__file__).resolve().parents[1] / "benchmarks"))
from check import TUNING_EDITIONS, ErrorPlanter, load_evidence

PLANTING_COUNT, ERROR_COUNT = 2, 280
HIDDEN_SIZE, EPOCH_COUNT, BATCH_SIZE = 48, 16, 256
LEARNING_RATE, WEIGHT_DECAY, DROPOUT_RATE, INPUT_NOISE = 0.008, 0.8, 0.15, 0.2


def collect_examples(planter, sources, random_seed):
    """Return the examples of each candidate group. Label 0 is a candidate in a clean verse."""
    texts, kinds_by_row = planter.plant_errors(
        ERROR_COUNT, random_seed, novel_additions=random_seed % 2 == 1
    )
    # The features are computed on the comparable verses alone, so renumber the rows.
    rows = np.flatnonzero(mask_comparable(texts, sources)).tolist()
    texts, sources = select_rows(texts, sources, rows)
    clean_texts = [planter.texts[row] for row in rows]
    kinds_by_row = {i: kinds_by_row[row] for i, row in enumerate(rows) if row in kinds_by_row}
    examples = []
    for group in find_candidates(texts, sources):
        kinds, labels = list(group.candidates_by_kind), []
        for index, row in enumerate(group.rows.tolist()):
            kind = kinds_by_row.get(row)
            label = 0 if kind is None else kinds.index(kind) + 1 if kind in kinds else -1
            if label > 0:
                candidates = group.candidates_by_kind[kind]
                # Only the changed word of a verse is a spelling error.
                word = candidates.describe(index).split()[0][1:-1] if kind == "spelling" else ""
                is_unchanged = word and texts[row].count(word) <= clean_texts[row].count(word)
                label = -1 if is_unchanged or not candidates.is_possible[index] else label
            labels.append(label)
        mask = np.array(labels) >= 0
        examples.append(
            {
                "group": group.name,
                "names": list(group.features),
                "features": group.build_inputs(list(group.features))[mask],
                "is_possible": group.is_possible[mask],
                "labels": np.array(labels)[mask],
            }
        )
    return examples


def fit_network(examples):
    """Train one candidate group's network with AdamW."""
    features, is_possible, labels = (
        np.concatenate([example[key] for example in examples])
        for key in ("features", "is_possible", "labels")
    )
    means, scales = features.mean(axis=0), features.std(axis=0).clip(0.25)
    inputs = ((features - means) / scales).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
    rng, kind_count = np.random.default_rng(0), is_possible.shape[1]
    parameters = {
        "hidden_weights": rng.normal(0, 0.05, (len(means), HIDDEN_SIZE)),
        "hidden_biases": np.zeros(HIDDEN_SIZE),
        "output_weights": rng.normal(0, 0.05, (HIDDEN_SIZE, kind_count)),
        "output_biases": np.full(kind_count, -3.0),
    }
    hidden_weights, hidden_biases, output_weights, output_biases = parameters.values()
    moments = [np.zeros((2, *values.shape)) for values in parameters.values()]
    step_count = EPOCH_COUNT * len(labels) // BATCH_SIZE
    for step in range(1, step_count + 1):
        batch = rng.integers(len(labels), size=BATCH_SIZE)
        noisy = inputs[batch] + INPUT_NOISE * 3.46 * (rng.random((BATCH_SIZE, len(means))) - 0.5)
        activations = noisy @ hidden_weights + hidden_biases
        gates = (activations > 0) * (rng.random(activations.shape) > DROPOUT_RATE)
        gates = gates / (1 - DROPOUT_RATE)
        hidden = activations * gates
        errors = compute_probabilities(hidden @ output_weights + output_biases, is_possible[batch])
        errors = (errors - np.eye(kind_count + 1)[labels[batch]])[:, 1:]
        hidden_errors = errors @ output_weights.T * gates
        gradients = noisy.T @ hidden_errors, hidden_errors.sum(0), hidden.T @ errors, errors.sum(0)
        rate = LEARNING_RATE * (1 - step / step_count)
        for values, gradient, (mean, square) in zip(
            parameters.values(), gradients, moments, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            values -= rate * (direction + WEIGHT_DECAY * values * (values.ndim > 1))
    arrays = {"means": means, "scales": scales, **parameters}
    return {"features": examples[0]["names"]} | {
        name: values.round(3).tolist() for name, values in arrays.items()
    }


def write_weights(plantings):
    networks = {
        examples[0]["group"]: fit_network(examples) for examples in zip(*plantings, strict=True)
    }
    WEIGHTS_PATH.write_text(json.dumps(networks, separators=(",", ":")) + "\n", "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path, help="a catalog of the data directory's Bibles")
    snapshot = Snapshot.open(parser.parse_args().catalog)
    plantings = []
    for edition in TUNING_EDITIONS:
        verses, sources = load_evidence(snapshot, edition, "LUK")
        planter = ErrorPlanter(snapshot, edition, verses)
        plantings += [collect_examples(planter, sources, seed) for seed in range(PLANTING_COUNT)]
    write_weights(plantings)


if __name__ == "__main__":
    main()
