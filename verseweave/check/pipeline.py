"""Runs every detector on one edition's verses, and selects the findings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from verseweave.check.additions import find_additions
from verseweave.check.approved_terms import ApprovedTerm, find_missing_renderings
from verseweave.check.characters import compute_surprisals
from verseweave.check.classifier import MIN_SCORE, CandidateGroup
from verseweave.check.evidence import Suspect
from verseweave.check.model import VerseModel
from verseweave.check.names import find_wrong_names
from verseweave.check.negation import find_lost_negations
from verseweave.check.notes import NOTE, find_foreign_words, find_marks
from verseweave.check.numbers import NUMBER, find_wrong_digits, find_wrong_number_words
from verseweave.check.omissions import find_omissions
from verseweave.check.sources import Source
from verseweave.check.spelling import find_spelling_variants
from verseweave.check.terms import TERM, find_inconsistent_terms
from verseweave.check.words import Words
from verseweave.text.tokenise import is_word

ADDITION, SPELLING = "addition", "spelling"
MIN_VERSE_COUNT = 20
"""With fewer verses of evidence there are no statistics, and only marks and digits are checked."""


def find_suspects(
    texts: Sequence[str],
    language: str,
    sources: Sequence[Source],
    is_evidence: np.ndarray | None = None,
    terms: Sequence[ApprovedTerm] = (),
) -> list[Suspect]:
    """Return the likely errors in `texts`, by row and then by falling score.

    `sources` are in order of usefulness, and each has one text for each of `texts`. Every verse is
    checked, against the others in the mask `is_evidence`, which defaults to all.
    """
    is_evidence = np.ones(len(texts), bool) if is_evidence is None else is_evidence
    suspects = [
        *find_marks(texts, [source.texts for source in sources]),
        *find_wrong_digits(texts, language, sources),
    ]
    rows = np.flatnonzero(mask_comparable(texts, sources)).tolist()
    if is_evidence[rows].sum() >= MIN_VERSE_COUNT:
        for group in find_candidates(*select_rows(texts, sources, rows), is_evidence[rows]):
            suspects += (replace(item, row=rows[item.row]) for item in _classify_group(group))
    term_suspects = list(find_missing_renderings(texts, terms, is_evidence))
    suspects = _drop_duplicates(_drop_decided_terms(suspects, terms)) + term_suspects
    return sorted(suspects, key=lambda suspect: (suspect.row, -suspect.score))


def mask_comparable(texts: Sequence[str], sources: Sequence[Source]) -> np.ndarray:
    """Mask the verses that have a word, and have one in at least one source."""
    has_word = is_word.__wrapped__  # Whole verses would evict the tokens from its cache.
    return np.array(
        [
            has_word(text) and any(has_word(source.texts[row]) for source in sources)
            for row, text in enumerate(texts)
        ],
        bool,
    )


def select_rows(
    texts: Sequence[str], sources: Sequence[Source], rows: Sequence[int]
) -> tuple[Sequence[str], Sequence[Source]]:
    """Return `texts` and `sources` with only the verses `rows`, which are in ascending order."""
    if len(rows) == len(texts):
        return texts, sources
    return [texts[row] for row in rows], [
        replace(source, texts=[source.texts[row] for row in rows]) for source in sources
    ]


def find_candidates(
    texts: Sequence[str], sources: Sequence[Source], is_evidence: np.ndarray | None = None
) -> list[CandidateGroup]:
    """Compute the features of every possible error. All of `texts` must be comparable."""
    sources = [source for source in sources if any(map(is_word.__wrapped__, source.texts))]
    model = VerseModel(Words.from_texts(texts, is_evidence), sources)
    surprisals = compute_surprisals(model.words.forms)
    meaning_candidates = {
        "omission": find_omissions(model),
        ADDITION: find_additions(model),
        "name": find_wrong_names(model),
        NUMBER: find_wrong_number_words(model),
        "negation": find_lost_negations(model),
        TERM: find_inconsistent_terms(model),
    }
    return [
        CandidateGroup("meaning", meaning_candidates, model.words.is_evidence),
        CandidateGroup(SPELLING, {SPELLING: find_spelling_variants(model, surprisals)}),
        CandidateGroup(NOTE, {NOTE: find_foreign_words(model, surprisals)}),
    ]


def _classify_group(group: CandidateGroup) -> Iterator[Suspect]:
    """Yield each candidate that is probably an error, as its most probable kind."""
    probabilities, kinds = group.predict_kinds(), list(group.candidates_by_kind)
    scores = probabilities.sum(axis=1)
    for index in np.flatnonzero(scores >= MIN_SCORE).tolist():
        decisive_kinds = (
            kind
            for kind, candidates in group.candidates_by_kind.items()
            if candidates.is_decisive is not None and candidates.is_decisive[index]
        )
        kind = next(decisive_kinds, kinds[int(np.argmax(probabilities[index]))])
        yield Suspect(
            row=int(group.rows[index]),
            kind=kind,
            detail=group.candidates_by_kind[kind].describe(index),
            score=round(float(scores[index]), 3),
        )


def _drop_decided_terms(
    suspects: Sequence[Suspect], terms: Sequence[ApprovedTerm]
) -> list[Suspect]:
    """Drop the findings of a missing word that is an approved rendering in its term's verse.

    The verse either has another approved rendering, or gets a finding that quotes the approval.
    """
    return [
        suspect
        for suspect in suspects
        if suspect.kind != TERM
        or not any(
            suspect.row in term.rows and term.pattern.search(suspect.detail.split()[0])
            for term in terms
        )
    ]


def _drop_duplicates(suspects: Sequence[Suspect]) -> list[Suspect]:
    """Keep one finding for each cause: a note is an addition, and a misspelled word is missing."""
    note_rows = {suspect.row for suspect in suspects if suspect.kind == NOTE}
    spelling_words = {
        (suspect.row, word)
        for suspect in suspects
        if suspect.kind == SPELLING and suspect.row not in note_rows
        for word in suspect.detail.lower().split()
        if word.startswith("“")
    }
    unique_suspects: dict[tuple[int, str, str], Suspect] = {}
    for suspect in sorted(suspects, key=lambda suspect: (suspect.row, -suspect.score)):
        # The detail of a misspelled or missing word begins with that word.
        word, is_spelling = suspect.detail.split()[0].lower(), suspect.kind == SPELLING
        if suspect.row in note_rows and suspect.kind in (ADDITION, SPELLING):
            continue
        if is_spelling or (suspect.row, word) not in spelling_words:
            unique_suspects.setdefault((suspect.row, suspect.kind, word * is_spelling), suspect)
    return list(unique_suspects.values())
