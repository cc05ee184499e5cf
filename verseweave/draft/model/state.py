"""The part of the count model that is slow to fit, as data that can be stored and updated."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np

from verseweave.align.vocabulary import EncodedSide
from verseweave.draft.model.chunking import MAX_TOKENS
from verseweave.draft.model.dictionary import Dictionary, GlossAssociations, Glosses
from verseweave.draft.model.entities import Entity, add_seed_forms
from verseweave.draft.model.orthography import Orthography, compute_initial_capital_level
from verseweave.draft.model.source_alignment import SourceAlignment, align_source, update_alignment
from verseweave.draft.model.synonyms import Synonyms
from verseweave.draft.model.target import TargetSeed
from verseweave.draft.model.translation_index import TranslationIndex
from verseweave.draft.model.word_classes import WordClasses
from verseweave.errors import InputError
from verseweave.progress import Progress
from verseweave.text.tokenise import Tokeniser, is_word
from verseweave.workers import Workers, map_distributed

MIN_SHARED_VERSES = 10
"""A source that shares fewer verses with the seed is dropped, unless no source shares more."""

_MAX_CLUSTERING_SOURCES = 10

TextsBySource = Sequence[Sequence[str]]
"""[source][verse]: raw text, or "" where the source has none."""
EntityIdsByVerse = Sequence[Sequence[int]]
"""For each verse, the entities known to be in it."""


@dataclass(frozen=True, kw_only=True)
class SeedModelState:
    """The seed with its alignments, source weights and word classes."""

    seed: list[str]
    """The raw text of the seed verses that have a word and at most `MAX_TOKENS` tokens."""
    initial_capital_levels: list[int | None]
    entity_ids_by_verse: list[list[int]]
    entities: list[Entity]
    target_tokeniser: Tokeniser
    source_tokenisers: list[Tokeniser]
    """One for each input source, selected or not."""
    source_indices: list[int]
    """The selected sources, in descending order of weight, as in `source_weights` and
    `alignments`."""
    source_weights: np.ndarray
    alignments: list[SourceAlignment]
    word_classes: WordClasses
    synonyms: Sequence[Synonyms] = ()
    """One for each of the first few selected sources."""
    glosses: Sequence[Glosses] = ()
    """The dictionary entries for each input source."""
    gloss_associations: Sequence[GlossAssociations] = ()
    """One for each selected source, or none."""
    fallback_index: int | None = None
    """The input source from which untranslatable words are carried. None means the selected
    source with the highest weight."""


def build_dictionary(state: SeedModelState) -> Dictionary:
    return Dictionary(
        [state.glosses[index] if state.glosses else () for index in state.source_indices],
        [state.source_tokenisers[index] for index in state.source_indices],
        [alignment.verses for alignment in state.alignments],
        state.gloss_associations,
    )


def replace_glosses(
    state: SeedModelState,
    glosses: Sequence[Glosses],
    read_full_texts: Callable[[Sequence[int]], TextsBySource] | None,
) -> SeedModelState:
    """Return `state` with `glosses`, and their associations in the selected sources' full text."""
    if state.gloss_associations and all(
        list(map(tuple, old_glosses)) == list(map(tuple, new_glosses))
        for old_glosses, new_glosses in zip(state.glosses, glosses, strict=True)
    ):
        return state
    state = replace(state, glosses=glosses, gloss_associations=())
    if not (read_full_texts and (dictionary := build_dictionary(state)).entries):
        return state
    associations = dictionary.compute_associations(read_full_texts(state.source_indices))
    return replace(state, gloss_associations=associations)


def fit_seed_state(
    seed: Sequence[str],
    sources: TextsBySource,
    *,
    entities: Sequence[Entity],
    entity_ids_by_verse: EntityIdsByVerse,
    fallback_index: int | None = None,
    source_indices: Sequence[int] = (),
    workers: Workers,
    progress: Progress,
) -> SeedModelState:
    """Align `sources` with `seed`, and induce word classes. Source weights are uniform.

    If there are `source_indices`, only those sources are aligned.
    """
    check_verse_counts([seed, *sources], "seed")
    target_tokeniser, tokenisers = (
        Tokeniser.from_texts(seed),
        [Tokeniser.from_texts(texts) for texts in sources],
    )
    verse_indices = [
        index
        for index, text in enumerate(seed)
        if _is_trainable(target_tokeniser.split_tokens(text))
    ]
    tokens = _tokenise_sources(sources, tokenisers, verse_indices)
    source_indices, capital_levels = (
        list(source_indices) or _select_overlapping_sources(tokens, fallback_index),
        list(map(compute_initial_capital_level, zip(*tokens, strict=True))),
    )
    texts = [seed[index] for index in verse_indices]
    orthography = Orthography(texts, capital_levels, target_tokeniser)
    target, target_side = (
        TargetSeed.from_tokens(orthography.normalised_seed_tokens),
        EncodedSide.from_verses(orthography.seed_tokens),
    )
    seed_tokens = orthography.seed_tokens
    pending_alignments = map_distributed(
        lambda source_verses: align_source(source_verses, seed_tokens, target_side),
        (tokens[index] for index in source_indices),
        workers,
    )
    alignments = list(progress.track(pending_alignments, "Aligning", len(source_indices)))
    return SeedModelState(
        seed=texts,
        initial_capital_levels=capital_levels,
        entity_ids_by_verse=[
            list(entity_ids_by_verse[index]) if entity_ids_by_verse else []
            for index in verse_indices
        ],
        entities=list(entities),
        target_tokeniser=target_tokeniser,
        source_tokenisers=tokenisers,
        source_indices=source_indices,
        source_weights=np.full(len(source_indices), 1 / len(source_indices), np.float32),
        alignments=alignments,
        fallback_index=fallback_index,
        word_classes=WordClasses.from_seed(
            target,
            [
                TranslationIndex(alignment, target)
                for alignment in alignments[:_MAX_CLUSTERING_SOURCES]
            ],
        ),
    )


