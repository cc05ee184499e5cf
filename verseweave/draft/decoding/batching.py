"""Applying a function to new verses, in batches: tokenisation, segmentation and encoding."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from verseweave.draft.decoding.batch import VerseBatch, batch_by_length
from verseweave.draft.decoding.verse_context import build_verse_context
from verseweave.draft.model.chunking import TokensBySource, segment_verse
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import EntityIdsByVerse, TextsBySource, build_cached_tokeniser
from verseweave.workers import Workers, map_parallel

Result = TypeVar("Result")


class TokenisedVerse(NamedTuple):
    tokens: TokensBySource
    """The tokens of every input source."""
    segments: Sequence[TokensBySource]
    """The tokens of the selected sources. There are several segments if the verse is overlong, and
    none if no selected source has it."""


def tokenise_verses(seed_model: SeedModel, sources: TextsBySource) -> list[TokenisedVerse]:
    """Tokenise and segment the raw verses of `sources`, which are ordered as in training."""
    state, length_ratios = seed_model.state, seed_model.sources.length_ratios
    tokens_by_source = [
        map(build_cached_tokeniser(tokeniser), texts)
        for tokeniser, texts in zip(state.source_tokenisers, sources, strict=True)
    ]
    return [
        TokenisedVerse(
            tokens, segment_verse([tokens[index] for index in state.source_indices], length_ratios)
        )
        for tokens in zip(*tokens_by_source, strict=True)
    ]


def map_batches(
    function: Callable[[VerseBatch], Sequence[Result]],
    seed_model: SeedModel,
    segments: Sequence[TokensBySource],
    entity_ids: EntityIdsByVerse,
    workers: Workers,
) -> Iterator[Result]:
    """Apply `function` to batches of `segments` of similar length, and yield the results in order.

    `function` returns one result for each segment of its batch.
    """
    if not segments:
        return
    sources = seed_model.sources
    encoded_sources = sources.encode_verses(list(zip(*segments, strict=True)), entity_ids)

    def process_group(group: np.ndarray) -> Sequence[Result]:
        contexts = [build_verse_context(seed_model, encoded_sources, index) for index in group]
        return function(VerseBatch(seed_model, contexts))

    lengths = sources.weights @ encoded_sources.lengths
    groups = batch_by_length(lengths, np.arange(len(segments)), len(sources.weights))
    # Batches are ordered by their first segment, so that progress advances steadily.
    groups.sort(key=min)
    pending_results: dict[int, Result] = {}
    batches = zip(groups, map_parallel(process_group, groups, workers), strict=True)
    for index in range(len(segments)):
        while index not in pending_results:
            group, results = next(batches)
            pending_results.update(zip(group.tolist(), results, strict=True))
        yield pending_results.pop(index)
