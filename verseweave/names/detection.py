"""Name detection: the pivot's capitalised words that reference editions confirm as names."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from verseweave.names.induction import induce_forms
from verseweave.names.records import InductionResult, NameTable
from verseweave.names.words import (
    EMPTY_CONNECTOR,
    FIRST_APOSTROPHE_CONNECTOR,
    MAX_NAME_LENGTH,
    SPACE_CONNECTOR,
    WordSequence,
)
from verseweave.schemas.verses import Spans
from verseweave.text.tokenise import APOSTROPHES, fold_case
from verseweave.transliteration.character_similarity import (
    encode_romanised,
    get_default_log_odds,
    score_spellings,
)
from verseweave.workers import Workers, map_parallel

MIN_VOTE_RATIO = 0.3
"""The fraction of reference editions needed to confirm a name, or to merge a compound."""

_MIN_SPELLING_LOG_ODDS = 2.5
_MIN_CAPITALISATION_RATE = 0.8
_MAX_COMPOUND_LENGTH = 3
# Above this count, a word that also occurs in lower case is ignored at the start of a sentence.
_MAX_AMBIGUOUS_WORD_COUNT = 300


class TokenisedEdition(NamedTuple):
    spans: Spans
    words: WordSequence


class _CapitalisedSpan(NamedTuple):
    """A capitalised word of the pivot and the words hyphenated to it, as a range of tokens."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class DetectionResult:
    names: NameTable
    agreement: float
    """How well the reference editions confirm these names. It is used to compare pivots."""


def detect_names(
    pivot: str,
    pivot_edition: TokenisedEdition,
    reference_editions: Mapping[str, TokenisedEdition],
    workers: Workers = 1,
    full_pivot_words: WordSequence | None = None,
) -> DetectionResult:
    """Detect the names in `pivot_edition`. `reference_editions` must be in cased scripts.

    If `pivot_edition` has only some verses, `full_pivot_words` is the complete text, which shows
    more reliably which words also occur in lower case.
    """

    def induce_reference_forms(names: NameTable, refine: bool) -> list[InductionResult]:
        return list(
            map_parallel(
                lambda edition: induce_forms(names, edition.spans, edition.words, refine=refine),
                reference_editions.values(),
                workers,
            )
        )

    lowercase_words = _collect_lowercase_words(full_pivot_words or pivot_edition.words)
    capitalised_spans = _find_capitalised_spans(pivot_edition.words, lowercase_words)
    compounds = _build_name_table(
        pivot, pivot_edition, _list_compounds(pivot_edition.words, capitalised_spans)
    )
    single_word_compounds = _select_single_word_compounds(
        compounds, induce_reference_forms(compounds, refine=False)
    )
    candidates = _build_name_table(
        pivot,
        pivot_edition,
        _merge_compounds(pivot_edition.words, capitalised_spans, single_word_compounds),
    )
    inductions = induce_reference_forms(candidates, refine=True)
    spellings = {
        edition: induction.get_primary_forms(len(candidates))
        for edition, induction in zip(reference_editions, inductions, strict=True)
    }
    mention_mask = _mask_confirmed_mentions(
        candidates, inductions, pivot_edition.words, capitalised_spans, lowercase_words
    )
    names = replace(candidates, spellings=candidates.spellings | spellings).filter_rows(
        mention_mask
    )
    return DetectionResult(
        names, sum(_score_agreement(induction, mention_mask) for induction in inductions)
    )


def _score_agreement(induction: InductionResult, mention_mask: np.ndarray) -> float:
    """Sum the scores of a reference edition's forms, counting each form for its best name only.

    A pivot scores less if it has two spellings of one name (Elijah and Elias), or if its spellings
    differ from those of other languages.
    """
    best_scores: dict[str, float] = {}
    for form_index in np.unique(
        induction.form_indices[mention_mask & (induction.form_indices >= 0)]
    ).tolist():
        form = induction.forms[form_index]
        if form.verse_count > 1:
            score = form.precision**2 * min(form.spelling_log_odds, 12)
            best_scores[form.form] = max(best_scores.get(form.form, 0), score)
    return sum(best_scores.values())


