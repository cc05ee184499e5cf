"""Applies corrections to the drafts of verses whose sources have the same meaning."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import starmap
from typing import NamedTuple

import numpy as np
from scipy import sparse

from verseweave.draft.corrections.derivation import (
    MAX_AFFIX_LETTERS,
    MIN_STEM_LETTERS,
    MIN_VERSES,
    Correction,
    Phrase,
    Replacement,
    Token,
    derive_corrections,
    find_phrase,
    fold_phrase,
    locate_tokens,
    measure_shared_prefix,
)
from verseweave.draft.model.associations import WordIndex
from verseweave.literals.editing import Edit, apply_edits
from verseweave.schemas.records import SUPERSEDED, Hypothesis
from verseweave.text.tokenise import Tokeniser, fold_case

CORRECTED = "corrected"
"""The origin of a word that a correction wrote."""

_MAX_SOURCES = 10
_MIN_CORRELATION = 0.15
_MIN_SUPPORT = 0.4
"""The weighted fraction of the sources that must have a cue."""
_MIN_CHANGED_RATIO = 2
"""A cue must be in more than this many changed verses for each one in which the word was kept."""
_MIN_REPLACE_ALL_VERSES = 3
_MIN_PARADIGM_COUNT = 3
"""Two affixes alternate if this many seed stems take both."""
_SUPERSEDED_CONFIDENCE = 0.3
"""The maximum confidence of an old word that is left in a draft. The review page marks it."""
_FIXED_ORIGINS = ("approved", "literal")


class ParallelVerses(NamedTuple):
    """Target verses, and [source][verse] texts for them, with "" where a source has none."""

    texts: Sequence[str]
    sources: Sequence[Sequence[str]]


class _Cues(NamedTuple):
    """The character n-grams by which one source expresses the meaning that was corrected."""

    ngrams: list[str]
    weight: float


class Corrector:
    """Learns corrections from `drafts` and their `edited_verses`, which need not be in `seed`.

    `seed` shows which source words the old and new words translate, and which inflections exist.
    The last `unchecked_count` of `edited_verses` are not checked yet, and `unedited_drafts` are the
    other drafts of their chapters. A word that was replaced throughout those is always replaced.
    """

    def __init__(
        self,
        drafts: Sequence[str],
        edited_verses: ParallelVerses,
        seed: ParallelVerses,
        *,
        unchecked_count: int = 0,
        unedited_drafts: Sequence[str] = (),
    ) -> None:
        self._tokeniser = Tokeniser.from_texts(seed.texts)
        pairs = list(zip(drafts, edited_verses.texts, strict=True))
        self._corrections = derive_corrections(pairs, self._tokeniser)
        if not self._corrections:
            return
        draft_words, current_words = (
            [tuple(self._tokeniser.split_tokens(text)) for text in texts]
            for texts in (drafts, [*edited_verses.texts, *unedited_drafts])
        )
        self._replace_all_forms = [
            _find_replace_all_forms(
                correction, draft_words, current_words, len(pairs) - unchecked_count
            )
            for correction in self._corrections
        ]
        edited_texts = set(edited_verses.texts)
        seed_indices = [index for index, text in enumerate(seed.texts) if text not in edited_texts]
        self._target_verses = [
            f" {' '.join(self._tokeniser.split_lowercase(text))} "
            for text in (*edited_verses.texts, *(seed.texts[index] for index in seed_indices))
        ]
        self._vocabulary = set("".join(self._target_verses).split())
        self._has_paradigm = cache(self._check_paradigm)
        self._cues: list[list[_Cues]] = [[] for _ in self._corrections]
        self._source_tokenisers = list(map(Tokeniser.from_texts, seed.sources[:_MAX_SOURCES]))
        masks = list(map(self._mask_verses, self._corrections))
        for source, tokeniser in enumerate(self._source_tokenisers):
            seed_texts = (seed.sources[source][index] for index in seed_indices)
            index = WordIndex.from_texts([*edited_verses.sources[source], *seed_texts], tokeniser)
            verse_ngrams = (index.verse_words @ index.word_ngrams).minimum(1)
            for cues, correction, verse_masks in zip(
                self._cues, self._corrections, masks, strict=True
            ):
                cues.append(_select_cues(correction, index, verse_ngrams, verse_masks))

    def _mask_verses(self, correction: Correction) -> np.ndarray:
        """Return [2, verse]: the verses that have an old or new form, and those with a new one."""
        old_forms = [" ".join(phrase) for phrase in correction.replacements]
        new_forms = [
            " ".join(self._tokeniser.split_lowercase(replacement.text))
            for replacement in correction.replacements.values()
        ]
        return np.array(
            [
                [any(f" {form} " in verse for form in forms) for verse in self._target_verses]
                for forms in (old_forms + new_forms, new_forms)
            ],
            np.float32,
        )

    def correct_hypothesis(
        self,
        hypothesis: Hypothesis,
        source_texts: Sequence[str],
        kept_phrases: Collection[str] = (),
    ) -> Hypothesis:
        """Return `hypothesis` with the corrections that its `source_texts` call for.

        An old word that remains is marked, unless reviewers kept it more often than they replaced
        it. `kept_phrases` are neither replaced nor marked.
        """
        if not self._corrections:
            return hypothesis
        tokens = locate_tokens(hypothesis.text, self._tokeniser)
        words, surface_words = fold_phrase(tokens), tuple(token.text for token in tokens)
        source_verses = [
            tokeniser.split_lowercase(text)
            for tokeniser, text in zip(self._source_tokenisers, source_texts, strict=False)
        ]
        fixed_spans = [
            (word.start, word.start + len(word.text))
            for word in hypothesis.words
            if word.origin in _FIXED_ORIGINS
        ]
        fixed_spans += [
            (tokens[index].start, tokens[index + len(phrase) - 1].end)
            for phrase in map(tuple, map(self._tokeniser.split_lowercase, kept_phrases))
            for index in find_phrase(words, phrase)
        ]

        def build_edit(start: int, stop: int, replacement: Replacement) -> Edit:
            text = _restore_case(replacement, tokens[start])
            return Edit(tokens[start].start, tokens[stop - 1].end, text, CORRECTED)

        edits, suggestions = [], list[Edit]()
        for correction, cues, forms in zip(
            self._corrections, self._cues, self._replace_all_forms, strict=True
        ):
            matches = [
                (index, index + len(phrase), replacement)
                for phrase, replacement in correction.replacements.items()
                for index in find_phrase(words, phrase)
            ]
            replace_all_matches = [
                match for match in matches if surface_words[match[0] : match[1]] in forms
            ]
            if len(correction.changed_indices) >= len(correction.kept_indices):
                suggestions += starmap(build_edit, matches)
            matches = matches or list(self._find_inflections(correction, words))
            cued_matches = _filter_by_cues(matches, correction, cues, source_verses, words)
            for edit in starmap(build_edit, replace_all_matches + cued_matches):
                if _is_outside_spans(edit, fixed_spans):
                    fixed_spans.append((edit.start, edit.end))
                    edits.append(edit)
        for edit in suggestions:
            if _is_outside_spans(edit, fixed_spans):
                hypothesis = _mark_superseded(hypothesis, edit)
        return _split_phrases(apply_edits(hypothesis, edits), self._tokeniser)

    def _find_inflections(
        self, correction: Correction, words: Phrase
    ) -> Iterator[tuple[int, int, Replacement]]:
        """Yield the words that are an old word with another affix, and their new forms."""
        (old_word, *other_words), replacement = next(iter(correction.replacements.items()))
        for index, word in enumerate(() if other_words else words):
            for step in (1, -1):
                if word[::step][:MIN_STEM_LETTERS] == old_word[::step][:MIN_STEM_LETTERS] and (
                    form := self._inflect_form(old_word, word, replacement.text, step)
                ):
                    yield index, index + 1, replacement._replace(text=form)
                    break

    def _inflect_form(self, old_word: str, word: str, new_text: str, step: int) -> str | None:
        """Return the form that is to `new_text` as `word` is to `old_word`, or None.

        A `step` of 1 compares suffixes, and -1 prefixes.
        """
        old_word, word, new_text = (text[::step] for text in (old_word, word, new_text))
        stem = word[: measure_shared_prefix(old_word, word)]
        old_affix, affix = old_word[len(stem) :], word[len(stem) :]
        if (
            max(len(old_affix), len(affix)) > min(MAX_AFFIX_LETTERS, len(stem) - 1)
            or fold_case(new_text).startswith(stem)
            or not self._has_paradigm(old_affix, affix, step)
        ):
            return None
        form = (new_text.removesuffix(old_affix) + affix)[::step]
        is_regular = new_text.endswith(old_affix) or fold_case(form) in self._vocabulary
        return form if is_regular else new_text[::step]

    def _check_paradigm(self, affix: str, other_affix: str, step: int) -> bool:
        words = (word[::step] for word in self._vocabulary)
        stems = (word.removesuffix(affix) for word in words if word.endswith(affix))
        count = sum(
            len(stem) >= MIN_STEM_LETTERS and (stem + other_affix)[::step] in self._vocabulary
            for stem in stems
        )
        return count >= _MIN_PARADIGM_COUNT


def _find_replace_all_forms(
    correction: Correction,
    drafts: Sequence[Phrase],
    current_verses: Sequence[Phrase],
    first_unchecked_index: int,
) -> set[Phrase]:
    """Return the old phrases that were replaced in several unchecked `drafts`, and remain nowhere.

    All phrases keep their case, since a replace-all may be case-sensitive.
    """
    indices = [index for index in correction.changed_indices if index >= first_unchecked_index]
    if len(indices) < _MIN_REPLACE_ALL_VERSES:
        return set()
    forms = {
        drafts[index][start : start + len(phrase)]
        for index in indices
        for phrase in correction.replacements
        for start in find_phrase(tuple(map(fold_case, drafts[index])), phrase)
    }
    return {form for form in forms if not any(find_phrase(words, form) for words in current_verses)}


def _select_cues(
    correction: Correction,
    word_index: WordIndex,
    verse_ngrams: sparse.csr_array,
    verse_masks: np.ndarray,
) -> _Cues:
    """Select the n-grams that correlate best with the word, and cover the changed verses."""
    changed_rows = verse_ngrams[sorted(correction.changed_indices)]
    columns = np.flatnonzero(changed_rows.sum(axis=0) >= MIN_VERSES)
    is_present = verse_ngrams[:, columns].toarray()
    is_changed = is_present[sorted(correction.changed_indices)]
    kept_counts = is_present[sorted(correction.kept_indices - correction.changed_indices)].sum(0)
    # Where the reviewer uses both words, the cue may belong to the new word alone.
    masks = verse_masks[: 1 + bool(correction.kept_indices), word_index.has_verse]
    is_present = is_present[word_index.has_verse]
    if not len(columns):
        return _Cues([], 0.0)
    deviations = masks - masks.mean(1, keepdims=True)
    scales = np.outer(deviations.std(1), is_present.std(0)) * len(is_present)
    correlations = (deviations @ is_present / (scales + 1e-6)).max(0)
    correlations *= is_changed.sum(0) > _MIN_CHANGED_RATIO * kept_counts
    # Break ties for an n-gram inside a word, which its other inflected forms share.
    correlations *= [1 - 0.01 * word_index.ngrams[column].count(" ") for column in columns]
    ngrams, weight = list[str](), 0.0
    while True:
        counts = is_changed.sum(0)
        scores = correlations * counts * (counts >= MIN_VERSES) * (correlations > _MIN_CORRELATION)
        if scores[best_index := scores.argmax()] <= 0:
            return _Cues(ngrams, weight)
        ngrams.append(word_index.ngrams[columns[best_index]])
        weight = max(weight, float(correlations[best_index] * scores[best_index]))
        is_changed = is_changed[is_changed[:, best_index] == 0]


def _filter_by_cues(
    matches: list[tuple[int, int, Replacement]],
    correction: Correction,
    cues_by_source: Sequence[_Cues],
    source_verses: Sequence[Sequence[str]],
    words: Phrase,
) -> list[tuple[int, int, Replacement]]:
    """Return the `matches` in `words` that translate the meaning that was corrected."""
    if not matches:
        return []
    weights_by_count: Counter[int] = Counter()
    relative_positions: list[float] = []
    for (ngrams, weight), tokens in zip(cues_by_source, source_verses, strict=True):
        positions = [
            (index + 0.5) / len(tokens)
            for index, token in enumerate(tokens)
            if any(ngram in f" {token} " for ngram in ngrams)
        ]
        weights_by_count[len(positions)] += round(1000 * weight) * bool(tokens)
        relative_positions += positions
    total_weight = weights_by_count.total()
    if not total_weight:
        # No source word predicts this word, so only the reviewer's consistency can decide.
        return [] if correction.kept_indices else matches
    if weights_by_count.pop(0, 0) > (1 - _MIN_SUPPORT) * total_weight:
        return []
    if not correction.kept_indices:
        return matches
    new_words = {fold_case(replacement.text).split()[0] for _, _, replacement in matches}
    new_words -= {phrase[0] for phrase in correction.replacements}
    count = weights_by_count.most_common(1)[0][0] - sum(word in new_words for word in words)
    return sorted(
        matches,
        key=lambda match: np.sqrt(
            np.abs(np.array(relative_positions) - (match[0] + 0.5) / len(words))
        ).sum(),
    )[: max(count, 0)]


def _is_outside_spans(edit: Edit, spans: Sequence[tuple[int, int]]) -> bool:
    return all(edit.end <= start or end <= edit.start for start, end in spans)


def _mark_superseded(hypothesis: Hypothesis, edit: Edit) -> Hypothesis:
    """Make the phrase that `edit` would replace one doubtful `Word`, with that alternative."""
    old_text = hypothesis.text[edit.start : edit.end]
    covered_words = [word for word in hypothesis.words if edit.start <= word.start < edit.end]
    if not covered_words or old_text == edit.replacement:
        return hypothesis
    new_word = covered_words[0]._replace(
        text=old_text,
        start=edit.start,
        confidence=min(_SUPERSEDED_CONFIDENCE, *(word.confidence for word in covered_words)),
        origin=SUPERSEDED,
        alternatives=(edit.replacement,),
    )
    words = [new_word, *(word for word in hypothesis.words if word not in covered_words)]
    return replace(hypothesis, words=sorted(words, key=lambda word: word.start))


def _restore_case(replacement: Replacement, old_token: Token) -> str:
    text = replacement.text
    if old_token.text[0].istitle() and (replacement.follows_case or old_token.is_initial):
        return text[0].title() + text[1:]
    return text


def _split_phrases(hypothesis: Hypothesis, tokeniser: Tokeniser) -> Hypothesis:
    """Give each token of a corrected phrase its own `Word`."""
    words = []
    for word in hypothesis.words:
        tokens = locate_tokens(word.text, tokeniser) if word.origin == CORRECTED else []
        words += [
            word._replace(text=token.text, start=word.start + token.start) for token in tokens
        ] or [word]
    return replace(hypothesis, words=words)
