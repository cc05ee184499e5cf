"""`corpus check`: find likely errors in an edition's human text, and store the findings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change, retry_on_conflict
from verseweave.catalog.files import extract_spans, extract_verses
from verseweave.catalog.snapshot import Snapshot
from verseweave.check.approved_terms import ApprovedTerm
from verseweave.check.negation import NEGATORS
from verseweave.check.pipeline import MIN_VERSE_COUNT, find_suspects, mask_comparable
from verseweave.check.sources import Source
from verseweave.errors import InputError
from verseweave.literals.number_words import load_parser
from verseweave.names.key_terms import list_approved_terms
from verseweave.progress import SILENT
from verseweave.runs.context import Context
from verseweave.runs.source_selection import SourceSelector
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.records import CheckFinding
from verseweave.schemas.relations import CHECKED_ORIGINS, MACHINE, Kind
from verseweave.schemas.verses import Spans, Verses

_TOP_SOURCE_COUNT = 20
_WORD_LIST_SOURCE_COUNT = 6
_MIN_RELIABLE_VERSES = 300


@dataclass(frozen=True, kw_only=True)
class CheckRequest:
    """The arguments of `Corpus.check`."""

    edition: str
    passages: str | None = None
    sources: Sequence[str] = ()


def run_check(context: Context, snapshot: Snapshot, request: CheckRequest) -> list[CheckFinding]:
    """Return the findings in `request.passages`. All of the edition's seed is evidence."""
    edition = snapshot.get_edition(request.edition)
    table = snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition.edition))
    passages = snapshot.parse_passages(edition.edition, request.passages or "all")
    is_human, spans = np.array(table["origin"]) != MACHINE, extract_spans(table)
    is_requested = spans.mask_passages(passages)
    if not (is_requested & is_human).any():
        raise InputError(
            f"{edition.edition} has no human text in {passages.text!r}. "
            "Unedited drafts are not checked. Change --passages."
        )
    verses, is_checked = extract_verses(table.filter(is_human)), is_requested[is_human]
    is_evidence = np.isin(np.array(table["origin"])[is_human], CHECKED_ORIGINS)
    with context.progress.working("Selecting sources"):
        selector = SourceSelector(
            context=replace(context, progress=SILENT),
            snapshot=snapshot,
            target=edition.edition,
            seed_passages=None,
            random_seed=0,
            named_sources=request.sources,
            top=len(snapshot.editions),
        )
        sources = read_sources(snapshot, select_sources(selector), verses)
    with context.progress.working("Checking"):
        terms = _read_terms(snapshot, edition.edition, request.sources, verses)
        suspects = find_suspects(verses.texts, edition.language, sources, is_evidence, terms)
    suspects = [suspect for suspect in suspects if is_checked[suspect.row]]
    draft_count = int((is_requested & ~is_human).sum())
    _report_coverage(context, verses, sources, is_checked, is_evidence, draft_count)
    findings = [
        CheckFinding(
            ref=verses.refs[suspect.row],
            kind=suspect.kind,
            detail=suspect.detail,
            score=suspect.score,
        )
        for suspect in suspects
    ]
    if context.version is None:
        rows = [
            vars(finding)
            | {"edition": edition.edition, "text": verses.texts[suspect.row]}
            | {"key": int(verses.keys[suspect.row]), "last_key": int(verses.last_keys[suspect.row])}
            for finding, suspect in zip(findings, suspects, strict=True)
        ]
        new_rows = pa.Table.from_pylist(rows, get_arrow_schema(Kind.CHECKS))
        replaced_spans = spans.filter_rows(is_requested) if request.passages else None
        retry_on_conflict(
            snapshot, lambda latest: _store_findings(latest, selector, new_rows, replaced_spans)
        )
    return findings


def select_sources(selector: SourceSelector) -> list[str]:
    """Return the named sources, or the top-ranked ones and some whose word lists are built in."""
    if selector.named_sources:
        return list(selector.named_sources)
    ranked_sources = selector.rank_sources(None, store=False).sources
    if not ranked_sources:
        return selector.select_sources(None)  # It raises the error that gives the reasons.
    best_by_language = {source.language: source.source for source in reversed(ranked_sources)}
    # English comes first in NEGATORS, and evidence is quoted from it.
    languages = sorted(
        (language for language in NEGATORS if language in best_by_language),
        key=lambda language: load_parser(language) is None,
    )
    names = [
        *(source.source for source in ranked_sources[:_TOP_SOURCE_COUNT]),
        *(best_by_language[language] for language in languages[:_WORD_LIST_SOURCE_COUNT]),
    ]
    return list(dict.fromkeys(names))


def read_sources(snapshot: Snapshot, names: Sequence[str], spans: Spans) -> list[Source]:
    """Read the text that each of the editions `names` has for each of `spans`."""
    return [
        Source(
            edition=name,
            language=snapshot.get_edition(name).language,
            texts=snapshot.read_verses(name, filter_spans=spans).get_texts(spans),
        )
        for name in names
    ]


def _read_terms(
    snapshot: Snapshot, edition: str, sources: Sequence[str], verses: Verses
) -> list[ApprovedTerm]:
    return [
        ApprovedTerm(
            label=term.label,
            renderings=term.renderings,
            pattern=term.pattern,
            rows=np.flatnonzero(
                verses.mask_overlapping(Spans(term.verse_keys, term.verse_keys))
            ).tolist(),
        )
        for term in list_approved_terms(snapshot, edition, sources)
    ]


def _report_coverage(
    context: Context,
    verses: Verses,
    sources: Sequence[Source],
    is_checked: np.ndarray,
    is_evidence: np.ndarray,
    draft_count: int,
) -> None:
    """Say what was checked, and what could not be."""
    note, is_comparable = context.progress.note, mask_comparable(verses.texts, sources)
    note(f"Checked {is_checked.sum():,} verses against {len(sources)} sources.")
    if draft_count:
        note(f"Skipped {draft_count:,} unedited drafts.")
    if len(rows := np.flatnonzero(is_checked & ~is_comparable)):
        note(
            f"{len(rows):,} verses, such as {verses.refs[rows[0]]}, have no words or are in no "
            "source, so they were searched only for notes."
        )
    if (verse_count := (is_comparable & is_evidence).sum()) < MIN_VERSE_COUNT:
        note(f"With under {MIN_VERSE_COUNT} verses to compare, only notes and digits are checked.")
    elif verse_count < _MIN_RELIABLE_VERSES:
        note(f"Only {verse_count} verses are evidence, so many errors will be missed.")
    if not any(source.language in NEGATORS for source in sources):
        note(
            "No source is in a language with a list of negative words, so negation is not checked."
        )


def _store_findings(
    snapshot: Snapshot, selector: SourceSelector, new_rows: pa.Table, replaced_spans: Spans | None
) -> None:
    """Replace the stored findings in `replaced_spans`, or all of them if it is None."""
    edition, table = selector.target, new_rows
    if replaced_spans is not None and (entry := snapshot.entries[Kind.CHECKS].get(edition)):
        old_rows = snapshot.read_table(entry)
        old_rows = old_rows.filter(~extract_spans(old_rows).mask_overlapping(replaced_spans))
        table = pa.concat_tables([old_rows.cast(new_rows.schema), new_rows]).sort_by("key")
    with Change(snapshot) as change:
        selector.store_ranking(change)
        # No inputs are recorded: each row goes stale with its own verse, by its `text`.
        change.put_entry(change.prepare_entry(Kind.CHECKS, edition, table))
        change.commit(f"Check {edition}")