def _collect_lowercase_words(words: WordSequence) -> set[str]:
    return set(filter(str.islower, words.surface_forms))


def _find_capitalised_spans(
    words: WordSequence, lowercase_words: set[str]
) -> list[_CapitalisedSpan]:
    follows_hyphen = np.r_[
        (words.connectors > EMPTY_CONNECTOR) & (words.connectors < FIRST_APOSTROPHE_CONNECTOR),
        False,
    ]
    word_counts = np.bincount(words.tokens, minlength=len(words.surface_forms))
    is_common_word = np.array([word in lowercase_words for word in words.lowercase_forms], bool)
    is_ambiguous = (is_common_word & (word_counts > _MAX_AMBIGUOUS_WORD_COUNT))[
        words.tokens
    ] & words.is_sentence_start
    spans = []
    for start in np.flatnonzero(words.has_capital & ~follows_hyphen[:-1] & ~is_ambiguous).tolist():
        end = start + 1
        while follows_hyphen[end]:
            end += 1
        surface_form = words.get_ngram_text(start, end - start).strip(APOSTROPHES)
        if 1 < len(surface_form) <= MAX_NAME_LENGTH and not any(map(str.isdigit, surface_form)):
            spans.append(_CapitalisedSpan(surface_form, start, end))
    return spans


def _join_adjacent_spans(
    words: WordSequence,
    capitalised_spans: list[_CapitalisedSpan],
    start_index: int,
    span_count: int,
) -> _CapitalisedSpan | None:
    """Join `span_count` spans from `start_index`, or return None unless spaces separate them."""
    spans = capitalised_spans[start_index : start_index + span_count]
    if len(spans) < span_count or any(
        left_span.end != right_span.start or words.connectors[right_span.start] != SPACE_CONNECTOR
        for left_span, right_span in pairwise(spans)
    ):
        return None
    return _CapitalisedSpan(" ".join(span.text for span in spans), spans[0].start, spans[-1].end)


def _list_compounds(
    words: WordSequence, capitalised_spans: list[_CapitalisedSpan]
) -> list[_CapitalisedSpan]:
    sequences = (
        _join_adjacent_spans(words, capitalised_spans, start_index, span_count)
        for start_index in range(len(capitalised_spans) - 1)
        if capitalised_spans[start_index].end == capitalised_spans[start_index + 1].start
        for span_count in range(2, _MAX_COMPOUND_LENGTH + 1)
    )
    return [sequence for sequence in sequences if sequence]


def _select_single_word_compounds(
    compounds: NameTable, inductions: list[InductionResult]
) -> set[str]:
    """Return the folded compounds that enough reference editions write as a single word.

    This separates Beth Shemesh (one name) from Simon Peter (two names).
    """
    # A form must match the whole compound better than the compound without its first or last word.
    compound_letters = [
        encode_romanised([" ".join(name.split()[words]) for name in compounds.names])
        for words in (slice(None), slice(1, None), slice(-1))
    ]
    vote_counts, voter_counts = np.zeros(len(compounds)), np.zeros(len(compounds))
    for induction in inductions:
        voter_counts += (
            np.bincount(compounds.name_indices[induction.has_verse], minlength=len(compounds)) > 0
        )
        forms = induction.get_primary_forms(len(compounds))
        whole_log_odds, *part_log_odds = (
            score_spellings(
                letters, np.arange(len(forms)), encode_romanised(forms), get_default_log_odds()
            )
            for letters in compound_letters
        )
        vote_counts += np.array([" " not in form for form in forms], bool) & (
            whole_log_odds > np.fmax.reduce(part_log_odds, initial=_MIN_SPELLING_LOG_ODDS)
        )
    return {
        fold_case(name)
        for name, is_confirmed in zip(
            compounds.names, vote_counts > MIN_VOTE_RATIO * voter_counts, strict=True
        )
        if is_confirmed
    }


