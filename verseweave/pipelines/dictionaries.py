"""Bilingual dictionaries: imported from a file, or induced from word alignments."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from verseweave.catalog.resources import store_resource
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.fileio.inputs import check_encoding, make_file_input
from verseweave.ingest.dictionaries import read_dictionary
from verseweave.ingest.readers.metadata import normalise_language
from verseweave.runs.context import Context
from verseweave.schemas.attributes import ResourceAttributes
from verseweave.schemas.records import Aid
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans, pair_verses
from verseweave.text.tokenise import Tokeniser, fold_case, is_word

_MIN_LINK_RATIO, _MIN_LINK_COUNT = 0.3, 2


@dataclass(frozen=True, kw_only=True)
class DictionaryImportRequest:
    """The arguments of `Corpus.import_dictionary`."""

    path: Path
    name: str | None
    language: str | None
    gloss_language: str | None
    encoding: str | None


@dataclass(frozen=True, kw_only=True)
class DictionaryInductionRequest:
    """The arguments of `Corpus.induce_dictionary`."""

    target: str
    source: str
    passages: str
    max_entries: int
    name: str | None


def import_dictionary(
    context: Context, snapshot: Snapshot, request: DictionaryImportRequest
) -> Aid:
    """Store the dictionary in `request.path`, with one row per headword and gloss."""
    check_encoding(request.encoding)
    language, default_gloss_language = (
        code and normalise_language(code) for code in (request.language, request.gloss_language)
    )
    senses, skipped_locations = read_dictionary(
        make_file_input(request.path, request.encoding), language, context.progress.note
    )
    if not senses:
        raise InputError(f"{request.path}: holds no entry with a readable word and gloss.")
    rows = [
        (word_language, word, gloss_language or default_gloss_language, gloss)
        for word_language, word, gloss_language, gloss in senses
    ]
    if len(languages := {row[0] for row in rows}) > 1 or None in languages:
        raise InputError(f"{request.path}: name the language of its words with --language.")
    if not all(row[2] for row in rows):
        raise InputError(f"{request.path}: name the language of its glosses with --gloss-language.")
    if skipped_locations:
        context.progress.note(
            f"Left out, for want of a readable word or gloss: {', '.join(skipped_locations)}."
        )
    attributes = ResourceAttributes(
        language=str(rows[0][0]),
        from_languages=sorted({str(row[2]) for row in rows}),
        origin=f"imported from {request.path.name}",
    )
    return store_resource(
        snapshot, Kind.DICTIONARY, request.name or request.path.stem, rows, attributes, {}
    )


def induce_dictionary(
    context: Context, snapshot: Snapshot, request: DictionaryInductionRequest
) -> Aid:
    """Pair each frequent source word with the target word that it is most often aligned to.

    Pairs that are title-cased on both sides are excluded, because the lexicon covers names.
    """
    from verseweave.align.aligner import align_words

    target, source, passages = request.target, request.source, request.passages
    seed = read_seed(snapshot, target, passages)
    source_tokens, target_tokens = (
        list(map(Tokeniser.from_texts(verses.texts[::10]).split_tokens, verses.texts))
        for verses in pair_verses(snapshot.read_verses(source, filter_spans=seed), seed)
    )
    with context.progress.working("Aligning"):
        links = align_words(source_tokens, target_tokens, context.workers)
    link_columns = (
        column[links.is_selected].tolist()
        for column in (links.pair_index, links.source_index, links.target_index)
    )
    word_pairs = (
        (source_tokens[verse_index][source_index], target_tokens[verse_index][target_index])
        for verse_index, source_index, target_index in zip(*link_columns, strict=True)
    )
    pair_counts = Counter(
        (fold_case(gloss), fold_case(word))
        for gloss, word in word_pairs
        if not (gloss.istitle() and word.istitle())
    )
    gloss_counts = Counter(fold_case(token) for tokens in source_tokens for token in tokens)
    translations: dict[str, str] = {}
    for (gloss, word), count in pair_counts.most_common():
        if (
            count >= max(_MIN_LINK_COUNT, _MIN_LINK_RATIO * gloss_counts[gloss])
            and is_word(gloss)
            and is_word(word)
        ):
            translations.setdefault(gloss, word)
    language, gloss_language = (snapshot.get_edition(name).language for name in (target, source))
    rows = [
        (language, word, gloss_language, gloss)
        for gloss, word in islice(translations.items(), max(request.max_entries, 0))
    ]
    if not rows:
        raise InputError(
            f"No entry could be induced from {passages!r}. Give more passages or entries."
        )
    attributes = ResourceAttributes(
        language=language,
        from_languages=[gloss_language],
        origin=f"induced from {passages} of {target} and {source}",
        induced_from={target: _find_contiguous_ranges(seed, snapshot.read_spans(target))},
    )
    name = request.name or f"{language}-{gloss_language}-induced"
    return store_resource(
        snapshot,
        Kind.DICTIONARY,
        name,
        rows,
        attributes,
        snapshot.get_input_files([target, source]),
    )


def _find_contiguous_ranges(selected_spans: Spans, edition_spans: Spans) -> list[list[int]]:
    """Return the first and last key of each contiguous range of selected verses in an edition."""
    deltas = np.diff(
        edition_spans.mask_overlapping(selected_spans).astype(int), prepend=0, append=0
    )
    first_indices, last_indices = np.flatnonzero(deltas > 0), np.flatnonzero(deltas < 0) - 1
    return np.column_stack(
        [edition_spans.keys[first_indices], edition_spans.last_keys[last_indices]]
    ).tolist()