def update_seed_state(
    state: SeedModelState,
    seed: Sequence[str],
    sources: TextsBySource,
    entity_ids_by_verse: EntityIdsByVerse,
) -> SeedModelState:
    """Return `state` updated to `seed`, aligning only the verses that are new or changed."""
    retained_indices = np.array(_find_shared_indices(state.seed, seed), np.int64)
    unchanged_indices, tokenise_target = (
        set(_find_shared_indices(seed, state.seed)),
        build_cached_tokeniser(state.target_tokeniser),
    )
    new_indices = [
        index
        for index, text in enumerate(seed)
        if index not in unchanged_indices and _is_trainable(tokenise_target(text))
    ]
    tokens, new_target_verses = (
        _tokenise_sources(sources, state.source_tokenisers, new_indices),
        [tokenise_target(seed[index]) for index in new_indices],
    )
    old_target_verses, new_entity_ids = (
        list(map(tokenise_target, state.seed)),
        [list(entity_ids_by_verse[index]) for index in new_indices],
    )
    alignments = [
        update_alignment(
            alignment, old_target_verses, retained_indices, tokens[source_index], new_target_verses
        )
        for alignment, source_index in zip(state.alignments, state.source_indices, strict=True)
    ]
    return replace(
        state,
        seed=[
            *(state.seed[index] for index in retained_indices),
            *(seed[index] for index in new_indices),
        ],
        initial_capital_levels=[
            *(state.initial_capital_levels[index] for index in retained_indices),
            *map(compute_initial_capital_level, zip(*tokens, strict=True)),
        ],
        entity_ids_by_verse=[
            *(state.entity_ids_by_verse[index] for index in retained_indices),
            *new_entity_ids,
        ],
        entities=add_seed_forms(
            state.entities,
            zip(new_entity_ids, new_target_verses, strict=True),
            set(chain(*old_target_verses)),
        ),
        alignments=alignments,
    )


def build_cached_tokeniser(tokeniser: Tokeniser) -> Callable[[str], list[str]]:
    """Return a function that tokenises text, with a cache of its space-separated substrings."""
    tokenise_substring = cache(tokeniser.split_tokens)
    return lambda text: list(chain.from_iterable(map(tokenise_substring, text.split(" "))))


def check_verse_counts(texts: TextsBySource, description: str) -> None:
    if len(counts := sorted({len(verses) for verses in texts})) > 1:
        raise InputError(
            f"The lists of {description} verses differ in length, from {counts[0]} to "
            f'{counts[-1]}. Give "" for a verse that a source lacks.'
        )


def _find_shared_indices(texts: Sequence[str], other_texts: Sequence[str]) -> list[int]:
    """Return the indices of the `texts` that are in `other_texts`, as a multiset intersection."""
    remaining_counts, indices = Counter(other_texts), []
    for index, text in enumerate(texts):
        if remaining_counts[text] > 0:
            remaining_counts[text] -= 1
            indices.append(index)
    return indices


def _tokenise_sources(
    sources: TextsBySource, tokenisers: Sequence[Tokeniser], verse_indices: Sequence[int]
) -> list[TextsBySource]:
    return [
        [
            words if _is_trainable(words := tokenise_text(texts[index])) else []
            for index in verse_indices
        ]
        for tokenise_text, texts in zip(
            map(build_cached_tokeniser, tokenisers), sources, strict=True
        )
    ]


def _is_trainable(tokens: Sequence[str]) -> bool:
    return len(tokens) <= MAX_TOKENS and any(map(is_word, tokens))


def _select_overlapping_sources(
    tokens: Sequence[TextsBySource], fallback_index: int | None
) -> list[int]:
    shared_counts = [sum(map(bool, verses)) for verses in tokens]
    if not any(shared_counts):
        raise InputError(
            "None of the sources shares a verse with the seed. Give a larger seed or other sources."
        )
    min_count = min(MIN_SHARED_VERSES, max(shared_counts))
    return [
        source_index
        for source_index, count in enumerate(shared_counts)
        if count >= (1 if source_index == fallback_index else min_count)
    ]
