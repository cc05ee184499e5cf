"""`corpus suggest`: select the verses to translate next, and the names and words to elicit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from verseweave.catalog.decisions import APPROVED, read_decisions
from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.output import OutputPath
from verseweave.catalog.query import open_query
from verseweave.catalog.seeds import NO_SEED
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft import active_learning
from verseweave.errors import InputError, build_unknown_error
from verseweave.names.reference_editions import EditionCache
from verseweave.names.term_lists import split_term_key
from verseweave.runs.context import Context
from verseweave.runs.source_selection import SourceSelector, check_licences
from verseweave.schemas.language_codes import canonicalise_language, is_same_language
from verseweave.schemas.licences import ANY_LICENCE, LicenceFilter
from verseweave.schemas.names import BIBLE, UNDETERMINED, parse_language_prefix
from verseweave.schemas.passages import Passages
from verseweave.schemas.records import Suggestion
from verseweave.schemas.refs import CHAPTER, FIRST_SEGMENT, format_chapter, format_ref
from verseweave.schemas.verses import NO_SPANS, Mask, Spans
from verseweave.text.tokenise import fold_case
from verseweave.workers import map_parallel

_MAX_SOURCES = 4
# A form that the lexicon gives to several names belongs to the one with the highest confidence.
_SOURCE_FORMS_QUERY = """
    select form, name from lexicon where edition = ? and status != 'rejected'
    qualify confidence = max(confidence) over (partition by form)
"""


class NoRemainingVersesError(InputError):
    """The sources have no verse in the requested passages that the seed lacks."""


@dataclass(frozen=True, kw_only=True)
class SuggestRequest:
    """The arguments of `Corpus.suggest`."""

    target: str
    seed_passages: str | None
    passages: str
    candidate_passages: str | None
    sources: Sequence[str]
    word_budget: int
    by_chapter: bool
    top: int
    output_path: OutputPath | None
    licence_filter: LicenceFilter = ANY_LICENCE


def build_suggestions(
    context: Context, snapshot: Snapshot, request: SuggestRequest
) -> list[Suggestion]:
    """Return verses or chapters in the order of selection, then names, then words."""
    if request.word_budget < 1 or request.top < 0:
        raise InputError("--words must be 1 or more, and --top 0 or more.")
    if request.output_path:
        request.output_path.check_writable()
    seed, sources = _load_seed_and_sources(context, snapshot, request)
    editions = [snapshot.read_verses(name) for name in sources]
    units = Spans.union_finest(editions)
    seed_mask = units.mask_overlapping(seed)
    numbering = EditionNumbering(snapshot, request.target)
    parse_passages = partial(
        Passages.parse,
        is_scripture=snapshot.get_edition(sources[0]).versification is not None,
        convert_file_range=numbering.convert_range,
    )
    requested_mask, candidate_mask = (
        units.mask_passages(parse_passages(text), seed=seed) & ~seed_mask
        for text in (request.passages, request.candidate_passages or request.passages)
    )
    if not (requested_mask.any() and candidate_mask.any()):
        raise NoRemainingVersesError(
            "The sources have no such verse outside the seed. Change the passages, or give a "
            "smaller --seed."
        )
    if request.by_chapter and units.keys[0] >= FIRST_SEGMENT:
        raise InputError("This collection has no chapters. Leave out --chapters.")
    with context.progress.working("Choosing verses"):
        texts_by_source = [verses.get_texts(units) for verses in editions]
        source_tokens = list(map(active_learning.tokenise_verses, texts_by_source))
        source_features = map_parallel(
            lambda tokens: active_learning.build_context_matrix(tokens, requested_mask),
            source_tokens,
            context.workers,
        )
        context_matrices, context_weights = zip(*source_features, strict=True)
        verse_lengths = active_learning.count_words(source_tokens[0])
        group_keys = units.keys // CHAPTER if request.by_chapter else units.keys
        _, group_starts, group_ids = np.unique(group_keys, return_index=True, return_inverse=True)
        selections = list(
            active_learning.select_groups(
                sparse.hstack(context_matrices, "csr"),
                np.hstack(context_weights),
                seed_mask,
                np.where(candidate_mask & (verse_lengths > 0), group_ids, -1),
                verse_lengths,
                request.word_budget,
            )
        )
    refs = snapshot.resolve_refs(units, sources)
    suggestions = [
        Suggestion(
            "chapter" if request.by_chapter else "verse",
            refs[group_starts[selection.group]].partition(":")[0]
            if request.by_chapter
            else refs[group_starts[selection.group]],
            sources[0],
            words=selection.word_count,
            gain=round(100 * selection.gain, 3),
        )
        for selection in selections
    ]
    if not suggestions:
        context.progress.note(f"Nothing fits within {request.word_budget:,} words. Raise --words.")
    if request.output_path:
        lines = [
            _format_native_chapter(numbering, units, group_ids == selection.group)
            if request.by_chapter
            else numbering.format_native_ref(suggestion.item)
            for selection, suggestion in zip(selections, suggestions, strict=True)
        ]
        with request.output_path.write_file() as temporary_path:
            content = "".join(f"{line}\n" for line in dict.fromkeys(lines))
            temporary_path.write_text(content, "utf-8", newline="\n")
    name_source = next(filter(EditionCache(snapshot, None).capitalises_names, sources), sources[0])
    approved_names = _read_approved_spellings(snapshot, request.target, name_source)
    oov_words = [
        oov_word
        for oov_word in active_learning.list_oov_words(
            source_tokens[sources.index(name_source)], seed_mask, requested_mask
        )
        if fold_case(oov_word.word) not in approved_names
    ]
    names = [oov_word for oov_word in oov_words if oov_word.is_name][: request.top]
    texts_by_source.insert(0, texts_by_source.pop(sources.index(name_source)))
    words = active_learning.select_questions(
        [oov_word for oov_word in oov_words if not oov_word.is_name],
        texts_by_source,
        seed_mask,
        request.top,
    )
    return suggestions + [
        Suggestion(
            "name" if oov_word.is_name else "word",
            oov_word.word,
            name_source,
            verses=oov_word.verse_count,
            example=refs[oov_word.first_verse_index],
        )
        for oov_word in names + words
    ]


def _read_approved_spellings(snapshot: Snapshot, target: str, source: str) -> set[str]:
    """Return the case-folded spellings in `source` of the names that `target` has approved."""
    decisions = read_decisions(snapshot, [target])
    names = {decision.name for decision in decisions if decision.status == APPROVED}
    if not names:
        return set()
    with open_query(snapshot, _SOURCE_FORMS_QUERY, [source]) as result:
        forms = [form for form, name in result.fetchall() if name in names]
    return set(map(fold_case, [*forms, *(split_term_key(name)[0] for name in names)]))


def _format_native_chapter(numbering: EditionNumbering, units: Spans, chapter_mask: Mask) -> str:
    """Format an English chapter in the target's versification; as a range if none equals it."""
    first_key = numbering.to_native(*[int(units.keys[chapter_mask][0])] * 2)[0]
    last_key = numbering.to_native(*[int(units.last_keys[chapter_mask][-1])] * 2)[1]
    chapter_key = first_key - first_key % CHAPTER
    ranges = tuple(numbering.convert_range((chapter_key, chapter_key + CHAPTER - 1)))
    if np.array_equal(units.mask_passages(Passages("", ranges)), chapter_mask):
        return format_chapter(first_key)
    return format_ref(first_key, last_key)