def _merge_compounds(
    words: WordSequence, capitalised_spans: list[_CapitalisedSpan], compounds: set[str]
) -> list[_CapitalisedSpan]:
    merged_spans, start_index = [], 0
    while start_index < len(capitalised_spans):
        span, span_count = capitalised_spans[start_index], 1
        for compound_length in range(2, _MAX_COMPOUND_LENGTH + 1):
            sequence = _join_adjacent_spans(words, capitalised_spans, start_index, compound_length)
            if not sequence:
                break
            if fold_case(sequence.text) in compounds:
                span, span_count = sequence, compound_length
        merged_spans.append(span)
        start_index += span_count
    return merged_spans


def _build_name_table(
    pivot: str, pivot_edition: TokenisedEdition, spans: list[_CapitalisedSpan]
) -> NameTable:
    majority_spellings = {
        fold_case(word): word
        for word, _ in reversed(Counter(span.text for span in spans).most_common())
    }
    names = sorted(majority_spellings.values())
    index_by_name = {fold_case(name): index for index, name in enumerate(names)}
    name_indices = np.array([index_by_name[fold_case(span.text)] for span in spans], np.int64)
    first_tokens = np.array([span.start for span in spans], np.int64)
    verse_indices, verse_starts = (
        pivot_edition.words.verse_indices[first_tokens],
        pivot_edition.words.verse_starts,
    )
    _, unique_indices = np.unique(
        name_indices * len(verse_starts) + verse_indices, return_index=True
    )
    relative_positions = (first_tokens - verse_starts[verse_indices] + 0.5) / np.diff(verse_starts)[
        verse_indices
    ]
    return NameTable(
        names=names,
        spellings={pivot: names},
        name_indices=name_indices[unique_indices].astype(np.int32),
        verse_keys=pivot_edition.spans.keys[verse_indices[unique_indices]],
        relative_positions=relative_positions[unique_indices].astype(np.float32),
    )


def _mask_confirmed_mentions(
    candidates: NameTable,
    inductions: list[InductionResult],
    words: WordSequence,
    capitalised_spans: list[_CapitalisedSpan],
    lowercase_words: set[str],
) -> np.ndarray:
    """Return a mask of the mentions that the reference editions confirm as names.

    A word that also occurs in lower case needs a majority in each verse. The votes for any other
    word are pooled over its verses.
    """
    mid_sentence_words = {
        fold_case(span.text)
        for span in capitalised_spans
        if not words.is_sentence_start[span.start]
    }
    is_common_word = np.array(
        [fold_case(name) in lowercase_words for name in candidates.names], bool
    )[candidates.name_indices]
    is_proper_noun = (
        np.array([fold_case(name) in mid_sentence_words for name in candidates.names], bool)[
            candidates.name_indices
        ]
        & ~is_common_word
    )
    vote_counts, voter_counts = np.zeros(len(is_common_word)), np.zeros(len(is_common_word))
    for induction in inductions:
        is_capitalised = np.array(
            [form.capitalisation_rate > _MIN_CAPITALISATION_RATE for form in induction.forms]
            + [False]
        )
        is_similar = np.array(
            [form.spelling_log_odds > _MIN_SPELLING_LOG_ODDS for form in induction.forms] + [False]
        )
        vote_counts += is_capitalised[induction.form_indices] & (
            is_similar[induction.form_indices] | is_proper_noun
        )
        voter_counts += induction.has_verse
    name_vote_counts, name_voter_counts = (
        np.bincount(candidates.name_indices, counts)[candidates.name_indices]
        for counts in (vote_counts, voter_counts)
    )
    min_vote_ratios = np.where(is_proper_noun, MIN_VOTE_RATIO / 2, MIN_VOTE_RATIO)
    is_confirmed = np.where(
        is_common_word,
        2 * vote_counts > voter_counts,
        name_vote_counts > min_vote_ratios * name_voter_counts,
    )
    return np.where(name_voter_counts > 0, is_confirmed, is_proper_noun)
