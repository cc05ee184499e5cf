"""Source selection and weighting, by how well each source predicts the seed's next token."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verseweave.draft.decoding import attention
from verseweave.draft.decoding.batch import batch_by_length
from verseweave.draft.decoding.lexical_scores import (
    compute_lexical_scores,
)
from verseweave.draft.model.dictionary import Glosses
from verseweave.draft.model.entities import Entity
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import (
    EntityIdsByVerse,
    SeedModelState,
    TextsBySource,
    check_verse_counts,
    fit_seed_state,
)
from verseweave.draft.model.target import UNKNOWN
from verseweave.draft.teacher_forcing import build_masked_batch, encode_references, generate_beams
from verseweave.progress import Progress
from verseweave.workers import Workers, map_parallel

MIN_SELECTION_VERSES = 1000
"""A seed of twice this many verses or more is sampled, to select the sources."""
SAMPLE_VERSES = 96
"""The most seed verses on which the sources are evaluated."""
MIXTURE_FRACTION = 0.35
"""The fraction of a source's weight that is its mixture weight, fitted by
expectation-maximisation (EM). The rest is proportional to the geometric mean of its own
probabilities."""
_EM_ITERATIONS = 15
_PROBABILITY_FLOOR = 1e-3


def fit_selected_state(
    seed: Sequence[str],
    sources: TextsBySource,
    *,
    entities: Sequence[Entity],
    entity_ids_by_verse: EntityIdsByVerse,
    glosses: Sequence[Glosses],
    fallback_index: int | None,
    source_count: int,
    workers: Workers,
    progress: Progress,
) -> SeedModelState:
    """Return the state of the `source_count` best of `sources`, with their weights.

    With a large seed they are selected on a sample, so that only they are aligned in full.
    """
    check_verse_counts([seed, *sources], "seed")
    fit_state = partial(
        fit_seed_state,
        entities=entities,
        fallback_index=fallback_index,
        workers=workers,
        progress=progress,
    )
    rows = slice(None, None, max(len(seed) // MIN_SELECTION_VERSES, 1))
    if not all(any(texts[rows]) for texts in sources):
        rows = slice(None, None, 1)
    state = fit_state(
        seed[rows],
        [texts[rows] for texts in sources],
        entity_ids_by_verse=entity_ids_by_verse[rows],
    )
    with progress.working("Weighing the sources"):
        state = fit_source_weights(replace(state, glosses=glosses), source_count, workers)
    if rows.step == 1:
        return state
    full_state = fit_state(
        seed, sources, entity_ids_by_verse=entity_ids_by_verse, source_indices=state.source_indices
    )
    return replace(full_state, source_weights=state.source_weights, glosses=glosses)


def fit_source_weights(
    state: SeedModelState, source_count: int, workers: Workers
) -> SeedModelState:
    """Return `state` with the `source_count` highest-weighted sources, in descending order."""
    if len(state.source_indices) == 1:
        return state
    probabilities, is_present = _compute_token_probabilities(
        SeedModel(replace(state, glosses=())), workers
    )
    token_counts = is_present.sum(0) + 1
    geometric_means = np.exp(
        ((np.log(probabilities) * is_present).sum(0) + np.log(_PROBABILITY_FLOOR)) / token_counts
    )
    mixture_weights = np.ones(len(geometric_means))
    for _ in range(_EM_ITERATIONS):
        # One EM step: a source gains weight on the tokens that only it predicts.
        mixture_probabilities = (
            (probabilities * is_present) @ mixture_weights / (is_present @ mixture_weights)
        )
        mixture_weights *= (
            (probabilities * is_present / mixture_probabilities[:, None]).sum(0) + 0.5
        ) / token_counts
    weights = (
        MIXTURE_FRACTION * mixture_weights / mixture_weights.sum()
        + (1 - MIXTURE_FRACTION) * geometric_means / geometric_means.sum()
    )
    # A source that has dictionary entries is always selected.
    has_dictionary = np.array(
        [bool(state.glosses and state.glosses[index]) for index in state.source_indices]
    )
    selected_indices = np.argsort(-weights - has_dictionary, kind="stable")[:source_count]
    if state.fallback_index in state.source_indices:
        # The fallback source is kept in addition, so that it displaces no better source.
        selected_indices = np.union1d(
            selected_indices, state.source_indices.index(state.fallback_index)
        )
    order = selected_indices[np.argsort(-weights[selected_indices], kind="stable")]
    return replace(
        state,
        source_indices=[state.source_indices[index] for index in order],
        source_weights=(weights[order] / weights[order].sum()).astype(np.float32),
        alignments=[state.alignments[index] for index in order],
    )


def _compute_token_probabilities(
    seed_model: SeedModel, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """Return two [token, source] arrays: the reference token's score, and 1 if the source has
    the verse."""

    def score_group(group: np.ndarray) -> list[np.ndarray]:
        batch, rows = build_masked_batch(seed_model, group, is_held_out=True), []
        references = encode_references(
            batch, [seed_model.orthography.normalised_seed_tokens[index] for index in group]
        )
        for step, beam in enumerate(generate_beams(batch, references)):
            slots = references.slots[beam.verse_indices, step]
            shortlist = np.maximum(slots, 0)[:, None]
            source_scores = compute_lexical_scores(
                batch, beam, attention.compute_attention(batch, beam), shortlist
            ).by_source
            columns = [
                source_scores[:, :, 0] + _PROBABILITY_FLOOR,
                batch.source_weights[beam.verse_indices] > 0,
            ]
            rows.append(np.array(columns)[:, (slots >= 0) & (slots != UNKNOWN)])
        return rows

    verse_indices = seed_model.sources.covered_verse_indices
    groups = batch_by_length(
        np.diff(seed_model.target.starts), verse_indices[:: -(-len(verse_indices) // SAMPLE_VERSES)]
    )
    probabilities, is_present = np.hstack(
        [row for rows in map_parallel(score_group, groups, workers) for row in rows]
    )
    return probabilities, is_present