def _load_seed_and_sources(
    context: Context, snapshot: Snapshot, request: SuggestRequest
) -> tuple[Spans, list[str]]:
    if (request.seed_passages or "").lower() == NO_SEED:
        check_licences(snapshot, request.sources, request.licence_filter)
        return NO_SPANS, list(request.sources) or _select_largest_sources(
            snapshot, request.target, request.licence_filter
        )
    if request.target not in snapshot.editions:
        cause = build_unknown_error("edition", request.target, snapshot.editions)
        raise InputError(f"{cause} If nothing is translated yet, give --seed none.")
    selector = SourceSelector(
        context=context,
        snapshot=snapshot,
        target=request.target,
        seed_passages=request.seed_passages,
        random_seed=0,
        named_sources=request.sources,
        licence_filter=request.licence_filter,
        top=_MAX_SOURCES,
    )
    requested_spans = selector.resolve_passages(
        snapshot.parse_passages(request.target, request.passages)
    )
    return selector.seed, selector.select_sources(requested_spans)


def _select_largest_sources(
    snapshot: Snapshot, target: str, licence_filter: LicenceFilter
) -> list[str]:
    """Select sources without a seed: large editions, related languages first, one per language."""
    target_edition = snapshot.editions.get(target)
    language = (
        target_edition.language if target_edition else parse_language_prefix(target) or UNDETERMINED
    )
    classification = snapshot.language_metadata.get(language, {})
    collections = {edition.collection for edition in snapshot.editions.values()}
    collection = (
        target_edition.collection
        if target_edition
        else min(collections, key=lambda name: name != BIBLE, default=BIBLE)
    )
    candidates = [
        edition
        for edition in snapshot.editions.values()
        if edition.collection == collection and edition is not target_edition
        if not is_same_language(edition.language, language)
        if licence_filter.allows(edition.licence)
    ]
    if not candidates:
        scope = f" under --licence {licence_filter.text}" if licence_filter.text else ""
        raise InputError(f"The catalog has no edition that could be a source for {target}{scope}.")
    max_verse_count = max(edition.verses for edition in candidates)
    candidates.sort(
        key=lambda edition: (
            edition.verses < 0.8 * max_verse_count,
            not (edition.genus and edition.genus == classification.get("genus")),
            not (edition.family and edition.family == classification.get("family")),
            edition.language != "eng",
            -edition.verses,
        )
    )
    best_by_language = {
        edition.edition
        if edition.language == UNDETERMINED
        else canonicalise_language(edition.language): edition
        for edition in reversed(candidates)
    }
    return [edition.edition for edition in candidates if edition in best_by_language.values()][
        :_MAX_SOURCES
    ]
